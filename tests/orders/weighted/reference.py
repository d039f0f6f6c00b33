"""Plackett-Luce rankings by brute force."""

import functools
import math
from collections import Counter
from fractions import Fraction

import networkx as nx
import numpy as np
from hypothesis import strategies
from scipy import stats

from tests.reference import dags

# A piece with a least element, a block that follows it, a second block, and a lone element.
MIXED = nx.DiGraph(["ab", "ac", "bd", "cd", "ce", "fh", "gh"])
MIXED_STRENGTHS = dict(zip("abcdefgh", [0.5, 1, 2, 5, 1.5, 0.7, 2, 3], strict=True))


def exact_probability(graph, strengths):
    """Takes each possible next element, in fractions."""

    @functools.cache
    def chance(rest):
        first = (v for v in rest if rest.isdisjoint(graph.pred[v]))
        total = sum(Fraction(strengths[v]) for v in rest)
        return (
            sum(Fraction(strengths[v]) * chance(rest - {v}) for v in first) / total if rest else 1
        )

    return Fraction(chance(frozenset(graph)))


def exact_log(graph, strengths):
    chance = exact_probability(graph, strengths)
    shift = chance.denominator.bit_length() - chance.numerator.bit_length()
    return math.log(chance * 2**shift) - shift * math.log(2)


def conditional_law(graph, strengths):
    """The probability of each ranking, given that it obeys the graph."""
    chances = {}
    for order in nx.all_topological_sorts(graph):
        own = np.array([strengths[v] for v in order], float)
        chances[tuple(order)] = np.prod(own / own[::-1].cumsum()[::-1])
    total = sum(chances.values())
    return {order: chance / total for order, chance in chances.items()}


def assert_follows(drawn, law):
    """A chi-squared test, with the rare orders pooled."""
    seen, samples = Counter(drawn), len(drawn)
    assert set(seen) <= set(law)
    common = sorted(law, key=law.get, reverse=True)
    common = [order for order in common if law[order] * samples > 10][:-1]
    observed, expected = [seen[o] for o in common], [law[o] * samples for o in common]
    pooled = [*observed, samples - sum(observed)], [*expected, samples - sum(expected)]
    assert stats.chisquare(*pooled).pvalue > 1e-3


@strategies.composite
def weighted_dags(draw, most=8):
    graph, spread = draw(dags(most)), draw(strategies.sampled_from([0.5, 3, 30]))
    logs = np.random.default_rng(draw(strategies.integers(0, 999))).normal(0, spread, len(graph))
    return graph, dict(zip(graph, np.exp(logs).tolist(), strict=True))
