"""This module's sections of a report, from the scene alone."""

from functools import partial

from CardiacEPCore.report.charts import chart_figure
from CardiacEPCore.report.page import Block, Folded, Grid, Picture, Section
from CardiacEPCore.scene.result import Result
from LATInterpolationLib.activation.mapping import AS_EXPORTED, BIPOLAR, CROWDING, LAT, LAT_SD, UNIPOLAR, VELOCITY
from LATInterpolationLib.electrograms.signals import DURATION
from LATInterpolationLib.report import pictures
from LATInterpolationLib.report.findings import comparison_finding, difference_finding, map_finding, spread
from LATInterpolationLib.scene.charts import score_charts
from LATInterpolationLib.scene.difference import DifferenceResult
from LATInterpolationLib.scene.results import BY_MASK, ComparisonResult, MapResult
from LATInterpolationLib.scene.scales import first_present
from LATInterpolationLib.settings import (
    BIPOLAR_PEAK,
    DOWNSLOPE,
    FIRST_DEFLECTION,
    GPMI,
    LAST_DEFLECTION,
    MAGIC_LAT,
    METHODS,
    SURFACE_GP,
)

CITATION = (
    "Hellar J, et al. Manifold Approximating Graph Interpolation of Cardiac Local Activation Time. "
    "IEEE Transactions on Biomedical Engineering."
)
_CAPTIONS = {
    LAT: ("lat", "Local activation time. Grey is not mapped."),
    LAT_SD: ("lat-sd", "Standard deviation of the activation time."),
    VELOCITY: ("velocity", "Conduction velocity. Grey is not mapped, a line of block, or where wavefronts collide."),
    BIPOLAR: (
        "bipolar",
        "Bipolar voltage. Purple is above the threshold for low voltage. Grey is not mapped, or is cut out.",
    ),
    UNIPOLAR: ("unipolar", "Unipolar voltage."),
    CROWDING: ("crowding", "Isochronal crowding. Four or more isochrones within 10 mm mark a deceleration zone."),
}
_NOTES = (
    "Velocity is that of the interpolated map: a slow zone narrower than the points resolve comes out too fast.",
    "The region of the earliest site assumes that this site lies in what was mapped.",
)
_RULES = {
    DOWNSLOPE: "the steepest downslope of its unipolar electrogram",
    BIPOLAR_PEAK: "the largest peak of its bipolar electrogram",
    FIRST_DEFLECTION: "the onset of its bipolar electrogram's first deflection",
    LAST_DEFLECTION: "the end of its bipolar electrogram's last deflection",
}


def sections(result: Result) -> list[Section]:
    """Return a result's section. An import has none: a map made from it shows what it holds."""
    result.require_current()
    if isinstance(result, MapResult):
        return [_map_section(result)]
    if isinstance(result, DifferenceResult):
        return [_difference_section(result)]
    return [_comparison_section(result)] if isinstance(result, ComparisonResult) else []


def _map_section(result: MapResult) -> Section:
    arrays = result.arrays
    captions = _CAPTIONS | {name: (f"quantity-{at + 1}", f"{name}.") for at, name in enumerate(result.others)}
    shown = {
        name: Picture(stem, caption, partial(pictures.map_figure, result, name))
        for name, (stem, caption) in captions.items()
        if first_present(arrays, name) == name
    }
    voltages = [name for name in (BIPOLAR, UNIPOLAR) if name in shown]
    blocks: list[Block] = [shown.pop(name) for name in (LAT, *voltages[:1], CROWDING, *result.others) if name in shown]
    if voltages:
        blocks.append(
            Picture("histogram", "Mapped area by voltage.", partial(pictures.histogram_figure, result, voltages))
        )
    if shown:
        blocks.append(Folded("Further maps", list(shown.values())))
    if reasons := result.reasons():
        blocks.append(
            Grid("Points whose LAT was left out", {"Reason": list(reasons), "Points": list(reasons.values())})
        )
    citations = [CITATION] if result.data["method"] not in (None, AS_EXPORTED, SURFACE_GP) else []
    return Section(
        result.title,
        blocks,
        (),
        _map_methods(result),
        citations,
        map_finding(result),
        _NOTES if result.data["method"] else (),
    )


def _map_methods(result: MapResult) -> str:
    settings, data, sentences = result.settings, result.data, []
    method = data["method"]
    if method == AS_EXPORTED:
        sentences.append("Local activation time (LAT) was taken as exported.")
    elif method is not None:
        if settings.annotation in _RULES:
            sentences.append(f"Each point was annotated at {_RULES[settings.annotation]}.")
        sentences.append(
            f"Local activation time (LAT) was interpolated from {result.summary()['points_used']} points within "
            f"{settings.max_distance_mm:g} mm of the surface {_method_phrase(result)}."
        )
        if settings.reject_outliers:
            rule = (
                "leave-one-out residuals, unless late in low voltage"
                if method == SURFACE_GP
                else "a 30 ms difference from their neighbours"
            )
            sentences.append(f"Outliers were rejected by {rule}.")
        sentences.append(f"Surface more than {settings.reach_mm:g} mm from a point was excluded from LAT's figures.")
    if method is not None:
        sentences.append("Conduction velocity is the inverse of LAT's gradient, where between 0.05 and 5 m/s.")
    if CROWDING in result.arrays:
        sentences.append("A deceleration zone had more than three of eight equal isochrones within 10 mm.")
    if DURATION in result.points.extra:
        sentences.append(
            "Bipolar electrograms were delimited by the non-linear energy operator, and were fractionated with five "
            "deflections or more."
        )
    if settings.qrs_end_ms is not None:
        sentences.append(f"Activity after the end of the QRS, at {settings.qrs_end_ms:g} ms, was a late potential.")
    if result.others:
        sentences.append(f"Further quantities were mapped without rejection: {', '.join(result.others)}.")
    if data.get("bipolar_points") or data.get("unipolar_points"):
        sentences.append(
            "Voltage was interpolated by a Gaussian process on its logarithm, without rejection, up to "
            f"{settings.voltage_reach_mm:g} mm from a point."
        )
    if 0 in (data.get("bipolar_points"), data.get("unipolar_points")):
        sentences.append(
            "Voltage that no point had was the surface's own, and counted as mapped wherever it had a value."
        )
    if low := result.low_voltage():
        sentences.append(f"Low voltage was bipolar amplitude below {low.threshold_mv:g} mV.")
    if result.cuts:
        sentences.append(f"Voltage figures exclude these parts: {', '.join(cut.name for cut in result.cuts)}.")
    if (result.cut_out & BY_MASK).any():
        sentences.append("Voltage figures exclude what lies outside the body of the registered atrium.")
    return " ".join(sentences)


def _method_phrase(result: MapResult) -> str:
    settings = result.settings
    if settings.method == SURFACE_GP:
        phase = f", as phase over a cycle of {settings.cycle_length_ms:g} ms" if settings.cycle_length_ms else ""
        return (
            "by a Gaussian process in geodesic coordinates, with smoothness and noise chosen by restricted likelihood "
            f"and adapted to each region, and delays of {settings.block_ms:g} ms or more "
            f"between neighbours kept as steps{phase}"
        )
    if settings.method == MAGIC_LAT:
        return f"by MAGIC-LAT (α = {settings.alpha:g}, β = {settings.beta:g}, edges cut at {settings.block_ms:g} ms)"
    return "by Gaussian process " + ("manifold interpolation" if settings.method == GPMI else "regression in space")


def _change_caption(result: DifferenceResult, name: str) -> str:
    trust = (
        f"White is within the uncertainty. Chance alone colours up to about {result.by_chance_cm2(name):.1f} cm²."
        if f"{name.lower()}_rose_cm2" in result.summary()
        else "A map has no uncertainty, so any of this may be noise."
    )
    return f"{name}: the second map less the first. Grey is not on both. {trust}"


def _difference_section(result: DifferenceResult) -> Section:
    blocks = [
        Picture(f"{name.lower()}-change", _change_caption(result, name), partial(pictures.change_figure, result, name))
        for name in result.compared
    ]
    clock = {
        "reference": "their common reference",
        "earliest": "each map's earliest site",
        "median": "no median change",
    }
    methods = (
        f"The second map was read at the nearest place, within {result.settings.apart_mm:g} mm, to each vertex of the "
        f"first. Times counted from {clock[result.settings.align]}. The maps' errors were taken as independent, and a "
        "change counted where it exceeded 1.96 standard deviations; for voltage, those of its logarithm."
    )
    notes = ["The uncertainty of a change is that of interpolation. It leaves out any shift between the two maps."]
    return Section(result.title, blocks, methods=methods, finding=difference_finding(result), notes=notes)


def _comparison_section(result: ComparisonResult) -> Section:
    rows, settings = result.scores, result.settings
    columns = {"Samples": [row["samples"] for row in rows], "Method": [METHODS[row["method"]] for row in rows]}
    columns |= {measure.upper(): [spread(row, measure) for row in rows] for measure in ("mde", "nmse")}
    blocks: list[Block] = [
        Picture("scores", "Error by the number of samples: mean ± SD.", lambda: chart_figure(score_charts(rows))),
        Grid(f"Mean ± SD over {settings.repeats} draws", columns),
    ]
    if result.search:
        caption = f"MAGIC-LAT's MDE by α and β, at {result.data['headline_samples']} samples."
        blocks.append(Picture("search", caption, partial(pictures.search_figure, result)))
    methods = (
        f"From {result.data['known_times']} known activation times, samples were drawn {settings.repeats} times (seed "
        f"{settings.seed}) by the protocol of Hellar et al., and each method was scored on the other times by Mean "
        "Delta-E (MDE; CIEDE2000 in viridis) and by the mean squared error over the variance (NMSE)."
    )
    return Section(result.title, blocks, (), methods, [CITATION], comparison_finding(result))
