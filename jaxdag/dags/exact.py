"""The exact method sums over subsets of nodes, or over sizes if the weights are symmetric."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from jaxdag._errors import InputError, with_partial
from jaxdag._results import Count, Work
from jaxdag._runtime.memory import require_memory
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag.dags import bitmasks, limits
from jaxdag.dags.limits import Verb
from jaxdag.dags.parent_sums import ParentSums
from jaxdag.dags.parts import Part
from jaxdag.dags.results import Best, DagCount, Dags, Marginals
from jaxdag.dags.samplers.methods import Draws, Fastest, SamplingMethod, ScoreSampler
from jaxdag.dags.scores import Scores
from jaxdag.dags.sources import Weights
from jaxdag.dags.subset_dp import integers
from jaxdag.dags.subset_dp.maxima import heaviest_parent_sets
from jaxdag.dags.subset_dp.totals import Totals
from jaxdag.dags.symmetric import counting as symmetric
from jaxdag.dags.symmetric.optimum import best as best_symmetric
from jaxdag.dags.symmetric.sampling import SymmetricSampler

_CHEAP_SECONDS = 0.6  # an exact integer that takes no longer is computed unasked
_SYMMETRIC_BYTES_PER_NODE = 2000


@dataclass(frozen=True)
class Exact:
    sampling: SamplingMethod = Fastest()
    integer: bool = False
    max_memory: float | None = None

    default_time_limit = None

    def is_feasible(self, verb: Verb, weights: Weights) -> bool:
        """Forecasts whether the tables of the largest part fit in memory."""
        if not isinstance(weights, Scores):
            return True
        return limits.is_feasible(verb, *_job_size(weights), self.max_memory)

    def require_feasible(self, verb: Verb, weights: Weights) -> None:
        if isinstance(weights, Scores):
            limits.require_feasible(verb, *_job_size(weights), self.max_memory)
        else:
            needed = _SYMMETRIC_BYTES_PER_NODE * weights.nodes
            needed += 8 * weights.nodes**2 * (verb == "marginals")
            job = f"`{verb}` on {weights.nodes:,} nodes"
            require_memory(job, needed, self.max_memory, "raise --max-memory (max_memory=)")

    def count(self, weights: Weights) -> DagCount:
        if self.integer and not weights.is_whole:
            raise InputError("an exact integer needs whole weights, as ints and not as logarithms")
        if not isinstance(weights, Scores):
            return DagCount.of(symmetric.count(weights, self.integer, _CHEAP_SECONDS))
        parts = [part.summed() for part in _parts(weights)] or [weights]
        counts, work = list(map(_rounded_count, parts)), Work(sum(1 << len(p) for p in parts))
        rounded = DagCount.of(_product(counts, work), proven=not weights.is_pruned)
        sizes = [(len(part), own.log_upper) for part, own in zip(parts, counts, strict=True)]
        is_cheap = weights.is_whole and sum(integers.seconds(*s) for s in sizes) <= _CHEAP_SECONDS
        if not (self.integer or is_cheap):
            return rounded
        with with_partial(lambda: rounded):
            total = math.prod(map(integers.count, parts, (own.log_upper for own in counts)))
        return DagCount.of(Count.of_integer(total, work=work), proven=rounded.proven)

    def marginals(self, weights: Weights) -> Marginals:
        if not isinstance(weights, Scores):
            return symmetric.marginals(weights)
        table, error = np.zeros((len(weights),) * 2), 0.0
        logs: list[float] = []
        for part in _parts(weights):
            totals = Totals.of(ParentSums.of(part.summed()), gradient=True)
            of_sets, own_error = totals.set_probabilities()
            table[:, part.nodes] = part.edge_probabilities(of_sets).clip(0, 1)
            error, logs = max(error, own_error), [*logs, totals.log_total]
            del totals
        if not logs:
            totals = Totals.of(ParentSums.of(weights), gradient=True)
            (table, error), logs = totals.edge_probabilities(), [totals.log_total]
        return Marginals(
            weights.labels, table, error, math.fsum(logs), proven=not weights.is_pruned
        )

    def best(self, weights: Weights) -> Best:
        if not isinstance(weights, Scores):
            return best_symmetric(weights)
        sets: np.ndarray = np.zeros(len(weights), bitmasks.dtype_for(len(weights)))
        for part in (parts := list(_parts(weights))):
            sets[part.nodes] = part.completed(heaviest_parent_sets(part.maximised())[None], None)[0]
        best = Best.of(weights, sets if parts else heaviest_parent_sets(weights))
        return replace(best, proven=not weights.is_pruned)

    def sampler(self, weights: Weights) -> "ExactSampler":
        return ExactSampler(weights, self)


class ExactSampler:
    """Holds the tables from which independent DAGs are drawn."""

    def __init__(self, weights: Weights, method: Exact) -> None:
        self._labels, self._proven = weights.labels, True
        self._sampler: SymmetricSampler | ScoreSampler | _SamplerByParts
        if not isinstance(weights, Scores):
            if not method.sampling.takes_symmetric_weights:
                raise InputError("symmetric weights have only the method 'monotone'")
            self._sampler = SymmetricSampler(weights)
            return
        self._proven = not weights.is_pruned
        if parts := list(_parts(weights)):
            self._sampler = _SamplerByParts(parts, method)
        else:
            self._sampler = ScoreSampler(weights, method.sampling, method.max_memory)

    @property
    def bytes_per_node(self) -> int:
        return self._sampler.bytes_per_node

    def sample(self, samples: int, key: Key) -> Dags:
        drawn, error, method = self._sampler.draw(
            samples, np.random.default_rng(seed := seed_of(key))
        )
        return Dags(drawn, self._labels, min(error, 1.0), method, seed, proven=self._proven)


class _SamplerByParts:
    bytes_per_node = ScoreSampler.bytes_per_node

    def __init__(self, parts: list[Part], method: Exact) -> None:
        self._size = sum(len(part.nodes) for part in parts)
        self._parts = [
            (part, ScoreSampler(part.summed(), method.sampling, method.max_memory))
            for part in sorted(parts, key=lambda part: len(part.nodes))
        ]

    def draw(self, samples: int, rng: np.random.Generator) -> Draws:
        """The method that it reports is that of the largest part."""
        drawn, error = np.zeros((samples, self._size, -(-self._size // 8)), np.uint8), 0.0
        for part, sampler in self._parts:
            inner_sets, own_error, method = sampler.draw_sets(samples, rng)
            drawn[:, part.nodes] = bitmasks.as_octets(part.completed(inner_sets, rng), self._size)
            error += 2 * own_error  # the error of the part's scores also bounds that of the shares
        return Draws(drawn, error, method)


def _job_size(scores: Scores) -> tuple[int, int]:
    return max(map(len, scores.strong_parts)), scores.number_of_sets


def _parts(scores: Scores) -> Iterator[Part]:
    """Yields nothing if the scores are in one piece."""
    if len(scores.strong_parts) > 1:
        yield from (Part(scores, nodes) for nodes in scores.strong_parts)


def _rounded_count(scores: Scores) -> Count:
    totals = Totals.of(ParentSums.of(scores))
    return Count.of_rounded(totals.log_total, totals.error, Work(), totals.log_error)


def _product(counts: list[Count], work: Work) -> Count:
    if len(counts) == 1:
        return replace(counts[0], work=work)
    radius = sum(own.log_upper - own.log_lower for own in counts)
    return Count.of_rounded(math.fsum(own.log_count for own in counts), 0, work, radius)
