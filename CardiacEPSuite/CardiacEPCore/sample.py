"""The generated sample atrium, from which every module derives its own synthetic data.

Positions are RAS millimetres with the left atrium's centre at the origin. The shape is a signed distance
(negative inside), so any grid or mesh of it agrees with any other. Results are cached and read-only.
"""

from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from scipy.special import expit
from skimage.measure import marching_cubes

from CardiacEPCore.arrays import FloatArray, IntArray, read_only
from CardiacEPCore.geometry.frames import unit
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume

PARTS = ("body", "LSPV", "LIPV", "RSPV", "RIPV", "appendage", "mitral valve")
"""What `part_labels` numbers, from 0."""

LESION_RADIUS_MM = 3.0
GAP_MM = 8.0
"""The unablated length of the right ring, between the edges of its lesions. The left ring is closed."""

_BODY_SEMI_AXES_MM = (31.0, 21.0, 27.0)
_RIGHT_ATRIUM_CENTRE, _RIGHT_ATRIUM_SEMI_AXES_MM = (38.0, 22.0, -15.0), (21.0, 21.0, 26.0)
_SEPTUM_MM = 2.0
_FILLET_MM = 4.0
_VALVE_NORMAL = np.array([-0.36, 0.6, -np.sqrt(0.5104)])
_VALVE_OFFSET_MM, _VALVE_RADIUS_MM = 25.0, 15.5
_BOUNDS = np.array([[-68.0, -45.0, -48.0], [72.0, 58.0, 50.0]])
_TAG_SPACING_MM = 4.0

# Centrelines as rows of x, y, z and radius. The second row is the ostium.
_TUBES: dict[str, list[tuple[float, ...]]] = {
    "LSPV": [(-16, -7, 11, 8), (-26, -11, 18, 7.5), (-36, -14, 25, 6.5), (-45, -15, 30, 6)],
    "LIPV": [(-16, -7, -6, 7.5), (-27, -14, -8.5, 7), (-36, -21, -11, 6), (-43, -28, -13, 5.5)],
    "RSPV": [(16, -4, 11, 9), (28, -5, 18, 8.5), (39, -4, 24, 7), (49, -2, 28, 6.5)],
    "RIPV": [(15, -8, -6, 8), (26, -15, -8, 7.5), (35, -22, -10, 6.5), (42, -29, -12, 6)],
    "appendage": [
        (-13, 6, 6, 10),
        (-22, 16, 12, 10),
        (-28, 23, 16, 9.5),
        (-32, 31, 17, 8),
        (-32, 39, 14, 5.5),
        (-29, 45, 9, 3),
    ],
}
_VENA_CAVAE = [(38, 16, -41, 9), (38, 20, -15, 10), (33, 21, 34, 8)]

# Patches of fibrosis: the direction from the centre in which each lies, and its radius on the wall.
_SCAR_PATCHES = (((-0.15, -1.0, -0.55), 14.0), ((0.25, 1.0, 0.55), 11.0), ((0.1, -0.7, 1.0), 7.0))

# Each ring is an ellipse of directions from the centre: its axis, then its half-widths along and across the pair.
_RINGS = {"left": ((-0.88, -0.45, 0.16), 1.3, 0.47), "right": ((0.92, -0.36, 0.16), 1.45, 0.58)}

_Coordinates = tuple[FloatArray, ...]


def _ellipsoid(xyz: _Coordinates, centre: tuple[float, ...], semi_axes: tuple[float, ...]) -> FloatArray:
    scaled = [((x - c) / a) ** 2 + 1e-12 for x, c, a in zip(xyz, centre, semi_axes, strict=True)]
    level = np.sqrt(sum(scaled))
    return level * (level - 1) / np.sqrt(sum(s / a**2 for s, a in zip(scaled, semi_axes, strict=True)))


def _tube(xyz: _Coordinates, centreline: ArrayLike) -> FloatArray:
    distance = np.full((), np.inf, xyz[0].dtype)
    for start, stop in pairwise(np.asarray(centreline, xyz[0].dtype)):
        step = stop - start
        length2 = step[:3] @ step[:3]
        along = sum((xyz[a] - start[a]) * (step[a] / length2) for a in range(3))
        t = np.clip(along, 0, 1)
        squared = sum((xyz[a] - start[a]) ** 2 for a in range(3)) - length2 * t * (2 * along - t)
        distance = np.minimum(distance, np.sqrt(np.maximum(squared, 0)) - start[3] - t * step[3])
    return distance


def _blend(a: FloatArray, b: FloatArray, width: float) -> FloatArray:
    """Return the union of two shapes, with a fillet where they meet."""
    return np.minimum(a, b) - np.maximum(width - np.abs(a - b), 0) ** 2 / (4 * width)


def _beyond_valve(xyz: _Coordinates) -> FloatArray:
    return np.asarray(sum(x * float(n) for x, n in zip(xyz, _VALVE_NORMAL, strict=True)) - _VALVE_OFFSET_MM)


def _left_atrium(xyz: _Coordinates) -> FloatArray:
    vestibule = _tube(xyz, [(*(8 * _VALVE_NORMAL), 19), (*(30 * _VALVE_NORMAL), _VALVE_RADIUS_MM - 0.5)])
    body = _blend(_ellipsoid(xyz, (0, 0, 0), _BODY_SEMI_AXES_MM), vestibule, _FILLET_MM)
    branches = np.minimum.reduce([_tube(xyz, centreline) for centreline in _TUBES.values()])
    return np.maximum(_blend(body, branches, _FILLET_MM), _beyond_valve(xyz))


def _right_atrium(xyz: _Coordinates) -> FloatArray:
    chamber = _ellipsoid(xyz, _RIGHT_ATRIUM_CENTRE, _RIGHT_ATRIUM_SEMI_AXES_MM)
    return np.maximum(_blend(chamber, _tube(xyz, _VENA_CAVAE), _FILLET_MM), _SEPTUM_MM - _left_atrium(xyz))


def _columns(points: ArrayLike) -> _Coordinates:
    return tuple(np.moveaxis(np.asarray(points, float), -1, 0))


def _grid(spacing_mm: float) -> tuple[_Coordinates, FloatArray]:
    # Off the round numbers of the shape, where a vertex of the mesh would fall on a grid point.
    origin = _BOUNDS[0] + 0.137
    x, y, z = (np.arange(low, high, spacing_mm, dtype=np.float32) for low, high in zip(origin, _BOUNDS[1], strict=True))
    ijk_to_ras = np.diag([spacing_mm, spacing_mm, spacing_mm, 1.0])
    ijk_to_ras[:3, 3] = origin
    return (x[None, None, :], y[None, :, None], z[:, None, None]), read_only(ijk_to_ras)


def _mesh(distance: FloatArray, spacing_mm: float, ijk_to_ras: FloatArray) -> Surface:
    vertices, faces, _, _ = marching_cubes(np.pad(distance.T, 1, constant_values=1), 0, allow_degenerate=False)
    return Surface(
        read_only((vertices.astype(float) - 1) * spacing_mm + ijk_to_ras[:3, 3]), read_only(faces.astype(int))
    )


def signed_distance(points: ArrayLike) -> FloatArray:
    """Return about how far points (..., 3) lie outside the left atrium's cavity, in mm; negative inside."""
    return _left_atrium(_columns(points))


@cache
def cavity(spacing_mm: float = 1.0) -> Volume:
    """Return the left atrium's blood pool as a boolean mask, with veins and appendage, flat at the mitral valve."""
    xyz, ijk_to_ras = _grid(spacing_mm)
    return Volume(read_only(_left_atrium(xyz) < 0), ijk_to_ras)


@cache
def right_atrium(spacing_mm: float = 1.0) -> Volume:
    """Return the right atrium with its venae cavae as a boolean mask, on the grid of `cavity`."""
    xyz, ijk_to_ras = _grid(spacing_mm)
    return Volume(read_only(_right_atrium(xyz) < 0), ijk_to_ras)


@cache
def surface(spacing_mm: float = 1.5) -> Surface:
    """Return the left atrium's closed endocardium with outward faces; edges are about `spacing_mm` long."""
    xyz, ijk_to_ras = _grid(spacing_mm)
    return _mesh(_left_atrium(xyz), spacing_mm, ijk_to_ras)


@cache
def right_atrium_surface(spacing_mm: float = 1.5) -> Surface:
    """Return the right atrium's closed endocardium."""
    xyz, ijk_to_ras = _grid(spacing_mm)
    return _mesh(_right_atrium(xyz), spacing_mm, ijk_to_ras)


def wall_towards(directions: ArrayLike) -> FloatArray:
    """Return where rays (..., 3) from the atrium's centre first meet its wall."""
    rays = unit(np.asarray(directions, float))
    reach = np.zeros((*rays.shape[:-1], 1))
    for _ in range(30):
        reach -= 0.8 * signed_distance(reach * rays + 1e-3)[..., None]
    return reach * rays


def ostia() -> dict[str, tuple[FloatArray, FloatArray, float]]:
    """Return the centre, the outward normal and the radius of each vein's and the appendage's ostium, and the valve."""
    rows = {name: np.array(centreline, float) for name, centreline in _TUBES.items()}
    found = {name: (row[1, :3], unit(row[2, :3] - row[0, :3]), float(row[1, 3])) for name, row in rows.items()}
    return found | {"mitral valve": (_VALVE_OFFSET_MM * _VALVE_NORMAL, _VALVE_NORMAL.copy(), _VALVE_RADIUS_MM)}


@cache
def landmarks() -> Mapping[str, FloatArray]:
    """Return `fossa` (on the septum's left side), `ostium`, and `appendage` (10 mm further along its axis)."""
    ostium, axis, _ = ostia()["appendage"]
    points = {"fossa": wall_towards((0.8, 0.38, -0.4)), "ostium": ostium, "appendage": ostium + 10 * axis}
    return MappingProxyType({name: read_only(point) for name, point in points.items()})


def part_labels(points: ArrayLike) -> IntArray:
    """Return the index in `PARTS` of points (..., 3) in the cavity or its wall."""
    xyz = _columns(points)
    labels = np.where(_beyond_valve(xyz) > -0.3, PARTS.index("mitral valve"), 0)
    nearest = np.full(labels.shape, 4.0)
    for name, centreline in _TUBES.items():
        centre, normal, _ = ostia()[name]
        distance = _tube(xyz, centreline[1:])
        inside = ((np.asarray(points) - centre) @ normal > 0) & (distance < nearest)
        labels, nearest = np.where(inside, PARTS.index(name), labels), np.where(inside, distance, nearest)
    return labels


def scar(points: ArrayLike) -> FloatArray:
    """Return the atrium's own fibrosis at points (..., 3) of the wall: 0 healthy, 1 dense, 0.5 at a patch's edge."""
    x, y, z = _columns(points)
    ragged = 1.2 * (np.sin(x / 3.1 + z / 5.3) + np.sin(z / 2.7 - y / 4.1))
    centres = _scar_centres()
    depth = [
        radius - np.linalg.norm(np.asarray(points) - centre, axis=-1)
        for centre, (_, radius) in zip(centres, _SCAR_PATCHES, strict=True)
    ]
    return expit((np.max(depth, axis=0) + ragged) / 0.7)


@cache
def _scar_centres() -> FloatArray:
    return wall_towards([direction for direction, _ in _SCAR_PATCHES])


@cache
def _ring(side: str) -> tuple[FloatArray, FloatArray]:
    """Return the closed path round one pair of veins, from its posterior side, and the length up to each point."""
    axis, along, across = _RINGS[side]
    outward = unit(np.array(axis))
    up = unit(np.array([0.0, 0.2, 1.0]) - outward * (outward @ (0.0, 0.2, 1.0)))
    back = np.cross(outward, up) * np.sign(outward[0])
    angle = np.linspace(0, 2 * np.pi, 721)[:, None]
    path = wall_towards(outward + across * np.cos(angle) * back + along * np.sin(angle) * up)
    return path, np.r_[0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))]


def _ablated_path(side: str, step_mm: float) -> FloatArray:
    path, length = _ring(side)
    margin = GAP_MM / 2 + LESION_RADIUS_MM if side == "right" else step_mm / 2
    stations = np.linspace(margin, length[-1] - margin, int(np.ceil((length[-1] - 2 * margin) / step_mm)) + 1)
    return np.column_stack([np.interp(stations, length, coordinate) for coordinate in path.T])


def gap_centre() -> FloatArray:
    """Return the middle of the gap, on the posterior side of the right veins."""
    return _ring("right")[0][0].copy()


@cache
def ablation_tags() -> FloatArray:
    """Return the positions (n, 3) of the ablation tags in the order of delivery: the left ring, then the right."""
    return read_only(np.vstack([_ablated_path(side, _TAG_SPACING_MM) for side in _RINGS]))


@cache
def _ablation_lines() -> KDTree:
    return KDTree(np.vstack([_ablated_path(side, 0.5) for side in _RINGS]))


def ablation_scar(points: ArrayLike) -> FloatArray:
    """Return the transmural ablation scar at points (..., 3) of the wall: 0 to 1, and 0.5 at a lesion's edge."""
    distance, _ = _ablation_lines().query(points, distance_upper_bound=10.0)
    depth = np.clip(signed_distance(points), 0, 3.5)
    return expit((LESION_RADIUS_MM - np.sqrt(np.maximum(distance**2 - depth**2, 0))) / 0.3)
