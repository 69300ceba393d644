"""Fibrosis on phantoms.

The phantoms are painted on five cavities, each with a seed of its own.
`lge_phantom_hard.py` has a wall of varying thickness, a scanner's blur, both aortas, inflow and an imperfect contour.
Its truth is by area, on the unclipped surface; Dice is on the part that the method counts, and in brackets on all of
it. `lge_phantom.py` has an even wall, which is given, and the blur that `restored` assumes; its Dice is by voxel.
Planted scar goes into the real scans, which keep their noise and their own fibrosis, so only recall counts; scar that
falls on wall left out as artery is missed. **Accuracy on real scar is unmeasured.**

In view during tuning: the same generators, on other cavities and seeds. These five have been scored several times.
"""

import numpy as np
from fibrosis_phantoms import HELD_OUT, burden_of, hard_phantom, phantom, read_case
from harness import Figure
from scipy.spatial import KDTree

from FibrosisSegmentationLib import Settings, measure_fibrosis
from FibrosisSegmentationLib.evaluation.agreement import dice
from FibrosisSegmentationLib.imaging.scan import prepare_scan
from FibrosisSegmentationLib.scar.methods import classify_voxels
from FibrosisSegmentationLib.settings import METHODS

CASES = dict(enumerate(HELD_OUT[::4], 100))
HARD = {"scar at 1.6": (1.6, 2, 0.88), "faint scar, at 1.35": (1.35, 5, 0.75)}
COMPARATORS = ("fk-means", "fk-means-printed", "k-means-2d", "region-growing", "nsd")


def spread(values, digits=2):
    return f"mean {np.mean(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def true_vertices(surface, wall, scar):
    """Each vertex takes the truth of the nearest voxel of the true wall."""
    nearest = KDTree(wall.positions(np.argwhere(wall.array))).query(surface.vertices + surface.vertex_normals / 2)[1]
    return scar.array[wall.array][nearest]


def hard():
    runs = {name: [] for name in ("none", "planted", *HARD)}
    for seed, folder in CASES.items():
        cavity = read_case(folder)[1]
        runs["none"].append(burden_of(measure_fibrosis(*hard_phantom(cavity, burden=0, seed=seed)[:2], cuts=())))
        wall = hard_phantom(cavity, burden=1, seed=seed)[2]
        for name, (contrast, _, _) in HARD.items():
            image, contour, scar, truth = hard_phantom(cavity, contrast=contrast, seed=seed)
            found = measure_fibrosis(image, contour, cuts=())
            surface, flagged = found.scan.surface, found.map.vertex_arrays["Fibrosis"] > 0
            true, areas = true_vertices(surface, wall, scar), surface.vertex_areas
            scores = [
                2 * (areas @ (flagged & true)) / (areas @ flagged + areas @ part)
                for part in (true & found.map.counted, true)
            ]
            runs[name].append((burden_of(found) - truth, *scores))
        # Without the aortas pressing on it the wall differs, so it is painted again.
        wall = hard_phantom(cavity, burden=1, onto=folder / "lge.nrrd", seed=seed)[2]
        image, contour, scar, _ = hard_phantom(cavity, onto=folder / "lge.nrrd", seed=seed)
        found = measure_fibrosis(image, contour)
        arrays = found.map.vertex_arrays
        planted = true_vertices(found.scan.surface, wall, scar) & (arrays["Part"] == 0)
        parts = planted, planted & found.map.counted
        runs["planted"].append([found.map.area_percent(arrays["Fibrosis"], part) / 100 for part in parts])
    yield Figure("Hard phantom, no scar: burden (%)", spread(runs["none"]), "under 1", np.mean(runs["none"]) < 1)
    for name, (_, points, least) in HARD.items():
        errors, counted, whole = np.transpose(runs[name])
        text = f"{spread(errors, 1)}; mean size {np.abs(errors).mean():.1f}"
        yield Figure(
            f"Hard phantom, {name}: error (points)", text, f"mean size {points}", np.abs(errors).mean() <= points
        )
        text = f"{spread(counted, 3)} [{whole.mean():.3f}]"
        yield Figure(f"Hard phantom, {name}: Dice", text, f"{least}", counted.mean() >= least)
    recalls, counted = np.transpose(runs["planted"])
    yield Figure(
        "Recall of scar planted in a real scan, on the clipped wall", spread(recalls), "0.8", np.mean(recalls) >= 0.8
    )
    yield Figure("The same on the wall that counts", spread(counted))


def by_voxel(cavity, image, wall, scar, *choices):
    """Return the truth, and the verdict under each of the settings, per voxel of the wall."""
    scans = {
        coil: prepare_scan(image, cavity, wall, Settings(coil_correction=coil, check_placement=False))
        for coil in ("on", "off")
    }
    verdicts = [classify_voxels(scans["on" if one.corrects_coil else "off"], one).fibrotic for one in choices]
    return scar.resampled(scans["on"].ratio, 0).array[scans["on"].wall], *verdicts


def plain():
    cavities = {seed: read_case(folder)[1] for seed, folder in CASES.items()}
    for name, options, count in (("plain", {}, 5), ("fine-grained (1.5 mm)", {"patch": 1.5}, 2)):
        ours, restored = [], []
        for seed, cavity in list(cavities.items())[:count]:
            image, wall, scar = phantom(cavity, seed=seed, **options)
            found = measure_fibrosis(image, cavity, wall=wall, cuts=()).map
            ours.append(dice(found.wall.paint(found.fibrosis).resampled(scar).array, scar.array))
            restored.append(dice(*by_voxel(cavity, image, wall, scar, Settings(method="restored"))))
        target = ("0.92", np.mean(ours) >= 0.92) if name == "plain" else ()
        yield Figure(f"Wall given, {name}: Dice", f"{spread(ours, 3)}; `restored` {np.mean(restored):.3f}", *target)

    cavity, choices = cavities[100], [Settings(method=method) for method in COMPARATORS]
    without = Settings(method="fk-means", beta=0, gamma=0), Settings(method="restored")
    truth, *verdicts = by_voxel(cavity, *phantom(cavity, seed=100), *choices, *without)
    _, *healthy = by_voxel(cavity, *phantom(cavity, seed=100, burden=0), *choices)
    for method, found, wrong in zip(COMPARATORS, verdicts, healthy, strict=False):
        text = f"Dice {dice(found, truth):.2f}; flags {wrong.mean():.1%} of a scar-free wall"
        yield Figure(f"One plain phantom: {METHODS[method]}", text)
    text = "; ".join(str(np.sum(verdicts[0] != other)) for other in verdicts[-2:]) + f", of {len(truth):,}"
    yield Figure("Voxels where repaired FK-means differs from itself without the fractal term; from `restored`", text)


def figures():
    yield from hard()
    yield from plain()
