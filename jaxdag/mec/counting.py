"""Counts the members of an equivalence class, and those that direct each edge either way."""

import math
from typing import Any

from jaxdag._graphs.edges import pairs_of
from jaxdag._runtime.progress import watched
from jaxdag.mec import methods
from jaxdag.mec.classes import EquivalenceClass
from jaxdag.mec.graph import GraphLike
from jaxdag.mec.methods.clique_picking import count_subproblems
from jaxdag.mec.methods.clique_picking.marginals import forward_probabilities
from jaxdag.mec.results import ClassSize, Marginals


def count(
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
) -> ClassSize:
    """Returns the exact number of DAGs in a Markov equivalence class.

    The default method is Clique-Picking (Wienöbst, Bannach and Liśkiewicz). It takes polynomial
    time, and on most sparse graphs linear time.

    >>> path = [("a", "b"), ("b", "c")]
    >>> count(path).count, count(path, tiers=[["b"], ["c"]]).count, count(path, targets=["a"]).count
    (3, 2, 1)

    Args:
        graph: A DAG or a CPDAG stands for its class, and another partially directed graph for its
            consistent extensions. It may be a `Graph`, a graph of networkx, pgmpy or causal-learn,
            a matrix or a list of pairs, in which an undirected edge points both ways.
        required: Only the DAGs that have these edges `(parent, child)` count.
        forbidden: Only the DAGs that have none of these edges count.
        tiers: Lists of nodes, the earliest first. No edge may point to an earlier tier.
        targets: The experiments that were made beside observation, each as a node or a list of
            nodes that were intervened on together. Only the DAGs that these cannot tell from
            `graph` count (Hauser and Bühlmann 2012).
        method: "clique-picking", or one of "root-picking", "memoised" and "clique-tree" from
            Talvitie's thesis, which can take exponential time. "auto" compares their forecasts.
        time_limit: The seconds after which the job stops with a `TimeLimitError`.
        max_memory: The bytes that the tables may take. The default is most of the machine's.
        progress: Whether a long job shows a bar on stderr. By default it does on a terminal.

    Raises:
        InputError: The graph has a bidirected edge, or, as a `CycleError`, a directed cycle.
        TooLargeError: The graph is past what the method can do.
    """
    with watched("counting", progress, time_limit):
        members = EquivalenceClass.of(graph, required, forbidden, tiers, targets)
        chosen, total = methods.choose(method, members), 0
        if members.obstacle is None:
            total = chosen.prepare(members, for_sampling=False, max_memory=max_memory).total
    log = math.log(total) if total else -math.inf
    return ClassSize(
        log, log, log, total, chosen.name, kind=members.kind, obstacle=members.obstacle
    )


def marginals(
    graph: GraphLike,
    *,
    required: Any = (),
    forbidden: Any = (),
    tiers: Any = (),
    targets: Any = (),
    time_limit: float | None = None,
    max_memory: float | None = None,
    progress: bool | None = None,
) -> Marginals:
    """Returns the exact probability of each edge's directions in a uniform member of the class.

    It takes the arguments of `count`, and a few times as long as Clique-Picking takes to count.

    >>> marginals([("a", "b"), ("b", "c")]).edge_probability.round(3).tolist()
    [[0.0, 0.333, 0.0], [0.667, 0.0, 0.667], [0.0, 0.333, 0.0]]
    """
    with watched("summing", progress, time_limit):
        members = EquivalenceClass.of(graph, required, forbidden, tiers, targets).nonempty()
        forward = forward_probabilities(count_subproblems(members, max_memory))
        if members.required:  # what is certain must be exactly 0 or 1
            parents = members.closure().parents
            for edge, (first, second) in enumerate(pairs_of(members.essential.undirected_indices)):
                if first in parents[second] or second in parents[first]:
                    forward[edge] = first in parents[second]
    return Marginals(members.essential, forward, members.kind)
