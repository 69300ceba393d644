"""A thin, strict stand-in for Slicer's desktop application, over PySide6 and a real MRML scene."""

import contextlib
import importlib
import os
import re
import sys
import time
import types
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import slicer
from PySide6 import QtCore, QtUiTools, QtWidgets

from host import pythonqt, scripted, widgets
from host.module_area import ModuleArea, open_labels
from host.pythonqt import Class, unwrap, wrap

# The off-screen platform says at each resize that it has no window manager to tell.
QtCore.qInstallMessageHandler(lambda kind, context, text: "propagateSizeHints" in text or print(text, file=sys.stderr))
application = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])


def _module(name, **members):
    sys.modules[name] = module = types.ModuleType(name)
    vars(module).update(members)
    return module


qt = _module("qt", __getattr__=pythonqt.qt_member)
_module("ctk", **{name: Class(kind) for name, kind in widgets.WIDGETS.items() if name.startswith("ctk")})
_module("slicer.i18n", tr=lambda text: text, translate=lambda context, text: text)
sys.modules["slicer.ScriptedLoadableModule"] = scripted


class _Loader(QtUiTools.QUiLoader):
    def createWidget(self, class_name, parent=None, name=""):
        if class_name not in widgets.WIDGETS:
            assert class_name in self.availableWidgets(), f"the host has no {class_name}"
            return super().createWidget(class_name, parent, name)
        widget = widgets.WIDGETS[class_name](parent)
        widget.setObjectName(name)
        return widget


def load_ui(path):
    # CTK's enumeration cannot be declared in PySide.
    flags = r'<property name="(filters|options)">\s*<set>(ctkPathLineEdit::\w+\|?)+</set>\s*</property>'
    text = re.sub(flags, "", Path(path).read_text("utf-8"))
    source = QtCore.QBuffer()
    source.setData(text.encode())
    widget = _Loader().load(source)
    for child in widget.findChildren(QtWidgets.QWidget):
        unknown = [name for name in child.dynamicPropertyNames() if not bytes(name).startswith(b"_")]
        assert not unknown, f"{child.objectName()} has no property {unknown}"
    return wrap(widget)


def child_widgets(widget):
    children = unwrap(widget).findChildren(QtWidgets.QWidget)
    return types.SimpleNamespace(**{child.objectName(): wrap(child) for child in children if child.objectName()})


class Desktop:
    """Opens panels, clicks their buttons, and records what Slicer would have shown."""

    def __init__(self, monkeypatch, folder):
        self.errors, self.questions, self.selected, self.opened, self.panels = [], [], [], [], {}
        self.consent = True
        self._current = None
        self.answers = []
        """What the next file or text dialogs return."""
        self._startup, self._window, self._area = [], qt.QWidget(), ModuleArea()
        self.pauses = 0
        """While this is 0, Slicer draws its views again for nearly every change to a node."""
        # The layout manager's own logic, which adds each layout's view nodes. `render` draws them.
        self._layouts = slicer.vtkMRMLLayoutLogic()
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(slicer.mrmlScene)
        self._layouts.SetMRMLScene(slicer.mrmlScene)
        app = types.SimpleNamespace(
            processEvents=application.processEvents,
            pauseRender=lambda: setattr(self, "pauses", self.pauses + 1),
            resumeRender=lambda: setattr(self, "pauses", self.pauses - 1),
            temporaryPath=str(folder),
            launcherExecutableFilePath="",
            applicationFilePath=lambda: "",
            connect=lambda signal, slot: self._startup.append(slot),
        )
        monkeypatch.setattr(slicer, "app", app, raising=False)
        monkeypatch.setattr(slicer, "modules", types.SimpleNamespace(), raising=False)
        monkeypatch.setattr(slicer, "qSlicerFileDialog", types.SimpleNamespace(Read=0), raising=False)
        self.sample_data = []
        """The entries registered with the Sample Data module."""
        registry = types.SimpleNamespace(registerCustomSampleDataSource=lambda **entry: self.sample_data.append(entry))
        monkeypatch.setitem(sys.modules, "SampleData", types.SimpleNamespace(SampleDataLogic=registry))
        for name, kind in widgets.WIDGETS.items():
            monkeypatch.setattr(slicer, name, Class(kind), raising=False)
        for name, function in {
            "loadUI": load_ui,
            "childWidgetVariables": child_widgets,
            "errorDisplay": lambda text, **_: self.errors.append(text),
            "confirmOkCancelDisplay": lambda text, **_: self.questions.append(text) or self.consent,
            "selectModule": self._select,
            "getModuleWidget": self._widget,
            "mainWindow": lambda: self._window,
            "WaitCursor": contextlib.nullcontext,
        }.items():
            monkeypatch.setattr(slicer.util, name, function, raising=False)
        dialogs = ["getOpenFileName", "getSaveFileName", "getExistingDirectory", "getText", "getItem"]
        answering = types.SimpleNamespace(**dict.fromkeys(dialogs, lambda *_: str(self.answers.pop(0))))
        browser = types.SimpleNamespace(openUrl=lambda url: self.opened.append(url.toLocalFile()))
        for name, value in {"QFileDialog": answering, "QInputDialog": answering, "QDesktopServices": browser}.items():
            monkeypatch.setitem(vars(qt), name, value)

    def _select(self, name):
        self.selected.append(name)
        if (scripted.ROOT / name / f"{name}.py").is_file():
            self._enter(name)
        editor = slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
        if name == "SegmentEditor" and editor is not None:
            # As the editor does with a segmentation that is new to it.
            editor.SetAndObserveSourceVolumeNode(None)
            editor.SetSelectedSegmentID(editor.GetSegmentationNode().GetSegmentation().GetNthSegmentID(0))

    def module(self, name):
        """Make a module's class as Slicer does at start-up; its `parent` holds the title and help."""
        module = getattr(importlib.import_module(name), name)(types.SimpleNamespace())
        while self._startup:
            self._startup.pop()()
        return module

    def _widget(self, name):
        if name not in self.panels:
            parent = wrap(widgets.qMRMLWidget())
            parent.setLayout(qt.QVBoxLayout())
            self.panels[name] = getattr(importlib.import_module(name), name + "Widget")(parent)
            self.panels[name].setup()
        return self.panels[name]

    def _enter(self, name):
        panel = self._widget(name)
        if panel is not self._current:
            if self._current is not None:
                self._current.exit()
            self._current = panel
            self._area.hold(unwrap(panel.parent))
            panel.enter()

    def open(self, name):
        """Go to a module, as the module selector does."""
        self._enter(name)
        self.settle()
        return self.panels[name]

    def settle(self, until=lambda: True, seconds=120):
        """Run Qt's event loop until it is idle and the condition holds."""
        deadline = time.monotonic() + seconds
        while application.processEvents() or not until():
            assert time.monotonic() < deadline, "timed out"
            time.sleep(0.02)
        for _ in range(3):
            application.processEvents()
        if pythonqt.failures:
            raise pythonqt.failures.pop()

    def click(self, button, *, fails=False):
        """Click and wait for any background job. With `fails`, return the one error message shown."""
        assert button.enabled, f"{button.objectName} is disabled"
        button.click()
        self.settle(lambda: not any(panel.job and panel.job.running for panel in self.panels.values()))
        assert len(self.errors) == fails, self.errors
        return self.errors.pop() if fails else None

    def drop(self, dialog_class, *paths):
        """Drop files on a `<Module>FileDialog`, and return whether it takes them. Qt's loop has not run yet."""
        urls, accepted = [QtCore.QUrl.fromLocalFile(str(path)) for path in paths], []
        data = types.SimpleNamespace(urls=lambda: urls)
        self._dropped = dialog_class(types.SimpleNamespace(mimeData=lambda: data, acceptMimeData=accepted.append))
        self._dropped.isMimeDataAccepted()
        if accepted[-1]:
            self._dropped.dropEvent()
        return accepted[-1]

    def render(self, path=None, subject=()):
        """Draw the views as the layout has them: see `host.views.render`."""
        from host.views import render

        self.settle()
        return render(slicer.mrmlScene, path, subject)

    def height(self, panel):
        """Return the height in pixels that the open panel needs."""
        self.settle()
        widget = unwrap(panel.parent)
        return max(widget.heightForWidth(widget.width()), widget.minimumSizeHint().height())

    def squeezed(self, panel):
        """Return the texts of the open panel that have too little height to be read."""
        self.settle()
        labels = open_labels(unwrap(panel.parent))
        return [label.text() for label in labels if label.height() < label.heightForWidth(label.width())]

    def close(self):
        for panel in self.panels.values():
            panel.cleanup()
            for selector in unwrap(panel.parent).findChildren(widgets.qMRMLNodeComboBox):
                selector._release()
            panel.parent.hide()
        self.panels.clear()
        self._area.hide()
        self._current = None
        self._layouts.SetMRMLScene(None)
        self.settle()
        assert not self.errors, self.errors
        assert not self.pauses, "the views were left paused"
