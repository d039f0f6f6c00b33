"""Reads files within the memory limit, and writes them so that none is left half done."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from jaxdag._runtime.memory import require_memory

_BYTES_PER_READ = 2**24
_LEAST_GROWTH = 6  # from a file's size to the memory that parsing it takes


def read_file(source: str | os.PathLike[str] | BinaryIO) -> bytes:
    """Stops early in a file that is too large, or endless."""
    if isinstance(source, str | os.PathLike):
        require_room_to_parse(Path(source).stat().st_size)
        with Path(source).open("rb") as file:
            return read_file(file)
    pieces = []
    while piece := source.read(_BYTES_PER_READ):
        pieces.append(piece)
        if b"\0" in piece:  # no text, which the parser will say
            return piece
        require_room_to_parse(sum(map(len, pieces)))
    return b"".join(pieces)


def require_room_to_parse(size: int, growth: int = _LEAST_GROWTH) -> None:
    job = f"reading {size / 1e6:,.0f} MB of text"
    require_memory(job, growth * size, None, "pass the data from Python, or use a larger machine")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """What is written takes the place of the file once the block ends without an error."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device
        with Path(path).open("wb") as file:
            yield file
        return
    target = Path(path).resolve()
    temporary = target.with_name(f".{target.name[:64]}.{secrets.token_hex(4)}.partial")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def remove_leftovers(path: Path) -> None:
    """Of a process that was killed while it replaced this file."""
    target = path.resolve()
    for leftover in target.parent.glob(f".{glob.escape(target.name)}.????????.partial"):
        leftover.unlink(missing_ok=True)
