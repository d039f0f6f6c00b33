"""Large cliques, many separators, and how the work grows, as measured in executed lines."""

import itertools
import random
import sys

import pytest

from jaxdag import mec
from jaxdag._graphs import chordal, clique_forest
from jaxdag.mec.experiments import components
from tests.mec import reference


def executed_lines(call):
    lines = itertools.count()

    def trace(*_):
        next(lines)
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    finally:
        sys.settrace(previous)
    return next(lines)


def with_separators(size, number):
    """Half of the separators have three nodes and half have four, so some are nested."""
    chance = random.Random(0)
    subsets = (list(itertools.combinations(range(size), length)) for length in (3, 4))
    separators = [nodes for some in subsets for nodes in chance.sample(some, number // 2)]
    return reference.crowded_clique(size, separators)


@pytest.mark.parametrize("verb", [mec.count, mec.marginals, mec.Sampler])
def test_a_clique_takes_time_linear_in_its_separators(verb):
    few, many = with_separators(16, 200), with_separators(32, 1600)
    assert executed_lines(lambda: verb(many)) < 10 * executed_lines(lambda: verb(few))


@pytest.mark.parametrize("seed", range(4))
def test_the_trie_finds_what_comparing_all_separators_finds(monkeypatch, seed):
    graph = reference.grown_chordal(150, seed, 0.9) if seed else with_separators(9, 100)
    found = []
    for cost in 0, 10**9:
        monkeypatch.setattr(clique_forest, "_TRIE_COST", cost)
        found.append((mec.count(graph).count, mec.marginals(graph).forward.tolist()))
    assert found[0] == found[1]


def test_a_clique_with_every_subset_as_a_separator():
    subsets = [nodes for k in range(1, 7) for nodes in itertools.combinations(range(7), k)]
    graph = reference.crowded_clique(7, subsets)
    total, shares = mec.count(graph, method="memoised").count, mec.marginals(graph)
    assert mec.count(graph).count == total
    for edge in graph.undirected[::50]:
        share = mec.count(graph, required=[edge]).count / total
        assert shares.edge_probability[edge] == pytest.approx(share, rel=1e-15)


def test_a_sparse_design_stays_exact_however_large(monkeypatch):
    monkeypatch.setattr(components, "_MOST_STEPS", 0)
    assert mec.design(mec.random_chordal(200, 500, key=0)).delta == 0


@pytest.mark.parametrize("size", [30, 31, 70])
def test_masks_of_colours_past_one_word(monkeypatch, size):
    chance = random.Random(size)
    lengths = chance.choices([1, 2, size - 2, size - 1], k=60)
    graph = reference.crowded_clique(size, [chance.sample(range(size), k) for k in lengths])
    by_matrix = mec.count(graph).count
    monkeypatch.setattr(chordal, "_MOST_DENSE", 0)
    assert mec.count(graph).count == by_matrix
