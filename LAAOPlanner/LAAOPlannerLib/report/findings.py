"""The figures as a clinician reads them, and what each result says in a sentence."""

from CardiacEPCore.summary import Finding, Quantity
from LAAOPlannerLib.appendage.neighbours import NEIGHBOURS
from LAAOPlannerLib.catheter.delivery import SEPTAL_MM, TIP_TOLERANCE_MM
from LAAOPlannerLib.catheter.planner import PUNCTURE_ERROR_MM, STIFFNESS_ERROR
from LAAOPlannerLib.device.deployment import APPOSED_MM
from LAAOPlannerLib.device.sizing import PLANES
from LAAOPlannerLib.imaging.reformats import TEE_ANGLES_DEG
from LAAOPlannerLib.scene.results import AppendageResult, PlanResult
from LAAOPlannerLib.settings import COAXIAL_DEG, DEVICES, SIZED_BY

_WITHHELD = {None: "withheld"}
_DIAMETERS = {
    "largest": ("largest", "The diameter between the outline's two farthest points."),
    "smallest": ("smallest", "The shortest chord through the section's centroid."),
    "perimeter_derived": ("by perimeter", "The diameter of a circle with the same perimeter."),
    "area_derived": ("by area", "The diameter of a circle with the same area."),
}


def _mm(label: str, meaning: str) -> Quantity:
    return Quantity(label, "mm", 1, meaning)


def _of_plane(key: str) -> dict[str, Quantity]:
    title = "Ostium" if key == "ostium" else f"{key.capitalize()} zone"
    found = {f"{kind}_diameter_mm": _mm(f"{title}, {words}", meaning) for kind, (words, meaning) in _DIAMETERS.items()}
    found["usable_depth_mm"] = _mm(
        f"{title}, usable depth",
        f"How far a straight line within {COAXIAL_DEG:g}° of the plane's normal gets; the Amulet's, from the ostium.",
    )
    for name in NEIGHBOURS:
        meaning = "The least distance from the outline, where that structure is found or segmented."
        found[f"to_{name.replace(' ', '_')}_mm"] = _mm(f"{title} to {name}", meaning)
    return found


def _of_device(name: str) -> dict[str, Quantity]:
    return {
        "best_size": Quantity(f"{name}, best size", meaning="The first in rank.", words={None: "none"}),
        "sizes": Quantity(f"{name} sizes that fit", meaning="By the chart's widths and depth, and any disc's cover."),
        "sized_by": Quantity(f"{name} sized by", meaning="The diameter looked up in the chart.", words=SIZED_BY),
        "compression_percent": Quantity(
            f"{name} compression by the chart", "%", 0, "One less the diameter that it is sized by over its size."
        ),
        "deployed_compression_percent": Quantity(
            f"{name} compression, modelled",
            "%",
            0,
            "How much the device's perimeter shrinks on the landing plane. The chart's limits do not apply to it.",
        ),
        "apposed_percent": Quantity(
            f"{name} apposition", "%", 0, f"The share of the wall's perimeter within {APPOSED_MM:g} mm of the device."
        ),
        "widest_gap_mm": _mm(f"{name} widest gap", "From the wall to the modelled device, on the landing plane."),
        "protrusion_mm": _mm(f"{name} protrusion", "How far the plug or lobe stands out of the ostium's plane."),
    }


_ERRORS = f"{PUNCTURE_ERROR_MM:g} mm of puncture error and {STIFFNESS_ERROR:.0%} of stiffness error"
_PLAN = {
    "reachable": Quantity(
        "Target",
        meaning=f"Within reach if the tip ends within {TIP_TOLERANCE_MM:g} mm and {COAXIAL_DEG:g}°, clear of the wall.",
        words={True: "within reach", False: "out of reach"},
    ),
    "catheter_description": Quantity("Catheter", meaning="The catheter that was planned."),
    "puncture_site": Quantity("Puncture", meaning="Where to cross the septum."),
    "puncture_margin_mm": _mm("Margin to the fossa's rim", "From the catheter's surface at the puncture."),
    "misalignment_deg": Quantity("Tip off the axis", "°", 0, "Between the tip's direction and the appendage's axis."),
    "tip_error_mm": _mm("Tip from the target", "At the end of the replayed motion."),
    "clearance_mm": _mm("Least clearance", f"From the catheter's axis to the wall, beyond its first {SEPTAL_MM:g} mm."),
    "catheter_radius_mm": _mm("Catheter's radius", "The least clearance that keeps it off the wall."),
    "depth_mm": _mm("Target's depth", "Beyond the ostium, along the appendage's axis."),
    "insertion_mm": _mm("Length in the left atrium", "From the puncture to the tip."),
    "entry_tilt_deg": Quantity("Entry tilt", "°", 0, "From the septum's normal."),
    "tip_stray_both_errors_mm": _mm("Tip's drift under errors", f"With the same controls, under {_ERRORS}."),
    "clearance_both_errors_mm": _mm("Clearance under errors", f"With the same controls, under {_ERRORS}."),
}
QUANTITIES = {
    **{f"{key}_{name}": found for key in DEVICES for name, found in _of_device(key.capitalize()).items()},
    "amulet_disc_overhang_mm": _mm("Amulet disc's overhang", "Beyond each end of the ostium's largest diameter."),
    **{f"{key}_{name}": found for key in PLANES for name, found in _of_plane(key).items()},
    "centreline_length_mm": Quantity("Appendage's length", "mm", 0, "Along the centreline of its largest lobe."),
    "bend_deg": Quantity("Bend", "°", 0, "From the ostium's axis to the lobe beyond the centreline's knee."),
    "bend_depth_mm": Quantity("Depth of the bend", "mm", 0, "Along the centreline to its knee."),
    "fluoroscopy_view": Quantity("C-arm view", meaning="Shows the ostium edge-on and wide.", words=_WITHHELD),
    **{
        f"tee_{angle}_width_mm": _mm(f"Width in TEE at {angle}°", "Of the landing zone of the device shown.")
        for angle in TEE_ANGLES_DEG
    },
    **_PLAN,
}


def _known(summary: dict[str, object]) -> dict[str, object]:
    """A structure that is not segmented, or a size that does not exist, needs no row."""
    return {key: value for key, value in summary.items() if value is not None or key in ("fluoroscopy_view",)}


def appendage_finding(result: AppendageResult) -> Finding:
    sizing, key, ostium = result.sizing(), result.settings.device, result.section("ostium")
    sizes = [
        f"{sizing.device(name).name} {best.size.name}" for name in DEVICES if (best := sizing.best(name)) is not None
    ]
    mouth = (
        f"The ostium is {ostium.largest_mm:.0f} × {ostium.smallest_mm:.0f} mm" if ostium else "No ostium is measured"
    )
    sentence = f"{mouth}; {' or '.join(sizes)} fits best." if sizes else f"{mouth}, and no size fits."
    headline = [f"{key}_{name}" for name in ("sizes", "deployed_compression_percent", "widest_gap_mm")]
    headline += [f"{key}_largest_diameter_mm", f"{key}_perimeter_derived_diameter_mm", "fluoroscopy_view"]
    return Finding(sentence, _known(result.summary()), QUANTITIES, headline, result.cautions())


def plan_finding(plan: PlanResult) -> Finding:
    summary = plan.summary()
    catheter = "robotic catheter" if summary["catheter"] == "robotic" else "sheath"
    sentence = (
        f"The {catheter} reaches the appendage, {summary['misalignment_deg']:.0f}° off its axis."
        if plan.reachable
        else f"The {catheter} does not reach the target."
    )
    headline = ["puncture_site", "tip_error_mm", "clearance_mm", "tip_stray_both_errors_mm"]
    return Finding(sentence, summary, QUANTITIES, headline, plan.cautions())


def whole_finding(appendage: AppendageResult, plan: PlanResult | None) -> Finding:
    """Return both in one, for the panel."""
    first = appendage_finding(appendage)
    if plan is None:
        return first
    second = plan_finding(plan)
    return Finding(
        f"{first.sentence} {second.sentence}",
        {**first.summary, **second.summary},
        QUANTITIES,
        ["puncture_site", *(key for key in first.headline if not key.endswith("widest_gap_mm"))],
        list(dict.fromkeys([*second.cautions, *first.cautions])),
    )
