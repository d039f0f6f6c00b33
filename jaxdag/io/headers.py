"""The names that people give the columns of an edge list or a task list."""

import re
from typing import NamedTuple

_EARLIER = (
    "from|source|src|parent|tail|before|predecessor|pred|prerequisite|lower|smaller|less|earlier"
    "|first|start|cause|origin|ancestor"
)
_LATER = (
    "to|target|dst|dest|destination|child|head|after|successor|succ|dependent|upper|larger"
    "|greater|later|second|end|effect|descendant"
)
_NOUNS = r"node|vertex|item|element|task|id|name|label|var|variable|col|column"
_THINGS = (
    rf"({_NOUNS}|activity|job|step|package|module|course|issue|ticket|key|code|title|child|target"
    r"|wbs|number|no|nr|description)+s?|"
)
_DIRECT = r"(immediate|direct)?"
_PREDECESSORS = (
    rf"{_DIRECT}(predecessors?|preds|prerequisites?|prereqs?|depends(on)?|dependenton|dependency"
    r"|dependencies|deps|requires|blockedby|precededby|preceding(activity|activities)?|waitsfor"
    r"|comesafter|startsafter|parents)s?"
)
_SUCCESSORS = (
    rf"{_DIRECT}(successors?|succs|dependents|requiredby|followedby|precedes|comesbefore"
    r"|children)s?"
)
# These are common as labels too, so they count only beside a column of things.
_MAYBE_PREDECESSORS = "parent|pred|dep|needs|follows|previous"
_MAYBE_SUCCESSORS = "next|blocks|child"
_DATES = {"start", "end", "first", "second", "lower", "upper"}


class TaskColumns(NamedTuple):
    keys: list[int]
    """The columns by which a task may be referred to."""
    predecessors: list[int]
    successors: list[int]


def named_columns(cells: list[str]) -> tuple[int, int] | None:
    """Returns the columns of the earlier and the later element, if the row names them."""
    names = list(map(_role, cells))
    earlier, later = _matching(_EARLIER, names), _matching(_LATER, names)
    if len(earlier) > 1 or len(later) > 1:  # `start` and `end` may be times beside `from` and `to`
        earlier, later = ([i for i in some if names[i] not in _DATES] for some in (earlier, later))
    return (earlier[0], later[0]) if len(earlier) == len(later) == 1 else None


def task_columns(cells: list[str]) -> TaskColumns | None:
    """Returns the columns of a task list, if the row is the header of one."""
    names = list(map(_role, cells))
    things = _matching(_THINGS, [re.sub(r"[\W_]", "", cell.lower()) for cell in cells])
    before, after = _matching(_PREDECESSORS, names), _matching(_SUCCESSORS, names)
    ends = named_columns(cells)
    if not (before or after or ends) and any(cells[i] for i in things):
        before, after = _matching(_MAYBE_PREDECESSORS, names), _matching(_MAYBE_SUCCESSORS, names)
    others = [i for i in range(len(cells)) if i not in before + after]
    keys = [i for i in others if i in things]
    if not any(cells[i] for i in keys):
        keys += [i for i in others if cells[i]][:1]
    if ends and names[ends[1]] not in _DATES:
        # Beside a pair such as predecessor and successor, an `id` numbers the edges.
        keys = [
            i for i in keys if i in things and i not in ends and cells[i].lower() not in ("", "id")
        ]
        keys *= set(ends) <= {*before, *after}
    return TaskColumns(keys, before, after) if keys and (before or after) else None


def is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and bool(named_columns(cells) or task_columns(cells))


def names_things(cell: str) -> bool:
    """Tells whether the cell could head a single column of labels."""
    name = re.sub(r"[\W_]", "", cell.lower())
    return bool(name and re.fullmatch(rf"{_THINGS}|from|to|before|after|source|parent", name))


def _role(cell: str) -> str:
    return re.sub(rf"\(.*\)|[\W_]|{_NOUNS}", "", cell.lower())


def _matching(pattern: str, names: list[str]) -> list[int]:
    return [index for index, name in enumerate(names) if re.fullmatch(pattern, name)]
