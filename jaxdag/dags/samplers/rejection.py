"""Decides how many tries to make, and whether they are worth it."""

import numpy as np

from jaxdag._runtime import progress
from jaxdag.dags.samplers.orders import RestrictedOrders
from jaxdag.dags.samplers.parents import ParentBounds

_SECONDS_PER_PREFIX = 1e-6
_FEWEST_TRIES, _GROWTH = 64, 8
_PILOT_SAMPLES = 16
_MOST_TRIES = 2**50


def draw_bounds(
    orders: RestrictedOrders, samples: int, patience: float, rng: np.random.Generator
) -> ParentBounds | None:
    """Returns None if a forecast, which does not read the clock, is over `patience` seconds."""
    rate = _acceptance_rate(orders, samples, patience, rng)
    if rate is None:
        return None
    progress.expect_items(samples)
    found: list[ParentBounds] = []
    count = tried = 0
    while count < samples or not found:
        missing = samples - count
        tries = min(int((missing + 3 * missing**0.5 + 3) / rate), _MOST_TRIES)
        for _, bounds in orders.attempt(tries, rng):
            progress.advance()
            if bounds is not None:
                found.append(bounds)
                count += len(bounds.within)
                progress.tick(len(bounds.within))
        tried += tries
        rate = (count + 1) / (tried + 1)
    kept = rng.permutation(count)[:samples]
    return ParentBounds(
        *(np.concatenate(parts)[kept].astype(np.int64) for parts in zip(*found, strict=True))
    )


def _acceptance_rate(
    orders: RestrictedOrders, samples: int, patience: float, rng: np.random.Generator
) -> float | None:
    """Runs a pilot. Its samples are dropped, since keeping them would favour the cheap ones."""
    tries, spent, wanted = _FEWEST_TRIES, 0.0, min(samples, _PILOT_SAMPLES) or 1
    while tries <= _MOST_TRIES:
        seconds, accepted = 0.0, 0
        for prefixes, bounds in orders.attempt(tries, rng):
            seconds += prefixes * _SECONDS_PER_PREFIX
            accepted += 0 if bounds is None else len(bounds.within)
            progress.advance()
            if spent + seconds > patience:
                return None
        spent += seconds
        # More tries share more prefixes, so the time grows more slowly than their number.
        if seconds * (samples / (accepted + 3)) ** 0.7 > patience:
            return None
        if accepted >= wanted:
            return accepted / tries
        tries *= _GROWTH
    return None
