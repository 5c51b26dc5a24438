"""From a PRISM file to a proven answer, on public models. They are kept outside the project, so may be absent."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import mdpdsl
from benchmarks.measuring import Comparison, measure
from benchmarks.peers import timed

FOLDER = Path(__file__).parents[2] / "shared" / "qvbs"  # of the Quantitative Verification Benchmark Set
QUESTIONS = [  # the model, its constants and the property; each has from 300,000 to 1,300,000 states
    ("brp", {"N": 4096, "MAX": 16}, "p1"),
    ("consensus.6", {"K": 2}, "c2"),
    ("crowds", {"TotalRuns": 5, "CrowdSize": 15}, "positive"),
    ("csma.4-2", {}, "all_before_max"),
    ("csma.4-2", {}, "time_max"),
    ("firewire_dl", {"delay": 36, "deadline": 800}, "deadline"),
    ("wlan.4", {"COL": 0}, "cost_max"),
    ("wlan.5", {"COL": 0}, "time_min"),
    ("zeroconf", {"N": 1000, "K": 4, "reset": "false"}, "correct_max"),
]


def files() -> Iterator[Comparison]:
    """Each side parses, builds, and proves a relative error of 1e-6."""
    for name, constants, property in QUESTIONS if FOLDER.is_dir() else ():
        family = name.partition(".")[0]
        paths = FOLDER / family / f"{name}.prism", FOLDER / family / f"{family}.props"
        ours, theirs = (
            measure(partial(partial, answer, *paths, constants, property), timed) for answer in (_ours, _storm)
        )
        assert math.isclose(ours.answer, theirs.answer, rel_tol=2e-6), name
        yield Comparison(f"file to answer, {name} {property}", ours, "Storm, sound", theirs, 1)


def _ours(model: Path, props: Path, constants: dict[str, object], property: str) -> float:
    solution = mdpdsl.solve(model, constants=constants, props=props, property=property, relative=True)
    assert solution.ok
    return float(solution.value())


def _storm(model: Path, props: Path, constants: dict[str, object], property: str) -> float:
    import stormpy

    program = stormpy.parse_prism_program(model)
    asked = stormpy.parse_properties(props.read_text("utf-8-sig"), program)
    if constants:
        settings = ",".join(f"{name}={value}" for name, value in constants.items())
        program, asked = stormpy.instantiate_constants(program, settings, asked)
    (query,) = (each for each in asked if each.get_name() == property)
    built = stormpy.build_model[float](program, [query])
    result = stormpy.model_checking(built, query, environment=stormpy.environments.sound())
    return float(result.get_value(built.initial_states[0]))
