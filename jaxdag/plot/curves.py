"""How fast Markov chains mix."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from jaxdag._text import printable
from jaxdag.plot.text import AS_TEXT

if TYPE_CHECKING:
    from jaxdag.mixing import MixingTime


def distance_curves(results: "MixingTime | Sequence[MixingTime]") -> Figure:
    """Draws the distance from stationarity against the steps, with its bounds, for each result."""
    results = results if isinstance(results, Sequence) else [results]
    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots()
    for result in results:
        curve = result.curve
        time = f"{result.steps:,} steps" if result.mixed else "not mixed"
        axes.plot(curve.steps, curve.distance, label=printable(f"{result.chain}: {time}"))
        axes.fill_between(curve.steps, curve.lower, curve.upper, alpha=0.2)
        axes.axhline(result.distance, color="0.4", linestyle=":", linewidth=1)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set(
        xlabel="steps",
        ylabel="largest error in an event's probability",
        xlim=(0, None),
        ylim=(0, 1.02),
    )
    for text in axes.legend(loc="lower left").get_texts():
        text.set(**AS_TEXT)
    return figure
