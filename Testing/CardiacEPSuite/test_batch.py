"""Running a cohort: from the command and the panel, on a cluster, and after a kill or a correction."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import zipfile
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from scipy import ndimage

from CardiacEPCore import sample
from CardiacEPCore.ecg.synthetic import synthetic_ecg
from CardiacEPCore.errors import Cancelled, InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.io.ecg import read_ecg, write_ecg_csv
from CardiacEPCore.io.surfaces import write_surface
from CardiacEPCore.io.table import read_table
from CardiacEPCore.io.volumes import write_volume
from CardiacEPCore.progress import silent
from CardiacEPCore.scene.ecg import ECGLogic
from CardiacEPCore.scene.host import load_scene, save_scene
from CardiacEPCore.scene.masks import set_segments
from CardiacEPCore.scene.writing import set_volume
from CardiacEPSuiteLib import CardiacEPSuiteLogic
from CardiacEPSuiteLib.batch import analysis, contact_sheet, schedule
from CardiacEPSuiteLib.batch.manifest import read_manifest
from CardiacEPSuiteLib.commands import BatchSettings
from CardiacEPSuiteLib.scene.subjects import choose_subject, subjects
from FibrosisSegmentationLib.evaluation.structures import FIBROSIS, WALL
from FibrosisSegmentationLib.synthetic import synthetic_lge
from LATInterpolationLib import synthetic as lat_sample


@pytest.fixture
def manifest(tmp_path):
    for rate in (60, 80):
        write_ecg_csv(tmp_path / f"{rate}.csv", synthetic_ecg(heart_rate_bpm=rate).ecg)

    def write(*lines):
        (tmp_path / "cases.csv").write_text("\n".join(lines))
        return tmp_path / "cases.csv"

    return write


@pytest.fixture
def in_this_process(monkeypatch, scene):
    """Spare each run the seconds that a new process takes to import the five modules."""

    def child(function, *args, **_):
        return SimpleNamespace(result=lambda progress: function(*args, progress=progress))

    monkeypatch.setattr(schedule, "Child", child)


def cohort(out):
    table = read_table(out / "cohort.csv")
    return {row[0]: dict(zip(table.headers, row, strict=True)) for row in table.rows}


def content(path):
    if path.suffix != ".mrb":
        return path.read_bytes()
    with zipfile.ZipFile(path) as bundle:
        return b"".join(name.encode() + bundle.read(name) for name in bundle.namelist())


def rate(row, prefix=""):
    return next(round(float(v)) for key, v in row.items() if key.startswith(prefix + "ecg.") and "heart_rate" in key)


@pytest.mark.usefixtures("in_this_process")
def test_only_what_changed_is_computed_again(manifest, cardiac_ep, tmp_path):
    (tmp_path / "bad.csv").write_text("no ECG")
    rows = ["case,ecg,ecg_after,recurrence", "=A,60.csv,80.csv,yes", "B,bad.csv,,no"]
    out, path = tmp_path / "out", manifest(*rows)
    summary = cardiac_ep("batch", path, "--jobs", 1)
    assert (summary["done"], summary["failed_cases"]) == (1, ["B"])
    first, second = cohort(out).values()
    assert (rate(first), rate(first, "after_"), first["recurrence"]) == (60, 80, "yes")
    assert read_ecg(out / first["ecg"]).lead("II") == pytest.approx(read_ecg(tmp_path / "60.csv").lead("II"), abs=1e-3)
    assert (second["status"], second["p_ms"]) == ("failed", "")
    assert "B ecg" in second["notes"] and "bad" not in second["notes"]
    assert "\n'=A," in (out / "cohort.csv").read_text()
    sheet = (out / "contact-sheet-1.png").read_bytes()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(contact_sheet, "_draw", lambda _: pytest.fail("An unchanged page was drawn again."))
        assert cardiac_ep("batch", path, "--jobs", 1)["computed_in_this_run"] == 0
    assert (out / "contact-sheet-1.png").read_bytes() == sheet

    (tmp_path / "bad.csv").write_bytes((tmp_path / "80.csv").read_bytes())
    assert cardiac_ep("batch", path, "--jobs", 1)["computed_in_this_run"] == 1
    assert cohort(out)["=A"].items() >= first.items() and rate(cohort(out)["B"]) == 80
    assert (out / "contact-sheet-1.png").read_bytes() != sheet
    assert not any(cell for key, cell in cohort(out)["B"].items() if key.startswith("after_"))
    assert not load_scene(out / "B" / "scene.mrb").GetFirstNodeByName("60")


@pytest.mark.usefixtures("in_this_process")
def test_a_correction_updates_the_table_and_outlives_a_changed_setting(manifest, cardiac_ep, tmp_path):
    scan, out = synthetic_lge(spacing_mm=1.5), tmp_path / "out"
    for name, volume in {"lge": scan.image, "cavity": scan.cavity, "scar": scan.scar}.items():
        write_volume(tmp_path / f"{name}.nrrd", volume)

    def run(threshold):
        path = manifest("case,lge,cavity,reference,threshold", f"A,lge.nrrd,cavity.nrrd,scar.nrrd,{threshold}")
        return cardiac_ep("batch", path, "--jobs", 1)["computed_in_this_run"], cohort(out)["A"]

    _, row = run(1.2)
    assert float(row["fibrosis_burden_percent"]) == pytest.approx(scan.burden_percent, abs=6)
    assert float(row["fibrosis.dice"]) > 0.5

    scene, saved = load_scene(out / "A" / "scene.mrb"), out / "A" / "scene.mrb"
    [result] = CardiacEPSuiteLogic(scene).patient.scans()
    set_segments(result.segmentation, result.segments() | {FIBROSIS: result.segments()[WALL]})
    saved.unlink()
    save_scene(scene, saved)
    corrected = saved.read_bytes()
    _, row = run(1.2)
    assert (row["status"], float(row["fibrosis_burden_percent"])) == ("corrected", 100)
    assert "fibrosis.dice" not in row and float(row["fibrosis_common_burden_percent"]) == 100
    assert [path.parts[-3] for path in out.rglob("fibrosis.nrrd")] == ["uncorrected"]
    assert run(1.2) == (0, row)

    _, outdated = run(1.3)
    assert outdated["status"] == "corrections outdated"
    assert float(outdated["fibrosis_burden_percent"]) < 50
    assert run(1.2) == (0, row)
    assert saved.read_bytes() == corrected


@pytest.mark.usefixtures("in_this_process")
def test_all_scans_are_also_compared_at_one_threshold(manifest, cardiac_ep, tmp_path):
    scan = synthetic_lge(spacing_mm=1.5)
    write_volume(tmp_path / "lge.nrrd", scan.image)
    write_volume(tmp_path / "cavity.nrrd", scan.cavity)
    path = manifest(
        "case,lge,cavity,threshold,phase", "A,lge.nrrd,cavity.nrrd,1.05,", "B,lge.nrrd,cavity.nrrd,1.3,after"
    )
    ends = ["burden_percent", "burden_low_percent", "burden_high_percent"]

    def figures(case, stem):
        return [float(cohort(tmp_path / "out")[case][stem + end]) for end in ends]

    summary = cardiac_ep("batch", path, "--jobs", 1)
    low, high = figures("A", "fibrosis.burden."), figures("B", "after_fibrosis.burden.")
    assert summary["fibrosis_common_threshold"] == 1.3 and low[0] > high[0] + 2
    assert figures("A", "fibrosis_common_") == pytest.approx(high, abs=0.01)
    assert ["1.05 to 1.30" in warning for warning in summary["warnings"]] == [True]

    summary = cardiac_ep("batch", path, "--jobs", 1, "--common-threshold", 1.05)
    assert summary["computed_in_this_run"] == 0 and "noise may count" in summary["warnings"][1]
    assert figures("B", "after_fibrosis_common_") == pytest.approx(low, abs=0.01)


@pytest.mark.usefixtures("in_this_process")
def test_a_map_is_joined_to_an_imaged_atrium(manifest, cardiac_ep, tmp_path):
    surface = sample.surface(2.5)
    write_surface(tmp_path / "map.vtp", surface, {"Bipolar": lat_sample.bipolar_mv(surface.vertices)})
    write_surface(tmp_path / "Zzyzx.vtp", Surface(surface.vertices + np.array([4, 0, 0]), surface.faces))
    cardiac_ep("batch", manifest("case,surface,imaged atrium", "A,map.vtp,Zzyzx.vtp"), "--jobs", 1)
    row = cohort(tmp_path / "out")["A"]
    assert float(row["suite.registration.residual_mm"]) < 0.5
    assert not any(b"Zzyzx" in content(path) for path in (tmp_path / "out").rglob("*") if path.is_file())


@pytest.mark.usefixtures("in_this_process")
def test_a_corrected_cavity_is_analysed_again(manifest, cardiac_ep, tmp_path):
    scan, saved = synthetic_lge(spacing_mm=1.5), tmp_path / "out" / "A" / "corrected.mrb"
    smaller = scan.cavity.like(ndimage.binary_erosion(scan.cavity.array).astype("uint8"))
    for name, volume in {"Zzyzx": scan.image, "Zzyzx cavity": scan.cavity, "smaller": smaller}.items():
        write_volume(tmp_path / f"{name}.nrrd", volume)
    rows = ["case,lge,cavity", "A,Zzyzx.nrrd,Zzyzx cavity.nrrd", "B,Zzyzx.nrrd,smaller.nrrd"]
    cardiac_ep("batch", manifest(*rows), "--jobs", 1)
    assert not any(b"Zzyzx" in content(path) for path in (tmp_path / "out").rglob("*") if path.is_file())

    scene = load_scene(saved.with_name("scene.mrb"))
    set_volume(scene.GetFirstNodeByName("A cavity"), smaller)
    with pytest.raises(InputError, match="out of date: A cavity changed"):
        CardiacEPSuiteLogic(scene).patientRow()
    save_scene(scene, saved)
    cardiac_ep("batch", manifest(*rows), "--jobs", 1)
    first, second = cohort(tmp_path / "out").values()
    assert (first["status"], first["atrial_volume_ml"]) == ("corrected", second["atrial_volume_ml"])
    assert float(first["fibrosis_burden_percent"]) == pytest.approx(float(second["fibrosis_burden_percent"]), abs=0.5)


@pytest.mark.usefixtures("in_this_process")
def test_a_scene_counts_for_its_own_case_alone_under_any_code(manifest, cardiac_ep, tmp_path):
    out = tmp_path / "out"

    def run(*rows):
        cardiac_ep("batch", manifest("case,ecg", *rows), "--jobs", 1)
        return {code: row["status"] for code, row in cohort(out).items()}

    run("A,60.csv", "B,80.csv")
    for code in "AB":
        shutil.copyfile(out / "A" / "scene.mrb", out / code / "mine.mrb")
    assert run("A,60.csv", "B,80.csv") == {"A": "corrected", "B": "failed"}
    assert "not made from this case's files" in cohort(out)["B"]["notes"]
    assert not (out / "B" / "report.html").exists() and (out / "B" / "earlier" / "report.html").exists()

    # A scene from the command has no mark, and is known by its recording.
    for name, status in (("60.csv", "failed"), ("80.csv", "corrected")):
        cardiac_ep("ecg", tmp_path / name, out=tmp_path / "alone")
        shutil.copyfile(tmp_path / "alone" / "scene.mrb", out / "B" / "mine.mrb")
        assert run("A,60.csv", "B,80.csv")["B"] == status
    assert run("C,60.csv", "B,80.csv") == {"C": "corrected", "B": "corrected"}
    assert rate(cohort(out)["C"]) == 60 and not (out / "A").exists()


@pytest.mark.usefixtures("in_this_process")
def test_two_patients_in_one_scene_never_share_a_row(manifest, cardiac_ep, tmp_path):
    cardiac_ep("batch", manifest("case,ecg", "A,60.csv", "B,80.csv"), "--jobs", 1)
    scene = load_scene(tmp_path / "out" / "A" / "scene.mrb")
    assert scene.ReadFromMRB(str(tmp_path / "out" / "B" / "scene.mrb"), False)
    logic = CardiacEPSuiteLogic(scene)
    with pytest.raises(InputError, match="several patients"):
        logic.patientRow()
    for subject, expected in zip(subjects(scene), (60, 80), strict=True):
        choose_subject(scene, subject)
        assert rate(logic.figures()) == expected and logic.patientRow()["p_ms"]
    ecgs = ECGLogic(scene)
    ecgs.measureECG(ecgs.loadECG(tmp_path / "60.csv"))
    with pytest.raises(InputError, match="drag under the right one"):
        logic.patientRow()


def test_a_killed_run_leaves_no_process_and_resumes(manifest, cardiac_ep, tmp_path, request):
    out, path = tmp_path / "out", manifest("case,ecg", "A,60.csv", "B,80.csv")
    command = [sys.executable, "-m", "CardiacEPSuiteLib", "batch", path, "--out", out, "--jobs", "1"]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}) as run:
        while not (out / "B").exists():
            assert run.poll() is None
            time.sleep(0.02)
        children = psutil.Process(run.pid).children()
        run.kill()
    while any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children):
        time.sleep(0.05)
    assert not (out / "B" / "summary.json").exists()
    request.getfixturevalue("in_this_process")
    assert cardiac_ep("batch", path, "--jobs", 1)["computed_in_this_run"] == 1
    assert [rate(row) for row in cohort(out).values()] == [60, 80]
    assert not list(tmp_path.rglob(".writing-*"))


def test_cancelling_stops_every_case(manifest, tmp_path):
    cases, before = read_manifest(manifest("ecg", *["60.csv"] * 5)).cases, set(psutil.Process().children())

    def cancel_when_two_run(fraction, stage):
        if len(set(psutil.Process().children()) - before) >= 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        schedule.run_cases(cases, tmp_path / "out", BatchSettings(jobs=2), cancel_when_two_run)
    assert set(psutil.Process().children()) <= before
    assert not list(tmp_path.rglob("summary.json"))


@pytest.mark.usefixtures("in_this_process")
def test_a_bug_or_a_crash_is_one_cases_failure(manifest, tmp_path, monkeypatch, caplog):
    faults, inline = {"bug": KeyError(str(tmp_path)), "crash": SystemExit()}, schedule.Child

    def analyse(case, *_):
        if case.name in faults:
            raise faults[case.name]

    def child(*args, **options):
        def result(progress):
            try:
                inline(*args, **options).result(progress)
            except SystemExit:
                raise RuntimeError("The job stopped with status -11.") from None

        return SimpleNamespace(result=result)

    monkeypatch.setattr(analysis, "analyse", analyse)
    monkeypatch.setattr(schedule, "Child", child)
    cases = read_manifest(manifest("case,ecg", "bug,60.csv", "crash,60.csv", "good,60.csv")).cases
    bug, crash, good = schedule.run_cases(cases, tmp_path, BatchSettings(jobs=1), silent)
    assert ("KeyError" in bug.problem, str(tmp_path) in bug.problem, str(tmp_path) in caplog.text) == (
        True,
        False,
        True,
    )
    assert ("crashed" in crash.problem, good.problem, good.computed) == (True, "", True)


def test_on_a_local_dask_cluster(manifest, cardiac_ep, tmp_path):
    distributed = pytest.importorskip("distributed")
    path = manifest("case,ecg", "A,80.csv", "B,absent.csv")
    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        summary = cardiac_ep("batch", path, "--scheduler", cluster.scheduler_address)
        assert cluster.workers[0].state.executed_count == 2
    assert (summary["failed_cases"], rate(cohort(tmp_path / "out")["A"])) == (["B"], 80)


def test_a_scheduler_that_does_not_answer(manifest, cardiac_ep, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(schedule, "_CONNECT_S", 0.3)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*own.getsockname())
        assert "No Dask scheduler" in cardiac_ep("batch", manifest("ecg", "60.csv"), "--scheduler", address, fails=True)
    assert not (tmp_path / "out").exists()


def test_from_the_panel(manifest, desktop, scene, tmp_path):
    section, out = desktop.open("CardiacEPSuite").cohort, tmp_path / "out"
    ui = section.ui
    ui.cohortSection.collapsed = False
    assert "Choose a manifest" in desktop.click(ui.runCohortButton, fails=True)
    ui.manifestPath.currentPath = str(manifest("case,ecg", "A,60.csv", "B,absent.csv"))
    ui.resultsPath.currentPath = str(out)
    assert "no report yet" in desktop.click(ui.cohortReportButton, fails=True)
    desktop.click(ui.runCohortButton)
    assert "B failed: The file in line 3" in section.finding.text
    assert scene.GetFirstNodeByName("Cohort").GetCellText(0, 1) == "done"
    assert desktop.render().tables == [scene.GetFirstNodeByName("Cohort")]
    assert json.loads((out / "summary.json").read_text())["done"] == 1
    desktop.click(ui.cohortReportButton)
    assert desktop.opened == [str(out / "report.html")]
