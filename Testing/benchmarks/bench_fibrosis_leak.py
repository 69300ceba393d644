"""Fibrosis: a cavity that runs into the ventricle.

On the 17 scans that were set aside, each manual cavity is extended through the mitral valve into the blood beyond it:
in turn by a straight plug of 13 mm, and by 15 mm that spread out in the ventricle.

In view during tuning: 35 other scans with generated leaks of the same two kinds, and the sample. These 17 have been
scored several times.
"""

import numpy as np
from fibrosis_phantoms import HELD_OUT, burden_of, read_case
from harness import Figure

from FibrosisSegmentationLib import measure_fibrosis
from FibrosisSegmentationLib.imaging.filters import blur


def leaking(image, cavity, valve, *, spreading):
    offsets = cavity.positions(np.indices(cavity.array.shape).reshape(3, -1).T) - valve.centre
    along, aside = offsets @ valve.normal, np.linalg.norm(np.cross(offsets, valve.normal), axis=1)
    if spreading:
        rounded = np.hypot(along, 0.9 * np.maximum(aside - valve.radius_mm / 2, 0)) < 15
        leak = rounded & (aside < valve.radius_mm - 4 + 0.6 * along)
    else:
        leak = (along < 13) & (aside < valve.radius_mm - 3)
    blood = blur(image.array, image.spacing, 1.2) > 0.72 * image.array[cavity.array].mean()
    leak = (leak & (along > -1)).reshape(blood.shape) & blood
    return cavity.like(cavity.array | (blur(leak, cavity.spacing, 1.2) > 0.5))


def was_moved(found):
    return any("into the ventricle" in note for note in found.anatomy.notes)


def figures():
    alarms, leaks = 0, []
    for number, folder in enumerate(HELD_OUT):
        image, cavity = read_case(folder)
        found = measure_fibrosis(image, cavity)
        alarms += was_moved(found)
        valve = found.anatomy.valve
        leak = measure_fibrosis(image, leaking(image, cavity, valve, spreading=number % 2))
        beyond = (leak.anatomy.valve.centre - valve.centre) @ valve.normal
        leaks.append((abs(burden_of(leak) - burden_of(found)), abs(beyond)))
    yield Figure("Manual cavities whose valve cut is moved", f"{alarms} of {len(HELD_OUT)}")
    error, distance = np.transpose(leaks)
    text = f"{np.sum(distance < 5)} of {len(leaks)}; median {np.median(distance):.1f} mm, worst {distance.max():.1f}"
    yield Figure("Leaks cut within 5 mm of the manual cavity's valve", text)
    yield Figure("Change in burden", f"mean {error.mean():.1f} points, worst {error.max():.1f}")
