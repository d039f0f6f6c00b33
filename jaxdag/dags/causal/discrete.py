"""Draws interventional distributions in discrete networks, from the Dirichlet posterior."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.graphs import bitset, members
from jaxdag._runtime.memory import require_memory
from jaxdag.dags.scoring.observations import Observations

_WAY_OUT = "limit the number of parents, or ask for one effect"


class _Factor(NamedTuple):
    nodes: Sequence[int]
    values: NDArray[np.float64]
    """It has an axis for each node, one for the cause's state or of length 1, and the draws."""


class Network:
    """Holds the posterior of each family's conditional probabilities."""

    def __init__(self, data: Observations, ess: float | None, max_memory: float | None) -> None:
        """Without `ess`, all parameters of the prior are 1, as in K2."""
        self._data, self._ess, self._max_memory = data, ess, max_memory
        self._arities: list[int] = data.arities.tolist()
        self._parameters = functools.lru_cache(maxsize=8 * len(self._arities))(self._count)

    def draw(
        self,
        parents: list[list[int]],
        cause: int,
        effects: Sequence[int],
        draws: int,
        rng: np.random.Generator,
    ) -> NDArray[np.float64]:
        """Returns P(effect | do(cause)) in one DAG, as `[all effects' states, cause's, draws]`.

        The intervention replaces the cause's table. Each draw's distributions are then exact, by
        the two passes of the junction tree algorithm over the ancestors of the effects.
        """
        families: dict[int, tuple[int, ...]] = {cause: (cause,)}
        for node in (queue := list(effects)):
            if node not in families:
                families[node] = (*parents[node], node)
                queue += parents[node]
        order, cells = _elimination_order(families, self._arities)
        states = self._arities[cause]
        require_memory("the effects", 24.0 * cells * states * draws, self._max_memory, _WAY_OUT)
        factors = [_Factor((cause,), np.eye(states)[..., None])]
        factors += (self._table(own, draws, rng) for own in list(families.values())[1:])
        beliefs = _beliefs(factors, order)
        found = np.empty((sum(self._arities[node] for node in effects), states, draws))
        first = 0
        for node in effects:
            values = beliefs[node]
            found[first : first + len(values)] = values.sum(tuple(range(1, values.ndim - 2)))
            first += len(values)
        return found

    def _count(self, family: tuple[int, ...]) -> NDArray:
        data, shape = self._data, [self._arities[node] for node in family]
        cells = np.ravel_multi_index(tuple(data.states[list(family)]), shape)
        counts = np.bincount(cells, data.weights_for(family[-1]), math.prod(shape))
        prior = 1.0 if self._ess is None else self._ess / len(counts)
        return (counts + prior).reshape(*shape, 1, 1)

    def _table(self, family: tuple[int, ...], draws: int, rng: np.random.Generator) -> _Factor:
        """A gamma variate with a small shape would underflow, so its logarithm is drawn."""
        alpha = self._parameters(family)
        shape = (*alpha.shape[:-1], draws)
        logs = (
            np.log(rng.standard_gamma(alpha + 1, shape)) - rng.standard_exponential(shape) / alpha
        )
        values = np.exp(logs - logs.max(axis=-3, keepdims=True))
        return _Factor(family, values / values.sum(axis=-3, keepdims=True))


def _elimination_order(
    families: dict[int, tuple[int, ...]], arities: Sequence[int]
) -> tuple[list[int], int]:
    """Always eliminates the node with the smallest table. Returns their total size too."""
    around = dict.fromkeys(families, 0)
    for family in families.values():
        for node in family:
            around[node] |= bitset(family)

    def cells(node: int) -> int:
        return math.prod([arities[other] for other in members(around[node])])

    sizes, order, total = {node: cells(node) for node in around}, [], 0
    while sizes:
        order.append(node := min(sizes, key=sizes.__getitem__))
        total += sizes.pop(node)
        for other in members(around[node] ^ 1 << node):
            around[other] = (around[other] | around[node]) ^ 1 << node
            sizes[other] = cells(other)
    return order, total


def _beliefs(factors: list[_Factor], order: list[int]) -> dict[int, NDArray[np.float64]]:
    """Returns for each node its joint distribution with some others, with its own axis first."""
    position = {node: i for i, node in enumerate(order)}.__getitem__
    buckets: dict[int, list[_Factor]] = {node: [] for node in order}
    for nodes, values in factors:
        axes = sorted(range(len(nodes)), key=lambda axis: position(nodes[axis]))
        own = _Factor([nodes[axis] for axis in axes], values.transpose(*axes, -2, -1))
        buckets[own.nodes[0]].append(own)

    scopes, beliefs, messages = {}, {}, {}
    for node in order:
        scope = scopes[node] = sorted({v for own in buckets[node] for v in own.nodes}, key=position)
        beliefs[node] = functools.reduce(
            np.multiply,
            [
                values[tuple(slice(None) if v in nodes else None for v in scope)]
                for nodes, values in buckets[node]
            ],
        )
        if len(scope) > 1:
            messages[node] = beliefs[node].sum(axis=0)
            buckets[scope[1]].append(_Factor(scope[1:], messages[node]))
    for node, message in reversed(messages.items()):
        above = scopes[node][1]
        others = tuple(i for i, v in enumerate(scopes[above]) if v not in scopes[node])
        beliefs[node] = beliefs[node] / np.maximum(message, 1e-300) * beliefs[above].sum(others)
    return beliefs
