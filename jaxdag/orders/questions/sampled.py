"""Answers from independent replicas, with a bound that adapts to their variance."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._graphs.edges import is_first_of_run
from jaxdag._numerics.mean_bounds import MeanBounds, Moments
from jaxdag._runtime import placement, progress
from jaxdag._runtime.hardware import Cost
from jaxdag._runtime.records import Record
from jaxdag._runtime.run import Run
from jaxdag.orders.questions.question import Answer, Question
from jaxdag.orders.questions.replicas import Replicas

_MEANS_AT_ONCE, _MOST_BATCHES_AT_ONCE = 2**25, 64


class SampledAnswers:
    """Each replica's average over its readings lies in [0, 1] and has the true mean."""

    def __init__(
        self, question: Question, size: int, replicas: Replicas, bounds: MeanBounds
    ) -> None:
        if replicas.bias > bounds.target / 2:
            raise TooLargeError("error is too small to reach by sampling: raise it")
        self._question, self._size, self._replicas = question, size, replicas
        self._bounds = replace(bounds, delta=replicas.delta_for_ideal_draws(bounds.delta))
        # One tuple, so that Ctrl-C cannot leave half a batch in it.
        self._totals: tuple[int, list[Moments]] = (0, [])

    def result(self, run: Run, rng: np.random.Generator) -> Answer:
        """Draws replicas until the bound is within the target."""
        bounds, replicas = self._bounds, self._replicas
        goal, forecast = (
            bounds.fewest,
            bounds.most if replicas.readings == 1 else 1.3 * bounds.fewest,
        )
        at_once = int(np.clip(_MEANS_AT_ONCE // max(bounds.means, 1), 2, _MOST_BATCHES_AT_ONCE))
        while True:
            while (count := self._totals[0]) < goal:
                progress.expect((max(forecast, goal) - count) * replicas.work)
                self._draw(run, min(math.ceil((goal - count) / replicas.batch), at_once), rng)
            if (error := self._error()) <= bounds.target:
                return self._answer(bounds.target)
            # The error falls at most as fast as 1 / count, so this goal seldom overshoots.
            goal = count * error / bounds.target
            forecast = min(count * (error / bounds.target) ** 1.8, 1.1 * bounds.most)

    def so_far(self) -> Answer | None:
        """Returns the answer of the batches before the first unfinished one, with its own error."""
        return self._answer(self._error()) if self._totals[0] else None

    def _draw(self, run: Run, batches: int, rng: np.random.Generator) -> None:
        def task(_: int, rng: np.random.Generator) -> Record:
            groups = _moments(self._question, self._replicas.draw(rng))
            return tuple(field for group in groups for field in group)

        name = f"replicas from {self._totals[0]}"
        try:
            run.spread(name, task, range(batches), rng, keep=False)
        finally:
            for record in run.finished(name):
                count, totals = self._totals
                groups = [Moments(*record[k : k + 3]) for k in range(0, len(record), 3)]
                summed = list(map(Moments.plus, totals, groups)) if count else groups
                self._totals = count + self._replicas.batch, summed

    def _error(self) -> float:
        count, totals = self._totals
        return min(self._replicas.bias + max(self._bounds.error(own, count) for own in totals), 1)

    def _answer(self, error: float) -> Answer:
        (count, totals), question = self._totals, self._question
        means = (own.sums / (count * own.scale) for own in totals)
        answer = Answer(error, samples=count)
        if question.tables:
            upper = next(means)
            precedence = upper + np.tril(1 - upper.T, -1)
            answer = answer._replace(precedence=precedence, rank_probability=next(means))
        if question.ranks:
            answer = answer._replace(expected_rank=1 + next(means) * max(self._size - 1, 1))
        if question.top is not None:
            answer = answer._replace(top_probability=next(means))
        return answer._replace(pairs=next(means, None))


def _moments(question: Question, positions: NDArray) -> Iterator[Moments]:
    """Yields a group for each part of the question, from `[elements, readings, replicas]`."""
    size, readings, _ = positions.shape
    if question.tables:
        yield _precedence(positions)
        yield _rank_probability(positions)
    if question.ranks:
        yield Moments.of(positions.sum(axis=1), readings * max(size - 1, 1))
    if question.top is not None:
        yield Moments.of((positions < min(question.top, size)).sum(axis=1), readings)
    if question.pairs:
        counts = [(positions[a] < positions[b]).sum(axis=0) for a, b in question.pairs]
        yield Moments.of(np.array(counts), readings)


def _precedence(positions: NDArray) -> Moments:
    """Holds the pairs a < b, and zeros elsewhere."""
    from jaxdag._numerics.pair_counts import precedence_counts  # these import JAX
    from jaxdag._numerics.pair_moments import precedence_moments

    size, readings, _ = positions.shape
    cost = Cost(2e-11 * size * positions.size, launches=size**2 / 1000, tasks=1)
    with placement.placed(placement.choose(cost)):
        if readings > 1:
            sums, squares = precedence_moments(positions)
        else:
            sums = squares = np.triu(precedence_counts(positions[:, 0].astype(np.int16)), 1)
    return Moments(sums, squares, readings)


def _rank_probability(positions: NDArray) -> Moments:
    size, readings, _ = positions.shape
    sums, squares = np.empty((2, size, size), np.int32)
    for element, own in enumerate(positions):
        ranks = np.sort(own.T.copy()).ravel()
        # A replica's equal ranks now form a run, and a run of length c adds c * c.
        is_first = is_first_of_run(ranks)
        is_first[::readings] = True
        firsts = np.flatnonzero(is_first)
        lengths = np.diff(firsts, append=len(ranks))
        sums[element] = np.bincount(ranks, minlength=size)
        squares[element] = np.bincount(ranks[firsts], lengths * lengths, size)
    return Moments(sums, squares, readings)
