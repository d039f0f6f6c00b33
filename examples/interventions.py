"""Chooses the interventions that orient the most edges, on average over an equivalence class.

Intervening on a node shows the directions of its edges, and Meek's rules then give more. The
choice is greedy, and the average is over uniform samples from the class.
"""

import numpy as np

from jaxdag import mec

BUDGET, SAMPLES = 3, 100


def oriented(essential, dag, targets):
    """How many undirected edges the interventions settle, if `dag` is the truth."""
    seen = [edge for edge in dag if not targets.isdisjoint(edge)]
    return len(essential.undirected) - len(mec.meek_closure(essential, required=seen).undirected)


def choose(essential, budget, key):
    dags, targets = list(mec.sample(essential, SAMPLES, key=key)), set()
    for _ in range(budget):
        gains = {
            node: np.mean([oriented(essential, dag, targets | {node}) for dag in dags])
            for node in essential.labels
            if node not in targets
        }
        best = max(gains, key=gains.get)
        targets.add(best)
        yield best, gains[best]


if __name__ == "__main__":
    graph = mec.random_chordal(16, 32, key=1)
    print(f"{mec.count(graph).count} DAGs fit the {len(graph.undirected)} undirected edges")
    for node, edges in choose(graph, BUDGET, key=0):
        print(f"intervene on {node}: {edges:.1f} edges oriented on average")
