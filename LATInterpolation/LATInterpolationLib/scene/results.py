"""A map and a comparison, as views of the scene."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from CardiacEPCore.anatomy import atrial_coordinates
from CardiacEPCore.arrays import AnyArray, BoolArray, FloatArray, IntArray
from CardiacEPCore.colours import ColourScale
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import apply_matrix
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.scene import reading
from CardiacEPCore.scene.clipped import CUT_ROLE, ClippedResult
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.result import Result, adopt_control
from CardiacEPCore.summary import Summary, format_value, plain
from LATInterpolationLib.activation.crowding import SHORTEST_ACTIVATION_MS
from LATInterpolationLib.activation.enclosure import share_inside
from LATInterpolationLib.activation.mapping import (
    AS_EXPORTED,
    BIPOLAR,
    CROWDING,
    CUT_OUT,
    EARLIEST_REGION,
    LAT,
    UNIPOLAR,
)
from LATInterpolationLib.activation.points import Points, Status, Use
from LATInterpolationLib.scene import measures, nodes
from LATInterpolationLib.scene.arrays import OFFSET, STATUS
from LATInterpolationLib.scene.scales import choice_of, map_scale, shown_array
from LATInterpolationLib.settings import ATRIUM, CompareSettings, Settings
from LATInterpolationLib.voltage.low_voltage import LowVoltage, threshold_mv

MAP, COMPARISON = "lat.map", "lat.comparison"
SELECTED = "CardiacEP.SelectedPoint"
BY_CUTS, BY_MASK = 1, 2
"""The bits of the array `CutOut`."""
BY_SEARCH, BY_USER = "search", "user"
"""Where a map's cuts came from."""
WIDE_SPACING_MM = 5.0
_OPTIONAL = (
    "noise_ms",
    "late_points_in_low_voltage",
    "cycle_covered_percent",
    "mde_against_export",
    "nmse_against_export",
)
FEW_POINTS = 20
POOR_COVERAGE_PERCENT = 50
# A dilated chamber in centimetres comes to less than this.
SMALL_SURFACE_CM2 = 5


@dataclass(frozen=True)
class PointView:
    """One point, as a panel shows it."""

    description: str
    lat_ms: float | None
    use: Use
    restorable: bool


class SurfaceResult(Result):
    """A result that is drawn on one model."""

    @property
    def model(self) -> Node:
        raise NotImplementedError

    @property
    def surface(self) -> Surface:
        return reading.local_surface(self.model)

    @property
    def arrays(self) -> dict[str, AnyArray]:
        """The model's point arrays, by name."""
        return reading.arrays_from_model(self.model)


class MapResult(SurfaceResult, ClippedResult):
    """Arrays and positions are in the model's own coordinates, which are the world's until it is transformed."""

    def _migrate(self, data: dict[str, Any]) -> dict[str, Any]:
        record, role = self.record, "CardiacEP.cut"
        cuts = filter(
            None, (record.GetNthNodeReference(role, i) for i in range(record.GetNumberOfNodeReferences(role)))
        )
        for number, cut in enumerate(list(cuts)):
            adopt_control(record, f"{CUT_ROLE}{number}", cut)
        record.RemoveNodeReferenceIDs(role)
        data["anatomy"] = {"notes": data.pop("cut_notes"), "certain": data.pop("cuts_certain")}
        data["cuts_from"] = BY_USER if self.cut_nodes else ""
        # Its figures keep the keys under which they were reported, until the map changes.
        return data | {"others": [], "unused": [], "plain_keys": True}

    @property
    def settings(self) -> Settings:
        return Settings.from_dict(self.stored_settings)

    @property
    def model(self) -> Node:
        return self.output("map")

    @property
    def points(self) -> Points:
        """The working copy of the points."""
        return nodes.points_from_cloud(self.output("points"))[0] if self.data["points"] else Points.of([])

    def point(self, index: int) -> PointView | None:
        if not 0 <= index < self.data["points"] or "points" not in self.outputs():
            return None
        points, status = self.points, Status(self.status[index])
        description = (
            f"Point {points.ids[index]}: {status.reason}. Bipolar {format_value(points.bipolar_mv[index])} mV, "
            f"unipolar {format_value(points.unipolar_mv[index])} mV, {self.offset_mm[index]:.1f} mm from the surface."
        )
        restorable = status not in (Status.USED, Status.NO_LAT)
        return PointView(description, plain(points.lat_ms[index]), Use(points.use[index]), restorable)

    @property
    def cut_out(self) -> IntArray:
        """Per vertex, zero where voltage counts."""
        arrays = self.arrays
        return arrays.get(CUT_OUT, np.zeros(len(arrays[LAT]), int))

    @property
    def selected(self) -> int | None:
        """The point that has the handle."""
        handle = self.outputs().get("handle")
        index = int(handle.GetAttribute(SELECTED)) if handle else None
        return index if index is not None and index < self.data["points"] else None

    def _per_point(self, name: str) -> AnyArray:
        return reading.arrays_from_model(self.output("points"))[name] if self.data["points"] else np.empty(0, int)

    @property
    def status(self) -> IntArray:
        """Per point, its `Status`."""
        return self._per_point(STATUS)

    @property
    def offset_mm(self) -> FloatArray:
        """Per point, its distance from the surface."""
        return self._per_point(OFFSET)

    @property
    def earliest_site(self) -> FloatArray | None:
        """In world RAS; None in re-entry, and without times that differ."""
        return self._site("earliest")

    @property
    def latest_site(self) -> FloatArray | None:
        """The same for the last place to be activated."""
        return self._site("latest")

    def _site(self, which: str) -> FloatArray | None:
        vertex = self.data.get(f"{which}_vertex")
        return None if vertex is None else reading.to_world(self.model, self.surface.vertices[[vertex]])[0]

    @property
    def others(self) -> list[str]:
        """The names of the further quantities among `arrays`."""
        return self.data["others"]

    @property
    def frame_known(self) -> bool:
        """Whether the file or the user has said how the map lies in the patient."""
        return self.anatomy.verdict.stated_axes is not None

    @property
    def unclipped(self) -> bool:
        """Whether this is an atrium whose figures include its veins, appendage and valve."""
        return self.settings.chamber == ATRIUM and not self.cut_nodes and CUT_OUT not in self.arrays

    @property
    def ras_to_file(self) -> FloatArray:
        return np.linalg.inv(nodes.file_to_ras(self.model))

    @property
    def shown(self) -> str:
        """What the map is coloured by: the setting `show`, unless the map lacks that."""
        return choice_of(shown_array(self.arrays, self.others, self.settings))

    def scale(self, name: str) -> ColourScale:
        return map_scale(self.arrays, name, self.settings)

    def low_voltage(
        self, within: BoolArray | None = None, signal: str = "bipolar", below_mv: float | None = None
    ) -> LowVoltage | None:
        """Measure low voltage on the vertices `within` that are not cut out. None without the signal or a threshold."""
        areas = self.surface.vertex_areas * (True if within is None else within)
        return measures.low_voltage(areas, self.arrays, signal, below_mv or threshold_mv(self.settings, signal))

    def atrial_coordinates(self) -> FloatArray | None:
        """Return (vertices, 2) coordinates that all left atria share, NaN where cut; None unless the cuts are sure."""
        anatomy = self.anatomy
        if anatomy.cuts and anatomy.verdict.sure:
            with suppress(InputError):
                return atrial_coordinates(reading.surface_from_model(self.model), anatomy)
        return None

    def voltage_histogram(self, signal: str = "bipolar") -> tuple[FloatArray, FloatArray]:
        """Return where bands of voltage start, in mV, and the mapped area in each, in cm². The last band is open."""
        if signal.capitalize() not in self.arrays:
            raise InputError(f"{self.title} has no {signal} voltage. Map points that have it.")
        return measures.histogram(self.surface, self.arrays, signal.capitalize(), self.settings)

    def _figures(self, surface: Surface, areas: FloatArray, counted: BoolArray | bool = True) -> Summary:
        arrays, settings = self.arrays, self.settings
        points = self.points
        near = points.near(self.offset_mm, settings.max_distance_mm)
        figures = measures.activation_figures(surface, areas, arrays)
        figures |= measures.voltage_figures(surface, areas, arrays, settings)
        figures |= measures.other_figures(surface, areas, arrays, self.others)
        return figures | measures.electrogram_figures(points, near & counted)

    def inside(self, curve: Node) -> Summary:
        """Return the figures of the part of the map within a closed curve, drawn on its surface."""
        self.require_current()
        reading.require(curve, "closed curve", "vtkMRMLMarkupsClosedCurveNode")
        if curve.GetNumberOfDefinedControlPoints() < 3:
            raise InputError(f"{curve.GetName()} encloses nothing yet. Place three points or more on the map.")
        surface = self.surface
        to_local = np.linalg.inv(reading.world_matrix(self.model))
        share = share_inside(surface, apply_matrix(to_local, np.asarray(curve.GetCurvePointsWorld().GetData(), float)))
        counted = share[surface.nearest_vertices(self.points.positions)[0]] > 0
        figures = {"curve_length_mm": curve.GetCurveLengthWorld(), "points": counted.sum()}
        return plain(figures | self._figures(surface, share * surface.vertex_areas, counted))

    def summary(self) -> Summary:
        arrays, surface, data = self.arrays, self.surface, self.data
        areas, status = surface.vertex_areas, self.status
        summary: Summary = {"method": data["method"], "vertices": len(areas), "points": data["points"]}
        summary["points_used"] = int(np.sum(status == Status.USED))
        summary["points_rejected"] = int(np.sum(~np.isin(status, [Status.USED, Status.NOT_DRAWN])))
        summary |= self._figures(surface, areas)
        for which in ("earliest", "latest"):
            if (vertex := data.get(f"{which}_vertex")) is not None:
                site = apply_matrix(self.ras_to_file, surface.vertices[vertex])
                summary |= {f"{which}_{axis}_mm": value for axis, value in zip("xyz", site, strict=True)}
        if EARLIEST_REGION in arrays:
            summary["earliest_region_cm2"] = areas[arrays[EARLIEST_REGION] != 0].sum() / 100
        summary |= {key: data[key] for key in _OPTIONAL if key in data}
        summary |= {"chamber_volume_ml": data["volume_ml"]} if data.get("volume_ml") else {}
        if (measured := data.get("bipolar_points", data.get("unipolar_points"))) is not None:
            summary["voltage_from"] = "the points" if measured else "the surface's own values"
        summary |= {"not_mapped": data["unused"]} if data["unused"] else {}
        if self.cut_nodes or data["cuts_from"] == BY_SEARCH:
            summary |= self.anatomy.verdict.summary()
        if self.unclipped and not data.get("plain_keys"):
            summary = {measures.UNCLIPPED * (key in measures.CLIPPED_KEYS) + key: v for key, v in summary.items()}
        return plain(summary)

    def reasons(self) -> dict[str, int]:
        """How many points were left out, by reason."""
        return {Status(s).reason: n for s, n in sorted(Counter(self.status.tolist()).items()) if s != Status.USED}

    def cautions(self, summary: Summary | None = None) -> list[str]:
        """What a reader must know before using the figures."""
        data, summary, settings = self.data, summary or self.summary(), self.settings
        interpolated = data["method"] not in (None, AS_EXPORTED)
        coverage = min(summary.get(f"{signal}voltage_coverage_percent", 100) for signal in ("", "unipolar_"))
        span_ms = np.ptp(self.points.lat_ms[self.status == Status.USED]) if interpolated else 0
        arrays, anatomy = self.arrays, self.anatomy
        has_voltage = bool(arrays.keys() & {BIPOLAR, UNIPOLAR})
        spacing_mm = summary.get("point_spacing_mm") or 0
        no_atrium = anatomy.verdict.chamber is None
        cautions = {
            "This surface was not recognised as an atrium, so nothing was cut. If it is a ventricle, choose that "
            "chamber: the voltage thresholds are an atrium's. If it is an atrium, add its cuts.": no_atrium
            and self.unclipped,
            "There is no valid activation time, in the points or on the surface: only voltage is mapped.": (
                data["method"] is None and has_voltage and data["points"]
            ),
            "No point has a usable activation time, so LAT is shown as it was exported. Set the number of samples to "
            "interpolate it anew.": data["method"] == AS_EXPORTED,
            f"Few points have a usable time: {summary['points_used']}.": (
                interpolated and summary["points_used"] < FEW_POINTS
            ),
            "The times do not differ from place to place, so there is no wave and no earliest site.": data.get("flat"),
            f"The surface has only {summary['surface_area_cm2']:.2g} cm². If its file is in centimetres, every area "
            "and velocity is wrong: give it in millimetres.": summary["surface_area_cm2"] < SMALL_SURFACE_CM2,
            f"Only {summary['mapped_percent']:.0f}% of the surface is mapped: the earliest site may lie outside it.": (
                data["method"] is not None and summary["mapped_percent"] < POOR_COVERAGE_PERCENT
            ),
            "Early meets late. If the rhythm is a re-entry, give its cycle length: until then the earliest site is "
            "only where the window opens.": data.get("early_meets_late") and settings.cycle_length_ms is None,
            f"The points span {span_ms:.0f} ms, more than the cycle length. Check it.": (
                span_ms > 1.15 * (settings.cycle_length_ms or np.inf)
            ),
            f"Voltage is mapped on only {coverage:.0f}% of the surface, and its shares are of that part.": (
                coverage < POOR_COVERAGE_PERCENT
            ),
            "Voltage figures include any vein or valve that was not cut out on the mapping system. Apply cuts to leave "
            "them out.": has_voltage and self.unclipped and not no_atrium,
            f"The points lie about {spacing_mm:.0f} mm apart, too far to show every deceleration zone.": (
                "deceleration_zones" in summary and spacing_mm > WIDE_SPACING_MM
            ),
            f"Activation takes under {SHORTEST_ACTIVATION_MS:.0f} ms, so isochrones crowd at a normal speed too, and "
            "no deceleration zones are counted.": CROWDING in arrays and "deceleration_zones" not in summary,
            f"{data['unplaced']} rows of the points have no position, and were left out.": data["unplaced"],
            f"{len(data['edited_points'])} of the points were edited after import.": data["edited_points"],
        }
        doubts = self.cut_cautions() if self.cut_nodes else []
        applying = [text for text, applies in cautions.items() if applies]
        return [*super().cautions(), *doubts, *applying, *(anatomy.notes if self.cut_nodes else ()), *data["notes"]]


class ComparisonResult(Result):
    """The methods' scores under the paper's protocol."""

    @property
    def settings(self) -> CompareSettings:
        return CompareSettings.from_dict(self.stored_settings)

    @property
    def scores(self) -> list[dict[str, Any]]:
        """A row for each number of samples and method, with the mean and SD of MDE and NMSE."""
        return self.data["scores"]

    @property
    def search(self) -> list[dict[str, Any]]:
        """The same for each of MAGIC-LAT's α and β."""
        return self.data["search"]

    def summary(self) -> Summary:
        """The scores at the number of samples nearest to the paper's 100."""
        count = self.data["headline_samples"]
        summary: Summary = {"known_times": self.data["known_times"], "samples": count, "repeats": self.settings.repeats}
        for row in self.scores:
            if row["samples"] == count:
                method = row["method"].replace("-", "_")
                summary |= {f"{method}_{key}": value for key, value in row.items() if key not in ("samples", "method")}
        if scored := [row for row in self.search if row["mde_mean"] is not None]:
            best = min(scored, key=lambda row: row["mde_mean"])
            summary |= {"best_alpha": best["alpha"], "best_beta": best["beta"], "best_mde_mean": best["mde_mean"]}
        return summary

    def cautions(self) -> list[str]:
        left_out = set(self.settings.counts) - {row["samples"] for row in self.scores}
        cautions = {
            "The known times are the surface's own values, which their maker interpolated or simulated. That "
            "flatters smooth methods.": self.data["from_surface"],
            f"The map has too few times to draw {', '.join(map(str, sorted(left_out)))} samples.": left_out,
        }
        return [*super().cautions(), *(text for text, applies in cautions.items() if applies)]
