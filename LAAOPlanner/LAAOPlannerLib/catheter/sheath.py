"""A conventional delivery sheath of generic shape, coming up from the inferior vena cava.

From the tip it is a straight end, a distal curve, a straight link, the primary curve and the shaft. It keeps that
shape, passes through the puncture, and is advanced over a wire, so that it follows its own final path. A state is the
distal curve's angle, the insertion, and the entry's tilt, azimuth and roll.
"""

from dataclasses import dataclass

import numpy as np

from CardiacEPCore.arrays import FloatArray, IntArray
from CardiacEPCore.progress import Progress
from LAAOPlannerLib.appendage.directions import angle_deg, compose, rotation
from LAAOPlannerLib.catheter import ilqr
from LAAOPlannerLib.catheter.arcs import Arcs
from LAAOPlannerLib.catheter.delivery import REPLAY_STEPS, Delivery, Motion, barrier

DEFLECTION, INSERTION, TILT, AZIMUTH, ROLL = range(5)
_SHAFT_MM = 200.0
_SHAFT_SPARE_DEG, _SHAFT_STEEP_DEG, _SHAFT_COMFORT_DEG = 1.5, 0.3, 30.0


@dataclass(frozen=True)
class Sheath:
    french: float
    tip_mm: float
    distal_deg: tuple[float, float]  # least and most; they differ if the sheath is steerable
    distal_length_mm: float
    link_mm: float
    primary_deg: float
    primary_radius_mm: float
    twist_deg: float  # between the curves' planes: 0 continues the primary curve, 180 bends back
    shaft_tilt_deg: float  # how far the vena cava lets the shaft lean from the patient's long axis

    @property
    def radius_mm(self) -> float:
        return self.french / 6


@dataclass(frozen=True, eq=False)
class SheathSteering:
    delivery: Delivery
    sheath: Sheath
    entry_tilt_deg: float

    control_names = ("distal_curve_deg", "roll_deg")
    rounds = ((32, 15), (8, 40), (2, 40))

    def starts(self, punctures: FloatArray, count: int) -> FloatArray:
        least, most = np.radians(self.sheath.distal_deg)
        low, high = [least / 2, 0, 0, -1.5, -np.pi], [most / 2, 8, np.radians(self.entry_tilt_deg), 1.5, np.pi]
        starts = np.tile(np.random.default_rng(0).uniform(low, high, (count, 5)), (len(punctures), 1, 1))
        starts[..., INSERTION] += np.linalg.norm(self.delivery.target - punctures, axis=1)[:, None]
        return starts[:, :, None]

    def problem(self, punctures: FloatArray) -> ilqr.Problem:
        delivery, limit = self.delivery, self.sheath.shaft_tilt_deg

        def residuals(states: FloatArray, warm: FloatArray, which: IntArray) -> tuple[FloatArray, FloatArray]:
            shapes, lean = self._pose(states[:, 0], np.ones(len(states)), 1.0)
            origins = punctures[which].T
            values = [
                delivery.aim_residuals(origins + shapes.tip, shapes.heading),
                delivery.wall_residuals(origins, shapes),
                lean / _SHAFT_COMFORT_DEG,
                3 * barrier((lean - limit + _SHAFT_SPARE_DEG) / _SHAFT_STEEP_DEG),
            ]
            return np.vstack(values).T[:, None], warm

        least, most = np.radians(self.sheath.distal_deg)
        tilt = np.radians(self.entry_tilt_deg)
        lower, upper = np.array([least, 0, -tilt, -np.inf, -np.inf]), np.array([most, _SHAFT_MM, tilt, np.inf, np.inf])
        scale = np.array([1.0, 30.0, 0.7, 1.0, 1.0])
        return ilqr.Problem(residuals, np.zeros((1, 5)), lower, upper, scale, np.zeros(5, dtype=bool))

    def shapes(self, poses: ilqr.Ranked) -> Arcs:
        return self._pose(poses.states[:, 0, 0], np.ones(len(poses.states)), 1.0)[0]

    def approach(self, punctures: FloatArray, poses: ilqr.Ranked, progress: Progress) -> tuple[FloatArray, FloatArray]:
        """It follows its own final path, so the pose is the whole plan."""
        return poses.states[:, 0], poses.costs[:, 0]

    def replay(self, states: FloatArray, stiffness: FloatArray) -> Motion:
        """A stiffer sheath gives less to the heart, so it keeps that much more of its curves."""
        advanced = np.repeat(np.linspace(0, 1, REPLAY_STEPS + 1), len(states))
        shapes, _ = self._pose(
            np.tile(states[:, 0], (REPLAY_STEPS + 1, 1)), np.tile(stiffness, REPLAY_STEPS + 1), advanced
        )
        controls = np.repeat(np.degrees(states[..., [DEFLECTION, ROLL]]), REPLAY_STEPS + 1, axis=1)
        return Motion(controls, shapes, np.ones(controls.shape[:2], dtype=bool))

    def faults(self, states: FloatArray) -> list[str]:
        [lean], limit = self._pose(states, np.ones(1), 1.0)[1], self.sheath.shaft_tilt_deg
        return [f"the shaft leans {lean:.0f}° from the vena cava, and the limit is {limit:g}°"] if lean > limit else []

    def _pose(self, states: FloatArray, curl: FloatArray, advanced: FloatArray | float) -> tuple[Arcs, FloatArray]:
        """Return the first share `advanced` of the shapes in the left atrium, and each shaft's lean in degrees."""
        sheath, twist = self.sheath, np.radians(self.sheath.twist_deg)
        straight = np.zeros((3, len(states)))
        distal = np.outer([-np.sin(twist), np.cos(twist), 0], curl * states[:, DEFLECTION] / sheath.distal_length_mm)
        primary = np.outer([0, 1.0, 0], curl / sheath.primary_radius_mm)
        primary_mm = np.radians(sheath.primary_deg) * sheath.primary_radius_mm
        turns = [straight, distal, straight, primary, straight]  # from the tip, in the sheath's own frame
        full = np.array([[sheath.tip_mm], [sheath.distal_length_mm], [sheath.link_mm], [primary_mm], [_SHAFT_MM]])
        inside = np.clip(states[:, INSERTION] - (np.cumsum(full, axis=0) - full), 0, full)

        frame = shaft = self.delivery.entry_frames(*states[:, TILT:].T)
        for turn, outside in zip(turns[1::2], (full - inside)[1::2], strict=True):
            shaft = compose(shaft, rotation(-turn * outside))
        pieces, left = [], advanced * states[:, INSERTION]
        for turn, available in zip(turns[::-1], inside[::-1], strict=True):
            length = np.minimum(available, left)
            pieces.append((frame[:, 2], np.einsum("ijn,jn->in", frame, turn), length))
            frame, left = compose(frame, rotation(turn * length)), left - length
        return Arcs.join(pieces, frame[:, 2]), angle_deg(shaft[:, 2], self.delivery.head[:, None])
