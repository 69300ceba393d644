"""A synthetic LGE scan of the sample atrium, with known scar."""

from dataclasses import dataclass

import numpy as np

from CardiacEPCore import sample
from CardiacEPCore.arrays import AnyArray, FloatArray
from CardiacEPCore.geometry.volume import Volume
from FibrosisSegmentationLib.imaging.filters import blur, signed_distance

BLOOD_LEVEL = 100.0
HEALTHY, FAT, LUNG, ANNULUS = 0.8, 0.5, 0.03, 1.6
WALL_MM = 2.5


@dataclass(frozen=True, eq=False)
class SyntheticLGE:
    """The scan and its truth, on one grid. The wall is unclipped; `parts` holds 1 + its index in `sample.PARTS`."""

    image: Volume
    cavity: Volume
    wall: Volume
    scar: Volume
    parts: Volume

    @property
    def burden_percent(self) -> float:
        return 100 * float(self.scar.array[self.parts.array == 1].mean())


def true_burden(vertices: FloatArray, counted: AnyArray) -> float:
    """Return the sample's scar as a percentage of the vertices that count, which depend on the cuts."""
    return 100 * float(np.mean(sample.scar(vertices[counted > 0]) > 0.5))


def synthetic_lge(
    *,
    ablated: bool = False,
    contrast: float = 1.55,
    noise: float = 0.09,
    bias: float = 0.15,
    spacing_mm: float = 1.0,
    seed: int = 0,
) -> SyntheticLGE:
    """Paint the sample's fibrosis, and its ablation lines if `ablated`. Levels and noise are relative to blood.

    The mitral annulus is enhanced, as in patients, and the ventricle's blood lies beyond the valve.
    """
    cavity = sample.cavity(spacing_mm)
    outside = signed_distance(cavity.array, cavity.spacing)
    wall = ~cavity.array & (outside <= WALL_MM)
    points = cavity.positions(np.argwhere(wall))
    parts = sample.part_labels(points)
    on_valve = parts == sample.PARTS.index("mitral valve")
    density = np.maximum(sample.scar(points), sample.ablation_scar(points) if ablated else 0) * ~on_valve

    right = sample.right_atrium(spacing_mm).array
    levels = np.where((outside < 7) | (blur(right, cavity.spacing, 3.0) > 0.1), FAT, LUNG).astype(np.float32)
    levels[wall] = HEALTHY + (contrast - HEALTHY) * density
    levels[cavity.array | (right & ~wall)] = 1

    centre, normal, radius = sample.ostia()["mitral valve"]
    indices: tuple[FloatArray, ...] = np.indices(levels.shape, np.float32, sparse=True)
    offsets = [(index - middle) * spacing_mm for index, middle in zip(indices, cavity.indices(centre), strict=True)]
    along = sum(offset * part for offset, part in zip(offsets, normal[::-1], strict=True))
    across = np.sqrt(np.maximum(sum(offset**2 for offset in offsets) - along**2, 0))
    ventricle = np.hypot(along / 30, across / (radius + 3))
    levels[(along > 0) & (ventricle < 1.3)] = 0.25
    levels[(along > 0) & (ventricle < 1)] = 1
    levels[(along > 0) & (np.hypot(along - 2, across - radius) < 2)] = ANNULUS

    gain = 1 + bias * np.linspace(-1, 1, levels.shape[1], dtype=np.float32)[:, None]
    real, imaginary = noise * np.random.default_rng(seed).standard_normal((2, *levels.shape), np.float32)
    image = BLOOD_LEVEL * np.hypot(blur(levels, cavity.spacing, 0.5) * gain + real, imaginary)
    scar, labels = np.zeros_like(wall), np.zeros(wall.shape, np.uint8)
    scar[wall], labels[wall] = density > 0.5, parts + 1
    return SyntheticLGE(cavity.like(image), cavity, cavity.like(wall), cavity.like(scar), cavity.like(labels))
