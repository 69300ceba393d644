"""Arrays into nodes. Each function fills the node that it is given, and returns it."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkStringArray
from vtkmodules.vtkCommonDataModel import vtkPolyData, vtkTable
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from CardiacEPCore.arrays import AnyArray, FloatArray
from CardiacEPCore.geometry import polydata
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.io.table import format_cell
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.reading import DISPLAY_PREFIX

_NORMALS = DISPLAY_PREFIX + "normals"
_SAMPLED_FACES, _MOST_OPPOSED = 2000, 0.02


def vtk_matrix(matrix: FloatArray) -> vtkMatrix4x4:
    converted = vtkMatrix4x4()
    converted.DeepCopy(np.ravel(matrix).tolist())
    return converted


def _faces_agree(surface: Surface) -> bool:
    """Where neighbouring faces are wound both ways, smooth shading would draw half of them black."""
    some = surface.faces[:: len(surface.faces) // _SAMPLED_FACES + 1]
    a, b, c = surface.vertices[some.T]
    opposed = (np.cross(b - a, c - a) * surface.vertex_normals[some[:, 0]]).sum(axis=1) < 0
    return bool(opposed.sum() <= _MOST_OPPOSED * len(some))


def set_model(node: Node, shape: Surface | vtkPolyData, arrays: Mapping[str, AnyArray] | None = None) -> Node:
    """Fill a model. `polydata.make_mesh` and `polydata.make_lines` make point clouds and lines."""
    mesh = shape.to_polydata() if isinstance(shape, Surface) else shape
    polydata.set_point_arrays(mesh, arrays or {})
    if isinstance(shape, Surface) and _faces_agree(shape):
        # Without normals Slicer shades each face flat.
        polydata.set_point_arrays(mesh, {_NORMALS: shape.vertex_normals.astype(np.float32)})
        mesh.GetPointData().SetActiveNormals(_NORMALS)
    node.SetAndObservePolyData(mesh)
    if node.GetScene() is not None:
        node.CreateDefaultDisplayNodes()
    return node


def set_volume(node: Node, volume: Volume) -> Node:
    node.SetIJKToRASMatrix(vtk_matrix(volume.ijk_to_ras))
    node.SetAndObserveImageData(volume.to_image_data())
    node.CreateDefaultDisplayNodes()
    return node


def set_points(node: Node, points: FloatArray, labels: Sequence[str] = ()) -> Node:
    """Replace a markup's control points. Markups slow down beyond 1,000 points: use a model there."""
    node.CreateDefaultDisplayNodes()
    with slicer.util.NodeModify(node):
        node.RemoveAllControlPoints()
        for index, point in enumerate(np.asarray(points, float).tolist()):
            node.AddControlPointWorld(point)
            if labels:
                node.SetNthControlPointLabel(index, labels[index])
    return node


def set_table(node: Node, columns: Mapping[str, Sequence[Any] | AnyArray]) -> Node:
    """Fill a table. Numeric arrays become numeric columns, and anything else becomes text."""
    table = vtkTable()
    for name, values in columns.items():
        if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
            column = numpy_to_vtk(values.astype(float if values.dtype.kind == "f" else np.int32), deep=True)
        else:
            column = vtkStringArray()
            for value in values:
                column.InsertNextValue(format_cell(value))
        column.SetName(name)
        table.AddColumn(column)
    node.SetAndObserveTable(table)
    node.SetUseColumnTitleAsColumnHeader(True)
    return node


def set_arrays(node: Node, arrays: Mapping[str, AnyArray]) -> Node:
    """Keep arrays of any shape, exactly, in a text node. Hidden, it would be left out of a `.mrml` scene."""
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays)  # type: ignore[arg-type]
    node.SetText(base64.b64encode(packed.getvalue()).decode())
    node.SetForceCreateStorageNode(True)
    return node


def set_sequence(
    sequence: Node, browser: Node, proxy: Node, frames: Mapping[float, vtkPolyData], index: str, unit: str
) -> None:
    """Make the model `proxy` play these meshes, keyed by an index such as the time."""
    # Sequences' logic adds a proxy of its own to a browser that it sees without one.
    with slicer.util.NodeModify(browser):
        sequence.RemoveAllDataNodes()
        sequence.SetIndexName(index)
        sequence.SetIndexUnit(unit)
        for value, mesh in frames.items():
            sequence.SetDataNodeAtValue(set_model(slicer.vtkMRMLModelNode(), mesh), f"{value:g}")
        first = vtkPolyData()
        first.DeepCopy(next(iter(frames.values())))
        set_model(proxy, first)
        if browser.GetProxyNode(sequence) is not proxy:
            browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())
            browser.AddProxyNode(proxy, sequence, False)
        browser.SetOverwriteProxyName(sequence, False)
        browser.SetSelectedItemNumber(0)


def write_segmentation(path: Path, node: Node) -> None:
    storage = slicer.vtkMRMLSegmentationStorageNode()
    storage.SetFileName(str(path))
    if not storage.WriteData(node):
        raise OSError(f"Could not write {path.name}. Is the disk full?")
