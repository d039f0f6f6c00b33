"""The programs with strengths, compiled for an H100."""

import jax
import numpy as np
import pytest

from benchmarks import h100
from jaxdag import orders, use_device
from jaxdag.orders.exact import ideals

pytestmark = pytest.mark.skipif(not h100.is_available(), reason="it needs XLA's GPU compiler")


def test_the_sweeps_sync_only_between_blocks(monkeypatch):
    monkeypatch.setattr(ideals.IdealPlan, "_engine_seconds", lambda *_: (1, 0))
    with use_device("gpu-layout"), h100.recording() as found:
        for method in "exact", "anneal":
            orders.probability(orders.families.fence(4), [1, 2, 3, 4], method=method, key=0)
    programs = found.programs("heat_bath", "anneal", "grow_chunk")
    assert len({program.name for program in programs}) == 3
    for program in programs:
        assert program.syncs_only_between_blocks, program.name
        assert program.compile_seconds < 10, program.name


def test_a_batch_of_gradients_never_syncs():
    gradients = jax.jit(jax.vmap(jax.grad(orders.log_probability, 1), in_axes=(0, None)))
    program = h100.compile_for_h100(gradients, np.zeros((8, 16, 16), bool), np.zeros(16, "f4"))
    assert program.body.syncing == 0
    assert program.compile_seconds < 10
