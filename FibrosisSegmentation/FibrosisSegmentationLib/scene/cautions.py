"""What the reader of one case's figures should be told, the gravest first."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from FibrosisSegmentationLib.scar.corrections import State
from FibrosisSegmentationLib.settings import COMPARATORS, METHODS, Settings

HIGH_NOISE_FLOOR_PERCENT = 2.0
HIGH_BURDEN_PERCENT = 70.0
MAX_EXCLUDED_PERCENT = 20.0
MAX_UNMEASURED_PERCENT = 3.0
MAX_UNLINED_PERCENT = 65.0
MAX_GROWTH_MM = 2.5


def case_cautions(
    state: State,
    data: Mapping[str, Any],
    settings: Settings,
    *,
    of_anatomy: Sequence[str],
    has_regions: bool,
    noise_floor_percent: float,
) -> Iterator[str]:
    """`data` is the result's record."""
    yield from _on_clipping(state)
    yield from _on_cavity(state, data, settings)
    yield from of_anatomy
    if state.is_clipped and state.map.body.any() and not has_regions:
        yield (
            "There is no burden by region, which takes three cuts whose names are sure. Check and confirm the cuts, "
            "or give them back (--cuts)."
        )
    yield from _on_image(state, data, settings, noise_floor_percent)
    if lost := data.get("uncarried_percent"):
        yield (
            f"{max(lost, 1):.0f}% of your corrections lay where there is no wall now, and were not carried over. "
            "The earlier result still has them. Check the wall where the cavity changed."
        )
    elif data.get("carried") and state.corrected:
        yield "Your corrections to the last result were carried over to this one. Check them."


def _on_clipping(state: State) -> Iterator[str]:
    found = state.map
    if not state.is_clipped:
        yield (
            "The mitral valve is not clipped, so the figures are named unclipped and are no fibrosis burden. "
            "Add a cut named 'mitral valve' in Slicer, or give the cuts (--cuts) or a clipped wall (--wall)."
        )
    if not found.body.any():
        yield "Nothing is left of the wall. Move or delete some of the cuts."
    if state.wall_given:
        return
    if idle := [cut.name for cut in found.cuts if cut not in found.used_cuts]:
        yield f"These cuts remove nothing: {', '.join(idle)}. Move them onto the atrium, or delete them."


def _on_cavity(state: State, data: Mapping[str, Any], settings: Settings) -> Iterator[str]:
    yield from data.get("input_notes", ())
    if not settings.align and (shift := data["alignment"].get("alignment_shift_mm")):
        yield f"The cavity lay {shift:.1f} mm off the blood pool, and was moved onto it. Check the overlay."
    if abs(growth := data.get("growth_mm", 0)) > MAX_GROWTH_MM:
        side = "inside" if growth > 0 else "outside"
        yield f"The contour runs about {abs(growth):.0f} mm {side} the wall, which may be missed. Redraw the cavity."
    unseen = state.map.unmeasured_percent
    if state.wall_given and unseen > MAX_UNLINED_PERCENT:
        yield (
            f"The given wall lines only {100 - unseen:.0f}% of the cavity, and the figures describe only that "
            "part. Check that it is the wall, and not the scar."
        )
    if not state.wall_given and unseen > MAX_UNMEASURED_PERCENT:
        yield (
            f"The atrium runs off the scan: {unseen:.0f}% of the cavity's surface has no wall beside it. "
            "The figures describe only the part that was scanned."
        )


def _on_image(state: State, data: Mapping[str, Any], settings: Settings, floor_percent: float) -> Iterator[str]:
    if settings.method in COMPARATORS:
        yield f"{METHODS[settings.method]} is a comparator: it flags part of any wall."
    if data.get("threshold_raised") and data["noisy"] and settings.threshold is None and state.threshold:
        yield (
            f"The scan is very noisy, which raised the threshold to {state.threshold:.2f}. Faint scar is missed. "
            "To compare patients, give them all one threshold."
        )
    elif data["noisy"]:
        yield "The scan is very noisy, so faint or fine scar cannot be told from noise."
    if floor_percent > HIGH_NOISE_FLOOR_PERCENT:
        yield f"This rule also flags {floor_percent:.1f}% of pure blood: about that much may be noise."
    if settings.method == "wall-peak" and (state.map.burden()["burden_percent"] or 0) > HIGH_BURDEN_PERCENT:
        yield "Most of the wall is brighter than blood. Dark blood, as in a late scan, does that to healthy wall too."
    if (excluded := state.map.excluded_percent) > MAX_EXCLUDED_PERCENT:
        yield (
            f"{excluded:.0f}% of the wall is left out beside the arteries or bright inflow, and the burden describes "
            "the rest. Check the segment Excluded."
        )
