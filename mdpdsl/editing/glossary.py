"""The language's own words, as an editor offers them. They come from the lexer and from the registry of functions."""

from collections.abc import Iterable
from functools import cache
from inspect import getdoc
from typing import NamedTuple

from mdpdsl.compiler.checks.names import BUILT_IN_NAMES, OPTIONS, QUESTIONS
from mdpdsl.compiler.values.functions import BUILTINS
from mdpdsl.language.mistakes import FORMS

_QUESTIONS = {
    "V": ("state", "The optimal value. Without a state, the expected value at start."),
    "Q": ("state, action", "The value of taking the action once, and then acting optimally."),
    "best": ("state", "The set of actions with the best Q."),
    "gain": ("state", "Under average: the best reward in the long run."),
    "bias": ("state", "Under average: the best bias that a policy with that gain has."),
}


class Symbol(NamedTuple):
    name: str
    kind: str  # keyword, function, constant, variable, local, action, policy or word
    detail: str  # how it is declared or called
    about: str = ""


def keywords(words: Iterable[str]) -> list[Symbol]:
    return [Symbol(word, "keyword", FORMS.get(word, word)) for word in sorted(words)]


@cache
def built_ins() -> list[Symbol]:
    options = f"It may be used in claims, and also takes {', '.join(f'{option}=' for option in OPTIONS)}."
    symbols = [
        Symbol(name, "function", f"{name}({builtin.signature})", getdoc(builtin.function) or "")
        for name, builtin in BUILTINS.items()
    ]
    for name in QUESTIONS:
        parameters, about = _QUESTIONS.get(name, ("...", ""))
        symbols.append(Symbol(name, "function", f"{name}({parameters})", f"{about} {options}".strip()))
    return symbols + [Symbol(name, "word", name) for name in sorted(BUILT_IN_NAMES - BUILTINS.keys())]
