"""Finds the cells of an edge list that spell one label in several ways."""

import re
import unicodedata
from collections.abc import Callable

from jaxdag._errors import InputError

_WORD_OR_FLOAT = re.compile(r"[^\W\d_]{3}|[0-9][.,]0$")


def loose_forms(labels: list[str]) -> list[str]:
    """Returns each label without its case, its final full stop, and the `.0` of a whole number."""
    joined = unicodedata.normalize("NFKC", "\0".join(labels) + "\0").casefold()
    joined = re.sub(r"[.,](?:(?<=[0-9].)0|(?<=\.)\.*)\0", "\0", joined)
    forms = joined.split("\0")[:-1]
    return forms if len(forms) == len(labels) else labels  # a data frame's label may hold a NUL


def first_spellings(
    labels: list[str],
    ignore_case: bool | None,
    is_exact: Callable[[str], bool],
    error: Callable[[int, str], InputError],
) -> list[int] | None:
    """Returns for each label the index of its first spelling, or None if all of them differ."""
    forms = loose_forms(labels)
    if forms == labels or len(set(forms)) == len(forms):
        return None
    composed: dict[str, int] = {}
    loose: dict[str, int] = {}
    firsts = []
    for index, (label, form) in enumerate(zip(labels, forms, strict=True)):
        same = composed.setdefault(unicodedata.normalize("NFC", label), index)
        similar = loose.setdefault(form, same)
        # Symbols such as x and X commonly differ on purpose; words do not.
        is_word = _WORD_OR_FLOAT.search(label) or _WORD_OR_FLOAT.search(labels[similar])
        if ignore_case is None and is_exact(label) and is_exact(labels[similar]):
            same = index
        elif ignore_case is None and similar != same and is_word:
            raise error(
                index,
                f"is {label!r} the same as {labels[similar]!r}? Spell them alike, or say which "
                "with --ignore-case or --no-ignore-case (ignore_case=True or False)",
            )
        firsts.append(similar if ignore_case else same)
    return firsts
