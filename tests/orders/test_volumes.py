import json
import math

import numpy as np
import pytest

from jaxdag import InputError, orders, plot
from jaxdag._numerics.stopping import poisson_band
from tests.cli import running

PAIRS = [("a", "b"), ("c", "d"), ("e", "f")]  # decomposition would leave nothing to estimate


def test_the_band_holds_the_curve_of_the_whole_poset():
    curve = orders.volume_curve(PAIRS, runs=3000, delta=0.01, key=0)
    truth = 3 * np.log1p(-((1 - curve.slacks) ** 2) / 2)
    assert ((curve.log_lower <= truth) & (truth <= curve.log_upper)).all()
    assert (curve.log_upper - curve.log_lower).max() < 0.25
    assert (len(curve.lengths), curve.kept, set(curve.relaxed)) == (3000, (), set(PAIRS))
    assert np.array_equal(plot.volume_curve(curve).axes[0].lines[0].get_ydata(), curve.log_volumes)


@pytest.mark.parametrize("poset", [{}, {"a": [], "b": []}])
def test_a_poset_without_covers_fills_the_cube(poset):
    assert not orders.volume_curve(poset, runs=3).log_volumes.any()


def test_the_band_holds_a_poisson_process_at_all_times():
    counts = np.random.default_rng(0).poisson(0.5, (200, 2000)).cumsum(axis=1)
    times, bands = np.arange(1, 2001) / 2, [poisson_band(own, 0.5) for own in counts]
    assert sum(((times < lower) | (times > upper)).any() for lower, upper in bands) <= 100
    assert bands[0][1][-1] - bands[0][0][-1] < 7 * math.sqrt(1000)


@pytest.mark.parametrize("runs", [1, 777])
def test_a_count_from_a_given_number_of_runs(runs):
    found = orders.count(orders.families.fence(6), method="tpa-basic", runs=runs, key=0)
    assert len(found.runs.lengths) == runs
    assert found.log_count == pytest.approx(math.log(720) - found.runs.lengths.mean())
    assert found.log_lower < math.log(61) < found.log_upper
    assert found.log_count - found.log_lower <= math.log1p(found.epsilon) + 1e-12 < 12 / runs**0.5


@pytest.mark.parametrize("options", [{"runs": 5}, {"method": "tpa", "runs": 0}])
def test_bad_runs(options):
    with pytest.raises(InputError, match="runs"):
        orders.count(PAIRS, **options)


def test_the_commands(capsys, tmp_path):
    (path := tmp_path / "fence.csv").write_text("from,to\na,c\nb,c\nb,d\n")
    (curve,) = running.printed("orders volume", capsys, path, "--runs", 50, "--seed", 1)
    assert curve["log_volumes"][0] == pytest.approx(-np.mean(curve["lengths"]))
    assert curve["log_lower"][0] < math.log(5 / 24) < curve["log_upper"][0]
    out = running.run("orders volume", capsys, path, "--plot", tmp_path / "curve.svg")[1]
    assert "from 1000 runs" in out
    assert "ln volume" in (tmp_path / "curve.svg").read_text()
    command = ["--method", "tpa-basic", "--runs", 50, "--seed", 1, "--json"]
    count = json.loads(running.run("orders count", capsys, path, *command)[1])
    assert count["log_upper"] - count["log_lower"] > 0.5
