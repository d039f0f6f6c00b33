"""Counts a connected poset, and keeps what tracing back needs of each layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from numpy.typing import NDArray

from jaxdag._core.errors import TooLargeError
from jaxdag._runtime.progress import Meter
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
    def counted(
        cls, elements: Sequence[int], plan: IdealPlan | None, most_ideals: float, meter: Meter
    ) -> Self:
        """`elements` are in the order of the poset for which the plan was made."""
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

        count = plan.log_count(meter, keep)
        volume = Factor.product([count, Factor.of_factorials({len(elements): -1})])
        return cls(list(elements)[:: -1 if plan.core.is_dual else 1], plan, layers, volume)


def bytes_per_ideal(plan: IdealPlan) -> float:
    return _COPIES * (4 * len(plan.masks.unit) + 8 * plan.padded_stages * len(plan.floats.one) + 4)


def rounding_errors(size: int) -> tuple[float, float]:
    """What float64 does to the probability of an order, or of a set of them: relative, absolute.

    Errors in the values and the coordinates are relative, and those of the choices absolute.
    """
    return size**3 * 2.0**-44, size * 2.0**-46
