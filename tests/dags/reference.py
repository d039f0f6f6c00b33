"""Brute force over DAGs, and scores straight from their definitions."""

import functools
import itertools
import math
from collections import Counter

import networkx as nx
import numpy as np
from hypothesis import strategies
from scipy import special, stats

from jaxdag import dags


@functools.cache
def all_dags(size):
    """`[dags, child]`: bitmasks of parents."""
    found = set()
    for order in itertools.permutations(range(size)):
        own = {
            node: [sum(1 << p for p in parents) for parents in powerset(order[:place])]
            for place, node in enumerate(order)
        }
        found.update(itertools.product(*(own[node] for node in range(size))))
    return np.array(sorted(found), np.int64).reshape(len(found), size)


def powerset(items):
    return [s for k in range(len(items) + 1) for s in itertools.combinations(items, k)]


def adjacency(parent_sets):
    return parent_sets[:, None, :] >> np.arange(parent_sets.shape[1])[:, None] & 1


def scores_from(table):
    """From `[node, bitmask]`."""
    sets = np.arange(table.shape[1])
    own = [sets[sets >> node & 1 == 0] for node in range(len(table))]
    return dags.Scores.from_arrays(
        range(len(table)), own, [row[s] for row, s in zip(table, own, strict=True)]
    )


def log_weights_of_all(table):
    return table[np.arange(len(table)), all_dags(len(table))].sum(axis=1)


def random_table(size, kind, seed):
    """ "steep" spans thousands of nats, yet leaves many DAGs likely, as real scores do."""
    rng, sets = np.random.default_rng(seed), np.arange(1 << size)
    table = rng.normal(size=(size, 1 << size))
    if kind == "steep":
        links = np.triu(rng.integers(0, 2, (size, size)) * rng.uniform(900, 9000, (size, size)), 1)
        table += (links + links.T) @ (sets >> np.arange(size)[:, None] & 1) - 20_000
    if kind == "zeros":
        is_zero = rng.random(table.shape) < 0.4
        is_zero[np.arange(size), (1 << np.arange(size)) - 1] = False  # one DAG always remains
        table[is_zero] = -np.inf
    if kind == "sparse":
        table -= 9.0 * np.bitwise_count(sets)
    return table


KINDS = ("flat", "steep", "zeros", "sparse")
tables = strategies.builds(
    random_table,
    strategies.integers(1, 5),
    strategies.sampled_from(KINDS),
    strategies.integers(0, 2**32),
)


def assert_distribution(drawn, log_weights):
    """`log_weights` are those of `all_dags`."""
    every = all_dags(len(drawn.labels))
    chances = special.softmax(log_weights)
    seen = Counter(map(bytes, drawn.packed[..., 0]))
    observed = np.array([seen[bytes(row)] for row in every.astype(np.uint8)])
    assert observed[chances > 0].sum() == len(drawn)
    expected = chances * len(drawn)
    rare = expected < 5
    assert stats.binom.sf(observed[rare].sum() - 1, len(drawn), chances[rare].sum()) > 1e-4
    if (~rare).sum() > 1:
        scaled = expected[~rare] * observed[~rare].sum() / expected[~rare].sum()
        assert stats.chisquare(observed[~rare], scaled).pvalue > 1e-4


def assert_acyclic(matrix):
    assert nx.is_directed_acyclic_graph(nx.from_numpy_array(matrix, create_using=nx.DiGraph))


def discrete_score(rows, node, parents, name, ess=1.0):
    states = len(set(rows[:, node]))
    possible = math.prod(len(set(rows[:, parent])) for parent in parents)
    margins = Counter(map(tuple, rows[:, list(parents)].tolist()))
    cells = Counter(map(tuple, rows[:, [*parents, node]].tolist()))
    if name == "bic":
        fit = math.fsum(n * math.log(n / margins[cell[:-1]]) for cell, n in cells.items())
        return fit - math.log(len(rows)) / 2 * possible * (states - 1)
    share = 1 if name == "k2" else ess / (possible * states)
    return math.fsum(
        [math.lgamma(n + share) - math.lgamma(share) for n in cells.values()]
        + [math.lgamma(share * states) - math.lgamma(n + share * states) for n in margins.values()]
    )


def bge_of_columns(rows, columns, mean, ess=1.0):
    """Each row's predictive density given those before it is Student's."""
    if not columns:
        return 0.0
    mean, weight, freedom = mean[columns], ess, ess + 2
    scatter, total = ess * ess / (ess + 1) * np.eye(len(columns)), 0.0
    for row in rows[:, columns]:
        shape = scatter * (weight + 1) / (weight * freedom)
        total += stats.multivariate_t(mean, shape, freedom).logpdf(row)
        scatter = scatter + weight / (weight + 1) * np.outer(row - mean, row - mean)
        mean, weight, freedom = (weight * mean + row) / (weight + 1), weight + 1, freedom + 1
    return total


def simulated_rows(size, rows, seed):
    """Each column copies an earlier one or two, with noise."""
    rng = np.random.default_rng(seed)
    data = rng.integers(0, 3, (rows, size))
    for column in range(1, size):
        copied = data[:, rng.integers(column, size=rng.integers(1, 3))].sum(axis=1) % 3
        data[:, column] = np.where(rng.random(rows) < 0.5, copied, data[:, column])
    return data
