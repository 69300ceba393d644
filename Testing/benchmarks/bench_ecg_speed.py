"""The ECG's speed, beside the first release.

The code of commit 2ac7e6e is exported with `git archive`, and each version runs in a process of its own, on one thread.
A first job on another record pays for the imports and the generated heart, which are start-up. Times are processor
time, summed over the records of a row. The newer code also measures repeatability and the P-wave indices, estimates the
high-pass filter, and makes the plot views.

*The logic* runs from the file to the result in the scene. *The command* also writes the tables, the scene and the
report with its pictures. No record was chosen for its speed.

The last row replaces the quicker forms in `ecg/quick.py` with NumPy's and SciPy's own functions.

In view during tuning: these records.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
from harness import DATA, MODULES, ROOT, Figure
from scipy import ndimage
from timed_study import export

from CardiacEPCore.ecg import analyse_ecg, quick
from CardiacEPCore.ecg.synthetic import synthetic_ecg
from CardiacEPCore.io.ecg import read_ecg, write_ecg_csv

BEFORE = "2ac7e6e"
RECORDS = {
    "sinus rhythm": ["ludb/1", "ludb/2", "ludb/4", "ludb/6", "ptbdb/s0010_re"],
    "AV dissociation": ["ludb/34"],
    "fibrillation": ["ludb/110"],
}
_TIMER = """
import contextlib, io, json, sys, tempfile, time
from CardiacEPCore.ecg import analyse_ecg
from CardiacEPCore.io.ecg import read_ecg
from CardiacEPSuiteLib.cli import main
from ECGInverseLib import ECGInverseLogic

def command(path):
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
        assert not main(["atrial-ecg", path, "--out", out])

def logic(path):
    module = ECGInverseLogic()
    module.reconstruct(module.loadECG(path))
    module.scene.Clear()

def read(path):
    analysis = analyse_ecg(read_ecg(path))
    return analysis.estimates if hasattr(analysis, "estimates") else analysis.measurements

def seconds(job, paths):
    start = time.process_time()
    for path in paths:
        globals()[job](path)
    return time.process_time() - start

first, jobs = json.loads(sys.argv[1])
command(first)
print(json.dumps([seconds(*job) for job in jobs]))
"""


def run(root, jobs):
    environment = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    environment["PYTHONPATH"] = os.pathsep.join(str(root / module) for module in MODULES)
    arguments = json.dumps([DATA / "ecg/ludb/3.hea", jobs], default=str)
    return json.loads(subprocess.check_output([sys.executable, "-c", _TIMER, arguments], env=environment, cwd=root))


def quick_forms(paths):
    def seconds():
        start = time.process_time()
        for path in paths:
            assert analyse_ecg(read_ecg(path)).estimates
        return time.process_time() - start

    def quantile(values, share, axis=-1):
        return np.quantile(values, share, axis)

    def smoothed(signals, sigma, order=0, mode="reflect", truncate=4):
        return ndimage.gaussian_filter1d(signals, sigma, order=order, mode=mode, truncate=truncate)

    ours = min(seconds(), seconds())
    with mock.patch.multiple(quick, quantile=quantile, smoothed=smoothed):
        return Figure("Reading and measuring without the quicker forms", f"{seconds() / ours - 1:.0%} longer")


def figures():
    cohort = sorted((DATA / "ecg/cohort/records").glob("*.hea"))[::5]
    with tempfile.TemporaryDirectory() as folder:
        longer = Path(folder, "long.csv")
        write_ecg_csv(longer, synthetic_ecg(duration_s=100).ecg)
        paths = {kind: [DATA / f"ecg/{name}.hea" for name in names] for kind, names in RECORDS.items()}
        jobs = {f"Atrial ECG, the {job}: {kind}": (job, paths[kind]) for job in ("logic", "command") for kind in paths}
        jobs["Atrial ECG, the command: 100 s in a table"] = "command", [longer]
        jobs[f"Reading, checking and measuring {len(cohort)} WFDB records"] = "read", cohort
        old, new = (run(root, list(jobs.values())) for root in (export(BEFORE, Path(folder)), ROOT))
    for name, before, now in zip(jobs, old, new, strict=True):
        text = f"{now:.2f} s for {before:.2f} s: {now / before:.2f}"
        yield Figure(name, text, "0.5", now <= before / 2) if name.endswith("sinus rhythm") else Figure(name, text)
    yield quick_forms(cohort)
