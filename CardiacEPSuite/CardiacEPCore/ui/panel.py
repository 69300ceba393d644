"""The base of every module's panel."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import qt
import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget
from vtkmodules.util.misc import calldata_type
from vtkmodules.vtkCommonCore import VTK_OBJECT

from CardiacEPCore.progress import in_worker
from CardiacEPCore.settings import BaseSettings
from CardiacEPCore.ui.controls import make_control
from CardiacEPCore.ui.fitting import fold_flat, keep_full_height
from CardiacEPCore.ui.installing import ensure_requirements, requirements_met, run_installing
from CardiacEPCore.ui.jobs import (
    BackgroundJob,
    busy_dialog,
    is_busy,
    progress_dialog,
    showing_errors,
    single_shot,
    working,
)
from CardiacEPCore.ui.state import PanelState

if TYPE_CHECKING:
    from CardiacEPCore.report.page import Picture, Section
    from CardiacEPCore.runtime.processes import Child
    from CardiacEPCore.scene.views.workspace import Workspace

_SELECTORS = ("qMRMLNodeComboBox", "qMRMLSegmentSelectorWidget")
_RESET = "Reset views"
_VIEW_BUTTONS = {
    "AP": _("Look from the front"),
    "PA": _("Look from the back"),
    "RAO": _("Right anterior oblique, 30°"),
    "LAO": _("Left anterior oblique, 45°"),
    _RESET: _("Go back to this result's own layout, camera and slices"),
}
_RETRY_MS = 50


class Panel(ScriptedLoadableModuleWidget):
    """Loads `Resources/UI/<Module>.ui`, gives it the scene, and keeps its selectors and settings there.

    The file has two empty widgets with a form layout, `settingsForm` and `advancedForm`, which get a control
    for each setting. A subclass connects its buttons in `setup`, after this one, and shows results in `refresh`.
    """

    SETTINGS: ClassVar[type[BaseSettings]] = BaseSettings
    PLACES: ClassVar[Mapping[str, str | None]] = {}
    """Settings that go in another form of the `.ui` file, by its name, or with None in no form."""

    def setup(self) -> None:
        super().setup()
        self.state = PanelState(self.moduleName, self._onChanged)
        self.job: BackgroundJob | None = None
        self._observations: dict[str, list[tuple[Any, int]]] = {}
        self._pending: dict[Callable[[], object], None] = {}
        self._timer = single_shot(self._runPending)
        self._entered = self._closed = False
        self._height = keep_full_height(self.parent)
        self.viewButtons = self._addViewButtons()
        self.installNotice = self._addInstallNotice()
        self.ui = self.loadUI(self.resourcePath(f"UI/{self.moduleName}.ui"), self.layout)
        self.controls = self._addSettings()
        scene = slicer.mrmlScene
        self.observe("scene", [scene], [scene.EndCloseEvent, scene.EndImportEvent], self._onSceneReplaced)
        self.observe("removal", [scene], [scene.NodeRemovedEvent], self._refresh)
        self._observations["chosen"] = [(scene, scene.AddObserver(scene.NodeAboutToBeRemovedEvent, self._onRemoving))]
        # The low priority puts this after the selectors, which are rebuilt as an import ends.
        self._observations["import"] = [
            (scene, scene.AddObserver(scene.StartImportEvent, lambda *_: self.state.hold())),
            (scene, scene.AddObserver(scene.EndBatchProcessEvent, lambda *_: self.state.release(), -100.0)),
        ]
        self.later(self._onSceneReplaced)

    def loadUI(self, path: str, layout: Any) -> Any:
        """Add a `.ui` file to a layout, and return its widgets by name."""
        widget = slicer.util.loadUI(path)
        layout.addWidget(widget)
        ui = slicer.util.childWidgetVariables(widget)
        for name, child in vars(ui).items():
            # Slicer's widgets have children of their own, which are not ours to manage.
            if name.endswith("Selector") and any(map(child.inherits, _SELECTORS)):
                child.setMRMLScene(slicer.mrmlScene)
                self.state.keep(child)
            elif child.inherits("QLabel") and not child.openExternalLinks:
                child.textFormat = qt.Qt.PlainText
            elif child.inherits("ctkCollapsibleButton"):
                fold_flat(child)
        return ui

    def _addViewButtons(self) -> dict[str, Any]:
        row, buttons = qt.QHBoxLayout(), {}
        for name, toolTip in _VIEW_BUTTONS.items():
            buttons[name] = button = qt.QPushButton(_(name))
            button.toolTip, button.enabled = toolTip, False
            button.connect("clicked()", partial(self._lookFrom, name))
            row.addWidget(button)
        self.layout.addLayout(row)
        return buttons

    def _addInstallNotice(self) -> Any:
        """Without its packages a panel cannot show the scene's results, and must not seem to have none."""
        button = qt.QPushButton(_("Install this module's Python packages…"))
        button.objectName = "installNotice"
        button.toolTip = _("Until then it shows no results. Asks first, and leaves the packages of Slicer itself alone")
        self.onClick(button, self._onSceneReplaced)
        self.layout.addWidget(button)
        return button

    def _addSettings(self) -> dict[str, Any]:
        controls = {}
        for name, setting in self.SETTINGS.declared().items():
            place = self.PLACES.get(name, "advancedForm" if setting.advanced else "settingsForm")
            if place is not None:
                controls[name] = make_control(setting)
                getattr(self.ui, place).layout().addRow(_(setting.label) + ":", controls[name])
                self.state.keep(controls[name])
        return controls

    @cached_property
    def logic(self) -> Any:
        ensure_requirements(self.moduleName)
        with busy_dialog(_("Loading the module")):
            module = in_worker(import_module)(f"{self.moduleName}Lib.logic")
        return getattr(module, f"{self.moduleName}Logic")()

    def settings(self) -> Any:
        """Return the settings as the controls show them."""
        declared = self.SETTINGS.declared()
        return self.SETTINGS(**{name: declared[name].parse(self.state.text(name)) for name in self.controls})

    def showSettings(self, values: Mapping[str, Any]) -> None:
        for name in self.controls.keys() & values.keys():
            self.state.set_text(name, "" if values[name] is None else str(values[name]))

    def enter(self) -> None:
        self._entered = True
        with busy_dialog(_("Updating the panel")):
            self._onSceneReplaced()
            if requirements_met(self.moduleName):
                with showing_errors():
                    self.showWorkspace(arriving=True)

    def exit(self) -> None:
        self._entered = False

    def workspace(self) -> "Workspace | None":
        """What the views show while this panel is open: the current result, or before there is one the inputs."""
        return self.logic.latestWorkspace()

    def showWorkspace(self, *, arriving: bool = False, reset: bool = False) -> None:
        """This follows each click, change and refresh by itself. `arriving` also brings back the layout."""
        from CardiacEPCore.scene.views.workspace import show

        if self._entered:
            workspace = self.workspace()
            for name, button in self.viewButtons.items():
                button.enabled = workspace is not None and bool(workspace.shown or name == _RESET)
            if workspace is not None:
                show(slicer.mrmlScene, workspace, arriving=arriving, reset=reset)

    def _lookFrom(self, view: str, *_checked: bool) -> None:
        from CardiacEPCore.scene.views.workspace import look_from

        with showing_errors():
            if view == _RESET:
                self.showWorkspace(reset=True)
            elif workspace := self.workspace():
                look_from(slicer.mrmlScene, workspace, view)

    def cleanup(self) -> None:
        self._timer.stop()
        self._closed = True
        for name in list(self._observations):
            self.observe(name, [], [], self._refresh)
        self._entered = False
        if self.job is not None:
            self.job.cancel()

    def refresh(self) -> None:
        """Show the scene's results. Called after each action and scene change, once requirements are installed."""

    def showRequirements(self, met: bool) -> None:
        self.installNotice.visible = not met

    def changed(self, name: str) -> None:
        """React to the user changing a selector or a setting."""

    def _refresh(self, *, arriving: bool = False) -> None:
        self._pending.pop(self._refresh, None)
        self.showRequirements(met := requirements_met(self.moduleName))
        if met:
            with showing_errors(), busy_dialog(_("Updating the panel")):
                self.refresh()
                self.showWorkspace(arriving=arriving)

    def refreshLater(self) -> None:
        """Refresh once when Qt is next idle, unless the end of a click has done so by then."""
        self.later(self._refresh)

    def _onChanged(self, name: str) -> None:
        if requirements_met(self.moduleName):
            with showing_errors():
                self.changed(name)
            self.later(self.showWorkspace)

    @calldata_type(VTK_OBJECT)
    def _onRemoving(self, scene: Any, event: str, node: Any) -> None:
        if not scene.IsClosing():
            for name in self.state.deselect(node):
                self.later(partial(self._onChanged, name))

    def _onSceneReplaced(self) -> None:
        self.state.restore()
        if self._entered and not self.state.has_choices() and requirements_met(self.moduleName):
            with showing_errors():
                self._chooseLatestInputs()
        self._refresh()

    def _chooseLatestInputs(self) -> None:
        """Take up a result that the command or a script made, of which the scene holds no panel state."""
        settings: dict[str, Any] = {}
        for result in reversed(self.logic.results()):
            # A later result may build on this one, and have settings of its own.
            settings = result.stored_settings | settings
            inputs = result.inputs().items()
            offered = {r: n for r, n in inputs if hasattr(self.ui, f"{r}Selector") and not n.GetHideFromEditors()}
            if offered:
                self.showSettings(settings)
                self.chooseInputs(**offered)
                return

    def later(self, action: Callable[[], object]) -> None:
        """Call once when Qt is next idle, however often asked. A section's timer may outlive the panel."""
        if not self._closed:
            self._pending[action] = None
            self._timer.start(0)

    def _runPending(self) -> None:
        if is_busy():
            self._timer.start(_RETRY_MS)
            return
        actions, self._pending = self._pending, {}
        with working():
            for action in actions:
                with showing_errors():
                    action()

    def observe(self, name: str, nodes: Iterable[Any], events: list[int], action: Callable[[], object]) -> None:
        """Call `action`, `later`, on these nodes' events, in place of what was observed under this name."""
        for node, tag in self._observations.pop(name, []):
            node.RemoveObserver(tag)
        self._observations[name] = [
            (node, node.AddObserver(event, lambda *_: self.later(action))) for node in nodes for event in events
        ]

    def onClick(self, button: Any, action: Callable[[], object]) -> None:
        """Run `action` on a click: install requirements first, show any error, and refresh afterwards."""

        def clicked() -> None:
            if is_busy():
                return
            with working():
                with showing_errors():
                    self.state.store_selectors()
                    run_installing(self.moduleName, action)
                self._refresh(arriving=button.objectName in ("applyButton", "sampleButton"))

        button.connect("clicked()", clicked)

    def runInBackground(self, title: str, child: "Child", finished: Callable[[Any], object]) -> None:
        def finish(value: Any) -> None:
            finished(value)
            self._refresh(arriving=True)

        if self.job is not None:
            self.job.cancel()
        self.job = BackgroundJob(title, child, finish)

    def chooseInputs(self, **nodes: Any) -> None:
        """Select nodes: `surface=node` sets `surfaceSelector`."""
        for name, node in nodes.items():
            getattr(self.ui, f"{name}Selector").setCurrentNode(node)

    def saveReport(self, title: str, sections: "Callable[[], list[Section]]") -> None:
        """Ask for a file, write the report there, and open it."""
        from CardiacEPCore.io.output import replacing
        from CardiacEPCore.report.page import write_page

        name = qt.QFileDialog.getSaveFileName(self.parent, _("Save the report"), "report.html", "HTML (*.html)")
        if name:
            with progress_dialog(_("Report")) as progress, replacing(Path(name)) as path:
                write_page(path, title, sections(), progress)
            qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(name))


def show_picture(label: Any, picture: "Picture | None", width: int) -> None:
    """Show one of the report's pictures in a label, where no plot view can do its job."""
    label.visible = picture is not None
    if picture is not None:
        path = Path(slicer.app.temporaryPath, "CardiacEPSuite-picture.png")
        figure = picture.draw()
        figure.savefig(path, dpi=2 * width / figure.get_figwidth())
        # QPixmap would serve its cached copy of a file with the same name.
        pixmap = qt.QPixmap.fromImage(qt.QImage(str(path)))
        path.unlink()
        pixmap.setDevicePixelRatio(2)
        label.setPixmap(pixmap)
        label.toolTip = picture.caption
