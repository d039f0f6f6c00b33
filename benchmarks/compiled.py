"""What jobs would launch on an H100, and how often they would stop its host. It needs no GPU.

Each count runs in the accelerator's layout, on the CPU if there is no GPU, and its programs are
then compiled for an H100. Without a GPU, set JAX_PLATFORMS=cpu.
"""

import argparse
import math
from pathlib import Path

import jax
import numpy as np

import jaxdag
from benchmarks import h100
from benchmarks.instances import NAMES, instance
from jaxdag import mixing, orders
from jaxdag._numerics.extended import ExtendedFloat
from jaxdag._runtime.compiling import x64
from jaxdag._runtime.hardware import H100
from jaxdag.dags.subset_dp import backward, forward, passes
from jaxdag.dags.subset_dp.layout import Batch, inner_nodes, layout_of
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.lattice import Lattice


def padding(poset: orders.Poset) -> tuple[float, float]:
    """The cells that a sweep updates, and the neighbours that it reads, over the true numbers."""
    own = Constraints.build(len(poset), poset.dag.edges, Lattice(24), device=H100)
    reads = sum(tier.rows.size for tiers in own.table.source.groups for tier in tiers)
    return own.height / len(poset), reads / (2 * len(poset.dag.edges))


def chain_program(name: str, poset: orders.Poset) -> h100.Program:
    chain = getattr(mixing, name)(poset)
    states = chain.replicated(np.array(poset.order), 1024)
    with h100.recording() as found:
        chain.advanced(states, 1, np.random.default_rng(0), H100)
    return found.programs()[0]


def dag_programs(size: int, shapes: slice = slice(None)) -> list[h100.Program]:
    """The programs of Z and the edge probabilities, for some of the three shapes of a batch."""
    layout, array = layout_of(size, inner_nodes(size)), jax.ShapeDtypeStruct
    sets, entries = (1 << layout.outer, 1 << layout.inner), (size << size - 1,)
    z, g = (ExtendedFloat(array(own, float), array(own, np.int64)) for own in (entries, sets))
    table, scalar = g.mantissa, array((), float)
    kernels = [
        (backward, z, backward.BackwardState(g, z.mantissa, table)),
        (forward, (z, g), forward.ForwardState((table, table), table, scalar, scalar)),
    ]
    with h100.recording() as found, x64():
        for slots, length in sorted(set(passes.compiled_shapes(layout, H100)))[shapes]:
            free = array((slots, length), np.int64)
            batch = Batch(array((length,), np.int64), free, free)
            for kernel, fixed, state in kernels:
                (*stages, store), result = passes.programs(kernel, size, layout.inner), None
                for stage in stages:
                    result = jax.eval_shape(stage, fixed, state, batch, result)
                jax.eval_shape(store, state, batch, result)
    return found.programs()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posets", nargs="*", help=NAMES)
    parser.add_argument("--method", default="anneal")
    parser.add_argument("--epsilon", type=float, default=0.1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--chains", action="store_true", help="also the chains at 50 elements")
    parser.add_argument("--dags", type=int, metavar="NODES", help="also the sums over DAGs")
    options = parser.parse_args()

    print(
        "| poset | ln count | stops | launches in a sweep | cells | reads | longest compilation |"
    )
    print("|---" * 7 + "|")
    for name in options.posets:
        poset = instance(name, options.seed)
        with jaxdag.use_device("gpu-layout"), h100.recording() as found:
            count = orders.count(
                poset, method=options.method, epsilon=options.epsilon, key=options.seed
            )
        programs = found.programs()
        assert all(program.syncs_only_between_blocks for program in programs)
        sweeps = [own.step.launches for own in programs if own.name in ("heat_bath", "anneal")]
        cells = [Path(name).stem, f"{count.log_count:.2f}", str(found.stops)]
        cells += [f"{min(sweeps, default=math.nan)} to {max(sweeps, default=math.nan)}"]
        cells += [f"{ratio:.2f}" for ratio in padding(poset)]
        print(
            "|",
            " | ".join(cells),
            f"| {max(own.compile_seconds for own in programs):.1f} s |",
            flush=True,
        )

    for name in ("swap", "insertion", "shuffle") * options.chains:
        own = chain_program(name, instance("avgdeg3_50", options.seed))
        print(f"{name}: {own.step.launches} launches a turn, {own.step.trips} turns a sync")
    if options.dags:
        seconds = [own.compile_seconds for own in dag_programs(options.dags)]
        print(
            f"DAG sums: {len(seconds)} programs, {max(seconds):.1f} s at most,",
            f"{sum(seconds):.0f} s in all",
        )


if __name__ == "__main__":
    main()
