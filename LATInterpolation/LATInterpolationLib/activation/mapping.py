"""From a surface and its points to every array of a map."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
from cachetools import LRUCache, cachedmethod

from CardiacEPCore.arrays import AnyArray, BoolArray, FloatArray, IntArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import Progress, in_worker, silent, span
from LATInterpolationLib.activation.crowding import isochronal_crowding
from LATInterpolationLib.activation.difference import Estimate
from LATInterpolationLib.activation.enclosure import chamber_volume_ml
from LATInterpolationLib.activation.focus import chance_of_earliest, credible_region
from LATInterpolationLib.activation.geodesics import distance_to_sites
from LATInterpolationLib.activation.interpolator import Field, Interpolator, Piece
from LATInterpolationLib.activation.magic_lat import find_anomalies, one_per_vertex
from LATInterpolationLib.activation.points import SHORTEST_SPAN_MS, Points, Status, Use
from LATInterpolationLib.activation.sampling import draw_samples
from LATInterpolationLib.activation.sites import Sites
from LATInterpolationLib.activation.suggestions import most_informative
from LATInterpolationLib.activation.surface_gp import content_key
from LATInterpolationLib.activation.timing import after_the_pause
from LATInterpolationLib.activation.velocity import conduction_velocity
from LATInterpolationLib.settings import ATRIUM, SURFACE_GP, MethodSettings, Settings
from LATInterpolationLib.voltage.low_voltage import in_low_voltage

# The names of a map's point arrays. Scenes and files hold them: never rename one.
LAT, LAT_SD, MAPPED, DISTANCE = "LAT", "LAT_SD", "Mapped", "DistanceToPoint"
VELOCITY, DIRECTION, EARLIEST_REGION = "Velocity", "Direction", "EarliestRegion"
BIPOLAR, UNIPOLAR, CUT_OUT = "Bipolar", "Unipolar", "CutOut"
VOLTAGE_MAPPED = {BIPOLAR: "BipolarMapped", UNIPOLAR: "UnipolarMapped"}
CROWDING = "Crowding"
UNITS = {LAT: "ms", LAT_SD: "ms", VELOCITY: "m/s", DISTANCE: "mm", BIPOLAR: "mV", UNIPOLAR: "mV"}
UNITS |= {f"{BIPOLAR}_SD": "mV", f"{UNIPOLAR}_SD": "mV"}
_WAVE_ARRAYS = (LAT, LAT_SD, MAPPED, DISTANCE, VELOCITY, DIRECTION, EARLIEST_REGION, CROWDING)
OWN_ARRAYS = {*UNITS, *VOLTAGE_MAPPED.values(), *_WAVE_ARRAYS, CUT_OUT}

AS_EXPORTED = "as exported"
# A wave that fills this much of its cycle goes round, and starts nowhere.
REENTRY_SHARE = 0.9
# Early meets late where the first and the last tenth of the times come this close.
MEETING_MM = 8.0


def sd_of(name: str) -> str:
    """Return the name of the array that holds a quantity's standard deviation."""
    return f"{name}_SD"


def mask_of(name: str) -> str:
    """Return the name of the array that is not zero where a quantity counts as mapped."""
    return MAPPED if name in (LAT, VELOCITY, CROWDING) else f"{name}Mapped"


@dataclass(frozen=True)
class ElectroanatomicMap:
    arrays: dict[str, AnyArray]
    """Per vertex of the surface as it was given."""
    status: IntArray
    offset_mm: FloatArray
    """Per point, its distance from the surface."""
    earliest: int | None
    """The earliest mapped vertex; None in re-entry, and without times that differ."""
    facts: dict[str, object]
    """Where each quantity came from, and what the method chose."""

    @property
    def is_empty(self) -> bool:
        return not (self.facts["method"] or self.facts["others"] or self.arrays.keys() & VOLTAGE_MAPPED.keys())


class Mapper:
    """Makes maps on one surface, in RAS mm. It remembers its last, so that one changed point costs little."""

    @in_worker
    def __init__(self, surface: Surface) -> None:
        self.given = surface
        welded, new_index = surface.welded()
        self.surface, kept = welded.select(np.ones(len(welded.faces), bool))
        position = np.full(len(welded.vertices), -1)
        position[kept] = np.arange(len(kept))
        self._index = position[new_index]
        self.interpolator = Interpolator(self.surface)
        self._positions: FloatArray = np.empty((0, 3))
        self._sites = Sites.at_vertices(np.empty(0, int))
        self._field: Field | None = None
        self._measured: LRUCache[Hashable, tuple[Estimate, FloatArray]] = LRUCache(8)
        self._chance = np.empty(0)
        self._body = np.empty(0, bool)
        self._volume_ml = np.nan

    def place(self, positions: FloatArray, *, snap: bool = False) -> tuple[Sites, FloatArray]:
        """Return where points fall on the surface, or with `snap` their nearest vertices, and how far off."""
        shared = min(len(positions), len(self._positions))
        moved = np.ones(len(positions), bool)
        moved[:shared] = (positions[:shared] != self._positions[:shared]).any(axis=1)
        sites, new = Sites.at_vertices(np.zeros(len(positions), int)), Sites.closest_to(self.surface, positions[moved])
        sites.corners[:shared], sites.weights[:shared] = self._sites.corners[:shared], self._sites.weights[:shared]
        sites.corners[moved], sites.weights[moved] = new.corners, new.weights
        self._positions, self._sites = positions.copy(), sites
        offset_mm = np.linalg.norm(sites.read(self.surface.vertices) - positions, axis=1)
        return Sites.at_vertices(self.surface.nearest_vertices(positions)[0]) if snap else sites, offset_mm

    def subsample(self, points: Points, settings: Settings, exported_ms: FloatArray | None) -> Points:
        """Keep `settings.samples` of the points' times; if no point has one, draw points from the exported map."""
        random = np.random.default_rng(settings.seed)
        usable = points.triage(self.place(points.positions)[1], settings.max_distance_mm) == Status.USED
        if usable.sum() > settings.samples:
            usable[draw_samples(np.where(usable, points.lat_ms, np.nan), settings.samples, random)] = False
            return replace(points, use=np.where(usable, Use.NOT_DRAWN, points.use))
        if usable.any() or exported_ms is None:
            return points
        lat_ms = self.from_given(exported_ms)
        drawn = draw_samples(lat_ms, min(settings.samples, int(np.isfinite(lat_ms).sum())), random)
        ids = [f"sample {number + 1}" for number in range(len(drawn))]
        return points.joined(Points.of(self.surface.vertices[drawn], lat_ms=lat_ms[drawn], ids=ids))

    def ground_truth(
        self, points: Points, settings: MethodSettings, exported_ms: FloatArray | None
    ) -> tuple[IntArray, FloatArray]:
        """Return the vertices and times to evaluate on: the points as the paper prepares them, or the exported map."""
        sites, offset_mm = self.place(points.positions, snap=True)
        usable = points.triage(offset_mm, settings.max_distance_mm) == Status.USED
        if not usable.any() and exported_ms is not None:
            lat_ms = self.from_given(exported_ms)
            return np.flatnonzero(np.isfinite(lat_ms)), lat_ms[np.isfinite(lat_ms)]
        vertices, lat_ms = sites.vertices[usable], points.lat_ms[usable]
        anomalous = find_anomalies(self.surface.vertices[vertices], lat_ms) & settings.reject_outliers
        kept = ~anomalous | (points.use[usable] == Use.ALWAYS)
        return one_per_vertex(vertices[kept], lat_ms[kept])

    def from_given(self, values: FloatArray) -> FloatArray:
        """Take an array of the surface as given to the cleaned one."""
        cleaned, known = np.full(len(self.surface.vertices), np.nan), (self._index >= 0) & np.isfinite(values)
        cleaned[self._index[known]] = values[known]
        return cleaned

    def _to_given(self, values: AnyArray) -> AnyArray:
        given = values[self._index]
        given[self._index < 0] = np.nan if values.dtype.kind == "f" and values.ndim == 1 else 0
        return given

    @in_worker
    def map(
        self,
        points: Points,
        settings: Settings,
        exported: Mapping[str, FloatArray] | None = None,
        cut_out: IntArray | None = None,
        *,
        others: Sequence[str] = (),
        hold: bool = False,
        progress: Progress = silent,
    ) -> ElectroanatomicMap:
        """Map each quantity from the points or, where no point has it, take it from `exported`.

        `exported` and `cut_out` have a value per vertex. Voltage is neither measured nor mapped where `cut_out` is not
        zero. `others` names further quantities, of `points.extra` or of `exported`. `hold` keeps the last map's
        smoothness and noise, as is right after a point or two has changed.
        """
        exported = {name: self.from_given(values) for name, values in (exported or {}).items()}
        progress(0, "Placing the points")
        sites, offset_mm = self.place(points.positions, snap=settings.method != SURFACE_GP)
        status = points.triage(offset_mm, settings.max_distance_mm)
        facts: dict[str, object] = {}
        arrays = self._activation(points, sites, status, exported, facts, settings, hold, span(progress, 0.05, 0.55))
        progress(0.55, "Finding the earliest site")
        earliest, latest = self._describe_wave(arrays, facts, points.lat_ms[status == Status.USED], settings)
        if settings.chamber != ATRIUM and settings.cycle_length_ms is None and earliest is not None:
            progress(0.58, "Looking for crowded isochrones")
            arrays[CROWDING] = isochronal_crowding(self.surface, np.where(arrays[MAPPED], arrays[LAT], np.nan))
        measured, found = self._substrate(
            points, offset_mm, settings, exported, cut_out, others, hold, span(progress, 0.6, 1)
        )
        arrays = {name: self._to_given(values) for name, values in arrays.items()} | measured
        ends = [None if vertex is None else int(np.argmax(self._index == vertex)) for vertex in (earliest, latest)]
        return ElectroanatomicMap(arrays, status, offset_mm, ends[0], facts | found | {"latest_vertex": ends[1]})

    @in_worker
    def recut(
        self,
        made: ElectroanatomicMap,
        points: Points,
        settings: Settings,
        exported: Mapping[str, FloatArray],
        cut_out: IntArray,
        others: Sequence[str],
        progress: Progress = silent,
    ) -> ElectroanatomicMap:
        """Return a map of these points with another part cut out. Activation is never cut, so it stays as it is."""
        exported = {name: self.from_given(values) for name, values in exported.items()}
        progress(0, "Placing the points")
        offset_mm = self.place(points.positions)[1]
        arrays, facts = self._substrate(points, offset_mm, settings, exported, cut_out, others, False, progress)
        wave = {name: values for name, values in made.arrays.items() if name in _WAVE_ARRAYS}
        of_wave = {key: value for key, value in made.facts.items() if key not in ("bipolar_points", "unipolar_points")}
        return replace(made, arrays=wave | arrays, facts=of_wave | facts)

    def _substrate(
        self,
        points: Points,
        offset_mm: FloatArray,
        settings: Settings,
        exported: Mapping[str, FloatArray],
        cut_out: IntArray | None,
        others: Sequence[str],
        hold: bool,
        progress: Progress,
    ) -> tuple[dict[str, AnyArray], dict[str, object]]:
        """Return the arrays, on the surface as given, and the facts of all but the activation."""
        arrays: dict[str, AnyArray] = {}
        facts: dict[str, object] = {}
        body = np.ones(len(self.surface.vertices), bool)
        if cut_out is not None and cut_out.any():
            arrays[CUT_OUT] = self.from_given(cut_out.astype(float)).astype(np.uint8)
            body = arrays[CUT_OUT] == 0
        if not np.array_equal(body, self._body):
            progress(0, "Measuring the chamber")
            coarse = self.interpolator.coarse()
            self._volume_ml = chamber_volume_ml(coarse.surface, body[coarse.kept])
            self._body = body
            hold = False
        if not hold:
            self._measured.clear()
        near = points.near(offset_mm, settings.max_distance_mm)
        quantities = {BIPOLAR: points.bipolar_mv, UNIPOLAR: points.unipolar_mv}
        quantities |= {name: points.extra.get(name, np.full(len(points), np.nan)) for name in others}
        for number, (name, values) in enumerate(quantities.items()):
            step = span(progress, *(0.1 + 0.9 * np.array([number, number + 1]) / len(quantities)))
            measured, region = near & np.isfinite(values), np.ones_like(body)
            if name in VOLTAGE_MAPPED:
                # A vein's silence must not spread into the wall beside it.
                measured, region = measured & (values > 0) & body[self._sites.vertices], body
            if measured.any():
                field, distance = self._measure(name, self._sites[measured], values[measured], hold, step)
                arrays[name], arrays[sd_of(name)] = field.values, field.sd
                arrays[mask_of(name)] = region & (distance <= settings.voltage_reach_mm)
            elif name in exported:
                arrays[name], arrays[mask_of(name)] = exported[name], region & np.isfinite(exported[name])
            if name in arrays and name in VOLTAGE_MAPPED:
                facts[f"{name.lower()}_points"] = int(measured.sum())
        facts |= {"volume_ml": self._volume_ml, "others": [name for name in others if name in arrays]}
        return {name: self._to_given(values) for name, values in arrays.items()}, facts

    def _activation(
        self,
        points: Points,
        sites: Sites,
        status: IntArray,
        exported: Mapping[str, FloatArray],
        facts: dict[str, object],
        settings: Settings,
        hold: bool,
        progress: Progress,
    ) -> dict[str, AnyArray]:
        """Return the arrays of LAT, and mark the outliers in `status`."""
        on, self._field = np.flatnonzero(status == Status.USED), None
        if not len(on):
            lat_ms = exported.get(LAT, np.full(len(self.surface.vertices), np.nan))
            facts["method"] = AS_EXPORTED if np.isfinite(lat_ms).any() else None
            return {LAT: lat_ms, MAPPED: np.isfinite(lat_ms)}
        low = in_low_voltage(points.bipolar_mv[on], points.unipolar_mv[on], settings)
        trusted = points.use[on] == Use.ALWAYS
        self._field = field = self.interpolator.lat(
            settings.method,
            sites[on],
            points.lat_ms[on],
            settings,
            trusted,
            in_low_voltage=low,
            hold=hold,
            progress=progress,
        )
        status[on[field.rejected]] = Status.OUTLIER
        distance = distance_to_sites(self.surface, sites[status == Status.USED])
        arrays = {LAT: field.values, MAPPED: (distance <= settings.reach_mm) & np.isfinite(field.values)}
        arrays[DISTANCE] = np.where(np.isfinite(distance), distance, np.nan)
        facts |= {"method": settings.method, "late_points_in_low_voltage": field.late}
        return arrays | ({} if field.sd is None else {LAT_SD: field.sd})

    @cachedmethod(
        attrgetter("_measured"),
        lambda _, name, sites, values, *__: (name, content_key(sites.corners, sites.weights, values)),
    )
    def _measure(
        self, name: str, sites: Sites, values: FloatArray, hold: bool, progress: Progress
    ) -> tuple[Estimate, FloatArray]:
        """Return a quantity and the distance to a measurement of it. Re-timing a point changes neither."""
        interpolate = self.interpolator.voltage if name in VOLTAGE_MAPPED else self.interpolator.quantity
        return interpolate(name, sites, values, hold=hold, progress=progress), distance_to_sites(self.surface, sites)

    def _describe_wave(
        self, arrays: dict[str, AnyArray], facts: dict[str, object], used_ms: FloatArray, settings: Settings
    ) -> tuple[int | None, int | None]:
        """Add the velocity and the earliest region, and return the earliest and the latest vertex."""
        lat_ms, mapped, cycle_ms = arrays[LAT], arrays[MAPPED], settings.cycle_length_ms
        self._chance = np.empty(0)
        if not mapped.any():
            return None, None
        arrays[VELOCITY], arrays[DIRECTION] = conduction_velocity(self.surface, lat_ms, cycle_ms)
        piece = self._largest_piece()
        if piece is not None:
            facts["noise_ms"] = piece.process.noise
        facts["early_meets_late"] = self._early_meets_late(lat_ms, mapped, settings.block_ms)
        facts["flat"] = any(np.ptp(times) < SHORTEST_SPAN_MS for times in (lat_ms[mapped], used_ms) if len(times))
        if facts["flat"]:
            return None, None
        if cycle_ms is not None:
            lat_ms = after_the_pause(lat_ms, lat_ms[mapped], cycle_ms)
            slots = np.unique(np.floor(20 * lat_ms[mapped] / cycle_ms))
            facts["cycle_covered_percent"] = 100 * min(float(np.ptp(lat_ms[mapped])) / cycle_ms, len(slots) / 20)
            if len(slots) >= 20 * REENTRY_SHARE and np.ptp(lat_ms[mapped]) >= REENTRY_SHARE * cycle_ms:
                return None, None
        earliest = int(np.where(mapped, lat_ms, np.inf).argmin())
        if self._field and self._field.pieces:
            coarse = self.interpolator.coarse()
            working = [array[coarse.kept] for array in (lat_ms, arrays[LAT_SD], mapped)]
            first = np.where(working[2], working[0], np.inf).argmin()
            self._chance = np.zeros(len(coarse.kept))
            for piece in self._field.pieces:
                if first in piece.vertices:
                    process, part = piece.process, (array[piece.vertices] for array in working)
                    self._chance[piece.vertices] = chance_of_earliest(
                        process.geodesics, process.rest_variogram, process.focus, piece.sites, *part
                    )
                    chance = np.fmax(coarse.to_fine(self._chance), 0)
                    arrays[EARLIEST_REGION] = credible_region(chance, self.surface.vertex_areas)
                    arrays[EARLIEST_REGION][earliest] = True
        return earliest, int(np.where(mapped, lat_ms, -np.inf).argmax())

    def _early_meets_late(self, lat_ms: FloatArray, mapped: BoolArray, block_ms: float) -> bool:
        low, high = np.percentile(lat_ms[mapped], [1, 99])
        early, late = mapped & (lat_ms <= low + (high - low) / 10), mapped & (lat_ms >= high - (high - low) / 10)
        apart_mm = distance_to_sites(self.surface, Sites.at_vertices(np.flatnonzero(early)), MEETING_MM)
        return bool(high - low >= block_ms and np.isfinite(apart_mm[late]).any())

    def _largest_piece(self) -> Piece | None:
        pieces = self._field.pieces if self._field else ()
        return max(pieces, key=lambda piece: len(piece.sites), default=None)

    def suggest(self, goal: str, count: int) -> FloatArray:
        """Return up to `count` places to add to the last map, best first, for the goal "earliest" or "uncertainty"."""
        piece = self._largest_piece()
        if piece is None or self._field is None or self._field.sd is None:
            raise InputError(f"Only a map made from points by the method {SURFACE_GP} knows its uncertainty. Make one.")
        sd_ms = self._field.sd[self.interpolator.coarse().kept]
        interest = sd_ms**2
        if goal == "earliest":
            if not self._chance.any():
                raise InputError("This map has no earliest site. Ask for places that shrink the uncertainty instead.")
            interest = self._chance
            piece = max(self._field.pieces, key=lambda piece: self._chance[piece.vertices].sum())
        process, sd_ms = piece.process, sd_ms[piece.vertices]
        chosen = most_informative(
            process.geodesics, process.rest_variogram, piece.sites, sd_ms, interest[piece.vertices], count
        )
        return process.geodesics.surface.vertices[chosen]
