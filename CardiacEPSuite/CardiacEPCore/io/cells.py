"""What a table's cell means: numbers, units, dates and yes or no, as people type them."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Literal

from dateutil import parser as date_parser

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "–", "—", "?", ".", "unknown"])
_YES = ["1", "1.0", "1,0", "yes", "y", "true", "t", "ja", "oui", "si", "sí", "wahr", "vrai"]
_NO = ["0", "0.0", "0,0", "no", "n", "false", "f", "nein", "nee", "non", "falsch", "faux"]
FLAGS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)

# Each unit's base unit, and how many of those it makes.
UNITS: dict[str, tuple[str, float]] = {
    **{name: ("mm", size) for name, size in {"mm": 1.0, "cm": 10.0, "m": 1e3}.items()},
    **{name: ("ms", size) for name, size in {"us": 1e-3, "ms": 1.0, "msec": 1.0, "s": 1e3, "sec": 1e3}.items()},
    **{name: ("ms", size) for name, size in {"milliseconds": 1.0, "seconds": 1e3}.items()},
    **{name: ("mv", size) for name, size in {"uv": 1e-3, "mv": 1.0, "v": 1e3}.items()},
    **{name: ("mv", size) for name, size in {"microvolts": 1e-3, "millivolts": 1.0, "volts": 1e3}.items()},
}

BOUND = re.compile(r"(?P<sign>[<>]=?|[≤≥])\s*(?P<number>[\d.,]+)|(?P<least>\d+)\s*(\+|(?i:or older|and over))")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}({re.escape(mark)}\d{{3}})+") for mark in ".,"}
_DECIMAL = re.compile(r"[-+]?(?:\d{1,3}(?:[.,]\d{3})+|\d*)([.,])\d+(?:[eE][-+]?\d+)?")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_DIGIT_GROUPS = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_NUMERIC_DATE = re.compile(r"(\d{1,2})([-/.])\s?(\d{1,2})\2\s?(\d{4}|\d{2})(?:[ T,].*)?")

DateOrder = Literal["day", "month"]


class AmbiguousError(ValueError):
    """A cell can be read in two ways."""


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """Lower the case and drop accents; µ becomes u."""
    decomposed = unicodedata.normalize("NFKD", text).casefold().replace("μ", "u")
    return "".join(character for character in decomposed if not unicodedata.combining(character))


@lru_cache(maxsize=4096)
def split_header(header: str) -> tuple[str, str]:
    """Return a column's name, as letters and digits, and its unit: `Lat (ms)` and `lat_ms` give `lat` and `ms`."""
    text, unit = fold(header).strip().strip("'"), ""
    if bracketed := re.fullmatch(r"(.+?)\s*[(\[]([^()\[\]]*)[)\]]", text):
        text, unit = bracketed[1], bracketed[2].strip()
    elif (suffixed := re.fullmatch(r"(.+?)(?: in)?[ _/,]+([^\W_]{2,}|s)", text)) and suffixed[2] in UNITS:
        text, unit = suffixed[1], suffixed[2]
    return re.sub(r"[\W_]+", "", text), unit


def unit_scale(stated: str, wanted: str) -> float | None:
    """Return the factor from a unit that `split_header` gave, or None if it is unknown or of another kind."""
    wanted = fold(wanted)
    if not stated or not wanted or stated == wanted:
        return 1.0
    if stated not in UNITS or wanted not in UNITS or UNITS[stated][0] != UNITS[wanted][0]:
        return None
    return UNITS[stated][1] / UNITS[wanted][1]


def has_words(row: Iterable[str]) -> bool:
    """Whether a row holds anything but numbers and gaps, as a header does."""
    return not all(cell.casefold() in MISSING or _NUMBER.fullmatch(cell.replace(",", ".")) for cell in row)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks that these cells prove. `1,234` proves nothing."""
    matches = (_DECIMAL.fullmatch(cell) for cell in cells)
    return {match[1] for match in matches if match and not _GROUPED[match[1]].fullmatch(match[0])}


def parse_number(cell: str, marks: set[str]) -> float:
    """Read a number, given the decimal marks in use round it. Raises `ValueError` for anything else."""
    text = _DIGIT_GROUPS.sub("", unicodedata.normalize("NFKC", cell).replace("−", "-").removeprefix("'"))
    own = decimal_marks([text])
    if not own and _GROUPED[","].fullmatch(text) and text.count(",") == 1 and len(marks) != 1:
        raise AmbiguousError("its comma may be a decimal mark or separate thousands")
    if not own and _GROUPED["."].fullmatch(text) and text.count(".") == 1 and marks == {","}:
        raise AmbiguousError("its point may separate thousands, since other numbers have a decimal comma")
    if own == {","} or (not own and marks == {","}):
        text = text.replace(".", "").replace(",", ".") if "," in text or _GROUPED["."].fullmatch(text) else text
    elif _GROUPED[","].fullmatch(text.partition(".")[0]):
        text = text.replace(",", "")
    if not _NUMBER.fullmatch(text) or abs(float(text)) == float("inf"):
        raise ValueError(cell)
    return float(text)


def parse_bound(cell: str, marks: set[str]) -> float:
    """Read a number, or a bound as a value just within it: `>89` and `90+` give 90, and `<60` gives 59.5."""
    if not (bound := BOUND.fullmatch(cell)):
        return parse_number(cell, marks)
    text = bound["number"] or bound["least"]
    value = parse_number(text, marks)
    decimals = 0 if value.is_integer() else len(re.split("[.,]", text)[-1])
    return value + {">": 1.0, "<": -0.5}.get(bound["sign"], 0.0) * 10.0**-decimals


def date_orders(cells: Iterable[str]) -> set[DateOrder]:
    """Return which of day and month comes first, as far as these cells prove it."""
    orders: set[DateOrder] = set()
    for match in filter(None, map(_NUMERIC_DATE.fullmatch, cells)):
        if int(match[3]) > 12:
            orders.add("month")
        elif int(match[1]) > 12 or match[2] == ".":
            orders.add("day")
    return orders


def serial_date(cell: str) -> date | None:
    """Read the day number that a spreadsheet saves for a date that has lost its format: 1927 to 2064."""
    day = re.fullmatch(r"([1-5]\d{4})([.,]\d+)?", cell)
    return date(1899, 12, 30) + timedelta(int(day[1])) if day else None


def parse_date(cell: str, orders: set[DateOrder]) -> date:
    """Read a date, given the orders of day and month in use round it. Raises `ValueError` for anything else."""
    numeric = _NUMERIC_DATE.fullmatch(cell)
    orders = date_orders([cell]) or orders
    if numeric and len(orders) != 1 and int(numeric[1]) != int(numeric[3]):
        raise AmbiguousError("day and month could be either way round; write dates as 2024-03-31")
    day_first = bool(numeric) and orders == {"day"}
    try:
        # dateutil fills in what is missing, so two different fillings expose a partial date.
        first, second = (
            date_parser.parse(cell, default=filling, dayfirst=day_first, ignoretz=True).date()
            for filling in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except OverflowError:
        raise ValueError(cell) from None
    if first != second or (cell.isdigit() and len(cell) != 8):
        raise ValueError(cell)
    two_digit_year = str(first.year) not in cell
    return first.replace(year=first.year - 100) if two_digit_year and first > date.today() else first
