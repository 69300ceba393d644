"""Pictures of grids in atrial coordinates, such as a cohort's mean maps."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.patheffects import withStroke
from scipy import ndimage

from CardiacEPCore.anatomy.coordinates import OSTIA, grid_cells
from CardiacEPCore.anatomy.cuts import APPENDAGE
from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.colours import ColourScale
from CardiacEPCore.report.figures import PAGE_WIDTH_IN, add_colour_bar, literal, make_figure

_WALLS = {
    "posterior": (0.42, 0.47),
    "roof": (0.43, 0.63),
    "anterior": (0.56, 0.83),
    "septum": (0.84, 0.5),
    "floor": (0.45, 0.18),
    "lateral": (0.1, 0.5),
}
_MAX_COLUMNS, _PANEL_IN, _BAR_IN = 3, 4.0, 0.9
_LINE = {"edgecolor": "#333333", "linewidth": 0.7}


def coordinate_figure(grids: Mapping[str, FloatArray], scale: ColourScale) -> Figure:
    """Draw `coordinate_grid`s side by side under their titles, with the landmarks and one legend. NaN is grey."""
    columns = min(len(grids), _MAX_COLUMNS)
    rows, panel_in = -(-len(grids) // columns), min(_PANEL_IN, (PAGE_WIDTH_IN - _BAR_IN) / columns)
    figure = make_figure(rows * (panel_in + 0.4), columns * panel_in + _BAR_IN)
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    for axes in panels:
        axes.set_axis_off()
    for axes, (title, grid) in zip(panels, grids.items(), strict=False):
        axes.set_title(literal(title), fontsize=10, y=1)
        _draw(axes, grid, scale)
    add_colour_bar(figure, scale, ax=panels.tolist(), shrink=0.7 / rows)
    return figure


def _draw(axes: Any, grid: FloatArray, scale: ColourScale) -> None:
    # Cells off the wall take their neighbours' colour, so that the wall ends at its outline and not in steps.
    nearest = ndimage.distance_transform_edt(~grid_cells(len(grid))[1], return_distances=False, return_indices=True)
    image = axes.imshow(scale.rgb(grid[tuple(nearest)]), origin="lower", extent=(0, 1, 0, 1), interpolation="nearest")
    image.set_clip_path(axes.add_patch(Circle((0.5, 0.5), 0.5, fill=False, **_LINE)))
    text = {
        "fontsize": 7,
        "ha": "center",
        "va": "center",
        "path_effects": [withStroke(linewidth=2, foreground="white")],
    }
    for name, (*centre, radius) in OSTIA.items():
        axes.add_patch(Circle((centre[0], centre[1]), radius, facecolor="white", **_LINE))
        axes.text(*centre, "LAA" if name == APPENDAGE else name, **text)
    for name, place in _WALLS.items():
        axes.text(*place, name, style="italic", **text)
    axes.text(0.5, -0.035, "edge: mitral annulus", **text)
    axes.set(xlim=(-0.01, 1.01), ylim=(-0.07, 1.01))
