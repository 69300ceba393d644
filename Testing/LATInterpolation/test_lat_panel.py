"""The panel, by its buttons."""

import types
import zipfile

import numpy as np
import pytest
import pyzipper
from numpy.testing import assert_allclose

from CardiacEPCore.scene.host import load_scene, nodes_of, save_scene
from LATInterpolationLib import Status, synthetic
from support import mapping_exports


@pytest.fixture
def panel(desktop):
    return desktop.open("LATInterpolation")


@pytest.fixture
def mapped(desktop, panel):
    desktop.click(panel.ui.sampleButton)
    desktop.click(panel.ui.applyButton)
    return panel


def click_in_view(desktop, scene, position):
    scene.GetNodeByID(scene.GetNodeByID("vtkMRMLSelectionNodeSingleton").GetActivePlaceNodeID()).AddControlPoint(
        position
    )
    desktop.settle()


def test_apply_without_a_surface_says_so(desktop, panel):
    assert "surface is missing" in desktop.click(panel.ui.applyButton, fails=True)
    assert not panel.ui.reportButton.enabled


def test_points_are_edited_live_and_the_scene_reopens(desktop, scene, mapped, tmp_path):
    ui, result, given = mapped.ui, mapped.result, synthetic.points()
    desktop.click(ui.nextRejectedButton)
    assert "contradicted" in ui.pointLabel.text and len(mapped.workspace().charts) == 2
    desktop.click(ui.restoreButton)
    assert result.status[0] == Status.USED and ui.useBox.currentText == "always used"
    vertex = result.surface.nearest_vertices(given.positions[:1])[0][0]
    wrong = result.arrays["LAT"][vertex]
    ui.annotationSlider.value = int(given.lat_ms[0]) - 60
    desktop.settle()
    assert result.points.lat_ms[0] == given.lat_ms[0] - 60 and result.arrays["LAT"][vertex] < wrong - 10

    desktop.click(ui.pickButton)
    click_in_view(desktop, scene, given.positions[300] + 0.1)
    assert ui.pointBox.value == 301
    result.output("handle").SetNthControlPointPosition(0, given.positions[300] + 2)
    desktop.settle()
    assert_allclose(result.points.positions[300], given.positions[300] + 2)
    ui.useBox.currentIndex = 0
    desktop.settle()
    assert result.status[300] == Status.SWITCHED_OFF

    ui.newLatBox.value = 12.0
    desktop.click(ui.addButton)
    click_in_view(desktop, scene, given.positions[0] + 1)
    assert (ui.pointBox.value, result.points.lat_ms[-1], result.data["edited_points"]) == (601, 12, [0, 300, 600])
    assert not any(node.GetName() == "Click" for node in nodes_of(scene))

    mapped.showSettings({"colours": "viridis"})
    desktop.settle()
    text = mapped.finding.text
    save_scene(scene, tmp_path / "scene.mrb")
    scene.Clear()
    desktop.settle()
    assert (mapped.finding.text, mapped.settings().colours) == ("", "rainbow")
    load_scene(tmp_path / "scene.mrb", scene)
    desktop.settle()
    assert (mapped.finding.text, mapped.settings().colours, ui.pointBox.value) == (text, "viridis", 601)
    assert mapped.result.data["edited_points"] == [0, 300, 600] and all(mapped.inputs())


def test_cuts_follow_the_user(desktop, scene, mapped):
    def cut_out():
        return result.summary().get("cut_out_area_cm2", 0)

    result = mapped.result
    found, vein = cut_out(), next(cut for cut in result.cut_nodes if cut.GetName() == "LSPV")
    assert found > 50 and "include any vein" not in mapped.finding.text
    vein.SetCenterWorld(np.add(vein.GetCenterWorld(), 6 * np.array(vein.GetNormalWorld())))
    desktop.settle(lambda: cut_out() < found - 1, 20)
    moved = cut_out()
    scene.RemoveNode(vein)
    desktop.settle(lambda: cut_out() < moved - 1, 20)
    mapped.cuts.partBox.currentText = "LSPV"
    desktop.click(mapped.cuts.addButton)
    assert "was added" in mapped.finding.text
    desktop.click(mapped.cuts.confirmButton)
    assert "was added" not in mapped.finding.text
    while result.cut_nodes:
        desktop.click(mapped.cuts.deleteButton)
    desktop.settle(lambda: cut_out() == 0, 20)
    assert not nodes_of(scene, "vtkMRMLMarkupsPlaneNode")


def test_movie_suggestions_comparison_and_files(desktop, scene, mapped, tmp_path):
    ui, result = mapped.ui, mapped.result
    desktop.click(ui.movieButton)
    assert result.output("browser").GetNumberOfItems() == 40 and not result.model.GetDisplayVisibility()
    desktop.click(ui.movieButton)
    assert not nodes_of(scene, "vtkMRMLSequenceNode") and result.model.GetDisplayVisibility()
    desktop.click(ui.suggestButton)
    assert result.output("suggestions").GetNumberOfControlPoints() == 5

    controls = mapped.comparison.settings.controls
    controls["samples"].text, controls["methods"].text = "60", "surface-gp, magic-lat"
    controls["repeats"].value, controls["search"].checked = 2, False
    desktop.click(ui.compareButton)
    assert "MAGIC-LAT" in mapped.comparison.finding.text and "±" in mapped.comparison.finding.text

    desktop.answers += [tmp_path / "files", tmp_path / "report.html", tmp_path / "carto.vtk"]
    desktop.click(ui.exportButton)
    assert {"map.vtp", "points.csv", "vertices.csv"} <= {path.name for path in (tmp_path / "files").iterdir()}
    desktop.click(ui.reportButton)
    assert (tmp_path / "report.html").read_text("utf-8").count("<img") == 6
    mapped.chooseInputs(carto=result.model)
    desktop.settle()
    ui.cartoArrayBox.currentText, ui.patientNameEdit.text, ui.patientIDEdit.text = "Bipolar", "Given Family", "ID4711"
    desktop.click(ui.cartoButton)
    written = (tmp_path / "carto.vtk").read_text()
    assert "PatientData Given Family ID4711" in written and "SCALARS" in written and not ui.patientIDEdit.text
    save_scene(scene, tmp_path / "scene.mrb")
    with zipfile.ZipFile(tmp_path / "scene.mrb") as bundle:
        assert not any(b"ID4711" in bundle.read(name) for name in bundle.namelist())


def test_dropped_folders_and_locked_archives_load(desktop, panel, tmp_path):

    from LATInterpolation import LATInterpolationFileDialog, LATInterpolationFileReader

    folder = tmp_path / "export"
    folder.mkdir()
    mapping_exports.carto(folder, mapping_exports.Truth())
    with pyzipper.AESZipFile(tmp_path / "export.zip", "w", encryption=pyzipper.WZ_AES) as archive:
        archive.setpassword(b"right")
        for path in filter(lambda path: path.is_file(), folder.rglob("*")):
            archive.write(path, path.relative_to(folder))
    reader = LATInterpolationFileReader(types.SimpleNamespace())
    desktop.answers += ["wrong", "right"]
    assert reader.canLoadFileConfidence(str(tmp_path / "export.zip")) > 0.55
    assert reader.load({"fileName": str(tmp_path / "export.zip")}) and not desktop.answers
    assert set(reader.parent.loadedNodes) > {node.GetID() for node in panel.inputs()}

    desktop.answers += ["right"]
    for dropped in (tmp_path / "export.zip", folder):
        before = list(desktop.selected)
        assert desktop.drop(LATInterpolationFileDialog, dropped) and desktop.selected == before
        desktop.settle()
    assert desktop.selected == ["LATInterpolation"] * 3 and not desktop.answers
    desktop.click(panel.ui.applyButton)
    panel.ui.pointBox.value = 1
    desktop.settle()
    assert "Point" in panel.workspace().charts[0].GetTitle()


def test_an_import_is_drawn_on_the_voltage_scale_and_without_black_faces(desktop, tmp_path):
    truth = mapping_exports.Truth()
    truth.lat[:], truth.bipolar[:] = -10000, 0.03
    mapping_exports.carto_mesh(tmp_path / "scar.mesh", truth)
    model = desktop.open("LATInterpolation").openExport(tmp_path / "scar.mesh")[0]
    assert model.GetDisplayNode().GetActiveScalarName() == "Bipolar"
    assert model.GetDisplayNode().GetScalarRange()[1] > 0.5, "dense scar would be purple, like healthy wall"
    # A convex hull's faces are wound either way.
    assert model.GetPolyData().GetPointData().GetNormals() is None
