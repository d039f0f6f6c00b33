"""Count and sample linear extensions, DAGs and Markov equivalence classes."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from jaxdag._errors import (
    CycleError,
    InputError,
    Interrupted,
    JaxdagError,
    TimeLimitError,
    TooLargeError,
)
from jaxdag._notes import InputNote
from jaxdag._results import Count, TpaRuns, Work
from jaxdag._runtime.hosts import distributed
from jaxdag._runtime.placement import use_device

if TYPE_CHECKING:
    from jaxdag import dags, io, mec, orders

__all__ = [
    "Count",
    "CycleError",
    "InputError",
    "InputNote",
    "Interrupted",
    "JaxdagError",
    "TimeLimitError",
    "TooLargeError",
    "TpaRuns",
    "Work",
    "dags",
    "distributed",
    "io",
    "mec",
    "orders",
    "use_device",
]


def __getattr__(name: str) -> ModuleType:
    """Each family loads on first use, since importing one takes longer than a small count."""
    if name in ("dags", "io", "mec", "mixing", "orders", "plot"):
        return importlib.import_module(f"jaxdag.{name}")
    raise AttributeError(f"module 'jaxdag' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
