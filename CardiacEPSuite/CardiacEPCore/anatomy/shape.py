"""One clean, closed surface of an atrium, from a mask on any grid or from any mesh."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph
from skimage.measure import marching_cubes

from CardiacEPCore.anatomy.sampling import principal_axes
from CardiacEPCore.arrays import FloatArray, IntArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume, make_grid, surface_to_mask
from CardiacEPCore.progress import in_worker

MAX_EXTENT_MM = 500.0
MIN_EXTENT_MM = 15.0


def components(count: int, pairs: IntArray) -> IntArray:
    """Number the connected components of `count` nodes that (n, 2) pairs join."""
    links = sparse.csr_matrix((np.ones(len(pairs), bool), (pairs[:, 0], pairs[:, 1])), shape=(count, count))
    return csgraph.connected_components(links, directed=False)[1]


def find_holes(surface: Surface) -> list[IntArray]:
    """Return the (n, 2) edges round each hole, directed as their faces run."""
    directed = surface.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    weights = np.array([len(surface.vertices), 1], np.int64)
    rim = directed[np.isin(np.sort(directed, axis=1) @ weights, surface.boundary_edges @ weights)]
    hole = components(len(surface.vertices), rim)[rim[:, 0]]
    order = np.argsort(hole, kind="stable")
    return np.split(rim[order], np.flatnonzero(np.diff(hole[order])) + 1) if len(rim) else []


def rim_centre(surface: Surface, rim: IntArray) -> FloatArray:
    ends = surface.vertices[rim]
    return np.average(ends.mean(axis=1), axis=0, weights=np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) + 1e-9)


def cap_holes(surface: Surface) -> Surface:
    """Close each hole with a fan. The vertices and faces keep their numbers, and the new ones follow."""
    holes = find_holes(surface)
    fans = [
        np.column_stack([rim[:, ::-1], np.full(len(rim), len(surface.vertices) + number)])
        for number, rim in enumerate(holes)
    ]
    centres = [rim_centre(surface, rim) for rim in holes]
    return Surface(np.vstack([surface.vertices, *centres]), np.vstack([surface.faces, *fans]))


def largest_piece(surface: Surface) -> tuple[Surface, IntArray]:
    """Return the connected piece of greatest area, and the old index of each of its vertices."""
    piece = np.bincount(surface.pieces, surface.vertex_areas).argmax()
    return surface.select(surface.pieces[surface.faces[:, 0]] == piece)


def check_extent(extent_mm: float) -> None:
    if not MIN_EXTENT_MM <= extent_mm <= MAX_EXTENT_MM:
        raise InputError(
            f"The atrium is {extent_mm:.3g} mm across, where about 100 mm is expected. "
            "Check that it is the left atrium, and that its coordinates are in millimetres."
        )


def fill_surface(surface: Surface, spacing_mm: float = 1.0) -> Volume:
    """Return the mask inside a surface, whose open veins and valve are capped first."""
    if not len(surface.faces):
        raise InputError("The atrium's surface has no faces. Choose a surface model of the left atrium.")
    points = surface.vertices[surface.used]
    check_extent(float(np.ptp(points, axis=0).max()))
    return surface_to_mask(cap_holes(surface.welded()[0]), make_grid(points, spacing_mm, 2 * spacing_mm))


def fill_along_own_axes(surface: Surface) -> Volume:
    """Fill a surface on a grid along its principal axes, so that what is found on it turns and mirrors with it."""
    turn = np.eye(4)
    if surface.area > 0:
        turn[:3, :3] = principal_axes(surface)
    mask = fill_surface(surface.transformed(turn))
    return Volume(mask.array, turn.T @ mask.ijk_to_ras)


@in_worker
def even_surface(surface: Surface, spacing_mm: float) -> Surface:
    """Return a closed mesh of any surface, with edges of about `spacing_mm`."""
    return cavity_surface(fill_along_own_axes(surface), spacing_mm)


def cavity_surface(cavity: Volume, spacing_mm: float = 1.25) -> Surface:
    """Return the smooth, closed boundary of a mask's largest piece, with edges of about `spacing_mm`."""
    if not cavity.array.any():
        raise InputError("The cavity is empty. Segment the left atrium's blood pool first.")
    tight = cavity.cropped(cavity.box())
    check_extent(float(np.max(tight.array.shape * tight.spacing)))
    padded = tight.padded(4.01 + 2 * max(spacing_mm, tight.spacing.max()))
    # Wide enough to level the terraces between thick slices.
    sigma = np.maximum(0.9 / padded.spacing, 0.55)
    blurred = ndimage.gaussian_filter((padded.array != 0).astype(np.float32), sigma, truncate=3)
    # A grid about the same centre, so that flipping or permuting the axes samples the same points.
    step, size = spacing_mm / padded.spacing, np.array(blurred.shape)
    shape = np.floor((size - 1) / step + 1e-3).astype(int)
    first = (size - 1 - (shape - 1) * step) / 2
    even = ndimage.affine_transform(blurred, np.diag(step), first, tuple(shape), order=1)
    if even.max() <= 0.5:
        raise InputError("The cavity is only a thin sheet or scattered voxels. Segment the whole blood pool.")
    indices, faces = _contour(even)
    closed = largest_piece(Surface(padded.positions(first + indices * step), faces))[0]
    return closed if closed.enclosed_volume > 0 else Surface(closed.vertices, closed.faces[:, ::-1])


def _contour(field: FloatArray) -> tuple[FloatArray, IntArray]:
    """Run marching cubes with the axes in an order that the shape itself sets, so that the file's order is moot."""
    inside = np.argwhere(field > 0.5)
    offsets = inside - inside.mean(axis=0)
    order, backwards = np.argsort(offsets.var(axis=0)), np.sum(offsets**2 * offsets, axis=0) < 0
    turned = np.flip(field, tuple(np.flatnonzero(backwards))).transpose(order)
    indices, faces, _, _ = marching_cubes(turned, 0.4999)
    indices = indices[:, np.argsort(order)].astype(float)
    return np.where(backwards, np.array(field.shape) - 1 - indices, indices), faces.astype(int)


def centre_of_volume(closed: Surface) -> FloatArray:
    origin = closed.vertices.mean(axis=0)
    offsets = closed.face_centres - origin
    cones = np.sum(offsets * closed.face_normals, axis=1) * closed.face_areas
    return origin + 0.75 * (cones @ offsets) / cones.sum()
