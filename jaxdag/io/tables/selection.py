"""Applies the options that say what the columns and the gaps of a table of data mean."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._checks import require_choice
from jaxdag._errors import InputError
from jaxdag._graphs.labels import in_fixed_order, listed
from jaxdag._notes import note
from jaxdag.io.tables import variables
from jaxdag.io.tables.cells import NO_ELEMENT, as_numbers, distinct, gaps_in, text_of
from jaxdag.io.tables.frames import Column, Frame

Missing = Literal["refuse", "drop", "state"]

_MOST_REPEATED_CELLS = 2**23


@dataclass(frozen=True)
class Selection:
    """`dags.score` describes these options."""

    exclude: Any = ()
    states: Any = ()
    measured: Any = ()
    missing: Missing = "refuse"
    counts: Hashable = None
    interventions: Hashable = None

    @property
    def is_default(self) -> bool:
        return all(repr(getattr(self, own.name)) == repr(own.default) for own in fields(self))


class Experiments(NamedTuple):
    targets: list[tuple[int, ...]]
    """The different sets of columns that were intervened on. An empty one is an observation."""
    of_row: NDArray[np.intp]
    """Each row's index into `targets`."""


class Selected(NamedTuple):
    frame: Frame
    """It has only the variables, and a declared arity for the columns that were called states."""
    measured: frozenset[int]
    weights: NDArray[np.float64] | None
    experiments: Experiments | None


def select(
    frame: Frame, options: Selection, is_file_like: bool, row_names: bool | None
) -> Selected:
    """Identifiers and frequencies are recognised without an option if the frame `is_file_like`."""
    require_choice("missing", options.missing, Missing)
    roles, names = _roles(frame, options), [column.name for column in frame.columns]
    special = {roles[i]: column for i, column in enumerate(frame.columns) if i in roles}
    kept = [
        column._replace(arity=column.arity or 0) if roles.get(i) == "states" else column
        for i, column in enumerate(frame.columns)
        if roles.get(i, "states") in ("states", "measured")
    ]
    if not kept:
        raise InputError("no column is left to be a variable")
    named = {names[i]: role for i, role in roles.items()}
    frame, counts = replace(frame, columns=kept), special.get("counts")
    if is_file_like:
        frame = variables.without_row_names(frame, row_names, named)
        if counts is None and (counts := variables.frequencies(frame, named)) is not None:
            frame = replace(frame, columns=[own for own in frame.columns if own is not counts])

    weights = None if counts is None else _weights(frame, counts)
    rows = np.arange(len(frame)) if weights is None else np.flatnonzero(weights)
    if options.missing == "drop":
        rows = _complete_rows(frame, rows)
    if weights is not None and _is_cheap_to_repeat(weights, len(frame.columns)):
        rows, weights = rows.repeat(weights[rows].astype(int)), None
    experiments = None
    if "interventions" in special:
        experiments = _experiments(frame, special["interventions"], rows, names)
    if counts is not None or len(rows) < len(frame):
        columns = [column._replace(cells=column.cells[rows]) for column in frame.columns]
        frame = Frame(columns, None, None if frame.lines is None else frame.lines[rows])
    measured = (i for i, own in enumerate(frame.columns) if named.get(own.name) == "measured")
    own_weights = None if weights is None else weights[rows]
    return Selected(frame, frozenset(measured), own_weights, experiments)


def _roles(frame: Frame, options: Selection) -> dict[int, str]:
    """Maps the index of each column that an option names to that option."""
    names = [column.name for column in frame.columns]
    roles: dict[int, str] = {}
    for role in "exclude", "states", "measured", "counts", "interventions":
        given = getattr(options, role)
        is_one = isinstance(given, str) or not hasattr(given, "__iter__")
        is_one = is_one or (isinstance(given, tuple) and given in names)
        wanted = [] if given is None else [given] if is_one else list(in_fixed_order(given))
        for name in (part for own in wanted for part in _parts(own, names)):
            found = [i for i, own in enumerate(names) if own == name or str(own) == str(name)]
            if not found:
                raise InputError(f"{role}: there is no column {name!r} among {listed(names)}")
            for index in found:
                if roles.setdefault(index, role) != role:
                    raise InputError(
                        f"the column {name!r} is given to {roles[index]} and to {role}"
                    )
    return roles


def _parts(name: Hashable, names: list[Hashable]) -> list:
    """Splits `a,b` into two names, unless a column is called so."""
    is_list = isinstance(name, str) and name not in names
    return [part.strip() for part in str(name).split(",")] if is_list else [name]


def _weights(frame: Frame, counts: Column) -> NDArray[np.float64]:
    weights = as_numbers(counts.cells)
    for row in np.flatnonzero(~((weights >= 0) & (weights <= 1e15)))[:1]:
        cause = (
            f"a count must be a number from 0 up to 1e15, got {counts.cells.tolist()[row]!r:.40}"
        )
        raise frame.error(row, counts.name, cause)
    if weights.sum() < 2:
        raise InputError(
            f"the column {counts.name!r} adds up to {weights.sum():g}: scale it so that its sum is "
            "the number of observations"
        )
    return weights


def _is_cheap_to_repeat(weights: NDArray, columns: int) -> bool:
    """The scores are fastest on rows without weights."""
    most = max(_MOST_REPEATED_CELLS / columns, 2 * len(weights))
    return weights.sum() <= min(most, 2**16 + 4 * len(weights)) and not (weights % 1).any()


def _complete_rows(frame: Frame, rows: NDArray) -> NDArray:
    gaps = [gaps_in(column.cells)[rows] for column in frame.columns]
    left = rows[~np.logical_or.reduce(gaps)]
    if len(left) < len(rows):
        where = gap_counts([column.name for column in frame.columns], gaps)
        if not len(left):
            raise InputError(f"every row has a missing cell: {where}. Use --exclude (exclude=)")
        share = f"{len(left):,} of {len(rows):,} are left"
        note(f"dropped the rows with missing cells ({where}); {share}")
    return left


def gap_counts(names: Sequence[Hashable], gaps: Sequence[NDArray]) -> str:
    """Names the columns that have gaps, with the worst first."""
    counts = [(int(own.sum()), name) for name, own in zip(names, gaps, strict=True) if own.any()]
    texts = [f"{count:,} in {name!r}" for count, name in sorted(counts, key=lambda pair: -pair[0])]
    return ", ".join(texts[:30]) + f" and some in {len(texts) - 30} more" * (len(texts) > 30)


def _experiments(
    frame: Frame, column: Column, rows: NDArray, all_names: Sequence[Hashable]
) -> Experiments:
    """A target that is no variable, since its column was left out, changes nothing."""
    index: dict[str, int | None] = dict.fromkeys(map(text_of, all_names))
    index |= {text_of(own.name): i for i, own in enumerate(frame.columns)}
    values, codes = distinct(column.cells[rows])
    numbers: dict[tuple[int, ...], int] = {}
    merged = []
    for code, value in enumerate(values.tolist()):
        names = list(map(text_of, value)) if isinstance(value, tuple) else [text_of(value)]
        for mark in ";", r"\+":  # a name may itself hold either, as CD4+ does
            names = [p.strip() for n in names for p in ([n] if n in index else re.split(mark, n))]
        for name in names:
            if name not in index and name.lower() not in NO_ELEMENT:
                cause = f"{name!r:.40} is no column; name the variables that were set, with ; or + "
                cause += "between them, and leave the cell empty for an observation"
                raise frame.error(rows[np.argmax(codes == code)], column.name, cause)
        targets = {own for name in names if (own := index.get(name)) is not None}
        merged.append(numbers.setdefault(tuple(sorted(targets)), len(numbers)))
    return Experiments(list(numbers), np.array(merged, np.intp)[codes])
