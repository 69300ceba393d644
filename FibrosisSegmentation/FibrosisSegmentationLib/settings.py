"""The module's settings."""

from dataclasses import dataclass
from numbers import Integral

from CardiacEPCore.settings import BaseSettings, setting

METHODS = {
    "wall-peak": "Wall's peak over the blood beside it",
    "projection": "Projection on the surface",
    "iir": "Image intensity ratio, by voxel",
    "restored": "Restored intensity ratio, by voxel",
    "nsd": "n SD above the blood pool",
    "valve": "Valve reference",
    "fk-means": "FK-means, repaired",
    "fk-means-printed": "FK-means as printed",
    "k-means-2d": "2D k-means",
    "region-growing": "Region growing",
    "unet": "3D U-Net",
}
SURFACE_METHODS = ("wall-peak", "projection")
"""These judge each point of the surface, so their burden is a share of area."""
THRESHOLD_METHODS = (*SURFACE_METHODS, "restored", "iir", "nsd", "valve")
COMPARATORS = ("fk-means-printed", "k-means-2d", "region-growing")
PROJECTIONS = {
    "maximum": "Maximum over the depth",
    "mean": "Mean over the depth",
    "cemrgapp": "Maximum, sampled as in CemrgApp",
    "mid-wall": "One sample in the middle of the wall",
}
_AUTO = {"auto": "As the method does", "on": "On", "off": "Off"}


@dataclass(frozen=True)
class Settings(BaseSettings):
    method: str = setting("wall-peak", "How fibrosis is told from healthy wall", choices=METHODS)
    threshold: float | None = setting(
        None,
        "Wall over blood above which tissue is fibrotic. Empty is the method's own, which noise may raise; give one to "
        "measure a cohort at the same. Published for iir and projection: 1.2 (their own), 1.32, 0.97 and 1.61",
        minimum=0.5,
        maximum=3.0,
    )
    dense_threshold: float = setting(
        1.32, "Fibrosis above this ratio is dense, and the rest interstitial", minimum=0.5, maximum=5, advanced=True
    )
    exclusion: str = setting(
        "auto",
        "Leave out wall that touches the aorta, the pulmonary artery or bright inflow. With auto, only wall-peak does",
        choices=_AUTO,
        label="Leave out arteries and inflow",
        advanced=True,
    )
    wall_thickness_mm: float = setting(
        2.5, "Thickness of the wall, where the image does not show it", unit="mm", minimum=1, maximum=6, advanced=True
    )
    projection: str = setting(
        "maximum", "For projection: what each normal gives to the surface", choices=PROJECTIONS, advanced=True
    )
    depth_inside_mm: float = setting(
        1.0, "For maximum and mean: how far inside the cavity", unit="mm", minimum=0, maximum=5, advanced=True
    )
    depth_outside_mm: float = setting(
        3.0, "For maximum and mean: how far outside the cavity", unit="mm", minimum=0, maximum=5, advanced=True
    )
    label: str | None = setting(
        None,
        "The cavity in a file that holds several structures: a number, a name, or such as atrium=2,aorta=6",
        label="Cavity label",
        advanced=True,
    )
    clipping: str = setting(
        "shape",
        "How veins, appendage and mitral valve are found",
        choices={"shape": "By their shape", "voronoi": "Voronoi method", "unet": "3D U-Net", "none": "No clipping"},
        advanced=True,
    )
    align: bool = setting(
        False, "Turn and move the cavity onto the LGE first, as one drawn on an angiogram needs", advanced=True
    )
    coil_correction: str = setting(
        "auto",
        "Divide out the coil's gain. With auto, the published rules run uncorrected, as published",
        choices=_AUTO,
        advanced=True,
    )
    zero_level: float | None = setting(
        None, "The grey level that means no signal, for an image stored with a known offset", advanced=True
    )
    check_placement: bool = setting(
        True,
        "Move a cavity that lies a little off the blood pool onto it, and refuse one that lies far off",
        advanced=True,
    )
    n_sd: float = setting(
        3.0, "For nsd: standard deviations above mean blood", minimum=0, maximum=10, label="n SD", advanced=True
    )
    valve_ratio: float | None = setting(
        None,
        "For valve: the enhanced valve over mean blood. Empty measures it at the mitral cut",
        minimum=1,
        maximum=5,
        advanced=True,
    )
    max_box: int = setting(7, "For FK-means: R, the limit of the box sizes", minimum=5, maximum=15, advanced=True)
    beta: float = setting(0.1, "For FK-means: weight of the centroid's fractal dimension", minimum=0, advanced=True)
    gamma: float = setting(0.5, "For FK-means: weight of the cluster's fractal dimension", minimum=0, advanced=True)
    tau_mean: float = setting(0.1, "For FK-means: τ1, the change in mean that ends a level", minimum=0, advanced=True)
    tau_variance: float = setting(
        0.05, "For FK-means: τ2, the change in variance that ends a level", minimum=0, advanced=True
    )
    seed: int = setting(0, "Seed of FK-means' first centroids", minimum=0, advanced=True)

    @property
    def corrects_coil(self) -> bool:
        if self.coil_correction == "auto":
            return self.method in ("wall-peak", "restored", "fk-means", "unet")
        return self.coil_correction == "on"

    @property
    def finds_exclusions(self) -> bool:
        return self.method == "wall-peak" if self.exclusion == "auto" else self.exclusion == "on"

    def __post_init__(self) -> None:
        if isinstance(self.label, Integral):
            object.__setattr__(self, "label", str(self.label))
        super().__post_init__()


@dataclass(frozen=True)
class TrainingSettings(BaseSettings):
    task: str = setting(
        "fibrosis",
        "What the network learns",
        choices={"fibrosis": "Fibrosis", "clipping": "Clipping", "cavity": "Cavity"},
    )
    epochs: int | None = setting(
        None, "Passes over the cases. Empty is 600, or for the cavity 6,000 scans in all", minimum=1, maximum=100_000
    )
    folds: int = setting(3, "Folds of the cross-validation", minimum=2, maximum=10)
    repeats: int = setting(1, "Networks trained per fold; the paper has 5", minimum=1, maximum=20, advanced=True)
    channels: int = setting(16, "Filters in the first layer", minimum=2, maximum=64, advanced=True)
    learning_rate: float | None = setting(
        None,
        "Highest learning rate. Empty is 0.02, or 0.006 for the cavity; the paper has 0.001",
        minimum=1e-6,
        maximum=1,
        advanced=True,
    )
    weight_decay: float = setting(
        0.0001, "For fibrosis and clipping: weight decay", minimum=0, maximum=1, advanced=True
    )
    device: str = setting(
        "auto", "Where to train", choices={"auto": "GPU if there is one", "cpu": "CPU", "gpu": "GPU"}, advanced=True
    )
    seed: int = setting(0, "Seed of folds, weights and augmentation", minimum=0, advanced=True)
