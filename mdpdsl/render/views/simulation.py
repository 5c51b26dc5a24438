"""What `simulate` prints: any episodes that were kept, and the mean return beside the true value."""

import math
from collections.abc import Iterator
from typing import Any

from mdpdsl.core.numbers import rational
from mdpdsl.questions.experiments.simulation import Simulation
from mdpdsl.render.document import Document, Heading, Inline, Table, Text, counted
from mdpdsl.render.formats import Tabulation
from mdpdsl.render.mathematics import Math
from mdpdsl.render.numbers import PLACES, decimal, exact_text, exact_with_decimal, rounded, upper_bound
from mdpdsl.render.parts.cells import Cells, Columns
from mdpdsl.render.parts.totals import total_blocks
from mdpdsl.render.views.model import title


def document(simulation: Simulation) -> Document:
    solution, error = simulation.solution, simulation.standard_error
    model, value = solution.model, simulation.start_value
    places = max(0, 1 - math.floor(math.log10(error))) if 0 < error < math.inf else None
    label = f"mean {quantity(simulation)}" + " until cut off" * simulation.is_truncated
    rows: list[list[Inline]] = [
        [label, _rounded(simulation.mean, places)],
        ["standard error", _rounded(error, places)],
        ["true value", exact_with_decimal(value) if solution.is_exact else decimal(value, solution.error_bound)],
        ["mean length", decimal(float(simulation.lengths.mean()), 0, 1, 2)],
        ["cut off", f"{simulation.cut_off:,}"],
    ]
    policy = f"policy {solution.evaluated}" if solution.evaluated else "the optimal policy"
    blocks: Document = [
        title(model),
        *(block for k in range(len(simulation.shown)) for block in _episode(simulation, k)),
    ]
    blocks += [Text(f"{counted(simulation.episodes, 'episode')} of {policy}, with seed {simulation.seed}.")]
    return [
        *blocks,
        Table(["quantity", "result"], rows),
        *total_blocks(solution, PLACES),
        *_cut_off(simulation),
        *_surprise(simulation),
    ]


def data(simulation: Simulation) -> dict[str, Any]:
    solution = simulation.solution
    summary = {
        "policy": solution.evaluated or "optimal",
        "episodes": simulation.episodes,
        "seed": simulation.seed,
        "warning": simulation.warning,
        "mean": simulation.mean,
        "standard_error": simulation.standard_error,
        "value": simulation.value,
        "exact": exact_text(simulation.start_value) if solution.is_exact else None,
        "error_bound": solution.error_bound or 0,
        "mean_length": simulation.lengths.mean(),
        "cut_off": simulation.cut_off,
        "cut_off_bound": simulation.cut_off_bound,
    }
    shown = [
        {
            "return": simulation.returns[k],
            "length": simulation.lengths[k],
            "ended": simulation.ended[k],
            "steps": [dict(zip(_step_keys(simulation), step, strict=True)) for step in _steps(simulation, k)],
        }
        for k in range(len(simulation.shown))
    ]
    return summary | ({"shown": shown} if shown else {})


def sheet(simulation: Simulation) -> Tabulation:
    """A row for each episode, or for each step of those shown."""
    if simulation.shown:
        steps = ((k + 1, *step) for k in range(len(simulation.shown)) for step in _steps(simulation, k))
        return ["episode", *_step_keys(simulation)], steps
    numbers = Cells(list(range(1, simulation.episodes + 1)))
    columns = [Cells(simulation.returns.tolist()), Cells.coded(simulation.lengths, int)]
    return ["episode", "return", "length", "cut_off"], Columns([numbers, *columns, Cells.coded(~simulation.ended, int)])


def quantity(simulation: Simulation) -> str:
    """What an episode's number is."""
    model = simulation.solution.model
    if model.criterion.average:
        return f"{'cost' if model.minimize else 'reward'} per {'unit of time' if model.process.timing else 'step'}"
    return "cost" if model.minimize else "return"


def _rounded(number: float, places: int | None) -> Math:
    """To two digits of the standard error."""
    return _tidy(number) if places is None else decimal(number, 0, places, 1)


def _tidy(number: float) -> Math:
    """Without the noise of adding floats, so that 0.8 is not 0.800000."""
    return rounded(rational(f"{number:.12g}") if math.isfinite(number) else float(number))


def _step_keys(simulation: Simulation) -> list[str]:
    return ["step", "state", "action", "reward", "next_state", *["time"] * bool(simulation.model.process.timing)]


def _steps(simulation: Simulation, episode: int) -> Iterator[tuple[Any, ...]]:
    label = simulation.solution.model.states.label
    for time, step in enumerate(simulation.shown[episode]):
        yield (
            time,
            label(step.state),
            step.action,
            step.reward,
            None if step.next_state is None else label(step.next_state),
            *([] if step.time is None else [step.time]),
        )


def _episode(simulation: Simulation, episode: int) -> Document:
    rows = [
        [
            str(time),
            state,
            action or "-",
            _tidy(reward),
            "(end)" if following is None else following,
            *map(decimal, clock),
        ]
        for time, state, action, reward, following, *clock in _steps(simulation, episode)
    ]
    length, outcome = int(simulation.lengths[episode]), "" if simulation.ended[episode] else ", cut off"
    heading = f"Episode {episode + 1}: {counted(length, 'step')}{outcome}, {quantity(simulation)} "
    header = ["step", "state", "action", "cost" if simulation.solution.model.minimize else "reward", "next state"]
    header += _step_keys(simulation)[len(header) :]
    blocks: Document = [
        Heading((heading, _tidy(simulation.returns[episode]))),
        Table(header, rows, "rllrlr"[: len(header)]),
    ]
    return [*blocks, Text(f"These are its first {len(rows):,} steps.")] if len(rows) < length else blocks


def _cut_off(simulation: Simulation) -> Document:
    if not simulation.cut_off:
        return []
    steps, bound = int(simulation.lengths[~simulation.ended].max()), simulation.cut_off_bound
    fact = f"{counted(simulation.cut_off, 'episode')} had not ended after {counted(steps, 'step')}"
    if simulation.solution.model.criterion.average:
        window = f"The mean is over the last {steps - steps // 2:,}"
        return [Text(f"{fact}. {window}; raise --max-steps if the start still matters by then.")]
    if bound == math.inf:
        return [Text(f"{fact}. The mean has only what was earned by then, so it may be far from the true value.")]
    if bound == 0:
        return [Text(f"{fact}, with nothing left to earn.")]
    return [Text((f"{fact}. Later steps could move the mean by at most ", upper_bound(bound), "."))]


def _surprise(simulation: Simulation) -> Document:
    """A standard error knows nothing of an outcome that was never drawn."""
    slack = simulation.cut_off_bound + simulation.solution.error_bound + 1e-9 * abs(simulation.mean)
    if not abs(simulation.mean - simulation.value) > 5 * simulation.standard_error + slack:
        return []
    return [Text("The mean is over 5 standard errors from the true value, as it is when a rare outcome matters.")]
