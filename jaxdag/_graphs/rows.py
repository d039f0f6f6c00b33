"""Splits delimited text into rows of cells that remember their line."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self

from jaxdag._core.errors import InputError
from jaxdag._runtime.files import require_room_to_parse

# In order of precedence. The space stands for any run of blanks.
_SEPARATORS = ("\t", ";", ",", "|", "->", "<", " ")
_QUOTED = re.compile(r'"[^"]*"')
_HEAD_LINES = 50
_NUMBER = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[+-]?[0-9]{1,4})?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


class Row(NamedTuple):
    line: int
    cells: list[str]

    def error(self, message: str) -> InputError:
        return InputError(f"line {self.line}: {message}")


@dataclass(frozen=True)
class Rows:
    """The rows that hold anything. They are split as they are read, since a matrix is large."""

    lines: list[tuple[int, str]]
    separator: str

    @classmethod
    def of(
        cls, content: str | bytes, separator: str | None, is_telling: Callable[[list[str]], bool]
    ) -> Self:
        """Without a `separator`, takes one that yields a telling row, else the most common."""
        return cls.of_lines(numbered_lines(content), separator, is_telling)

    @classmethod
    def of_lines(
        cls,
        lines: list[tuple[int, str]],
        separator: str | None,
        is_telling: Callable[[list[str]], bool] = lambda _: False,
    ) -> Self:
        if lines and (hint := re.fullmatch(r"sep=(.)", lines[0][1])):  # as Excel reads it
            lines, separator = lines[1:], separator or hint[1]
        data = [(n, line) for n, line in lines if not line.lstrip().startswith(("#", "```"))]
        if separator is None:
            bare = [(number, _QUOTED.sub("_", line).strip()) for number, line in data]
            separator = _telling_separator(data, is_telling) or _commonest_separator(bare)
            _refuse_mixed_separators(bare, separator)
        elif (len(separator) != 1 and separator not in _SEPARATORS) or separator in '"\r\n':
            raise InputError(f"the separator must be one character, got {separator!r}")
        for number, line in lines:
            _refuse_doubtful_comment(number, line, separator)
        return cls(data, separator)

    def __iter__(self) -> Iterator[Row]:
        for number, line in self.lines:
            try:
                cells = split(line, self.separator)
            except csv.Error as error:
                raise InputError(f"line {number}: {error}") from None
            if cells:
                yield Row(number, cells)

    def head(self) -> list[Row]:
        return list(islice(self, _HEAD_LINES))


def numbered_lines(content: str | bytes, growth: int = 40) -> list[tuple[int, str]]:
    """The lines that are not blank. Parsing them takes `growth` times their size in memory."""
    require_room_to_parse(len(content), growth)
    lines = as_text(content).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return [(number, line) for number, line in enumerate(lines, 1) if line.strip()]


def without_comments(lines: Sequence[tuple[int, str]]) -> list[tuple[int, str]]:
    return [pair for pair in lines if not pair[1].lstrip().startswith("#")]


def as_text(content: str | bytes) -> str:
    try:
        text = content if isinstance(content, str) else content.decode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line}: this is not UTF-8 text; save the file as UTF-8") from None
    if "\0" in text:
        raise InputError("this is not UTF-8 text; save the file as UTF-8")
    return text.removeprefix("\ufeff")


def split(line: str, separator: str) -> list[str]:
    """The cells, without blanks around them, up to the last that is not empty."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    elif len(separator) > 1:
        line, separator = line.replace(separator, "\t"), "\t"
    if '"' not in line:
        raw = filter(None, line.split(" ")) if separator == " " else iter(line.split(separator))
    elif line.count('"') % 2 and re.search(rf'(^|{re.escape(separator)})\s*"[^"]*$', line):
        raise csv.Error("a quotation mark is not closed")
    else:
        raw = iter(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
    cells = list(map(str.strip, raw))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def with_points(name: object, cells: Sequence[str], separator: str) -> Sequence[str]:
    """A column, with decimal points in place of decimal commas."""
    # Files with semicolons come from places where a point may also group thousands.
    marks = [(",", "comma"), (".", "point")][: 1 + (separator == ";")]
    if not any(mark in "".join(cells) for mark, _ in marks):
        return cells
    numbers = dict.fromkeys(filter(is_number, cells))
    for mark, word in marks:
        marked = [cell for cell in numbers if mark in cell]
        if 0 < len(marked) < len(numbers) and all(map(_MAYBE_THOUSANDS.fullmatch, marked)):
            raise InputError(
                f"column {name!r}: has {marked[0]} a decimal {word}, or a thousands separator? "
                "Leave those separators out, or give all numbers as many decimals"
            )
    return [cell.replace(",", ".") if cell in numbers else cell for cell in cells]


def _telling_separator(
    lines: list[tuple[int, str]], is_telling: Callable[[list[str]], bool]
) -> str | None:
    for _, line in lines[:_HEAD_LINES]:
        for separator in _SEPARATORS:
            try:
                if separator in line and is_telling(split(line, separator)):
                    return separator
            except csv.Error:
                continue
    return None


def _commonest_separator(bare: list[tuple[int, str]]) -> str:
    uses = {mark: sum(mark in line for _, line in bare) for mark in _SEPARATORS[:-1]}
    commonest = max(uses, key=uses.__getitem__)
    return commonest if uses[commonest] else " "


def _refuse_mixed_separators(bare: list[tuple[int, str]], separator: str) -> None:
    """A line with another separator would pass for the label of a lone element."""
    whole = [(number, line) for number, line in bare if separator not in line]
    if separator == " " or not whole:
        return
    split = [(number, line) for number, line in bare if separator in line]
    known = {cell.strip() for _, line in split for cell in line.split(separator)}
    if all(len(line.split()) == 2 for _, line in split):  # then blanks may be the separator
        known.update(word for _, line in split for word in line.split())
    for number, line in whole:
        pieces = re.split(r"\s*(?:[;,|<\s]|->)\s*", line)
        if len(pieces) == 2 and any(piece in known and piece != "_" for piece in pieces):
            raise InputError(
                f"line {number}: one label, or two? Other lines have {separator!r} between labels; "
                "use that throughout, or name the separator with --separator"
            )


def _refuse_doubtful_comment(number: int, line: str, separator: str) -> None:
    """A `#` that could belong to a label must not drop data, nor a remark become a label."""
    if "#" not in line:
        return
    bare = _QUOTED.sub("_", line).strip()
    if re.match(r"#[^#\s]", bare) and len(re.split(f"(?:{re.escape(separator)})+", bare)) == 2:
        raise InputError(
            f"line {number}: a comment, or a label that starts with #? "
            "Put a space after the #, or quote the label"
        )
    if not bare.startswith("#") and re.search(r"\s#(\s|$)", bare):
        raise InputError(
            f"line {number}: a comment, or a label with a #? "
            "Give the comment its own line, or quote the label"
        )
