"""Running a panel's jobs: progress, cancelling and errors."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _

from CardiacEPCore.errors import Cancelled, InputError
from CardiacEPCore.progress import Progress, attending
from CardiacEPCore.scene.host import views_paused

if TYPE_CHECKING:
    from CardiacEPCore.runtime.processes import Child

_STEPS = 1000
_QUIET_S = 0.4
_REDRAW_S = 0.03
_POLL_MS = 200
_PULSE_MS = 100

_at_work = 0
_loop_ran_at = 0.0


def _note_loop() -> None:
    global _loop_ran_at
    _loop_ran_at = time.monotonic()


@cache
def _pulse() -> Any:
    """Return a timer that tells how long the window has stood still, over however many steps of one click."""
    timer = qt.QTimer()
    timer.connect("timeout()", _note_loop)
    return timer


@contextmanager
def working() -> Iterator[None]:
    """Mark a stretch in which the scene may be half changed, although dialogs and progress run Qt's event loop."""
    global _at_work
    if not _at_work:
        _note_loop()
        _pulse().start(_PULSE_MS)
    _at_work += 1
    try:
        with views_paused():
            yield
    finally:
        _at_work -= 1
        if not _at_work:
            _pulse().stop()


def is_busy() -> bool:
    """Whether a timer or a click has come in the middle of a job, or of Slicer's loading or closing a scene."""
    return bool(_at_work or slicer.mrmlScene.IsBatchProcessing())


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show a failure as one message. Cancelling is no failure."""
    with working():
        try:
            yield
        except Cancelled:
            pass
        except (InputError, OSError) as error:
            # Qt would take a name with angle brackets for rich text.
            slicer.util.errorDisplay(str(error), textFormat=qt.Qt.PlainText)
        except Exception as error:
            logging.exception("CardiacEPSuite failed")
            text = _("An unexpected error stopped the job; the application log has the details.")
            slicer.util.errorDisplay(f"{text}\n\n{error!r}", textFormat=qt.Qt.PlainText)


def single_shot(action: Callable[[], object]) -> Any:
    """Return a timer that calls `action` once for each start."""
    timer = qt.QTimer()
    # To PythonQt, `singleShot` is the static method and not the property.
    timer.setSingleShot(True)
    timer.connect("timeout()", action)
    return timer


def _dialog(title: str, *, modal: bool) -> Any:
    modality = qt.Qt.ApplicationModal if modal else qt.Qt.NonModal
    dialog = qt.QProgressDialog(slicer.util.mainWindow())
    dialog.windowTitle, dialog.windowModality, dialog.maximum = title, modality, _STEPS
    dialog.autoClose = dialog.autoReset = False
    dialog.minimumWidth = 360
    dialog.show()
    return dialog


def _report(dialog: Any, fraction: float, stage: str) -> None:
    dialog.labelText, dialog.value = stage, int(_STEPS * min(max(fraction, 0), 1))


def _dismiss(dialog: Any) -> None:
    dialog.hide()
    dialog.deleteLater()


class _Waiting:
    """A modal dialog that appears once the window has stood still for a moment, and then runs Qt's event loop."""

    open = 0
    """How many there are. One serves all the waiting within it."""

    def __init__(self, title: str, *, cancellable: bool) -> None:
        self._title, self._cancellable, self._cancelled = title, cancellable, False
        self._thread, self._stage = threading.get_ident(), (0.0, "")
        self._dialog: Any = None
        self._due = 0.0

    def attend(self) -> None:
        if time.monotonic() < self._due:
            return
        if self._dialog is None:
            if time.monotonic() - _loop_ran_at < _QUIET_S:
                return
            self._dialog = _dialog(self._title, modal=True)
            if not self._cancellable:
                self._dialog.setCancelButton(None)
                self._dialog.maximum, self._dialog.labelText = 0, self._title
        if self._cancellable:
            _report(self._dialog, *self._stage)
        slicer.app.processEvents()
        self._due = time.monotonic() + _REDRAW_S
        if self._dialog.wasCanceled:
            self._cancelled = True
            # Cancel and Escape hide it, but the scene must stay out of reach until the work has stopped.
            self._dialog.show()

    def progress(self, fraction: float, stage: str) -> None:
        """A worker's thread may call this too."""
        self._stage = fraction, stage
        if threading.get_ident() == self._thread:
            self.attend()
        if self._cancelled:
            raise Cancelled

    @contextmanager
    def shown(self) -> Iterator[None]:
        _Waiting.open += 1
        try:
            with working(), attending(self.attend):
                yield
        finally:
            _Waiting.open -= 1
            if self._dialog is not None:
                _dismiss(self._dialog)


@contextmanager
def progress_dialog(title: str) -> Iterator[Progress]:
    """Yield a progress callback. Its dialog appears only if the job takes a while."""
    waiting = _Waiting(title, cancellable=True)
    with waiting.shown():
        yield waiting.progress


def busy_dialog(title: str) -> AbstractContextManager[None]:
    """The same for work that reports no progress and cannot be cancelled, such as a refresh or an export."""
    return nullcontext() if _Waiting.open else _Waiting(title, cancellable=False).shown()


class BackgroundJob:
    """Follows a child process while Slicer stays usable, and passes its value to `finished`."""

    def __init__(self, title: str, child: "Child", finished: Callable[[Any], object]) -> None:
        self._child, self._finished = child, finished
        self._dialog = _dialog(title, modal=False)
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._poll)
        self._timer.start(_POLL_MS)
        self.running = True

    def _poll(self) -> None:
        if self._dialog.wasCanceled:
            self.cancel()
        elif self._child.done() and not is_busy():
            self._stop()
            with showing_errors():
                self._finished(self._child.result())
        else:
            _report(self._dialog, *self._child.progress())

    def cancel(self) -> None:
        if self.running:
            self._stop()
            self._child.cancel()

    def _stop(self) -> None:
        self.running = False
        self._timer.stop()
        _dismiss(self._dialog)
