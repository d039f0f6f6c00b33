"""`sample`: exactly uniform members of an equivalence class."""

from functools import partial
from typing import Any

import numpy as np

from jaxdag._checks import require_whole
from jaxdag._runtime.callbacks import Kernel, as_kernel
from jaxdag._runtime.memory import require_memory, reuse_freed_memory
from jaxdag._runtime.progress import advance, expect_items, tick, watched
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag._runtime.workers import in_order
from jaxdag.mec.classes import Members
from jaxdag.mec.counting import Method, method_for, thesis_counter
from jaxdag.mec.graph import GraphLike
from jaxdag.mec.picking.sampler import PickingSampler
from jaxdag.mec.results import Orientations
from jaxdag.mec.thesis.clique_tree import CliqueTree
from jaxdag.mec.thesis.root_picking import RootPicking

_CELLS_PER_CHUNK = 2**22


def sample(
    graph: GraphLike,
    samples: int = 1,
    *,
    required: Any = (),
    method: Method = "auto",
    key: Key = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Orientations:
    """Independent DAGs, exactly uniform among those that `count` counts, whose arguments it takes.

    >>> sorted(set(map(tuple, sample([("a", "b")], 20, key=0))))
    [(('a', 'b'),), (('b', 'a'),)]
    """
    require_whole("samples", samples, 0)
    sampler = Sampler(
        graph, required=required, method=method, time_limit=time_limit, progress=progress
    )
    return sampler.sample(samples, key=key)


def kernel(graph: GraphLike, samples: int = 1, **options: Any) -> Kernel:
    """A pure JAX function from a key to `adjacency[samples, parent, child]`, as from `sample`.

    It works in `jit`, `vmap` and `shard_map`, and calls back to tables on the host.
    """
    return as_kernel(Sampler(graph, progress=False, **options), samples)


class Sampler:
    """Holds the tables for `sample`, whose arguments it takes. Each call gets the time limit."""

    def __init__(
        self,
        graph: GraphLike,
        *,
        required: Any = (),
        method: Method = "auto",
        time_limit: float | None = None,
        progress: bool | None = None,
    ) -> None:
        self._watched = partial(watched, show=progress, time_limit=time_limit)
        self._members = members = Members.of(graph, required).existing()
        self._method, self.labels = method_for(method, members), members.essential.labels
        self._prepared: PickingSampler | RootPicking | CliqueTree
        if self._method == "clique-picking":
            self._prepared = PickingSampler(members.weights())
        else:
            with self._watched("preparing"):
                self._prepared = thesis_counter(self._method, members, keep=True)

    def sample(self, samples: int = 1, *, key: Key = None) -> Orientations:
        require_whole("samples", samples, 0)
        members, seed = self._members, seed_of(key)
        edges = members.essential.lines.shape[1]
        require_memory(f"{samples:,} samples", samples * edges / 8, None, "draw them in turns")
        packed = np.zeros((edges, -(-samples // 8)), np.uint8)
        if packed.size:
            self._fill(packed, samples, np.random.default_rng(seed))
        return Orientations(
            members.essential, packed, int(samples), members.kind, self._method, seed
        )

    def _fill(self, packed: np.ndarray, samples: int, rng: np.random.Generator) -> None:
        length = 8 * max(_CELLS_PER_CHUNK // 8 // len(self._members.forest.elimination.order), 1)
        firsts = range(0, samples, length)

        def draw(chunk: tuple[int, np.random.Generator]) -> np.ndarray:
            return self._prepared.draw(min(length, samples - chunk[0]), chunk[1])

        reuse_freed_memory()
        chunks = list(zip(firsts, rng.spawn(len(firsts)), strict=True))
        drawn = in_order(draw, chunks, small=self._method != "clique-picking")
        with self._watched("sampling"):
            expect_items(samples)
            for first, chunk in zip(firsts, drawn, strict=True):
                packed[:, first // 8 : (first + length) // 8] = chunk
                tick(length)
                advance()
