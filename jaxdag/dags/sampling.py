"""`sample`: independent DAGs, each with a probability in proportion to its weight."""

from typing import Any

import numpy as np

from jaxdag._checks import require_choice, require_whole
from jaxdag._errors import InputError
from jaxdag._runtime.callbacks import Kernel, as_kernel
from jaxdag._runtime.memory import require_memory
from jaxdag._runtime.progress import watched
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag.dags.results import Dags
from jaxdag.dags.samplers.choice import Method, ScoreSampler
from jaxdag.dags.scores import Scores
from jaxdag.dags.sources import Source, checked
from jaxdag.dags.symmetric.sampling import SymmetricSampler


def sample(
    source: Source,
    samples: int = 1,
    *,
    method: Method = "auto",
    key: Key = None,
    max_memory: float | None = None,
    progress: bool | None = None,
) -> Dags:
    """Independent DAGs from the exact distribution. `Sampler` prepares once for many calls.

    >>> sorted(set(map(tuple, sample(2, 100, key=0))))
    [(), ((0, 1),), ((1, 0),)]

    Args:
        source: As for `count`.
        method: "rejection" of restricted orders, or root layering after the "monotone" O(4^n) or
            the "inclusion-exclusion" O(3^n) preprocessing. "auto" takes what should be fastest.
    """
    require_whole("samples", samples, 0)
    sampler = Sampler(source, method=method, max_memory=max_memory, progress=progress)
    return sampler.sample(samples, key=key)


def kernel(source: Source, samples: int = 1, **options: Any) -> Kernel:
    """A pure JAX function from a key to `adjacency[samples, parent, child]`, as from `sample`.

    It works in `jit`, `vmap` and `shard_map`, and calls back to tables on the host.
    """
    return as_kernel(Sampler(source, progress=False, **options), samples)


class Sampler:
    """Holds the tables for `sample`, whose arguments it takes."""

    def __init__(
        self,
        source: Source,
        *,
        method: Method = "auto",
        max_memory: float | None = None,
        progress: bool | None = None,
    ) -> None:
        require_choice("method", method, Method)
        weights = checked(source, "sample", max_memory)
        self.labels, self._max_memory, self._progress = weights.labels, max_memory, progress
        with watched("preparing", progress):
            self._prepared: SymmetricSampler | ScoreSampler
            if isinstance(weights, Scores):
                self._prepared = ScoreSampler(weights, method, max_memory)
            elif method in ("auto", "monotone"):
                self._prepared = SymmetricSampler(weights)
            else:
                raise InputError("symmetric weights have only the method 'monotone'")

    def sample(self, samples: int = 1, *, key: Key = None) -> Dags:
        require_whole("samples", samples, 0)
        size, seed = len(self.labels), seed_of(key)
        needed = samples * size * (size / 8 + self._prepared.bytes_per_node)
        require_memory(f"{samples:,} samples", needed, self._max_memory, "draw them in turns")
        with watched("sampling", self._progress):
            drawn, error, method = self._prepared.draw(samples, np.random.default_rng(seed))
        return Dags(drawn, self.labels, min(error, 1.0), method, seed)
