"""From the content of a file to lines of text."""

import re
from collections.abc import Sequence

from jaxdag._errors import InputError
from jaxdag._notes import note
from jaxdag._runtime.files import require_room_to_parse
from jaxdag.io.other_formats import refuse_other_binary

GROWTH = 40
"""Parsing a file takes at most so many times its size in memory."""

QUOTED = re.compile(r'"[^"\n]*"')

Lines = Sequence[tuple[int, str]]


def as_text(content: str | bytes, growth: int = GROWTH) -> str:
    """Returns the text with Unix line ends, and with the fences of a pasted code block blanked."""
    require_room_to_parse(len(content), growth)
    if isinstance(content, bytes):
        refuse_other_binary(content)
    try:
        text = content if isinstance(content, str) else content.decode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line}: this is not UTF-8 text; save the file as UTF-8") from None
    if (nul := text.find("\0")) >= 0:
        raise InputError(
            f"line {line_at(text, nul)}: a NUL, so this is not UTF-8 text; save the file as UTF-8"
        )
    text = text.removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(r"(?m)^[ \t]*```.*", "", text) if "`" in text else text


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def numbered_lines(text: str) -> Lines:
    """Returns the lines that are not blank, each with its number."""
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]


def without_comments(lines: Lines) -> Lines:
    return [pair for pair in lines if not pair[1].lstrip().startswith("#")]


def sample_lines(text: str) -> list[str]:
    """Returns the first lines, and others from all over a long text, without the comments."""
    *lines, rest = (text + "\n").split("\n", 100)
    step = max(len(rest) // 100, 1)
    start = 0
    while (end := rest.find("\n", start)) >= 0:
        lines.append(rest[start:end])
        start = rest.find("\n", max(end, start + step)) + 1 or len(rest)
    return [line for line in lines if line.strip() and not re.match(r"\s*#(?![0-9])", line)]


def note_title(first: int, last: int, start: str) -> None:
    lines = f"line {first}" if first == last else f"lines {first} to {last}"
    note(f"left out {lines} as a title: {start!r:.60}")
