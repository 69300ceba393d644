"""The joint analyses, on the sample patient, whose scar and gap are known."""

import csv
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from CardiacEPCore import sample
from CardiacEPCore.errors import Cancelled, InputError
from CardiacEPCore.geometry.frames import apply_matrix
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.io.surfaces import read_surface, write_surface
from CardiacEPCore.scene.display import legend_of
from CardiacEPCore.scene.host import load_scene, make_scene, nodes_of, remove_node, save_scene
from CardiacEPCore.scene.reading import surface_from_model
from CardiacEPCore.scene.writing import set_points, vtk_matrix
from CardiacEPSuiteLib import CardiacEPSuiteLogic, Settings
from CardiacEPSuiteLib.registration import fitting as registration
from CardiacEPSuiteLib.report.patient_row import DICTIONARY
from CardiacEPSuiteLib.report.sections import case_sections
from CardiacEPSuiteLib.scene.sample import IMAGE_TO_MAP
from FibrosisSegmentationLib import FibrosisSegmentationLogic
from LATInterpolationLib import LATInterpolationLogic, synthetic


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A scan and a map in its own frame, saved before any joint analysis and after."""
    folder, scene = tmp_path_factory.mktemp("patient"), make_scene()
    maps, logic = LATInterpolationLogic(scene), CardiacEPSuiteLogic(scene)
    surface, points = maps.loadSample()
    for node in (surface, points, logic.patient.tags()[0].model):
        node.ApplyTransformMatrix(vtk_matrix(IMAGE_TO_MAP))
    scan = FibrosisSegmentationLogic(scene).runSample()
    for result in (maps.interpolate(surface, points), scan):
        logic.setPhase(result, "before")
    # The rest need only the results.
    remove_node(scan.input("cavity"))
    save_scene(scene, folder / "apart.mrb")
    logic.analyse()
    save_scene(scene, folder / "joined.mrb")
    return folder


@pytest.fixture
def apart(saved, scene):
    return CardiacEPSuiteLogic(load_scene(saved / "apart.mrb", scene))


@pytest.fixture
def joined(saved, scene):
    return CardiacEPSuiteLogic(load_scene(saved / "joined.mrb", scene))


def true_low_voltage_cm2():
    surface = sample.surface()
    return surface.vertex_areas[synthetic.bipolar_mv(surface.vertices) < 0.5].sum() / 100


def registration_error_mm(result):
    wall = sample.surface().vertices
    return np.linalg.norm(apply_matrix(result.matrix @ IMAGE_TO_MAP, wall) - wall, axis=1).max()


def shifted(matrix, millimetres):
    return vtk_matrix(matrix + np.outer([*millimetres, 0], [0, 0, 0, 1]))


def test_a_saved_scene_has_the_samples_registration_agreement_and_gap(joined):
    (result,), (found,) = joined.patient.joints(), joined.gaps()
    assert registration_error_mm(result.registration) < 1
    assert not result.edited() and not result.registration.adjusted
    summary, regions = result.summary(), result.region_table()
    assert summary["low_voltage_area_cm2"] == pytest.approx(true_low_voltage_cm2(), rel=0.1)
    assert summary["low_voltage_dice"] > 0.75
    assert summary["intensity_bipolar_spearman"] < -0.2
    assert sum(regions["low_voltage_area_cm2"]) == pytest.approx(summary["low_voltage_area_cm2"])
    assert result.map.summary()["low_voltage_area_cm2"] == pytest.approx(summary["low_voltage_area_cm2"])
    (gap,) = [gap for ring in found.rings() for gap in ring.gaps]
    assert gap.length_mm == pytest.approx(sample.GAP_MM, abs=1)
    assert np.linalg.norm(gap.centre - sample.gap_centre()) < 3


def test_a_second_run_adds_nothing_and_a_cancelled_one_leaves_nothing(apart):
    def cancel(fraction, stage):
        if fraction > 0.6:
            raise Cancelled

    nodes = nodes_of(apart.scene, "vtkMRMLDisplayableNode")
    with pytest.raises(Cancelled):
        apart.analyse(progress=cancel)
    assert nodes_of(apart.scene, "vtkMRMLDisplayableNode") == nodes
    first, nodes = apart.analyse(), nodes_of(apart.scene)
    assert apart.analyse(Settings(lesion_radius_mm=4)) == first
    assert nodes_of(apart.scene) == nodes
    assert apart.gaps()[0].summary()["right_longest_gap_mm"] == pytest.approx(sample.GAP_MM - 2, abs=1)


def test_figures_follow_the_users_transform_which_is_accepted_with_its_residual(joined):
    (result,) = joined.analyse(Settings(non_rigid=False))
    fit, dice = result.registration, result.summary()["low_voltage_dice"]
    fit.transform.SetMatrixTransformToParent(shifted(fit.matrix, (3, 0, 3)))
    assert result.summary()["low_voltage_dice"] < dice - 0.05
    assert fit.summary()["residual_mm"] > 1.5
    with pytest.raises(InputError, match="since the voltage was mapped"):
        joined.patientRow()
    fit.transform.SetMatrixTransformToParent(shifted(fit.matrix, (6, 0, 6)))
    assert fit.summary()["residual_mm"] > 3.5 and fit.summary()["registration_status"] == "accepted"
    assert joined.patient.joints() == [result]
    refined = joined.refine(fit)
    assert refined != fit and registration_error_mm(refined) < 1
    assert joined.analyse()[0].registration == refined


def test_an_ambiguous_fit_joins_nothing_until_landmarks_settle_it(apart, monkeypatch):
    monkeypatch.setattr(registration, "CLEAR_MARGIN", 1000)
    alone = apart.analyse()
    assert [(bool(r.scan), bool(r.map)) for r in alone] == [(True, False), (False, True)]
    assert "landmark" in apart.patient.registrations()[0].cautions()[0]
    assert "low_voltage_dice" not in alone[1].summary()
    places = np.array([centre for centre, _, _ in sample.ostia().values()])
    lists = [
        set_points(apart.scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode"), points)
        for points in (apply_matrix(IMAGE_TO_MAP, places) + 2, places)
    ]
    apart.register(apart.patient.maps()[0].model, apart.patient.scans()[0].model, *lists)
    (result,) = apart.analyse()
    assert registration_error_mm(result.registration) < 1
    apart.show()
    assert not any(old.model.GetDisplayVisibility() for old in alone)


def test_a_doubtful_pose_that_is_accepted_joins(apart, monkeypatch):
    monkeypatch.setattr(registration, "POOR_RIGID_MM", 0)
    apart.analyse()
    (fit,) = apart.patient.registrations()
    assert apart.patient.foremost() == fit and fit.summary()["registration_status"] == "doubtful"
    apart.accept(fit)
    (result,) = apart.analyse()
    assert result.registration == fit and not result.cautions()
    assert 0 < fit.summary()["residual_mm"] < 1


def test_a_surface_alone_stands_for_the_image(apart, cardiac_ep, desktop, tmp_path):
    for node in apart.patient.scans()[0].outputs().values():
        remove_node(node)
    save_scene(apart.scene, tmp_path / "map.mrb")
    surface = sample.surface(2.0)
    write_surface(tmp_path / "ct.vtp", Surface(surface.vertices * [0.85, 0.95, 0.9], surface.faces))
    summary = cardiac_ep("report", tmp_path / "map.mrb", "--image", tmp_path / "ct.vtp")
    assert summary["suite.registration.registration_status"] == "plausible"
    assert any("this patient's" in warning for warning in summary["warnings"])
    assert summary["low_voltage_area_cm2"] == pytest.approx(true_low_voltage_cm2(), rel=0.1)
    assert summary["after_right_longest_gap_tags_mm"] == pytest.approx(sample.GAP_MM, abs=1)
    joint = read_surface(tmp_path / "out" / "joint.vtp")
    carried, true = joint.arrays["Bipolar"], synthetic.bipolar_mv(surface.vertices)
    assert np.mean(((carried < 0.5) == (true < 0.5))[np.isfinite(carried)]) > 0.95
    apart.scene.Clear(False)
    load_scene(tmp_path / "out" / "scene.mrb", apart.scene)
    panel = desktop.open("CardiacEPSuite")
    assert "this patient's" in panel.joint.finding.text
    desktop.click(panel.ui.acceptButton)
    assert "this patient's" not in panel.joint.finding.text and "below 0.5 mV" in panel.joint.finding.text


def test_what_rests_on_a_doubtful_name_is_withheld_until_it_is_confirmed(apart):
    (scan,), (mapped,) = apart.patient.scans(), apart.patient.maps()
    apart.analyse()
    for result in (scan, mapped):
        anatomy = replace(result.anatomy, verdict=result.anatomy.verdict.doubting(["RSPV", "RIPV"], "Why."))
        with result.updating() as run:
            result.write_anatomy(run, anatomy)
    (result,), (gaps,) = apart.analyse(), apart.gaps()
    assert result.summary()["low_voltage_area_cm2"] == pytest.approx(true_low_voltage_cm2(), rel=0.1)
    assert not result.region_table() and "in doubt" in result.cautions()[0]
    assert (gaps.summary()["left_gaps"], gaps.summary()["right_gaps"]) == (0, None)
    scan.confirm_cuts()
    assert result.region_table() and gaps.summary()["right_gaps"] == 1


def test_anatomy_with_tags_alone_gives_gaps(cardiac_ep, tmp_path):
    write_surface(tmp_path / "shell.vtp", sample.surface(2.0))
    np.savetxt(tmp_path / "tags.csv", sample.ablation_tags() * [-1, -1, 1], delimiter=",", header="x,y,z", comments="")
    cardiac_ep("lat", tmp_path / "shell.vtp", "--tags", tmp_path / "tags.csv", out=tmp_path / "lat")
    summary = cardiac_ep("report", tmp_path / "lat" / "scene.mrb")
    assert summary["after_suite.gaps.left_encirclement"] == "closed"
    assert summary["after_suite.gaps.right_longest_gap_mm"] == pytest.approx(sample.GAP_MM, abs=1)


def test_a_table_from_before_the_newer_columns_takes_rows(joined, tmp_path):
    old = ["patient", "phase", *list(DICTIONARY)[: list(DICTIONARY).index("right_longest_gap_scar_mm") + 1], "outcome"]
    (tmp_path / "rows.csv").write_text(",".join(old) + "\nA1,before,7" + "," * (len(old) - 3) + "yes\n")
    joined.saveRow(tmp_path / "rows.csv", "B2")
    first, second = csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())
    assert (first["fibrosis_burden_percent"], first["ablated_area_tags_cm2"], first["outcome"]) == ("7", "", "yes")
    assert (second["patient"], second["outcome"]) == ("B2", "")


def test_a_map_put_under_its_transform_stays_registered_and_one_moved_elsewhere_does_not(joined):
    (result,) = joined.patient.joints()
    before = result.summary()
    result.map.model.SetAndObserveTransformNodeID(result.registration.transform.GetID())
    assert result.summary() == pytest.approx(before, rel=0.01)
    assert joined.analyse()[0].summary() == pytest.approx(before, rel=0.01)
    first, matrix = result.registration, result.registration.matrix
    assert joined.register(result.map.model, result.scan.model).matrix == pytest.approx(np.eye(4), abs=0.3)
    assert np.array_equal(first.matrix, matrix) and not first.outdated()
    other = joined.scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    other.SetMatrixTransformToParent(shifted(np.eye(4), (4, 0, 0)))
    result.map.model.SetAndObserveTransformNodeID(other.GetID())
    with pytest.raises(InputError, match="has moved"):
        result.summary()
    assert "out of date" in first.cautions()[0]


def test_the_row_never_mixes_phases_and_a_map_alone_is_cut_by_its_own_shape(apart):
    (scan,), (mapped,) = apart.patient.scans(), apart.patient.maps()
    apart.setPhase(mapped, None)
    with pytest.raises(InputError, match="Mark as before or after"):
        apart.patientRow()
    apart.setPhase(mapped.input("points"), "after")
    with pytest.raises(InputError, match="joint analyses first"):
        apart.patientRow("after")
    apart.analyse()
    before, after = apart.patientRow("before"), apart.patientRow("after")
    assert list(before) == list(DICTIONARY) and not apart.patient.registrations()
    assert before["fibrosis_burden_percent"] == scan.summary()["burden_percent"]
    assert before["low_voltage_percent"] is before["right_longest_gap_tags_mm"] is None
    assert after["fibrosis_burden_percent"] is None
    assert after["low_voltage_area_cm2"] == pytest.approx(true_low_voltage_cm2(), rel=0.1)
    remove_node(next(cut for cut in mapped.cut_nodes if "valve" in cut.GetName()))
    assert apart.patientRow("after")["low_voltage_percent"] is None
    assert "mitral valve" in apart.patient.joints()[-1].cautions()[0]


def test_rows_gather_in_a_table_that_keeps_the_users_columns(joined, tmp_path):
    path = tmp_path / "rows.csv"
    joined.saveRow(path, "=A1")
    header, line = path.read_text().splitlines()
    path.write_text(f"{header},outcome\n{line},yes\n")
    for code in ("B2", "=A1"):
        joined.saveRow(path, code)
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert [(row["patient"], row["outcome"]) for row in rows] == [("'=A1", "yes"), ("B2", "")]
    assert "low_voltage_area_cm2,cm²" in (tmp_path / "rows-dictionary.csv").read_text("utf-8")
    with pytest.raises(InputError, match="other phase"):
        joined.saveRow(path, "C3", "after")
    path.write_text("my;own\n1;2\n")
    with pytest.raises(InputError, match="Choose a new file"):
        joined.saveRow(path, "C3")
    assert path.read_text() == "my;own\n1;2\n"


def test_coverage_counts_the_wall_that_a_partial_map_lacks(joined):
    whole = joined.patient.joints()[0].joint()
    surface = whole.mapped.surface
    half = replace(surface, faces=surface.faces[surface.face_centres[:, 0] > surface.vertices[:, 0].mean()])
    partial = replace(whole, mapped=replace(whole.mapped, surface=half))
    assert whole.figures()["voltage_coverage_percent"] > 90
    kept_percent = 100 * partial.mapped.areas().sum() / whole.mapped.areas().sum()
    # Values are carried 5 mm past the map's rim.
    assert kept_percent <= partial.figures()["voltage_coverage_percent"] < kept_percent + 12


def test_deleting_the_scan_leaves_a_report_of_the_rest(joined):
    for node in joined.patient.scans()[0].outputs().values():
        remove_node(node)
    joined.analyse()
    titles = [section.title for section in case_sections(joined.patient)]
    assert "The map's atrial body, before ablation" in titles
    assert not any("together" in title or "Registration" in title for title in titles)
    remove_node(joined.patient.maps()[0].model)
    assert joined.figures() == {"lat.tags.ablation_tags": len(synthetic.tags())}


def test_any_rotation_of_the_map_gives_the_same_figures(apart, saved):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec([2.0, -1.0, 1.2]).as_matrix()
    turn = apart.scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    turn.SetMatrixTransformToParent(vtk_matrix(matrix))
    apart.patient.maps()[0].model.SetAndObserveTransformNodeID(turn.GetID())
    (result,) = apart.analyse()
    expected = CardiacEPSuiteLogic(load_scene(saved / "joined.mrb")).patient.joints()[0].summary()
    assert result.summary() == pytest.approx(expected, rel=0.03)
    # The tags stayed behind.
    assert apart.gaps()[0].summary()["right_encirclement"] == "not assessable"
    assert len(surface_from_model(result.model).vertices) == len(surface_from_model(result.scan.model).vertices)


def test_the_report_command_writes_the_row_and_the_methods(saved, cardiac_ep, tmp_path, monkeypatch):
    monkeypatch.chdir(saved)
    summary = cardiac_ep("report", "joined.mrb", "--lesion-radius", "3.5")
    assert summary["after_right_longest_gap_tags_mm"] == pytest.approx(sample.GAP_MM - 1, abs=1)
    page = re.sub(r'src="[^"]*"', "", (tmp_path / "out" / "report.html").read_text("utf-8"))
    assert "radius of 3.5 mm" in page and "not for clinical use" in page
    assert (tmp_path / "out" / "patient-before.csv").read_text().startswith("fibrosis_burden_percent")


def test_the_panel_leads_from_the_scene_to_linked_views_pictures_and_the_row(apart, desktop, tmp_path, monkeypatch):
    from PIL import Image

    from CardiacEPSuiteLib.report import sections as report

    panel = desktop.open("CardiacEPSuite")
    ui = panel.ui
    assert ui.statusFibrosisSegmentationLabel.text.startswith("Done")
    assert ui.statusECGInverseLabel.text.startswith("Needs")
    assert [box.currentText for box in panel.phaseBoxes.values()] == ["before", "before"]
    desktop.click(ui.applyButton)
    assert "overlap with a Dice of" in panel.joint.finding.text
    assert desktop.height(panel) <= 900
    panel.joint.choose(apart.gaps()[0])
    assert panel.joint.finding.text.startswith("Left veins: closed. Right veins: one gap of")
    panel.joint.choose(apart.patient.joints()[0])
    desktop.click(ui.linkButton)
    model = apart.patient.joints()[0].model
    displays = [model.GetNthDisplayNode(i) for i in range(model.GetNumberOfDisplayNodes())]
    shown = {d.GetActiveScalarName(): d.GetNthViewNodeID(0) for d in displays if d.IsA("vtkMRMLModelDisplayNode")}
    assert len({shown[name] for name in ("Fibrosis", "Bipolar", "LAT", "Velocity")}) == 4
    legend = legend_of(model.GetDisplayNode())
    desktop.click(ui.linkButton)
    assert legend_of(model.GetDisplayNode()) not in (None, legend)
    desktop.click(ui.adjustButton)
    assert "from the image" in panel.joint.finding.text
    assert apart.patient.registrations()[0].transform.GetDisplayNode().GetEditorVisibility()
    fit, before = apart.patient.registrations()[0], panel.joint.finding.finding.sentence
    pose = fit.matrix
    fit.transform.SetMatrixTransformToParent(vtk_matrix(pose + 6 * np.eye(4, k=3)))
    desktop.settle(lambda: panel.joint.finding.finding.sentence != before, seconds=30)
    fit.transform.SetMatrixTransformToParent(vtk_matrix(pose))
    assert "Place a list" in desktop.click(ui.landmarksButton, fails=True)

    ui.rowPath.currentPath, ui.patientEdit.text = str(tmp_path / "rows.csv"), "P01"
    desktop.click(ui.rowButton)
    assert (tmp_path / "rows.csv").read_text().splitlines()[1].startswith("P01,before,")

    monkeypatch.setattr(report, "case_sections", lambda logic, progress: [])
    monkeypatch.setattr(report, "joint_scales", lambda joint: ["Bipolar"])
    desktop.answers.append(tmp_path)
    desktop.click(ui.picturesButton)
    for view in ("ap", "pa", "rao", "lao"):
        with Image.open(tmp_path / f"before-bipolar-{view}.png") as picture:
            assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.1)


def test_tags_from_a_table_are_in_the_frame_of_the_maps_file(joined, desktop, tmp_path):
    (exported,) = joined.patient.tags()
    lps = exported.tags.positions * [-1, -1, 1]
    remove_node(exported.model)
    np.savetxt(tmp_path / "tags.csv", lps, delimiter=",", header="x,y,z", comments="")
    ui = desktop.open("CardiacEPSuite").ui
    desktop.answers.append(tmp_path / "tags.csv")
    for button in (ui.tagsButton, ui.applyButton):
        desktop.click(button)
    assert joined.gaps()[0].summary()["right_longest_gap_mm"] == pytest.approx(sample.GAP_MM, abs=1)


def test_the_home_panel_shows_the_joint_surface_alone(joined, desktop):
    patient = joined.patient
    desktop.open("CardiacEPSuite")
    results = (*patient.maps(), *patient.scans(), *patient.registrations(), *patient.joints())
    assert [result for result in results if result.model.GetDisplayVisibility()] == patient.joints()


def test_sample_data_loads_the_patient_and_each_module_opens_on_it(desktop):
    desktop.module("CardiacEPSuite")
    (entry,) = desktop.sample_data
    assert "synthetic" in entry["sampleName"]
    entry["customDownloader"](None)
    ui = desktop.open("CardiacEPSuite").ui
    expected = {
        "FibrosisSegmentation": {"image": "LGE (", "cavity": "Left atrium ("},
        "LATInterpolation": {"surface": "Mapped atrium", "points": "Mapping points"},
        "LAAOPlanner": {"atrium": "Left atrium", "rightAtrium": "Right atrium", "landmarks": ""},
        "ECGInverse": {"ecg": "ECG"},
        "AblationPredictor": {"patients": "ECG"},
    }
    for module, inputs in expected.items():
        desktop.click(getattr(ui, f"open{module}Button"))
        assert desktop.selected[-1] == module
        for role, name in inputs.items():
            assert name in getattr(desktop.open(module).ui, f"{role}Selector").currentNode().GetName()
