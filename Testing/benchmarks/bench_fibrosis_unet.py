"""The 3D U-Net learns.

A small network (4 first filters, learning rate 0.05) trains for well under a minute of one CPU core, so these figures
show learning and not the best that it can do. The cases are phantoms on six real cavities, with contrast 1.35–1.8,
noise 0.08–0.2 and patches of 3–6 mm. Fibrosis is validated in three folds by case. Clipping learns the shape-based
method's cuts, which are model-labelled, from four atria and is scored on the other two. Dice is within the wall, on the
network's grid. The mitral valve, the smallest class, is learnt last, and needs a longer run than this.

In view during tuning: these phantoms and cavities.
"""

from importlib.util import find_spec

import numpy as np
from fibrosis_phantoms import SCANS, phantom, read_case
from harness import Figure

from FibrosisSegmentationLib import Settings, TrainingSettings
from FibrosisSegmentationLib.scar.analysis import measure_fibrosis
from FibrosisSegmentationLib.unet.examples import make_example
from FibrosisSegmentationLib.unet.tasks import TASKS


def examples():
    """Yield each phantom's example for fibrosis, and for clipping."""
    random = np.random.default_rng(0)
    for seed, folder in enumerate(SCANS[1:7]):
        cavity = read_case(folder)[1]
        contrast, noise, patch = random.uniform((1.35, 0.08, 3), (1.8, 0.2, 6))
        image, _, scar = phantom(cavity, contrast=contrast, noise=noise, patch=patch, seed=seed)
        found = measure_fibrosis(image, cavity, Settings(method="iir"))
        scan, by_part = found.scan, np.array([0, *(2 if cut.kind == "valve" else 1 for cut in found.map.cuts)])
        truth = scar.resampled(scan.ratio, 0).array[scan.wall].astype(int)
        yield make_example(scan, truth, "fibrosis"), make_example(scan, by_part[found.map.parts], "clipping")


def figures():
    if find_spec("torch") is None:
        yield Figure("3D U-Net", "torch is not installed")
        return
    from FibrosisSegmentationLib.unet.training import class_dice, fit, train

    fibrosis, clipping = zip(*examples(), strict=True)
    small = TrainingSettings(channels=4, learning_rate=0.05, epochs=60, device="cpu")
    training = train(fibrosis, small)
    yield Figure("Loss in the first and the last epoch", f"{training.losses[0]:.2f}, {training.losses[-1]:.2f}")
    scores = [row["fibrosis"] for row in training.validation]
    yield Figure("Held-out Dice, fibrosis", f"{np.mean(scores):.2f}, lowest {min(scores):.2f}")

    network, _ = fit(clipping[:4], small.replace(task="clipping", epochs=160), 0)
    rows = [class_dice(network, case) for case in clipping[4:]]
    for name in TASKS["clipping"].classes:
        yield Figure(f"Held-out Dice, clipping: {name}", f"{np.mean([row[name] for row in rows]):.2f}")
