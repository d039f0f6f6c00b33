"""`estimate`: the relative mixing time, from one run of many replicas read along the way."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from typing import Literal

import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxdag._checks import require_choice, require_fraction, require_whole
from jaxdag._errors import InputError, TooLargeError, with_partial
from jaxdag._notes import note
from jaxdag._numerics.stopping import hoeffding_error
from jaxdag._runtime import placement
from jaxdag._runtime.forks import require_own_back_end
from jaxdag._runtime.hardware import Cost
from jaxdag._runtime.progress import aside, expect, watched
from jaxdag._runtime.run import CheckpointPath, Run
from jaxdag._runtime.seeds import Key
from jaxdag.mixing.built_in import BuiltInChain
from jaxdag.mixing.chain import MOST_ELEMENTS, Chain
from jaxdag.mixing.events import Events
from jaxdag.mixing.insertion_chain import insertion
from jaxdag.mixing.replicas import LANES_IN_CACHE, Chunks, Replicas
from jaxdag.mixing.results import Curve, MixingTime
from jaxdag.mixing.shuffle_chain import shuffle
from jaxdag.mixing.starts import checked_start, extreme_starts
from jaxdag.mixing.swap_chain import swap
from jaxdag.orders import Poset, PosetLike, as_poset

ChainName = Literal["swap", "insertion", "shuffle"]

_BUILDERS = {"swap": swap, "insertion": insertion, "shuffle": shuffle}
_READING_RATIO = 2 ** (1 / 8)
_FAR, _STRIDE_WHEN_FAR = 0.3, 4  # a distance this much too high needs few full readings
_STARTS = 4
_STEPS_TO_TELL_APART = 64
_MOST_CELLS = 2e9
_TABLE_BYTES = 6e8  # leaves most of 2 GB to the replicas


def estimate(
    poset: PosetLike,
    chain: ChainName | Chain = "swap",
    *,
    distance: float = 0.25,
    start: Iterable[Hashable] | None = None,
    events: Callable[[Array], Array] | None = None,
    replicas: int = 16_384,
    max_steps: int | None = None,
    delta: float = 0.05,
    key: Key = None,
    time_limit: float | None = None,
    max_memory: float | None = None,
    checkpoint: CheckpointPath = None,
    progress: bool | None = None,
) -> MixingTime:
    """Measures the steps until no event's probability is more than `distance` from uniform.

    This is the relative mixing time of section 3.4 of Talvitie (2019). The time is that of a step,
    times the replicas, times a little more than the answer.

    >>> estimate({"a": ["b"], "c": ["d"]}, "insertion", replicas=2000, key=0).mixed
    True

    Args:
        chain: A built-in chain's name, or a `Chain` for this poset.
        start: A linear extension, as labels. By default, the slowest of a few extreme ones.
        events: A JAX function from an order, as indices into the labels, to an array of booleans.
            By default the events are "a comes before b" for all pairs.
        replicas: The bounds narrow with its square root. An odd number is raised by one.
        max_steps: By default 10 n^3 + 1000, well past the swap chain's usual time.
        delta: The chance that any bound in the result fails.
        time_limit: Seconds until a `TimeLimitError`, whose `partial` has the curve so far.
        max_memory: Bytes for the tables that give the uniform probabilities; by default 6e8.
        checkpoint: A file that keeps the progress. The same call resumes from it, and gives the
            answer of an unbroken run.
    """
    checked = as_poset(poset)
    size = len(checked)
    max_steps = 10 * size**3 + 1000 if max_steps is None else max_steps
    require_fraction("distance", distance)
    require_fraction("delta", delta)
    require_whole("replicas", replicas, 1)
    require_whole("max_steps", max_steps, 0)
    if not size:
        raise InputError("the empty poset has no chain to measure")
    if size > MOST_ELEMENTS or replicas * (size + 64) > _MOST_CELLS:
        raise TooLargeError(
            f"mixing takes {MOST_ELEMENTS} elements at most, and {_MOST_CELLS:.0e} in all replicas"
        )
    require_own_back_end()
    kernel = _chain_for(checked, chain)

    given = None if start is None else checked_start(checked, start).tolist()
    kind = (kernel.name, isinstance(kernel, BuiltInChain), events is None)

    def identity(*layout: int) -> tuple:
        settings = (float(distance), float(delta), int(max_steps), *layout, given)
        return ("mixing", checked.order, checked.dag, kind, settings)

    # A checkpoint of format 1 names the whole chunks that it ran, and the run goes on with those.
    former = {chunks: identity(*chunks[:2]) for chunks in Chunks.of_format_1(int(replicas))}
    run = Run(identity(int(replicas)), key, checkpoint, former)
    measuring = _Measuring(checked, kernel, int(replicas), distance, delta, run)
    with (
        watched("mixing", progress, time_limit),
        with_partial(lambda: measuring.result(wider_than_asked=True)),
        run,
    ):
        measuring.measure(given, events, _reading_steps(max_steps), max_memory or _TABLE_BYTES)
    return measuring.result(wider_than_asked=False)


class _Measuring:
    """One run of `estimate`, from which a valid result can be read at any moment."""

    # `measure` sets these, once it has chosen the device.
    _chunks: Chunks
    _events: Events
    _grid: list[int]

    def __init__(
        self,
        poset: Poset,
        chain: Chain,
        replicas: int,
        distance: float,
        delta: float,
        run: Run,
    ) -> None:
        self._poset, self._chain, self._replicas = poset, chain, replicas + replicas % 2
        self._distance, self._delta, self._run = distance, delta, run
        self._start, self._tried = np.array(poset.order), 0
        self._readings: list[tuple] = []

    def measure(
        self, start: list[int] | None, function: Callable | None, grid: list[int], max_memory: float
    ) -> None:
        """Reads the distance at the steps in `grid`. `function` gives the user's events, if any."""
        device = self._run.device(self._cost(grid[-1]))
        self._chunks = self._run.former or Chunks.of(self._replicas, len(self._poset), device)
        self._replicas = self._chunks.replicas
        self._run.confirm("kind of device or size of its memory", tuple(self._chunks))
        rng, replicas = np.random.default_rng(self._run.seed), self._replicas
        for_starts = rng.spawn(1)[0]

        def starts_and_seeds() -> tuple[NDArray, NDArray]:
            found = [start] if start else extreme_starts(self._poset, _STARTS, for_starts)
            return np.array(found), for_starts.integers(2**63, size=len(found) + 1)

        starts, seeds = self._run.keep("starts", starts_and_seeds)
        self._start, self._grid = starts[0], grid
        build = Events.of_pairs if function is None else partial(Events.of_function, function)
        self._events = build(self._poset, replicas, self._delta / 2, max_memory, rng)
        if self._run.is_kept and (function or not isinstance(self._chain, BuiltInChain)):
            with placement.placed(device):
                self._confirm_behaviour()
        error = self._error(replicas)
        if error > 0.8 * self._distance:
            enough = math.ceil(replicas * (4 * error / self._distance) ** 2)
            raise InputError(
                f"{replicas} replicas measure distances only to ±{error:.2g}: for a distance of "
                f"{self._distance}, use about {enough}"
            )

        *trial_seeds, seed = seeds.tolist()
        with placement.placed(device):
            if start is None:
                self._start, self._tried = self._slowest(starts, trial_seeds), len(starts)
            for reading in self._read(self._start, seed, is_trial=False):
                self._readings.append(reading)

    def result(self, wider_than_asked: bool) -> MixingTime:
        start = tuple(self._poset.labels[index] for index in self._start)
        settings = (self._replicas, self._distance, self._delta, self._run.seed, wider_than_asked)
        return MixingTime(Curve.of(self._readings), self._chain.name, start, self._tried, *settings)

    def _cost(self, max_steps: int) -> Cost:
        """Forecasts the job from the usual mixing time and the time of a step on one core."""
        usual = self._chain.forecast(len(self._poset))
        steps = min(usual.steps, max_steps)
        seconds = 1e-9 * steps * usual.nanoseconds * self._replicas
        launches = (_STARTS + 1) * steps * usual.launches
        return Cost(seconds, launches, programs=3, tasks=2 + self._replicas / LANES_IN_CACHE)

    def _slowest(self, starts: NDArray, seeds: list[int]) -> NDArray:
        """Chooses by trials that are thrown away, so that the choice biases nothing."""
        times: list[int] = []
        for start, seed in zip(starts, seeds, strict=True):
            readings = self._read(start, seed, is_trial=True)
            time = Curve.of(list(readings)).crossing(self._distance)
            times.append(self._grid[-1] + 1 if time is None else time)
            trials_left = (len(starts) - len(times)) * 2 / self._chunks.number
            expect(max(times) * self._replicas * (trials_left + 1.3))
        return starts[np.argmax(times)]

    @property
    def _two_chunks(self) -> Chunks:
        return Chunks(2, self._chunks.lanes, 2 * self._chunks.lanes)

    def _read(self, start: NDArray, seed: int, *, is_trial: bool) -> Iterator[tuple]:
        """Yields readings until the distance is surely at most the target.

        While it is far above, most readings look at two chunks only, and a trial skips them.
        """
        grid, events = self._grid, self._events
        chunks = self._two_chunks if is_trial else self._chunks
        replicas = Replicas(self._chain, self._poset, start, chunks, grid, seed, self._run)

        def reading(step: int, number: int) -> tuple:
            count = sum(map(chunks.width, range(number)))
            gaps = replicas.observe(step, events.count, number) / (count / 2) - events.stationary
            largest = np.abs(gaps.mean(axis=0)).max(initial=0)
            error = 0 if is_trial else self._error(count)
            lower, upper = max(largest - error, 0), min(largest + error, 1)
            return step, np.clip(_cross_fitted(gaps), lower, upper), lower, upper

        next_full = 0
        for index, step in enumerate(grid):
            is_full = index in (next_full, len(grid) - 1)
            if is_trial and not is_full:
                continue
            read = partial(reading, step, chunks.number if is_full else 2)
            yield (found := self._run.keep(f"reading {seed} {step}", read))
            *_, lower, upper = found
            if upper <= self._distance:
                return
            if is_full:
                next_full += _STRIDE_WHEN_FAR if lower > self._distance + _FAR else 1

    def _error(self, replicas: int) -> float:
        """Bounds the error of a reading of that many replicas, for all readings at once.

        Earlier readings decide whether a step is read in full, so both kinds need a share of delta.
        """
        means = 2 * max(self._events.stationary.shape[1], 1) * len(self._grid)
        return hoeffding_error(replicas, means, self._delta / 2) + self._events.error

    def _confirm_behaviour(self) -> None:
        """Runs a few steps, by which a checkpoint can tell users' functions apart."""
        name = "chain, or other events"
        is_shuffle = isinstance(self._chain, BuiltInChain) and self._chain.name == "shuffle"
        if is_shuffle and self._run.began_in_format == 1:
            name = "function of events"  # the stored steps came from other random bits
            note("a shuffle run from jaxdag 0.2 cannot check that its events are the same")
        steps = [0, _STEPS_TO_TELL_APART]
        replicas = Replicas(
            self._chain, self._poset, self._start, self._two_chunks, steps, 0, Run.alone()
        )
        with aside():
            self._run.confirm(name, replicas.observe(steps[-1], self._events.count).tolist())


def _chain_for(poset: Poset, chain: ChainName | Chain) -> Chain:
    if not isinstance(chain, Chain):
        require_choice("chain", chain, ChainName)
        return _BUILDERS[chain](poset)
    if isinstance(chain, BuiltInChain) and not chain.suits(poset):
        raise InputError("the chain was built for another poset, or another order of labels")
    return chain


def _reading_steps(max_steps: int) -> list[int]:
    grid = [0]
    while grid[-1] < max_steps:
        grid.append(min(max(grid[-1] + 1, round(grid[-1] * _READING_RATIO)), max_steps))
    return grid


def _cross_fitted(gaps: NDArray) -> float:
    """The largest of many noisy gaps is too large. So one half picks, and the other measures."""
    if not gaps.size:
        return 0.0
    picked = np.abs(gaps).argmax(axis=1)
    return float(np.mean(np.sign(gaps[[0, 1], picked]) * gaps[[1, 0], picked]))
