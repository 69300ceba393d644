"""The bases of each module file's classes: the module, its self-test and what takes dropped files."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest
from vtkmodules.vtkCommonCore import vtkCommand

from CardiacEPCore import NOTICE
from CardiacEPCore.errors import Cancelled, InputError
from CardiacEPCore.ui.installing import ensure_requirements, run_installing
from CardiacEPCore.ui.jobs import is_busy, showing_errors, single_shot, working

HOME = "CardiacEPSuite"
_RETRY_MS = 100


def show_module(name: str) -> None:
    """Go to a module's panel, unless a script runs Slicer without its window."""
    if slicer.util.mainWindow() is not None:
        slicer.util.selectModule(name)


class SuiteModule(ScriptedLoadableModule):
    """A subclass names `ScriptedLoadableModule` as a base too: the Extension Wizard looks for that in the source."""

    TITLE: ClassVar[str]
    HELP: ClassVar[str]
    ACKNOWLEDGEMENT: ClassVar[str]

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = self.TITLE
        parent.categories = [translate("qSlicerAbstractCoreModule", "Cardiac Electrophysiology")]
        parent.dependencies = ["SampleData"] if self.moduleName == HOME else [HOME]
        parent.contributors = ["The CardiacEPSuite contributors"]
        parent.helpText = f"{self.HELP}<p><b>{_(NOTICE)}</b></p>"
        parent.acknowledgementText = self.ACKNOWLEDGEMENT


class SelfTest(ScriptedLoadableModuleTest):
    """Runs the module on its generated sample. Name the subclass `<Module>Test`, and give it a `check`."""

    def check(self, result: Any) -> None:
        """Compare the result with what the sample is known to hold."""
        raise NotImplementedError

    def runTest(self) -> None:
        if type(self) is SelfTest:
            return  # The extension's build runs every test class that a module file imports.
        name = type(self).__name__.removesuffix("Test")
        ensure_requirements(name)
        slicer.mrmlScene.Clear()
        self.check(getattr(import_module(f"{name}Lib"), f"{name}Logic")().runSample())
        self.delayDisplay(_("Test passed"))


class FileReader:
    """Loads dropped files. Name the subclass `<Module>FileReader`."""

    DESCRIPTION: ClassVar[str]
    EXTENSIONS: ClassVar[tuple[str, ...]]
    """Such as ".mesh"."""

    def __init__(self, parent: Any) -> None:
        self.parent = parent

    def recognises(self, path: Path) -> bool:
        """Look at a file with one of the extensions, cheaply and with the standard library alone."""
        raise NotImplementedError

    def read(self, path: Path) -> list[Any]:
        """Add the file to the scene, and return its nodes."""
        raise NotImplementedError

    def description(self) -> str:
        return self.DESCRIPTION

    def fileType(self) -> str:
        return type(self).__name__.removesuffix("Reader")

    def extensions(self) -> list[str]:
        return [f"{self.DESCRIPTION} ({' '.join('*' + extension for extension in self.EXTENSIONS)})"]

    def canLoadFileConfidence(self, filePath: str) -> float:
        # Slicer's own readers answer up to 0.55.
        return 0.8 if filePath.lower().endswith(self.EXTENSIONS) and self.recognises(Path(filePath)) else 0.0

    def load(self, properties: dict[str, Any]) -> bool:
        try:
            with working():
                module = type(self).__name__.removesuffix("FileReader")
                nodes = run_installing(module, partial(self.read, Path(properties["fileName"])))
                self.parent.loadedNodes = [node.GetID() for node in nodes]
        except (InputError, OSError, Cancelled) as error:
            self.parent.userMessages().AddMessage(vtkCommand.ErrorEvent, str(error) or _("Loading was cancelled."))
            return False
        return True


class DropTarget:
    """Takes dropped folders and archives, which reach no reader. Name the subclass `<Module>FileDialog`.

    Slicer gives a folder's files to its Add Data dialog, and offers to unpack a `.zip` into it.
    """

    DESCRIPTION: ClassVar[str]

    def __init__(self, parent: Any) -> None:
        self.parent = parent
        self._module = type(self).__name__.removesuffix("FileDialog")
        self._offered: list[Path] = []
        self._waiting: list[Path] = []
        self._timer = single_shot(self._readWaiting)
        parent.fileType, parent.description = f"{self._module}Drop", self.DESCRIPTION
        parent.action = slicer.qSlicerFileDialog.Read

    def recognises(self, path: Path) -> bool:
        """Look at a folder or a `.zip`, cheaply and with the standard library alone."""
        raise NotImplementedError

    def read(self, path: Path) -> list[Any]:
        raise NotImplementedError

    def isMimeDataAccepted(self) -> None:
        paths = [Path(name) for url in self.parent.mimeData().urls() if (name := url.toLocalFile())]
        packed = [path for path in paths if path.is_dir() or path.suffix.lower() == ".zip"]
        self._offered = list(filter(self.recognises, packed))
        self.parent.acceptMimeData(bool(self._offered))

    def dropEvent(self) -> None:
        # The program that the files came from is frozen until this returns.
        self._waiting += self._offered
        self._timer.start(0)

    def _readWaiting(self) -> None:
        if is_busy():
            self._timer.start(_RETRY_MS)
            return
        while self._waiting:
            with showing_errors():
                run_installing(self._module, partial(self.read, self._waiting.pop(0)))
