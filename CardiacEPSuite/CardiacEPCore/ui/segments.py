"""Choosing a segment of a segmentation, or a value of a label map, from a list."""

from typing import TYPE_CHECKING, Any

import slicer
from slicer.i18n import tr as _

if TYPE_CHECKING:
    from CardiacEPCore.ui.panel import Panel

_MOST_LABELS = 200


def _choices(node: Any) -> dict[str, str]:
    """Return the words for each segment's ID, or for each value of a label map."""
    if node is not None and node.IsA("vtkMRMLSegmentationNode"):
        segmentation = node.GetSegmentation()
        return {key: segmentation.GetSegment(key).GetName() for key in segmentation.GetSegmentIDs()}
    if node is not None and node.IsA("vtkMRMLScalarVolumeNode") and node.GetImageData():
        from CardiacEPCore.scene.loading import holds_labels, label_values

        values = label_values(node)[:_MOST_LABELS] if holds_labels(node) else []
        return {str(value): _("Label {value}").format(value=value) for value in values}
    return {}


class SegmentPicker:
    """Fills a `QComboBox` of the `.ui` file with the parts of a selector's node. It hides if there is no choice.

    The choice is kept with the scene, and reaches the panel's `changed` under the box's name.
    """

    def __init__(self, panel: "Panel", selector: Any, box: Any, label: Any = None, automatic: str = "") -> None:
        self._panel, self._selector, self._box, self._label = panel, selector, box, label
        self._automatic = automatic or _("Automatic")
        self._node: Any = None
        self._listed: dict[str, str] | None = None
        selector.connect("currentNodeChanged(vtkMRMLNode*)", lambda _node: self.update())
        self.update()
        panel.state.keep(box, before_restoring=self.update)

    def update(self) -> None:
        node = self._selector.currentNode()
        choices = _choices(node)
        if node is not self._node or choices != self._listed:
            kept = self.segment if node is self._node else None
            self._node, self._listed = node, choices
            blocked = self._box.blockSignals(True)
            self._box.clear()
            for key, words in ({"": self._automatic} | choices).items():
                self._box.addItem(words, key)
            self._box.currentIndex = max(self._box.findData(kept or ""), 0)
            self._box.blockSignals(blocked)
        for widget in filter(None, (self._box, self._label)):
            widget.visible = len(choices) > 1
        watched = [node] if node is not None and node.IsA("vtkMRMLSegmentationNode") else []
        kinds = slicer.vtkSegmentation
        events = [kinds.SegmentAdded, kinds.SegmentRemoved, kinds.SegmentModified]
        self._panel.observe(self._box.objectName, watched, events, self.update)

    @property
    def segment(self) -> str | None:
        """A segment's ID, or a label map's value as text. None leaves the choice to the logic."""
        return self._box.itemData(self._box.currentIndex) or None

    def choose(self, segment: str | int | None) -> None:
        self.update()
        self._box.currentIndex = max(self._box.findData(str(segment or "")), 0)
