"""What `equations` prints."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby

from mdpdsl.core.numbers import Rational
from mdpdsl.questions.working.equations import BellmanEquations, EquationRow, LinearProgram, Terms, Unknown
from mdpdsl.render.document import Document, Equations, Heading, Text
from mdpdsl.render.formats import Tabulation, as_records
from mdpdsl.render.mathematics import Math, joined, math, subscript, word
from mdpdsl.render.numbers import exact, rounded
from mdpdsl.render.parts.sums import applied, product, total
from mdpdsl.render.views.model import title


def document(system: BellmanEquations) -> Document:
    blocks: Document = [title(system.model)]
    for heading, lines in _parts(system).items():
        blocks += [Heading(heading), Equations(lines)]
    return blocks + list(map(Text, _remarks(system)))


def data(system: BellmanEquations) -> dict[str, object]:
    return {"equations": as_records(sheet(system))}


def sheet(system: BellmanEquations) -> Tabulation:
    rows = [(part, line.plain, line.latex) for part, lines in _parts(system).items() for line in lines]
    return ["part", "text", "latex"], [(*row[:2], row[2].replace(r"\allowbreak", "")) for row in rows]


def bellman_lines(system: BellmanEquations) -> list[Math]:
    writer, groups = _Writer(system), groupby(system.rows, lambda row: (row.stage, row.state))
    return [line for _, rows in groups for line in writer.equations(list(rows))]


def _parts(system: BellmanEquations) -> dict[str, list[Math]]:
    policy, minimize = system.task.policy, system.model.minimize
    if not system.as_program:
        return {
            f"The equations of policy {policy.name}" if policy else "The optimality equations": bellman_lines(system)
        }
    writer, aims = _Writer(system), ["minimize", "maximize"]
    dual = system.program.dual
    signs = math(joined(", ", sorted({unknown.name for unknown in dual.objective})), " >= 0")
    values = writer.program(system.priced_program, aims[minimize], " <= " if minimize else " >= ")
    measures = [*writer.program(dual, aims[not minimize], " = "), *writer.bounds(), signs]
    if system.model.constraints:
        return {"The linear program": measures, "Its dual": [*values, writer.prices()]}
    return {"The linear program": values, "Its dual": measures}


def _remarks(system: BellmanEquations) -> Iterator[str]:
    model = system.model
    if system.every_stage:
        yield f"Here t is any stage below {model.horizon}."
    if model.criterion.average:
        yield "g is the gain. The equations leave a constant free in h; the bias is the h whose long-run mean is 0."
        if not system.has_one_gain and not system.as_program and system.task.policy is None:
            yield "In the equation for h, only the actions that attain the one for g count."
    if model.process.timing and not model.criterion.average and model.discount != 1:
        yield "Each coefficient is the chance of that next state, times the discount on the way to it."
    if system.may_never_end and model.criterion.proper:
        yield "Only policies that surely end count. These may have other solutions too, or none."
    elif system.may_never_end and system.as_program:
        yield "At discount 1 the program counts only policies that end. It misses V* where never ending is better."
    elif system.may_never_end:
        yield "At discount 1, since an episode can go on for ever, these may have other solutions too, or none."
    if system.as_program and model.criterion.average:
        meaning = "rate of the steps" if model.process.timing else "share of the steps"
        yield f"x is the long-run {meaning} that take an action in a state."
    elif system.as_program and model.constraints:
        yield "x is the occupation measure from the start. An optimal policy plays each action in proportion to it."
    elif system.as_program:
        yield "Any positive weights in the first objective will do. x is the occupation measure for them."
    if system.task.approximation:
        yield "The model is approximate, so its numbers are rounded."


class _Writer:
    def __init__(self, system: BellmanEquations) -> None:
        self.system = system
        self._unknown, self._number = cache(self._write_unknown), cache(self._write_number)

    def equations(self, rows: list[EquationRow]) -> Iterator[Math]:
        """Those of one state."""
        model, (stage, state, *_) = self.system.model, rows[0]
        name = "h" if model.criterion.average else "V"
        left = self._unknown(Unknown(name, stage, state))
        if model.criterion.average:
            left = left if model.process.timing else math(self._unknown(self.system.gain(state)), " + ", left)
            if not self.system.has_one_gain:
                gains = [self._mean("g", row) for row in rows]
                yield math(self._unknown(self.system.gain(state)), " = ", self._best(gains))
        sides = [self._side(name, row) for row in rows]
        if len(rows) == 1 or model.criterion.average:
            yield math(left, " = ", self._best(sides))
            return
        qs = [self._unknown(Unknown("Q", stage, state, row.action)) for row in rows]
        yield math(left, " = ", self._best(qs))
        yield from (math(q, " = ", side) for q, side in zip(qs, sides, strict=True))

    def program(self, program: LinearProgram, aim: str, relation: str) -> list[Math]:
        lines = [math(word(f"{aim} "), self._sum(program.objective)), word("subject to")]
        constraints = program.constraints.values()
        return lines + [math(self._sum(terms), relation, self._number(right)) for terms, right in constraints]

    def bounds(self) -> Iterator[Math]:
        for each, terms in zip(self.system.model.constraints, self.system.totals, strict=True):
            yield math(self._sum(terms), f" {each.relation} ", self._number(each.bound))

    def prices(self) -> Math:
        prices = (Unknown("price", constraint=k) for k in range(len(self.system.model.constraints)))
        return math(joined(", ", list(map(self._unknown, prices))), " >= 0")

    def _best(self, sides: list[Math]) -> Math:
        aim = "min{" if self.system.model.minimize else "max{"
        return sides[0] if len(sides) == 1 else math(aim, joined(", ", sides), "}")

    def _side(self, name: str, row: EquationRow) -> Math:
        discount, future = self.system.discount, self._mean(name, row)
        if discount != 1 and list(row.chances.values()) != [1]:
            future = math("[", future, "]")
        terms = [self._number(row.reward)] * (row.reward != 0)
        if self.system.model.criterion.average and self.system.model.process.timing and row.duration:
            terms.append(self._sum({self.system.gain(row.state): -row.duration}))
        return total(terms + [product(self._number(discount), future)] * bool(row.chances))

    def _mean(self, name: str, row: EquationRow) -> Math:
        following = None if row.stage is None else row.stage + 1
        return self._sum({Unknown(name, following, state): p for state, p in row.chances.items()}, is_next=True)

    def _sum(self, terms: Terms, is_next: bool = False) -> Math:
        return total(
            math("-" * (weight < 0), product(self._number(abs(weight)), self._unknown(unknown, is_next)))
            for unknown, weight in terms.items()
            if weight != 0
        )

    def _write_unknown(self, unknown: Unknown, is_next: bool = False) -> Math:
        name, model = math(unknown.name), self.system.model
        if unknown.constraint is not None:
            bounded = [each.quantity for each in model.constraints]
            quantity = bounded[unknown.constraint]
            name = name if bounded.count(quantity) == 1 else subscript(name, str(unknown.constraint + 1))
            return math(name, "(", word(quantity), ")")
        if self.system.every_stage and (is_next or unknown.stage == 0):
            name = replace(subscript(name, "t+1"), plain=f"{name.plain}_(t+1)") if is_next else subscript(name, "t")
        elif unknown.stage is not None:
            name = subscript(name, str(unknown.stage))
        return name if unknown.state is None else applied(name, model, unknown.state, unknown.action)

    def _write_number(self, number: Rational) -> Math:
        return rounded(number) if self.system.task.approximation else exact(number, longest=10**4)
