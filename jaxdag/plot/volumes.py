"""The curve of volume against slack that TPA traces."""

from matplotlib.figure import Figure

from jaxdag._errors import InputError
from jaxdag._results import Count, TpaRuns


def volume_curve(result: TpaRuns | Count) -> Figure:
    """Draws the result of `orders.volume_curve`, or the curve of a count by TPA, with its band.

    >>> from jaxdag import orders
    >>> volume_curve(orders.volume_curve([("a", "b")], runs=100)).axes[0].get_ylabel()
    'ln volume'
    """
    curve = result.runs if isinstance(result, Count) else result
    if curve is None:
        raise InputError("this count has no runs of TPA: use orders.volume_curve")
    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(curve.slacks, curve.log_volumes, label=f"mean of {len(curve.lengths):,} runs")
    band = f"band that fails with probability at most {curve.delta:g}"
    axes.fill_between(curve.slacks, curve.log_lower, curve.log_upper, alpha=0.25, label=band)
    axes.set(xlabel="slack β of the relaxed covers", ylabel="ln volume", xlim=(0, 1))
    axes.legend(loc="lower right")
    return figure
