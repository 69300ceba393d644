"""The module's results, as views of the scene."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from CardiacEPCore.arrays import AnyArray, FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.viewpoints import View, view_axes
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.scene.cuts import cuts_from_nodes
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.reading import (
    arrays_from_text,
    points_from_markups,
    points_from_model,
    surface_from_model,
    to_world,
)
from CardiacEPCore.scene.result import PREFIX, Result, find_results
from CardiacEPCore.summary import Summary, to_json
from LAAOPlannerLib.appendage.centreline import Centreline
from LAAOPlannerLib.appendage.chamber import Chamber
from LAAOPlannerLib.appendage.landmarks import Landmarks
from LAAOPlannerLib.appendage.neighbours import NEIGHBOURS
from LAAOPlannerLib.appendage.pouch import Pouch, find_pouch
from LAAOPlannerLib.appendage.section import CrossSection
from LAAOPlannerLib.device.cautions import sizing_cautions
from LAAOPlannerLib.device.occluders import Device
from LAAOPlannerLib.device.sizing import PLANES, Plane, Sizing, measure_zones
from LAAOPlannerLib.imaging.c_arm import REACH_DEG, edge_on_view, view_name, within_reach
from LAAOPlannerLib.imaging.fluoroscopy import radiograph
from LAAOPlannerLib.imaging.reformats import TEE_ANGLES_DEG, Reformat, tee_planes, tee_probe
from LAAOPlannerLib.scene.inputs import is_unmoved, read_ct, read_landmarks, unconfirmed
from LAAOPlannerLib.settings import Settings

PROPOSAL, APPENDAGE, PLAN = "laao.landmarks", "laao.appendage", "laao.plan"
_OWN_DEVICE = PREFIX + "device"
_BLOOD: LRUCache[Hashable, tuple[Chamber, Pouch]] = LRUCache(1)
_FRAME_DOUBT = (
    "The atrium does not lie as in a patient, so the C-arm's angles, the TEE planes and the puncture's directions are "
    "withheld. If its file is in another frame than it says, name that (--frame RAS), or turn it with a transform."
)


class ProposalResult(Result):
    LIVE_INPUTS = ("atrium", "landmarks", "rightAtrium", "ct")

    @property
    def landmarks(self) -> Node:
        return self.output("landmarks")

    def summary(self) -> Summary:
        return {"landmarks_confirmed": not unconfirmed(self.landmarks)}


class _FromLandmarks(Result):
    POSE_MATTERS = True

    def _migrate(self, data: dict[str, Any]) -> dict[str, Any]:
        return data | {"axes": np.eye(3), "frame_holds": True}

    @property
    def settings(self) -> Settings:
        return Settings.from_dict(self.stored_settings)

    @property
    def landmarks_used(self) -> Landmarks:
        return Landmarks(**{name: np.array(point) for name, point in self.data["landmarks"].items()})

    @property
    def axes(self) -> FloatArray:
        """The patient's right, anterior and superior as rows: the stated ones, or else the anatomy's."""
        return np.array(self.data["axes"])

    @property
    def frame_holds(self) -> bool:
        """Whether the anatomy bears out the stated frame, so that angles and directions can be given."""
        return self.data["frame_holds"]

    def unconfirmed_landmarks(self) -> list[str]:
        """Return the landmarks whose positions, as this result used them, the user has not confirmed."""
        node, used = self.inputs().get("landmarks"), self.data["landmarks"]
        if node is None:
            return self.data["unconfirmed"]
        now, still = read_landmarks(node), unconfirmed(node)
        return [n for n in self.data["unconfirmed"] if n in still or not is_unmoved(now.get(n, used[n]), used[n])]

    def cautions(self) -> list[str]:
        cautions = super().cautions()
        if names := self.unconfirmed_landmarks():
            cautions.append(f"Unconfirmed landmarks: {', '.join(names)}. Check them, then confirm or drag them.")
        return cautions


def _wall_key(result: "AppendageResult") -> Hashable:
    """VTK never gives out a modification time twice."""
    node = result.output("wall")
    return node.GetMesh().GetMTime(), to_world(node, np.eye(4, 3)).tobytes()


def _sizing_key(result: "AppendageResult") -> Hashable:
    planes = result.planes()
    return _wall_key(result), *planes, np.array(list(planes.values())).tobytes(), result.settings


class AppendageResult(_FromLandmarks):
    """The appendage's measures and the devices that fit. They follow the planes as the user moves them."""

    def _migrate(self, data: dict[str, Any]) -> dict[str, Any]:
        """Format 1 sized both devices by their charts alone, and by the largest diameter."""
        settings = self.settings.replace(amulet_sized_by="largest")
        self.record.SetParameter("settings", to_json(settings.to_dict()))
        marks = Landmarks(**{name: np.array(point) for name, point in data["landmarks"].items()})
        notes = ["An earlier version sized these by the chart alone. Apply again to check them against the wall."]
        if not marks.lie_as_in_a_patient(np.eye(3)):
            notes.append("The atrium does not lie as in a patient, so its C-arm angles do not hold.")
        return super()._migrate(data) | {"chart_only": True, "notes": notes, "charts": {}, "anatomy": {}}

    @property
    @cached(LRUCache(4), key=_wall_key)
    def wall(self) -> Surface:
        return surface_from_model(self.output("wall"))

    @cached(_BLOOD, key=_wall_key)
    def blood(self) -> tuple[Chamber, Pouch]:
        """Return the distances to the wall, and the appendage's mask."""
        chamber = Chamber.of(self.wall, self.landmarks_used.frame(self.wall))
        return chamber, find_pouch(chamber, self.landmarks_used)

    def keep_blood(self, chamber: Chamber, pouch: Pouch) -> None:
        """Spare `blood` its work, when this was just worked out for the wall."""
        _BLOOD[_wall_key(self)] = chamber, pouch

    @property
    def centreline(self) -> Centreline:
        return Centreline(points_from_model(self.output("centreline")))

    @property
    def plan(self) -> "PlanResult | None":
        """The latest plan that builds on these measures and is not out of date."""
        plans = reversed(find_results(self.scene, {PLAN: PlanResult}))
        return next((plan for plan in plans if plan.appendage == self and not plan.outdated()), None)

    @property
    def ct(self) -> Volume | None:
        return read_ct(self.inputs().get("ct"))

    @property
    def own_device(self) -> Node | None:
        """The user's model of the device shown. It is no input: changing it changes no figure."""
        return self.record.GetNodeReference(_OWN_DEVICE)

    @own_device.setter
    def own_device(self, node: Node | None) -> None:
        self.record.SetNodeReferenceID(_OWN_DEVICE, node.GetID() if node else None)

    def arrays(self) -> dict[str, AnyArray]:
        """Return the neighbours' (n, 3) points by name, and the columns of the diameters against depth."""
        node = self.outputs().get("arrays")
        return {} if node is None else arrays_from_text(node)

    def plane_nodes(self) -> dict[str, Node]:
        return {name: node for name, node in self.outputs().items() if name in PLANES}

    def planes(self) -> dict[str, Plane]:
        """Return the point and normal of each plane."""
        return {
            name: (c.centre, c.normal) for name, node in self.plane_nodes().items() for c in cuts_from_nodes([node])
        }

    @cached(LRUCache(4), key=_sizing_key)
    def sizing(self) -> Sizing:
        """Return the measures on the planes as they now lie, with every size deployed."""
        data, zones = self.data, measure_zones(self.wall, self.planes())
        charts = {key: Device.from_dict(chart) for key, chart in data["charts"].items()}
        neighbours = {name: points for name, points in self.arrays().items() if name in NEIGHBOURS}
        return Sizing(self.wall, zones, self.settings, charts, neighbours, data.get("chart_only", False))

    def section(self, plane: str | None = None) -> CrossSection | None:
        """Return a plane's section if it cuts the appendage: by default the landing zone of the device shown."""
        zone = self.sizing().zones.get(plane or self.settings.device)
        return zone.section if zone else None

    def device_surface(self) -> Surface | None:
        node = self.outputs().get("device")
        drawn = node is not None and node.GetMesh() is not None and node.GetMesh().GetNumberOfCells()
        return surface_from_model(node) if drawn else None

    def proposed_view(self) -> View | None:
        """Return the degrees LAO and cranial that show the ostium edge-on, unless they are withheld."""
        ostium = self.section("ostium")
        return edge_on_view(ostium, self.axes) if ostium and self.frame_holds else None

    def c_arm_view(self) -> View | None:
        """Return the proposed view, with any angle that the settings give in its place."""
        proposed, lao, cranial = self.proposed_view(), self.settings.lao_deg, self.settings.cranial_deg
        return proposed and (proposed[0] if lao is None else lao, proposed[1] if cranial is None else cranial)

    def c_arm_plane(self) -> Reformat:
        """Return the detector's plane through the ostium."""
        view, ostium = self.c_arm_view(), self.section("ostium")
        if view is None or ostium is None:
            raise InputError(_FRAME_DOUBT if ostium else "The ostium's plane does not cut the appendage. Move it.")
        return Reformat(ostium.centre, *view_axes(view, self.axes)[:2])

    def fluoroscopy(self, catheter: Surface | None = None) -> Volume:
        """Return the simulated angiogram at the C-arm's view, with the device and any catheter."""
        metal = [surface for surface in (self.device_surface(), catheter) if surface is not None]
        plane, (chamber, pouch) = self.c_arm_plane(), self.blood()
        return radiograph(plane, pouch.mask.like(chamber.distances.array > 0), pouch.mask, metal, self.ct)

    def tee(self) -> tuple[FloatArray, dict[int, Reformat]] | None:
        """Return the probe, and its planes through the landing zone of the device shown."""
        if (section := self.section()) is None or not self.frame_holds:
            return None
        probe = tee_probe(self.wall, section.centre, self.axes)
        return probe, tee_planes(probe, section.centre, self.axes)

    def summary(self) -> Summary:
        centreline, view, tee, section = self.centreline, self.proposed_view(), self.tee(), self.section()
        bend, knee = centreline.bend(self.landmarks_used.axis)
        figures = {"landmarks_confirmed": not self.unconfirmed_landmarks()} | self.data["anatomy"]
        figures |= self.sizing().summary()
        figures |= {"centreline_length_mm": float(centreline.depths_mm[-1]), "bend_deg": bend, "bend_depth_mm": knee}
        angles = (view_name(*view), *view, within_reach(*view)) if view else (None,) * 4
        keys = ("fluoroscopy_view", "c_arm_lao_deg", "c_arm_cranial_deg", "c_arm_within_reach")
        figures |= dict(zip(keys, angles, strict=True))
        for angle in TEE_ANGLES_DEG:
            figures[f"tee_{angle}_width_mm"] = tee[1][angle].width_mm(section) if tee and section else None
        return figures

    def cautions(self) -> list[str]:
        cautions = super().cautions() + self.data["notes"]
        if "fossa" in self.unconfirmed_landmarks() and self.data["anatomy"].get("anatomy", "sure") != "sure":
            cautions.append("The names of the veins are in doubt, and the proposed fossa rests on them. Check it.")
        cautions += sizing_cautions(self.sizing(), self.landmarks_used.axis)
        if not self.frame_holds:
            cautions.append(_FRAME_DOUBT)
        if (view := self.c_arm_view()) and not within_reach(*view):
            cautions.append(
                f"A usual C-arm cannot reach {view_name(*view)}: it turns {REACH_DEG[0]:g}° to either side, and "
                f"{REACH_DEG[1]:g}° cranial or caudal."
            )
        return cautions


class PlanResult(_FromLandmarks):
    """A puncture site and a catheter's motion."""

    @property
    def appendage(self) -> AppendageResult | None:
        record = self.inputs().get("appendage")
        return AppendageResult(record) if record is not None and "wall" in Result(record).outputs() else None

    @property
    def reachable(self) -> bool:
        return self.data["figures"]["reachable"]

    @property
    def puncture(self) -> Node:
        return self.output("puncture")

    @property
    def model(self) -> Node:
        """The catheter's final shape."""
        return self.output("catheter")

    def arrays(self) -> dict[str, AnyArray]:
        """Return the plan's arrays in RAS; `catheter` (n, 3) is the final shape from puncture to tip."""
        return arrays_from_text(self.output("arrays")) | arrays_from_text(self.output("search arrays"))

    def trajectory(self) -> dict[str, AnyArray]:
        """Return the controls, the tip and the clearance at each step, by column."""
        return dict(zip(self.data["trajectory_columns"], self.arrays()["trajectory"].T, strict=True))

    def summary(self) -> Summary:
        return self.data["figures"] | {"landmarks_confirmed": not self.unconfirmed_landmarks()}

    def cautions(self) -> list[str]:
        cautions, figures = super().cautions(), self.data["figures"]
        if not self.reachable:
            cautions.insert(bool(self.outdated()), f"Not reachable: {figures['reason']}.")
        if "puncture" in self.outputs() and not is_unmoved(self.puncture_now(), self.data["puncture"]):
            cautions.append("The puncture point has moved since this plan was made. Plan from it again.")
        if self.settings.fossa_diameter_mm / 2 < figures["catheter_radius_mm"] + self.settings.puncture_margin_mm:
            cautions.append("The fossa is too small for the catheter and its margin, so its centre was punctured.")
        return cautions

    def puncture_now(self) -> FloatArray:
        points, _ = points_from_markups(self.puncture)
        return points[0] if len(points) else np.array(self.data["puncture"])
