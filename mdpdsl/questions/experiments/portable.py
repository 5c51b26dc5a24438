"""A model in a form that another machine can load, since it may not have our files."""

from dataclasses import dataclass

from mdpdsl.compiler.constants import layered
from mdpdsl.compiler.spec import Spec
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.model import Model, Origin, Overrides
from mdpdsl.formats import npz
from mdpdsl.formats.loading import Loading, ModelInput, opened, sorted_options
from mdpdsl.formats.registry import LANGUAGE
from mdpdsl.questions.arguments import ModelLike


@dataclass(frozen=True)
class Portable:
    name: str
    content: ModelInput | Origin | bytes  # the .npz form, for a model that has no spec
    overrides: Overrides

    @classmethod
    def of(cls, mdp: ModelLike, loading: Loading, stand_in: Overrides) -> "Portable":
        """A spec is only read, since its own constants may be of no use. `stand_in` lets other formats load."""
        overrides, options = sorted_options(loading)
        if not isinstance(mdp, Model):
            source = opened(mdp, **loading)
            if "constants" in source.kind.options:
                return cls(str(mdp), source, Overrides())
            mdp = source.overridden(stand_in).build()
        elif options:
            raise SpecError(f"{mdp.name} is loaded already, so pass {', '.join(options)} to load")
        if isinstance(mdp.origin, Spec):
            return cls(mdp.name, ModelInput(LANGUAGE, mdp.origin.source, mdp.origin.program.overrides, {}), overrides)
        return cls(mdp.name, mdp.origin or npz.write(mdp)[".npz"], overrides)

    def load(self, overrides: Overrides) -> Model:
        overrides = layered(self.overrides, overrides)
        if isinstance(self.content, ModelInput):
            return self.content.overridden(overrides).build()
        if not isinstance(self.content, bytes):
            return self.content.recompile(overrides)
        if overrides.constants:
            raise SpecError(f"cannot set {', '.join(overrides.constants)}: {self.name} has no constants")
        return npz.decode(self.name, self.content, overrides)
