"""Maps of raw electrodes.

The sock is a ventricle from an animal experiment, with 490 electrodes, their unipolar electrograms, and the
laboratory's times and amplitudes. It is the only raw set at hand.

So many electrodes are drawn at random, each method interpolates their times with its defaults, and the root mean square
error is taken at the others, as a mean over 60 draws. The radial basis function is scipy's, linear, in space.

Stability is that of every number in the summary of a left ventricle, but for counts and coordinates. Turned surfaces
and points are exact, or rounded to a thousandth of a millimetre as a file would have them. Dropped are 40 random
electrodes, one at a time, and apart from those the four with the extreme times and amplitudes. The finer mesh has four
times the faces.

Re-annotation takes each electrogram's steepest downslope. That rule was fixed before it met these signals.

In view during tuning: this heart in other draws, and a first score of these draws. The figures are not for an unseen
heart.
"""

from dataclasses import replace

import numpy as np
from harness import DATA, Figure
from scipy.interpolate import RBFInterpolator

from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.io.surfaces import read_surface
from CardiacEPCore.scene.host import make_scene
from LATInterpolationLib import LATInterpolationLogic, Mapper, Points, Settings, annotate
from LATInterpolationLib.io import read_points
from support.lat_waves import map_nodes, moved, scalar_figures, subdivided

SOCK = DATA / "lat" / "sock"
SIZES, DRAWS, FIRST_SEED = (50, 100, 200, 300, 440), 60, 1000
FIT_KEYS = ("earliest_region_cm2", "noise_ms")


def held_out_errors(mapper, points, size):
    """Return the mean error of the default method, MAGIC-LAT and the radial basis function."""
    rows = []
    for seed in range(FIRST_SEED, FIRST_SEED + DRAWS):
        drawn, rest = (
            points[part] for part in np.split(np.random.default_rng([seed, size]).permutation(len(points)), [size])
        )
        estimates, at_rest = [], mapper.place(rest.positions)[0]
        for method in ("surface-gp", "magic-lat"):
            sites = mapper.place(drawn.positions, snap=method == "magic-lat")[0]
            estimates.append(at_rest.read(mapper.interpolator.lat(method, sites, drawn.lat_ms, Settings()).values))
        estimates.append(RBFInterpolator(drawn.positions, drawn.lat_ms, kernel="linear")(rest.positions))
        rows.append(np.sqrt(np.mean((np.array(estimates) - rest.lat_ms) ** 2, axis=1)))
    return np.mean(rows, axis=0)


def stability(surface, points):
    logic = LATInterpolationLogic(make_scene())

    def summary(surface, points):
        logic.scene.Clear()
        result = logic.interpolate(*map_nodes(logic.scene, surface, points), Settings(chamber="left-ventricle"))
        return {key: value for key, value in scalar_figures(result.summary()).items() if isinstance(value, float)}

    usual = summary(surface, points)

    def worst(title, runs, target=None, keys=tuple(usual)):
        change, key = max((100 * abs(run[key] / usual[key] - 1), key) for run in runs for key in keys)
        text = f"{change:.2f}% (`{key}`)" if change >= 0.005 else "none"
        return Figure(title, text, f"≤ {target}%" if target else "", change <= target if target else None)

    poses = [moved(surface, points, seed) for seed in range(FIRST_SEED, FIRST_SEED + 6)]
    yield worst("Largest change of any figure after a rigid move", [summary(*pose) for pose in poses], 0.5)
    rounded = [
        summary(Surface(turned.vertices.round(3), turned.faces), replace(at, positions=at.positions.round(3)))
        for turned, at in poses
    ]
    yield worst("The same, rounded", rounded, 0.5)
    random = np.random.default_rng(FIRST_SEED)
    yield worst("The same, with the rows shuffled", [summary(surface, points[random.permutation(len(points))])], 0.5)
    extremes = [pick(values) for values in (points.lat_ms, points.unipolar_mv) for pick in (np.argmin, np.argmax)]
    others = [key for key in usual if key not in FIT_KEYS]
    for what, rows in (
        ("a random point", random.choice(len(points), 40, replace=False)),
        ("an extreme point", extremes),
    ):
        runs = [summary(surface, points[np.arange(len(points)) != row]) for row in rows]
        yield worst(f"Without {what}: the low-voltage area", runs, 5, ["unipolar_low_voltage_area_cm2"])
        yield worst(f"Without {what}: any figure but the next two", runs, 5, others)
        yield worst(f"Without {what}: the region of the earliest site", runs, 5, FIT_KEYS[:1])
        yield worst(f"Without {what}: the fitted noise", runs, 5, FIT_KEYS[1:])
    finer = [summary(subdivided(surface), points)]
    yield worst("On the finer mesh: the low-voltage area", finer, keys=["unipolar_low_voltage_area_cm2"])
    yield worst("On the finer mesh: any figure", finer)


def figures():
    surface, read = read_surface(SOCK / "surface.vtp").surface, read_points(SOCK / "points.csv")
    points, mapper = Points.of(read.positions, lat_ms=read.lat_ms, unipolar_mv=read.unipolar_mv), Mapper(surface)
    for size in SIZES:
        ours, magic_lat, radial = held_out_errors(mapper, points, size)
        ratio, target = ours / min(magic_lat, radial), 0.9 if size <= 100 else 1.0
        text = f"{ratio:.3f} ({ours:.2f} ms; MAGIC-LAT {magic_lat:.2f}, radial {radial:.2f})"
        yield Figure(f"Error from {size} points, over the better peer's", text, f"≤ {target}", ratio <= target)
    yield from stability(surface, points)
    with np.load(SOCK / "electrograms.npz") as signals:
        apart_ms = np.abs(annotate(signals["time_ms"], signals["unipolar_mv"]) - points.lat_ms)
    median = np.nanmedian(apart_ms)
    yield Figure("Re-annotation: median distance from the laboratory's time", f"{median:.2f} ms", "≤ 1 ms", median <= 1)
    text = f"{np.sum(apart_ms <= 1)}, {np.sum(apart_ms > 1)} and {np.isnan(apart_ms).sum()}"
    yield Figure("Electrodes within 1 ms, further off, and without a time", text)
