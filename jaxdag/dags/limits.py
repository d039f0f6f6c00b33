"""How large a job on scores may be. The command line checks this before it scores a table."""

from typing import Literal

from jaxdag._errors import TooLargeError
from jaxdag._runtime.memory import in_gigabytes, require_memory

Verb = Literal["best", "count", "marginals", "sample"]

MOST_NODES = {"best": 30, "count": 25, "marginals": 25, "sample": 25}

# For each node and each set of other nodes.
_BYTES = {"best": 10, "count": 24, "marginals": 36, "sample": 44}


def memory(verb: Verb, size: int) -> float:
    return _BYTES[verb] * size * 2.0 ** (min(size, 900) - 1)


def require_feasible(verb: Verb, size: int, parent_sets: int, max_memory: float | None) -> None:
    job, needed = f"`{verb}` on {size:,} nodes", memory(verb, size) + 16 * parent_sets
    if size > MOST_NODES[verb]:
        raise TooLargeError(
            f"{job} would need {in_gigabytes(needed)} of memory, and it takes at most "
            f"{MOST_NODES[verb]} nodes: leave some out"
        )
    way_out = "leave nodes out, limit the number of parents, or raise --max-memory (max_memory=)"
    require_memory(job, needed, max_memory, way_out)
