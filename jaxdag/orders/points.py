"""`sample_points`: uniform points of the unit cube under generalised order constraints."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxdag._checks import require_choice, require_whole
from jaxdag._errors import InputError
from jaxdag._graphs import graphs
from jaxdag._graphs.dag import Dag
from jaxdag._runtime import placement
from jaxdag._runtime.progress import expect_items, tick, watched
from jaxdag._runtime.run import Run
from jaxdag._runtime.seeds import Key
from jaxdag.orders.chain_costs import coupling_cost
from jaxdag.orders.poset import Poset, PosetLike, as_poset

Chain = Literal["sweep", "gibbs", "relocation"]

_MOST_TASKS = 1024


@dataclass(frozen=True, repr=False, eq=False)
class Points:
    points: NDArray[np.float64]
    """`[samples, elements]`, in [0, 1)."""
    labels: tuple[Hashable, ...]
    """The element of each column."""
    spacing: float
    """The points are exactly uniform among the multiples of this that obey the constraints."""
    seed: int

    def __repr__(self) -> str:
        return f"Points({len(self.points)} samples of {len(self.labels)} elements)"


def sample_points(
    poset: "PosetLike | None" = None,
    samples: int = 1,
    *,
    slack: ArrayLike = 0.0,
    chain: Chain = "sweep",
    key: Key = None,
    progress: bool | None = None,
) -> Points:
    """Independent perfect samples from {x in [0, 1]^n : x[i] - x[j] <= s[i, j]}.

    >>> drawn = sample_points([("a", "b")], 100, key=0)
    >>> bool((drawn.points[:, 0] <= drawn.points[:, 1]).all())
    True

    Args:
        poset: Anything that `count` takes. May be left out if `slack` is a matrix.
        slack: One number, which is s for each cover of the poset. Or the matrix s, in the order
            of the poset's labels, where 1 or more leaves a pair free; the poset then holds as well.
        chain: "sweep" redraws the coordinates in turn, and is the fastest. "gibbs" redraws a random
            one. "relocation" offers a random one a random value. All give the same law.
    """
    require_choice("chain", chain, Chain)
    require_whole("samples", samples, 0)
    labels, edges, slacks = _constraints(poset, slack)

    from jaxdag.orders.polytope.lattice import Lattice
    from jaxdag.orders.polytope.perfect import PerfectSampler  # imports JAX, which takes a while

    lattice = Lattice.fine([len(labels)], 0.01)
    spacing = 2.0**-lattice.bits
    steps = (slacks / spacing).astype(np.int64)
    strict = graphs.adjacency(len(labels), edges[steps == 0].tolist())
    order = graphs.topological_order(strict, labels)  # a cycle without slack leaves no volume
    cost = coupling_cost(Dag(graphs.restrict(strict, order)), samples)
    if chain != "sweep":
        cost = cost._replace(launches=cost.launches * len(labels))

    def draw(share: int, rng: np.random.Generator) -> tuple[NDArray]:
        batches, drawn = sampler.batches(rng), []
        for done in range(0, share, sampler.batch_size):
            drawn.append(next(batches))
            tick(min(sampler.batch_size, share - done))
        return (np.hstack(drawn)[: len(labels), :share].T,)

    run = Run(("orders.sample_points", edges.tolist(), steps.tolist(), samples, chain), key)
    with run, watched("sampling", progress), placement.placed(placement.choose(cost)):
        sampler = PerfectSampler(len(labels) or 1, edges, lattice, steps, chain, wanted=samples)
        length = sampler.batch_size * max(4, -(-samples // sampler.batch_size // _MOST_TASKS))
        shares = [min(length, samples - done) for done in range(0, samples, length)]
        expect_items(samples)
        drawn = run.spread("points", draw, shares, np.random.default_rng(run.seed))
    points = np.vstack([np.zeros((0, len(labels))), *(record[0] for record in drawn)])
    points *= spacing
    return Points(points, labels, spacing, run.seed)


def _constraints(
    source: "PosetLike | None", slack: ArrayLike
) -> tuple[tuple[Hashable, ...], NDArray[np.intp], NDArray[np.float64]]:
    try:
        slacks = np.asarray(slack, float)
    except (TypeError, ValueError):
        raise InputError("slack must be a number or a square matrix of numbers") from None
    if source is None and not slacks.ndim:
        raise InputError("pass a poset, or a matrix as slack")
    poset = Poset.from_edges((), range(len(slacks))) if source is None else as_poset(source)
    if slacks.ndim and slacks.shape != (len(poset), len(poset)):
        raise InputError(f"slack must have shape {(len(poset),) * 2}, got {slacks.shape}")
    if not (slacks >= 0).all():
        raise InputError("a slack must be a number from 0 up")

    covers = np.array(poset.order, np.intp)[poset.dag.edges]
    if not slacks.ndim:
        return poset.labels, covers, np.full(len(covers), min(slacks, 1))
    pairs = np.argwhere((slacks < 1) & ~np.eye(len(poset), dtype=bool))
    return (
        poset.labels,
        np.vstack([covers, pairs]),
        np.append(np.zeros(len(covers)), slacks[*pairs.T]),
    )
