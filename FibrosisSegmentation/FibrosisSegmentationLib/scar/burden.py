"""The burden of fibrosis: by volume and by area, whole and by region, and against the threshold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from CardiacEPCore.anatomy import Cut, label_regions, label_surface
from CardiacEPCore.anatomy.regions import REGIONS
from CardiacEPCore.arrays import AnyArray, BoolArray, FloatArray, IntArray
from CardiacEPCore.errors import InputError
from FibrosisSegmentationLib.wall.voxels import Wall

BODY, ERASED = 0, -1
CURVE_THRESHOLDS = np.arange(80, 201) / 100
UTAH_LIMITS_PERCENT = (10, 20, 30)
UTAH_STAGES = ("I", "II", "III", "IV")
UTAH_NOTE = (
    "The Utah stage is for orientation only: its limits of 10, 20 and 30% belong to another method, Utah's own, "
    "before ablation. Methods differ threefold in the same patients."
)


def utah_stage(burden_percent: float) -> str:
    return UTAH_STAGES[int(np.searchsorted(UTAH_LIMITS_PERCENT, burden_percent, side="right"))]


def percent_above(
    ratio: FloatArray, thresholds: FloatArray = CURVE_THRESHOLDS, weights: FloatArray | None = None
) -> FloatArray:
    order = np.argsort(ratio)[: np.isfinite(ratio).sum()]
    below = np.r_[0, np.cumsum(np.ones(len(order)) if weights is None else weights[order])]
    return (
        100
        * (below[-1] - below[np.searchsorted(ratio[order], thresholds.astype(ratio.dtype), "right")])
        / (below[-1] or 1)
    )


def _percent(flags: BoolArray, weights: FloatArray | None = None) -> float | None:
    return 100 * float(np.average(flags, weights=weights)) if flags.size else None


@dataclass(frozen=True, eq=False)
class WallMap:
    """Per wall voxel: its ratio, whether it is enhanced, and its part: `BODY`, `ERASED`, or 1 + its cut's index."""

    wall: Wall
    ratio: FloatArray
    enhanced: BoolArray
    parts: IntArray
    cuts: tuple[Cut, ...]
    excluded: BoolArray
    """Left out as artery or inflow, or by the user."""
    by_area: bool = False
    """Whether the burden is a share of the surface, and not of the wall's voxels."""
    dense_threshold: float = np.inf

    @cached_property
    def body(self) -> BoolArray:
        """The voxels that count."""
        return (self.parts == BODY) & ~self.excluded

    @property
    def fibrosis(self) -> BoolArray:
        return self.enhanced & self.body

    @cached_property
    def used_cuts(self) -> list[Cut]:
        """The cuts that remove some of the wall."""
        return [cut for number, cut in enumerate(self.cuts, 1) if (self.parts == number).any()]

    @cached_property
    def vertex_regions(self) -> IntArray:
        """0 where the cuts clip the surface or cannot orient it, else 1 + the index in `REGIONS`."""
        try:
            return self.wall.labels(label_regions, self.cuts)
        except InputError:
            return np.zeros(len(self.wall.surface.vertices), int)

    @cached_property
    def vertex_arrays(self) -> dict[str, AnyArray]:
        """The surface's arrays. A vertex is fibrotic where at least half of the wall's thickness is."""
        wall, kept = self.wall, ~self.excluded
        share, ratio = wall.project(self.enhanced, self.body), wall.project(self.ratio, kept)
        dense, seen = wall.project(self.dense, self.body), wall.project(self.enhanced, kept)
        return {
            "IntensityRatio": np.where(np.isnan(ratio), wall.project(self.ratio), ratio).astype(np.float32),
            "Fibrosis": (share >= 0.5).astype(np.uint8),
            "Dense": (dense >= 0.5).astype(np.uint8),
            "Enhanced": (seen >= 0.5).astype(np.uint8),
            "Counted": np.isfinite(share).astype(np.uint8),
            "Excluded": (np.isnan(seen) & np.isfinite(wall.project(kept))).astype(np.uint8),
            "Part": wall.labels(label_surface, self.cuts).astype(np.int32),
            "Region": self.vertex_regions.astype(np.int32),
        }

    @property
    def dense(self) -> BoolArray:
        return self.enhanced & (self.ratio > self.dense_threshold)

    @property
    def counted(self) -> BoolArray:
        """Per vertex."""
        return self.vertex_arrays["Counted"] > 0

    def area_percent(self, flags: AnyArray, among: BoolArray) -> float | None:
        return _percent(flags[among] > 0, self.wall.surface.vertex_areas[among])

    @property
    def unmeasured_percent(self) -> float:
        """The share of the body's area that has no wall beside it, as beyond the scan's edge."""
        arrays = self.vertex_arrays
        return self.area_percent(np.isnan(arrays["IntensityRatio"]), arrays["Part"] == BODY) or 0

    @property
    def excluded_percent(self) -> float:
        """The share of the clipped wall that is left out as artery or inflow, or by the user."""
        if not self.by_area:
            return _percent(self.excluded[self.parts == BODY]) or 0.0
        clipped_wall = np.isfinite(self.wall.project(self.excluded, self.parts == BODY))
        return self.area_percent(~self.counted, clipped_wall) or 0.0

    @property
    def dense_percent(self) -> float | None:
        if self.by_area:
            return self.area_percent(self.vertex_arrays["Dense"], self.counted)
        return _percent(self.dense[self.body])

    def burden(self, region: str | None = None) -> dict[str, float | None]:
        voxels, vertices = self.body, self.counted
        if region is not None:
            inside = self.vertex_regions == 1 + REGIONS.index(region)
            voxels, vertices = voxels & inside[self.wall.nearest_vertex], vertices & inside
        by_area, voxel_ml = (
            self.area_percent(self.vertex_arrays["Fibrosis"], vertices),
            self.wall.mask.voxel_volume / 1000,
        )
        return {
            "burden_percent": by_area if self.by_area else _percent(self.enhanced[voxels]),
            "area_burden_percent": by_area,
            "fibrosis_volume_ml": int(self.enhanced[voxels].sum()) * voxel_ml,
            "wall_volume_ml": int(voxels.sum()) * voxel_ml,
            "wall_area_cm2": float(self.wall.surface.vertex_areas[vertices].sum()) / 100,
        }

    def regional_burden(self) -> dict[str, dict[str, float | None]]:
        """Empty where the cuts cannot orient the atrium."""
        return {region: self.burden(region) for region in REGIONS} if self.vertex_regions.any() else {}

    def burden_at(self, thresholds: FloatArray = CURVE_THRESHOLDS) -> FloatArray:
        """Return the burden in percent at each threshold, without corrections to the fibrosis."""
        if not self.by_area:
            return percent_above(self.ratio[self.body], thresholds)
        ratio = self.wall.median(self.ratio, self.body)[self.counted]
        return percent_above(ratio, thresholds, self.wall.surface.vertex_areas[self.counted])
