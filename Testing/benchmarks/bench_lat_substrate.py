"""What a map resolves, and how far its differences can be trusted.

All is simulated.

A plane wave crosses a sheet of 80 mm at 0.8 m/s, and a band in its way at 0.25 m/s. Points are scattered at random,
with 1.5 ms of noise. The figure is the map's median speed in the middle half of the band, over 10 draws, for bands of
half, once and twice the width that the summary gives as `narrowest_slow_zone_mm`.

For differences, two sets of 300 points measure one wave through patchy tissue on the sample atrium, with 2 ms of noise
and voltages that scatter by 30%. Nothing has changed, so all that is marked as changed is false. Means are over 10
waves.

In view during tuning: these simulations, for the factor of two between spacing and the narrowest zone alone.
"""

import numpy as np
from harness import Figure

from CardiacEPCore.scene.host import make_scene
from LATInterpolationLib import LATInterpolationLogic, Points, Settings, synthetic
from support.lat_waves import focal_wave, map_nodes, sheet

DRAWS, SLOW, FAST = 10, 0.25, 0.8


def mapped(logic, surface, points):
    return logic.interpolate(*map_nodes(logic.scene, surface, points), Settings(auto_cut=False))


def band(logic, count, width_mm, seed):
    """Return the speed found in the band, and the narrowest zone that the map claims."""
    random, surface = np.random.default_rng([count, seed]), sheet(61, 80.0)
    at = random.uniform(0, 80, (count, 3)) * [1, 1, 0]
    lat_ms = at[:, 0] / FAST + np.clip(at[:, 0] - 40 + width_mm / 2, 0, width_mm) * (1 / SLOW - 1 / FAST)
    logic.scene.Clear()
    result = mapped(logic, surface, Points.of(at, lat_ms=lat_ms + random.normal(0, 1.5, count)))
    inside = np.abs(surface.vertices[:, 0] - 40) <= width_mm / 4
    return np.nanmedian(result.arrays["Velocity"][inside]), result.summary()["narrowest_slow_zone_mm"]


def false_changes(logic, seed):
    random, surface = np.random.default_rng(seed), synthetic.surface()
    lat_ms, maps = focal_wave(surface, random)[0], []
    logic.scene.Clear()
    for at in random.choice(len(lat_ms), (2, 300), replace=False):
        voltage_mv = synthetic.bipolar_mv(surface.vertices[at]) * random.lognormal(0, 0.3, 300)
        points = Points.of(surface.vertices[at], lat_ms=lat_ms[at] + random.normal(0, 2, 300), bipolar_mv=voltage_mv)
        maps.append(mapped(logic, surface, points))
    summary = logic.subtract(*maps).summary()
    return [
        100 * (summary[f"{key}_rose_cm2"] + summary[f"{key}_fell_cm2"]) / summary[f"{key}_compared_area_cm2"]
        for key in ("lat", "bipolar")
    ]


def figures():
    logic = LATInterpolationLogic(make_scene())
    for count in (80, 250, 700):
        claimed_mm = band(logic, count, 10, DRAWS)[1]
        speeds = [
            np.mean([band(logic, count, share * claimed_mm, seed)[0] for seed in range(DRAWS)]) for share in (0.5, 1, 2)
        ]
        title = f"Speed in a band of 0.25 m/s, from {count} points that claim {claimed_mm:.0f} mm"
        yield Figure(
            title,
            "{:.2f}, {:.2f} and {:.2f} m/s".format(*speeds),
            "the second within 25%",
            abs(speeds[1] / SLOW - 1) <= 0.25,
        )
    shares = np.mean([false_changes(logic, seed) for seed in range(DRAWS)], axis=0)
    for name, percent in zip(("time", "voltage"), shares, strict=True):
        yield Figure(f"Area falsely marked as changed in {name}", f"{percent:.1f}%", "≤ 5%", percent <= 5)
