"""What only a real process shows: its imports, its streams and its locale."""

import os
import subprocess
import sys

import pytest

from tests.small_specs import CORNER, RACING

PROGRAM = [sys.executable, "-m", "mdpdsl"]


@pytest.mark.parametrize(
    ("args", "unwanted"),
    [(["--help"], {"numpy", "lark", "flint", "rich"}), (["solve", "-"], {"sympy", "rich", "scipy", "numba", "pulp"})],
)
def test_heavy_libraries_wait_until_needed(args, unwanted):
    script = f"import sys, mdpdsl.cli; assert mdpdsl.cli.main({args}) == 0; print(*sys.modules, file=sys.stderr)"
    ran = subprocess.run([sys.executable, "-c", script], input=RACING, capture_output=True, text=True, check=True)
    assert "click" in ran.stderr.split() and not unwanted & set(ran.stderr.split())


def test_output_is_utf8_in_any_locale():
    ascii_only = os.environ | {
        "LC_ALL": "C",
        "PYTHONIOENCODING": "ascii",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
    }
    spec = RACING.replace("cool", "冷たい").encode()
    ran = subprocess.run([*PROGRAM, "solve", "-"], input=spec, capture_output=True, env=ascii_only, check=True)
    assert "冷たい" in ran.stdout.decode()


def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    ran = subprocess.run([*PROGRAM, "solve", "-"], input=CORNER.encode(), stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (ran.returncode, ran.stderr) == (0, b"")


def test_long_work_shows_progress_on_a_terminal():
    screen, terminal = pytest.importorskip("pty").openpty()
    script = (
        "import sys; from mdpdsl.render.progress import showing_progress; from mdpdsl.core.progress import announce\n"
        "with showing_progress(): announce('sweeping [row]', 0.5); sys.stdin.read()"
    )
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stderr=terminal, env=environment
    ) as child:
        os.close(terminal)
        seen = b""
        while b"sweeping [row]" not in seen and pytest.importorskip("select").select([screen], [], [], 30)[0]:
            seen += os.read(screen, 4096)
    os.close(screen)
    assert b"sweeping [row]" in seen and child.returncode == 0
