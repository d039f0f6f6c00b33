"""Counts how often the intervals of `dags.effects` cover a truth that was drawn from the prior.

python -m benchmarks.effect_coverage --trials 1000
"""

import argparse
import warnings
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from jaxdag import InputNote, dags

_ESS = 4.0


def covered(kind: str, nodes: int, rows: int, seed: int, samples: int | None = None) -> bool:
    """Tells whether the 95% interval holds the true effect of the first node on the last."""
    rng = np.random.default_rng(seed)
    dag = dags.sample(nodes, key=seed).to_networkx()
    table, truth, options = (_discrete if kind == "states" else _gaussian)(dag, rows, rng)
    with warnings.catch_warnings(action="ignore", category=InputNote):
        found = dags.effects(
            table, 0, nodes - 1, ess=_ESS, samples=samples, key=seed + 10**6, **options
        )
    return found[0].lower <= truth(found[0]) <= found[0].upper


def _gaussian(dag: nx.DiGraph, rows: int, rng: np.random.Generator) -> tuple[Any, Any, dict]:
    scale = _ESS**2 / (_ESS + 1)
    table, slopes = np.zeros((rows, len(dag))), np.zeros(len(dag))
    for node in nx.topological_sort(dag):
        parents = list(dag.predecessors(node))
        deviation = np.sqrt(scale / rng.chisquare(_ESS + 2 + len(parents)))
        coefficients = deviation / np.sqrt(scale) * rng.normal(size=len(parents))
        noise = rng.normal() / np.sqrt(_ESS) + rng.normal(size=rows)
        table[:, node] = table[:, parents] @ coefficients + deviation * noise
        slopes[node] = 1 if node == 0 else slopes[parents] @ coefficients
    return table, lambda _: slopes[-1], {"score": "bge", "prior_mean": 0, "standardize": False}


def _discrete(dag: nx.DiGraph, rows: int, rng: np.random.Generator) -> tuple[Any, Any, dict]:
    while True:  # a constant column would be left isolated
        table, factors = np.zeros((rows, len(dag)), int), [np.ones(2), [0]]
        for node in nx.topological_sort(dag):
            parents = list(dag.predecessors(node))
            chances = rng.dirichlet([_ESS / 2 ** (len(parents) + 1)] * 2, (2,) * len(parents))
            table[:, node] = rng.random(rows) < chances[*table[:, parents].T, 1]
            factors += [chances, [*parents, node]] * (node != 0)
        if table.std(axis=0).all():
            break
    truth = np.einsum(*factors, [0, len(dag) - 1])
    return pd.DataFrame(table), lambda row: truth[row.cause_state, row.effect_state], {}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in ("--trials", 1000), ("--nodes", 4), ("--rows", 30), ("--samples", 1000):
        parser.add_argument(flag, type=int, default=default)
    given = parser.parse_args()
    for kind in "measurements", "states":
        runs = (
            covered(kind, given.nodes, given.rows, seed, given.samples)
            for seed in range(given.trials)
        )
        print(f"{kind}: {sum(runs)} of {given.trials} intervals cover the truth", flush=True)
