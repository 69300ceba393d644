"""Fibrosis on real scans: would two readers get the same burden?

Every run on the 17 scans has default settings, and finds the cuts and the aorta anew.
The contour is eroded and dilated by one voxel (0.625 mm) in each slice, and shifted by 2 mm in a random direction.
The scans were zero-filled to half their acquired voxel, so every other voxel is the same scan saved without that.
The noise floor is what the same rule flags on a surface in pure blood.
**No scan has labelled scar, so accuracy on real scar is unmeasured.**

In view during tuning: 35 other scans, parted by patient as far as look-alike cavities tell. These 17 have been scored
several times, so the method was set knowing earlier figures on this page.
"""

import numpy as np
from fibrosis_phantoms import HELD_OUT, burden_of, read_case
from harness import Figure
from scipy import ndimage

from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import unit
from FibrosisSegmentationLib import Settings, measure_fibrosis
from FibrosisSegmentationLib.imaging.filters import moved, thinned
from FibrosisSegmentationLib.scar.figures import stage_figures

IN_SLICE = ndimage.generate_binary_structure(2, 1)[None]


def shifted(cavity, seed):
    motion = np.eye(4)
    motion[:3, 3] = 2 * unit(np.random.default_rng(seed).normal(size=3))
    return moved(cavity, motion).resampled(cavity)


def measured(seed, image, cavity):
    found = measure_fibrosis(image, cavity)
    row = found.figures()
    masks = [
        cavity.like(change(cavity.array, IN_SLICE)) for change in (ndimage.binary_erosion, ndimage.binary_dilation)
    ]
    others = [measure_fibrosis(image, mask) for mask in (*masks, shifted(cavity, seed))]
    row["others"] = [burden_of(other) for other in others]
    row["coarse"] = burden_of(measure_fibrosis(*(thinned(volume, 2 * volume.spacing) for volume in (image, cavity))))
    row["stages"] = {stage_figures(one.figures())["utah_stage"] for one in (found, *others)} - {None}
    row |= {"floor": found.detection.noise_floor_percent, "threshold": found.detection.threshold}
    row |= {"clipped": found.state.is_clipped, "aorta": found.zone.any()}
    settings = Settings(method="iir", check_placement=False)
    row["iir"] = measure_fibrosis(image, cavity, settings, cuts=found.anatomy).figures()
    return row


def figures():
    rows = []
    for seed, folder in enumerate(HELD_OUT):
        try:
            rows.append(measured(seed, *read_case(folder)))
        except InputError as error:
            yield Figure(f"Refused: {folder.name}", str(error).split(":")[0])
    column = {key: [row[key] for row in rows] for key in rows[0] if key != "leak"}
    count, burdens = len(HELD_OUT), np.array(column["burden_percent"])
    given = sum(column["clipped"])
    yield Figure("Scans that get a burden with no help", f"{given} of {count}", "98%", given >= 0.98 * count)
    yield Figure("Burden", f"median {np.median(burdens):.0f}%, range {burdens.min():.0f}–{burdens.max():.0f}%")

    changes = np.abs(column["others"] - burdens[:, None])
    contour, shift = changes[:, :2], changes[:, 2]
    text, met = (
        f"mean {contour.mean():.2f} points, worst {contour.max():.2f}",
        contour.mean() <= 0.5 and contour.max() <= 2.5,
    )
    yield Figure("Change in burden, the contour ±1 voxel", text, "mean 0.5, worst 2.5", met)
    rival = np.array(
        [
            [abs(r[f"burden_contour_{end}_percent"] - r["burden_percent"]) for end in ("low", "high")]
            for r in column["iir"]
        ]
    )
    yield Figure(
        "The same for IIR 1.2 by voxel, from its stated range",
        f"mean {rival.mean():.1f} points, worst {rival.max():.1f}",
    )
    text = f"mean {shift.mean():.2f} points, worst {shift.max():.2f}"
    yield Figure("Change in burden, the cavity shifted 2 mm", text, "worst 3", shift.max() <= 3)
    coarse = column["coarse"] - burdens
    text = f"mean {coarse.mean():+.1f} points; mean size {np.abs(coarse).mean():.1f}, worst {np.abs(coarse).max():.1f}"
    yield Figure("Change in burden, saved with voxels twice as large", text)
    low, high = (np.array(column[f"burden_{end}_percent"])[:, None] for end in ("low", "high"))
    within = (column["others"] >= low) & (column["others"] <= high)
    text = f"{within.sum()} of {within.size}; the range is a median {np.median(high - low):.0f} points wide"
    yield Figure("Those burdens that lie within the stated range", text)
    sizes = [len(stages) for stages in column["stages"]]
    yield Figure(
        "Scans given a Utah stage in any of the four runs; given two different ones",
        f"{sum(map(bool, sizes))}; {sum(n > 1 for n in sizes)}",
    )

    floors, thresholds = np.array(column["floor"]), np.array(column["threshold"])
    text = f"median {np.median(floors):.2f}%, worst {floors.max():.1f}%"
    yield Figure("Pure blood flagged", text, "median under 1%", np.median(floors) < 1)
    yield Figure("Threshold raised by noise", f"in {np.sum(thresholds > 1.1)} of {count}, up to {thresholds.max():.2f}")
    left_out = column["excluded_percent"]
    text = f"in {sum(column['aorta'])} of {count}; median {np.median(left_out):.1f}%, at most {max(left_out):.1f}%"
    yield Figure("Aorta found beside the atrium; wall left out as artery or inflow", text)
