"""Local scores in the format of GOBNILP, with names, or of .jkl files, with numbers."""

import itertools
import json
import math
import os
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from jaxdag._checks import require_choice
from jaxdag._errors import InputError
from jaxdag._runtime.files import read_file, replacing
from jaxdag.dags import Scores, bitmasks
from jaxdag.dags.priors import require_few_nodes
from jaxdag.io.tables.sheet import Row
from jaxdag.io.text import as_text, numbered_lines, without_comments

Format = Literal["jkl", "gobnilp"]

_LABELS = "# labels: "
_PRUNED = "# pruned: sets of small weight are left out"
_BITS_PER_PIECE, _LINES_PER_BLOCK = 14, 2**13

_Lines = Sequence[tuple[int, str]]


def read_scores(path: str | os.PathLike[str]) -> Scores:
    """Reads either format. A parent set that a pruned file leaves out weighs 0."""
    return parse_scores(read_file(path))


def parse_scores(content: str | bytes) -> Scores:
    """Does what `read_scores` does, for the content of a file."""
    all_lines = numbered_lines(as_text(content, growth=8))
    lines = _from_the_count(all_lines)
    if not lines:
        raise InputError("a score file starts with the number of nodes, alone on its line")
    size = int(lines[0][1])
    require_few_nodes(size)
    blocks, start = {}, 1
    for done in range(size):
        if start == len(lines):
            raise _row(lines[-1]).error(f"the file ends after {done} of {size} nodes")
        head = _row(lines[start])
        if len(head.cells) != 2 or not _is_count(head.cells[1]):
            raise head.error("expected a node and its number of parent sets")
        name, count = head.cells[0], int(head.cells[1])
        if name in blocks:
            raise head.error(f"the node {name!r} comes twice")
        blocks[name] = lines[start + 1 : start + 1 + count]
        if len(blocks[name]) < count:
            found = f"{len(blocks[name])} of the {count} parent sets of {name!r}"
            raise _row(lines[-1]).error(f"the file ends after {found}")
        start += 1 + count
    if start < len(lines):
        raise _row(lines[start]).error(f"the file goes on after its {size} nodes")

    names = list(blocks)
    if is_numbered := set(names) == set(map(str, range(size))):
        names.sort(key=int)
    bits = {name: 1 << index for index, name in enumerate(names)}
    families = [_families(name, blocks[name], bits) for name in names]
    comments = list(itertools.takewhile(lambda line: line[0] > lines[-1][0], reversed(all_lines)))
    labels = (_stored_labels(comments, size) if is_numbered else None) or names
    scores = Scores.from_arrays(labels, [own[0] for own in families], [own[1] for own in families])
    return replace(scores, is_pruned=bool(_comment_named("pruned", comments)))


def is_score_file(content: str | bytes) -> bool:
    head = content[:65536]
    text = head if isinstance(head, str) else head.decode(errors="ignore")
    lines = [] if "\0" in text else _from_the_count(numbered_lines(as_text(text)))
    cells = [line.split() for _, line in lines[1:3]]
    return bool(cells) and len(cells[0]) == 2 and _is_count(cells[0][1]) and len(cells[-1]) > 1


def write_scores(
    scores: Scores, path: str | os.PathLike[str], format: Format | None = None
) -> None:
    """Replaces the file in one step. By default it is "jkl" if its name ends in .jkl.

    Where the format cannot hold the labels, the nodes are numbered and a last line names them.
    """
    format = format or ("jkl" if Path(path).suffix.lower() == ".jkl" else "gobnilp")
    require_choice("format", format, Format)
    labels = [str(label) for label in scores.labels]
    if len(set(labels)) < len(labels):
        raise InputError("two labels are the same as text")
    names = list(map(str, range(len(labels))))
    are_words = all(label.split() == [label] and label[0] != "#" for label in labels)
    if format == "gobnilp" and are_words and set(labels) != set(names):
        names = labels
    with replacing(path) as file:
        file.write(f"{len(names)}\n".encode())
        file.writelines(_blocks(scores, names))
        if scores.is_pruned:
            file.write(f"{_PRUNED}\n".encode())
        if names != labels:
            file.write(f"{_LABELS}{json.dumps(labels)}\n".encode())


def _blocks(scores: Scores, names: list[str]) -> Iterator[bytes]:
    """Fills each line with texts that are made once: its size, and some pieces of its set."""
    size = len(names)
    sizes = np.array([b" %d" % members for members in range(size)], object)
    words, pieces = np.array([*(f" {name}".encode() for name in names), b""], object), []
    if size <= bitmasks.NODES_IN_A_WORD:
        for first in range(0, size, _BITS_PER_PIECE):
            texts = np.array([b""], object)
            for word in words[first : min(first + _BITS_PER_PIECE, size), None]:
                texts = np.concatenate([texts, texts + word])
            pieces.append((first, texts))
    for name, sets, logs in zip(names, scores.parent_sets, scores.log_weights, strict=True):
        yield f"{name} {len(sets)}\n".encode()
        order = _best_first(logs)  # as GOBNILP wants them
        for start in range(0, len(order), _LINES_PER_BLOCK):
            own = sets[some := order[start : start + _LINES_PER_BLOCK]]
            parents = [texts[own >> first & len(texts) - 1] for first, texts in pieces]
            cells = np.column_stack(
                [sizes[bitmasks.sizes(own)], *(parents or words[bitmasks.as_members(own, size).T])]
            )
            lines = _with_commas(logs[some]).replace(b",", b"%b" * cells.shape[1] + b"\n")
            yield lines % tuple(cells.ravel().tolist())


def _best_first(logs: NDArray[np.float64]) -> NDArray[np.intp]:
    """Equals a stable sort, which NumPy does several times slower than these two."""
    order = np.argsort(-logs)
    ranks = (logs[order] != logs[np.roll(order, 1)]).cumsum()
    return np.sort(ranks * len(logs) + order) - ranks * len(logs)


def _with_commas(numbers: NDArray[np.float64]) -> bytes:
    """Writes the `repr` of each number and a comma. orjson is faster, but has other exponents."""
    import orjson

    if ((numbers == 0) | ((abs(numbers) >= 1e-4) & (abs(numbers) < 1e15))).all():
        return orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] + b","
    return "".join(map("{!r},".format, numbers.tolist())).encode()


def _from_the_count(lines: _Lines) -> _Lines:
    """Drops the comments, and any title above the number of nodes."""
    data = without_comments(lines)
    top = next((i for i, (_, line) in enumerate(data[:5]) if _is_count(line.strip())), len(data))
    return data[top:]


def _is_count(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 19


def _row(line: tuple[int, str]) -> Row:
    return Row(line[0], line[1].split())


def _families(name: str, lines: _Lines, bits: dict[str, int]) -> tuple[list[int], list[float]]:
    logs: dict[int, float] = {}
    for number, line in lines:
        try:
            log, count, *parents = line.split()
            value, mask = float(log.replace(",", ".")), sum(map(bits.__getitem__, parents))
            if not int(count) == len(parents) == mask.bit_count() or not value < math.inf:
                raise ValueError
        except KeyError as error:
            raise InputError(f"line {number}: there is no node {error}") from None
        except ValueError:
            raise InputError(
                f"line {number}: expected a score, a number of parents, and so many different "
                f"parents of {name!r}; is the file cut short?"
            ) from None
        if mask & bits[name] or mask in logs:
            fault = "has this parent set twice" if mask in logs else "is its own parent"
            raise InputError(f"line {number}: {name!r} {fault}")
        logs[mask] = value
    return list(logs), list(logs.values())


def _comment_named(name: str, comments: _Lines) -> tuple[int, str] | None:
    return next((line for line in comments if re.match(rf"\s*#\s*{name}:", line[1], re.I)), None)


def _stored_labels(comments: _Lines, size: int) -> list[Hashable] | None:
    if not (line := _comment_named("labels", comments)):
        return None
    try:
        labels = json.loads(line[1].partition(":")[2].strip())
    except (ValueError, RecursionError):
        labels = None
    if not (isinstance(labels, list) and [type(label) for label in labels] == [str] * size):
        raise _row(line).error(f"expected a list of {size} labels; is the file cut short?")
    return labels
