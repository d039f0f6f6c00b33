"""Splits a poset into series and parallel parts."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from jaxdag._graphs import graphs

Part = tuple[tuple[int, ...], ...]
"""A poset, as the upper covers of each element, numbered along a linear extension."""


@dataclass
class Decomposition:
    """The count is the product of the parts' counts and of k! ** factorials[k]."""

    parts: Counter[Part] = field(default_factory=Counter)
    """What splits no further, with how often it occurs."""
    factorials: Counter[int] = field(default_factory=Counter)


def decompose(successors: graphs.Adjacency) -> Decomposition:
    """`successors` holds covers that point forwards. Each level of nesting takes linear time."""
    found = Decomposition()
    pending = [successors]
    while pending:
        poset = pending.pop()
        if len(poset) < 2:
            continue
        if hooks := _hook_lengths(poset):  # all levels at once, as a rooted tree may nest deeply
            found.factorials[len(poset)] += 1
            found.factorials.subtract(hooks)
            found.factorials.update(hook - 1 for hook in hooks)
            continue
        is_parallel, pieces = split(poset)
        if is_parallel:
            found.factorials[len(poset)] += 1
            found.factorials.subtract(map(len, pieces))
        elif len(pieces) == 1:
            found.parts[tuple(map(tuple, poset))] += 1
            continue
        pending += [graphs.restrict(poset, piece) for piece in pieces]
    return found


def split(successors: graphs.Adjacency) -> tuple[bool, list[list[int]]]:
    """Whether the pieces are unrelated rather than in series, and the pieces: one if neither."""
    pieces = graphs.components(successors)
    return (True, pieces) if len(pieces) > 1 else (False, _series_pieces(successors))


def _hook_lengths(successors: graphs.Adjacency) -> list[int] | None:
    """The sizes of all subtrees, if the poset is a forest that branches in one direction."""
    for poset in (successors, graphs.dual(successors)):
        if all(len(heads) <= 1 for heads in poset):
            sizes = [1] * len(poset)
            for node, heads in enumerate(poset):
                for head in heads:
                    sizes[head] += sizes[node]
            return sizes
    return None


def _series_pieces(successors: graphs.Adjacency) -> list[list[int]]:
    # A cut of a linear extension is a series cut if each maximal element before it is covered by
    # each minimal element after it. Element v is maximal for cuts in (v, first_above[v]], and
    # minimal for cuts in (last_below[v], v].
    size = len(successors)
    nodes = np.arange(size)
    first_above = np.array([heads[0] if heads else size for heads in successors])
    last_below = np.array([tails[-1] if tails else -1 for tails in graphs.reverse(successors)])
    tails, heads = graphs.edge_array(successors).T

    def per_cut(after: np.ndarray, until: np.ndarray) -> np.ndarray:
        opened, closed = (
            np.bincount(end[after < until] + 1, minlength=size + 2) for end in (after, until)
        )
        return (opened - closed).cumsum()[1:size]

    complete = per_cut(nodes, first_above) * per_cut(last_below, nodes)
    cuts = 1 + np.flatnonzero(per_cut(last_below[heads], first_above[tails]) == complete)
    return [piece.tolist() for piece in np.split(nodes, cuts)]


def factorial_product(powers: Mapping[int, int]) -> int:
    """The product of k! ** powers[k], which must be whole. It never divides long numbers."""
    largest = max(powers, default=0)
    uses = np.zeros(largest + 1, np.int64)
    uses[list(powers)] = list(powers.values())
    uses = uses[::-1].cumsum()[::-1]  # of each integer as a factor
    composite, terms = np.zeros(largest + 1, bool), [1]
    for number in range(2, largest + 1):
        if not composite[number]:
            composite[::number] = True
            power, exponent = number, 0
            while power <= largest:
                exponent += int(uses[power::power].sum())
                power *= number
            terms.append(number**exponent)
    while len(terms) > 1:  # in pairs, so that the operands grow together
        terms = [math.prod(terms[i : i + 2]) for i in range(0, len(terms), 2)]
    return terms[0]
