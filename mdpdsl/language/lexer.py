"""Text to tokens: words, numbers, brackets and indentation.

A token's type is the grammar's name for it, or for a keyword or an operator its own text.
"""

import re
import unicodedata
from typing import NamedTuple

from mdpdsl.core.diagnostics import Source, SpecError
from mdpdsl.core.limits import MAX_NESTING
from mdpdsl.core.spelling import plain
from mdpdsl.language.syntax import Place

RESERVED = frozenset(["and", "or", "not", "if", "else", "for", "in", "when", "true", "false"])
STATEMENTS = (
    *("const", "def", "discount", "horizon", "final", "average", "minimize", "states", "state", "exclude", "start"),
    *("reachable", "terminal", "transitions", "action", "reward", "cost", "policy", "expect"),
    *("interest", "proper", "subject"),
)
STEPS = frozenset(["reward", "cost", "stop", "pass", "elif"])
CLAUSES = frozenset(["prob", "reward", "cost", "value", "with", "per"])
_SECOND_WORDS = {"subject": frozenset(["to"]), "per": frozenset(["time"])}

# Any character outside ASCII may be part of a word here; `_check_word` is stricter.
LETTER = r"[^\x00-/:-@\[-^`{-\x7f≤≥≠→≈]"
WORD = rf"(?![0-9]){LETTER}+"
NUMBER = r"(?:[0-9]+(?:_[0-9]+)*(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
STRING = r""""[^"\n]*"|(?<![\w\])])'[^'\n]*'"""
BLANK_LINES = r"(?:[ \t]*(?:#[^\n]*)?\n)*"

_TOKEN = re.compile(
    rf"[ \t]*(?:#[^\n]*)?(?:(?P<NEWLINE>\n)|(?P<NUMBER>{NUMBER})|(?P<NAME>{WORD}'?)|(?P<STRING>{STRING})"
    r"|(?P<operator>\*\*|//|\.\.|->|[-+=!<>~]=|[-+*/%^<>=~:,()\[\]{}≤≥≠→≈])|(?P<other>.))"
)
_MARGIN = re.compile(rf"{BLANK_LINES}([ \t]*)")
_RUN = re.compile(r"""(?:(?:-?[0-9]+(?:\.[0-9]+)?|[^\W\d]\w*|"[^"\n,]*")[ \t]*,\s*){32,}""")
_PASTED = str.maketrans(
    "−–‐‑’‘′“”„×·∗⋅÷∼˜ˆ\u00a0\u2002\u2003\u2007\u2009\u200a\u202f\u3000\u200b\ufeff\f",
    "----'''\"\"\"****/~~^" + " " * 11,
)
# As East Asian keyboards type them. A full-width digit or underscore that is part of a word stays as it is.
_WIDE_MARK = re.compile(rf"({STRING})|＂([^＂\n]+)＂|[！-／：-＠［-＾｀｛-～。、【】]")
_WIDE_DIGIT = re.compile("[０-９]")
_WIDE_NUMBER = re.compile(rf"({STRING})|(?<!\w)[0-9０-９][0-9０-９_.]*(?:[eE][-+]?[0-9０-９]+)?(?!\w)")
_SYMBOLS = {"≤": "<=", "≥": ">=", "≠": "!=", "→": "->", "≈": "~="}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_OPERAND_ENDS = frozenset(["NAME", "PRIMED", "NUMBER", "STRING", "true", "false", ")", "]", "}"])
_STRAY = {
    '"': "close the quotes on the same line",
    "'": "a prime comes straight after a variable's name, as in x' or x'[i]",
    "&": "write and",
    "|": "write or",
    "!": "write not",
    "?": "write a if condition else b",
    ";": "put each statement on a line of its own",
    "\\": "a line continues inside brackets",
    "…": "write a..b",
    "∞": "write inf",
    "∈": "write in",
}


class Token(NamedTuple):
    type: str
    value: str
    at: Place


class UnclosedBracket(SpecError):
    """Nothing after it can be read with confidence."""


class Lexer:
    """Reads one source, a line at a time. `position` is the start of the next line."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = _straightened(source.text) + "\n"
        self.position = 0

    def place(self, start: int, end: int) -> Place:
        return Place(self.source, start, end)

    def margin(self) -> str | None:
        """Move to the next line that says something, and give its indentation. None at the end of the text."""
        match = _MARGIN.match(self.text, self.position)
        assert match
        self.position = match.start(1)
        return None if match.end() >= len(self.text) else match[1]

    def skip_line(self) -> None:
        self.position = self.text.index("\n", self.position) + 1

    def block(self, margin: str) -> list[Token]:
        """The lines that are indented beyond a margin."""
        tokens: list[Token] = []
        margins = [margin]
        while (margin_here := self.margin()) is not None and len(margin_here) > len(margins[0]):
            at = self.place(self.position, self.position + len(margin_here))
            if margin_here != margins[-1] and margin_here.startswith(margins[-1]):
                margins.append(margin_here)
                tokens.append(Token("INDENT", "", at))
            if len(margins) > MAX_NESTING + 2:
                raise at.error(f"blocks are nested more than {MAX_NESTING} deep")
            if margin_here not in margins:
                mixed = len(set("".join(margins) + margin_here)) > 1
                help = "indent with tabs or with spaces, not both" if mixed else None
                raise at.error("this indentation matches no line above it", help)
            while margins[-1] != margin_here:
                tokens.append(Token("DEDENT", margins.pop(), at))
            tokens += self.line(STEPS)
        return tokens + [Token("DEDENT", "", tokens[-1].at) for _ in margins[1:]]

    def line(self, openers: frozenset[str]) -> list[Token]:
        """One line, which continues inside brackets. `openers` are the keywords that may start it."""
        tokens: list[Token] = []
        brackets: list[Token] = []
        position = self.position
        while match := _TOKEN.match(self.text, position):
            kind, position = str(match.lastgroup), match.end()
            if kind == "NEWLINE" and brackets:
                continue
            token = Token(kind, match[kind], Place(self.source, match.start(kind), position))
            previous = tokens[-1].type if tokens else None
            if kind == "NEWLINE":
                self.position = position
                if openers:
                    _mark_duration(tokens, starts_step=openers is STEPS)
                return [*tokens, token._replace(at=self.place(match.start(), match.start() + 1))]
            if previous in ("[", "{", ",", "states", "terminal") and (run := self._run(token, bool(brackets))):
                token, position = run, run.at.end
            elif kind == "NAME":
                token = self._word(token, openers if previous is None else _keywords(tokens, bool(brackets)))
            elif kind == "operator":
                token = self._operator(token, brackets)
            elif kind == "NUMBER":
                self._check_number(token)
            elif kind == "other":
                raise _stray(token.at)
            tokens.append(token)
        raise _unclosed(brackets[-1])

    def _run(self, first: Token, in_brackets: bool) -> Token | None:
        match = _RUN.match(self.text, first.at.start)
        if not match:
            return None
        text = match[0] if in_brackets else match[0].partition("\n")[0]
        text = text[: text.rindex(",")]
        words = {word.strip() for word in text.split(",")}
        if not words.isdisjoint(RESERVED - {"true", "false"}):
            return None
        return Token("RUN", text, self.place(first.at.start, first.at.start + len(text)))

    def _word(self, token: Token, keywords: frozenset[str]) -> Token:
        if not token.value.isascii():
            _check_word(token)
        if token.value in RESERVED or token.value in keywords:
            return Token(token.value, token.value, token.at)
        return Token("PRIMED", token.value, token.at) if token.value[-1] == "'" else token

    def _operator(self, token: Token, brackets: list[Token]) -> Token:
        symbol = _SYMBOLS.get(token.value, token.value)
        if symbol in _CLOSERS:
            brackets.append(token)
            if len(brackets) > MAX_NESTING:
                raise token.at.error(f"this {symbol} is nested more than {MAX_NESTING} deep")
        elif symbol in ")]}":
            if not brackets:
                raise token.at.error(f"this {symbol} closes nothing")
            if _CLOSERS[brackets[-1].value] != symbol:
                raise _unclosed(brackets[-1], f", and the next closing bracket is {symbol}")
            brackets.pop()
        return Token(symbol, symbol, token.at)

    def _check_number(self, token: Token) -> None:
        start, end = token.at.start, token.at.end
        after = self.text[end : end + 2]
        if after[0] == "%" and not (after[1].isalnum() or after[1] in "(_"):
            message = f"{token.value}% is not a number"
            raise self.place(start, end + 1).error(message, f"write {token.value}/100")
        if (after[0].isalpha() or after[0] == "_") and (word := re.compile(WORD).match(self.text, end)):
            at = self.place(start, word.end())
            raise at.error(f"{at.text} is not a number", f'write {token.value} * {word[0]}, or "{at.text}" for a word')


def normalised(source: Source) -> Source:
    """The source with one kind of line end, and one spelling of each accented letter."""
    return Source(source.name, unicodedata.normalize("NFC", source.text.replace("\r\n", "\n").replace("\r", "\n")))


def _straightened(text: str) -> str:
    """The text with typographic and full-width marks replaced one for one, except within quoted words."""
    if text.isascii() and "\f" not in text:
        return text
    text = re.sub(r'("[^"\n]*")|[^"]+', lambda match: match[1] or match[0].translate(_PASTED), text)
    text = _WIDE_MARK.sub(
        lambda match: match[1] or (f'"{match[2]}"' if match[2] else plain(match[0]).replace("、", ",")), text
    )
    return _WIDE_NUMBER.sub(lambda match: match[1] or plain(match[0]), text) if _WIDE_DIGIT.search(text) else text


def _keywords(before: list[Token], in_brackets: bool) -> frozenset[str]:
    if before[-1].type in _OPERAND_ENDS:
        return CLAUSES
    return STEPS if not in_brackets and _opens_block(before[-3:]) else _SECOND_WORDS.get(before[-1].type, frozenset())


def _opens_block(before: list[Token]) -> bool:
    """Whether these tokens end in a colon that a statement follows, unlike the one in `cost fuel: 2`."""
    return before[-1].type == ":" and not (len(before) >= 3 and before[-3].type in ("reward", "cost"))


def _mark_duration(tokens: list[Token], starts_step: bool) -> None:
    """`duration` is a keyword where it starts a statement that assigns nothing, so a local may have that name."""
    depth = 0
    found = None
    for k, token in enumerate(tokens):
        depth += (token.type in _CLOSERS) - (token.type in _CLOSERS.values())
        if depth == 0 and token.type in ("=", "+=", "-=", "~"):
            return
        if depth == 0 and token.value == "duration" and (_opens_block(tokens[:k]) if k else starts_step):
            found = k
    if found is not None:
        tokens[found] = tokens[found]._replace(type="duration")


def _check_word(token: Token) -> None:
    for k, letter in enumerate(token.value.rstrip("'")):
        if not ("_" + letter).isidentifier() and letter not in "\u200c\u200d":  # joiners are part of some scripts
            raise _stray(token.at._replace(start=token.at.start + k, end=token.at.start + k + 1))


def _stray(at: Place) -> SpecError:
    mark = at.text
    name = unicodedata.name(mark, "").lower() or f"U+{ord(mark):04X}"
    help = _STRAY.get(mark.translate(_PASTED), None if mark.isascii() else "a word may hold it between double quotes")
    return at.error(f"unexpected character {mark}" + ("" if " " < mark <= "~" else f" ({name})"), help)


def _unclosed(bracket: Token, detail: str = "") -> SpecError:
    message = f"this {bracket.value} is never closed{detail}"
    return UnclosedBracket(bracket.at.diagnostic(message, f"add the matching {_CLOSERS[bracket.value]}"))
