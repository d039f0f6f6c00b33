import math
from unittest import mock

import jax
import networkx as nx
import pytest
from hypothesis import given, settings, strategies

from jaxdag import CycleError, InputError, JaxdagError, TooLargeError
from jaxdag.orders import Failure, count, count_many, families
from jaxdag.orders.exact import batches
from tests.reference import FIGURE_3_1, count_by_recursion, dags


@settings(max_examples=15)
@given(strategies.lists(dags(11), min_size=12, max_size=30))
def test_agrees_with_plain_recursion(graphs):
    with mock.patch.multiple(batches, _FEWEST_POSETS=8, _FEWEST_ELEMENTS=1):
        counts = [result.count for result in count_many(graphs)]
    assert counts == list(map(count_by_recursion, graphs))


def test_mixed_sizes_on_the_device_in_few_programs(monkeypatch, caplog):
    monkeypatch.setattr(batches, "_FEWEST_POSETS", 8)
    monkeypatch.setattr(batches, "_POSETS_AT_ONCE", 7)
    posets = [families.random_dag(14 + key % 17, 2 + key % 4, key=key) for key in range(150)]
    jax.clear_caches()
    with caplog.at_level("DEBUG", logger="jax"):
        results = count_many(iter(posets))
    assert 1 <= caplog.text.count("Finished XLA compilation") <= 4
    assert [result.count for result in results] == [count(poset).count for poset in posets]


def test_a_bad_poset_loses_no_other_result():
    posets = [FIGURE_3_1] * 10 + [[(1, 2), (2, 1)], "nonsense", families.grid(20, 20), []]
    *good, cycle, nonsense, large, empty = count_many(posets, method="exact")
    assert [result.count for result in (*good, empty)] == [7] * 10 + [1]
    assert all(isinstance(result, Failure) for result in (cycle, nonsense, large))
    failures = [(result.position, type(result.error)) for result in (cycle, nonsense, large)]
    assert failures == [(10, CycleError), (11, InputError), (12, TooLargeError)]
    with pytest.raises(JaxdagError, match="poset 10: .* 1 -> 2 -> 1"):
        _ = cycle.log_count


def test_each_estimate_has_its_own_seed():
    cube = families.boolean_lattice(7)
    results = count_many([cube, FIGURE_3_1, cube], key=5, epsilon=0.3)
    assert [result.method for result in results] == ["anneal", "exact", "anneal"]
    assert results[0].log_count != results[2].log_count
    assert results[2] == count(cube, key=7, epsilon=0.3)


def test_orders_summed_over_all_dags():
    pairs = list(nx.complete_graph(4, nx.DiGraph).edges)
    subsets = ([edge for i, edge in enumerate(pairs) if bits >> i & 1] for bits in range(2**12))
    results = count_many(
        {v: [b for a, b in edges if a == v] for v in range(4)} for edges in subsets
    )
    counts = [result.count for result in results if not isinstance(result, Failure)]
    assert (len(counts), sum(counts)) == (543, math.factorial(4) * 2**6)


def test_bad_calls():
    assert count_many([]) == []
    with pytest.raises(InputError, match="several posets"):
        count_many(nx.DiGraph(FIGURE_3_1))
    with pytest.raises(InputError, match="epsilon"):
        count_many([], epsilon=0)
