"""The standard streams of the command's process."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TextIO

# A closed stdin or stdout is opened the wrong way round, so that using it is an ordinary error.
_STAND_INS = (
    ("stdin", os.O_WRONLY, "r"),
    ("stdout", os.O_RDONLY, "w"),
    ("stderr", os.O_WRONLY, "w"),
)


def prepare_streams() -> None:
    """Results are UTF-8 in every locale, like the files that jaxdag reads."""
    for name, flags, mode in _STAND_INS:
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]


@contextmanager
def deferring_write_errors() -> Iterator[None]:
    """An error on stdout is raised only after the block, which can so still save its files."""
    with redirect_stdout(stream := _Deferring(sys.stdout)):  # type: ignore[type-var]
        yield
    if stream.error is not None:
        raise stream.error


class _Deferring(io.TextIOBase):
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.error: OSError | None = None

    def write(self, text: str) -> int:
        if self.error is None:
            try:
                print(text, end="", file=self._stream, flush=True)
            except OSError as error:
                self.error = error
        return len(text)
