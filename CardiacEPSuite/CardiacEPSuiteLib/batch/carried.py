"""Which of a manifest's own columns go into the cohort's table. One that could identify a patient stays behind."""

import contextlib
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from CardiacEPCore.errors import InputError
from CardiacEPCore.io import cells
from CardiacEPCore.io.study_columns import header_words
from CardiacEPCore.io.table import Table, format_cell
from CardiacEPSuiteLib.batch.study_days import study_days

PATIENT = ("patient", "patient id", "mrn")
# A second guard, for a cohort so small, or a code so short, that the cells cannot tell.
_PERSON = re.compile(
    r"(name|naam|namn|navn)\b|\b(nom|prenom|nombre|apellidos?|nome|cognome|initial(s|en|es)|iniciales|iniziali)\b"
    r"|\b(mrn|nhs|ssn|id|pid|urn|chi|nhc|ipp|bsn|dob|birth\w*|born|geb|geburt\w*|geboorte\w*|naissance|nacimiento)\b"
    r"|\b(nascita|dossier|nr|numero)\b|(nummer|fallnr|patnr)\b|^(patient|patientin|paciente|paziente)$"
    r"|\b(hosp\w*|record|pat|pt|patient|chart|case|insurance|unit) ?(number|num|no|nr|id)\b"
)
_PLACE_OR_PROSE = re.compile(
    r"\b(accession|zip|post ?code|postal|plz|cp|cap|ad+ress?e?|street|strasse|city|town|wohnort|ville|e ?mail|tel)\b"
    r"|phone|telefo|\b(comment\w*|notes?|remarks?|bemerkung\w*|kommentar\w*|opmerking\w*|observaciones)\b"
)
_CLINICAL_WORDS = re.compile(
    r"m|f|w|(fe)?male|(wo)?man|pre|post|before|after|(pre|post)[ -]?ablation|paroxysmal|permanent|p?af|psaf|sinus"
    r"|(long[ -]?standing )?persistent|rf|cryo|pfa|mild|moderate|severe|none|i{1,3}|iv|never|former|ex|current"
    r"|not (done|measured|available|known)|n\.?[da]\.?|k\.? ?a\.?|pending|missing"
)
_NUMBER = r"[-+−]?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?"
_MEASURED = re.compile(
    rf"[<>≤≥~]?=? ?({_NUMBER}|[-+]?[.,]\d+|\d{{1,3}} ?[-–/] ?\d{{1,3}}) ?(%|\+|[mc]m|ml|ms|kg|min|bpm|mmhg)?",
    re.IGNORECASE,
)
_UNIT = re.compile(r"[(\[].*(/|%|\b(s|sec|ms|min|j|m?gy|mm[23²³]?|ml|g|gs)\b).*[)\]]", re.IGNORECASE)
_DATE = re.compile(r"\d{1,4}[-/.] ?\d{1,2}[-/.] ?\d{2,4}|(19|20)\d\d[-/]\d\d?\b|\b\d\d?/(19|20)\d\d\b")
_IDENTITY = re.compile(r"[^\W\d_]{3,}|\D*[^\W\d_][ ,.^_]+[^\W\d_]{2}\D*|\D+, ?\D+|[A-Za-z]{0,3}(\d[ -]?){6,}")
_LONG_DIGITS = 5
_MOST_CATEGORY_WORDS = 4
_LEAST_PER_CATEGORY = 3
_MOST = 0.75
_CHANCE = 1e-6


@dataclass
class Carried:
    columns: dict[str, list[str]] = field(default_factory=dict)
    left: list[str] = field(default_factory=list)
    """The headers of the columns that stay behind."""
    notes: list[str] = field(default_factory=list)


def _known(texts: Sequence[str]) -> list[str]:
    return [text for text in texts if text.casefold() not in cells.MISSING]


def _is_date(text: str) -> bool:
    if _DATE.search(text):
        return True
    with contextlib.suppress(ValueError):
        return bool(cells.parse_date(text, {"day"}))
    return False


def _has_dates(header: str, texts: Sequence[str]) -> bool:
    values = dict.fromkeys(_known(texts)[:200])
    # Only its header tells a spreadsheet's day numbers from other numbers.
    serial = re.search(r"date|\bdo[bd]\b|birth|born|last (contact|seen|visit)", header_words(header))
    return any(map(_is_date, values)) or bool(serial and values and all(map(cells.serial_date, values)))


def _are_long(digits: Sequence[int]) -> bool:
    """A laboratory value may run to many digits, but not in nearly every patient."""
    return sum(count >= _LONG_DIGITS for count in digits) > _MOST * len(digits)


def _is_serial(texts: Sequence[str]) -> bool:
    """Whether whole numbers are codes and not measurements: long, padded, or all different and of one length."""
    known = [text for text in _known(texts) if re.fullmatch(r"\d+([.,]0)?", text)]
    if len(known) <= len(_known(texts)) / 2:
        return False
    lengths = [len(re.sub(r"[.,]0$", "", text)) for text in known]
    padded = any(re.match(r"0\d", text) for text in known)
    alike = min(lengths) == max(lengths) == _LONG_DIGITS - 1
    return _are_long(lengths) or ((padded or alike) and len(set(known)) > len(known) / 2) or _never_repeat(known)


def _never_repeat(whole: Sequence[str]) -> bool:
    """Whether numbers in the hundreds or more all differ, although measurements so crowded would be sure to repeat."""
    numbers = sorted(int(re.sub(r"[.,]0$", "", text)) for text in whole)
    if len(set(numbers)) < len(numbers) or numbers[len(numbers) // 2] < 100:
        return False
    pairs = len(numbers) * (len(numbers) - 1) / 2
    return pairs / (numbers[-1] - numbers[0] + 1) > -math.log(_CHANCE)


def _stray_words(texts: Sequence[str], has_unit: bool) -> set[str] | None:
    """Return the cells among measurements that may be remarks on a patient, or None if these are no measurements."""
    known = _known(texts)
    words = [text for text in known if not _MEASURED.fullmatch(text)]
    digits = [len(re.sub(r"\D", "", text)) for text in known if not re.fullmatch(r"[-+]?\d*[.,]\d+([eE].*)?", text)]
    pairs = all(re.fullmatch(r"\d{2,3} ?/ ?\d{2,3}", text) for text in known)  # Blood pressures.
    if len(words) == len(known) or (_are_long(digits) and not has_unit and not pairs):
        return None
    if _is_category(words):
        return set()
    strays = [text for text in words if not _CLINICAL_WORDS.fullmatch(text.casefold())]
    return set(strays) if len(strays) <= (1 - _MOST) * len(known) else None


def _is_remark(value: str, count: int) -> bool:
    """A remark on one patient may stand among many cells that say "no"."""
    words = value.split()
    if count > 1:
        return len(words) > _MOST_CATEGORY_WORDS
    return len(words) > 2 or any(word.istitle() for word in words[1:])


def _is_category(texts: Sequence[str]) -> bool:
    """Whether a few short values repeat. First names repeat too, but there are many of them."""
    known = _known(texts)
    counts = Counter(text.casefold() for text in known)
    if all(value in cells.FLAGS or _CLINICAL_WORDS.fullmatch(value) for value in counts):
        return True
    few = len(counts) <= min(len(known) / _LEAST_PER_CATEGORY, 2 * math.sqrt(len(known)))
    return few and not any(
        _is_remark(text, counts[text.casefold()]) or re.search(rf"\d{{{_LONG_DIGITS}}}|@", text) for text in set(known)
    )


def _one_row_each(table: Table, headers: Sequence[str]) -> list[int]:
    """Return a row for each patient, since a name repeats over a patient's own rows without being a category."""
    keys = [table.text(h) for h in headers if _PERSON.search(header_words(h)) or _is_serial(table.text(h))]
    keys = [texts for texts in keys if len(set(texts)) > len(texts) / 4]
    keys += [table.text(*PATIENT)] if table.has(*PATIENT) else []
    rows = [list({key or row: row for row, key in enumerate(texts)}.values()) for texts in keys]
    return min(rows, key=len, default=list(range(len(table))))


def _with_decimal_points(table: Table, header: str, texts: list[str]) -> list[str]:
    """In the cohort's table, whose numbers have decimal points, `1,250` would be read as a thousand times more."""
    if not any("," in text for text in texts):
        return texts
    column = table.column(header)
    numeric = [text if re.fullmatch(_NUMBER, text, re.IGNORECASE) else "" for text in texts]
    rows = [[*row[:column], text, *row[column + 1 :]] for row, text in zip(table.rows, numeric, strict=True)]
    with contextlib.suppress(InputError):
        numbers = replace(table, rows=rows).numbers(header).tolist()
        return [format_cell(n) if "," in own else text for text, own, n in zip(texts, numeric, numbers, strict=True)]
    return texts


def choose_columns(table: Table, headers: Sequence[str], named: Sequence[str]) -> Carried:
    """Carry measurements, categories and the `named` columns as they are, and a study's dates as days."""
    wanted = {table.headers[table.column(name)] for name in named}
    carried, rows = Carried(), _one_row_each(table, headers)
    dated = [header for header in headers if _has_dates(header, table.text(header))]
    for header in headers:
        texts = table.text(header)
        words, has_unit = header_words(header), bool(_UNIT.search(header))
        risky = header in dated or _PERSON.search(words) or _PLACE_OR_PROSE.search(words)
        if header not in wanted and (risky or (_is_serial(texts) and not has_unit)):
            continue
        # A value that only a patient's other rows have must not slip through.
        sample = [texts[row] for row in rows]
        sample += sorted(set(texts) - set(sample))
        strays = set() if header in wanted or _is_category(sample) else _stray_words(texts, has_unit)
        if strays is not None:
            kept = ["" if text in strays else text for text in texts]
            carried.columns[header] = _with_decimal_points(table, header, kept)
        if strays:
            lines = ", ".join(str(table.line(row)) for row, text in enumerate(texts) if text in strays)
            carried.notes.append(f"{header!r} is left empty where it holds words among its numbers, in line {lines}.")
    days = study_days(table, [header for header in dated if header not in wanted], list(carried.columns))
    carried.columns |= days.columns
    carried.notes += days.notes
    carried.left = [header for header in headers if header not in carried.columns and header not in days.used]
    return carried


def are_identities(codes: Sequence[str]) -> bool:
    """Whether most of a column's cells are people's names or hospital numbers, where study codes were expected."""
    known = _known(codes)
    return sum(bool(_IDENTITY.fullmatch(code)) for code in known) > len(known) / 2


def patient_numbers(codes: Sequence[str]) -> list[str]:
    """The predictor must know which rows are one patient's, but not who that is."""
    numbers: dict[str, int] = {}
    return [code and str(numbers.setdefault(code.casefold(), len(numbers) + 1)) for code in codes]
