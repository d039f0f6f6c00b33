"""Tables of indicators: a header, and a row of numbers for each thing to rank."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

from jaxdag._core.errors import InputError
from jaxdag._graphs.rows import Row, Rows, is_number, with_points
from jaxdag._runtime.files import read_file
from jaxdag.orders import Dominance, dominance


def read_indicators(
    path: str | os.PathLike[str],
    *,
    minimize: Iterable[str] = (),
    row_names: bool | None = None,
    separator: str | None = None,
) -> Dominance:
    """Reads a table for `orders.dominance`.

    `row_names` says whether the first column names the rows. If not, they are numbered from 1.
    """
    content = read_file(path)
    return parse_indicators(content, minimize=minimize, row_names=row_names, separator=separator)


def parse_indicators(
    content: str | bytes,
    *,
    minimize: Iterable[str] = (),
    row_names: bool | None = None,
    separator: str | None = None,
) -> Dominance:
    """Like `read_indicators`, for the content of a file."""
    lines = Rows.of(content, separator, _is_data)
    header, body = _header_and_body(list(lines))
    if all(len(row.cells) > len(header) for row in body):
        header = ["", *header]  # as R's write.table leaves it
    for row in body:
        if len(row.cells) > len(header):
            raise row.error(f"{len(row.cells)} cells, but the header has {len(header)}")

    if re.fullmatch(r"(grand )?(totals?|sum|mean|average):?", body[-1].cells[0], re.IGNORECASE):
        raise body[-1].error("a summary row cannot be ranked: delete it, or start it with '# '")

    cells = [row.cells + [""] * (len(header) - len(row.cells)) for row in body]
    texts = [i for i in range(len(header)) if all(r[i] and not is_number(r[i]) for r in cells)]
    if (
        row_names is None
        and len(texts) == 1
        and len({row[texts[0]] for row in cells}) == len(cells) > 2
    ):
        for line in (header, *cells):  # the names stand in another column
            line.insert(0, line.pop(texts[0]))
    if row_names is None:
        row_names = _has_row_names(header[0], [row[0] for row in cells])
    labels = [row[0] if row_names else str(number) for number, row in enumerate(cells, 1)]
    columns = [
        _numbers(name, column, lines.separator)
        for name, *column in list(zip(header, *cells, strict=True))[row_names:]
    ]
    names = header[row_names:]
    by_lower_case = {name.lower(): name for name in names}
    asked = [minimize] if isinstance(minimize, str) else minimize
    minimize = [name if name in names else by_lower_case.get(name.lower(), name) for name in asked]
    return dominance(
        list(zip(*columns, strict=True)), labels=labels, columns=names, minimize=minimize
    )


def _is_data(cells: list[str]) -> bool:
    return len(cells) > 1 and all(map(is_number, cells[1:]))


def _header_and_body(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The header is the first row that is as wide as the data. What stands above it is a title."""
    widths = Counter(len(row.cells) for row in rows if any(map(is_number, row.cells[1:])))
    usual = max(widths, key=lambda width: (widths[width], width), default=1)
    top = next((i for i, row in enumerate(rows) if len(row.cells) >= usual), len(rows))
    if 0 < top < len(rows) and _is_data(rows[top].cells) and len(rows[top - 1].cells) == usual - 1:
        top -= 1  # a header without a cell for the row names
    if len(rows) < top + 2 or (_is_data(rows[top].cells) and not _names_years(rows[top].cells)):
        raise InputError("expected a header that names the columns, and then rows of numbers")
    return rows[top].cells, rows[top + 1 :]


def _names_years(cells: list[str]) -> bool:
    years = [int(cell) for cell in cells[1:] if re.fullmatch(r"(19|20)\d\d", cell)]
    return not cells[0] or (len(cells) - 1 == len(set(years)) > 1 and years == sorted(years))


def _has_row_names(name: str, cells: list[str]) -> bool:
    numbers = sum(map(is_number, cells))
    if re.fullmatch(r"|id|name|label", name, re.IGNORECASE) or 2 * numbers < len(cells):
        return True
    if all(cell.isdigit() for cell in cells) and len(set(cells)) == len(cells):
        raise InputError(
            f"does the column {name!r} name the rows, or is it an indicator? Say which with "
            "--row-names or --no-row-names (row_names=True or False)"
        )
    return False


def _numbers(name: str, cells: list[str], separator: str) -> list[Decimal | str]:
    """What is no number stays text, for `dominance` to name."""
    cells = list(with_points(name, cells, separator))
    return [Decimal(cell) if is_number(cell) else cell for cell in cells]
