"""numba only saves time: whatever is wrong with it or its cache, the answer still comes."""

import json
import os
import subprocess
import sys

import pytest

pytest.importorskip("numba")

KERNEL = """\
from helper import step
from mdpdsl.numerics.jit import ALWAYS, kernel

@kernel
def add_up(n):
    total = 0
    for k in range(n):
        total += step(k)
    return total

print(add_up(ALWAYS, 5))
"""
HELPER = "from mdpdsl.numerics.jit import inlined\n\n@inlined\ndef step(k):\n    return {}\n"
# Large enough to be compiled. Each state can earn 1 for ever, so it is worth 2.
RING = (
    "discount 1/2\nstates 0..299999\naction rest: reward 0\naction go:\n    reward 1\n    state' = (state + 1) % 300000"
)


@pytest.fixture
def python(tmp_path):
    (tmp_path / "add.py").write_text(KERNEL)
    (tmp_path / "helper.py").write_text(HELPER.format("k"))

    def run(*arguments, **variables):
        variables = os.environ | {"NUMBA_CACHE_DIR": "cache", "PYTHONDONTWRITEBYTECODE": "1"} | variables
        ran = subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert (ran.returncode, ran.stderr) == (0, "")
        return ran.stdout.strip()

    return run


@pytest.mark.parametrize("fault", ["refuses this numpy", "switched off"])
def test_a_large_model_is_solved_without_it(python, tmp_path, fault):
    (tmp_path / "ring.mdp").write_text(RING)
    if fault == "refuses this numpy":
        (tmp_path / "numba.py").write_text("raise ImportError('Numba needs an older NumPy')")
    switch = str(int(fault == "switched off"))
    found = python("-m", "mdpdsl", "solve", "ring.mdp", "--state", "7", "--format", "json", NUMBA_DISABLE_JIT=switch)
    assert json.loads(found)["states"][0]["value"] == pytest.approx(2, abs=1e-6)


def test_with_nowhere_for_a_cache(python, tmp_path):
    """Files stand where its folders would be, which stops even root."""
    for name in "cache", "__pycache__", "home":
        (tmp_path / name).touch()
    assert python("add.py", HOME=str(tmp_path / "home"), XDG_CACHE_HOME=str(tmp_path / "home")) == "10"


def test_with_a_full_disk(python):
    pytest.importorskip("resource")
    assert python("-c", "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (1000, 1000)); import add") == "10"


def test_a_damaged_or_stale_cache_is_not_used(python, tmp_path):
    assert python("add.py") == "10"
    for pattern, keep in ("*.nbi", 0), ("*.nbc", 0.5):
        [file] = (tmp_path / "cache").rglob(pattern)
        file.write_bytes(file.read_bytes()[: int(keep * file.stat().st_size)])
        assert python("add.py") == "10"
    (tmp_path / "helper.py").write_text(HELPER.format("k * k"))
    assert python("add.py") == "30"
