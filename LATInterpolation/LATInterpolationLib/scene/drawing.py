"""A map's nodes, and how they look."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkPolyData

from CardiacEPCore.arrays import AnyArray, FloatArray
from CardiacEPCore.colours import TISSUE, ColourScale
from CardiacEPCore.geometry import polydata
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import Progress, span
from CardiacEPCore.scene.clipped import CUT_ROLE
from CardiacEPCore.scene.display import colour_by, paint
from CardiacEPCore.scene.host import Node, remove_node
from CardiacEPCore.scene.result import Recording, Result
from CardiacEPCore.scene.views.charts import CHART, set_chart
from CardiacEPCore.scene.writing import set_model, set_points, set_sequence
from LATInterpolationLib.activation.coarsening import Coarsened
from LATInterpolationLib.activation.mapping import (
    DIRECTION,
    EARLIEST_REGION,
    LAT,
    VELOCITY,
    VOLTAGE_MAPPED,
    ElectroanatomicMap,
)
from LATInterpolationLib.activation.points import Points
from LATInterpolationLib.activation.timing import wrapped
from LATInterpolationLib.io import Electrogram
from LATInterpolationLib.scene import charts, overlays
from LATInterpolationLib.scene.arrays import OFFSET, STATUS
from LATInterpolationLib.scene.imports import MODEL
from LATInterpolationLib.scene.measures import histogram
from LATInterpolationLib.scene.nodes import set_cloud
from LATInterpolationLib.scene.scales import STATUS_SCALE, map_scale, shown_array, shown_where
from LATInterpolationLib.settings import ATRIUM, Settings
from LATInterpolationLib.voltage.low_voltage import threshold_mv

MARKUP = "vtkMRMLMarkupsFiducialNode"
MOVIE_ROLES = ("browser", "sequence", "movie")
_LASTING = ("unplaced", "notes", "anatomy", "edited_points", "cuts_from", "unused")
ELECTROGRAM_ROLES = tuple(f"electrogram {number + 1}" for number in range(charts.MOST_CHANNELS))
FRAMES = 40
# The wavefront's glow lasts this share of the movie.
GLOW = 0.15


@contextmanager
def in_place(result: Result) -> Iterator[Recording]:
    """Update a map in its own coordinates, so that it stays where a registration has put it."""
    parent = result.output("map").GetTransformNodeID()
    try:
        with result.updating() as run:
            yield run
    finally:
        for role, node in result.outputs().items():
            if node.IsA("vtkMRMLTransformableNode") and not role.startswith(CUT_ROLE):
                node.SetAndObserveTransformNodeID(parent)


def remove(result: Result, *roles: str) -> None:
    outputs = result.outputs()
    for role in roles:
        if role in outputs:
            remove_node(outputs[role])


def draw_map(run: Recording, surface: Surface, points: Points, made: ElectroanatomicMap, settings: Settings) -> Node:
    title = run.result.title
    remove(run.result, *MOVIE_ROLES)
    model = set_model(run.node("map", MODEL, f"{title} surface"), surface, made.arrays)
    run.data = {key: value for key, value in run.data.items() if key in _LASTING} | made.facts
    run.data |= {"points": len(points), "earliest_vertex": made.earliest}
    draw_display(run, model, surface, made.arrays, settings)
    if len(points):
        cloud = run.node("points", MODEL, f"{title} points")
        set_cloud(cloud, points, {STATUS: made.status, OFFSET: made.offset_mm})
        colour_by(cloud, STATUS, STATUS_SCALE, legend=False)
        cloud.GetDisplayNode().SetPointSize(4 if len(points) < 2000 else 1.5)
        cloud.GetDisplayNode().SetLighting(False)
    sites: dict[str, Any] = {
        "earliest": made.earliest,
        "latest": None if settings.chamber == ATRIUM else run.data["latest_vertex"],
    }
    for role, vertex in sites.items():
        if vertex is None:
            remove(run.result, role)
        else:
            label = role.capitalize()
            mark(run.node(role, MARKUP, f"{label} site"), surface.vertices[[vertex]], [label], "white")
    region = made.arrays.get(EARLIEST_REGION)
    outline = None if region is None else overlays.contours(surface, region.astype(float), np.array([0.5]))
    draw_lines(run, "region", "Earliest region (95%)", outline, "white", 3)
    return model


def draw_display(
    run: Recording, model: Node, surface: Surface, arrays: dict[str, AnyArray], settings: Settings
) -> None:
    """Colour the map. Draw its arrows, and its isochrones or, for a voltage, its histogram."""
    name, mapped = shown_array(arrays, run.data["others"], settings), shown_where(arrays, LAT)
    if np.isfinite(arrays[name]).any():
        colour_by(model, name, map_scale(arrays, name, settings), shown=shown_where(arrays, name))
    else:
        paint(model, TISSUE)
        model.GetDisplayNode().SetScalarVisibility(False)
    lines = paths = None
    if name in VOLTAGE_MAPPED:
        chart = charts.histogram_chart(
            name, *histogram(surface, arrays, name, settings), threshold_mv(settings, name.lower())
        )
        set_chart(run.node("histogram", CHART, "Voltage histogram"), chart)
    else:
        remove(run.result, "histogram")
        if mapped.any() and settings.isochrones_ms:
            lines = overlays.isochrones(surface, np.where(mapped, arrays[LAT], np.nan), settings.isochrones_ms)
    if mapped.any() and settings.arrows:
        paths = polydata.make_lines(list(overlays.arrows(surface, arrays[VELOCITY], arrays[DIRECTION], mapped)))
    draw_lines(run, "isochrones", "Isochrones", lines, "#202020", 1.5)
    draw_lines(run, "arrows", "Velocity arrows", paths, "black", 2)


def draw_lines(run: Recording, role: str, name: str, lines: vtkPolyData | None, colour: str, width: float) -> None:
    if lines is None or not lines.GetNumberOfLines():
        remove(run.result, role)
        return
    model = set_model(run.node(role, MODEL, name), lines)
    paint(model, colour, size=width)
    model.GetDisplayNode().SetLighting(False)
    model.SetSelectable(False)


def draw_electrogram(run: Recording, signals: Electrogram | None, lat_ms: float | None, point: str) -> None:
    drawn = [] if signals is None else charts.electrogram_charts(signals, lat_ms, point)
    for role, chart in zip(ELECTROGRAM_ROLES, drawn, strict=False):
        set_chart(run.node(role, CHART, role.capitalize()), chart)
    remove(run.result, *ELECTROGRAM_ROLES[len(drawn) :])


def mark(markups: Node, positions: FloatArray, labels: list[str], colour: str, *, locked: bool = True) -> Node:
    paint(set_points(markups, positions, labels), colour, size=2.5)
    markups.SetLocked(locked)
    return markups


def movie_frames(
    surface: Surface, lat_ms: FloatArray, cycle_ms: float | None, progress: Progress
) -> dict[float, vtkPolyData]:
    """Return by time the frames of a glowing wavefront over the mapped faces."""
    part, kept = surface.select(np.isfinite(lat_ms[surface.faces].sum(axis=1)))
    # Each frame is a copy of the mesh, so a very fine one is simplified.
    coarse = Coarsened(part, span(progress, 0, 0.5))
    lat_ms, shape = lat_ms[kept][coarse.kept], coarse.surface.oriented().to_polydata()
    length_ms = cycle_ms or max(float(np.ptp(lat_ms)), 1.0) * (1 + GLOW)
    frames: dict[float, vtkPolyData] = {}
    for time_ms in (lat_ms.min() + length_ms * np.arange(FRAMES) / FRAMES).round(2).tolist():
        progress(0.5 + 0.5 * len(frames) / FRAMES, "Making the movie")
        # The glow rises and fades, so that interpolating it across a face draws no false front.
        glow = np.exp(-((3 * wrapped(time_ms - lat_ms, cycle_ms) / (GLOW * length_ms)) ** 2))
        frames[time_ms] = vtkPolyData()
        frames[time_ms].ShallowCopy(shape)
        polydata.set_point_arrays(frames[time_ms], {"Wavefront": glow.astype(np.float32)})
    return frames


def draw_movie(run: Recording, frames: dict[float, vtkPolyData]) -> Node:
    """Put the frames in a sequence, and return its browser."""
    classes = ("vtkMRMLSequenceBrowserNode", "vtkMRMLSequenceNode", MODEL)
    browser, sequence, proxy = (run.node(r, c, f"Propagation {r}") for r, c in zip(MOVIE_ROLES, classes, strict=True))
    set_sequence(sequence, browser, proxy, frames, "time", "ms")
    colour_by(proxy, "Wavefront", ColourScale("Wavefront", 0, 1, ("#27408b", "#ff3030", "#ffff80")), legend=False)
    return browser
