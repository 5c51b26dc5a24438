"""Which parts of a spec get which colour, as a TextMate grammar. Pygments, editors and the playground all follow it.

A word is a keyword only where the parser takes it for one, so a state called `start` stays a name. The patterns keep to
what Python, JavaScript and Oniguruma share.
"""

import json
from collections.abc import Iterable

from mdpdsl.language.lexer import CLAUSES, LETTER, NUMBER, RESERVED, STATEMENTS, STEPS, STRING, WORD

_KEYWORD, _FUNCTION = "keyword.control", "entity.name.function"
_END = rf"(?!{LETTER}|')"
_AFTER_A_VALUE = rf"""(?:(?<={LETTER})|(?<=[)\]}}"']))"""
_NOT_IN_A_ROW = r"(?![ \t]*(?:,|->))"  # there, any word is a state


def _one_of(words: Iterable[str]) -> str:
    return f"({'|'.join(sorted(words))}){_END}"


# A pattern, and the scope of each of its groups. The groups cover the whole match, and "" is no colour.
RULES: list[tuple[str, tuple[str, ...]]] = [
    (r"(#.*)", ("comment.line",)),
    (rf"^(def|action|policy)([ \t]+)({WORD})", (_KEYWORD, "", _FUNCTION)),
    (r"^(subject)([ \t]+)(to)\b", (_KEYWORD, "", _KEYWORD)),
    (rf"^{_one_of(STATEMENTS)}", (_KEYWORD,)),
    (r"^([ \t]+)(duration)(?=[ \t]+[^\s=~,])(?![ \t]*(?:->|[-+]=))", ("", _KEYWORD)),
    (rf"{_AFTER_A_VALUE}([ \t]+)(per)([ \t]+)(time){_END}", ("", _KEYWORD, "", _KEYWORD)),
    (rf"^([ \t]+){_one_of(STEPS)}{_NOT_IN_A_ROW}", ("", _KEYWORD)),
    (rf"{_AFTER_A_VALUE}([ \t]+){_one_of(CLAUSES)}(?=[ \t]){_NOT_IN_A_ROW}", ("", _KEYWORD)),
    (_one_of(["true", "false", "inf", "rest"]), ("constant.language",)),
    (_one_of(RESERVED), (_KEYWORD,)),
    (f"({NUMBER})", ("constant.numeric",)),
    (rf"({WORD})(?=\()", (_FUNCTION,)),
    (f"({WORD}')", ("variable.other",)),
    (f"({WORD})", ("meta.name",)),
    (f"({STRING})", ("string.quoted",)),
    (r"(\.\.|[-+*/%^<>=~!≤≥≠→≈]+)", ("keyword.operator",)),
    (r"([()\[\]{},:])", ("punctuation",)),
]


def textmate_grammar() -> str:
    patterns = [
        {"match": pattern, "captures": {k: {"name": f"{scope}.mdp"} for k, scope in enumerate(scopes, 1) if scope}}
        for pattern, scopes in RULES
    ]
    return json.dumps({"scopeName": "source.mdp", "patterns": patterns}, indent=1)


if __name__ == "__main__":
    print(textmate_grammar())
