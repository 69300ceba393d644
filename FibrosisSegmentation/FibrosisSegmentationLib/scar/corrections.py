"""The user's corrections: read from the segments, and carried to another threshold, other cuts or another run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from CardiacEPCore.anatomy import Cut
from CardiacEPCore.arrays import AnyArray, BoolArray, FloatArray, IntArray
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.progress import in_worker
from FibrosisSegmentationLib.evaluation.structures import CLIPPED_ENHANCEMENT, EXCLUDED, FIBROSIS, WALL
from FibrosisSegmentationLib.scar.burden import BODY, CURVE_THRESHOLDS, ERASED, WallMap, percent_above
from FibrosisSegmentationLib.scar.detection import Measurement
from FibrosisSegmentationLib.wall.voxels import part_names, shared_voxels

CARRY_MM = 3.0
"""A correction goes to the new wall's voxels within this distance of it."""

_GONE = -2


def segment_names(cuts: Sequence[Cut]) -> list[str]:
    return part_names(cuts, (WALL, FIBROSIS, CLIPPED_ENHANCEMENT, EXCLUDED))


@dataclass(frozen=True, eq=False)
class State:
    """A measurement as the user has corrected it."""

    measurement: Measurement
    map: WallMap
    threshold: float | None
    wall_given: bool
    remembered: BoolArray
    """Voxels that were corrected at another threshold, and may agree with the method at this one."""

    @property
    def by_hand(self) -> BoolArray:
        """The voxels whose fibrosis the user has decided."""
        return self.remembered | (self.map.enhanced != self.measurement.flagged(self.threshold))

    @property
    def parts_by_cuts(self) -> IntArray:
        return self.map.wall.parts(() if self.wall_given else self.map.cuts)

    @property
    def corrections(self) -> BoolArray:
        """The voxels that the user has changed in any way."""
        found = self.map
        changed = (found.parts != self.parts_by_cuts) | (found.excluded != self.measurement.excluded)
        return changed | self.by_hand | self.measurement.painted

    @property
    def corrected(self) -> bool:
        return bool(self.corrections.any())

    @property
    def is_clipped(self) -> bool:
        """Whether the mitral valve is out of the wall. It is bright in everyone, so without that there is no burden."""
        return self.wall_given or any(cut.kind == "valve" for cut in self.map.used_cuts)

    def curve(self) -> dict[str, FloatArray]:
        """Return the columns of the burden against the threshold, with the noise floor at each."""
        return {
            "threshold": CURVE_THRESHOLDS,
            ("" if self.is_clipped else "unclipped_") + "burden_percent": self.map.burden_at(),
            "noise_floor_percent": percent_above(self.measurement.sham_ratio),
        }

    def at_threshold(self, threshold: float) -> "State":
        by_hand = self.by_hand
        enhanced = np.where(by_hand, self.map.enhanced, self.measurement.flagged(threshold))
        return replace(self, map=replace(self.map, enhanced=enhanced), threshold=threshold, remembered=by_hand)

    def with_cuts(self, cuts: tuple[Cut, ...]) -> "State":
        """Clip by other cuts. Wall that the user erased, or gave to a part that still exists, stays as it is."""
        moved = replace(self, map=replace(self.map, cuts=cuts))
        renumber = _renumbering(self.map.cuts, cuts)
        parts, after = renumber[self.map.parts], moved.parts_by_cuts
        follows = (parts != ERASED) & ((renumber[self.parts_by_cuts] != after) | (parts == _GONE))
        return replace(moved, map=replace(moved.map, parts=np.where(follows, after, parts)))


def _renumbering(old: Sequence[Cut], new: Sequence[Cut]) -> IntArray:
    """Return the new number of each old part. The last entry keeps `ERASED`."""
    names = [WALL, *segment_names(new)]
    return np.array([*(names.index(name) if name in names else _GONE for name in (WALL, *segment_names(old))), ERASED])


@in_worker
def uncorrected(
    measured: Measurement, cuts: tuple[Cut, ...], threshold: float | None, dense_threshold: float, *, wall_given: bool
) -> State:
    wall, enhanced = measured.wall, measured.flagged(threshold)
    parts = wall.parts(() if wall_given else cuts)
    found = WallMap(wall, measured.ratio, enhanced, parts, cuts, measured.excluded, measured.by_area, dense_threshold)
    return State(measured, found, threshold, wall_given, np.zeros(len(parts), bool))


@lru_cache(maxsize=1)
def _widened(measured: Measurement, added: bytes) -> Measurement:
    return measured.widened(np.frombuffer(added, np.int64))


def _with_wall(state: State, voxels: IntArray) -> State:
    """Return an uncorrected state whose wall also holds these voxels."""
    added = voxels[~state.map.wall.mask.array.flat[voxels]]
    if not len(added):
        return state
    measured, found = _widened(state.measurement, added.astype(np.int64).tobytes()), state.map
    return uncorrected(measured, found.cuts, state.threshold, found.dense_threshold, wall_given=state.wall_given)


@in_worker
def read_corrections(automatic: State, segments: Mapping[str, IntArray], remembered: IntArray) -> State:
    """Return the state that edited segments show. They, and `remembered`, are flat indices on the wall's grid."""
    state = _with_wall(automatic, segments[WALL])
    voxels = state.map.wall.voxels

    def inside(name: str) -> BoolArray:
        return np.isin(voxels, segments.get(name, voxels[:0]), kind="table")

    parts = np.full(len(voxels), ERASED)
    for number, name in reversed(list(enumerate([WALL, *segment_names(state.map.cuts)]))):
        parts[inside(name)] = number
    fibrosis, excluded = inside(FIBROSIS), inside(EXCLUDED)
    # By default, painting in the Segment Editor takes those voxels out of every other segment.
    parts = np.where((parts == ERASED) & (fibrosis | excluded), state.map.parts, parts)
    found = replace(state.map, enhanced=fibrosis | inside(CLIPPED_ENHANCEMENT), parts=parts, excluded=excluded)
    return replace(state, map=found, remembered=np.isin(voxels, remembered))


@in_worker
def carry_corrections(old: State, new: State, old_grid: Volume) -> State:
    """Repeat the corrections of an earlier run on an uncorrected state of the same scan.

    `old_grid` is the earlier wall's grid in the new state's coordinates.
    """
    before = old.map
    painted = old_grid.like(before.wall.paint(old.measurement.painted).array)
    new = _with_wall(new, shared_voxels(painted, new.map.wall.mask))
    points = old_grid.positions(np.argwhere(before.wall.mask.array))
    distance, source = KDTree(points).query(new.map.wall.points)

    def carried(changed: BoolArray, theirs: AnyArray, own: AnyArray) -> AnyArray:
        return np.where((distance <= CARRY_MM) & changed[source], theirs[source], own)

    parts = _renumbering(before.cuts, new.map.cuts)[before.parts]
    found = replace(
        new.map,
        enhanced=carried(old.by_hand, before.enhanced, new.map.enhanced),
        parts=carried((before.parts != old.parts_by_cuts) & (parts != _GONE), parts, new.map.parts),
        excluded=carried(before.excluded != old.measurement.excluded, before.excluded, new.map.excluded),
    )
    return replace(new, map=found, remembered=carried(old.by_hand, old.by_hand, new.remembered))


def uncarried_percent(old: State, new: State, old_grid: Volume) -> float:
    """Return the share of an earlier run's corrections from which the new wall lies too far to take them over."""
    points = old_grid.positions(np.argwhere(old.map.wall.mask.array))[old.corrections]
    return 100 * float(np.mean(KDTree(new.map.wall.points).query(points)[0] > CARRY_MM)) if len(points) else 0.0


@in_worker
def segments_of(found: WallMap) -> dict[str, Volume]:
    """Enhancement that does not count has a segment of its own, so that corrections outlast moving a cut."""
    chosen = {WALL: found.parts == BODY, FIBROSIS: found.fibrosis}
    for number, name in enumerate(segment_names(found.cuts), 1):
        if (part := found.parts == number).any():
            chosen[name] = part
    chosen[CLIPPED_ENHANCEMENT] = found.enhanced & ~found.body
    return {name: found.wall.paint(voxels) for name, voxels in chosen.items()}
