"""Opens whatever can hold a table: text, an .xlsx workbook, a Parquet file or a data frame."""

import importlib
import io
import os
from types import ModuleType
from typing import Any

from jaxdag._errors import InputError, JaxdagError
from jaxdag._graphs.labels import listed
from jaxdag._notes import note
from jaxdag._runtime.files import read_file, require_room_to_parse
from jaxdag.io import headers
from jaxdag.io.tables import delimited
from jaxdag.io.tables.cells import text_of
from jaxdag.io.tables.frames import Frame, is_frame
from jaxdag.io.tables.sheet import Row, Sheet
from jaxdag.io.text import GROWTH, as_text

_ZIP, _PARQUET = b"PK\x03\x04", b"PAR1\x15"


def content_of(source: Any) -> Any:
    """Returns the bytes at a path, and a data frame as it is."""
    is_file = isinstance(source, str | os.PathLike) or (
        hasattr(source, "read") and not is_frame(source)
    )
    return read_file(source) if is_file else source


def opened(content: Any) -> str | Sheet | Frame:
    """A workbook gives a sheet, whose header is still to be found, and Parquet gives a frame."""
    if not isinstance(content, str | bytes):
        return Frame.of(content)
    if isinstance(content, bytes) and is_binary_table(content):
        name, read = ("Parquet", _parquet) if content.startswith(_PARQUET) else (".xlsx", _workbook)
        try:
            return read(content)
        except (JaxdagError, MemoryError):
            raise
        except Exception as error:  # the libraries raise many types for a damaged file
            raise InputError(f"this {name} file is damaged or cut short: {error}") from None
    return as_text(content)


def rows_of(content: Any) -> list[Row]:
    """Returns all rows of a small table, with its header."""
    source = opened(content)
    if isinstance(source, str):
        source = delimited.split(source, None, headers.is_header)
    sheet = source if isinstance(source, Sheet) else source.to_sheet()
    return sheet.head(len(sheet))


def is_binary_table(content: bytes) -> bool:
    return content.startswith(_PARQUET) or (content.startswith(_ZIP) and b"xl/work" in content)


def _library(name: str, kind: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        package = name.partition(".")[0]
        raise InputError(
            f"{kind} needs {package}, from the extra `tables`: pip install {package}, "
            "or save the table as CSV"
        ) from None


def _parquet(content: bytes) -> Frame:
    file = _library("pyarrow.parquet", "a Parquet file").ParquetFile(io.BytesIO(content))
    require_room_to_parse(2 * file.metadata.num_rows * file.metadata.num_columns, GROWTH)
    table = file.read()
    # pandas stores an index that has no name as a last column.
    unnamed = [name for name in table.column_names if name.startswith("__index_level_")]
    frame = Frame.of(table.drop_columns(unnamed))
    index = Frame.of(table.select(unnamed)).columns[0]._replace(name="") if unnamed else None
    return Frame(frame.columns, index)


def _workbook(content: bytes) -> Sheet:
    import zipfile

    openpyxl = _library("openpyxl", "an .xlsx workbook")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        require_room_to_parse(sum(part.file_size for part in archive.infolist()))
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    sheets = {}
    for page in book.worksheets:
        page.reset_dimensions()  # the stored ones can be wrong
        if len(sheet := Sheet.of_rows(map(_cells, page.iter_rows(values_only=True)))):
            sheets[page.title] = sheet
    if not sheets:
        return Sheet.of_rows([])
    visible = {page.title for page in book.worksheets if page.sheet_state == "visible"}
    # A cover sheet has a line or two, and no table.
    title = max(sheets, key=lambda name: (name in visible, (sheets[name].widths > 1).sum() > 1))
    if others := [name for name in sheets if name != title]:
        note(f"read the sheet {title!r}, and left out {listed(others)}")
    return sheets[title]


def _cells(values: tuple) -> list[str]:
    cells = list(map(text_of, values))
    is_comment = cells and cells[0].startswith("# ") and not any(cells[1:])
    return [] if is_comment else cells
