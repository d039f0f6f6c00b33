"""`log_count` and `draw`: the exact sums as functions for users' own JAX programs."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jax import Array


def log_count(log_weights: Any) -> "Array":
    """Returns ln Z, the logarithm of the total weight of all DAGs, as a pure JAX function.

    It works under `jit`, `vmap`, `grad` and `shard_map`. Its gradient is the probability of each
    parent set. It takes O(3^n) time and memory (Talvitie's thesis, section 4.2), for up to 16
    nodes in float64 and up to 8 in float32. docs/dags.md states its precision.

    >>> import jax.numpy as jnp
    >>> round(float(jnp.exp(log_count(jnp.zeros((3, 8))))))
    25

    Args:
        log_weights: An array `[node, bitmask]` of the shape (n, 2^n), such as `Scores.to_dense()`.
            Bit u of the mask makes u a parent. Entries with the node's own bit are ignored, and
            -inf bars a set. If no DAG is left, the result is -inf.
    """
    from jaxdag.dags.subset_dp import dense

    return dense.log_count(dense.checked(log_weights))


def draw(key: "Array", log_weights: Any) -> "Array":
    """Draws one DAG in proportion to its weight, as `adjacency[parent, child]`, in pure JAX.

    The weights, the limits and the cost are those of `log_count`. There is no gradient. To draw
    many DAGs from one set of sums, apply `vmap` to the keys. If no DAG exists, every entry is true.

    >>> import jax
    >>> only = jax.numpy.array([[0, 0, -float("inf"), 0], [-float("inf"), 0, 0, 0]])
    >>> draw(jax.random.key(0), only).tolist()
    [[False, True], [False, False]]
    """
    from jaxdag.dags.subset_dp import dense

    return dense.draw(key, dense.checked(log_weights))
