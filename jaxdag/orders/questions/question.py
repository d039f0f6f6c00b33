"""What is asked about a random linear extension, and the form of the answer."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Question:
    tables: bool = False
    """Whether all precedences and all rank probabilities are wanted."""
    ranks: bool = False
    """Whether the expected ranks are wanted."""
    top: int | None = None
    """If given, each element's chance of a rank up to this one is wanted."""
    pairs: tuple[tuple[int, int], ...] = ()
    """The pairs of nodes (a, b) for which P(a before b) is wanted."""

    def means(self, size: int) -> int:
        """Returns the number of values that are asked about a poset of that size."""
        lists = self.ranks + (self.top is not None)
        return self.tables * (math.comb(size, 2) + size**2) + lists * size + len(self.pairs)


class Answer(NamedTuple):
    """What was not asked is None."""

    error: float
    precedence: NDArray[np.float64] | None = None
    rank_probability: NDArray[np.float64] | None = None
    expected_rank: NDArray[np.float64] | None = None
    top_probability: NDArray[np.float64] | None = None
    pairs: NDArray[np.float64] | None = None
    samples: int = 0
    """The independent samples that it rests on, or 0 if it is exact."""

    @classmethod
    def from_tables(
        cls, question: Question, precedence: NDArray, ranks: NDArray, error: float
    ) -> "Answer":
        """Reads the answer from exact tables, in which the ranks' error is relative."""
        precedence, ranks = precedence.clip(0, 1), ranks.clip(0, 1)
        return cls(
            error,
            precedence if question.tables else None,
            ranks if question.tables else None,
            ranks @ np.arange(1.0, len(ranks) + 1) if question.ranks else None,
            None if question.top is None else ranks[:, : question.top].sum(axis=1).clip(0, 1),
            np.array([precedence[pair] for pair in question.pairs]) if question.pairs else None,
        )
