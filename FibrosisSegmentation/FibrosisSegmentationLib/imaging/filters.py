"""Filters in millimetres, the same on any grid."""

import numpy as np
import SimpleITK as sitk  # noqa: N813
from scipy import ndimage

from CardiacEPCore.arrays import AnyArray, BoolArray, FloatArray
from CardiacEPCore.geometry.volume import Volume

ROUNDING_MM = 1e-3
"""Distances on a grid often equal a limit exactly. This keeps rounding in the header from deciding them."""


def blur(values: AnyArray, spacing: FloatArray, sigma_mm: float) -> FloatArray:
    return ndimage.gaussian_filter(values.astype(np.float32, copy=False), sigma_mm / spacing, truncate=3.01)


class Spline:
    """A scan between its voxels, much as the scanner's own zero filling would give it.

    Linear interpolation flattens a thin bright wall, the more so the larger the scan's voxels. `Volume.sample`
    will not do at order 3: it filters the scan on every call, and spreads `outside` into it.
    """

    def __init__(self, image: Volume) -> None:
        self._knots = image.like(ndimage.spline_filter(image.array, 3, np.float32, "mirror"))

    def sample(self, points: FloatArray, outside: float = 0.0) -> FloatArray:
        indices = np.moveaxis(self._knots.indices(points), -1, 0)
        return ndimage.map_coordinates(self._knots.array, indices, float, 3, "constant", outside, prefilter=False)


def local_mean(values: FloatArray, mask: BoolArray, spacing: FloatArray, sigma_mm: float) -> FloatArray:
    """Return the Gaussian mean of the masked values round each voxel; the voxel's own value where none is near."""
    weight = blur(mask, spacing, sigma_mm)
    return np.divide(blur(values * mask, spacing, sigma_mm), weight, out=values.copy(), where=weight > 1e-6)


def signed_distance(mask: BoolArray, spacing: FloatArray) -> FloatArray:
    """Return the distance to the centres of the mask's outermost voxels in mm, negative inside."""
    image = sitk.GetImageFromArray(mask.astype(np.uint8))
    image.SetSpacing(spacing[::-1].tolist())
    return sitk.GetArrayFromImage(sitk.SignedMaurerDistanceMap(image, squaredDistance=False, useImageSpacing=True))


def slice_axis(volume: Volume) -> int:
    """Return the axis across the slices: the coarsest, and among equals the nearest to head-foot."""
    return int(np.argmax(volume.spacing + 0.01 * np.abs(volume.index_to_ras[2, :3])))


def covered_box(image: Volume, grid: Volume) -> tuple[slice, ...]:
    """Return the slices of the image that another grid covers."""
    corners = np.stack(np.meshgrid(*[(-1, size) for size in grid.array.shape]), axis=-1).reshape(-1, 3)
    indices = image.indices(grid.positions(corners))
    low, high = np.maximum([indices.min(axis=0), indices.max(axis=0) + 2], 0).astype(int)
    return tuple(map(slice, low, high))


def thinned(volume: Volume, spacing_mm: FloatArray | float) -> Volume:
    """Keep every nth voxel along each axis, so that they lie about this far apart. Blur first if noise matters."""
    step = np.maximum(np.rint(spacing_mm / volume.spacing), 1).astype(int)
    return Volume(volume.array[tuple(slice(None, None, n) for n in step)], volume.ijk_to_ras * [*step[::-1], 1])


def moved(volume: Volume, matrix: FloatArray) -> Volume:
    return Volume(volume.array, matrix @ volume.ijk_to_ras)
