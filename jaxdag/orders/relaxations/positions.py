"""Where the elements tend to lie, which tells the relations that matter from those that do not."""

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag.orders.chain_costs import relaxation_sweeps
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.polytope.replicas import Bounds


def typical_points(dag: Dag, rng: np.random.Generator, rounds: int = 12) -> NDArray[np.float64]:
    """`[elements, many]`, roughly uniform in the order polytope."""
    lattice = Lattice(30)
    constraints = Constraints.build(len(dag), dag.edges, lattice)
    bounds, snapshots = Bounds(constraints, start=lattice.top // 2), []
    sweeps = round(relaxation_sweeps(dag))
    for length in [4 * sweeps] + [sweeps // 2] * (rounds - 1):
        bounds.run(rng, length)
        snapshots.append(np.asarray(bounds.lowest())[:, :128])
    return np.hstack(snapshots) / lattice.top
