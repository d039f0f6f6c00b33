"""One row of `benchmarks.device`, in a process of its own. It prints each call's result as JSON."""

import argparse
import collections
import json
import resource
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import jax
import numpy as np

from benchmarks.instances import instance, table
from jaxdag import dags, mixing, orders
from jaxdag._runtime import placement
from jaxdag._runtime.progress import watched
from jaxdag._runtime.run import Run
from jaxdag.dags.parent_sums import ParentSums
from jaxdag.dags.subset_dp.totals import Totals
from jaxdag.mixing.replicas import Chunks, Replicas
from jaxdag.orders.exact import ideals, listed

Job = Callable[[int], dict]
"""From a seed to `value`, `radius` (how far the truth may be) and the `units` of work."""


def counting(poset: str, method: str, epsilon: str = "0.1", delta: str = "0.05") -> Job:
    built = instance(poset, 1)

    def job(seed: int) -> dict:
        found = orders.count(
            built, method=method, epsilon=float(epsilon), delta=float(delta), key=seed
        )
        return {"value": found.log_count, "radius": (found.log_upper - found.log_lower) / 2}

    return job


def exact(poset: str) -> Job:
    ideals.IdealPlan._engine_seconds = lambda *_: (1, 0)  # a small count would stay in NumPy
    listed._MOST_IN_CORE = 0
    return counting(poset, "exact")


def chain(name: str, replicas: str, steps: str) -> Job:
    poset = instance("avgdeg3_50", 1)
    built, stops = getattr(mixing, name)(poset), [0, int(steps)]

    def job(seed: int) -> dict:
        chunks = Chunks.of(int(replicas), len(poset), device := placement.current())
        with placement.placed(device):
            many = Replicas(built, poset, np.array(poset.order), chunks, stops, seed, Run.alone())
            total = many.observe(stops[1], lambda own: np.asarray(own[0]).sum()).sum()
        radius = 2.5 * len(poset) / many.count**0.5  # by Hoeffding's inequality
        return {"value": total / many.count, "radius": radius, "units": many.count * stops[1]}

    return job


def posterior(columns: str) -> Job:
    scores = dags.score(table(f"table_{columns}_1000", 1), "bdeu", max_parents=3)

    def job(_: int) -> dict:
        with watched("sums"):
            totals = Totals.of(ParentSums.of(scores), gradient=True, device=placement.current())
            edges, error = totals.edge_probabilities()
        radius = 2 * totals.error + totals.log_error + edges.size * error
        return {"value": totals.log_total + edges.sum(), "radius": radius}

    return job


@contextmanager
def sampled_stacks() -> Iterator[collections.Counter]:
    """Counts, for all threads, the innermost line of jaxdag that runs or waits for the device."""
    lines, has_ended = collections.Counter(), threading.Event()

    def sample() -> None:
        while not has_ended.wait(0.002):
            for frame in sys._current_frames().values():
                while frame and not frame.f_globals.get("__name__", "").startswith("jaxdag"):
                    frame = frame.f_back
                if frame and frame.f_code.co_name != "run_all":
                    file, function = Path(frame.f_code.co_filename).name, frame.f_code.co_name
                    lines[f"{file}:{frame.f_lineno} {function}"] += 1

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield lines
    finally:
        has_ended.set()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", help="the name of a function here, and its arguments, with colons")
    parser.add_argument("--calls", type=int, default=2)
    parser.add_argument("--profile", action="store_true", help="of the last call")
    parser.add_argument("--trace", help="a folder for JAX's trace of the last call")
    options = parser.parse_args()
    name, *arguments = options.job.split(":")
    job = {own.__name__: own for own in (counting, exact, chain, posterior)}[name](*arguments)
    for seed in range(options.calls):
        is_last = seed == options.calls - 1
        tracing = jax.profiler.trace(options.trace) if is_last and options.trace else nullcontext()
        with tracing, sampled_stacks() if is_last and options.profile else nullcontext() as lines:
            began = time.perf_counter()
            found = job(seed) | {"seconds": time.perf_counter() - began}
        found["megabytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        found["device_megabytes"] = (jax.devices()[0].memory_stats() or {}).get(
            "peak_bytes_in_use", 0
        ) / 1e6
        print(json.dumps(found | {"profile": lines and lines.most_common()}), flush=True)


if __name__ == "__main__":
    main()
