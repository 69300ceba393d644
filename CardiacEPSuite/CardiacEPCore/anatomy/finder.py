"""Find and name an atrium's veins, appendage and valve, and say how sure that is."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from CardiacEPCore.anatomy import judging
from CardiacEPCore.anatomy.chambers import LEFT, RIGHT, RIGHT_APPENDAGE
from CardiacEPCore.anatomy.cuts import APPENDAGE, EXTRA_VEIN, VALVE, VEINS, Cut
from CardiacEPCore.anatomy.heart import Shape
from CardiacEPCore.anatomy.naming import TRUE_FRAME_SHARE, Naming, name_openings
from CardiacEPCore.anatomy.openings import Opening, body_without
from CardiacEPCore.anatomy.survey import Survey, survey_shape
from CardiacEPCore.anatomy.valve import find_valve
from CardiacEPCore.anatomy.verdict import RAS_AXES, Anatomy, Verdict
from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import unit
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.progress import Progress, in_worker, silent, span

METHODS = ("shape", "voronoi")
MIDDLE_VEIN_REACH_MM = 16.0
PARTING_GAIN = 6.0
"""The evidence that parting a branch into an appendage and a vein adds when it is as likely right as wrong."""
POOR_EVIDENCE, LARGE_BRANCH_MM2 = 12.0, 2000.0
MAX_GROWTH = 1.3
"""A body that grows by more when its vestibule is given back has gained a ventricle."""
MAX_BARE_STUMP_MM2 = 300.0
VESTIBULE_MM2, VESTIBULE_DEG = 350.0, 45.0
BEYOND_RIGHT_ATRIUM = 25.0
"""No right atrium has this much evidence for a left one, so its own layout need not be tried."""
_ORDER = (*VEINS["left"], *VEINS["right"], EXTRA_VEIN.upper(), APPENDAGE, VALVE)


@in_worker
def find_anatomy(
    atrium: Shape,
    method: str = "shape",
    image: Volume | None = None,
    progress: Progress = silent,
    *,
    stated_axes: FloatArray | None = RAS_AXES,
    labels: Mapping[str, Shape] | None = None,
) -> Anatomy:
    """Return the cuts of an atrium, in RAS millimetres, and the verdict on them.

    `atrium` is a cavity mask, or a surface that is closed or open at its veins and valve. The "voronoi" `method` needs
    the LGE `image`. `stated_axes` (3, 3) has the patient's right, anterior and superior as rows, or is None where the
    frame is unknown. `labels` are a `Heart`'s: parts that have one are cut at its border.

    A shape that is no left atrium raises nothing: see `Verdict.require_left`.
    """
    if method not in METHODS:
        raise InputError(f"There is no clipping method {method!r}. Choose {' or '.join(METHODS)}.")
    if method == "voronoi" and image is None:
        raise InputError("Voronoi clipping needs the LGE image. Choose one, or use shape-based clipping.")
    survey = survey_shape(atrium, labels or {}, None, span(progress, 0, 0.7 if method == "shape" else 0.3))
    progress(0.8 if method == "shape" else 0.3, "Naming veins, appendage and valve")
    anatomy = name_survey(survey, stated_axes, labelled=bool(labels))
    if method == "shape" or anatomy.verdict.chamber != "left":
        return anatomy
    # Voronoi cells find too few branches to tell the chamber by, so the shape has done that.
    return name_survey(survey_shape(atrium, {}, image, span(progress, 0.4, 1)), stated_axes, labelled=True)


def name_branches(closed: Surface, openings: Sequence[Opening], stated_axes: FloatArray | None = RAS_AXES) -> Anatomy:
    """Name a left atrium's openings that were found in another way. A valve among them has the form "flat"."""
    body, inside = body_without(closed, openings)
    return name_survey(Survey(closed, 1.0, body, inside, tuple(openings)), stated_axes, labelled=True)


def name_survey(survey: Survey, stated_axes: FloatArray | None, *, labelled: bool = False) -> Anatomy:
    """Decide which chamber a surveyed shape is, and name its parts. `labelled` says that it is a left atrium.

    A true frame helps, and a wrong one must not mislead. So unless the shape bears the stated frame out, it is named
    again without any frame, which gives the same result in every pose.
    """
    if reason := judging.no_single_chamber(survey):
        return _no_atrium(reason, stated_axes)
    framed, framed_evidence = _named(survey, stated_axes, TRUE_FRAME_SHARE, labelled=labelled)
    if stated_axes is None or (framed.verdict.sure and not framed.verdict.frame_contradicted):
        return framed
    alone, evidence = _named(survey, stated_axes, 0.0, labelled=labelled)
    # Without a frame, a right atrium's branches can pass for veins, but it has no such appendage.
    is_left = alone.verdict.chamber == "left" and (framed.verdict.chamber == "left" or _has_pouch(alone))
    return alone if is_left and evidence > max(framed_evidence, judging.MIN_EVIDENCE) else framed


def _has_pouch(anatomy: Anatomy) -> bool:
    return anatomy.appendage is not None and anatomy.verdict.trusts(APPENDAGE) and judging.STUMP not in anatomy.notes


def _no_atrium(reason: str, stated_axes: FloatArray | None) -> Anatomy:
    return Anatomy((), (), Verdict(None, (reason,), stated_axes=stated_axes))


def _named(
    survey: Survey, stated_axes: FloatArray | None, frame_share: float, *, labelled: bool
) -> tuple[Anatomy, float]:
    """Return the anatomy if the stated frame has this chance of being true, and the evidence for its chamber."""
    first_look, (survey, left) = survey, _second_look(survey, stated_axes, frame_share)
    if survey.body_ml > MAX_GROWTH * first_look.body_ml and (reason := judging.no_single_chamber(survey)):
        return _no_atrium(reason, stated_axes), left.evidence
    right = Naming(RIGHT)
    if left.evidence < BEYOND_RIGHT_ATRIUM and not labelled:
        right = name_openings(survey.openings, survey.chamber, RIGHT, stated_axes, (), frame_share)
    if judging.is_right_atrium(left, right):
        cuts = _cuts(survey, right)
        return _anatomy(survey, cuts, (), judging.right_verdict(right, left, cuts), stated_axes), right.evidence
    evidence = left.evidence
    if frame_share and judging.lacks_veins(survey, left, stated_axes, labelled=labelled):
        # With nothing to outweigh it, the stated frame orients the atrium.
        # A wide bulge of such a body is only its own end.
        widest = MAX_BARE_STUMP_MM2 if left.evidence < 0 else np.inf
        plain = [o for o in survey.openings if o.form in ("tube", "hole") or o.area < widest]
        left = name_openings(plain, survey.chamber, LEFT, stated_axes, survey.landmarks, 1 - 1e-6)
    elif not labelled and (reason := judging.no_left_atrium(first_look, left)):
        return _no_atrium(reason, stated_axes), evidence
    cuts = _cuts(survey, left)
    verdict = judging.left_verdict(survey, left, right, cuts)
    return _anatomy(survey, cuts, judging.notes(left, cuts), verdict, stated_axes), evidence


def _anatomy(
    survey: Survey, named: Sequence[Opening], notes: tuple[str, ...], verdict: Verdict, stated_axes: FloatArray | None
) -> Anatomy:
    true_size = np.diag([*[1 / survey.scale] * 3, 1])
    cuts = tuple(opening.cut.transformed(true_size) for opening in named)
    return Anatomy(cuts, notes, replace(verdict, stated_axes=stated_axes))


def _second_look(survey: Survey, stated_axes: FloatArray | None, frame_share: float) -> tuple[Survey, Naming]:
    """Name a left atrium, and where a part is lacking, see whether a neighbouring branch holds it."""

    def named(trial: Survey) -> Naming:
        return name_openings(trial.openings, trial.chamber, LEFT, stated_axes, trial.landmarks, frame_share)

    naming = named(survey)
    if vestibule := _vestibule(survey, naming):
        survey = survey.replacing(vestibule, [])
        naming = named(survey)
    for branch in _crowded(survey, naming):
        forks = survey.search.tributaries(branch) if survey.search else []
        if len(forks) < 2:
            continue
        forks = [replace(fork, names=branch.names) for fork in forks]
        parted = survey.replacing(branch, forks)
        trial = named(parted)
        names = {name for name, opening in trial.openings.items() if opening in forks}
        side = next((side for side, veins in VEINS.items() if {veins[0], veins[2]} <= names), None)
        if APPENDAGE in names:
            if len(names) > 1 and trial.evidence > naming.evidence:
                chance = float(expit(trial.evidence - naming.evidence - PARTING_GAIN))
                lowered = {name: chance * trial.probabilities[name] for name in names}
                survey, naming = parted, replace(trial, probabilities={**trial.probabilities, **lowered})
        elif side == "right" and _is_antrum(branch, forks):
            survey, naming = parted, trial
        elif side and sum(fork.form == "tube" for fork in forks) > 1:
            survey = survey.replacing(branch, [replace(branch, forked=True)])
            naming = named(survey)
    return survey, naming


def _vestibule(survey: Survey, naming: Naming) -> Opening | None:
    """Return a wide tube without a name that is only the end of a flattened body, on its way to the valve."""
    towards_valve = unit(np.array(LEFT.parts[VALVE].direction, float)) @ naming.axes
    for opening in survey.openings if naming.evidence > POOR_EVIDENCE else ():
        wide = opening.form == "tube" and opening.area > VESTIBULE_MM2 and opening not in naming.openings.values()
        if wide and survey.chamber.directions(opening.cut.centre) @ towards_valve > np.cos(np.radians(VESTIBULE_DEG)):
            return opening
    return None


def _crowded(survey: Survey, naming: Naming) -> list[Opening]:
    """Return the tubes that may hold two parts: trunks, and those whose neighbour is missing or a mere bump."""
    found = {name: opening for name, opening in naming.openings.items() if opening.form != "bump"}
    suspects = [trunk for trunk in LEFT.trunks if trunk in found]
    for upper, _, lower, trunk in VEINS.values():
        if trunk not in found and not {upper, lower} <= found.keys():
            suspects += [upper, lower, APPENDAGE] if trunk == "LCPV" else [upper, lower]
    suspects += [] if APPENDAGE in found else ["LSPV"]
    if naming.evidence < POOR_EVIDENCE:
        suspects += [name for name, opening in found.items() if opening.wall_area > LARGE_BRANCH_MM2]
    tubes = [found[name] for name in dict.fromkeys(suspects) if name in found]
    tubes += [o for o in survey.openings if sum(map(o.overlaps, naming.openings.values())) > 1 and o not in tubes]
    return [tube for tube in tubes if tube.form == "tube" and len(tube.names) != 1]


def _is_antrum(common: Opening, forks: Sequence[Opening]) -> bool:
    """The right veins seldom share a trunk, but often a funnel, which is no longer than it is wide."""
    diameter = 2 * np.sqrt(common.area / np.pi)
    return bool((common.wall_area - sum(fork.wall_area for fork in forks)) / (np.pi * diameter) < diameter)


def _cuts(survey: Survey, naming: Naming) -> list[Opening]:
    """Return the openings to cut, each with its name: the usual parts, the valve, and any further veins."""
    layout = naming.layout
    # The right appendage is working muscle that is mapped, and a bump is no vein of the right atrium.
    named = [
        _called(opening, name)
        for name, opening in naming.openings.items()
        if layout is LEFT or (name != RIGHT_APPENDAGE and (opening.form != "bump" or name in ("SVC", "IVC")))
    ]
    if layout.valve not in naming.openings:
        named.append(find_valve(survey.chamber, naming, survey.flats()))
    if layout is RIGHT:
        return named
    spare = [opening for opening in survey.openings if not any(map(opening.overlaps, naming.openings.values()))]
    named += _further_veins([o for o in spare if o.form == "tube"], [opening.cut for opening in named])
    return sorted(named, key=lambda opening: _ORDER.index(opening.cut.part))


def _called(opening: Opening, name: str) -> Opening:
    return replace(opening, cut=replace(opening.cut, name=name))


def _further_veins(tubes: Sequence[Opening], named: Sequence[Cut]) -> list[Opening]:
    centres = {cut.name: cut.centre for cut in named}
    middles = {
        middle: (centres[upper] + centres[lower]) / 2
        for upper, middle, lower, _ in VEINS.values()
        if upper in centres and lower in centres
    }
    veins: list[Opening] = []
    for tube in tubes:
        near = [name for name, at in middles.items() if np.linalg.norm(tube.cut.centre - at) < MIDDLE_VEIN_REACH_MM]
        extras = sum(vein.cut.name.startswith(EXTRA_VEIN) for vein in veins)
        name = tube.names[0] if len(tube.names) == 1 else near[0] if near else f"{EXTRA_VEIN} {extras + 1}"
        middles.pop(name, None)
        veins.append(_called(tube, name))
    return veins
