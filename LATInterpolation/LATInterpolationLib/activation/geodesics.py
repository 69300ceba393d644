"""Distances along a surface, and coordinates in which a straight line measures them."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
from cachetools import LRUCache
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import SuperLU, splu
from scipy.spatial import KDTree

from CardiacEPCore.arrays import FloatArray, IntArray
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import Progress, silent
from LATInterpolationLib.activation.sites import Sites, spread_evenly
from LATInterpolationLib.activation.timing import wrapped

# A length and not a number of edges, so that a finer mesh gives the same distances.
DIFFUSION_MM = 2.0
SMOOTHING_STEPS = 3
LANDMARKS = 32
DIMENSIONS = 20
# A path along edges is up to this much longer than the straight line, by how the mesh happens to be laid. The
# straight line is taken unless the path is longer still, as it is round a ridge.
ZIGZAG = 1.25


def factorise(matrix: sparse.sparray) -> SuperLU:
    """Factorise a symmetric positive definite matrix."""
    options = {"SymmetricMode": True}
    return splu(sparse.csc_matrix(matrix), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)


def distance_to_sites(surface: Surface, sites: Sites, limit_mm: float = np.inf) -> FloatArray:
    """Return each vertex's distance along the surface to the nearest site, in mm; infinite beyond the limit."""
    count, graph = len(surface.vertices), surface.graph
    first_step = np.full(count, np.inf)
    arms = surface.vertices[sites.corners] - sites.read(surface.vertices)[:, None]
    np.minimum.at(first_step, sites.corners, np.linalg.norm(arms, axis=2) + 1e-9)
    # One extra node, joined to the corners round every site, is the source.
    corners = np.flatnonzero(np.isfinite(first_step))
    rows = np.r_[graph.indptr, graph.nnz + len(corners)]
    joined = sparse.csr_matrix(
        (np.r_[graph.data, first_step[corners]], np.r_[graph.indices, corners], rows), shape=(count + 1,) * 2
    )
    distance = csgraph.dijkstra(joined, indices=count, limit=ZIGZAG * limit_mm)[:count] / ZIGZAG
    near = np.isfinite(distance)
    distance[near] = np.maximum(distance[near], KDTree(sites.read(surface.vertices)).query(surface.vertices[near])[0])
    return np.where(distance <= limit_mm, distance, np.inf)


class Geodesics:
    """The heat method of Crane, Weischedel and Wardetzky on one connected surface."""

    def __init__(self, surface: Surface, progress: Progress = silent) -> None:
        self.surface = surface
        self._mass = np.maximum(surface.vertex_areas, 1e-9)
        self._divergence = sparse.csr_array(self._gradient.T * np.repeat(surface.face_areas, 3))
        stiffness = self._divergence @ self._gradient
        # Obtuse triangles give negative weights, through which heat would flow from cold to hot.
        weights = (-stiffness).maximum(0) + 1e-6 * sparse.csr_array(surface.graph > 0)
        mass = sparse.diags_array(self._mass)
        self._heat = factorise(mass + DIFFUSION_MM**2 * csgraph.laplacian(weights))
        progress(0.25, "Measuring the surface")
        self._poisson = factorise(stiffness + 1e-6 * csgraph.laplacian(weights) + 1e-7 * mass)
        self.landmarks = spread_evenly(surface.vertices, LANDMARKS)
        self.coordinates = self._embed(progress)
        """(n, DIMENSIONS) in mm. Walls that touch but do not join lie apart here, and a vein is nearly a line."""
        self.divisions: LRUCache[Hashable, Any] = LRUCache(2)
        """How sets of points were divided into patches, for the next quantity at the same points."""

    @cached_property
    def _corner_slopes(self) -> FloatArray:
        """(faces, axis, corner): the gradient of the function that is 1 at a corner and 0 at the other two."""
        surface = self.surface
        corners = surface.vertices[surface.faces]
        opposite_edges = corners[:, [2, 0, 1]] - corners[:, [1, 2, 0]]
        slopes = np.cross(surface.face_normals[:, None], opposite_edges)
        return (slopes / np.maximum(2 * surface.face_areas, 1e-6)[:, None, None]).transpose(0, 2, 1).copy()

    @cached_property
    def _gradient(self) -> sparse.csr_array:
        surface = self.surface
        columns = np.repeat(surface.faces, 3, axis=0).ravel()
        return sparse.csr_array(
            (self._corner_slopes.flatten(), columns, np.arange(0, len(columns) + 1, 3)),
            shape=(surface.faces.size, len(surface.vertices)),
        )

    def from_vertices(self, sources: IntArray) -> FloatArray:
        """Return the (n, sources) distances in mm."""
        each = np.arange(len(sources))
        pulses = np.zeros((len(self._mass), len(sources)), order="F")
        pulses[sources, each] = 1
        flow = (self._gradient @ self._heat.solve(pulses)).reshape(-1, 3, len(sources))
        flow /= -np.sqrt(np.einsum("fxs,fxs->fs", flow, flow))[:, None] - 1e-300
        distances = self._poisson.solve(self._divergence @ flow.reshape(-1, len(sources)))
        return distances - distances[sources, each]

    def slopes(self, times_ms: FloatArray, cycle_ms: float | None) -> FloatArray:
        """Return the (faces, 3) gradient of times that may go round a cycle."""
        if cycle_ms is None:
            return (self._gradient @ times_ms).reshape(-1, 3)
        corners = times_ms[self.surface.faces]
        return np.einsum("fxc,fc->fx", self._corner_slopes, wrapped(corners - corners[:, :1], cycle_ms))

    def integrate(self, slopes: FloatArray) -> FloatArray:
        """Return the values whose gradient is nearest to these (faces, 3) slopes."""
        return self._poisson.solve(self._divergence @ slopes.ravel())

    def smooth(self, values: FloatArray) -> FloatArray:
        """Blur (n, channels) values over a few millimetres."""
        for _ in range(SMOOTHING_STEPS):
            values = self._heat.solve(self._mass[:, None] * values)
        return values

    def _embed(self, progress: Progress) -> FloatArray:
        """Join position, distances to landmarks, and those distances' broadest shapes, in equal parts."""
        batches = []
        for done, batch in enumerate(np.array_split(self.landmarks, min(4, len(self.landmarks)))):
            progress(0.5 + done / 10, "Measuring the surface")
            batches.append(self.from_vertices(batch))
        distances = self._principal(np.hstack(batches), DIMENSIONS)
        broad = self._poisson.solve(self._mass[:, None] * distances[:, :8])
        parts = [self._true_to_scale(part) for part in (self.surface.vertices, distances, broad)]
        return self._principal(np.hstack(parts) / np.sqrt(len(parts)), DIMENSIONS)

    def _true_to_scale(self, coordinates: FloatArray) -> FloatArray:
        """Scale coordinates so that a short step on the surface keeps its length on average."""
        stretch = np.sum(coordinates * (self._divergence @ (self._gradient @ coordinates)))
        return coordinates * np.sqrt(2 * self._mass.sum() / max(stretch, 1e-12))

    def _principal(self, coordinates: FloatArray, count: int) -> FloatArray:
        centred = coordinates - self._mass @ coordinates / self._mass.sum()
        axes = np.linalg.eigh((centred.T * self._mass) @ centred)[1]
        principal = centred @ axes[:, : -count - 1 : -1]
        # Each axis points towards the shape's longer tail, so that the coordinates are the same in any pose.
        return principal * np.where(self._mass @ (principal * np.abs(principal)) < 0, -1, 1)
