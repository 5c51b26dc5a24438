import random
import unicodedata
from fractions import Fraction

import pytest

import mdpdsl
from mdpdsl.core.diagnostics import Source
from mdpdsl.formats.sheet import read_sheet, write_csv
from tests.formats.models import refusal, values

RACING = """state,action,next_state,probability,reward
café,slow,café,1,1
café,fast,café,0.5,2
café,fast,warm,0.5,2
warm,slow,café,1/2,1
warm,slow,warm,0.5,1
warm,fast,over,1,-10
over,,,,0
"""
VALUES = [Fraction(7, 2), Fraction(5, 2), 0]


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "m.csv").write_bytes(text.encode())
        return mdpdsl.load(tmp_path / "m.csv", discount="1/2", **options)

    return load


def cells(change, delimiter=","):
    return "\n".join(delimiter.join(change(line.split(","))) for line in RACING.splitlines())


SAVED_DIFFERENTLY = {
    "clean": RACING,
    "windows": "\ufeff" + RACING.replace("\n", "\r\n"),
    "tabs": RACING.replace(",", "\t"),
    "decimal commas": RACING.replace(",", ";").replace(".", ","),
    "quoted decimal commas": RACING.replace("0.5", '"0,5"'),
    "spaces": cells(lambda row: [f" {cell}\u00a0 " for cell in row]),
    "spaces round quotes": cells(lambda row: [f' "{cell}" ' for cell in row]),
    "reordered": cells(reversed),
    "extra columns": cells(lambda row: ["7", *row, "note", ""]),
    "header": RACING.replace("state,action,next_state", "STATE,Action,Next state"),
    "empty rows": RACING.replace("\n", "\n\n,,,,\n"),
    "title": "The racing car, by state\n\n" + RACING,
    "separator line": "sep=;\n" + RACING.replace(",", ";"),
    "mixed unicode forms": RACING.replace("é", unicodedata.normalize("NFD", "é"), 2),
    "notations": RACING.replace("0.5", "5E-01", 1).replace("0.5", "50%", 1).replace("-10", "−10.0"),
    "short terminal row": RACING.replace("over,,,,0", "over"),
    "rows apart": RACING.replace("café,fast,warm,0.5,2\n", "") + "café,fast,warm,0.5,2",
}


@pytest.mark.filterwarnings("ignore:.*set aside")
@pytest.mark.parametrize("name", SAVED_DIFFERENTLY)
def test_files_as_people_save_them(load, name):
    model = load(SAVED_DIFFERENTLY[name])
    assert list(model.states) == ["café", "warm", "over"]
    assert values(model) == VALUES


@pytest.mark.parametrize(
    ("old", "new", "place", "cause"),
    [
        ("fast,warm", "fast,wram", "4:11", "did you mean warm?"),
        ("warm,fast", "Warm,fast", "7:1", "did you mean warm?"),
        ("warm,fast", "wram,fast", "7:1", "did you mean warm?"),
        ("warm,fast", "ｗａｒｍ,fast", "7:1", "did you mean warm?"),
        ("warm,fast", "warn,fast", "7:1", "did you mean warm?"),
        ("café,slow", "cafe,slow", "2:1", "did you mean café?"),
        ("warm,fast", "warm,fsat", "7:6", "did you mean fast?"),
        ("warm,fast", "warm,Fast", "7:6", "did you mean fast?"),
        ("over,,,,0\n", "", "7:11", "--terminal over"),
        (",0\n", ",0\nTotal,,,4,-3\n", "9:9", "row of totals"),
        (",0\n", ",0\nTotal,,,,-3\n", "9:1", "row of totals"),
        (",0\n", ",0\nSource: my notes\n", "9:1", "if it is a note"),
        (",0\n", ",0\nover,,,,1\n", "9:1", "already has a row"),
        (",0\n", ",0\nover,go,warm,1,1\n", "9:6", "is terminal"),
        (",0\n", ",0\nwarm,fast,over,1,-10\n", "7:16", "sum to 2, not 1"),
        ("-10", '"1,234"', "7:18", "could be 1234 or 1.234"),
        ("-10", "1,234", "7:1", "6 cells, but the header has 5"),
        ("-10", "$10", "7:18", "not a number"),
        ("-10", "-inf", "7:18", "must be finite"),
        ("-10", "1e999999999999", "7:18", "digits"),
        ("1/2", "-1/2", "5:16", "not in 0..1"),
        ("1/2", "0.49", "5:16", "action slow in state warm sum to 99/100"),
        ("warm,slow,warm", "warm,,warm", "6:6", "no action"),
        ("warm,slow,warm", ",slow,warm", "6:1", "no state"),
        ("warm,slow,warm", 'warm,"slow,warm', "6:1", "quotes"),
        ("probability", "chance", "1:1", "no column probability"),
        ("reward", "reward,Reward", "1:1", "two columns"),
        ("state,action", "warm,idle,warm,1,9\nstate,action", "1:1", "above the header"),
    ],
)
def test_mistakes_are_located(load, old, new, place, cause):
    message = refusal(load, RACING.replace(old, new))
    assert f"m.csv:{place}: error" in message and cause in message


def test_a_misspelt_number_shows_by_the_gap_that_it_leaves(load):
    numbered = RACING.replace("café", "s10").replace("warm", "s11")
    assert "did you mean s11?" in refusal(load, numbered.replace("s11,fast", "s111,fast"))


@pytest.mark.parametrize(
    "rows",
    [
        "s0,enter,s1,1,1 s1,stay,s1,1,0",
        "roomA,goB,roomB,1,1 roomB,goC,roomC,1,0 roomC,,,,0",
        "0,to_a,1,1,1 1,to_b,1,1,0",
    ],
)
def test_names_in_a_series_are_no_slips(load, rows):
    assert values(load("\n".join([RACING.split()[0], *rows.split()])))[0] == 1


def test_names_that_are_meant_can_be_vouched_for_and_are_when_written(load, tmp_path):
    model = load(RACING.replace("reward", "reward,sic").replace("warm,fast,over,1,-10", "worm,fast,over,1,-10,yes"))
    assert list(model.states) == ["café", "warm", "worm", "over"]
    (written,) = mdpdsl.save(model, tmp_path / "copy.csv")
    assert values(load(written.read_text("utf-8"))) == [*VALUES[:2], -10, 0]


def test_other_numbers_settle_what_a_separator_means(load):
    german = RACING.replace(",", ";").replace(".", ",")
    assert values(load(german.replace("over;;;;0", "over;;;;1,234")))[2] == Fraction("1.234")
    assert "could be 1234" in refusal(load, german.replace("over;;;;0", "over;;;;1.234"))


def test_terminals_can_be_named(load):
    assert values(load(RACING.replace("over,,,,0\n", ""), terminal=["over"])) == VALUES
    assert values(load(RACING, terminal="over")) == VALUES
    assert "did you mean over?" in refusal(load, RACING, terminal=["ovre"])
    assert values(load(RACING, terminal=["warm"])) == [Fraction(8, 3), 0, 0]  # V = 2 + V / 4


def test_floats_that_were_written_out(load):
    def thirds(third):
        return load("state,action,next_state,probability,cost\n" + f"0,a,0.0,{third},1\n" * 3)

    assert values(thirds(1 / 3)) == [2] and thirds(1 / 3).minimize
    assert "not 1" in thirds("0.3333333333").approximation.message
    assert "not 1" in refusal(thirds, "0.333")


def test_a_cell_keeps_the_digits_that_were_written():
    sheet = read_sheet(Source("a", "Value;x\n−0,50;1\n∞;2"), ["value", "action"], numeric=["value"])
    assert [row["value"].numeral for row in sheet.rows()] == ["-0.50", "inf"]
    assert list(sheet.columns) == ["value"]


def test_formulas_stay_text_and_numbers_stay_numbers():
    names = ["=1+1", "+a", "-x", "@y", "'=z", "'plain", "-1+1"]
    text = write_csv(["name", "n"], [(name, -1.5) for name in names] + [("-3", "-1e-5")])
    assert text.split() == [
        *("name,n", "'=1+1,-1.5", "'+a,-1.5", "'-x,-1.5", "'@y,-1.5", "''=z,-1.5", "'plain,-1.5", "'-1+1,-1.5"),
        "-3,-1e-5",
    ]
    assert read_sheet(Source("a", text), ["name", "n"]).columns["name"] == [*names, "-3"]


@pytest.mark.filterwarnings("ignore:.*set aside")
def test_mutations_give_a_model_or_a_located_error(load):
    draw, refused = random.Random(0), 0
    for _ in range(400):
        text = RACING
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(text))
            text = text[:at] + draw.choice(["", "\n", *",;\t\"-./e0é%' "]) + text[at + draw.choice([0, 1, 1, 9]) :]
        try:
            load(text)
        except mdpdsl.SpecError as error:
            assert error.line, text
            refused += 1
    assert 100 < refused < 400
