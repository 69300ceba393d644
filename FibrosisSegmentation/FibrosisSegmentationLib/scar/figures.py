"""A state's figures: the burden with its range, classes and stage."""

from dataclasses import replace

import numpy as np

from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.progress import in_worker
from CardiacEPCore.summary import Summary
from FibrosisSegmentationLib.scar.burden import CURVE_THRESHOLDS, UTAH_NOTE, percent_above, utah_stage
from FibrosisSegmentationLib.scar.corrections import State
from FibrosisSegmentationLib.scar.detection import Reading
from FibrosisSegmentationLib.wall.sphericity import sphericity_percent

LEAST_THRESHOLD_DOUBT = 0.01


def threshold_doubt(noise: float) -> float:
    """Return how far either way a threshold is uncertain: half the noise of the blood that it is a ratio to."""
    return max(LEAST_THRESHOLD_DOUBT, noise / 2)


def _doubted(state: State, burden: FloatArray, thresholds: FloatArray | None, doubt: float) -> FloatArray:
    """Return the burden at each threshold, by the contour's placing and by the threshold's: (3, 3, thresholds).

    What the user has corrected by hand is in no doubt.
    """
    found = state.map
    free = found.counted & ~(found.wall.project(state.by_hand) >= 0.5)
    areas = found.wall.surface.vertex_areas
    share = areas[free].sum() / (areas[found.counted].sum() or 1)

    def percent(reading: Reading) -> FloatArray:
        weights = (free * areas if found.by_area else free.astype(float))[reading.vertex]
        if thresholds is None:
            return percent_above(reading.fibrotic.astype(float), np.full((3, 1), 0.5), weights)
        return percent_above(np.nan_to_num(reading.ratio), thresholds + np.c_[[0, -doubt, doubt]], weights)

    table = share * np.array([percent(reading) for reading in state.measurement.readings])
    return np.clip(burden + (table - table[0, 0]), 0, 100)


def burden_range(state: State, doubt: float) -> Summary:
    """Return the lowest and highest burden under a voxel of contour, under the threshold's doubt, and under both."""
    burden = state.map.burden()["burden_percent"]
    if not state.measurement.readings or burden is None:
        return {}
    table = _doubted(state, np.array([burden]), np.array([state.threshold]) if state.threshold else None, doubt)
    ranges = {"burden": table, "burden_contour": table[:, 0]} | (
        {"burden_threshold": table[0]} if state.threshold else {}
    )
    return {
        f"{name}_{end}_percent": float(pick(values))
        for name, values in ranges.items()
        for end, pick in (("low", np.min), ("high", np.max))
    }


def burden_by_threshold(state: State, doubt: float | None) -> dict[str, FloatArray]:
    """Return the burden and its range as moving the threshold would give them, the user's corrections included."""
    found = state.map
    decided = np.where(found.enhanced, 2 * CURVE_THRESHOLDS[-1], 0)
    ratio = np.where(state.by_hand, decided, np.nan_to_num(found.ratio)).astype(np.float32)
    burden = replace(found, ratio=ratio).burden_at()
    columns = {"threshold": CURVE_THRESHOLDS, "burden_percent": burden}
    if doubt and state.measurement.readings:
        table = _doubted(state, burden, CURVE_THRESHOLDS, doubt)
        columns |= {"burden_low_percent": table.min(axis=(0, 1)), "burden_high_percent": table.max(axis=(0, 1))}
    return columns


@in_worker
def burden_figures(state: State, doubt: float | None) -> Summary:
    """Return the figures of the wall as it is clipped. Without the threshold's doubt there is no range."""
    found = state.map
    figures: Summary = found.burden() | (burden_range(state, doubt) if doubt else {})
    if state.threshold and (dense := found.dense_percent) is not None:
        figures |= {"dense_burden_percent": dense, "interstitial_burden_percent": figures["burden_percent"] - dense}
    return figures | {"excluded_percent": found.excluded_percent}


def stage_figures(figures: Summary) -> Summary:
    """Return the Utah stage, which is None where the burden's range spans two."""
    burden: float = figures["burden_percent"]
    low, high = (utah_stage(figures.get(f"burden_{end}_percent", burden)) for end in ("low", "high"))
    note = UTAH_NOTE if low == high else f"No Utah stage is given: the burden's range spans {low} to {high}."
    return {"utah_stage": low if low == high else None, "utah_stage_note": note}


def body_sphericity(state: State) -> float | None:
    surface, body = state.map.wall.surface, state.map.vertex_arrays["Part"] == 0
    return sphericity_percent(surface.vertices[body], surface.vertex_areas[body])
