"""Splits the languages with braces, quoted strings and C's comments into tokens."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jaxdag._errors import InputError

BLANK = r"(?:\s+|//[^\n]*|/\*.*?\*/|(?:(?<![^\n])|(?<=[ \t]))\#[^\n]*)*+"
QUOTED = r'"(?:[^"\\]|\\.)*+"'


class Token(NamedTuple):
    symbol: str
    """Empty for a word."""
    text: str
    is_quoted: bool
    place: int


class Tokens:
    def __init__(self, text: str, symbol: str, word: str, quoted: str = QUOTED) -> None:
        """`symbol`, `word` and `quoted` are patterns."""
        self._text = text
        self._pattern = re.compile(rf"{BLANK}(?:({symbol})|({quoted})|({word})|(.|\Z))", re.DOTALL)
        self._tokens, self._line = self._scan(), (0, 1)
        self._last, self.ahead = 0, next(self._tokens)

    @staticmethod
    def opening(text: str) -> str | None:
        """The first word, if a brace follows it and at most two more."""
        name = rf"(?:\s++(?:{QUOTED}|[^\s{{,;]++)){{0,2}}"
        found = re.match(rf"{BLANK}(\w++){name}{BLANK}\{{", text[:65536], re.DOTALL)
        return found[1].lower() if found else None

    @property
    def is_done(self) -> bool:
        return self.ahead.symbol == "end"

    @property
    def line(self) -> int:
        """Of the last token that was taken."""
        place, line = self._line
        self._line = self._last, line + self._text.count("\n", place, self._last)
        return self._line[1]

    def next(self) -> Token:
        if self.is_done:
            raise self.error("the file ends too early")
        token, self._last = self.ahead, self.ahead.place
        self.ahead = next(self._tokens)
        return token

    def skip(self, symbol: str) -> bool:
        return self.ahead.symbol == symbol and self.next() is not None

    def expect(self, symbol: str) -> None:
        if (token := self.next()).symbol != symbol:
            raise self.error(f"expected {symbol!r}, got {token.text!r:.30}")

    def word(self) -> str:
        if (token := self.next()).symbol:
            raise self.error(f"expected a name, got {token.text!r}")
        return token.text

    def error(self, message: str) -> InputError:
        return InputError(f"line {self.line}: {message}")

    def _scan(self) -> Iterator[Token]:
        for found in self._pattern.finditer(self._text):
            symbol, quoted, word, other = found.groups()
            place = found.start(found.lastindex or 0)
            if other:
                self._last = place
                unclosed = other == '"' or self._text.startswith("/*", place)
                raise self.error(
                    "a quotation or a comment is not closed"
                    if unclosed
                    else f"unexpected {other!r}"
                )
            if quoted:
                yield Token("", re.sub(r'\\(["\\])|\\\n', r"\1", quoted[1:-1]), True, place)
            else:
                yield Token("" if word else symbol or "end", word or symbol or "", False, place)
