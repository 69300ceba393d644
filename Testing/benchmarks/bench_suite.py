"""Installing and starting.

The demo runs in a new environment outside the checkout, installed from the last commit by its git URL, without PyTorch.
Start-up is the time to import the six module files in the tests' stand-in for the desktop, with numpy and VTK loaded,
as in Slicer.

In view during tuning: the sample.
"""

import os
import subprocess
import sys
import tempfile

from harness import MODULES, ROOT, Figure, timed


def figures():
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory() as folder:

        def run(*command):
            subprocess.run(command, cwd=folder, env=clean, check=True, capture_output=True)

        run(sys.executable, "-m", "venv", "env")
        run("env/bin/pip", "install", f"git+{ROOT.as_uri()}")
        seconds = timed(lambda: run("env/bin/cardiac-ep", "demo", "--out", "demo"))[1]
        yield Figure("`cardiac-ep demo`, the first time", f"{seconds:.0f} s", "90 s", seconds <= 90)
        seconds = timed(lambda: run("env/bin/cardiac-ep", "--help"), 5)[1]
        yield Figure("`cardiac-ep --help`", f"{seconds:.2f} s", "0.3 s", seconds <= 0.3)
    code = f"import host, numpy; from time import time; t = time(); import {', '.join(MODULES)}; print(time() - t)"
    paths = clean | {"PYTHONPATH": os.pathsep.join(str(ROOT / name) for name in [*MODULES, "Testing"])}
    seconds = min(float(subprocess.check_output([sys.executable, "-c", code], env=paths)) for _ in range(3))
    yield Figure("Added to Slicer's start-up", f"{seconds:.2f} s", "0.2 s", seconds <= 0.2)
