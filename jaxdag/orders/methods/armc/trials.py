"""Tests samples of a partition relaxation against the covers that it dropped."""

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._runtime import progress
from jaxdag.orders.factor import Factor
from jaxdag.orders.methods.armc.points import joined
from jaxdag.orders.relaxations.pieces import Pieces

_FEWEST_LANES, MOST_LANES = 256, 16_384


def trial_seconds(poset: Dag) -> float:
    """Returns a rough fit to the time of one trial on the host."""
    return 1.7e-8 * len(poset)


class Trials:
    """Counts the pieces. A trial then draws one piece after another, until a cover fails."""

    def __init__(self, planned: Pieces) -> None:
        components, covers = list(planned.with_tables()), planned.poset.edges
        self.volume = Factor.product(component.volume for component in components)
        self.tables, self.pieces = joined(components)
        piece_of = np.zeros(len(planned.poset), np.intp)
        for index, piece in enumerate(self.pieces):
            piece_of[piece.elements] = index
        self.dropped = covers[piece_of[covers[:, 0]] != piece_of[covers[:, 1]]]

        self._order = _drawing_order(piece_of[self.dropped], np.bincount(piece_of))
        turn_of = np.zeros(len(self.pieces), np.intp)
        turn_of[self._order] = np.arange(len(self._order))
        turns = turn_of[piece_of[self.dropped]].max(axis=1)
        self._tests = [self.dropped[turns == turn].tolist() for turn in range(len(self._order))]
        self._last_turn = np.full(len(planned.poset), -1)
        np.maximum.at(self._last_turn, self.dropped, turns[:, None])

    def outcomes(self, wanted: float, rng: np.random.Generator) -> NDArray[np.bool_]:
        """Returns whether each of a batch of samples obeys the dropped covers."""
        lanes = int(min(max(wanted, _FEWEST_LANES), MOST_LANES))
        alive, known = np.arange(lanes), dict[int, NDArray]()
        for turn, (index, tests) in enumerate(zip(self._order, self._tests, strict=True)):
            progress.advance()
            piece = self.pieces[index]
            known |= zip(piece.elements, piece.draw(self.tables, len(alive), rng), strict=True)
            obeys = np.ones(len(alive), bool)
            for lower, upper in tests:
                obeys &= known[lower] <= known[upper]
            if tests:
                alive = alive[kept := np.flatnonzero(obeys)]
                known = {v: x.take(kept) for v, x in known.items() if self._last_turn[v] > turn}
            if not len(alive):
                break
        return np.bincount(alive, minlength=lanes) > 0


def _drawing_order(ends: NDArray[np.intp], sizes: NDArray[np.intp]) -> list[int]:
    """Lists the pieces at the `ends[covers, 2]`. The next one has the most tests for its size."""
    ties = np.zeros((len(sizes),) * 2)
    np.add.at(ties, tuple(ends.T), 1)
    ties += ties.T
    tests, order = 1e-3 * ties.sum(axis=0), list[int]()
    while tests.max() > 0:
        order.append(int(np.argmax(tests / sizes)))
        tests += ties[order[-1]]
        tests[order[-1]] = -np.inf
    return order
