"""The errors that jaxdag raises on purpose."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

_LABELS_SHOWN = 30


class JaxdagError(Exception):
    """The base class of all of jaxdag's own errors."""


class InputError(JaxdagError, ValueError):
    """A graph, file or argument is not valid."""


class CycleError(InputError):
    """The relations contradict each other. `cycle` holds the labels on one directed cycle."""

    def __init__(self, cycle: Sequence[Hashable]) -> None:
        self.cycle = tuple(cycle)
        super().__init__(self.cycle)

    def __str__(self) -> str:
        return f"the relations form a cycle: {cycle_text(self.cycle, ' -> ')}"


def cycle_text(cycle: Sequence[Hashable], link: str) -> str:
    names = [str(label) for label in cycle[:_LABELS_SHOWN]]
    if hidden := len(cycle) - len(names):
        names.append(f"({hidden} more)")
    return link.join([*names, names[0]])


class TooLargeError(JaxdagError):
    """The job is valid, but past a limit of the chosen method."""


class TimeLimitError(JaxdagError):
    """The time limit passed before the answer had the guarantee that was asked for."""

    partial: Any = None
    """The result so far, where the job has one. It is valid, but wider than was asked for."""


class Interrupted(KeyboardInterrupt):
    """The user pressed Ctrl-C. The result so far is in `partial`."""

    partial: Any = None


@contextmanager
def with_partial(so_far: Callable[[], Any]) -> Iterator[None]:
    """Hands the result so far to whoever catches the end of the time or a Ctrl-C."""
    try:
        yield
    except (TimeLimitError, KeyboardInterrupt) as stop:
        error = stop if isinstance(stop, TimeLimitError) else Interrupted()
        error.partial = so_far()
        raise error from None
