"""The panel: its inputs and results."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import qt
import slicer
from slicer.i18n import tr as _

from CardiacEPCore.errors import InputError
from CardiacEPCore.summary import Finding
from CardiacEPCore.ui.cuts import CutsSection
from CardiacEPCore.ui.finding import FindingView
from CardiacEPCore.ui.guided_segmentation import GuidedSegmentation, open_segment_editor
from CardiacEPCore.ui.installing import ensure_torch
from CardiacEPCore.ui.jobs import progress_dialog
from CardiacEPCore.ui.panel import Panel
from CardiacEPCore.ui.segments import SegmentPicker
from FibrosisSegmentationLib.settings import Settings
from FibrosisSegmentationLib.ui.comparison import ComparisonSection
from FibrosisSegmentationLib.ui.network import NetworkSection

if TYPE_CHECKING:
    from CardiacEPCore.progress import Progress
    from CardiacEPCore.scene.views.workspace import Workspace
    from FibrosisSegmentationLib.scar.corrections import State
    from FibrosisSegmentationLib.scene.results import FibrosisResult

_ARRAYS = {
    "IntensityRatio": _("Intensity ratio"),
    "Fibrosis": _("Fibrosis"),
    "Region": _("Region"),
    "Change": _("New scar"),
}
_SLIDER_STEPS = 100
_MASKS = ("cavity", "wall", "exclude")


class FibrosisSegmentationWidget(Panel):
    SETTINGS = Settings
    PLACES: ClassVar = {"threshold": "advancedForm", "label": None}

    def setup(self) -> None:
        super().setup()
        ui = self.ui
        self.guide = GuidedSegmentation(
            self,
            ui.guideSection.layout(),
            ui.imageSelector.currentNode,
            self._useCavity,
            lge=True,
            network=self._predictCavity,
        )
        self.pickers = {
            role: SegmentPicker(
                self, *(getattr(ui, role + part) for part in ("Selector", "SegmentBox", "SegmentLabel"))
            )
            for role in _MASKS
        }
        self.finding = FindingView(self, ui.findingPlace)
        self.cuts = CutsSection(self, ui.cutsSection.layout(), lambda: self.apply(keepCuts=False), self.refresh)
        self.comparison = ComparisonSection(self, lambda: self.result)
        self.network = NetworkSection(self)
        ui.arrayBox.addItems(list(_ARRAYS.values()))
        self.state.keep(ui.arrayBox)
        self.onClick(ui.sampleButton, self._loadSample)
        self.onClick(ui.dicomButton, self._loadSeries)
        self.onClick(ui.applyButton, self.apply)
        self.onClick(ui.editButton, self._edit)
        self.onClick(ui.discardButton, self._discardCorrections)
        self.onClick(ui.reportButton, self._saveReport)
        ui.thresholdSlider.connect("valueChanged(int)", lambda _value: self.later(self._moveThreshold))
        ui.cutsSection.connect("contentsCollapsed(bool)", lambda _collapsed: self.later(self.showWorkspace))
        self._show(None, None)

    @property
    def result(self) -> "FibrosisResult | None":
        """The last run on the chosen scan, or with none chosen the last of all."""
        return self.logic.latest(self.ui.imageSelector.currentNode())

    def _loadSample(self) -> None:
        image, cavity = self.logic.loadSample()
        self._useImage(image)
        self._useCavity(cavity, cavity.GetSegmentation().GetNthSegmentID(0))

    def _loadSeries(self) -> None:
        from CardiacEPCore.io.dicom import list_series

        if not (folder := qt.QFileDialog.getExistingDirectory(self.parent, _("Open a DICOM folder"))):
            return
        with progress_dialog(_("DICOM")) as progress:
            series = {f"{n}: {one.description}": one for n, one in enumerate(list_series(Path(folder), progress), 1)}
        chosen = next(iter(series))
        if len(series) > 1:
            prompt = _("Choose the LGE (of a Dixon scan, the water image):")
            chosen = qt.QInputDialog.getItem(self.parent, _("DICOM"), prompt, ["", *series], 0, False)
        if chosen:
            with progress_dialog(_("DICOM")) as progress:
                self._useImage(self.logic.loadSeries(series[chosen], progress))

    def _useImage(self, image: Any) -> None:
        self.chooseInputs(image=image, cavity=None, wall=None, exclude=None)

    def _useCavity(self, segmentation: Any, segment: str) -> None:
        self.chooseInputs(cavity=segmentation)
        self.pickers["cavity"].choose(segment)

    def _predictCavity(self, progress: "Progress") -> Any:
        if (network := self.network.path("cavity")) is None:
            return None
        ensure_torch()
        return self.logic.predictCavity(self.ui.imageSelector.currentNode(), network, progress=progress)

    def _chosen(self, role: str) -> Any:
        return getattr(self.ui, f"{role}Selector").currentNode()

    def workspace(self) -> "Workspace | None":
        from CardiacEPCore.scene.views.workspace import Workspace

        if result := self.result:
            return self.logic.workspace(result, withCuts=not self.ui.cutsSection.collapsed)
        image, cavity = self._chosen("image"), self._chosen("cavity")
        if cavity is not None and not cavity.IsA("vtkMRMLVolumeNode"):
            return Workspace(shown=[cavity], scan=image)
        return Workspace(scan=image, overlay=[cavity]) if image else None

    def apply(self, *, keepCuts: bool = True, keepCorrections: bool = True) -> None:
        with progress_dialog(_("Fibrosis")) as progress:
            result = self.logic.segment(
                self._chosen("image"),
                self._chosen("cavity"),
                self.settings(),
                progress,
                segment=self.pickers["cavity"].segment,
                wall=self._chosen("wall"),
                wallSegment=self.pickers["wall"].segment,
                exclude=self._chosen("exclude"),
                excludeSegment=self.pickers["exclude"].segment,
                baseline=self._chosen("baseline"),
                keepCuts=keepCuts,
                keepCorrections=keepCorrections,
                fibrosisNetwork=self.network.path("fibrosis"),
                clippingNetwork=self.network.path("clipping"),
            )
        if self._chosen("baseline"):
            self.ui.arrayBox.currentIndex = list(_ARRAYS).index("Change")
        self.changed("arrayBox")
        self.cuts.show(result)
        question = _(
            "The mitral valve was not found, and there is no burden without it. "
            "Add a cut where it usually is? Then drag the cut onto the annulus."
        )
        unclipped = result.settings.clipping != "none" and not result.state().is_clipped
        if unclipped and slicer.util.confirmOkCancelDisplay(question):
            self.ui.cutsSection.collapsed = False
            self.cuts.add("mitral valve")

    def _discardCorrections(self) -> None:
        if slicer.util.confirmOkCancelDisplay(_("Measure again without your corrections? That result then counts.")):
            self.apply(keepCorrections=False)

    def _edit(self) -> None:
        from FibrosisSegmentationLib.evaluation.structures import FIBROSIS

        if result := self.result:
            self.cuts.handlesBox.checked = False
            open_segment_editor(result.segmentation, result.inputs().get("image"), FIBROSIS)

    def _saveReport(self) -> None:
        from FibrosisSegmentationLib.report.sections import TITLE, sections

        if result := self.result:
            self.saveReport(TITLE, lambda: [*sections(result), *self.comparison.sections(result)])

    def _moveThreshold(self) -> None:
        if result := self.result:
            self._show(result, self.logic.setThreshold(result, self.ui.thresholdSlider.value / _SLIDER_STEPS))

    def changed(self, name: str) -> None:
        if name == "imageSelector":
            self.later(self.refresh)
        elif name == "arrayBox" and (result := self.result):
            self.logic.showArray(result, list(_ARRAYS)[self.ui.arrayBox.currentIndex])

    def refresh(self) -> None:
        result = self.result
        try:
            self._show(result, self.logic.update(result) if result else None)
        except InputError as error:
            # A dialog would come back at each change in the scene.
            self._show(None, None)
            self.finding.show(Finding("", cautions=[str(error)]))

    def _show(self, result: "FibrosisResult | None", state: "State | None") -> None:
        ui = self.ui
        ui.resultsSection.enabled = result is not None
        ui.thresholdSlider.enabled = result is not None and result.threshold is not None
        self.cuts.show(result)
        self.comparison.show(result)
        ui.discardButton.visible = state is not None and state.corrected
        if result is None or state is None:
            self.observe("segments", [], [], self.refresh)
            self.finding.show(None)
            return
        from FibrosisSegmentationLib.report.sections import finding
        from FibrosisSegmentationLib.scene.results import SEGMENT_EVENTS

        self.observe("segments", [result.segmentation], SEGMENT_EVENTS, self.refresh)
        self.finding.show(finding(result, state), result)
        blocked = ui.thresholdSlider.blockSignals(True)
        ui.thresholdSlider.value = round(_SLIDER_STEPS * (result.threshold or 0))
        ui.thresholdSlider.blockSignals(blocked)
