"""Counts a connected poset, and keeps what tracing back needs of each layer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._numerics.extended import ROUNDING
from jaxdag.orders.exact.chains import MOST_CHAINS
from jaxdag.orders.exact.ideals import IdealPlan
from jaxdag.orders.exact.layer import Layer
from jaxdag.orders.factor import Factor

_COPIES = 2.5  # the tables are held by layer, joined, and on the device, though never all at once


class KeptLayer(NamedTuple):
    below: NDArray
    value: NDArray
    free: NDArray


@dataclass(frozen=True)
class Component:
    elements: list[int]
    """The caller's numbers for the elements of `plan.core.source`."""
    plan: IdealPlan | None
    """None for a lone element."""
    layers: list[KeptLayer]
    volume: Factor

    @classmethod
    def counted(cls, elements: Sequence[int], plan: IdealPlan | None, most_ideals: float) -> Self:
        """Runs the sweep. `elements` are in the order of the poset for which the plan was made."""
        if plan is None:
            return cls(list(elements), None, [], Factor.around([]))
        layers: list[KeptLayer] = []
        room = most_ideals

        def keep(layer: Layer) -> None:
            nonlocal room
            if (room := room - len(layer.mask)) < 0:
                raise TooLargeError("the tables for sampling do not fit in the memory limit")
            value = layer.value[1:, : plan.core.stages].copy()
            free = plan.masks.high_leaves_free(layer.mask[1:])
            layers.append(KeptLayer(layer.below[1:].copy(), value, free))

        count = plan.log_count(keep)
        volume = Factor.product([count, Factor.of_factorials({len(elements): -1})])
        return cls(list(elements)[:: -1 if plan.core.is_dual else 1], plan, layers, volume)

    def move_layers(self, joint: tuple[NDArray, ...], first: int) -> int:
        """Moves the layers into a joint table from index `first`, and returns the index after."""
        below, value, free = joint
        previous = first
        while self.layers:
            layer = self.layers.pop(0)
            rows = slice(first, first + len(layer.below))
            shifted = np.where(layer.below > 0, layer.below + np.int32(previous - 1), 0)
            below[rows, : shifted.shape[1]] = shifted
            value[rows, : layer.value.shape[1]], free[rows] = layer.value, layer.free
            previous, first = first, rows.stop
        return first


def bytes_per_ideal(plan: IdealPlan) -> float:
    return _COPIES * (4 * len(plan.masks.unit) + 8 * plan.padded_stages * len(plan.floats.one) + 4)


def rounding_errors(size: int) -> tuple[float, float]:
    """Bounds the error in the chance that a traced point obeys some relations: relative, absolute.

    docs/exact-counting.md derives both.
    """
    relative = 16 * (size + 1) ** 3 + 2.02 * size * (MOST_CHAINS + 2)
    return math.expm1(1.01 * relative * ROUNDING), size * (3 * MOST_CHAINS + 4) * ROUNDING
