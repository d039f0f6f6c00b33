"""What every method of counting and sampling a class provides."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import InputError
from jaxdag.mec.classes import EquivalenceClass


class Tables(Protocol):
    """What a method has computed about one class."""

    @property
    def total(self) -> int:
        """The number of members."""

    def draw(self, samples: int, rng: np.random.Generator) -> NDArray[np.uint8]:
        """Draws uniform members, as packed bits of shape `[undirected edges, samples / 8]`.

        A bit is set if the edge points to its second end.
        """


@dataclass(frozen=True)
class Method:
    name: str
    takes_knowledge: ClassVar[bool] = False
    releases_gil: ClassVar[bool] = False
    """Whether `Tables.draw` gains from running in several threads."""

    def forecast(self, members: EquivalenceClass) -> float:
        """Returns the number of steps that `prepare` takes, to within an order of magnitude."""
        raise NotImplementedError

    def prepare(
        self, members: EquivalenceClass, *, for_sampling: bool, max_memory: float | None
    ) -> Tables:
        """Counts a class that is not empty. The tables can only `draw` if `for_sampling`."""
        raise NotImplementedError

    def applies_to(self, members: EquivalenceClass) -> bool:
        return self.takes_knowledge or not members.required or members.obstacle is not None

    def require_applicable(self, members: EquivalenceClass) -> None:
        if not self.applies_to(members):
            raise InputError(
                f"{self.name!r} covers only whole classes; for known directions, or a graph that "
                "is no CPDAG, use 'clique-picking'"
            )
