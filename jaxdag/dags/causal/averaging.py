"""The verb `effects`: draws DAGs, then their parameters, and summarises the effects in them."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._checks import require_fraction, require_whole
from jaxdag._errors import InputError
from jaxdag._graphs.labels import listed
from jaxdag._runtime import progress as work
from jaxdag._runtime.deadline import time_limited
from jaxdag._runtime.memory import require_memory
from jaxdag._runtime.run import CheckpointPath
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag.dags.causal import discrete, linear
from jaxdag.dags.causal.results import Effect, Effects
from jaxdag.dags.graph_features import relations
from jaxdag.dags.graph_features.averages import Indicator, over_samples, sampling_error
from jaxdag.dags.methods import DEFAULT_DELTA, DEFAULT_ERROR
from jaxdag.dags.results import Dags
from jaxdag.dags.sampling import sample
from jaxdag.dags.scores import Scores
from jaxdag.dags.scoring.local import score
from jaxdag.dags.scoring.model import Model
from jaxdag.io.knowledge import nodes_in
from jaxdag.io.named_edges import LabelIndex

_CELLS_PER_CHUNK = 2**22
_DRAWS_PER_BATCH = 64
_DAGS_FOR_SLOPES, _DAGS_FOR_STATES, _FEWEST_DRAWS = 4000, 1000, 4000


def effects(
    source: Any,
    cause: Hashable,
    effect: Any = None,
    *,
    level: float = 0.95,
    samples: int | None = None,
    method: str = "auto",
    error: float = DEFAULT_ERROR,
    delta: float = DEFAULT_DELTA,
    key: Key = None,
    checkpoint: CheckpointPath = None,
    time_limit: float | None = None,
    max_memory: float | None = None,
    progress: bool | None = None,
    **scoring: Any,
) -> Effects:
    """Returns the posterior of the total effects of one variable, averaged over DAGs.

    For measurements an effect is a slope in the columns' own units, and for states it is
    P(effect | do(cause)). It assumes that no hidden variable causes two of the columns. Beyond
    sampling, a DAG takes O(n^2) time for measurements, and one junction tree pass for states.

    >>> x = np.random.default_rng(0).normal(size=(2, 500))
    >>> table = {"dose": x[0], "response": 3 * x[0] + x[1]}
    >>> [slope] = effects(table, "dose", score="bge", tiers=[["dose"], ["response"]], key=0)
    >>> round(slope.mean, 1), slope.lower < 3 < slope.upper, slope.nonzero
    (3.0, True, 1.0)

    Args:
        source: The result of `score` for a table, or the table with the options of `score`.
        cause: The variable that is set.
        effect: A variable, or a list of them. By default it is all the others.
        level: The posterior probability of each interval. The two tails have equal shares.
        samples: The number of DAGs: by default 4,000 for measurements, and 1,000 for states.
        method: This and the other arguments are those of `sample`.
    """
    require_fraction("level", level)
    if samples is not None:
        require_whole("samples", samples, 1)
    limits: dict[str, Any] = {"max_memory": max_memory, "progress": progress}
    with time_limited(time_limit):
        if not isinstance(source, Scores):
            source = score(source, **scoring, **limits)
        elif scoring:
            raise InputError(f"{listed(list(scoring))} apply only to a table, and not to scores")
        model, node, outcomes = _checked_question(source.model, cause, effect)
        has_states = not model.data.is_measured.all()
        samples = samples or (_DAGS_FOR_STATES if has_states else _DAGS_FOR_SLOPES)
        options: dict[str, Any] = dict(
            limits, method=method, error=error, delta=delta, key=seed_of(key)
        )
        drawn = sample(source, samples, checkpoint=checkpoint, time_limit=time_limit, **options)
        with work.watched("effects", progress):
            return _effects_in(drawn, model, node, outcomes, level, delta, max_memory)


def _checked_question(
    model: Model | None, cause: Hashable, effect: Any
) -> tuple[Model, int, list[int]]:
    """Returns the indices of the cause and of the effects."""
    if model is None:
        raise InputError("effects need the table of data, which a score file does not hold")
    data, index = model.data, LabelIndex(model.data.labels)
    if data.is_measured.any() and not data.is_measured.all():
        states, measured = (
            listed([data.labels[i] for i in np.flatnonzero(is_own)])
            for is_own in (~data.is_measured, data.is_measured)
        )
        raise InputError(
            f"effects need a table of one kind, but {states} hold states and {measured} "
            "measurements. Code states of two values as 0 and 1 and use --measured, bin the "
            "measurements into states, or --exclude columns that confound nothing"
        )
    node = index[cause]
    others = [other for other in index.values() if other != node]
    outcomes = others if effect is None else list(dict.fromkeys(nodes_in(effect, index)))
    if node in outcomes or not outcomes:
        raise InputError("an effect must be another variable than the cause")
    return model, node, outcomes


def _effects_in(
    drawn: Dags,
    model: Model,
    cause: int,
    outcomes: list[int],
    level: float,
    delta: float,
    max_memory: float | None,
) -> Effects:
    """Draws parameters for each sampled DAG, and takes the quantiles of the effects."""
    data, labels = model.data, model.data.labels
    paths = over_samples(Indicator("ancestor", labels, ()), drawn, delta)
    rng, has_states = np.random.default_rng([drawn.seed, 1]), not data.is_measured.all()
    draw = _probabilities if has_states else _slopes
    values = draw(drawn.packed, model, cause, outcomes, rng, max_memory)
    lower = np.quantile(values, (1 - level) / 2, axis=-1, method="lower")
    upper = np.quantile(values, (1 + level) / 2, axis=-1, method="higher")
    summaries = np.stack([values.mean(axis=-1), lower, upper], axis=-1) + 0.0

    rows, first = [], 0
    for node in outcomes:
        pair, nonzero = (labels[cause], labels[node]), float(paths.probability[cause, node])
        for i, cause_state in enumerate(data.state_names[cause] or [None]):
            for j, effect_state in enumerate(data.state_names[node] or [None]):
                mean, low, high = summaries[first + j, i].tolist()
                rows.append(Effect(*pair, mean, low, high, nonzero, cause_state, effect_state))
        first += data.arities[node]
    error = sampling_error(4 * len(rows), drawn.effective_size, delta)
    error = max(error, paths.error) if drawn.diagnostics else error + drawn.total_variation
    origin = drawn.method, drawn.seed, drawn.proven, drawn.diagnostics
    return Effects(tuple(rows), has_states, level, min(error, 1.0), delta, len(drawn), *origin)


def _slopes(
    packed: NDArray,
    model: Model,
    cause: int,
    outcomes: Sequence[int],
    rng: np.random.Generator,
    max_memory: float | None,
) -> NDArray[np.float64]:
    """Returns `[outcomes, 1, draws]`."""
    data, size = model.data, len(model.data.labels)
    experiments = list(map(data.experiments_on, range(size)))
    needed = 8 * (len(set(experiments)) * size**2 + 3 * len(packed) * len(outcomes))
    require_memory("the effects", needed, max_memory, "ask for fewer")
    shared = {}
    for own in set(experiments):
        rows = data.without(own)
        shared[own] = model.prior.posterior(rows.numbers, rows.weights)
    posteriors, length = [shared[own] for own in experiments], max(_CELLS_PER_CHUNK // size**2, 1)
    work.expect(len(packed))
    chunks = (packed[first : first + length] for first in range(0, len(packed), length))
    slopes = np.vstack([linear.draw_slopes(c, cause, posteriors, rng)[:, outcomes] for c in chunks])
    scales = np.ones(size) if model.prior.scales is None else model.prior.scales
    return (slopes * (scales[outcomes] / scales[cause])).T[:, None]


def _probabilities(
    packed: NDArray,
    model: Model,
    cause: int,
    outcomes: Sequence[int],
    rng: np.random.Generator,
    max_memory: float | None,
) -> NDArray[np.float64]:
    """Returns `[all states of the outcomes, states of the cause, draws]`."""
    arities, each = model.data.arities, -(-_FEWEST_DRAWS // len(packed))
    shape = (int(arities[outcomes].sum()), int(arities[cause]), each * len(packed))
    require_memory("the effects", 24.0 * np.prod(shape, dtype=float), max_memory, "ask for fewer")
    ess = None if model.name == "k2" else model.prior.ess
    network, values, done = discrete.Network(model.data, ess, max_memory), np.empty(shape), 0
    repeats = Counter(map(bytes, packed.reshape(len(packed), -1)))
    work.expect(len(repeats))
    for dag, count in repeats.items():
        is_edge = relations.edges(np.frombuffer(dag, np.uint8).reshape(1, *packed.shape[1:]))[0]
        parents = [np.flatnonzero(column).tolist() for column in is_edge.T]
        for first in range(0, count * each, _DRAWS_PER_BATCH):
            draws = min(_DRAWS_PER_BATCH, count * each - first)
            values[..., done : done + draws] = network.draw(parents, cause, outcomes, draws, rng)
            done += draws
            work.advance()
        work.advance(1)
    return values
