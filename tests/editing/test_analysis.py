"""The analysis that the language server and the playground share."""

import random
from pathlib import Path

import pytest

import mdpdsl
from mdpdsl.editing.analysis import Analysis
from mdpdsl.editing.symbols import Symbols

SHOP = """\
const shelf = 1 + 2
def room(n) = shelf - n
horizon 3
state stock in 0..shelf
state sky in {sun, rain}
action order(n in 0..room(stock)):
    demand ~ uniform(0..2)
    sold = min(demand, stock + n)
    reward sum(k for k in 0..sold) when sky == rain
    stock' += n - sold
const last = shelf
"""


def cursor(text, marked):
    """The line and character of the | in a piece of the text."""
    before = text[: text.index(marked.replace("|", "")) + marked.index("|")].split("\n")
    return len(before) - 1, len(before[-1])


def offered(text, marked):
    return {symbol.name for symbol in Symbols(text).completions(*cursor(text, marked))}


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.parent.glob("compiler/refused/*.mdp")), ids=lambda p: p.stem
)
def test_a_survey_finds_only_errors_that_the_command_line_gives(path):
    analysis = Analysis(path.read_text("utf-8"))
    assert set(analysis.survey.errors) <= set(analysis.errors)


@pytest.mark.parametrize(
    ("use", "declaration"),
    [
        ("0..sh|elf", "const |shelf"),
        ("shelf - |n", "room(|n)"),
        ("stock + n|", "order(|n in"),
        ("..ro|om", "def |room"),
        ("min(d|emand", "|demand ~"),
        ("sum(|k", "for |k"),
        ("st|ock'", "state |stock"),
        ("== r|ain", "sun, |rain"),
    ],
)
@pytest.mark.parametrize("fault", ["", "    x = (1 +\n", "    if sold >\n        stop\n"])
def test_a_name_leads_to_its_declaration_even_in_a_broken_text(use, declaration, fault):
    text = SHOP.replace("    reward", fault + "    reward")
    assert Symbols(text).definition(*cursor(text, use))[:2] == cursor(text, declaration)


def test_completion_knows_the_scope():
    text = SHOP.replace("stock' += n - sold", "stock' += min(so")
    assert {"sold", "n", "shelf", "last", "rain", "binomial", "when"} <= offered(text, "min(so|")
    assert {"sold", "n", "k", "horizon"}.isdisjoint(offered(text, "last = sh|"))
    assert "horizon" in offered(text, "hor|izon") and "shelf" not in offered(text, "hor|izon")
    assert offered("# sh", "sh|") == set()


def test_hover_gives_a_value_or_a_signature():
    text = SHOP + "const oops = ["
    symbols, constants = Symbols(text), Analysis(text).survey.constants
    assert symbols.hover(*cursor(text, "0..sh|elf"), constants)[1].detail == "const shelf = 3"
    assert symbols.hover(*cursor(text, "uni|form"), constants)[1].detail == "uniform(outcomes)"


def test_places_count_the_characters_of_the_editor():
    text = 'discount 1/2\r\nstates a\r\nconst c = len("e\u0301e\u0301") + typo\r\naction go: pass'
    [error] = Analysis(text).errors
    assert text.split("\r\n")[error.at.line][error.at.start : error.at.end] == "typo"


def test_a_survey_builds_nothing():
    survey = Analysis("discount 1/2\nstate x[7] in 0..9\naction go: x'[0] = 10").survey
    assert (survey.errors, survey.size) == ([], 10**7)


def test_no_half_typed_text_breaks_it():
    chance = random.Random(0)
    for name in "world_4x3", "racing_car", "non_latin_names", "blackjack":
        whole = mdpdsl.examples(name)
        for _ in range(15):
            cut = chance.randrange(len(whole))
            text = whole[:cut] + whole[cut + chance.choice([1, 5, 40, 10**4]) :]
            lines, symbols = text.split("\n"), Symbols(text)
            at = whole.count("\n", 0, cut), cut - whole.rfind("\n", 0, cut) - 1
            symbols.completions(*at), symbols.hover(*at, {})
            places = [error.at for error in Analysis(text).survey.errors] + [symbols.definition(*at)]
            assert all(0 <= start <= end <= len(lines[line]) for line, start, end in filter(None, places))
