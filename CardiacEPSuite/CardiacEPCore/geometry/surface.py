"""Triangle surfaces."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree
from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkCommonDataModel import vtkPolyData, vtkStaticCellLocator

from CardiacEPCore.arrays import A, AnyArray, BoolArray, FloatArray, IntArray, read_only
from CardiacEPCore.geometry import polydata
from CardiacEPCore.geometry.frames import apply_matrix, unit


def _kept(method: Callable[[Any], A]) -> cached_property[A]:
    """A cached array, which is read-only because all who share the surface get the same one."""
    return cached_property(wraps(method)(lambda self: read_only(method(self))))


def _first_equal_rows(rows: AnyArray) -> IntArray:
    """Return for each of (n, 3) rows the first that equals it."""
    first = np.arange(len(rows))
    # Sorting by one number is many times quicker than by three, and mostly shows that no two rows are alike.
    keys = np.sort(rows[:, 0] + np.pi * 1e-3 * rows[:, 1] + np.e * 1e-6 * rows[:, 2])
    if (keys[1:] == keys[:-1]).any():
        order = np.lexsort(rows.T)
        starts = np.r_[True, (rows[order[1:]] != rows[order[:-1]]).any(axis=1)]
        first[order] = order[starts][np.cumsum(starts) - 1]
    return first


@dataclass(frozen=True, eq=False)
class Surface:
    """Vertices (n, 3) in RAS millimetres and faces (m, 3). It may have pieces, holes and unused vertices."""

    vertices: FloatArray
    faces: IntArray

    @classmethod
    def from_polydata(cls, mesh: vtkPolyData) -> "Surface":
        """Triangulate polygons and strips. The vertices keep their order."""
        return cls(polydata.points_of(mesh), polydata.triangles_of(mesh))

    def to_polydata(self) -> vtkPolyData:
        return polydata.make_mesh(self.vertices, self.faces)

    @cached_property
    def _area_vectors(self) -> FloatArray:
        a, b, c = self.vertices.take(self.faces.T, axis=0)
        return np.cross(b - a, c - a) / 2

    @_kept
    def face_areas(self) -> FloatArray:
        return np.linalg.norm(self._area_vectors, axis=1)

    @_kept
    def face_normals(self) -> FloatArray:
        return unit(self._area_vectors)

    @_kept
    def face_centres(self) -> FloatArray:
        return self.vertices[self.faces].mean(axis=1)

    @cached_property
    def incidence(self) -> sparse.csr_array:
        """(vertices, faces) matrix of ones: multiplying by it sums per-face values round each vertex."""
        columns = np.repeat(np.arange(len(self.faces)), 3)
        shape = (len(self.vertices), len(self.faces))
        return sparse.csr_array((np.ones(self.faces.size), (self.faces.ravel(), columns)), shape=shape)

    @_kept
    def vertex_areas(self) -> FloatArray:
        """A third of each adjoining face, in mm²."""
        return self.incidence @ self.face_areas / 3

    @_kept
    def vertex_normals(self) -> FloatArray:
        return unit(self.incidence @ self._area_vectors)

    @property
    def area(self) -> float:
        return float(self.face_areas.sum())

    @property
    def enclosed_volume(self) -> float:
        """In mm³ if the surface is closed; negative if its faces point inwards."""
        return float(np.sum(self._area_vectors * (self.face_centres - self.vertices.mean(axis=0))) / 3)

    @cached_property
    def _edge_uses(self) -> tuple[IntArray, IntArray]:
        starts = self.faces.astype(np.int64)
        ends = np.roll(starts, -1, axis=1)
        keys = np.minimum(starts, ends) * len(self.vertices) + np.maximum(starts, ends)
        keys, uses = np.unique(keys, return_counts=True)
        return np.column_stack(np.divmod(keys, len(self.vertices))), uses

    @property
    def edges(self) -> IntArray:
        """(e, 2), each edge once."""
        return self._edge_uses[0]

    @property
    def boundary_edges(self) -> IntArray:
        edges, uses = self._edge_uses
        return edges[uses == 1]

    @cached_property
    def graph(self) -> sparse.csr_matrix:
        """Symmetric matrix of edge lengths, for `scipy.sparse.csgraph`."""
        first, second = self.edges.T.astype(np.int32)
        # csgraph reads a zero as no edge.
        lengths = np.maximum(np.linalg.norm(self.vertices[first] - self.vertices[second], axis=1), 1e-9)
        upper = sparse.csr_matrix((lengths, (first, second)), shape=(len(self.vertices),) * 2)
        return upper + upper.T

    @property
    def longest_edges(self) -> FloatArray:
        """Per vertex, the length of its longest edge."""
        return self.graph.max(axis=1).toarray().ravel()

    @_kept
    def pieces(self) -> IntArray:
        """Per vertex, the number of its connected piece. An unused vertex is a piece of its own."""
        return csgraph.connected_components(self.graph, directed=False)[1]

    @_kept
    def used(self) -> BoolArray:
        """Per vertex, whether a face has it."""
        return np.bincount(self.faces.ravel(), minlength=len(self.vertices)) > 0

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.vertices[self.used], leafsize=32)

    def nearest_vertices(self, points: FloatArray) -> tuple[IntArray, FloatArray]:
        """Return the nearest used vertex of each point, and the distance to it."""
        distance, nearest = self._tree.query(points)
        return np.flatnonzero(self.used)[nearest], distance

    @cached_property
    def _locator(self) -> vtkStaticCellLocator:
        locator = vtkStaticCellLocator()
        locator.SetDataSet(self.to_polydata())
        locator.BuildLocator()
        return locator

    def closest_points(self, points: FloatArray) -> tuple[FloatArray, IntArray]:
        """Return the closest point on any face for each of (n, 3) points, and that face."""
        closest, faces = np.empty((len(points), 3)), np.empty(len(points), int)
        face, part, squared = reference(0), reference(0), reference(0.0)
        for index, point in enumerate(points.tolist()):
            self._locator.FindClosestPoint(point, closest[index], face, part, squared)
            faces[index] = int(face)
        return closest, faces

    def gradient(self, values: FloatArray) -> FloatArray:
        """Return the (m, 3) gradient of per-vertex values on each face; zero on a degenerate face."""
        corners = self.vertices[self.faces]
        opposite_edges = corners[:, [2, 0, 1]] - corners[:, [1, 2, 0]]
        turned = np.cross(self.face_normals, np.einsum("fc,fcx->fx", values[self.faces], opposite_edges))
        return turned / np.where(self.face_areas > 0, 2 * self.face_areas, 1)[:, None]

    def median(self, values: FloatArray, within: BoolArray) -> float:
        """Return the median by area of per-vertex values, which does not depend on where the vertices crowd."""
        known = within & np.isfinite(values) & (self.vertex_areas > 0)
        if not known.any():
            return np.nan
        return float(np.quantile(values[known], 0.5, weights=self.vertex_areas[known], method="inverted_cdf"))

    def transformed(self, matrix: FloatArray) -> "Surface":
        """Apply a 4 x 4 matrix. Outward faces stay outward under a reflection."""
        faces = self.faces if np.linalg.det(matrix[:3, :3]) > 0 else self.faces[:, ::-1]
        return Surface(apply_matrix(matrix, self.vertices), faces)

    def select(self, keep_faces: BoolArray) -> tuple["Surface", IntArray]:
        """Return these faces without unused vertices, and the old index of each vertex kept."""
        if keep_faces.dtype == bool and keep_faces.all() and self.used.all():
            return self, np.arange(len(self.vertices))
        part = Surface(self.vertices, self.faces[keep_faces])
        kept = np.flatnonzero(part.used)
        return Surface(self.vertices[kept], (np.cumsum(part.used) - 1)[part.faces]), kept

    def welded(self) -> tuple["Surface", IntArray]:
        """Merge coincident vertices and drop collapsed and repeated faces. Also return each old vertex's new index."""
        first = _first_equal_rows(self.vertices.round(6) + 0.0)
        kept = first == np.arange(len(first))
        new_index = (np.cumsum(kept) - 1)[first]
        faces = new_index[self.faces]
        whole = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
        merged = self if kept.all() and whole.all() else Surface(self.vertices[kept], faces[whole])
        return merged.without_repeats(), new_index

    def without_repeats(self, welded_index: IntArray | None = None) -> "Surface":
        """Keep the first of any faces that have the same corners; given `welded`'s index, corners in the same place."""
        corners = np.sort(self.faces if welded_index is None else welded_index[self.faces], axis=1)
        kept = _first_equal_rows(corners) == np.arange(len(corners))
        return self if kept.all() else Surface(self.vertices, self.faces[kept])

    def oriented(self) -> "Surface":
        """Turn the faces to agree with their neighbours and to point outwards."""
        agreeing = Surface(self.vertices, polydata.consistent_triangles(self.to_polydata()))
        return agreeing if agreeing.enclosed_volume >= 0 else Surface(self.vertices, agreeing.faces[:, ::-1])
