import chex
import jax
import numpy as np
import pytest
from scipy import special

from jaxdag import dags
from jaxdag._numerics.random_bits import new_stream
from jaxdag._runtime.loops import Steps
from jaxdag.dags import bitmasks
from jaxdag.dags.gibbs import kernel
from jaxdag.dags.gibbs.lists import Lists
from tests.dags import reference

TILE, BLOCK = 4, np.array([[3, 0, 2]], np.int32)


def updated(lists, chosen, is_short, rng):
    """One update of the block in each column of `chosen`."""
    favoured = np.arange(lists.count) % 2 == 0
    tiles, runs = lists.tiled(favoured)
    assert not tiles.is_short.all()
    first, length = (own[int(is_short)][BLOCK] for own in runs)
    schedule = kernel.Schedule(BLOCK, first, length, np.ones((1, 3)), np.array([is_short]))
    lanes = chosen.shape[1]
    chosen = np.pad(chosen, [(0, 3), (0, 0)], constant_values=TILE).astype(np.int32)
    stream = new_stream(rng, (kernel.UNIFORMS_PER_NODE, 3, lanes), np.uint64)
    state = kernel.State(chosen, np.zeros((lists.tiles, TILE, lanes)), stream)
    loops = kernel.Loops(Steps(np.int32(1)), Steps(np.int32(5)), None)
    after = jax.device_get(kernel.run_updates(tiles, schedule, state, np.float64(1), loops))
    chex.assert_trees_all_equal_shapes_and_dtypes(after, state)
    occupancy = np.zeros((lists.count, lanes))
    np.add.at(occupancy, tiles.indices.ravel(), after.occupancy.reshape(-1, lanes))
    return after.chosen[:5], occupancy


@pytest.mark.parametrize(("kind", "is_short"), [("flat", False), ("flat", True), ("steep", False)])
def test_an_update_keeps_the_law_on_all_dags_of_five_nodes(kind, is_short):
    table, every, rng = (
        reference.random_table(5, kind, 4),
        reference.all_dags(5),
        np.random.default_rng(0),
    )
    lists, logs = Lists(reference.scores_from(table), TILE), reference.log_weights_of_all(table)
    law, index = special.softmax(logs), np.zeros((5, 32), int)
    real = np.flatnonzero(lists.node < 5)
    index[lists.node[real], lists.parent_sets(real)] = real
    starts = index[np.arange(5)[:, None], every.T]

    # From every DAG, the conditional probabilities average to the exact ones.
    _, occupancy = updated(lists, starts, is_short, rng)
    exact = np.bincount(starts[BLOCK[0]].ravel(), np.tile(law, 3), lists.count)
    assert occupancy @ law == pytest.approx(exact, abs=1e-10)

    before = starts[:, rng.choice(len(law), (3, len(law)), p=law)].swapaxes(0, 1)
    after = np.array([updated(lists, own, is_short, rng)[0] for own in before])
    assert (after != before).any(axis=1).mean() > 0.05
    packed = bitmasks.as_octets(lists.parent_sets(np.hstack(after).T), 5)
    reference.assert_distribution(dags.Dags(packed, tuple(range(5)), 0, "", 0), logs)
