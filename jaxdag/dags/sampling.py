"""The verb `sample`: DAGs, each with a probability in proportion to its weight."""

import functools
import inspect
from typing import Any

from jaxdag._checks import require_whole
from jaxdag._errors import InputError
from jaxdag._runtime.callbacks import Kernel, as_kernel
from jaxdag._runtime.deadline import time_limited
from jaxdag._runtime.memory import require_memory
from jaxdag._runtime.progress import watched
from jaxdag._runtime.run import CheckpointPath
from jaxdag._runtime.seeds import Key
from jaxdag.dags.methods import DEFAULT_DELTA, DEFAULT_ERROR, Method, Options, chosen, time_limit_of
from jaxdag.dags.results import Dags
from jaxdag.dags.scores import Scores
from jaxdag.dags.sources import Source, Weights, checked


def sample(
    source: Source,
    samples: int = 1,
    *,
    method: str = "auto",
    error: float = DEFAULT_ERROR,
    delta: float = DEFAULT_DELTA,
    key: Key = None,
    checkpoint: CheckpointPath = None,
    time_limit: float | None = None,
    max_memory: float | None = None,
    progress: bool | None = None,
) -> Dags:
    """Draws DAGs in proportion to their weights. A `Sampler` prepares once for many calls.

    The exact methods give independent samples (Talvitie's thesis, chapter 4). The chain first runs
    until its replicas agree, and then gives thinned states with their `effective_size`.

    >>> sorted(set(map(tuple, sample(2, 100, key=0))))
    [(), ((0, 1),), ((1, 0),)]

    Args:
        source: The weights. It and the arguments that are not listed here are as for `count`.
        method: "rejection" of restricted orders, root layering after the "monotone" O(4^n) or the
            "inclusion-exclusion" O(3^n) sums, "exact" for the fastest of those, or the chain
            "gibbs". "auto" is exact wherever that fits.
    """
    require_whole("samples", samples, 0)
    with time_limited(time_limit):
        sampler = Sampler(
            source,
            method=method,
            error=error,
            delta=delta,
            key=key,
            checkpoint=checkpoint,
            time_limit=time_limit,
            max_memory=max_memory,
            progress=progress,
        )
        return sampler.sample(samples, key=key)


def kernel(source: Source, samples: int = 1, **options: Any) -> Kernel:
    """Returns a pure JAX function from a key to exact samples, as `[samples, parent, child]`.

    It works in `jit`, `vmap` and `shard_map`. Listed scores that `draw` can take, which is up to 16
    nodes with x64 and up to 8 without, stay on the device and have the precision of `draw`. Other
    weights, and any `method` that you name, call back to float64 tables on the host.

    >>> import jax
    >>> kernel({"a": {(): 0.0}, "b": {("a",): 0.0}}, 5)(jax.random.key(0)).shape
    (5, 2, 2)

    Args:
        options: `method`, which must be an exact one, and `max_memory`.
    """
    import jax

    from jaxdag.dags.subset_dp import dense

    require_whole("samples", samples, 1)
    weights, method = checked(source), options.pop("method", "auto")
    if method == "gibbs":
        raise InputError("a kernel has only the exact methods; for the chain, use dags.sample")
    exact = "exact" if method == "auto" else method

    @functools.cache
    def on_host() -> Kernel:
        return as_kernel(Sampler(weights, method=exact, progress=False, **options), samples)

    # Whether x64 is on shows only when the kernel is traced, so the host's tables wait until then.
    if method != "auto" or not isinstance(weights, Scores) or len(weights) > dense.MOST_NODES:
        return on_host()
    inspect.signature(Sampler).bind(weights, **options)  # refuses unknown options at once
    logs = weights.to_dense()
    logs -= logs.max(axis=1, keepdims=True)  # in float64, which saves float32 its digits

    def draw_all(key: jax.Array) -> jax.Array:
        if len(logs) > dense.most_nodes():
            return on_host()(key)
        keys = jax.random.split(key, samples)
        return jax.vmap(dense.draw, (0, None))(keys, dense.checked(logs))

    return draw_all


class Sampler:
    """Prepares once what `sample` needs: the exact tables, or replicas that have converged.

    It takes the arguments of `sample`. The time limit holds for the set-up and for each call.

    >>> sampler = Sampler(4)
    >>> len(sampler.sample(10, key=0)), len(sampler.sample(5, key=1))
    (10, 5)
    """

    def __init__(
        self,
        source: Source,
        *,
        method: str = "auto",
        error: float = DEFAULT_ERROR,
        delta: float = DEFAULT_DELTA,
        key: Key = None,
        checkpoint: CheckpointPath = None,
        time_limit: float | None = None,
        max_memory: float | None = None,
        progress: bool | None = None,
    ) -> None:
        options = Options(error, delta, key, checkpoint, max_memory)
        own = chosen(method, "sample", weights := checked(source), options)
        self.labels = weights.labels
        self._prepared = Prepared(own, weights, time_limit, max_memory, progress)

    def sample(self, samples: int = 1, *, key: Key = None) -> Dags:
        """Draws that many DAGs."""
        require_whole("samples", samples, 0)
        return self._prepared.sample(samples, key)


class Prepared:
    """Sets up a method that has been chosen, and draws from it within the limits."""

    def __init__(
        self,
        method: Method,
        weights: Weights,
        time_limit: float | None,
        max_memory: float | None,
        progress: bool | None,
    ) -> None:
        self._size, self._max_memory, self._progress = len(weights.labels), max_memory, progress
        self._time_limit = time_limit_of(method, time_limit)
        with watched("preparing", progress, self._time_limit):
            self._sampler = method.sampler(weights)

    def sample(self, samples: int, key: Key) -> Dags:
        needed = samples * self._size * (self._size / 8 + self._sampler.bytes_per_node)
        require_memory(f"{samples:,} samples", needed, self._max_memory, "draw them in turns")
        with watched("sampling", self._progress, self._time_limit):
            return self._sampler.sample(samples, key)
