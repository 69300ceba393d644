"""VTK meshes to arrays and back. Everything is copied, so neither side can change the other."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkPolyDataNormals, vtkTriangleFilter
from vtkmodules.vtkFiltersGeometry import vtkGeometryFilter

from CardiacEPCore.arrays import AnyArray, FloatArray, IntArray

_LABEL_NAME = re.compile(r"(elem|auto)?_?(tag|label)s?", re.IGNORECASE)
_MAX_PARTS = 64


def run_filter(algorithm: Any, data: Any) -> Any:
    algorithm.SetInputData(data)
    algorithm.Update()
    return algorithm.GetOutput()


def as_polydata(dataset: Any) -> vtkPolyData:
    """Return the dataset's surface; some surface files hold an unstructured grid."""
    if isinstance(dataset, vtkPolyData):
        return dataset
    geometry = vtkGeometryFilter()
    geometry.MergingOff()
    return run_filter(geometry, dataset)


def points_of(mesh: vtkPolyData) -> FloatArray:
    if mesh.GetNumberOfPoints() == 0:
        return np.empty((0, 3))
    return vtk_to_numpy(mesh.GetPoints().GetData()).astype(float)


def triangles_of(mesh: vtkPolyData) -> IntArray:
    if mesh.GetNumberOfStrips() or mesh.GetPolys().IsHomogeneous() not in (0, 3):
        mesh = run_filter(vtkTriangleFilter(), mesh)
    corners = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).astype(np.int64)
    # The filter lets faces of fewer than three corners through.
    sizes = np.diff(vtk_to_numpy(mesh.GetPolys().GetOffsetsArray()))
    return (corners if (sizes == 3).all() else corners[np.repeat(sizes == 3, sizes)]).reshape(-1, 3)


def segments_of(mesh: vtkPolyData) -> FloatArray:
    """Return the (n, 2, 3) ends of lines that have two points each, as a contour filter gives them."""
    return points_of(mesh)[vtk_to_numpy(mesh.GetLines().GetConnectivityArray()).reshape(-1, 2)]


def consistent_triangles(mesh: vtkPolyData) -> IntArray:
    normals = vtkPolyDataNormals()
    normals.SplittingOff()
    normals.ConsistencyOn()
    return triangles_of(run_filter(normals, mesh))


def point_arrays(mesh: vtkPolyData) -> dict[str, AnyArray]:
    """Return the numeric point arrays by name."""
    data = mesh.GetPointData()
    arrays = (data.GetArray(index) for index in range(data.GetNumberOfArrays()))
    return {array.GetName(): vtk_to_numpy(array).copy() for array in arrays if array is not None and array.GetName()}


def is_label_name(name: str | None) -> bool:
    return bool(_LABEL_NAME.fullmatch(name or ""))


def cell_labels(mesh: vtkPolyData) -> dict[str, AnyArray]:
    """Return the cell arrays that label a mesh's parts, as the greatest label round each vertex."""
    data = mesh.GetCellData()
    names = [name for name in map(data.GetArrayName, range(data.GetNumberOfArrays())) if is_label_name(name)]
    triangles = run_filter(vtkTriangleFilter(), mesh) if names else mesh
    labels = {}
    for name in names:
        faces, array = triangles_of(triangles), triangles.GetCellData().GetArray(name)
        if len(faces) and array is not None and array.GetNumberOfComponents() == 1:
            # Vertices and lines come before faces in a mesh's cells.
            values = vtk_to_numpy(array)[-len(faces) :]
            labels[name] = np.full(mesh.GetNumberOfPoints(), values.min())
            np.maximum.at(labels[name], faces, values[:, None])
    return labels


def cell_values(mesh: vtkPolyData) -> dict[str, FloatArray]:
    """Return the other cell arrays of one number that vary, as the value of each vertex's first face.

    A mean would blend a mark for "not measured" into its neighbours, and early times into late ones.
    """
    data = mesh.GetCellData()
    arrays = filter(None, map(data.GetArray, range(data.GetNumberOfArrays())))
    names = [array.GetName() for array in arrays if array.GetNumberOfComponents() == 1]
    if not (names := [name for name in names if name and not is_label_name(name)]):
        return {}
    triangles = run_filter(vtkTriangleFilter(), mesh)
    faces = triangles_of(triangles)
    used, first_corner = np.unique(faces.ravel(), return_index=True)
    found = {}
    for name in names if len(faces) else []:
        values = vtk_to_numpy(triangles.GetCellData().GetArray(name))[-len(faces) :]
        if (values != values[0]).any():
            found[name] = np.full(mesh.GetNumberOfPoints(), np.nan)
            found[name][used] = values[first_corner // 3]
    return found


def label_array(arrays: Mapping[str, AnyArray]) -> AnyArray | None:
    """Return the first of these per-vertex arrays that numbers a mesh's parts."""
    for name, values in arrays.items():
        if (
            is_label_name(name)
            and values.ndim == 1
            and (values % 1 == 0).all()
            and 1 < len(np.unique(values)) <= _MAX_PARTS
        ):
            return values
    return None


def set_point_arrays(mesh: vtkPolyData, arrays: Mapping[str, AnyArray]) -> None:
    """Add or replace point arrays; booleans become 0 and 1."""
    for name, values in arrays.items():
        array = numpy_to_vtk(np.ascontiguousarray(values, np.uint8 if values.dtype == bool else None), deep=True)
        array.SetName(name)
        mesh.GetPointData().AddArray(array)
    mesh.Modified()


def _cells(offsets: IntArray, members: IntArray) -> vtkCellArray:
    cells = vtkCellArray()
    cells.SetData(*(numpy_to_vtkIdTypeArray(np.ascontiguousarray(a, np.int64), deep=True) for a in (offsets, members)))
    return cells


def make_mesh(
    vertices: FloatArray, cells: IntArray | None = None, arrays: Mapping[str, AnyArray] | None = None
) -> vtkPolyData:
    """Make triangles from (m, 3) cells, line segments from (m, 2), or a point cloud from none."""
    mesh, points = vtkPolyData(), vtkPoints()
    points.SetData(numpy_to_vtk(np.ascontiguousarray(vertices, float).reshape(-1, 3), deep=True))
    mesh.SetPoints(points)
    cells = np.arange(len(vertices))[:, None] if cells is None else cells
    size = cells.shape[1]
    store = {1: mesh.SetVerts, 2: mesh.SetLines}.get(size, mesh.SetPolys)
    store(_cells(np.arange(len(cells) + 1) * size, cells.ravel()))
    set_point_arrays(mesh, arrays or {})
    return mesh


def make_polygons(vertices: FloatArray, sizes: IntArray, corners: IntArray) -> vtkPolyData:
    """Make faces with these numbers of corners, from their vertices listed end to end."""
    mesh = make_mesh(vertices, np.empty((0, 3), int))
    mesh.SetPolys(_cells(np.r_[0, np.cumsum(sizes)], corners))
    return mesh


def make_lines(paths: Sequence[FloatArray]) -> vtkPolyData:
    """Make one polyline from each (n, 3) path."""
    vertices = np.concatenate([np.empty((0, 3)), *paths])
    mesh = make_mesh(vertices, np.empty((0, 2), int))
    mesh.SetLines(_cells(np.cumsum([0, *map(len, paths)]), np.arange(len(vertices))))
    return mesh
