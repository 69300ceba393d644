"""The layout manager's stand-in. Slicer's own layout logic, slice logic and displayable managers draw off screen."""

import os
import sys
from dataclasses import dataclass, field
from xml.etree import ElementTree

if sys.platform == "linux":
    os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkEGLRenderWindow")

import numpy as np
import slicer
import vtk
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont
from vtkmodules.util.numpy_support import vtk_to_numpy

from CardiacEPCore.scene.host import nodes_of
from CardiacEPCore.scene.views.layouts import layout_node, register_layouts, take_wanted_layout, view_node
from host.plots import draw_chart
from support.looking import legend_titles

SIZE = (1300, 900)
"""The views' area beside the module panel, on a full HD screen."""

_MANAGERS = {
    "ThreeD": "Camera View Model OrientationMarker Markups Segmentations3D ColorLegend",
    "Slice": "ModelSlice Markups Segmentations2D ColorLegend",
}
_SHAPES = ("vtkMRMLModelNode", "vtkMRMLMarkupsNode", "vtkMRMLSegmentationNode")


@dataclass
class Screen:
    """What a person would see."""

    image: Image.Image
    views: dict = field(default_factory=dict)
    """Each view's box in the image, by its layout name."""
    shapes: list = field(default_factory=list)
    """The nodes that show in the first 3D view."""
    legends: dict = field(default_factory=dict)
    """The titles of the legends that each view draws, if any."""
    scans: dict = field(default_factory=dict)
    """Each slice view's volume."""
    charts: list = field(default_factory=list)
    tables: list = field(default_factory=list)
    span: float = 0.0
    """How much of the first 3D view's width or height the subject takes."""
    cut_off: bool = False
    """Whether the subject runs over that view's edge."""
    covered: float = 0.0
    """The share of the subject's pixels that other shapes, labels and handles change."""

    @property
    def legend_count(self):
        return sum(map(len, self.legends.values()))


def _boxes(element, box):
    """Yield each view of a layout's description with its place."""
    if element.tag == "view":
        yield element.get("class"), element.get("singletontag"), box
        return
    items = element.findall("item")
    ends = np.cumsum([0, *(float(item.get("splitSize", 1)) for item in items)])
    axis = int(element.get("type") == "vertical")
    edges = (box[axis] + ends / ends[-1] * (box[axis + 2] - box[axis])).astype(int).tolist()
    for item, start, stop in zip(items, edges, edges[1:], strict=False):
        part = list(box)
        part[axis], part[axis + 2] = start, stop
        yield from _boxes(item[0], tuple(part))


def capture(window):
    window.Render()
    pixels = vtk.vtkUnsignedCharArray()
    width, height = window.GetSize()
    window.GetPixelData(0, 0, width - 1, height - 1, 0, pixels, 0)
    return vtk_to_numpy(pixels).reshape(height, width, 3)[::-1].copy()


class _View:
    """One render window with the displayable managers of a 3D or slice view."""

    def __init__(self, scene, node, kind, size):
        self.window, self.renderer = vtk.vtkRenderWindow(), vtk.vtkRenderer()
        self.window.SetOffScreenRendering(True)
        self.window.SetMultiSamples(0)
        self.window.SetSize(*size)
        self.window.AddRenderer(self.renderer)
        self.interactor = vtk.vtkGenericRenderWindowInteractor()
        self.interactor.SetRenderWindow(self.window)
        factory = getattr(slicer, f"vtkMRML{kind}ViewDisplayableManagerFactory").GetInstance()
        factory.SetMRMLApplicationLogic(scene.kept_alive[0])
        for name in _MANAGERS[kind].split():
            stem, suffix = (name[:-2], name[-2:]) if name.endswith(("2D", "3D")) else (name, "")
            if not factory.IsDisplayableManagerRegistered(manager := f"vtkMRML{stem}DisplayableManager{suffix}"):
                factory.RegisterDisplayableManager(manager)
        self.group = factory.InstantiateDisplayableManagers(self.renderer)
        self.group.UnRegister(None)
        self.group.SetMRMLDisplayableNode(node)

    def catch_up(self, scene):
        """Behave as a view that was there all along, and heard of each legend as it was added."""
        self.legend_nodes = nodes_of(scene, "vtkMRMLColorLegendDisplayNode")
        for legend in self.legend_nodes:
            scene.InvokeEvent(scene.NodeAddedEvent, legend)
            legend.Modified()
        return self

    def close(self):
        self.group.SetMRMLDisplayableNode(None)
        self.window.Finalize()


class LiveViews:
    """3D views that last while scenes are closed and opened, and know only what the desktop's would.

    `render` makes its views anew, and so sees nothing of what a view keeps or has missed.
    """

    def __init__(self, scene):
        self._scene, self._views = scene, {}
        self._tag = scene.AddObserver(scene.EndBatchProcessEvent, self._add_views)
        self._add_views()

    def _add_views(self, *_):
        for node in nodes_of(self._scene, "vtkMRMLViewNode"):
            if node.GetLayoutName() not in self._views:
                self._views[node.GetLayoutName()] = _View(self._scene, node, "ThreeD", (300, 200))

    def window(self, name):
        return self._views[name].window

    def close(self):
        self._scene.RemoveObserver(self._tag)
        for view in self._views.values():
            view.close()


def _showing(scene, view):
    def shows(node):
        displays = filter(None, map(node.GetNthDisplayNode, range(node.GetNumberOfDisplayNodes())))
        own = [display for display in displays if not display.IsA("vtkMRMLColorLegendDisplayNode")]
        return any(display.GetVisibility(view.GetID()) and display.GetVisibility3D() for display in own)

    def has_surface(node):
        return node.GetSegmentation().ContainsRepresentation("Closed surface")

    shapes = [node for kind in _SHAPES for node in nodes_of(scene, kind) if shows(node)]
    return [node for node in shapes if not node.IsA("vtkMRMLSegmentationNode") or has_surface(node)]


def _without(view, nodes):
    displays = [node.GetNthDisplayNode(i) for node in nodes for i in range(node.GetNumberOfDisplayNodes())]
    displays = [display for display in displays if display and display.GetVisibility3D()]
    for display in displays:
        display.SetVisibility3D(False)
    pixels = capture(view.window)
    for display in displays:
        display.SetVisibility3D(True)
    return pixels.astype(int)


def _measure(screen, view, subject):
    legends = [legend for legend in view.legend_nodes if legend.GetVisibility()]
    for legend in legends:
        legend.SetVisibility(False)
    pixels = capture(view.window)
    alone = _without(view, [node for node in screen.shapes if node not in subject])
    own = np.abs(alone - _without(view, screen.shapes)).max(axis=2) > 6
    for legend in legends:
        legend.SetVisibility(True)
    if own.any():
        rows, columns = np.flatnonzero(own.any(axis=1)), np.flatnonzero(own.any(axis=0))
        screen.span = max(np.ptp(rows) / own.shape[0], np.ptp(columns) / own.shape[1])
        screen.cut_off = bool(own[[0, -1]].any() or own[:, [0, -1]].any())
        screen.covered = float((np.abs(alone - pixels).max(axis=2) > 40)[own].mean())


def _draw_3d(scene, name, size, screen, subject):
    node = view_node(scene, "vtkMRMLViewNode", name)
    view = _View(scene, node, "ThreeD", size).catch_up(scene)
    view.renderer.SetUseDepthPeeling(node.GetUseDepthPeeling())
    view.renderer.ResetCameraClippingRange()
    pixels = capture(view.window)
    if titles := legend_titles(view.window):
        screen.legends[name] = titles
    if name == "1":
        screen.shapes = _showing(scene, node)
        _measure(screen, view, subject or screen.shapes)
    view.close()
    return pixels


def _draw_slice(scene, name, size, screen):
    node, logic = view_node(scene, "vtkMRMLSliceNode", name), slicer.vtkMRMLSliceLogic()
    before = set(nodes_of(scene))
    logic.SetMRMLApplicationLogic(scene.kept_alive[0])
    logic.SetMRMLScene(scene)
    logic.SetSliceNode(node)
    logic.ResizeSliceNode(*size)
    view = _View(scene, node, "Slice", size).catch_up(scene)
    screen.scans[name] = logic.GetBackgroundLayer().GetVolumeNode()
    if logic.GetImageDataConnection() is not None:
        mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
        mapper.SetColorWindow(255)
        mapper.SetColorLevel(127.5)
        mapper.SetInputConnection(logic.GetImageDataConnection())
        actor.SetMapper(mapper)
        actor.GetProperty().SetDisplayLocationToBackground()
        props = list(view.renderer.GetViewProps())
        view.renderer.RemoveAllViewProps()
        for prop in (actor, *props):
            view.renderer.AddViewProp(prop)
    pixels = capture(view.window)
    if titles := legend_titles(view.window):
        screen.legends[name] = titles
    view.close()
    logic.SetMRMLScene(None)
    for added in set(nodes_of(scene)) - before:
        if added.GetScene() and not added.GetSingletonTag():
            scene.RemoveNode(added)
    return pixels


def _draw_table(node, size):
    """Qt draws the real one; this shows what it would hold."""
    image, font = Image.new("RGB", size, "white"), ImageFont.truetype(findfont("DejaVu Sans"), 12)
    pen, left = ImageDraw.Draw(image), 0
    for column in range(node.GetNumberOfColumns() if node else 0):
        name = node.GetColumnName(column)
        cells = [node.GetCellText(row, column) for row in range(min(node.GetNumberOfRows(), size[1] // 22))]
        cells = [node.GetColumnTitle(name) or name, *cells]
        width = max(pen.textlength(cell, font) for cell in cells) + 16
        for row, cell in enumerate(cells):
            pen.rectangle((left, 22 * row, left + width, 22 * row + 22), "white" if row else "#ececec", "#d0d0d0")
            pen.text((left + 8, 22 * row + 4), cell, "black", font)
        left += width
    return np.asarray(image)


def render(scene, path=None, subject=(), size=SIZE):
    """Draw the scene's layout, save it as a PNG if a path is given, and measure it.

    `subject` is the nodes whose span and cover are measured; otherwise all that show.
    """
    register_layouts(scene)
    take_wanted_layout(scene)
    layout = layout_node(scene)
    description = layout.IsLayoutDescription(layout.GetViewArrangement()) and layout.GetLayoutDescription(
        layout.GetViewArrangement()
    )
    assert description, "no workspace has been shown"
    screen = Screen(Image.new("RGB", size, "#888888"))
    for kind, name, box in _boxes(ElementTree.fromstring(description), (0, 0, *size)):
        screen.views[name], inner = box, (box[2] - box[0] - 2, box[3] - box[1] - 2)
        if kind == "vtkMRMLViewNode":
            pixels = _draw_3d(scene, name, inner, screen, list(subject))
        elif kind == "vtkMRMLSliceNode":
            pixels = _draw_slice(scene, name, inner, screen)
        elif kind == "vtkMRMLPlotViewNode":
            screen.charts.append(view_node(scene, kind, name).GetPlotChartNode())
            window = draw_chart(screen.charts[-1], inner)
            pixels = capture(window.GetRenderWindow())
            window.GetRenderWindow().Finalize()
        else:
            screen.tables.append(view_node(scene, kind, name).GetTableNode())
            pixels = _draw_table(screen.tables[-1], inner)
        screen.image.paste(Image.fromarray(pixels), (box[0] + 1, box[1] + 1))
    if path is not None:
        screen.image.save(path)
    return screen
