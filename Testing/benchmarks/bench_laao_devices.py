"""Deploying the devices

Each phantom is a ball with a flat-ended tube or funnel, as a mesh and as a mask of 0.7 mm voxels. Every size of both
devices is compared with a circle clipped by the true ellipse, which is what the model should give: this checks the
computation, and says nothing of real implants. The bend is that of the centreline found in the straight phantoms. The
share outside the wall is of the drawn device's vertices, by VTK's signed distance. In view during tuning: these
phantoms.
"""

import time

import numpy as np
from bench_laao_plans import WITH_FOSSA, load
from harness import Figure

from CardiacEPCore.geometry.volume import make_grid, surface_to_mask
from LAAOPlannerLib import Settings
from LAAOPlannerLib.appendage.centreline import find_centreline
from LAAOPlannerLib.appendage.chamber import Chamber, closed_wall
from LAAOPlannerLib.appendage.pouch import find_pouch
from LAAOPlannerLib.device.sizing import Sizing, measure_zones
from support.laao_shapes import MARKS, ring_in_ellipse, sizing_of, tube
from support.laao_truth import depths_inside

# Semi-axes at the ostium, and their loss per millimetre.
PHANTOMS = [
    (10.75, 10.75, 0),
    (13, 7, 0),
    (15.3, 13.5, 0.6),
    (8, 8, 0),
    (14, 14, 0),
    (15, 10, 0),
    (12, 12, 0.3),
    (14, 10, 0.25),
]


def on_phantoms(kind, convert):
    errors, bends = [], []
    for a, b, taper in PHANTOMS:
        wall = convert(tube(a, b, taper=taper))
        sizing, chamber = sizing_of(wall), Chamber.of(wall, MARKS.frame(wall))
        bends.append(find_centreline(chamber, find_pouch(chamber, MARKS), MARKS).bend(MARKS.axis)[0])
        for key, lost in (("watchman", 0), ("amulet", 12 * taper)):
            for tried in sizing.candidates[key]:
                compression, _, gap = ring_in_ellipse(a - lost, b - lost, tried.size.diameter_mm / 2)
                errors.append(
                    [tried.deployment.compression_percent - compression, tried.deployment.widest_gap_mm - gap]
                )
    compression, gap = np.abs(errors).max(axis=0)
    yield Figure(
        f"{kind}: compression, worst of {len(errors)}", f"{compression:.2f} points", "1 point", compression <= 1
    )
    yield Figure(f"{kind}: widest gap, worst", f"{gap:.2f} mm", "0.3 mm", gap <= 0.3)
    yield Figure(f"{kind}: bend, worst of {len(bends)}", f"{max(bends):.1f}°", "3°", max(bends) < 3)


def seconds(action):
    start = time.process_time()
    action()
    return time.process_time() - start


def figures():
    yield from on_phantoms("Meshes", lambda wall: wall)
    yield from on_phantoms("Masks", lambda wall: closed_wall(surface_to_mask(wall, make_grid(wall.vertices, 0.7, 2.2))))
    deploying, moving, outside = [], [], []
    for name in WITH_FOSSA:
        logic, atrium, landmarks = load(name)
        result = logic.measure(atrium, landmarks)
        wall, planes = result.wall, result.planes()
        deploying.append(seconds(lambda: Sizing(wall, measure_zones(wall, planes), Settings()).candidates))  # noqa: B023
        for tried in (tried for each in result.sizing().candidates.values() for tried in each if tried.fits):
            outside.append(
                np.mean(depths_inside(wall.vertices, wall.faces, result.sizing().shape(tried)[0].vertices[::7]) < -0.5)
            )
        for shift in (1, 2, 3):
            result.output("watchman").SetCenterWorld(*(planes["watchman"][0] + shift * planes["watchman"][1]))
            moving.append(seconds(lambda: logic.updateDevices(result).summary()))  # noqa: B023
    yield Figure(
        f"Real atria: share of a device over 0.5 mm outside the wall, worst of {len(outside)} that fit",
        f"{max(outside):.1%}",
    )
    for title, times, limit in (
        ("Deploying every size", deploying, 1),
        ("Moving the plane, to the nodes", moving, 0.2),
    ):
        yield Figure(f"{title}: processor time, slowest", f"{max(times):.2f} s", f"{limit} s", max(times) <= limit)
