"""The appendage's cross-sections, and their diameters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from CardiacEPCore.anatomy.shape import components
from CardiacEPCore.arrays import FloatArray, IntArray
from CardiacEPCore.geometry.frames import unit
from CardiacEPCore.geometry.surface import Surface
from LAAOPlannerLib.appendage.directions import frame_along

DIAMETERS = ("largest", "smallest", "area_derived", "perimeter_derived")
WIDEST_MM = 50.0  # a wider section has run into the atrium's body
REACH_MM = 32.0  # from a point near a section's middle, as far as the outline of one that wide lies
_DIRECTIONS = np.array([f(np.radians(np.arange(180))) for f in (np.cos, np.sin)])
_TIE = 0.01  # sections whose areas differ by this share are about equally narrow


@dataclass(frozen=True, eq=False)
class CrossSection:
    """A closed outline in a plane, in millimetres."""

    centre: FloatArray  # of its area
    normal: FloatArray
    outline: FloatArray  # (n, 2, 3) line segments
    area_mm2: float

    @property
    def perimeter_mm(self) -> float:
        return float(np.linalg.norm(self.outline[:, 1] - self.outline[:, 0], axis=1).sum())

    @property
    def area_derived_mm(self) -> float:
        return 2 * (self.area_mm2 / np.pi) ** 0.5

    @cached_property
    def _plane(self) -> FloatArray:
        return frame_along(self.normal[:, None], np.eye(3)[:, :1])[:, :2, 0]

    @cached_property
    def _along(self) -> FloatArray:
        return (self.outline - self.centre) @ self._plane @ _DIRECTIONS

    @property
    def largest_mm(self) -> float:
        """The distance between the outline's two farthest points."""
        return float(np.ptp(self._along[:, 0], axis=0).max())

    @property
    def largest_ends(self) -> FloatArray:
        along = self._along[:, 0, np.ptp(self._along[:, 0], axis=0).argmax()]
        return self.outline[[along.argmin(), along.argmax()], 0]

    @cached_property
    def _chords(self) -> FloatArray:
        """Where the line through the centre in each direction first and last meets the outline."""
        along, across = self._along, (self.outline - self.centre) @ self._plane @ [-_DIRECTIONS[1], _DIRECTIONS[0]]
        met = (across[:, 0] > 0) != (across[:, 1] > 0)
        share = across[:, 0] / np.where(met, across[:, 0] - across[:, 1], np.nan)
        crossings = along[:, 0] + share * (along[:, 1] - along[:, 0])
        return np.array([np.nanmin(crossings, axis=0), np.nanmax(crossings, axis=0)])

    @property
    def smallest_mm(self) -> float:
        """The shortest chord through the centre."""
        return float(np.ptp(self._chords, axis=0).min())

    @property
    def smallest_ends(self) -> FloatArray:
        shortest = np.ptp(self._chords, axis=0).argmin()
        return self.centre + np.outer(self._chords[:, shortest], self._plane @ _DIRECTIONS[:, shortest])

    @property
    def axes(self) -> FloatArray:
        """The (2, 3) directions in which it is wide and narrow; with the normal they are right-handed."""
        ends = self.outline - self.centre
        lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
        wide = np.linalg.eigh((ends.mean(axis=1).T * lengths) @ ends.mean(axis=1))[1][:, -1]
        return np.array([wide, np.cross(self.normal, wide)])

    def beyond_mm(self, points: FloatArray) -> FloatArray:
        """Return how far (n, 3) points lie outside the outline's convex hull, as seen along the normal."""
        along, limits = (points - self.centre) @ self._plane @ _DIRECTIONS, self._along[:, 0]
        return np.maximum(along - limits.max(axis=0), limits.min(axis=0) - along).max(axis=1)

    def diameters(self) -> dict[str, float]:
        values = (self.largest_mm, self.smallest_mm, self.area_derived_mm, self.perimeter_mm / np.pi)
        return dict(zip(DIAMETERS, values, strict=True))


def near(wall: Surface, point: FloatArray, reach_mm: float) -> Surface:
    """Return the part of a wall round a point, which is quicker to cut. An outline that leaves it is no section."""
    offsets = wall.vertices - point
    first, second, third = (np.einsum("ij,ij->i", offsets, offsets) < reach_mm**2).take(wall.faces).T
    return wall.select(first | second | third)[0]


def slices(wall: Surface, points: FloatArray, normals: FloatArray) -> tuple[FloatArray, IntArray, IntArray]:
    """Cut an outward wall by (p, 3) planes.

    Return the segments (n, 2, 3), which run anticlockwise round the blood as seen from ahead of their plane; each
    one's plane; and a number for each end (n, 2), which the next segment of the same outline shares.
    """
    heights = normals @ wall.vertices.T - np.sum(points * normals, axis=1)[:, None]
    sides = np.ascontiguousarray(heights.T > 0)
    first, second, third = (sides.take(corner, axis=0) for corner in wall.faces.T)
    crossed, plane = np.divmod(np.flatnonzero((first != second) | (first != third)), len(points))
    faces = wall.faces.take(crossed, axis=0)
    above, following = sides[faces, plane[:, None]], np.roll(faces, -1, axis=1)
    above_next = np.roll(above, -1, axis=1)
    # On each face the outline runs from the edge that descends through the plane to the one that climbs.
    descends, climbs = above & ~above_next, ~above & above_next
    upper = np.column_stack([faces[descends], following[climbs]])
    lower = np.column_stack([following[descends], faces[climbs]])
    high, low = heights[plane[:, None], upper], heights[plane[:, None], lower]
    top = wall.vertices.take(upper, axis=0)
    ends = top + (high / (high - low))[..., None] * (wall.vertices.take(lower, axis=0) - top)
    count = np.int64(len(wall.vertices))
    return ends, plane, (plane[:, None] * count + upper) * count + lower


def cross_sections(wall: Surface, points: FloatArray, normals: FloatArray) -> list[CrossSection | None]:
    """Return for each of (p, 3) planes the outline that surrounds its point, or None if that lies outside the wall."""
    points, normals = np.broadcast_arrays(points, unit(normals))
    ends, plane, joints = slices(wall, points, normals)
    found: list[CrossSection | None] = [None] * len(points)
    if not len(ends):
        return found
    _, nodes, uses = np.unique(joints.ravel(), return_inverse=True, return_counts=True)
    nodes = nodes.reshape(-1, 2)
    loop = components(len(uses), nodes)[nodes[:, 0]]
    start, stop = (ends - points[plane, None]).swapaxes(0, 1)
    wedge = np.sum(np.cross(start, stop) * normals[plane], axis=1) / 2
    areas, is_open = np.bincount(loop, wedge), np.bincount(loop, (uses[nodes] == 1).any(axis=1)) > 0
    surrounds = np.abs(np.bincount(loop, np.arctan2(2 * wedge, np.sum(start * stop, axis=1)))) > np.pi
    candidates = np.flatnonzero(surrounds & ~is_open)
    # The innermost outline comes last. If it runs clockwise, the point lies in an island of tissue.
    for chosen in candidates[np.argsort(-np.abs(areas[candidates]))]:
        own = np.flatnonzero(loop == chosen)
        index, area = plane[own[0]], float(areas[chosen])
        if area > 0:
            centre = points[index] + wedge[own] @ (start[own] + stop[own]) / (3 * area)
            found[index] = CrossSection(centre, normals[index], ends[own], area)
        else:
            found[index] = None
    return found


def cross_section(wall: Surface, point: FloatArray, normal: FloatArray) -> CrossSection | None:
    """Return the outline of a closed, outward wall that surrounds `point` (3,) in the plane with this normal.

    None if the point lies outside the wall.
    """
    return cross_sections(wall, point[None], normal[None])[0]


def cone(axis: FloatArray, towards: FloatArray, tilts_deg: FloatArray, count: int = 12) -> FloatArray:
    """Return the axis, then rings of `count` directions at each tilt from it; they turn with `towards`."""
    tilt, turn = (grid.ravel() for grid in np.meshgrid(np.radians(tilts_deg), np.arange(count) * 2 * np.pi / count))
    local = np.column_stack([np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)])
    return np.vstack([axis, local @ frame_along(axis[:, None], towards[:, None])[..., 0].T])


def narrowest(wall: Surface, point: FloatArray, normals: FloatArray, reluctance: float = 0.0) -> CrossSection | None:
    """Return the section of least area through a point, among and between (n, 3) normals.

    Sections that nearly tie are averaged, so a small change in the wall never flips the plane. `reluctance` is the
    share of area that a tilt of one radian from the first normal must save.
    """
    sections = cross_sections(wall, point, normals)
    areas = np.array([np.inf if section is None else section.area_mm2 for section in sections])
    if np.isinf(areas).all():
        return None
    costs = np.log(areas) + reluctance * np.sum((normals - normals[0]) ** 2, axis=1)
    between = cross_section(wall, point, np.exp((costs.min() - costs) / _TIE) @ normals)
    best = costs.argmin()
    return between if between is not None and between.area_mm2 < (1 + 5 * _TIE) * areas[best] else sections[best]
