"""A second opinion on an answer, in plain Python and exact fractions. It imports nothing from the solver.

It reads the model as compiled, before any reduction, and the answer as the user sees it, and checks the equations that
define V*. For an exact answer that is a proof. An answer in floats passes if it misses them by no more than its bound
allows, which catches a faulty solver but does not prove the bound.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple, TypeVar, cast

from mdpdsl.core.model import NO_ACTION, Model
from mdpdsl.core.numbers import ONE, ZERO, Number, Rational
from mdpdsl.core.policy import Policy

N = TypeVar("N", Rational, Number)


class Reported(NamedTuple):
    """One stage of an answer, in the user's sign. Numbers are fractions, but for the floats inf and -inf."""

    values: Sequence[Number]
    policy: Sequence[int]  # for each state, the position of the played action among its own
    bias: Sequence[Number] = ()


class Move(NamedTuple):
    """One action of one state."""

    reward: Rational
    outcomes: list[tuple[int, Rational]]  # each next state, with its probability times the discount
    ends: bool  # whether the episode may end here
    duration: Rational

    def expects(self, values: Sequence[N]) -> N:
        terms = [value if isinstance(value := values[state], float) else p * value for state, p in self.outcomes]
        infinite = [term for term in terms if isinstance(term, float)]
        return min(infinite) if infinite else sum(terms, ZERO)

    def q(self, values: Sequence[N]) -> N:
        future = self.expects(values)
        return future if isinstance(future, float) else self.reward + future


Graph = dict[int, list[Move]]  # some of the states, each with some of its moves


class AuditFailed(Exception):
    """The text says what is wrong, and where."""


class AuditUndecided(Exception):
    """The text says what could not be decided."""


def audit(model: Model, stages: Sequence[Reported], slack: Rational = ZERO, policy: Policy | None = None) -> str:
    """Returns what was checked. Numbers count as equal within the slack, which is 0 for an exact answer.

    With a policy, the values are its own, and its mixture is the one action of each state.
    """
    auditor = _Auditor(model, slack)
    if policy:
        auditor.moves = _mixed(model, auditor.moves, policy)
    if model.minimize:  # the model's rewards are negated costs
        stages = [Reported([-v for v in values], policy, [-h for h in bias]) for values, policy, bias in stages]
    if model.horizon is not None:
        auditor.final_values(stages[-1])
        for stage in range(model.horizon):
            auditor.bellman(stages[stage], stages[stage + 1].values, stage)
        return "the final values, and each stage's Bellman equations and policy"
    if model.criterion.average:
        auditor.average(stages[0])
        return "the gain's equation, and the policy's gain" if slack else "both optimality equations, and the policy"
    auditor.bellman(stages[0], stages[0].values)
    if model.discount < 1:
        return "the Bellman equations, and the policy"
    auditor.cycles(stages[0])
    auditor.infinities(stages[0])
    return "the Bellman equations, the policy's cycles, and the reason for each infinity"


class _Auditor:
    def __init__(self, model: Model, slack: Rational) -> None:
        self.model, self.slack, self.n = model, slack, len(model.states)
        self.moves = _moves(model)  # of each state; where the rules depend on the stage, stage after stage

    def require(self, holds: bool, state: int, fault: str) -> None:
        if not holds:
            raise AuditFailed(f"in state {self.model.states.describe(state)}, {fault}")

    def at_most(self, a: Number, b: Number) -> bool:
        if isinstance(a, float) or isinstance(b, float):
            return (a if isinstance(a, float) else 0) <= (b if isinstance(b, float) else 0)
        return bool(a <= b + self.slack)

    def equal(self, a: Number, b: Number) -> bool:
        return self.at_most(a, b) and self.at_most(b, a)

    def bellman(self, answer: Reported, following: Sequence[Number], stage: int = 0) -> None:
        """No action beats the value, and the one that is played attains it."""
        when = f" at stage {stage}" * (self.model.horizon is not None)
        for state, value in enumerate(answer.values):
            q = [move.q(following) for move in self.moves[(stage * self.n + state) % len(self.moves)]]
            self.require(all(self.at_most(each, value) for each in q), state, f"an action beats the value{when}")
            self.require(self.equal(q[answer.policy[state]], value), state, f"the policy misses the value{when}")

    def final_values(self, answer: Reported) -> None:
        model = self.model
        for state, value in enumerate(answer.values):
            is_terminal = model.action[model.process.choice_start[state]] == NO_ACTION
            own = self.moves[state][0].reward if is_terminal else ZERO
            final = own if model.final is None else model.final.exact[state]
            self.require(self.equal(value, final), state, "the value at the horizon is not the final value")

    def average(self, answer: Reported) -> None:
        """g = max P g, and among the actions that attain that, g + h = max r + P h (Puterman, section 9.1)."""
        gain, bias = (cast(Sequence[Rational], finite) for finite in (answer.values, answer.bias))
        for state, moves in enumerate(self.moves):
            for position, move in enumerate(moves):
                onward, earns = move.expects(gain), move.q(bias) - gain[state] * move.duration
                self.require(self.at_most(onward, gain[state]), state, "an action leads to a higher gain")
                if position == answer.policy[state]:
                    attains = self.equal(onward, gain[state]) and self.equal(earns, bias[state])
                    self.require(attains, state, "the policy does not earn the gain")
                elif onward == gain[state] and not self.slack:  # floats promise no best bias
                    self.require(earns <= bias[state], state, "an action beats the gain and the bias")

    def cycles(self, answer: Reported) -> None:
        """At discount 1, wrong values can satisfy the Bellman equations too, by way of a cycle that pays nothing."""
        values, must_end = answer.values, self.model.criterion.proper
        finite = [state for state in range(self.n) if not isinstance(values[state], float)]
        for cycle in _end_components({state: [self.moves[state][answer.policy[state]]] for state in finite}):
            for state, (move,) in cycle.items():
                is_idle = move.reward == 0 and self.equal(values[state], ZERO) and not must_end
                self.require(is_idle, state, "the policy circles for ever, and does not earn the value")

        def is_free(state: int, move: Move) -> bool:
            return bool(move.reward == 0 if self.slack else self.equal(move.q(values), values[state]))

        free = {state: [move for move in self.moves[state] if is_free(state, move)] for state in finite}
        for cycle in () if must_end else _end_components(free):
            for state in cycle:
                self.require(self.at_most(ZERO, values[state]), state, "circling for nothing beats the value")

    def infinities(self, answer: Reported) -> None:
        """From inf, the policy can reach a cycle that gains. From -inf, no policy is sure to escape ones that lose."""
        infinite = {state: value for state, value in enumerate(answer.values) if isinstance(value, float)}
        winning = {state: [self.moves[state][answer.policy[state]]] for state in infinite if infinite[state] == inf}
        gaining = [state for cycle in _end_components(winning) if _sign_of_mean(cycle) > 0 for state in cycle]
        for state in winning.keys() - _reaching(winning, gaining):
            self.require(False, state, "the value is infinite, but the policy reaches no cycle that gains")

        losing = {state: self.moves[state] for state in infinite if infinite[state] == -inf}
        for cycle in () if self.model.criterion.proper else _end_components(losing):
            self.require(_sign_of_mean(cycle) < 0, min(cycle), "the value is infinite, but a cycle here does not lose")
        trapped: set[int] = set()
        while len(trapped) < len(losing):
            safe = {s: [m for m in losing[s] if not _next(m) & trapped] for s in losing.keys() - trapped}
            exits = [s for s, moves in safe.items() if any(m.ends or _next(m) - losing.keys() for m in moves)]
            stuck = safe.keys() - _reaching(safe, exits)
            self.require(bool(stuck), min(safe), "the value is infinite, but some policy is sure to escape")
            trapped |= stuck


def _moves(model: Model) -> list[list[Move]]:
    process, timing = model.process, model.process.timing
    own_discounts = timing and timing.discounted
    shares = (own_discounts.exact if own_discounts else process.probability.exact * model.discount).tolist()
    outcomes, start = list(zip(process.successor.tolist(), shares, strict=True)), process.outcome_start.tolist()
    durations = timing.duration.exact if timing else [ONE] * process.n_choices
    moves = [
        Move(reward, outcomes[start[k] : start[k + 1]], bool(process.ends[k]), durations[k])
        for k, reward in enumerate(process.reward.exact)
    ]
    return [[moves[k] for k in process.choices(state)] for state in range(process.n_states)]


def _mixed(model: Model, moves: list[list[Move]], policy: Policy) -> list[list[Move]]:
    n, mixed = len(model.states), []
    for stage in range(model.horizon or 1):
        rule, first = policy.at(stage), model.at(stage).process.choice_start
        for state in range(n):
            own, items = moves[(stage * n + state) % len(moves)], range(rule.start[state], rule.start[state + 1])
            played = [(rule.weight.exact[k], own[rule.choice[k] - first[state]]) for k in items]
            reward = sum((w * move.reward for w, move in played), ZERO)
            duration = sum((w * move.duration for w, move in played), ZERO)
            outcomes = [(following, w * p) for w, move in played for following, p in move.outcomes]
            mixed.append([Move(reward, outcomes, any(move.ends for _, move in played), duration)])
    return mixed


def _next(move: Move) -> set[int]:
    return {state for state, _ in move.outcomes}


def _edges(graph: Graph) -> dict[int, set[int]]:
    return {state: set().union(*map(_next, moves)) for state, moves in graph.items()}


def _reaching(graph: Graph, targets: Iterable[int]) -> set[int]:
    """The states with a path to a target."""
    before = defaultdict(list)
    for state, following in _edges(graph).items():
        for later in following:
            before[later].append(state)
    return _closure(targets, before)


def _closure(states: Iterable[int], neighbours: Mapping[int, Iterable[int]]) -> set[int]:
    found = set(states)
    pending = list(found)
    while pending:
        new = set(neighbours[pending.pop()]) - found
        found |= new
        pending += new
    return found


def _end_components(graph: Graph) -> Iterator[Graph]:
    """The largest sets in which one can stay for ever, and get from each state to every other."""
    pending = [graph] if graph else []
    while pending:
        whole = pending.pop()
        inner = {s: [m for m in moves if not m.ends and _next(m) <= whole.keys()] for s, moves in whole.items()}
        if kept := [state for state in inner if inner[state]]:
            # The states of a cycle are all ahead of any one state or none is, and likewise behind it.
            pivot = kept[len(kept) // 2]
            ahead = _closure([pivot], _edges(inner))
            behind, parts = _reaching(inner, [pivot]), defaultdict[tuple[bool, bool], Graph](dict)
            for state in kept:
                parts[state in ahead, state in behind][state] = inner[state]
            if len(parts[True, True]) == len(whole):
                yield inner
            else:
                pending += parts.values()


def _sign_of_mean(cycle: Graph) -> int:
    """Of the best mean reward in an end component. For any h, that lies within the range of max (r + P h) - h."""
    rewards = [move.reward for moves in cycle.values() for move in moves]
    if min(rewards) >= 0:
        return int(max(rewards) > 0)
    if max(rewards) <= 0:
        free = {state: [move for move in moves if move.reward == 0] for state, moves in cycle.items()}
        return 0 if any(_end_components(free)) else -1
    h = [ZERO] * (max(cycle) + 1)
    for _ in range(20_000 // len(rewards)):
        change = {state: max(move.q(h) for move in moves) - h[state] for state, moves in cycle.items()}
        low, high = min(change.values()), max(change.values())
        if low > 0 or high < 0 or low == high:
            return int(low > 0) - int(high < 0)
        for state in cycle:
            h[state] += change[state] / 2  # half steps converge on a periodic cycle too
    raise AuditUndecided("the mean of a cycle is too near 0 for its simple test")
