import math

import numpy as np
import pytest
from scipy import stats

from jaxdag._numerics import stopping


@pytest.mark.parametrize("mean", [0.01, 0.7, 3, 41.5, 1e3, 1e6])
def test_the_poisson_bounds_hold_and_are_tight(mean):
    for count in np.linspace(0, mean + 12 * math.sqrt(mean) + 5, 400):
        assert stats.poisson.sf(math.ceil(count) - 1, mean) <= stopping.poisson_at_least(
            count, mean
        )
        assert stats.poisson.cdf(count, mean) <= stopping.poisson_at_most(count, mean) + 1e-300
    far = mean + 2 * math.sqrt(mean) + 3
    assert stopping.poisson_at_least(far, mean) < 0.03


@pytest.mark.parametrize("largest", [0.02, 1, 30])
@pytest.mark.parametrize(("error", "delta"), [(0.095, 0.05), (0.69, 0.25), (0.01, 1e-9)])
def test_the_number_of_runs_suffices_for_every_smaller_mean(largest, error, delta):
    runs = stopping.poisson_runs(largest, error, delta)
    means = runs * np.linspace(1e-9, largest, 500)
    above = stats.poisson.sf(means + runs * error, means)
    below = stats.poisson.cdf(np.ceil(means - runs * error) - 1, means)
    assert (above + below).max() <= delta
    assert runs < 1.2 * stats.norm.isf(delta / 2) ** 2 * largest / error**2 + 20 / error


@pytest.mark.parametrize("observed", [0, 5, 2000])
def test_the_ceiling_of_a_poisson_mean(observed):
    ceiling = stopping.poisson_ceiling(observed, 0.001)
    assert 1e-5 < stats.poisson.cdf(observed, ceiling) <= 0.001


@pytest.mark.parametrize(("error", "delta"), [(0.095, 0.05), (0.69, 0.25), (0.01, 1e-6), (50, 0.9)])
def test_the_stopping_rule_has_its_guarantee(error, delta):
    k = stopping.successes_needed(error, delta)
    inside = np.diff(stats.gamma(k).cdf((k - 0.5) * np.exp([-error, error])))
    assert 1 - inside <= delta


def test_the_stopping_rule_is_unbiased_at_any_rate():
    rng = np.random.default_rng(0)
    for rate in (1, 0.5, 0.01):
        draw = lambda _, rate=rate: rng.random(37) < rate  # noqa: E731
        logs = [
            stopping.log_success_rate(5, stopping.trials_until(5, draw), rng) for _ in range(2000)
        ]
        assert stats.kstest(4.5 * rate / np.exp(logs), stats.gamma(5).cdf).pvalue > 1e-3


@pytest.mark.parametrize("guess", [0.0, 12, 100])
def test_a_product_of_rates_is_covered_whatever_the_guess(guess):
    rng = np.random.default_rng(0)
    rates = np.append(rng.uniform(0.4, 1, 30), [1, 0.02])
    truth, intervals, estimates = -np.log(rates).sum(), [], []
    for _ in range(200):
        product, failure_rates = stopping.RateProduct(0.2), guess
        while plan := product.next_round(failure_rates, 0.3):
            trials = plan[0] + rng.negative_binomial(plan[0], rates)
            product.add(trials, *plan)
            failure_rates = (1 - plan[0] / trials).sum()
        intervals.append(product.interval())
        estimates.append(product.estimate())
    lower, upper = np.transpose(intervals)
    assert max((upper - estimates).max(), (estimates - lower).max()) <= 0.3
    assert np.mean((lower > truth) | (upper < truth)) <= 0.2


def test_the_estimate_of_a_short_product_is_unbiased():
    rng, errors = np.random.default_rng(0), []
    for _ in range(4000):
        product = stopping.RateProduct(0.05)
        while plan := product.next_round(1.0, 0.4):
            product.add(plan[0] + rng.negative_binomial(plan[0], [0.5, 0.5]), *plan)
        errors.append(product.estimate() - math.log(4))
    assert abs(np.mean(errors)) < 0.008
