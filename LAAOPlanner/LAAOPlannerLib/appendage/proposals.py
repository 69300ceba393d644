"""Proposed landmarks, for the user to confirm or drag. None is proposed on a name that is in doubt."""

import numpy as np

from CardiacEPCore.anatomy import APPENDAGE, Anatomy
from CardiacEPCore.anatomy.shape import centre_of_volume
from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import unit
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume
from LAAOPlannerLib.appendage.chamber import normals_at
from LAAOPlannerLib.appendage.directions import angle_deg
from LAAOPlannerLib.appendage.ostium import end_of_funnel
from LAAOPlannerLib.appendage.section import CrossSection, cone

AXIS_MM = 10.0
ASK_FOR_LANDMARKS = "Place the ostium and appendage landmarks by hand (--landmarks), or correct the segmentation."

# From the centre of an atrium of 100 mL, in the patient's right, anterior and superior.
_USUAL_FOSSA_MM, _USUAL_VOLUME_MM3 = np.array([22.0, 4.0, -20.0]), 100_000.0
_USUAL_OSTIUM, _OSTIUM_SPREAD_DEG = np.array([-0.62, 0.32, 0.72]), 45.0
_FOSSA_SPREAD_MM = 8.0
_SEPTUM_SPREAD_MM = 2.0
_LARGEST_GAP_MM = 15.0
_TILTS_DEG, _TIE_MM = np.arange(2.0, 30, 2), 0.003
# A slight tilt is worth ample room. A greater one is taken only for what a catheter needs.
_SLIGHT_TILT_DEG, _ROOM_MM, _LEAST_ROOM_MM = 17.0, 3.0, 1.5
_FAT_HU, _PROBED_MM = -20.0, np.arange(0.5, 12)


def propose_ostium(wall: Surface, anatomy: Anatomy, source: str, *, labelled: bool) -> CrossSection:
    """Return the ostium of an appendage whose name is sure, or else refuse. `source` names the atrium."""
    verdict, cut = anatomy.verdict, anatomy.appendage
    if verdict.chamber != "left":
        what = "looks like a right atrium" if verdict.chamber else "is not a left atrium alone"
        raise InputError(
            f"{source} {what}. Give the left atrium with its appendage. If this is one, give its "
            "landmarks (--landmarks), or, if it is drawn without veins, its true frame (--frame)."
        )
    if cut is None:
        raise InputError(f"No appendage was found on {source}. {ASK_FOR_LANDMARKS}")
    if not verdict.trusts(APPENDAGE):
        # A reason's second sentence is advice on cuts, which this module does not have.
        reasons = [reason.partition(". ")[0].rstrip(".") + "." for reason in verdict.reasons]
        raise InputError(" ".join([f"The appendage of {source} is not sure.", *reasons, ASK_FOR_LANDMARKS]))
    ostium = end_of_funnel(wall, cut.centre, cut.normal, labelled=labelled)
    if ostium is None:
        raise InputError(f"The appendage of {source} has no neck: it may have been cut off. {ASK_FOR_LANDMARKS}")
    return ostium


def along_axis(wall: Surface, ostium: FloatArray, normal: FloatArray) -> FloatArray:
    """Return the point straight beyond the ostium or, where the appendage bends early, the nearest with some room."""
    directions = cone(normal, ostium - centre_of_volume(wall), _TILTS_DEG, 36)
    points = np.add(ostium, AXIS_MM * directions)
    feet, faces = wall.closest_points(points)
    wanted = np.where(angle_deg(directions.T, normal[:, None]) < _SLIGHT_TILT_DEG, _ROOM_MM, _LEAST_ROOM_MM)
    room = np.minimum(np.sum((feet - points) * normals_at(wall, feet, faces), axis=1), wanted)
    merit = room - 0.1 * np.linalg.norm(points - points[0], axis=1)
    # A whole arc of points can have room enough, and rounding must not choose among them.
    return ostium + AXIS_MM * unit(np.exp((merit - merit.max()) / _TIE_MM) @ directions)


def own_axes(wall: Surface, anatomy: Anatomy, ostium: FloatArray) -> FloatArray | None:
    """Return the patient's axes as the veins show them; failing that, the stated ones. The ostium must agree."""
    verdict, outwards = anatomy.verdict, ostium - centre_of_volume(wall)
    candidates = [verdict.implied_axes if verdict.chamber == "left" else None, verdict.stated_axes]
    agreeing = (a for a in candidates if a is not None and angle_deg(a @ outwards, _USUAL_OSTIUM) < _OSTIUM_SPREAD_DEG)
    return next(agreeing, None)


def propose_fossa(wall: Surface, axes: FloatArray, right_atrium: Surface | None, ct: Volume | None) -> FloatArray:
    """Return the fossa's usual place, drawn to where the septum is thin if a right atrium or a CT shows that.

    The contact between the atria is wide, and alone a weak guide.
    """
    scale = (wall.enclosed_volume / _USUAL_VOLUME_MM3) ** (1 / 3)
    [usual], _ = wall.closest_points((centre_of_volume(wall) + scale * _USUAL_FOSSA_MM @ axes)[None])
    distance = np.linalg.norm(wall.vertices - usual, axis=1) / _FOSSA_SPREAD_MM
    nearby = np.flatnonzero((distance < 4) & wall.used)
    if right_atrium is not None:
        gap = right_atrium.nearest_vertices(wall.vertices[nearby])[1]
        if gap.min() > _LARGEST_GAP_MM:
            raise InputError(
                f"The right atrium lies {gap.min():.0f} mm from the septum. Check that the atria share one frame."
            )
        gap = np.maximum(gap - gap.min() - _SEPTUM_SPREAD_MM, 0)
    elif ct is not None:
        # Round the fossa the septum is a fold with fat in it, and elsewhere fat or lung lies behind the wall.
        probes = wall.vertices[nearby, None] + _PROBED_MM[:, None] * wall.vertex_normals[nearby, None]
        gap = 2.0 * np.sum(ct.sample(probes, outside=-1000) < _FAT_HU, axis=1)
    else:
        return usual
    strangeness = distance[nearby] ** 2 + (gap / _SEPTUM_SPREAD_MM) ** 2
    weights = wall.vertex_areas[nearby] * np.exp((strangeness.min() - strangeness) / 2)
    return wall.closest_points(np.average(wall.vertices[nearby], axis=0, weights=weights)[None])[0][0]
