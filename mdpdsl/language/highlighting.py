"""Colours for specs, wherever Pygments is used."""

import re
from typing import ClassVar

from pygments.lexer import RegexLexer, bygroups
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text, Whitespace

from mdpdsl.language.scopes import RULES

_TOKENS = {
    "": Whitespace,
    "comment.line": Comment.Single,
    "constant.language": Keyword.Constant,
    "constant.numeric": Number,
    "entity.name.function": Name.Function,
    "keyword.control": Keyword,
    "keyword.operator": Operator,
    "meta.name": Name,
    "punctuation": Punctuation,
    "string.quoted": String,
    "variable.other": Name.Variable,
}


class MdpLexer(RegexLexer):  # type: ignore[misc]
    name = "MDP"
    aliases = ("mdp", "mdpdsl")
    filenames = ("*.mdp",)
    flags = re.MULTILINE

    tokens: ClassVar = {
        "root": [
            *((pattern, bygroups(*map(_TOKENS.get, scopes))) for pattern, scopes in RULES),
            (r"\n|[ \t]+", Whitespace),
            (r".", Text),
        ]
    }
