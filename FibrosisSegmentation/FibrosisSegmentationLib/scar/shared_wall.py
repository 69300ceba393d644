"""Wall that the scan does not part from a great artery's.

The aortic root, the valve's curtain below it and the right pulmonary artery press on the atrium, and their walls
enhance. They have no shape to fit, so each normal is judged alone. Where a dark gap lies between the brightest layer
and the artery, that layer is the atrium's. Where none does, it may as well be the artery's.
"""

import numpy as np
from scipy import ndimage

from CardiacEPCore.arrays import BoolArray, FloatArray
from FibrosisSegmentationLib.imaging.aorta import WALL_MM
from FibrosisSegmentationLib.imaging.scan import Scan
from FibrosisSegmentationLib.scar.exclusion import Aorta
from FibrosisSegmentationLib.scar.wall_peak import SEARCH_MM, STEP_MM
from FibrosisSegmentationLib.wall.smoothing import SurfaceSmoother

LUMEN_MM = 10.0
"""This far out, a normal has passed both walls. Only a vessel or a chamber is still as bright as blood there."""

DEPTHS_MM = np.arange(SEARCH_MM[0], LUMEN_MM + 0.1, STEP_MM)
LEAST_LUMEN = 0.6
LEAST_GAP = 0.1
"""How much darker than both its sides a gap is, beyond the noise, in units of blood."""

OVER_AORTA = 0.2
"""A patient's arteries enhance alike. A layer this much brighter than the aorta's wall, beyond the noise, has scar."""

SMOOTHING_MM = 2.1
LEAST_SHARE = 0.35
"""Under a half, which takes in the rim where the two walls begin to part."""

SEPTUM_ASIDE_MM, SEPTUM_SLOPE = 18.0, 0.7
"""The septum lies further to the right of the atrium's middle than this, plus so much of its height above it."""

_ANTERIOR, _SUPERIOR = 1, 2


def shared_wall(scan: Scan, smoother: SurfaceSmoother, aorta: Aorta) -> BoolArray:
    """Return the vertices whose wall runs on into an artery's, and is no brighter than that could make it."""
    points = smoother.surface.vertices[:, None] + DEPTHS_MM[:, None] * smoother.normals[:, None]
    levels = smoother(scan.corrected_surroundings.sample(points), SMOOTHING_MM)
    levels = ndimage.gaussian_filter1d(levels, 1.0, axis=1, mode="nearest")
    searched = DEPTHS_MM[SEARCH_MM[1] >= DEPTHS_MM]
    near = levels[:, : len(searched)]
    first, layer = searched[near.argmax(axis=1)], near.max(axis=1)

    in_aorta = scan.ratio.like(aorta.zone).sample(points[:, : len(searched)], order=0) > 0
    on_aorta = in_aorta.any(axis=1)
    last = np.where(on_aorta, searched[in_aorta.argmax(axis=1)] + WALL_MM, LUMEN_MM)
    # The appendage and the veins fold back on the body, and their blood is no artery's.
    folded = scan.ratio.like(scan.cavity).sample(points[:, len(searched) :: 2], order=0).any(axis=1)
    end = levels[np.arange(len(levels)), np.searchsorted(DEPTHS_MM, last)]
    on_lumen = _faces_arteries(scan, smoother) & ~folded & (end > LEAST_LUMEN)
    # Where the aorta's own wall is known, a layer that outshines it is the atrium's.
    beside = np.where(on_aorta, end > layer - LEAST_GAP, on_lumen)
    joined = beside & (_deepest_gap(levels, first, last) < LEAST_GAP + scan.noise)
    outshines = layer > aorta.enhancement + OVER_AORTA + scan.noise
    return (smoother(joined & ~outshines, SMOOTHING_MM) > LEAST_SHARE) & ~outshines


def _faces_arteries(scan: Scan, smoother: SurfaceSmoother) -> BoolArray:
    """Return the front and the roof. The septum has blood behind it too, and is atrial wall all through."""
    middle = scan.ratio.positions(np.argwhere(scan.distance < scan.distance.min() / 2)).mean(axis=0)
    right, _, height = (smoother.surface.vertices - middle).T
    forwards, upwards = smoother.normals[:, _ANTERIOR], smoother.normals[:, _SUPERIOR]
    return (forwards + upwards > 0.45) & (forwards > -0.35) & (right < SEPTUM_ASIDE_MM + SEPTUM_SLOPE * height)


def _deepest_gap(levels: FloatArray, first_mm: FloatArray, last_mm: FloatArray) -> FloatArray:
    """Return how far each profile dips below the highest levels on both sides, between two depths."""
    between = (first_mm[:, None] <= DEPTHS_MM) & (last_mm[:, None] + STEP_MM > DEPTHS_MM)
    levels = np.where(between, levels, 0)
    before = np.maximum.accumulate(levels, axis=1)
    after = np.maximum.accumulate(levels[:, ::-1], axis=1)[:, ::-1]
    return (np.minimum(before, after) - levels).max(axis=1)
