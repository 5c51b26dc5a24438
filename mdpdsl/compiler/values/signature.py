"""What a function may be passed."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Signature:
    parameters: Sequence[str]
    required: Sequence[str]
    unnamed: int = 0  # leading parameters that cannot be passed by name
    is_variadic: bool = False
    wants_place: bool = False  # a parameter `at` is ours to pass: the place to blame for an irrational result

    @classmethod
    def of(cls, function: Callable[..., object]) -> "Signature":
        every = inspect.signature(function).parameters
        plain = [p for p in every.values() if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        return cls(
            [p.name for p in plain],
            [p.name for p in plain if p.default is p.empty],
            sum(p.kind is p.POSITIONAL_ONLY for p in plain),
            any(p.kind is p.VAR_POSITIONAL for p in every.values()),
            "at" in every,
        )

    def __str__(self) -> str:
        return ", ".join(["max=N" if name == "max" else name for name in self.parameters] + ["..."] * self.is_variadic)

    def misfit(self, positional: int, keywords: Sequence[str]) -> str | None:
        """Why a call does not fit, as the end of a sentence about the function."""
        if positional > len(self.parameters) and not self.is_variadic:
            return f"is given {positional} argument{'s' * (positional > 1)}, but takes {len(self.parameters)}"
        for name in keywords:
            if name not in self.parameters[self.unnamed :]:
                return f"has no argument {name}"
            if name in self.parameters[:positional]:
                return f"is given {name} twice"
        return next((f"needs its argument {name}" for name in self.required[positional:] if name not in keywords), None)
