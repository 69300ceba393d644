"""Keeping veins, appendage and valve out of a map's voltage. Activation is never cut: a vein may be the focus."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from CardiacEPCore.anatomy import (
    RAS_AXES,
    Anatomy,
    Cut,
    Verdict,
    axes_from_letters,
    find_anatomy,
    given_anatomy,
    label_surface,
)
from CardiacEPCore.arrays import BoolArray, FloatArray, IntArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import apply_matrix
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import Progress, in_worker, span
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.reading import surface_from_model
from LATInterpolationLib.activation.corrections import SAME_PLACE_MM, best_affine
from LATInterpolationLib.activation.mapping import Mapper
from LATInterpolationLib.scene import drawing, nodes
from LATInterpolationLib.scene.remapping import LastFit, require_unedited
from LATInterpolationLib.scene.results import BY_CUTS, BY_MASK, BY_SEARCH, BY_USER, MapResult
from LATInterpolationLib.settings import Settings

Cuts = Anatomy | Sequence[Cut]


@dataclass(frozen=True)
class Clipping:
    anatomy: Anatomy
    cut_out: IntArray
    origin: str
    """BY_SEARCH, BY_USER, or empty if nobody has looked for cuts."""


def stated_axes(model: Node, settings: Settings) -> FloatArray | None:
    """Return the patient's axes as the user, or else the surface's file, states them."""
    if settings.frame:
        return axes_from_letters(settings.frame, "RAS") @ nodes.file_to_ras(model)[:3, :3].T
    return RAS_AXES if nodes.frame_known(model) else None


def clipping_for(
    mapper: Mapper, last: MapResult | None, cuts: Cuts | None, search: bool, axes: FloatArray | None, progress: Progress
) -> Clipping:
    """Return a new map's cuts: those given, or those of the surface's last map, or with `search` those found."""
    surface = mapper.given
    if cuts is not None:
        anatomy = _as_anatomy(cuts, axes)
        return Clipping(anatomy, _cut_out_by(surface, anatomy.cuts), BY_USER)
    origin = "" if last is None else last.data["cuts_from"]
    if last is not None and (origin == BY_USER or (origin == BY_SEARCH and search)):
        before, anatomy = surface_from_model(last.model), last.anatomy
        if before.vertices.shape == surface.vertices.shape:
            move = best_affine(before.vertices, surface.vertices)
            if np.abs(apply_matrix(move, before.vertices) - surface.vertices).max() < SAME_PLACE_MM:
                return Clipping(_moved(anatomy, move, axes), last.cut_out, origin)
        if origin == BY_USER:
            return Clipping(anatomy, _cut_out_by(surface, anatomy.cuts), origin)
    if not search:
        return Clipping(given_anatomy((), axes), _cut_out_by(surface, ()), "")
    anatomy = _search(mapper.interpolator.coarse(span(progress, 0, 0.3)).surface, axes, span(progress, 0.3, 1))
    return Clipping(anatomy, _cut_out_by(surface, anatomy.cuts), BY_SEARCH)


def _moved(anatomy: Anatomy, move: FloatArray, axes: FloatArray | None) -> Anatomy:
    cuts = tuple(cut.transformed(move) for cut in anatomy.cuts)
    return replace(anatomy, cuts=cuts, verdict=replace(anatomy.verdict, stated_axes=axes))


@in_worker
def _search(surface: Surface, axes: FloatArray | None, progress: Progress) -> Anatomy:
    """A surface that is no atrium is still mapped, so here that is a verdict and no error."""
    try:
        anatomy = find_anatomy(surface, progress=progress, stated_axes=axes)
    except InputError as error:
        return Anatomy((), (), Verdict(None, (str(error),), stated_axes=axes))
    return anatomy if anatomy.verdict.chamber else Anatomy((), (), anatomy.verdict)


def _as_anatomy(cuts: Cuts, axes: FloatArray | None) -> Anatomy:
    if isinstance(cuts, Anatomy):
        return replace(cuts, verdict=replace(cuts.verdict, stated_axes=axes))
    return given_anatomy(cuts, axes)


def apply_cuts(fit: LastFit, result: MapResult, cuts: Cuts | None, progress: Progress) -> None:
    anatomy = result.anatomy if cuts is None else _as_anatomy(cuts, result.anatomy.verdict.stated_axes)
    before = result.cut_out
    _cut_out(fit, result, _cut_out_by(surface_from_model(result.model), anatomy.cuts) | before & BY_MASK, progress)
    if cuts is not None or not np.array_equal(before, result.cut_out):
        with result.updating() as run:
            run.data["cuts_from"] = BY_USER
            if cuts is not None:
                result.write_anatomy(run, anatomy)


def apply_cut_out(fit: LastFit, result: MapResult, mask: BoolArray, progress: Progress) -> None:
    if np.shape(mask) != result.cut_out.shape:
        raise InputError(f"The mask must have one value for each vertex of {result.title}.")
    _cut_out(fit, result, result.cut_out & BY_CUTS | BY_MASK * np.asarray(mask, bool), progress)


def find_cuts(fit: LastFit, result: MapResult, progress: Progress) -> list[Node]:
    anatomy = _search(surface_from_model(result.model), result.anatomy.verdict.stated_axes, span(progress, 0, 0.7))
    if not anatomy.cuts:
        reasons = "".join(f"{reason} " for reason in anatomy.verdict.reasons)
        raise InputError(f"No vein or valve was found on {result.title}. {reasons}If it is an atrium, add its cuts.")
    apply_cuts(fit, result, anatomy, span(progress, 0.7, 1))
    return result.cut_nodes


def _cut_out(fit: LastFit, result: MapResult, cut_out: IntArray, progress: Progress) -> None:
    if np.array_equal(cut_out[result.surface.used], result.cut_out[result.surface.used]):
        return
    require_unedited(result)
    made = fit.recut(result, cut_out, progress)
    with drawing.in_place(result) as run:
        drawing.draw_map(run, fit.mapper.given, result.points, made, result.settings)


@in_worker
def _cut_out_by(surface: Surface, cuts: Sequence[Cut]) -> IntArray:
    labels = label_surface(surface, cuts) if cuts else np.zeros(len(surface.vertices), int)
    return BY_CUTS * (labels != 0)
