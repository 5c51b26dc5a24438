"""The question without the answer. Nothing here solves the model."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Unpack, overload

from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Feature, Model
from mdpdsl.core.result import Result
from mdpdsl.formats.cells import FrameLike
from mdpdsl.formats.files import FilePath
from mdpdsl.formats.loading import Loading
from mdpdsl.questions.arguments import ModelLike, as_model, rules_at
from mdpdsl.questions.teaching.roster import ByStudent, Roster

if TYPE_CHECKING:
    from mdpdsl.render.pictures.canvas import Picture

MOST_STATES = 60  # of a matrix
_TABLE = "show's table of transitions has them"


@dataclass(frozen=True, eq=False, repr=False)
class Statement(Result):
    """The rules of a model at one stage, as a table of transitions or as matrices."""

    view = "statement"

    model: Model
    stage: int | None  # None for every stage, where a form has room for them
    as_matrices: bool

    def plot(self, **options: object) -> "Picture":
        """All its numbers are the model's own, so `decimals` does not apply."""
        self.model.refuse_features("a picture of the question", [Feature.PROPER], _TABLE)
        return Result.plot(replace(self).presented(title=self.presentation.get("title")), **options)


@overload
def show(
    mdp: ModelLike,
    *,
    matrices: bool = False,
    stage: int | None = None,
    roster: None = None,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Statement: ...
@overload
def show(
    mdp: ModelLike,
    *,
    matrices: bool = False,
    stage: int | None = None,
    roster: FilePath | FrameLike,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> ByStudent[Statement]: ...
def show(
    mdp: ModelLike,
    *,
    matrices: bool = False,
    stage: int | None = None,
    roster: FilePath | FrameLike | None = None,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Statement | ByStudent[Statement]:
    """The transition table, or P and r as `matrices`. Its `plot()` is the grid or the graph.

    With a `roster`, it gives one for each student.
    """

    def stated(model: Model) -> Statement:
        rules_at(model, stage, None)  # refuses a stage that there is not
        if matrices:
            model.refuse_features("show --matrices", [Feature.PROPER], _TABLE)
        if matrices and len(model.states) > MOST_STATES:
            message = f"matrices can show {MOST_STATES} states, and this has {len(model.states):,}"
            raise SpecError(Diagnostic(message, help="convert writes a model of any size"))
        return Statement(model, stage, matrices)

    model = as_model(mdp, "show", *Feature, **loading)
    result = stated(model) if roster is None else Roster(model, roster).each(stated)
    return result.presented(decimals=decimals, title=title)
