"""A stand-in for a very fine mesh. No map has detail below a millimetre, so it is made there and carried back."""

import numpy as np
from scipy.sparse import csgraph

from CardiacEPCore.arrays import FloatArray, IntArray
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import Progress, silent
from LATInterpolationLib.activation.sites import Sites

FINEST_VERTICES, COARSE_VERTICES = 60_000, 25_000
SMALL_PIECE_VERTICES = 200
RELAXATIONS = 2


class Coarsened:
    """`surface` has some of the fine vertices, `kept`: one for each cell, joined where three cells meet."""

    def __init__(self, fine: Surface, progress: Progress = silent) -> None:
        self._fine = fine
        self.surface = fine
        self.kept: IntArray = np.arange(len(fine.vertices))
        self._fine_sites: Sites | None = None
        if len(fine.vertices) <= FINEST_VERTICES:
            return
        chance = fine.vertex_areas * COARSE_VERTICES / fine.area
        small = np.bincount(fine.pieces)[fine.pieces] < SMALL_PIECE_VERTICES
        seeds: IntArray = np.flatnonzero(small | (np.random.default_rng(0).random(len(chance)) < chance))
        for done in range(RELAXATIONS):
            progress(done / (RELAXATIONS + 2), "Simplifying the surface")
            seeds = _centres(fine, _cells(fine, seeds))
        cells = _cells(fine, seeds)
        corners = cells[fine.faces]
        meeting = corners[(corners != np.roll(corners, 1, axis=1)).all(axis=1)]
        coarse = Surface(fine.vertices, meeting).without_repeats()
        self.surface, self.kept = coarse.select(np.ones(len(coarse.faces), bool))
        progress(RELAXATIONS / (RELAXATIONS + 2), "Simplifying the surface")
        cells = cells if len(self.kept) == len(seeds) else _cells(fine, self.kept)
        self._reached = cells >= 0
        self._origins = self.surface.vertices[self.surface.faces[:, 0]]
        self._to_weights = np.linalg.pinv(self.surface.vertices[self.surface.faces[:, 1:]] - self._origins[:, None])
        self._fine_sites = self._locate(fine.vertices, np.searchsorted(self.kept, cells), progress)

    def sites(self, on_fine: Sites) -> Sites:
        """Return the same places on the coarse surface."""
        if self._fine_sites is None:
            return on_fine
        return self._locate(on_fine.read(self._fine.vertices), self._fine_sites[on_fine.vertices].vertices)

    def to_fine(self, values: FloatArray, cycle_ms: float | None = None) -> FloatArray:
        """Interpolate per-vertex values at the fine vertices; times go the short way round a cycle."""
        if self._fine_sites is None:
            return values
        return np.where(self._reached, self._fine_sites.read_times(values, cycle_ms), np.nan)

    def _locate(self, positions: FloatArray, near: IntArray, progress: Progress = silent) -> Sites:
        """Place each position on the face, of those round its `near` vertex, that it lies furthest inside."""
        surface = self.surface
        starts, counts = surface.incidence.indptr[near], np.diff(surface.incidence.indptr)[near]
        faces, weights = np.zeros(len(near), int), np.zeros((len(near), 3))
        depth = np.full(len(near), -np.inf)
        for turn in range(counts.max(initial=0)):
            progress(0.75 + 0.25 * turn / counts.max(), "Simplifying the surface")
            rows = np.flatnonzero((counts > turn) & (depth < 0))
            face = surface.incidence.indices[starts[rows] + turn]
            second, third = np.einsum("mx,mxc->cm", positions[rows] - self._origins[face], self._to_weights[face])
            inside = np.minimum(np.minimum(second, third), 1 - second - third)
            better = inside > depth[rows]
            rows = rows[better]
            faces[rows], depth[rows] = face[better], inside[better]
            weights[rows] = np.column_stack([1 - second - third, second, third])[better]
        # A little extrapolation keeps the slope right just outside a face; more would magnify a sliver's error.
        weights = np.maximum(weights, -0.3)
        return Sites(surface.faces[faces], weights / weights.sum(axis=1, keepdims=True))


def _cells(surface: Surface, seeds: IntArray) -> IntArray:
    """Return each vertex's nearest seed along the surface, so that walls which touch stay apart; negative if none."""
    return csgraph.dijkstra(surface.graph, indices=seeds, min_only=True, return_predecessors=True)[2].astype(np.int64)


def _centres(surface: Surface, cells: IntArray) -> IntArray:
    """Return the vertex nearest to the centre of each cell."""
    members = np.flatnonzero(cells >= 0)
    cell, positions, areas = cells[members], surface.vertices[members], surface.vertex_areas[members] + 1e-12
    sums = np.column_stack([np.bincount(cell, areas * axis) for axis in positions.T])
    away = np.linalg.norm(positions - sums[cell] / np.bincount(cell, areas)[cell, None], axis=1)
    least = np.full(len(cells), np.inf)
    # The small term settles a cell of two vertices in the same way in any pose.
    away += 1e-9 * members
    np.minimum.at(least, cell, away)
    return members[away == least[cell]]
