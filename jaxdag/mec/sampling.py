"""Draws exactly uniform members of an equivalence class."""

from typing import Any

import numpy as np

from jaxdag._checks import require_whole
from jaxdag._errors import with_partial
from jaxdag._runtime.callbacks import Kernel, as_kernel
from jaxdag._runtime.deadline import time_limited
from jaxdag._runtime.memory import require_memory
from jaxdag._runtime.progress import advance, expect_items, tick, watched
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag._runtime.workers import in_order
from jaxdag.mec import methods
from jaxdag.mec.classes import EquivalenceClass
from jaxdag.mec.graph import GraphLike
from jaxdag.mec.results import Orientations

_CELLS_PER_CHUNK = 2**22


def sample(
    graph: GraphLike,
    samples: int = 1,
    *,
    key: Key = None,
    time_limit: float | None = None,
    **options: Any,
) -> Orientations:
    """Draws independent DAGs, exactly uniformly among those that `count` counts.

    It takes the arguments of `count`. After one count, a sample takes time linear in the edges.
    If the time runs out, the error's `partial` holds the samples that were drawn by then.

    >>> sorted(set(map(tuple, sample([("a", "b")], 20, key=0))))
    [(('a', 'b'),), (('b', 'a'),)]
    """
    require_whole("samples", samples, 0)
    with time_limited(time_limit):
        return Sampler(graph, **options).sample(samples, key=key)


def kernel(graph: GraphLike, samples: int = 1, **options: Any) -> Kernel:
    """Returns a pure JAX function from a key to `adjacency[samples, parent, child]`.

    It takes the arguments of `sample`, and works in `jit`, `vmap` and `shard_map`. Each call goes
    back to tables on the host.

    >>> import jax
    >>> kernel([("a", "b")], 3)(jax.random.key(0)).shape
    (3, 2, 2)
    """
    return as_kernel(Sampler(graph, progress=False, **options), samples)


class Sampler:
    """Counts a class once, so that it can be sampled many times.

    It takes the arguments of `count`. The set-up and each call get the time limit anew.

    >>> sampler = Sampler([("a", "b"), ("b", "c")])
    >>> [len(sampler.sample(size, key=0)) for size in (1, 100)]
    [1, 100]
    """

    def __init__(
        self,
        graph: GraphLike,
        *,
        required: Any = (),
        forbidden: Any = (),
        tiers: Any = (),
        targets: Any = (),
        method: str = "auto",
        time_limit: float | None = None,
        max_memory: float | None = None,
        progress: bool | None = None,
    ) -> None:
        self._time_limit, self._max_memory, self._progress = time_limit, max_memory, progress
        with watched("preparing", progress, time_limit):
            members = EquivalenceClass.of(graph, required, forbidden, tiers, targets).nonempty()
            self._members, self.labels = members, members.essential.labels
            self._method = methods.choose(method, members)
            self._tables = self._method.prepare(members, for_sampling=True, max_memory=max_memory)

    def sample(self, samples: int = 1, *, key: Key = None) -> Orientations:
        """Draws that many DAGs. The same `key` gives the same ones."""
        require_whole("samples", samples, 0)
        members, seed, done = self._members, seed_of(key), 0
        edges = members.essential.undirected_indices.shape[1]
        job = f"{samples:,} samples"
        require_memory(job, samples * edges / 8, self._max_memory, "draw them in turns")
        packed = np.zeros((edges, -(-samples // 8)), np.uint8)

        def result(size: int) -> Orientations:
            own = packed[:, : -(-size // 8)]
            return Orientations(members.essential, own, size, members.kind, self._method.name, seed)

        if not packed.size:
            return result(int(samples))
        length = 8 * max(_CELLS_PER_CHUNK // 8 // len(members.forest.elimination.order), 1)
        sizes = [int(min(length, samples - first)) for first in range(0, samples, length)]
        chunks = list(zip(sizes, np.random.default_rng(seed).spawn(len(sizes)), strict=True))
        with (
            watched("sampling", self._progress, self._time_limit),
            with_partial(lambda: result(done)),
        ):
            expect_items(samples)
            in_turn = not self._method.releases_gil
            drawn = in_order(lambda chunk: self._tables.draw(*chunk), chunks, small=in_turn)
            for size, bits in zip(sizes, drawn, strict=True):
                packed[:, done // 8 : (done + length) // 8] = bits
                done += size
                tick(size)
                advance()
        return result(done)
