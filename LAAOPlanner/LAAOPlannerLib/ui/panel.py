"""The panel."""

from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import qt
import slicer
from slicer.i18n import tr as _

from CardiacEPCore.ui.finding import FindingView
from CardiacEPCore.ui.guided_segmentation import GuidedSegmentation, start_placing
from CardiacEPCore.ui.jobs import busy_dialog, progress_dialog
from CardiacEPCore.ui.panel import Panel
from CardiacEPCore.ui.segments import SegmentPicker
from LAAOPlannerLib.settings import (
    C_ARM_SETTINGS,
    DEVICE_SETTINGS,
    LANDMARKS,
    OSTIUM_POINTS,
    ROBOT_SETTINGS,
    SHEATH_SETTINGS,
    SLICES,
    Settings,
)

_FURTHER_INPUTS = ("rightAtrium", "ct", "pulmonaryArtery", "circumflex", "sizingTable", "device")
_EDITING = {"": "Nothing", "landing": "The landing plane", "ostium": "The ostium's plane", "landmarks": "The landmarks"}


class LAAOPlannerWidget(Panel):
    SETTINGS = Settings
    PLACES: ClassVar = {
        **dict.fromkeys(("labels", "right_atrium_label")),
        **dict.fromkeys(DEVICE_SETTINGS, "deviceForm"),
        **dict.fromkeys(C_ARM_SETTINGS, "cArmForm"),
        **dict.fromkeys(ROBOT_SETTINGS, "robotForm"),
        **dict.fromkeys(SHEATH_SETTINGS, "sheathForm"),
        "device": "shownForm",
    }

    def setup(self) -> None:
        super().setup()
        ui = self.ui
        self.finding = FindingView(self, ui.findingPlace)
        self.pickers = {
            "atrium": SegmentPicker(self, ui.atriumSelector, ui.atriumSegmentBox, ui.atriumSegmentLabel),
            "appendage": SegmentPicker(self, ui.atriumSelector, ui.appendageSegmentBox, ui.appendageSegmentLabel),
            "right": SegmentPicker(self, ui.rightAtriumSelector, ui.rightSegmentBox, ui.rightSegmentLabel),
        }
        for box, choices in ((ui.slicesBox, SLICES), (ui.editingBox, _EDITING)):
            for value, words in choices.items():
                box.addItem(_(words), value)
            self.state.keep(box)
        ui.motionSection.connect("contentsCollapsed(bool)", lambda _collapsed: self.later(self._refresh))
        self.guide = GuidedSegmentation(
            self, ui.guide.layout(), ui.ctSelector.currentNode, lambda node, _segment: self.chooseInputs(atrium=node)
        )
        for button, action in (
            (ui.sampleButton, lambda: self.chooseInputs(**self.logic.loadSample())),
            (ui.measureButton, self._measure),
            (ui.confirmButton, lambda: self.logic.confirmLandmarks(ui.landmarksSelector.currentNode())),
            (ui.applyButton, self._plan),
            (ui.reportButton, self._saveReport),
            (ui.stlButton, self._saveAppendage),
            (ui.cArmButton, lambda: self.logic.applyCArm(self.appendage(), self.plan())),
            (ui.loadRobotButton, self._loadRobot),
            (ui.loadTableButton, self._loadTable),
        ):
            self.onClick(button, action)
        for name in (*LANDMARKS, *OSTIUM_POINTS):
            self.onClick(getattr(ui, f"{name}Button"), partial(self._place, name))

    def appendage(self) -> Any:
        """Return the chosen atrium's latest measures, if any."""
        atrium = self.ui.atriumSelector.currentNode()
        measured = (r for r in reversed(self.logic.results("laao.appendage")) if "wall" in r.outputs())
        return next((r for r in measured if atrium is not None and r.inputs().get("atrium") is atrium), None)

    def plan(self) -> Any:
        """Return the latest plan for those measures and the chosen catheter, if any."""
        appendage, catheter = self.appendage(), self.state.text("catheter")
        plans = (plan for plan in reversed(self.logic.results("laao.plan")) if plan.settings.catheter == catheter)
        return next(
            (
                p
                for p in plans
                if appendage and p.appendage == appendage and p.data["landmarks"] == appendage.data["landmarks"]
            ),
            None,
        )

    def workspace(self) -> Any:
        from CardiacEPCore.scene.views.workspace import Workspace
        from LAAOPlannerLib.scene.workspace import workspace

        ui, appendage = self.ui, self.appendage()
        landmarks = ui.landmarksSelector.currentNode()
        if appendage is not None and appendage.inputs().get("landmarks") is landmarks:
            slices, editing = self.state.text("slicesBox"), self.state.text("editingBox")
            return workspace(appendage, self.plan(), slices, editing, motion=not ui.motionSection.collapsed)
        atrium, ct = ui.atriumSelector.currentNode(), ui.ctSelector.currentNode()
        if atrium is not None and atrium.IsA("vtkMRMLVolumeNode"):
            return Workspace(scan=ct or atrium, overlay=[atrium, landmarks])
        return Workspace(shown=[atrium, atrium and landmarks], view="AP", scan=ct) if atrium or ct else None

    def changed(self, name: str) -> None:
        if name in (*DEVICE_SETTINGS, "deviceSelector") and self.appendage() is not None:
            shown = Settings(**{key: Settings.declared()[key].parse(self.state.text(key)) for key in DEVICE_SETTINGS})
            self.logic.updateDevices(self.appendage(), shown, device=self.ui.deviceSelector.currentNode())
        self.later(self._followResult)

    def refresh(self) -> None:
        from LAAOPlannerLib.report.findings import whole_finding

        ui, plan, appendage = self.ui, self.plan(), self.appendage()
        landmarks, robotic = ui.landmarksSelector.currentNode(), self.state.text("catheter") == "robotic"
        self.controls["sheath"].enabled = ui.sheathForm.visible = not robotic
        ui.robotBox.visible = robotic
        ui.applyButton.enabled = ui.measureButton.enabled = ui.atriumSelector.currentNode() is not None
        ui.reportButton.enabled = ui.stlButton.enabled = appendage is not None
        ui.cArmButton.enabled = appendage is not None and appendage.frame_holds
        ui.confirmButton.enabled = bool(self.logic.unconfirmedLandmarks(landmarks))
        self.finding.show(appendage and whole_finding(appendage, plan), plan or appendage)
        ui.motionBox.enabled = plan is not None
        for player in (ui.playWidget, ui.seekWidget):
            player.setMRMLSequenceBrowserNode(plan.outputs().get("browser") if plan else None)

        markups = slicer.vtkMRMLMarkupsNode
        dropped, puncture = markups.PointEndInteractionEvent, plan.outputs().get("puncture") if plan else None
        self.observe("puncture", filter(None, [puncture]), [dropped], self._replan)
        planes = appendage.plane_nodes().values() if appendage else []
        self.observe("planes", planes, [markups.PointModifiedEvent, dropped], self._followPlanes)
        self.observe("landmarks", filter(None, [landmarks]), [dropped, markups.PointPositionDefinedEvent], self.refresh)

    def settings(self) -> Settings:
        # The method is hidden while a sheath is chosen, so it must not refuse one.
        if self.state.text("catheter") == "sheath":
            self.showSettings({"method": "improved"})
        atrium, appendage = (self._segmentName(name) for name in ("atrium", "appendage"))
        labels = f"atrium={atrium},appendage={appendage}" if atrium and appendage else atrium
        return super().settings().replace(labels=labels, right_atrium_label=self.pickers["right"].segment)

    def _segmentName(self, picker: str) -> str | None:
        node, key = self.ui.atriumSelector.currentNode(), self.pickers[picker].segment
        return node.GetSegmentation().GetSegment(key).GetName() if key and node.IsA("vtkMRMLSegmentationNode") else key

    def _measure(self) -> None:
        self._run(_("Appendage"), self.logic.measure)

    def _plan(self) -> None:
        self._run(_("Occlusion plan"), self.logic.plan, robot=self.ui.robotSelector.currentNode())

    def _run(self, title: str, job: Any, **more: Any) -> None:
        ui, settings = self.ui, self.settings()
        more |= {name: getattr(ui, f"{name}Selector").currentNode() for name in _FURTHER_INPUTS}
        with progress_dialog(title) as progress:
            result = job(
                ui.atriumSelector.currentNode(), ui.landmarksSelector.currentNode(), settings, progress, **more
            )
        self.chooseInputs(landmarks=result.inputs()["landmarks"])
        self.state.set_text("editingBox", "")
        self._followResult()

    def _followResult(self) -> None:
        """Redraw the fluoroscopy if it is in view, and then the panel and the views."""
        appendage = self.appendage()
        if self.state.text("slicesBox") == "fluoroscopy" and appendage is not None and appendage.c_arm_view():
            with busy_dialog(_("Fluoroscopy")):
                self.logic.simulateFluoroscopy(self.plan() or appendage)
        self.refresh()
        self.showWorkspace()

    def _place(self, name: str) -> None:
        landmarks = self.logic.awaitLandmark(self.ui.landmarksSelector.currentNode(), name)
        self.chooseInputs(landmarks=landmarks)
        self.state.set_text("editingBox", "landmarks")
        start_placing(landmarks)

    def _replan(self) -> None:
        with progress_dialog(_("Occlusion plan")) as progress:
            self.logic.replan(self.plan(), progress=progress)
        self._followResult()

    def _followPlanes(self) -> None:
        if (appendage := self.appendage()) is not None:
            self.logic.updateDevices(appendage)
            self._followResult()

    def _loadRobot(self) -> None:
        name = qt.QFileDialog.getOpenFileName(self.parent, _("A robotic catheter's parameters"), "", "JSON (*.json)")
        if name:
            self.chooseInputs(robot=self.logic.loadRobot(Path(name)))

    def _loadTable(self) -> None:
        kinds = _("Tables") + " (*.csv *.tsv *.txt *.xlsx)"
        if name := qt.QFileDialog.getOpenFileName(self.parent, _("A sizing table"), "", kinds):
            self.chooseInputs(sizingTable=self.logic.loadSizingTable(Path(name)))
            if self.plan() is not None:
                self._plan()
            elif self.appendage() is not None:
                self._measure()

    def _saveAppendage(self) -> None:
        if name := qt.QFileDialog.getSaveFileName(self.parent, _("Save the appendage"), "appendage.stl", "STL (*.stl)"):
            with busy_dialog(_("Export")):
                self.logic.exportAppendage(self.appendage(), Path(name))

    def _saveReport(self) -> None:
        from LAAOPlannerLib.report.sections import TITLE, sections

        self.saveReport(TITLE, lambda: sections(self.plan() or self.appendage()))
