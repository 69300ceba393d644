"""Slicer's own window, driven like the stand-in's `Desktop`."""

import re
import time
from pathlib import Path

import ctk
import qt
import slicer
from PIL import Image

SIZE = (1680, 1000)
PANEL_WIDTH = 480
SLICERS_OWN = (
    # From any scene with an oblique slice.
    "invalid orientation preset name: Reformat",
    # From closing any scene with two segmentations.
    "updateAllSegmentsFromMRML",
    # From Qt on X11, when a dialog closes at once.
    "XCB error: 3 (BadWindow)",
)
"""Errors that Slicer logs without this extension too."""


class Window:
    def __init__(self, folder):
        self.folder, self.panels = folder, {}
        self._window, self._read = slicer.util.mainWindow(), 0
        self._window.showNormal()
        self._window.resize(*SIZE)
        self._window.resizeDocks([self._window.findChild(qt.QDockWidget, "PanelDockWidget")], [PANEL_WIDTH], 1)
        self._window.findChild(ctk.ctkCollapsibleButton, "DataProbeCollapsibleWidget").collapsed = True
        self.settle()
        self.at_start = self.complaints()

    def open(self, name):
        slicer.util.selectModule(name)
        self.panels[name] = slicer.util.getModuleWidget(name)
        self.settle()
        return self.panels[name]

    def settle(self, until=lambda: True, seconds=600, rest_s=0.5):
        """Run the event loop until the condition holds, and then for as long as views and panels wait to follow."""
        deadline = time.monotonic() + seconds
        while not until():
            assert time.monotonic() < deadline, "timed out"
            self.settle(rest_s=0.05)
        loop = qt.QEventLoop()
        qt.QTimer.singleShot(round(1000 * rest_s), loop.quit)
        loop.exec_()

    def press(self, button):
        assert button.visible and button.enabled, f"{button.text} cannot be clicked"
        middle = qt.QPointF(button.width / 2, min(button.height / 2, 10))
        for kind, held in ((qt.QEvent.MouseButtonPress, qt.Qt.LeftButton), (qt.QEvent.MouseButtonRelease, 0)):
            slicer.app.sendEvent(button, qt.QMouseEvent(kind, middle, qt.Qt.LeftButton, held, qt.Qt.NoModifier))

    def click(self, button):
        self.press(button)
        self.settle(lambda: not any(panel.job and panel.job.running for panel in self.panels.values()))

    def close_scene(self):
        slicer.mrmlScene.Clear()
        self.settle()

    def views_3d(self):
        """Return the render windows of the 3D views that show."""
        manager = slicer.app.layoutManager()
        widgets = map(manager.threeDWidget, range(manager.threeDViewCount))
        return [widget.threeDView().renderWindow() for widget in widgets if widget.visible]

    def data_tree(self):
        """Return the names at the top of the Data module's tree."""
        tree = self._window.findChild(slicer.qMRMLSubjectHierarchyTreeView, "SubjectHierarchyTreeView")
        model = tree.sortFilterProxyModel()
        scene = model.index(0, 0)
        return [model.index(row, 0, scene).data() for row in range(model.rowCount(scene))]

    def squeezed(self, panel):
        labels = [label for label in panel.parent.findChildren(qt.QLabel) if label.visible]
        return [label.text for label in labels if label.height < label.heightForWidth(label.width)]

    def screenshot(self, name):
        path = self.folder / f"{name}.png"
        slicer.util.forceRenderAllViews()
        self._window.grab().save(str(path))
        with Image.open(path) as picture:
            picture.convert("RGB").save(path, optimize=True)

    def complaints(self):
        """Return the warnings and errors that were logged since the last call."""
        self.settle(rest_s=0.1)
        with Path(slicer.app.errorLogModel().filePath).open("rb") as log:
            log.seek(self._read)
            lines, self._read = log.read().decode(errors="replace").splitlines(), log.tell()
        bad = (line for line in lines if re.match(r"\[(WARNING|ERROR|CRITICAL|FATAL)\].* - \s*\S", line))
        return [line for line in bad if not any(known in line for known in SLICERS_OWN)]
