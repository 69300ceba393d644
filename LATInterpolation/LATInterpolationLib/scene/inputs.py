"""A surface's and its points' nodes, read and checked."""

from dataclasses import dataclass

import numpy as np

from CardiacEPCore.arrays import FloatArray, IntArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry import polydata
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import Progress, in_worker, silent, span
from CardiacEPCore.scene import reading
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.result import ROLE
from LATInterpolationLib.activation.mapping import BIPOLAR, LAT, UNIPOLAR
from LATInterpolationLib.activation.points import Points, Status, check_fit, check_size, check_times, check_voltages
from LATInterpolationLib.electrograms.signals import LATE_POTENTIAL, MEASURES, with_signals
from LATInterpolationLib.scene import nodes, signals
from LATInterpolationLib.scene.arrays import Values, choose_quantities, values_of
from LATInterpolationLib.scene.imports import EXPORT, MODEL
from LATInterpolationLib.settings import AS_GIVEN, Settings


@dataclass(frozen=True)
class Inputs:
    surface: Surface
    points: Points
    exported: dict[str, FloatArray]
    """The surface's own values of what is to be mapped."""
    others: list[str]
    """The further quantities to map."""
    unused: list[str]
    notes: list[str]


def read_inputs(model: Node, points: Node | None, settings: Settings, progress: Progress = silent) -> Inputs:
    progress(0, "Reading the surface")
    surface = reading.surface_from_model(reading.require(model, "surface", MODEL))
    check_size(surface, model.GetName())
    surface = _without_repeats(surface)
    arrays = polydata.cell_values(polydata.as_polydata(model.GetMesh())) | reading.arrays_from_model(model)
    own = values_of(arrays, model.GetName(), settings.array)
    exported = {name: np.where(own.valid, values, np.nan) for name, values in (own.known | own.extra).items()}
    progress(0.3, "Reading the points")
    given, notes = (Points.of([]), []) if points is None else nodes.points_from_node(points, model)
    given = _with_signals(given, signals.node_of(points), settings, span(progress, 0.4, 1))
    available = list(dict.fromkeys([*given.extra, *own.extra]))
    others = choose_quantities(settings.quantities, available)
    others += [LATE_POTENTIAL] if LATE_POTENTIAL in given.extra and LATE_POTENTIAL not in others else []
    if points is not None:
        measured = np.column_stack([given.measurements, *(given.extra[name] for name in others if name in given.extra)])
        valid = np.isfinite(measured).any(axis=1) & (given.use > 0)
        # Only an export's own points may turn out useless: the user chose any others for their values.
        if not valid.any() and not is_exported(points):
            raise InputError(nothing_to_map(model, points, given.triage(np.zeros(len(given)), 1), available))
        check_times(given.lat_ms, points.GetName())
        check_fit(surface, given.positions[valid], settings.max_distance_mm, points.GetName())
    if LAT in exported and not np.isfinite(given.lat_ms).any():
        check_times(exported[LAT], model.GetName())
    for name, voltage_mv in ((BIPOLAR, given.bipolar_mv), (UNIPOLAR, given.unipolar_mv)):
        if points is not None and np.isfinite(voltage_mv).any():
            check_voltages(voltage_mv, name, points.GetName())
        elif name in exported:
            check_voltages(exported[name], name, model.GetName())
            notes += [note for note in own.notes if note not in notes]
    shown = [name for name in (*own.known, *others) if name in exported]
    notes += _masking_notes(own, [name for name in shown if not _on_points(given, name)], model.GetName())
    unused = [name for name in available if name not in (*others, *MEASURES)]
    # What a mapping system exports beside time and voltage is known, but a user's own column may have been meant.
    foreign = {
        name for node, extra in ((model, own.extra), (points, given.extra)) if not is_exported(node) for name in extra
    }
    if overlooked := [name for name in unused if name in foreign]:
        notes.append(f"Not used: {', '.join(overlooked)}. To map one, name it under Also map (--quantities).")
    exported = {name: values for name, values in exported.items() if name in own.known or name in others}
    return Inputs(surface, given, exported, others, unused, notes)


@in_worker
def _without_repeats(surface: Surface) -> Surface:
    welded, index = surface.welded()
    return surface if welded is surface else surface.without_repeats(index)


def _on_points(points: Points, name: str) -> bool:
    """Whether the points have a quantity, so that the surface's own values of it are not used."""
    values = {LAT: points.lat_ms, BIPOLAR: points.bipolar_mv, UNIPOLAR: points.unipolar_mv, **points.extra}
    return name in values and bool(np.isfinite(values[name][points.use > 0]).any())


def _masking_notes(own: Values, used: list[str], source: str) -> list[str]:
    """Say how many vertices lose their values to an array such as `Valid`."""
    has_value = np.isfinite([(own.known | own.extra)[name] for name in used]).any(axis=0)
    return [
        f"The array {flag} of {source} marks {lost:,} of its {len(valid):,} vertices as not valid, so their "
        f"values of {', '.join(used)} count as not measured. If it means something else, rename it."
        for flag, valid in own.flags.items()
        if (lost := int(np.sum(has_value & ~valid)))
    ]


def is_exported(node: Node | None) -> bool:
    return node is not None and (node.GetAttribute(ROLE) or "").startswith(EXPORT)


def _with_signals(points: Points, text: Node | None, settings: Settings, progress: Progress) -> Points:
    if text is None:
        if settings.annotation != AS_GIVEN or settings.qrs_end_ms is not None:
            raise InputError(
                "The points have no electrograms to annotate or to find late potentials in. Open an export that has "
                "them, or keep the times as given and leave the end of the QRS empty."
            )
        return points
    recorded = signals.signals_of(text)
    if len(recorded) != len(points):
        raise InputError(f"There are {len(points)} points and {len(recorded)} electrograms. Load both again.")
    return with_signals(points, recorded, settings, progress)


def nothing_to_map(model: Node, points: Node | None, status: IntArray, unused: list[str]) -> str:
    choices = f" These can be mapped by name (--quantities, or --array for a time): {', '.join(unused)}." * bool(unused)
    if points is None:
        return (
            f"{model.GetName()} has neither points nor an array of LAT or voltage, so there is nothing to map. Give "
            f"its points, name its array, or choose another map.{choices}"
        )
    reasons = ", ".join(f"{Status(s).reason}: {n}" for s, n in zip(*np.unique(status, return_counts=True), strict=True))
    return (
        f"{points.GetName()} has no valid points ({reasons or 'it is empty'}). Give points with an LAT or a "
        f"voltage.{choices}"
    )
