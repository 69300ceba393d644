"""Layouts, which follow from how many views of each kind a workspace fills. Imported at start-up."""

import itertools
import math
from typing import Any, NamedTuple

import slicer

LINKED_VIEWS = ("1", "EP2", "EP3", "EP4")
MAX_CHARTS = 12
SLICE_VIEWS = {"Red": ("Axial", "F34A33"), "Green": ("Coronal", "6EB04B"), "Yellow": ("Sagittal", "EDD54C")}

_WANTED = "CardiacEP.Layout"
_FIRST_NUMBER = 481_000
_SCREEN_ASPECT = 1.45
"""Width over height of the views' area, beside the module panel on a wide screen."""
_MAIN_WIDTH, _MAIN_HEIGHT = 0.58, 0.66


class Layout(NamedTuple):
    """How many views of each kind. The 3D views are at the upper left, charts and table right of them, slices below."""

    three_d: int
    slices: int
    charts: int
    tables: int

    @property
    def number(self) -> int:
        """What a scene stores, so never change the rule."""
        return _FIRST_NUMBER + ((self.three_d * 4 + self.slices) * (MAX_CHARTS + 1) + self.charts) * 2 + self.tables

    @property
    def nearest_stock(self) -> str:
        """The name of the most similar layout that every Slicer has."""
        if self.slices:
            return "ConventionalPlot" if self.charts else "Conventional"
        if self.three_d:
            return "3DTable" if self.tables else "OneUp3D"
        return "OneUpPlot" if self.charts else "3DTable"

    @property
    def view_width(self) -> float:
        """A 3D view's share of the width."""
        return (self._main_width if self.tables or (self.charts and not self._charts_below) else 1) / _columns(
            self.three_d
        )

    @property
    def aspect(self) -> float:
        """The likely width over height of a 3D view."""
        rows = math.ceil(self.three_d / _columns(self.three_d))
        return _SCREEN_ASPECT * self.view_width * rows / (_MAIN_HEIGHT if self.slices or self._charts_below else 1)

    @property
    def _charts_below(self) -> bool:
        """A chart or two have the whole width, where no slices take that place."""
        return bool(self.three_d and 0 < self.charts <= 2 and not self.slices and not self.tables)

    @property
    def _main_width(self) -> float:
        return _MAIN_WIDTH if self.charts <= 4 else 1 / 3

    def description(self) -> str:
        shapes = _grid([_view("vtkMRMLViewNode", name, name[-1]) for name in LINKED_VIEWS[: self.three_d]])
        plots = [_view("vtkMRMLPlotViewNode", f"PlotView{n}", "P") for n in range(1, self.charts + 1)]
        if self._charts_below:
            return _split("vertical", shapes, _grid(plots), _MAIN_HEIGHT)
        charts = _grid(plots, 1 if self.three_d and self.charts <= 3 else None)
        table = _view("vtkMRMLTableViewNode", "TableView1", "T") * self.tables
        side = _split("vertical", charts, table, 0.62 if self.three_d else 0.74)
        slices = [_slice_view(name) for name in list(SLICE_VIEWS)[: self.slices]]
        top = _split("horizontal", shapes, side, self._main_width)
        return _split("vertical", top, _grid(slices, self.slices if top else 1 + (self.slices > 2)), _MAIN_HEIGHT)


def _columns(count: int) -> int:
    return max(count if count <= 2 else math.ceil(math.sqrt(count)), 1)


def _view(class_name: str, name: str, label: str, **properties: str) -> str:
    defaults = {"viewlabel": label} | properties
    text = "".join(f'<property name="{key}" action="default">{value}</property>' for key, value in defaults.items())
    return f'<view class="{class_name}" singletontag="{name}">{text}</view>'


def _slice_view(name: str) -> str:
    orientation, colour = SLICE_VIEWS[name]
    return _view("vtkMRMLSliceNode", name, name[0], orientation=orientation, viewcolor=f"#{colour}")


def _box(direction: str, parts: list[str]) -> str:
    return f'<layout type="{direction}">{"".join(f"<item>{part}</item>" for part in parts)}</layout>' * bool(parts)


def _grid(views: list[str], columns: int | None = None) -> str:
    columns = columns or _columns(len(views))
    return _box("vertical", [_box("horizontal", views[at : at + columns]) for at in range(0, len(views), columns)])


def _split(direction: str, first: str, second: str, share: float) -> str:
    """Put a bar that can be dragged between two parts, if there are two."""
    if not (first and second):
        return _box(direction, [part for part in (first, second) if part])
    size = round(1000 * share)
    items = f'<item splitSize="{size}">{first}</item><item splitSize="{1000 - size}">{second}</item>'
    return f'<layout type="{direction}" split="true">{items}</layout>'


def layout_node(scene: Any) -> Any:
    node = scene.GetFirstNodeByClass("vtkMRMLLayoutNode")
    if node is None:
        node = slicer.vtkMRMLLayoutNode()
        node.SetSingletonTag("vtkMRMLLayoutNode")
        node = scene.AddNode(node)
    return node


def _register(node: Any, number: int, layout: Layout) -> None:
    if not node.IsLayoutDescription(number):
        node.AddLayoutDescription(number, layout.description())


def register_layouts(scene: Any) -> None:
    """Do this at start-up: a scene keeps the number of its layout, but not what that is."""
    node = layout_node(scene)
    with slicer.util.NodeModify(node):
        for counts in itertools.product(*map(range, (len(LINKED_VIEWS) + 1, len(SLICE_VIEWS) + 1, MAX_CHARTS + 1, 2))):
            if any(counts):
                _register(node, Layout(*counts).number, Layout(*counts))


def arrange(scene: Any, layout: Layout) -> None:
    node, number = layout_node(scene), layout.number
    if not node.IsLayoutDescription(node.SlicerLayoutFourUpView):
        # A scene made without the desktop may be opened in a Slicer that lacks the extension, and so this layout.
        node.SetAttribute(_WANTED, str(number))
        number = getattr(node, f"SlicerLayout{layout.nearest_stock}View")
    _register(node, number, layout)
    node.RemoveAllMaximizedViewNodes()
    node.SetViewArrangement(number)


def take_wanted_layout(scene: Any) -> None:
    """Change from the stock layout that a scene from the command was saved with to its own. Register them first."""
    node = layout_node(scene)
    if wanted := node.GetAttribute(_WANTED):
        node.RemoveAttribute(_WANTED)
        node.SetViewArrangement(int(wanted))


def leave_own_layout(scene: Any) -> None:
    """Slicer keeps the layout of a closed scene, and the next scan would have no view to show in."""
    node = layout_node(scene)
    if _FIRST_NUMBER <= node.GetViewArrangement() <= Layout(len(LINKED_VIEWS), len(SLICE_VIEWS), MAX_CHARTS, 1).number:
        node.SetViewArrangement(node.SlicerLayoutFourUpView)


def view_node(scene: Any, class_name: str, name: str) -> Any:
    """Return a view's node, or its camera or slice composite node, adding it as the desktop would."""
    node = scene.GetSingletonNode(name, class_name)
    if node is not None:
        return node
    if class_name == "vtkMRMLSliceNode" and scene.GetDefaultNodeByClass(class_name) is None:
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
    node = scene.CreateNodeByClass(class_name)
    node.UnRegister(None)
    node.SetLayoutName(name)
    if class_name == "vtkMRMLSliceNode":
        orientation, colour = SLICE_VIEWS[name]
        node.SetName(name)
        node.SetLayoutLabel(name[0])
        node.SetLayoutColor([channel / 255 for channel in bytes.fromhex(colour)])
        node.SetOrientation(orientation)
    elif node.IsA("vtkMRMLAbstractViewNode"):
        node.SetName(f"View{name}" if class_name == "vtkMRMLViewNode" else name)
        node.SetLayoutLabel(name[-1] if class_name == "vtkMRMLViewNode" else name[0])
    return scene.AddNode(node)
