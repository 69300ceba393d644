"""Rigid alignment of a cavity, drawn on another scan of the same visit, to the LGE."""

import numpy as np
from scipy import optimize
from scipy.spatial.transform import Rotation

from CardiacEPCore.arrays import FloatArray, IntArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.volume import Volume, make_grid, mask_to_surface, surface_to_mask
from CardiacEPCore.progress import Progress, silent
from FibrosisSegmentationLib.imaging.filters import blur, signed_distance

MAX_SHIFT_MM = 24.0
MAX_TURN_DEG = 15.0
COARSE_MM = 2.0
DEPTHS_MM = (-1.5, 0.7, 3.5)
"""In the blood, in the wall, and beyond it."""

BRIGHTEST = 1.3
"""Scar counts as no brighter than this, or it would draw the cavity towards itself."""

MAX_POINTS = 4000
EDGE_MM = 4.0


def wall_misfit(within: FloatArray, wall: FloatArray, beyond: FloatArray) -> float:
    """Score ratios to blood at `DEPTHS_MM`: lowest with blood within, and a wall that is brighter than its outside."""
    return float(np.mean(np.abs(within - 1) + (np.minimum(beyond, BRIGHTEST) - np.minimum(wall, BRIGHTEST)) / 2))


def well_inside(image: Volume, points: FloatArray) -> IntArray:
    """Return the indices of the points that keep `EDGE_MM` from the scan's edges."""
    indices, margin = image.indices(points), EDGE_MM / image.spacing
    return np.flatnonzero(((indices > margin) & (indices < np.array(image.array.shape) - 1 - margin)).all(axis=1))


def align_cavity(image: Volume, cavity: Volume, name: str = "mask", progress: Progress = silent) -> FloatArray:
    """Return the 4 x 4 matrix that moves the cavity onto the LGE's blood pool. The angiogram itself is not needed."""
    from scipy import signal  # Slow to import, and most cavities need no aligning.

    if not cavity.array.any():
        raise InputError(f"The cavity {name} is empty. Segment the left atrium's blood pool first.")
    surface = mask_to_surface(cavity, 1.2)
    fine = make_grid(surface.vertices, COARSE_MM / 2, MAX_SHIFT_MM + 6)
    fine = fine.like(blur(image.like(image.array.astype(np.float32)).resampled(fine).array, fine.spacing, 0.7))
    coarse = make_grid(surface.vertices, COARSE_MM, MAX_SHIFT_MM + 6)
    inside = surface_to_mask(surface, coarse).array
    values = fine.resampled(coarse).array
    level = float(np.percentile(values[inside], 65)) if inside.any() else 0.0
    if level <= 0:
        raise InputError(f"The cavity {name} lies outside the scan, too far off to align. Move it closer first.")

    progress(0.3, "Aligning the cavity")
    distance = signed_distance(inside, coarse.spacing)
    rim, around = inside & (distance > -3), (distance > 0) & (distance < 5)
    reach = int(MAX_SHIFT_MM / COARSE_MM)
    template = (rim / rim.sum() - around / around.sum() / 2)[(slice(reach, -reach),) * 3]
    like_blood = np.exp(-(((values / level - 1) / 0.25) ** 2) / 2)
    fits = signal.correlate(like_blood, template, "valid", "fft")
    shift = (np.array(np.unravel_index(fits.argmax(), fits.shape)) - reach)[::-1] * COARSE_MM

    core = coarse.positions(np.argwhere(distance < -3))
    level = float(np.median(fine.sample(core + shift))) if len(core) else level
    ratio = fine.like(fine.array / level)
    # An angiogram covers more than the LGE's slab, and what lies beyond that would push the cavity into it.
    seen = well_inside(image, surface.vertices + shift)
    if len(seen) < len(surface.vertices) / 3:
        raise InputError(f"The cavity {name} lies mostly outside the scan. Move it closer first.")
    chosen = seen[:: max(len(seen) // MAX_POINTS, 1)]
    centre = surface.vertices.mean(axis=0)
    points, normals = surface.vertices[chosen] - centre, surface.vertex_normals[chosen]
    layers = np.stack([points + depth * normals for depth in DEPTHS_MM])

    def matrix(pose: FloatArray) -> FloatArray:
        moved = np.eye(4)
        moved[:3, :3] = Rotation.from_rotvec(pose[3:], degrees=True).as_matrix()
        moved[:3, 3] = centre + pose[:3] - moved[:3, :3] @ centre
        return moved

    def cost(pose: FloatArray) -> float:
        progress(0.7, "Aligning the cavity")
        return wall_misfit(*ratio.sample(layers @ matrix(pose)[:3, :3].T + centre + pose[:3]))

    pose = optimize.minimize(cost, np.r_[shift, 0, 0, 0], method="Powell", options={"xtol": 0.02, "ftol": 1e-3}).x
    if np.linalg.norm(pose[3:]) > MAX_TURN_DEG or np.abs(pose[:3]).max() >= MAX_SHIFT_MM:
        raise InputError(f"The cavity {name} fits no blood pool nearby. Move it closer by hand, then align again.")
    return matrix(pose)
