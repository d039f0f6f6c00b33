import math

import numpy as np
import pytest

from jaxdag._numerics.betting import Bets, best_stake

LOG_Z = -300.0


def weights(rng, variance, dead, size):
    """Log weights that obey w F = Z R."""
    centre, spread = LOG_Z - math.log1p(-dead), math.sqrt(variance)
    forward = rng.normal(centre - variance / 2, spread, size)
    forward[rng.random(size) < dead] = -np.inf
    return forward, rng.normal(centre + variance / 2, spread, size)


def run(rng, variance, dead, delta, guessed_noise):
    bets, noise = Bets(delta), guessed_noise
    while bets.shortfall(0.2) > 0:
        bets.add(*weights(rng, variance, dead, 64), best_stake(noise, 0.2))
        noise = bets.recent_noise(64)
    return bets


@pytest.mark.parametrize(("variance", "dead"), [(0.3, 0), (3, 0.2)])
def test_interval_covers_at_the_stopping_time(variance, dead):
    rng = np.random.default_rng(1)
    finished = [run(rng, variance, dead, 0.25, 1.0) for _ in range(150)]
    intervals = np.array([bets.interval() for bets in finished])
    estimates = np.array([bets.estimate() for bets in finished])
    assert np.mean((intervals[:, 0] > LOG_Z) | (intervals[:, 1] < LOG_Z)) <= 0.25
    assert np.abs(intervals - estimates[:, None]).max() <= 0.2 + 1e-8
    assert abs(estimates.mean() - LOG_Z) < 4 * estimates.std() / math.sqrt(150)


@pytest.mark.parametrize("guessed_noise", [1e-9, 1e6])
def test_a_bad_first_stake_only_costs_time(guessed_noise):
    bets = run(np.random.default_rng(2), 6, 0.1, 0.001, guessed_noise)
    lower, upper = bets.interval()
    assert lower < LOG_Z < upper
    assert len(bets) < 5000


def test_identical_weights_need_the_pairs_that_theory_says():
    bets = Bets(0.05)
    needed = math.log(40) / math.log1p(0.9 * math.tanh(0.05))
    bets.add(*np.zeros((2, math.floor(needed))), 0.9)
    assert bets.shortfall(0.1) > 0
    bets.add(*np.zeros((2, 1)), 0.9)
    assert bets.shortfall(0.1) <= 0


@pytest.mark.parametrize("pair", [(np.nan, 0), (np.inf, 0), (0, -np.inf), (0, np.nan)])
def test_impossible_weights_stop_the_run(pair):
    with pytest.raises(FloatingPointError):
        Bets(0.1).add(*np.array(pair, float)[:, None], 0.5)
