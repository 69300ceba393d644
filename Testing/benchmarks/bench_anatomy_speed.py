"""The time to find an atrium's anatomy.

Each shape is timed once, in processor seconds on one thread, from its mask or mesh in memory. The large mesh is the
sample atrium with 0.3 mm edges.

In view during tuning: these shapes.
"""

import time

import numpy as np
import real_atria as real
from harness import Figure

from CardiacEPCore import sample
from CardiacEPCore.anatomy import atrial_coordinates, cavity_surface, find_anatomy, label_regions

TARGET_S = 1.5


def seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def figures():
    find_anatomy(sample.cavity())
    groups = {
        "MRI cavities": [real.mri_cavity(case) for case in real.set_aside()],
        "CT atria, shells and meshes": [real.shape(path) for path in list(real.TRUE_FRAMES)[::2]],
    }
    for name, shapes in groups.items():
        times = [seconds(lambda shape=shape: find_anatomy(shape)) for shape in shapes]
        text = f"median {np.median(times):.2f} s, longest {max(times):.2f} s"
        yield Figure(f"{len(times)} {name}", text, f"{TARGET_S} s", np.median(times) <= TARGET_S)
    large = sample.surface(0.3)
    yield Figure(f"A mesh of {len(large.vertices):,} vertices", f"{seconds(lambda: find_anatomy(large)):.2f} s")
    surface, anatomy = cavity_surface(groups["MRI cavities"][0]), find_anatomy(groups["MRI cavities"][0])
    yield Figure(
        "Applying the cuts and drawing the regions", f"{seconds(lambda: label_regions(surface, anatomy.cuts)):.2f} s"
    )
    yield Figure("Atrial coordinates", f"{seconds(lambda: atrial_coordinates(surface, anatomy)):.2f} s")
