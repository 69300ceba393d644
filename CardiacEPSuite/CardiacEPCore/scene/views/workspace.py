"""A workspace says what the views show for one result. `show` makes it so, and leaves the user's changes alone."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer

from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.geometry.viewpoints import VIEWS, View, view_axes
from CardiacEPCore.scene.host import Node, Scene, nodes_of, views_paused
from CardiacEPCore.scene.loading import LOADED
from CardiacEPCore.scene.result import ROLE, Result
from CardiacEPCore.scene.views import cameras
from CardiacEPCore.scene.views.layouts import LINKED_VIEWS, SLICE_VIEWS, Layout, arrange, layout_node, view_node
from CardiacEPCore.scene.views.legends import fit_legend
from CardiacEPCore.scene.views.slices import SlicePlane, place_slice, show_scan
from CardiacEPCore.scene.views.visibility import is_managed, propose

__all__ = ["LINKED_VIEWS", "SlicePlane", "Workspace", "look_from", "show"]

BACKGROUND = (0.10, 0.12, 0.16), (0.22, 0.26, 0.33)
_SHAPES = ("vtkMRMLModelNode", "vtkMRMLMarkupsNode", "vtkMRMLSegmentationNode")
_LEGEND = "vtkMRMLColorLegendDisplayNode"
_SHOWN = "CardiacEP.Workspace"
_SLICE_MARGIN = 1.15
_MOVED = 0.35
"""A shape that has moved or grown by this share of its size is framed again."""


@dataclass(frozen=True, eq=False)
class Workspace:
    """The layout follows from what is given. A None among nodes is skipped."""

    shown: Sequence[Node | None] = ()
    """Models, markups and segmentations for the 3D view, the main one first. The suite's other shapes are hidden."""
    framed: Sequence[Node | None] = ()
    """What the camera and slices are fitted to, if not all that is shown."""
    view: str | View = "PA"
    """AP, PA, RAO or LAO; or degrees towards LAO and cranial."""
    body_axes: FloatArray | None = None
    """The patient's right, anterior and superior as rows, where those are not the RAS axes."""
    legend: Node | None = None
    """The model whose legend shows, if not the first of `shown` that has one."""
    scan: Node | None = None
    """A volume for the slice views."""
    overlay: Sequence[Node | None] = ()
    """Segmentations, or one label map, to draw on the slices only."""
    planes: Sequence[SlicePlane] = ()
    """Up to three slice views; otherwise axial, coronal and sagittal through what is framed."""
    charts: Sequence[Node | None] = ()
    """Up to twelve plot chart nodes."""
    table: Node | None = None
    linked: int = 1
    """Up to four 3D views that turn together. `display.show_only_in` gives each its own colouring and legend."""

    def __post_init__(self) -> None:
        for name in ("shown", "framed", "overlay", "charts"):
            object.__setattr__(self, name, [node for node in getattr(self, name) if node is not None])

    @property
    def layout(self) -> Layout:
        slices = (len(self.planes) or len(SLICE_VIEWS)) if self.scan else 0
        return Layout(self.linked if self.shown else 0, slices, len(self.charts), int(self.table is not None))

    @property
    def name(self) -> str:
        """A workspace is known by its main node, under which the user's camera and choices are kept."""
        return next((node.GetID() for node in (*self.shown, self.scan, *self.charts, self.table) if node), "")

    def points(self) -> FloatArray:
        return cameras.outline(self.framed or self.shown or self.overlay or filter(None, [self.scan]))


def show(scene: Scene, workspace: Workspace, *, arriving: bool = True, reset: bool = False) -> None:
    """Bring the views to a workspace.

    Without `arriving`, as after an edit, a layout, scan or chart that the user chose stays. The camera and slices move
    only for another workspace or another request, or with `reset`.
    """
    if workspace.name:
        with views_paused():
            _bring_views_to(scene, workspace, arriving=arriving, reset=reset)


def _bring_views_to(scene: Scene, workspace: Workspace, *, arriving: bool, reset: bool) -> None:
    record = layout_node(scene)
    before = {} if reset else json.loads(record.GetAttribute(_SHOWN) or "{}")
    contents = [node and node.GetID() for node in (workspace.scan, *workspace.charts, workspace.table)]
    now = before | {"name": workspace.name, "contents": [*workspace.layout, *contents]}
    entering = before.get("name") != workspace.name
    if arriving or entering or now["contents"] != before.get("contents"):
        _fill_views(scene, workspace)
    _show_shapes(scene, workspace, entering=entering)
    _stop_hidden_movies(scene)
    points = workspace.points()
    if workspace.shown and len(points):
        now |= _aim_cameras(scene, workspace, points, before)
    if workspace.scan and len(points):
        now["slices"] = [workspace.name, workspace.scan.GetID(), *(plane.signature() for plane in workspace.planes)]
        if now["slices"] != before.get("slices"):
            centre, size = _extent(points)
            usual = [SlicePlane(centre, size_mm=_SLICE_MARGIN * size)] * len(SLICE_VIEWS)
            for name, plane in zip(SLICE_VIEWS, workspace.planes or usual, strict=False):
                place_slice(scene, name, plane)
    record.SetAttribute(_SHOWN, json.dumps(now))


def look_from(scene: Scene, workspace: Workspace, view: str | View) -> None:
    """Turn to a standard view, with the result framed."""
    if workspace.shown and len(points := workspace.points()):
        axes = view_axes(VIEWS[view] if isinstance(view, str) else view, workspace.body_axes)
        for name in LINKED_VIEWS[: workspace.linked]:
            camera = view_node(scene, "vtkMRMLCameraNode", name)
            cameras.frame(camera, workspace.name, points, axes, workspace.layout.aspect)


def _extent(points: FloatArray) -> tuple[FloatArray, float]:
    return (points.min(axis=0) + points.max(axis=0)) / 2, max(float(np.ptp(points, axis=0).max()), 1.0)


def _aim_cameras(scene: Scene, workspace: Workspace, points: FloatArray, before: dict[str, Any]) -> dict[str, Any]:
    """Frame the result if it is new, or far from where it was. Return what to remember."""
    centre, size = _extent(points)
    framings, last = dict(before.get("framings", {})), before.get("camera")
    nodes = [view_node(scene, "vtkMRMLCameraNode", name) for name in LINKED_VIEWS[: workspace.linked]]
    if last not in (None, workspace.name):
        cameras.remember(nodes[0], last)
        cameras.recall(nodes[0], workspace.name)
    earlier, aspect = framings.get(workspace.name), workspace.layout.aspect
    if earlier is None or _has_moved(earlier, centre, size):
        look_from(scene, workspace, workspace.view)
        earlier = {"centre": centre.tolist(), "size": size}
    elif earlier["aspect"] != aspect:
        cameras.refit(nodes[0], workspace.name, points, aspect)
    framings[workspace.name] = earlier | {"aspect": aspect}
    if (last, before.get("linked")) != (workspace.name, workspace.linked):
        for other in nodes[1:]:
            cameras.copy_pose(nodes[0], other)
    for camera in nodes:
        # A shape may have come into view nearer or further than those that the camera was set for.
        camera.ResetClippingRange()
    return {"framings": framings, "camera": workspace.name, "linked": workspace.linked}


def _has_moved(earlier: dict[str, Any], centre: FloatArray, size: float) -> bool:
    change = max(float(np.linalg.norm(centre - earlier["centre"])), abs(size - earlier["size"]))
    return change > _MOVED * earlier["size"]


def _fill_views(scene: Scene, workspace: Workspace) -> None:
    arrange(scene, workspace.layout)
    for name in LINKED_VIEWS[: workspace.layout.three_d]:
        _style(view_node(scene, "vtkMRMLViewNode", name), workspace)
    if workspace.scan:
        labels = next((node for node in workspace.overlay if node and node.IsA("vtkMRMLVolumeNode")), None)
        show_scan(scene, workspace.scan, labels)
    for number, chart in enumerate(filter(None, workspace.charts), 1):
        view_node(scene, "vtkMRMLPlotViewNode", f"PlotView{number}").SetPlotChartNodeID(chart.GetID())
    if workspace.table:
        view_node(scene, "vtkMRMLTableViewNode", "TableView1").SetTableNodeID(workspace.table.GetID())


def _style(view: Node, workspace: Workspace) -> None:
    with slicer.util.NodeModify(view):
        view.SetLinkedControl(workspace.linked > 1)
        # The marker's letters are those of the RAS axes.
        upright = workspace.body_axes is None or np.allclose(workspace.body_axes, np.eye(3))
        view.SetOrientationMarkerType(view.OrientationMarkerTypeCube if upright else view.OrientationMarkerTypeNone)
        if view.GetAttribute(_SHOWN) is None:
            view.SetAttribute(_SHOWN, "1")
            view.SetOrientationMarkerSize(view.OrientationMarkerSizeSmall)
            view.SetBoxVisible(False)
            view.SetAxisLabelsVisible(False)
            view.SetBackgroundColor(BACKGROUND[0])
            view.SetBackgroundColor2(BACKGROUND[1])


def _displays(node: Node, *, legends: bool) -> list[Node]:
    displays = filter(None, map(node.GetNthDisplayNode, range(node.GetNumberOfDisplayNodes())))
    return [display for display in displays if bool(display.IsA(_LEGEND)) == legends]


def _suites_shapes(scene: Scene, declared: set[Node], *, entering: bool) -> list[Node]:
    """Return the shapes that the suite loaded, made, used or showed. Any other is the user's own.

    What was only loaded since this workspace was entered, such as a point being placed, is left until the next.
    """
    results = [Result(node) for node in nodes_of(scene, "vtkMRMLScriptedModuleNode") if node.GetAttribute(ROLE)]
    known = declared | {node for result in results for node in (*result.inputs().values(), *result.outputs().values())}
    shapes = [node for kind in _SHAPES for node in nodes_of(scene, kind) if node.GetDisplayNode()]
    known |= {node for node in shapes if entering and node.GetAttribute(LOADED)}
    return [node for node in shapes if node in known or is_managed(node.GetDisplayNode())]


def _show_shapes(scene: Scene, workspace: Workspace, *, entering: bool) -> None:
    shown = list(filter(None, workspace.shown))
    declared = {*shown, *filter(None, workspace.overlay)}
    for node in declared:
        node.CreateDefaultDisplayNodes()
    keyed = workspace.legend or next((node for node in shown if _displays(node, legends=True)), None)
    for node in _suites_shapes(scene, declared, entering=entering):
        first, *others = _displays(node, legends=False)
        if node.IsA("vtkMRMLSegmentationNode") and node in declared:
            _show_segmentation(node, in_3d=node in shown)
        visible = propose(first, node in declared, workspace.name)
        for display in others:
            display.SetVisibility(visible)
        for legend in _displays(node, legends=True):
            propose(legend, node is keyed, workspace.name)
            fit_legend(legend, workspace.layout.view_width)
            if not legend.GetNumberOfViewNodeIDs():
                legend.AddViewNodeID(view_node(scene, "vtkMRMLViewNode", LINKED_VIEWS[0]).GetID())


def _stop_hidden_movies(scene: Scene) -> None:
    """A movie would play on out of sight, and slow everything else."""
    for browser in nodes_of(scene, "vtkMRMLSequenceBrowserNode"):
        if browser.GetPlaybackActive() and browser.GetAttribute(LOADED):
            moving = browser.GetProxyNode(browser.GetMasterSequenceNode())
            if moving and moving.IsA("vtkMRMLModelNode") and not moving.GetDisplayVisibility():
                browser.SetPlaybackActive(False)


def _show_segmentation(node: Node, *, in_3d: bool) -> None:
    display = node.GetDisplayNode()
    if display.GetAttribute(_SHOWN) != str(in_3d):
        display.SetAttribute(_SHOWN, str(in_3d))
        display.SetVisibility3D(in_3d)
        if in_3d:
            node.CreateClosedSurfaceRepresentation()
