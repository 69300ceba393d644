"""The mitral annulus of a cavity that runs on into the ventricle.

An atrium narrows ever faster towards its valve. A cavity that narrows, stops doing so and only then ends has passed it.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from CardiacEPCore.anatomy import Anatomy, Cut, label_surface
from CardiacEPCore.anatomy.verdict import ROUNDED_VALVE
from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume
from FibrosisSegmentationLib.imaging.filters import thinned

HEIGHTS_MM = np.arange(5.0, -45, -1)
"""Along the normal of the valve's cut as it was found, from beyond it back into the atrium."""

BAND_MM, REACH_MM = 1.5, 15.0
LEAST_SHOULDER = 0.18
"""How much more the wall faces the valve just behind the annulus than beyond it, as a cosine."""

STILL_NARROWING = 0.25
"""Wall that faces the valve by more than this has not stopped narrowing."""

MAX_SIZE = 0.88
"""The annulus's share of the widest section, plus the share of the volume beyond it. The body's own shoulders, as below
the appendage, reach 1."""

FACE_COSINE, FACE_SHARE, FACE_MM = 0.85, 0.15, 4
"""Wall that faces the ventricle as squarely as this, so near the annulus, is the valve's own ring. It goes too."""

LEAST_MOVE_MM = 2.0


def cut_at_annulus(anatomy: Anatomy, cavity: Volume, surface: Surface) -> Anatomy:
    """Return the anatomy with the valve's cut moved back to the annulus, and a note, if the cavity runs past that."""
    valve = anatomy.valve
    if valve is None:
        return anatomy
    offsets = surface.vertices - valve.centre
    height, facing = offsets @ valve.normal, surface.vertex_normals @ valve.normal
    body = label_surface(surface, [cut for cut in anatomy.cuts if cut is not valve]) == 0
    body &= np.linalg.norm(np.cross(offsets, valve.normal), axis=1) < valve.radius_mm + REACH_MM
    rings = body & (np.abs(height - HEIGHTS_MM[:, None]) < BAND_MM)
    # The median, since only what narrows all round is the way to the valve.
    narrowing = ndimage.uniform_filter1d([np.median(facing[ring]) if ring.any() else 1.0 for ring in rings], 3)

    coarse = thinned(cavity, 1.25)
    blood = (coarse.positions(np.argwhere(coarse.array)) - valve.centre) @ valve.normal
    beyond = 1 - np.searchsorted(np.sort(blood), HEIGHTS_MM + np.array([[-BAND_MM], [0], [BAND_MM]])) / len(blood)
    section = beyond[0] - beyond[2]
    small = np.maximum.accumulate(section / section.max() + beyond[1]) < MAX_SIZE

    level = _shoulder(narrowing, int(small.sum()))
    if level is None:
        return anatomy
    near = rings[level : level + FACE_MM]
    level += int(
        np.flatnonzero((near & (facing > FACE_COSINE)).sum(axis=1) > FACE_SHARE * near.sum(axis=1)).max(initial=0)
    )
    if HEIGHTS_MM[level] > -LEAST_MOVE_MM or not rings[level].any():
        return anatomy
    ring = surface.vertices[rings[level]]
    centre = ring.mean(axis=0)
    centre += (HEIGHTS_MM[level] - (centre - valve.centre) @ valve.normal) * valve.normal
    moved = Cut(valve.name, centre, valve.normal, float(np.percentile(np.linalg.norm(ring - centre, axis=1), 95)) + 2)
    note = (
        "The cavity seems to run into the ventricle, so the mitral cut was moved "
        f"{-HEIGHTS_MM[level]:.0f} mm back, to where the atrium stops narrowing. Check that cut."
    )
    return replace(
        anatomy,
        cuts=tuple(moved if cut is valve else cut for cut in anatomy.cuts),
        notes=(*(other for other in anatomy.notes if other != ROUNDED_VALVE), note),
    )


def _shoulder(narrowing: FloatArray, count: int) -> int | None:
    """Return the level among the first `count` at which the cavity is halfway back to narrowing, if it stopped."""
    rise = (narrowing - np.minimum.accumulate(narrowing))[: count + 2]
    top = int(rise.argmax())
    if rise[top] < LEAST_SHOULDER or narrowing[top] - rise[top] > STILL_NARROWING:
        return None
    annulus = top + 1 - int(np.argmax(narrowing[top::-1] < narrowing[top] - rise[top] / 2))
    return annulus if annulus < count else None
