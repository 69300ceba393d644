"""The colour scale of each array of a map, for the scene and the report alike."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import to_hex

from CardiacEPCore.arrays import AnyArray, BoolArray, FloatArray
from CardiacEPCore.colours import ColourScale
from CardiacEPCore.io.cells import split_header
from LATInterpolationLib.activation.crowding import ISOCHRONES
from LATInterpolationLib.activation.mapping import (
    BIPOLAR,
    CROWDING,
    DISTANCE,
    LAT,
    LAT_SD,
    UNIPOLAR,
    VELOCITY,
    VOLTAGE_MAPPED,
    mask_of,
)
from LATInterpolationLib.activation.points import Status
from LATInterpolationLib.settings import SHOWN, DisplaySettings, Settings
from LATInterpolationLib.voltage.low_voltage import threshold_mv

_ARRAYS = dict(zip(SHOWN, (LAT, LAT_SD, VELOCITY, BIPOLAR, UNIPOLAR, DISTANCE, CROWDING), strict=False))
RAINBOW = ("#ff0000", "#ffa500", "#ffff00", "#00d000", "#00ffff", "#0000ff", "#c000ff")
LOW_COLOURS = 213
"""Of a table's 256. The rest are purple, so that the legend shows where that begins."""
STATUS_SCALE = ColourScale.categories(
    "Point",
    [status.reason for status in Status],
    ["#202020", "white", "white", "white", "dimgrey", "lightgrey", "dimgrey"],
)
_TITLES = {
    LAT_SD: "SD of LAT (ms)",
    VELOCITY: "Velocity (m/s)",
    BIPOLAR: "Bipolar (mV)",
    UNIPOLAR: "Unipolar (mV)",
    DISTANCE: "Distance to a point (mm)",
}


def first_present(arrays: Mapping[str, AnyArray], wanted: str = LAT) -> str | None:
    """Return the array to colour by: the one wanted, or else the first that has a value."""
    return next((n for n in (wanted, LAT, BIPOLAR, UNIPOLAR) if n in arrays and np.isfinite(arrays[n]).any()), None)


def shown_where(arrays: Mapping[str, AnyArray], name: str) -> BoolArray:
    """Values far from any point are greyed; the two arrays that say how little is known there are not."""
    return np.isfinite(arrays[name]) & (arrays.get(mask_of(name), 1) != 0)


def choice_of(name: str) -> str:
    """Return the value of the setting `show` that gives this array."""
    return next((choice for choice, array in _ARRAYS.items() if array == name), "other")


def shown_array(arrays: Mapping[str, AnyArray], others: Sequence[str], settings: DisplaySettings) -> str:
    """Return the array that these settings ask for or, if the map lacks it, the first that it has."""
    named = [name for name in others if split_header(name)[0] == split_header(settings.shown_quantity)[0]]
    other = next(iter([*named, *others]), LAT)
    return first_present(arrays, _ARRAYS.get(settings.show, other)) or other


def voltage_scale(title: str, low_mv: float) -> ColourScale:
    """Purple comes in one step at the threshold, or voltage just under it would look healthy."""
    below = map(to_hex, ColourScale("", 0, 1, RAINBOW[:-1]).rgb(np.linspace(0, 1, LOW_COLOURS)))
    return ColourScale(title, 0, low_mv * 256 / LOW_COLOURS, (*below, *[RAINBOW[-1]] * (256 - LOW_COLOURS)))


def scale_of(name: str, values: FloatArray, settings: DisplaySettings, low_mv: float | None = None) -> ColourScale:
    """Return the scale for these values. As on a mapping system, voltage above its threshold `low_mv` is purple."""
    values = values[np.isfinite(values)]
    colours = RAINBOW if settings.colours == "rainbow" else "viridis"
    if name == CROWDING:
        return ColourScale("Isochrones within 10 mm", 1, ISOCHRONES, "YlOrRd")
    if not len(values):
        values = np.arange(2.0)
    if name not in (LAT, *_TITLES):
        low, high = np.percentile(values, [1, 99]).tolist()
        return ColourScale(name, low, high, "viridis")
    if name == LAT:
        low = float(values.min()) if settings.range_from_ms is None else settings.range_from_ms
        high = float(values.max()) if settings.range_to_ms is None else settings.range_to_ms
        return ColourScale(
            "LAT (ms)", min(low, high), high if settings.range_from_ms is None else max(low, high), colours
        )
    high = float(np.percentile(values, 98))
    if name in VOLTAGE_MAPPED:
        if low_mv and colours == RAINBOW:
            return voltage_scale(_TITLES[name], low_mv)
        return ColourScale(_TITLES[name], 0, low_mv or high, colours)
    return ColourScale(
        _TITLES[name], 0, min(high, 2.0) if name == VELOCITY else high, "magma" if name == VELOCITY else "cividis"
    )


def map_scale(arrays: Mapping[str, AnyArray], name: str, settings: Settings) -> ColourScale:
    low_mv = threshold_mv(settings, name.lower()) if name in VOLTAGE_MAPPED else None
    return scale_of(name, arrays[name][shown_where(arrays, name)], settings, low_mv)
