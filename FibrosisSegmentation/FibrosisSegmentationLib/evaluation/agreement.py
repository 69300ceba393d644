"""Agreement with a reference, and between two readers."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from CardiacEPCore.arrays import BoolArray, FloatArray
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.progress import in_worker
from FibrosisSegmentationLib.wall.voxels import shared_voxels

Figures = dict[str, float | None]


def dice(found: BoolArray, reference: BoolArray) -> float:
    """Two empty masks agree."""
    total = np.count_nonzero(found) + np.count_nonzero(reference)
    return 2 * np.count_nonzero(found & reference) / total if total else 1.0


def compare_masks(found: Volume, reference: BoolArray) -> Figures:
    """Compare two masks on one grid. A figure that an empty mask leaves undefined is None.

    ASSD, MSSD and HD95 are the mean, the maximum and the 95th percentile of the distances between the two
    surfaces, both ways pooled. HD is the Hausdorff distance between the filled masks.
    """
    both, sizes = np.count_nonzero(found.array & reference), [np.count_nonzero(m) for m in (found.array, reference)]
    figures: Figures = {"dice": dice(found.array, reference)}
    figures["precision"], figures["recall"] = (both / size if size else None for size in sizes)
    if not all(sizes):
        return figures | dict.fromkeys(("assd_mm", "mssd_mm", "hd_mm", "hd95_mm"))
    box = found.like(found.array | reference).box()
    masks = found.array[box], reference[box]
    surfaces = [found.positions(np.argwhere(mask & ~ndimage.binary_erosion(mask))) for mask in masks]
    trees = [KDTree(points) for points in surfaces]
    between = np.concatenate([trees[1].query(surfaces[0])[0], trees[0].query(surfaces[1])[0]])
    beyond = [trees[i].query(found.positions(np.argwhere(masks[1 - i] & ~masks[i])))[0] for i in (0, 1)]
    return figures | {
        "assd_mm": float(between.mean()),
        "mssd_mm": float(between.max()),
        "hd_mm": float(np.concatenate(beyond).max(initial=0)),
        "hd95_mm": float(np.percentile(between, 95)),
    }


def on_common_grid(found: Volume, reference: Volume) -> tuple[Volume, BoolArray]:
    """Return both masks on the first one's grid, grown to hold all of the second."""
    if not found.array.any():
        return reference.like(np.zeros_like(reference.array)), reference.array
    if reference.array.any() and not found.same_grid(reference):
        indices = found.indices(reference.positions(np.argwhere(reference.array)))
        beyond = np.maximum(-indices.min(axis=0), indices.max(axis=0) + 1 - found.array.shape) * found.spacing
        # A reference further off than an atrium is wide overlaps nothing, however much of it is kept.
        found = found.padded(float(np.clip(beyond.max() - 0.01, 0, 100)))
    other = np.zeros_like(found.array)
    other.flat[shared_voxels(reference, found)] = True
    return found, other


def intraclass_correlation(ratings: FloatArray) -> float | None:
    """Return ICC(2,1), absolute agreement of single ratings, for (cases, readers); None under three cases."""
    cases, readers = ratings.shape
    if cases < 3 or np.ptp(ratings) == 0:
        return None
    between_cases = readers * ratings.mean(axis=1).var(ddof=1)
    between_readers = cases * ratings.mean(axis=0).var(ddof=1)
    residuals = ratings - ratings.mean(axis=1, keepdims=True) - ratings.mean(axis=0) + ratings.mean()
    error = np.sum(residuals**2) / ((cases - 1) * (readers - 1))
    total = between_cases + (readers - 1) * error + readers * (between_readers - error) / cases
    return float((between_cases - error) / total)


@in_worker
def compare_structures(first: Mapping[str, Volume], second: Mapping[str, Volume]) -> dict[str, Figures]:
    """Compare the masks that have the same name, whatever its case. The second reading is the reference."""
    others = {name.casefold(): mask for name, mask in second.items()}
    compared = {}
    for name, mask in first.items():
        if (other := others.get(name.casefold())) is not None:
            sizes = [np.count_nonzero(volume.array) * volume.voxel_volume / 1000 for volume in (mask, other)]
            compared[name] = compare_masks(*on_common_grid(mask, other))
            compared[name] |= {"volume_ml": sizes[0], "reference_volume_ml": sizes[1]}
    return compared


def reader_agreement(cases: Sequence[Mapping[str, Figures]]) -> dict[str, Figures]:
    """Return, per structure, the mean Dice and the ICC of its volume over the cases of `compare_structures`."""
    agreement: dict[str, Figures] = {}
    for name in dict.fromkeys(name for case in cases for name in case):
        keys = ("dice", "volume_ml", "reference_volume_ml")
        rows = np.array([[case[name][key] for key in keys] for case in cases if name in case], float)
        icc = intraclass_correlation(rows[:, 1:])
        agreement[name] = {"cases": len(rows), "dice": float(rows[:, 0].mean()), "icc": icc}
    return agreement
