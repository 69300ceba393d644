"""Figures of maps, their differences and comparisons."""

import numpy as np
from matplotlib.figure import Figure

from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.geometry import polydata
from CardiacEPCore.geometry.viewpoints import VIEWS
from CardiacEPCore.report.charts import chart_figure
from CardiacEPCore.report.figures import make_figure
from CardiacEPCore.report.surfaces import Layer, Marks, surface_figure
from LATInterpolationLib.activation.mapping import DIRECTION, EARLIEST_REGION, LAT, VELOCITY
from LATInterpolationLib.activation.points import Status
from LATInterpolationLib.evaluation.protocol import PAPER_GRID
from LATInterpolationLib.scene import overlays
from LATInterpolationLib.scene.charts import histogram_chart
from LATInterpolationLib.scene.difference import DifferenceResult, change_border, painted_change
from LATInterpolationLib.scene.results import ComparisonResult, MapResult
from LATInterpolationLib.scene.scales import shown_where
from LATInterpolationLib.voltage.low_voltage import threshold_mv

MOST_DOTS = 2000
_VIEWS = {name: VIEWS[name] for name in ("AP", "PA")}


def _broken_line(paths: FloatArray) -> FloatArray:
    """Join (paths, points, 3) into one line, with a gap after each."""
    return np.pad(paths, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 3)


def map_figure(result: MapResult, name: str) -> Figure:
    surface, arrays = result.surface, result.arrays
    shown, marks = shown_where(arrays, name), _activation_marks(result) if name == LAT else []
    if name == VELOCITY:
        paths = overlays.arrows(surface, arrays[VELOCITY], arrays[DIRECTION], shown)
        marks = [Marks(_broken_line(paths), colour="deepskyblue", marker="", size=0.6)]
    step = result.settings.isochrones_ms if name == LAT else None
    return surface_figure(
        [Layer(surface, np.where(shown, arrays[name], np.nan), result.scale(name), step)],
        marks,
        _VIEWS,
        result.anatomy.verdict.axes,
    )


def _activation_marks(result: MapResult) -> list[Marks]:
    surface, status, region = result.surface, result.status, result.arrays.get(EARLIEST_REGION)
    # Points lie on both sides of the wall, and those inside it would be hidden.
    places = surface.vertices[surface.nearest_vertices(result.points.positions)[0]]
    used, rejected = status == Status.USED, ~np.isin(status, [Status.USED, Status.NOT_DRAWN, Status.NO_LAT])
    marks = [
        Marks(places[used] if used.sum() <= MOST_DOTS else places[:0], "used", "#202020", ".", 2.5),
        Marks(places[rejected], "left out", "white", "X", 5 if used.sum() <= MOST_DOTS else 2),
    ]
    if region is not None:
        outline = overlays.contours(surface, region.astype(float), np.array([0.5]))
        marks.append(Marks(polydata.points_of(outline), "95% region of the earliest site", "maroon", ".", 1.5))
    if (vertex := result.data["earliest_vertex"]) is not None:
        marks.append(Marks(surface.vertices[[vertex]], "earliest", "white", "*", 10))
    if "latest" in result.outputs():
        marks.append(Marks(surface.vertices[[result.data["latest_vertex"]]], "latest", "white", "s", 7))
    if "suggestions" in result.outputs():
        node = result.output("suggestions")
        places = np.array([tuple(node.GetNthControlPointPosition(i)) for i in range(node.GetNumberOfControlPoints())])
        marks.append(Marks(places, "map next", "cyan", "D", 5))
    return [mark for mark in marks if len(mark.points)]


def histogram_figure(result: MapResult, names: list[str]) -> Figure:
    signals = {name: name.lower() for name in names}
    return chart_figure(
        [
            histogram_chart(name, *result.voltage_histogram(s), threshold_mv(result.settings, s))
            for name, s in signals.items()
        ],
        height_in=3,
    )


def change_figure(result: DifferenceResult, name: str) -> Figure:
    surface, arrays, marks = result.surface, result.arrays, []
    if (border := change_border(surface, arrays, name)) is not None and border.GetNumberOfLines():
        line = _broken_line(polydata.segments_of(border))
        marks = [Marks(line, "border of the change beyond its uncertainty (95%)", "black", "", 0.9)]
    return surface_figure([Layer(surface, *painted_change(arrays, name))], marks, _VIEWS, result.body_axes)


def search_figure(result: ComparisonResult) -> Figure:
    figure, size = make_figure(3.6, 5.5), len(PAPER_GRID)
    axes, mde = figure.subplots(), np.array([row["mde_mean"] for row in result.search], float).reshape(size, size)
    figure.colorbar(axes.imshow(mde, origin="lower", aspect="auto"), label="MDE")
    for (row, column), value in np.ndenumerate(mde):
        colour = "white" if value < (mde.min() + mde.max()) / 2 else "black"
        axes.text(column, row, f"{value:.1f}", ha="center", va="center", fontsize=8, color=colour)
    labels = [f"{value:g}" for value in PAPER_GRID]
    axes.set(xlabel="β", ylabel="α", xticks=range(size), xticklabels=labels, yticks=range(size), yticklabels=labels)
    return figure
