"""A spec's claims are about the spec as it is written, whatever `--set` and the criterion's flags have changed."""

from dataclasses import replace

from mdpdsl.compiler.outline import CRITERIA
from mdpdsl.compiler.spec import Spec, compile_spec
from mdpdsl.compiler.values.scalars import show
from mdpdsl.core.model import Model, Overrides


def changes(model: Model) -> dict[str, str]:
    """Each constant, and each part of the criterion, that overrides the spec's own."""
    if not isinstance(model.origin, Spec):
        return {}
    program = model.origin.program
    given = program.overrides
    changed = {
        name: value if isinstance(value, str) else show(program.environment.constants[name])
        for name, value in given.constants.items()
    }
    criterion = {
        "discount": given.discount,
        "interest": given.interest,
        "horizon": given.horizon,
        "average": "true" if given.average else None,
    }
    return changed | {name: str(value) for name, value in criterion.items() if value is not None}


def as_written(model: Model) -> Model:
    """Without its changes. A spec that has no criterion of its own keeps the one that it was given."""
    if not isinstance(model.origin, Spec) or not changes(model):
        return model
    program = model.origin.program
    given = program.overrides
    has_criterion = any(name in program.outline.settings for name in CRITERIA)
    kept = Overrides() if has_criterion else replace(given, constants={})
    return compile_spec(model.origin.source, kept)
