"""What `solve` and `evaluate` print."""

from dataclasses import replace

import numpy as np

from mdpdsl.render.document import Document, Inline, Text, counted
from mdpdsl.render.formats import Tabulation
from mdpdsl.render.mathematics import Math, math
from mdpdsl.render.numbers import decimal, exact_with_decimal, places_for, upper_bound
from mdpdsl.render.parts.conclusions import conclusion_record, conclusion_text
from mdpdsl.render.parts.listing import Listing
from mdpdsl.render.parts.records import Others, state_records, state_sheet
from mdpdsl.render.parts.totals import set_aside, total_blocks, total_fields
from mdpdsl.render.views.model import title
from mdpdsl.solving.solution import Solution


def document(solution: Solution) -> Document:
    name, best = ("V", "greedy") if solution.evaluated else ("V*", "best")
    places = places_for(solution.tolerance)
    others = [
        (quantity, each.at(solution.stage).value, each.error_bound) for quantity, each in solution.quantities.items()
    ]
    wants_bias = solution.shows_q or not solution.model.query  # a property asks for the gain alone
    listing = Listing(
        solution.at() if wants_bias else replace(solution.at(), find_bias=None),
        solution.error_bound,
        name,
        solution.shown_state,
        solution.shows_q,
        places=places,
        best=None if solution.prices else best,
        others=others,
    )
    start: Document = []
    if solution.model.query:
        start = [Text(("Result: ", conclusion_text(solution.conclusion, places)))]
    elif solution.shown_state is None and solution.stage == 0 and (value := _start_text(solution, places)):
        start = [Text(("At the start, ", "gain" if solution.model.criterion.average else math(name), " is ", value))]
    start += total_blocks(solution, places) if solution.stage == 0 else []
    body = start + listing.blocks() if listing.is_long or solution.model.query else listing.blocks() + start
    return [title(solution.model), Text(_method(solution)), *set_aside(solution.set_aside), *body]


def data(solution: Solution) -> dict[str, object]:
    head: dict[str, object] = {"backend": solution.backend, "error_bound": solution.error_bound or 0}
    if solution.evaluated:
        head["policy"] = solution.evaluated
    if solution.model.horizon is not None:
        head["stage"] = solution.stage
    if solution.at().bias is not None:
        head["bias_bound"] = solution.at().bias_bound or 0
    if solution.shortfall:
        head["shortfall"] = solution.shortfall
    if query := solution.model.query:
        head |= {"property": query.title, **conclusion_record(solution.conclusion, solution.is_exact)}
    states = state_records(solution.at(), solution.shown_state, solution.shows_q, _others(solution))
    return head | total_fields(solution) | {"states": states}


def sheet(solution: Solution) -> Tabulation:
    return state_sheet(solution.at(), solution.shown_state, solution.shows_q, solution.stage, _others(solution))


def _others(solution: Solution) -> Others:
    return {name: each.at(solution.stage) for name, each in solution.quantities.items()}


def _method(solution: Solution) -> Inline:
    given = None if solution.prices else solution.evaluated
    subject = f"Policy {given}, evaluated" if given else "Solved"
    if solution.shortfall:
        subject = f"Policy {given}, stopped early" if given else "Stopped early"
    parts: list[str | Math] = [subject, " in exact arithmetic" if solution.is_exact else f" by {solution.backend}"]
    if solution.error_bound == np.inf:
        parts.append(", with no proven bound")
    elif solution.error_bound:
        parts += [", with a proven error of at most ", upper_bound(solution.error_bound)]
        if solution.relative and solution.ok:
            parts.append(f", and of at most {solution.tolerance:g} of each state's value")
    aim = "optimal" if solution.ok else "meant to be played"
    parts.append("." + f" The policy is {aim} from the start, and the values are its own." * bool(solution.prices))
    if solution.model.horizon is not None:
        parts.append(f" This is stage {solution.stage} of 0..{solution.model.horizon}.")
    if (known := solution.at().known) is not None and not known.all():
        count = counted(int(known.sum()), "state")
        parts.append(f" It proved {count}." if solution.model.exists is None else f" {count} can occur there.")
    if solution.states_backed_up is not None:
        parts.append(f" It backed up {counted(solution.states_backed_up, 'state')}.")
    return tuple(parts)


def _start_text(solution: Solution, places: int) -> Math | None:
    start, valuation = solution.model.start, solution.at()
    if start is None or (valuation.known is not None and not valuation.known[start.states].all()):
        return None
    value, bound = solution.at_start
    return exact_with_decimal(value) if valuation.is_exact else decimal(value, bound, places)
