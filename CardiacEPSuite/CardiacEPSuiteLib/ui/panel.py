"""The home panel."""

from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import qt
import slicer
from slicer.i18n import tr as _

from CardiacEPCore.errors import InputError
from CardiacEPCore.runtime.requirements import missing
from CardiacEPCore.ui.installing import ensure_requirements, install_from_folder, requirements_met
from CardiacEPCore.ui.jobs import busy_dialog, progress_dialog, showing_errors
from CardiacEPCore.ui.panel import Panel
from CardiacEPSuiteLib.scene.modules import MODULES
from CardiacEPSuiteLib.settings import PHASES, Settings
from CardiacEPSuiteLib.ui.cohort import CohortSection
from CardiacEPSuiteLib.ui.joint import JointSection

_UNMARKED = "not marked"


class CardiacEPSuiteWidget(Panel):
    SETTINGS = Settings
    PLACES: ClassVar = {"lat_span_ms": "picturesForm"}

    def setup(self) -> None:
        super().setup()
        ui = self.ui
        self.joint = JointSection(self)
        self.cohort = CohortSection(self, ui.cohortPlace.layout())
        self.phaseBoxes: dict[Any, Any] = {}
        self._met: bool | None = None
        self.installNotice.visible = False
        ui.rowPhaseBox.addItems(PHASES)
        ui.formatBox.addItems(["png", "svg"])
        ui.rowPath.nameFilters = [_("Tables") + " (*.csv)"]
        ui.installButton.connect("clicked()", lambda: self._install(offline=False))
        ui.wheelsButton.connect("clicked()", lambda: self._install(offline=True))
        ui.patientBox.connect("activated(int)", lambda: self.later(self._choosePatient))
        ui.patientBox.visible = False
        for module in MODULES:
            self.onClick(getattr(ui, f"open{module}Button"), partial(self.openModule, module))
        for button, action in (
            (ui.sampleButton, partial(self._sample, "loadSample")),
            (ui.runSampleButton, partial(self._sample, "runSample")),
            (ui.tagsButton, self._openTags),
            (ui.reportButton, self._report),
            (ui.picturesButton, self._exportPictures),
            (ui.rowButton, self._saveRow),
        ):
            self.onClick(button, action)

    def enter(self) -> None:
        super().enter()
        self._listRequirements()
        scene = slicer.mrmlScene
        self.observe("additions", [scene], [scene.NodeAddedEvent], self._refresh)

    def exit(self) -> None:
        super().exit()
        # Other panels add many nodes, which this one need not follow while it is out of sight.
        self.observe("additions", [], [], self._refresh)

    def showRequirements(self, met: bool) -> None:
        """This panel has a section for them, in place of the notice."""
        if met != self._met:
            self._met = met
            self._listRequirements()

    def _listRequirements(self) -> None:
        needed, optional = (", ".join(r.name for r in missing(module)) for module in (self.moduleName, None))
        self.ui.requirementsSection.visible = bool(optional)
        self.ui.requirementsSection.collapsed = not needed
        if needed:
            text = _("This panel needs these Python packages: {names}.").format(names=needed)
        else:
            text = _("These packages are offered when a file or a cohort needs them: {names}.").format(names=optional)
        self.ui.requirementsLabel.text = text

    def _install(self, *, offline: bool) -> None:
        """Not through `onClick`, which would first ask to download."""
        with showing_errors():
            if not offline:
                ensure_requirements(None if requirements_met(self.moduleName) else self.moduleName)
            elif folder := qt.QFileDialog.getExistingDirectory(self.parent, _("Folder of wheels")):
                install_from_folder(Path(folder))
        self._listRequirements()
        self._refresh()

    def refresh(self) -> None:
        from CardiacEPSuiteLib.scene.overview import status

        self._showPatients()
        for module in MODULES:
            getattr(self.ui, f"status{module}Label").text = status(self.logic.scene, module).text
        self._showPhases()
        self.joint.refresh()

    def workspace(self) -> Any:
        """The joint surface. Before there is one, the views keep the last module's result."""
        from CardiacEPSuiteLib.scene.overview import first_look

        return self.cohort.workspace() or self.joint.workspace() or first_look(self.logic.scene)

    def changed(self, name: str) -> None:
        if name in self.controls and self.logic.patient.joints() and self.settings() != self.logic.settings():
            self.later(self.joint.analyse)

    def _showPatients(self) -> None:
        from CardiacEPSuiteLib.scene.subjects import chosen_subject, subjects

        scene, box = self.logic.scene, self.ui.patientBox
        items = subjects(scene)
        box.clear()
        box.addItems([scene.GetSubjectHierarchyNode().GetItemName(item) for item in items])
        box.currentIndex = items.index(chosen) if (chosen := chosen_subject(scene)) else -1
        box.visible = len(items) > 1

    def _choosePatient(self) -> None:
        from CardiacEPSuiteLib.scene.subjects import choose_subject, subjects

        choose_subject(self.logic.scene, subjects(self.logic.scene)[self.ui.patientBox.currentIndex])
        self._refresh()

    def _showPhases(self) -> None:
        from CardiacEPSuiteLib.scene.phases import study_name

        table, found = self.ui.phaseTable, self.logic.patient.studies()
        if found != list(self.phaseBoxes):
            self.ui.phaseSection.collapsed = all(map(self.logic.patient.phase, found))
            table.rowCount, self.phaseBoxes = len(found), {}
            for row, result in enumerate(found):
                box = self.phaseBoxes[result] = qt.QComboBox()
                box.addItems([_(_UNMARKED), *map(_, PHASES)])
                box.connect("activated(int)", partial(self._mark, result))
                table.setCellWidget(row, 1, box)
        for row, (result, box) in enumerate(self.phaseBoxes.items()):
            table.setItem(row, 0, qt.QTableWidgetItem(study_name(result)))
            box.currentIndex = (None, *PHASES).index(self.logic.patient.phase(result))
        table.resizeColumnToContents(0)
        table.maximumHeight = min(28 + 30 * len(found), 150)
        self.ui.phaseSection.visible = bool(found)

    def _mark(self, result: Any, index: int) -> None:
        self.logic.setPhase(result, (None, *PHASES)[index])
        self.refreshLater()

    def openModule(self, module: str) -> None:
        from CardiacEPSuiteLib.scene.overview import status

        inputs = status(self.logic.scene, module).inputs
        slicer.util.selectModule(module)
        slicer.util.getModuleWidget(module).chooseInputs(**inputs)

    def _sample(self, job: str) -> None:
        with progress_dialog(_("Sample patient")) as progress:
            getattr(self.logic, job)(progress)

    def _openTags(self) -> None:
        if name := qt.QFileDialog.getOpenFileName(self.parent, _("Open a table of ablation tags")):
            self.logic.loadTags(name)

    def _sections(self) -> Any:
        from CardiacEPSuiteLib.report.sections import case_sections

        self.joint.analyse()
        with progress_dialog(_("Case report")) as progress:
            return case_sections(self.logic.patient, progress)

    def _report(self) -> None:
        sections = self._sections()
        self.saveReport(_("Case report"), lambda: sections)

    def _exportPictures(self) -> None:
        from CardiacEPCore.io.output import staging
        from CardiacEPSuiteLib.report.sections import export_pictures

        sections = self._sections()
        if folder := qt.QFileDialog.getExistingDirectory(self.parent, _("Folder for the pictures")):
            file_format = self.ui.formatBox.currentText
            with progress_dialog(_("Pictures")) as progress, staging(Path(folder), file_format) as staged:
                export_pictures(self.logic.patient, sections, staged, file_format, progress)

    def _saveRow(self) -> None:
        if not self.ui.rowPath.currentPath:
            raise InputError(_("Choose a table for the row, or name a new one."))
        phase = self.ui.rowPhaseBox.currentText
        self.joint.analyse()
        with busy_dialog(_("Saving the row")):
            row = self.logic.saveRow(self.ui.rowPath.currentPath, self.ui.patientEdit.text, phase)
        self.ui.rowLabel.text = _("Saved: {figures} figures. The table's dictionary is beside it.").format(
            figures=sum(value is not None for value in row.values())
        )
