"""Splitting a text file or a workbook into rows of cells, for the table reader."""

import csv
import io
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from CardiacEPCore.errors import InputError
from CardiacEPCore.io.limits import MAX_TABLE_BYTES, check_file, check_limit

HEADER_SEARCH_ROWS = 100
FORMULA_STARTS = ("=", "+", "-", "@")
TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")
_GUARDED = tuple("'" + start for start in FORMULA_STARTS)

NumberedRows = list[tuple[int, list[str]]]


def _split(text: str, delimiter: str) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline=None)
    source = map(str.strip, lines) if delimiter == " " else lines
    return csv.reader(source, delimiter=delimiter, skipinitialspace=True)


def _delimiter(text: str) -> str:
    """Choose the delimiter that splits most rows alike. Commas come last, as they are also decimal marks."""

    def agreeing_rows(delimiter: str) -> int:
        widths = Counter(len(row) for row in islice(_split(text, delimiter), 3 * HEADER_SEARCH_ROWS) if len(row) > 1)
        return max(widths.values(), default=0)

    agreement = {delimiter: agreeing_rows(delimiter) for delimiter in "\t;|,"}
    best = max(agreement, key=agreement.__getitem__)
    filled = sum(bool(line.strip()) for line in text.splitlines()[: 3 * HEADER_SEARCH_ROWS])
    # A single column of paths has spaces too, but not in every row.
    return (
        " " if 2 * agreement[best] < filled and agreeing_rows(" ") >= max(filled - 3, 2) and "/" not in text else best
    )


def _numbered(rows: Iterable[Iterable[str]]) -> NumberedRows:
    stripped = ([cell[1:] if cell.startswith(_GUARDED) else cell.strip() for cell in row] for row in rows)
    return [(line, row) for line, row in enumerate(stripped, 1) if any(row)]


def _is_cut_short(rows: list[list[str]]) -> bool:
    """Whether the last row is the start of one like the others. A closing remark is not: its words have no like."""
    if len(rows) < 3:
        return False
    *above, last = rows
    widths = Counter(map(len, above))
    usual = widths.most_common(1)[0][0]
    remark = len(last) == 1 and (" " in last[0] or not any(map(str.isdigit, last[0])))
    total = last[0].casefold().rstrip(":") in TOTALS
    return len(last) < usual == min(map(len, above[len(above) // 2 :])) and not remark and not total


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else repr(value)
    return "" if value is None else str(value)


def _sheet_rows(sheet: Any) -> NumberedRows:
    # One formatted cell far away would have every row padded up to it.
    sheet.reset_dimensions()
    return _numbered(map(_cell_text, row) for row in sheet.iter_rows(values_only=True))


def _workbook_rows(path: Path) -> NumberedRows:
    import openpyxl  # Slow to import, and most tables are text.

    try:
        with zipfile.ZipFile(path) as archive:
            check_limit(path.name, sum(i.file_size for i in archive.infolist()), MAX_TABLE_BYTES, "unpacked bytes")
        with path.open("rb") as file:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = [_sheet_rows(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"] or [[]]
    except InputError:
        raise
    except Exception as error:  # openpyxl lets its zip, XML and key errors through.
        raise InputError(f"{path.name} is not a readable workbook. Save it again as xlsx or CSV.") from error
    # A cover sheet of notes has one column.
    return next((rows for rows in sheets if any(sum(map(bool, row)) > 1 for _, row in rows)), max(sheets, key=len))


def _decoded(data: bytes) -> str:
    if data.isascii():
        return data.decode()
    from bs4 import UnicodeDammit  # Slow to import, and most tables are plain.

    return UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""


def read_rows(path: Path, max_rows: int) -> tuple[NumberedRows, str]:
    """Return the rows that are not empty, each with its line number, and the delimiter."""
    check_file(path, MAX_TABLE_BYTES)
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _workbook_rows(path), ","
    text = _decoded(path.read_bytes())
    if "\0" in text:
        raise InputError(f"{path.name} is not a text table. Save it as CSV (UTF-8) or xlsx.")
    check_limit(path.name, text.count("\n") or text.count("\r"), max_rows + HEADER_SEARCH_ROWS, "lines")
    try:
        delimiter = _delimiter(text[:200_000])
        rows = _numbered(_split(text, delimiter))
    except csv.Error as error:
        raise InputError(f"{path.name} is not a readable table ({error}). Look for an unclosed quote.") from None
    if not text.endswith(("\n", "\r")) and _is_cut_short([row for _, row in rows[-HEADER_SEARCH_ROWS:]]):
        raise InputError(
            f"{path.name} ends inside a row, at line {rows[-1][0]}, so it was cut short. Copy or export it again."
        )
    return rows, delimiter
