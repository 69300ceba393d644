"""The verdict on a naming: which chamber it is, which names are in doubt, and why."""

from collections.abc import Sequence

import numpy as np

from CardiacEPCore.anatomy.chambers import LEFT
from CardiacEPCore.anatomy.cuts import APPENDAGE, EXTRA_VEIN, VALVE, VEINS
from CardiacEPCore.anatomy.lobes import second_lobe
from CardiacEPCore.anatomy.naming import Naming
from CardiacEPCore.anatomy.openings import Opening
from CardiacEPCore.anatomy.survey import Survey
from CardiacEPCore.anatomy.verdict import ROUNDED_VALVE, Verdict
from CardiacEPCore.arrays import FloatArray

MIN_BODY_ML, MAX_BODY_ML = 18.0, 450.0
MIN_LARGEST_PIECE = 0.75
MAX_ELONGATION, ODD_ELONGATION = 0.68, 0.58
"""The logarithm of a body's length over its width."""
MIN_LOBE_MM, MAX_WAIST = 13.0, 0.78
"""A second pool this deep, behind a waist of under this share of its depth, is another chamber."""
MAX_MISFIT, ODD_MISFIT = 0.23, 0.18
"""A body that strays further from an ellipsoid is more than one chamber."""
MIN_EVIDENCE, SURE_EVIDENCE, SURE_MARGIN = 4.0, 10.0, 4.0
MIN_PROBABILITY, TOSS_UP = 0.8, 0.65
MIN_MEAN_FIT = -2.8
MIN_TRUNK_MM2, MIN_TRUNK_WALL = 280.0, 4.0
"""A trunk with less wall than this many times its ostium is shorter than it is wide."""
MIN_PLAIN_APPENDAGE_MM2 = 200.0
LONG_WALL = 7.0
"""Among veins with this many times their ostium in wall, as CT shows them, the one stout branch is the appendage."""
LARGE_EXTRA_MM2, MAX_VALVE_MM2 = 700.0, 2000.0
TWO_CHAMBERS = "It has more than one chamber."
FEW_VEINS = "Too few veins were drawn to orient the atrium. Check the cuts, and add those that are missing."
STUMP = "The appendage is no more than a stump here. Check its cut."
BARE_FLATNESS, BARE_WIDTH, BARE_MISFIT = -0.08, 0.05, 0.15
"""A left atrium without veins is still this much thinner from back to front, and wider, than a ball."""


def no_single_chamber(survey: Survey) -> str:
    """Return why a shape cannot be one atrium, whatever its openings are, or nothing."""
    if survey.body_ml < MIN_BODY_ML:
        return "It is too small or too narrow."
    if survey.body_ml > MAX_BODY_ML:
        return f"Its body holds {survey.body_ml:.0f} mL, as a whole heart does."
    if survey.share < MIN_LARGEST_PIECE:
        return "It is in several large pieces."
    body = survey.chamber
    if body.stretch[2] - body.stretch[1] > MAX_ELONGATION:
        return "Its body is as long as an atrium and a ventricle together."
    lobe_mm, waist = second_lobe(survey.closed)
    return TWO_CHAMBERS if body.misfit > MAX_MISFIT or (lobe_mm > MIN_LOBE_MM and waist < MAX_WAIST) else ""


def is_right_atrium(left: Naming, right: Naming) -> bool:
    """A near tie goes to the right atrium if the left one's names are a toss-up among themselves."""
    toss_up = np.mean(list(left.probabilities.values()) or 0) < TOSS_UP
    return bool(right.evidence > max(left.evidence - SURE_MARGIN * toss_up, MIN_EVIDENCE))


def _found_veins(naming: Naming) -> int:
    plain = [
        name
        for name, opening in naming.openings.items()
        if opening.form != "bump" or opening.wall_area > 1.5 * opening.area
    ]
    return sum(2 if name in LEFT.trunks else 1 for name in plain if name not in (APPENDAGE, VALVE))


def _fits_badly(naming: Naming) -> bool:
    return bool(naming.evidence < SURE_EVIDENCE or np.mean(list(naming.fits.values())) < MIN_MEAN_FIT)


def lacks_veins(survey: Survey, left: Naming, stated_axes: FloatArray | None, *, labelled: bool) -> bool:
    """Whether this is a left atrium drawn with too few veins to orient it, which its body must then bear out."""
    branches = [opening for opening in survey.openings if opening.form in ("tube", "hole")]
    if left.evidence >= MIN_EVIDENCE or len(branches) > 3:
        return False
    if any(opening.area > MAX_VALVE_MM2 for opening in branches):
        return False
    if labelled or stated_axes is None:
        return labelled
    body = survey.chamber
    width, depth, _ = (stated_axes @ body.axes.T) ** 2 @ body.stretch
    # A ventricle is as thin in one direction as in another.
    flattened = body.stretch[1] - body.stretch[0] > -BARE_FLATNESS
    return bool(flattened and depth < BARE_FLATNESS and width > BARE_WIDTH and body.misfit < BARE_MISFIT)


def no_left_atrium(survey: Survey, left: Naming) -> str:
    """Return why the openings are not those of a left atrium, or nothing."""
    spare = [o for o in survey.openings if o.form == "tube" and not any(map(o.overlaps, left.openings.values()))]
    if survey.chamber.misfit > ODD_MISFIT and sum(o.wall_area for o in spare) > LARGE_EXTRA_MM2 and _fits_badly(left):
        return TWO_CHAMBERS
    return "Its branches do not lie as veins and an appendage do." if left.evidence < MIN_EVIDENCE else ""


def right_verdict(right: Naming, left: Naming, cuts: Sequence[Opening]) -> Verdict:
    verdict = Verdict("right")
    if right.evidence < SURE_EVIDENCE or right.evidence - left.evidence < SURE_MARGIN:
        return verdict.doubting([o.cut.part for o in cuts], "The shape is only roughly that of a right atrium.")
    return _doubt_names(verdict, right, cuts)


def _has_plain_appendage(naming: Naming) -> bool:
    """A large pouch in the appendage's place keeps its name, whatever is doubtful about the veins."""
    pouch = naming.openings.get(APPENDAGE)
    if pouch is None or pouch.form != "tube" or pouch.area < MIN_PLAIN_APPENDAGE_MM2:
        return False
    long_veins = sum(o.wall_area > LONG_WALL * o.area for o in naming.openings.values() if o is not pouch)
    # A vein that is fused with the appendage adds to its wall, but not to its mouth.
    widest = all(o.area <= pouch.area for name, o in naming.openings.items() if name != VALVE)
    stout = long_veins >= 3 and (widest or pouch.wall_area < LONG_WALL * pouch.area)
    return naming.probabilities[APPENDAGE] > MIN_PROBABILITY and (stout or naming.fits[APPENDAGE] > MIN_MEAN_FIT)


def left_verdict(survey: Survey, left: Naming, right: Naming, cuts: Sequence[Opening]) -> Verdict:
    verdict = Verdict()
    unlabelled = [opening for opening in cuts if len(opening.names) != 1]
    parts = [opening.cut.part for opening in unlabelled]
    but_appendage = [part for part in parts if part != APPENDAGE or not _has_plain_appendage(left)]
    if _found_veins(left) < 2:
        return verdict.doubting(but_appendage, FEW_VEINS)
    # A right atrium's three branches can pass for a trunk and two veins, so then the lead must be twice as clear.
    passable = not _has_plain_appendage(left) and any(trunk in left.openings for trunk in LEFT.trunks)
    if right.evidence > max(left.evidence - SURE_MARGIN * (1 + passable), MIN_EVIDENCE):
        return verdict.doubting(parts, "A right atrium would fit this shape nearly as well. Check each cut.")
    if np.diff(survey.chamber.stretch)[1] > ODD_ELONGATION:
        return verdict.doubting(parts, "The body is unusually long, and may run into the ventricle. Check each cut.")
    if parts and _fits_badly(left):
        return verdict.doubting(
            but_appendage, "The veins lie far from their usual places, or are faint. Check each cut."
        )
    for extra in (o for o in unlabelled if o.cut.name.startswith(EXTRA_VEIN) and o.wall_area > LARGE_EXTRA_MM2):
        usual = [opening.cut for opening in unlabelled if opening.cut.name in LEFT.parts] or [extra.cut]
        nearest = min(usual, key=lambda cut: np.linalg.norm(cut.centre - extra.cut.centre))
        reason = f"A large branch beside the {nearest.name} has none of the usual names. Check both."
        verdict = verdict.doubting([extra.cut.part, nearest.part], reason)
    return _doubt_names(_doubt_lacking(verdict, survey, unlabelled, left), left, unlabelled)


def _doubt_lacking(verdict: Verdict, survey: Survey, cuts: Sequence[Opening], naming: Naming) -> Verdict:
    """Doubt the branches that may hold a part that was not found."""
    named = {opening.cut.name: opening for opening in cuts}
    for side, (upper, _, lower, trunk) in VEINS.items():
        lacking = [name for name in (upper, lower) if name not in naming.openings]
        if common := named.get(trunk):
            slight = (
                common.wall_area < MIN_TRUNK_WALL * common.area or common.area < MIN_TRUNK_MM2 * survey.chamber.size
            )
            if not common.forked and (side == "right" or slight):
                reason = f"The {trunk} is not seen to divide: it may be one vein, or the antrum of two."
                verdict = verdict.doubting([trunk], reason)
        elif lacking and trunk not in naming.openings:
            lone = [name for name in (upper, lower) if name in named]
            reason = f"The {lone[0]} is the only {side} vein: it may be the other one, or their trunk." if lone else ""
            if lone or len(lacking) == 2:
                verdict = verdict.doubting(lone or named, reason or f"No {side} vein was found. Check each cut.")
    nearest = [name for name in ("LSPV", "LCPV") if name in named]
    if survey.segmented and nearest and APPENDAGE not in naming.openings:
        reason = f"The {nearest[0]} may hold the appendage, which has no cut of its own."
        verdict = verdict.doubting([*nearest, APPENDAGE], reason)
    return verdict


def _doubt_names(verdict: Verdict, naming: Naming, cuts: Sequence[Opening]) -> Verdict:
    doubted = [o.cut for o in cuts if naming.probabilities.get(o.cut.name, 1) < MIN_PROBABILITY]
    if not doubted:
        return verdict
    reason = f"Another name would fit nearly as well for: {', '.join(cut.name for cut in doubted)}."
    return verdict.doubting([cut.part for cut in doubted], reason)


def notes(naming: Naming, cuts: Sequence[Opening]) -> tuple[str, ...]:
    """Return what a reader should know of a left atrium's cuts, though it raises no doubt about their names."""
    named, found = {opening.cut.name: opening for opening in cuts}, []
    if named[VALVE].form == "bump":
        found.append(ROUNDED_VALVE)
    if APPENDAGE not in named:
        found.append("The appendage was not found.")
    elif named[APPENDAGE].form in ("stump", "bump"):
        found.append(STUMP)
    for side, (upper, _, lower, trunk) in VEINS.items() if _found_veins(naming) >= 2 else ():
        if trunk in named:
            found.append(f"The {side} veins were cut as one common trunk.")
        else:
            found += [f"The {name} was not found." for name in (upper, lower) if name not in named]
    return tuple(found)
