"""Child processes. Panels poll them, since Python threads stall while Qt's event loop idles."""

import atexit
import gc
import logging
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from CardiacEPCore.errors import Cancelled, InputError
from CardiacEPCore.progress import Progress, silent
from CardiacEPCore.runtime.scratch import scratch

PACKAGES = (
    "CardiacEPSuiteLib",
    "LATInterpolationLib",
    "FibrosisSegmentationLib",
    "LAAOPlannerLib",
    "ECGInverseLib",
    "AblationPredictorLib",
)
_FOLDER_VARIABLE = "CARDIAC_EP_JOB"
_SERVE = "from CardiacEPCore.runtime.processes import serve; serve()"
# After an error Slicer would go on running, with no window to close.
_SERVE_IN_SLICER = f"import slicer\ntry:\n    {_SERVE}\nfinally:\n    slicer.util.exit()\n"
_UNSEEN = ("--no-splash", "--no-main-window", "--ignore-slicerrc", "--disable-cli-modules")
_THREAD_VARIABLES = (
    *(f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL")),
    *("VECLIB_MAXIMUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS", "VTK_SMP_MAX_THREADS"),
)
_POLL_S = 0.05
_GRACE_S = 0.5


def module_folders() -> list[str]:
    origins = [spec.origin for spec in map(find_spec, PACKAGES) if spec and spec.origin]
    return list(dict.fromkeys(str(Path(origin).parents[1]) for origin in origins))


class Child:
    """Runs `function(*args, progress=...)` in a process of its own.

    Function, arguments and result are pickled through a private temporary folder. The process is
    `sys.executable`, which on the desktop has no scene: where one is needed, pass Slicer's `launcher`.
    """

    def __init__(
        self, function: Callable[..., Any], *args: Any, launcher: str | None = None, one_thread: bool = False
    ) -> None:
        self._temporary = ExitStack()
        self._folder = self._temporary.enter_context(scratch(Path(tempfile.gettempdir()), private=True))
        weakref.finalize(self, self._temporary.close)
        (self._folder / "job").write_bytes(pickle.dumps((function, args)))
        (self._folder / "progress").write_text("0 Starting\n", encoding="utf-8")
        (self._folder / "wanted").write_text(str(os.getpid()))
        paths = module_folders()
        command = [sys.executable, "-c", _SERVE]
        if launcher:
            script = self._folder / "serve_job.py"
            script.write_text(_SERVE_IN_SLICER, encoding="utf-8")
            command = [launcher, *_UNSEEN, "--python-script", str(script), "--additional-module-paths", *paths]
        search_path = os.pathsep.join(filter(None, [*paths, os.environ.get("PYTHONPATH")]))
        threads = dict.fromkeys(_THREAD_VARIABLES if one_thread else (), "1")
        with (self._folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | threads | {"PYTHONPATH": search_path, _FOLDER_VARIABLE: str(self._folder)},
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def done(self) -> bool:
        return self._process.poll() is not None

    def progress(self) -> tuple[float, str]:
        # The last line may be half written.
        line = (self._folder / "progress").read_bytes().split(b"\n")[-2].decode()
        fraction, _, stage = line.partition(" ")
        return float(fraction), stage.strip()

    def cancel(self) -> None:
        # Killing a launcher leaves the process behind it running, so that one watches this file.
        (self._folder / "wanted").unlink(missing_ok=True)
        try:
            self._process.wait(_GRACE_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def result(self, progress: Progress = silent) -> Any:
        """Wait for the function's value, or raise what it raised."""
        try:
            while not self.done():
                progress(*self.progress())
                time.sleep(_POLL_S)
        except BaseException:
            self.cancel()
            raise
        with self._temporary:
            if not (self._folder / "wanted").exists():
                raise Cancelled
            if not (self._folder / "result").exists():
                log = (self._folder / "log").read_text(encoding="utf-8", errors="replace")
                raise RuntimeError(f"The job stopped with status {self._process.returncode}.\n{log[-3000:]}")
            value = pickle.loads((self._folder / "result").read_bytes())
            if errors := (self._folder / "errors").read_text(encoding="utf-8"):
                logging.error("%s", errors.rstrip())
        if isinstance(value, InputError | OSError):
            raise value
        return value


def collect_garbage_seldom() -> None:
    """For a process of our own. Searching the libraries' objects, as they load and at exit, is wasted time."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def serve() -> None:
    """Do the job, in the child."""
    import psutil  # The command's --help imports this file.

    collect_garbage_seldom()
    folder = Path(os.environ[_FOLDER_VARIABLE])
    last, parent = (0.0, ""), int((folder / "wanted").read_text())

    # The parent logs these again: this process's own log goes with the folder.
    errors = logging.FileHandler(folder / "errors", encoding="utf-8")
    errors.setLevel(logging.ERROR)
    logging.getLogger().addHandler(errors)

    def progress(fraction: float, stage: str) -> None:
        nonlocal last
        if not psutil.pid_exists(parent):
            # It was killed, and nobody else will remove the job.
            shutil.rmtree(folder, ignore_errors=True)
        if not (folder / "wanted").exists():
            raise Cancelled
        if (round(fraction, 3), stage) != last:
            last = (round(fraction, 3), stage)
            with (folder / "progress").open("a", encoding="utf-8") as file:
                file.write(f"{last[0]} {' '.join(stage.split())}\n")

    try:
        function, args = pickle.loads((folder / "job").read_bytes())
        value = function(*args, progress=progress)
    except (InputError, OSError) as error:
        value = error
    except Exception:
        traceback.print_exc()
        return
    (folder / "partial").write_bytes(pickle.dumps(value))
    (folder / "partial").replace(folder / "result")
