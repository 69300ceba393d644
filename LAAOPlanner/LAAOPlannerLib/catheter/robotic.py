"""Steering the robotic catheter: the default costs of a trajectory, and its replay.

A state is six currents, the insertion, and the entry's tilt, azimuth and roll, which stay as they are first chosen.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from CardiacEPCore.arrays import BoolArray, FloatArray, IntArray
from CardiacEPCore.progress import Progress, span
from LAAOPlannerLib.catheter import ilqr
from LAAOPlannerLib.catheter.arcs import Arcs
from LAAOPlannerLib.catheter.delivery import REPLAY_STEPS, Delivery, Motion
from LAAOPlannerLib.catheter.rod import FINE_STEPS, Loading, Rod

CURRENTS, INSERTION, TILT, AZIMUTH, ROLL = slice(0, 6), 6, 7, 8, 9
HORIZON = 20

SIZE = ROLL + 1
HELD = np.arange(SIZE) >= TILT
_PLANNING_STEPS = 3
_LEADING_MM, _LEADING_ROUNDS = 2.0, ((1, 8),)
_GUIDING_MM, _GUIDING_ROUNDS = 15.0, ((1, 25),)
_EFFORT, _SMOOTHNESS, _SNAPPING, _LEAST_STABILITY = 0.03, 0.06, 20.0, 0.4
_PACE_MM, _TURNING_MM = 1.0, 3.0
_LARGEST_JUMP_MM = 4.0
_SWEEP_MM = 0.4  # more room on the way, for the motion between two states


@dataclass(frozen=True)
class Evaluated:
    """A batch of n states, as the terms of a cost see it."""

    states: FloatArray  # (n, D)
    shapes: Arcs
    stability: FloatArray
    punctures: FloatArray  # (3, n)
    site: IntArray
    step: IntArray
    last: BoolArray


Term = Callable[[Evaluated], FloatArray]  # residuals (k, n)


@dataclass(frozen=True, eq=False)
class RoboticSteering:
    delivery: Delivery
    rod: Rod
    entry_tilt_deg: float

    control_names = (
        *(f"{coil}_{axis}_a" for coil in ("distal", "proximal") for axis in ("x", "y", "axial")),
        "roll_deg",
    )
    rounds: ClassVar[tuple[tuple[int, int], ...]] = ((24, 12), (8, 20), (2, 30))

    def starts(self, punctures: FloatArray, count: int) -> FloatArray:
        """Scatter poses round a straight catheter aimed at the target; the first is that one."""
        half = self.rod.current_limit_a / 2
        low, high = [*[-half] * 6, 0, -0.2, -1.2, -0.8], [*[half] * 6, 15, 0.4, 1.2, 0.8]
        offsets = np.vstack([np.zeros(SIZE), np.random.default_rng(0).uniform(low, high, (count - 1, SIZE))])
        chords = self.delivery.target - punctures
        poses = np.tile(offsets, (len(punctures), 1, 1))
        poses[..., INSERTION] += np.linalg.norm(chords, axis=1)[:, None]
        poses[..., TILT] += self.delivery.entry_angles(chords.T)[0][:, None]
        return poses[:, :, None]

    def problem(self, punctures: FloatArray) -> ilqr.Problem:
        return self._problem(punctures, np.zeros((1, SIZE)), self._aim, self._wall, self._way_in, self._effort)

    def shapes(self, poses: ilqr.Ranked) -> Arcs:
        return self.loading(poses.states[:, 0, -1], np.ones(len(poses.states))).shape(poses.warm[:, 0, -1].T)

    def approach(self, punctures: FloatArray, poses: ilqr.Ranked, progress: Progress) -> tuple[FloatArray, FloatArray]:
        kept = poses.costs.shape[1]
        states, cost = self._approach(
            np.repeat(punctures, kept, axis=0), np.concatenate(poses.states), np.concatenate(poses.warm), progress
        )
        best = np.arange(len(punctures)) * kept + cost.reshape(-1, kept).argmin(axis=1)
        return states[best], cost[best]

    def replay(self, states: FloatArray, stiffness: FloatArray) -> Motion:
        knots = np.concatenate([states[:, :1] * HELD, states], axis=1).swapaxes(0, 1)
        between = REPLAY_STEPS // states.shape[1]
        share = np.arange(1, between + 1)[:, None, None] / between
        fine = np.concatenate([knots[:1], *(knots[:-1, None] + share * np.diff(knots, axis=0)[:, None])])
        moments, stable = self._follow(fine, stiffness)
        loading = self.loading(np.concatenate(fine), np.tile(stiffness, len(fine)), FINE_STEPS)
        shapes = loading.shape(loading.settle(np.hstack(tuple(moments))).moment)
        tips = shapes.tip.reshape(3, len(fine), -1)
        stable[1:] &= np.linalg.norm(np.diff(tips, axis=1), axis=0) < _LARGEST_JUMP_MM
        controls = np.concatenate([fine[..., CURRENTS], np.degrees(fine[..., ROLL:])], axis=2)
        return Motion(controls.swapaxes(0, 1), shapes, stable.T)

    def faults(self, states: FloatArray) -> list[str]:
        current, limit = np.abs(states[:, CURRENTS]).max(), self.rod.current_limit_a
        return [f"it needs {current:.2f} A, and the limit is {limit:g} A"] if current > limit else []

    def loading(self, states: FloatArray, stiffness: FloatArray, steps: int = _PLANNING_STEPS) -> Loading:
        entry = self.delivery.entry_frames(*states[:, TILT:].T)
        currents = np.ascontiguousarray(states[:, CURRENTS].T)
        return Loading(self.rod, self.delivery.head, currents, states[:, INSERTION], entry, stiffness, steps)

    def _approach(
        self, punctures: FloatArray, poses: FloatArray, moments: FloatArray, progress: Progress
    ) -> tuple[FloatArray, FloatArray]:
        """Return a trajectory to each pose (n, 1, D), and its cost."""
        # Steps shorten towards the appendage, where there is least room between two states.
        time = np.arange(1, HORIZON + 1)[:, None] / HORIZON
        inserted, pace = time * (1.7 - 0.7 * time), (1.7 - 1.4 * time) / HORIZON
        weights = _SMOOTHNESS * ~HELD / self._scale**2 / pace
        final = self.loading(poses[:, 0], np.ones(len(poses))).shape(moments[:, 0].T)
        path = final.points(inserted * poses[:, 0, INSERTION])

        def astray(slack_mm: float) -> Term:
            """Left free, the tip would leap across the wall between two states: it is led along its final shape."""
            return lambda at: (at.shapes.tip - path[:, at.step, at.site]) * inserted[at.step, 0] ** 4 / slack_mm

        def steady(at: Evaluated) -> FloatArray:
            """Left free, the insertion would wait at an obstacle and then leap past it."""
            due = inserted[at.step, 0] * poses[at.site, 0, INSERTION]
            return (at.states[:, INSERTION] - due) * ~at.last / _PACE_MM

        states = poses * np.where(HELD, 1, inserted ** np.where(np.arange(SIZE) == INSERTION, 1, 3))
        warm = self._follow(states.swapaxes(0, 1), np.ones(len(poses)))[0].transpose(2, 0, 1)
        problem = self._problem(punctures, weights, self._aim, self._effort, steady, astray(_LEADING_MM))
        states, warm, _ = ilqr.solve(problem, states[:, None], warm[:, None], _LEADING_ROUNDS, span(progress, 0, 0.3))
        problem = self._problem(punctures, weights, self._aim, self._effort, steady, astray(_GUIDING_MM), self._wall)
        states, _, cost = ilqr.solve(problem, states, warm, _GUIDING_ROUNDS, span(progress, 0.3, 1))
        return states[:, 0], cost[:, 0]

    def _follow(self, steps: FloatArray, stiffness: FloatArray) -> tuple[FloatArray, BoolArray]:
        """Continue each equilibrium (steps, n, D) from the last; a cold start may find another of the rod's several."""
        moments = np.zeros((len(steps) + 2, 3, len(stiffness)))
        stable = np.ones((len(steps) + 1, len(stiffness)), dtype=bool)
        for index, states in enumerate(steps):
            before, last = moments[index : index + 2]
            equilibrium = self.loading(states, stiffness).settle(last + stable[index] * (last - before))
            moments[index + 2] = equilibrium.moment
            stable[index + 1] = equilibrium.converged & (equilibrium.stability > 0)
        return moments[2:], stable[1:]

    @property
    def _scale(self) -> FloatArray:
        return np.array([*[self.rod.current_limit_a] * 6, 30.0, 0.7, 1.0, 1.0])

    @property
    def _upper(self) -> FloatArray:
        limits = [self.rod.length_mm, np.radians(self.entry_tilt_deg), np.inf, np.inf]
        return np.array([*[self.rod.current_limit_a] * 6, *limits])

    def _problem(self, punctures: FloatArray, move_weights: FloatArray, *terms: Term) -> ilqr.Problem:
        horizon = len(move_weights)

        def residuals(states: FloatArray, warm: FloatArray, which: IntArray) -> tuple[FloatArray, FloatArray]:
            flat = states.reshape(-1, SIZE)
            loading = self.loading(flat, np.ones(len(flat)))
            equilibrium = loading.settle(warm.reshape(-1, 3).T)
            site, step = np.repeat(which, horizon), np.arange(len(flat)) % horizon
            shapes = loading.shape(equilibrium.moment)
            at = Evaluated(flat, shapes, equilibrium.stability, punctures[site].T, site, step, step == horizon - 1)
            values = np.where(equilibrium.converged, np.vstack([term(at) for term in terms]), np.nan)
            return values.T.reshape(len(states), horizon, -1), equilibrium.moment.T.reshape(warm.shape)

        lower = np.where(np.arange(SIZE) == INSERTION, 0, -self._upper)
        return ilqr.Problem(residuals, move_weights, lower, self._upper, self._scale, HELD)

    def _aim(self, at: Evaluated) -> FloatArray:
        return self.delivery.aim_residuals(at.punctures + at.shapes.tip, at.shapes.heading) * at.last

    def _wall(self, at: Evaluated) -> FloatArray:
        return self.delivery.wall_residuals(at.punctures, at.shapes, _SWEEP_MM * ~at.last)

    def _way_in(self, at: Evaluated) -> FloatArray:
        """Nothing steers until the first coil set is through the septum, so that far the way must be straight."""
        direction = at.shapes.tangents[:, 0]
        length = np.minimum(self.rod.unsteered_mm + _TURNING_MM, at.states[:, INSERTION])
        straight = Arcs.join([(direction, 0 * direction, length)], direction)
        return self.delivery.wall_residuals(at.punctures, straight, _SWEEP_MM)

    def _effort(self, at: Evaluated) -> FloatArray:
        snapping = _SNAPPING * np.maximum(_LEAST_STABILITY - at.stability, 0)
        return np.vstack([_EFFORT * at.states[:, CURRENTS].T / self.rod.current_limit_a, snapping])
