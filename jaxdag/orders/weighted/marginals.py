"""Exact marginals of a Plackett-Luce ranking that obeys a poset, by a pass back over the ideals."""

import math

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._graphs.dag import Dag
from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime import progress
from jaxdag.orders.exact.core import whole_core
from jaxdag.orders.exact.ideals import IdealPlan
from jaxdag.orders.exact.layer import Layer
from jaxdag.orders.weighted.ideals import WeightedPlan

_IDEALS_AT_ONCE = 2**14


def exact_marginals(
    dag: Dag, strengths: NDArray[np.float64], max_seconds: float, max_memory: float
) -> tuple[NDArray, NDArray, float]:
    """Returns P(a before b), P(a has each rank) and a bound on the relative error of both.

    Unrelated parts interleave in a way that depends on their orders, so the sweep runs over the
    whole poset. It raises `TooLargeError` if that is forecast to pass either limit.
    """
    if not (size := len(dag)):
        return np.zeros((0, 0)), np.zeros((0, 0)), 0.0

    def seconds(plan: IdealPlan) -> float:
        if plan.ideals * _bytes_per_ideal(plan) > max_memory:
            return math.inf
        return plan.seconds + 3e-4 * size + 4e-9 * plan.ideals * (len(plan.chains) + 4) ** 2

    core = whole_core(dag.dual, order_twins=False)
    if (plan := WeightedPlan.within(core, strengths, (max_seconds, max_memory), seconds)) is None:
        raise _too_large(size)
    layers = _kept_layers(plan)
    ideals = sum(len(layer.mask) for layer in layers)
    ranks, by_slot = np.zeros((size, size)), np.zeros((size, len(plan.masks.number)))
    progress.expect(ideals)
    chances = np.array([0.0, 1.0])  # that each set of this size is what remains at some moment
    for rank in range(size):
        layer = layers.pop()
        chances = _step_back(plan, layer, layers[-1], chances, ranks[:, rank], by_slot)

    precedence = np.empty((size, size))
    for first, chain in zip(plan.masks.first_slot, plan.chains, strict=False):
        beyond = by_slot[:, first + 1 : first + 1 + len(chain)]
        precedence[:, chain] = beyond[:, ::-1].cumsum(axis=1)[:, ::-1]
    np.fill_diagonal(precedence, 0)
    error = 2 * plan.value_error + (2 * ideals + size * (2 * len(plan.chains) + 4)) * ROUNDING
    return precedence[::-1, ::-1], ranks[::-1], 1.01 * error


def _step_back(
    plan: WeightedPlan,
    layer: Layer,
    smaller: Layer,
    chances: NDArray,
    ranks: NDArray,
    by_slot: NDArray,
) -> NDArray:
    """Returns the chances of the smaller sets, and adds those of the steps to the two tables.

    `by_slot[v, slot]` is the chance that v comes next while a chain remains up to that slot.
    """
    following, chains = np.zeros(len(smaller.mask)), len(plan.chains)
    for start in range(1, len(layer.mask), _IDEALS_AT_ONCE):
        rows = slice(start, start + _IDEALS_AT_ONCE)
        below = layer.below[rows, :chains]
        values = smaller.value[below, 0]
        terms = plan.floats.beside(np, values, values.max(axis=1, keepdims=True))
        steps = terms * (chances[rows] / terms.sum(axis=1))[:, None]
        slots = plan.masks.next_slots(layer.mask[rows])[:, :chains]
        row, chain = np.nonzero(below)
        elements = plan.masks.number[slots[row, chain] - 1].astype(np.intp)
        steps = steps[row, chain]
        np.add.at(following, below[row, chain], steps)
        np.add.at(ranks, elements, steps)
        cells = (elements * by_slot.shape[1])[:, None] + slots[row]
        np.add.at(by_slot.reshape(-1), cells.ravel(), steps.repeat(chains))
        progress.advance(len(below))
    return following


def _kept_layers(plan: WeightedPlan) -> list[Layer]:
    layers, room = [], plan.max_memory / _bytes_per_ideal(plan)

    def keep(layer: Layer) -> None:
        nonlocal room
        if (room := room - len(layer.mask)) < 0:
            raise _too_large(plan.core.whole_size)
        layers.append(Layer._make(array.copy() for array in layer))

    plan.log_count(keep)
    return layers


def _bytes_per_ideal(plan: IdealPlan) -> float:
    return 1.5 * (8 * len(plan.masks.guard) + 4 * len(plan.masks.unit) + 24)


def _too_large(size: int) -> TooLargeError:
    return TooLargeError(
        f"exact marginals of {size} elements with strengths do not fit in the memory limit: use "
        "method 'auto', or raise the limit (max_memory, --max-memory)"
    )
