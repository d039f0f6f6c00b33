"""The insertion chain of Bubley and Dyer."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxdag._numerics.random_bits import Stream
from jaxdag._runtime.indexing import at, gather
from jaxdag._runtime.loops import Steps, fori, if_due, repeat
from jaxdag.mixing.built_in import BuiltInChain, Relations, below, in_column
from jaxdag.mixing.chain import Chain, Forecast
from jaxdag.orders import PosetLike


def insertion(poset: PosetLike) -> Chain:
    """The chain of Bubley and Dyer, as in section 3.4 of Talvitie (2019).

    A step moves a uniform element to a uniform position, unless it would pass a related element.
    It takes two vectorised passes over the order.

    >>> import jax
    >>> chain = insertion({"a": ["b"], "b": ["c"]})
    >>> chain.order(chain.step(jax.random.key(0), chain.init([0, 1, 2]))).tolist()
    [0, 1, 2]
    """
    return _Insertion.of("insertion", poset)


class _Proposal(NamedTuple):
    """In each lane, an element that is to move from the position `old` to `new`."""

    element: Array
    old: Array
    new: Array

    def spans(self, positions: Array) -> Array:
        """Whether `positions[rows, lanes]` lie from one end of the move to the other."""
        low, high = jnp.minimum(self.old, self.new)[None], jnp.maximum(self.old, self.new)[None]
        return positions - low <= high - low  # unsigned, so that one comparison tests both ends


def _run(
    relations: Relations, positions: Array, stream: Stream, moves: Array, most: Steps
) -> Array:
    """With positions as the state, a step is two passes over the rows, without a branch.

    Each turn carries out the move that the turn before drew, or XLA would draw it in every row.
    """

    def propose(positions: Array, stream: Stream) -> tuple[Array, Stream, _Proposal]:
        element, stream = below(relations.size, stream)
        target, stream = below(relations.size, stream)
        proposal = _Proposal(element, in_column(positions, element), target.astype(positions.dtype))
        return positions, stream, proposal

    def step(_: Array, state: tuple[Array, Stream, _Proposal], is_due: Any) -> tuple:
        positions, stream, proposal = state
        is_blocked = _is_blocked(relations, positions, proposal, most.is_wide)
        new = if_due(is_due, jnp.where(is_blocked, proposal.old, proposal.new), proposal.old)
        return propose(_inserted(positions, proposal._replace(new=new)), stream)

    return repeat(most, step, propose(positions, stream))[0]


def _is_blocked(
    relations: Relations, positions: Array, proposal: _Proposal, is_wide: bool
) -> Array:
    """Whether the move would pass a related element."""
    kind, groups = positions.dtype, positions.reshape(len(relations.packed), 16, -1)
    width = 8 * kind.itemsize

    def check_group(group: Array, blockers: Array) -> Array:
        # Bits in the type of the positions keep the whole pass in one width of vector entries.
        related = gather(at(relations.packed, group), proposal.element)
        for first in range(0, 16, width):
            passed = sum(
                jnp.where(proposal.spans(row[None])[0], kind.type(1 << bit), 0)
                for bit, row in enumerate(at(groups, group)[first : first + width])
            )
            blockers |= passed & (related >> first).astype(kind)
        return blockers

    none = jnp.zeros_like(proposal.old)
    if is_wide:
        each = jax.vmap(check_group, (0, None))(jnp.arange(len(groups), dtype=np.int32), none)
        return each.max(axis=0) > 0
    return fori((relations.size + 15) >> 4, check_group, none) > 0


def _inserted(positions: Array, proposal: _Proposal) -> Array:
    """The element takes its new position, and those that it passes move up or down by one."""
    old, new = proposal.old[None], proposal.new[None]
    shifted = positions + jnp.where(new < old, 1, -1).astype(np.int16).astype(positions.dtype)
    return jnp.where(
        positions == old, new, jnp.where(proposal.spans(positions), shifted, positions)
    )


class _Insertion(BuiltInChain):
    holds_positions = True
    move = staticmethod(_run)

    def forecast(self, size: int) -> Forecast:
        return Forecast(2 * size**2, 0.1 * size, 7)
