"""What any catheter must do: run from the fossa to the target, along the appendage, clear of the wall."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from CardiacEPCore.arrays import BoolArray, FloatArray
from CardiacEPCore.progress import Progress
from LAAOPlannerLib.appendage.chamber import Chamber
from LAAOPlannerLib.appendage.directions import compose, frame_along, rotation
from LAAOPlannerLib.appendage.fossa import Fossa
from LAAOPlannerLib.catheter import ilqr
from LAAOPlannerLib.catheter.arcs import Arcs

TIP_TOLERANCE_MM = 1.5
SEPTAL_MM = 8.0  # the length next to the puncture that cannot be clear of the wall

_SPARE_MM = 0.25
REPLAY_STEPS = 200

_MARKERS = 1 - np.linspace(0, 1, 14)[:, None] ** 1.5  # closest together at the tip
# A residual is 1 at these: 1 mm off the target costs as much as 6 degrees off its axis.
_TIP_MM, _ANGLE_RAD, _COMFORT_MM = 1.0, 0.1, 2.0
# The verdict's limits, with something to spare, are walls this steep.
_STEEP_MM, _STEEP_RAD = 0.08, 0.01
_TIP_LIMIT_MM, _ANGLE_LIMIT_RAD, _COMFORT_GAP_MM = 1.4, 0.5, 2.0


@dataclass(frozen=True, eq=False)
class Delivery:
    chamber: Chamber
    fossa: Fossa
    target: FloatArray
    axis: FloatArray  # the appendage's, pointing into it
    head: FloatArray  # the patient's long axis
    radius_mm: float  # the catheter's

    @cached_property
    def room_mm(self) -> float:
        """How far the target lies within the wall."""
        return float(self.chamber.exact_distance(self.target[None])[0])

    @cached_property
    def spare_mm(self) -> float:
        """The room that a plan should have to spare. It gives way where the target is too near the wall for it."""
        return float(np.clip(self.room_mm + _TIP_LIMIT_MM - self.radius_mm - 2 * _STEEP_MM, 0, _SPARE_MM))

    def entry_frames(self, tilt: FloatArray, azimuth: FloatArray, roll: FloatArray) -> FloatArray:
        """Return the catheter's x, y and axial directions (3, 3, n) at the puncture, from angles in radians.

        The tilt is from the septum's normal, and at azimuth 0 leans to the target. Without roll, x leans to the head.
        """
        local = np.array([np.sin(tilt) * np.cos(azimuth), np.sin(tilt) * np.sin(azimuth), np.cos(tilt)])
        unrolled = frame_along(self._septal_frame @ local, self.head[:, None])
        return compose(unrolled, rotation(np.outer([0, 0, 1.0], roll)))

    def entry_angles(self, directions: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the tilt and azimuth of (3, n) directions."""
        x, y, z = self._septal_frame.T @ directions
        return np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)

    @cached_property
    def _septal_frame(self) -> FloatArray:
        return frame_along(self.fossa.normal[:, None], (self.target - self.fossa.centre)[:, None])[..., 0]

    def aim_residuals(self, tip: FloatArray, heading: FloatArray) -> FloatArray:
        """Return (8, n) residuals of (3, n) tips. Unlike the paper's 1 - n.n_d, n - n_d is not flat at the optimum."""
        miss, skew = tip - self.target[:, None], heading - self.axis[:, None]
        distance = np.linalg.norm(miss, axis=0)
        too_far = barrier((distance - _TIP_LIMIT_MM) / _STEEP_MM)
        too_skew = barrier((np.linalg.norm(skew, axis=0) - _ANGLE_LIMIT_RAD) / _STEEP_RAD)
        # A distant miss costs linearly, so that it never pays to go through the wall.
        return np.vstack([miss / _TIP_MM / (1 + (distance / 3) ** 2) ** 0.25, skew / _ANGLE_RAD, too_far, too_skew])

    def wall_residuals(self, punctures: FloatArray, shapes: Arcs, sweep_mm: FloatArray | float = 0.0) -> FloatArray:
        """Return (k, n) residuals of markers spread from the septum to the tip, by signed distance.

        `sweep_mm` is added to the catheter's radius.
        """
        free_mm = shapes.lengths.sum(axis=0) - SEPTAL_MM
        along = SEPTAL_MM + _MARKERS * np.maximum(free_mm, 0)
        gap = self.chamber.distance(np.moveaxis(punctures[:, None] + shapes.points(along), 0, -1))
        gap -= self.radius_mm + sweep_mm
        cramped = np.maximum(_COMFORT_GAP_MM - gap, 0) / (_COMFORT_MM * np.sqrt(len(_MARKERS)))
        return np.vstack([cramped, 3 * barrier((self.spare_mm - gap) / _STEEP_MM)])


def barrier(excess: FloatArray) -> FloatArray:
    """Return a residual that is felt just short of a limit, so that iLQR slides along it; past it, a linear cost."""
    ramp = np.log1p(np.exp(np.minimum(excess, 0))) + np.maximum(excess, 0) / 2
    return ramp / (1 + ramp**2) ** 0.25


@dataclass(frozen=True)
class Motion:
    """A batch of trajectories, replayed in small steps."""

    controls: FloatArray  # (n, steps, C)
    shapes: Arcs  # steps * n of them, step by step
    stable: BoolArray  # (n, steps): whether the step follows smoothly from the one before

    def shapes_of(self, row: int) -> Arcs:
        return self.shapes.take(np.s_[row :: len(self.stable)])


class Steering(Protocol):
    """A kind of catheter."""

    @property
    def delivery(self) -> Delivery: ...

    @property
    def control_names(self) -> tuple[str, ...]: ...

    @property
    def rounds(self) -> tuple[tuple[int, int], ...]:
        """The (starts kept, iterations) of a search for the pose from one site."""

    def starts(self, punctures: FloatArray, count: int) -> FloatArray:
        """Return (n, count, T, D) first guesses of the pose from each of (n, 3) punctures."""

    def problem(self, punctures: FloatArray) -> ilqr.Problem:
        """Return the cost of a pose from each puncture."""

    def shapes(self, poses: ilqr.Ranked) -> Arcs:
        """Return the final shape of each site's best pose."""

    def approach(self, punctures: FloatArray, poses: ilqr.Ranked, progress: Progress) -> tuple[FloatArray, FloatArray]:
        """Return the best trajectory (n, T, D) to each site's poses, and its cost."""

    def replay(self, states: FloatArray, stiffness: FloatArray) -> Motion:
        """Follow trajectories finely, each with its factor on the catheter's stiffness."""

    def faults(self, states: FloatArray) -> list[str]:
        """Say which of the catheter's own limits one trajectory breaks."""
