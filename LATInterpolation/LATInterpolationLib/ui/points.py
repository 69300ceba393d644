"""The panel's section for choosing a point, seeing its electrogram, and editing it."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import slicer
from slicer.i18n import tr as _

from CardiacEPCore.progress import silent
from CardiacEPCore.ui.guided_segmentation import start_placing
from CardiacEPCore.ui.jobs import progress_dialog
from CardiacEPCore.ui.panel import Panel

if TYPE_CHECKING:
    from LATInterpolationLib.scene.results import MapResult


class PointsSection:
    """The number box counts from 1, and 0 is no point."""

    def __init__(self, panel: Panel, result: "Callable[[], Any]") -> None:
        self._result = result
        self.panel, self.ui = panel, panel.ui
        ui = self.ui
        self._filling = False
        self._marker: Any = None
        # In the order of `Use`.
        ui.useBox.addItems([_("switched off"), _("used unless rejected"), _("always used")])
        panel.state.keep(ui.pointBox)
        ui.pointBox.connect("valueChanged(int)", lambda: self._edited(self._select))
        ui.latBox.connect("valueChanged(double)", lambda: self._edited(self._retime))
        ui.useBox.connect("currentIndexChanged(int)", lambda: self._edited(self._setUse))
        ui.annotationSlider.connect("valueChanged(int)", self._slid)
        panel.onClick(ui.pickButton, lambda: self._click(self._pick))
        panel.onClick(ui.addButton, lambda: self._click(self._add))
        panel.onClick(ui.nextRejectedButton, self._nextRejected)
        panel.onClick(ui.restoreButton, self._restore)

    @property
    def index(self) -> int:
        return self.ui.pointBox.value - 1

    def show(self, result: "MapResult | None") -> None:
        ui, point = self.ui, result.point(self.index) if result else None
        ui.pointBody.visible = point is not None
        handle = result.outputs().get("handle") if result and point else None
        moved = [slicer.vtkMRMLMarkupsNode.PointModifiedEvent]
        self.panel.observe("handle", [handle] if handle else [], moved, self._followHandle)
        if result is None or point is None:
            return
        if result.selected != self.index:
            self.panel.later(self._select)
        self._filling = True
        try:
            ui.pointLabel.text = point.description
            ui.restoreButton.enabled = point.restorable
            ui.latBox.value = ui.latBox.minimum if point.lat_ms is None else point.lat_ms
            ui.useBox.currentIndex = int(point.use) if point.use < ui.useBox.count else 0
            self._showSignals(result, point.lat_ms)
        finally:
            self._filling = False

    def _showSignals(self, result: "MapResult", lat_ms: float | None) -> None:
        from LATInterpolationLib.scene.charts import electrogram_span

        slider, signals = self.ui.annotationSlider, self.panel.logic.electrogram(result, self.index)
        slider.visible = signals is not None
        if signals is not None:
            slider.setRange(*electrogram_span(signals, lat_ms))
            slider.value = round(lat_ms or 0)

    def _edited(self, action: Callable[[], object]) -> None:
        if not self._filling:
            self.panel.later(action)

    def _slid(self, time_ms: int) -> None:
        if not self._filling:
            self.ui.latBox.value = float(time_ms)

    def _select(self) -> None:
        if result := self._result():
            self.ui.pointBox.value = min(self.ui.pointBox.value, result.data["points"])
            self.panel.logic.select(result, self.index if self.index >= 0 else None)
            self.show(result)
            self.panel.showWorkspace()

    def _edit(self, **change: Any) -> None:
        logic, result = self.panel.logic, self._result()
        try:
            # A dialog would take the mouse away from a point or a slider that is being dragged.
            dragged = ("position" in change or self.ui.annotationSlider.sliderDown) and logic.isLive(result)
            with nullcontext(silent) if dragged else progress_dialog(_("Map")) as progress:
                logic.editPoint(result, self.index, progress=progress, **change)
        finally:
            self.panel.refresh()
            self.panel.showWorkspace()

    def _retime(self) -> None:
        self._edit(lat_ms=self.ui.latBox.value)

    def _setUse(self) -> None:
        self._edit(use=self.ui.useBox.currentIndex)

    def _restore(self) -> None:
        from LATInterpolationLib.activation.points import Use

        self._edit(use=Use.ALWAYS)

    def _followHandle(self) -> None:
        result = self._result()
        if result and result.selected == self.index and (position := self.panel.logic.draggedTo(result)) is not None:
            self._edit(position=position)

    def _nextRejected(self) -> None:
        self.ui.pointBox.value = 1 + self.panel.logic.nextRejected(self._result(), self.index)

    def _click(self, action: Callable[[Any], object]) -> None:
        """Pass the user's next click in a view to `action`."""
        self._dropMarker()
        self._marker = marker = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Click")
        marker.SetSaveWithScene(False)
        marker.CreateDefaultDisplayNodes()

        def clicked() -> None:
            position = tuple(marker.GetNthControlPointPositionWorld(0))
            self._dropMarker()
            action(position)

        self.panel.observe("click", [marker], [marker.PointPositionDefinedEvent], clicked)
        start_placing(marker)

    def _dropMarker(self) -> None:
        from CardiacEPCore.scene.host import remove_node

        if self._marker is not None:
            remove_node(self._marker)
            self._marker = None

    def _pick(self, position: Any) -> None:
        self.ui.pointBox.value = 1 + self.panel.logic.nearestPoint(self._result(), position)

    def _add(self, position: Any) -> None:
        with progress_dialog(_("Map")) as progress:
            index = self.panel.logic.addPoint(self._result(), position, self.ui.newLatBox.value, progress)
        self.ui.pointBox.value = 1 + index
        self.panel.refresh()
