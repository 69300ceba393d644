"""Imaging and mapping on one surface, and their figures: for the atrium's body, and by region."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import joblib
import numpy as np
from cachetools import LRUCache, cached

from CardiacEPCore.anatomy import REGIONS, Anatomy, Cut, label_regions, label_surface
from CardiacEPCore.arrays import BoolArray, FloatArray, IntArray, read_only
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import apply_matrix
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import in_worker
from CardiacEPCore.summary import Summary
from CardiacEPSuiteLib.joint.concordance import overlap, rank_correlation
from CardiacEPSuiteLib.registration.warp import NO_WARP, Warp
from LATInterpolationLib.activation.mapping import BIPOLAR, LAT, VELOCITY
from LATInterpolationLib.voltage.low_voltage import low_voltage_area

FIBROSIS, ENHANCED, RATIO, REGION = "Fibrosis", "Enhanced", "IntensityRatio", "Region"
OFF_THE_ATRIUM_MM = 12.0
"""A part of a map this far from the imaged wall is something else, such as the sheath's track."""


@cached(LRUCache(8), key=lambda surface, cuts, sure: (surface, joblib.hash([astuple(cut) for cut in cuts]), sure))
@in_worker
def body_and_regions(surface: Surface, cuts: Sequence[Cut], sure: bool) -> tuple[BoolArray, IntArray]:
    """Return what the cuts leave of a surface and, if their names are `sure` and orient it, its regions."""
    if sure:
        with suppress(InputError):
            regions = label_regions(surface, cuts)
            return read_only(regions > 0), read_only(regions)
    body = label_surface(surface, cuts) == 0
    return read_only(body), read_only(np.zeros(len(body), int))


@dataclass(frozen=True, eq=False)
class Atrium:
    """One modality's surface in world coordinates, with per-vertex values that are NaN where it has none."""

    surface: Surface
    values: dict[str, FloatArray]
    anatomy: Anatomy
    body: BoolArray
    regions: IntArray
    """1 + the index in `REGIONS`; 0 outside the body, and everywhere unless the cuts' names are sure and orient it."""

    @classmethod
    def cut(cls, surface: Surface, values: dict[str, FloatArray], anatomy: Anatomy) -> "Atrium":
        return cls(surface, values, anatomy, *body_and_regions(surface, anatomy.cuts, anatomy.verdict.sure))

    def areas(self, region: str | None = None) -> FloatArray:
        """Return per vertex its area in the body, or in one region."""
        inside = True if region is None else self.regions == 1 + REGIONS.index(region)
        return self.surface.vertex_areas * (self.body & inside)


class _Match(NamedTuple):
    """For each vertex of either surface, the nearest of the other once the map is carried over, and how far it is."""

    on_image: IntArray
    to_image_mm: FloatArray
    on_map: IntArray
    to_map_mm: FloatArray
    half_edge_mm: FloatArray
    """Of the map, at `on_map`."""


def _match_key(imaged: Surface, mapped: Surface, matrix: FloatArray, warp: Warp) -> Any:
    return imaged, mapped, matrix.tobytes(), warp.centres.tobytes(), warp.weights.tobytes()


@cached(LRUCache(2), key=_match_key)
@in_worker
def _match(imaged: Surface, mapped: Surface, matrix: FloatArray, warp: Warp) -> _Match:
    """Every figure, caution and picture of a joint analysis starts from this."""
    moved = Surface(warp(apply_matrix(matrix, mapped.vertices)), mapped.faces)
    on_map, to_map_mm = moved.nearest_vertices(imaged.vertices)
    return _Match(*imaged.nearest_vertices(moved.vertices), on_map, to_map_mm, moved.longest_edges[on_map] / 2)


def cut_like(
    imaged: Atrium, surface: Surface, values: dict[str, FloatArray], own: Anatomy, matrix: FloatArray, warp: Warp
) -> Atrium:
    """Give a map the imaged atrium's body and regions, each vertex those of the wall that it is carried to.

    It keeps its `own` cuts if they are sure, since those fit its veins best, and otherwise takes the image's.
    """
    match = _match(imaged.surface, surface, matrix, warp)
    body = imaged.body[match.on_image] & (match.to_image_mm <= OFF_THE_ATRIUM_MM)
    if not (own.veins and own.verdict.sure):
        unwarped = (replace(cut, centre=warp.undo(cut.centre[None])[0]) for cut in imaged.anatomy.cuts)
        cuts = tuple(cut.transformed(np.linalg.inv(matrix)) for cut in unwarped)
        own = Anatomy(cuts, (), replace(imaged.anatomy.verdict, stated_axes=None))
    return Atrium(surface, values, own, body, imaged.regions[match.on_image] * body)


@dataclass(frozen=True, eq=False)
class Joint:
    """An imaged atrium, a mapped one, or both with the rigid transform and the deformation between them."""

    imaged: Atrium | None
    mapped: Atrium | None
    to_image: FloatArray
    low_mv: float
    slow_m_per_s: float
    carry_mm: float
    warp: Warp = NO_WARP

    def carry(self, points: FloatArray) -> FloatArray:
        """Take (n, 3) points from the map to the joint surface."""
        return self.warp(apply_matrix(self.to_image, points))

    @cached_property
    def atrium(self) -> Atrium:
        """The imaged surface, or else the mapped one, with every value on its body."""
        base = self.imaged or self.mapped
        assert base is not None
        values = base.values | (self._carried(base, self.mapped) if self.imaged and self.mapped else {})
        return replace(base, values={name: np.where(base.body, array, np.nan) for name, array in values.items()})

    @property
    def arrays(self) -> dict[str, FloatArray]:
        return self.atrium.values | {REGION: self.atrium.regions.astype(float)}

    def _carried(self, imaged: Atrium, mapped: Atrium) -> dict[str, FloatArray]:
        # The nearest vertex, not a blend, which would invent times between early and late.
        match = _match(imaged.surface, mapped.surface, self.to_image, self.warp)
        near = (match.to_map_mm <= np.hypot(self.carry_mm, match.half_edge_mm)) & mapped.body[match.on_map]
        return {name: np.where(near, array[match.on_map], np.nan) for name, array in mapped.values.items()}

    def figures(self, region: str | None = None) -> Summary:
        """Each modality's figures come from its own surface."""
        figures: Summary = {"area_cm2": self.atrium.areas(region).sum() / 100}
        if self.imaged and FIBROSIS in self.imaged.values:
            figures["fibrosis_area_percent"] = _share(self.imaged.values[FIBROSIS], self.imaged.areas(region))
        if self.mapped is None:
            return figures
        surface, values, areas = self.mapped.surface, self.mapped.values, self.mapped.areas(region)
        if BIPOLAR in values:
            low = low_voltage_area(areas, values[BIPOLAR], areas > 0, self.low_mv)
            figures |= {
                "low_voltage_area_cm2": low.area_cm2,
                "low_voltage_percent": low.percent,
                "voltage_coverage_percent": min(low.coverage_percent, self._imaged_coverage(region)),
                "median_bipolar_mv": surface.median(values[BIPOLAR], areas > 0),
            }
        if VELOCITY in values:
            slow = np.where(np.isfinite(values[VELOCITY]), values[VELOCITY] < self.slow_m_per_s, np.nan)
            figures["slow_conduction_percent"] = _share(slow, areas)
            figures["median_velocity_m_per_s"] = surface.median(values[VELOCITY], areas > 0)
        if LAT in values and region is not None:
            figures["median_lat_ms"] = surface.median(values[LAT], areas > 0)
        return figures

    def _imaged_coverage(self, region: str | None) -> float:
        """A map's own surface ends where the catheter stopped. Only the scan shows how much more there is."""
        return _share(np.isfinite(self.atrium.values[BIPOLAR]).astype(float), self.atrium.areas(region))

    @in_worker
    def region_table(self) -> dict[str, list[Any]]:
        """Empty where the cuts cannot orient the atrium."""
        rows = [{"region": name} | self.figures(name) for name in REGIONS if self.atrium.regions.any()]
        return {key: [row[key] for row in rows] for key in next(iter(rows), ())}

    @in_worker
    def agreement(self) -> Summary:
        """Fibrosis against low voltage and slow conduction, on the imaged wall where the map has a value."""
        values = self.atrium.values
        figures: Summary = {}
        pairs = {BIPOLAR: ("low_voltage", self.low_mv), VELOCITY: ("slow_conduction", self.slow_m_per_s)}
        for name, (finding, limit) in pairs.items():
            if FIBROSIS in values and name in values:
                areas = self.atrium.areas() * np.isfinite(values[name] + values[FIBROSIS])
                dice, kappa = overlap(values[FIBROSIS] > 0, values[name] < limit, areas)
                figures |= {
                    f"{finding}_compared_cm2": areas.sum() / 100,
                    f"{finding}_dice": dice,
                    f"{finding}_kappa": kappa,
                    f"intensity_{name.lower()}_spearman": rank_correlation(values[RATIO], values[name], areas),
                }
        return figures


def _share(flags: FloatArray, areas: FloatArray) -> float:
    known = np.isfinite(flags) & (areas > 0)
    return 100 * float(np.average(flags[known], weights=areas[known])) if known.any() else np.nan
