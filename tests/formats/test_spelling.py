import pytest

from mdpdsl.core.spelling import Spellings, folded, plain


@pytest.mark.parametrize(
    "spellings",
    [
        ["cool", "COOL", "cool.", "ｃｏｏｌ", '"cool"', "“cool”", "cool。", "co\u200bol"],
        ["1", "1.0", "01", "+1", "１", "1.", "1e0"],
        ["0", "-0", "0.00"],
        ["(1, -2)", "(1,-2)", "（１，−２）", "(1.0, -2.0)"],
        ["too hot", "too_hot", "Too-Hot", "TooHot"],
        ["go(up)", "go('up')", "GO( up )"],
    ],
)
def test_spellings_of_one_name(spellings):
    assert len(set(map(folded, spellings))) == 1


def test_names_that_differ():
    names = [
        "A",
        "A+",
        "A-",
        "A'",
        "1",
        "-1",
        "1.5",
        "15",
        ".5",
        "5",
        "<5",
        ">5",
        "1 23",
        "12 3",
        "s1",
        "s01",
        ".",
        "_",
    ]
    names += ["1" * 40 + "1", "1" * 40 + "2"]
    assert Spellings(names).clashes() == []


def test_an_exact_name_wins_over_its_twins():
    known = Spellings(["Aa", "aa", "cool"])
    assert [known.matches(name) for name in ("aa", "AA", "Cool.", "warm")] == [["aa"], ["Aa", "aa"], ["cool"], []]


def test_plain_keeps_letters():
    assert plain("ａ（１。５，−２）") == "ａ(1.5,-2)"
