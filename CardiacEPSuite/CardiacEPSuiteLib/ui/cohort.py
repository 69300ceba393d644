"""The home panel's section for cohorts."""

from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from CardiacEPCore.errors import InputError
from CardiacEPCore.summary import Summary
from CardiacEPCore.ui.controls import bind, make_control
from CardiacEPCore.ui.finding import FindingView
from CardiacEPCore.ui.installing import ensure_requirements
from CardiacEPCore.ui.panel import Panel
from CardiacEPSuiteLib.commands import BatchSettings


class CohortSection:
    def __init__(self, panel: Panel, layout: Any) -> None:
        self._panel = panel
        self._table: Any = None
        self.ui = panel.loadUI(panel.resourcePath("UI/CardiacEPSuiteCohort.ui"), layout)
        self.ui.manifestPath.nameFilters = [_("Tables") + " (*.csv *.tsv *.txt *.xlsx)"]
        # These belong to the computer and not to the patient, so the scene does not keep them.
        self.controls = {name: make_control(setting) for name, setting in BatchSettings.declared().items()}
        for name, setting in BatchSettings.declared().items():
            self.ui.batchForm.layout().addRow(_(setting.label) + ":", self.controls[name])
        self.finding = FindingView(panel, self.ui.cohortFindingPlace)
        self.ui.cohortSection.connect("contentsCollapsed(bool)", lambda _collapsed: panel.later(panel.showWorkspace))
        panel.onClick(self.ui.runCohortButton, self.run)
        panel.onClick(self.ui.cohortReportButton, self.openReport)

    def workspace(self) -> Any:
        """The last run's table, while this section is open."""
        from CardiacEPCore.scene.views.workspace import Workspace

        shows = self._table is not None and self._table.GetScene() and not self.ui.cohortSection.collapsed
        return Workspace(table=self._table) if shows else None

    def _out(self) -> Path:
        if not self.ui.resultsPath.currentPath:
            raise InputError(_("Choose a folder for the cohort's results."))
        return Path(self.ui.resultsPath.currentPath)

    def run(self) -> None:
        # A worker has no window in which to ask.
        ensure_requirements(None)
        from CardiacEPSuiteLib.batch.cohort import start_cohort

        if not self.ui.manifestPath.currentPath:
            raise InputError(_("Choose a manifest: a table with a row of files per case."))
        manifest, out = Path(self.ui.manifestPath.currentPath), self._out()
        declared = BatchSettings.declared()
        settings = BatchSettings(**{name: declared[name].parse(bind(c).get()) for name, c in self.controls.items()})
        child = start_cohort(manifest, out, settings)
        self._panel.runInBackground(_("Cohort"), child, lambda summary: self._show(out, summary))

    def _show(self, out: Path, summary: Summary) -> None:
        from CardiacEPCore.io.table import read_table
        from CardiacEPSuiteLib.batch.cohort import TABLE, add_cohort_table
        from CardiacEPSuiteLib.batch.status import finding

        table = read_table(out / TABLE, ["case", "status", "notes"])
        columns = dict(zip(table.headers, zip(*table.rows, strict=True), strict=True))
        self._table = add_cohort_table(slicer.mrmlScene, columns)
        self.finding.show(finding(summary, summary["warnings"]))

    def openReport(self) -> None:
        if not (report := self._out() / "report.html").is_file():
            raise InputError(_("The results folder has no report yet. Run the cohort first."))
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(report)))
