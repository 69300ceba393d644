"""A simulated angiogram of the appendage, with the catheter and the device. The rays are parallel."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.progress import in_worker
from LAAOPlannerLib.imaging.reformats import Reformat

FIELD_MM, PIXEL_MM = 130.0, 0.4
_DEPTH_MM = 160.0
# Attenuation per millimetre of water and of contrast in the atrium and the appendage, and per layer of metal.
_WATER, _ATRIUM, _APPENDAGE, _METAL = 0.005, 0.004, 0.025, 0.13
_SAMPLES_PER_PIXEL = 8


@in_worker
def radiograph(
    view: Reformat, atrium: Volume, appendage: Volume, metal: Sequence[Surface] = (), ct: Volume | None = None
) -> Volume:
    """Return the share of X-rays that pass along the view's normal, as one slice through its centre.

    `atrium` and `appendage` are masks, and `metal` the surfaces of the catheter and the device. A `ct`, in
    Hounsfield units, adds the rest of the chest.
    """
    picture, coarse = view.grid(FIELD_MM, PIXEL_MM), view.grid(FIELD_MM, 2 * PIXEL_MM, _DEPTH_MM, 1.0)
    # The atrium's shadow is faint and wide, so long steps serve.
    rays = _ATRIUM * _thickness(atrium, view.grid(FIELD_MM, 2 * PIXEL_MM, _DEPTH_MM, 2.0))
    rays += _APPENDAGE * _thickness(appendage, coarse)
    if ct is not None:
        slab = view.grid(FIELD_MM, 2 * PIXEL_MM, _DEPTH_MM, 4.0)
        # Beyond the scan is water, so its edges cast no shadow.
        rays += 4.0 * _WATER * np.clip(ct.resampled(slab).array / 1000, -1, 3).sum(axis=0)
    rays = ndimage.zoom(ndimage.gaussian_filter(rays, 0.7), np.divide(picture.array.shape[1:], rays.shape), order=1)
    for surface in metal:
        rays += _METAL * _layers(surface, picture)
    return picture.like(np.exp(np.percentile(rays, 2) - rays).astype(np.float32)[None])


def _thickness(mask: Volume, grid: Volume) -> FloatArray:
    """Return the millimetres of a mask along each of a grid's rays, working only where it lies."""
    mask = mask.cropped(mask.box(2))
    indices = grid.indices(mask.positions(np.argwhere(mask.array)))
    limits = zip(indices.min(axis=0).astype(int) - 2, indices.max(axis=0).astype(int) + 4, strict=True)
    box, thickness = tuple(slice(max(low, 0), high) for low, high in limits), np.zeros(grid.array.shape[1:])
    thickness[box[1:]] = mask.like(mask.array.astype(np.float32)).resampled(grid.cropped(box)).array.sum(axis=0)
    return grid.spacing[0] * thickness


def _layers(surface: Surface, picture: Volume) -> FloatArray:
    """Return a thin shell's area over each pixel, in pixels, from seeded points spread over it."""
    random, count = np.random.default_rng(0), int(_SAMPLES_PER_PIXEL * surface.area / PIXEL_MM**2)
    faces = np.searchsorted(np.cumsum(surface.face_areas), (np.arange(count) + 0.5) * surface.area / count)
    points = np.einsum("nc,ncx->nx", random.dirichlet(np.ones(3), count), surface.vertices[surface.faces[faces]])
    edges = [np.arange(size + 1) - 0.5 for size in picture.array.shape[1:]]
    return ndimage.gaussian_filter(np.histogramdd(picture.indices(points)[:, 1:], edges)[0], 0.7) / _SAMPLES_PER_PIXEL
