"""How results look in Slicer's views."""

import numpy as np
import slicer
from matplotlib.colors import to_rgb
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkFiltersCore import vtkAssignAttribute

from CardiacEPCore.arrays import BoolArray
from CardiacEPCore.colours import NO_VALUE, ColourScale
from CardiacEPCore.geometry import polydata
from CardiacEPCore.scene.hierarchy import keep_out_of_tree
from CardiacEPCore.scene.host import COLOURS, Node, remove_node
from CardiacEPCore.scene.reading import DISPLAY_PREFIX
from CardiacEPCore.scene.views.legends import legend_of, set_legend
from CardiacEPCore.scene.views.visibility import force

_GREY = "CardiacEP.grey"
_ANY_NUMBER = (-1e30, 1e30)


def _set_colours(display: Node, scale: ColourScale, array: str, location: int) -> None:
    table = display.GetNodeReference(COLOURS)
    if table is None:
        table = slicer.vtkMRMLColorTableNode()
        table.SetName(display.GetScene().GenerateUniqueName("Colours"))
        table.SetTypeToUser()
        # The Save dialog writes no file for a hidden node, and the colours would come back black.
        table.SetHideFromEditors(False)
        keep_out_of_tree(table)
        display.GetScene().AddNode(table)
        display.SetNodeReferenceID(COLOURS, table.GetID())
        # Under the headlight alone, a slope would be far darker than the legend's colour.
        display.SetAmbient(0.3)
        display.SetDiffuse(0.7)
    count = len(scale.names) or 256
    with slicer.util.NodeModify(table):
        table.SetNumberOfColors(count)
        for index, rgb in enumerate(scale.colour_map((np.arange(count) + 0.5) / count)[:, :3].tolist()):
            table.SetColor(index, scale.names[index] if scale.names else str(index), *rgb, 1.0)
    display.SetAndObserveColorNodeID(table.GetID())
    display.SetScalarRangeFlag(display.UseManualScalarRange)
    display.SetScalarRange(*scale.limits)
    display.SetActiveScalar(array, location)
    display.SetScalarVisibility(True)


def _grey_out(model: Node, display: Node, array: str, missing: BoolArray) -> None:
    """Draw faces without a value by a second display node.

    A colour table's NaN colour is not saved with the scene, and comes back as red, which means earliest.
    """
    grey = display.GetNodeReference(_GREY)
    display.SetThresholdEnabled(bool(missing.any()))
    display.SetThresholdRange(*_ANY_NUMBER)
    if not missing.any() or not model.GetPolyData().GetNumberOfPolys():
        if grey is not None:
            remove_node(grey)
        return
    mesh = model.GetPolyData()
    flags = numpy_to_vtk(missing[polydata.triangles_of(mesh)].any(axis=1).astype(np.uint8), deep=True)
    flags.SetName(f"{DISPLAY_PREFIX}grey.{array.removeprefix(DISPLAY_PREFIX)}")
    mesh.GetCellData().AddArray(flags)
    if grey is None:
        grey = model.GetScene().AddNewNodeByClass("vtkMRMLModelDisplayNode")
        model.AddAndObserveDisplayNodeID(grey.GetID())
        display.SetNodeReferenceID(_GREY, grey.GetID())
    scale = ColourScale.categories("", ["no value"], [NO_VALUE])
    _set_colours(grey, scale, flags.GetName(), vtkAssignAttribute.CELL_DATA)
    grey.SetThresholdEnabled(True)
    grey.SetThresholdRange(0.5, 1.5)


def colour_by(
    model: Node,
    array: str,
    scale: ColourScale,
    *,
    shown: BoolArray | None = None,
    legend: bool = True,
    display: Node | None = None,
) -> None:
    """Colour a model, or a further `display` of it, by a point array. It is grey at NaN and outside `shown`."""
    model.CreateDefaultDisplayNodes()
    display, mesh = display or model.GetDisplayNode(), model.GetPolyData()
    values = np.asarray(mesh.GetPointData().GetArray(array))
    if shown is not None and not shown.all():
        array, values = DISPLAY_PREFIX + array, np.where(shown, values, np.nan)
        polydata.set_point_arrays(mesh, {array: values})
    _set_colours(display, scale, array, vtkAssignAttribute.POINT_DATA)
    _grey_out(model, display, array, np.isnan(values))
    if legend:
        set_legend(display, scale)


def show_only_in(display: Node, view: Node) -> None:
    """Keep a display that `colour_by` has set, with its grey and its legend, to one view."""
    for part in filter(None, (display, display.GetNodeReference(_GREY), legend_of(display))):
        part.RemoveAllViewNodeIDs()
        part.AddViewNodeID(view.GetID())


def paint(node: Node, colour: str, *, opacity: float = 1.0, size: float | None = None) -> None:
    """Give a model or a markup one colour. `size` is a model's point and line width, or a markup's glyph scale."""
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetColor(to_rgb(colour))
    display.SetSelectedColor(to_rgb(colour))
    display.SetOpacity(opacity)
    if size is not None and node.IsA("vtkMRMLMarkupsNode"):
        display.SetGlyphScale(size)
    elif size is not None:
        display.SetPointSize(size)
        display.SetLineWidth(size)


def set_visible(node: Node, visible: bool) -> None:
    """Show or hide a node with its legend, until a workspace is shown."""
    node.CreateDefaultDisplayNodes()
    for index in range(node.GetNumberOfDisplayNodes()):
        force(node.GetNthDisplayNode(index), visible)
