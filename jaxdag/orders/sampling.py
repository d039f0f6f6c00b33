"""`sample` and `mean`: random linear extensions, part by part."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._checks import require_positive, require_whole
from jaxdag._errors import InputError, TooLargeError
from jaxdag._graphs.dag import Dag
from jaxdag._runtime.callbacks import Kernel
from jaxdag._runtime.deadline import time_limited
from jaxdag._runtime.progress import advance, expect_items, tick, watched
from jaxdag._runtime.run import Run
from jaxdag._runtime.seeds import Key
from jaxdag.orders.decomposition import Decomposition, Node
from jaxdag.orders.interleaving import positions_of_leaves
from jaxdag.orders.methods.base import EXACT_BYTES
from jaxdag.orders.part_samplers import PartSampler, Request, SamplingMethod, sampling_method
from jaxdag.orders.poset import Poset, PosetLike, as_poset
from jaxdag.orders.weighted.sampler import weighted_sampler
from jaxdag.orders.weighted.strengths import Strengths, strengths_of_nodes

_MOST_CELLS = 2e9
_CELLS_PER_CHUNK, _FEWEST_PER_CHUNK = 2**20, 1024
_CHUNKS_AT_ONCE = 16
_MOST_VARIATION = 0.99e-9  # under "auto", shared among the parts by their sizes


@dataclass(frozen=True, repr=False, eq=False)
class Orders:
    """Independent linear extensions. Iterating gives each as a tuple of labels."""

    indices: NDArray[np.int32]
    """`[samples, positions]`, indices into `labels`."""
    labels: tuple[Hashable, ...]
    total_variation: float
    """Bounds each sample's distance from the distribution asked for. It is 0 or due to rounding."""
    seed: int

    @property
    def ranks(self) -> NDArray[np.intp]:
        """`[samples, elements]`; the first position is 1."""
        return self.indices.argsort(axis=1) + 1

    def __iter__(self) -> Iterator[tuple[Hashable, ...]]:
        return (tuple(map(self.labels.__getitem__, row.tolist())) for row in self.indices)

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        return f"Orders({len(self)} samples of {len(self.labels)} elements, seed={self.seed})"


@dataclass(frozen=True)
class Mean:
    value: Any
    standard_error: Any
    samples: int
    seed: int


def sample(
    poset: PosetLike,
    samples: int = 1,
    *,
    required: Iterable[Any] = (),
    strengths: "Strengths | None" = None,
    method: str | SamplingMethod = "auto",
    key: Key = None,
    max_memory: float | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Orders:
    """Draws independent, uniformly random linear extensions. `Sampler` serves many calls.

    Tracing back costs an exact count, and then O(n) for each sample. Coupling from the past (Propp
    and Wilson 1996) costs each sample about 20 + 3 h^2 sweeps of the covers, at height h.

    >>> sorted(set(sample({"a": ["b"], "c": []}, 100, key=0)))
    [('a', 'b', 'c'), ('a', 'c', 'b'), ('c', 'a', 'b')]

    Args:
        required: Further pairs (a, b) in which a must come before b.
        strengths: As for `probability`. The samples are then Plackett-Luce rankings, given that
            they obey the poset; see docs/strengths.md.
        method: "unrank" a random number, "trace-back" through the tables of the exact count,
            "coupling" from the past, or "auto" to take for each part what should be fastest
            while `total_variation` stays under 1e-9 without strengths.
        max_memory: Bytes for tables, by default 4e9.
        time_limit: Seconds until a `TimeLimitError`. It has no partial result, since the samples
            that finish early need not be uniform.
    """
    checked = as_poset(poset, required)
    _require_room(samples, checked)
    with time_limited(time_limit):
        sampler = Sampler(
            checked,
            strengths=strengths,
            method=method,
            expected_samples=samples,
            max_memory=max_memory,
            progress=progress,
        )
        return sampler.sample(samples, key=key)


def kernel(poset: PosetLike, samples: int = 1, *, required: Iterable[Any] = ()) -> Kernel:
    """Returns a pure JAX function from a key to `indices[samples, positions]` of extensions.

    It couples from the past on the device, in 32 bits, and works in `jit`, `vmap` and `shard_map`.
    It costs what coupling does in `sample`. Each of its random draws adds at most 2**-98 to the
    total variation from uniform.

    >>> import jax
    >>> jax.jit(kernel({"a": ["b"]}, 2))(jax.random.key(0)).tolist()
    [[0, 1], [0, 1]]
    """
    require_whole("samples", samples, 1)
    checked = as_poset(poset, required)

    import jax.numpy as jnp

    from jaxdag.orders.polytope.kernel import perfect_orders

    draw = perfect_orders(checked.dag or Dag([[]]), int(samples))
    indices = np.array([*checked.order, 0], np.int32)
    return lambda key: jnp.asarray(indices)[draw(key)][:, : len(checked)]


def mean(
    poset: PosetLike,
    function: Callable[[tuple[Any, ...]], Any],
    samples: int = 10_000,
    **options: Any,
) -> Mean:
    """Estimates the mean over linear extensions of a `function` of a tuple of labels.

    It may return one number, an array, or a dict of those with the same keys every time. The mean
    and its standard error have the same form. The options and the cost are those of `sample`.

    >>> float(mean({"a": ["b"]}, lambda order: order.index("b"), key=0).value)
    1.0
    """
    require_whole("samples", samples, 2)
    drawn = sample(poset, samples, **options)
    return Mean(*_mean_and_error([function(order) for order in drawn]), samples, drawn.seed)


def _mean_and_error(values: list[Any]) -> tuple[Any, Any]:
    if isinstance(first := values[0], Mapping):
        if not all(isinstance(value, Mapping) and value.keys() == first.keys() for value in values):
            raise InputError("the function must return a dict with the same keys for every order")
        found = {key: _mean_and_error([value[key] for value in values]) for key in first}
        return {key: own[0] for key, own in found.items()}, {
            key: own[1] for key, own in found.items()
        }
    try:
        if any(value is None for value in values):  # which NumPy would take for NaN
            raise TypeError("got None")
        numbers = np.array(values, float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"the function must return numbers, in the same shape for every order: {error}"
        ) from None
    return numbers.mean(axis=0), numbers.std(axis=0, ddof=1) / math.sqrt(len(values))


class Sampler:
    """Prepares once what `sample` needs, and takes its arguments. Each call gets the time limit.

    `expected_samples` is about how many will be drawn in all. It guides the choice of method.

    >>> sampler = Sampler({"a": ["b"], "c": []})
    >>> [len(sampler.sample(count, key=0)) for count in (10, 20)]
    [10, 20]
    """

    def __init__(
        self,
        poset: PosetLike,
        *,
        required: Iterable[Any] = (),
        strengths: "Strengths | None" = None,
        method: str | SamplingMethod = "auto",
        expected_samples: int = 100_000,
        max_memory: float | None = None,
        time_limit: float | None = None,
        progress: bool | None = None,
    ) -> None:
        self._poset, self._method = as_poset(poset, required), sampling_method(method)
        require_whole("expected_samples", expected_samples, 0)
        require_positive(
            "the memory limit", memory := EXACT_BYTES if max_memory is None else max_memory
        )
        self._watched = partial(watched, show=progress, time_limit=time_limit)
        self.labels = self._poset.labels
        self._parts = dict[Dag, tuple[PartSampler, int]]()  # each with the number of its copies
        self._strengths: list[float] | None = None
        with self._watched("preparing"):
            if strengths is None:
                self._prepare_parts(expected_samples, memory)
            else:
                self._prepare_weighted(strengths, expected_samples, memory)
        self.total_variation = self._sum(lambda own: own.total_variation)
        """A bound on each sample's distance from the distribution asked for."""

    def sample(self, samples: int = 1, *, key: Key = None) -> Orders:
        """Draws that many independent linear extensions."""
        _require_room(samples, self._poset)
        indices, done = np.empty((samples, len(self.labels)), np.int32), 0
        identity = (
            "orders.sample",
            self._poset.order,
            self._poset.dag,
            samples,
            self._method,
            self._strengths,
        )
        with Run(identity, key) as run, self._watched("sampling"):
            for chunk in self.chunks(samples, run):
                indices[done : (done := done + len(chunk))] = chunk
        return Orders(indices, self.labels, self.total_variation, run.seed)

    def chunks(self, samples: int, run: Run) -> Iterator[NDArray[np.int32]]:
        """Yields the samples as arrays `[some samples, positions]` of indices into the labels."""
        length = max(_CELLS_PER_CHUNK // max(len(self.labels), 1), _FEWEST_PER_CHUNK)
        length = min(length, max(-(-samples // 8), _FEWEST_PER_CHUNK))  # to share the cores
        sizes = [min(length, samples - done) for done in range(0, samples, length)]
        work = self._sum(lambda own: own.updates * max(samples, own.batch_size))
        expect_items(samples * (self._sum(lambda own: own.updates) or 1), work)
        rng, at_once = np.random.default_rng(run.seed), _CHUNKS_AT_ONCE * run.width
        for first in range(0, len(sizes), at_once):
            found = run.spread("orders", self._draw, sizes[first : first + at_once], rng)
            yield from (record[0] for record in found)

    def _prepare_parts(self, samples: int, memory: float) -> None:
        tree = Decomposition(self._poset.dag)
        self._root = tree.root
        for part, copies in tree.parts.items():
            tolerance = _MOST_VARIATION * len(part) / len(self.labels)
            request = Request(samples * len(copies), memory / len(tree.parts), tolerance)
            self._parts[part] = self._method.prepare(part, request), len(copies)
            advance()

    def _prepare_weighted(self, strengths: Strengths, samples: int, memory: float) -> None:
        """With strengths, parts do not interleave uniformly, so the whole poset is one part."""
        dag, values = self._poset.dag, strengths_of_nodes(self._poset, strengths)
        self._root, self._strengths = (
            Node("part", len(dag), range(len(dag)), part=dag),
            values.tolist(),
        )
        request = Request(samples, memory, _MOST_VARIATION)
        self._parts[dag] = weighted_sampler(dag, values, self._method, request), 1

    def _draw(self, samples: int, rng: np.random.Generator) -> tuple[NDArray[np.int32]]:
        order, rows = np.array(self._poset.order, np.int32), np.arange(samples)[:, None]
        indices = np.empty((samples, len(order)), np.int32)
        for leaf, positions in positions_of_leaves(self._root, samples, rng):
            elements = order.take(np.array(leaf.elements, np.intp))
            indices[rows, positions] = (
                elements[self._parts[leaf.part][0].draw(samples, rng)] if leaf.part else elements
            )
        tick(0 if self._sum(lambda own: own.updates) else samples)
        return (indices,)

    def _sum(self, value: Callable[[PartSampler], float]) -> float:
        """Sums over all copies of all parts."""
        return float(sum(copies * value(own) for own, copies in self._parts.values()))


def _require_room(samples: int, poset: Poset) -> None:
    require_whole("samples", samples, 0)
    if samples * len(poset) > _MOST_CELLS:
        raise TooLargeError(f"samples times elements may be {_MOST_CELLS:.0e}: draw them in turns")
