"""`marginals`: which element comes before which, and where each one ranks."""

import math
from collections.abc import Callable, Hashable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from jaxdag._checks import require_choice, require_fraction, require_positive, require_whole
from jaxdag._errors import InputError, TooLargeError, with_partial
from jaxdag._graphs.dag import Dag
from jaxdag._numerics.mean_bounds import MeanBounds
from jaxdag._runtime.progress import watched
from jaxdag._runtime.run import Run
from jaxdag._runtime.seeds import Key
from jaxdag.orders.chain_costs import coupling_seconds
from jaxdag.orders.decomposition import Decomposition
from jaxdag.orders.methods.base import EXACT_BYTES
from jaxdag.orders.poset import Poset, PosetLike, as_poset
from jaxdag.orders.questions.exact import ExactAnswers
from jaxdag.orders.questions.question import Answer, Question
from jaxdag.orders.questions.replicas import Replicas, replicas_of, uniform_replicas
from jaxdag.orders.questions.sampled import SampledAnswers
from jaxdag.orders.sampling import Sampler
from jaxdag.orders.weighted.marginals import exact_marginals
from jaxdag.orders.weighted.strengths import Strengths, strengths_of_nodes

if TYPE_CHECKING:
    import pandas as pd

Method = Literal["auto", "exact", "sample"]

DEFAULT_ERROR, DEFAULT_DELTA = 0.02, 0.05
_MOST_FOR_TABLES = 5000
_MOST_SAMPLES = 1e11
_WORTH_FOR_EXACTNESS = 3.0  # seconds


@dataclass(frozen=True, repr=False, eq=False)
class Marginals:
    """Arrays follow the order of `labels`. What was not asked for is None."""

    labels: tuple[Hashable, ...]
    precedence: NDArray[np.float64] | None
    """`[a, b]`: the probability that a comes before b."""
    rank_probability: NDArray[np.float64] | None
    """`[a, k]`: the probability that a has rank k + 1."""
    expected_rank: NDArray[np.float64] | None
    """The first position is 1."""
    top_probability: NDArray[np.float64] | None
    """The probability of a rank of at most `top`."""
    pairs: tuple[tuple[Hashable, Hashable, float], ...] | None
    """Each pair (a, b) that was asked for, with the probability that a comes before b."""
    error: float
    """Bounds all probabilities at once, except with probability `delta`.

    Each expected rank is then within `error * (n - 1)`.
    """
    delta: float
    method: str
    samples: int
    """The number of independent samples, from each of which a chain may have given many more."""
    seed: int
    wider_than_asked: bool = False
    """Marks the `partial` result of a job that was stopped. `error` is then what it reached."""

    def to_pandas(self) -> "pd.DataFrame":
        """Returns a row for each element, with its ranks, or else a row for each of the `pairs`."""
        import pandas as pd

        if self.expected_rank is None:
            return pd.DataFrame(list(self.pairs or ()), columns=["first", "second", "probability"])
        index = pd.Index(self.labels, name="element", tupleize_cols=False)
        ranks = [] if self.rank_probability is None else range(1, len(index) + 1)
        frame = pd.DataFrame(self.rank_probability, index, ranks)
        frame.insert(0, "expected_rank", self.expected_rank)
        if self.top_probability is not None:
            frame.insert(1, "top_probability", self.top_probability)
        return frame

    def __repr__(self) -> str:
        mark = ", wider_than_asked=True" if self.wider_than_asked else ""
        size = len(self.labels)
        return f"Marginals({size} elements, method={self.method!r}, error={self.error:.2g}{mark})"


def marginals(
    poset: PosetLike,
    *,
    pairs: Iterable[Any] = (),
    top: int | None = None,
    ranks_only: bool = False,
    required: Iterable[Any] = (),
    strengths: "Strengths | None" = None,
    method: Method = "auto",
    error: float = DEFAULT_ERROR,
    delta: float = DEFAULT_DELTA,
    key: Key = None,
    max_memory: float | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Marginals:
    """Finds precedence and rank probabilities under a uniformly random linear extension.

    By default it gives all of them, for up to 5,000 elements. `pairs`, `top` and `ranks_only` ask
    for less, and work at any size that can be counted. An exact answer costs a few exact counts.
    A sampled one costs about ln(answers / delta) / error perfect samples (Propp and Wilson 1996).

    >>> poset = {"a": ["b"], "b": [], "c": []}
    >>> marginals(poset).expected_rank.round(3).tolist()
    [1.333, 2.667, 2.0]
    >>> marginals(poset, top=1).top_probability.round(3).tolist()
    [0.667, 0.0, 0.333]

    Args:
        pairs: Pairs of labels (a, b), for each of which to find P(a before b).
        top: Asks for each element's probability of a rank up to this, and for its expected rank.
        ranks_only: Asks for the expected ranks.
        required: Pairs (a, b) of labels. The answers are given that each a comes before its b.
        strengths: Draws the extension by Plackett-Luce strengths; see docs/strengths.md.
        method: "exact", "sample", or "auto" for exact unless that would take much longer.
        error: When sampling, the largest error in any probability, except with chance `delta`.

    Raises:
        TimeLimitError: After `time_limit` seconds. If samples were drawn by then, its `partial` is
            a `Marginals` with the error reached so far, as is that of `Interrupted` after Ctrl-C.
    """
    require_choice("method", method, Method)
    require_fraction("error", error)
    require_fraction("delta", delta)
    memory = EXACT_BYTES if max_memory is None else max_memory
    require_positive("the memory limit", memory)
    checked = as_poset(poset, required)
    question = _question(checked, pairs, top, ranks_only)
    bounds = MeanBounds(question.means(len(checked)), float(delta), max(float(error), 1e-100))
    weights = None if strengths is None else strengths_of_nodes(checked, strengths)

    identity = (checked.order, checked.dag, question, bounds, method)
    run = Run(("orders.marginals", *identity, None if weights is None else weights.tolist()), key)
    job = _Ranking(checked, question, method, bounds, memory, run)
    with watched("marginals", progress, time_limit), with_partial(job.so_far), run:
        return job.uniform() if weights is None else job.weighted(weights)


def _question(poset: Poset, pairs: Iterable[Any], top: int | None, ranks_only: bool) -> Question:
    if top is not None:
        require_whole("top", top, 1)
    nodes, indices = poset.nodes.tolist(), poset.indices_of(pairs)
    for first, second in indices:
        if first == second:
            raise InputError(f"a pair needs two elements, got {poset.labels[first]!r} twice")
    tables = not (indices or top or ranks_only)
    if tables and len(poset) > _MOST_FOR_TABLES:
        raise TooLargeError(
            f"the tables of all marginals take at most {_MOST_FOR_TABLES} elements: ask for pairs, "
            "top or ranks_only (--pair, --top, --ranks-only)"
        )
    asked = tuple((nodes[first], nodes[second]) for first, second in indices)
    return Question(tables, bool(tables or top or ranks_only), top and int(top), asked)


class _Ranking:
    """The state of one call, from which a valid answer can be read at any moment."""

    def __init__(
        self,
        poset: Poset,
        question: Question,
        method: Method,
        bounds: MeanBounds,
        memory: float,
        run: Run,
    ) -> None:
        self._poset, self._question, self._method = poset, question, method
        self._bounds, self._memory, self._run = bounds, memory, run
        self._exact_pairs: dict[tuple[int, int], tuple[float, float]] = {}
        self._sampled: SampledAnswers | None = None

    def uniform(self) -> Marginals:
        question, dag = self._question, self._poset.dag
        exact = ExactAnswers(
            dag, lambda part: self._seconds(part, self._bounds.fewest), self._memory
        )
        answer = None if question.ranks else Answer(0.0)
        if self._method != "sample" or len(dag) < 2:
            with self._unless_too_large():
                if question.tables:
                    answer = exact.tables(question)
                elif question.ranks:
                    answer = exact.ranks(question.top)
            for pair in question.pairs if answer else ():
                with self._unless_too_large():
                    self._exact_pairs[pair] = exact.pair(*pair, len(question.pairs))
        rest = tuple(pair for pair in question.pairs if pair not in self._exact_pairs)
        if answer and not rest:
            return self._labelled(answer)

        tree = exact.tree
        if not question.ranks:
            nodes = sorted({node for pair in rest for node in exact.deciding(*pair)})
            index = {node: index for index, node in enumerate(nodes)}
            tree = Decomposition(dag.subgraph(nodes))
            rest = tuple((index[first], index[second]) for first, second in rest)

        def replicas(rng: np.random.Generator) -> Replicas:
            bounds = self._bounds
            return uniform_replicas(tree, 2 * bounds.fewest, bounds.target, self._memory, rng)

        return self._sample(replace(question, pairs=rest), tree.root.size, replicas)

    def weighted(self, strengths: NDArray) -> Marginals:
        poset, samples = self._poset, self._bounds.most
        if self._method != "sample" or len(poset) < 2:
            with self._unless_too_large():
                seconds = self._seconds(poset.dag, samples)
                tables = exact_marginals(poset.dag, strengths, seconds, self._memory)
                return self._labelled(Answer.from_tables(self._question, *tables))

        def replicas(_: np.random.Generator) -> Replicas:
            by_label = dict(zip(poset.labels_of_nodes, strengths.tolist(), strict=True))
            sampler = Sampler(
                poset, strengths=by_label, expected_samples=round(samples), max_memory=self._memory
            )
            return replicas_of(sampler, np.array(poset.order, np.intp))

        return self._sample(self._question, len(poset), replicas)

    def so_far(self) -> Marginals | None:
        answer = self._sampled and self._sampled.so_far()
        return replace(self._labelled(answer), wider_than_asked=True) if answer else None

    def _seconds(self, part: Dag, samples: float) -> float:
        """Returns the time that an exact answer may take, where sampling would take `samples`."""
        if self._method == "exact" or self._bounds.most > _MOST_SAMPLES:
            return math.inf
        return _WORTH_FOR_EXACTNESS + 2 * coupling_seconds(part, samples)

    def _unless_too_large(self) -> AbstractContextManager[None]:
        return nullcontext() if self._method == "exact" else suppress(TooLargeError)

    def _sample(
        self, question: Question, size: int, replicas: Callable[[np.random.Generator], Replicas]
    ) -> Marginals:
        if self._bounds.most > _MOST_SAMPLES:
            raise TooLargeError("error is too small to reach by sampling: raise it")
        rng = np.random.default_rng(self._run.seed)
        self._sampled = SampledAnswers(question, size, replicas(rng), self._bounds)
        return self._labelled(self._sampled.result(self._run, rng))

    def _labelled(self, answer: Answer) -> Marginals:
        nodes, label, known = self._poset.nodes, self._poset.labels_of_nodes, self._exact_pairs
        others = iter([] if answer.pairs is None else answer.pairs.tolist())
        pairs = tuple(
            (label[a], label[b], float(known[a, b][0] if (a, b) in known else next(others)))
            for a, b in self._question.pairs
        )
        by_node = answer.rank_probability, answer.expected_rank, answer.top_probability
        ranks, expected, in_top = (None if own is None else own[nodes] for own in by_node)
        return Marginals(
            self._poset.labels,
            None if answer.precedence is None else answer.precedence[np.ix_(nodes, nodes)],
            ranks,
            expected,
            in_top,
            pairs or None,
            float(max([answer.error, *(error for _, error in known.values())])),
            self._bounds.delta if answer.samples else 0.0,
            "sample" if answer.samples else "exact",
            answer.samples,
            self._run.seed,
        )
