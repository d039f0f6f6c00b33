"""Forest plots of causal effects."""

from matplotlib.figure import Figure

from jaxdag import dags
from jaxdag.plot.text import AS_TEXT, MOST_LABELS, short_names


def effects(result: dags.Effects) -> Figure:
    """Draws the mean and the interval of each effect, for up to 400 of them.

    >>> found = dags.effects({"a": [0, 1, 1], "b": [0, 1, 0]}, "a", score="k2")
    >>> effects(found).axes[0].get_xlabel()
    'probability, with its 95% interval'
    """
    rows, names = result.rows[:MOST_LABELS], []
    for row in rows:
        cause, effect, given, state = short_names([*row[:2], row.cause_state, row.effect_state])
        if result.has_states:
            names.append(f"{effect} = {state} | do({cause} = {given})")
        else:
            names.append(f"{effect} per unit of {cause}")
    size = (5 + 0.075 * max(map(len, names)), 1.1 + 0.27 * len(rows))
    figure = Figure(size, layout="constrained")
    axes, heights = figure.subplots(), range(len(rows))
    axes.hlines(heights, [row.lower for row in rows], [row.upper for row in rows], linewidth=2)
    axes.plot([row.mean for row in rows], heights, "o", color="C1")
    axes.axvline(0, color="0.6", linewidth=0.8, zorder=0)
    axes.set_yticks(heights, names, **AS_TEXT)
    kind = "probability" if result.has_states else "slope"
    axes.set(
        xlabel=f"{kind}, with its {100 * result.level:g}% interval", ylim=(len(rows) - 0.5, -0.5)
    )
    beside = axes.secondary_yaxis("right", ylabel="P(any effect)")
    beside.set_yticks(heights, [f"{row.nonzero:.2f}" for row in rows])
    return figure
