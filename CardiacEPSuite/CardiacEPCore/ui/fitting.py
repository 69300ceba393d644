"""Fitting a panel into Slicer's module area."""

from typing import Any

import qt


class _FullHeight(qt.QObject):
    def eventFilter(self, widget: Any, event: Any) -> bool:
        if event.type() in (qt.QEvent.LayoutRequest, qt.QEvent.Resize):
            widget.minimumHeight = max(widget.heightForWidth(widget.width), 0)
        return False


def keep_full_height(panel: Any) -> Any:
    """Give a panel the height that its wrapped text needs, for as long as the returned object lives.

    From its second visit to a module on, Slicer keeps the height that it first measured, and squeezes new lines.
    """
    watcher = _FullHeight()
    panel.installEventFilter(watcher)
    return watcher


def fold_flat(section: Any) -> None:
    """Leave no empty strip under a closed section. A panel has up to a dozen."""
    section.collapsedHeight = 0
