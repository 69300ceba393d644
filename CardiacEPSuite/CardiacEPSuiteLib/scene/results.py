"""The joint surface. Its figures are worked out from its sources as those are now."""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from CardiacEPCore.anatomy import Anatomy
from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import apply_matrix
from CardiacEPCore.scene.clipped import ClippedResult
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.reading import arrays_from_model, shared, surface_from_model, world_matrix
from CardiacEPCore.scene.result import PREFIX, Result
from CardiacEPCore.summary import Summary, plain
from CardiacEPSuiteLib.joint.surface import ENHANCED, FIBROSIS, RATIO, REGION, Atrium, Joint, body_and_regions, cut_like
from CardiacEPSuiteLib.registration.warp import NO_WARP
from CardiacEPSuiteLib.scene.atrium_result import AtriumResult
from CardiacEPSuiteLib.scene.phases import study_name
from CardiacEPSuiteLib.scene.registration_result import RegistrationResult
from CardiacEPSuiteLib.settings import Settings
from FibrosisSegmentationLib import FibrosisResult
from LATInterpolationLib import MapResult
from LATInterpolationLib.activation.mapping import BIPOLAR, LAT, VELOCITY
from LATInterpolationLib.scene.results import BY_MASK
from LATInterpolationLib.scene.scales import shown_where
from LATInterpolationLib.voltage.low_voltage import threshold_mv

JOINT = "suite.joint"
WITH_TABLE = PREFIX + "ShowTable"
RESOLUTION_KEYS = ("point_spacing_mm", "narrowest_slow_zone_mm")
"""The map's own figures on how much slow conduction its points can show."""
Image: TypeAlias = FibrosisResult | AtriumResult

_OUTDATED = (
    "The registration or the image's cuts have changed since the voltage was mapped. Run the joint analyses again."
)
# Saving a scene rounds its coordinates, which moves a few vertices across a cut.
_UNCHANGED_SHARE = 0.002


def left_behind(result: ClippedResult) -> FloatArray | None:
    """Return the transform that a surface was put under without its cuts, or None if the cuts still lie on it."""
    nodes, cuts = result.cut_nodes, result.cuts
    matrix = world_matrix(result.model) @ np.linalg.inv(world_matrix(nodes[0])) if cuts else np.eye(4)
    if np.allclose(matrix, np.eye(4)):
        return None
    # Cuts that were found after the move are in place already.
    rims = np.vstack([cut.centre + 0.8 * cut.radius_mm * side * cut.axes[:2] for cut in cuts for side in (-1, 1)])
    surface = surface_from_model(result.model)
    as_they_are, moved = (surface.nearest_vertices(at)[1].mean() for at in (rims, apply_matrix(matrix, rims)))
    return matrix if moved < as_they_are else None


def anatomy_of(result: ClippedResult) -> Anatomy:
    """Return a result's anatomy where its surface now lies."""
    anatomy, matrix = result.anatomy, left_behind(result)
    if matrix is None:
        return anatomy
    cuts = tuple(cut.transformed(matrix) for cut in anatomy.cuts)
    return Anatomy(cuts, anatomy.notes, replace(anatomy.verdict, stated_axes=None))


def imaged_atrium(image: Image) -> Atrium:
    if isinstance(image, AtriumResult):
        return Atrium.cut(image.surface, {}, anatomy_of(image))
    arrays, anatomy = image.arrays, image.anatomy
    counted = arrays["Counted"] > 0
    body = counted if image.wall_given else arrays["Part"] == 0
    values = {name: np.where(counted, arrays[name], np.nan) for name in (FIBROSIS, RATIO)}
    # Wall that the aorta or inflow outshines is neither scar nor a gap in it.
    values[ENHANCED] = np.where(arrays.get("Excluded", 0), np.nan, arrays[ENHANCED].astype(float))
    return Atrium(shared(image.surface), values, anatomy, body, arrays[REGION] * body * anatomy.verdict.sure)


def mapped_values(mapped: MapResult) -> dict[str, FloatArray]:
    arrays = mapped.arrays
    shown = {name: shown_where(arrays, name) for name in (LAT, VELOCITY, BIPOLAR) if name in arrays}
    return {name: np.where(where, arrays[name], np.nan) for name, where in shown.items() if where.any()}


def make_joint(
    image: Image | None, mapped: MapResult | None, registration: RegistrationResult | None, settings: Settings
) -> Joint:
    imaged = imaged_atrium(image) if image else None
    if mapped is None:
        return Joint(imaged, None, np.eye(4), np.nan, settings.slow_m_per_s, settings.carry_mm)
    surface, values = surface_from_model(mapped.model), mapped_values(mapped)
    low_mv = threshold_mv(mapped.settings, "bipolar") or np.nan
    if imaged is None:
        atrium = Atrium.cut(surface, values, anatomy_of(mapped))
        return Joint(None, atrium, np.eye(4), low_mv, settings.slow_m_per_s, settings.carry_mm)
    matrix = registration.matrix_between(surface, imaged.surface) if registration else None
    if registration is None or matrix is None:
        raise InputError("The map or the image has moved since they were registered. Run the joint analyses again.")
    warp = registration.fit().warp if settings.non_rigid else NO_WARP
    atrium = cut_like(imaged, surface, values, anatomy_of(mapped), matrix, warp)
    return Joint(imaged, atrium, matrix, low_mv, settings.slow_m_per_s, settings.carry_mm, warp)


class SuiteResult(Result):
    """Its inputs are the records of other results."""

    @property
    def settings(self) -> Settings:
        return Settings.from_dict(self.stored_settings)

    def _source(self, role: str, kind: Any) -> Any:
        return kind(record) if (record := self.inputs().get(role)) else None


class JointResult(SuiteResult):
    """An image and a map on the image's surface, or either on its own.

    Methods that take a `joint` work it out if it is not given, which is most of their time.
    """

    @property
    def model(self) -> Node:
        return self.output("surface")

    @property
    def scan(self) -> FibrosisResult | None:
        return self._source("scan", FibrosisResult)

    @property
    def image(self) -> Image | None:
        """The LGE scan's result, or else the surface that stands for it."""
        return self.scan or self._source("atrium", AtriumResult)

    @property
    def map(self) -> MapResult | None:
        return self._source("map", MapResult)

    @property
    def registration(self) -> RegistrationResult | None:
        return self._source("registration", RegistrationResult)

    @property
    def base(self) -> Image | MapResult:
        """The result whose surface and cuts this one has."""
        return self.image or MapResult(self.input("map"))

    @property
    def whole(self) -> bool:
        """Whether none of its sources has been deleted."""
        return self.inputs().keys() == set(self.data["sources"])

    @property
    def description(self) -> str:
        return " + ".join(study_name(source) for source in (self.image, self.map) if source)

    @property
    def shows_table(self) -> bool:
        """Whether the views show the table by region."""
        return bool(self.record.GetAttribute(WITH_TABLE))

    @property
    def array_names(self) -> list[str]:
        return list(arrays_from_model(self.model))

    def joint(self) -> Joint:
        for role in self.data["sources"]:
            self.input(role)
        return make_joint(self.image, self.map, self.registration, self.settings)

    def withheld(self) -> str:
        """Why the left atrium's body cannot be told from the rest. Empty if it can."""
        base, scan = self.base, self.scan
        if scan and scan.wall_given:
            return ""
        anatomy = anatomy_of(base)
        if anatomy.verdict.chamber == "right":
            return "This is a right atrium, whose figures are in the LAT module."
        if anatomy.valve is None or body_and_regions(surface_from_model(base.model), [anatomy.valve], False)[0].all():
            return f"No cut removes the mitral valve of {study_name(base)}. If it is a left atrium, add that cut."
        return ""

    def outdated(self, joint: Joint | None = None) -> str:
        """This includes a body that has changed since the voltage was mapped without what lay outside it."""
        mapped = self.map
        if (why := super().outdated()) or mapped is None or mapped.edited("map"):
            return why
        try:
            atrium = (joint or self.joint()).mapped
        except InputError as error:
            return str(error)
        assert atrium is not None
        outside = ~atrium.body if self.image else False
        changed = np.average((mapped.cut_out & BY_MASK != 0) != outside, weights=atrium.surface.vertex_areas)
        return _OUTDATED if changed > _UNCHANGED_SHARE else ""

    def summary(self, joint: Joint | None = None) -> Summary:
        if self.withheld():
            return {}
        joint = joint or self.joint()
        figures = joint.figures() | joint.agreement()
        if self.map and "slow_conduction_percent" in figures:
            figures |= {key: value for key, value in self.map.summary().items() if key in RESOLUTION_KEYS}
        return plain(figures)

    def region_table(self, joint: Joint | None = None) -> dict[str, list[Any]]:
        """Return the figures by region, as columns. Empty while a name that the regions rest on is in doubt."""
        return {} if self.withheld() else (joint or self.joint()).region_table()

    def cautions(self, joint: Joint | None = None) -> list[str]:
        if why := self.withheld():
            return [f"{why} The body has no figures here."]
        cautions = [why] if (why := self.outdated(joint)) else []
        if not self.base.anatomy.verdict.sure:
            cautions.append(f"The cuts of {study_name(self.base)} are in doubt. Regions wait until you confirm them.")
        return cautions + (self.registration.cautions() if self.registration else [])
