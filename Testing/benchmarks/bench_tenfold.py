"""Every everyday job, at the usual size and at ten times it.

Each pair of times is for the usual size and then for ten times it, in processor seconds on one thread, with default
settings. *The panel* is clicked in the tests' stand-in for the desktop, and its time includes the refresh afterwards,
but not the drawing of the views. *The logic* does the same from Python. Both start with the libraries imported, except
in the rows for a first visit. *The command* does all the steps above it, and also starts Python and writes its files
and the scene. *The freeze* is the panel's longest stretch without Qt's event loop, apart from Slicer's own reading and
writing of models, volumes and scenes.

| Input | The usual size |
|---|---|
| Map | 22,000 vertices; 2,000 points with time and both voltages |
| CARTO export | 10,000 vertices; 1,000 points, each with electrograms |
| LGE and CT | 320 × 320 × 120 voxels of 1 mm; ten times as many fill the same field |
| ECG | 10 s at 500 Hz |
| Cohort; registry | 150 patients with ECGs; 1,000 without |
| Patient | that LGE's fibrosis, and that map with ablation tags |

To run a part, and keep its inputs:
`python Testing/benchmarks/bench_tenfold.py map --times 10 --through panel --keep DIR`.

In view during tuning: all of these inputs, which are generated.
"""

import argparse
import contextlib
import importlib
import io
import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest
import slicer
from harness import Figure

LAT, FIBROSIS, LAAO = "LATInterpolation", "FibrosisSegmentation", "LAAOPlanner"
ECG, PREDICTOR, HOME = "ECGInverse", "AblationPredictor", "CardiacEPSuite"
FRONTS = ("panel", "logic", "command")
ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS", "VTK_SMP_MAX_THREADS")
STUDY, REGISTRY = ("repeat ablation", ["age", "AF type"]), ("recurrence", ["age", "AF type"])


def processor_s():
    """This process's time, and that of its finished children."""
    return time.process_time() + sum(os.times()[2:4])


class User:
    """What the steps of one job share, through the panel or through the logic."""

    def __init__(self, module, files, out, desktop=None):
        self.module, self.files, self.out, self.desktop = module, files, out, desktop
        self.scene, self.nodes, self.freeze_s, self._beat = slicer.mrmlScene, {}, 0.0, time.process_time()

    def beat(self):
        last, self._beat = self._beat, time.process_time()
        self.freeze_s = max(self.freeze_s, self._beat - last)

    def enter(self):
        self.panel = self.desktop and self.desktop.open(self.module)
        self.logic = self.panel.logic if self.panel else self.member("logic", self.module + "Logic")()

    def member(self, file, name):
        return pkgutil.resolve_name(f"{self.module}Lib.{file}:{name}")

    def by_slicer(self, function, *args):
        """Stand in for one of Slicer's own readers or writers."""
        self.beat()
        value = pkgutil.resolve_name(f"CardiacEPCore.scene.{function}")(*args)
        self._beat = time.process_time()
        return value

    def load(self, **files):
        readers = {"image": "load_volume", "ct": "load_volume", "landmarks": "load_markups"}
        nodes = {
            role: self.by_slicer("loading:" + readers.get(role, "load_shape"), self.scene, path)
            for role, path in files.items()
        }
        self.nodes |= nodes
        if self.panel:
            self.panel.chooseInputs(**nodes)
            self.desktop.settle()

    def click(self, button, *answers):
        self.desktop.answers[:] = answers
        self.desktop.click(getattr(self.panel.ui, button + "Button"))

    def set(self, **paths):
        for name, path in paths.items():
            getattr(self.panel.ui, name + "Path").currentPath = str(path)
        self.desktop.settle()

    def latest(self):
        return self.logic.results()[-1]

    def report(self, sections=None):
        from CardiacEPCore.report.page import write_page

        write_page(self.out / "report.html", "", sections or self.member("report.sections", "sections")(self.latest()))


@dataclass
class Job:
    title: str
    module: str
    command: Callable | None
    """Takes the inputs, and gives the command's arguments."""
    steps: dict[str, tuple[Callable, Callable]]
    """What a `User` does through the panel, and through the logic."""


def both(action):
    return action, action


def click(button, answer=""):
    return lambda u: u.click(button, u.out / answer)


def map_points(u, points):
    """Map these points on a surface of their own."""
    u.load(surface=u.files.surface)
    if u.panel:
        u.click("openPoints", points)
        u.click("apply")
    else:
        u.logic.interpolate(u.nodes["surface"], u.logic.importPoints(points, u.nodes["surface"])).summary()


def retime_in_panel(u):
    for box, value in ((u.panel.ui.pointBox, 5), (u.panel.ui.latBox, 3.0)):
        box.value = value
        u.desktop.settle()


def subtract_in_panel(u):
    u.panel.ui.analysesSection.collapsed = u.panel.ui.differenceSection.collapsed = False
    u.panel.chooseInputs(second=u.logic.results("lat.map")[0].model)
    u.click("subtract")


def study(table, outcome, clinical):
    def in_panel(u):
        u.set(cohort=getattr(u.files, table))
        u.panel.chooseColumns(outcome, clinical)
        u.click("apply")

    return in_panel, lambda u: u.logic.train(getattr(u.files, table), outcome, clinical).summary()


def row_in_panel(u):
    u.set(row=u.out / "rows.csv")
    u.panel.ui.patientEdit.text = "P1"
    u.click("row")


def open_scene(u):
    u.by_slicer("host:load_scene", u.files.patient, u.scene)
    if u.panel:
        for module in (FIBROSIS, LAT, HOME):
            u.desktop.open(module)


REPORT = {"the report": (click("report", "report.html"), User.report)}
OPEN_ECG = (lambda u: u.click("load", u.files.ecg), lambda u: u.nodes.update(ecg=u.logic.loadECG(u.files.ecg)))
JOBS = {
    "map": Job("Map with voltage", LAT, lambda f: ["lat", f.surface, f.points, "--openep", "--opencarp"], {
        "opening and mapping": both(lambda u: map_points(u, u.files.points)),
        "re-timing a point": (retime_in_panel, lambda u: u.logic.editPoint(u.latest(), 4, lat_ms=3.0)),
        **REPORT,
        "exporting": (click("export"), lambda u: u.logic.export(u.latest(), u.out)),
        "for OpenEP": (click("openep", "a.mat"), lambda u: u.logic.exportForOpenEP(u.latest(), u.out / "a.mat")),
        "for openCARP": (click("opencarp"), lambda u: u.logic.exportForOpenCARP(u.latest(), u.out)),
    }),
    "carto": Job("CARTO export", LAT, lambda f: ["lat", f.export], {
        "importing": (lambda u: u.click("openFolder", u.files.export), lambda u: u.logic.importStudy(u.files.export)),
        "mapping": (click("apply"), lambda u: u.logic.interpolate(u.latest().model, u.latest().points).summary()),
        **REPORT,
    }),
    "difference": Job("Difference", LAT, lambda f: ["lat-difference", f.surface, "--points", f.points, f.later], {
        "two maps": both(lambda u: [map_points(u, points) for points in (u.files.later, u.files.points)]),
        "subtracting": (subtract_in_panel, lambda u: u.logic.subtract(*u.logic.results("lat.map")[::-1]).summary()),
        "the report": (click("differenceReport", "report.html"), User.report),
    }),
    "fibrosis": Job("Fibrosis", FIBROSIS, lambda f: ["fibrosis", f.scan, f.cavity], {
        "opening": both(lambda u: u.load(image=u.files.scan, cavity=u.files.cavity)),
        "measuring": (click("apply"), lambda u: u.logic.segment(*u.nodes.values()).summary()),
        **REPORT,
    }),
    "laao": Job("Occlusion", LAAO, lambda f: ["laao", f.cavity, "--landmarks", f.landmarks, "--ct", f.ct], {
        "opening": both(lambda u: u.load(atrium=u.files.cavity, landmarks=u.files.landmarks, ct=u.files.ct)),
        "planning": (click("apply"), lambda u: u.logic.plan(**u.nodes).summary()),
        **REPORT,
    }),
    "ecg": Job("ECG", ECG, lambda f: ["ecg", f.ecg], {
        "opening and measuring": (OPEN_ECG[0], lambda u: u.logic.measureECG(u.logic.loadECG(u.files.ecg)).summary()),
        **REPORT,
    }),
    "atrial": Job("Atrial ECG", ECG, lambda f: ["atrial-ecg", f.ecg], {
        "opening": OPEN_ECG,
        "separating": (click("apply"), lambda u: u.logic.reconstruct(u.nodes["ecg"]).summary()),
        "the report": (REPORT["the report"][0], lambda u: u.report(
            [section for result in u.logic.results() for section in u.member("report.sections", "sections")(result)]
        )),
    }),
    "study": Job("Study", PREDICTOR, lambda f: ["train", f.cohort, "--outcome", STUDY[0], "--clinical", *STUDY[1]], {
        "training": study("cohort", *STUDY),
        **REPORT,
    }),
    "registry": Job(
        "Registry", PREDICTOR, lambda f: ["train", f.registry, "--outcome", REGISTRY[0], "--clinical", *REGISTRY[1]],
        {"training": study("registry", *REGISTRY), **REPORT},
    ),
    "predict": Job("Prediction", PREDICTOR, lambda f: ["predict", f.model, f.cohort], {
        "the cohort": (
            lambda u: (u.set(model=u.files.model, patients=u.files.cohort), u.click("predict")),
            lambda u: u.logic.predict(u.files.model, u.files.cohort).summary(),
        ),
        "the report": (click("predictionReport", "report.html"), User.report),
    }),
    "patient": Job("Patient", HOME, lambda f: ["report", f.patient], {
        "opening the scene": both(open_scene),
        "registration and gaps": (click("apply"), lambda u: u.logic.analyse()[-1].summary()),
        "the row": (row_in_panel, lambda u: u.logic.saveRow(u.out / "rows.csv", "P1")),
        "unfolding and case report": (
            click("report", "report.html"),
            lambda u: u.report(u.member("report.sections", "case_sections")(u.logic.patient)),
        ),
        "saving the scene": both(lambda u: u.by_slicer("host:save_scene", u.scene, u.out / "scene.mrb")),
    }),
}  # fmt: skip


def import_everything():
    import host  # noqa: F401

    for package in ("CardiacEPCore", *(module + "Lib" for module in (LAT, FIBROSIS, LAAO, ECG, PREDICTOR, HOME))):
        for found in pkgutil.walk_packages(importlib.import_module(package).__path__, package + "."):
            if not any(word in found.name for word in ("__main__", "unet", "network", "layers", "torch")):
                importlib.import_module(found.name)


def inputs(folder, times):
    from tenfold_inputs import Inputs

    return Inputs(folder / str(times), times)


@contextlib.contextmanager
def user_of(module, files, front):
    from CardiacEPCore.scene.host import make_scene
    from host import Desktop, qt

    with tempfile.TemporaryDirectory() as out, pytest.MonkeyPatch.context() as patch:
        patch.setattr(slicer, "mrmlScene", make_scene(), raising=False)
        user = User(module, files, Path(out), Desktop(patch, Path(out)) if front == "panel" else None)
        timer = qt.QTimer()
        timer.connect("timeout()", user.beat)
        timer.start(1)
        yield user
        if user.desktop:
            user.desktop.close()


def timed_step(user, action):
    """Return the time and the freeze."""
    user.beat()
    user.freeze_s, start = 0.0, processor_s()
    action(user)
    user.beat()
    return processor_s() - start, user.freeze_s


def measure(name, folder, times, front):
    """Return each step's time and freeze; for the command, its whole time."""
    job, files = JOBS[name], inputs(folder, times)
    if front == "command":
        with tempfile.TemporaryDirectory() as out:
            command, start = [sys.executable, "-m", "CardiacEPSuiteLib", *job.command(files)], processor_s()
            subprocess.run([*command, "--out", out], check=True, stdout=subprocess.DEVNULL)
            return processor_s() - start
    import_everything()
    with user_of(job.module, files, front) as user, contextlib.redirect_stdout(io.StringIO()):
        user.enter()
        return {step: timed_step(user, actions[FRONTS.index(front)]) for step, actions in job.steps.items()}


def write_inputs(name, folder, times):
    JOBS[name].command(inputs(folder, times))


def first_visit(module):
    with user_of(module, None, "panel") as user:
        return timed_step(user, User.enter)


def afresh(function, *args):
    """Call in a new process, so that nothing is cached."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def in_turn(seconds):
    return " → ".join(f"{value:.1f}" for value in seconds) + " s"


def job_figures(name, folder, sizes, fronts):
    job, found = JOBS[name], {front: [] for front in fronts}
    for times in sizes:
        afresh(write_inputs, name, folder, times)
        for front in fronts:
            found[front].append(afresh(measure, name, folder, times, front))
    commands = found.pop("command", None)
    for step in job.steps if found else ():
        texts = [f"{front} {in_turn(run[step][0] for run in runs)}" for front, runs in found.items()]
        freezes = [run[step][1] for run in found.get("panel", [])]
        verdict = ("freeze 1 s", max(freezes) <= 1) if freezes else ()
        yield Figure(
            f"{job.title}: {step}", "; ".join(texts + [f"freeze {in_turn(freezes)}"] * bool(freezes)), *verdict
        )
    if commands:
        verdict = ("10×", commands[1] <= 10 * commands[0]) if len(commands) == 2 else ()
        yield Figure(f"{job.title}: the command", in_turn(commands), *verdict)


def figures(names=("visits", *JOBS), sizes=(1, 10), fronts=FRONTS, keep=None):
    os.environ.update(dict.fromkeys(ONE_THREAD, "1"))
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            if name in JOBS:
                yield from job_figures(name, keep or Path(folder), sizes, fronts)
                continue
            for module in (HOME, LAT, FIBROSIS, LAAO, ECG, PREDICTOR):
                seconds, freeze_s = afresh(first_visit, module)
                measured = f"panel {seconds:.1f} s; freeze {freeze_s:.1f} s"
                yield Figure(f"First visit to {module}", measured, "freeze 1 s", freeze_s <= 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="+", choices=["visits", *JOBS])
    parser.add_argument("--times", nargs="+", type=int, default=(1, 10))
    parser.add_argument("--through", nargs="+", choices=FRONTS, default=FRONTS)
    parser.add_argument("--keep", type=Path)
    for figure in figures(*vars(parser.parse_args()).values()):
        print(f"{figure.name}: {figure.measured}", flush=True)
