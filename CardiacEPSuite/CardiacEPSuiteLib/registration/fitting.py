"""Registering a mapping system's surface to the imaged atrium, and how far to trust the result.

A rigid pose is chosen by shape, by the two frames and by the veins' names together. A smooth deformation follows,
through which values are carried across.
"""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from CardiacEPCore.anatomy import APPENDAGE, VALVE, Anatomy
from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import apply_matrix
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import Progress, in_worker, silent, span
from CardiacEPSuiteLib.registration import icp
from CardiacEPSuiteLib.registration.evidence import MAX_APART_MM, Evidence, landmark_pose
from CardiacEPSuiteLib.registration.warp import NO_WARP, Warp, fit_warp

CLOSE_MM = 1.6
"""Two different atria hardly ever fit rigidly within this."""
POOR_RIGID_MM, POOR_WARPED_MM = 7.0, 2.5
CLEAR_MARGIN = 1.25
"""A pose is clear when every other scores worse by this factor."""
RIVAL_MM = 10.0
"""Poses nearer to each other than this are one answer, which the deformation settles."""
MISPLACED_LANDMARKS_MM = 15.0
_CURE = "Place three or more landmark pairs, such as the vein ostia, or adjust the pose by hand and accept it."

Anatomies = tuple[Anatomy | None, Anatomy | None]


@dataclass(frozen=True, eq=False)
class Registration:
    """A fit of a map to an image. Distances are from the map to the image, by area, in mm."""

    matrix: FloatArray
    """(4, 4) rigid transform from the map to the image, in RAS."""
    residual_mm: float
    """The mean distance after the rigid transform."""
    residual_95_mm: float
    doubt: str = ""
    """Why the fit should not be used, and what to do. Empty if it can be."""
    landmark_residual_mm: float | None = None
    warp: Warp = NO_WARP
    warped_residual_mm: float | None = None
    """The mean distance after the deformation."""
    displacement_mm: float | None = None
    """How far the deformation moves the map, on average."""
    parts_apart_mm: dict[str, float] = field(default_factory=dict)
    """For each vein, appendage and valve that both name, the distance between its centres after the deformation."""
    accepted: bool = False
    """Whether the user vouches for the pose."""

    @property
    def doubtful(self) -> bool:
        return bool(self.doubt)

    @property
    def status(self) -> Literal["sure", "plausible", "accepted", "doubtful"]:
        """A plausible fit has a clear pose, but is no closer than another patient's map can be."""
        if self.doubt or self.accepted:
            return "doubtful" if self.doubt else "accepted"
        return "sure" if self.residual_mm <= CLOSE_MM else "plausible"

    @property
    def ostia_apart_mm(self) -> float | None:
        """The mean of `parts_apart_mm` over the veins."""
        veins = [apart for name, apart in self.parts_apart_mm.items() if name not in (APPENDAGE, VALVE)]
        return float(np.mean(veins)) if veins else None

    def carry(self, points: FloatArray) -> FloatArray:
        """Take (n, 3) points of the map to the image: rigidly, and then by the deformation."""
        return self.warp(apply_matrix(self.matrix, points))


@in_worker
def register(
    moving: Surface, fixed: Surface, progress: Progress = silent, seed: int = 0, anatomies: Anatomies = (None, None)
) -> Registration:
    """Register a map to an image from any rotation and position. Either surface may lack parts of the other.

    `anatomies` are the map's and the image's, as `find_anatomy` gives them. Their frames and names guide the pose.
    """
    points, wall = icp.prepare(moving, fixed, seed)
    evidence = Evidence.of(*anatomies)
    poses = icp.search(points, wall, span(progress, 0, 0.4))
    if len(starts := evidence.starts(points.mean(axis=0), wall.points.mean(axis=0))):
        poses = np.concatenate([poses, icp.refine(points[:800], wall, starts, evidence.landmarks)])
    misfits = icp.misfits(points, wall, wall.nearest, poses)
    scores = misfits * evidence.penalties(poses)
    best = int(scores.argmin())
    pose = icp.icp(points, wall, wall.nearest, poses[best, None], np.full(8, 5.0), evidence.landmarks)[0]
    fit = _completed(points, wall, pose, evidence, span(progress, 0.4, 0.7))
    doubt = _poor(fit)
    if evidence.sure and (apart := evidence.apart_mm(pose[None])[0]) > MAX_APART_MM:
        doubt = f"Veins of the same name end up {apart:.0f} mm apart. Check both sets of cuts, and the patient."
    rivals = np.flatnonzero((icp.apart_mm(points, poses, pose) > RIVAL_MM) & (scores < CLEAR_MARGIN * scores[best]))
    if evidence.sure:
        # Among poses that keep the named veins together, the deformation brings them home.
        rivals = rivals[evidence.apart_mm(poses[rivals]) > MAX_APART_MM]
    if len(rivals) and not doubt:
        angle = np.degrees(Rotation.from_matrix(poses[rivals[0], :3, :3] @ pose[:3, :3].T).magnitude())
        doubt = f"The fit is ambiguous: another pose, turned by {angle:.0f}°, fits nearly as well."
    if doubt or (fit.status != "sure" and not evidence.sure):
        mirrored = points * [-1, 1, 1]
        others = icp.search(mirrored, wall, span(progress, 0.7, 1))
        if CLEAR_MARGIN * icp.misfits(mirrored, wall, wall.nearest, others).min() < misfits.min():
            return replace(fit, doubt="The map's mirror image fits clearly better. Check the frames of both inputs.")
    return replace(fit, doubt=doubt and f"{doubt} {_CURE}")


@in_worker
def register_landmarks(
    moving: Surface, fixed: Surface, moving_points: FloatArray, fixed_points: FloatArray, seed: int = 0
) -> Registration:
    """Register by (n, 3) landmarks that correspond in order, and refine the result on the surfaces."""
    if len(moving_points) != len(fixed_points) or len(moving_points) < 3:
        raise InputError(
            f"There are {len(moving_points)} landmarks on the map and {len(fixed_points)} on the image. "
            "Place the same three or more on both, in the same order."
        )
    landmarks = moving_points, fixed_points
    if any(np.linalg.svd(each - each.mean(axis=0), compute_uv=False)[1] < 2 for each in landmarks):
        raise InputError("The landmarks lie on a line, which leaves the turn about it open. Add one away from it.")
    points, wall = icp.prepare(moving, fixed, seed)
    pose = icp.refine(points, wall, landmark_pose(landmarks)[None], landmarks)[0]
    placed = Evidence(tuple(map(str, range(len(moving_points)))), landmarks, (True,) * len(moving_points))
    fit, apart = _completed(points, wall, pose, placed), float(placed.apart_mm(pose[None])[0])
    doubt = ""
    if apart > MISPLACED_LANDMARKS_MM:
        doubt = (
            f"The landmarks end up {apart:.0f} mm apart on average. Check that both lists have the same order, "
            "or accept the pose."
        )
    return replace(fit, doubt=doubt, landmark_residual_mm=apart, parts_apart_mm={}, accepted=not doubt)


@in_worker
def assess(
    moving: Surface,
    fixed: Surface,
    matrix: FloatArray,
    *,
    refine: bool = False,
    seed: int = 0,
    anatomies: Anatomies = (None, None),
) -> Registration:
    """Take a (4, 4) transform that the user has set, or with `refine` the nearest best fit to it, and measure it."""
    points, wall = icp.prepare(moving, fixed, seed)
    pose, evidence = icp.refine(points, wall, matrix[None])[0] if refine else matrix, Evidence.of(*anatomies)
    # Where the user's pose contradicts the names, they do not pull against it.
    if evidence.apart_mm(pose[None])[0] > MAX_APART_MM:
        evidence = replace(evidence, trusted=())
    return replace(_completed(points, wall, pose, evidence), accepted=True)


def _completed(
    points: FloatArray, wall: icp.Wall, pose: FloatArray, evidence: Evidence, progress: Progress = silent
) -> Registration:
    """Add the deformation and the distances to a pose."""
    moved, marks = apply_matrix(pose, points), evidence.landmarks
    warp = fit_warp(moved, wall, marks and (apply_matrix(pose, marks[0]), marks[1]), progress)
    warped = warp(moved)
    before, after = (np.linalg.norm(wall.surface.closest_points(at)[0] - at, axis=1) for at in (moved, warped))
    parts = evidence.parts
    apart = np.linalg.norm(warp(apply_matrix(pose, parts[0])) - parts[1], axis=1).tolist() if parts else []
    return Registration(
        pose,
        float(before.mean()),
        float(np.percentile(before, 95)),
        warp=warp,
        warped_residual_mm=float(after.mean()),
        displacement_mm=float(np.linalg.norm(warped - moved, axis=1).mean()),
        parts_apart_mm=dict(zip(evidence.names, apart, strict=True)),
    )


def _poor(fit: Registration) -> str:
    if fit.residual_mm <= POOR_RIGID_MM and (fit.warped_residual_mm or 0) <= POOR_WARPED_MM:
        return ""
    return (
        f"The fit is poor: the surfaces lie {fit.residual_mm:.1f} mm apart on average, and still "
        f"{fit.warped_residual_mm:.1f} mm after the non-rigid step."
    )
