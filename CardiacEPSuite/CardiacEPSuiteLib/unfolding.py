"""The whole body of the atrium on one disc, with the mitral annulus as its edge."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from CardiacEPCore.anatomy import (
    Cut,
    label_regions,
    label_surface,
)
from CardiacEPCore.anatomy.flattening import flatten
from CardiacEPCore.anatomy.paths import flood
from CardiacEPCore.anatomy.regions import region_corners
from CardiacEPCore.anatomy.shape import even_surface
from CardiacEPCore.arrays import AnyArray, FloatArray, IntArray
from CardiacEPCore.geometry.frames import unit
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import Progress, in_worker, silent

MESH_MM = 1.5
AREA_ROUNDS = 12
MAX_DISTANCE_MM = 8.0
STAGE = "Unfolding the atrium"


@dataclass(frozen=True, eq=False)
class UnfoldedMap:
    """The body as seen from behind: left veins on the left, the roof up. Areas keep about their true shares."""

    body: Surface
    """An even mesh of the body, without its veins, appendage and valve."""
    flat: Surface
    """The same mesh in the unit disc, at z = 0."""
    regions: IntArray
    """Per vertex, r + 1 in `REGIONS[r]`."""
    ostia: dict[str, FloatArray]
    """Where each vein and the appendage leave the disc."""
    source_vertex: IntArray
    """Per vertex, the nearest of the surface that was unfolded, or -1 over a hole in that."""

    def carry(self, values: AnyArray) -> FloatArray:
        """Bring per-vertex values of the surface that was unfolded onto the map."""
        return np.where(self.source_vertex >= 0, np.asarray(values, float)[self.source_vertex], np.nan)

    def locate(self, points: FloatArray) -> FloatArray:
        """Return the (n, 2) places on the map of points near the body; NaN for others."""
        points = np.reshape(points, (-1, 3))
        places, known = np.full((len(points), 2), np.nan), np.isfinite(points).all(axis=1)
        on_wall, face = self.body.closest_points(points[known])
        corners = self.body.faces[face]
        spokes = self.body.vertices[corners] - on_wall[:, None]
        weights = np.linalg.norm(np.cross(spokes[:, [1, 2, 0]], spokes[:, [2, 0, 1]]), axis=2) + 1e-12
        found = np.einsum("pc,pcx->px", weights, self.flat.vertices[corners, :2]) / weights.sum(axis=1)[:, None]
        near = np.linalg.norm(on_wall - points[known], axis=1) <= MAX_DISTANCE_MM
        places[known] = np.where(near[:, None], found, np.nan)
        return places


@in_worker
def unfold(surface: Surface, cuts: Sequence[Cut], progress: Progress = silent) -> UnfoldedMap:
    """Unfold a surface. Without a valve cut, the map is opened where the valve usually is."""
    corners = region_corners(cuts)
    progress(0.0, STAGE)
    closed = even_surface(surface, MESH_MM)
    regions = label_regions(closed, cuts)
    progress(0.4, STAGE)
    flattened = flatten(closed, cuts, AREA_ROUNDS)
    body, disc, flat = flattened.body, flattened.disc, flattened.flat

    veins = np.array([corners[name] for name in ("LSPV", "LIPV", "RSPV", "RIPV")])
    across, upward = np.array([[-1, -1, 1, 1], [1, -1, 1, -1]]) @ flat[disc.nearest_vertices(veins)[0]]
    right = unit(across)
    up = np.array([-right[1], right[0]])
    flat = flat @ np.column_stack([right, up if up @ upward >= 0 else -up])

    return UnfoldedMap(
        body,
        Surface(np.pad(flat[: len(body.vertices)], ((0, 0), (0, 1))), body.faces),
        flood(body.graph, regions[flattened.index] - 1) + 1,
        {cut.name: flat[rim[:, 0]].mean(axis=0) for cut, rim in flattened.rims.items()},
        _sources(surface, cuts, body),
    )


def _sources(surface: Surface, cuts: Sequence[Cut], body: Surface) -> IntArray:
    """Return for each vertex of the map the nearest unclipped one of the surface, or -1 if that is not near."""
    kept = np.flatnonzero((label_surface(surface, cuts) == 0) & surface.used)
    distance, nearest = KDTree(surface.vertices[kept]).query(body.vertices)
    return np.where(distance <= surface.longest_edges[kept[nearest]] + MESH_MM, kept[nearest], -1)
