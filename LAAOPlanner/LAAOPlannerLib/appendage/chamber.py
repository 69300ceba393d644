"""The left atrium as a closed wall, and how far points lie from it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage.measure import marching_cubes

from CardiacEPCore.anatomy.shape import cap_holes, cavity_surface, check_extent, largest_piece
from CardiacEPCore.arrays import FloatArray, IntArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import apply_matrix, unit
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume, surface_to_mask

SPACING_MM = 1.0
_LEAST_VOLUME_MM3 = 5000.0
_LEAST_FILLED = 0.7
_LEAST_LINING = 0.5  # of the outer surface's area
_FOOT_ERROR_MM = 0.4
_GRID_ERROR_MM = 0.7
_MARGIN_MM = 3.0
_SMOOTHING_ROUNDS = 2


def closed_wall(atrium: Surface | Volume) -> Surface:
    """Return one closed, outward surface of a mask, or of a mesh whose open veins and valve are capped."""
    if isinstance(atrium, Volume):
        wall = _unshrunk(cavity_surface(atrium, SPACING_MM))
        if np.count_nonzero(atrium.array) * np.prod(atrium.spacing) < _LEAST_FILLED * wall.enclosed_volume:
            raise InputError("The atrium's mask is hollow, like a wall. Give the blood pool that it encloses.")
    else:
        check_extent(float(np.ptp(atrium.vertices[atrium.used], axis=0).max()))
        wall = _blood_pool(atrium.welded()[0])
    if wall.enclosed_volume < _LEAST_VOLUME_MM3:
        raise InputError(
            f"The atrium holds {wall.enclosed_volume / 1000:.2g} mL, where 50 to 300 mL is expected. "
            "Give the whole left atrium's blood pool with its appendage, in millimetres."
        )
    return wall


def _unshrunk(wall: Surface) -> Surface:
    """Undo what smoothing a mask takes from a narrow tube: about as much as smoothing its mesh would take again."""
    neighbours, smoothed = wall.graph > 0, wall.vertices
    for _ in range(_SMOOTHING_ROUNDS):
        smoothed = neighbours @ smoothed / np.asarray(neighbours.sum(axis=1))
    lost = np.sum((wall.vertices - smoothed) * wall.vertex_normals, axis=1, keepdims=True)
    return Surface(
        wall.vertices + neighbours @ lost / np.asarray(neighbours.sum(axis=1)) * wall.vertex_normals, wall.faces
    )


def _blood_pool(mesh: Surface) -> Surface:
    """Return the largest piece, closed; or the lining within it, if the mesh is a wall with a thickness."""
    outer, kept = largest_piece(mesh)
    wall, others = cap_holes(outer.oriented()).oriented(), mesh.pieces[mesh.faces[:, 0]] != mesh.pieces[kept[0]]
    if mesh.face_areas[others].sum() > _LEAST_LINING * outer.face_areas.sum():
        inner = largest_piece(mesh.select(others)[0])[0]
        probes = inner.vertices[:: len(inner.vertices) // 10 + 1]
        if inner.face_areas.sum() > _LEAST_LINING * outer.face_areas.sum() and signed_distances(wall, probes).min() > 0:
            return cap_holes(inner.oriented()).oriented()
    return wall


def signed_distances(wall: Surface, points: FloatArray) -> FloatArray:
    """Return how far a few (n, 3) points lie inside the wall; the side is from the solid angle that it subtends."""
    distances = np.linalg.norm(points - wall.closest_points(points)[0], axis=1)
    for index, point in enumerate(points):
        a, b, c = unit(wall.vertices - point)[wall.faces.T]
        half_angles = np.arctan2(np.sum(a * np.cross(b, c), axis=1), 1 + np.sum(a * b + b * c + c * a, axis=1))
        distances[index] *= 1 if half_angles.sum() > np.pi else -1
    return distances


def normals_at(wall: Surface, points: FloatArray, faces: IntArray) -> FloatArray:
    """Interpolate the vertices' normals, so that a point on an edge has one normal, whichever face it is given with."""
    corners = wall.faces[faces]
    spokes = wall.vertices[corners] - points[:, None]
    weights = np.linalg.norm(np.cross(spokes[:, [1, 2, 0]], spokes[:, [2, 0, 1]]), axis=2) + 1e-12
    return unit(np.einsum("nc,ncx->nx", weights / weights.sum(axis=1, keepdims=True), wall.vertex_normals[corners]))


def zero_level(field: Volume) -> Surface:
    """Return the closed, outward boundary of where a field is positive."""
    box = field.like(field.array > 0).box(margin_mm=2)
    part = field.cropped(box)
    indices, faces, _, _ = marching_cubes(np.pad(part.array, 1, constant_values=-1), 1e-4)
    surface = Surface(part.positions(indices.astype(float) - 1), faces.astype(int))
    return surface if surface.enclosed_volume > 0 else Surface(surface.vertices, surface.faces[:, ::-1])


@dataclass(frozen=True, eq=False)
class Chamber:
    wall: Surface  # closed, facing outwards
    distances: Volume  # to the wall in mm, positive inside

    @classmethod
    def of(cls, wall: Surface, frame: FloatArray) -> "Chamber":
        """Tabulate the distance on a grid along `frame` (4 x 4), so that it moves with the anatomy."""
        local = apply_matrix(np.linalg.inv(frame), wall.vertices)
        low, high = (
            np.floor((local.min(axis=0) - _MARGIN_MM) / SPACING_MM),
            (local.max(axis=0) + _MARGIN_MM) / SPACING_MM,
        )
        matrix = np.diag([SPACING_MM, SPACING_MM, SPACING_MM, 1.0])
        matrix[:3, 3] = (low + 0.5) * SPACING_MM
        inside = surface_to_mask(wall, Volume(np.zeros(np.ceil(high - low).astype(int)[::-1], bool), frame @ matrix))
        lining = inside.array & ~ndimage.binary_erosion(inside.array)
        feet, faces = wall.closest_points(inside.positions(np.argwhere(lining)))
        normals = normals_at(wall, feet, faces) @ frame[:3, 2::-1]
        nearest = ndimage.distance_transform_edt(~lining, return_distances=False, return_indices=True)
        foot = (np.cumsum(lining) - 1)[np.ravel_multi_index(tuple(nearest), lining.shape)]
        # The nearest lining voxel's foot on the wall lies a little to one side, which the wall's normal takes out.
        across, squared = np.zeros((2, *lining.shape), np.float32)
        feet_by_axis, normals_by_axis = inside.indices(feet).T.astype(np.float32), normals.T.astype(np.float32)
        for axis, index in enumerate(np.indices(lining.shape, np.float32, sparse=True)):
            offset = SPACING_MM * (index - feet_by_axis[axis].take(foot))
            across += offset * normals_by_axis[axis].take(foot)
            squared += offset**2
        # Beside the wall, that foot can lie a whole voxel aside.
        direct = np.sqrt(squared)
        distance = np.maximum(np.abs(across), direct - np.clip(1.5 * SPACING_MM - direct / 2, _FOOT_ERROR_MM, None))
        return cls(wall, inside.like(np.where(inside.array, distance, -distance)))

    def distance(self, points: FloatArray) -> FloatArray:
        """Return the signed distance of (..., 3) points, to about 0.2 mm near the wall."""
        indices = np.moveaxis(self.distances.indices(points), -1, 0)
        within = np.clip(indices.T, 0, np.array(self.distances.array.shape) - 1).T
        beyond = SPACING_MM * np.abs(indices - within).sum(axis=0)
        return ndimage.map_coordinates(self.distances.array, within, float, order=1, mode="nearest") - beyond

    def exact_distance(self, points: FloatArray) -> FloatArray:
        """Return the signed distance of (n, 3) points from the wall's own triangles."""
        feet, faces = self.wall.closest_points(points)
        rough = self.distance(points)
        side = np.where(
            np.abs(rough) > _GRID_ERROR_MM, rough, np.sum((feet - points) * normals_at(self.wall, feet, faces), axis=1)
        )
        return np.copysign(np.linalg.norm(points - feet, axis=1), side)

    def clearances(self, curves: FloatArray, exact_below_mm: float) -> FloatArray:
        """Return the least signed distance of each curve (n, m, 3); exact for the least of all and below a limit."""
        distance = self.distance(curves)
        least = distance.min(axis=1, keepdims=True)
        near = distance <= np.minimum(least, max(least.min(), exact_below_mm)) + _GRID_ERROR_MM
        distance[near] = self.exact_distance(curves[near])
        return distance.min(axis=1)
