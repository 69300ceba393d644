"""From a search over the fossa to a plan that has been replayed and judged."""

from dataclasses import dataclass

import numpy as np

from CardiacEPCore.arrays import BoolArray, FloatArray
from CardiacEPCore.geometry.frames import unit
from CardiacEPCore.progress import Progress, in_worker, silent, span, steps
from LAAOPlannerLib.appendage.directions import angle_deg
from LAAOPlannerLib.catheter import ilqr
from LAAOPlannerLib.catheter.arcs import Arcs
from LAAOPlannerLib.catheter.delivery import (
    SEPTAL_MM,
    TIP_TOLERANCE_MM,
    Delivery,
    Motion,
    Steering,
)
from LAAOPlannerLib.catheter.paper import PaperSteering
from LAAOPlannerLib.catheter.poses import PoseSearch, poses_alone
from LAAOPlannerLib.catheter.search import search
from LAAOPlannerLib.settings import COAXIAL_DEG

PUNCTURE_ERROR_MM = 2.0
STIFFNESS_ERROR = 0.1
_STIFFNESSES = np.array([1, 1 - STIFFNESS_ERROR, 1 + STIFFNESS_ERROR])
_POINTS_CHECKED = 120
_BATCH_ENDS = [1, 5]  # of the sites, by cost, that are given a trajectory before the rest


@dataclass(frozen=True, eq=False)
class Path:
    """One replayed trajectory."""

    site: FloatArray  # mm anterior and superior of the fossa's centre
    puncture: FloatArray
    cost: float
    states: FloatArray
    controls: FloatArray  # (steps, C)
    shapes: Arcs  # one per step, from the puncture
    clearances_mm: FloatArray  # per step, from the catheter's axis to the wall; infinite while it is within the septum
    tip_error_mm: float
    misalignment_deg: float
    reasons: tuple[str, ...]  # why it does not reach the target

    @property
    def reachable(self) -> bool:
        return not self.reasons

    @property
    def clearance_mm(self) -> float:
        return float(self.clearances_mm.min())

    @property
    def insertions_mm(self) -> FloatArray:
        return self.shapes.lengths.sum(axis=0)

    @property
    def entry(self) -> FloatArray:
        """The catheter's direction at the puncture."""
        return self.shapes.tangents[:, 0, 0]

    def curves(self, spacing_mm: float = 0.5) -> FloatArray:
        """Return the catheter (steps, m, 3) from puncture to tip, its points at most `spacing_mm` apart."""
        count = int(self.insertions_mm.max() / spacing_mm) + 2
        return self.puncture + self.shapes.points(np.outer(np.linspace(0, 1, count), self.insertions_mm)).T


@dataclass(frozen=True)
class Sensitivity:
    """The farthest that the tip strays from its planned place when the same controls meet an error."""

    puncture_mm: float
    stiffness_mm: float
    both_mm: float
    clearance_mm: float  # the least under both errors


@dataclass(frozen=True, eq=False)
class Samples:
    """The sites tried, in order, and the best final pose from each."""

    sites: FloatArray
    costs: FloatArray
    tip_errors_mm: FloatArray
    misalignments_deg: FloatArray
    on_target: BoolArray  # within the limits of tip and angle, and clear of the wall


@dataclass(frozen=True, eq=False)
class Plan:
    path: Path
    sensitivity: Sensitivity
    samples: Samples


@in_worker
def plan(steering: Steering, iterations: int, progress: Progress = silent) -> Plan:
    """Search the fossa for the best puncture site.

    A final pose is far cheaper than a trajectory, so the search compares poses. Trajectories are then worked out from
    the best sites on, until one holds on replay with room to spare.
    """
    as_in_paper = isinstance(steering, PaperSteering)
    posing = PoseSearch(steering, sharing=not as_in_paper)
    sites, costs = search(steering.delivery.fossa, posing.costs, iterations, as_in_paper, span(progress, 0, 0.5))
    poses, tried = posing.poses, []
    samples = _samples(steering, sites, poses)
    batches = [np.array([-1])] if as_in_paper else np.split(np.lexsort((costs, ~samples.on_target)), _BATCH_ENDS)
    for batch, share in steps(batches, span(progress, 0.5, 1), "Planning the way in"):
        tried += _trajectories(steering, sites[batch], poses.take(batch), share)
        path, variants = min(tried, key=lambda found: _rank(found[0], steering.delivery))
        if _rank(path, steering.delivery)[0] == 0:
            break
    return Plan(path, _sensitivity(steering, path, variants), samples)


@in_worker
def plan_from(steering: Steering, site: FloatArray, progress: Progress = silent) -> Plan:
    """Plan from one site, which is drawn towards the fossa's centre if it lies too near the rim."""
    sites = steering.delivery.fossa.within(site)[None]
    poses = poses_alone(steering, steering.delivery.fossa.punctures(sites), span(progress, 0, 0.6))
    [(path, variants)] = _trajectories(steering, sites, poses, span(progress, 0.6, 1))
    return Plan(path, _sensitivity(steering, path, variants), _samples(steering, sites, poses))


def _samples(steering: Steering, sites: FloatArray, poses: ilqr.Ranked) -> Samples:
    delivery, shapes = steering.delivery, steering.shapes(poses)
    punctures = delivery.fossa.punctures(sites)
    errors = np.linalg.norm(punctures + shapes.tip.T - delivery.target, axis=1)
    angles = angle_deg(shapes.heading, delivery.axis[:, None])
    clear = delivery.chamber.distance(punctures[:, None] + _free_points(shapes)).min(axis=1) >= delivery.radius_mm
    on_target = clear & (errors <= TIP_TOLERANCE_MM) & (angles <= COAXIAL_DEG)
    return Samples(sites, poses.costs[:, 0], errors, angles, on_target)


def _trajectories(
    steering: Steering, sites: FloatArray, poses: ilqr.Ranked, progress: Progress
) -> list[tuple[Path, list[Arcs]]]:
    """Return each site's judged trajectory, and its shapes with each error of stiffness."""
    states, costs = steering.approach(steering.delivery.fossa.punctures(sites), poses, span(progress, 0, 0.7))
    progress(0.7, "Replaying the plans")
    count, found = len(sites), []
    motion = steering.replay(np.tile(states, (len(_STIFFNESSES), 1, 1)), np.repeat(_STIFFNESSES, count))
    for row, sample in enumerate(zip(sites, states, costs, strict=True)):
        progress(0.9 + 0.1 * row / count, "Checking the plans")
        variants = [motion.shapes_of(each) for each in range(row, len(motion.stable), count)]
        found.append((_judge(steering, motion, row, *sample), variants))
    return found


def _rank(path: Path, delivery: Delivery) -> tuple[int, float]:
    """Order plans: those with room to spare, those that graze the wall, and then the nearest misses."""
    if path.reachable:
        return int(path.clearance_mm < delivery.radius_mm + delivery.spare_mm), path.cost
    return 2, max(path.tip_error_mm / TIP_TOLERANCE_MM, 1) + max(path.misalignment_deg / COAXIAL_DEG, 1)


def _free_points(shapes: Arcs) -> FloatArray:
    """Return (n, m, 3) points of each shape from the end of the septum to the tip."""
    free_mm = np.maximum(shapes.lengths.sum(axis=0) - SEPTAL_MM, 0)
    return shapes.points(SEPTAL_MM + np.outer(np.linspace(0, 1, _POINTS_CHECKED), free_mm)).T


def _beyond_septum(shapes: Arcs) -> FloatArray:
    """Return the points (steps that pass the septum, m, 3) that must be clear of the wall."""
    return _free_points(shapes)[shapes.lengths.sum(axis=0) > SEPTAL_MM]


def _judge(steering: Steering, motion: Motion, row: int, site: FloatArray, states: FloatArray, cost: float) -> Path:
    delivery, radius = steering.delivery, steering.delivery.radius_mm
    [puncture], shapes = delivery.fossa.punctures(site[None]), motion.shapes_of(row)
    insertions = shapes.lengths.sum(axis=0)
    clearances = np.full(len(insertions), np.inf)
    if (insertions > SEPTAL_MM).any():
        clearances[insertions > SEPTAL_MM] = delivery.chamber.clearances(puncture + _beyond_septum(shapes), radius)

    reasons = steering.faults(states)
    count = len(insertions)
    for failed, event in ((clearances < radius, "meets the wall"), (~motion.stable[row], "snaps to another shape")):
        if failed[:count].any():
            reasons.append(f"the catheter {event} at {insertions[failed.argmax()]:.0f} mm of insertion")
            # What follows cannot happen, so the plan ends here. The paper's plans are shown whole, for comparison.
            count = count if isinstance(steering, PaperSteering) else int(failed.argmax())
    shapes = shapes.take(np.s_[:count])
    tip_error = float(np.linalg.norm(puncture + shapes.tip[:, -1] - delivery.target))
    misalignment = float(angle_deg(shapes.heading[:, -1], delivery.axis))
    if tip_error > TIP_TOLERANCE_MM:
        reasons.append(f"the tip ends {tip_error:.2f} mm from the target, and the limit is {TIP_TOLERANCE_MM:g} mm")
    if misalignment > COAXIAL_DEG:
        reasons.append(f"the tip ends {misalignment:.1f}° off the appendage's axis, and the limit is {COAXIAL_DEG:g}°")
    if reasons:
        reasons = _cramped_target(delivery) + reasons
    controls = motion.controls[row, :count]
    return Path(
        site, puncture, float(cost), states, controls, shapes, clearances[:count], tip_error, misalignment, (*reasons,)
    )


def _cramped_target(delivery: Delivery) -> list[str]:
    room = delivery.room_mm
    if room >= delivery.radius_mm:
        return []
    where = f"{-room:.1f} mm outside the appendage" if room < 0 else f"only {room:.1f} mm from the wall"
    return [f"the target lies {where} (lessen the depth, or move the appendage landmark)"]


def _sensitivity(steering: Steering, path: Path, stiffnesses: list[Arcs]) -> Sensitivity:
    """The entry direction stays, so a puncture error shifts the whole motion."""
    delivery = steering.delivery
    angles = np.arange(8) * np.pi / 4
    around = PUNCTURE_ERROR_MM * np.column_stack([np.cos(angles), np.sin(angles)])
    shifts = PUNCTURE_ERROR_MM * unit(delivery.fossa.punctures(path.site + around) - path.puncture)
    variants = [shapes.take(np.s_[: len(path.controls)]) for shapes in stiffnesses]
    strays = np.array([shapes.tip[:, -1] for shapes in variants]) - variants[0].tip[:, -1]
    swept = path.puncture + np.concatenate([_beyond_septum(shapes.take(np.s_[::-4]))[:, ::-4] for shapes in variants])
    return Sensitivity(
        float(np.linalg.norm(shifts, axis=1).max()),
        float(np.linalg.norm(strays, axis=1).max()),
        float(np.linalg.norm(strays[:, None] + shifts, axis=2).max()),
        float(delivery.chamber.distance(swept + shifts[:, None, None]).min(initial=np.inf)),
    )
