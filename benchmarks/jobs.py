"""Every verb as a job: a call in Python and a command, on an input that is made once."""

import collections
import itertools
import pickle
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import instances
from jaxdag import dags, mec, orders
from jaxdag.io.edge_list import edge_rows

SAMPLES, LISTED = 1000, 10_000
MOST_UNLIMITED, PARENTS = 17, 4  # wider tables are scored with a limit on parents

_INPUTS = {
    "orders.count": "avgdeg3_30 avgdeg5_50 avgdeg5_256 avgdeg3_2560",
    "orders.sample": "avgdeg3_30 avgdeg3_256",
    "orders.marginals": "avgdeg3_30 avgdeg3_128",
    "orders.list": "avgdeg3_30 avgdeg3_300",
    "mixing.swap": "avgdeg3_20 avgdeg3_50",
    "mixing.insertion": "avgdeg3_50",
    "mixing.shuffle": "avgdeg3_50",
    "dags.score": "table_15_1000 table_20_1000 table_20_10000 table_40_1000",
    "dags.best": "table_17_100 table_20_1000",
    "dags.count": "table_11_1000 table_20_1000 table_22_1000",
    "dags.marginals": "table_11_1000 table_17_100 table_20_1000",
    "dags.sample": "table_15_1000 table_20_1000 table_22_1000",
    "dags.uniform": "100 1000 10000",
    "mec.count": "chordal3_64 chordal3_1024 chordal32_1024 interval10_1024 interval50_2048 "
    "band3_10000 band3_100000",
    "mec.count-matrix": "chordal32_1024 interval10_1024",
    "mec.count-networkx": "chordal3_1024 chordal32_1024",
    "mec.sample": "chordal3_64 chordal3_1024 chordal32_1024 interval10_1024",
    "mec.marginals": "chordal3_1024 band3_10000",
    "mec.list": "chordal3_64",
    "mec.essential": "dag2_1000 dag2_10000",
    "mec.root-picking": "chordal3_1024",
    "mec.memoised": "chordal3_1024",
    "mec.clique-tree": "chordal3_1024",
}
USUAL = [f"{kind}={name}" for kind, names in _INPUTS.items() for name in names.split()]


class Job:
    """From FAMILY.VERB=INPUT. Its files lie in `folder`."""

    def __init__(self, name: str, seed: int, folder: Path) -> None:
        self.kind, self.input_name = name.split("=", 1)
        self.family, self.verb = self.kind.split(".")
        self.seed, self.folder = seed, folder / self.input_name.replace("/", "_")

    @cached_property
    def input(self) -> Any:
        if self.kind == "dags.uniform":
            return int(self.input_name)
        if not (saved := self.folder / "input.pickle").exists():
            make = {"dags": instances.table, "mec": instances.graph}.get(
                self.family, instances.instance
            )
            self.folder.mkdir(exist_ok=True)
            saved.write_bytes(pickle.dumps(make(self.input_name, self.seed)))
        return pickle.loads(saved.read_bytes())

    @property
    def max_parents(self) -> int | None:
        return None if self.input.shape[1] <= MOST_UNLIMITED else PARENTS

    @property
    def samples(self) -> int:
        return max(10**8 // self.input**2 // 10, 1) if self.kind == "dags.uniform" else SAMPLES

    def scores(self) -> dags.Scores:
        return dags.score(self.input, max_parents=self.max_parents)

    def call(self) -> Callable[[], Any]:
        """The sums and samplers over DAGs start from scores, but `best` from the data."""
        verb, source, seeded = self.verb, self.input, {"key": self.seed}
        if self.family == "mixing":
            from jaxdag import mixing

            return partial(mixing.estimate, source, verb, **seeded)
        module = {"orders": orders, "dags": dags, "mec": mec}[self.family]
        if verb == "list":
            return lambda: collections.deque(itertools.islice(module.iterate(source), LISTED), 0)
        if self.family == "dags":
            if verb in ("score", "best"):
                return self.scores if verb == "score" else lambda: dags.best(self.scores())
            source = source if verb == "uniform" else self.scores()
        if self.kind == "mec.sample":
            return lambda: mec.sample(source, SAMPLES, **seeded).forward
        if verb in ("sample", "uniform"):
            return partial(module.sample, source, self.samples, **seeded)
        if self.family != "mec" or verb in ("count", "marginals"):
            return partial(
                getattr(module, verb), source, **seeded if self.family == "orders" else {}
            )
        if verb == "essential":
            return partial(mec.essential_graph, source.to_networkx())
        if form := {"count-matrix": source.to_matrix, "count-networkx": source.to_networkx}.get(
            verb
        ):
            return partial(mec.count, form())
        return partial(mec.count, source, method=verb)

    def command(self) -> list[object] | None:
        verb, seeded = self.verb, ["--seed", self.seed]
        options: list[object] = ["--json"]
        if verb in ("sample", "uniform"):
            options += ["-n", self.samples, *seeded]
        if verb == "list":
            options += ["--limit", LISTED]
        if self.family == "mixing":
            return ["mixing", self.file, "--chain", verb, *options, *seeded]
        if verb == "uniform":
            return ["dags", "sample", "--nodes", self.input, *options]
        if self.family == "dags":
            options += ["--max-parents", self.max_parents or MOST_UNLIMITED]
            options += ["-o", self.folder / "scores.jkl"] * (verb == "score")
        elif self.family == "orders" and verb in ("count", "marginals"):
            options += seeded
        elif verb in ("root-picking", "memoised", "clique-tree"):
            verb, options = "count", [*options, "--method", verb]
        return None if verb.startswith("count-") else [self.family, verb, self.file, *options]

    @cached_property
    def file(self) -> Path:
        source, path = self.input, self.folder / "input.dat"
        if self.family == "dags":
            names, arities = range(source.shape[1]), source.max(axis=0) + 1
            np.savetxt(path, np.vstack([names, arities, source]), "%d")
            return path
        edges = source.covers if self.family != "mec" else list(source.to_networkx().edges)
        path.write_text("\n".join(edge_rows(edges, source.labels)))
        return path
