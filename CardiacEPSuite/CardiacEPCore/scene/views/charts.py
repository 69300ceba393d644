"""Charts, described once for Slicer's plot views and the report's pictures."""

import hashlib
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import slicer
from matplotlib.colors import to_rgb
from numpy.typing import ArrayLike

from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.scene.hierarchy import keep_out_of_tree
from CardiacEPCore.scene.host import Node, Scene, nodes_of, remove_node
from CardiacEPCore.scene.writing import set_table

CHART = "vtkMRMLPlotChartNode"
PARTS = "CardiacEP.parts"
"""The role of a chart's table and series, which go when it goes."""
BLUE, ORANGE, GREEN, RED, GREY = "#24557f", "#d9730d", "#2e8b57", "#c0392b", "#8a939c"

_SCRATCH = "CardiacEP.Chart"
_DIGEST = "CardiacEP.ChartDigest"
_HATCHES = 600
_MARGIN, _LEGEND_LETTER, _LEGEND_LINE = 0.04, 0.0135, 0.07
"""As shares of the axes."""


@dataclass(frozen=True, eq=False)
class Curve:
    """A line, points or bars. NaN breaks a line, so that one curve can be many strokes under one name."""

    name: str
    x: ArrayLike
    y: ArrayLike
    colour: str = BLUE
    style: Literal["solid", "dashed", "dotted", "points", "bars"] = "solid"
    width: float = 2.0
    labels: Sequence[str] = ()
    """One for each point, shown when the pointer rests on it."""


@dataclass(frozen=True, eq=False)
class Band:
    """The area between two curves, in a pale tint of the colour. List it before the curves that lie on it."""

    name: str
    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    colour: str = BLUE

    @property
    def tint(self) -> tuple[float, ...]:
        return tuple(0.75 + 0.25 * channel for channel in to_rgb(self.colour))

    def hatching(self) -> tuple[FloatArray, FloatArray]:
        """Return x and y of a dense zigzag, since a plot view cannot fill an area."""
        x, low, high = np.broadcast_arrays(*(np.asarray(part, float) for part in (self.x, self.low, self.high)))
        if not len(x):
            return x, low
        at = np.linspace(0, len(x) - 1, max(len(x), _HATCHES))
        x, low, high = (np.interp(at, np.arange(len(x)), part) for part in (x, low, high))
        return np.repeat(x, 2), np.column_stack([low, high]).ravel()


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    x_title: str
    y_title: str
    curves: Sequence[Curve | Band]
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    legend: bool = True
    """A single curve has none in any case."""

    @property
    def has_legend(self) -> bool:
        return self.legend and len(self.curves) > 1


def _add_part(chart: Node, class_name: str) -> Node:
    part = getattr(slicer, class_name)()
    part.SetName(chart.GetName())
    keep_out_of_tree(part)
    chart.GetScene().AddNode(part)
    chart.AddNodeReferenceID(PARTS, part.GetID())
    return part


def _style(series: Node, curve: Curve | Band) -> None:
    style = "solid" if isinstance(curve, Band) else curve.style
    lines = {"solid": series.LineStyleSolid, "dashed": series.LineStyleDash, "dotted": series.LineStyleDot}
    series.SetName(curve.name)
    series.SetPlotType(series.PlotTypeScatterBar if style == "bars" else series.PlotTypeScatter)
    series.SetLineStyle(lines.get(style, series.LineStyleNone))
    series.SetMarkerStyle(series.MarkerStyleCircle if style == "points" else series.MarkerStyleNone)
    series.SetColor(*(curve.tint if isinstance(curve, Band) else to_rgb(curve.colour)))
    series.SetLineWidth(3.0 if isinstance(curve, Band) else curve.width)
    series.SetMarkerSize(4 * series.GetLineWidth())


def _columns(chart: Chart) -> dict[str, FloatArray | list[str]]:
    points = [curve.hatching() if isinstance(curve, Band) else (curve.x, curve.y) for curve in chart.curves]
    rows = max((np.size(x) for x, _ in points), default=0)
    columns: dict[str, FloatArray | list[str]] = {}
    for number, (curve, pair) in enumerate(zip(chart.curves, points, strict=True), 1):
        for axis, values in zip("xy", pair, strict=True):
            column = np.ravel(values).astype(float)
            columns[f"{axis}{number}"] = np.pad(column, (0, rows - len(column)), constant_values=np.nan)
        if isinstance(curve, Curve) and curve.labels:
            columns[f"label{number}"] = [*curve.labels, *[""] * (rows - len(curve.labels))]
    return columns


def _padded(values: FloatArray) -> tuple[float, float]:
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    margin = _MARGIN * (high - low) or 0.5
    return low - margin, high + margin


def _ranges(chart: Chart, columns: dict[str, FloatArray | list[str]]) -> list[tuple[float, float]]:
    """A plot view would keep its axes when the curves change, and draws its legend over the upper right corner."""
    numbers = range(1, len(chart.curves) + 1)
    x, y = (np.concatenate([[], *(columns[f"{axis}{number}"] for number in numbers)]) for axis in "xy")
    x, y = (values[np.isfinite(x) & np.isfinite(y)] for values in (x, y))
    has_bars = any(isinstance(curve, Curve) and curve.style == "bars" for curve in chart.curves)
    left, right = chart.x_range or _padded(np.r_[x - 0.5, x + 0.5] if has_bars else x)
    low, high = chart.y_range or _padded(np.r_[y, 0] if has_bars else y)
    if chart.has_legend:
        wide = min(_LEGEND_LETTER * (max(len(curve.name) for curve in chart.curves) + 6), 0.4)
        tall = min(_LEGEND_LINE * (len(chart.curves) + 0.5), 0.4)
        under = (x > right - wide * (right - left)) & (x <= right) & (y > high - tall * (high - low))
        if under.any() and chart.y_range is None:
            high = low + (y[under].max() - low) / (1 - tall)
        elif under.any():
            right = left + (x[under].max() - left) / (1 - wide)
    return [(left, right), (low, high)]


def set_chart(node: Node, chart: Chart) -> Node:
    """Fill a plot chart node, which keeps a table and series of its own."""
    parts = [node.GetNthNodeReference(PARTS, index) for index in range(node.GetNumberOfNodeReferences(PARTS))]
    table = next((part for part in parts if part and part.IsA("vtkMRMLTableNode")), None)
    old = [part for part in parts if part and part is not table]
    digest = hashlib.sha256(pickle.dumps(chart)).hexdigest()
    if table is not None and node.GetAttribute(_DIGEST) == digest:
        return node  # Writing it again would undo the user's zoom.
    columns = _columns(chart)
    with slicer.util.NodeModify(node):
        table = set_table(table or _add_part(node, "vtkMRMLTableNode"), columns)
        node.RemoveAllPlotSeriesNodeIDs()
        for number, curve in enumerate(chart.curves, 1):
            series = old.pop(0) if old else _add_part(node, "vtkMRMLPlotSeriesNode")
            with slicer.util.NodeModify(series):
                series.SetAndObserveTableNodeID(table.GetID())
                series.SetXColumnName(f"x{number}")
                series.SetYColumnName(f"y{number}")
                series.SetLabelColumnName(f"label{number}" if f"label{number}" in columns else "")
                _style(series, curve)
            node.AddAndObservePlotSeriesNodeID(series.GetID())
        for series in old:
            remove_node(series)
        node.SetAttribute(_DIGEST, digest)
        node.SetTitle(chart.title)
        node.SetLegendVisibility(chart.has_legend)
        for axis, title, limits in zip("XY", (chart.x_title, chart.y_title), _ranges(chart, columns), strict=True):
            getattr(node, f"Set{axis}AxisTitle")(title)
            getattr(node, f"Set{axis}AxisRangeAuto")(False)
            getattr(node, f"SetEnablePointMoveAlong{axis}")(False)
            getattr(node, f"Set{axis}AxisRange")(*map(float, limits))
        node.SetTitleFontSize(16)
        node.SetAxisTitleFontSize(14)
        node.SetLegendFontSize(13)
    return node


def scratch_chart(scene: Scene, name: str) -> Node:
    """Return the one chart node of this name that belongs to no result, as for a chosen point's electrogram."""
    node = next((node for node in nodes_of(scene, CHART) if node.GetAttribute(_SCRATCH) == name), None)
    if node is None:
        node = scene.AddNewNodeByClass(CHART, name)
        node.SetAttribute(_SCRATCH, name)
    return node
