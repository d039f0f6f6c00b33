"""Prints results and errors."""

import json
import math
import sys
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag import Count, InputNote, Interrupted, TimeLimitError
from jaxdag._text import printable

BAD_INPUT, OUT_OF_TIME, INTERRUPTED = 2, 3, 130

_EDGES_PER_WRITE, _LONGEST_ERROR = 2**18, 2000


def exit_status(error: BaseException) -> int:
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED
    return OUT_OF_TIME if isinstance(error, TimeLimitError) else BAD_INPUT


@contextmanager
def reporting_partial(report: Callable[[Any], object]) -> Iterator[None]:
    """Reports the partial result of a job that its time limit or Ctrl-C stops, if it has one."""
    try:
        yield
    except (TimeLimitError, Interrupted) as stop:
        if stop.partial is not None:
            report(stop.partial)
        raise


def print_error(message: str) -> None:
    print_note(f"error: {message[:_LONGEST_ERROR]}")


def print_note(message: str) -> None:
    with suppress(OSError):  # there is nowhere to report it, and the results may still get out
        print(f"jaxdag: {printable(message)}", file=sys.stderr, flush=True)


@contextmanager
def printing_notes() -> Iterator[None]:
    """Prints the library's notes, and any other warning, without a place in the source."""
    with warnings.catch_warnings(action="always", category=InputNote):
        warnings.showwarning = lambda message, *_, **__: print_note(str(message))
        yield


def print_json(value: object) -> None:
    print(json.dumps(value), flush=True)


def print_lines(lines: Iterable[str]) -> None:
    print("\n".join(map(printable, lines)), flush=True)


def print_fields(title: str, fields: Mapping[str, str]) -> None:
    print_lines([title, *(f"  {key:<9} {value}" for key, value in fields.items())])


def probability_lines(edges: Iterable[tuple[Hashable, Hashable, float]]) -> list[str]:
    return ["probability  edge", *(f"{p:11.6f}  {a} -> {b}" for a, b, p in edges)]


def count_as_json(result: Count) -> dict[str, object]:
    """JSON has no -inf, so the logarithms of 0 are null."""
    logs = {key: getattr(result, key) for key in ("log_count", "log_lower", "log_upper")}
    finite = {key: log if math.isfinite(log) else None for key, log in logs.items()}
    return finite | {"count": result.digits, "method": result.method}


def exact_count_fields(result: Count, is_whole: bool = True) -> dict[str, str]:
    hint = " (--integer gives all digits)" if is_whole else ""
    count = result.digits or f"about {scientific(result.log_count, 5)}{hint}"
    return {"count": count, "ln count": f"{result.log_count:.6f}"}


def estimate_fields(name: str, log_value: float, result: Any) -> dict[str, str]:
    """Describes a result that has the bounds, the accuracy and the seed of a `Count`."""
    decimals = 3 + max(0, -math.floor(math.log10(min(result.epsilon, 1) or 1)) - 1)
    scale = 10**decimals
    lower, upper = math.floor(result.log_lower * scale), math.ceil(result.log_upper * scale)
    estimate = {
        name: f"about {scientific(log_value, decimals - 1)}",
        f"ln {name}": f"{log_value:.{decimals}f}",
    }
    if result.wider_than_asked:
        estimate = {"stopped": "early, so the interval is wider than asked for"}
    return estimate | {
        "interval": f"[{lower / scale:.{decimals}f}, {upper / scale:.{decimals}f}] "
        f"for ln {name}, failing with probability at most {result.delta:g}",
        "method": f"{result.method}, seed {result.seed}",
    }


def scientific(log_value: float, decimals: int) -> str:
    exponent, fraction = divmod(log_value / math.log(10), 1)
    mantissa, carry = f"{10**fraction:.{decimals}e}".split("e")
    return f"{mantissa}e{int(exponent) + int(carry)}"


class EdgePrinter:
    """Prints a DAG to a line, from the indices of its edges' tails and heads."""

    def __init__(self, labels: Sequence[Hashable], as_json: bool) -> None:
        texts = [json.dumps(label) if as_json else printable(str(label)) for label in labels]
        tail, head = (", [{}, ", "{}]") if as_json else (", {} -> ", "{}")
        self._tails, self._heads = (
            np.array(list(map(f.format, texts)), object) for f in (tail, head)
        )
        self._around = ("[", "]\n") if as_json else ("", "\n")
        self._empty = "" if as_json else "no edges"

    def print_all(self, dags: Iterable[tuple[NDArray, NDArray] | NDArray]) -> None:
        write = sys.stdout.write
        for tails, heads in dags:
            write(self._around[0] + ("" if len(tails) else self._empty))
            for first in range(0, len(tails), _EDGES_PER_WRITE):
                some = slice(first, first + _EDGES_PER_WRITE)
                pieces = np.empty(2 * len(tails[some]), object)
                pieces[0::2], pieces[1::2] = self._tails[tails[some]], self._heads[heads[some]]
                write("".join(pieces.tolist())[0 if first else 2 :])
            write(self._around[1])
        sys.stdout.flush()
