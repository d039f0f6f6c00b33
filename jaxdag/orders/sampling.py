"""`sample` and `mean`: uniform linear extensions, part by part."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from jaxdag._checks import require_choice, require_positive, require_whole
from jaxdag._errors import InputError, TooLargeError
from jaxdag._graphs import graphs
from jaxdag._runtime.callbacks import Kernel
from jaxdag._runtime.progress import expect_items, tick, watched
from jaxdag._runtime.run import Run
from jaxdag._runtime.seeds import Key
from jaxdag.orders.decomposition import Part, decompose, split
from jaxdag.orders.options import EXACT_BYTES
from jaxdag.orders.part_samplers import PartSampler, prepare
from jaxdag.orders.poset import Poset, PosetLike, as_poset
from jaxdag.orders.unranking import Unranking

Method = Literal["auto", "unrank", "trace-back", "coupling"]

_MOST_CELLS = 2e9
_CELLS_PER_CHUNK, _FEWEST_PER_CHUNK = 2**20, 1024
_CHUNKS_AT_ONCE = 16
_MOST_VARIATION = 0.99e-9  # under "auto", shared among the parts by their sizes
_QUICK_IDEALS, _QUICK_ELEMENTS, _MOST_IDEALS = 10_000, 40, 200_000


@dataclass(frozen=True, repr=False, eq=False)
class Orders:
    """Independent linear extensions. Iterating gives each as a tuple of labels."""

    indices: NDArray[np.int32]
    """`[samples, places]`, indices into `labels`."""
    labels: tuple[Hashable, ...]
    total_variation: float
    """Bounds each sample's distance from uniform: 0, or what float64 costs in tracing back."""
    seed: int

    @property
    def ranks(self) -> NDArray[np.intp]:
        """`[samples, elements]`; the first place is 1."""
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
    method: Method = "auto",
    key: Key = None,
    max_memory: float = EXACT_BYTES,
    progress: bool | None = None,
) -> Orders:
    """Independent, uniformly random linear extensions.

    >>> sorted(set(sample({"a": ["b"], "c": []}, 100, key=0)))
    [('a', 'b', 'c'), ('a', 'c', 'b'), ('c', 'a', 'b')]

    Args:
        method: "unrank" a random number, "trace-back" through the tables of the exact count,
            "coupling" from the past, or "auto" to take for each part what should be fastest
            while `total_variation` stays under 1e-9.
    """
    require_whole("samples", samples, 0)
    checked = as_poset(poset)
    if samples * len(checked) > _MOST_CELLS:
        raise TooLargeError(f"samples times elements may be {_MOST_CELLS:.0e}: draw them in turns")
    indices = np.empty((samples, len(checked)), np.int32)
    run = Run(("orders.sample", checked._order, checked._successors, samples, method), key)
    with run, watched("sampling", progress):
        sampler, done = Sampler(checked, samples, method, max_memory), 0
        for chunk in sampler.chunks(run):
            indices[done : done + len(chunk)] = chunk
            done += len(chunk)
    return Orders(indices, checked.labels, sampler.total_variation, run.seed)


def kernel(poset: PosetLike, samples: int = 1) -> Kernel:
    """A pure JAX function from a key to `indices[samples, places]` of exactly uniform extensions.

    It couples from the past on the device, in 32 bits, and works in `jit`, `vmap` and `shard_map`.
    """
    require_whole("samples", samples, 1)
    checked = as_poset(poset)

    import jax.numpy as jnp

    from jaxdag.orders.polytope.kernel import perfect_orders

    draw = perfect_orders(checked._successors or [[]], int(samples))
    indices = np.array([*checked._order, 0], np.int32)
    return lambda key: jnp.asarray(indices)[draw(key)][:, : len(checked)]


def mean(
    poset: PosetLike,
    function: Callable[[tuple[Any, ...]], Any],
    samples: int = 10_000,
    **options: Any,
) -> Mean:
    """The mean over linear extensions of `function`, which maps a tuple of labels to numbers.

    It may return one number, an array, or a dict of those with the same keys every time. The mean
    and its standard error have the same form. The options are those of `sample`.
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
    """Prepares each part once, and then draws in chunks of bounded size."""

    def __init__(self, poset: Poset, samples: int, method: Method, max_memory: float) -> None:
        require_choice("method", method, Method)
        require_positive("the memory limit", max_memory)
        self._poset, self.samples = poset, samples
        self._parts: dict[Part, PartSampler] = {}
        self.total_variation = self._items = self._work = 0.0
        parts = decompose(poset._successors).parts if samples else {}
        for part, copies in parts.items():
            if unranking := _unranking(part, method):
                own = PartSampler(unranking.draw)
            else:
                tolerance = _MOST_VARIATION * len(part) / len(poset)
                limits = max_memory / len(parts), tolerance
                own = prepare(part, samples * copies, method, *limits)
            self._parts[part] = own
            self.total_variation += copies * own.total_variation
            self._items += copies * own.items
            self._work += own.work

    def chunks(self, run: Run) -> Iterator[NDArray[np.int32]]:
        """`[some samples, places]`, as indices into the poset's labels."""
        length = max(_CELLS_PER_CHUNK // max(len(self._poset), 1), _FEWEST_PER_CHUNK)
        length = min(length, max(-(-self.samples // 8), _FEWEST_PER_CHUNK))  # to share the cores
        sizes = [min(length, self.samples - done) for done in range(0, self.samples, length)]
        expect_items(self.samples * (self._items or 1), self._work)
        rng, at_once = np.random.default_rng(run.seed), _CHUNKS_AT_ONCE * run.width
        for first in range(0, len(sizes), at_once):
            some = sizes[first : first + at_once]
            yield from (record[0] for record in run.spread("orders", self._draw, some, rng))

    def _draw(self, samples: int, rng: np.random.Generator) -> tuple[NDArray[np.int32]]:
        """Hands the places down the decomposition: each piece gets a rising row of them."""
        size, rows = len(self._poset), np.arange(samples)[:, None]
        indices = np.empty((samples, size), np.int32)
        everywhere = np.broadcast_to(np.arange(size, dtype=np.int32), indices.shape)
        pending: list[tuple[graphs.Adjacency, NDArray, NDArray]] = [
            (self._poset._successors, np.array(self._poset._order, np.int32), everywhere)
        ]
        while pending:
            poset, elements, places = pending.pop()
            if len(poset) < 2:
                indices[rows, places] = elements
                continue
            is_parallel, pieces = split(poset)
            if len(pieces) == 1:
                orders = self._parts[tuple(map(tuple, poset))].draw(samples, rng)
                indices[rows, places] = elements[orders]
                continue
            if is_parallel:
                places = rng.permuted(places, axis=1)
            shares = np.split(places, np.cumsum(list(map(len, pieces[:-1]))), axis=1)
            for piece, share in zip(pieces, shares, strict=True):
                pending.append((graphs.restrict(poset, piece), elements[piece], np.sort(share)))
        tick(0 if self._items else samples)
        return (indices,)


def _unranking(part: Part, method: Method) -> Unranking | None:
    if method == "unrank":
        if unranking := Unranking.of(part, _MOST_IDEALS):
            return unranking
        raise TooLargeError(f"a part of {len(part)} elements is too wide to unrank: use 'auto'")
    if method == "auto" and len(part) <= _QUICK_ELEMENTS:
        unranking = Unranking.of(part, _QUICK_IDEALS)
        return unranking if unranking and unranking.count < 2**63 else None
    return None
