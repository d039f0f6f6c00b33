"""Estimates how often a sample of a partition relaxation obeys the poset."""

import math
from collections.abc import Sequence

import numpy as np

from jaxdag._graphs.dag import Dag
from jaxdag._numerics.stopping import (
    log_success_rate,
    poisson_interval,
    successes_needed,
    trials_until,
)
from jaxdag._results import Work
from jaxdag._runtime import placement, progress
from jaxdag.orders.exact.kept import rounding_errors
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Estimates, Job
from jaxdag.orders.methods.armc.search import chosen_trials, too_large
from jaxdag.orders.methods.armc.trials import MOST_LANES, Trials
from jaxdag.orders.relaxations.partition import MOST_ELEMENTS

_ROUNDING_SHARE = 0.01  # of the error
_DELTA_SHARE = 0.7  # the rule is so tight that a count of misses could not confirm all of delta
_PARTIAL_SHARE = 1 - _DELTA_SHARE  # for the intervals of a run that is stopped
_FEWEST_TASKS, _MOST_TASKS = 4, 64


def estimates(parts: Sequence[Dag], job: Job) -> Estimates:
    """The count is that of the relaxation, times the rate at which its samples obey the poset.

    If G is a gamma variable whose shape is the number of trials up to the k-th success, then the
    rate times G is a gamma variable of shape k, whose tails are known.
    """
    poset = Dag.side_by_side(parts)
    if len(poset) > MOST_ELEMENTS:
        raise too_large(f"takes at most {MOST_ELEMENTS} elements")
    allowed = (1 - _ROUNDING_SHARE) * job.log_error
    needed = successes_needed(allowed, _DELTA_SHARE * job.delta)
    sampler, rate = chosen_trials(parts, needed, job.branch())
    known = Factor.product([sampler.volume, Factor.of_factorials(map(len, parts))])
    if not len(sampler.dropped):
        yield known
        return

    yield Factor.between(-math.inf, known.log_upper)
    successes, trials = _trials(sampler, needed, rate, job)
    relative, absolute = rounding_errors(len(poset))
    if successes < needed:
        # When a job is stopped may depend on the trials, so each prefix has its share of delta.
        bounds = poisson_interval(successes, _PARTIAL_SHARE * job.delta / _MOST_TASKS)
        low, high = np.divide(bounds, job.rng.gamma(trials)) if trials else (0, 1)
        lower = math.log(low - absolute) - relative if low > absolute else -math.inf
        upper = min(math.log(high + absolute) + relative, 0)
        yield Factor.product([known, Factor.between(lower, upper)])
        return

    log_rate = log_success_rate(successes, trials, job.rng)
    if relative + absolute * math.exp(allowed - log_rate) + known.radius > job.log_error - allowed:
        raise too_large("cannot bound its rounding at so small an epsilon")
    value, work = known.log_value + log_rate, Work(states=known.work.states, samples=trials)
    yield Factor(value, value - job.log_error, value + job.log_error, work)


def _trials(sampler: Trials, successes: int, rate: float, job: Job) -> tuple[int, int]:
    """Returns the successes and trials of several streams, which add up as if they were one.

    `rate` is a guess that sizes the tasks and the batches, or 0.
    """
    outcomes = sampler.outcomes
    if placement.running_on().is_accelerator:
        from jaxdag.orders.methods.armc.kernel import DeviceTrials

        outcomes = DeviceTrials(sampler.tables, sampler.pieces, sampler.dropped).outcomes

    def wait_for(share: int, rng: np.random.Generator) -> tuple[int, int]:
        def draw(missing: int) -> np.ndarray:
            found = outcomes((missing + 2 * math.sqrt(missing)) / (rate or 1e-6), rng)
            progress.advance()
            progress.tick(min(int(found.sum()), missing))
            return found

        return share, trials_until(share, draw)

    progress.expect_items(successes)
    batches = successes / (rate * MOST_LANES) if rate else math.inf
    tasks = min(int(np.clip(batches, _FEWEST_TASKS, _MOST_TASKS)), successes)
    shares = [len(share) for share in np.array_split(range(successes), tasks)]
    found = job.draw("trials", wait_for, shares)
    return sum(record[0] for record in found), sum(record[1] for record in found)
