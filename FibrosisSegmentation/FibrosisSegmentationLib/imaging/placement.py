"""Whether the cavity lies on the blood pool, and the small shift that puts it there."""

from dataclasses import dataclass, field

import numpy as np
from scipy import fft, optimize

from CardiacEPCore.arrays import BoolArray, FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume
from FibrosisSegmentationLib.imaging.alignment import DEPTHS_MM, wall_misfit, well_inside
from FibrosisSegmentationLib.imaging.checks import CHECK_PLACE
from FibrosisSegmentationLib.imaging.coil import coil_gain
from FibrosisSegmentationLib.imaging.filters import blur, thinned

MIN_SHIFT_MM = 1.25
"""Well-drawn cavities fit best within a millimetre of where they lie."""

MAX_SHIFT_MM = 6.0
"""Further off, the cavity was drawn on another scan, and may need turning as well."""

MIN_GAIN = 0.013
"""A shift of 2 mm gains more than this. A healthy wall hardly shows, and lets a well-placed cavity drift for less."""

SEARCH_MM = 15.0
MAX_DARK_SHARE = 0.12
POINTS = 2000
_OVERRULE = "If you see it lie right in every slice, turn off Check placement (--no-check-placement)."


@dataclass(frozen=True, eq=False)
class Placement:
    shift: FloatArray = field(default_factory=lambda: np.zeros(3))
    """What moves the cavity onto the blood pool, in RAS mm. It is whole voxels, so the mask keeps its shape."""
    growth_mm: float = 0.0
    """How far outside the contour, all round, the wall fits best."""

    @property
    def matrix(self) -> FloatArray:
        matrix = np.eye(4)
        matrix[:3, 3] = self.shift
        return matrix


def _ratio(image: Volume, blood: BoolArray) -> Volume:
    return image.like(blur(image.array / coil_gain(image.array, blood), image.spacing, 0.7))


def _darkness(ratio: Volume) -> Volume:
    """From 0 for blood to 1. Bright voxels do not count: they are scar that spills into the cavity, or inflow."""
    coarse = thinned(ratio, 1.25)
    return coarse.like(np.clip((0.8 - blur(coarse.array, coarse.spacing, 1.0)) / 0.2, 0, 1))


def _least_dark_shift(dark: Volume, blood: BoolArray) -> FloatArray:
    reach = np.ceil(SEARCH_MM / dark.spacing).astype(int)
    shape = [fft.next_fast_len(int(n), real=True) for n in dark.array.shape + reach]
    bright = fft.irfftn(fft.rfftn(1 - dark.array, shape) * fft.rfftn(blood.astype(np.float32), shape).conj(), shape)
    bright = bright[np.ix_(*(np.arange(-n, n + 1) for n in reach))]
    return dark.index_to_ras[:3, :3] @ (np.unravel_index(bright.argmax(), bright.shape) - reach)


def find_placement(image: Volume, blood: BoolArray, surface: Surface, name: str) -> Placement:
    """Fit the cavity's surface to the wall by a shift, and refuse a large one.

    The surface may also grow or shrink, or one drawn too small would slide until it touched one side.
    """
    seen = well_inside(image, surface.vertices)
    if not len(seen):
        return Placement()
    ratio, chosen = _ratio(image, blood), seen[:: max(len(seen) // POINTS, 1)]
    points, normals = surface.vertices[chosen], surface.vertex_normals[chosen]
    depths = np.array(DEPTHS_MM)[:, None, None]

    def cost(pose: FloatArray) -> float:
        return wall_misfit(*ratio.sample(points + pose[:3] + (depths + pose[3]) * normals))

    def fitted(start: FloatArray) -> optimize.OptimizeResult:
        options = {"initial_simplex": start + np.eye(5, 4, -1), "xatol": 0.1, "fatol": 1.0}
        return optimize.minimize(cost, start, method="Nelder-Mead", options=options)

    in_place = min((np.array([0, 0, 0, growth]) for growth in np.arange(-3, 7.1, 0.5)), key=cost)
    far = _least_dark_shift(_darkness(ratio), thinned(image.like(blood), 1.25).array)
    best = min(fitted(in_place), fitted(np.append(far, 0)), key=lambda fit: fit.fun)
    length = float(np.linalg.norm(best.x[:3]))
    if length < MIN_SHIFT_MM or cost(in_place) - best.fun < MIN_GAIN:
        return Placement(growth_mm=float(best.x[3] if length < MIN_SHIFT_MM else in_place[3]))
    if length > MAX_SHIFT_MM:
        raise InputError(
            f"The cavity {name} is misplaced: the blood lies {length:.0f} mm away. {CHECK_PLACE} {_OVERRULE}"
        )
    axes = image.index_to_ras[:3, :3]
    return Placement(axes @ np.linalg.solve(axes, best.x[:3]).round(), float(best.x[3]))


def check_bright(image: Volume, cavity: BoolArray, blood: BoolArray, name: str) -> None:
    darkest, dark = np.percentile(image.array[~cavity], [0.5, 25])
    if np.median(image.array[blood]) - darkest <= 1.15 * (dark - darkest):
        raise InputError(
            f"The cavity {name} is misplaced: it lies on dark tissue, not on the blood pool. {CHECK_PLACE}"
        )


def check_even(image: Volume, blood: BoolArray, name: str) -> None:
    share = _darkness(_ratio(image, blood)).array[thinned(image.like(blood), 1.25).array].mean()
    if share > MAX_DARK_SHARE:
        raise InputError(
            f"The cavity {name} is misplaced: {share:.0%} of it is unlike blood. {CHECK_PLACE} {_OVERRULE}"
        )
