"""Pictures of surfaces, in the views that clinicians name."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patheffects import withStroke

from CardiacEPCore.arrays import AnyArray, BoolArray, FloatArray
from CardiacEPCore.colours import TISSUE, ColourScale
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.viewpoints import VIEWS, View, view_axes
from CardiacEPCore.progress import in_worker
from CardiacEPCore.report.figures import PAGE_WIDTH_IN, add_colour_bar, literal, make_figure
from CardiacEPCore.report.raster import rasterise

_DEPTH_PIXELS = 160
_GRAZING = 0.15
_LABEL_POINTS = 9
_LEGEND_COLUMNS = 4
_LARGEST_PANEL_IN, _TITLE_IN = 4.6, 0.25
_SEEN_WITHIN = 0.06
"""A point this far behind the surface, as a share of the picture's half width, still shows."""


@dataclass(frozen=True)
class Layer:
    """A surface in one colour, or coloured by per-vertex values (NaN is grey) with optional contour lines."""

    surface: Surface
    values: FloatArray | None = None
    scale: ColourScale | None = None
    contour_step: float | None = None
    colour: str = TISSUE
    opacity: float = 1.0


@dataclass(frozen=True)
class Marks:
    """Points with a matplotlib marker, or with `marker=""` a line through them. Opaque layers hide them."""

    points: FloatArray
    label: str = ""
    colour: str = "black"
    marker: str = "o"
    size: float = 3.0
    texts: Sequence[str] = ()
    always_seen: bool = False


@dataclass(frozen=True)
class _Camera:
    axes: FloatArray
    centre: FloatArray
    half_width: float

    def project(self, points: FloatArray) -> FloatArray:
        """Return coordinates that run from -1 to 1 across the picture."""
        return (np.reshape(points, (-1, 3)) - self.centre) @ self.axes.T / self.half_width

    def pixels(self, points: FloatArray, size: int) -> FloatArray:
        return (self.project(points) + 1) * size / 2 - 0.5


def _contours(levels: FloatArray, size: int) -> BoolArray:
    """Flag pixels where the level changes; the line is as thick in print as on the screen."""
    image, step = levels.reshape(size, size), max(size // 450, 1)
    edge = np.zeros((size, size), bool)
    edge[step:] = np.abs(image[step:] - image[:-step]) > 0
    edge[:, step:] |= np.abs(image[:, step:] - image[:, :-step]) > 0
    return edge.ravel()


def _render(layers: Sequence[Layer], camera: _Camera, size: int) -> AnyArray:
    image, depth = np.ones((size * size, 3), np.float32), np.full(size * size, -np.inf)
    for layer in sorted(layers, key=lambda layer: -layer.opacity):
        found = rasterise(camera.pixels(layer.surface.vertices, size), layer.surface.faces, size)
        colours = np.tile(to_rgb(layer.colour), (len(found.pixels), 1))
        if layer.values is not None and layer.scale is not None:
            values = found.nearest(layer.values) if layer.scale.names else found.interpolate(layer.values)
            colours = layer.scale.rgb(values)
            if layer.contour_step:
                levels = np.full(size * size, np.nan)
                levels[found.pixels] = np.floor(values / layer.contour_step)
                colours[_contours(levels, size)[found.pixels]] *= 0.45
        facing = found.interpolate(layer.surface.vertex_normals @ camera.axes[2])
        # The far wall, seen through the valve, must not be taken for the near one.
        inside = facing * np.sign(facing.sum()) < -_GRAZING
        colours *= ((0.55 + 0.45 * np.abs(facing)) * np.where(inside, 0.45, 1))[:, None]
        front = found.depth > depth[found.pixels]
        pixels = found.pixels[front]
        image[pixels] += layer.opacity * (colours[front] - image[pixels])
        if layer.opacity == 1:
            depth[pixels] = found.depth[front]
    return (255 * image.reshape(size, size, 3).clip(0, 1)).astype(np.uint8)


class _Rendering(AxesImage):
    """Rasterises when drawn, at the resolution of the file being written."""

    def __init__(self, axes: Any, layers: Sequence[Layer], camera: _Camera) -> None:
        super().__init__(axes, origin="lower", extent=(-1, 1, -1, 1), interpolation="nearest")
        self.set_data(np.ones((1, 1, 3)))
        self._scene = (layers, camera)

    def draw(self, renderer: Any) -> None:
        size = round(self.axes.bbox.width * renderer.get_image_magnification())
        self.set_data(_render(*self._scene, size))
        super().draw(renderer)


def _draw_labels(axes: Any, labels: Sequence[tuple[str, float, float]]) -> None:
    """Put each label beside its point: whole, within the view, and clear of the others where there is room."""
    top = axes.get_ylim()[1]
    height = 2 * 1.3 * _LABEL_POINTS / 72 / (axes.get_position().width * axes.figure.get_figwidth())
    halo, taken = [withStroke(linewidth=2.5, foreground="white")], list[tuple[float, float, float]]()
    for text, x, y in labels:
        width = 0.47 * height * len(text)
        corners = [
            (np.clip(left, -1, 1 - width), np.clip(y + lines * height, -top, top - height))
            for lines in (0.2, -1.2, 1.2, -2.2, 2.2, -3.2)
            for left in (x + height / 3, x - height / 3 - width)
        ]
        free = (
            (left, bottom)
            for left, bottom in corners
            if all(abs(bottom - b) >= 0.95 * height or left >= a + w or a >= left + width for a, b, w in taken)
        )
        corner = next(free, corners[0])
        taken.append((*corner, width))
        axes.text(*corner, literal(text), fontsize=_LABEL_POINTS, va="bottom", path_effects=halo)


def _draw_marks(axes: Any, layers: Sequence[Layer], marks: Sequence[Marks], camera: _Camera) -> None:
    size, depth = _DEPTH_PIXELS, np.full(_DEPTH_PIXELS**2, -np.inf)
    for layer in layers:
        if layer.opacity == 1:
            found = rasterise(camera.pixels(layer.surface.vertices, size), layer.surface.faces, size)
            np.maximum.at(depth, found.pixels, found.depth)
    labels: list[tuple[str, float, float]] = []
    for mark in marks:
        at = camera.pixels(mark.points, size)
        columns, rows = np.nan_to_num(at[:, :2]).round().clip(0, size - 1).astype(int).T
        seen = mark.always_seen | (at[:, 2] + _SEEN_WITHIN * size / 2 >= depth[rows * size + columns])
        x, y = np.where(seen[:, None], camera.project(mark.points)[:, :2], np.nan).T
        style: dict[str, Any] = {"linewidth": mark.size}
        if mark.marker:
            edge = mark.colour if mark.marker in "x+." else "white" if sum(to_rgb(mark.colour)) < 1 else "black"
            style = {"linestyle": "", "marker": mark.marker, "ms": mark.size, "mec": edge, "mew": mark.size / 10 + 0.2}
        axes.plot(x, y, color=mark.colour, label=literal(mark.label), **style)
        labels += [label for label in zip(mark.texts, x, y, strict=False) if label[0] and np.isfinite(label[1])]
    _draw_labels(axes, labels)


@in_worker
def surface_figure(
    layers: Sequence[Layer],
    marks: Sequence[Marks] = (),
    views: Mapping[str, View] = VIEWS,
    body_axes: FloatArray | None = None,
) -> Figure:
    """Draw the layers from each view, with one legend.

    `body_axes` has the patient's right, anterior and superior as rows, where those are not the RAS axes.
    """
    scale = next((layer.scale for layer in layers if layer.scale is not None and layer.values is not None), None)
    bar_in = 0.0 if scale is None else 0.5 + 0.075 * max(map(len, scale.names), default=6)
    columns = len(views) if len(views) <= 3 else math.ceil(len(views) / 2)
    rows = math.ceil(len(views) / columns)
    shown = [layer.surface.vertices[layer.surface.used] for layer in layers]
    everything = np.concatenate([*shown, *(np.reshape(mark.points, (-1, 3)) for mark in marks if mark.texts)])
    everything = everything[np.isfinite(everything).all(axis=1)]
    rotations = [view_axes(view, body_axes) for view in views.values()]
    turned = [everything @ rotation.T for rotation in rotations]
    extents = np.max([np.ptp(points[:, :2], axis=0) for points in turned], axis=0)
    half_width = 0.53 * extents.max() or 1.0
    top = float(np.clip(0.55 * extents[1] / half_width, 0.5, 1))
    panel_in = min((PAGE_WIDTH_IN - bar_in) / columns, _LARGEST_PANEL_IN)
    row_in = top * panel_in + _TITLE_IN
    legend_in = 0.1 + 0.2 * math.ceil(sum(bool(mark.label) for mark in marks) / _LEGEND_COLUMNS)
    width, height = columns * panel_in + bar_in, rows * row_in + legend_in
    figure = make_figure(height, width, layout=None)
    for index, (name, rotation, points) in enumerate(zip(views, rotations, turned, strict=True)):
        camera = _Camera(rotation, (points.min(axis=0) + points.max(axis=0)) / 2 @ rotation, half_width)
        row, column = divmod(index, columns)
        place = np.array([column * panel_in, height - (row + 1) * row_in, panel_in, top * panel_in])
        axes = figure.add_axes(place / (width, height, width, height))
        axes.add_image(_Rendering(axes, layers, camera)).set_clip_path(axes.patch)
        axes.set(xlim=(-1, 1), ylim=(-top, top))
        if marks:
            _draw_marks(axes, layers, marks, camera)
        axes.set_axis_off()
        # Without `y`, matplotlib would lay out the hidden ticks to find the title's place.
        axes.set_title(literal(name), fontsize=10, pad=2, y=1)
    if any(mark.label for mark in marks):
        handles, texts = axes.get_legend_handles_labels()
        figure.legend(handles, texts, loc="lower center", ncols=_LEGEND_COLUMNS, frameon=False, fontsize=9)
    if scale is not None:
        tall = min(0.4 * len(scale.names) or 3.2, rows * row_in - 0.4)
        place = np.array([width - bar_in + 0.08, (height + legend_in - tall) / 2, 0.14, tall])
        add_colour_bar(figure, scale, cax=figure.add_axes(place / (width, height, width, height)))
    return figure
