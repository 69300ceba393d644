"""The panel's section for sending a map to OpenEP or openCARP, and a surface to CARTO."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from CardiacEPCore.ui.jobs import busy_dialog, progress_dialog
from CardiacEPCore.ui.panel import Panel


class ExportSection:
    """The patient's name and ID are never kept: not in the scene, and not in their boxes once the file is written."""

    def __init__(self, panel: Panel, result: Callable[[], Any]) -> None:
        self._result = result
        self.panel, self.ui = panel, panel.ui
        self.ui.cartoSelector.connect("currentNodeChanged(vtkMRMLNode*)", lambda: panel.later(self._listArrays))
        panel.onClick(self.ui.cartoButton, self._carto)
        panel.onClick(self.ui.openepButton, self._openep)
        panel.onClick(self.ui.opencarpButton, self._opencarp)

    def _openep(self) -> None:
        if name := qt.QFileDialog.getSaveFileName(self.panel.parent, _("Export for OpenEP"), "", "OpenEP (*.mat)"):
            with progress_dialog(_("Export")) as progress:
                self.panel.logic.exportForOpenEP(self._result(), name, progress)

    def _opencarp(self) -> None:
        if name := qt.QFileDialog.getExistingDirectory(self.panel.parent, _("Export for openCARP")):
            with busy_dialog(_("Export")):
                self.panel.logic.exportForOpenCARP(self._result(), name)

    def _listArrays(self) -> None:
        model, box = self.ui.cartoSelector.currentNode(), self.ui.cartoArrayBox
        box.clear()
        box.addItems([_("none"), *(self.panel.logic.scalarArrays(model) if model else [])])

    def _carto(self) -> None:
        ui = self.ui
        if name := qt.QFileDialog.getSaveFileName(self.panel.parent, _("Export for CARTO"), "", "VTK (*.vtk)"):
            array = ui.cartoArrayBox.currentText if ui.cartoArrayBox.currentIndex > 0 else None
            model = ui.cartoSelector.currentNode()
            with busy_dialog(_("Export")):
                self.panel.logic.exportForCarto(model, name, ui.patientNameEdit.text, ui.patientIDEdit.text, array)
            ui.patientNameEdit.text = ui.patientIDEdit.text = ""
