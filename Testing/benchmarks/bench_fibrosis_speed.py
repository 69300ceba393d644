"""Fibrosis: speed and memory.

A real scan is set into a field of 576 × 576 × 88 voxels. Every run includes the cuts, the aorta and the burden's range.
The command's time also includes starting Python, the report, the files and the scene.

In view during tuning: another real scan, set into the same field.
"""

import tempfile
from pathlib import Path

import numpy as np
from fibrosis_phantoms import HELD_OUT, read_case
from harness import Figure, run_command, timed

from CardiacEPCore.io.volumes import write_volume
from CardiacEPCore.scene.loading import load_shape, load_volume
from FibrosisSegmentationLib import FibrosisSegmentationLogic


def speed(folder):
    image, cavity = read_case(HELD_OUT[0])
    widths = [(extra // 2, extra - extra // 2) for extra in np.subtract((88, 576, 576), image.array.shape)]
    files = folder / "lge.nrrd", folder / "cavity.nrrd"
    write_volume(files[0], image.like(np.pad(image.array.astype(np.int16), widths, "symmetric")))
    write_volume(files[1], image.like(np.pad(cavity.array, widths)))
    logic = FibrosisSegmentationLogic()
    nodes = load_volume(logic.scene, files[0]), load_shape(logic.scene, files[1])
    seconds = timed(lambda: logic.segment(*nodes).summary())[1]
    yield Figure("A whole scan in the logic", f"{seconds:.1f} s", "5 s", seconds <= 5)
    seconds, gb = run_command("fibrosis", *files, "--out", folder / "out")
    yield Figure("The same by the command", f"{seconds:.1f} s, {gb:.2f} GB", "5 s, 2 GB", seconds <= 5 and gb <= 2)
    result = logic.latest()

    def move_cut():
        cut = result.cuts[0]
        result.cut_nodes[0].SetCenterWorld((cut.centre + cut.normal).tolist())
        return result.summary(logic.update(result))

    def move_threshold():
        return result.summary(logic.setThreshold(result, result.threshold + 0.02))

    for name, edit in {"a cut": move_cut, "the threshold": move_threshold}.items():
        seconds = timed(edit, 4)[1]
        yield Figure(f"Moving {name}, to the new segments and figures", f"{seconds:.2f} s", "0.3 s", seconds <= 0.3)


def figures():
    with tempfile.TemporaryDirectory() as folder:
        yield from speed(Path(folder))
