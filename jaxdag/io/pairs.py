"""Makes a graph of the two columns of a sheet that hold the ends of its edges."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import InputError
from jaxdag._graphs.arcs import Arcs, in_order_of_appearance
from jaxdag.io import spellings, stray_text
from jaxdag.io.tables.cells import NO_ELEMENT
from jaxdag.io.tables.sheet import Codes, Sheet

_WHOLE, _WHOLE_FLOAT = re.compile(r"-?[0-9]+"), re.compile(r"-?[0-9]+[.,]0")


@dataclass(frozen=True)
class Pairs:
    """The rows of an edge list. A row with only one end names an element."""

    sheet: Sheet
    ends: Codes
    """`[rows, 2]`: the earlier and the later element."""

    @classmethod
    def of_columns(cls, sheet: Sheet, earlier: int, later: int) -> "Pairs":
        return cls(sheet, np.stack([sheet.column(earlier), sheet.column(later)], axis=1))

    def to_arcs(
        self,
        ignore_case: bool | None,
        directions: NDArray[np.bool_] | None = None,
        *,
        has_header: bool = False,
        is_checked: bool = False,
    ) -> Arcs:
        """`directions[row]` says whether the edge points forwards, and whether backwards.

        With `is_checked`, a label that looks like a piece of another notation is refused.
        """
        codes = in_order_of_appearance(self.ends.ravel(), len(self.sheet.words))
        codes = codes[codes > 0]  # 0 is an empty cell
        labels = list(map(self.sheet.words.__getitem__, codes.tolist()))
        joined = "\n".join(labels) + "\n"
        if (".0\n" in joined or ",0\n" in joined) and (pairs := self._without_floats()):
            return pairs.to_arcs(
                ignore_case, directions, has_header=has_header, is_checked=is_checked
            )
        if not NO_ELEMENT.isdisjoint(joined.lower().split("\n")[:-1]):
            self._refuse_doubtful_gaps(codes, labels, has_header)
        is_pair = (self.ends[:, 0] > 0) & (self.ends[:, 1] > 0)
        if is_checked:
            self._refuse_stray_text(codes, labels, is_pair, has_header)

        index = np.zeros(len(self.sheet.words), np.int32)
        index[codes] = np.arange(len(codes))
        firsts = spellings.first_spellings(
            labels, ignore_case, self._is_exact, lambda i, text: self._error(codes[i], text)
        )
        if firsts is not None:
            kept, index[codes] = np.unique(firsts, return_inverse=True)
            labels = [labels[i] for i in kept]
        tails, heads = index.take(self.ends.T)
        if directions is not None:
            forward, back = directions.T & is_pair
            tails, heads = np.r_[tails[forward], heads[back]], np.r_[heads[forward], tails[back]]
        elif not is_pair.all():
            tails, heads = tails[is_pair], heads[is_pair]
        return Arcs(self.sheet.as_labels(labels), tails, heads)

    def _error(self, code: int, message: str) -> InputError:
        return self.sheet.row((self.ends == code).any(axis=1).argmax()).error(message)

    def _is_exact(self, label: str) -> bool:
        """Quotes mean "as it stands", unless the file has them on every cell, as R's do."""
        text = self.sheet.text
        if text is None or not self.sheet.is_quoted(label):
            return False
        return not self.sheet.is_quoted(self.sheet.words[1])

    def _words(self, codes: NDArray) -> dict[int, str]:
        return {code: self.sheet.words[code] for code in np.unique(codes).tolist() if code}

    def _without_floats(self) -> "Pairs | None":
        """pandas writes a column of integers as 2.0 once it has a gap."""
        for side in 0, 1:
            own, others = (self._words(self.ends[:, column]) for column in (side, 1 - side))
            are_floats = all(map(_WHOLE_FLOAT.fullmatch, own.values()))
            if own and are_floats and others and all(map(_WHOLE.fullmatch, others.values())):
                if any(map(self._is_exact, own.values())):
                    return None
                sheet, codes = self.sheet.respelled({code: word[:-2] for code, word in own.items()})
                return Pairs(sheet, codes[self.ends])
        return None

    def _refuse_doubtful_gaps(self, codes: NDArray, labels: list[str], has_header: bool) -> None:
        """A bare NA is a name, unless it stands just where a program would write it for a gap."""
        uses = np.bincount(self.ends.ravel())
        is_numbered = all(_WHOLE.fullmatch(text) or text.lower() in NO_ELEMENT for text in labels)
        for code, label in zip(codes.tolist(), labels, strict=True):
            if label.lower() not in NO_ELEMENT or self.sheet.is_quoted(label):
                continue
            is_here = self.ends == code
            is_earlier, is_later = is_here.any(axis=0)
            partners = self.ends[is_here[:, ::-1]]
            is_root = is_earlier and has_header and partners[0] not in self.ends[~is_here[:, 0], 1]
            is_usual = len(partners) > 1 or uses[partners[0]] == 1 or is_root or is_numbered
            if is_earlier != is_later and partners.all() and is_usual:
                raise self._error(
                    code,
                    f"is {label} a missing cell, or a label? Leave a missing cell empty, and put "
                    "a label in quotes",
                )

    def _refuse_stray_text(
        self, codes: NDArray, labels: list[str], is_pair: NDArray, has_header: bool
    ) -> None:
        lone = set()
        if not is_pair.all():
            is_linked = np.zeros(len(self.sheet.words), bool)
            is_linked[self.ends[is_pair]] = True
            lone = {labels[i] for i in np.flatnonzero(~is_linked[codes])}
        faults = stray_text.faults(labels, lone, self.sheet.separator, has_header)
        if wrong := {label: text for label, text in faults if not self.sheet.is_quoted(label)}:
            first = next(i for i, label in enumerate(labels) if label in wrong)
            raise self._error(codes[first], wrong[labels[first]])
