"""The range of a causal effect over an equivalence class.

In a linear model, the total effect of x on y is x's coefficient when y is regressed on x and its
parents. The data cannot tell the DAGs of a class apart, and each gives x other parents.
"""

from collections import Counter

import numpy as np

from jaxdag import dags, mec


def simulate(rows, rng):
    """Exercise lowers blood pressure by 0.5 directly, and by 0.8 * 0.5 through weight."""
    age, noise = rng.normal(size=rows), rng.normal(size=(3, rows))
    exercise = -0.7 * age + noise[0]
    weight = -0.8 * exercise + noise[1]
    pressure = 0.5 * weight - 0.5 * exercise + noise[2]
    return {"age": age, "exercise": exercise, "weight": weight, "pressure": pressure}


def effect(data, cause, outcome, parents):
    if outcome in parents:
        return 0.0
    design = np.column_stack([data[cause], *map(data.get, parents), np.ones(len(data[cause]))])
    return np.linalg.lstsq(design, data[outcome])[0][0]


if __name__ == "__main__":
    data = simulate(5000, np.random.default_rng(0))
    learned = dags.best(dags.score(data, "bge"))
    for known in [], [("age", "exercise")]:
        # For a class too large to list, use mec.sample(learned, 1000, required=known).
        members = list(mec.iterate(learned, required=known))
        sets = Counter(tuple(sorted(a for a, b in dag if b == "exercise")) for dag in members)
        effects = {parents: effect(data, "exercise", "pressure", parents) for parents in sets}
        print(f"knowing {known or 'nothing'}, {len(members)} DAGs remain")
        print(
            f"  the effect lies between {min(effects.values()):.1f} and {max(effects.values()):.1f}"
        )
        for parents, count in sets.most_common():
            print(f"  {effects[parents]:5.2f} in {count} of them, with parents {list(parents)}")
