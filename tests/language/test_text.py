"""A spec as people save it, type it and paste it."""

import random
import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent, indent

import pytest

from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.resources import data_folder
from mdpdsl.language import parser
from tests.compiler.support import compiled, refusal, rules

CLEAN = """\
const p = 2 * 0.25
discount 0.9
states café, हिन्दी, "a − b"
terminal "a − b"

action go when p <= 1 and state != "café":  # it's "fine"
    if p >= 0:
        state' ~ {café: p,
  "a − b": rest}
    reward -1
transitions:
    café, "go on" -> हिन्दी prob p reward -2
    café, "go on" -> café prob rest
# the end
"""

VARIANTS = {
    "windows": CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace("    ", "\t"),
    "trailing spaces": CLEAN.replace("\n", " \t\n"),
    "no final newline": CLEAN.rstrip(),
    "no final newline after a row": CLEAN.rpartition("\n#")[0],
    "blank lines": CLEAN.replace("\n", "\n\n  \n # note\n"),
    "indented": " " + indent(CLEAN, "  ", lambda line: True)[1:] + "#",
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "single quotes": CLEAN.replace('"go on"', "'go on'"),
    "minus and arrow": CLEAN.replace("->", "→").replace("-", "−"),
    "relations": CLEAN.replace("<=", "≤").replace(">=", "≥").replace("!=", "≠").replace("*", "×"),
    "curly": CLEAN.replace("state'", "state’").replace('"go on"', "“go on”"),
    "no-break spaces": CLEAN.replace("    ", "\u00a0" * 4).replace("reward ", "reward\u00a0"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variants_give_the_same_model(name):
    assert rules(compiled(VARIANTS[name])) == rules(compiled(CLEAN))


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("const a = x²", (1, 12), "superscript two"),
        ("const a = 1\x1b[0m", (1, 12), "U+001B"),
        ("states 0…5", (1, 9), "write a..b"),
        ("discount 0,9", (1, 10), "decimal point"),
        ("const a = 2x", (1, 11), "write 2 * x"),
        ("const a = 80% + 1", (1, 11), "write 80/100"),
        ('const a = "open', (1, 11), "close the quotes"),
        ("const a = (1]", (1, 11), "never closed"),
        ("const a = 1)", (1, 12), "closes nothing"),
        ("const a = 1 +", (1, 14), "a value is missing"),
        ("const a = 1 && 2", (1, 13), "write and"),
        ("const a = b[0:2]", (1, 14), "no slices"),
        ("states: a, b", (1, 7), "unexpected colon"),
        ("action a: n *= 2", (1, 13), "there is no *="),
        ("action a: x' == 2", (1, 14), "write = to assign"),
        ("action a: x' = 2 when x", (1, 18), "if CONDITION:"),
        ("dicount 0.9", (1, 1), "did you mean discount?"),
        ("gamma = 0.9", (1, 1), "write const gamma"),
        ("states in, out", (1, 8), 'needs quotes: "in"'),
        ("a -> b", (1, 1), "below transitions:"),
        ("transitions:\nstates a", (1, 1), "no rows"),
        ("transitions:\n  a, b => c", (2, 8), "a row is"),
        ("transitions:\n  1e999 -> 0", (2, 3), "or an integer"),
        ("action 6(n in 0..1): pass", (1, 8), "needs a word"),
        ("discount 1\n  states a", (2, 3), "no block is open"),
        ("action a\n  pass", (1, 9), "write action NAME"),
        ("action a:\nstates a", (1, 10), "an indented block"),
        ("action a:\n    pass\n  pass", (3, 1), "indentation"),
        ("action a:\n\tpass\n    pass", (3, 1), "tabs or with spaces"),
        ("action a:\n  while x: pass", (2, 9), "there is no while"),
        ("action a:\n  reward 1 if x", (2, 16), "has no else"),
    ],
)
def test_syntax_errors(text, place, words):
    error = refusal(text)
    assert (error.line, error.column) == place
    assert words in str(error)


def test_syntax_errors_come_together():
    error = refusal("const = 1\naction a:\n  x' = = 1\n  pass\ntransitions:\n  a ->\n  a -> b\n  a b -> c\ndiscount 1")
    assert [diagnostic.span.line for diagnostic in error.diagnostics] == [1, 3, 6, 8]


def test_a_whole_message():
    assert str(refusal("discount 1\nterminal when x = 3\n")) == dedent("""\
        spec.mdp:2:17: error: = assigns, and cannot be part of an expression
          2 | terminal when x = 3
            |                 ^
          help: write == to compare""")


def test_long_lists():
    words, numbers = ", ".join(f"s{k}" for k in range(99)), ",\n ".join(f"-{k}.5" for k in range(99))
    model = compiled(f"const pay = [{numbers} * 2]\ndiscount 1\nstates {words},\nterminal {words} value sum(pay)")
    assert rules(model)["s98"] == {None: (-99 * 99 / 2 - 98.5, {})}
    error = refusal(f"discount 1\nstates {words}\nterminal {words.replace('s50', 'oops')}")
    assert error.column == len("terminal ") + words.index("s50") + 1


def test_rows_of_one_shape_mean_what_each_does_alone():
    """A row with a comment inside its brackets takes the general way through the parser."""
    choose = random.Random(1).choice
    numbers = ["1", "0.25", "1e-3", "2E2", "1_0", ".5", "3.", "007", "12345678901234567890.123", "1e-70"]
    forms = [
        "#",
        "-#",
        "# / #",
        "max(#, #) ** 2",
        '[#, #][state\' == "b c"]',
        '{"a": #, "b c": #}[state]',
        "len(1..3) * #",
    ]
    quick, general = [], []
    for k in range(150):
        reward = re.sub("#", lambda _: choose(numbers), choose(forms))
        target = choose(["a", '"b c"', '{a: 0.125, "b c": rest}', '{"b c": 1/3,\n a: 2/3}'])
        head = f"  {choose(['a', chr(34) + 'b c' + chr(34)])}, {choose(['x', '-', ''])}{k + 1} -> {target} reward"
        quick.append(f"{head} {reward} # note")
        general.append(f"{head} ({reward} # note\n)")
    models = [compiled('discount 1\nstates a, "b c"\ntransitions:\n' + "\n".join(rows)) for rows in (quick, general)]
    assert rules(models[0]) == rules(models[1])


def test_threads():
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda text: rules(compiled(text)), list(VARIANTS.values()) * 2))
    assert found == [rules(compiled(CLEAN))] * len(found)


@pytest.mark.parametrize("folder", ["missing", "shared", "corrupt"])
def test_the_grammar_cache_is_never_needed_or_trusted_blindly(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    if folder == "missing":
        (tmp_path / "mdpdsl").write_text("a file is in the way")
    elif folder == "shared":
        (tmp_path / "mdpdsl").mkdir()
        (tmp_path / "mdpdsl").chmod(0o777)
    else:
        with open(parser.grammar_cache("mdp"), "wb") as file:
            file.write(b"nonsense")
    parser._parser.cache_clear()
    assert len(compiled(CLEAN).states) == 3
    assert bool(parser.grammar_cache("mdp")) == (folder == "corrupt")


PIECES = re.compile(r"\w+'?|\s+|.")
INSERTS = [
    *"()[]{},:=~-*/%.'\"#\n\t0",
    "..",
    "->",
    " rest ",
    " if ",
    " in ",
    "stage",
    "true",
    "1/2",
    "inf",
    "uniform",
    "bool",
]


def mutated(text, seed):
    choose, pieces = random.Random(seed), PIECES.findall(re.sub(r"(?m)^#.*\n", "", text))
    for _ in range(choose.randint(1, 2)):
        spot = choose.choice([k for k, piece in enumerate(pieces) if piece.strip()])
        alike = [piece for piece in pieces if piece[:1].isalnum() == pieces[spot][0].isalnum()]
        pieces[spot] = choose.choice(["", choose.choice(INSERTS), *choose.choices(alike, k=3)])
    return "".join(pieces)


@pytest.mark.parametrize("name", ["racing_car", "cliff_walking", "secretary", "sysadmin", "world_4x3", "dice_game"])
def test_a_mutated_spec_gives_a_model_or_a_located_error(name):
    text = (data_folder("specs") / f"{name}.mdp").read_text("utf-8")
    for seed in range(40):
        try:
            assert len(compiled(mutated(text, seed)).states)
        except SpecError as error:
            assert all(diagnostic.span for diagnostic in error.diagnostics)
