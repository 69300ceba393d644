"""One row of figures per patient, which the predictor takes as clinical columns."""

import csv
from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from CardiacEPCore.anatomy import VEINS
from CardiacEPCore.ecg.quantities import QUANTITIES as ECG_QUANTITIES
from CardiacEPCore.errors import InputError
from CardiacEPCore.io.output import replacing
from CardiacEPCore.io.table import format_cell, write_table
from CardiacEPCore.scene.ecg import ECGResult
from CardiacEPCore.scene.result import Result
from CardiacEPCore.summary import Quantity, Summary
from CardiacEPSuiteLib.scene.patient import Patient
from CardiacEPSuiteLib.scene.phases import study_name
from CardiacEPSuiteLib.scene.quantities import GAP_QUANTITIES, JOINT_QUANTITIES
from CardiacEPSuiteLib.settings import AFTER
from FibrosisSegmentationLib import QUANTITIES as SCAN_QUANTITIES
from FibrosisSegmentationLib import FibrosisResult
from LATInterpolationLib import MapResult

_SCAN = {
    "fibrosis_burden_percent": "burden_percent",
    "fibrosis_method": "method",
    "atrial_volume_ml": "cavity_volume_ml",
    "sphericity_percent": "sphericity_percent",
}
_MAP = ("low_voltage_area_cm2", "low_voltage_percent", "voltage_coverage_percent", "median_velocity_m_per_s")
_ECG = ("p_ms", "pr_ms", "p_amplitude_mv", "p_dispersion_ms", "p_terminal_force_mv_ms", "p_axis_deg")
# New columns go last, so that an older table's are the first of today's.
_P_INDICES = ("p_voltage_mv", "p_area_mv_ms", "interatrial_block_grade")
_GAP_KEYS = (
    [f"{side}_longest_gap_mm" for side in VEINS],
    [*(f"{side}_relative_gap_percent" for side in VEINS), "ablated_area_cm2"],
)
_GAPS = {
    f"_{source}_".join(key.rsplit("_", 1)): (source, key)
    for keys in _GAP_KEYS
    for source in ("tags", "scar")
    for key in keys
}
"""Each column's evidence, and its key in a summary of gaps."""
_LAST_OF_FORMAT_1 = "right_longest_gap_scar_mm"


def _from(source: str, quantity: Quantity) -> Quantity:
    words = "ablation tags" if source == "tags" else "LGE scar"
    meaning = f"{quantity.meaning} From {words}; after ablation only."
    return replace(quantity, label=f"{quantity.label}, from {source}", meaning=meaning)


def _meaning(quantity: Quantity) -> str:
    return f"{quantity.label}. {quantity.meaning}"


QUANTITIES = {
    "fibrosis_burden_percent": replace(
        SCAN_QUANTITIES["burden_percent"], meaning="Share of the clipped wall that is fibrotic.", interval=None
    ),
    "fibrosis_method": replace(SCAN_QUANTITIES["method"], label="Fibrosis method"),
    "atrial_volume_ml": SCAN_QUANTITIES["cavity_volume_ml"],
    **{key: JOINT_QUANTITIES[key] for key in _MAP},
    "low_voltage_threshold_mv": Quantity("Low-voltage threshold", "mV", 2, "The bipolar threshold."),
    **{key: ECG_QUANTITIES[key] for key in _ECG},
    **{column: _from(source, GAP_QUANTITIES[key]) for column, (source, key) in _GAPS.items()},
    **{key: ECG_QUANTITIES[key] for key in _P_INDICES},
    "sphericity_percent": SCAN_QUANTITIES["sphericity_percent"],
}
DICTIONARY = {key: _meaning(quantity) for key, quantity in QUANTITIES.items()}
"""Each column's meaning. A cell is empty where the phase has no such study, or its figure is withheld."""


def unmarked(patient: Patient) -> list[str]:
    """Return the names of the scans, maps and ECGs that have no phase."""
    lacking = [result for result in patient.studies() if patient.phase(result) is None]
    return list(dict.fromkeys(map(study_name, lacking)))


def make_row(patient: Patient, phase: str, *, partly: bool = False) -> Summary:
    """Take each group of figures from the latest run of its kind in this phase.

    One that is out of date is an error, or with `partly` leaves its cells empty.
    """
    if why := patient.doubt():
        raise InputError(why)
    if names := unmarked(patient):
        raise InputError(f"Mark as before or after ablation, so that the row cannot mix the two: {', '.join(names)}.")
    row: Summary = dict.fromkeys(DICTIONARY)
    studies = [result for result in patient.studies() if patient.phase(result) == phase]
    latest = {type(result): result for result in studies if not _is_right_atrium(result)}
    own = [result for result in latest.values() if not patient.outdated(result)]
    if not partly and (why := " ".join(filter(None, map(patient.outdated, latest.values())))):
        raise InputError(why)
    for result in own:
        if isinstance(result, FibrosisResult):
            row |= {key: patient.summary(result).get(name) for key, name in _SCAN.items()}
        elif isinstance(result, ECGResult):
            row |= {key: patient.summary(result).get(key) for key in _ECG + _P_INDICES}
        else:
            row |= _map_figures(patient, result)
    for gaps in patient.gaps() if phase == AFTER else ():
        figures, evidence = patient.summary(gaps), "tags" if gaps.from_tags else "scar"
        row |= {column: figures[key] for column, (source, key) in _GAPS.items() if source == evidence}
    return row


def _is_right_atrium(result: Result) -> bool:
    return isinstance(result, MapResult) and result.anatomy.verdict.chamber == "right"


def _map_figures(patient: Patient, mapped: MapResult) -> Summary:
    result = next((joint for joint in patient.joints() if joint.map == mapped), None)
    if result is None:
        raise InputError(f"{mapped.title} has no figures for its body yet. Run the joint analyses first.")
    joint = patient.joint(result)
    if why := result.outdated(joint):
        raise InputError(why)
    figures = {key: patient.summary(result).get(key) for key in _MAP}
    return figures | {"low_voltage_threshold_mv": None if figures["low_voltage_percent"] is None else joint.low_mv}


def write_dictionary(path: Path, quantities: Mapping[str, Quantity] = QUANTITIES) -> None:
    units = [quantity.unit for quantity in quantities.values()]
    write_table(path, {"column": list(quantities), "unit": units, "meaning": list(map(_meaning, quantities.values()))})


def save_row(path: Path, patient: str, phase: str, row: Summary) -> None:
    """Add the row to a table of ours, or replace the patient's. Columns that the user added at the right stay."""
    if not patient.strip():
        raise InputError("The row needs the patient's study code. Do not use a name or a hospital number.")
    header, cells = ["patient", "phase", *row], list(map(format_cell, [patient.strip(), phase, *row.values()]))
    lines = _read_own_table(path, header) if path.exists() else [header]
    if any(line[1] != phase for line in lines[1:]):
        raise InputError(f"{path.name} has rows from the other phase, and a table never mixes them. Choose another.")
    line = next((line for line in lines[1:] if line[0] == cells[0]), None)
    if line is None:
        lines.append(line := [""] * len(lines[0]))
    line[: len(cells)] = cells
    with replacing(path) as new, new.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(lines)
    if not (dictionary := path.with_name(f"{path.stem}-dictionary.csv")).exists():
        write_dictionary(dictionary)


def _read_own_table(path: Path, header: list[str]) -> list[list[str]]:
    """Read cells as they are written: the table reader tidies them, and these go back into the user's file."""
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            lines = [line for line in csv.reader(file) if line]
    except (UnicodeDecodeError, csv.Error):
        lines = []
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(lines[0], header, strict=False)))) if lines else 0
    if shared < header.index(_LAST_OF_FORMAT_1) + 1 or min(map(len, lines)) < shared:
        raise InputError(f"{path.name} is not a table of patient rows as they were written. Choose a new file.")
    # A table from an earlier version lacks the later columns, which go before the user's own.
    added = [header[shared:], *[[""] * len(header[shared:])] * (len(lines) - 1)]
    return [line[:shared] + cells + line[shared:] for line, cells in zip(lines, added, strict=True)]
