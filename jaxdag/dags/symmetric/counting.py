"""Computes counts and edge probabilities under symmetric weights."""

import math
from typing import Any

import numpy as np

from jaxdag._errors import InputError, TooLargeError
from jaxdag._numerics.extended import ROUNDING
from jaxdag._results import Count, Work
from jaxdag._runtime import progress
from jaxdag.dags.results import Marginals
from jaxdag.dags.symmetric.layers import Layers
from jaxdag.dags.symmetric.weights import Symmetric

_LONGEST_SECONDS = 1800


def count(weights: Symmetric, integer: bool, cheap_seconds: float) -> Count:
    whole, denominator = (
        _as_fractions(weights) if weights.edges is not None else (weights.integers, 1)
    )
    seconds = math.inf if whole is None else _seconds(weights, whole)
    if weights.edges is None and not integer and seconds > cheap_seconds:
        layers = Layers(weights.nodes, weights.log_weights, weights.log_error)
        work = Work(states=weights.nodes * layers.width)
        return Count.of_rounded(layers.log_total, 0, work, layers.log_total_error)
    if seconds > _LONGEST_SECONDS:
        raise TooLargeError(
            f"this count needs exact integers, and about {seconds / 3600:.1g} hours"
        )
    total = _exact(weights, whole or [])
    if weights.is_whole:
        return Count.of_integer(total)
    logs = [math.log(total), -weights.nodes * math.log(denominator)]
    error = 5 * ROUNDING * (weights.nodes + sum(map(abs, logs))) + weights.nodes * weights.log_error
    return Count.of_rounded(sum(logs), 0, Work(), error)


def marginals(weights: Symmetric) -> Marginals:
    nodes = weights.nodes
    edges, error, log_count = float(weights.edges or 0), ROUNDING, None
    if weights.edges is None:
        layers = Layers(nodes, weights.log_weights, weights.log_error)
        edges, log_count = layers.mean_edges, layers.log_total
        error = min(math.expm1(min(4 * layers.error, 2)) / 2, 1.0)
    table = np.full((nodes, nodes), edges / max(nodes * (nodes - 1), 1))
    np.fill_diagonal(table, 0)
    return Marginals(weights.labels, table, error, log_count)


def _as_fractions(weights: Symmetric) -> tuple[list[int], int]:
    """Returns the weights as numerators over one denominator."""
    if weights.integers is not None:
        return weights.integers, 1
    if abs(weights.log_weights[weights.log_weights > -math.inf]).max() > 700:
        raise InputError("to count with a fixed number of edges, keep log weights within +-700")
    ratios = [math.exp(log).as_integer_ratio() for log in weights.log_weights]
    denominator = max(bottom for _, bottom in ratios)
    return [top * (denominator // bottom) for top, bottom in ratios], denominator


def _seconds(weights: Symmetric, whole: list[int]) -> float:
    nodes, edges = weights.nodes, weights.edges
    sizes = min(nodes, (len(whole) - 1) * math.log2(nodes + 1))
    bits = 30 + sizes + max(whole).bit_length()  # of one node's weights
    if edges is None:
        is_shift = whole == [1] * nodes
        return nodes**2 * (2e-7 + nodes * bits * (1e-11 if is_shift else 1e-11 + 3e-13 * bits))
    digits = min(nodes * bits, (edges + 1) * math.log2(nodes + 1) + nodes * max(whole).bit_length())
    return (
        nodes**2 / 2 * (3e-6 + (edges + 1) * min(len(whole), nodes / 3) * (3e-8 + 5e-11 * digits))
    )


def _exact(weights: Symmetric, whole: list[int]) -> int:
    """Runs Robinson's recurrence on the sinks, on polynomials if the edges are counted."""
    edges = weights.edges
    total: Any = 1 if edges is None else np.array([1] + [0] * edges, object)
    # Term t counts the ways to take t of the nodes so far as a DAG, and the others as sinks.
    terms: list[Any] = []
    factors: list[Any] = []
    progress.expect(weights.nodes**2 // 2)
    for size in range(1, weights.nodes + 1):
        z = [weight * math.comb(size - 1, p) for p, weight in enumerate(whole[:size])]
        terms.append(-total)
        factors.append(sum(z) if edges is None else np.array(z, object))
        terms = [
            _times(term * -size // (size - t), factor)
            for t, (term, factor) in enumerate(zip(terms, factors, strict=True))
        ]
        total = sum(terms)
        progress.advance(size)
    return total if edges is None else total[edges]


def _times(term: Any, factor: Any) -> Any:
    if isinstance(factor, np.ndarray):
        return np.convolve(term, factor)[: len(term)]
    return term << factor.bit_length() - 1 if factor.bit_count() == 1 else term * factor
