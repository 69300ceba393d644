"""The flowchart and the heatmaps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import expit

from AblationPredictorLib.cohort.record import BEAT_TIME_MS
from AblationPredictorLib.models.heatmaps import Heatmaps, per_40_ms
from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.colours import ColourScale
from CardiacEPCore.ecg import INDEPENDENT_LEADS
from CardiacEPCore.report.figures import add_colour_bar, literal, make_figure

_LEAD_SPACING_MV = 2.0


def flowchart(steps: Mapping[str, int], summary: Mapping[str, Any]) -> Figure:
    figure = make_figure(1.4 + 0.4 * len(steps), 7, layout=None)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(len(steps) + 2.3, -0.7))
    axes.set_axis_off()

    def box(x: float, y: float, text: str, colour: str, align: str) -> None:
        style = {"boxstyle": "round,pad=0.4", "facecolor": colour, "edgecolor": "#52606d"}
        axes.text(x, y, literal(text), ha=align, va="center", fontsize=10, bbox=style)

    def arrow(start: tuple[float, float], end: tuple[float, float]) -> None:
        axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": "#52606d"}, zorder=0)

    box(0.27, 0, f"{summary['ecgs'] + summary['excluded_rows']} rows in the table", "#e3edf6", "center")
    for level, (step, count) in enumerate(steps.items(), 1):
        arrow((0.268, level), (0.44, level))
        box(0.45, level, f"{step}: {count}", "#fdf4e6", "left")
    arrow((0.27, 0), (0.27, len(steps) + 0.9))
    included = f"{summary['ecgs']} rows of {summary['patients']} patients\n{summary['events']} with the outcome"
    box(0.27, len(steps) + 1.5, included, "#e3edf6", "center")
    return figure


def _heat(values: FloatArray) -> FloatArray:
    """Return log-odds per 40 ms, with the mean of the leads as a first row."""
    smooth = per_40_ms(values)
    return np.concatenate([smooth.mean(axis=-2, keepdims=True), smooth], axis=-2)


def _draw_beat(axes: Axes, heat: FloatArray, scale: ColourScale, beat: FloatArray, background: FloatArray) -> None:
    levels = -_LEAD_SPACING_MV * np.arange(len(heat))
    extent = (BEAT_TIME_MS[0] - 2, BEAT_TIME_MS[-1] + 2, levels[-1] - _LEAD_SPACING_MV / 2, _LEAD_SPACING_MV / 2)
    axes.imshow(scale.rgb(heat), extent=extent, aspect="auto", interpolation="nearest")
    axes.axhline(-_LEAD_SPACING_MV / 2, color="#52606d", linewidth=0.8)
    for lead, level in enumerate(levels[1:]):
        around = background[:, lead] + level
        axes.fill_between(BEAT_TIME_MS, around[0], around[-1], color="#52606d", alpha=0.25, linewidth=0)
        axes.plot(BEAT_TIME_MS, around[len(around) // 2], color="#7b8794", linewidth=0.7)
        axes.plot(BEAT_TIME_MS, beat[lead] + level, color="black", linewidth=0.9)
    axes.set_yticks(levels, ["Mean", *INDEPENDENT_LEADS])
    axes.set(xlim=extent[:2], ylim=extent[2:], xlabel=f"ms from mid-QRS; leads {_LEAD_SPACING_MV:g} mV apart")


def _heatmap_axes(count: int, scale: ColourScale) -> tuple[Figure, list[Axes]]:
    """The margins are fixed, since an automatic layout draws everything twice."""
    width_in = 9.0 if count > 1 else 6.5
    figure = make_figure(5.4, width_in, layout=None)
    margins = {"left": 0.6 / width_in, "right": 1 - 1.3 / width_in, "bottom": 0.1, "top": 0.91, "wspace": 0.17}
    row = figure.subplots(1, count, squeeze=False, gridspec_kw=margins)[0]
    add_colour_bar(figure, scale, cax=figure.add_axes((1 - 1.1 / width_in, 0.25, 0.15 / width_in, 0.5)))
    return figure, list(row)


def patient_heatmaps(
    heatmaps: Heatmaps, shown: Sequence[int], labels: Sequence[str], background: FloatArray, is_risk: bool
) -> Figure:
    """Draw the heatmaps at the positions `shown`, side by side on one colour scale."""
    heat = _heat(heatmaps.values[list(shown)])
    limit = float(np.abs(heat).max())
    scale = ColourScale("Log-odds per 40 ms", -limit, limit, "RdBu_r")
    figure, row = _heatmap_axes(len(shown), scale)
    for axes, own, index in zip(row, heat, shown, strict=True):
        _draw_beat(axes, own, scale, heatmaps.beats[index], background)
        figures = f"probability {expit(heatmaps.log_odds[index]):.2f}" + ("" if is_risk else " (not a risk)")
        axes.set_title(literal(f"{labels[index][:40]}\n{figures}"), fontsize=10, y=1)
    return figure


def mean_heatmap(heatmaps: Heatmaps, background: FloatArray) -> Figure:
    heat = np.abs(_heat(heatmaps.values)).mean(axis=0)
    scale = ColourScale("Mean absolute log-odds per 40 ms", 0, float(heat.max()) * 1.3, "Oranges")
    figure, (axes,) = _heatmap_axes(1, scale)
    _draw_beat(axes, heat, scale, np.median(heatmaps.beats, axis=0), background)
    return figure
