"""Prints the answer of every kind of replica work, for comparison between layouts.

With arguments, it is one host of several: ADDRESS HOSTS INDEX FOLDER.
"""

import contextlib
import hashlib
import json
import sys

import jax
import numpy as np

import jaxdag
from jaxdag import mixing, orders
from jaxdag._runtime import devices
from jaxdag._runtime.run import Run
from jaxdag.orders.exact import batches
from jaxdag.orders.polytope.replicas import Bounds

POSET = orders.families.random_dag(14, 3, key=2)


def digest(array):
    return hashlib.sha256(array.tobytes()).hexdigest()


def answers():
    found = {}
    for method, epsilon in ("anneal", 0.02), ("tpa-basic", 0.1), ("telescope", 0.3):
        count = orders.count(POSET, method=method, epsilon=epsilon, key=1)
        found[method] = [count.log_count, count.log_lower, count.log_upper, repr(count.work)]
    found["armc"] = orders.count(
        orders.families.grid(6, 6), method="armc", max_memory=2e4, key=1
    ).log_count
    for method in "coupling", "trace-back":
        found[method] = digest(orders.sample(POSET, 5000, method=method, key=1).indices)
    found["points"] = digest(orders.sample_points(POSET, 20_000, slack=0.1, key=1).points)
    found["mixing"] = mixing.estimate(POSET, replicas=4096, key=1).curve.distance.tolist()
    small = [orders.families.random_dag(8 + seed % 5, 3, key=seed) for seed in range(40)]
    found["many"] = [count.count for count in orders.count_many(small, key=1)]
    return found


def misuses(index, folder):
    """What must end alike on all hosts, and leave none waiting."""
    found = {"fresh seed": orders.count(POSET, method="anneal").seed}
    for name, options in {
        "other input": {"epsilon": 0.1 + index / 10},
        "one out of time": {"epsilon": 0.001, "time_limit": [0.5, 60][index]},
        "stopped": {"epsilon": 0.002, "time_limit": 0.03, "checkpoint": f"{folder}/run"},
        "resumed": {"epsilon": 0.002, "checkpoint": f"{folder}/run"},
    }.items():
        try:
            found[name] = orders.count(POSET, method="anneal", key=1, **options).log_count
        except jaxdag.JaxdagError as error:
            found[name] = type(error).__name__
    try:
        with Run("one job", 1) as run:
            run.keep("a step that rounds differently", lambda: (1 + index * 1e-15,))
            run.spread("tasks", lambda *_: (1,), range(2), np.random.default_rng(0))
    except jaxdag.InputError as error:
        found["other decision"] = str(error)
    return found


def main(address=None, hosts=1, index=0, folder=None):
    if address:
        jax.distributed.initialize(
            address,
            int(hosts),
            int(index),
            cluster_detection_method="deactivate",
            coordinator_bind_address=address,
        )
    used, tasks, lowest, run_on = set(), [], Bounds.lowest, devices.run_on
    Bounds.lowest = lambda self: used.update(self.points.devices()) or lowest(self)
    devices.run_on = lambda *a: tasks.append(1) or run_on(*a)
    batches._FEWEST_POSETS, batches._FEWEST_ELEMENTS = 8, 1
    with jaxdag.distributed() if address else contextlib.nullcontext():
        report = {"answers": answers(), "devices": len(used), "tasks": len(tasks)}
        report["misuses"] = misuses(int(index), folder) if address else None
    print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
