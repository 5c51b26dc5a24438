import pytest

import mdpdsl

TEXTBOOK = mdpdsl.examples().entries
HARD = mdpdsl.examples(hard=True).entries


@pytest.mark.parametrize("name", [entry.name for entry in TEXTBOOK + HARD])
def test_every_claim_holds_and_the_backends_agree(name):
    assert "\nexpect " in mdpdsl.examples(name)
    report = mdpdsl.check(mdpdsl.load(f"example:{name}"))
    assert report.ok, report


def test_the_library_lists_each_book_once_and_the_hard_cases_apart():
    books = [entry.book for entry in TEXTBOOK]
    assert len(TEXTBOOK) >= 30 and TEXTBOOK[0].name == "gridworld_4x4"
    assert books == sorted(books, key=books.index)
    assert len(HARD) >= 29 and not any(entry.name in mdpdsl.examples().format() for entry in HARD)
    assert all(entry.title and entry.place for entry in TEXTBOOK)


@pytest.mark.parametrize(("name", "hint"), [("gamblr", "did you mean gambler?"), ("../pyproject", "lists them")])
def test_an_unknown_example_is_refused(name, hint):
    with pytest.raises(mdpdsl.SpecError, match=hint):
        mdpdsl.load(f"example:{name}")
