"""What does a method learn from these episodes, and how far is that from the truth?"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from mdpdsl.compiler.criterion import overridden
from mdpdsl.core.columns import Column, as_number, exact_column
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Criterion, Model, Overrides
from mdpdsl.core.numbers import Rational, rational
from mdpdsl.core.policy import Rule
from mdpdsl.core.progress import announce
from mdpdsl.core.result import Result
from mdpdsl.formats.cells import FrameLike
from mdpdsl.formats.files import FilePath
from mdpdsl.formats.loading import Loading
from mdpdsl.questions.arguments import ModelLike, as_model
from mdpdsl.questions.learning.episodes import Experience, read_episodes
from mdpdsl.questions.learning.methods import EstimateUpdate, Learner, is_cut_off
from mdpdsl.questions.policies import resolve_policy
from mdpdsl.questions.working.backups import solve_closely
from mdpdsl.solving.solution import Solution, UserNumber
from mdpdsl.solving.valuation import Valuation

_TARGETS = {
    "mc": Learner.first_visit,
    "every-visit": Learner.every_visit,
    "td": Learner.td,
    "sarsa": Learner.sarsa,
    "q": Learner.q_learning,
}
METHODS = (*_TARGETS, "model")
MOST_UPDATES = 200  # that are kept to be shown

_MOST_BITS = 2**16  # of an estimate


@dataclass(frozen=True, eq=False, repr=False)
class Learning(Result):
    """The estimates after the last episode. `model` has their states and actions: it is the spec, or is counted."""

    view = "learning"

    model: Model
    method: str
    alpha: Rational | None
    experience: Experience
    valuation: Valuation
    updates: Sequence[tuple[str, EstimateUpdate]]  # the first of them, each with its episode
    update_count: int
    error_bound: float = 0.0  # where the counted model is too large to solve exactly
    truth: Solution | None = None  # of the spec
    as_written: str = ""  # alpha and the discount, whose notation the output follows

    @property
    def learns_q(self) -> bool:
        return self.method in ("sarsa", "q")

    @property
    def cut_off(self) -> list[str]:
        """The episodes whose last row leads to a state that has actions."""
        return [label for label, episode in self.experience.episodes.items() if is_cut_off(episode, self.model)]

    def value(self, state: object) -> UserNumber:
        """A `sympy.Rational`. Where Q is learnt, it is the best Q."""
        return as_number(self.valuation.value, self.model.states.index(state), self.valuation.is_exact)

    def q(self, state: object, action: object) -> UserNumber:
        choice = self.model.choice(self.model.states.index(state), action)
        return as_number(self.valuation.q, choice, self.valuation.is_exact)

    def action(self, state: object) -> str | None:
        """The first greedy one. None in a terminal state, and for a method that learns only V."""
        choice = int(self.valuation.choice[self.model.states.index(state)])
        return None if choice < 0 else self.model.action_name(choice)


def learn(
    episodes: FilePath | FrameLike,
    method: str,
    alpha: object = None,
    discount: object = None,
    *,
    spec: ModelLike | None = None,
    policy: object = None,
    constants: Mapping[str, object] | None = None,
    decimals: int | None = None,
    title: str | None = None,
) -> Learning:
    """Replay `mc`, `every-visit`, `td`, `sarsa` or `q` on a table of episodes, or solve their counted `model`.

    Estimates begin at 0. Without `alpha`, Monte Carlo averages. A `spec` gives the states, the actions, the discount
    and the truth to compare with: V*, or the values of `policy`.
    """
    step_size = _step_size(method, alpha)
    if spec is None and (policy is not None or constants or discount is None):
        raise SpecError(Diagnostic("learn needs a discount or a spec, and --policy and --set need a spec"))
    loading: Loading = {"constants": constants} if constants else {}
    true_model = None if spec is None else _true_model(spec, discount, loading)
    experience = read_episodes(episodes, true_model)
    criterion = true_model.criterion if true_model else overridden(Criterion(), Overrides(discount=discount))
    is_counted = true_model is None or method == "model"
    model = experience.counted_model(criterion.discount) if is_counted else true_model
    assert model is not None
    if method == "model":
        solution = solve_closely(model)
        learning = Learning(model, method, None, experience, solution.at(), [], 0, solution.error_bound)
    else:
        learning = _replayed(model, method, step_size, experience)
    if true_model:
        played = None if policy is None else resolve_policy(true_model, policy)
        learning = replace(learning, truth=solve_closely(true_model, played))
    return replace(learning, as_written=f"{alpha} {discount}").presented(decimals=decimals, title=title)


def _step_size(method: str, alpha: object) -> Rational | None:
    if method not in METHODS:
        raise SpecError(Diagnostic(f"there is no method {method}", help=f"use {', '.join(METHODS)}"))
    if alpha is None:
        if method in ("td", "sarsa", "q"):
            raise SpecError(Diagnostic(f"{method} needs a step size", help="give one such as --alpha 0.5"))
        return None
    if method == "model":
        raise SpecError("the method model counts transitions, so it takes no alpha")
    with suppress(TypeError, ValueError):
        if 0 < rational(alpha) <= 1:
            return rational(alpha)
    raise SpecError(f"alpha must be a number above 0, and at most 1, not {alpha}")


def _true_model(spec: ModelLike, discount: object, loading: Loading) -> Model:
    model = as_model(spec, "learn", **(loading if discount is None else loading | {"discount": discount}))
    if model.horizon is not None or model.criterion.average:
        raise SpecError(f"learn estimates a discounted or total reward, and {model.name} has a horizon or average")
    return model


def _replayed(model: Model, method: str, alpha: Rational | None, experience: Experience) -> Learning:
    _refuse_gaps(model, method, experience)
    learner, updates = Learner(model, alpha), list[tuple[str, EstimateUpdate]]()
    for done, (label, episode) in enumerate(experience.episodes.items()):
        announce(f"episode {label}", done / len(experience.episodes))
        for update in map(learner.update, _TARGETS[method](learner, episode)):
            updates += [(label, update)] * (len(updates) < MOST_UPDATES)
            if update.new.height_bits() > _MOST_BITS:
                raise SpecError(f"in episode {label} the fractions pass {_MOST_BITS:,} bits, so give fewer steps")
    valuation = _greedy(learner) if method in ("sarsa", "q") else _values_alone(learner)
    return Learning(model, method, alpha, experience, valuation, updates, learner.visits.total())


def _refuse_gaps(model: Model, method: str, experience: Experience) -> None:
    """TD and Q-learning take each row alone. The others follow an episode, so its rows must join up."""
    for step in experience.transitions if method in ("sarsa", "q") else ():
        if step.action is None and not model.terminal[step.state]:
            raise step.cell.error(f"{method} needs the action of every step", "td and mc need none")
    for episode in experience.episodes.values() if method not in ("td", "q") else ():
        for before, step in pairwise(episode):
            if step.state != before.next_state:
                message = f"the step before led to {model.states.label(before.next_state)}, and not here"
                raise step.cell.error(message, f"{method} follows whole episodes; td and q take separate steps")


def _values_alone(learner: Learner) -> Valuation:
    model = learner.model

    def no_q() -> Column:
        raise SpecError("this method learns no Q")

    values = exact_column(learner.estimates[state, None] for state in range(len(model.states)))
    return Valuation(model, True, values, None, no_q, lambda: np.zeros(model.process.n_choices, bool))


def _greedy(learner: Learner) -> Valuation:
    model, process = learner.model, learner.model.process
    keys = zip(process.state_of.tolist(), map(model.action_name, range(process.n_choices)), strict=True)
    q = exact_column(learner.estimates[key] for key in keys)
    values = (np.minimum if model.minimize else np.maximum).reduceat(q.exact, process.choice_start[:-1])
    is_best = np.asarray(q.exact == values[process.state_of], bool)
    first = np.flatnonzero(is_best)[np.unique(process.state_of[is_best], return_index=True)[1]]
    return Valuation(model, True, exact_column(values), Rule.pure(first), lambda: q, lambda: is_best)
