"""Count, sample and rank the linear extensions of a poset, with proven error bounds."""

import importlib
from types import ModuleType

from jaxdag import dags, io, orders
from jaxdag._core.errors import CycleError, InputError, JaxdagError, TimeLimitError, TooLargeError
from jaxdag._core.results import Count, TpaRuns, Work

__all__ = [
    "Count",
    "CycleError",
    "InputError",
    "JaxdagError",
    "TimeLimitError",
    "TooLargeError",
    "TpaRuns",
    "Work",
    "dags",
    "io",
    "orders",
]


def __getattr__(name: str) -> ModuleType:
    """`mixing` imports JAX, and `plot` matplotlib, so they load on first use."""
    if name in ("mixing", "plot"):
        return importlib.import_module(f"jaxdag.{name}")
    raise AttributeError(f"module 'jaxdag' has no attribute {name!r}")
