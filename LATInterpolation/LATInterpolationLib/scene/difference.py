"""The difference of two maps, in the scene."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import to_hex
from vtkmodules.vtkCommonDataModel import vtkPolyData

from CardiacEPCore.arrays import AnyArray, FloatArray
from CardiacEPCore.colours import ColourScale
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry import polydata
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.scene import reading
from CardiacEPCore.scene.display import colour_by
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.result import Recording
from CardiacEPCore.scene.writing import set_model
from CardiacEPCore.summary import Summary
from LATInterpolationLib.activation.difference import (
    STANDARD_DEVIATIONS,
    Estimate,
    carry_to,
    time_difference,
    voltage_difference,
)
from LATInterpolationLib.activation.mapping import BIPOLAR, LAT, UNIPOLAR, UNITS, sd_of
from LATInterpolationLib.activation.timing import wrapped
from LATInterpolationLib.scene import drawing, nodes, overlays
from LATInterpolationLib.scene.imports import MODEL
from LATInterpolationLib.scene.measures import UNCLIPPED
from LATInterpolationLib.scene.results import MapResult, SurfaceResult
from LATInterpolationLib.scene.scales import shown_where
from LATInterpolationLib.settings import DifferenceSettings
from LATInterpolationLib.voltage.low_voltage import threshold_mv

DIFFERENCE = "lat.difference"
APART_MM, SHARED_PERCENT = 3.0, 50
FULL_COLOUR_NOISES = 3
CHANCE_SHARE = 0.05
"""The share of an unchanged wall that a test at 95% still marks."""


def change_of(name: str) -> str:
    return f"{name}_Change"


def changed_of(name: str) -> str:
    """Return the name of the array that is 1 where a quantity rose beyond its uncertainty, and -1 where it fell."""
    return f"{name}_Changed"


@dataclass(frozen=True)
class Difference:
    surface: Surface
    arrays: dict[str, AnyArray]
    data: dict[str, Any]


class DifferenceResult(SurfaceResult):
    """The second map less the first, on the first's surface."""

    @property
    def settings(self) -> DifferenceSettings:
        return DifferenceSettings.from_dict(self.stored_settings)

    @property
    def model(self) -> Node:
        return self.output("difference")

    @property
    def compared(self) -> list[str]:
        """Those of LAT, Bipolar and Unipolar that both maps have."""
        return self.data["compared"]

    @property
    def body_axes(self) -> FloatArray:
        return np.array(self.data["axes"])

    def summary(self) -> Summary:
        return self.data["figures"]

    def by_chance_cm2(self, name: str) -> float:
        """The area on which a quantity would count as changed although nothing had."""
        return CHANCE_SHARE * self.summary()[f"{name.lower()}_compared_area_cm2"]

    def cautions(self) -> list[str]:
        return [*super().cautions(), *self.data["cautions"]]


def subtract(first: MapResult, second: MapResult, settings: DifferenceSettings) -> Difference:
    if first == second:
        raise InputError("The first and the second map are the same. Choose two maps of one chamber.")
    for result in (first, second):
        result.require_current()
    surface, before = reading.surface_from_model(first.model), _estimates(first)
    cycles = {LAT: second.settings.cycle_length_ms}
    after, apart_mm = carry_to(
        surface, reading.surface_from_model(second.model), _estimates(second), settings.apart_mm, cycles
    )
    cycle_ms = first.settings.cycle_length_ms or cycles[LAT]
    shared = {name: np.isfinite(before[name].values + after[name].values) for name in before if name in after}
    compared = [name for name, both in shared.items() if surface.vertex_areas[both].sum() > 0]
    figures: Summary = {"median_wall_distance_mm": surface.median(apart_mm, surface.used)}
    if not compared:
        raise InputError(
            f"{first.title} and {second.title} map nothing in common: their walls lie a median "
            f"{figures['median_wall_distance_mm']:.0f} mm apart. Choose two maps of one quantity, in one frame."
        )
    arrays, areas, cautions = {"DistanceToSecond": apart_mm}, surface.vertex_areas / 100, []
    for name in compared:
        old, new, both, key = before[name], after[name], shared[name], name.lower()
        if name == LAT:
            figures["lat_offset_ms"] = offset = _offset(surface, first, second, old, new, settings.align, cycle_ms)
            change, beyond = time_difference(old, Estimate(new.values - offset, new.sd), cycle_ms)
        else:
            change, beyond = voltage_difference(old, new)
        arrays |= {change_of(name): change.values, sd_of(change_of(name)): change.sd}
        unit = UNITS[name].lower()
        figures[f"{key}_compared_area_cm2"] = areas[both].sum()
        figures[f"median_{key}_change_{unit}"] = surface.median(change.values, both)
        if np.isfinite(change.sd).any():
            arrays[changed_of(name)] = sign = np.where(beyond, np.sign(change.values), 0)
            figures[f"median_{key}_change_sd_{unit}"] = surface.median(change.sd, both)
            figures |= {f"{key}_rose_cm2": areas[sign > 0].sum(), f"{key}_fell_cm2": areas[sign < 0].sum()}
        else:
            cautions.append(f"{name} has no uncertainty on one of the maps, so its change cannot be told from noise.")
        if areas[both].sum() < SHARED_PERCENT / 100 * areas[np.isfinite(old.values)].sum():
            cautions.append(f"The second map has {name} on under half of what the first has. Figures are of that part.")
    if BIPOLAR in compared and (low_mv := threshold_mv(first.settings, "bipolar")):
        prefix = UNCLIPPED * (first.unclipped and second.unclipped)
        for which, known in (("first", before), ("second", after)):
            low = shared[BIPOLAR] & (known[BIPOLAR].values < low_mv)
            figures[f"{prefix}{which}_low_voltage_area_cm2"] = areas[low].sum()
    if figures["median_wall_distance_mm"] > APART_MM:
        cautions.append(
            f"The two walls lie a median {figures['median_wall_distance_mm']:.1f} mm apart, so some of the change is "
            "that of place. Move one map onto the other first."
        )
    if LAT in compared and first.settings.cycle_length_ms != second.settings.cycle_length_ms:
        cautions.append("The maps have different cycle lengths, so their times are not those of one rhythm.")
    data = {"compared": compared, "figures": figures, "cautions": cautions, "axes": first.anatomy.verdict.axes}
    return Difference(surface, arrays, data)


def _estimates(result: MapResult) -> dict[str, Estimate]:
    arrays = result.arrays
    return {
        name: Estimate(np.where(shown, arrays[name], np.nan), np.where(shown, arrays.get(sd_of(name), np.nan), np.nan))
        for name in (LAT, BIPOLAR, UNIPOLAR)
        if name in arrays and (shown := shown_where(arrays, name)).any()
    }


def _offset(
    surface: Surface,
    first: MapResult,
    second: MapResult,
    old: Estimate,
    new: Estimate,
    align: str,
    cycle_ms: float | None,
) -> float:
    """Return how much later the second map's clock is taken to run."""
    if align == "earliest":
        if first.earliest_site is None or second.earliest_site is None:
            raise InputError("One of the maps has no earliest site. Count times from the reference or the median.")
        start, end = (result.arrays[LAT][result.data["earliest_vertex"]] for result in (first, second))
        return float(end - start)
    if align == "reference":
        return 0.0
    change = new.values - old.values
    centre = 0.0
    if cycle_ms is not None:
        centre = float(
            np.angle(np.nansum(surface.vertex_areas * np.exp(2j * np.pi * change / cycle_ms))) * cycle_ms / (2 * np.pi)
        )
    return centre + surface.median(wrapped(change - centre, cycle_ms), surface.used)


def painted_change(arrays: dict[str, AnyArray], name: str) -> tuple[FloatArray, ColourScale]:
    """Return the change as it is coloured, and its scale. It is white wherever it lies within its uncertainty.

    Red is earlier, or lower, as on the maps themselves.
    """
    change, sign, unit = arrays[change_of(name)], arrays.get(changed_of(name)), UNITS[name]
    if sign is None:
        reach = max(float(np.nanpercentile(np.abs(change), 98)), 0.1)
        return change, ColourScale(f"Change of {name} with any noise ({unit})", -reach, reach, "RdBu")
    # Some spots pass the test by chance. Where there are no others, the scale must not blow them up.
    noise = STANDARD_DEVIATIONS * float(np.nanmedian(arrays[sd_of(change_of(name))]))
    largest = float(np.percentile(np.abs(change[sign != 0]), 98)) if sign.any() else 0.0
    reach = max(largest, FULL_COLOUR_NOISES * noise, 0.1)
    painted = np.where(np.isfinite(change), sign * np.maximum(np.abs(change), reach / 50), np.nan)
    return painted, ColourScale(f"Change of {name} beyond noise ({unit})", -reach, reach, _stepped_colours())


def _stepped_colours() -> list[str]:
    """The least change has a clear tint, and the greatest is light enough for a black border to show."""
    ramp = np.linspace(0.2, 0.85, 127)
    lower, higher = (map(to_hex, ColourScale("", -1, 1, "RdBu").rgb(side)) for side in (-ramp[::-1], ramp))
    return [*lower, "white", "white", *higher]


def change_border(surface: Surface, arrays: dict[str, AnyArray], name: str) -> vtkPolyData | None:
    sign = arrays.get(changed_of(name))
    return None if sign is None else overlays.contours(surface, sign, np.array([-0.5, 0.5]))


def draw_difference(run: Recording, difference: Difference, first: MapResult, show: str) -> None:
    model = set_model(
        run.node("difference", MODEL, f"{run.result.title} surface"), difference.surface, difference.arrays
    )
    nodes.set_frame(model, nodes.file_to_ras(first.model), nodes.frame_known(first.model))
    run.data |= difference.data
    name = next((name for name in difference.data["compared"] if name.lower() == show), difference.data["compared"][0])
    painted, scale = painted_change(difference.arrays, name)
    polydata.set_point_arrays(model.GetPolyData(), {reading.DISPLAY_PREFIX + change_of(name): painted})
    colour_by(model, reading.DISPLAY_PREFIX + change_of(name), scale)
    outline = change_border(difference.surface, difference.arrays, name)
    drawing.draw_lines(run, "changed", "Change beyond its uncertainty (95%)", outline, "black", 2)
