import os
import subprocess
import sys

import pytest

_PROGRAM = """
import multiprocessing

def jobs():
    from jaxdag import JaxdagError, mixing, orders

    poset = orders.families.grid(3, 3)
    print(orders.count(poset).count, len(orders.sample(poset, 3, method="trace-back")))
    for job in (
        lambda: orders.count(poset, method="anneal"),
        lambda: orders.count(poset, method="tpa"),
        lambda: orders.sample(poset, method="coupling"),
        lambda: mixing.estimate(poset),
    ):
        try:
            job()
        except JaxdagError as error:
            print("spawn" in str(error))

{imports}
import jax
jax.jit(lambda x: x + 1)(1).block_until_ready()
worker = multiprocessing.get_context("fork").Process(target=jobs)
worker.start()
worker.join(30)
worker.kill()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("imports", ["import jaxdag", ""])
def test_a_forked_worker_works_or_refuses(imports):
    command = [sys.executable, "-c", _PROGRAM.format(imports=imports)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["42", "3", "True", "True", "True", "True"], done.stderr
