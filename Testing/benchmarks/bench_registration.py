"""Registering a map to the imaged atrium.

`map_and_mri` is a clinical map and an MRI surface, presumably of one patient, joined as `report --image` joins them.
Its makers marked the valve on both, which the registration does not see.

The other atria are the last 12 LGE cavities and the 7 CT and MRI atria. Each map is a mesh of its own, with 2 mm edges,
of the same atrium, turned at random and shifted by up to 200 mm. It lacks the part of its area nearest to a random
vertex, and is registered by shape alone. *Noise* moves each vertex independently, with that SD along each axis. *Warp*
is a smooth random field of that RMS length with a wavelength of about 60 mm, and comes with 5% of growth. The error is
the mean distance of the map's vertices from their true places. Maps of other patients come with their cuts and frames.

In view during tuning: the real pair and the first 12 LGE cavities; not the atria here.
"""

import time
from collections import Counter

import numpy as np
from harness import DATA, Figure
from scipy.spatial.transform import Rotation

from CardiacEPCore.anatomy import find_anatomy
from CardiacEPCore.geometry.frames import apply_matrix
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import make_grid, mask_to_surface
from CardiacEPCore.io.surfaces import read_surface
from CardiacEPCore.io.volumes import read_volume
from CardiacEPSuiteLib.registration import register
from LATInterpolationLib.io import read_study


def atria():
    """Yield each atrium's surface, and a coarser one from another grid."""
    for path in [*sorted(DATA.glob("lge/la2018_*/cavity.nrrd"))[-12:], *sorted(DATA.glob("atria/*/left_atrium.nrrd"))]:
        volume = read_volume(path)
        mask = volume.like(volume.array > 0)
        fixed = mask_to_surface(mask.cropped(mask.box(3)))
        yield fixed, mask_to_surface(mask.resampled(make_grid(fixed.vertices, 2.0, 5)), 1.2)


def as_mapped(surface, random, missing, noise_mm, warp_mm):
    """Return the degraded surface in a frame of its own, the transform that takes it back, and its vertices' places."""
    distances = np.linalg.norm(surface.face_centres - random.choice(surface.vertices), axis=1)
    order = np.argsort(distances)
    surface = surface.select(
        distances >= distances[order][np.cumsum(surface.face_areas[order]) >= missing * surface.area][0]
    )[0]
    vertices = surface.vertices + random.normal(0, noise_mm, surface.vertices.shape)
    if warp_mm:
        waves = np.sin(surface.vertices @ random.normal(0, 0.06, (3, 30)) + random.uniform(0, 7, 30))
        warp = waves @ random.normal(size=(30, 3))
        warp -= warp.mean(axis=0)
        vertices += warp * warp_mm / np.sqrt(np.square(warp).sum(axis=1).mean())
        vertices += 0.05 * (vertices - vertices.mean(axis=0))
    truth = np.eye(4)
    truth[:3, :3], truth[:3, 3] = Rotation.random(random_state=random).as_matrix(), random.uniform(-115, 115, 3)
    return Surface(vertices, surface.faces).transformed(np.linalg.inv(truth)), truth, surface.vertices


def trials(cases, repeats, *degradation, seed=1):
    """Yield the error of the rigid pose, that of each site rigidly and deformed, whether doubtful, and the time."""
    random = np.random.default_rng(seed)
    for fixed, coarse in cases * repeats:
        moving, truth, places = as_mapped(coarse, random, *degradation)
        start = time.process_time()
        fit = register(moving, Surface(fixed.vertices, fixed.faces))
        seconds, rigid = time.process_time() - start, apply_matrix(fit.matrix, moving.vertices)
        apart = (rigid - apply_matrix(truth, moving.vertices), rigid - places, fit.carry(moving.vertices) - places)
        yield *(np.linalg.norm(each, axis=1).mean() for each in apart), fit.doubtful, seconds


def real_pair():
    files = [read_surface(DATA / f"lat/map_and_mri/{name}.vtp") for name in ("map", "mri")]
    mapped, imaged = (file.surface for file in files)
    fit = register(mapped, imaged, anatomies=(find_anatomy(mapped), find_anatomy(imaged)))
    yield Figure("`map_and_mri`: joined without help", f"{fit.status}", "not doubtful", not fit.doubtful)
    yield Figure(
        "Its mean distance",
        f"{fit.residual_mm:.1f} mm rigid, {fit.warped_residual_mm:.1f} mm after the non-rigid step",
        "2 mm",
        fit.warped_residual_mm < 2,
    )
    veins = {name: apart for name, apart in fit.parts_apart_mm.items() if name.endswith("PV")}
    listed = ", ".join(f"{name} {apart:.0f}" for name, apart in fit.parts_apart_mm.items())
    yield Figure(
        "Its parts of one name, apart",
        f"{listed} mm",
        "four veins matched",
        len(veins) == 4 and max(veins.values()) < 10,
    )
    on_map, on_image = (file.arrays["valve"] * file.surface.vertex_areas for file in files)
    centre = np.average(imaged.vertices, axis=0, weights=on_image)
    rigid, deformed = (
        np.linalg.norm(np.average(moved, axis=0, weights=on_map) - centre)
        for moved in (apply_matrix(fit.matrix, mapped.vertices), fit.carry(mapped.vertices))
    )
    yield Figure(
        "Its marked valves' centres, apart", f"{rigid:.0f} mm rigid, {deformed:.0f} mm after the non-rigid step"
    )
    apart = []
    for turn in Rotation.random(4, random_state=0):
        move = np.r_[np.c_[turn.as_matrix(), [30, -70, 110]], [[0, 0, 0, 1]]]
        turned = mapped.transformed(move)
        again = register(turned, imaged, anatomies=(find_anatomy(turned), find_anatomy(imaged)))
        apart.append(np.linalg.norm(again.carry(turned.vertices) - fit.carry(mapped.vertices), axis=1).mean())
    yield Figure("Its sites, after 4 random turns of the map", f"within {max(apart):.2f} mm on average")


def other_patients(cases):
    named = [(fixed, coarse, find_anatomy(fixed)) for fixed, coarse in cases]
    pairs = [((other[1], other[2]), own) for own, other in zip(named, named[1:] + named[:1], strict=True)]
    shells = [read_surface(DATA / "lat/openep.vtk").surface, read_study(DATA / "lat/oc59.mesh").map().surface]
    pairs += [((shell, anatomy), own) for shell in shells for anatomy in [find_anatomy(shell)] for own in named[:3]]
    fits = [register(moving, fixed, anatomies=(anatomy, own)) for (moving, anatomy), (fixed, _, own) in pairs]
    counts, residuals = Counter(fit.status for fit in fits), [fit.residual_mm for fit in fits]
    yield Figure(
        f"Another patient's map, {len(fits)} pairs, of which 6 have a clinical map",
        f"{counts['sure']} sure, {counts['plausible']} plausible with a caution, {counts['doubtful']} doubtful",
        "none sure",
        not counts["sure"],
    )
    yield Figure(
        "Their rigid distance", f"{min(residuals):.1f} to {max(residuals):.1f} mm, median {np.median(residuals):.1f}"
    )


def figures():
    yield from real_pair()
    cases = list(atria())
    errors, _, _, doubtful, seconds = np.array(list(trials(cases, 2, 0.25, 1.5, 0))).T
    name, near = f"1.5 mm noise, 25% missing, {len(errors)} fits", errors <= 2
    yield Figure(
        f"{name}: within 2 mm", f"{near.mean():.0%}, median {np.median(errors):.2f} mm", "95%", near.mean() >= 0.95
    )
    unreported = np.sum(~near & (doubtful == 0))
    yield Figure("Of these, beyond 2 mm and not reported as doubtful", f"{unreported}", "0", unreported == 0)
    yield Figure("Of these, within 2 mm yet reported as doubtful", f"{np.sum(near & (doubtful == 1))}")
    timing = f"median {np.median(seconds):.2f} s, longest {seconds.max():.2f} s"
    yield Figure("CPU time, with the non-rigid step", timing, "3 s", seconds.max() <= 3)
    for name, degradation in {"60% missing": (0.6, 0, 0), "3 mm warp, 25% missing": (0.25, 0, 3)}.items():
        _, rigid, deformed, doubtful, _ = np.array(list(trials(cases, 1, *degradation))).T
        yield Figure(
            f"{name}, {len(rigid)} fits: each site's error",
            f"median {np.median(rigid):.1f} mm rigid, {np.median(deformed):.1f} mm deformed; "
            f"{doubtful.sum():.0f} doubtful; worst of the rest {deformed[doubtful == 0].max():.1f} mm",
        )
    yield from other_patients(cases)
