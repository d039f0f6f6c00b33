"""Draws pairs of forward and reverse runs until the interval is narrow enough."""

import math
from collections.abc import Sequence
from dataclasses import replace

from jaxdag._errors import TooLargeError
from jaxdag._graphs.dag import Dag
from jaxdag._numerics.betting import Bets
from jaxdag._results import Work
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Estimates, Job
from jaxdag.orders.methods.anneal.rounds import Rounds
from jaxdag.orders.polytope.lattice import MOST_DRAWS, Lattice


def estimates(parts: Sequence[Dag], job: Job) -> Estimates:
    """The count is n! times a relaxation's volume times Z, the share of it that obeys the poset.

    Forward and reverse weights balance at Z, so bets on that balance give a confidence sequence for
    ln Z. The parts share each run, so that epsilon and delta need not be divided among them.
    """
    sizes = [len(part) for part in parts]
    # The steps that format 1 stored belong to a lattice that was chosen by the sizes alone.
    height = math.inf if job.began_in_format == 1 else max(part.height for part in parts)
    lattice = Lattice.for_height(sizes, height, job.log_error)
    rounds = Rounds(parts, lattice, job)
    known = Factor.product([rounds.relaxation.volume, Factor.of_factorials(sizes)])
    yield from estimates_on(rounds, lattice.log_bias(sizes, height), known, lattice, job)


def estimates_on(
    rounds: Rounds, log_bias: float, known: Factor, lattice: Lattice, job: Job
) -> Estimates:
    """Yields intervals for `known` times Z, where the lattice moves ln Z by up to `log_bias`."""
    bets = Bets(lattice.delta_for_ideal_draws(job.delta), rounds.total_variation)

    while True:
        error = log_bias + known.radius + rounds.rounding_error
        if error > job.log_error / 2 or rounds.draws > MOST_DRAWS:
            raise TooLargeError("epsilon is too small for 64-bit numbers: raise it")
        lower, upper = bets.interval()
        interval = Factor.between(known.log_value + lower - error, known.log_value + upper + error)
        yield replace(interval, work=Work(samples=len(bets)))

        if (shortfall := bets.shortfall(job.log_error - error)) <= 0:
            return
        # The stake and the schedule are chosen before the runs are drawn.
        stake, (forward, reverse) = rounds.draw(bets, shortfall, job.log_error - error)
        bets.add(forward, reverse, stake)
