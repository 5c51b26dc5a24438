"""The state variables, one slot for each number or truth value, packed into words for the search."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from mdpdsl.compiler.blocks import capacity
from mdpdsl.compiler.evaluation.expressions import evaluate, rows_where
from mdpdsl.compiler.evaluation.scope import Scope
from mdpdsl.compiler.findings import diagnosis, failing, located
from mdpdsl.compiler.states.space import Domain
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.vectors import Value
from mdpdsl.core.arrays import Ints
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.limits import MAX_REACHED
from mdpdsl.core.states import Label, States, Variable
from mdpdsl.guarded.checks import GLOBALS
from mdpdsl.guarded.network import BOOLEANS, INTEGERS
from mdpdsl.guarded.terms import Term, factors

_WORD_BITS = 62


class Slots:
    """Keys compare, word by word, as the states do."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = tuple(variables)
        self.domains = {slot: _numbered(variable.domain) for variable in variables for slot in variable.slots}
        self.number = {slot: k for k, slot in enumerate(self.domains)}
        self.bits = [0]  # in use in each word
        fields = []
        for domain in self.domains.values():
            bits = (len(domain) - 1).bit_length()
            if self.bits[-1] + bits > _WORD_BITS:
                self.bits.append(0)
            self.bits[-1] += bits
            fields.append((len(self.bits) - 1, self.bits[-1], bits))
        self.layout = np.array([(word, self.bits[word] - end, 2**bits - 1) for word, end, bits in fields], np.int64)

    def positions(self, keys: Ints, slot: str) -> Ints:
        word, shift, mask = self.layout[self.number[slot]]
        return np.asarray((keys[:, word] >> shift) & mask)

    def scope(self, positions: Mapping[str, Ints], size: int) -> Scope:
        return Scope(GLOBALS, size, {slot: self._values[slot].at(column) for slot, column in positions.items()})

    def scope_of(self, keys: Ints, reads: Iterable[str]) -> Scope:
        return self.scope({slot: self.positions(keys, slot) for slot in reads}, len(keys))

    def evaluated(self, term: Term, keys: Ints) -> Value:
        """Its value in each of these states. A failure is refused, with the state."""
        try:
            return evaluate(term.node, self.scope_of(keys, term.reads))
        except EvaluationError as error:
            row = failing(error)[0]
            case = f"in state {self.states(keys[row : row + 1]).describe(0)}"
            raise SpecError(replace(diagnosis(error), case=case)) from None

    def states(self, keys: Ints) -> States:
        """A variable without bounds gets those of the values that it takes."""
        keys, variables, rows = np.asfortranarray(keys), [], []
        for variable in self.variables:
            columns = [self.positions(keys, slot) for slot in variable.slots]
            if len(variable.domain) >= INTEGERS.stop // 2:
                low, high = int(np.min(columns)), int(np.max(columns))
                variable = replace(variable, domain=variable.domain[low : high + 1])
                columns = [column - low for column in columns]
            variables.append(variable)
            rows += [column.astype(np.min_scalar_type(-len(variable.domain) - 1)) for column in columns]
        return States(tuple(variables), np.array(rows, np.result_type(np.int16, *{row.dtype for row in rows})))

    def satisfying(self, condition: Term) -> Ints:
        """The keys of the states where it holds. Slots are added one by one, and each factor is tried at once."""
        tests, keys = factors(condition), np.zeros((1, len(self.bits)), np.int64)
        fixed = {min(test.reads): test.operands[1] for test in tests if _fixes_a_slot(test)}
        due: dict[int, list[Term]] = {}
        for test in tests:
            due.setdefault(max((self.number[slot] for slot in test.reads), default=0), []).append(test)
        for k, (slot, domain) in enumerate(self.domains.items()):
            choices = range(len(domain))
            if slot in fixed:
                choices = range(position := max(self._values[slot].position(fixed[slot].constant()), 0), position + 1)
            most, reason = capacity(MAX_REACHED, 200)
            if len(keys) * len(choices) > most:
                raise condition.at.error(f"with {slot} there are too many initial states to try: {reason}")
            word, shift, _ = self.layout[k]
            keys = np.repeat(keys, len(choices), axis=0)
            keys[:, word] += np.resize(np.arange(choices.start, choices.stop) << shift, len(keys))
            for test in due.get(k, ()):
                with located():
                    keys = keys[rows_where(test.node, self.scope_of(keys, test.reads))]
                if not len(keys):
                    raise test.at.error("there is no initial state: this holds in none, within the variables' bounds")
        return keys

    @cached_property
    def _values(self) -> dict[str, Domain]:
        return {slot: Domain(domain) for slot, domain in self.domains.items()}


def _numbered(domain: Sequence[Label]) -> Sequence[Label]:
    return domain if isinstance(domain, range) or domain == BOOLEANS else range(len(domain))


def _fixes_a_slot(test: Term) -> bool:
    """Whether it reads `x = 3`."""
    return test.operator == "==" and not test.operands[0].operands and test.operands[1].value is not None
