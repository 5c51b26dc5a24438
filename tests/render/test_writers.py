import json
import shutil
import subprocess
from decimal import Decimal
from html.parser import HTMLParser
from math import inf, nan

import pytest

from mdpdsl import regions, show, solve, trace
from mdpdsl.core.numbers import Rational
from mdpdsl.render.document import Equations, Heading, Table, Text, Verbatim
from mdpdsl.render.json_text import Records, json_text
from mdpdsl.render.mathematics import math, subscript, word
from mdpdsl.render.numbers import decimal, exact
from mdpdsl.render.writers import html, latex, markdown, terminal

NAMES = [
    "<script>alert(1)</script>",
    r"\input{missing} 50% $x$ a_b #1 & ^ ~ }",
    "[1cm]",
    "*a* | `b`",
    "\x1b[31mred\nline",
    "状態 тепло α 🙂",
    "".join(map(chr, range(0x20, 0x7F))),
    "".join(map(chr, range(0xA0, 0x180))),
]


def everything(name):
    equation = math(subscript("V", "k+1"), "(", word(name), ") >= max{", exact(Rational(-7, 2)), " * gamma, inf}")
    table = Table([name, math("V*")], [[name, decimal(1.5e-9)], [name, (name, exact(Rational(1, 3)))]], "lr")
    return [Heading(name), Text(name), Verbatim(name), Equations([equation]), table]


def test_a_terminal_table_aligns_wide_characters():
    table = Table(["state", "V"], [["冷たい", exact(Rational(7, 2))], ["e\u0301", "10"]], "lr")
    assert terminal.write([Heading("Title"), table]).splitlines() == [
        "Title",
        "state     V",
        "------  ---",
        "冷たい  7/2",
        "e\u0301        10",
    ]


def test_a_wide_grid_continues_below_and_loses_no_cell():
    cells = [f"cell{k:05}" for k in range(30)]
    lines = terminal.write([Table(["r", *"c" * 30], [["label", *cells]], is_grid=True)]).splitlines()
    assert max(map(len, lines)) <= 120
    assert [cell for line in lines if line.startswith("label") for cell in line.split()[1:]] == cells


@pytest.mark.parametrize("writer", [terminal, markdown, latex, html])
def test_control_characters_are_spelt_out(writer):
    assert not set(writer.write(everything("\x1b[2J\x07\x9b\r\u202e"))) & set("\x1b\x07\x9b\r\u202e")


def test_markdown_keeps_names_as_text():
    table = Table(["always_slow", "V"], [["a|b *c* <i> _d_", exact(Rational(-1, 2))]], "lr")
    assert markdown.write([table]).splitlines() == [
        "| always_slow            |    V |",
        "| ---------------------- | ---: |",
        r"| a\|b \*c\* \<i\> \_d\_ | -1/2 |",
    ]


def test_html_keeps_names_as_text():
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(html.write(everything(NAMES[0])))
    assert "script" not in tags and {"math", "mfrac", "msub", "table"} <= tags
    assert texts.count(NAMES[0]) == 8


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("main", ["result.tex", "notes.tex"])
def test_latex_compiles_alone_and_inside_a_document(main, tmp_path):
    long_table = Table(["n", *"abcdefghijklmnopqrst"], [[str(k), *["1234.56"] * 20] for k in range(80)])
    document = [long_table, *(block for name in NAMES for block in everything(name))]
    (tmp_path / "result.tex").write_text(latex.write(document), encoding="utf-8")
    (tmp_path / "notes.tex").write_text(r"\documentclass{article}\begin{document}\input{result}\end{document}")
    run = subprocess.run(["pdflatex", "-interaction=nonstopmode", main], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, [line for line in run.stdout.splitlines() if line.startswith(b"!")]
    assert b"Overfull \\vbox" not in run.stdout


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_problem_set_fits_a_narrow_page(tmp_path):
    results = (
        show("example:world_4x3", matrices=True),
        solve("example:gridworld_5x5"),
        trace("example:gardener", q=True),
    )
    parts = "".join(result.format("latex") for result in results)
    (tmp_path / "set.tex").write_text(rf"\documentclass[11pt]{{article}}\begin{{document}}{parts}\end{{document}}")
    run = subprocess.run(["pdflatex", "-interaction=nonstopmode", "set.tex"], cwd=tmp_path, capture_output=True)
    assert (run.returncode, b"Overfull" in run.stdout) == (0, False)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_long_formulas_and_roots_stay_on_the_page(tmp_path):
    (tmp_path / "regions.tex").write_text(regions("example:world_4x3", "discount=0.6..0.7", exact=True).format("latex"))
    run = subprocess.run(["pdflatex", "-interaction=nonstopmode", "regions.tex"], cwd=tmp_path, capture_output=True)
    assert "CRootOf" not in repr(regions("example:world_4x3", "discount=0.6..0.7"))
    assert "CRootOf" in (tmp_path / "regions.tex").read_text()
    assert (run.returncode, b"Overfull" in run.stdout) == (0, False)


def test_one_long_cell_does_not_widen_the_other_rows():
    lines = terminal.write([Table(["V", "action"], [["1" * 200, "a"], ["2", "b"]], "rl")]).splitlines()
    assert lines[-1] == "2  b"


def test_json_is_strict():
    data = {"a": [inf, -inf, nan, 0.1, Rational(7, 2), Decimal("1.5e400")], "b": [{"c": Records(["1", "2"])}, {}]}
    parsed = json.loads(json_text(data), parse_constant=pytest.fail, parse_float=Decimal)
    assert parsed == {"a": ["inf", "-inf", None, Decimal("0.1"), "7/2", Decimal("1.5e400")], "b": [{"c": [1, 2]}, {}]}


def test_latex_splits_a_table_only_where_it_must_and_then_evenly():
    def parts(count):
        table = Table(["x"] * count, [[exact(Rational(10**8 + 7, 10**8 + 9))] * count], "r", is_grid=True)
        return [part.count("frac") for part in latex.write([table]).split("begin{tabular}")[1:]]

    assert parts(10) == [10] and parts(11) == [7, 5]
