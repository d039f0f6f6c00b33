"""Collects the notes that a reader gives."""

import warnings
from contextlib import contextmanager


@contextmanager
def notes():
    found = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield found
    found += [str(warning.message) for warning in caught]
