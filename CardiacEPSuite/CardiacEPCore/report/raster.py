"""A depth-buffer rasteriser in numpy, so that pictures of surfaces need no OpenGL."""

from dataclasses import dataclass

import numpy as np

from CardiacEPCore.arrays import AnyArray, BoolArray, FloatArray, IntArray

_CANDIDATES_AT_ONCE = 2_000_000
_EDGE = 1e-6
"""A pixel on the edge between two faces belongs to both."""


@dataclass(frozen=True)
class Fragments:
    """For each covered pixel: its flat index, and the corners, weights and depth of the nearest face there."""

    pixels: IntArray
    corners: IntArray
    weights: FloatArray
    depth: FloatArray

    def interpolate(self, values: AnyArray) -> FloatArray:
        return np.einsum("pc,pc...->p...", self.weights, values[self.corners])

    def nearest(self, values: AnyArray) -> AnyArray:
        return values[self.corners[np.arange(len(self.corners)), self.weights.argmax(axis=1)]]


def _planes(x: FloatArray, y: FloatArray) -> FloatArray:
    """Return (3, 3, n): for each corner of each face, its weight as a * column + b * row + c."""
    x1, x2, y1, y2 = np.roll(x, -1, axis=0), np.roll(x, -2, axis=0), np.roll(y, -1, axis=0), np.roll(y, -2, axis=0)
    planes = np.array([y1 - y2, x2 - x1, x1 * y2 - x2 * y1])
    with np.errstate(divide="ignore", invalid="ignore"):
        return planes / planes[2].sum(axis=0)


def _runs(first: IntArray, counts: IntArray) -> tuple[IntArray, IntArray]:
    """Return the run and the value of each member of runs of whole numbers."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) + (first - np.cumsum(counts) + counts)[run]


def _whole(low: FloatArray, high: FloatArray, size: int) -> tuple[IntArray, IntArray]:
    """Return the first and the number of the pixels between two limits."""
    first, stop = np.ceil(low).clip(0, size).astype(int), (np.floor(high) + 1).clip(0, size).astype(int)
    return first, np.maximum(stop - first, 0)


def _may_cover_a_pixel(points: FloatArray, faces: IntArray) -> BoolArray:
    """Most faces of a fine mesh lie between two rows or two columns of pixel centres."""
    may, corners = np.ones(len(faces), bool), np.ascontiguousarray(faces.T)
    for axis in (0, 1):
        after, before = np.ceil(points[:, axis] - 1e-3), np.floor(points[:, axis] + 1e-3)
        may &= after.take(corners).min(axis=0) <= before.take(corners).max(axis=0)
    return may


def rasterise(points: FloatArray, faces: IntArray, size: int) -> Fragments:
    """Draw faces on a square of `size` pixels. Points are (column, row, depth), and more depth is nearer."""
    faces = faces[_may_cover_a_pixel(points, faces)]
    corners = np.ascontiguousarray(faces.T)
    x, y, z = (np.asarray(points[:, axis], float)[corners] for axis in range(3))
    planes = _planes(x, y)
    drawn = np.flatnonzero(np.isfinite(planes[0]).all(axis=0) & np.isfinite(planes[1]).all(axis=0))
    top, heights = _whole(y.min(axis=0)[drawn], y.max(axis=0)[drawn], size)
    work = np.cumsum(heights * np.minimum(np.ptp(x, axis=0)[drawn] + 1, size)) // _CANDIDATES_AT_ONCE
    depth, owner = np.full(size * size, -np.inf), np.full(size * size, -1)
    for chunk in np.split(np.arange(len(drawn)), np.flatnonzero(np.diff(work)) + 1):
        run, row = _runs(top[chunk], heights[chunk])
        face = drawn[chunk[run]]
        slope, per_row, constant = planes.take(face, axis=2)
        offset, depths = per_row * row + constant, z.take(face, axis=1)
        # Along a row, each corner's weight is positive on one side of a column.
        with np.errstate(divide="ignore", invalid="ignore"):
            zero = -(offset + _EDGE) / slope
        left, right = np.where(slope > 0, zero, -np.inf).max(axis=0), np.where(slope < 0, zero, np.inf).min(axis=0)
        span, column = _runs(*_whole(left, right, size))
        nearness = (slope * depths).sum(axis=0)[span] * column + (offset * depths).sum(axis=0)[span]
        pixel = row[span] * size + column
        np.maximum.at(depth, pixel, nearness)
        won = nearness == depth[pixel]
        owner[pixel[won]] = face[span[won]]
    pixels = np.flatnonzero(owner >= 0)
    (rows, columns), face = np.divmod(pixels, size), owner[pixels]
    slope, per_row, constant = planes.take(face, axis=2)
    weights = slope * columns + per_row * rows + constant
    return Fragments(pixels, faces[face], weights.T, depth[pixels])
