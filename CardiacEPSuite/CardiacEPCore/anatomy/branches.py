"""Shape-based clipping: cut each vein and the appendage where it flares into the body.

A cut gains the wall that it removes and pays for its own area. Along a tube, the gain grows until the wall flares by
more than asin(1 / AREA_PRICE), so the best cut is the ostium, whatever the tube's width or length. The set of cuts that
gains most without overlap then decides between two veins and their common trunk.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from CardiacEPCore.anatomy.clipping import label_surface
from CardiacEPCore.anatomy.cuts import Cut
from CardiacEPCore.anatomy.openings import Opening
from CardiacEPCore.anatomy.sampling import hemisphere, principal_axes, spread_vertices
from CardiacEPCore.anatomy.sections import Sectioner, Sections
from CardiacEPCore.arrays import BoolArray, FloatArray, IntArray
from CardiacEPCore.geometry.frames import unit
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import Progress, silent

AREA_PRICE = 2.3
STUMP_PRICE, STUMP_WEIGHT = 1.4, 0.2
"""A vein segmented as a mere stump gains nothing at the full price, so it counts a little at a lower one."""
USUAL_BRANCHES, USUAL_BONUS_MM2 = 5, 300.0
"""Four veins and an appendage are expected, so a trunk must be plainly longer than an antrum to count as one."""
WIDE_OSTIUM_MM2 = 420.0
"""Beyond the area of a wide ostium the price rises, or the ends of the body itself would count as tubes."""
WIDTH_PENALTY = 0.008
MIN_GAIN_MM2 = 8.0
STRONG_GAIN_MM2 = 250.0
MIN_WALL_MM2 = 80.0
MIN_OSTIUM_MM2 = 15.0
"""Anything narrower is a bridge where two parts touch."""
MAX_SHARE = 0.35
MIN_REACH_MM = 14.0
CLEARANCE_MM = 0.5
"""The best plane often grazes the wall beside its vein, which another mesh of the same atrium might put beyond it."""
MAX_TRIBUTARY_SHARE, STRAY_PROBES = 0.6, 3
BUMP_PRICE, MIN_BULGE_MM2 = 1.25, 50.0
"""A bump has at least the wall of a dome whose height is half its radius."""
MAX_BUMP_MM2, MAX_BUMP_RADIUS_MM = 550.0, 20.0
NUB_PRICE, NUB_WIDTH_PENALTY, MIN_NUB_MM2 = 1.1, 0.0005, 5.0
"""A nub is the end of a vein that was cut off short. Its price rises with its width, so it is never two veins."""
NUB_AREAS_MM2 = (40.0, 270.0)
SHORT_WALL = 3.2
"""A branch with less wall than this many times its ostium may be two nubs on one antrum."""
MAX_BUMPS, MAX_NUBS = 6, 10
MIN_MATCH = 0.6
COARSE_STEP_MM, FINE_STEP_MM, TILT = 2.0, 0.5, 0.16
DIRECTIONS = 90
PROBES = 900
MAX_CANDIDATES, _BATCH = 4000, 200


def _gain(sections: Sections) -> FloatArray:
    # Between the true area and that of a circle as long, so that a slit along the body's edge is no bargain.
    round_area = sections.perimeter**2 / (4 * np.pi)
    area = (sections.area + round_area) / 2
    wall = sections.wall_area - WIDTH_PENALTY * np.maximum(round_area - WIDE_OSTIUM_MM2, 0) ** 2
    return np.maximum(wall - AREA_PRICE * area, 0) + STUMP_WEIGHT * (wall - STUMP_PRICE * area)


def _worthwhile(sections: Sections, sectioner: Sectioner) -> BoolArray:
    small = (sections.wall_area < MAX_SHARE * sectioner.surface.area) & (sections.area > MIN_OSTIUM_MM2)
    # A flattened body is as narrow as a trunk, but no ostium lies at its centre.
    small &= np.linalg.norm(sections.centre - sectioner.centre, axis=1) > MIN_REACH_MM
    return (_gain(sections) > MIN_GAIN_MM2) & (sections.wall_area > MIN_WALL_MM2) & small


def _bulge(sections: Sections) -> FloatArray:
    compact = (sections.area < MAX_BUMP_MM2) & (sections.radius < MAX_BUMP_RADIUS_MM)
    return (
        (sections.wall_area - BUMP_PRICE * sections.area) * compact * (sections.wall_area < AREA_PRICE * sections.area)
    )


def _nub(sections: Sections) -> FloatArray:
    round_area = sections.perimeter**2 / (4 * np.pi)
    sized = (sections.area > NUB_AREAS_MM2[0]) & (round_area < NUB_AREAS_MM2[1])
    gain = sections.wall_area - NUB_PRICE * sections.area - NUB_WIDTH_PENALTY * round_area**2
    return gain * sized * (sections.wall_area < SHORT_WALL * sections.area)


def _undominated(order: IntArray, holds: BoolArray) -> IntArray:
    """Drop from rows in order of gain each one for which a better one takes nothing that it leaves."""
    kept = order[:0]
    for batch in np.array_split(order, 1 + len(order) // _BATCH):
        rows = np.r_[kept, batch]
        held = holds[rows].astype(np.float32)
        inside = held[len(kept) :] @ held.T == held.sum(axis=1)
        kept = np.r_[kept, batch[~np.tril(inside, len(kept) - 1).any(axis=1)]]
    return kept


def _best_packing(gain: FloatArray, holds: BoolArray) -> IntArray:
    """Return the rows of greatest total gain among which no probe is held twice."""
    order = _undominated(np.argsort(-gain)[:MAX_CANDIDATES], holds)
    # Probes that the same cuts hold make the same constraint.
    packed = np.ascontiguousarray(np.packbits(holds[order].T, axis=1))
    distinct = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True)[1]
    # The last unknown counts the strong cuts, up to the usual number.
    strength = np.minimum(gain[order] / STRONG_GAIN_MM2, 1) ** 2
    rows = sparse.block_array([[sparse.csr_array(holds[order].T[distinct]), None], [-strength[None], np.ones((1, 1))]])
    chosen = milp(
        np.r_[MIN_GAIN_MM2 - gain[order], -USUAL_BONUS_MM2],
        constraints=LinearConstraint(rows, ub=np.r_[np.ones(rows.shape[0] - 1), 0]),
        integrality=np.r_[np.ones(len(order)), 0],
        bounds=Bounds(0, np.r_[np.ones(len(order)), USUAL_BRANCHES]),
        options={"presolve": False},
    )
    return order[chosen.x[:-1] > 0.5]


class BranchSearch:
    """Every way to cut a closed surface, from which its branches are chosen."""

    def __init__(self, closed: Surface, progress: Progress = silent) -> None:
        self._sectioner, self._axes = Sectioner(closed), principal_axes(closed)
        self._probes = spread_vertices(closed, PROBES)
        stacks = []
        for number, stack in enumerate(self._sectioner.stacks(hemisphere(DIRECTIONS) @ self._axes, COARSE_STEP_MM)):
            progress(number / DIRECTIONS, "Finding veins and appendage")
            bulging = (_bulge(stack) > MIN_BULGE_MM2) | (_nub(stack) > MIN_NUB_MM2)
            stacks.append(stack[_worthwhile(stack, self._sectioner) | bulging])
        self._coarse = Sections.joined(stacks)

    def ostia(self) -> list[Opening]:
        """Return the ostia of the tubular branches."""
        return self._choose(lambda sections: _worthwhile(sections, self._sectioner))

    def tributaries(self, trunk: Opening) -> list[Opening]:
        """Return the tubes and stumps that a branch forks into."""
        outside = ~self._removed([trunk])

        def inside(sections: Sections) -> BoolArray:
            allowed = _worthwhile(sections, self._sectioner) & (
                sections.wall_area < MAX_TRIBUTARY_SHARE * trunk.wall_area
            )
            rows = np.flatnonzero(allowed)
            allowed[rows] = self._sectioner.holds(sections[rows], self._probes[outside]).sum(axis=1) <= STRAY_PROBES
            return allowed

        return self._choose(inside)

    def bumps(self, taken: Sequence[Opening]) -> list[Opening]:
        """Return the bulges beside these openings, and the nubs there and on the short ones. They may overlap."""
        parts = label_surface(self._sectioner.surface, [opening.cut for opening in taken])[self._probes]
        short = [
            n for n, o in enumerate(taken, 1) if o.form != "hole" and o.wall_area < SHORT_WALL * o.area and not o.names
        ]
        bumps = self._greatest(_bulge, MIN_BULGE_MM2, parts > 0, MAX_BUMPS)
        nubs = self._greatest(_nub, MIN_NUB_MM2, ~np.isin(parts, [0, *short]), MAX_NUBS)
        # A lone nub on a branch is only that branch's end.
        ends = [on[0] for o in taken if len(on := [nub for nub in nubs if nub.overlaps(o)]) == 1]
        return [*bumps, *(nub for nub in nubs if nub not in ends)]

    def _greatest(
        self, score: Callable[[Sections], FloatArray], least: float, held: BoolArray, count: int
    ) -> list[Opening]:
        """Choose sections greedily, none of which takes a probe that is held already."""
        scores = score(self._coarse)
        found = self._coarse[np.argsort(-scores)[: np.count_nonzero(scores > least)]]
        holds = self._sectioner.holds(found, self._probes)
        free, chosen = holds.any(axis=1) & ~holds[:, held].any(axis=1), list[int]()
        while len(chosen) < count and free.any():
            chosen.append(int(free.argmax()))
            free &= ~holds[:, holds[chosen[-1]]].any(axis=1)
        return [replace(opening, form="bump") for opening in self._openings(found[np.array(chosen, int)])]

    def matching(self, rough: Opening, patch: BoolArray) -> Opening:
        """Return the plane near a rough one that best parts a labelled patch of vertices from the rest."""
        cut, wanted = rough.cut, patch[self._probes]
        found = Sections.joined(self._round(cut.centre, cut.normal, cut.radius_mm))
        holds = self._sectioner.holds(found, self._probes)
        dice = 2 * (holds & wanted).sum(axis=1) / np.maximum(holds.sum(axis=1) + wanted.sum(), 1)
        if dice.max(initial=0) < MIN_MATCH:
            return rough
        # The probes are few, so many planes tie. The nearest to the label's own rim wins.
        score = dice - 0.01 * np.linalg.norm(found.centre - cut.centre, axis=1)
        return replace(self._openings(found[score.argmax()[None]])[0], form="tube")

    def _round(self, centre: FloatArray, normal: FloatArray, radius: float) -> list[Sections]:
        """Return finely spaced sections about a disc, at several tilts."""
        axes = self._axes
        tilts = TILT * np.vstack([np.zeros(3), axes, -axes, hemisphere(6) @ axes, -hemisphere(6) @ axes])
        near = np.linalg.norm(self._sectioner.surface.face_centres - centre, axis=1) < radius + 6
        return list(self._sectioner.stacks(unit(normal + tilts), FINE_STEP_MM, near))

    def _removed(self, openings: Sequence[Opening]) -> BoolArray:
        return label_surface(self._sectioner.surface, [opening.cut for opening in openings])[self._probes] > 0

    def _choose(self, allowed: Callable[[Sections], BoolArray]) -> list[Opening]:
        """Pack the coarse cuts, and then finer ones round those."""
        rough = self._pack(self._coarse[allowed(self._coarse)])
        stacks = [rough]
        for centre, normal, radius in zip(rough.centre, rough.normal, rough.radius, strict=True):
            stacks += self._round(centre, normal, radius)
        fine = Sections.joined(stacks)
        return self._openings(self._pack(fine[allowed(fine)]))

    def _pack(self, candidates: Sections) -> Sections:
        holds = self._sectioner.holds(candidates, self._probes)
        seen = np.flatnonzero(holds.any(axis=1))
        candidates = candidates[seen]
        return candidates[_best_packing(_gain(candidates), holds[seen])] if len(seen) else candidates

    def _openings(self, best: Sections) -> list[Opening]:
        holds = self._sectioner.holds(best, self._probes)
        return [
            Opening(
                Cut("", centre + CLEARANCE_MM * normal, normal, float(radius) + 1),
                "tube" if wall > AREA_PRICE * area else "stump",
                area,
                wall,
                probes=frozenset(np.flatnonzero(held).tolist()),
            )
            for centre, normal, radius, area, wall, held in zip(
                best.centre, best.normal, best.radius, best.area, best.wall_area, holds, strict=True
            )
        ]
