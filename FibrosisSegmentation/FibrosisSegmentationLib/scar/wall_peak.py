"""The default method: along each normal, the brightest layer near the contour over the blood just inside that layer.

The contour says only where to look, so neither its exact place nor the wall's thickness enters the ratio.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from CardiacEPCore.arrays import BoolArray, FloatArray, IntArray
from CardiacEPCore.geometry.volume import Volume
from FibrosisSegmentationLib.wall.smoothing import SurfaceSmoother

THRESHOLD = 1.1
"""Scar is thinner than the scan's blur, so the peak of faint scar is well below its true ratio of about 1.3."""

NOISE_MULTIPLE = 4.0
"""At this many times the blood's noise above 1, about 0.5% of real blood is flagged."""

STEP_MM = 0.5
DEPTHS_MM = np.arange(-8.5, 5.6, STEP_MM)
SEARCH_MM = (-2.5, 3.0)
BLOOD_BEHIND_MM = (2.5, 4.5)
PROFILE_SMOOTHING_MM, BLOOD_SMOOTHING_MM = 1.5, 2.6
EDGE_OVER_NOISE, EDGE_PASSES = 2.5, 4
LEAST_RATIO = 0.9
USUAL_MIDDLE_MM = 0.75
"""Where the wall is drawn if nothing stands out. Readers put the contour a little inside the wall's middle."""

HALF_THICKNESS_MM = (0.75, 2.25)


def threshold_for(noise: float) -> float:
    return max(THRESHOLD, 1 + NOISE_MULTIPLE * noise)


@dataclass(frozen=True, eq=False)
class Profiles:
    """Per vertex and per depth in `DEPTHS_MM`: the smoothed image over the blood inside it, NaN where it is unknown."""

    smoother: SurfaceSmoother
    contrast: FloatArray
    levels: FloatArray
    """The smoothed image itself."""
    noise: float

    def _searched(self, offset_mm: FloatArray | float) -> FloatArray:
        """Return the contrast within the search, which fades over one step at each end, and `LEAST_RATIO` beyond."""
        depths = DEPTHS_MM - np.reshape(offset_mm, (-1, 1))
        within = np.clip(np.minimum(depths - SEARCH_MM[0], SEARCH_MM[1] - depths) / STEP_MM + 1, 0, 1)
        return LEAST_RATIO + within.astype(np.float32) * np.fmax(self.contrast - LEAST_RATIO, 0)

    @property
    def brightest_step(self) -> IntArray:
        searched = np.isfinite(self.contrast) & (np.clip(DEPTHS_MM, *SEARCH_MM) == DEPTHS_MM)
        return np.where(searched, self.levels, 0).argmax(axis=1)

    def peak(self, offset_mm: FloatArray | float = 0.0) -> FloatArray:
        """Return the ratio per vertex, as it would be with the contour this much further out."""
        highest = self._searched(offset_mm).max(axis=1)
        return self.smoother.keeping_edges(highest, max(EDGE_OVER_NOISE * self.noise, 0.03), EDGE_PASSES)

    def limits_mm(self, peak: FloatArray, thickness_mm: float) -> FloatArray:
        """Return (2, vertices): where an enhanced wall is at half its height; elsewhere a wall of this thickness."""
        top = self._searched(0.0).argmax(axis=1)[:, None]
        steps, height = np.arange(len(DEPTHS_MM)), np.take_along_axis(self.levels, top, axis=1)
        blood = height / np.maximum(peak[:, None], 1)
        outside = np.where(steps >= top, self.levels, np.inf).min(axis=1, keepdims=True)
        inner = np.where((steps < top) & (self.levels < (height + blood) / 2), steps, 0).max(axis=1)
        outer = np.where((steps > top) & (self.levels <= (height + outside) / 2), steps, steps[-1]).min(axis=1)
        middle = DEPTHS_MM[top[:, 0]]
        reach = np.clip(np.abs(DEPTHS_MM[np.array([inner, outer])] - middle) - STEP_MM / 2, *HALF_THICKNESS_MM)
        found = np.column_stack([middle - reach[0], middle + reach[1]])
        usual = USUAL_MIDDLE_MM + np.array([-0.5, 0.5]) * thickness_mm
        weight = np.clip((peak - threshold_for(self.noise)) / 0.05 + 1, 0, 1)[:, None]
        return ((self.smoother(weight * found, 1.5) + 0.1 * usual) / (self.smoother(weight, 1.5) + 0.1)).T


def sample_points(smoother: SurfaceSmoother) -> FloatArray:
    """Return (vertices, depths, 3) points along the normals."""
    return smoother.surface.vertices[:, None] + DEPTHS_MM[:, None] * smoother.normals[:, None]


def wall_profiles(
    samples: FloatArray, ignored: BoolArray | bool, smoother: SurfaceSmoother, blood_level: Volume, noise: float
) -> Profiles:
    """Smooth the image at `sample_points`, less the samples that are ignored or NaN.

    `blood_level` is the least that blood is taken to be, so that a dark rim inside the wall does not pass for contrast.
    """
    known = np.isfinite(samples) & np.logical_not(ignored)
    sums, weights = (smoother(values, PROFILE_SMOOTHING_MM) for values in (np.where(known, samples, 0), known))
    across = [ndimage.gaussian_filter1d(values, 1.0, axis=1, mode="nearest") for values in (sums, weights)]
    floor = blood_level.sample(smoother.surface.vertices - 3 * smoother.normals, outside=1.0).astype(np.float32)[
        :, None
    ]
    levels = np.where(across[1] > 0.01, across[0] / np.maximum(across[1], 0.01), floor)
    near, far = (round(distance / STEP_MM) for distance in BLOOD_BEHIND_MM)
    behind = sliding_window_view(levels[:, :-near], far - near + 1, axis=1).mean(axis=-1)
    contrast = np.full(levels.shape, np.nan, np.float32)
    contrast[:, far:] = levels[:, far:] / np.maximum(smoother(behind, BLOOD_SMOOTHING_MM), floor)
    return Profiles(smoother, np.where(weights > 0.5, contrast, np.nan), levels, noise)
