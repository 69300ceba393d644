"""The part of Slicer's window that holds the open module's panel."""

from PySide6 import QtWidgets

from host.widgets import ctkCollapsibleButton

SIZE = (480, 740)
"""On a full HD screen."""


class ModuleArea(QtWidgets.QScrollArea):
    def __init__(self):
        super().__init__()
        self.setWidget(QtWidgets.QWidget())
        self.setWidgetResizable(True)
        self._column, self._left_behind = QtWidgets.QVBoxLayout(self.widget()), []
        self._column.setContentsMargins(0, 0, 0, 0)
        self.resize(*SIZE)
        self.show()

    def hold(self, panel):
        """Show a panel in place of the last. Slicer never deletes that one's item, so Qt's sizes of it go stale."""
        if item := self._column.takeAt(0):
            self._left_behind.append(item)
            item.widget().hide()
        self._column.addWidget(panel, 1)
        panel.show()


def open_labels(panel):
    """Return the labels that are not hidden or folded away."""
    folded = [section for section in panel.findChildren(ctkCollapsibleButton) if section.collapsed]
    labels = (label for label in panel.findChildren(QtWidgets.QLabel) if label.isVisible())
    return [label for label in labels if not any(section.isAncestorOf(label) for section in folded)]
