"""What a closed curve on a surface encloses, and what the surface itself does."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csgraph

from CardiacEPCore.anatomy import cap_holes
from CardiacEPCore.anatomy.shape import largest_piece
from CardiacEPCore.arrays import BoolArray, FloatArray, IntArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import in_worker

STEP_MM = 0.25
FURTHEST_CURVE_MM = 10.0
# A bowl with a wider opening than a hemisphere's is part of a chamber at most.
WIDEST_OPENINGS = 0.5


@in_worker
def share_inside(surface: Surface, curve: FloatArray) -> FloatArray:
    """Return per vertex 1 inside the closed (m, 3) curve, 1/2 on it, and 0 outside. The smaller side is the inside."""
    closed = np.vstack([curve, curve[:1]])
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(closed, axis=0), axis=1))]
    steps = np.linspace(0, along[-1], int(np.clip(along[-1] / STEP_MM, 2, 20_000)))
    welded, index = surface.welded()
    nearest, away_mm = welded.nearest_vertices(np.column_stack([np.interp(steps, along, axis) for axis in closed.T]))
    if np.median(away_mm) > FURTHEST_CURVE_MM or np.ptp(welded.pieces[nearest]):
        raise InputError("The curve does not lie on one piece of the map. Draw it on the map's surface.")
    on_curve = np.zeros(len(welded.vertices), bool)
    on_curve[nearest] = True
    for start, end in pairwise(nearest.tolist()):
        if start != end and not welded.graph[start, end]:
            before = _way_back(welded, start, end)
            while (end := before[end]) != start:
                on_curve[end] = True
    rest = np.flatnonzero(~on_curve & (welded.pieces == welded.pieces[nearest[0]]))
    count, sides = csgraph.connected_components(welded.graph[rest][:, rest], directed=False)
    if count < 2:
        raise InputError("The curve encloses no part of the map. Draw a larger one, on the map's surface.")
    share = on_curve / 2
    share[rest] = sides != np.bincount(sides, welded.vertex_areas[rest]).argmax()
    return share[index]


def _way_back(surface: Surface, start: int, end: int) -> IntArray:
    """Return each vertex's predecessor on its shortest path from `start`, at least as far out as `end`."""
    near_mm = 4 * np.linalg.norm(surface.vertices[end] - surface.vertices[start])
    before = csgraph.dijkstra(surface.graph, indices=start, return_predecessors=True, limit=near_mm)[1]
    return before if before[end] >= 0 else csgraph.dijkstra(surface.graph, indices=start, return_predecessors=True)[1]


def chamber_volume_ml(surface: Surface, body: BoolArray) -> float:
    """Return the volume within the `body` vertices, with every opening capped; NaN if they enclose no chamber."""
    kept = body[surface.faces].sum(axis=1) >= 2
    if not kept.any():
        return np.nan
    wall = largest_piece(surface.select(kept)[0])[0].oriented()
    closed = cap_holes(wall)
    return abs(closed.enclosed_volume) / 1000 if closed.area <= (1 + WIDEST_OPENINGS) * wall.area else np.nan
