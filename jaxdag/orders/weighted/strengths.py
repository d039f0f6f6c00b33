"""Checks the strengths that a user gives, and puts them in the order of a poset's nodes."""

import math
from collections.abc import Hashable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxdag._errors import InputError, TooLargeError
from jaxdag._graphs.labels import listed
from jaxdag.io.tables.cells import is_null
from jaxdag.orders.poset import Poset

Strengths: TypeAlias = "Mapping[Any, float] | ArrayLike"

_WIDEST_SPAN = 1e250  # sums, quotients and times stay far from overflow


def strengths_of_nodes(poset: Poset, strengths: Strengths) -> NDArray[np.float64]:
    """Returns a strength for each node of `poset.dag`, scaled by a power of 2 to at most 1.

    `strengths` is a dict or a pandas series by label, or a list in the order of `poset.labels`.
    """
    by_label, known = _by_label(strengths, poset.labels), set(poset.labels)
    if unknown := [label for label in by_label if label not in known]:
        raise InputError(
            f"the poset has no element {listed(unknown)}, for which a strength is given; "
            "an element in no relation must be listed in the poset on its own"
        )
    if missing := [label for label in poset.labels if label not in by_label]:
        raise InputError(f"no strength is given for {listed(missing)}")
    labels = poset.labels_of_nodes
    values = np.array([_checked(label, by_label[label]) for label in labels], float)
    if not len(values):
        return values
    if values.min() < values.max() / _WIDEST_SPAN:
        raise TooLargeError(
            f"the strengths of {labels[values.argmax()]!r} and {labels[values.argmin()]!r} differ "
            f"by a factor of more than {_WIDEST_SPAN:g}"
        )
    return np.ldexp(values, -math.frexp(values.max())[1])


def _by_label(strengths: Any, labels: tuple[Hashable, ...]) -> dict[Hashable, Any]:
    if isinstance(strengths, Mapping) or (hasattr(strengths, "items") and np.ndim(strengths) == 1):
        found: dict[Hashable, Any] = {}
        for label, value in strengths.items():
            if label in found:
                raise InputError(f"two strengths are given for {label!r}")
            found[label] = value
        return found
    values = np.asarray(strengths, object)
    if values.shape != (len(labels),):
        raise InputError(
            f"strengths must be a dict by label, or a list of {len(labels)} numbers in the order "
            f"of the labels, got {strengths!r:.80}"
        )
    return dict(zip(labels, values, strict=True))


def _checked(label: Hashable, value: Any) -> float:
    if getattr(value, "shape", None) == ():
        value = value.item()
    if is_null(value):
        raise InputError(f"the strength of {label!r} is missing, or not a number")
    is_number = isinstance(value, Real | Decimal) and not isinstance(value, bool)
    if not (is_number and 0 < value <= float(np.finfo(float).max) and float(value) > 0):
        shown = str(value) if is_number else repr(value)
        raise InputError(
            f"the strength of {label!r} must be a finite number above 0, got {shown:.40}"
        )
    return float(value)
