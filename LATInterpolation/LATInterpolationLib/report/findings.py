"""What each result says, and how its figures are worded."""

from dataclasses import replace

from CardiacEPCore.summary import Finding, Quantity, Summary, format_value
from LATInterpolationLib.scene.difference import DifferenceResult
from LATInterpolationLib.scene.measures import CLIPPED_KEYS, UNCLIPPED, median_key
from LATInterpolationLib.scene.results import ComparisonResult, MapResult
from LATInterpolationLib.settings import METHODS


def _voltage(prefix: str, label: str, signal: str) -> dict[str, Quantity]:
    return {
        f"{prefix}low_voltage_percent": Quantity(label, "%", 1, f"Share of the mapped wall with low {signal} voltage."),
        f"{prefix}low_voltage_area_cm2": Quantity(f"{label} area", "cm²", 1, f"Area with low {signal} voltage."),
        f"{prefix}low_voltage_threshold_mv": Quantity(f"{label} is below", "mV", None, f"The {signal} threshold."),
        f"median_{signal}_mv": Quantity(f"Median {signal} voltage", "mV", 2, "By area, over the mapped wall."),
        f"{prefix}voltage_mapped_area_cm2": Quantity(
            f"Area with {signal} voltage", "cm²", 1, "Wall near a measurement, less what is cut out."
        ),
        f"{prefix}voltage_coverage_percent": Quantity(
            f"Coverage of {signal} voltage", "%", 0, "That area's share of the wall that is not cut out."
        ),
    }


def _site(which: str) -> dict[str, Quantity]:
    meaning = f"Where the mapped wall is activated {which}, in the frame of the surface's file."
    return {f"{which}_{axis}_mm": Quantity(f"{which.capitalize()} site, {axis}", "mm", 1, meaning) for axis in "xyz"}


QUANTITIES = {
    "method": Quantity("Method", meaning="How LAT was interpolated.", words={**METHODS, None: "no times"}),
    "points": Quantity("Points", "", 0, "All points that have a position."),
    "points_used": Quantity("Points used", "", 0, "Points whose time the map is made from."),
    "points_rejected": Quantity("Points left out", "", 0, "Points without a usable time, or switched off."),
    "late_points_in_low_voltage": Quantity(
        "Late points in low voltage", "", 0, "Points much later than their neighbours, kept since their voltage is low."
    ),
    "mapped_percent": Quantity("Surface with a time", "%", 0, "Share of the surface within reach of a used point."),
    "mapped_area_cm2": Quantity("Area with a time", "cm²", 1, "Surface within reach of a used point."),
    "lat_min_ms": Quantity("Earliest time", "ms", 0, "From the reference, on the mapped surface."),
    "lat_max_ms": Quantity("Latest time", "ms", 0, "From the reference, on the mapped surface."),
    **_site("earliest"),
    **_site("latest"),
    "earliest_region_cm2": Quantity(
        "Region of the earliest site", "cm²", 1, "The smallest area that holds the earliest site with 95% probability."
    ),
    "median_lat_sd_ms": Quantity("Uncertainty of time", "ms", 1, "The median standard deviation of the mapped times."),
    "noise_ms": Quantity("Noise of one time", "ms", 1, "The standard deviation that the fit puts down to annotation."),
    "median_velocity_m_per_s": Quantity("Median velocity", "m/s", 2, "Of the interpolated wave, by area."),
    "point_spacing_mm": Quantity("Point spacing", "mm", 1, "The usual distance between points on the mapped surface."),
    "narrowest_slow_zone_mm": Quantity(
        "Narrowest slow zone resolved", "mm", 0, "A narrower zone of slow conduction comes out too fast, or not at all."
    ),
    "cycle_covered_percent": Quantity("Cycle covered", "%", 0, "Share of the cycle length that the mapped wave fills."),
    "deceleration_zones": Quantity(
        "Deceleration zones", "", 0, "Separate places with four or more of eight isochrones within 10 mm."
    ),
    "deceleration_area_cm2": Quantity("Deceleration area", "cm²", 1, "The area of those places."),
    **_voltage("", "Low voltage", "bipolar"),
    "dense_scar_percent": Quantity("Dense scar", "%", 1, "Share of the mapped wall with bipolar voltage under 0.5 mV."),
    "dense_scar_area_cm2": Quantity("Dense scar area", "cm²", 1, "Area with bipolar voltage under 0.5 mV."),
    **_voltage("unipolar_", "Low unipolar voltage", "unipolar"),
    "electrograms": Quantity("Electrograms measured", "", 0, "Points whose bipolar signal rises above its noise."),
    "median_duration_ms": Quantity("Electrogram duration", "ms", 0, "Median time from first to last activity."),
    "fractionated_points_percent": Quantity("Fractionated points", "%", 0, "Those with five deflections or more."),
    "late_potential_points_percent": Quantity("Points with late potentials", "%", 0, "Those active after the QRS."),
    "late_potential_area_cm2": Quantity("Late potential area", "cm²", 1, "Mapped wall that is active after the QRS."),
    "median_dominant_frequency_hz": Quantity("Dominant frequency", "Hz", 1, "Median over points with a clear rate."),
    "voltage_from": Quantity("Voltage from", meaning="A surface's own values count as mapped wherever there is one."),
    "chamber_volume_ml": Quantity("Chamber volume", "mL", 0, "Within the wall that is not cut out, its holes capped."),
    "surface_area_cm2": Quantity("Surface area", "cm²", 1, "With veins, appendage and valve."),
    "cut_out_area_cm2": Quantity("Area cut out", "cm²", 1, "Veins, appendage and valve."),
    "chamber": Quantity("Chamber", meaning="What the shape was recognised as.", words={None: "no atrium"}),
    "not_mapped": Quantity("Not mapped", meaning="Further columns and arrays, which can be mapped by name."),
    "mde_against_export": Quantity(
        "Mean Delta-E", "", 2, "Colour difference from the map that points were drawn from."
    ),
    "nmse_against_export": Quantity("Normalised error", "", 3, "Mean squared error over that map's variance."),
}
_COMPARED = "Within the area that both maps have."
CHANGES = {
    "median_wall_distance_mm": Quantity("Distance between the walls", "mm", 1, "The median, from the first wall."),
    "lat_offset_ms": Quantity("Offset removed", "ms", 1, "What was taken off the second map's times."),
    "first_low_voltage_area_cm2": Quantity("Low voltage, first map", "cm²", 1, _COMPARED),
    "second_low_voltage_area_cm2": Quantity("Low voltage, second map", "cm²", 1, _COMPARED),
}
for _key, _words, _unit, _up, _down in (
    ("lat", "time", "ms", "Later", "Earlier"),
    ("bipolar", "bipolar voltage", "mV", "Higher bipolar voltage", "Lower bipolar voltage"),
    ("unipolar", "unipolar voltage", "mV", "Higher unipolar voltage", "Lower unipolar voltage"),
):
    _beyond = "Area where the change exceeds 1.96 standard deviations. By chance alone that is up to 2.5% of it."
    CHANGES |= {
        f"median_{_key}_change_{_unit.lower()}": Quantity(f"Median change of {_words}", _unit, 2, _COMPARED),
        f"median_{_key}_change_sd_{_unit.lower()}": Quantity(f"Uncertainty of {_words}", _unit, 2, "The median SD."),
        f"{_key}_rose_cm2": Quantity(_up, "cm²", 1, _beyond),
        f"{_key}_fell_cm2": Quantity(_down, "cm²", 1, _beyond),
        f"{_key}_compared_area_cm2": Quantity(f"Area compared, {_words}", "cm²", 1, "Where both maps have it."),
    }


def _unclipped(quantity: Quantity) -> Quantity:
    meaning = f"{quantity.meaning} Veins, appendage and valve are included."
    return replace(quantity, label=f"{quantity.label} (uncut)", meaning=meaning)


QUANTITIES |= {UNCLIPPED + key: _unclipped(QUANTITIES[key]) for key in CLIPPED_KEYS}
CHANGES |= {UNCLIPPED + key: _unclipped(CHANGES[key]) for key in CHANGES if "low_voltage" in key}

_HEADLINE = (
    "low_voltage_area_cm2",
    f"{UNCLIPPED}low_voltage_area_cm2",
    "dense_scar_area_cm2",
    "unipolar_low_voltage_area_cm2",
    "deceleration_zones",
    "late_potential_area_cm2",
    "mde_against_export",
    "points_used",
    "earliest_region_cm2",
    "median_velocity_m_per_s",
    "narrowest_slow_zone_mm",
    "chamber_volume_ml",
    "voltage_coverage_percent",
    "median_bipolar_mv",
    "voltage_from",
    "surface_area_cm2",
)


def map_finding(result: MapResult) -> Finding:
    summary = result.summary()
    others = _others(result)
    headline = [*others, *(key for key in _HEADLINE if key != "points_used" or summary["points"])]
    return Finding(_sentence(summary), summary, QUANTITIES | others, headline, result.cautions(summary))


def region_finding(result: MapResult, figures: Summary) -> Finding:
    quantities = QUANTITIES | _others(result) | {"curve_length_mm": Quantity("Length of the curve", "mm", 1)}
    headline = ["curve_length_mm", "low_voltage_percent", "median_bipolar_mv", "lat_min_ms", "lat_max_ms"]
    sentence = f"The curve encloses {figures['surface_area_cm2']:.1f} cm²."
    return Finding(sentence, figures, quantities, [*headline, "median_velocity_m_per_s"])


def _others(result: MapResult) -> dict[str, Quantity]:
    return {median_key(name): Quantity(f"{name}, median", meaning="By area, where mapped.") for name in result.others}


def _sentence(summary: Summary) -> str:
    parts = []
    if "cycle_covered_percent" in summary:
        parts.append(f"the wave fills {summary['cycle_covered_percent']:.0f}% of its cycle")
    elif "lat_min_ms" in summary:
        parts.append(f"activation takes {summary['lat_max_ms'] - summary['lat_min_ms']:.0f} ms")
    for prefix, signal in (("", "bipolar"), ("unipolar_", "unipolar")):
        for cut, wall in (("", "mapped wall"), (UNCLIPPED, "mapped surface, uncut,")):
            if (percent := summary.get(f"{cut}{prefix}low_voltage_percent")) is not None:
                threshold = summary[f"{prefix}low_voltage_threshold_mv"]
                parts.append(f"{percent:.1f}% of the {wall} is below {threshold:g} mV {signal}")
    sentence = ", and ".join(parts[:2]) or f"the surface has {summary['surface_area_cm2']:.0f} cm²"
    return f"{sentence[0].upper()}{sentence[1:]}."


def difference_finding(result: DifferenceResult) -> Finding:
    summary, parts = result.summary(), []
    for name in result.compared[:2]:
        key, unit = name.lower(), "ms" if name == "LAT" else "mV"
        words = ("later", "earlier") if name == "LAT" else (f"higher in {key} voltage", "lower")
        if f"{key}_rose_cm2" in summary:
            rose, fell = summary[f"{key}_rose_cm2"], summary[f"{key}_fell_cm2"]
            parts.append(f"{words[0]} on {rose:.1f} cm² and {words[1]} on {fell:.1f} cm²")
            if 0 < rose + fell <= result.by_chance_cm2(name):
                parts[-1] += ", no larger an area than chance gives"
        else:
            change = summary[f"median_{key}_change_{unit.lower()}"]
            parts.append(f"{words[change < 0]} by a median {abs(change):.2f} {unit}")
    headline = [key for key in CHANGES if "low_voltage" in key or ("_change_" in key and "unipolar" not in key)]
    headline += ["median_unipolar_change_mv", "median_wall_distance_mm"]
    return Finding(f"The second map is {'; '.join(parts)}.", summary, CHANGES, headline, result.cautions())


def comparison_finding(result: ComparisonResult) -> Finding:
    summary = result.summary()
    rows = [row for row in result.scores if row["samples"] == summary["samples"]]
    scores = {row["method"]: f"MDE {spread(row, 'mde')}, NMSE {spread(row, 'nmse')}" for row in rows}
    quantities = {method: Quantity(METHODS[method], meaning="Mean ± SD over the draws.") for method in scores}
    for key, letter in (("best_alpha", "α"), ("best_beta", "β")):
        quantities[key] = Quantity(f"MAGIC-LAT's best {letter}", meaning="By MDE, over the paper's grid.")
    best = min(rows, key=lambda row: float("inf") if row["mde_mean"] is None else row["mde_mean"])
    sentence = f"From {summary['samples']} samples, {METHODS[best['method']]} has the lowest Mean Delta-E."
    return Finding(sentence, summary | scores, quantities, list(quantities), result.cautions())


def spread(row: dict[str, float], measure: str) -> str:
    return f"{format_value(row[f'{measure}_mean'])} ± {format_value(row[f'{measure}_sd'])}"
