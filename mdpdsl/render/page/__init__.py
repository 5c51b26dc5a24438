"""A report to hand out: one page that works offline, or one picture."""

import html
from typing import Any

from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Feature, Model
from mdpdsl.formats.files import FilePath, protect_inputs, write_atomically
from mdpdsl.formats.loading import Loading
from mdpdsl.formats.saving import source_of
from mdpdsl.questions.arguments import ModelLike, as_model
from mdpdsl.questions.checking.crosscheck import DEFAULT_BACKENDS, Check, check
from mdpdsl.questions.values import evaluate, solve
from mdpdsl.render.notation import notation_of
from mdpdsl.render.pictures import import_matplotlib, picture_format

_LARGE = 10**5  # entries, beyond which the cross-check gives each named backend only a few seconds
_SECONDS_IF_LARGE = 3


class Page(str):
    """The HTML. `ok` is false if a claim fails, the backends disagree or the tolerance was not reached."""

    ok: bool

    def _repr_html_(self) -> str:
        """In a frame, so that its style and script stay out of the notebook's."""
        style = "width: 100%; height: 48em; border: 0"
        return f'<iframe title="report" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self)}"></iframe>'


def report(
    mdp: ModelLike,
    output: FilePath | None = None,
    *,
    policy: object = None,
    backend: str = "auto",
    tolerance: float = 1e-6,
    sweeps: int | None = None,
    budget: float | None = None,
    decimals: int | None = None,
    title: str | None = None,
    **drawing: Any,
) -> Any:
    """The page, as text; or the figure, if `output` ends in .png, .svg or .pdf. Either is written to `output`.

    `drawing` is passed to the solution's `plot`, except for the keywords of `load`.
    """
    loading = {name: drawing.pop(name) for name in drawing.keys() & Loading.__optional_keys__}
    model, format = as_model(mdp, "report", *Feature, **loading), picture_format(output or "")
    inputs = [source_of(model)]
    if output is not None:
        protect_inputs(output, inputs)
        if not (format or str(output).lower().endswith((".html", ".htm"))):
            advice = "end the name in .html, .png, .svg or .pdf"
            raise SpecError(Diagnostic(f"cannot write a report as {output}", help=advice))
    import_matplotlib()
    settings: dict[str, Any] = {"backend": backend, "tolerance": tolerance, "sweeps": sweeps, "budget": budget}
    solution = solve(model, **settings) if policy is None else evaluate(model, policy, **settings)
    solution = solution.presented(decimals=decimals, title=title)
    picture = solution.plot(**drawing)
    if output and format:
        write_atomically(output, picture.encoded(format), inputs)
        return picture
    from mdpdsl.render.page.assembly import assembled

    checked = _cross_check(model, tolerance, budget)
    with notation_of(solution):
        page = Page(assembled(solution.showing(stage=drawing.get("stage")), picture, checked, drawing))
    page.ok = checked.ok and solution.ok
    if output:
        write_atomically(output, page, inputs)
    return page


def _cross_check(model: Model, tolerance: float, budget: float | None) -> Check:
    if model.process.size <= _LARGE:
        return check(model, tolerance=tolerance, budget=budget)
    return check(model, ["auto", *DEFAULT_BACKENDS], tolerance, budget=budget or _SECONDS_IF_LARGE)
