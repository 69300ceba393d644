"""Nodes to arrays, in world coordinates. Nothing here changes a node or shares its memory."""

import base64
import io
from typing import Any

import numpy as np
import slicer
from cachetools import LRUCache
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform

from CardiacEPCore.arrays import AnyArray, FloatArray, read_only
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry import polydata
from CardiacEPCore.geometry.frames import apply_matrix
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume, image_array
from CardiacEPCore.io.limits import MAX_VERTICES, MAX_VOXELS, check_limit
from CardiacEPCore.io.table import Table
from CardiacEPCore.scene.host import Node

DISPLAY_PREFIX = "Display_"
"""Starts the name of a point array that exists only to colour the model. A curve on it refuses a name with a dot."""
DISPLAY_PREFIXES = DISPLAY_PREFIX, "Display."
"""Scenes of format 1 have the second."""
_SURFACES: LRUCache[Any, Surface] = LRUCache(1_000_000, lambda surface: max(len(surface.vertices), 100_000))
"""Up to ten surfaces, with a million vertices between them."""


def require(node: Node | None, what: str, *class_names: str) -> Node:
    """Refuse a node that is missing, deleted or of the wrong kind."""
    if not hasattr(node, "GetScene") or node is None or node.GetScene() is None:
        raise InputError(f"The {what} is missing or was deleted. Choose a node for it.")
    if class_names and not any(map(node.IsA, class_names)):
        raise InputError(f"{node.GetName()} is a {node.GetNodeTagName()} node, which cannot be the {what}.")
    return node


def matrix_array(matrix: vtkMatrix4x4) -> FloatArray:
    return np.reshape(matrix.GetData(), (4, 4))


def world_matrix(node: Node) -> FloatArray:
    """Return the matrix of a node's parent transforms, which must be linear."""
    matrix = vtkMatrix4x4()
    parent = node.GetParentTransformNode()
    if parent is not None and not parent.IsTransformToWorldLinear():
        raise InputError(f"{node.GetName()} lies under a warping transform. Harden the transform first.")
    slicer.vtkMRMLTransformNode.GetMatrixTransformBetweenNodes(parent, None, matrix)
    return matrix_array(matrix)


def transform_matrix(transform: Node) -> FloatArray:
    """Return the matrix of a transform node itself, to the world."""
    matrix = vtkMatrix4x4()
    if not transform.IsTransformToWorldLinear():
        raise InputError(f"{transform.GetName()} warps. Make it a linear transform again.")
    transform.GetMatrixTransformToWorld(matrix)
    return matrix_array(matrix)


def to_world(node: Node, points: FloatArray) -> FloatArray:
    parent = node.GetParentTransformNode()
    if parent is None or parent.IsTransformToWorldLinear():
        return apply_matrix(world_matrix(node), points)
    transform, moved = vtkGeneralTransform(), vtkPoints()
    parent.GetTransformToWorld(transform)
    moved.SetDataTypeToDouble()
    transform.TransformPoints(polydata.make_mesh(points).GetPoints(), moved)
    return vtk_to_numpy(moved.GetData()).copy()


def _mesh(model: Node) -> Node:
    mesh = require(model, "model", "vtkMRMLModelNode").GetMesh()
    if mesh is None or not mesh.GetNumberOfPoints():
        raise InputError(f"The model {model.GetName()} is empty. Choose another.")
    check_limit(model.GetName(), mesh.GetNumberOfPoints(), MAX_VERTICES, "vertices")
    return polydata.as_polydata(mesh)


def shared(surface: Surface) -> Surface:
    """Return an equal surface that was read lately, if there is one: its areas, edges and trees are worked out."""
    key = surface.vertices.shape, surface.faces.shape, surface.vertices.sum()
    known = _SURFACES.get(key)
    if known and np.array_equal(known.vertices, surface.vertices) and np.array_equal(known.faces, surface.faces):
        return known
    surface = Surface(read_only(surface.vertices), read_only(surface.faces))
    if len(surface.vertices) <= _SURFACES.maxsize:
        _SURFACES[key] = surface
    return surface


def local_surface(model: Node) -> Surface:
    """Return a model's surface in its own coordinates. Its arrays are read-only."""
    return shared(Surface.from_polydata(_mesh(model)))


def surface_from_model(model: Node) -> Surface:
    """Return a model's surface with its vertices in their order. Its arrays are read-only."""
    local = local_surface(model)
    if not len(local.faces):
        raise InputError(f"The model {model.GetName()} has points but no faces. Choose a surface.")
    parent = model.GetParentTransformNode()
    if parent is None:
        return local
    if parent.IsTransformToWorldLinear():
        return shared(local.transformed(world_matrix(model)))
    return shared(Surface(to_world(model, local.vertices), local.faces))


def arrays_from_model(model: Node) -> dict[str, AnyArray]:
    """Return a model's point arrays as stored: directions are not turned by a parent transform."""
    arrays = polydata.point_arrays(_mesh(model))
    return {name: values for name, values in arrays.items() if not name.startswith(DISPLAY_PREFIXES)}


def labels_from_model(model: Node) -> dict[str, AnyArray]:
    """Return per vertex the arrays, of points or of cells, that may label a model's parts."""
    mesh = _mesh(model)
    return polydata.cell_labels(mesh) | polydata.point_arrays(mesh)


def points_from_model(model: Node) -> FloatArray:
    return to_world(model, polydata.points_of(_mesh(model)))


def placed_indices(markups: Node) -> list[int]:
    """Return the control points that have a position."""
    count = markups.GetNumberOfControlPoints()
    return [i for i in range(count) if markups.GetNthControlPointPositionStatus(i) == markups.PositionDefined]


def points_from_markups(markups: Node) -> tuple[FloatArray, list[str]]:
    """Return the placed control points and their labels."""
    placed = placed_indices(require(markups, "point list", "vtkMRMLMarkupsNode"))
    points = np.array([tuple(markups.GetNthControlPointPositionWorld(i)) for i in placed]).reshape(-1, 3)
    return points, [markups.GetNthControlPointLabel(i) for i in placed]


def volume_from_node(node: Node, *, copy: bool = True) -> Volume:
    """Without `copy`, the array is the node's own memory: read it at once, and do not keep it."""
    image = require(node, "volume", "vtkMRMLScalarVolumeNode").GetImageData()
    if image is None or not image.GetNumberOfPoints() or image.GetNumberOfScalarComponents() != 1:
        raise InputError(f"The volume {node.GetName()} is empty, or has several values per voxel. Choose another.")
    check_limit(node.GetName(), image.GetNumberOfPoints(), MAX_VOXELS, "voxels")
    matrix = vtkMatrix4x4()
    node.GetIJKToRASMatrix(matrix)
    voxels = image_array(image)
    return Volume(voxels.copy() if copy else voxels, world_matrix(node) @ matrix_array(matrix))


def arrays_from_text(node: Node) -> dict[str, AnyArray]:
    """Return what `writing.set_arrays` stored."""
    with np.load(io.BytesIO(base64.b64decode(node.GetText())), allow_pickle=False) as stored:
        return dict(stored)


def table_from_node(node: Node) -> Table:
    """Return a table node as the table reader would return its file."""
    source = require(node, "table", "vtkMRMLTableNode").GetTable()
    columns = [source.GetColumn(index) for index in range(source.GetNumberOfColumns())]
    text = [[str(column.GetValue(row)).strip() for row in range(source.GetNumberOfRows())] for column in columns]
    numbered = [(line, list(row)) for line, row in enumerate(zip(*text, strict=True), 1) if any(row)]
    headers = [(column.GetName() or "").strip() for column in columns]
    return Table(node.GetName(), headers, [row for _, row in numbered], [line for line, _ in numbered])
