"""The appendage's ostium: where the funnel from the atrium's body ends, or between the circumflex and the ridge."""

import numpy as np

from CardiacEPCore.anatomy.shape import centre_of_volume
from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import unit
from CardiacEPCore.geometry.surface import Surface
from LAAOPlannerLib.appendage.directions import frame_along
from LAAOPlannerLib.appendage.section import WIDEST_MM, CrossSection, cone, cross_sections, narrowest, near

# The funnel ends where its area-derived diameter shrinks by less than a limit per millimetre, over the next few. One
# limit would make the place jump on a steady taper, so it is averaged over this range of them.
_TAPERS, _TAPER_STEPS = (0.4, 0.9), 4
_LABELLED_TAPERS = (1.0, 1.5)
_SPREADING = 1.5  # of the largest diameter, per millimetre
_STEP_MM, _STEPS_IN, _STEPS_OUT = 0.5, 24, 20
_STEP_TILTS_DEG, _FIRST_TILTS_DEG = np.array([6]), np.array([10, 20, 30])
_SETTLING = 3
_LEAST_SPAN_MM = 8.0


def end_of_funnel(
    wall: Surface, point: FloatArray, normal: FloatArray, *, labelled: bool = False
) -> CrossSection | None:
    """Return the ostium near a rough cut across the appendage, whose normal points into it.

    The narrowest sections are followed both ways from the cut, so the result hardly depends on where that lies.
    The ostium of a `labelled` appendage is its label's base, unless that takes in the funnel.
    """
    outwards, wall = point - centre_of_volume(wall), near(wall, point, WIDEST_MM)
    first = narrowest(wall, point, cone(normal, outwards, _FIRST_TILTS_DEG))

    def step(section: CrossSection, distance_mm: float) -> CrossSection | None:
        normals = cone(section.normal, outwards, _STEP_TILTS_DEG, 6)
        return narrowest(wall, section.centre + distance_mm * section.normal, normals)

    for _ in range(_SETTLING):
        first = first and step(first, 0)
    if first is None:
        return None
    chain = [first]

    def taper(index: int) -> float:
        while len(chain) <= index + _TAPER_STEPS and (deeper := step(chain[-1], _STEP_MM)):
            chain.append(deeper)
        ahead = chain[index : index + _TAPER_STEPS + 1]
        return (ahead[0].area_derived_mm - ahead[-1].area_derived_mm) / (_TAPER_STEPS * _STEP_MM)

    outer = 0
    while not labelled and outer < _STEPS_OUT and taper(0) < _TAPERS[1] and (nearer := step(chain[0], -_STEP_MM)):
        # An outline that spreads along a flat wall of the body gains length, but little area.
        if nearer.largest_mm - chain[0].largest_mm > _SPREADING * _STEP_MM:
            break
        chain.insert(0, nearer)
        outer += 1
    position, flaring = 0.0, 1.0
    for index in range(outer + _STEPS_IN):
        flaring = min(flaring, float(np.interp(taper(index), _LABELLED_TAPERS if labelled else _TAPERS, [0, 1])))
        if len(chain) <= index + _TAPER_STEPS:
            return None
        if not flaring:
            break
        position += flaring
    else:
        # A cone narrows all the way, so the cut is as good as any place.
        position = min(position, outer) if flaring > 0.5 else position
    return step(chain[int(np.ceil(position))], _STEP_MM * (position - np.ceil(position)))


def through_points(wall: Surface, circumflex: FloatArray, ridge: FloatArray) -> CrossSection:
    """Return the narrowest section whose plane holds both points. Its normal points away from the body."""
    middle, span = (circumflex + ridge) / 2, ridge - circumflex
    outwards = middle - centre_of_volume(wall)
    found = []
    if _LEAST_SPAN_MM <= np.linalg.norm(span) <= WIDEST_MM:
        turns = np.radians(np.arange(-80, 81, 2))
        normals = frame_along(span[:, None], outwards[:, None])[:, :2, 0] @ [np.cos(turns), np.sin(turns)]
        found = list(filter(None, cross_sections(near(wall, middle, WIDEST_MM), middle, normals.T)))
    if not found:
        raise InputError(
            "The line from the circumflex landmark to the ridge landmark does not cross the appendage's mouth. Put "
            "one on the circumflex artery and the other on the ridge between the appendage and the left upper vein."
        )
    return min(found, key=lambda section: section.area_mm2)


def axis_at(wall: Surface, ostium: FloatArray) -> FloatArray:
    """Return the normal of the narrowest section through a point in the appendage's mouth."""
    normal, local = unit(ostium - centre_of_volume(wall)), near(wall, ostium, WIDEST_MM)
    towards = wall.closest_points(ostium[None])[0][0] - ostium
    for tilts in ([20, 40, 60], [5, 10]):
        section = narrowest(local, ostium, cone(normal, towards, np.array(tilts)))
        normal = normal if section is None else section.normal
    return normal
