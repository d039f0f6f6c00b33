"""Maps the names in the manual to method objects. A new method is one file and one line here."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from jaxdag._checks import require_choice, require_fraction
from jaxdag._errors import InputError
from jaxdag._runtime.run import CheckpointPath
from jaxdag._runtime.seeds import Key
from jaxdag.dags.exact import Exact
from jaxdag.dags.gibbs.method import Gibbs
from jaxdag.dags.limits import Verb
from jaxdag.dags.results import Best, DagCount, Dags, Marginals
from jaxdag.dags.samplers.methods import SAMPLING_METHODS, Fastest, SamplingMethod
from jaxdag.dags.sources import Weights

DEFAULT_ERROR, DEFAULT_DELTA = 0.02, 0.05


class PreparedSampler(Protocol):
    @property
    def bytes_per_node(self) -> int: ...

    def sample(self, samples: int, key: Key) -> Dags: ...


class Method(Protocol):
    """A frozen object that holds its options, forecasts whether it can run, and runs the verbs."""

    @property
    def default_time_limit(self) -> float | None: ...

    def is_feasible(self, verb: Verb, weights: Weights) -> bool: ...

    def require_feasible(self, verb: Verb, weights: Weights) -> None: ...

    def count(self, weights: Weights) -> DagCount: ...

    def marginals(self, weights: Weights) -> Marginals: ...

    def best(self, weights: Weights) -> Best: ...

    def sampler(self, weights: Weights) -> PreparedSampler: ...


class Options(NamedTuple):
    """The arguments of the verbs, from which each method takes its own."""

    error: float = DEFAULT_ERROR
    delta: float = DEFAULT_DELTA
    key: Key = None
    checkpoint: CheckpointPath = None
    max_memory: float | None = None
    integer: bool = False


def _exact(sampling: SamplingMethod) -> Callable[[Options], Method]:
    return lambda own: Exact(sampling, own.integer, own.max_memory)


METHODS: dict[str, Callable[[Options], Method]] = {
    "exact": _exact(Fastest()),
    "gibbs": lambda own: Gibbs(own.error, own.delta, own.key, own.checkpoint, own.max_memory),
}
"""These serve every verb. "auto" takes the first of them that is feasible."""

_FOR_SAMPLES = {name: _exact(method) for name, method in SAMPLING_METHODS.items()}


def names(verb: Verb) -> list[str]:
    return ["auto", *METHODS, *(_FOR_SAMPLES if verb == "sample" else ())]


def time_limit_of(method: Method, asked: float | None) -> float | None:
    return method.default_time_limit if asked is None else asked


def chosen(name: str, verb: Verb, weights: Weights, options: Options) -> Method:
    """Returns the method for a job, or refuses the job at once if it is too large."""
    require_choice("method", name, names(verb))
    require_fraction("error", options.error)
    require_fraction("delta", options.delta)
    if options.integer and name == "gibbs":
        raise InputError("the method gibbs gives no exact integer")
    if name == "auto" and options.integer:
        name = "exact"
    table = METHODS | _FOR_SAMPLES
    methods = [table[own](options) for own in (METHODS if name == "auto" else [name])]
    method = next((own for own in methods if own.is_feasible(verb, weights)), methods[-1])
    method.require_feasible(verb, weights)
    return method
