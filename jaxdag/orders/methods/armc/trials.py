"""Tests samples of a partition relaxation against the relations that it dropped."""

from collections.abc import Iterator, Sequence

import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxdag._numerics.random_bits import Stream
from jaxdag._runtime.compiling import compiled
from jaxdag._runtime.shapes import padded
from jaxdag.orders.exact.kept import Component
from jaxdag.orders.methods.armc.points import TraceBack, TraceTables, trace


@compiled()
def _obeys(tables: TraceTables, dropped: Array, stream: Stream) -> Array:
    points = trace(tables, stream)
    return (points[dropped[:, 0]] <= points[dropped[:, 1]]).all(axis=0)


def dropped_covers(components: Sequence[Component], covers: NDArray[np.intp]) -> NDArray[np.intp]:
    owner = {element: index for index, own in enumerate(components) for element in own.elements}
    return covers[[owner[lower] != owner[upper] for lower, upper in covers.tolist()]]


class Trials:
    def __init__(self, components: Sequence[Component], dropped: NDArray[np.intp]) -> None:
        self._sampler = TraceBack(components)
        self._dropped = np.zeros((padded(len(dropped), 128, 4), 2), np.int32)
        self._dropped[: len(dropped)] = self._sampler.row_of[dropped]

    def batches(self, rng: np.random.Generator) -> Iterator[NDArray[np.bool_]]:
        """Yields whether each of a batch of samples obeys the dropped relations.

        The rate of success is unknown, so an accelerator's batches grow with the trials so far.
        """
        trials = 0
        while True:
            stream = self._sampler.new_stream(rng, padded(trials / 2, 1024, 16))
            outcomes = np.asarray(_obeys(self._sampler.tables.here(), self._dropped, stream))
            trials += len(outcomes)
            yield outcomes
