"""The results that all three families share."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

_DIGITS_SHOWN = 60


@dataclass(frozen=True, repr=False)
class Work:
    """The work that a count took."""

    states: int = 0
    """Table entries that the exact counters filled."""
    updates: int = 0
    """Single-coordinate updates of Markov chains, over all replicas."""
    samples: int = 0
    """Samples that the estimate rests on."""

    def __repr__(self) -> str:
        return f"Work({', '.join(f'{k}={v:_}' for k, v in vars(self).items() if v)})"


@dataclass(frozen=True, eq=False)
class TpaRuns:
    """The runs of TPA, and the curve of volume against slack that they trace.

    Each of `elements` has a coordinate in [0, 1]. At the slack beta, the volume is that of the
    points with x[a] <= x[b] for each pair in `kept`, and x[a] <= x[b] + beta for each in `relaxed`.
    """

    lengths: NDArray[np.int64]
    """The steps of each run: Poisson, with mean `log_volumes[-1] - log_volumes[0]`."""
    slacks: NDArray[np.float64]
    """Values of beta, from 0 to 1."""
    log_volumes: NDArray[np.float64]
    """The estimated ln volume at each of those slacks."""
    log_lower: NDArray[np.float64]
    log_upper: NDArray[np.float64]
    """With `log_lower`, a band that holds the whole true curve, except with chance `delta`."""
    delta: float
    elements: tuple[Hashable, ...]
    """All labels for `volume_curve`. For `count`, those that decomposition left to estimate."""
    kept: tuple[tuple[Hashable, Hashable], ...]
    """The relations of the relaxation, which hold at every slack."""
    relaxed: tuple[tuple[Hashable, Hashable], ...]
    """The other covers among those elements."""
    seed: int | None = None

    def labelled(self, labels: Sequence[Any], seed: int) -> Self:
        """Replaces the elements, which are indices into `labels`, by those labels."""
        label = dict[Hashable, Hashable](enumerate(labels))
        kept, relaxed = (
            tuple((label[a], label[b]) for a, b in own) for own in (self.kept, self.relaxed)
        )
        return replace(self, elements=tuple(labels), kept=kept, relaxed=relaxed, seed=seed)


@dataclass(frozen=True, repr=False)
class Count:
    """A count, by its natural logarithm.

    The true logarithm lies between `log_lower` and `log_upper`: with probability at least
    1 - `delta`, which is 0 for the exact methods.
    """

    log_count: float
    log_lower: float
    log_upper: float
    count: int | None
    """The exact integer, when it was asked for or cheap."""
    method: str
    seed: int | None = None
    """Pass it as `key` to repeat the run. It is None where nothing is ever random."""
    epsilon: float = 0.0
    delta: float = 0.0
    work: Work = field(default_factory=Work)
    runs: TpaRuns | None = field(default=None, compare=False)
    """The runs of the methods "tpa" and "tpa-basic"."""
    wider_than_asked: bool = False
    """Whether it is the `partial` result of a stopped run. `epsilon` is then what that reached."""

    def __post_init__(self) -> None:
        # Of the whole numbers, only 0 and 1 have a logarithm that float64 holds exactly.
        if self.count is not None and self.count > 1:
            radius = 4 * math.ulp(self.log_count)
            object.__setattr__(self, "log_lower", self.log_count - radius)
            object.__setattr__(self, "log_upper", self.log_count + radius)

    @classmethod
    def of_integer(cls, count: int, seed: int | None = None, work: Work | None = None) -> Self:
        log = math.log(count) if count else -math.inf
        return cls(log, log, log, count, "exact", seed, work=work or Work())

    @classmethod
    def of_rounded(cls, log_count: float, error: float, work: Work, log_error: float = 0.0) -> Self:
        """Encloses a count that has a relative `error`, and `log_error` in its logarithm."""
        radius = error / (1 - error) if error < 1 else math.inf
        radius += log_error + 4 * math.ulp(log_count)
        return cls(log_count, log_count - radius, log_count + radius, None, "exact", work=work)

    @property
    def digits(self) -> str | None:
        """`count` in decimal, at any length. Python's `str` stops at 4,300 digits."""
        return None if self.count is None else str(Decimal(self.count))

    def __repr__(self) -> str:
        fields = [f"log_count={self.log_count:.6f}"]
        if self.count is not None and self.count < 10**_DIGITS_SHOWN:
            fields.append(f"count={self.count}")
        elif self.count is not None:
            fields.append(f"count=<about 10^{self.log_count / math.log(10):.0f}>")
        if self.delta:
            fields.append(f"log_lower={self.log_lower:.6f}, log_upper={self.log_upper:.6f}")
            fields.append(f"delta={self.delta}, seed={self.seed}")
        if self.wider_than_asked:
            fields.append("wider_than_asked=True")
        return f"Count({', '.join(fields)}, method={self.method!r})"
