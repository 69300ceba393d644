"""The cavity from the scan and one click, by a network that the user has trained."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from CardiacEPCore.arrays import BoolArray, FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.progress import Progress, in_worker, silent
from CardiacEPCore.runtime.torch_support import choose_device, require_torch, to_array, to_tensor
from FibrosisSegmentationLib.imaging.filters import blur, covered_box
from FibrosisSegmentationLib.unet.tasks import CAVITY, IGNORED, TASKS, Example

SPACING_MM = TASKS[CAVITY].spacing_mm
FIELD = (64, 64, 96)
"""Voxels from foot to head, back to front and left to right: 96 × 96 × 144 mm."""

WIDE_FIELD = (80, 80, 112)
"""Leaves room to move and turn the field."""

BLOOD_RADIUS_VOXELS = 6
BRIGHTEST = 3.0
VIEWS = ((0, 0, 0), (3, 3, 3), (-3, -3, 3), (3, -3, -3), (-3, 3, -3))
"""Shifts of the field in voxels. The mean over them is steadier than any one."""

MIN_CAVITY_ML = 10.0


def _field(image: Volume, centre: FloatArray) -> Volume:
    """Return the scan over its blood on `WIDE_FIELD`, along the patient's axes.

    Beyond the scan it is mirrored, or a network would learn to find the atrium from the edges of cropped scans.
    """
    matrix = np.diag([SPACING_MM, SPACING_MM, SPACING_MM, 1.0])
    matrix[:3, 3] = centre - SPACING_MM * (np.array(WIDE_FIELD[::-1]) - 1) / 2
    grid = Volume(np.zeros(WIDE_FIELD, np.float32), matrix)
    near = image.cropped(covered_box(image, grid))
    smooth = blur(np.nan_to_num(near.array), near.spacing, SPACING_MM / 2.5)
    to_scan = np.linalg.inv(near.index_to_ras) @ grid.index_to_ras
    values = ndimage.affine_transform(smooth, to_scan, output_shape=WIDE_FIELD, order=1, mode="mirror")
    middle = tuple(slice(size // 2 - BLOOD_RADIUS_VOXELS, size // 2 + BLOOD_RADIUS_VOXELS) for size in WIDE_FIELD)
    blood = np.median(values[middle])
    if not blood > 0:
        raise InputError("The point is not in bright blood. Place it in the middle of the left atrium.")
    return grid.like(np.clip(values / blood, 0, BRIGHTEST))


def _scanned(image: Volume, field: Volume) -> BoolArray:
    near = image.cropped(covered_box(image, field))
    return near.like(np.ones(near.array.shape, bool)).resampled(field, 0).array


def _middle(mask: Volume) -> FloatArray:
    return mask.positions(np.argwhere(mask.array).mean(axis=0))


def cavity_example(image: Volume, cavity: Volume) -> Example:
    """Pair a scan with its cavity, on a field round the cavity's middle."""
    field = _field(image, _middle(cavity))
    near = cavity.cropped(cavity.box(3))
    share = near.like(blur(near.array, near.spacing, SPACING_MM / 3)).resampled(field).array
    return Example(field.array[None], np.where(_scanned(image, field), share, IGNORED).astype(np.float32))


def field_box(shift: tuple[int, ...] = (0, 0, 0)) -> tuple[slice, ...]:
    """Return where a shifted `FIELD` lies in `WIDE_FIELD`."""
    starts = np.subtract(WIDE_FIELD, FIELD) // 2 + shift
    return tuple(map(slice, starts, starts + FIELD))


@in_worker
def predict_cavity(image: Volume, seed_point: FloatArray, network: Path, progress: Progress = silent) -> Volume:
    """Return the left atrium's cavity as a mask on the image's grid.

    `seed_point` is one point near the middle of the atrium, in RAS millimetres. `network` is a file from
    `fibrosis-train --task cavity`. The field moves to the middle of what it finds, so the exact point hardly matters.
    """
    require_torch("The cavity network")
    from FibrosisSegmentationLib.unet.network import read_network

    index = image.indices(np.asarray(seed_point, float))
    if not ((index > -0.5) & (index < np.array(image.array.shape) - 0.5)).all():
        raise InputError("The point lies outside the scan. Place it in the left atrium; its coordinates are RAS.")
    device = choose_device()
    model = read_network(network, CAVITY).to(device)
    centre = np.asarray(seed_point, float)
    for done, views in enumerate((VIEWS[:1], VIEWS[:1], VIEWS)):
        field = _field(image, centre)
        total, count = np.zeros((2, *WIDE_FIELD), np.float32)
        for box in map(field_box, views):
            progress(done / 3, "Finding the cavity")
            total[box] += to_array(model.probabilities(to_tensor(field.array[box][None], device)))[0]
            count[box] += 1
        share = total / np.maximum(count, 1)
        pieces, _ = ndimage.label((share > 0.5) & _scanned(image, field))
        sizes = np.bincount(pieces.ravel(), minlength=2)[1:]
        if sizes.max() * SPACING_MM**3 < 1000 * MIN_CAVITY_ML:
            raise InputError("The network finds no atrium round the point. Move the point, or train on more cases.")
        atrium = pieces == 1 + sizes.argmax()
        centre = _middle(field.like(atrium))
    box = covered_box(image, field)
    kept = field.like(share * ndimage.binary_dilation(atrium, iterations=2))
    cavity = np.zeros(image.array.shape, bool)
    cavity[box] = kept.resampled(image.cropped(box)).array > 0.5
    return image.like(cavity)
