import itertools
import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

from jaxdag.orders import Poset, count, families, marginals, sample
from jaxdag.orders.cuts import CoverGraph
from jaxdag.orders.decomposition import Decomposition, factorial_product
from tests.reference import count_by_recursion, dags


@given(dags())
def test_parts_multiply_to_the_count_and_split_no_further(graph):
    tree = Decomposition(Poset.from_networkx(graph).dag)
    product = factorial_product(tree.factorials)
    for part, copies in tree.parts.items():
        covers = nx.DiGraph(dict(enumerate(part)))
        comparable = nx.transitive_closure(covers).to_undirected()
        assert nx.is_connected(comparable)
        assert nx.is_connected(nx.complement(comparable))
        product *= count_by_recursion(covers) ** len(copies)
    assert product == count_by_recursion(graph)


def nested(levels, seed, pieces=("one", "two", "fence")):
    """A poset that gains a small piece at each level, and its count."""
    rng, edges, lowest, highest, size, total = np.random.default_rng(seed), [], [0], [0], 1, 1
    for level in range(levels):
        piece, first = pieces[rng.integers(len(pieces))], size
        size += {"one": 1, "two": 2, "fence": 4}[piece]
        low = high = list(range(first, size))
        if piece == "fence":
            low, high = low[:2], low[2:]
            edges += [(low[0], high[0]), (low[1], high[0]), (low[1], high[1])]
        total *= {"one": 1, "two": 2, "fence": 5}[piece]
        if level % 2:
            lowest, highest, total = lowest + low, highest + high, total * math.comb(size, first)
        elif rng.random() < 0.5:
            edges += itertools.product(high, lowest)
            lowest = low
        else:
            edges += itertools.product(highest, low)
            highest = high
    return Poset.from_edges(edges, rng.permutation(size).tolist()), total


@pytest.mark.parametrize("seed", range(12))
def test_nested_posets_are_counted_and_sampled(seed):
    poset, expected = nested(150, seed)
    assert count(poset, integer=True).count == expected
    ranks, (lower, upper) = sample(poset, 5, key=0).ranks, np.array(poset.order)[poset.dag.edges].T
    assert (ranks[:, lower] < ranks[:, upper]).all()


def test_samples_of_a_nested_poset_have_its_exact_marginals():
    poset, _ = nested(24, 1, ["one", "two"])
    exact, ranks = marginals(poset, method="exact"), sample(poset, 40_000, key=0).ranks
    frequencies = (ranks[:, :, None] < ranks[:, None]).mean(axis=0)
    assert frequencies == pytest.approx(exact.precedence, abs=0.012)
    assert ranks.mean(axis=0) == pytest.approx(exact.expected_rank, abs=0.2)


def test_the_work_for_deep_nesting_is_nearly_linear(monkeypatch):
    class Counted(list):
        def __getitem__(self, index):
            next(reads)
            return super().__getitem__(index)

    def build(self, covers, original=CoverGraph.__init__):
        original(self, covers)
        self._below = Counted(self._below)

    monkeypatch.setattr(CoverGraph, "__init__", build)
    work = []
    for levels in 500, 2000:
        reads = itertools.count()
        Decomposition(nested(levels, 0)[0].dag)
        work.append(next(reads))
    assert work[1] < 5 * work[0]


def test_one_preference_among_many():
    assert count(Poset.from_edges([(0, 1)], range(20))).count == math.factorial(20) // 2


def test_long_and_deeply_nested_posets():
    assert count(families.chain(50_000)).count == 1
    comb = [(i, head) for i in range(5000) for head in (i + 1, -i - 1)]
    assert count(comb).count == math.prod(range(2, 10_001, 2))


def test_a_long_integer_prints():
    result = count(families.antichain(3000))
    assert result.count == math.factorial(3000)
    assert len(result.digits) == 9131
    assert result.digits.startswith("414935960343785")
    assert len(repr(result)) < 100
