"""Every verb as a job: a call in Python and a command, on an input that is made once."""

import collections
import itertools
import pickle
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import jaxdag
from benchmarks import instances
from jaxdag import dags, io, mec, orders
from jaxdag.io.edge_list import edge_rows

SAMPLES, LISTED = 1000, 10_000
MOST_UNLIMITED, PARENTS = 17, 4  # wider tables are scored with a limit on parents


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
            makers = {"dags": instances.table, "mec": instances.graph}
            self.folder.mkdir(exist_ok=True)
            made = makers.get(self.family, instances.instance)(self.input_name, self.seed)
            saved.write_bytes(pickle.dumps(made))
        return pickle.loads(saved.read_bytes())

    def call(self) -> Callable[[], Any]:
        return KINDS[self.kind].call(self)

    def command(self) -> list[str] | None:
        template = KINDS[self.kind].command
        return [word.format(job=self) for word in template.split()] if template else None

    @property
    def max_parents(self) -> int | None:
        return None if self.input.shape[1] <= MOST_UNLIMITED else PARENTS

    @property
    def parent_limit(self) -> int:
        return self.max_parents or self.input.shape[1] - 1

    @property
    def samples(self) -> int:
        return max(10**8 // self.input**2 // 10, 1) if self.kind == "dags.uniform" else SAMPLES

    def scores(self, prune: bool | None = False) -> dags.Scores:
        return dags.score(self.input, max_parents=self.max_parents, prune=prune)

    @property
    def strengths(self) -> np.ndarray:
        return np.random.default_rng(self.seed).lognormal(0, 0.5, len(self.input))

    @property
    def pair(self) -> list[int]:
        """Two neighbours in the middle of a linear extension, which are as a rule unrelated."""
        return self.input.labels_of_nodes[len(self.input) // 2 :][:2]

    @cached_property
    def strength_file(self) -> Path:
        rows = map("{},{}\n".format, self.input.labels, self.strengths)
        (path := self.folder / "strengths.csv").write_text("label,strength\n" + "".join(rows))
        return path

    @cached_property
    def file(self) -> Path:
        source, path = self.input, self.folder / "input.dat"
        if self.family == "dags" and source.dtype.kind == "f":
            names = ",".join(f"v{column}" for column in range(source.shape[1]))
            np.savetxt(
                path := path.with_suffix(".csv"), source, "%g", ",", header=names, comments=""
            )
        elif self.family == "dags":
            names, arities = range(source.shape[1]), source.max(axis=0) + 1
            np.savetxt(path, np.vstack([names, arities, source]), "%d")
        else:
            edges = source.covers if self.family != "mec" else list(source.to_networkx().edges)
            path.write_text("\n".join(edge_rows(edges, source.labels)))
        return path


class Kind(NamedTuple):
    inputs: str
    """The usual ones: as a rule a small one, a typical one, and one of ten times its size."""
    call: Callable[[Job], Callable[[], Any]]
    """Prepares what is not timed, and returns what is."""
    command: str = ""


def _on_input(verb: Callable, *arguments: Any, **options: Any) -> Callable:
    return lambda job: partial(verb, job.input, *arguments, **options)


def _seeded(verb: Callable, *arguments: Any, **options: Any) -> Callable:
    return lambda job: partial(verb, job.input, *arguments, key=job.seed, **options)


def _on_scores(verb: Callable, *arguments: Any, **options: Any) -> Callable:
    return lambda job: partial(verb, job.scores(), *arguments, key=job.seed, **options)


def _with_scoring(verb: Callable, **options: Any) -> Callable:
    return lambda job: lambda: verb(job.scores(prune=None), key=job.seed, **options)


def _weighted(verb: Callable, *arguments: Any) -> Callable:
    return lambda job: partial(verb, job.input, *arguments, strengths=job.strengths, key=job.seed)


def _listing(iterate: Callable[[Any], Iterable]) -> Callable:
    return _on_input(lambda own: collections.deque(itertools.islice(iterate(own), LISTED), 0))


def _class_size_from(form: Callable[[mec.Graph], Any]) -> Callable:
    return lambda job: partial(mec.count, form(job.input))


def _mixing(chain: str) -> Callable:
    return lambda job: partial(jaxdag.mixing.estimate, job.input, chain, key=job.seed)


def _gradient_of_log_count(job: Job) -> Callable[[], Any]:
    import jax

    jax.config.update("jax_enable_x64", True)
    weights, gradient = job.scores().to_dense(), jax.jit(jax.grad(dags.log_count))
    return lambda: gradient(weights).block_until_ready()


def _gradient_of_log_probability(job: Job) -> Callable[[], Any]:
    import jax

    arguments = job.input.to_matrix(), np.log(job.strengths)
    gradient = jax.jit(jax.grad(orders.log_probability, 1))
    return lambda: gradient(*arguments).block_until_ready()


_FILE = "{job.file} --json"
_SEEDED = _FILE + " --seed {job.seed}"
_DRAWS = _SEEDED + " -n {job.samples}"
_STRENGTHS = " --strengths {job.strength_file}"
_LIMIT = " --max-parents {job.parent_limit}"
_SCORE = "dags score {job.file} --no-prune -o {job.folder}/scores.jkl" + _LIMIT

KINDS = {
    "orders.count": Kind(
        "avgdeg3_30 avgdeg5_50 avgdeg5_256 avgdeg3_2560",
        _seeded(orders.count),
        f"orders count {_SEEDED}",
    ),
    "orders.exact": Kind(
        "tree3_100 tree1_500",
        _on_input(orders.count, method="exact"),
        f"orders count {_FILE} --method exact",
    ),
    "orders.sample": Kind(
        "avgdeg3_30 avgdeg3_256 avgdeg3_2560",
        _seeded(orders.sample, SAMPLES),
        f"orders sample {_DRAWS}",
    ),
    "orders.marginals": Kind(
        "avgdeg3_30 avgdeg3_128 avgdeg3_1280",
        _seeded(orders.marginals),
        f"orders marginals {_SEEDED}",
    ),
    "orders.pair": Kind(
        "avgdeg3_30 avgdeg3_256 avgdeg3_2560",
        lambda job: _seeded(orders.marginals, pairs=[job.pair])(job),
        f"orders marginals {_SEEDED} --pair {{job.pair[0]}},{{job.pair[1]}}",
    ),
    "orders.top": Kind(
        "avgdeg3_30 avgdeg3_256 avgdeg3_2560",
        _seeded(orders.marginals, top=10),
        f"orders marginals {_SEEDED} --top 10",
    ),
    "orders.list": Kind(
        "avgdeg3_30 avgdeg3_300", _listing(orders.iterate), f"orders list {_FILE} --limit {LISTED}"
    ),
    "orders.read": Kind("avgdeg3_2560 avgdeg3_25600", lambda job: partial(io.read_poset, job.file)),
    "strengths.probability": Kind(
        "avgdeg3_30 avgdeg3_100 avgdeg3_1000",
        _weighted(orders.probability),
        f"orders probability {_SEEDED}{_STRENGTHS}",
    ),
    "strengths.sample": Kind(
        "avgdeg3_30 avgdeg3_100 avgdeg3_1000",
        _weighted(orders.sample, SAMPLES),
        f"orders sample {_DRAWS}{_STRENGTHS}",
    ),
    "strengths.marginals": Kind(
        "avgdeg3_30 avgdeg3_100",
        _weighted(orders.marginals),
        f"orders marginals {_SEEDED}{_STRENGTHS}",
    ),
    "strengths.gradient": Kind("avgdeg3_10 avgdeg3_20", _gradient_of_log_probability),
    **{
        f"mixing.{chain}": Kind(
            "avgdeg3_20 avgdeg3_50", _mixing(chain), f"mixing {_SEEDED} --chain {chain}"
        )
        for chain in ("swap", "insertion", "shuffle")
    },
    "dags.score": Kind(
        "table_15_1000 table_20_1000 table_20_10000 table_20_100000 table_40_1000",
        lambda job: job.scores,
        _SCORE,
    ),
    "dags.score-mixed": Kind(
        "mixed_20_1000 mixed_20_10000 mixed_37_10000", lambda job: job.scores, _SCORE
    ),
    "dags.best": Kind(
        "table_17_100 table_20_1000 table_40_1000",
        _with_scoring(dags.best),
        f"dags best {_SEEDED}{_LIMIT}",
    ),
    "dags.count": Kind(
        "table_11_1000 table_20_1000 table_22_1000",
        _on_scores(dags.count),
        f"dags count {_FILE}{_LIMIT}",
    ),
    "dags.marginals": Kind(
        "table_11_1000 table_17_100 table_20_1000",
        _on_scores(dags.marginals),
        f"dags marginals {_FILE}{_LIMIT}",
    ),
    "dags.sample": Kind(
        "table_15_1000 table_20_1000",
        _on_scores(dags.sample, SAMPLES),
        f"dags sample {_DRAWS}{_LIMIT}",
    ),
    "dags.chain": Kind(
        "table_40_1000 table_40_10000 table_120_1000",
        _with_scoring(dags.marginals),
        f"dags marginals {_SEEDED}{_LIMIT}",
    ),
    "dags.ancestor": Kind(
        "table_11_1000 table_40_1000",
        _with_scoring(dags.marginals, feature="ancestor"),
        f"dags marginals {_SEEDED}{_LIMIT} --feature ancestor",
    ),
    "dags.effects": Kind(
        "table_11_1000 table_40_1000",
        lambda job: _seeded(dags.effects, 0, max_parents=job.max_parents)(job),
        f"dags effects {_SEEDED}{_LIMIT} --cause 0",
    ),
    "dags.gradient": Kind("table_8_1000 table_14_1000", _gradient_of_log_count),
    "dags.uniform": Kind(
        "100 1000 10000",
        lambda job: _seeded(dags.sample, job.samples)(job),
        "dags sample --nodes {job.input} --json -n {job.samples} --seed {job.seed}",
    ),
    "mec.count": Kind(
        "chordal3_64 chordal3_1024 chordal3_10240 chordal32_1024 interval10_1024 interval50_2048 "
        "band3_10000 band3_100000",
        _on_input(mec.count),
        f"mec count {_FILE}",
    ),
    "mec.count-pairs": Kind(
        "chordal3_1024 chordal32_1024", _class_size_from(lambda own: list(own.to_arcs().pairs()))
    ),
    "mec.count-matrix": Kind(
        "chordal32_1024 interval10_1024", _class_size_from(mec.Graph.to_matrix)
    ),
    "mec.count-networkx": Kind(
        "chordal3_1024 chordal32_1024", _class_size_from(mec.Graph.to_networkx)
    ),
    "mec.sample": Kind(
        "chordal3_64 chordal3_1024 chordal3_10240 chordal32_1024 interval10_1024",
        _seeded(lambda own, key: mec.sample(own, SAMPLES, key=key).forward),
        f"mec sample {_DRAWS}",
    ),
    "mec.marginals": Kind(
        "chordal3_1024 band3_10000", _on_input(mec.marginals), f"mec marginals {_FILE}"
    ),
    "mec.list": Kind(
        "chordal3_64 chordal3_640", _listing(mec.iterate), f"mec list {_FILE} --limit {LISTED}"
    ),
    "mec.design": Kind(
        "chordal2_100 chordal2_1000 chordal2_10000",
        _on_input(mec.design, 3),
        f"mec design {_FILE} -k 3",
    ),
    "mec.essential": Kind(
        "dag2_1000 dag2_10000",
        lambda job: partial(mec.essential_graph, job.input.to_networkx()),
        f"mec essential {_FILE}",
    ),
    **{
        f"mec.{method}": Kind(
            "chordal3_1024",
            _on_input(mec.count, method=method),
            f"mec count {_FILE} --method {method}",
        )
        for method in ("root-picking", "memoised", "clique-tree")
    },
}
USUAL = [f"{name}={own}" for name, kind in KINDS.items() for own in kind.inputs.split()]
