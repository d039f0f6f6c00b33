"""The thesis's estimators, through `count`."""

import math
import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from scipy import stats

from jaxdag import TimeLimitError, TooLargeError
from jaxdag._runtime import workers
from jaxdag.orders import count, families
from jaxdag.orders.methods.tpa import estimator as tpa
from jaxdag.orders.relaxations import pieces
from tests.reference import FIGURE_3_1, assert_covers, hook_length_formula

METHODS = ["tpa", "tpa-basic", "armc", "telescope", "telescope-basic"]
SMALL, LARGER = families.grid(3, 4), families.random_dag(30, 5, key=2)
TWO_PARTS = [*FIGURE_3_1, *families.boolean_lattice(3).covers, (1, 2)]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(pieces, "FIRST_BLOCK_SIZE", 5)


@pytest.mark.parametrize("method", METHODS)
def test_coverage_and_bias(method, small_blocks):
    expected = math.log(462)
    results = [count(SMALL, method=method, epsilon=0.2, delta=0.25, key=key) for key in range(60)]
    errors = np.array([result.log_count - expected for result in results])
    assert np.mean([not r.log_lower <= expected <= r.log_upper for r in results]) <= 0.35
    assert 0.01 < errors.std() < 0.2
    assert abs(errors.mean()) < 3.5 * errors.std() / math.sqrt(60)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("parts", [1, 2])
def test_agrees_with_the_exact_count(method, parts, small_blocks):
    one_part = families.random_dag(16, 4, key=2) if method == "telescope-basic" else LARGER
    poset, epsilon = (one_part, 0.5) if parts == 1 else (TWO_PARTS, 0.03)
    result = count(poset, method=method, epsilon=epsilon, delta=0.001, key=0)
    assert_covers(result, count(poset).log_count, method)


@pytest.mark.parametrize("method", ["telescope", "telescope-basic"])
@pytest.mark.parametrize("pivot", ["random", "median"])
@pytest.mark.parametrize("sampler", ["sweep", "gibbs", "bounding", "swap"])
def test_every_sampler_and_pivot(method, pivot, sampler):
    options = {"sampler": sampler, "pivot": pivot, "delta": 0.001, "key": 0}
    assert_covers(count(families.fence(6), method=method, **options), math.log(61), method)


@pytest.mark.parametrize("method", METHODS)
def test_the_seed_alone_decides_the_answer(method, monkeypatch, small_blocks):
    results = []
    for cores, key in [(1, 0), (3, 0), (3, 1)]:
        monkeypatch.setattr(workers, "cores", lambda cores=cores: cores)
        results.append(count(SMALL, method=method, key=key))
    assert results[0] == results[1]
    assert results[1].log_count != results[2].log_count


@pytest.mark.parametrize("method", ["exact", "anneal", *METHODS])
def test_a_method_out_of_time_returns_nothing(method):
    with pytest.raises(TimeLimitError, match="time limit"):
        count(families.grid(14, 14), method=method, epsilon=0.001, time_limit=0.05)


@pytest.mark.parametrize("levels", [None, 3])
def test_tpa_run_lengths_are_poisson_however_coarse_the_levels(levels, monkeypatch):
    if levels:
        monkeypatch.setattr(tpa, "_levels", lambda top, *_: np.array([0, top // 7, top]))
    lengths = count(families.fence(6), method="tpa-basic", epsilon=0.03, key=0).runs.lengths
    law = stats.poisson(math.log(720 / 61))
    observed = np.bincount(np.minimum(lengths, 8), minlength=9)
    assert len(lengths) > 5000
    assert (
        stats.chisquare(observed, len(lengths) * np.append(law.pmf(range(8)), law.sf(7))).pvalue
        > 1e-3
    )


def test_tpa_draws_the_curve_of_volume_against_slack():
    runs = count(families.fence(5), method="tpa-basic", epsilon=0.03, key=0).runs
    x = np.random.default_rng(0).random((5, 400_000))
    violation = np.max([x[0] - x[1], x[2] - x[1], x[2] - x[3], x[4] - x[3]], axis=0)
    expected = [math.log(np.mean(violation <= slack)) for slack in runs.slacks]
    assert (sorted(runs.elements), runs.kept) == (list(range(5)), ())
    assert set(runs.relaxed) == {(0, 1), (2, 1), (2, 3), (4, 3)}
    assert (runs.slacks[0], runs.slacks[-1]) == (0, 1)
    assert runs.log_volumes == pytest.approx(expected, abs=0.05)
    assert runs.log_volumes[-1] - runs.log_volumes[0] == pytest.approx(runs.lengths.mean())


def test_the_relaxation_shortens_tpa_runs():
    basic, relaxed = (count(LARGER, method=m, epsilon=1, key=0) for m in ("tpa-basic", "tpa"))
    assert relaxed.runs.lengths.mean() < basic.runs.lengths.mean() / 3


@pytest.mark.parametrize("method", ["tpa", "armc"])
def test_a_poset_that_is_its_own_relaxation(method):
    result = count(families.fence(10), method=method, key=0)
    assert result.log_count == pytest.approx(math.log(50521), abs=1e-9)


def test_armc_keeps_its_tables_under_the_limit():
    poset = families.random_dag(64, 6, key=0)
    tight, roomy = (count(poset, method="armc", key=0, max_memory=m) for m in (1e5, 1e9))
    assert tight.work.states * 40 < 1e5
    assert tight.work.samples > roomy.work.samples
    assert tight.log_count == pytest.approx(count(poset).log_count, abs=0.2)


def test_tpa_starts_from_blocks_where_they_are_closer_than_a_forest():
    result = count(families.grid(6, 6), method="tpa", epsilon=0.05, delta=0.001, key=0)
    assert_covers(result, math.log(hook_length_formula([6] * 6)), "tpa")
    assert len(result.runs.kept) > 36
    assert 1 < result.runs.lengths.mean() < 5


@pytest.mark.skipif(find_spec("jax_plugins") is not None, reason="JAX must then choose a device")
def test_armc_needs_no_jax_on_a_cpu():
    program = (
        "import sys; from jaxdag import orders; "
        "count = orders.count(orders.families.grid(7, 7), method='armc', key=0); "
        "print(count.work.samples > 0, 'jax' in sys.modules)"
    )
    environment = os.environ | {"JAXDAG_DEVICE": "auto"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment).split() == [
        b"True",
        b"False",
    ]


def test_hopeless_jobs_are_refused():
    with pytest.raises(TooLargeError, match="--max-memory"):
        count(families.grid(17, 17), method="armc", max_memory=1e5, time_limit=60)
    for method in ("armc", "telescope"):
        with pytest.raises(TooLargeError, match="1024"):
            count(families.fence(2000), method=method)
