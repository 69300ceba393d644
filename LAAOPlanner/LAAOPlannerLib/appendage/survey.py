"""From a segmentation and any landmarks to the appendage, or to a request for the landmarks."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from CardiacEPCore.anatomy import APPENDAGE, Anatomy, find_anatomy
from CardiacEPCore.anatomy.heart import Heart, Shape
from CardiacEPCore.anatomy.judging import FEW_VEINS
from CardiacEPCore.anatomy.verdict import RAS_AXES, Verdict
from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import convert
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.progress import Progress, in_worker, silent, span
from LAAOPlannerLib.appendage.centreline import Centreline, find_centreline, landing_plane
from LAAOPlannerLib.appendage.chamber import Chamber, closed_wall
from LAAOPlannerLib.appendage.landmarks import Landmarks, check_on_anatomy
from LAAOPlannerLib.appendage.neighbours import find_neighbours, surface_of
from LAAOPlannerLib.appendage.ostium import axis_at, through_points
from LAAOPlannerLib.appendage.pouch import Pouch, find_pouch, sealed
from LAAOPlannerLib.appendage.proposals import ASK_FOR_LANDMARKS, along_axis, own_axes, propose_fossa, propose_ostium
from LAAOPlannerLib.settings import OSTIUM_POINTS

# A proposed appendage outside these limits is a stump or a vessel.
_LENGTHS_MM = (12.0, 75.0)
_TOUCHING_MM2 = 10.0
_PROBED_MM, _LEAST_BRIGHTER = 2.5, 0.75


@dataclass(frozen=True, eq=False)
class Appendage:
    """An appendage and the atrium that it belongs to, in RAS millimetres."""

    chamber: Chamber
    pouch: Pouch
    centreline: Centreline
    landmarks: Landmarks
    proposed: tuple[str, ...]  # the landmarks that were not given
    ostium_normal: FloatArray | None  # where the circumflex and the ridge fix the ostium's plane
    verdict: Verdict
    axes: FloatArray  # rows: the patient's right, anterior and superior, as well as they are known
    frame_holds: bool  # whether those are the stated ones, and the anatomy bears them out
    neighbours: Mapping[str, FloatArray]
    notes: tuple[str, ...]

    @property
    def derived(self) -> tuple[str, ...]:
        """The landmarks that follow from the circumflex and the ridge, in place of any that were given."""
        return () if self.ostium_normal is None else ("ostium", "appendage")

    def plane(self, depth_mm: float) -> tuple[FloatArray, FloatArray]:
        """Return the point and normal of the plane at a depth along the centreline from the ostium."""
        if not depth_mm and self.ostium_normal is not None:
            return self.landmarks.ostium, self.ostium_normal
        return landing_plane(self.chamber.wall, self.centreline, self.landmarks, depth_mm)


@in_worker
def find_appendage(
    atrium: Heart | Shape,
    landmarks: Mapping[str, FloatArray] | None = None,
    *,
    ct: Volume | None = None,
    stated_axes: FloatArray = RAS_AXES,
    source: str = "the atrium",
    progress: Progress = silent,
) -> Appendage:
    """Find the appendage of a left atrium: a mask, a surface, or a `Heart` with labels. Lengths are RAS millimetres.

    `landmarks` has (3,) points under any of "fossa", "ostium", "appendage", "circumflex" and "ridge"; the first three
    are proposed where missing. `ct` is in Hounsfield units. `stated_axes` (3, 3) has the patient's right, anterior and
    superior as rows. Raises `InputError`, naming `source`, if there are no landmarks and no sure appendage.
    """
    heart = atrium if isinstance(atrium, Heart) else Heart(atrium)
    given = {name: np.asarray(point, float) for name, point in (landmarks or {}).items()}
    progress(0, "Reading the atrium")
    wall, normal = closed_wall(heart.atrium), None
    if placed := given.keys() & set(OSTIUM_POINTS):
        if missing := set(OSTIUM_POINTS) - placed:
            raise InputError(f"The {placed.pop()} landmark sets the ostium only with the {missing.pop()}. Place both.")
        section = through_points(wall, *(given[name] for name in OSTIUM_POINTS))
        normal = section.normal
        given |= {"ostium": section.centre, "appendage": along_axis(wall, section.centre, normal)}
    check_on_anatomy(given, wall)
    notes = [*heart.notes, *([] if ct is None else _ct_notes(wall, ct))]
    anatomy = _anatomy(heart, stated_axes, span(progress, 0.1, 0.7))

    progress(0.7, "Measuring the appendage")
    marks = _completed(given, wall, anatomy, heart, ct, source)
    marks.check_spacing()
    chamber = Chamber.of(wall, marks.frame(wall))
    progress(0.9, "Measuring the appendage")
    try:
        pouch = find_pouch(chamber, marks)
    except InputError as error:
        if "ostium" in given:
            raise
        raise InputError(f"{source} has no appendage that can be parted from its body. {ASK_FOR_LANDMARKS}") from error
    chamber = sealed(chamber, pouch)
    centreline = find_centreline(chamber, pouch, marks)
    notes += _shape_notes(centreline, pouch, source, proposed="ostium" not in given) + _vein_notes(anatomy, pouch)

    verdict = anatomy.verdict
    if verdict.chamber != "left":
        notes.insert(0, f"{source} does not look like a left atrium. Every figure rests on the landmarks given.")
    contradicted = verdict.chamber == "left" and not np.array_equal(verdict.axes, stated_axes)
    return Appendage(
        chamber,
        pouch,
        centreline,
        marks,
        tuple(name for name in vars(marks) if name not in given),
        normal,
        verdict,
        verdict.axes if contradicted else stated_axes,
        not contradicted and marks.lie_as_in_a_patient(stated_axes),
        find_neighbours(wall, anatomy, heart.labels, marks.ostium),
        tuple(notes),
    )


def _anatomy(heart: Heart, stated_axes: FloatArray, progress: Progress) -> Anatomy:
    """Only its frame orients an atrium without veins, so allow for the usual slip: RAS taken for LPS."""

    def found(axes: FloatArray, progress: Progress) -> tuple[Anatomy, bool]:
        anatomy = find_anatomy(heart.atrium, progress=progress, stated_axes=axes, labels=heart.labels)
        return anatomy, anatomy.appendage is not None and anatomy.verdict.trusts(APPENDAGE)

    stated, has_appendage = found(stated_axes, span(progress, 0, 0.8))
    if has_appendage or stated.verdict.chamber != "left" or stated.verdict.sure:
        return stated
    swapped, has_appendage = found(convert(stated_axes, "LPS"), span(progress, 0.8, 1))
    return swapped if has_appendage and FEW_VEINS in swapped.verdict.reasons else stated


def _completed(
    given: Mapping[str, FloatArray], wall: Surface, anatomy: Anatomy, heart: Heart, ct: Volume | None, source: str
) -> Landmarks:
    ostium, appendage, fossa = (given.get(name) for name in ("ostium", "appendage", "fossa"))
    if ostium is None:
        section = propose_ostium(wall, anatomy, source, labelled=APPENDAGE in heart.labels)
        ostium, normal = section.centre, section.normal
    elif appendage is None:
        normal = axis_at(wall, ostium)
    if appendage is None:
        appendage = along_axis(wall, ostium, normal)
    if fossa is None:
        axes, right = own_axes(wall, anatomy, ostium), heart.labels.get("right atrium")
        if axes is None:
            raise InputError(f"The veins of {source} do not show where its septum is. Place the fossa (--landmarks).")
        fossa = propose_fossa(wall, axes, None if right is None else surface_of(right), ct)
    return Landmarks(fossa, ostium, appendage)


def _shape_notes(centreline: Centreline, pouch: Pouch, source: str, *, proposed: bool) -> list[str]:
    notes, length = [], centreline.depths_mm[-1]
    if not _LENGTHS_MM[0] <= length <= _LENGTHS_MM[1]:
        like = "a stump" if length < _LENGTHS_MM[0] else "a vessel"
        notes.append(f"What lies beyond the ostium of {source} is {length:.0f} mm long, like {like}.")
        if proposed:
            raise InputError(f"{notes[0]} {ASK_FOR_LANDMARKS}")
    if pouch.contact_mm2 >= _TOUCHING_MM2:
        notes.append(
            f"The appendage's segmentation runs into a vein or the body over {pouch.contact_mm2:.0f} mm². "
            "They were parted at the narrows: check that on the scan."
        )
    return notes


def _vein_notes(anatomy: Anatomy, pouch: Pouch) -> list[str]:
    """Say if the user's ostium is nearer to a vein than to the appendage that the anatomy is sure of."""
    if not anatomy.verdict.sure or anatomy.appendage is None:
        return []
    nearest = min([anatomy.appendage, *anatomy.veins], key=lambda cut: np.linalg.norm(cut.centre - pouch.neck.centre))
    inside = pouch.mask.sample(anatomy.appendage.centre + np.outer([2, 6, 10], anatomy.appendage.normal)).max() > 0.5
    if nearest is anatomy.appendage or inside:
        return []
    return [f"The ostium landmark seems to lie in a pulmonary vein ({nearest.name}), not in the appendage. Check it."]


def _ct_notes(wall: Surface, ct: Volume) -> list[str]:
    step = len(wall.vertices) // 2000 + 1
    points, outwards = wall.vertices[::step], _PROBED_MM * wall.vertex_normals[::step]
    within, without = (ct.sample(points + side * outwards, outside=np.nan) for side in (-1, 1))
    scanned = np.isfinite(within + without)
    if scanned.mean() < 0.5:
        raise InputError("The atrium lies outside the CT. Give the scan that it was segmented on, in the same frame.")
    if np.mean(within[scanned] > without[scanned]) < _LEAST_BRIGHTER:
        return [
            "The CT shows no bright blood within the segmented wall: it is another scan or phase, or lacks contrast."
        ]
    return []
