"""The figures' labels, units and meanings, for panel, report and data dictionary."""

from CardiacEPCore.summary import Quantity
from FibrosisSegmentationLib.settings import METHODS, PROJECTIONS

_REGIONS = ("posterior wall", "anterior wall", "lateral wall", "septum", "floor")
_RANGE = "The range is under one voxel of contour and under the threshold's doubt."


def _percent(label: str, meaning: str, limits: str = "") -> Quantity:
    interval = (f"{limits}_low_percent", f"{limits}_high_percent") if limits else None
    return Quantity(label, "%", 1, meaning, interval)


QUANTITIES = {
    "burden_percent": _percent("Fibrosis burden", f"Share of the clipped wall that is fibrotic. {_RANGE}", "burden"),
    "unclipped_burden_percent": _percent(
        "Unclipped burden", f"The same with the mitral valve left in, which is no burden. {_RANGE}", "unclipped_burden"
    ),
    "new_scar_percent": _percent("New scar", "Share of the wall that is fibrotic now and was not at the baseline."),
    "dense_burden_percent": _percent("Dense fibrosis", "The part of the burden above the dense threshold."),
    "interstitial_burden_percent": _percent(
        "Interstitial fibrosis", "The part of the burden below the dense threshold."
    ),
    "utah_stage": Quantity(
        "Utah stage",
        meaning="For orientation only: its limits belong to another method. Withheld where the range spans two stages.",
        words={None: "none: the range spans two"},
    ),
    "threshold": Quantity("Threshold", "", 2, "Wall over blood above which tissue is fibrotic.", words={None: "none"}),
    "excluded_percent": _percent(
        "Wall left out", "Share of the clipped wall beside an artery or bright inflow, or excluded by you."
    ),
    "noise_floor_percent": _percent("Noise floor", "What the same rule flags in pure blood."),
    "method": Quantity("Method", meaning="Compare a burden only with one by the same method.", words=METHODS),
    "projection": Quantity("Projection", meaning="What each normal gives to the surface.", words=PROJECTIONS),
    "burden_measure": Quantity(
        "Burden is a share of", meaning="The surface's area, or the volume of the wall's voxels."
    ),
    "threshold_raised": Quantity("Threshold raised by noise", meaning="Whether it is above the method's usual one."),
    "blood_noise": Quantity("Noise of blood", "", 3, "Its SD over its mean, after smoothing by 1.5 mm."),
    "burden_contour_low_percent": _percent("Lowest under a voxel of contour", "With the contour a voxel in or out."),
    "burden_contour_high_percent": _percent("Highest under a voxel of contour", "With the contour a voxel in or out."),
    "burden_threshold_low_percent": _percent("Lowest under the threshold's doubt", "Half the noise of blood higher."),
    "burden_threshold_high_percent": _percent("Highest under the threshold's doubt", "Half the noise of blood lower."),
    "area_burden_percent": _percent(
        "Burden by area", "Share of the surface where half of the wall's thickness is fibrotic."
    ),
    **{
        f"{region.replace(' ', '_')}_burden_percent": _percent(region.capitalize(), f"The burden of the {region}.")
        for region in _REGIONS
    },
    "baseline_burden_percent": _percent("Burden at the baseline", "On the part of the wall that both scans count."),
    "lost_scar_percent": _percent("No longer seen", "Fibrotic at the baseline only. It shows the comparison's error."),
    "baseline_residual_mm": Quantity("Fit of the baseline", "mm", 1, "Median distance between the matched cavities."),
    "fibrosis_volume_ml": Quantity("Fibrosis volume", "mL", 1, "Of the segment Fibrosis. The scan's blur enlarges it."),
    "wall_volume_ml": Quantity("Wall volume", "mL", 1, "Of the voxels that count. It is no measured thickness."),
    "wall_area_cm2": Quantity("Wall area", "cm²", 0, "Of the surface that counts."),
    "cavity_volume_ml": Quantity("Cavity volume", "mL", 0, "As drawn, with its veins and appendage."),
    "sphericity_percent": _percent("Sphericity", "100 less the variation of the body's radius. A sphere has 100."),
    "anatomy": Quantity("Names of the cuts", meaning="Whether they are sure. The regions depend on them."),
    "clipped_parts": Quantity("Clipped", meaning="What the cuts remove.", words={"": "nothing"}),
    "corrected_by_hand": Quantity("Corrected by hand", meaning="Whether the segments were edited."),
    "alignment_shift_mm": Quantity("Cavity moved by", "mm", 1, "The shift that put it on the scan's blood pool."),
    "alignment_turn_deg": Quantity("Cavity turned by", "°", 1, "The turn that put it on the scan's blood pool."),
}
HEADLINE = (
    *("burden_percent", "unclipped_burden_percent", "new_scar_percent", "dense_burden_percent", "utah_stage"),
    *("threshold", "excluded_percent", "noise_floor_percent", "method"),
)

COMPARISON = {
    "dice": Quantity("Dice", "", 2, "Overlap of the two masks; 1 is perfect."),
    "precision": Quantity("Precision", "", 2, "Share of the result that the reference has too."),
    "recall": Quantity("Recall", "", 2, "Share of the reference that the result has too."),
    "assd_mm": Quantity("ASSD", "mm", 1, "Mean distance between the two surfaces."),
    "mssd_mm": Quantity("MSSD", "mm", 1, "Greatest distance between the two surfaces."),
    "hd_mm": Quantity("HD", "mm", 1, "Hausdorff distance between the filled masks."),
    "volume_ml": Quantity("Volume", "mL", 1),
    "reference_volume_ml": Quantity("Reference volume", "mL", 1),
    "cases": Quantity("Cases", "", 0),
    "icc": Quantity("ICC", "", 2, "ICC(2,1) of the volumes, from three cases."),
    "hd95_mm": Quantity("HD95", "mm", 1, "95th percentile of the distances between the two surfaces."),
}
