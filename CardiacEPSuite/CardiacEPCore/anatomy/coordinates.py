"""Two coordinates that mean the same place on every left atrium, after Roney et al. (2019).

As in their universal atrial coordinates, each solves Laplace's equation on the wall, with the ostia and the valve held
at fixed values. Here the domain is a disc and not a square, so the wall needs no seam.
"""

import numpy as np
from scipy.spatial import KDTree

from CardiacEPCore.anatomy.clipping import label_surface
from CardiacEPCore.anatomy.cuts import APPENDAGE, VEINS
from CardiacEPCore.anatomy.flattening import Flattening, flatten, round_the_rim, spread_evenly
from CardiacEPCore.anatomy.layout import best_axes
from CardiacEPCore.anatomy.shape import even_surface
from CardiacEPCore.anatomy.verdict import Anatomy
from CardiacEPCore.arrays import AnyArray, BoolArray, FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import in_worker

COORDINATE_NAMES = ("atrial_u", "atrial_v")
"""What the two coordinates are called in files."""
OSTIA = {
    "LSPV": (0.26, 0.585, 0.05),
    "LIPV": (0.225, 0.38, 0.05),
    "RSPV": (0.6, 0.595, 0.06),
    "RIPV": (0.615, 0.395, 0.06),
    APPENDAGE: (0.24, 0.76, 0.075),
}
"""The centre and radius of each ostium: about where an unfolding that keeps areas puts it on average."""
GRID_SIZE = 64
MESH_MM = 1.75
AREA_ROUNDS = 4
_NEIGHBOURS = 4


@in_worker
def atrial_coordinates(surface: Surface, anatomy: Anatomy) -> FloatArray:
    """Return (vertices, 2) coordinates between 0 and 1, and NaN where a cut removes the wall.

    The body fills the disc of radius 0.5 about (0.5, 0.5), as seen from behind, and the mitral annulus is its edge. The
    first coordinate runs from the lateral wall to the septum, and the second from the floor over the roof to the
    anterior wall. The ostia lie at `OSTIA`. The anatomy's verdict must be sure.
    """
    if not anatomy.verdict.sure:
        raise InputError("Atrial coordinates need a left atrium whose names are sure. Check and confirm its cuts.")
    flattened = flatten(even_surface(surface, MESH_MM), anatomy.cuts, AREA_ROUNDS)
    on_body = _pinned(flattened)[: len(flattened.body.vertices)]
    kept = (label_surface(surface, anatomy.cuts) == 0) & surface.used
    distance, nearest = KDTree(flattened.body.vertices).query(surface.vertices[kept], _NEIGHBOURS)
    weights = 1 / (distance**2 + 0.1)
    coordinates = np.full((len(kept), 2), np.nan)
    coordinates[kept] = np.einsum("pn,pnx->px", weights, on_body[nearest]) / weights.sum(axis=1, keepdims=True)
    return coordinates


def _outline(part: str) -> tuple[FloatArray, FloatArray] | None:
    """Return an ostium's centre and the matrix that takes the unit circle to its rim. A trunk spans both its veins."""
    if part in OSTIA:
        return np.array(OSTIA[part][:2]), OSTIA[part][2] * np.eye(2)
    for upper, _, lower, trunk in VEINS.values():
        if part == trunk:
            (*top, radius), (*bottom, _) = OSTIA[upper], OSTIA[lower]
            half = np.subtract(top, bottom) / 2
            return bottom + half, radius * np.eye(2) + np.outer(half, half) / np.linalg.norm(half)
    return None


def _pinned(flattened: Flattening) -> FloatArray:
    """Turn a free flattening to face the usual way, and solve again with each ostium's rim at its usual place."""
    known = {cut.part: (rim, outline) for cut, rim in flattened.rims.items() if (outline := _outline(cut.part))}
    if len(known) < 3 or len({part[0] for part in known} & {"L", "R"}) < 2:
        raise InputError("Atrial coordinates need three ostia, with a vein on each side. Add the missing cuts.")
    found = np.array([flattened.flat[rim[:, 0]].mean(axis=0) for rim, _ in known.values()])
    usual = np.array([centre for _, (centre, _) in known.values()]) - 0.5
    flat, free = 0.5 + 0.5 * flattened.flat @ best_axes(found.T @ usual), flattened.free.copy()
    for rim, (centre, shape) in known.values():
        vertices, along = round_the_rim(flattened.body, rim)
        bearings = (flat[vertices] - flat[vertices].mean(axis=0)) @ np.array([1, 1j])
        # The rim keeps its spacing, and runs the way and starts where it best agrees with the free flattening.
        phase, turning = max(((bearings @ np.exp(-way * along), way) for way in (1j, -1j)), key=lambda fit: abs(fit[0]))
        circle = np.exp(turning * along + 1j * np.angle(phase))
        flat[vertices] = centre + np.column_stack([circle.real, circle.imag]) @ shape
        free[vertices] = False
    return spread_evenly(flattened.disc, flat, free, AREA_ROUNDS)


def grid_cells(size: int = GRID_SIZE) -> tuple[FloatArray, BoolArray]:
    """Return the coordinates (size, size, 2) of a grid's cells, and which of them lie on the wall."""
    centres = np.stack(np.meshgrid(*[(np.arange(size) + 0.5) / size] * 2), axis=-1)
    on_wall = np.linalg.norm(centres - 0.5, axis=-1) < 0.5
    for *centre, radius in OSTIA.values():
        on_wall &= np.linalg.norm(centres - centre, axis=-1) > radius
    return centres, on_wall


def coordinate_grid(surface: Surface, coordinates: FloatArray, values: AnyArray, size: int = GRID_SIZE) -> FloatArray:
    """Resample per-vertex values to a (size, size) grid, indexed [second coordinate, first].

    A cell has the mean by area of its vertices, or else the nearest one's value. It is NaN off the wall, and where most
    of it has no value. Grids of different atria can be averaged cell by cell.
    """
    placed = np.isfinite(coordinates).all(axis=1)
    centres, on_wall = grid_cells(size)
    if not placed.any():
        return np.full((size, size), np.nan)
    points, values, areas = coordinates[placed], np.asarray(values, float)[placed], surface.vertex_areas[placed]
    cell, known = np.clip((points * size).astype(int), 0, size - 1) @ np.array([1, size]), np.isfinite(values)
    total, measured, summed = (
        np.bincount(cell, areas * weights, size**2) for weights in (1, known, np.where(known, values, 0))
    )
    mean = np.where(measured > total / 2, summed / np.maximum(measured, 1e-12), np.nan)

    # A vertex speaks for the cells that its edges reach, and not for those across a hole in the mesh or a trunk.
    reach = np.zeros(len(coordinates))
    lengths = np.nan_to_num(np.linalg.norm(np.subtract(*coordinates[surface.edges.T]), axis=1))
    np.maximum.at(reach, surface.edges, lengths[:, None])
    distance, nearest = KDTree(points).query(centres.reshape(-1, 2))
    filled = np.where(distance <= reach[placed][nearest] + 1 / size, values[nearest], np.nan)
    return np.where(on_wall, np.where(total > 0, mean, filled).reshape(size, size), np.nan)
