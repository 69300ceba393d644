"""Pictures of the unfolded atrium."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from scipy.spatial import KDTree

from CardiacEPCore.anatomy import APPENDAGE, REGIONS
from CardiacEPCore.arrays import AnyArray, FloatArray
from CardiacEPCore.colours import ColourScale
from CardiacEPCore.progress import in_worker
from CardiacEPCore.report.figures import PAGE_WIDTH_IN, add_colour_bar, literal, make_figure
from CardiacEPCore.report.raster import rasterise
from CardiacEPSuiteLib.gaps.search import Gap
from CardiacEPSuiteLib.unfolding import UnfoldedMap

TAG_COLOUR, GAP_COLOUR = "#7a0019", "#00e5ff"
_PIXELS = 1000
"""Across a disc: enough for print at 300 dpi."""
_BORDER_ROUNDS = 3
_HALO = [withStroke(linewidth=2, foreground="white")]


@in_worker
def unfolded_figure(
    unfolded: UnfoldedMap,
    maps: Sequence[tuple[AnyArray, ColourScale]],
    tags: FloatArray | None = None,
    gaps: Sequence[Gap] = (),
) -> Figure:
    """Draw a disc for each quantity, given per vertex of the surface that was unfolded, with tags and gaps on each."""
    columns = min(len(maps), 2)
    rows, width = -(-len(maps) // columns), PAGE_WIDTH_IN / 2
    figure = make_figure(0.82 * width * rows, width * columns, layout=None)
    disc = rasterise((unfolded.flat.vertices + 1) * _PIXELS / 2 - 0.5, unfolded.flat.faces, _PIXELS)
    outline = _outline(unfolded)
    for number, (values, scale) in enumerate(maps):
        row, column = divmod(number, columns)
        left, bottom = column / columns, 1 - (row + 1) / rows
        axes = figure.add_axes((left, bottom, 0.8 / columns, 1 / rows), aspect="equal")
        axes.set(xlim=(-1.03, 1.03), ylim=(-1.12, 1.03))
        axes.set_axis_off()
        image = np.full((_PIXELS**2, 3), 255, np.uint8)
        image[disc.pixels] = 255 * scale.rgb(
            (disc.nearest if scale.names else disc.interpolate)(unfolded.carry(values))
        )
        axes.imshow(image.reshape(_PIXELS, _PIXELS, 3), origin="lower", extent=(-1, 1, -1, 1))
        for colour, line_width in (("white", 1.2), ("#333333", 0.5)):
            axes.add_collection(LineCollection(outline, colors=colour, linewidths=line_width, capstyle="round"))
        _name_parts(axes, unfolded)
        if tags is not None:
            axes.plot(*unfolded.locate(tags).T, "o", markersize=3, color=TAG_COLOUR, mec="white", mew=0.4)
        for gap in gaps:
            axes.plot(*unfolded.locate(gap.path).T, color=GAP_COLOUR, linewidth=3)
            _write(axes, unfolded.locate(gap.centre)[0], f"  {gap.length_mm:.0f} mm", weight="bold", ha="left")
        bar = figure.add_axes((left + 0.81 / columns, bottom + 0.2 / rows, 0.03 / columns, 0.65 / rows))
        add_colour_bar(figure, scale, cax=bar)
    return figure


def _write(axes: Any, place: FloatArray, text: str, ha: str = "center", **style: str) -> None:
    if np.isfinite(place).all():
        axes.text(*place, literal(text), fontsize=7, ha=ha, va="center", path_effects=_HALO, **style)


def _outline(unfolded: UnfoldedMap) -> list[FloatArray]:
    """Return the rims and the regions' borders as lines on the map."""
    flat = unfolded.flat
    points, neighbours = flat.vertices[:, :2], flat.incidence @ flat.incidence.T
    shares = (unfolded.regions[:, None] == np.arange(1, len(REGIONS) + 1)).astype(float)
    for _ in range(_BORDER_ROUNDS):
        shares = neighbours @ shares / neighbours.sum(axis=1)[:, None]
    sides = np.stack([flat.faces, np.roll(flat.faces, 1, axis=1)], axis=2)
    regions = shares.argmax(axis=1)[sides]
    parted = regions[..., 0] != regions[..., 1]
    crossed = parted & (parted.sum(axis=1) == 2)[:, None]
    (start, stop), (own, other) = sides[crossed].T, regions[crossed].T
    lead, deficit = shares[start, own] - shares[start, other], shares[stop, other] - shares[stop, own]
    crossings = points[start] + (lead / (lead + deficit + 1e-12))[:, None] * (points[stop] - points[start])
    return [*crossings.reshape(-1, 2, 2), *points[flat.boundary_edges]]


def _name_parts(axes: Any, unfolded: UnfoldedMap) -> None:
    points, regions = unfolded.flat.vertices[:, :2], unfolded.regions
    for number, name in enumerate(REGIONS, 1):
        own = points[regions == number]
        if len(own):
            others = np.vstack([points[regions != number], points[unfolded.flat.boundary_edges[:, 0]]])
            _write(axes, own[KDTree(others).query(own)[0].argmax()], name.removesuffix(" wall"), style="italic")
    for name, place in unfolded.ostia.items():
        _write(axes, place, "LAA" if name == APPENDAGE else name)
    _write(axes, np.array([0, -1.06]), "edge: mitral annulus")
