"""`log_count` and `log_probability`, for users' own JAX programs."""

from typing import TYPE_CHECKING

import numpy as np

from jaxdag._errors import InputError, TooLargeError

if TYPE_CHECKING:
    from jax import Array
    from jax.typing import ArrayLike

_MOST_ELEMENTS = 24


def log_count(matrix: "ArrayLike") -> "Array":
    """Returns the logarithm of the number of linear extensions of a small poset, in pure JAX.

    It works under `jit` and `vmap`, and in JAX's default float type. The sum runs over all subsets
    of the n elements, in time n 2^n, so n should be at most about 20.

    >>> round(float(log_count([[0, 1, 0], [0, 0, 0], [0, 0, 0]])), 4)  # ln 3
    1.0986

    Args:
        matrix: A square array in which a true `matrix[a, b]` puts a before b. It need not be
            transitively closed, and its diagonal is ignored. A cycle gives minus infinity.
    """
    from jaxdag.orders.weighted.subsets import log_sum  # imports JAX, which takes a while

    return log_sum(_checked_matrix(matrix), None)


def log_probability(matrix: "ArrayLike", log_strengths: "ArrayLike") -> "Array":
    """Returns the log probability that a Plackett-Luce ranking obeys a small poset, in pure JAX.

    It works under `jit` and `vmap`, and has derivatives in `log_strengths`. The cost is that of
    `log_count`, and a gradient takes about twice as long. docs/strengths.md describes the model.

    >>> round(float(log_probability([[0, 1], [0, 0]], np.log([3.0, 1.0]))), 4)  # ln 3/4
    -0.2877

    Args:
        matrix: As for `log_count`.
        log_strengths: A finite number for each element. Stronger elements tend to come first.
    """
    import jax
    import jax.numpy as jnp

    from jaxdag.orders.weighted.subsets import log_sum

    relation, logs = _checked_matrix(matrix), jnp.asarray(log_strengths)
    if logs.shape != relation.shape[:1]:
        raise InputError(
            f"log_strengths must have the shape {relation.shape[:1]}, got {logs.shape}"
        )
    if not jnp.issubdtype(logs.dtype, jnp.floating) or logs.dtype.itemsize < 4:
        logs = logs.astype(float)
    if not isinstance(logs, jax.core.Tracer):
        for index in np.flatnonzero(~np.isfinite(logs))[:1]:
            raise InputError(f"log_strengths[{index}] must be finite, got {logs[index]}")
    return log_sum(relation, logs)


def _checked_matrix(matrix: "ArrayLike") -> "Array":
    import jax.numpy as jnp

    try:
        array = jnp.asarray(matrix)
    except (TypeError, ValueError):
        raise InputError(f"matrix must be a square array, got {matrix!r:.80}") from None
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        raise InputError(f"matrix must be square, got the shape {array.shape}; batch with jax.vmap")
    if len(array) > _MOST_ELEMENTS:
        raise TooLargeError(
            f"a sum over all subsets takes at most {_MOST_ELEMENTS} elements, got {len(array)}: "
            "use orders.count or orders.probability"
        )
    return array.astype(bool)
