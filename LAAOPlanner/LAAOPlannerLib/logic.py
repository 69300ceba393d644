"""Nodes in, nodes out."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.io.limits import check_file
from CardiacEPCore.io.output import replacing
from CardiacEPCore.progress import Progress, silent, span
from CardiacEPCore.scene.display import paint
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.loading import add_node
from CardiacEPCore.scene.logic import BaseLogic
from CardiacEPCore.scene.reading import require, surface_from_model
from CardiacEPCore.scene.result import Result, all_or_nothing
from CardiacEPCore.scene.views.workspace import Workspace, look_from
from CardiacEPCore.scene.writing import set_points, set_table
from LAAOPlannerLib.appendage.centreline import landing_plane
from LAAOPlannerLib.appendage.landmarks import landmark_name
from LAAOPlannerLib.appendage.pouch import printable_shell
from LAAOPlannerLib.appendage.survey import Appendage
from LAAOPlannerLib.catheter import planner
from LAAOPlannerLib.catheter.catheters import MAX_FILE_BYTES, bundled_rod, make_steering, parse_rod
from LAAOPlannerLib.device.sizing import default_planes
from LAAOPlannerLib.io.sizing_tables import chart_from_table, read_sizing_table
from LAAOPlannerLib.io.stl import write_stl
from LAAOPlannerLib.scene import appendage_nodes, plan_nodes
from LAAOPlannerLib.scene.appendage_nodes import COLOURS, POINTS, TABLE, TEXT
from LAAOPlannerLib.scene.inputs import (
    PROPOSED,
    Inputs,
    is_unmoved,
    mark_proposed,
    read_device_model,
    read_landmarks,
    unconfirmed,
)
from LAAOPlannerLib.scene.results import APPENDAGE, PLAN, PROPOSAL, AppendageResult, PlanResult, ProposalResult
from LAAOPlannerLib.scene.sample import add_sample
from LAAOPlannerLib.scene.workspace import workspace
from LAAOPlannerLib.settings import DEVICE_SETTINGS, DEVICES, LANDMARKS, OSTIUM_POINTS, Settings


class LAAOPlannerLogic(BaseLogic):
    """Plans the occlusion of the left atrial appendage.

        logic = LAAOPlannerLogic()
        plan = logic.plan(atriumModel, landmarks, Settings(catheter="sheath"), ct=volume)
        plan.reachable, plan.summary(), plan.appendage.summary()

    `proposeLandmarks`, `measure` and `plan` take these further nodes by keyword: `rightAtrium` and `ct`, which guide
    the proposed fossa; `pulmonaryArtery` and `circumflex`; and `sizingTable`, from `loadSizingTable`.
    """

    RESULTS: ClassVar = {PROPOSAL: ProposalResult, APPENDAGE: AppendageResult, PLAN: PlanResult}

    def proposeLandmarks(
        self,
        atrium: Node,
        landmarks: Node | None = None,
        settings: Settings | None = None,
        progress: Progress = silent,
        **nodes: Node | None,
    ) -> Node:
        """Return a new point list with the landmarks that `landmarks` has, and proposals for the rest."""
        inputs = Inputs(atrium, landmarks, **nodes)
        return self._writeProposal(inputs, inputs.appendage(settings or Settings(), progress))

    def awaitLandmark(self, landmarks: Node | None, name: str) -> Node:
        """Return the point list, or a new one, set so that the next point placed in it is this landmark."""
        node = landmarks or add_node(self.scene, POINTS, "LAAO landmarks")
        node.CreateDefaultDisplayNodes()
        labels = [landmark_name(node.GetNthControlPointLabel(i)) for i in range(node.GetNumberOfControlPoints())]
        index = labels.index(name) if name in labels else node.AddControlPoint([0, 0, 0], name)
        node.UnsetNthControlPointPosition(index)
        node.SetControlPointPlacementStartIndex(index)
        return node

    def confirmLandmarks(self, landmarks: Node) -> None:
        require(landmarks, "landmarks", "vtkMRMLMarkupsNode").RemoveAttribute(PROPOSED)
        for result in self.results(PLAN):
            plan_nodes.label_puncture(result)

    def unconfirmedLandmarks(self, landmarks: Node | None) -> list[str]:
        return unconfirmed(landmarks)

    def measure(
        self,
        atrium: Node,
        landmarks: Node | None = None,
        settings: Settings | None = None,
        progress: Progress = silent,
        *,
        device: Node | None = None,
        **nodes: Node | None,
    ) -> AppendageResult:
        """Measure the appendage and deploy each size. Missing landmarks are proposed; `device` is a user's model."""
        settings, inputs = settings or Settings(), Inputs(atrium, landmarks, **nodes)
        appendage = inputs.appendage(settings, span(progress, 0, 0.9))
        progress(0.9, "Deploying the devices")
        with all_or_nothing(self.scene):
            return self._writeAppendage(inputs, appendage, device, settings)

    def plan(
        self,
        atrium: Node,
        landmarks: Node | None = None,
        settings: Settings | None = None,
        progress: Progress = silent,
        *,
        device: Node | None = None,
        robot: Node | None = None,
        **nodes: Node | None,
    ) -> PlanResult:
        """Measure, and search the fossa for the best puncture and path. `robot` is from `loadRobot`."""
        settings, inputs = settings or Settings(), Inputs(atrium, landmarks, **nodes)
        rod = bundled_rod(settings.robot) if robot is None else require(robot, "catheter", TEXT).GetText()
        parse_rod(rod or "", settings.robot if robot is None else robot.GetName())
        appendage = inputs.appendage(settings, span(progress, 0, 0.55))
        steering = make_steering(appendage.chamber, appendage.landmarks, settings, rod, appendage.axes)
        plan = planner.plan(steering, settings.iterations, span(progress, 0.55, 0.9))
        progress(0.9, "Deploying the devices")
        with all_or_nothing(self.scene):
            measured = self._writeAppendage(inputs, appendage, device, settings)
            used = {"atrium": atrium, "landmarks": measured.inputs()["landmarks"], "appendage": measured.record}
            title = f"LAAO plan ({settings.catheter})"
            with self.recording(PLAN, title, used | {"robot": robot}, settings, settings.catheter) as run:
                shared = ("landmarks", "unconfirmed", "axes", "frame_holds")
                run.data |= {name: measured.data[name] for name in shared} | {"rod": rod}
                plan_nodes.write_search(run, steering.delivery.fossa, plan.samples)
                plan_nodes.write_path(run, steering, plan, settings)
                plan_nodes.write_puncture(run, plan.path.puncture)
        result = self.results(PLAN)[-1]
        plan_nodes.label_puncture(result)
        return result

    def replan(self, result: PlanResult, puncture: FloatArray | None = None, progress: Progress = silent) -> PlanResult:
        """Plan from a point, by default where the user dragged the puncture. It snaps to within the fossa's margin."""
        if result.appendage is None:
            raise InputError(f"The atrium of {result.title} was deleted. Plan again.")
        result.require_current()
        settings, chamber = result.settings, result.appendage.blood()[0]
        steering = make_steering(chamber, result.landmarks_used, settings, result.data["rod"], result.axes)
        point = result.puncture_now() if puncture is None else np.asarray(puncture, float)
        if point.shape != (3,) or not np.isfinite(point).all():
            raise InputError("The puncture must be one point: R, A and S in millimetres.")
        plan = planner.plan_from(steering, steering.delivery.fossa.sites(point), progress)
        marker = result.puncture
        with result.updating() as run:
            plan_nodes.write_path(run, steering, plan, settings)
        # The marker keeps its old digest, so that a new search goes beside the user's site.
        set_points(marker, plan.path.puncture[None])
        plan_nodes.label_puncture(result)
        return result

    def rerun(self, result: Result, progress: Progress = silent) -> Result:
        """Run it again with the planes and the puncture that the user moved. Untouched proposals are made anew."""
        measured = result.appendage if isinstance(result, PlanResult) else result
        if not isinstance(measured, AppendageResult):
            return super().rerun(result, progress)
        nodes = measured.inputs() | {"atrium": measured.input("atrium"), "device": measured.own_device}
        for proposal in self.results(PROPOSAL):
            if (
                proposal.landmarks is nodes.get("landmarks")
                and unconfirmed(proposal.landmarks)
                and not proposal.edited()
            ):
                nodes["landmarks"] = proposal.inputs().get("landmarks")
        if not isinstance(result, PlanResult):
            return self.measure(**nodes, settings=measured.settings, progress=progress)
        settings = result.settings.replace(**{name: getattr(measured.settings, name) for name in DEVICE_SETTINGS})
        dragged = result.puncture_now() if result.edited("puncture") else None
        plan = self.plan(**nodes, settings=settings, progress=progress, robot=result.inputs().get("robot"))
        return plan if dragged is None else self.replan(plan, dragged)

    def updateDevices(
        self, result: AppendageResult, settings: Settings | None = None, *, device: Node | None = None
    ) -> AppendageResult:
        """Follow the planes as the user moved them.

        With `settings`, take its landing depths, sizing and C-arm angles too, and show its device: as the model
        `device`, or a generic shape.
        """
        old, device = result.settings, device if settings else result.own_device
        settings = old.replace(**{name: getattr(settings or old, name) for name in DEVICE_SETTINGS})
        moved = {
            key: landing_plane(result.wall, result.centreline, result.landmarks_used, settings.landing_mm(key))
            for key in DEVICES
            if settings.landing_mm(key) != old.landing_mm(key)
        }
        own_shape = read_device_model(device)
        with result.updating() as run:
            run.settings = settings.to_dict()
            run.data["planes"] |= moved
            for name, plane in moved.items():
                appendage_nodes.write_plane(run, name, *plane)
        with result.updating() as run:
            appendage_nodes.write_sizing(run, result, own_shape)
        result.own_device = device
        return result

    def simulateFluoroscopy(self, result: AppendageResult | PlanResult) -> Node:
        """Return the angiogram at the C-arm's view as a volume of one slice; a plan's has its catheter."""
        measured, catheter = result, None
        if isinstance(result, PlanResult):
            measured, catheter = AppendageResult(result.input("appendage")), surface_from_model(result.model)
        assert isinstance(measured, AppendageResult)
        image = measured.fluoroscopy(catheter)
        with measured.updating() as run:
            return appendage_nodes.write_fluoroscopy(run, image)

    def applyCArm(self, result: AppendageResult, plan: PlanResult | None = None) -> tuple[float, float]:
        """Turn the 3D view to the C-arm's; return its degrees LAO and cranial."""
        result.c_arm_plane()
        view = result.c_arm_view()
        assert view is not None
        look_from(self.scene, workspace(result, plan), view)
        return view

    def workspace(self, result: Result) -> Workspace | None:
        if isinstance(result, PlanResult):
            return workspace(result.appendage, result) if result.appendage else None
        return workspace(result) if isinstance(result, AppendageResult) and "wall" in result.outputs() else None

    def exportAppendage(self, result: AppendageResult, path: Path) -> None:
        """Write the appendage as a hollow STL shell for printing, with a cuff of the atrium round its mouth."""
        result.require_current()
        with replacing(path) as partial:
            write_stl(partial, printable_shell(*result.blood()))

    def loadRobot(self, path: Path) -> Node:
        """Load a robotic catheter's parameter file into a text node."""
        check_file(path, MAX_FILE_BYTES)
        parse_rod(path.read_bytes(), path.name)
        node = add_node(self.scene, TEXT, path.stem)
        node.SetText(json.dumps(json.loads(path.read_bytes()), indent=1))
        return node

    def loadSizingTable(self, path: Path) -> Node:
        """Load a sizing chart as a table node. With a disc column it replaces the Amulet's, or else the Watchman's."""
        [device] = chart_from_table(read_sizing_table(path)).values()
        sizes = [asdict(size) for size in device.sizes]
        columns = {"device": [device.name] * len(sizes)} | {key: [size[key] for size in sizes] for key in sizes[0]}
        return set_table(add_node(self.scene, TABLE, "Sizing table"), columns)

    def loadSample(self) -> dict[str, Node]:
        return add_sample(self.scene)

    def runSample(self, progress: Progress = silent) -> PlanResult:
        with all_or_nothing(self.scene):
            return self.plan(**self.loadSample(), progress=progress)

    def _writeProposal(self, inputs: Inputs, appendage: Appendage) -> Node:
        given, doubtful = read_landmarks(inputs.landmarks), [*appendage.proposed, *unconfirmed(inputs.landmarks)]
        found = {name: getattr(appendage.landmarks, name) for name in appendage.proposed} | given
        points = {name: found[name] for name in (*LANDMARKS, *OSTIUM_POINTS) if name in found}
        used = {role: node for role, node in vars(inputs).items() if role in ProposalResult.LIVE_INPUTS}
        with self.recording(PROPOSAL, "LAAO landmarks", used) as run:
            node = run.node("landmarks", POINTS, "LAAO landmarks")
            paint(set_points(node, np.array(list(points.values())), list(points)), COLOURS["fossa"], size=2)
            mark_proposed(node, doubtful)
        return node

    def _writeAppendage(
        self, inputs: Inputs, appendage: Appendage, device: Node | None, settings: Settings
    ) -> AppendageResult:
        own_shape, charts = read_device_model(device), inputs.charts()
        placed, verdict = default_planes(appendage, settings), appendage.verdict
        if appendage.proposed:
            inputs = replace(inputs, landmarks=self._writeProposal(inputs, appendage))
        with self.recording(APPENDAGE, "Appendage and devices", vars(inputs), settings) as run:
            result = AppendageResult(run.result.record)
            # A plane that the user has moved stays, unless its own depth was set anew.
            kept = {
                name: plane
                for name, plane in result.planes().items()
                if not is_unmoved(plane, result.data["planes"][name])
                and (name == "ostium" or result.settings.landing_mm(name) == settings.landing_mm(name))
            }
            run.data |= {
                "landmarks": vars(appendage.landmarks),
                "unconfirmed": [name for name in unconfirmed(inputs.landmarks) if name not in appendage.derived],
                "planes": placed,
                "axes": appendage.axes,
                "frame_holds": appendage.frame_holds,
                "anatomy": verdict.summary() | {"frame_contradicted": not appendage.frame_holds},
                "notes": appendage.notes,
                "charts": {key: asdict(chart) for key, chart in charts.items()},
            }
            appendage_nodes.write_anatomy(run, appendage, with_blood=inputs.ct is None)
            for name, plane in (placed | kept).items():
                appendage_nodes.write_plane(run, name, *plane)
        result.keep_blood(appendage.chamber, appendage.pouch)
        with result.updating() as run:
            appendage_nodes.write_sizing(run, result, own_shape)
        result.own_device = device
        return result
