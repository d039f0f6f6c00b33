import jax
import numpy as np
import pytest

import jaxdag
from benchmarks import h100
from jaxdag import dags
from jaxdag._runtime import progress
from jaxdag._runtime.run import Run
from jaxdag.dags.gibbs import warm_up
from jaxdag.dags.gibbs.replicas import Replicas
from tests.dags import reference

pytestmark = pytest.mark.skipif(not h100.is_available(), reason="needs XLA's GPU compiler")


@pytest.mark.parametrize("name", ["log_count", "gradient", "draw"])
def test_a_primitive_has_at_most_one_loop_that_syncs(name):
    functions = {
        "log_count": lambda _, table: dags.log_count(table),
        "gradient": lambda _, table: jax.grad(dags.log_count)(table),
        "draw": dags.draw,
    }
    with jax.enable_x64(True):
        arguments = np.zeros(2, np.uint32), np.zeros((8, 256))
        program = h100.compile_for_h100(jax.jit(functions[name]), *arguments)
    assert program.body.syncing == (name == "draw")
    assert program.compile_seconds < 10


def test_the_chain_syncs_only_between_blocks_of_updates(monkeypatch):
    def stop(*_):
        raise jaxdag.TimeLimitError

    scores = dags.score(reference.simulated_rows(12, 100, 0), max_parents=2)
    with jaxdag.use_device("gpu-layout"), h100.recording() as calls:
        replicas = Replicas(scores, Run.alone(), None)
        monkeypatch.setattr(progress, "advance", stop)
        with pytest.raises(jaxdag.TimeLimitError):
            warm_up.warm_up(replicas)
    (program,) = calls.programs()
    assert program.syncs_only_between_blocks
    assert program.compile_seconds < 10
