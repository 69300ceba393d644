"""A result in a panel: one sentence, its cautions, a few figures, and the rest folded away."""

from html import escape
from typing import TYPE_CHECKING, Any

import ctk
import qt
import slicer
from slicer.i18n import tr as _
from vtkmodules.vtkCommonCore import vtkCommand

from CardiacEPCore.summary import Finding, Row
from CardiacEPCore.ui.fitting import fold_flat
from CardiacEPCore.ui.jobs import single_shot

if TYPE_CHECKING:
    from CardiacEPCore.scene.result import Result
    from CardiacEPCore.ui.panel import Panel

_MOST_CAUTIONS = 3
_REST_MS = 400
_EDITS = [
    vtkCommand.ModifiedEvent,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
    slicer.vtkMRMLModelNode.MeshModifiedEvent,
    slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent,
    slicer.vtkMRMLMarkupsNode.PointModifiedEvent,
    slicer.vtkSegmentation.SourceRepresentationModified,
]


def _label(layout: Any) -> Any:
    label = qt.QLabel()
    label.textFormat, label.wordWrap = qt.Qt.RichText, True
    label.textInteractionFlags = qt.Qt.TextSelectableByMouse
    layout.addWidget(label)
    return label


def _warnings(cautions: list[str]) -> str:
    """The colours are given in pairs, so that they can be read in the dark style too."""
    cells = "".join(f'<tr><td bgcolor="#fdf0d9" style="color: #4a2c00">⚠ {escape(text)}</td></tr>' for text in cautions)
    return cells and f'<table width="100%" cellpadding="4" cellspacing="2">{cells}</table>'


class _Figures:
    """Rows of a label and a value, with the meaning as their tooltip."""

    def __init__(self, layout: Any) -> None:
        self._grid = qt.QGridLayout()
        self._grid.setVerticalSpacing(2)
        self._grid.setColumnStretch(1, 1)
        self._labels: list[tuple[Any, Any]] = []
        layout.addLayout(self._grid)

    def show(self, rows: list[Row]) -> None:
        while len(self._labels) < len(rows):
            pair = qt.QLabel(), qt.QLabel()
            for column, label in enumerate(pair):
                label.textFormat, label.wordWrap = qt.Qt.RichText, column == 1
                label.textInteractionFlags = qt.Qt.TextSelectableByMouse
                self._grid.addWidget(label, len(self._labels), column)
            self._labels.append(pair)
        for index, (name, value) in enumerate(self._labels):
            name.visible = value.visible = index < len(rows)
            if index < len(rows):
                row = rows[index]
                name.text, value.text = escape(row.label) + "&nbsp;&nbsp;", f"<b>{escape(row.text)}</b>"
                name.toolTip = value.toolTip = f"<p>{escape(row.meaning)}</p>" if row.meaning else ""


class FindingView:
    """Fills an empty `QWidget` of the `.ui` file. `finding` is what it shows."""

    def __init__(self, panel: "Panel", place: Any) -> None:
        self._panel, self._name = panel, place.objectName
        self._timer = single_shot(lambda: panel.later(self._draw))
        layout = qt.QVBoxLayout(place) if place.layout() is None else place.layout()
        layout.setContentsMargins(0, 0, 0, 0)
        self.sentenceLabel, self.cautionsLabel = _label(layout), _label(layout)
        self._main = _Figures(layout)
        self._fold = ctk.ctkCollapsibleButton()
        fold_flat(self._fold)
        self._fold.collapsed = True
        layout.addWidget(self._fold)
        folded = qt.QVBoxLayout(self._fold)
        self._furtherLabel = _label(folded)
        self._rest = _Figures(folded)
        self.show(None)

    def show(self, finding: Finding | None, result: "Result | None" = None) -> None:
        """While the finding's `result` is out of date, that is said in place of its figures."""
        self._given, self._result = finding, result
        self._panel.observe(self._name, result.sources() if result else [], _EDITS, self._edited)
        self._draw()

    def _edited(self) -> None:
        self._timer.start(_REST_MS)

    def _draw(self) -> None:
        why = self._result is not None and self._result.scene is not None and self._result.outdated()
        self.finding = Finding("", cautions=[why]) if why else self._given
        finding = self.finding or Finding("")
        cautions = list(finding.cautions)
        first, further = cautions[:_MOST_CAUTIONS], cautions[_MOST_CAUTIONS:]
        for label, text in (
            (self.sentenceLabel, finding.sentence and f"<b>{escape(finding.sentence)}</b>"),
            (self.cautionsLabel, _warnings(first)),
            (self._furtherLabel, _warnings(further)),
        ):
            label.text, label.visible = text, bool(text)
        self._main.show(finding.main)
        self._rest.show(finding.rest)
        more = _("⚠ More cautions ({count}), and figures").format(count=len(further))
        self._fold.text = more if further else _("More figures")
        self._fold.visible = bool(further or finding.rest)

    @property
    def text(self) -> str:
        """All that it shows, as plain text."""
        return "" if self.finding is None else str(self.finding)
