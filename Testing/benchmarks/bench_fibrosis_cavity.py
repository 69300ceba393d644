"""The cavity from one click.

The network of `fibrosis-train --task cavity`, with default settings, is trained once on 35 real scans and tested on 17
of other patients, as far as look-alike cavities tell. The click is 10 mm from
the cavity's middle, in a random direction. The scans are cropped round the atrium, and a network might learn that, so
every third is also set among other patients' tissue. The trained network is kept in the temporary folder: delete
`cardiac-ep-benchmarks` there to train again.

In view during tuning: none of the 17 scans; the design was fixed before the first run.
"""

import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from fibrosis_phantoms import HELD_OUT, TUNING, burden_of, read_case
from harness import Figure

from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import unit
from FibrosisSegmentationLib import TrainingSettings, measure_fibrosis
from FibrosisSegmentationLib.evaluation.agreement import dice
from FibrosisSegmentationLib.unet.cavity import cavity_example, predict_cavity

KEPT = Path(tempfile.gettempdir()) / "cardiac-ep-benchmarks"


def trained():
    """Return the network's file, and the CPU minutes that its training took."""
    from FibrosisSegmentationLib.unet.cavity_training import fit_cavity
    from FibrosisSegmentationLib.unet.network import write_network

    network, minutes = KEPT / "cavity.pt", KEPT / "cavity-minutes.txt"
    if not minutes.exists():
        KEPT.mkdir(exist_ok=True)
        start = time.process_time()
        examples = [cavity_example(*read_case(folder)) for folder in TUNING]
        write_network(network, fit_cavity(examples, TrainingSettings(task="cavity", device="cpu"), 0)[0])
        minutes.write_text(str((time.process_time() - start) / 60))
    return network, float(minutes.read_text())


def among_other_tissue(image, cavity, other):
    """Surround a scan with another's tissue, upside down and scaled to the same blood."""
    wide, known = image.padded(30), image.like(np.ones_like(cavity.array)).padded(30).array
    filler = other[0].array[::-1, ::-1] * (image.array[cavity.array].mean() / other[0].array[other[1].array].mean())
    filler = np.pad(filler, [(0, size) for size in known.shape], "wrap")[tuple(map(slice, known.shape))]
    return wide.like(np.where(known, wide.array, filler))


def figures():
    if find_spec("torch") is None:
        yield Figure("The cavity network", "torch is not installed")
        return
    network, minutes = trained()
    scores, surrounded, errors = [], [], []
    for seed, folder in enumerate(HELD_OUT):
        image, cavity = read_case(folder)
        click = cavity.positions(np.argwhere(cavity.array).mean(axis=0))
        click += 10 * unit(np.random.default_rng(seed).normal(size=3))
        found = predict_cavity(image, click, network)
        scores.append(dice(found.array, cavity.array))
        if seed % 3 == 0:
            wide = predict_cavity(among_other_tissue(image, cavity, read_case(HELD_OUT[seed - 5])), click, network)
            surrounded.append((dice(wide.array, cavity.padded(30).array), scores[-1]))
        try:
            errors.append(burden_of(measure_fibrosis(image, found)) - burden_of(measure_fibrosis(image, cavity)))
        except InputError as error:
            yield Figure(f"No burden: {folder.name}", str(error).split(":")[0])
    yield Figure("Training", f"{minutes:.0f} minutes of one core", "an hour of two", minutes <= 120)
    yield Figure("Dice", f"mean {np.mean(scores):.3f}, lowest {min(scores):.2f}", "0.88", np.mean(scores) >= 0.88)
    among, alone = np.mean(surrounded, axis=0)
    yield Figure("Dice among other tissue", f"mean {among:.3f}, where those scans alone have {alone:.3f}")
    sizes = np.abs(errors)
    text = f"mean {sizes.mean():.1f} points, worst {sizes.max():.1f}; {np.sum(sizes <= 3)} of {len(scores)} within 3"
    yield Figure("Burden against the manual cavity's", text, "mean 3", sizes.mean() <= 3)
