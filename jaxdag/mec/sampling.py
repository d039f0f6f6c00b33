"""`sample`: exactly uniform members of an equivalence class."""

from typing import Any

import numpy as np

from jaxdag._core.checks import require_whole
from jaxdag._core.memory import require_memory, reuse_freed_memory
from jaxdag._core.progress import Meter, deadline_after
from jaxdag._core.seeds import Key, seed_of
from jaxdag._core.workers import in_order
from jaxdag.mec.classes import Members
from jaxdag.mec.counting import Method, method_for, thesis_counter
from jaxdag.mec.graph import GraphLike
from jaxdag.mec.picking.sampler import PickingSampler
from jaxdag.mec.results import Orientations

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
    deadline, members = deadline_after(time_limit), Members.of(graph, required).existing()
    name, seed, edges = method_for(method, members), seed_of(key), members.essential.lines.shape[1]
    require_memory(f"{samples:,} samples", samples * edges / 8, None, "draw them in turns")
    packed = np.zeros((edges, -(-samples // 8)), np.uint8)
    if packed.size:
        reuse_freed_memory()
        with Meter("sampling", progress, deadline) as meter:
            _fill(packed, samples, members, name, np.random.default_rng(seed), meter)
    return Orientations(members.essential, packed, int(samples), members.kind, name, seed)


def _fill(
    packed: np.ndarray,
    samples: int,
    members: Members,
    name: str,
    rng: np.random.Generator,
    meter: Meter,
) -> None:
    is_picking = name == "clique-picking"
    sampler = (
        PickingSampler(members.weights())
        if is_picking
        else thesis_counter(name, members, meter, keep=True)
    )
    length = 8 * max(_CELLS_PER_CHUNK // 8 // len(members.forest.elimination.order), 1)
    firsts = range(0, samples, length)
    chunks = list(zip(firsts, rng.spawn(len(firsts)), strict=True))
    meter.expect_items(samples)
    drawn = in_order(
        lambda c: sampler.draw(min(length, samples - c[0]), c[1]), chunks, small=not is_picking
    )
    for first, chunk in zip(firsts, drawn, strict=True):
        packed[:, first // 8 : (first + length) // 8] = chunk
        meter.tick(length)
        meter.advance(0)
