"""What is compared with what. A time counts only once its answer has been checked."""

import json
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import mdpdsl
from benchmarks import peers
from benchmarks.arrays import Model, expand, gambler, garnet, grid, inventory, tandem
from benchmarks.economics import economics
from benchmarks.measuring import Comparison, Measurement, measure, measure_command
from benchmarks.unseen import cave, far_goals, fleet, growth, savings, shuffled
from benchmarks.verification import files, lakes, matrices, questions

MODELS = Path(__file__).parent / "models"
PEERS = {
    "Storm VI": partial(peers.storm, method="value_iteration", precision=1e-7),
    "Storm VI, 1e-9": partial(peers.storm, method="value_iteration", precision=1e-9),
    "QuantEcon MPI, k=5": partial(peers.quantecon, k=5),
    "QuantEcon MPI, k=20": partial(peers.quantecon, k=20),
    "QuantEcon MPI, k=300": partial(peers.quantecon, k=300),
    "QuantEcon PI": partial(peers.quantecon, method="pi"),
    "mdpsolver MPI": peers.mdpsolver,
}


def floats() -> Iterator[Comparison]:
    """`fast`, certificate included, against the setting that a wider search found fastest for each model."""
    yield _against("grid 500", partial(grid, 500), ["Storm VI"])
    yield _against("grid 500, discount 1", partial(grid, 500, 1), ["Storm VI"])
    yield _against("inventory 30,000", partial(inventory, 30_000), ["QuantEcon PI"])
    yield _against("tandem 300", partial(tandem, 300), ["QuantEcon MPI, k=300"])
    yield _against("Garnet 300,000", partial(garnet, 300_000), ["QuantEcon MPI, k=5"])


def intake() -> Iterator[Comparison]:
    """From the same arrays to the answer: each side's constructor, with its checks, and then its solve."""
    for name, make, rival in [
        ("inventory 30,000", partial(inventory, 30_000), "QuantEcon PI"),
        ("Garnet 300,000", partial(garnet, 300_000), "QuantEcon MPI, k=5"),
    ]:
        ours, truth = measure(make, _take_in_and_solve), measure(make, _reference).answer
        theirs = measure(make, partial(PEERS[rival], intake=True))
        assert max(np.abs(side.answer - truth).max() for side in (ours, theirs)) <= 1e-6
        yield Comparison(f"arrays to answer, {name}", ours, rival, theirs, 2)


def unseen() -> Iterator[Comparison]:
    """The same on other families, against every peer."""
    yield _against("cave 50, 12 goals", partial(cave, 50), ["Storm VI", "Storm VI, 1e-9"])
    yield _against("growth 500 x 7", partial(growth, 500), list(PEERS))
    yield _against("fleet 300", partial(fleet, 300), list(PEERS))
    yield _against("fleet 250, shuffled", lambda: shuffled(fleet(250)), list(PEERS))


def awkward() -> Iterator[Comparison]:
    """Models that are too small, or mix too slowly or too quickly, for `fast` to be at its best."""
    iterating = ["QuantEcon MPI, k=5", "QuantEcon MPI, k=20"]
    yield _against("Garnet 100,000, two successors", partial(garnet, 100_000, 0.999, 4, 2), iterating)
    yield _against("Garnet 30,000", partial(garnet, 30_000), iterating)
    yield _against("gambler 2,000", partial(gambler, 2000), ["Storm VI"])
    yield _against("far goals 300", partial(far_goals, 300), [*iterating, "Storm VI"])
    for n in 400, 1000:
        yield _against(f"savings {n:,}", partial(savings, n), [*iterating, "QuantEcon PI"])


def compiling() -> Iterator[Comparison]:
    for name, n in {"grid": 1000, "tandem": 620, "inventory": 10_000}.items():
        ours = measure(lambda name=name: MODELS / f"{name}.mdp", partial(_compile, n=n))
        theirs = measure(
            lambda name=name: str(MODELS / f"{name}.prism"), partial(peers.storm_build, constants=f"n={n}")
        )
        # Storm gives the grid's terminal state a loop.
        assert ours.answer[:2] == theirs.answer[:2] and theirs.answer[2] - ours.answer[2] == (name == "grid")
        yield Comparison(f"compile {name} {n:,}", ours, "Storm's builder", theirs, 3)


def scaling() -> Iterator[Comparison]:
    """Against itself at half the size. Time that is linear gives 0.5x."""
    half, whole = (measure(lambda: MODELS / "three_queues.mdp", partial(_queues, B=B)) for B in (119, 149))
    assert abs(half.answer - whole.answer) < 1e-4  # from empty queues, the limit is too far away to matter
    yield Comparison("three queues 150, text to answer", whole, "itself, at 120", half, 0.45)


def exact() -> Iterator[Comparison]:
    models = {"grid 30": partial(grid, 30), "Garnet 100": partial(garnet, 100), "gambler 1,000": partial(gambler, 1000)}
    for name, make in models.items():
        ours, theirs = measure(make, _solve_exactly), measure(make, lambda model: peers.storm_exact(model)[1:])
        assert ours.answer == theirs.answer
        yield Comparison(f"exact, {name}", ours, "Storm, exact", theirs, 10)


def lp() -> Iterator[Comparison]:
    ours, theirs = (measure(partial(grid, 100), run) for run in (partial(_solve, backend="lp"), peers.plain_lp))
    assert np.abs(ours.answer - theirs.answer).max() < 1e-4  # HiGHS's default tolerance, over 1 - discount
    yield Comparison("lp, grid 100", ours, "plain pulp and HiGHS", theirs, 2)


def commands() -> Iterator[Comparison]:
    """Whole processes, against one that only imports three libraries. A target below 1 lets us be slower."""
    baseline = measure_command(sys.executable, "-c", "import numpy, lark, sympy")
    with tempfile.TemporaryDirectory() as folder:
        table, sheet = Path(folder, "table.mdp"), Path(folder, "grid.csv")
        table.write_text(_table(100_000))
        jobs: list[tuple[str, list[Any], float, Callable[[str], bool]]] = [
            ("--help", ["--help"], 0.5, lambda out: "solve" in out),
            ("solve a small spec", ["solve", "example:gridworld_4x4"], 1.3, lambda out: "-3" in out),
            ("solve Jack's car rental", ["solve", "example:jacks_car_rental"], 6, lambda out: "421.4" in out),
            ("solve noughts and crosses", ["solve", MODELS / "noughts.mdp", "--format=json"], 6, _wins_191_in_192),
            (
                "solve 100,000 rows",
                ["solve", table, "--state=0", "--format=json"],
                6,
                lambda out: abs(_first(out) - 20) < 1e-6,
            ),
            ("check the gambler", ["check", "example:gambler"], 8, lambda out: "OK" in out),
            (
                "grid 1,000 to CSV",
                ["solve", MODELS / "grid.mdp", "--set=n=1000", "-o", sheet],
                20,
                lambda _: _is_full(sheet),
            ),
        ]
        for name, arguments, most, is_right in jobs:
            ours = measure_command(sys.executable, "-m", "mdpdsl", *map(str, arguments))
            assert is_right(ours.answer), name
            yield Comparison(name, ours, "import numpy, lark, sympy", baseline, 1 / most)


def _against(name: str, make: Callable[[], Model], rivals: list[str]) -> Comparison:
    ours, truth = measure(make, _solve), measure(make, _reference).answer
    assert np.abs(ours.answer - truth).max() <= 1e-6
    results: dict[str, Measurement] = {}
    for rival in rivals:
        theirs = measure(make, PEERS[rival], timeout=30)
        if theirs and np.abs(theirs.answer - truth).max() <= 1e-6:
            results[rival] = theirs
    fastest = min(results, key=lambda rival: results[rival].seconds)
    return Comparison(f"fast, {name}", ours, fastest, results[fastest], 2)


def _solve(model: Model, backend: str = "fast", tolerance: float = 1e-6) -> tuple[float, np.ndarray]:
    mdp = mdpdsl.from_sparse(model.P, model.reward, model.choice_start, discount=model.discount)
    return peers.timed(lambda: mdpdsl.solve(mdp, backend, tolerance).values)


def _take_in_and_solve(model: Model) -> tuple[float, np.ndarray]:
    arguments = model.reward, model.P, model.discount, *expand(np.diff(model.choice_start))
    return peers.timed(lambda: mdpdsl.solve(mdpdsl.from_quantecon(*arguments)).values)


def _reference(model: Model) -> tuple[float, np.ndarray]:
    """Values that pass a test of scipy's own: a Bellman residual that leaves an error under 2e-7."""
    with warnings.catch_warnings(action="ignore", category=mdpdsl.ToleranceWarning):
        _, values = _solve(model, tolerance=0)
    best = np.maximum.reduceat(model.reward + model.discount * (model.P @ values), model.choice_start[:-1])
    steps = 1 / (1 - model.discount) if model.discount < 1 else np.abs(values).max()  # each costs 1 or more
    assert np.abs(best - values).max() * steps < 2e-7
    return np.inf, values


def _solve_exactly(model: Model) -> tuple[float, list[str]]:
    mdp = mdpdsl.from_sparse(model.P, model.reward, model.choice_start, discount=model.discount)
    seconds, values = peers.timed(lambda: mdpdsl.solve(mdp, "exact").at().value.exact)
    return seconds, list(map(str, values))


def _compile(path: Path, **constants: int) -> tuple[float, tuple[int, int, int]]:
    seconds, process = peers.timed(lambda: mdpdsl.load(path, constants).process)
    return seconds, (process.n_states, process.n_choices, len(process.successor))


def _queues(path: Path, B: int) -> tuple[float, float]:
    return peers.timed(lambda: mdpdsl.solve(path, constants={"B": B}).value())


def _table(rows: int) -> str:
    """Random successors. One action pays 1 and the other 2, so every value is 2 / (1 - 0.9)."""
    n = rows // 4
    targets = np.random.default_rng(0).integers(0, n, rows)
    lines = (f"    {k // 4}, a{k % 4 // 2} -> {t} prob 1/2 reward {1 + k % 4 // 2}" for k, t in enumerate(targets))
    return "\n".join(["discount 0.9", f"states 0..{n - 1}", "transitions:", *lines, ""])


def _first(output: str) -> float:
    return json.loads(output)["states"][0]["value"]


def _wins_191_in_192(output: str) -> bool:
    return abs(_first(output) - 191 / 192) < 1e-6


def _is_full(sheet: Path) -> bool:
    return sheet.read_text().count("\n") == 10**6 + 1


SUITES = {
    suite.__name__: suite
    for suite in (
        matrices,
        questions,
        files,
        lakes,
        floats,
        intake,
        unseen,
        awkward,
        compiling,
        scaling,
        economics,
        exact,
        lp,
        commands,
    )
}
