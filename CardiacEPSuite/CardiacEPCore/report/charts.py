"""The plot views' charts as pictures."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from CardiacEPCore.report.figures import PAGE_WIDTH_IN, literal, make_figure
from CardiacEPCore.scene.views.charts import Band, Chart, Curve


def _draw(axes: Any, curve: Curve | Band) -> None:
    label = literal(curve.name)
    if isinstance(curve, Band):
        axes.fill_between(curve.x, curve.low, curve.high, color=curve.tint, linewidth=0, label=label)
    elif curve.style == "bars":
        axes.bar(curve.x, curve.y, color=curve.colour, label=label)
    elif curve.style == "points":
        axes.plot(curve.x, curve.y, "o", color=curve.colour, markersize=2.5 * curve.width, label=label)
    else:
        axes.plot(curve.x, curve.y, color=curve.colour, linestyle=curve.style, lw=0.8 * curve.width, label=label)


def chart_figure(charts: Sequence[Chart], columns: int = 2, height_in: float = 3.6) -> Figure:
    """Draw charts side by side across the page, in rows of `height_in`."""
    columns = min(columns, len(charts))
    rows = math.ceil(len(charts) / columns)
    figure = make_figure(rows * height_in, PAGE_WIDTH_IN)
    for number, chart in enumerate(charts, 1):
        axes = figure.add_subplot(rows, columns, number)
        for curve in chart.curves:
            _draw(axes, curve)
        axes.set(xlabel=literal(chart.x_title), ylabel=literal(chart.y_title), xlim=chart.x_range, ylim=chart.y_range)
        axes.set_title(literal(chart.title), fontsize=11, y=1)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e6eaee")
        axes.set_axisbelow(True)
        if chart.has_legend:
            axes.legend(fontsize=9, frameon=False)
    return figure
