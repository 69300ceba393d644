"""The aorta beside the atrium. Its wall enhances in most adults, and would pass for fibrosis.

In axial slices it is a ring of wall round blood, which moves little from one slice to the next.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from CardiacEPCore.arrays import BoolArray, FloatArray, IntArray
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.progress import Progress, silent
from FibrosisSegmentationLib.imaging.filters import blur, covered_box

PIXEL_MM, SLICE_MM = 1.25, 2.5
REACH_MM = 45.0
RADII = np.arange(4, 19)
"""In pixels. The first two and the last two serve only as the inside and outside of a ring."""

ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
RAYS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES), 0 * ANGLES])
CLEAR_RIDGE = 0.12
"""A wall that stands this far above its two sides, in units of blood, counts in full."""

LUMEN = (0.65, 1.6)
MIN_SCORE = 0.5
MIN_SLICES = 6
MIN_ASCENDING_RADIUS_MM = 12.0
"""In front of the atrium, anything narrower is the superior vena cava."""

MAX_ASCENDING_ASIDE_MM, ASCENDING_RISE_MM = 32.0, 8.0
"""From the atrium's middle. The right atrium is as round, but lies further aside and ends lower."""

WALL_MM = 1.75
"""How far beyond its middle the aortic wall still shows."""


@dataclass(frozen=True, eq=False)
class Tube:
    """Per axial slice: its height, the ring's centre (right, anterior), and its radius at each of `ANGLES`, in mm."""

    heights: FloatArray
    centres: FloatArray
    radii: FloatArray
    enhancement: float
    """The wall over the lumen, on its brighter side."""

    def contains(self, points: FloatArray) -> BoolArray:
        """Tell which (..., 3) RAS points lie in the lumen or the wall."""
        level = (points[..., 2] - self.heights[0]) / SLICE_MM
        right, front = (points[..., a] - np.interp(points[..., 2], self.heights, self.centres[:, a]) for a in (0, 1))
        distance = np.hypot(right, front)
        inside = (level > -1) & (level < len(self.heights)) & (distance < self.radii.max() + WALL_MM)
        turn = np.arctan2(front[inside], right[inside]) % (2 * np.pi) / ANGLES[1]
        closed = np.column_stack([self.radii, self.radii[:, 0]])
        wall = ndimage.map_coordinates(closed, [level[inside], turn], order=1, mode="nearest")
        inside[inside] = distance[inside] < wall + WALL_MM
        return inside


def find_aorta(image: Volume, cavity: Volume, zero_level: float = 0.0, progress: Progress = silent) -> list[Tube]:
    """Return the descending and the ascending aorta, where they are clear."""
    grid = _axial_grid(cavity)
    near = image.cropped(covered_box(image, grid))
    blood = near.resampled(cavity).array[cavity.array].mean() - zero_level
    ratio = near.like((near.array.astype(np.float32) - zero_level) / blood)
    known = ratio.like(np.ones(ratio.array.shape, bool)).resampled(grid, 0).array
    slices = ratio.like(blur(ratio.array, ratio.spacing, 0.6)).resampled(grid).array
    slices = ndimage.gaussian_filter1d(np.where(known, slices, 0), 0.6, axis=0)
    slices[~known] = np.nan
    atrium = cavity.resampled(grid, 0).array
    level, middle, centre = np.argwhere(atrium).mean(axis=0).round().astype(int)
    sought = np.ones(atrium.shape[1:], bool)
    sought[middle:] = np.abs(np.arange(atrium.shape[2]) - centre) * PIXEL_MM <= MAX_ASCENDING_ASIDE_MM
    behind, in_front = np.split(_ring_scores(slices, atrium, sought, progress), [middle], axis=1)
    in_front[..., RADII[2:-2] * PIXEL_MM < MIN_ASCENDING_RADIUS_MM] = 0
    ascending = _best_chain(in_front, level + round(ASCENDING_RISE_MM / SLICE_MM))
    chains = [_best_chain(behind, 0), ascending + np.array([0, middle, 0, 0])]
    fits = [_fitted(grid.like(slices), chain) for chain in chains if len(chain) >= MIN_SLICES]
    return [Tube(centres[:, 2], centres[:, :2], radii, _enhancement(ratio, centres, radii)) for centres, radii in fits]


def _axial_grid(cavity: Volume) -> Volume:
    """The grid is tied to the patient's origin, so that it does not move with the contour."""
    points = cavity.positions(np.argwhere(cavity.array[::2, ::2, ::2]) * 2)
    step, margin = np.array([PIXEL_MM, PIXEL_MM, SLICE_MM]), np.array([REACH_MM / 2, REACH_MM, 2 * SLICE_MM])
    first, last = np.floor((points.min(axis=0) - margin) / step), np.ceil((points.max(axis=0) + margin) / step)
    matrix = np.diag([*step, 1.0])
    matrix[:3, 3] = first * step
    return Volume(np.zeros((last - first + 1).astype(int)[::-1], bool), matrix)


def _ring_scores(slices: FloatArray, atrium: BoolArray, sought: BoolArray, progress: Progress) -> FloatArray:
    """Return (slices, rows, columns, radii): the share of each ring that is a wall round blood, outside the atrium.

    Only rings whose centre is `sought` in its slice are scored.
    """
    margin = RADII[-1]
    width = slices.shape[2] + 2 * margin
    rows, columns = (np.rint(RADII[:, None] * part(ANGLES)).astype(int) for part in (np.sin, np.cos))
    radii_mm = RADII[2:-2, None] * PIXEL_MM
    scores = np.zeros((*slices.shape, len(radii_mm)), np.float32)
    footprint = ndimage.distance_transform_edt(~atrium.any(axis=0), PIXEL_MM)
    for index, image in enumerate(slices):
        progress(index / len(slices), "Finding the aorta")
        level = ndimage.uniform_filter(np.nan_to_num(image), 5)
        clear = ndimage.distance_transform_edt(~atrium[index], PIXEL_MM) if atrium[index].any() else footprint + 99
        row, column = np.nonzero((level > LUMEN[0]) & (level < LUMEN[1]) & (clear > 6) & (footprint < 25) & sought)
        padded = np.pad(image, margin, constant_values=np.nan).ravel()
        rings = padded[(rows * width + columns)[..., None] + (row + margin) * width + column + margin]
        seen = np.isfinite(ridge := rings[2:-2] - (rings[:-4] + rings[4:]) / 2)
        walled = np.clip(ridge, -CLEAR_RIDGE, CLEAR_RIDGE).sum(axis=1, where=seen) / CLEAR_RIDGE
        # A scan cropped to the atrium shows only part of a ring.
        walled /= np.maximum(seen.sum(axis=1), 0.65 * len(ANGLES))
        dark = np.maximum.accumulate((rings[:-4] < 0.7 * level[row, column]).mean(axis=1), axis=0)
        scores[index, row, column] = ((walled - 2 * dark) * (clear[row, column] > radii_mm - 3)).T
    return scores


def _best_chain(scores: FloatArray, lowest_end: int) -> IntArray:
    """Return (n, 4) indices of the run of rings that scores most above `MIN_SCORE`, each a step from the last."""
    totals = scores - np.float32(MIN_SCORE)
    for index in range(1, len(totals)):
        if (totals[index - 1] > 0).any():
            totals[index] += np.maximum(ndimage.maximum_filter(totals[index - 1], 3), 0)
    ends = totals[min(lowest_end, len(totals) - 1) :]
    place = np.add(np.unravel_index(ends.argmax(), ends.shape), [len(totals) - len(ends), 0, 0, 0])
    chain = []
    while totals[tuple(place)] > 0:
        chain.append(place)
        if place[0] == 0:
            break
        low = np.maximum(place - 1, 0)
        before = totals[tuple(map(slice, low, place + np.array([0, 2, 2, 2])))]
        place = low + np.unravel_index(before.argmax(), before.shape)
    return np.array(chain[::-1], int).reshape(-1, 4)


def _fitted(slices: Volume, chain: IntArray) -> tuple[FloatArray, FloatArray]:
    """Move each ring onto the middle of the wall, as an ellipse. A freer shape would reach for scar beside it."""
    centres = ndimage.gaussian_filter1d(slices.positions(chain[:, :3]), 1.5, axis=0, mode="nearest")
    centres[:, 2] = slices.positions(chain[:, :3])[:, 2]
    radius = ndimage.gaussian_filter1d(RADII[2:-2][chain[:, 3]] * PIXEL_MM, 1.5, mode="nearest")
    offsets = np.arange(-5, 5.1, 0.25)
    reach = radius[:, None, None] + offsets
    indices = slices.indices(centres[:, None, None] + reach[..., None] * RAYS[:, None])
    known = ndimage.map_coordinates(np.isfinite(slices.array), np.moveaxis(indices, -1, 0), order=0).all(axis=-1)
    profiles = ndimage.map_coordinates(np.nan_to_num(slices.array), np.moveaxis(indices, -1, 0), order=1)
    ridge = profiles[..., 10:-10] - (profiles[..., :-20] + profiles[..., 20:]) / 2
    found = offsets[10:-10][ridge.argmax(axis=-1)]
    basis = np.column_stack([np.ones(len(ANGLES)), *(f(n * ANGLES) for n in (1, 2) for f in (np.cos, np.sin))])
    fitted = np.zeros_like(found)
    for _ in range(4):
        weights = known * (ridge.max(axis=-1) > 0) / (1 + (found - fitted) ** 2)
        normal = np.einsum("sa,ai,aj->sij", weights, basis, basis) + np.eye(5) / 2
        fitted = np.linalg.solve(normal, ((weights * found) @ basis)[..., None])[..., 0] @ basis.T
    return centres, radius[:, None] + ndimage.gaussian_filter1d(fitted, 1.0, axis=0, mode="nearest")


def _enhancement(ratio: Volume, centres: FloatArray, radii: FloatArray) -> float:
    """Return the wall over the lumen, averaged along the tube, at the upper quartile of the angles."""

    def along_tube(*offsets_mm: float) -> np.ma.MaskedArray:
        reach = radii + np.array(offsets_mm)[:, None, None]
        levels = ratio.sample(centres[:, None] + reach[..., None] * RAYS, outside=np.nan)
        return np.ma.masked_invalid(levels).mean(axis=1)

    wall = along_tube(-1, -0.5, 0, 0.5).max(axis=0).compressed()
    return float(np.percentile(wall, 75) / along_tube(-5, -4, -3).mean())
