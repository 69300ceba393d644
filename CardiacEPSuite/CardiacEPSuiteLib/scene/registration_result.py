"""A registration in the scene: a transform that the user can adjust, with a copy of the map under it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from cachetools import LRUCache, cached

from CardiacEPCore.anatomy import Anatomy, Cut, given_anatomy
from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.geometry.frames import apply_matrix
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.scene.clipped import cuts_from_data, cuts_to_data
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.reading import surface_from_model, transform_matrix
from CardiacEPCore.scene.result import Result
from CardiacEPCore.summary import Summary, plain
from CardiacEPSuiteLib.registration.fitting import POOR_RIGID_MM, Registration, assess
from CardiacEPSuiteLib.registration.warp import NO_WARP, Warp

REGISTRATION = "suite.registration"
_SAME_PART_MM = 8.0


def signature(surface: Surface) -> FloatArray:
    """Return four points that move with a surface, by which it is known again."""
    return np.vstack([surface.vertices[[0, len(surface.vertices) // 2, -1]], surface.vertices.mean(axis=0)])


def _same(surface: Surface, points: FloatArray) -> bool:
    return bool(np.allclose(signature(surface), points, rtol=0, atol=0.01))


def _trusted(anatomy: Anatomy | None) -> list[Cut]:
    return [cut for cut in anatomy.cuts if anatomy.verdict.trusts(cut.part)] if anatomy else []


def to_data(fit: Registration, moving: Surface, fixed: Surface, anatomies: Sequence[Anatomy | None]) -> dict[str, Any]:
    """Return what a record keeps. The cuts guide the deformation again after the user has moved the map."""
    figures = {name: value for name, value in vars(fit).items() if name not in ("matrix", "warp")}
    return {
        "fit": plain(figures),
        "warp": fit.warp.rows(),
        "cuts": [cuts_to_data(_trusted(anatomy)) for anatomy in anatomies],
        "map_signature": signature(moving),
        "atrium_signature": signature(fixed),
    }


class RegistrationResult(Result):
    """A map's fit to an image. Its figures follow the transform when the user moves it."""

    LIVE_INPUTS: ClassVar = ("map", "atrium")

    @property
    def transform(self) -> Node:
        """From where the map lay when it was registered, to the imaged atrium."""
        return self.output("transform")

    @property
    def model(self) -> Node:
        return self.output("registered")

    @property
    def matrix(self) -> FloatArray:
        """(4, 4): the rigid transform from the map to the image, in RAS millimetres, as `transform` has it now."""
        return transform_matrix(self.transform)

    @property
    def description(self) -> str:
        return f"Registration of {model.GetName()}" if (model := self.inputs().get("map")) else self.title

    @property
    def adjusted(self) -> bool:
        return self.edited("transform")

    def matrix_between(self, mapped: Surface, imaged: Surface) -> FloatArray | None:
        """Return what takes one surface to the other, or None unless they are the two that were registered."""
        whole = {"transform", "registered"} <= self.outputs().keys() and "atrium" in self.inputs()
        if not whole or not _same(imaged, self.data["atrium_signature"]):
            return None
        registered = np.array(self.data["map_signature"])
        # The user may have put the map itself under the transform.
        options = ((self.matrix, registered), (np.eye(4), apply_matrix(self.matrix, registered)))
        return next((matrix for matrix, points in options if _same(mapped, points)), None)

    def outdated(self) -> str:
        """The map may go under its own transform, which to other results would be a move."""
        inputs = self.inputs()
        if len(inputs) < 2 or not {"transform", "registered"} <= self.outputs().keys():
            return ""
        if self.matrix_between(surface_from_model(inputs["map"]), surface_from_model(inputs["atrium"])) is None:
            return f"{self.title} is out of date: the map or the image changed after it was made. Apply again."
        return ""

    def worth_repeating(self, mapped: Anatomy, imaged: Anatomy) -> bool:
        """Whether it is automatic and unaccepted, and either doubtful or guided by names that have since changed."""
        data = self.data
        if self.adjusted or data["method"] != "automatic" or data["fit"].get("accepted"):
            return False
        model = self.inputs().get("map")
        under_it = model is not None and not _same(surface_from_model(model), data["map_signature"])
        moves = (self.matrix if under_it else np.eye(4), np.eye(4))
        for rows, anatomy, move in zip(data.get("cuts", ()), (mapped, imaged), moves, strict=False):
            then = {cut.part: apply_matrix(move, cut.centre) for cut in cuts_from_data(rows)}
            now = {cut.part: cut.centre for cut in _trusted(anatomy)}
            if any(part not in then or np.linalg.norm(now[part] - then[part]) > _SAME_PART_MM for part in now):
                return True
        return bool(data["fit"]["doubt"])

    def fit(self) -> Registration:
        """Return the fit of the transform as it is now. A pose that the user has set counts as accepted."""
        if self.adjusted:
            return self._assessed()
        data = self.data
        return Registration(self.matrix, **data["fit"], warp=Warp.from_rows(data.get("warp", ())))

    @cached(LRUCache(4), key=lambda self: (self.record.GetParameter("data"), self.matrix.tobytes()))
    def _assessed(self) -> Registration:
        data, moving = self.data, Surface.from_polydata(self.model.GetPolyData())
        mapped, imaged = (given_anatomy(cuts_from_data(rows), None) for rows in data.get("cuts", ((), ())))
        fit = assess(moving, surface_from_model(self.input("atrium")), self.matrix, anatomies=(mapped, imaged))
        # A registration of format 1 is rigid, and so are the figures that were stored with it.
        return fit if "warp" in data else replace(fit, warp=NO_WARP, warped_residual_mm=None, displacement_mm=None)

    def summary(self) -> Summary:
        fit = self.fit()
        optional = {
            "non_rigid_residual_mm": fit.warped_residual_mm,
            "non_rigid_displacement_mm": fit.displacement_mm,
            "ostia_apart_mm": fit.ostia_apart_mm,
            "landmark_residual_mm": fit.landmark_residual_mm,
        }
        return {
            "registration": "adjusted by hand" if self.adjusted else self.data["method"],
            "registration_status": fit.status,
            "registration_doubtful": fit.doubtful,
            "residual_mm": fit.residual_mm,
            "residual_95th_percentile_mm": fit.residual_95_mm,
        } | {key: value for key, value in optional.items() if value is not None}

    def cautions(self) -> list[str]:
        if why := self.outdated():
            return [why]
        fit = self.fit()
        if fit.doubtful:
            return [f"{fit.doubt} Until then the map and the image are analysed apart."]
        if fit.status == "plausible":
            return [
                f"Map and image differ in shape by {fit.residual_mm:.1f} mm, as two patients' atria can. Check that "
                "both are this patient's, and accept the registration."
            ]
        if fit.residual_mm > POOR_RIGID_MM:
            return [f"The pose was accepted, though the map lies {fit.residual_mm:.1f} mm from the image on average."]
        return []
