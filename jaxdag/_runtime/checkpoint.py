"""Keeps the finished steps of a run in a file. docs/formats.md describes the format."""

import hashlib
import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path

from jaxdag._errors import InputError
from jaxdag._runtime.files import remove_leftovers, replacing
from jaxdag._runtime.records import Record, decode, encode

VERSION = 2
FIRST_FORMAT = "first format"
"""The record that a file has if it began in an earlier format."""

_OPENING = re.compile(rb"jaxdag checkpoint ([0-9]{1,9}) ([0-9a-f]{64})\n")
_SHORTEST_PAUSE, _PAUSE_PER_SECOND = 1.0, 20  # writing takes at most a twentieth of the time


class Checkpoint:
    """Reads the file if there is one. Nothing is written before the first `put`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self._lock = Path(path), threading.RLock()
        self._next_write, self._is_changed = 0.0, False
        self._timer: threading.Timer | None = None
        try:
            self.records = self._read()
        except OSError as error:
            raise self.refusal(f"cannot be read: {error.strerror}") from None

    def put(self, name: str, record: Record) -> None:
        with self._lock:
            self.records[name], self._is_changed = record, True
            if (pause := self._next_write - time.monotonic()) <= 0:
                self.write()
            elif self._timer is None:  # the next step may be hours away
                self._timer = threading.Timer(pause, self._write_later)
                self._timer.daemon = True
                self._timer.start()

    def write(self) -> None:
        with self._lock:
            if self._timer is not None:
                self._timer.cancel()
                self._timer = None
            if not self._is_changed:
                return
            began, content = time.monotonic(), encode(self.records)
            opening = f"jaxdag checkpoint {VERSION} {hashlib.sha256(content).hexdigest()}\n"
            try:
                if not self._next_write:
                    remove_leftovers(self.path)
                with replacing(self.path) as file:
                    file.writelines([opening.encode(), content])
            except OSError as error:
                raise InputError(f"cannot write {self.path}: {error.strerror}") from None
            ended, self._is_changed = time.monotonic(), False
            self._next_write = ended + max(_SHORTEST_PAUSE, _PAUSE_PER_SECOND * (ended - began))

    def refusal(self, reason: str) -> InputError:
        return InputError(f"the checkpoint {self.path} {reason}. It is left as it is")

    def _write_later(self) -> None:
        with suppress(InputError):  # the next write reports it
            self.write()

    def _read(self) -> dict[str, Record]:
        if not self.path.exists() and self.path.parent.is_dir():
            return {}
        with self.path.open("rb") as file:
            if not (opening := _OPENING.fullmatch(file.readline(100))):
                raise self.refusal("is damaged, or is some other file")
            if not 1 <= (version := int(opening[1])) <= VERSION:
                raise self.refusal(f"has format {version}, and this jaxdag reads 1 to {VERSION}")
            content = file.read()
        try:
            if hashlib.sha256(content).hexdigest() == opening[2].decode():
                # The steps of format 1 keep their meaning; what is still to come draws differently.
                return decode(content) | ({FIRST_FORMAT: (1,)} if version == 1 else {})
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
            pass
        raise self.refusal("is damaged")
