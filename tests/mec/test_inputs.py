"""Long lists of ints take a faster way in, which must read them as any other labels."""

import numpy as np
import pytest

from jaxdag import InputError
from jaxdag._graphs.arcs import Arcs

PAIRS = list(map(tuple, np.random.default_rng(0).integers(150, size=(300, 2)).tolist()))


def assert_read(arcs, pairs):
    labels = list(dict.fromkeys(label for pair in pairs for label in pair))
    assert list(map(repr, arcs.labels)) == list(map(repr, labels))
    assert [(labels[a], labels[b]) for a, b in arcs.pairs()] == list(map(tuple, pairs))


@pytest.mark.parametrize(
    "label", [-7, 2**31 - 1, -(2**31), 2**31, 2**70, 0.5, True, None, "", (), np.int64(999), object]
)
@pytest.mark.parametrize("kind", [tuple, list])
def test_one_unusual_label(label, kind):
    for odd in (label, 3), (3, label):
        pairs = list(map(kind, [(1000, 1001), odd, *PAIRS]))
        assert_read(Arcs.from_edges(pairs), pairs)


@pytest.mark.parametrize("odd", [[(1,), (2, 3, 4)], [frozenset({1, 2})], [{1, 2}], [((1, 2),)]])
def test_rows_that_are_no_pairs(odd):
    with pytest.raises(InputError, match="must be a pair"):
        Arcs.from_edges([*PAIRS, *odd, *PAIRS])


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int64, np.uint64])
def test_arrays(dtype):
    array = np.array(PAIRS).astype(dtype)
    assert_read(Arcs.from_numbers(array), array.tolist())
