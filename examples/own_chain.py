"""Compares a Markov chain of your own with the three that are built in."""

import jax
import jax.numpy as jnp

from jaxdag import mixing, orders

poset = orders.families.random_dag(20, 3, key=0)
is_before = jnp.asarray(poset.to_matrix())


def odd_even(key, order):
    """Swaps many pairs of neighbours at once: each unrelated one with chance one half."""
    for_parity, for_coins = jax.random.split(key)
    is_turn = jnp.arange(len(order) - 1) % 2 == jax.random.bernoulli(for_parity)
    swaps = is_turn & jax.random.bernoulli(for_coins, shape=is_turn.shape)
    swaps &= ~is_before[order[:-1], order[1:]]
    shift = jnp.append(swaps, 0) - jnp.insert(swaps, 0, False).astype(int)
    return order[jnp.arange(len(order)) + shift]


for chain in ["swap", "insertion", "shuffle", mixing.Chain(odd_even, name="odd-even")]:
    result = mixing.estimate(poset, chain, key=0)
    print(f"{result.chain:10} about {result.steps} steps, from {result.lower} to {result.upper}")
