"""The appendage's centreline, its landing planes, its usable depth and its bend."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage.graph import MCP_Geometric
from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkCommonDataModel import vtkStaticCellLocator

from CardiacEPCore.arrays import BoolArray, FloatArray, IntArray
from CardiacEPCore.geometry.frames import unit
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import in_worker
from LAAOPlannerLib.appendage.chamber import Chamber
from LAAOPlannerLib.appendage.directions import angle_deg
from LAAOPlannerLib.appendage.landmarks import Landmarks
from LAAOPlannerLib.appendage.pouch import Pouch
from LAAOPlannerLib.appendage.section import (
    DIAMETERS,
    REACH_MM,
    WIDEST_MM,
    CrossSection,
    cone,
    cross_section,
    cross_sections,
    narrowest,
    near,
)
from LAAOPlannerLib.settings import COAXIAL_DEG

_LONGEST_MM = 75.0
_SMOOTHING_MM = 3.0
_TANGENT_MM = 4.0
_KNEE_SHARE = 2 / 3
_TILTS_DEG = np.array([10, 20, 30])
_TILT_RELUCTANCE = 0.2  # a tilt of 30° must save a twentieth of the area
_PROFILE_MM, _PROFILE_STEP_MM = 31.0, 2.0
_LEAST_LOBE_VOXELS = 60
_MOUTH_MM, _TO_WALL_MM = 3.0, 4.0
_CENTRING_ROUNDS, _ROOM_KEPT, _SHIFTS_MM = 2, (0.8, 0.95), (2.0, 4.0)


@dataclass(frozen=True, eq=False)
class Centreline:
    points: FloatArray  # from the ostium to the tip

    @property
    def depths_mm(self) -> FloatArray:
        return np.r_[0, np.cumsum(np.linalg.norm(np.diff(self.points, axis=0), axis=1))]

    def at(self, depths_mm: FloatArray) -> FloatArray:
        return np.column_stack([np.interp(depths_mm, self.depths_mm, coordinate) for coordinate in self.points.T])

    def depth_at(self, point: FloatArray, normal: FloatArray) -> float:
        """Return the depth at which a plane crosses the line, near its point."""
        nearest = np.linalg.norm(self.points - point, axis=1).argmin()
        return float(self.depths_mm[nearest] + (point - self.points[nearest]) @ normal)

    def bend(self, axis: FloatArray) -> tuple[float, float]:
        """Return the degrees from the ostium's axis to the lobe beyond the knee, and the knee's depth.

        The knee is the point farthest from the chord from ostium to tip. It leaves a lobe long enough to have a course.
        """
        first, last = self.points[[0, -1]]
        proximal = self.points[self.depths_mm <= _KNEE_SHARE * self.depths_mm[-1]]
        knee = int(np.linalg.norm(np.cross(proximal - first, last - first), axis=1).argmax())
        return float(angle_deg(axis, last - self.points[knee])), float(self.depths_mm[knee])


def find_centreline(chamber: Chamber, pouch: Pouch, landmarks: Landmarks) -> Centreline:
    """Return the path from the ostium to the tip of the appendage's largest lobe that keeps farthest from the wall."""
    path = _medial_path(chamber, pouch, landmarks.axis)
    line = _smoothed(Centreline(np.vstack([landmarks.ostium, path])))
    wall = near(chamber.wall, path.mean(axis=0), WIDEST_MM)
    for _ in range(_CENTRING_ROUNDS):
        line = _smoothed(
            Centreline(np.vstack([landmarks.ostium, _centred(chamber, wall, line.points)[1:-1], path[-1]]))
        )
    # The tip is the middle of the lobe's last blood, a little short of the wall.
    ray = path[-1] + np.arange(0.25, _TO_WALL_MM, 0.25)[:, None] * unit(
        path[-1] - line.at(line.depths_mm[-1:] - _TANGENT_MM)[0]
    )
    return Centreline(np.vstack([line.points, ray[np.minimum.accumulate(chamber.distance(ray)) > 0][-1:]]))


def _centred(chamber: Chamber, wall: Surface, points: FloatArray) -> FloatArray:
    """Move each point to the centroid of its section, unless a side lobe or the body draws that away."""
    sections = cross_sections(wall, points, np.gradient(points, axis=0))
    centres = np.array([section.centre if section else point for section, point in zip(sections, points, strict=True)])
    room = chamber.distance(centres) / np.maximum(chamber.distance(points), 0.1)
    shift = np.linalg.norm(centres - points, axis=1)
    weights = np.interp(room, _ROOM_KEPT, [0, 1]) * np.interp(shift, _SHIFTS_MM, [1, 0])
    return points + weights[:, None] * (centres - points)


def _smoothed(line: Centreline) -> Centreline:
    even = line.at(np.linspace(0, line.depths_mm[-1], int(line.depths_mm[-1]) + 2))
    # Mirroring through each end keeps the ends where they are.
    margin = int(4 * _SMOOTHING_MM)
    padded = np.pad(even, ((margin, margin), (0, 0)), mode="reflect", reflect_type="odd")
    return Centreline(ndimage.gaussian_filter1d(padded, _SMOOTHING_MM, axis=0)[margin:-margin])


def _medial_path(chamber: Chamber, pouch: Pouch, axis: FloatArray) -> FloatArray:
    box = pouch.mask.box()
    blood = pouch.mask.cropped(box)
    voxels = np.argwhere(blood.array)
    offsets = blood.positions(voxels) - pouch.neck.centre
    away, heights = np.linalg.norm(offsets, axis=1), offsets @ axis
    # A front that starts square to the axis meets a straight tube's end all at once, and not in a corner.
    level = _MOUTH_MM + ((pouch.neck.outline - pouch.neck.centre) @ axis).max()
    mouth = (heights <= level) & (away < pouch.neck.largest_mm / 2 + level)
    # Several voxels lie equally near the neck's centre, and a choice among them would depend on the pose.
    middle = away < away.min() + 0.1
    lobe = _end_of_largest_lobe(blood.array, voxels[mouth | middle])
    tip = lobe.mean(axis=0)
    last = voxels[np.linalg.norm(voxels - tip, axis=1).argmin()]
    medial = MCP_Geometric(np.where(blood.array, np.maximum(chamber.distances.array[box], 0.1) ** -2.0, np.inf))
    medial.find_costs(voxels[middle], [last])
    return blood.positions(np.array([*medial.traceback(last)[:-1], tip]))


def _end_of_largest_lobe(blood: BoolArray, mouth: IntArray) -> IntArray:
    """Advance a front from the mouth, and wherever it parts, follow the side that has more blood ahead."""
    travelled = MCP_Geometric(np.where(blood, 1.0, np.inf)).find_costs(mouth)[0]
    lobe = np.isfinite(travelled)
    for front in np.arange(0.25, travelled[lobe].max(), 0.5):
        pieces = ndimage.label(lobe & (travelled > front), np.ones((3, 3, 3)))[0]
        sizes = np.bincount(pieces.ravel())[1:]
        if sizes.max(initial=0) < _LEAST_LOBE_VOXELS:
            break
        lobe = pieces == 1 + sizes.argmax()
    return np.argwhere(lobe)


def landing_plane(
    wall: Surface, centreline: Centreline, landmarks: Landmarks, depth_mm: float
) -> tuple[FloatArray, FloatArray]:
    """Return the point and normal of the plane across the centreline at a depth; at the ostium, across its axis."""
    beyond_tip = max(depth_mm - centreline.depths_mm[-1], 0)
    behind, point, ahead = centreline.at(depth_mm - beyond_tip + _TANGENT_MM * np.array([-1, 0, 1]))
    turned = min(depth_mm / (2 * _TANGENT_MM), 1)
    normal = unit((1 - turned) * landmarks.axis + turned * unit(ahead - behind))
    if beyond_tip:
        return point + beyond_tip * normal, normal
    # A plane that grazes the body or runs along a bend overstates the width, and so the device.
    normals = cone(normal, landmarks.fossa - point, _TILTS_DEG)
    section = narrowest(near(wall, point, REACH_MM), point, normals, _TILT_RELUCTANCE)
    return point, normal if section is None else section.normal


def measured_section(wall: Surface, point: FloatArray, normal: FloatArray) -> CrossSection | None:
    """Return the appendage's section, or None where the plane is outside it or runs into the body."""
    section = cross_section(wall, point, normal)
    return section if section is not None and section.largest_mm <= WIDEST_MM else None


def usable_depths(wall: Surface, sections: Sequence[CrossSection]) -> list[float]:
    """Return how far beyond each plane a straight line from its section's centre gets, while it stays coaxial."""
    locator = vtkStaticCellLocator()
    locator.SetDataSet(wall.to_polydata())
    locator.BuildLocator()
    share, place = reference(0.0), [0.0] * 3

    def depth(section: CrossSection) -> float:
        start, depths = section.centre, [0.0]
        for ray in 2 * _LONGEST_MM * cone(section.normal, section.axes[0], np.arange(1, 7) * COAXIAL_DEG / 6, 24):
            if locator.IntersectWithLine(start, start + ray, 0, share, place, place, reference(0)):
                depths.append(float(share) * ray @ section.normal)
        return float(max(depths))

    return [depth(section) for section in sections]


@in_worker
def diameter_profile(wall: Surface, centreline: Centreline, landmarks: Landmarks) -> dict[str, FloatArray]:
    """Return the depth and the four diameters of the planes along the centreline, by column."""
    local, rows = near(wall, centreline.at(np.array([_PROFILE_MM / 3]))[0], WIDEST_MM), []
    for depth in np.arange(0, min(centreline.depths_mm[-1] - _PROFILE_STEP_MM, _PROFILE_MM), _PROFILE_STEP_MM):
        if section := measured_section(local, *landing_plane(local, centreline, landmarks, depth)):
            rows.append([depth, *section.diameters().values()])
    names = ["depth_mm", *(f"{kind}_mm" for kind in DIAMETERS)]
    return dict(zip(names, np.reshape(rows, (-1, len(names))).T, strict=True))
