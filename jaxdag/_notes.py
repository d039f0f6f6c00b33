"""Notes on what jaxdag did with an input. The command line prints them on stderr."""

import warnings


class InputNote(UserWarning):
    """The input was valid, but part of it was left out or treated specially."""


def note(message: str) -> None:
    warnings.warn(message, InputNote, stacklevel=2)
