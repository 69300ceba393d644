"""The manifest: a row per case, naming its files and any settings."""

import difflib
import os
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from CardiacEPCore.errors import InputError
from CardiacEPCore.io import cells
from CardiacEPCore.io.ecg.formats import record_header
from CardiacEPCore.io.table import Table, read_table
from CardiacEPSuiteLib.batch.carried import PATIENT, are_identities, choose_columns, patient_numbers
from CardiacEPSuiteLib.batch.steps import AFTER, JOINT, STEPS, Option, Step

MAX_CASES = 100_000
_CODE = ("case", "case id", "study id", "study code", "subject", "subject id")
# Hospitals keep names and hospital numbers under these.
_PERHAPS_CODE = ("case name", "id", "patient", "patient id")
_PHASES = {"": False, "before": False, "pre": False, "after": True, "post": True}
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)
_ABSOLUTE = re.compile(r"[A-Za-z]:[\\/]|\\\\|~?/\w")
_SUFFIX = re.compile(r"\w\.[a-z]\w+\W?$", re.IGNORECASE)
_TYPO_SIMILARITY = 0.88
# These options are named as a study's own columns are: a patient's size, a hospital's region, a recorder's P onset.
_EVERYDAY = re.compile(
    r"(size|region|baseline|exclu(de|sion)|projection|frame|annotation|quantities|electrograms|ct|circumflex"
    r"|pulmonaryartery|lao|cranial|(p|qrs|t)(onset|end))(after)?"
)

Columns = dict[Step, dict[str, Option]]
"""For each step, the option under each header. Where two give one option, the later counts."""


@dataclass(frozen=True)
class Case:
    name: str
    steps: list[tuple[Step, Namespace]] = field(default_factory=list)
    carried: dict[str, str] = field(default_factory=dict)
    """The row's other cells, such as age or outcome, which go into the cohort's table."""
    problem: str = ""
    """What is wrong with the row, if it cannot run."""
    former_folder: str = ""
    """Where version 0.1, which took names and hospital numbers for study codes, kept this case."""

    @property
    def folder(self) -> str:
        return _folder(self.name)


@dataclass(frozen=True)
class Manifest:
    cases: list[Case]
    left: list[str]
    """The headers of the columns that could identify a patient, and stay out of the results."""
    notes: list[str]


def _folder(name: str) -> str:
    """Return a name that is safe on every system, and that no file of the cohort has."""
    safe = re.sub(r"[^\w -]", "_", name)[:80].strip()
    return f"{safe}_" if _WINDOWS_DEVICE.fullmatch(safe) else safe


def read_manifest(path: Path, carry: Sequence[str] = ()) -> Manifest:
    """Read the cases, and the columns that are safe to carry or are named in `carry`.

    A fault in the columns is refused at once; a fault in a row is that case's `problem`.
    """
    inputs = [name for step in STEPS for names in step.inputs for name in names]
    table = read_table(path, [*_CODE, *_PERHAPS_CODE, *inputs, *(name + AFTER for name in inputs)], MAX_CASES)
    if not len(table):
        raise InputError(f"{table.name} lists no cases. Add a row for each.")
    folder, named = path.absolute().parent, _code_column(table)
    headers = [header for index, header in enumerate(table.headers) if header and index != named]
    columns, notes = _columns(table, headers, folder)
    others = {header: table.text(header) for header in headers if not any(header in c for c in columns.values())}
    for header, texts in others.items():
        if _names_files(texts, folder):
            raise InputError(f"{table.name}: column {header!r} names files, and is no input. {_known_inputs()}")
    carried = choose_columns(table, list(others), carry)
    if table.find(*PATIENT) not in (None, named) and table.headers[table.column(*PATIENT)] in carried.left:
        carried.columns["patient"] = patient_numbers(table.text(*PATIENT))
    former = table.find("case name", "name", *_PERHAPS_CODE)
    if named is None and former is not None:
        carried.notes.append(
            f"The column {table.headers[former]!r} could identify patients and is no study code, so the cases are "
            "numbered by their rows. Put study codes in a column 'case'."
        )
    cases = []
    for index, row in enumerate(table.rows):
        name = (named is not None and row[named]) or f"case-{index + 1:03d}"
        own_cells = {header: texts[index] for header, texts in carried.columns.items()}
        case = Case(name, carried=own_cells, former_folder="" if former is None else _folder(row[former]))
        try:
            own = replace(table, rows=[row], lines=[table.line(index)])
            cases.append(replace(case, steps=_in_phase(own, _steps(own, columns, folder))))
        except InputError as error:
            cases.append(replace(case, problem=str(error)))
    repeated = [name for name, count in Counter(case.folder.casefold() for case in cases).items() if count > 1]
    if repeated:
        raise InputError(f"{table.name} has several cases named {repeated[0]!r}. Give each a name of its own.")
    return Manifest(cases, carried.left, notes + carried.notes)


def _names_files(texts: Sequence[str], folder: Path) -> bool:
    return any(map(_ABSOLUTE.match, texts)) or any(os.path.isfile(_path(text, folder)) for text in texts[:50])


def _code_column(table: Table) -> int | None:
    unsure = [name for name in _PERHAPS_CODE if table.has(name) and not are_identities(table.text(name))]
    return table.find(*_CODE, *unsure)


def _known_inputs() -> str:
    names = ", ".join(dict.fromkeys(names[0] for step in STEPS for names in step.inputs))
    return f"Input columns are {names}; a scan or map made after ablation ends in {AFTER}."


def _key(name: str) -> str:
    return cells.split_header(name)[0]


def _spellings(step: Step, option: Option, after: bool) -> set[str]:
    names = [name + AFTER * after for name in option.names]
    return {_key(spelling) for name in names for spelling in (name, f"{step.subcommand} {name}")}


def _is_everyday(step: Step, key: str) -> bool:
    return bool(_EVERYDAY.fullmatch(key.removeprefix(_key(step.subcommand))))


def _is_meant(step: Step, option: Option, header: str, texts: Sequence[str], folder: Path) -> bool:
    """Whether a column with an option's name is that option, and not one of the user's own."""
    if header.casefold().startswith(f"{step.subcommand}.") or not _is_everyday(step, _key(header)):
        return True
    if option.is_file:
        return any(_ABSOLUTE.match(t) or _SUFFIX.search(t) or os.path.exists(_path(t, folder)) for t in texts if t)
    # A setting's full name, such as p_onset_ms, is what the predictor and the cohort's table use.
    return "_" in option.dest and header.removesuffix(AFTER) == option.dest


def _columns(table: Table, headers: list[str], folder: Path) -> tuple[Columns, list[str]]:
    """Match headers to options, and note those that only look like one.

    A column needs its subcommand's name if two of those in use have the option, or if its name is an everyday word.
    """
    keys = set(map(_key, headers))
    used = [s for s in STEPS if any(o.is_main and _spellings(s, o, s.after_ablation) & keys for o in s.options)]
    if not used:
        raise InputError(f"{table.name} has no column of input files. {_known_inputs()}")
    columns: Columns = {step: {} for step in (*used, JOINT)}
    known = [
        (_spellings(step, option, after), step, option, after)
        for step in columns
        for option in step.options
        for after in {step.after_ablation, step.after_ablation and not option.is_setting}
    ]
    taken, notes = set(), []
    for header in sorted(headers, key=lambda header: _key(header).endswith(_key(AFTER))):
        alike = [entry[1:] for entry in known if _key(header) in entry[0]]
        found = [entry for entry in alike if _is_meant(*entry[:2], header, table.text(header), folder)]
        # The joint analyses are always in use, so a name that they share goes to the module.
        found = [entry for entry in found if entry[0] != JOINT] or found
        if len(subcommands := dict.fromkeys(step.subcommand for step, *_ in found)) > 1:
            choices = " or ".join(f"{subcommand}.{header}" for subcommand in subcommands)
            raise InputError(f"{table.name}: column {header!r} is ambiguous. Name it {choices}.")
        for step, option, after in found:
            if (step, option.dest, after) in taken:
                raise InputError(f"{table.name}: column {header!r} repeats another. Remove one of them.")
            taken.add((step, option.dest, after))
            columns[step][header] = option
        if not alike:
            telling = [key for spellings, step, *_ in known for key in spellings if not _is_everyday(step, key)]
            _refuse_misspelt(table, header, telling)
        elif not found and not alike[0][1].is_file:
            step, option, after = alike[0]
            name = f"{step.subcommand}.{option.names[0]}{AFTER * after}"
            notes.append(f"The column {header!r} is taken as your own. If it is the setting, name it {name}.")
    return columns, notes


def _refuse_misspelt(table: Table, header: str, keys: list[str]) -> None:
    """A misspelt setting would be carried along, and the default used in silence."""
    near = difflib.get_close_matches(_key(header), keys, 1, _TYPO_SIMILARITY)
    near = near or [key for key in keys if key == _key(header + AFTER)]
    if near or header.casefold().startswith(tuple(f"{step.subcommand}." for step in STEPS)):
        hint = f"Is it {near[0]!r}? If not, rename it." if near else "The subcommand's --help lists its options."
        raise InputError(f"{table.name}: column {header!r} is no option of this manifest's steps. {hint}")


def _path(cell: str, folder: Path) -> Path:
    # Windows puts quotes round a copied path.
    return folder / os.path.expanduser(cell.strip('"').replace("\\", "/"))


def _value(row: Table, header: str, option: Option, folder: Path) -> Any:
    cell = row.text(header)[0]
    if option.is_file:
        path = _path(cell, folder)
        # A WFDB record goes by its name without a suffix.
        if not os.path.exists(path) and not os.path.exists(f"{path}.hea"):
            raise InputError(
                f"The file in line {row.line(0)}, column {header!r}, does not exist. "
                "Give its path from the manifest's folder, or whole."
            )
        return path if path.exists() else record_header(path)
    if option.count > 1:
        if len(numbers := re.split(r",? +", cell)) != option.count:
            raise InputError(
                f"Line {row.line(0)}, column {header!r}, needs {option.count} numbers with spaces between."
            )
        return [option.setting.parse(number) for number in numbers]
    if option.setting.kind in (int, float):
        unit = "" if header.casefold().endswith(option.setting.name) else option.setting.unit
        cell = repr(float(row.numbers(header, unit=unit)[0]))
    elif option.setting.kind is bool and (flag := row.flags(header)[0]) is not None:
        return flag
    return option.setting.parse(cell)


def _steps(row: Table, columns: Columns, folder: Path) -> list[tuple[Step, Namespace]]:
    steps = []
    for step, options in columns.items():
        given = {
            header: option
            for header, option in options.items()
            if (cell := row.text(header)[0].casefold()) not in cells.MISSING or cell in option.setting.choices
        }
        # A setting may fill its whole column, whichever cases have the files.
        if step == JOINT or any(option.is_main for option in given.values()):
            values = {option.dest: _value(row, header, option, folder) for header, option in given.items()}
            steps.append((step, step.arguments(values)))
    if len(steps) == 1:
        raise InputError("The row names no files. Fill it in, or remove it.")
    return steps


def _in_phase(row: Table, steps: list[tuple[Step, Namespace]]) -> list[tuple[Step, Namespace]]:
    """A column `phase` can mark a whole row as after ablation."""
    phase = re.sub(r"[ -]?ablation", "", row.text("phase")[0].casefold()) if row.has("phase") else ""
    if phase not in _PHASES or (phase and any(step.after_ablation for step, _ in steps)):
        raise InputError(f"The phase must be before or after, or empty in a row that has files ending in {AFTER}.")
    return [(replace(step, after_ablation=True) if _PHASES[phase] and step != JOINT else step, a) for step, a in steps]
