"""Model text, cut into tokens and statements."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from efakit.core.errors import ModelError
from efakit.core.notes import brief

# The quantifiers are possessive, so that no input makes the search go back.
_TOKEN = re.compile(
    r"""(?P<blank>[^\S\n]++|[#!][^\n]*+)
    |(?P<end>[\n;])
    |(?P<number>(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+(?![\w.]))
    |(?P<name>[\w.]++|`(?:[^`]|``)++`)
    |(?P<string>"[^"\n]*+"|'[^'\n]*+')
    |(?P<operator>=~|~\*~|~~|:=|==|<~|[<>]=?|[~|])
    |(?P<sign>.)""",
    re.VERBOSE,
)
_PLAIN_NAME = re.compile(r"[^\W\d][\w.]*+")


class Token(NamedTuple):
    kind: str  # number, name, string, operator, sign or end
    text: str
    line: int
    follows_blank: bool

    @property
    def name(self) -> str:
        """The text without its backticks or quotes."""
        if self.kind == "string":
            return self.text[1:-1]
        return self.text[1:-1].replace("``", "`") if self.text[0] == "`" else self.text


def quoted(name: str) -> str:
    """Backticks allow any name, such as a question's wording."""
    is_plain = name != "NA" and _PLAIN_NAME.fullmatch(name)
    return name if is_plain else "`" + name.replace("`", "``") + "`"


def tokens_of(text: str) -> Iterator[Token]:
    line, follows_blank = 1, False
    for found in _TOKEN.finditer(text):
        kind, word = str(found.lastgroup), found[0]
        if kind == "sign" and word in "`'\"":
            raise ModelError(
                f"Cannot read the model at line {line}: a {word} is not closed. Put `backticks` "
                "around a name that has spaces or signs in it."
            )
        if kind != "blank":
            yield Token(kind, word, line, follows_blank)
        line += word.count("\n")
        follows_blank = kind in ("blank", "end")


def spelling(tokens: list[Token]) -> str:
    """The tokens as they were written, on one line."""
    return "".join(" " * token.follows_blank + token.text for token in tokens).strip()


def place(statement: list[Token]) -> str:
    return f"line {statement[0].line}: {brief(spelling(statement), 80)!r}"


def statements_of(text: str) -> list[list[Token]]:
    """Lines without comments, each joined to those that continue it."""
    statements: list[list[Token]] = []
    for line in _lines(text):
        if statements and _continues(statements[-1], line):
            statements[-1] += line
        else:
            statements.append(line)
    return statements


def _lines(text: str) -> Iterator[list[Token]]:
    line: list[Token] = []
    for token in tokens_of(text + "\n"):
        if token.kind != "end":
            line.append(token)
        elif line:
            yield line
            line = []


def _continues(statement: list[Token], line: list[Token]) -> bool:
    return any(
        token.kind == "operator" or (token.kind == "sign" and token.text in signs)
        for token, signs in ((statement[-1], "+-*/^,(?"), (line[0], "+*/^,)"))
    ) or (line[0].text == "-" and all(token.kind != "operator" for token in line))
