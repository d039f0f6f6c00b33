"""Fits a distribution over DAGs to observed graphs, by gradient descent through ln Z.

The model gives each edge a log weight. The log likelihood of a DAG is the sum over its edges, less
ln Z. The observed graphs are drawn from known weights, which the fit then recovers.
"""

import jax
import jax.numpy as jnp

from jaxdag import dags

NODES = 4
is_member = (jnp.arange(2**NODES) >> jnp.arange(NODES)[:, None] & 1).astype(float)


def log_weights(edge_logs):
    """From `[parent, child]` to `[child, parent set]`."""
    return edge_logs.T @ is_member


true_logs = jax.random.normal(jax.random.key(0), (NODES, NODES)) * (1 - jnp.eye(NODES))
keys = jax.random.split(jax.random.key(1), 20_000)
frequency = jax.vmap(dags.draw, (0, None))(keys, log_weights(true_logs)).mean(axis=0)


def loss(edge_logs):
    return dags.log_count(log_weights(edge_logs)) - (frequency * edge_logs).sum()


@jax.jit
def fit(start):
    return jax.lax.fori_loop(0, 500, lambda _, logs: logs - 2 * jax.grad(loss)(logs), start)


fitted = fit(jnp.zeros((NODES, NODES)))
print(f"the largest error of a fitted log weight is {abs(fitted - true_logs).max():.2f}")
