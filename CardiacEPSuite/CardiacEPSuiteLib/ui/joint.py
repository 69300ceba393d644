"""The home panel's joint analyses: the image, the registration, the joint surface and the gaps."""

from typing import Any

import slicer
from slicer.i18n import tr as _

from CardiacEPCore.errors import InputError
from CardiacEPCore.ui.cuts import CutsSection
from CardiacEPCore.ui.finding import FindingView
from CardiacEPCore.ui.jobs import busy_dialog, progress_dialog, single_shot
from CardiacEPCore.ui.panel import Panel
from CardiacEPCore.ui.segments import SegmentPicker

_ARRAYS = {
    "Fibrosis": _("Fibrosis"),
    "Bipolar": _("Bipolar voltage"),
    "LAT": _("Activation time"),
    "Velocity": _("Conduction velocity"),
    "IntensityRatio": _("LGE intensity"),
    "Region": _("Regions"),
}
_JOINT, _REGISTRATION = "suite.joint", "suite.registration"
_CHOSEN = "result"
_REST_MS = 300


class JointSection:
    """One list offers every joint result. The finding and the views follow the choice."""

    def __init__(self, panel: Panel) -> None:
        self._panel, self._ui = panel, panel.ui
        self._results: list[Any] = []
        ui = self._ui
        self.finding = FindingView(panel, ui.findingPlace)
        self._segment = SegmentPicker(panel, ui.imageSelector, ui.imageSegmentBox, ui.imageSegmentLabel)
        self.cuts = CutsSection(panel, ui.imageCutsSection.layout(), self._findCuts, panel.refreshLater, _REST_MS)
        self._rest = single_shot(panel.refreshLater)
        for button, action in (
            (ui.applyButton, self._apply),
            (ui.linkButton, lambda: panel.logic.linkViews(self.result)),
            (ui.landmarksButton, self._registerLandmarks),
            (ui.adjustButton, self._adjust),
            (ui.refineButton, self._refine),
            (ui.acceptButton, self._accept),
        ):
            panel.onClick(button, action)
        ui.resultBox.connect("activated(int)", lambda *_: panel.later(self._chosen))
        ui.arrayBox.connect("activated(int)", lambda *_: panel.later(self._colour))
        ui.tableBox.connect("clicked()", lambda: panel.later(self._showTable))
        ui.imageCutsSection.connect("contentsCollapsed(bool)", self._cutsFolded)

    @property
    def result(self) -> Any:
        """The chosen result, or None."""
        chosen = self._results[self._ui.resultBox.currentIndex] if self._results else None
        return chosen if chosen and chosen.scene else None

    def workspace(self) -> Any:
        return self._panel.logic.workspace(self.result) if self.result else None

    def choose(self, result: Any) -> None:
        with busy_dialog(_("Updating the panel")):
            patient = self._panel.logic.patient
            self._listResults(patient)
            if result in self._results:
                self._ui.resultBox.currentIndex = self._results.index(result)
                self._panel.state.node().SetNodeReferenceID(_CHOSEN, result.record.GetID())
            self._showResult(patient)
            self._panel.showWorkspace(arriving=result in self._results)

    def analyse(self) -> None:
        logic, node = self._panel.logic, self._ui.imageSelector.currentNode()
        atrium = self._atrium()
        if node and not (atrium and atrium.is_of(node, self._segment.segment)):
            self._findCuts()
        with progress_dialog(_("Joint analyses")) as progress:
            logic.analyse(self._panel.settings(), progress)
        self._listResults(logic.patient)
        self._panel.refreshLater()

    def _apply(self) -> None:
        earlier = self.result
        self.analyse()
        patient = self._panel.logic.patient
        first = patient.foremost()
        if first is None:
            raise InputError(_("There is nothing to join yet. First make a fibrosis result or a map."))
        if first.kind == _REGISTRATION or earlier not in (*patient.joints(), *patient.gaps()):
            self.choose(first)

    def refresh(self) -> None:
        patient = self._panel.logic.patient
        self._listResults(patient)
        self._showResult(patient)

    def _listResults(self, patient: Any) -> None:
        ui, chosen = self._ui, self.result
        joints = patient.joints()
        results = [*joints, *patient.gaps(), *patient.registrations(), *patient.atria()[-1:]]
        if results != self._results:
            self._results = results
            # They may come from the console or a cohort's run, with settings of their own.
            self._panel.showSettings(joints[-1].stored_settings if joints else {})
            if chosen not in results:
                stored = self._panel.state.stored_node(_CHOSEN)
                chosen = next((result for result in results if result.record is stored), None) or patient.foremost()
            ui.resultBox.clear()
            ui.resultBox.addItems([result.description for result in results])
            ui.resultBox.currentIndex = results.index(chosen) if chosen in results else 0
        ui.resultBox.enabled = bool(results)
        ui.adjustButton.enabled = ui.refineButton.enabled = bool(patient.registrations())
        poses = filter(None, (fit.outputs().get("transform") for fit in patient.registrations()))
        moved = slicer.vtkMRMLTransformNode.TransformModifiedEvent
        self._panel.observe("poses", poses, [moved], lambda: self._rest.start(_REST_MS))
        ui.imageCutsSection.visible = bool(patient.atria())
        self.cuts.show(next(reversed(patient.atria()), None))

    def _showResult(self, patient: Any) -> None:
        from CardiacEPSuiteLib.report.findings import finding

        ui, result = self._ui, self.result
        self.finding.show(result and finding(result, patient), result)
        is_joint = bool(result) and result.kind == _JOINT
        ui.jointBody.visible = is_joint
        fit = self._registration(patient)
        ui.acceptButton.visible = bool(fit) and fit.fit().status in ("doubtful", "plausible")
        if is_joint:
            ui.arrayBox.clear()
            for name in result.array_names:
                ui.arrayBox.addItem(_ARRAYS.get(name, name), name)
            ui.arrayBox.currentIndex = max(ui.arrayBox.findData(result.model.GetDisplayNode().GetActiveScalarName()), 0)
            ui.tableBox.checked = result.shows_table

    def _chosen(self) -> None:
        self.choose(self.result)

    def _colour(self) -> None:
        self._panel.logic.show(self.result, self._ui.arrayBox.itemData(self._ui.arrayBox.currentIndex))

    def _showTable(self) -> None:
        self._panel.logic.showRegionTable(self.result, self._ui.tableBox.checked)

    def _atrium(self) -> Any:
        return next(reversed(self._panel.logic.patient.atria()), None)

    def _cutsFolded(self, folded: bool) -> None:
        if not folded:
            self._panel.later(lambda: self.choose(self._atrium()))

    def _findCuts(self) -> None:
        atrium = self._atrium()
        node = self._ui.imageSelector.currentNode() or (atrium and atrium.input("shape"))
        with progress_dialog(_("Finding the image's cuts")) as progress:
            self._panel.logic.useSurface(node, self._segment.segment, progress=progress)

    def _pair(self, patient: Any) -> tuple[Any, Any]:
        """Return the map of the chosen result, or else the latest, and its image."""
        result, registered = self.result, patient.registered()
        mapped = next((m for m, fit in registered.items() if fit == result), None)
        mapped = (
            mapped or getattr(getattr(result, "source", result), "map", None) or next(reversed(patient.maps()), None)
        )
        return mapped, mapped and patient.image_for(mapped)

    def _registration(self, patient: Any = None) -> Any:
        patient = patient or self._panel.logic.patient
        return patient.registered().get(self._pair(patient)[0]) or next(reversed(patient.registrations()), None)

    def _registerLandmarks(self) -> None:
        (mapped, image), ui = self._pair(self._panel.logic.patient), self._ui
        if not image:
            raise InputError(
                _("Registration needs a map, and a fibrosis result of the same phase or an imaged atrium.")
            )
        landmarks = ui.mapLandmarksSelector.currentNode(), ui.imageLandmarksSelector.currentNode()
        if None in landmarks:
            raise InputError(_("Place a list of points on the map, and the same points in order on the image."))
        with busy_dialog(_("Registering")):
            self._panel.logic.register(mapped.model, image.model, *landmarks, self._panel.settings())
        self._apply()

    def _adjust(self) -> None:
        registration = self._registration()
        self.choose(registration)
        self._panel.logic.startAdjusting(registration)

    def _refine(self) -> None:
        with busy_dialog(_("Registering")):
            refined = self._panel.logic.refine(self._registration())
        self.analyse()
        self.choose(refined)

    def _accept(self) -> None:
        self._panel.logic.accept(self._registration())
        self._apply()
