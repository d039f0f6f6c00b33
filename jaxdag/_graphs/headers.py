"""The names that people give the columns of an edge list."""

import re

_EARLIER = (
    "from|source|src|parent|tail|before|predecessor|pred|prerequisite|lower|smaller|less|earlier"
    "|first|start|cause|origin|ancestor"
)
_LATER = (
    "to|target|dst|dest|destination|child|head|after|successor|succ|dependent|upper|larger"
    "|greater|later|second|end|effect|descendant"
)
_NOUNS = r"node|vertex|item|element|task|id|name|label|var|variable|col|column"


def named_columns(cells: list[str]) -> tuple[int, int] | None:
    """The columns of the earlier and the later element, if this row is a header that we know."""
    names = [re.sub(rf"[\W_]|{_NOUNS}", "", cell.lower()) for cell in cells]
    earlier = [index for index, name in enumerate(names) if re.fullmatch(_EARLIER, name)]
    later = [index for index, name in enumerate(names) if re.fullmatch(_LATER, name)]
    return (earlier[0], later[0]) if len(earlier) == len(later) == 1 else None
