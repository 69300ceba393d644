"""The panel: a study's inputs and results."""

import json
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from AblationPredictorLib.settings import Settings
from AblationPredictorLib.ui.prediction import PredictionSection
from AblationPredictorLib.ui.result_view import ResultView
from AblationPredictorLib.ui.source import SourceChooser
from CardiacEPCore.errors import InputError
from CardiacEPCore.ui.installing import ensure_torch
from CardiacEPCore.ui.jobs import busy_dialog, showing_errors
from CardiacEPCore.ui.panel import Panel


class AblationPredictorWidget(Panel):
    SETTINGS = Settings

    def setup(self) -> None:
        super().setup()
        ui = self.ui
        self._listing = False
        self._listed: object = ()
        self._looking: ResultView | None = None
        self.results = ResultView(self, ui.findingPlace, ui.showBox, ui.showBoxTitle, self._lookAt)
        ui.cohortPath.nameFilters = [_("Tables") + " (*.csv *.tsv *.txt *.xlsx)"]
        self.cohort = SourceChooser(ui.cohortPath, ui.cohortSelector, self._onCohortChosen)
        self.prediction = PredictionSection(self, self.study, self.ecgFolder, self.report, self._lookAt)
        ui.outcomeBox.connect("currentIndexChanged(int)", self._storeColumns)
        ui.clinicalList.connect("itemChanged(QListWidgetItem*)", self._storeColumns)
        self.onClick(ui.sampleButton, self.loadSample)
        self.onClick(ui.applyButton, self.apply)
        self.onClick(ui.reportButton, lambda: self.report(self.study()))
        self.onClick(ui.saveModelButton, self.saveModel)

    def study(self) -> Any:
        """Return the latest study, or None."""
        return next(reversed(self.logic.results("predictor.study")), None)

    def columns(self) -> tuple[str, list[str]]:
        """Return the chosen outcome and clinical features."""
        items = map(self.ui.clinicalList.item, range(self.ui.clinicalList.count))
        return self.ui.outcomeBox.currentText, [item.text() for item in items if item.checkState() == qt.Qt.Checked]

    def chooseColumns(self, outcome: str, clinical: list[str]) -> None:
        self.state.node().SetParameter("columns", json.dumps([outcome, clinical]))
        self._listColumns()

    def _onCohortChosen(self) -> None:
        self.later(self._listColumns)
        self.later(self.showWorkspace)

    def _storeColumns(self) -> None:
        if not self._listing:
            self.state.node().SetParameter("columns", json.dumps(self.columns()))

    def _listColumns(self) -> None:
        """Offer the cohort's columns. Without a cohort, as when its file's path is not kept, show the last choice."""
        outcome, clinical = json.loads(self.state.node().GetParameter("columns") or '["", []]')
        version = self.cohort.version()
        if (version, outcome, clinical) == self._listed:
            return
        self._listed = (version, outcome, clinical)
        headers, features = [outcome], clinical
        if version:
            with showing_errors(), busy_dialog(_("Reading the cohort")):
                table = self.logic.readTable(self.cohort.chosen())
                headers, features = table.headers, self.logic.featureColumns(table)
        self._listing = True
        self.ui.outcomeBox.clear()
        self.ui.clinicalList.clear()
        self.ui.outcomeBox.addItems(["", *filter(None, headers)])
        for header in filter(None, features):
            item = qt.QListWidgetItem(header)
            item.setCheckState(qt.Qt.Checked if header in clinical else qt.Qt.Unchecked)
            self.ui.clinicalList.addItem(item)
        self.ui.outcomeBox.currentText = outcome
        self._listing = False

    def ecgFolder(self) -> str | None:
        return self.ui.ecgFolderPath.currentPath or None

    def loadSample(self) -> None:
        from AblationPredictorLib import synthetic

        self.chooseInputs(cohort=self.logic.loadSample())
        self.chooseColumns(synthetic.OUTCOME, list(synthetic.CLINICAL))

    def apply(self) -> None:
        from CardiacEPCore.runtime.processes import Child

        cohort, (outcome, clinical), settings = self.cohort.chosen(), self.columns(), self.settings()
        if cohort is None:
            raise InputError(_("Choose a cohort: a table with a row per patient."))
        if not outcome:
            raise InputError(_("Choose the column that holds the outcome."))
        if self.job and self.job.running and not slicer.util.confirmOkCancelDisplay(_("Stop the running study?")):
            return
        # Slicer keeps its temporary folder between sessions, so a stopped study goes on after a restart.
        checkpoints = Path(slicer.app.temporaryPath, "CardiacEPSuite-checkpoints")
        with busy_dialog(_("Reading the cohort")):
            job = self.logic.prepare(cohort, outcome, clinical, settings, self.ecgFolder(), checkpoints)
        if job.trains_networks:
            ensure_torch()
        with busy_dialog(_("Estimating the time")):
            estimate = job.estimate()
        if estimate and not slicer.util.confirmOkCancelDisplay(estimate):
            return
        self.runInBackground(_("Study"), Child(job.run), lambda found: self.logic.addStudy(found, job, cohort))

    def report(self, result: Any) -> None:
        from AblationPredictorLib.report.sections import sections

        self.saveReport(result.title, lambda: sections(result))

    def saveModel(self) -> None:
        if name := qt.QFileDialog.getSaveFileName(self.parent, _("Save the model"), "model.cep", "Model (*.cep)"):
            self.logic.saveModel(self.study(), name)

    def refresh(self) -> None:
        ui, study = self.ui, self.study()
        self._listColumns()
        ui.reportButton.enabled = ui.saveModelButton.enabled = study is not None
        self.results.show(study)
        self.prediction.refresh()

    def _lookAt(self, view: ResultView) -> None:
        self._looking = view
        self.later(self.showWorkspace)

    def workspace(self) -> Any:
        from CardiacEPCore.scene.views.workspace import Workspace

        views = [view for view in (self._looking, self.results, self.prediction.results) if view]
        if shown := next(filter(None, (view.workspace() for view in views)), None):
            return shown
        table = self.ui.cohortSelector.currentNode()
        return table and Workspace(table=table)
