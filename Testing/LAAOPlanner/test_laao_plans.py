"""Whole plans, through the logic and the command."""

import numpy as np
import pytest
import slicer

from CardiacEPCore import sample
from CardiacEPCore.errors import Cancelled, InputError
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.io.surfaces import read_surface, write_surface
from CardiacEPCore.io.volumes import write_volume
from CardiacEPCore.scene.host import nodes_of
from CardiacEPCore.scene.loading import load_markups, load_shape
from CardiacEPCore.scene.masks import set_segments
from CardiacEPCore.scene.reading import volume_from_node
from CardiacEPCore.scene.writing import set_model, set_points
from LAAOPlannerLib import LAAOPlannerLogic, Settings, find_appendage, plan_catheter
from LAAOPlannerLib.report.sections import sections
from support import laao_truth as truth
from support.laao_shapes import tube

SHEATH = Settings(catheter="sheath", sheath="steerable", iterations=0)
WALL = sample.surface().vertices, sample.surface().faces
LPS = np.array([-1, -1, 1])


@pytest.fixture
def logic(scene):
    return LAAOPlannerLogic(scene)


def test_the_commands_plan_holds_when_another_solver_replays_its_files(logic, cardiac_ep, tmp_path):
    write_surface(tmp_path / "atrium.vtp", sample.surface())
    storage = slicer.vtkMRMLMarkupsJsonStorageNode()
    storage.SetFileName(str(tmp_path / "points.mrk.json"))
    assert logic.scene.AddNode(storage).WriteData(logic.loadSample()["landmarks"])
    summary = cardiac_ep("laao", tmp_path / "atrium.vtp", "--landmarks", storage.GetFileName(), "--iterations", 1)
    assert summary["reachable"] and summary["landmarks_confirmed"]
    assert summary["warnings"] == [] and summary["puncture_margin_mm"] >= 1 - 1e-6
    assert "maker&#39;s instructions" in (tmp_path / "out/report.html").read_text("utf-8")
    assert read_surface(tmp_path / "out/appendage.stl").surface.enclosed_volume > 2000

    catheter = np.loadtxt(tmp_path / "out/catheter.csv", delimiter=",", skiprows=1) * LPS
    assert np.diff(truth.arc_lengths(catheter)).max() <= 1
    assert np.linalg.norm(catheter[0] - sample.landmarks()["fossa"]) < 7 - 1.5875 - 1 + 0.2
    steps = np.genfromtxt(tmp_path / "out/trajectory.csv", delimiter=",", names=True, encoding="utf-8-sig")
    for name in ("entry_x", "entry_y"):
        steps[name] *= -1
    assert max(np.abs(steps[name]).max() for name in truth.CURRENTS) <= 0.3
    curves = truth.replay(truth.rod_file("nominal"), steps, catheter[0], every=10)
    assert curves[-1][-1] == pytest.approx(catheter[-1], abs=0.05)
    aim = truth.aim(curves[-1], sample.landmarks()["ostium"], sample.landmarks()["appendage"])
    assert aim == pytest.approx((summary["tip_error_mm"], summary["misalignment_deg"]), abs=0.05)
    assert truth.clearance(*WALL, curves) == pytest.approx(np.nanmin(steps["clearance_mm"][::10]), abs=0.05)
    assert summary["clearance_mm"] == pytest.approx(np.nanmin(steps["clearance_mm"]), abs=1e-3)

    soft = truth.rod_file("nominal")
    soft |= {name: 0.9 * soft[name] for name in ("youngs_modulus_mpa", "shear_modulus_mpa")}
    stray = np.linalg.norm(truth.replay(soft, steps, catheter[0], every=20)[-1][-1] - catheter[-1])
    assert stray == pytest.approx(summary["tip_stray_stiffness_error_mm"], abs=0.05)


def test_a_target_beyond_the_wall_is_not_reachable_and_the_plan_stays_inside(logic):
    plan = logic.plan(**logic.loadSample(), settings=SHEATH.replace(depth_mm=40))
    assert not plan.reachable and "outside the appendage" in plan.summary()["reason"]
    assert "not reachable" in plan.puncture.GetNthControlPointLabel(0)
    assert truth.clearance(*WALL, [plan.arrays()["catheter"]]) >= 14 / 6 - 0.05


def test_a_target_beside_the_wall_is_reached_if_the_tips_tolerance_allows():
    marks = {"fossa": 28 * np.array([0.0, -0.6, -0.8]), "ostium": [0, 6.8, 30], "appendage": [0, 6.8, 40]}
    wall = tube(12, 8)
    path = plan_catheter(find_appendage(wall, marks), SHEATH.replace(shaft_tilt_deg=90)).path
    # The target is 1.2 mm from the wall, and the sheath's radius is 2.33 mm.
    assert path.reachable and path.tip_error_mm > 1.1
    assert truth.clearance(wall.vertices, wall.faces, path.curves()[-1:]) >= 14 / 6


def test_the_papers_method_enters_along_the_normal_and_returns_its_last_sample(logic):
    plan = logic.plan(**logic.loadSample(), settings=Settings(method="paper", iterations=1))
    assert plan.summary()["entry_tilt_deg"] == pytest.approx(0, abs=1e-6)
    assert plan.arrays()["site"] == pytest.approx(plan.arrays()["sites"][-1])


def test_proposals_are_near_the_truth_and_flagged_until_confirmed(logic):
    plan = logic.plan(logic.loadSample()["atrium"], settings=SHEATH)
    for name, within in (("ostium", 5), ("fossa", 10)):
        assert np.linalg.norm(getattr(plan.landmarks_used, name) - sample.landmarks()[name]) < within
    assert all("Unconfirmed" in section.cautions[0] for section in sections(plan))
    assert "puncture?" in plan.puncture.GetNthControlPointLabel(0)
    logic.confirmLandmarks(plan.inputs()["landmarks"])
    assert plan.summary()["landmarks_confirmed"] and plan.puncture.GetNthControlPointLabel(0).strip() == "puncture"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda points: points * [[1], [3], [3]], "ostium landmark lies .* outside"),
        (lambda points: points * [[0.3], [1], [1]], "fossa landmark lies .* from the atrium's wall"),
        (lambda points: points[[0, 1, 1]], "no axis"),
    ],
)
def test_a_landmark_off_the_anatomy_is_refused_by_cause(logic, change, cause):
    inputs = logic.loadSample()
    set_points(inputs["landmarks"], change(np.array([*sample.landmarks().values()])), [*sample.landmarks()])
    with pytest.raises(InputError, match=cause):
        logic.plan(**inputs)
    assert not logic.results()


def test_cancelling_adds_nothing(logic):
    def cancel(fraction, _):
        if fraction > 0.6:
            raise Cancelled

    inputs = logic.loadSample()
    before = nodes_of(logic.scene)
    with pytest.raises(Cancelled):
        logic.plan(**inputs, progress=cancel)
    assert nodes_of(logic.scene) == before


def test_named_segments_give_the_ostium_the_fossa_and_the_distance_to_the_artery(logic):
    cavity = sample.cavity(1.5)
    points = cavity.positions(np.moveaxis(np.indices(cavity.array.shape), 0, -1))
    parts = np.zeros(cavity.array.shape, int)
    parts[cavity.array] = sample.part_labels(points[cavity.array])
    appendage, artery = parts == sample.PARTS.index("appendage"), np.array([-26.0, 22, 38])
    masks = {
        "heart_atrium_right": sample.right_atrium(1.5),
        "atrial_appendage_left": cavity.like(appendage),
        "heart_atrium_left": cavity.like(cavity.array & ~appendage),
        "pulmonary_artery": cavity.like(np.linalg.norm(points - artery, axis=-1) < 9),
    }
    result = logic.measure(set_segments(logic.scene.AddNewNodeByClass("vtkMRMLSegmentationNode"), masks))
    for name, within in (("ostium", 3), ("fossa", 7)):
        assert np.linalg.norm(getattr(result.landmarks_used, name) - sample.landmarks()[name]) < within
    summary, outline = result.summary(), result.section("amulet").outline[:, 0]
    nearest = np.linalg.norm(outline - artery, axis=1).min() - 9
    assert summary["amulet_to_pulmonary_artery_mm"] == pytest.approx(nearest, abs=0.6)
    centre, normal, radius = sample.ostia()["mitral valve"]
    offsets = result.section("ostium").outline[:, 0] - centre
    to_annulus = np.hypot(offsets @ normal, np.linalg.norm(np.cross(offsets, normal), axis=1) - radius).min()
    assert summary["ostium_to_mitral_annulus_mm"] == pytest.approx(to_annulus, abs=1.5)


def test_a_file_in_another_frame_has_no_angles_until_the_frame_is_named(logic):
    inputs = logic.loadSample()
    upright = logic.measure(inputs["atrium"]).summary()
    set_model(inputs["atrium"], sample.surface().transformed(np.diag([-1.0, -1, 1, 1])))
    plan = logic.plan(inputs["atrium"], settings=SHEATH)
    assert np.linalg.norm(plan.landmarks_used.fossa * LPS - sample.landmarks()["fossa"]) < 10
    assert plan.appendage.summary()["c_arm_lao_deg"] is None and plan.summary()["puncture_anterior_mm"] is None
    assert "erior" not in plan.summary()["puncture_site"] and "withheld" in plan.appendage.cautions()[-1]
    named = logic.measure(inputs["atrium"], settings=Settings(frame="RAS")).summary()
    for key in ("c_arm_lao_deg", "c_arm_cranial_deg", "tee_45_width_mm"):
        assert named[key] == pytest.approx(upright[key], abs=1)


def test_an_edit_puts_a_plan_out_of_date_and_a_rerun_keeps_the_dragged_puncture(logic):
    inputs = logic.loadSample()
    plan = logic.plan(**inputs, settings=SHEATH)
    logic.replan(plan, plan.landmarks_used.fossa)
    width = plan.appendage.summary()["ostium_largest_diameter_mm"]
    set_model(inputs["atrium"], sample.surface().transformed(np.diag([1.03, 1.03, 1.03, 1])))
    assert "out of date" in plan.cautions()[0]
    with pytest.raises(InputError, match="out of date"):
        sections(plan)
    again = logic.rerun(plan)
    assert not again.outdated() and again.appendage.summary()["ostium_largest_diameter_mm"] > 1.02 * width
    assert np.linalg.norm(again.arrays()["site"]) < 0.5


def test_a_ct_is_shown_in_the_report_and_one_of_another_place_is_refused(cardiac_ep, tmp_path):
    cavity = sample.cavity(1.5)
    write_surface(tmp_path / "atrium.vtp", sample.surface())
    for name, shift in (("ct", 0), ("other", 400)):
        matrix = cavity.ijk_to_ras + np.outer([shift, 0, 0, 0], [0, 0, 0, 1])
        write_volume(tmp_path / f"{name}.nrrd", Volume(np.where(cavity.array, 400, 30).astype(np.int16), matrix))
    options = [tmp_path / "atrium.vtp", "--catheter", "sheath", "--lao", -80, "--ct"]
    assert "cannot reach RAO 80°" in cardiac_ep("laao", *options, tmp_path / "ct.nrrd")["warnings"][-1]
    assert "The CT across and along" in (tmp_path / "out/report.html").read_text("utf-8")
    assert "outside the CT" in cardiac_ep("laao", *options, tmp_path / "other.nrrd", fails=True)


def test_the_flattest_real_atrium_is_reached_clear_of_its_voxels(logic, shared):
    folder = shared / "data/atria/toronto_2018016"
    atrium = load_shape(logic.scene, folder / "left_atrium.nrrd")
    plan = logic.plan(atrium, load_markups(logic.scene, folder / "landmarks.mrk.json"), Settings(iterations=0))
    curves = truth.replay(truth.rod_file("nominal"), plan.trajectory(), plan.arrays()["catheter"][0], every=10)
    assert plan.reachable and truth.clearance(*truth.voxel_wall(volume_from_node(atrium)), curves) >= 1.5875


@pytest.mark.parametrize("name", ["toronto_normal/labels.nii.gz", "meshes/toronto_2018012.obj"])
def test_a_real_centreline_does_not_run_down_the_vein_beside_it(logic, shared, name):
    assert logic.measure(load_shape(logic.scene, shared / "data/atria" / name)).summary()["centreline_length_mm"] < 40


def test_the_circumflex_and_the_ridge_fix_the_ostiums_plane_in_place_of_proposals(logic):
    inputs, (centre, normal, radius) = logic.loadSample(), sample.ostia()["appendage"]
    across = np.cross(normal, [0, 0, 1]) / np.linalg.norm(np.cross(normal, [0, 0, 1]))
    points = centre + np.array([(radius + 3) * across + normal, 5 * normal - radius * across])
    set_points(inputs["landmarks"], points, ["LCx", "Coumadin ridge"])
    result = logic.measure(**inputs)
    point, found = result.planes()["ostium"]
    assert (points - point) @ found == pytest.approx([0, 0], abs=1e-3) and found @ normal > 0.95
    assert result.unconfirmed_landmarks() == ["fossa"]
    set_points(inputs["landmarks"], points[:1], ["circumflex"])
    with pytest.raises(InputError, match="Place both"):
        logic.measure(**inputs)
