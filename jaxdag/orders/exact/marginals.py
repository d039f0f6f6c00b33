"""Exact precedence and rank probabilities of a connected poset; see docs/exact-counting.md.

The sweep runs from both ends. At any point of an extension, the past is an ideal of the core with
j high leaves, and the future its complement with i low leaves. Which leaves those are depends, for
the high ones, on the past alone, and for the low ones on the future alone.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._graphs.dag import Dag
from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime import progress
from jaxdag.orders.exact.core import candidate_cores, whole_core
from jaxdag.orders.exact.ideals import IdealPlan, best_plan
from jaxdag.orders.exact.layer import Layer
from jaxdag.orders.exact.masks import encode
from jaxdag.orders.factor import log_factorials

_CELLS_PER_CHUNK = 2**17
_LOG_OF_UNIT = 490  # `Plain` numbers are held times 2 ** 700


class _Layer(NamedTuple):
    """One size of ideals in one direction. Row 0 is no ideal."""

    mask: NDArray
    below: NDArray
    log_value: NDArray  # [ideals, stages]
    is_free: NDArray  # [ideals, kinds of high leaf]
    waiting: NDArray  # [ideals, stages, kinds], the chance that such a leaf is not yet placed


def plan_for(part: Dag, max_seconds: float, max_memory: float) -> IdealPlan | None:
    def seconds(plan: IdealPlan) -> float:
        if plan.ideals * _bytes_per_ideal(plan) > max_memory:
            return math.inf
        high, low = _sides(plan)
        moves = len(plan.chains) / 2.5
        nanoseconds = moves * (150 + 8 * high[0] * low[0] + 6 * (math.prod(high) + math.prod(low)))
        return 2 * plan.seconds + 1e-9 * plan.ideals * nanoseconds

    return best_plan([*candidate_cores(part), whole_core(part)], max_seconds, max_memory, seconds)


def _sides(plan: IdealPlan) -> list[tuple[int, int]]:
    """Returns the stages and the kinds of leaf, upwards and downwards."""
    return [
        (leaves.total() + 1, len(leaves))
        for leaves in (plan.core.high_leaves, plan.core.low_leaves)
    ]


def _bytes_per_ideal(plan: IdealPlan) -> float:
    high, low = _sides(plan)
    tables = 2 * (8 * len(plan.masks.guard) + 4 * len(plan.masks.unit)) + 8 * (high[0] + low[0])
    return tables + 8 * math.prod(high) + 32 * math.prod(low) * plan.widest / plan.ideals


def _rounding_error(plan: IdealPlan, ideals: int) -> float:
    """Bounds the relative error of the ranks, and the absolute error of the precedences."""
    size, chains = plan.core.whole_size, len(plan.chains)
    largest_log = math.lgamma(size + 1) + size
    of_a_log = plan.value_error + 7 * (largest_log + _LOG_OF_UNIT) * ROUNDING
    of_a_chance = 3 * of_a_log + (31 * largest_log + 4) * ROUNDING
    of_waiting = 2 * of_a_log + size * (4 * largest_log + chains + 8) * ROUNDING
    return 1.01 * (of_a_chance + 2 * of_waiting + (2 * ideals + 6 * size + 8) * ROUNDING)


def exact_marginals(plan: IdealPlan) -> tuple[NDArray, NDArray, float]:
    """Returns P(a before b), P(a has each rank) and their error, for the poset of the plan."""
    core, last = plan.core, len(plan.core.dag) - 1
    mirror, chains = core.mirrored(), [[last - v for v in chain[::-1]] for chain in plan.chains]
    downwards = replace(plan, core=mirror, chains=chains, masks=encode(mirror, chains))
    pasts = list(_layers(plan))
    error = _rounding_error(plan, sum(len(past.mask) for past in pasts))
    tally = _Tally(plan, pasts[-1].log_value[1, -1])
    futures = _layers(downwards)
    for size in reversed(range(last + 2)):
        future, past = next(futures), pasts.pop()
        if size > last:  # both sweeps are done
            progress.expect_items(round(plan.ideals))
        # A complement's mask is the full mask minus the ideal's, so the two sort in opposite order.
        match = np.empty(len(past.mask) - 1, np.intp)
        match[np.lexsort(past.mask[1:].T)] = 1 + np.lexsort(future.mask[1:].T)[::-1]
        step = max(_CELLS_PER_CHUNK // (core.stages * mirror.stages), 1)
        for first in range(0, len(match), step):
            others = match[first : first + step]
            here = _Layer(*(array[1 + first : 1 + first + step] for array in past))
            tally.add(size, pasts[-1] if size else None, here, _Layer(*(a[others] for a in future)))
            progress.advance()
            progress.tick(len(others))
    precedence, ranks = tally.by_element()
    if core.is_dual:
        return precedence.T[::-1, ::-1], ranks[::-1, ::-1], error
    return precedence, ranks, error


def _layers(plan: IdealPlan) -> Iterator[_Layer]:
    masks, stages, kinds = plan.masks, np.arange(plan.core.stages), len(plan.core.high_leaves)
    swept, room = [], 2 * plan.max_memory / _bytes_per_ideal(plan)

    def keep(layer: Layer) -> None:
        nonlocal room
        if (room := room - len(layer.mask)) < 0:
            raise TooLargeError("the tables for exact marginals do not fit in the memory limit")
        log_value = plan.floats.logs(layer.value[:, : len(stages)])
        swept.append((layer.mask.copy(), layer.below.copy(), log_value))

    plan.log_count(keep)
    previous = None
    for size in range(len(swept)):
        mask, below, log_value = swept.pop(0)
        is_free = masks.contains(mask[:, None], masks.high_needs[:kinds])
        waiting = np.full((*log_value.shape, kinds), float(size == 0))
        if previous is not None and kinds:
            # Each term of the recurrence, over the sum, is the chance that it was the last step.
            lengths = masks.load(mask, size)[:, None] + stages
            log_sum = np.where(np.isfinite(log_value), log_value, np.inf) + np.log(lengths)
            for parents in below.T:
                rows = np.flatnonzero(parents)
                chance = np.exp(previous.log_value[parents[rows]] - log_sum[rows])
                waiting[rows] += chance[..., None] * previous.waiting[parents[rows]]
            choices = np.maximum(masks.high_leaves_free(mask)[:, None] - stages[:-1], 0)
            each = np.exp(log_value[:, :-1] - log_sum[:, 1:])
            spared = each[..., None] * np.maximum(choices[..., None] - is_free[:, None], 0)
            for stage in stages[:-1]:
                waiting[:, stage + 1] += spared[:, stage] * waiting[:, stage]
        previous = _Layer(mask, below, log_value, is_free, waiting)
        yield previous


class _Tally:
    """Sums over the core's elements, then the kinds of low leaf, then those of high leaf."""

    def __init__(self, plan: IdealPlan, log_volume: float) -> None:
        core, size = plan.core, plan.core.whole_size
        self._plan, self._lows = plan, core.low_leaves.total()
        ends = np.cumsum([len(core.dag), len(core.low_leaves), len(core.high_leaves)])
        self._core, self._low, self._high = (
            slice(*own) for own in zip([0, *ends], ends, strict=False)
        )
        log_factorial = log_factorials(size)
        self._log_scale = (
            log_factorial[:-1] + log_factorial[-2::-1] - log_factorial[-1] - log_volume
        )
        # Ranks have a margin on either side, for states that place no leaf.
        self._ranks = np.zeros((ends[-1], size + 2))
        self._before = np.zeros((ends[-1], ends[-1]))
        self._next_slots = np.zeros((ends[0], sum(map(len, plan.chains)) + len(plan.masks.unit)))

    def add(self, size: int, earlier: _Layer | None, past: _Layer, future: _Layer) -> None:
        if earlier is not None:
            self._add_core_steps(size, earlier, past, future)
        if past.is_free.size:
            chance = self._chance(size, past.log_value, future.log_value)
            leaving = past.waiting * past.is_free[:, None]
            by_future = leaving.swapaxes(1, 2) @ chance
            self._add_ranks(self._high, size, _sum_over_ideals(leaving, chance))
            self._before[self._high, self._high] += by_future.sum(axis=2).T @ ~past.is_free
            self._before[self._low, self._high] += (by_future @ future.waiting).sum(axis=0).T
        if future.is_free.size:
            chance = self._chance(size - 1, past.log_value, future.log_value).swapaxes(1, 2)
            leaving = future.waiting * future.is_free[:, None]
            self._add_ranks(self._low, size - 1, _sum_over_ideals(leaving, chance).swapaxes(1, 2))
            mass = (chance.sum(axis=2)[:, None] @ leaving)[:, 0]
            self._before[self._low, self._low] += ~future.is_free.T @ mass

    def _add_core_steps(self, size: int, earlier: _Layer, past: _Layer, future: _Layer) -> None:
        masks = self._plan.masks
        all_slots = masks.next_slots(past.mask)
        for chain, all_parents in enumerate(past.below.T):
            if not len(rows := np.flatnonzero(all_parents)):
                continue
            parents, slots = all_parents[rows], all_slots[rows]
            chance = self._chance(size - 1, earlier.log_value[parents], future.log_value[rows])
            by_past, by_future = chance.sum(axis=2), chance.sum(axis=1)
            present = np.unique(slots[:, chain])
            elements, is_own = masks.number[present - 1], present[:, None] == slots[:, chain]
            cells = (masks.number[slots[:, chain] - 1][:, None], slots)
            np.add.at(self._next_slots, cells, by_past.sum(axis=1, keepdims=True))
            summed = is_own @ chance.reshape(len(rows), -1)
            self._add_ranks(elements, size - 1, summed.reshape(-1, *chance.shape[1:]))
            high_later = (by_past[:, None] @ earlier.waiting[parents])[:, 0]
            low_earlier = (by_future[:, None] @ future.waiting[rows])[:, 0]
            self._before[elements, self._high] += is_own @ high_later
            self._before[self._low, elements] += (is_own @ low_earlier).T

    def _chance(self, core_before: int, log_past: NDArray, log_future: NDArray) -> NDArray:
        """Returns `[ideals, j, i]`: the probability that the next element comes after these."""
        offsets = np.subtract.outer(np.arange(log_past.shape[1]), np.arange(log_future.shape[1]))
        log_scale = self._log_scale.take(core_before + self._lows + offsets, mode="clip")
        return np.exp(log_past[:, :, None] + log_future[:, None] + log_scale)

    def _add_ranks(self, rows: slice | NDArray, core_before: int, chance: NDArray) -> None:
        count, highs, lows = chance.shape
        sheared = np.zeros((count, highs, highs + lows))
        sheared[..., :lows] = chance[..., ::-1]
        sheared = sheared.reshape(count, -1)[:, : highs * (highs + lows - 1)]
        first = core_before + 1
        self._ranks[rows, first : first + highs + lows - 1] += sheared.reshape(
            count, highs, -1
        ).sum(1)

    def by_element(self) -> tuple[NDArray, NDArray]:
        core, before = self._plan.core, self._before
        for first, chain in zip(self._plan.masks.first_slot, self._plan.chains, strict=False):
            beyond = self._next_slots[:, first + 1 : first + 1 + len(chain)]
            before[chain, self._core] = beyond[:, ::-1].cumsum(axis=1)[:, ::-1].T
        for first, second in [
            (self._low, self._core),
            (self._core, self._high),
            (self._low, self._high),
        ]:
            before[second, first] = 1 - before[first, second].T
        for side in (self._low, self._high):  # two leaves that wait together are exchangeable
            before[side, side] += (1 - before[side, side] - before[side, side].T) / 2
        ranks = self._ranks[:, 1:-1]
        for same in core.twins:
            ranks[same], before[same] = ranks[same].mean(axis=0), before[same].mean(axis=0)
            before[:, same] = before[:, same].mean(axis=1, keepdims=True)
            before[np.ix_(same, same)] = 0.5

        index_of = {node: index for index, node in enumerate(core.kept)}
        low = {covers: self._low.start + k for k, covers in enumerate(core.low_leaves)}
        high = {covers: self._high.start + k for k, covers in enumerate(core.high_leaves)}
        rows = [
            index_of[node]
            if node in index_of
            else (low if core.source[node] else high)[tuple(map(index_of.__getitem__, covers))]
            for node, covers in enumerate(core.source.neighbours)
        ]
        precedence = before[np.ix_(rows, rows)]
        np.fill_diagonal(precedence, 0)
        return precedence, ranks[rows]


def _sum_over_ideals(leaving: NDArray, chance: NDArray) -> NDArray:
    """Contracts `[ideals, a, kinds]` and `[ideals, a, b]` to `[kinds, a, b]`."""
    return (leaving.transpose(1, 2, 0) @ chance.swapaxes(0, 1)).swapaxes(0, 1)
