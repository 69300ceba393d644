"""The panel's section for the change from this map to another."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from CardiacEPCore.errors import InputError
from CardiacEPCore.ui.finding import FindingView
from CardiacEPCore.ui.jobs import busy_dialog
from CardiacEPCore.ui.panel import Panel
from LATInterpolationLib.settings import DifferenceSettings, Settings
from LATInterpolationLib.ui.own_settings import OwnSettings


class DifferenceSection:
    def __init__(self, panel: Panel, first: Callable[[], Any]) -> None:
        self._panel = panel
        self._first = first
        ui = panel.ui
        self.settings = OwnSettings(panel, DifferenceSettings, Settings.declared(), ui.differenceForm, "difference_")
        self.finding = FindingView(panel, ui.differencePlace)
        panel.onClick(ui.subtractButton, self.subtract)
        panel.onClick(ui.differenceReportButton, self._report)
        panel.onClick(ui.differenceExportButton, self._export)

    def result(self) -> Any:
        first, found = self._first(), self._panel.logic.results("lat.difference")
        return next(
            (result for result in reversed(found) if first and result.inputs().get("first") is first.record), None
        )

    def show(self) -> None:
        from LATInterpolationLib.report.findings import difference_finding

        result = self.result()
        self._panel.ui.differenceBody.enabled = result is not None
        self.finding.show(result and difference_finding(result), result)

    def subtract(self) -> None:
        logic, first = self._panel.logic, self._first()
        if first is None:
            raise InputError(_("There is no first map. Choose its surface and points, and apply."))
        with busy_dialog(_("Difference")):
            logic.subtract(first, logic.mapOf(self._panel.ui.secondSelector.currentNode(), first), self.settings.read())

    def _report(self) -> None:
        from LATInterpolationLib.report.sections import sections

        self._panel.saveReport(_("Difference of two maps"), lambda: sections(self.result()))

    def _export(self) -> None:
        if name := qt.QFileDialog.getExistingDirectory(self._panel.parent, _("Export the difference")):
            with busy_dialog(_("Export")):
                self._panel.logic.export(self.result(), name)
