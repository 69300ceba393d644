"""The panel."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import qt
from slicer.i18n import tr as _

from CardiacEPCore.errors import Cancelled, InputError
from CardiacEPCore.ui.cuts import CutsSection
from CardiacEPCore.ui.finding import FindingView
from CardiacEPCore.ui.jobs import busy_dialog, progress_dialog
from CardiacEPCore.ui.panel import Panel
from LATInterpolationLib.io.detect import EXTENSIONS
from LATInterpolationLib.settings import GOALS, DisplaySettings, Settings
from LATInterpolationLib.ui.comparison import ComparisonSection
from LATInterpolationLib.ui.difference import DifferenceSection
from LATInterpolationLib.ui.exports import ExportSection
from LATInterpolationLib.ui.points import PointsSection
from LATInterpolationLib.ui.region import RegionSection

if TYPE_CHECKING:
    from CardiacEPCore.scene.views.workspace import Workspace
    from LATInterpolationLib.scene.results import MapResult

_DISPLAY = tuple(DisplaySettings.declared())


class LATInterpolationWidget(Panel):
    SETTINGS = Settings
    PLACES: ClassVar[dict[str, str | None]] = {
        **dict.fromkeys(_DISPLAY, "displayForm"),
        **dict.fromkeys(("annotation", "qrs_end_ms", "quantities"), "signalsForm"),
        "show": "showForm",
    }

    def setup(self) -> None:
        super().setup()
        ui = self.ui
        self.points = PointsSection(self, lambda: self.result)
        # Voltage is mapped anew once a cut has come to rest.
        self.cuts = CutsSection(self, ui.cutsSection.layout(), self._findCuts, self._followCuts, restMs=400)
        self.finding = FindingView(self, ui.findingPlace)
        self.region = RegionSection(self, lambda: self.result)
        self.difference = DifferenceSection(self, lambda: self.result)
        self.comparison = ComparisonSection(self, self.inputs, lambda: self.latest("lat.comparison"))
        self.exports = ExportSection(self, lambda: self.result)
        # What the views show follows the section that is open.
        for section in (ui.cutsSection, ui.analysesSection, ui.differenceSection, ui.comparisonSection):
            section.connect("contentsCollapsed(bool)", lambda _collapsed: self.refreshLater())
        ui.goalBox.addItems([_("to shrink the uncertainty"), _("to find the earliest site")])
        self.state.keep(ui.goalBox)
        for button, action in (
            (ui.sampleButton, self._loadSample),
            (ui.openFileButton, self._openFile),
            (ui.openFolderButton, self._openFolder),
            (ui.openPointsButton, self._openPoints),
            (ui.openSignalsButton, self._openSignals),
            (ui.applyButton, self._apply),
            (ui.suggestButton, self._suggest),
            (ui.movieButton, self._toggleMovie),
            (ui.exportButton, self._export),
            (ui.reportButton, self._report),
        ):
            self.onClick(button, action)

    def inputs(self) -> tuple[Any, Any]:
        return self.ui.surfaceSelector.currentNode(), self.ui.pointsSelector.currentNode()

    def latest(self, kind: str) -> Any:
        """Return the last result of a kind on the chosen surface, or on one that has been deleted."""
        chosen = self.ui.surfaceSelector.currentNode()
        mine = [result for result in self.logic.results(kind) if result.inputs().get("surface") in (chosen, None)]
        return mine[-1] if mine else None

    @property
    def result(self) -> "MapResult | None":
        result = self.latest("lat.map")
        return result if result is not None and "map" in result.outputs() else None

    def refresh(self) -> None:
        from LATInterpolationLib.report.findings import map_finding

        ui, result = self.ui, self.result
        for body in (ui.resultsBody, ui.displayBody, ui.pointsBody, ui.exportBody):
            body.enabled = result is not None
        outputs = result.outputs() if result else {}
        self.finding.show(map_finding(result) if result else None, result)
        ui.movieButton.text = _("Back to the map") if "browser" in outputs else _("Propagation movie")
        for player in (ui.playWidget, ui.seekWidget):
            player.setMRMLSequenceBrowserNode(outputs.get("browser"))
            player.visible = "browser" in outputs
        self.cuts.show(result)
        self.points.show(result)
        for section in (self.region, self.difference, self.comparison):
            section.show()

    def _opened(self) -> Any:
        """Return the result of the section that is open under "Measure and compare", if it has one."""
        ui = self.ui
        sections = ((ui.differenceSection, self.difference), (ui.comparisonSection, self.comparison))
        found = (section.result() for box, section in sections if not (box.collapsed or ui.analysesSection.collapsed))
        return next(filter(None, found), None)

    def workspace(self) -> "Workspace | None":
        from CardiacEPCore.scene.views.workspace import Workspace

        if result := self._opened() or self.result:
            own = self.logic.workspace(result, cuts=not self.ui.cutsSection.collapsed and self.cuts.showBox.checked)
            curve = self.ui.regionSelector.currentNode()
            return replace(own, shown=[*own.shown, curve]) if own and own.shown else own
        surface, points = self.inputs()
        shapes = [surface, points if points and points.IsA("vtkMRMLDisplayableNode") else None]
        return Workspace(shown=shapes, framed=[surface]) if surface else self.logic.latestWorkspace()

    def changed(self, name: str) -> None:
        if name == "surfaceSelector":
            self.later(self._surfaceChosen)
        elif name == "regionSelector":
            self.region.show()
        elif name in _DISPLAY and (result := self.result):
            settings = self.settings()
            self.logic.setDisplay(result, **{field: getattr(settings, field) for field in _DISPLAY})
            if name == "show" and (opened := self._opened()) and opened == self.difference.result():
                self.difference.subtract()
            self.refresh()

    def _findCuts(self) -> None:
        with progress_dialog(_("Cuts")) as progress:
            self.logic.findCuts(self.result, progress)

    def _followCuts(self) -> None:
        if result := self.result:
            with progress_dialog(_("Cuts")) as progress:
                self.logic.applyCuts(result, progress=progress)
            self.refresh()

    def _surfaceChosen(self) -> None:
        """Another map's points would lie close enough to this surface to pass for its own."""
        surface, points = self.inputs()
        if (imported := self.logic.importOf(surface)) and (points is None or self.logic.importOf(points)):
            self.chooseInputs(points=imported.points)
        self.refresh()

    def openExport(self, path: Path) -> list[Any]:
        """Load every map of an export, choose the fullest, and return their nodes."""
        logic, password = self.logic, None
        from CardiacEPCore.io.archives import PasswordError

        while True:
            try:
                with progress_dialog(_("Import")) as progress:
                    maps = logic.importStudy(path, password=password, progress=progress)
                break
            except PasswordError as error:
                password = qt.QInputDialog.getText(self.parent, _("Password"), str(error), qt.QLineEdit.Password)
                if not password:
                    raise Cancelled from error
        self.chooseInputs(surface=maps[0].model, points=maps[0].points)
        return [node for imported in maps for node in imported.outputs().values()]

    def _loadSample(self) -> None:
        surface, points = self.logic.loadSample()
        self.chooseInputs(surface=surface, points=points)

    def _openFile(self) -> None:
        kinds = _("Mapping exports") + f" ({' '.join('*' + extension for extension in EXTENSIONS)})"
        if name := qt.QFileDialog.getOpenFileName(self.parent, _("Open an export"), "", kinds):
            self.openExport(Path(name))

    def _openFolder(self) -> None:
        if name := qt.QFileDialog.getExistingDirectory(self.parent, _("Open an export's folder")):
            self.openExport(Path(name))

    def _openPoints(self) -> None:
        surface = self.inputs()[0]
        if surface is None:
            raise InputError(_("A table of points is in the frame of its surface's file. Choose the surface first."))
        if name := qt.QFileDialog.getOpenFileName(self.parent, _("Open points")):
            with busy_dialog(_("Import")):
                self.chooseInputs(points=self.logic.importPoints(name, surface))

    def _openSignals(self) -> None:
        if name := qt.QFileDialog.getOpenFileName(self.parent, _("Open electrograms"), "", "NumPy (*.npz)"):
            with busy_dialog(_("Import")):
                self.logic.importElectrograms(name, self.inputs()[1])

    def _apply(self) -> None:
        with progress_dialog(_("Map")) as progress:
            result = self.logic.interpolate(*self.inputs(), self.settings(), progress)
        self.showSettings({"show": result.shown})

    def _suggest(self) -> None:
        with progress_dialog(_("Map next")) as progress:
            self.logic.suggest(self.result, GOALS[self.ui.goalBox.currentIndex], progress=progress)

    def _toggleMovie(self) -> None:
        result = self.result
        if result is not None and "browser" in result.outputs():
            self.logic.setDisplay(result)
        else:
            with progress_dialog(_("Movie")) as progress:
                self.logic.makeMovie(result, progress).SetPlaybackActive(True)

    def _export(self) -> None:
        if name := qt.QFileDialog.getExistingDirectory(self.parent, _("Export the map and its tables")):
            with busy_dialog(_("Export")):
                self.logic.export(self.result, name)

    def _report(self) -> None:
        from LATInterpolationLib.report.sections import sections

        self.saveReport(_("Activation map"), lambda: sections(self.latest("lat.map")))
