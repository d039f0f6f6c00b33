"""Checks of the arguments that users pass."""

import math
from numbers import Integral, Real
from typing import Any, get_args

from jaxdag._errors import InputError


def require_choice(name: str, value: object, choices: Any) -> None:
    """`choices` is a `Literal`, or a table whose keys are the choices."""
    names = get_args(choices) or tuple(choices)
    if value not in names:
        raise InputError(f"{name} must be one of {', '.join(names)}, got {value!r}")


def require_fraction(name: str, value: Any) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(f"{name} must lie strictly between 0 and 1, got {value!r}")


def require_positive(name: str, value: Any) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise InputError(f"{name} must be a finite number above 0, got {value!r}")


def require_whole(name: str, value: Any, least: int) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise InputError(f"{name} must be a whole number from {least} up, got {value!r}")
