"""Every scan's burden at one threshold. Noise raises each scan's own, so those burdens follow different rules."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from CardiacEPCore.summary import Quantity, Summary
from CardiacEPSuiteLib.scene.patient import Patient
from CardiacEPSuiteLib.settings import AFTER, BEFORE

CASE_FILE = ".burdens.npz"
_PREFIXES = {BEFORE: "", AFTER: "after_"}
_COLUMNS = {
    "threshold": Quantity("Common threshold", "", 2, "The one threshold at which all the cohort's scans are compared."),
    "burden_percent": Quantity("Common burden", "%", 1, "The fibrosis burden at the common threshold."),
    "burden_low_percent": Quantity("Common burden, lowest", "%", 1, "The lower end of its range."),
    "burden_high_percent": Quantity("Common burden, highest", "%", 1, "The upper end of its range."),
}
_STEM = "fibrosis_common_"
QUANTITIES = {_STEM + key: quantity for key, quantity in _COLUMNS.items()}


def write_case(patient: Patient, folder: Path) -> None:
    """Keep the burden at each threshold for the latest scan of each phase, so that no case need run again."""
    latest = {patient.phase(scan): scan for scan in patient.scans()}
    arrays: dict[str, Any] = {
        prefix + key: column
        for phase, prefix in _PREFIXES.items()
        if phase in latest
        for key, column in latest[phase].burden_by_threshold().items()
    }
    if arrays:
        np.savez(folder / CASE_FILE, **arrays)


def _of_all_scans(cases: Sequence[Summary], key: str) -> set[Any]:
    return {case.get(f"{prefix}fibrosis.burden.{key}") for case in cases for prefix in _PREFIXES.values()} - {None}


def choose(cases: Sequence[Summary], wanted: float | None) -> float | None:
    """By default the highest threshold of any scan, at which no scan's noise counts. None if the methods differ."""
    thresholds = _of_all_scans(cases, "threshold")
    if not thresholds or len(_of_all_scans(cases, "method")) > 1:
        return None
    # The burdens are kept at each hundredth.
    return float(np.ceil(round(100 * (wanted or max(thresholds)), 4)) / 100)


def figures(path: Path, threshold: float) -> Summary:
    """Return a case's figures from its file. A threshold beyond the file's has none."""
    found: Summary = {}
    with np.load(path) as file:
        arrays: Mapping[str, Any] = dict(file)
    for prefix in _PREFIXES.values():
        for row in np.flatnonzero(np.isclose(arrays.get(f"{prefix}threshold", []), threshold)):
            keys = [key for key in _COLUMNS if prefix + key in arrays]
            found |= {prefix + _STEM + key: float(arrays[prefix + key][row]) for key in keys}
    return found


def cautions(cases: Sequence[Summary], threshold: float | None) -> list[str]:
    if len(_of_all_scans(cases, "method")) > 1:
        return ["The scans were not all measured by one method. For one rule, fill the column fibrosis.method alike."]
    own, found = _of_all_scans(cases, "threshold"), []
    if len({round(value, 2) for value in own}) > 1:
        found.append(
            f"The scans' own thresholds run from {min(own):.2f} to {max(own):.2f}. To compare patients, use "
            f"{_STEM}burden_percent, which is at {threshold:.2f} for all."
        )
    if own and threshold and threshold < max(own) - 0.005:
        found.append(f"At {threshold:.2f}, noise may count as fibrosis in the scans whose own threshold is higher.")
    return found
