"""Reachability and expected cost against Storm in sound mode, to a relative 1e-6.

The public models are kept outside the project, so may be absent.
"""

import math
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import mdpdsl
from benchmarks.measuring import Comparison, measure
from benchmarks.peers import timed

FOLDER = Path(__file__).parents[2] / "shared" / "qvbs"  # of the Quantitative Verification Benchmark Set
LAKE = Path(__file__).parent / "models" / "lake.prism"


class Question(NamedTuple):
    model: Path
    constants: dict[str, object]
    property: str
    props: Path | None = None

    def ours(self) -> mdpdsl.Model:
        return mdpdsl.load(self.model, self.constants, property=self.property, props=self.props)

    def storms(self) -> tuple[Any, Any]:
        import stormpy

        program = stormpy.parse_prism_program(self.model)
        asked = stormpy.parse_properties(self.props.read_text("utf-8-sig") if self.props else self.property, program)
        if self.constants:
            settings = ",".join(f"{name}={value}" for name, value in self.constants.items())
            program, asked = stormpy.instantiate_constants(program, settings, asked)
        (query,) = (each for each in asked if not self.props or each.get_name() == self.property)
        return stormpy.build_model[float](program, [query]), query


def _public(name: str, property: str, **constants: object) -> Question:
    family = name.partition(".")[0]
    return Question(FOLDER / family / f"{name}.prism", constants, property, FOLDER / family / f"{family}.props")


LARGE = [  # each has from 300,000 to 1,300,000 states
    _public("crowds", "positive", TotalRuns=5, CrowdSize=15),
    _public("csma.4-2", "all_before_max"),
    _public("csma.4-2", "time_max"),
    _public("firewire_dl", "deadline", delay=36, deadline=800),
    _public("wlan.4", "cost_max", COL=0),
    _public("zeroconf", "correct_max", N=1000, K=4, reset="false"),
]


def matrices() -> Iterator[Comparison]:
    """Only the solve, with its proof."""
    slow = [_public("consensus.4", property, K=4) for property in ("disagree", "steps_min")]
    for question in slow + LARGE if FOLDER.is_dir() else ():
        yield _solving(f"solve {question.model.stem} {question.property}", question)


def questions() -> Iterator[Comparison]:
    """The same for other questions and families."""
    gathering = FOLDER / "resource-gathering" / "resource-gathering"
    amounts = {"B": 200, "GOLD_TO_COLLECT": 50, "GEM_TO_COLLECT": 50}
    for question in [
        _public("brp", "p1", N=4096, MAX=16),
        _public("consensus.2", "disagree", K=64),
        _public("consensus.6", "c2", K=2),
        _public("csma.4-2", "some_before"),
        Question(gathering.with_suffix(".pm"), amounts, "expsteps", gathering.with_suffix(".prctl")),
        _public("wlan.4", "num_collisions", COL=0),
        _public("wlan.5", "time_min", COL=0),
        _public("zeroconf", "correct_min", N=1000, K=4, reset="false"),
    ] * FOLDER.is_dir():
        yield _solving(f"solve {question.model.stem} {question.property}", question)


def files() -> Iterator[Comparison]:
    """Each side parses, builds and solves."""
    more = [
        _public("brp", "p1", N=4096, MAX=16),
        _public("consensus.6", "c2", K=2),
        _public("wlan.5", "time_min", COL=0),
    ]
    for question in more + LARGE if FOLDER.is_dir() else ():
        ours = measure(lambda: None, lambda _, q=question: timed(lambda: _our_value(q.ours())))
        theirs = measure(lambda: None, lambda _, q=question: timed(lambda: _storms_value(q.storms())))
        assert math.isclose(ours.answer, theirs.answer, rel_tol=2e-6), question
        yield Comparison(f"file to answer, {question.model.stem} {question.property}", ours, "Storm, sound", theirs, 1)


def lakes() -> Iterator[Comparison]:
    """Slippery lakes at discount 1: with holes by a formula, and from Gymnasium's generator."""
    from gymnasium.envs.toy_text.frozen_lake import generate_random_map

    goal = 'Pmax=? [F "goal"]'
    for n in 90, 300:
        yield _solving(f"solve lake {n}", Question(LAKE, {"n": n}, goal))
    with tempfile.TemporaryDirectory() as folder:
        for n in 60, 100:
            rows = ([x for x, tile in enumerate(row) if tile == "H"] for row in generate_random_map(n, seed=1))
            holes = "|".join(f"y={y} & ({'|'.join(f'x={x}' for x in row) or 'false'})" for y, row in enumerate(rows))
            path, lines = Path(folder, f"{n}.prism"), LAKE.read_text().splitlines()
            path.write_text("\n".join(f"formula hole = {holes};" if "formula hole" in x else x for x in lines))
            yield _solving(f"solve Gymnasium's lake {n}", Question(path, {"n": n}, goal))


def _solving(work: str, question: Question) -> Comparison:
    ours, theirs = (
        measure(question.ours, _from_arrays),
        measure(question.storms, lambda x: timed(partial(_storms_value, x))),
    )
    assert math.isclose(ours.answer, theirs.answer, rel_tol=2e-6), question
    return Comparison(work, ours, "Storm, sound", theirs, 1)


def _from_arrays(built: mdpdsl.Model) -> tuple[float, float]:
    """A new model for each run, so that none finds what the one before has worked out."""
    process, start = built.process, int(built.start.states[0])
    model = mdpdsl.from_sparse(process.matrix(), process.reward.floats, process.choice_start, discount=1)
    return timed(lambda: abs(_our_value(model, start)))


def _our_value(model: mdpdsl.Model, state: int | None = None) -> float:
    solution = mdpdsl.solve(model, relative=True)
    assert solution.ok
    return float(solution.value(state))


def _storms_value(built: tuple[Any, Any]) -> float:
    import stormpy

    result = stormpy.model_checking(*built, environment=stormpy.environments.sound())
    return float(result.get_value(built[0].initial_states[0]))
