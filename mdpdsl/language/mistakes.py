"""Syntax errors in the writer's terms: what was met, and what was probably meant."""

from mdpdsl.core.diagnostics import Diagnostic, did_you_mean
from mdpdsl.language.lexer import RESERVED, STATEMENTS, STEPS, Token

_ROW = "a row is: state, action -> next_state prob P reward R"
FORMS = {
    "const": "const NAME = VALUE",
    "def": "def NAME(a, b) = VALUE",
    "discount": "discount 0.9",
    "interest": "interest 0.05",
    "horizon": "horizon 10",
    "minimize": "minimize alone; --of NAME makes a named quantity the objective",
    "subject": "subject to NAME <= BOUND, or subject to NAME >= BOUND",
    "duration": "duration TIME",
    "states": "states a, b, c",
    "state": "state NAME in 0..9",
    "exclude": "exclude when CONDITION",
    "start": "start STATE, or start ~ DISTRIBUTION",
    "terminal": "terminal STATE value V, or terminal when CONDITION value V",
    "transitions": "transitions: with its rows indented below",
    "action": "action NAME(x in DOMAIN) when CONDITION:",
    "reward": "reward R when CONDITION",
    "cost": "cost C when CONDITION",
    "policy": "policy NAME = ACTION",
    "expect": "expect CONDITION with NAME = VALUE",
    "stop": "stop when CONDITION",
    "if": "if CONDITION:",
    "elif": "elif CONDITION:",
    "else": "else: or elif CONDITION:",
    "for": "for i in DOMAIN:",
}
_NAMES = {":": "colon", ",": "comma"}
_AFTER_A_QUANTITY = ("=", "+=", "NUMBER")
_FOREIGN = {
    "while": "there is no while: put an if in a for that is long enough",
    "return": "write reward R to be paid, and stop to end the episode",
    "gamma": "write discount 0.9",
    "maximize": "rewards are maximised unless the spec says minimize",
    "constraint": "write subject to NAME <= BOUND",
    "race": "write x ~ race({a: RATE, b: RATE})",
    "actions": "actions are named in the rows of transitions: or by action NAME:",
}


def explain(tokens: list[Token], position: int, expected: set[str], rule: str) -> Diagnostic:
    """Why the token at this position does not fit."""
    first = position
    while first and tokens[first - 1].type not in ("NEWLINE", "INDENT", "DEDENT"):
        first -= 1
    token, line = tokens[position], tokens[first : position + 1]
    if token.type == "INDENT":
        help = "only the lines after a colon are indented"
        return tokens[position + 1].at.diagnostic("this line is indented, but no block is open", help)
    if "INDENT" in expected:
        return tokens[position - 1].at.diagnostic("an indented block must follow this line", "write pass for none")
    if rule == "statement" and position == 0:
        return _unknown_statement(tokens)
    return _common_slip(line, tokens[position + 1 :], expected) or token.at.diagnostic(
        _mismatch(token, expected), _ROW if rule == "row" else _form(line[0], in_action=first > 0)
    )


def _unknown_statement(tokens: list[Token]) -> Diagnostic:
    word = tokens[0].value
    help = _FOREIGN.get(word) or did_you_mean(word, STATEMENTS)
    if any(token.type == "->" for token in tokens):
        help = "rows are indented below transitions:"
    elif tokens[0].type == "NAME" and tokens[1].type == "=":
        help = f"write const {word} = ..."
    elif tokens[0].type in ("PRIMED", "if", "for") or word in (*STEPS, "duration"):
        help = "this belongs in an action, indented"
    return tokens[0].at.diagnostic(f"a statement cannot start with {word[:40]}", help)


def _common_slip(line: list[Token], rest: list[Token], expected: set[str]) -> Diagnostic | None:
    token, previous = line[-1], line[-2] if len(line) > 1 else line[-1]
    kinds = [part.type for part in line]
    if len(line) > 2 and kinds[-3] in ("reward", "cost") and kinds[-2] == "NAME" and token.type in _AFTER_A_QUANTITY:
        help = f"for a named quantity, write {kinds[-3]} {previous.value}: AMOUNT"
        return token.at.diagnostic(_mismatch(token, expected), help)
    if previous.type == "per":
        return token.at.diagnostic(_mismatch(token, expected), "write per time, in the unit of the durations and rates")
    if "->" in kinds and token.value in ("duration", "rate"):
        return token.at.diagnostic("a row cannot take time", "write an action, with duration TIME or a race in it")
    if kinds[0] == "subject" and token.type == ",":
        return token.at.diagnostic("a line has one constraint", "begin another line with subject to")
    if token.type == "=" and "==" in expected:
        return token.at.diagnostic("= assigns, and cannot be part of an expression", "write == to compare")
    if token.type in ("=", "+=", "-=", "~", ",") and previous.type in STEPS:
        help = f"write {FORMS.get(previous.type, previous.type)}, or choose another name"
        return previous.at.diagnostic(f"{previous.type} starts a statement, so it cannot be assigned to", help)
    if token.type == "," and previous.type == rest[0].type == "NUMBER" and previous.at.end + 1 == rest[0].at.start:
        at = previous.at._replace(end=rest[0].at.end)
        return at.diagnostic(f"{at.text} is not a number", "write a decimal point, and no commas between thousands")
    if token.type in RESERVED and "NAME" in expected and token is not line[0]:
        help = f'as the name of a state or an action it needs quotes: "{token.value}"'
        return token.at.diagnostic(f"{token.value} is a keyword, and cannot stand here", help)
    if token.type in ("NEWLINE", "when") and "else" in expected and "if" in kinds[1:]:
        return token.at.diagnostic("this if has no else", "write a if condition else b, or reward R when condition")
    if token.type == ":" and "]" in expected and kinds.count("[") > kinds.count("]"):
        return token.at.diagnostic("there are no slices", "write [a[i] for i in FIRST..LAST]")
    if token.type in ("*", "/", "//", "%", "**") and rest[0].type == "=" and "+=" in expected:
        return token.at.diagnostic(f"there is no {token.type}=", f"write x = x {token.type} ...")
    if token.type == "==" and "+=" in expected:
        return token.at.diagnostic("== compares, and is not a statement", "write = to assign")
    if token.type == "when" and "NEWLINE" in expected and not {"=", "+=", "-=", "~"}.isdisjoint(kinds):
        return token.at.diagnostic("an assignment or a draw takes no when", "put it under: if CONDITION:")
    if token.type == "when" and "duration" in kinds:
        return token.at.diagnostic("a duration takes no when", "put it under: if CONDITION:")
    if token.type == "per" and "when" in kinds:
        return token.at.diagnostic("per time comes before when", "write cost C per time when CONDITION")
    if token.type == "~" and "==" in expected:
        return token.at.diagnostic("unexpected ~", "a draw is a statement of its own: x ~ DISTRIBUTION")
    return None


def _mismatch(token: Token, expected: set[str]) -> str:
    met = "end of line" if token.type in ("NEWLINE", "DEDENT", "$END") else _NAMES.get(token.type, token.value[:40])
    if "NUMBER" in expected and "(" in expected:
        return f"unexpected {met}: a value is missing"
    if len(expected) <= 3:
        words = {"NAME": "a name", "NEWLINE": "the end of the line", "$END": "the end of the line"}
        return f"unexpected {met}: expected {' or '.join(sorted({words.get(name, name) for name in expected}))}"
    return f"unexpected {met}"


def _form(first: Token, in_action: bool) -> str | None:
    if first.type in FORMS:
        return f"write {FORMS[first.type]}"
    if in_action and first.value in STATEMENTS and first.value != "state":
        return f"{first.value} belongs at the top level, without indentation"
    return _FOREIGN.get(first.value) or (did_you_mean(first.value, sorted(STEPS)) if in_action else None)
