"""The budgets of programs that are compiled for an H100. They need its compiler, but no device."""

import itertools
import math

import jax
import numpy as np
import pytest

from benchmarks import compiled, h100
from benchmarks.instances import instance
from jaxdag import mixing, orders, use_device
from jaxdag._numerics import pair_counts, pair_moments
from jaxdag._runtime.hardware import CPU, H100
from jaxdag.orders.exact import batches, ideals
from jaxdag.orders.polytope.blocks import BlockTable
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.polytope.replicas import Bounds, anneal
from jaxdag.orders.polytope.rows import RowTable

pytestmark = pytest.mark.skipif(not h100.is_available(), reason="it needs XLA's GPU compiler")

SMALL = orders.families.grid(3, 4)


def layered(size, height, seed):
    """A sparse and tall poset, like the networks of tutoring systems."""
    rng = np.random.default_rng(seed)
    lower = np.maximum(np.arange(size)[:, None] - rng.integers(1, 3 * size // height, (size, 2)), 0)
    edges = [(a, b) for b in range(size) for a in lower[b, : rng.integers(3)].tolist()]
    return orders.Poset.from_edges(edges, range(size))


def with_hubs(size, seed):
    """A sparse poset in which a few elements have many covers, like a pedigree."""
    rng = np.random.default_rng(seed)
    parents = (size // 3 * rng.random((size, 2)) ** 3).astype(int)
    return orders.Poset.from_edges(
        (a, b) for b in range(size // 3, size) for a in parents[b].tolist()
    )


def sweep_programs(poset, device):
    edges, rng, size = poset.dag.edges, np.random.default_rng(0), len(poset)
    plain, path = (
        Constraints.build(size, edges, Lattice(24), hard=hard, device=device)
        for hard in (None, np.arange(len(edges)) % 3 == 0)
    )
    start, radii = [np.zeros((size, path.lanes), np.int32)], np.array([2**23, 2**22])
    with h100.recording(run=False) as found:
        for call in (
            lambda: Bounds(plain).run(rng, 1),
            lambda: anneal(path, start, radii, np.ones(1, bool), 1, True, rng),
        ):
            with pytest.raises(h100.Recorded):
                call()
    return found.programs()


def assert_within_budgets(programs):
    assert programs
    for program in programs:
        assert program.syncs_only_between_blocks, program.name
        assert program.compile_seconds < 10, program.name


def test_a_sweep_takes_few_launches():
    programs = sweep_programs(instance("avgdeg5_256", 1), H100)
    assert_within_budgets(programs)
    assert [(own.step.trips, own.step.launches <= 24) for own in programs] == [(64, True)] * 2


def test_the_check_fails_on_the_sweep_for_cpus():
    for program in sweep_programs(SMALL, CPU):
        assert not program.syncs_only_between_blocks
        assert program.block.launches == math.inf


def test_elements_of_high_degree_need_little_padding():
    poset = with_hubs(900, 0)
    assert max(map(len, poset.dag)) > 100
    for own in (
        poset,
        instance("avgdeg5_256", 1),
        instance("grid_256", 1),
        instance("bipartite50_128", 1),
    ):
        assert max(compiled.padding(own)) <= 2
    assert_within_budgets(sweep_programs(poset, H100))


@pytest.mark.parametrize("name", ["avgdeg5_256", "grid_256", "layered"])
def test_a_count_seldom_stops_the_host(name, monkeypatch):
    """The host's calls are an accelerator's. The sweeps go row by row, as that is faster here."""
    monkeypatch.setattr(
        BlockTable, "of_classes", lambda edges, sizes, top: RowTable.of(edges, sum(sizes), top)[0]
    )
    poset = layered(223, 40, 0) if name == "layered" else instance(name, 1)
    with use_device("gpu-layout"), h100.recording() as found:
        orders.count(poset, method="anneal", key=0)
    assert 50 < found.stops < 2000


@pytest.mark.parametrize(
    "options",
    [
        {"method": "tpa-basic"},
        {"method": "armc", "max_memory": 3e3},
        *({"method": "telescope", "sampler": own} for own in ("sweep", "gibbs", "bounding")),
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_the_other_estimators(options, monkeypatch):
    monkeypatch.setattr("jaxdag.orders.relaxations.pieces.FIRST_BLOCK_SIZE", 4)
    poset = SMALL if options["method"] == "armc" else orders.families.fence(4)
    with use_device("gpu-layout"), h100.recording() as found:
        orders.count(poset, epsilon=1, key=0, **options)
    kernel = {"tpa-basic": "advance", "armc": "obeys", "sweep": "heat_bath", "gibbs": "random_scan"}
    name = kernel.get(options.get("sampler", options["method"]), "run_steps")
    assert_within_budgets(found.programs(name)[:1])


@pytest.mark.parametrize("name", ["swap", "insertion", "shuffle"])
def test_the_chains(name):
    poset = instance("avgdeg3_50", 1)
    assert_within_budgets([compiled.chain_program(name, poset)])
    chain, keys = getattr(mixing, name)(poset), np.zeros((64, 128, 2), np.uint32)

    @jax.jit
    def users_own(keys, states):
        return jax.lax.scan(lambda own, some: (jax.vmap(chain.step)(some, own), None), states, keys)

    states = chain.replicated(np.array(poset.order), 128).T
    assert h100.compile_for_h100(users_own, keys, states).body.syncing == 0


def test_the_kernel_for_orders_with_nothing_forced():
    kernel = jax.jit(orders.kernel(instance("avgdeg3_64", 1), 256))
    program = h100.compile_for_h100(kernel, np.zeros(2, np.uint32))
    assert 0 < program.body.syncing <= 3
    assert program.compile_seconds < 10


def test_exact_counts_have_no_loop_that_syncs(monkeypatch):
    monkeypatch.setattr(ideals.IdealPlan, "_engine_seconds", lambda *_: (1, 0))
    monkeypatch.setattr(batches, "_FEWEST_POSETS", 8)
    monkeypatch.setattr(batches, "_FEWEST_ELEMENTS", 1)
    with use_device("gpu-layout"), h100.recording() as found:
        orders.count(orders.families.grid(3, 24), method="exact")
        assert {own.count for own in orders.count_many(itertools.repeat(SMALL, 8))} == {462}
    programs = found.programs("grow_chunk")
    assert len(programs) >= 2
    assert_within_budgets(programs)
    assert not any(own.body.syncing for own in programs)


def test_the_sums_over_dags_of_22_nodes():
    programs = compiled.dag_programs(22, slice(-1, None))
    assert_within_budgets(programs)
    assert not any(own.body.syncing for own in programs)


def test_the_counts_of_pairs():
    with use_device("gpu-layout"), h100.recording() as found:
        pair_counts.precedence_counts(np.zeros((200, 256), np.int16))
        pair_moments.precedence_moments(np.zeros((200, 16, 256), np.int16))
    programs = found.programs()
    assert len(programs) == 2
    assert_within_budgets(programs)
    assert not any(own.body.syncing for own in programs)
