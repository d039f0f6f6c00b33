"""Reads files within the memory limit, and writes them so that none is left half done."""

import glob
import importlib
import io
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from jaxdag._errors import InputError, JaxdagError
from jaxdag._runtime.memory import require_memory

_COMPRESSED = re.compile(rb"(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh[1-9]1AY)|(?P<lzma>\xfd7zXZ\0)")
_TABLES = (b"PK\x03\x04", b"PAR1")  # an .xlsx workbook, and Parquet
_BYTES_PER_READ = 2**24
_LEAST_GROWTH = 6  # from a file's size to the memory that parsing it takes


def read_file(source: str | os.PathLike[str] | BinaryIO) -> bytes:
    """Unpacks gzip, bzip2 and xz, and stops early in a file that is too large, or endless."""
    if isinstance(source, str | os.PathLike):
        require_room_to_parse(Path(source).stat().st_size)
        with Path(source).open("rb") as file:
            return read_file(file)
    content = _read_within_limit(source)
    if (packed := _COMPRESSED.match(content)) is None:
        return content
    library = importlib.import_module(str(packed.lastgroup))
    try:
        return _read_within_limit(library.open(io.BytesIO(content)))
    except (JaxdagError, MemoryError):
        raise
    except Exception as error:  # each library has its own types for a damaged file
        raise InputError(f"this {library.__name__} file is damaged or cut short: {error}") from None


def _read_within_limit(source: BinaryIO) -> bytes:
    pieces = []
    while piece := source.read(_BYTES_PER_READ):
        pieces.append(piece)
        if b"\0" in piece and not (_COMPRESSED.match(pieces[0]) or pieces[0].startswith(_TABLES)):
            return piece  # it is no text, which the parser will say
        require_room_to_parse(sum(map(len, pieces)))
    return b"".join(pieces)


def require_room_to_parse(size: int, growth: int = _LEAST_GROWTH) -> None:
    job = f"reading {size / 1e6:,.0f} MB of text"
    require_memory(job, growth * size, None, "pass the data from Python, or use a larger machine")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """What is written takes the place of the file once the block ends without an error.

    A file that is open as one of the process's output streams may be a log, and is added to.
    """
    if (descriptor := open_descriptor(path)) is not None:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        with os.fdopen(descriptor, "wb", closefd=False) as file:
            yield file
        return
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


def open_descriptor(path: str | os.PathLike[str]) -> int | None:
    """The descriptor that the path names, as /dev/fd/3 does, or 1 or 2 if it is their file."""
    path, candidates = Path(path), [1, 2]
    if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
        candidates = [int(path.name)]
    return next((number for number in candidates if is_open_as(path, number)), None)


def is_open_as(path: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    except OSError:
        return False


def remove_leftovers(path: Path) -> None:
    """Removes the temporary files of any process that was killed while it replaced this file."""
    target = path.resolve()
    for leftover in target.parent.glob(f".{glob.escape(target.name)}.????????.partial"):
        leftover.unlink(missing_ok=True)
