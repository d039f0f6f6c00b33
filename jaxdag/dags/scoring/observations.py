"""A table as the scores see it: numbered states, measurements, weights and interventions."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import InputError, TooLargeError
from jaxdag.dags.scoring.columns import States
from jaxdag.io.tables.cells import as_numbers, distinct, gaps_in
from jaxdag.io.tables.selection import Experiments

if TYPE_CHECKING:
    from jaxdag.dags.scoring.table import Table

Kind = Literal["states", "measurements", "either"]


@dataclass(frozen=True, eq=False)
class Observations:
    labels: tuple[Hashable, ...]
    is_measured: NDArray[np.bool_]
    states: NDArray[np.intp]
    """The states as `[columns, rows]`. A measured column has only the state 0."""
    numbers: NDArray[np.float64]
    """The measurements as `[columns, rows]`. A column of states has only zeros."""
    arities: NDArray[np.intp]
    """The number of states of each column, with the declared ones that never occur."""
    state_names: list[list[Hashable]]
    weights: NDArray[np.float64] | None
    experiments: Experiments | None

    @classmethod
    def of(
        cls, table: "Table", kind: Kind, max_states: int | None, ignore_case: bool | None
    ) -> Self:
        """Reads all columns as one kind, or each as "either" that suits it."""
        shape = (len(table.labels), len(table))
        states, numbers = np.zeros(shape, np.intp), np.zeros(shape)
        names: list[list[Hashable]] = [[] for _ in table.labels]
        arities, is_measured = np.ones(shape[0], np.intp), np.zeros(shape[0], bool)
        is_single_number = np.zeros(shape[0], bool)
        for index in range(shape[0]):
            if (own := _as_states(table, index, kind, max_states, ignore_case)) is None:
                numbers[index], is_measured[index] = _as_measurements(table, index), True
                continue
            names[index], states[index] = own.names, own.codes
            arities[index] = len(own.names) + table.declared.get(index, 0)
            if len(own.names) == 1 and own.numbers is not None and index not in table.declared:
                is_single_number[index] = True
        if is_measured.any() and (is_measured | is_single_number).all():
            is_measured[:] = True  # a constant does not make the table mixed
        if np.sort(np.log10(arities))[-63:].sum() > 300:
            raise TooLargeError("the columns declare more configurations than a float64 can count")
        known = table.weights, table.experiments
        return cls(table.labels, is_measured, states, numbers, arities, names, *known)

    @property
    def total(self) -> float:
        """The number of observations that the rows stand for."""
        return self.states.shape[1] if self.weights is None else float(self.weights.sum())

    @property
    def targets(self) -> list[list[Hashable]]:
        """The labels of the columns that each experiment intervened on."""
        sets = self.experiments.targets if self.experiments else []
        return [[self.labels[column] for column in own] for own in sets if own]

    @property
    def is_constant(self) -> NDArray[np.bool_]:
        is_single = (self.states == self.states[:, :1]).all(axis=1)
        return is_single & (self.numbers == self.numbers[:, :1]).all(axis=1)

    def experiments_on(self, node: int) -> tuple[int, ...]:
        sets = self.experiments.targets if self.experiments else []
        return tuple(number for number, own in enumerate(sets) if node in own)

    def without(self, experiments: tuple[int, ...]) -> Self:
        """Leaves out the rows of some experiments."""
        if not experiments or self.experiments is None:
            return self
        rows = np.flatnonzero(~np.isin(self.experiments.of_row, experiments))
        states, numbers = self.states.take(rows, 1), self.numbers.take(rows, 1)
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, states=states, numbers=numbers, weights=weights, experiments=None)

    def weights_for(self, node: int) -> NDArray | None:
        """Returns each row's weight for a node, which is 0 where the node was set."""
        if self.experiments is None or not (own := self.experiments_on(node)):
            return self.weights
        return ~np.isin(self.experiments.of_row, own) * (
            1.0 if self.weights is None else self.weights
        )

    def cells(self, columns: list[int]) -> NDArray[np.intp]:
        """Numbers each row's configuration of some columns, below a small multiple of the rows."""
        keys, bound = np.zeros(self.states.shape[1], np.intp), 1
        for column in columns:
            keys *= self.arities[column]
            keys += self.states[column]
            if (bound := bound * int(self.arities[column])) > 4 * len(keys):
                keys, bound = np.unique(keys, return_inverse=True)[1], len(keys)
        return keys


def _as_states(
    table: "Table", index: int, kind: Kind, max_states: int | None, ignore_case: bool | None
) -> States | None:
    """Returns None for a column of measurements."""
    label, column = table.labels[index], table.columns[index]
    if index in table.measured and kind == "states":
        raise InputError(
            f"column {label!r} is declared to hold measurements, and this score needs states: "
            "use the score bge or bic-cg"
        )
    is_declared = index in table.declared and index not in table.measured
    if is_declared and kind == "measurements":
        raise InputError(
            f"column {label!r} is declared to hold states, and this score needs measurements: use "
            "the score bdeu or bic-cg, or --measured (measured=)"
        )
    if kind == "measurements" or index in table.measured:
        return None
    may_be_measured = kind == "either" and not is_declared
    if may_be_measured and max_states is None and _starts_with_many_numbers(column):
        return None
    states = States.of(label, column, ignore_case)
    rows = len(table) if table.weights is None else max(len(table), table.weights.sum())
    numbers_rows = len(states.names) == rows and any(
        len(distinct(other)[0]) < rows for other in table.columns
    )
    if (is_declared and max_states is None) or not states.are_too_many(
        rows, max_states, numbers_rows
    ):
        return states
    if may_be_measured and states.numbers is not None:
        return None
    looks_like = "names: leave it out with --exclude (exclude=)"
    if states.numbers is not None:
        looks_like = "measurements: use the score bge, or bic-cg beside states"
    raise InputError(
        f"column {label!r} has {len(states.names)} different values in {len(table)} rows, and "
        f"looks like {looks_like}. If they are states, use --states or raise --max-states "
        "(states=, max_states=)"
    )


def _starts_with_many_numbers(column: NDArray) -> bool:
    """This spares a long column of measurements the search for its states."""
    numbers = as_numbers(column[:200])
    return len(set(numbers[np.isfinite(numbers)].tolist())) > 32


def _as_measurements(table: "Table", index: int) -> NDArray[np.float64]:
    numbers = as_numbers(column := table.columns[index])
    for row in np.flatnonzero(~(abs(numbers) <= 1e150))[:1]:
        cause = (
            f"{column.tolist()[row]!r:.40} is no number, and this score needs numbers; for states, "
            "use the score bdeu, or --states (states=)"
        )
        if gaps_in(column[row : row + 1])[0]:
            cause = (
                "a measurement is missing, and cannot be a state: use --missing drop or --exclude "
                "(missing='drop', exclude=)"
            )
        raise table.error(row, index, cause)
    return numbers
