"""How large an exact job on listed scores may be. The command line asks before it scores."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._graphs import graphs
from jaxdag._runtime.memory import fits, in_gigabytes, require_memory

Verb = Literal["best", "count", "marginals", "sample"]

MOST_NODES = {"best": 30, "count": 25, "marginals": 25, "sample": 25}
ALWAYS_IN_ONE_PIECE = 20
"""Up to this many nodes, the exact methods do not look for strongly connected parts."""

# The tables take this many bytes for each node and each set of other nodes.
_BYTES = {"best": 10, "count": 24, "marginals": 36, "sample": 44}


def memory(verb: Verb, size: int, parent_sets: int = 0) -> float:
    return _BYTES[verb] * size * 2.0 ** (min(size, 900) - 1) + 16.0 * min(parent_sets, 2**900)


def is_feasible(verb: Verb, size: int, parent_sets: int, max_memory: float | None) -> bool:
    return size <= MOST_NODES[verb] and fits(memory(verb, size, parent_sets), max_memory)


def require_feasible(verb: Verb, size: int, parent_sets: int, max_memory: float | None) -> None:
    job, needed = f"an exact `{verb}` on {size:,} nodes", memory(verb, size, parent_sets)
    if size > MOST_NODES[verb]:
        raise TooLargeError(
            f"{job} would need {in_gigabytes(needed)} of memory, and it takes at most "
            f"{MOST_NODES[verb]} nodes: leave some out, or use the method gibbs"
        )
    way_out = "leave nodes out, use the method gibbs, or raise --max-memory (max_memory=)"
    require_memory(job, needed, max_memory, way_out)


def strong_parts(possible_edges: NDArray[np.bool_]) -> list[list[int]]:
    """Returns the sets of nodes that an exact method takes one at a time."""
    if (
        size := len(possible_edges)
    ) <= ALWAYS_IN_ONE_PIECE or possible_edges.sum() == size**2 - size:
        return [list(range(size))]
    from scipy.sparse.csgraph import connected_components

    return graphs.group(range(size), connected_components(possible_edges, connection="strong")[1])
