"""Sentences for a paper's methods."""

from CardiacEPCore import __version__
from FibrosisSegmentationLib.scar.corrections import State
from FibrosisSegmentationLib.scar.wall_peak import BLOOD_BEHIND_MM, NOISE_MULTIPLE, SEARCH_MM, THRESHOLD
from FibrosisSegmentationLib.scene.results import FibrosisResult
from FibrosisSegmentationLib.settings import METHODS, Settings

_CLIPPING = {
    "shape": "Veins, appendage and mitral valve were clipped by their shape",
    "voronoi": "Veins, appendage and mitral valve were clipped by the Voronoi method",
    "unet": "Veins, appendage and mitral valve were clipped by a 3D U-Net",
    "given cuts": "The wall was clipped at cuts that the user placed",
    "given wall": "The clipped wall was segmented beforehand",
    "none": "The wall was not clipped automatically",
}


def _projected(settings: Settings) -> str:
    if settings.projection == "cemrgapp":
        return "the brightest voxel on or next to the normal, from one voxel inside the contour to three outside,"
    if settings.projection == "mid-wall":
        return f"the intensity {settings.wall_thickness_mm / 2:g} mm outside the contour"
    depth = f"from {settings.depth_inside_mm:g} mm inside the contour to {settings.depth_outside_mm:g} mm outside"
    return f"the {settings.projection} along the normal, {depth},"


def _rule(settings: Settings, threshold: float | None) -> str:
    if threshold is None:
        fk = f" (R = {settings.max_box}, β = {settings.beta:g}, γ = {settings.gamma:g}, τ1 = {settings.tau_mean:g}, "
        fk += f"τ2 = {settings.tau_variance:g}, seed {settings.seed})"
        return f"found by {METHODS[settings.method]}{fk if settings.method.startswith('fk-means') else ''}"
    if settings.method == "wall-peak":
        chosen = f" (the greater of {THRESHOLD:g} and 1 + {NOISE_MULTIPLE:g} times the blood's noise)"
        return (
            f"the surface where the brightest layer, from {-SEARCH_MM[0]:g} mm inside the contour to "
            f"{SEARCH_MM[1]:g} mm outside, was above {threshold:.3g} times the blood {BLOOD_BEHIND_MM[0]:g} to "
            f"{BLOOD_BEHIND_MM[1]:g} mm inside that layer{chosen * (settings.threshold is None)}, after smoothing "
            "along the surface"
        )
    above = f"above {threshold:.3g} times mean blood"
    if settings.method == "projection":
        return f"the surface where {_projected(settings)} was {above}"
    if settings.method == "restored":
        return f"each voxel {above}, after partial-volume correction and total-variation denoising within the wall"
    if settings.threshold is not None or settings.method == "iir":
        return f"each voxel {above} (image intensity ratio)"
    how = f"{settings.n_sd:g} SD above blood" if settings.method == "nsd" else "halfway to the valve"
    return f"each voxel {above} ({how})"


def methods_text(result: FibrosisResult, state: State) -> str:
    settings, clipping, found = result.settings, result.data["clipping"], state.map
    sentences = {
        f"Left-atrial fibrosis was measured on LGE MRI with CardiacEPSuite {result.version or __version__}": True,
        "The cavity was rigidly aligned to the scan": result.data["alignment"],
        f"The wall was a {settings.wall_thickness_mm:g} mm shell round the cavity": not (
            state.wall_given or found.by_area
        ),
        _CLIPPING[clipping]: True,
        "The cuts were adjusted by hand": result.cuts_adjusted() and not clipping.startswith("given"),
        "Coil bias was removed by a plane fitted to the blood pool": settings.corrects_coil,
        f"Fibrosis was {_rule(settings, result.threshold)}": True,
        f"The burden was its share of the wall's {'area' if found.by_area else 'volume'}": True,
        f"{found.excluded_percent:.1f}% of the wall was left out as artery, inflow or by hand": found.excluded_percent,
        "The segmentation was corrected by hand": state.corrected,
        f"The same rule flagged {result.noise_floor_percent(state):.1f}% of pure blood": True,
    }
    return ". ".join(sentence for sentence, applies in sentences.items() if applies) + "."
