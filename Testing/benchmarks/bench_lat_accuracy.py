"""Accuracy of activation maps.

By the paper's protocol: 100 of a map's times are drawn by its equations 4–7, each method interpolates them with its
default settings, and Mean Delta-E (MDE) is taken over every other vertex that has a time, greyed or not. Figures are
means over 20 draws. *Noisy* adds 5 ms of noise and moves 5% of the samples by 30–100 ms; the score is still against the
clean map. The re-entry is a simulated wave that circles the sample atrium, and the default method is given its cycle
length.

GPMI is its authors' quLATi (Matérn 3/2, 256 eigenfunctions, a fitted nugget, two restarts) on the largest piece,
without its extension and subdivision of the mesh. Where quLATi is not installed, this module's own GPMI stands in, and
the row says so.

Focal maps are waves from 40 random origins through patchy tissue, on the real surfaces. The analytic wave spreads from
a point over a sphere at 0.8 m/s.

In view during tuning: all these maps in other draws, and a first score of these draws.
"""

import contextlib
import io
from functools import cache
from importlib.util import find_spec

import numpy as np
from harness import DATA, Figure

from CardiacEPCore.io.surfaces import read_surface
from LATInterpolationLib import Mapper, Points, Settings, draw_samples, mean_delta_e
from LATInterpolationLib.io import read_study
from support.lat_waves import corrupted, focal_wave, from_pole, reentry, sphere

SAMPLES, DRAWS, ORIGINS = 100, 20, 40
REAL = ("openep.vtk", "fibernet.vtk", "oc59.mesh")
OVER_MAGIC_LAT = dict(zip((*REAL, "re-entry"), (0.4, 0.4, 0.75, 0.5), strict=True))
# The MDE of the released version, in the same draws.
RELEASED = dict(zip(REAL, (3.11, 0.97, 5.08), strict=True))
PEER = "quLATi" if find_spec("qulati") else "this module's GPMI"


@cache
def case(name):
    """Return a map's mapper, its times, and its cycle length."""
    cycle_ms = None
    if name == "re-entry":
        surface, lat_ms, cycle_ms = reentry()
    elif name.endswith(".mesh"):
        exported = read_study(DATA / "lat" / name).map()
        surface, lat_ms = exported.surface, exported.values["LAT"]
    else:
        read = read_surface(DATA / "lat" / name)
        surface, lat_ms = read.surface, read.arrays.get("LAT", read.arrays.get("activation_times")).astype(float)
    return Mapper(surface), lat_ms, cycle_ms


def draw(lat_ms, repeat, noisy=False):
    random = np.random.default_rng(repeat)
    drawn = draw_samples(lat_ms, SAMPLES, random)
    return drawn, corrupted(lat_ms[drawn], random) if noisy else lat_ms[drawn]


def make(mapper, drawn, times_ms, **settings):
    return mapper.map(Points.of(mapper.given.vertices[drawn], lat_ms=times_ms), Settings(**settings))


@cache
def eigenfunctions(name):
    from qulati.eigensolver import LaplacianEigenpairs

    surface = case(name)[0].given
    piece, kept = surface.select(surface.pieces[surface.faces[:, 0]] == np.bincount(surface.pieces).argmax())
    return piece, kept, *LaplacianEigenpairs(piece.vertices, piece.faces, 256)


def qulati_mean(model, vertices, times_ms, restarts):
    np.random.seed(0)  # noqa: NPY002 - quLATi draws its starting values from there
    model.set_data(times_ms, vertices)
    model.kernelSetup(1.5)
    model.optimize(None, restarts)
    return model.posterior(np.arange(len(model.X)))[0]


def gpmi(name, drawn, times_ms):
    if PEER != "quLATi":
        return make(case(name)[0], drawn, times_ms, method="gpmi").arrays["LAT"]
    from qulati.gpmi import Matern

    with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
        piece, kept, values, functions = eigenfunctions(name)
        model = Matern(piece.vertices, piece.faces, values, functions, None)
        estimate = np.full(len(case(name)[1]), np.nan)
        estimate[kept] = qulati_mean(model, np.searchsorted(kept, drawn), times_ms, 2)
    return estimate


@cache
def scores(name, method, noisy=False):
    """Return per draw the MDE, and the share of vertices inside the 90% interval."""
    (mapper, lat_ms, cycle_ms), rows = case(name), []
    for repeat in range(DRAWS):
        drawn, times_ms = draw(lat_ms, repeat, noisy)
        if method == "gpmi":
            arrays = {"LAT": gpmi(name, drawn, times_ms)}
        else:
            arrays = make(mapper, drawn, times_ms, method=method, cycle_length_ms=cycle_ms).arrays
        rest = np.isfinite(lat_ms)
        rest[drawn] = False
        error = (arrays["LAT"] - lat_ms)[rest]
        error = error if cycle_ms is None else (error + cycle_ms / 2) % cycle_ms - cycle_ms / 2
        inside = np.mean(np.abs(error) <= 1.645 * arrays["LAT_SD"][rest]) if "LAT_SD" in arrays else np.nan
        mde = mean_delta_e(lat_ms[rest], arrays["LAT"][rest], (np.nanmin(lat_ms), np.nanmax(lat_ms)))
        rows.append((mde, inside))
    return np.transpose(rows)


def ratio(title, ours, theirs, target):
    ours, theirs = ours.mean(), theirs.mean()
    return Figure(title, f"{ours / theirs:.3f} ({ours:.2f} / {theirs:.2f})", f"≤ {target}", ours / theirs <= target)


def earliest_sites(noisy):
    """Return per focal map each method's error in mm, and whether the credible region held the origin."""
    rows = []
    for repeat in range(ORIGINS):
        mapper = case(REAL[repeat % len(REAL)])[0]
        lat_ms, origin = focal_wave(mapper.given, np.random.default_rng([1, repeat]))
        maps = [make(mapper, *draw(lat_ms, repeat, noisy), method=method) for method in ("surface-gp", "magic-lat")]
        errors = [np.linalg.norm(np.subtract(*mapper.given.vertices[[made.earliest, origin]])) for made in maps]
        rows.append([*errors, maps[0].arrays["EarliestRegion"][origin]])
    return np.transpose(rows)


def figures():
    for name, target in OVER_MAGIC_LAT.items():
        ours, theirs = (scores(name, method)[0] for method in ("surface-gp", "magic-lat"))
        yield ratio(f"MDE over MAGIC-LAT's, {name}", ours, theirs, target)
    for name, released in RELEASED.items():
        mde = round(scores(name, "surface-gp")[0].mean(), 2)
        yield Figure(f"MDE, {name}", f"{mde:.2f}", f"≤ {released}, as released", mde <= released)
    for noisy, target in ((False, 1.0), (True, 0.75)):
        for name in REAL:
            ours, theirs = (scores(name, method, noisy)[0] for method in ("surface-gp", "gpmi"))
            yield ratio(f"MDE over that of {PEER}, {name}{', noisy' * noisy}", ours, theirs, target)
    for name, noisy in [(name, noisy) for noisy in (False, True) for name in OVER_MAGIC_LAT]:
        inside = 100 * scores(name, "surface-gp", noisy)[1].mean()
        title = f"Coverage of the 90% interval, {name}{', noisy' * noisy}"
        yield Figure(title, f"{inside:.1f}%", "85–95%", 85 <= inside <= 95)
    for noisy in (False, True):
        ours, theirs, held = earliest_sites(noisy)
        yield ratio(f"Mean error of the earliest site over MAGIC-LAT's (mm){', noisy' * noisy}", ours, theirs, 1.0)
        yield Figure(f"Origins inside the 95% region{', noisy' * noisy}", f"{held.sum():.0f} of {ORIGINS}")
    mapper = Mapper(sphere(6400))
    lat_ms = from_pole(mapper.given.vertices)
    for noisy in (False, True):
        speeds = [make(mapper, *draw(lat_ms, repeat, noisy)).arrays["Velocity"] for repeat in range(5)]
        error = 100 * np.median(np.nan_to_num(np.abs(np.array(speeds) / 0.8 - 1), nan=np.inf))
        target = ("", None) if noisy else ("< 10%", error < 10)
        yield Figure(f"Median error of velocity, analytic wave{', noisy' * noisy}", f"{error:.1f}%", *target)
