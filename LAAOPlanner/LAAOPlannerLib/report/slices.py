"""Pictures of planes through the heart: reformats, TEE planes and fluoroscopy."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle, Wedge
from matplotlib.patheffects import withStroke

from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.report.figures import PAGE_WIDTH_IN, make_figure
from LAAOPlannerLib.device.sizing import PLANES
from LAAOPlannerLib.imaging.c_arm import view_name
from LAAOPlannerLib.imaging.fluoroscopy import FIELD_MM
from LAAOPlannerLib.imaging.reformats import CT_WINDOW_HU, Reformat, reformats
from LAAOPlannerLib.scene.appendage_nodes import COLOURS
from LAAOPlannerLib.scene.results import AppendageResult

_REFORMAT_MM, _TEE_MM, _SECTOR_DEG = 70.0, 120.0, 45.0
_MEASURE, _DEVICE, _WALL = COLOURS["fossa"], "#1e90ff", "#ff6b81"


def _panels(rows: int, columns: int, width_in: float = PAGE_WIDTH_IN) -> tuple[Figure, Any]:
    side, title = width_in / columns, 0.28
    height = rows * (side + title)
    figure = make_figure(height, width_in, layout=None)
    figure.subplots_adjust(0.003, 0.003, 0.997, 1 - title / height, 0.02, title / side)
    panels = figure.subplots(rows, columns, squeeze=False)
    for axes in panels.flat:
        axes.set_axis_off()
    return figure, panels


def _draw_plane(axes: Any, result: AppendageResult, plane: Reformat, width_mm: float, title: str) -> None:
    """Draw the CT, or else the blood pool, with the segmented wall."""
    ct, half = result.ct, width_mm / 2
    # The distance to the wall is grey within the blood, and black from half a millimetre outside.
    low, high = (-0.5, 1.5) if ct is None else CT_WINDOW_HU
    image = (
        plane.image(ct, width_mm, width_mm / 280)
        if ct
        else plane.image(result.blood()[0].distances, width_mm, 0.5).clip(max=0.5)
    )
    axes.imshow(image, "gray", vmin=low, vmax=high, origin="lower", extent=(-half, half) * 2, interpolation="bilinear")
    axes.add_collection(LineCollection(plane.cut(result.wall), colors=_WALL, linewidths=0.6))
    axes.set(xlim=(-half, half), ylim=(-half, half))
    axes.set_title(title, fontsize=9, y=1, pad=3)


def _draw_device(axes: Any, plane: Reformat, device: Surface | None) -> None:
    if device is not None:
        axes.add_collection(LineCollection(plane.cut(device), colors=_DEVICE, linewidths=1.5))


def _draw_measure(axes: Any, ends: FloatArray) -> None:
    """Draw a line, with its length beside its upper or right end."""
    low, high = sorted(ends, key=lambda end: end[0] + 1.5 * end[1])
    across = abs(high[0] - low[0]) > abs(high[1] - low[1])
    axes.plot(*np.transpose([low, high]), "-", color=_MEASURE, lw=1.2)
    axes.annotate(
        f"{np.linalg.norm(high - low):.1f} mm",
        high,
        (4, -3) if across else (0, 5),
        textcoords="offset points",
        ha="left" if across else "center",
        color=_MEASURE,
        fontsize=9,
        path_effects=[withStroke(linewidth=2.5, foreground="black")],
    )


def reformat_planes(result: AppendageResult) -> dict[str, str]:
    """Return the planes that get a row, with their titles. A landing zone on the ostium shares its row."""
    sections = {name: section for name in PLANES if (section := result.section(name))}
    rows: dict[str, str] = {}
    for name, section in sections.items():
        same = [other for other in rows if np.allclose(sections[other].centre, section.centre, atol=0.01)]
        if same:
            rows[same[0]] += f", {name.capitalize()} zone"
        else:
            rows[name] = "Ostium" if name == "ostium" else f"{name.capitalize()} zone"
    return rows


def reformats_figure(result: AppendageResult) -> Figure:
    rows, sizing = reformat_planes(result), result.sizing()
    figure, panels = _panels(len(rows), 3)
    for (name, title), row in zip(rows.items(), panels, strict=True):
        section = sizing.zones[name].section
        for index, (axes, (kind, plane)) in enumerate(zip(row, reformats(section).items(), strict=True)):
            _draw_plane(axes, result, plane, _REFORMAT_MM, kind if index else f"{title}: en face")
            if index:
                _draw_measure(axes, plane.project(plane.chord(section)))
                continue
            axes.add_collection(LineCollection(plane.project(section.outline), colors=COLOURS[name], linewidths=2))
            for ends in (section.largest_ends, section.smallest_ends):
                _draw_measure(axes, plane.project(ends))
            derived = f"Perimeter-derived {section.diameters()['perimeter_derived']:.1f} mm"
            box = {"facecolor": "black", "alpha": 0.6, "linewidth": 0}
            axes.text(0.03, 0.03, derived, color="white", fontsize=9, transform=axes.transAxes, bbox=box)
    return figure


def tee_figure(result: AppendageResult) -> Figure:
    tee, section, device = result.tee(), result.section(), result.device_surface()
    assert tee is not None and section is not None
    figure, panels = _panels(2, 2, 0.8 * PAGE_WIDTH_IN)
    for axes, (angle, plane) in zip(panels.flat, tee[1].items(), strict=True):
        _draw_plane(axes, result, plane, _TEE_MM, f"TEE {angle}°")
        _draw_device(axes, plane, device)
        probe = plane.project(tee[0])
        sector = Wedge(probe, probe[1] + 45, 270 - _SECTOR_DEG, 270 + _SECTOR_DEG, transform=axes.transData)
        for artist in (*axes.images, *axes.collections):
            artist.set_clip_path(sector)
        axes.add_artist(Rectangle((0, 0), 1, 1, transform=axes.transAxes, color="#16181c", zorder=-1))
        axes.set(xlim=(-55, 55), ylim=(-48, 62))
        _draw_measure(axes, plane.project(plane.chord(section)))
    return figure


def fluoroscopy_figure(result: AppendageResult, catheter: Surface | None) -> Figure:
    view, plane, half = result.c_arm_view(), result.c_arm_plane(), FIELD_MM / 2
    assert view is not None
    figure, [[axes]] = _panels(1, 1, 0.62 * PAGE_WIDTH_IN)
    axes.imshow(
        result.fluoroscopy(catheter).array[0], "gray", vmin=0, vmax=1.1, origin="lower", extent=(-half, half) * 2
    )
    axes.add_collection(
        LineCollection(plane.project(result.sizing().zones["ostium"].section.outline), colors=COLOURS["ostium"])
    )
    axes.plot([-half + 5, -half + 25], [-half + 5] * 2, color="black", lw=2)
    axes.text(-half + 15, -half + 7, "20 mm", ha="center", fontsize=9)
    axes.set_title(view_name(*view), fontsize=10, y=1, pad=3)
    return figure
