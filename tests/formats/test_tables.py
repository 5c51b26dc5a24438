"""Tables as people keep them. Expected values are solved by hand from the equations beside them."""

import random
import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import mdpdsl
from mdpdsl.cli import main
from tests.formats.models import random_model, refusal, values

pytestmark = pytest.mark.filterwarnings("error")

LONG = "state,action,next_state,probability,reward\n"
RACING = LONG + "cool,slow,cool,1,1\ncool,fast,cool,0.5,2\ncool,fast,warm,0.5,2\nwarm,slow,cool,1,0\n"
RACING_VALUES = [Fraction(16, 5), Fraction(8, 5)]  # c = 2 + (c + w) / 4, and w = c / 2
WIDE = "room;exit;hall;cafe\ndoor;0.0;0.75;0.25\nhall;0.5;0.25;0.25\ncafe;0.25;0.25;0.5\n"
STEPS = Fraction(18, 5)  # from door: h = 1 + (h + c) / 4 and c = 1 + h / 4 + c / 2 give 12/5 and 16/5


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(text, name="m.csv", **options):
    Path(name).write_text(text, "utf-8")
    return mdpdsl.load(name, **options)


def with_column(title, *cells, text=RACING):
    return "".join(f"{line},{cell}\n" for line, cell in zip(text.splitlines(), [title, *cells], strict=True))


@pytest.mark.parametrize("title", ["done", "Terminated", "is_terminal"])
@pytest.mark.parametrize(("yes", "no"), [("True", "False"), ("1", "0"), ("yes", "")])
def test_done_ends_the_episode(title, yes, no):
    assert values(load(with_column(title, no, no, yes, no), discount="1/2")) == [Fraction(8, 3), Fraction(4, 3)]


def test_done_may_lead_nowhere_or_to_a_state_without_rows():
    text = LONG.replace("\n", ",done\n") + "a,x,,1/3,3,1\na,x,out,1/3,6,1\na,x,prize,1/3,0,1\nprize,,,,12\n"
    assert values(load(text, discount="1/2")) == [5, 12, 0]
    assert "true or false" in refusal(load, text.replace("6,1", "6,perhaps"), discount=0.5)


STAGED = "stage," + LONG + "0,a,go,b,1,1\n1,a,go,a,1,5\n0,b,go,a,1,0\n1,b,go,a,1,0\n"


def test_stages():
    assert values(load(STAGED, horizon=2)) == values(load(STAGED)) == [1, 5]
    assert values(load(STAGED + ",b,rest,b,1,2\n2,b,,,,10\n", discount="1/2")) == [Fraction(9, 2), Fraction(11, 2)]
    with pytest.warns(UserWarning, match="its stage 1 is stage 0"):
        assert values(load(STAGED.replace("\n1,", "\n2,").replace("\n0,", "\n1,"))) == [1, 5]
    assert "horizon 2" in refusal(load, STAGED, horizon=3)
    assert "no rows for stage 1" in refusal(load, STAGED.replace("\n1,", "\n2,"))
    assert "b has no rows at stage 1" in refusal(load, STAGED.replace("1,b,go,a,1,0\n", ""))
    late = mdpdsl.solve(load(STAGED.replace("0,b,go,a,1,0\n", "")))
    assert (late.value("a"), late.value("a", stage=1)) == (1, 5)


def test_other_columns_are_honoured_refused_or_named():
    assert values(load(with_column("gamma", 0.5, 0.5, "", "1/2"))) == RACING_VALUES
    assert "the same in every row" in refusal(load, with_column("discount", 0.5, 0.5, 0.9, 0.5))
    for title, cell in [("t", 0), ("duration", 2), ("available", "no"), ("truncated", True), ("final value", 3)]:
        text = with_column(title, "", "", "", cell)
        assert f"ignore={title}" in refusal(load, text, discount=0.5)
        assert values(load(text, discount=0.5, columns={"ignore": title})) == RACING_VALUES
    for title in "comment", "stage":
        with pytest.warns(UserWarning, match=f"the column {title} is set aside"):
            assert values(load(with_column(title, "I", "I", "I", "II"), discount=0.5)) == RACING_VALUES
    assert "payoff could be it" in refusal(load, RACING.replace("reward", "payoff"), discount=0.5)
    assert "move could be it" in refusal(load, RACING.replace("action", "move"), discount=0.5, normalize=True)


@pytest.mark.parametrize("twin", ["COOL", "cool.", "ｃｏｏｌ", "'cool'"])
def test_another_spelling_is_no_new_state(twin):
    for text, options in [
        (RACING.replace("cool,slow,cool", f"{twin},slow,{twin}"), {}),
        (RACING + f"{twin},slow,warm,1,9\n", {}),
        (RACING.replace("cool,fast,warm", f"{twin},fast,{twin}"), {"normalize": True}),
    ]:
        assert "did you mean cool?" in refusal(load, text, discount=0.5, **options)
    assert "did you mean 1?" in refusal(load, LONG + "1,go,2,1,1\n2,go,1,1,0\n1.0,stay,1,1,5\n", discount=0.5)


def test_the_rows_can_show_that_names_differ():
    selfing = "from,to,p\nAA,AA,1\nAa,AA,1/4\nAa,Aa,1/2\nAa,aa,1/4\naa,aa,1\n"
    for text in selfing, ",AA,Aa,aa\nAA,1,,\nAa,1/4,1/2,1/4\naa,,,1\n":
        assert mdpdsl.chain(load(text, terminal=["AA", "aa"]), state="Aa").length() == 2


def test_full_width_digits_and_punctuation():
    wide = {ord(c): ord(c) + 0xFEE0 for c in "0123456789,./()"}
    text = RACING.replace("cool", "1").replace("warm", "s(2)")
    for typed in text.translate(wide), text[:70] + text[70:].translate(wide):
        model = load(typed, discount=0.5)
        assert list(model.states) == [1, "s(2)"] and values(model) == RACING_VALUES


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("s,a,s',T,R", None),
        ('From,Action,To,"P(to | from)",Reward ($)', None),
        ("here,move,there,odds,pay", "state=here,action=Move,next_state=there,probability=odds,reward=pay"),
        ("next_state,action,state,probability,reward", {"state": "next_state", "next_state": "state"}),
    ],
)
def test_other_headings(header, columns):
    assert values(load(RACING.replace(LONG, header + "\n"), discount=0.5, columns=columns)) == RACING_VALUES


def test_headings_that_cannot_be_guessed():
    text = RACING.replace("state,action,next_state", "i,action,j")
    assert "--columns state=HEADING,next_state=HEADING" in refusal(load, text, discount=0.5)
    assert "names k, but there is no such column" in refusal(load, text, columns="state=i,next_state=k")
    assert "did you mean next_state?" in refusal(load, text, columns="state=i,nextstat=j")


def test_counts_and_rounded_rows():
    counts = RACING.replace("probability", "count").replace("0.5", "21")
    assert values(load(counts, discount=0.5)) == RACING_VALUES
    assert "--normalize" in refusal(load, RACING.replace("0.5", "49.9"), discount=0.5)
    assert values(load(RACING.replace("0.5", "49.9"), discount=0.5, normalize=True)) == RACING_VALUES
    assert "sum to 0" in refusal(load, counts.replace("21", "0"), discount=0.5)


MATRICES = {
    "plain": WIDE,
    "decimal commas under a title": "Visitors, 2020\n\n" + WIDE.replace(".", ","),
    "no corner": WIDE.replace("room;", "").replace(";", "\t"),
    "blank corner, other case": WIDE.replace("room;exit;hall", ";exit;Hall").replace("0.0", "-"),
    "two header rows": "From;To\n" + WIDE,
    "percent signs": WIDE.replace("0.25", "25%").replace("0.75", "75 %"),
    "an absorbing row": WIDE + "exit;1;0;0\n",
    "a state named like a heading": WIDE.replace("room", "from").replace("hall", "target").replace("cafe", "cost"),
}


@pytest.mark.parametrize("name", MATRICES)
def test_matrices(name):
    assert mdpdsl.chain(load(MATRICES[name], terminal="exit"), state="door").length() == STEPS


def test_matrices_without_labels_with_totals_and_with_actions():
    assert mdpdsl.chain(load("0.8,0.2\n0.5,0.5\n")).stationary(0) == Fraction(5, 7)
    assert mdpdsl.chain(load("dry,wet\n0.8,0.2\n0.5,0.5\n")).stationary("dry") == Fraction(5, 7)
    assert mdpdsl.chain(load("from,2,1\n1,0.2,0.8\n2,0.5,0.5\n")).stationary(1) == Fraction(5, 7)
    with pytest.warns(UserWarning, match="All is set aside"):
        model = load(",dry,wet,All\ndry,8,2,10\nwet,3,3,6\nAll,11,5,16\n", normalize=True)
    assert mdpdsl.chain(model).stationary("dry") == Fraction(5, 7)
    stacked = "action,state,cool,warm,reward\nslow,cool,1,0,1\nslow,warm,1,0,0\nfast,cool,0.5,0.5,2\n"
    assert values(load(stacked, discount=0.5)) == RACING_VALUES


def test_mistakes_in_a_matrix_are_located():
    assert "m.csv:1:6: error: state exit has no rows" in refusal(load, WIDE)
    assert "m.csv:3:10: error" in refusal(load, WIDE.replace("0.5;0.25", "0.5;x"), terminal="exit")
    assert "already has a row" in refusal(load, WIDE + "cafe;0;0;1\n", terminal="exit", normalize=True)
    assert "transpose" in refusal(load, ",dry,wet\ndry,0.8,0.5\nwet,0.2,0.5\n", normalize=True)


def test_a_chain_needs_a_criterion_only_to_choose():
    Path("m.csv").write_text(RACING)
    assert mdpdsl.chain("m.csv", "cool: fast, warm: slow").stationary("warm") == Fraction(1, 3)
    assert "no discount" in refusal(mdpdsl.chain, "m.csv")
    assert mdpdsl.chain("m.csv", "uniform", "cool", terminal="warm").length() == 4


def test_data_frames():
    pd = pytest.importorskip("pandas")
    load(RACING, discount=0.5)
    frame = pd.read_csv("m.csv")
    for given in frame, frame.iloc[[0, 2, 1, 3]], frame.set_index(["state", "action"]):
        assert mdpdsl.solve(given, "exact", discount=0.5).value("cool") == RACING_VALUES[0]
    assert mdpdsl.check(frame, discount=0.5).ok
    ending = pd.DataFrame({"state": [0, 1], "action": [7, None], "next_state": [1, None], "reward": [1, 4]})
    assert mdpdsl.solve(ending, discount=0.5).action(0) == "7"
    for labels in [0, 1], [2, 1], ["dry", "wet"]:
        matrix = pd.DataFrame([[0.8, 0.2], [0.5, 0.5]], labels, labels)
        for given in matrix, matrix.iloc[::-1], matrix.rename(columns=str), matrix.reset_index(names="from"):
            assert mdpdsl.chain(given).stationary(labels[0]) == Fraction(5, 7)


def test_workbooks():
    book = pytest.importorskip("openpyxl").Workbook()
    for line in ["Racing", "", *RACING.splitlines()]:
        book.active.append([float(cell) if cell[:1].isdigit() else cell for cell in line.split(",")])
    book.active.merge_cells("A4:A6")
    book.save("m.xlsx")
    assert values(mdpdsl.load("m.xlsx", discount=0.5)) == RACING_VALUES
    book.create_sheet("Notes").append(["a note"])
    book.save("m.xlsx")
    assert "--sheet: Sheet, Notes" in refusal(mdpdsl.load, "m.xlsx", discount=0.5)
    assert values(mdpdsl.load("m.xlsx", discount=0.5, sheet="Sheet")) == RACING_VALUES
    for cell in "=1+1", "#DIV/0!":  # neither may count as a blank, which is 0
        book.active["E5"] = cell
        book.save("m.xlsx")
        assert "m.xlsx:5:" in refusal(mdpdsl.load, "m.xlsx", discount=0.5, sheet="Sheet")
    assert "not an .xlsx workbook" in refusal(load, RACING, "m.xlsx")


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("0.1\n0.25\n", "q[1]"),
        ("qx\n0.1\n25%\n", "q[1]"),
        ("0.1,1/4\n", "q[1]"),
        ("0;0,5\n0,25;1\n", "q[1][0]"),
        ("Life table\nage,qx\n60,0.1\n61,0.25\n", "q[61]"),
        ("low,0.1\nhigh,0.25\n", 'q["high"]'),
        ("age,male,female\n60,0.1,0.25\n", 'q[60]["female"]'),
    ],
)
def test_constants_from_files(text, read):
    Path("q.csv").write_text(text)
    spec = f"const q = 0\ndiscount 0\nstates a\naction go:\n    reward {read}\n"
    assert values(load(spec, "m.mdp", constants={"q": "@q.csv"})) == [Fraction(1, 4)]


def test_files_of_constants_are_checked_and_never_overwritten(capsys):
    Path("m.mdp").write_text("const q = 0\ndiscount 0\nstates a\naction go:\n    reward q[1]\n")
    for text, cause in [("k,q\n1,2\n1,3\n", "twice"), ("k,q\n1,2\n2,\n", "empty"), ("1\nn/a\n", "not a number")]:
        Path("q.csv").write_text(text)
        assert cause in refusal(mdpdsl.load, "m.mdp", {"q": "@q.csv"})
    Path("q.csv").write_text("1\n2\n")
    assert main(["solve", "m.mdp", "--set", "q=@q.csv", "-o", "q.csv"]) == 2
    assert main(["convert", "m.mdp", "q.csv", "--set", "q=@q.csv"]) == 2
    assert capsys.readouterr().err.count("would overwrite") == 2


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("criterion", [None, "horizon 3\nfinal 4"])
@pytest.mark.parametrize("policy", ["uniform", "optimal"])
def test_the_induced_chain_is_worth_what_the_policy_is(seed, criterion, policy):
    model = random_model(seed, criterion)
    expected = [Fraction(str(x)) for x in mdpdsl.evaluate(model, policy, "exact").at().value.exact]
    for name in ["c.npz"] if criterion else ["c.npz", "c.mdp", "c.csv"]:
        chain = mdpdsl.load(*mdpdsl.convert(model, name, policy), discount=model.discount)
        assert chain.process.n_choices == chain.process.n_states
        assert values(chain)[: len(expected)] == expected


def test_gymnasiums_options():
    pytest.importorskip("gymnasium")
    lake = "gym:FrozenLake-v1"
    assert values(mdpdsl.load(lake, {"is_slippery": "false", "map_name": "8x8"}, discount=0.5))[0] == Fraction(1, 2**13)
    assert values(mdpdsl.load(lake, {"desc": '["SG"]', "success_rate": "3/4"}, horizon=1))[0] == Fraction(3, 4)
    for option, value in [("is_slippery", "no"), ("map_name", "9x9"), ("wet", "1"), ("max_episode_steps", "5")]:
        assert value in (message := refusal(mdpdsl.load, lake, {option: value}, discount=1)) or option in message


def test_known_formats_that_we_do_not_read():
    assert "scipy.io.loadmat" in refusal(mdpdsl.load, "model.MAT")
    assert "save it as .xlsx" in refusal(mdpdsl.load, "model.xls")


def test_the_command_line_passes_options_and_prints_notes(capsys):
    Path("m.csv").write_text(with_column("by", *"wxyz").replace("0.5", "3").replace("state,", "here,", 1))
    options = ["--normalize", "--columns", "state=here", "--discount", "1/2"]
    for command in ["solve"], ["check"], ["chain"], ["explain", "--state", "cool"], ["diff", "m.csv"]:
        assert main([*command, "m.csv", *options]) == 0
        assert capsys.readouterr().err == "note: m.csv: the column by is set aside\n"


@pytest.mark.parametrize("text", [WIDE + "exit\n", STAGED, with_column("done", 0, 1, 0, ""), "1,0\n1/2,1/2\n"])
def test_mutations_give_a_sound_model_or_an_error(text):
    draw, loaded = random.Random(0), 0
    for _ in range(150):
        changed = text
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(changed) + 1)
            changed = (
                changed[:at] + draw.choice(["", "\n", *',;\t"-./e01，% ']) + changed[at + draw.choice([0, 1, 9]) :]
            )
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                model = load(changed, discount=0.5, normalize=draw.random() < 0.5)
        except mdpdsl.SpecError as error:
            assert error.line, changed
        else:
            outcomes, loaded = model.outcomes(np.arange(model.process.n_choices)), loaded + 1
            assert all(outcomes.probability.sums(outcomes.start).exact == 1), changed
    assert loaded


@pytest.mark.parametrize("written", ["1,234,567.5", "1.234.567,5", "1 234 567,5", "1\u00a0234\u00a0567.5"])
def test_thousands_are_read_where_they_can_mean_only_that(tmp_path, written):
    (path := tmp_path / "t.csv").write_text(f"state;next_state;reward\na;a;{written}\n", encoding="utf-8")
    assert mdpdsl.solve(path, discount=0).value("a") * 2 == 2469135


def test_a_sum_that_a_second_spelling_splits_is_blamed_on_that(tmp_path):
    (path := tmp_path / "t.csv").write_text("s,a,next,p,r\nx,RUN,x,0.5,1\nx,run,y,0.5,1\ny,run,y,1,0\n")
    with pytest.raises(mdpdsl.SpecError, match="RUN and run look like one action"):
        mdpdsl.load(path, discount=0)


def test_a_matrix_may_have_remarks(tmp_path):
    (path := tmp_path / "t.csv").write_text("from,dry,wet,Remarks\ndry,0.5,0.5,mostly\nwet,1,0,\n")
    with pytest.warns(UserWarning, match="Remarks"):
        assert mdpdsl.chain(path).stationary("wet") * 3 == 1


@pytest.mark.parametrize("title", ["episode_end", "Absorbing", "beta", "bonus", "Fuel cost", "reward2"])
def test_a_column_that_may_end_or_pay_is_refused(tmp_path, title):
    (path := tmp_path / "t.csv").write_text(f"state,next_state,p,reward,{title}\nx,y,1,1,0\ny,x,1,4,1\n")
    with pytest.raises(mdpdsl.SpecError, match=f"ignore={title}"):
        mdpdsl.load(path, discount=0.5)
    path.write_text(path.read_text().replace(title, "Terminated?"))
    assert mdpdsl.solve(path, discount=0.5).values.tolist() == [3, 4]
