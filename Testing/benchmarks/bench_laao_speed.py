"""Occlusion plans: speed beside commit 2ac7e6e

`cardiac-ep laao` with default settings and each atrium's landmarks file, on one thread and without start-up. "The plan"
is the logic's call, from nodes to nodes; "the command" adds the files, the report and the scene. Only the newer code
checks the anatomy, deploys the devices, draws reformats, fluoroscopy and TEE planes, and writes an STL. Its puncture
also keeps 2.6 mm further from the fossa's rim. The older code is the folder named by `CARDIAC_EP_RELEASED`, or else is
exported with `git archive`. The two take turns in this run. In view during tuning: these atria.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from harness import DATA, MODULES, ROOT, Figure
from timed_study import export

ATRIA = ["toronto_normal", "toronto_2018016", "mmwhs_template", "atrialmtk_utah", "vidaa_P1", "vidaa_P2", "vidaa_P3"]
_SERVER = """
import contextlib, io, json, sys, time
from CardiacEPSuiteLib.cli import main
from LAAOPlannerLib import LAAOPlannerLogic

def timed(function, name):
    def call(*args, **options):
        wall, processor = time.perf_counter(), time.process_time()
        value = function(*args, **options)
        times[name] = time.perf_counter() - wall, time.process_time() - processor
        return value
    return call

times = {}
LAAOPlannerLogic.plan = timed(LAAOPlannerLogic.plan, "The plan")
for line in sys.stdin:
    with contextlib.redirect_stdout(io.StringIO()):
        assert not timed(main, "The command")(json.loads(line))
    print(json.dumps(times), flush=True)
"""


def serve(root, folder):
    environment = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    environment["PYTHONPATH"] = os.pathsep.join(str(root / module) for module in MODULES)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([sys.executable, "-c", _SERVER], text=True, env=environment, cwd=folder, **pipes)


def run(server, name, out, *options):
    atrium = DATA / "atria" / name
    words = ["laao", atrium / "left_atrium.nrrd", "--landmarks", atrium / "landmarks.mrk.json", "--out", out, *options]
    print(json.dumps(list(map(str, words))), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline()) | json.loads((out / "summary.json").read_text())


def figures():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        older = Path(os.environ.get("CARDIAC_EP_RELEASED") or export("2ac7e6e", folder / "older")).resolve()
        servers = {age: stack.enter_context(serve(root, folder)) for age, root in (("old", older), ("new", ROOT))}
        for age, server in servers.items():
            run(server, ATRIA[2], folder / age, "--catheter", "sheath", "--iterations", 0)
        turns = [[run(server, name, folder / age) for age, server in servers.items()] for name in ATRIA]
    old, new = zip(*turns, strict=True)
    for job in ("The plan", "The command"):
        for index, kind in enumerate(("wall time", "processor time")):
            then, now = (np.array([each[job][index] for each in runs]) for runs in (old, new))
            share = now.sum() / then.sum()
            spread = f"{min(now / then):.2f}–{max(now / then):.2f}"
            measured = f"{now.mean():.1f} s against {then.mean():.1f} s: {share:.2f} ({spread})"
            yield Figure(f"{job}, {kind}, mean of {len(ATRIA)}", measured, "0.50", share <= 0.5)
    then, now = (sum(each["reachable"] for each in runs) for runs in (old, new))
    yield Figure("Reachable", f"{now} against {then}", "as many", now >= then)
    for key, label, unit, worse in (
        ("tip_error_mm", "Tip error", " mm", 0.1),
        ("misalignment_deg", "Misalignment", "°", 1),
        ("clearance_mm", "Clearance", " mm", -0.1),
    ):
        then, now = (np.mean([each[key] for each in runs]) for runs in (old, new))
        target = f"at most {abs(worse):g}{unit} worse"
        yield Figure(f"{label}, mean", f"{now:.2f}{unit} against {then:.2f}{unit}", target, (now - then) / worse <= 1)
