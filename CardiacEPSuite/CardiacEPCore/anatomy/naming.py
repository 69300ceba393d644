"""Name a chamber's openings by a likelihood that is summed over every pose of the usual layout.

The sum gives each name a probability, and the layout as a whole an evidence: the log odds that the openings come from
such a chamber and not from chance. Every term has heavy tails, so one odd vein does not outweigh the rest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import logsumexp

from CardiacEPCore.anatomy.chambers import Layout
from CardiacEPCore.anatomy.openings import Body, Opening
from CardiacEPCore.arrays import BoolArray, FloatArray, IntArray
from CardiacEPCore.geometry.frames import unit

ROTATIONS, KEPT_POSES = 12_000, 500
MAX_OPENINGS = 26
DIRECTION_DEG, NORMAL_DEG, BEARING_DEG, LANDMARK_DEG = 11.0, 18.0, 25.0, 20.0
FORM = {"tube": 9.0, "hole": 8.0, "stump": 6.0, "bump": 2.5}
"""The log odds that an opening of this form, in exactly its usual place, is the part and not chance."""
AS_VALVE = {"tube": -6.0, "hole": 0.0, "stump": -6.0, "bump": -np.inf}
LARGEST_HOLE_AS_VALVE, MAX_VALVE_WALL = 3.0, 4.0
FORKED, SHORT_TRUNK, SHORT_TRUNK_WALL = 5.0, -2.5, 3.2
"""A trunk is likelier if it is seen to divide, and less likely if it has under this many times its ostium in wall."""
NUB_MM2, NUB_SLOPE, NUB_RATIO = 270.0, 5.0, 1.3
"""A bump this narrow is likelier a part the more wall it has for its ostium."""
UNNAMED_MM2, MAX_UNNAMED = 1000.0, 6.0
LABELLED = 20.0
TRUE_FRAME_SHARE, POSE_DEG, MIRRORED = 0.9, 14.0, -4.0
"""Most stated frames are true, and the atrium then lies within about this angle of its usual pose."""
_NEGLIGIBLE = 12.0
_NONE = 2
"""Under a pose, a part takes its best opening (0), its second best (1), or none."""


@dataclass(frozen=True, eq=False)
class Naming:
    layout: Layout
    openings: Mapping[str, Opening] = field(default_factory=dict)
    axes: FloatArray = field(default_factory=lambda: np.eye(3))
    """The patient's right, anterior and superior as rows."""
    evidence: float = -np.inf
    probabilities: Mapping[str, float] = field(default_factory=dict)
    """For each name given, the probability that its opening has no other name and the name no other opening."""
    fits: Mapping[str, float] = field(default_factory=dict)
    """For each name given, the log likelihood of its opening's place and normal: zero at best."""


def name_openings(
    openings: Sequence[Opening],
    body: Body,
    layout: Layout,
    stated_axes: FloatArray | None = None,
    landmarks: Sequence[tuple[FloatArray, FloatArray]] = (),
    frame_share: float = TRUE_FRAME_SHARE,
) -> Naming:
    """Return the likeliest names. `landmarks` are points outside the chamber, each with its usual direction.

    `frame_share` is the chance that the stated frame is true. At zero, neither it nor its handedness counts.
    """
    items = sorted((o for o in openings if o.form != "flat"), key=lambda o: (o.form == "bump", -o.wall_area - o.area))
    items, names = items[:MAX_OPENINGS], list(layout.parts)
    poses = _poses() @ body.axes.astype(np.float32)
    of_pose = _pose_prior(poses, stated_axes, frame_share) + _body_fit(poses, body, layout)
    for point, usual in landmarks:
        of_pose += _agreement(poses @ body.directions(point) @ unit(usual), LANDMARK_DEG)

    fits = _fits(poses, items, body, layout)
    # Two spare columns, so that there is always a best and a second best.
    odds = np.pad(_odds(items, body, layout), ((0, 0), (0, 2)), constant_values=-np.inf).astype(np.float32)
    missing = np.array([part.missing for part in layout.parts.values()])
    best = np.maximum((fits + odds[:, :-2].T[:, None]).max(axis=0, initial=-np.inf), missing)
    kept = np.argsort(-(of_pose + _best_total(best, layout)))[:KEPT_POSES]
    poses, fits = poses[kept], fits[:, kept].transpose(1, 2, 0)

    rows, pose, scores = _assignments(
        np.pad(fits, ((0, 0), (0, 0), (0, 2))) + odds, of_pose[kept], poses, items, layout
    )
    evidence = float(logsumexp(scores))
    weights = np.exp(scores - evidence)
    _, first, same = np.unique((rows + 1) @ (MAX_OPENINGS + 1) ** np.arange(len(names)), True, True)
    winner = np.bincount(same, weights).argmax()
    chosen, share = rows[first[winner]], weights * (same == winner)
    left, _, right = np.linalg.svd(
        np.tensordot(share * _like(poses[pose], poses[pose[share.argmax()]]), poses[pose], 1)
    )
    named = {name: (slot, chosen[slot]) for slot, name in enumerate(names) if chosen[slot] >= 0}
    # That mirror images are rare helps to choose the names, but a flipped header makes no shape less of an atrium.
    handedness = np.linalg.det(poses) * (1 if stated_axes is None else np.linalg.det(stated_axes))
    mirrored = float(weights[handedness[pose] < 0].sum()) if frame_share else 0.0
    return Naming(
        layout,
        {name: items[index] for name, (_, index) in named.items()},
        left @ right,
        evidence - sum(map(_if_unnamed, items)) - MIRRORED * mirrored,
        {name: float(weights[_agrees(rows, slot, index, items)].sum()) for name, (slot, index) in named.items()},
        {name: float(np.average(fits[pose, slot, index], weights=share)) for name, (slot, index) in named.items()},
    )


@cache
def _poses() -> FloatArray:
    """Return evenly spread rotations, by a super-Fibonacci spiral (Alexa, 2022), and then their mirror images."""
    step = np.arange(ROTATIONS) + 0.5
    inner, outer = np.sqrt(step / ROTATIONS), np.sqrt(1 - step / ROTATIONS)
    alpha, beta = 2 * np.pi * step / np.sqrt(2), 2 * np.pi * step / 1.533751168755204
    turns = np.column_stack([inner * np.sin(alpha), inner * np.cos(alpha), outer * np.sin(beta), outer * np.cos(beta)])
    rotations = Rotation.from_quat(turns).as_matrix().astype(np.float32)
    return np.concatenate([rotations, -rotations])


def _like(poses: FloatArray, pose: FloatArray) -> FloatArray:
    """Flag the poses within 45° of one, so that a mean does not mix it with its mirror image."""
    return np.einsum("pij,ij->p", poses, pose) > 1 + np.sqrt(2)


def _agreement(cosine: FloatArray, spread_deg: float | FloatArray) -> FloatArray:
    """Return the log likelihood of an angle, by Student's t on its chord."""
    return -3 * np.log1p((1 - cosine) * (0.5 / np.radians(spread_deg) ** 2).astype(np.float32))


def _pose_prior(poses: FloatArray, stated_axes: FloatArray | None, frame_share: float) -> FloatArray:
    """Return each pose's log probability. The stated frame is evidence, which the anatomy can outweigh."""
    if not frame_share:
        return np.full(len(poses), -np.log(len(poses)))
    axes = np.eye(3) if stated_axes is None else stated_axes
    handedness = np.linalg.det(poses[0]) * np.linalg.det(axes) * np.repeat([1, -1], ROTATIONS)
    anywhere = np.where(handedness > 0, 1, np.exp(MIRRORED))
    if stated_axes is None:
        return np.log(anywhere / anywhere.sum())
    angle = np.degrees(np.arccos(np.clip((np.einsum("pij,ij->p", poses, axes) - 1) / 2, -1, 1)))
    near = (handedness > 0) * (1 + angle**2 / (8 * POSE_DEG**2)) ** -5.5
    return np.log(frame_share * near / near.sum() + (1 - frame_share) * anywhere / anywhere.sum())


def _body_fit(poses: FloatArray, body: Body, layout: Layout) -> FloatArray:
    """Between the spine and the aorta, the left atrium is thinnest from back to front. The right one is tall."""
    usual = np.array(layout.stretch)
    own = (body.axes.T * body.stretch) @ body.axes
    shared = np.einsum("pij,pij->p", (poses.reshape(-1, 3) @ own).reshape(-1, 3, 3), usual @ poses)
    return -5.5 * np.log1p((np.sum(own**2) + np.sum(usual**2) - 2 * shared) / 0.1)


def _fits(poses: FloatArray, items: Sequence[Opening], body: Body, layout: Layout) -> FloatArray:
    """Return (openings, poses, parts): how well each opening's direction and normal suit each part."""
    parts = layout.parts.values()
    spread = np.array([part.spread for part in parts])
    centres = np.reshape([item.cut.centre for item in items], (-1, 3))
    normals = np.reshape([item.cut.normal for item in items], (-1, 3))

    def fit(found: FloatArray, usual: FloatArray, spread_deg: float) -> FloatArray:
        turned = (unit(usual).astype(np.float32) @ poses).reshape(-1, 3)
        cosine = (found.astype(np.float32) @ turned.T).reshape(len(items), len(poses), len(parts))
        return _agreement(cosine, spread_deg * spread) - (2 * np.log(spread)).astype(np.float32)

    by_direction = fit(body.directions(centres), np.array([part.direction for part in parts], float), DIRECTION_DEG)
    return by_direction + fit(normals, np.array([part.normal for part in parts], float), NORMAL_DEG)


def _odds(items: Sequence[Opening], body: Body, layout: Layout) -> FloatArray:
    """Return (parts, openings): the log odds of each name by the opening's form, size and label, whatever the pose."""
    odds = np.empty((len(layout.parts), len(items)))
    largest = max((item for item in items if item.form == "hole"), key=lambda item: item.area, default=None)
    for (row, (name, part)), (column, item) in product(enumerate(layout.parts.items()), enumerate(items)):
        value = FORM[item.form] + part.odds - 2.5 * np.log1p(np.log(item.area / (body.size * part.area_mm2)) ** 2)
        if item.form == "bump" and item.area < NUB_MM2:
            value += np.clip(NUB_SLOPE * (item.wall_area / item.area - NUB_RATIO), -1.5, 3.0)
        value += _if_unnamed(item)
        if name == layout.valve:
            value += AS_VALVE[item.form] + LARGEST_HOLE_AS_VALVE * (item is largest)
            # A valve is a tube only where a little of the ventricle's inflow was segmented too.
            value -= np.inf if item.wall_area > MAX_VALVE_WALL * item.area else 0
        if name in layout.trunks:
            value += layout.trunks[name][2] + FORKED * item.forked if item.form != "bump" else -np.inf
            value += SHORT_TRUNK * (item.form != "hole" and item.wall_area < SHORT_TRUNK_WALL * item.area)
        if item.names:
            value = value + LABELLED * (len(item.names) == 1) if name in item.names else -np.inf
        odds[row, column] = value
    return odds


def _if_unnamed(item: Opening) -> float:
    """Return what it costs to leave a tube without a name: small ones are common, and large ones are not."""
    return min(item.wall_area / UNNAMED_MM2, MAX_UNNAMED) * (item.form == "tube")


def _best_total(best: FloatArray, layout: Layout) -> FloatArray:
    """Return each pose's score if every part had its best opening: a bound that shortlists the poses."""
    column = dict(zip(layout.parts, best.T, strict=True))
    total = best.sum(axis=1)
    for trunk, (upper, lower, _) in layout.trunks.items():
        pair = column[upper] + column[lower]
        total += np.maximum(pair, np.where(column[trunk] > 0, column[trunk], -np.inf)) - pair - column[trunk]
    return total


@cache
def _patterns(layout: Layout) -> tuple[IntArray, FloatArray]:
    """Return every combination of the parts' choices in which no trunk has its veins too, and what its gaps cost."""
    names = list(layout.parts)
    patterns = np.array(list(product(range(_NONE + 1), repeat=len(names))))
    lacking, allowed = patterns == _NONE, np.ones(len(patterns), bool)
    for trunk, (upper, lower, _) in layout.trunks.items():
        has_trunk, pair = patterns[:, names.index(trunk)] != _NONE, [names.index(upper), names.index(lower)]
        allowed &= ~has_trunk | lacking[:, pair].all(axis=1)
        lacking[:, pair] &= ~has_trunk[:, None]
    return patterns[allowed], lacking[allowed] @ np.array([part.missing for part in layout.parts.values()])


def _assignments(
    scores: FloatArray, of_pose: FloatArray, poses: FloatArray, items: Sequence[Opening], layout: Layout
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return those worth counting: each one's opening per part or -1, its pose, and its log probability."""
    names, (patterns, gaps) = list(layout.parts), _patterns(layout)
    top = np.argsort(-scores, axis=2)[..., :_NONE]
    values = np.pad(np.maximum(np.take_along_axis(scores, top, axis=2), -1e4), ((0, 0), (0, 0), (0, 1)))
    choices = np.pad(np.minimum(top, len(items)), ((0, 0), (0, 0), (0, 1)), constant_values=-1)
    total = of_pose[:, None] + gaps
    bits = np.where(choices >= 0, 1 << np.maximum(choices, 0), 0).astype(np.int32)
    blocks = np.r_[_overlaps(items) @ (1 << np.arange(len(items))), 0, 0].astype(np.int32)[choices]
    taken = np.zeros(total.shape, np.int32)
    for slot, pattern in enumerate(patterns.T):
        total += values[:, slot, pattern]
        total[taken & blocks[:, slot, pattern] > 0] = -np.inf
        taken |= bits[:, slot, pattern]

    centres = np.vstack([*(item.cut.centre for item in items), np.zeros((1, 3))])
    for pair in layout.neighbours:
        a, b = map(names.index, pair)
        usual = unit(np.subtract(*(unit(np.array(layout.parts[name].direction, float)) for name in pair))) @ poses
        found = unit(centres[choices[:, a, :, None]] - centres[choices[:, b, None, :]])
        bearing = 1 + _agreement(np.einsum("pabx,px->pab", found, usual), BEARING_DEG)
        bearing[:, _NONE] = bearing[:, :, _NONE] = 0
        total += bearing[:, patterns[:, a], patterns[:, b]]
    pose, pattern = np.nonzero(total > total.max() - _NEGLIGIBLE)
    return choices[pose[:, None], np.arange(len(names)), patterns[pattern]], pose, total[pose, pattern]


def _overlaps(items: Sequence[Opening]) -> BoolArray:
    return np.reshape([first.overlaps(second) for first in items for second in items], (len(items),) * 2).astype(bool)


def _agrees(rows: IntArray, slot: int, index: int, items: Sequence[Opening]) -> BoolArray:
    """Flag the assignments that give this name to the same piece of wall, and no other name to it.

    A mere bump may also go without any name.
    """
    here = np.r_[_overlaps(items)[index], False][rows]
    unnamed = (rows[:, slot] < 0) & (items[index].form == "bump")
    return (here[:, slot] | unnamed) & ~np.delete(here, slot, axis=1).any(axis=1)
