"""Times `cardiac-ep train` in a process of its own, from this code or from an earlier commit's."""

import io
import json
import os
import subprocess
import sys
import tarfile

from bench_predictor import COHORT
from harness import MODULES, ROOT

from CardiacEPCore.io.table import read_table, write_table

# A small study first pays for the imports, which are start-up.
_TIMER = """
import sys, time
from CardiacEPSuiteLib.cli import main
small, cohort, *options = sys.argv[1:]
assert not main(["train", small, *options, "--folds", "3", "--heatmaps", "3"])
wall, processor = time.perf_counter(), time.process_time()
assert not main(["train", cohort, *options])
print(time.perf_counter() - wall, time.process_time() - processor)
"""


def export(commit, folder):
    archive = subprocess.check_output(["git", "archive", commit, *MODULES], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def timed_study(root, folder, cohort=COHORT, options=("--outcome", "male"), one_thread=True):
    """Return the wall and processor seconds from the files to the report, and the summary."""
    table = read_table(cohort)
    columns = {header: table.text(header)[:30] for header in table.headers}
    write_table(folder / "small.csv", columns | {"ecg": [cohort.parent / path for path in columns["ecg"]]})
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    environment |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS") * one_thread, "1")
    environment["PYTHONPATH"] = os.pathsep.join(str(root / module) for module in MODULES)
    out = folder / f"out-{root.name}"
    command = [sys.executable, "-c", _TIMER, folder / "small.csv", cohort, *options, "--out", out]
    printed = subprocess.check_output(command, text=True, env=environment, cwd=folder)
    return *map(float, printed.split()[-2:]), json.loads((out / "summary.json").read_text())
