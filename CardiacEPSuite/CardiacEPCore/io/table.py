"""The one table reader and writer. Points, ECGs, cohorts and manifests all come through here."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import chain, repeat, zip_longest
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.io import cells
from CardiacEPCore.io.limits import MAX_TABLE_ROWS
from CardiacEPCore.io.rows import FORMULA_STARTS, HEADER_SEARCH_ROWS, TOTALS, read_rows
from CardiacEPCore.progress import in_worker

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
_EVIDENCE_ROWS = 2000
_ROWS_AT_ONCE = 5000
_BRACKETED = re.compile(r"[(\[]\D.*[)\]]")
_NEGATIVE = re.compile(r"-\d+(\.\d+)?")

T = TypeVar("T")


@dataclass(frozen=True)
class Table:
    """Cells as text. A column is named by any of several aliases, whatever its case, punctuation or unit."""

    name: str
    headers: list[str]
    rows: list[list[str]]
    lines: Sequence[int] = ()
    """Each row's line in the file, for messages."""
    preamble: Sequence[str] = ()
    """The lines above the header."""
    delimiter: str = ","

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, *aliases: str) -> int | None:
        """Return the column of the first alias that is present."""
        for alias in aliases:
            exact = [i for i, header in enumerate(self.headers) if cells.fold(header) == cells.fold(alias)]
            key = cells.split_header(alias)[0]
            found = exact or [i for i, header in enumerate(self.headers) if cells.split_header(header)[0] == key]
            if len(found) > 1:
                raise InputError(f"{self.name} has {len(found)} columns named {alias!r}. Rename or remove all but one.")
            if found:
                return found[0]
        return None

    def has(self, *aliases: str) -> bool:
        return self.find(*aliases) is not None

    def column(self, *aliases: str) -> int:
        found = self.find(*aliases)
        if found is None:
            # The headers are not quoted: in a file without any, they would be a patient's row.
            raise InputError(f"{self.name} has no column {aliases[0]!r}. Add it, or check its header's spelling.")
        return found

    def unit(self, *aliases: str) -> str:
        """Return the unit that the column's header states, in lower case with u for µ, or ''."""
        return cells.split_header(self.headers[self.column(*aliases)])[1]

    def text(self, *aliases: str) -> list[str]:
        column = self.column(*aliases)
        return [row[column] for row in self.rows]

    def numbers(self, *aliases: str, unit: str = "", bounds: bool = False) -> FloatArray:
        """Return a column of numbers, NaN where missing. If its header states a unit, convert from that to `unit`.

        With `bounds`, a cell such as `>89` is read as the nearest value that it allows.
        """
        text, scale = self.text(*aliases), self.scale(aliases, unit)
        joined = "".join(text)
        commas = self._decimal_marks == {","} and "." not in joined
        if (commas or "," not in self._decimal_marks) and "_" not in joined:
            try:
                plain = np.array([cell.replace(",", ".") for cell in text] if commas else text, float)
                if not np.isinf(plain).any():
                    return plain * scale
            except ValueError:
                pass  # Some cell needs the careful reading.
        marks = cells.decimal_marks(text) or self._decimal_marks or ({","} if self.delimiter == ";" else set())
        parse = cells.parse_bound if bounds else cells.parse_number
        values = self._parse(aliases, lambda cell: parse(cell, marks), "a number")
        return np.array(values, float) * scale

    def flags(self, *aliases: str) -> list[bool | None]:
        """Return a yes-or-no column. An empty or unknown cell is None, never "no"."""
        words = [cell.casefold() for cell in self.text(*aliases)]
        # Beside 0 or False, None is a program's word for a gap. Anywhere else it is a person's word for no.
        meanings = cells.FLAGS if {"0", "0.0", "false"} & set(words) else cells.FLAGS | {"none": False}
        return [meanings.get(word) for word in words]

    def dates(self, *aliases: str) -> list[date | None]:
        orders = cells.date_orders(self.text(*aliases)) or cells.date_orders(chain.from_iterable(self.rows))
        return self._parse(aliases, lambda cell: cells.serial_date(cell) or cells.parse_date(cell, orders), "a date")

    def line(self, row: int) -> int:
        return self.lines[row] if self.lines else row + 2

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return cells.decimal_marks(chain.from_iterable(self.rows[:_EVIDENCE_ROWS]))

    def scale(self, aliases: Sequence[str], unit: str) -> float:
        """Return the factor from the unit that the column's header states to `unit`."""
        stated = self.unit(*aliases)
        if (scale := cells.unit_scale(stated, unit)) is None:
            raise InputError(f"{self.name}: column {aliases[0]!r} is in {stated!r}, which is not known. Use {unit}.")
        return scale

    def _parse(self, aliases: Sequence[str], parse: Callable[[str], T], kind: str) -> list[T | None]:
        text, values = self.text(*aliases), dict[str, T | None]()
        for cell in dict.fromkeys(text):
            try:
                values[cell] = None if cell.casefold() in cells.MISSING else parse(cell)
            except ValueError as error:
                cause = f"is ambiguous: {error}" if isinstance(error, cells.AmbiguousError) else f"is not {kind}"
                header = self.headers[self.column(*aliases)]
                place = f"{self.name}, line {self.line(text.index(cell))}, column {header!r}"
                raise InputError(f"{place}: {cell[:40]!r} {cause}. Correct that cell.") from None
        return [values[cell] for cell in text]


def _header_index(rows: Sequence[list[str]], expect: Sequence[str]) -> int:
    """The header names the most expected columns; failing that, it is the first row about as full as any."""
    wanted = {cells.split_header(name)[0] for name in expect}
    hits = [len(wanted & {cells.split_header(cell)[0] for cell in row}) for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    if max(hits):
        return max(range(len(rows)), key=lambda index: (hits[index], 2 * filled[index] > max(filled), -index))
    return next(index for index, count in enumerate(filled) if count >= max(max(filled) - 1, min(max(filled), 2)))


def _is_units_row(row: Sequence[str]) -> bool:
    filled = [cells.fold(cell) for cell in row if cell]
    units = [cell.strip("()[]'") in cells.UNITS or cell == "-" or _BRACKETED.fullmatch(cell) for cell in filled]
    telling = len(filled) > 1 or (len(row) > 1 and filled == ["-"])
    return telling and bool(units[-1]) and all(u or ":" in c for u, c in zip(units, filled, strict=True))


@in_worker
def read_table(path: Path, expect: Sequence[str] = (), max_rows: int = MAX_TABLE_ROWS) -> Table:
    """Read CSV, TSV, space-separated text or xlsx. `expect` lists column names that help to find the header."""
    numbered, delimiter = read_rows(path, max_rows)
    if not numbered:
        raise InputError(f"{path.name} holds no table. Save it again with a header and rows.")
    start = _header_index([row for _, row in numbered[:HEADER_SEARCH_ROWS]], expect)
    headers = numbered[start][1]
    if delimiter == " " and headers[0] == "#" and len(headers) == len(numbered[-1][1]) + 1:
        # As numpy writes it: the sign of a comment, and no column.
        del headers[0]
    headers[0] = headers[0].lstrip("# ") or headers[0]
    # Files pasted together repeat their header. In a file without one, a row of numbers may well recur.
    repeated = headers if cells.has_words(headers) else None
    body = [(line, row) for line, row in numbered[start + 1 :] if row != repeated and not _is_comment(row, headers)]
    if body and _is_units_row(body[0][1]):
        units = [cell.strip("()[]'-") for cell in body.pop(0)[1]] + [""] * len(headers)
        headers = [
            header if cells.fold(unit) in ("", cells.split_header(header)[1]) else f"{header} ({unit})"
            for header, unit in zip(headers, units, strict=False)
        ]
    end = len(body)
    while end and _label(body[end - 1][1]) in TOTALS:
        end -= 1
    body[end:] = [(line, row) for line, row in body[end:] if not _sums_up(row, [above for _, above in body[:end]])]
    for line, row in body:
        if len(row) != len(headers):
            if any(row[len(headers) :]):
                raise InputError(
                    f"{path.name}, line {line}: {len(row)} cells under {len(headers)} headers. A decimal comma or "
                    "a comma in text needs quotes, or save the file with semicolons."
                )
            row[:] = (row + [""] * len(headers))[: len(headers)]
    preamble = [" ".join(filter(None, row)) for _, row in numbered[:start]]
    return Table(path.name, headers, [row for _, row in body], [line for line, _ in body], preamble, delimiter)


def _label(row: Sequence[str]) -> str:
    return cells.fold(row[0]).rstrip(":")


def _sums_up(row: Sequence[str], above: Sequence[Sequence[str]]) -> bool:
    """Whether a closing row that starts with "total" or "average" sums up the others. The word may be a category."""
    labels = set(map(_label, above))
    if not above or _label(row) in labels:
        return False
    columns = list(zip_longest(*above, fillvalue=""))[1:]
    pairs = list(zip(columns, chain(row[1:], repeat("")), strict=False))
    if any(all(column) and not cell for column, cell in pairs):
        return True
    if cells.has_words(row[1:]):
        return False
    categories = 2 * len(labels) <= len(above) and cells.has_words(labels)
    return not categories or all(_is_sum_or_mean(cell, column) for column, cell in pairs if cell)


def _is_sum_or_mean(cell: str, column: Sequence[str]) -> bool:
    try:
        stated, *values = (float(text.replace(",", ".")) for text in (cell, *filter(None, column)))
    except ValueError:
        return False
    rounding = 10.0 ** -len(cell.replace(",", ".").partition(".")[2])
    return any(abs(stated - sum(values) / count) <= rounding / 2 for count in (1, len(values) or 1))


def _is_comment(row: Sequence[str], headers: Sequence[str]) -> bool:
    return row[0].startswith(("# ", "```")) and (len(row) != len(headers) or not any(row[1:]))


def format_cell(value: Any) -> str:
    """Return a value as a cell. Text that a spreadsheet would run as a formula gets an apostrophe."""
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if isinstance(value, float | np.floating):
        return f"{value:.8g}" if math.isfinite(value) else ""
    if isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS) and not _NEGATIVE.fullmatch(value):
        return "'" + value
    return "" if value is None else str(value)


def _format_cells(values: Any) -> list[Any]:
    """Return `format_cell` of each value, for an array of numbers in a fraction of the time."""
    if not isinstance(values, np.ndarray):
        return list(map(format_cell, values))
    if values.ndim == 1 and values.dtype.kind in "biu":
        return (values + 0).tolist()
    if values.ndim != 1 or values.dtype.kind != "f":
        return _format_cells(values.tolist())
    text = ("%.8g " * len(values) % tuple(values.tolist())).split()
    for row in np.flatnonzero(~np.isfinite(values)).tolist():
        text[row] = ""
    return text


@in_worker
def write_table(path: Path, columns: Mapping[str, Iterable[Any]]) -> None:
    """Write columns of equal length as UTF-8 CSV. None and NaN are left empty."""
    listed = [column if isinstance(column, np.ndarray) else list(column) for column in columns.values()]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(format_cell, columns))
        for start in range(0, max(map(len, listed), default=0), _ROWS_AT_ONCE):
            text = (_format_cells(column[start : start + _ROWS_AT_ONCE]) for column in listed)
            writer.writerows(zip(*text, strict=True))


def columns_of(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Turn rows into columns, with None where a row lacks a key."""
    return {key: [row.get(key) for row in rows] for key in dict.fromkeys(chain.from_iterable(rows))}
