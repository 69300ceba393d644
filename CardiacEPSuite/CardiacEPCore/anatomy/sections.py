"""Every way that a plane can cut something off a closed surface, and how much each takes."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from CardiacEPCore.anatomy.shape import centre_of_volume, components
from CardiacEPCore.arrays import AnyArray, BoolArray, FloatArray, IntArray
from CardiacEPCore.geometry.surface import Surface


@dataclass(frozen=True, eq=False)
class Sections:
    """Closed loops in which planes meet a surface; one row each. A normal points to the side cut off."""

    centre: FloatArray
    normal: FloatArray
    area: FloatArray
    perimeter: FloatArray
    radius: FloatArray
    wall_area: FloatArray
    crossings: sparse.csr_matrix
    """Per loop and vertex, +1 where the tree steps across the loop to that vertex, and -1 where it steps back."""

    def __getitem__(self, rows: AnyArray) -> "Sections":
        return Sections(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, parts: list["Sections"]) -> "Sections":
        *arrays, crossings = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*(np.concatenate(array) for array in arrays), sparse.vstack(crossings, "csr"))  # type: ignore[call-arg]


class Sectioner:
    """Cuts a closed surface with stacks of planes.

    What lies beyond a loop is found without a flood fill. In a tree of shortest paths from a vertex of the body, it is
    the subtrees that begin by crossing the loop, less those that begin by crossing back.
    """

    def __init__(self, closed: Surface) -> None:
        self.surface = closed
        self.centre = centre_of_volume(closed)
        root = int(closed.nearest_vertices(self.centre[None])[0][0])
        # Paths shun sharp bends, and so the thin bridges where a vein touches its neighbour.
        graph = closed.graph.tocoo(copy=True)
        graph.data += 100 * np.sum((closed.vertex_normals[graph.row] - closed.vertex_normals[graph.col]) ** 2, 1) ** 2
        distance, self._parent = csgraph.dijkstra(graph, indices=root, return_predecessors=True)
        below, parents = closed.vertex_areas.tolist(), self._parent.tolist()
        for vertex in np.argsort(distance)[:0:-1].tolist():
            below[parents[vertex]] += below[vertex]
        self._area_below = np.array(below)
        weights = np.array([len(closed.vertices), 1], np.int64)
        sides = np.sort(np.stack([closed.faces, np.roll(closed.faces, -1, axis=1)], axis=2), axis=2)
        self._face_edges = np.searchsorted(closed.edges @ weights, sides @ weights)

    def holds(self, sections: Sections, vertices: IntArray) -> BoolArray:
        """Return (loops, vertices): whether each loop cuts each of these vertices off."""
        rows, columns, current, column = [], [], vertices, np.arange(len(vertices))
        while len(current):
            rows.append(current)
            columns.append(column)
            climbing = self._parent[current] >= 0
            current, column = self._parent[current[climbing]], column[climbing]
        index = (np.concatenate(rows), np.concatenate(columns))
        ancestors = sparse.csr_matrix((np.ones(len(index[0])), index), shape=(len(self._parent), len(vertices)))
        return (sections.crossings @ ancestors).toarray() > 0.5

    def stacks(self, directions: FloatArray, step_mm: float, near: BoolArray | None = None) -> Iterator[Sections]:
        """Slice across each unit direction every `step_mm`: the whole surface, or only the faces marked `near`."""
        edges, faces, face_edges = self.surface.edges, self.surface.faces, self._face_edges
        if near is not None:
            faces = faces[near]
            kept, face_edges = np.unique(face_edges[near].ravel(), return_inverse=True)
            edges, face_edges = edges[kept], face_edges.reshape(-1, 3)
        ends, corners = np.ascontiguousarray(edges.T), np.ascontiguousarray(faces.T)
        return (self._stack(direction, step_mm, ends, corners, face_edges) for direction in directions)

    def _stack(
        self, direction: FloatArray, step_mm: float, ends: IntArray, corners: IntArray, face_edges: IntArray
    ) -> Sections:
        """Rows are gathered with `take` throughout, which is several times quicker than indexing."""
        points = self.surface.vertices - self.centre
        height = points @ direction / step_mm
        layer = np.floor(height).astype(int)

        # One node wherever a plane crosses an edge. Plane k lies between layers k - 1 and k.
        first, second = layer.take(ends)
        edge_low = np.minimum(first, second)
        edge, plane, first_node = _spread(edge_low, np.abs(first - second))
        a, b = ends.take(edge, axis=1)
        share = (plane - height[a]) / (height[b] - height[a])
        from_a = points.take(a, axis=0)
        nodes = from_a + share[:, None] * (points.take(b, axis=0) - from_a)

        # One segment wherever a plane crosses a face: from the side that descends through it to the one that climbs.
        c0, c1, c2 = layer.take(corners)
        face_low = np.minimum(np.minimum(c0, c1), c2)
        face, level, _ = _spread(face_low, np.maximum(np.maximum(c0, c1), c2) - face_low)
        up0, up1, up2 = c0[face] >= level, c1[face] >= level, c2[face] >= level
        descending = face_edges.take(3 * face + (up1 & ~up2) + 2 * (up2 & ~up0))
        climbing = face_edges.take(3 * face + (up2 & ~up1) + 2 * (up0 & ~up2))
        start, stop = (first_node[side] + level - edge_low[side] - 1 for side in (descending, climbing))

        loop = components(len(nodes), np.column_stack([start, stop]))
        count, of_segment = int(loop.max(initial=-1)) + 1, loop[start]
        p, q = nodes.take(start, axis=0), nodes.take(stop, axis=0)
        along = q - p
        length = np.sqrt(np.einsum("ij,ij->i", along, along)) + 1e-12
        perimeter = np.bincount(of_segment, length, count).astype(float)
        moments = np.column_stack([np.bincount(of_segment, length * x, count) for x in (p + q).T / 2])
        centre = moments / perimeter[:, None]
        area = np.bincount(of_segment, np.einsum("ij,ij->i", p, q @ np.cross(np.eye(3), direction)), count) / 2
        offsets, radius = nodes - centre.take(loop, axis=0), np.zeros(count)
        np.maximum.at(radius, loop, np.einsum("ij,ij->i", offsets, offsets))

        child = np.where(self._parent[a] == b, a, np.where(self._parent[b] == a, b, -1))
        in_tree = child >= 0
        row, child = loop[in_tree], child[in_tree]
        upward = np.where(layer[child] >= plane[in_tree], 1.0, -1.0)
        flux = np.bincount(row, upward * self._area_below[child], count)
        side = np.where(flux < 0, -1.0, 1.0)
        crossings = sparse.csr_matrix((upward * side[row], (row, child)), shape=(count, len(points)))
        found = Sections(
            centre + self.centre, side[:, None] * direction, area, perimeter, np.sqrt(radius), np.abs(flux), crossings
        )
        # A loop that runs the other way bounds a dent, and one with more nodes than segments left the faces given.
        whole = np.bincount(loop, minlength=count) == np.bincount(of_segment, minlength=count)
        return found[whole & (area > 0)]


def _spread(low: IntArray, counts: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """For items that each meet `counts` planes above layer `low`: each meeting's item and plane; each item's first."""
    item = np.repeat(np.arange(len(low)), counts)
    first = np.cumsum(counts) - counts
    return item, (low + 1 - first)[item] + np.arange(len(item)), first
