"""What every panel has in common."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import vtk

from CardiacEPCore import sample
from CardiacEPCore.errors import Cancelled
from CardiacEPCore.geometry import polydata
from CardiacEPCore.scene.host import save_scene
from CardiacEPCore.scene.masks import set_segments
from CardiacEPCore.scene.writing import set_model, set_volume

FORMS = sorted(Path(__file__).parents[1].glob("*/Resources/UI/*.ui"))
CONTROLS = ("QPushButton", "QComboBox", "QCheckBox", "qMRMLNodeComboBox", "ctkPathLineEdit")


def text_of(widget, name="text"):
    return widget.findtext(f"property[@name='{name}']/string")


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.stem)
def test_panels_share_their_order_and_words_and_explain_each_control(form):
    root = ElementTree.parse(form)
    widgets = {widget.get("name"): widget for widget in root.iter("widget")}
    assert not [name for name, w in widgets.items() if w.get("class") in CONTROLS and not text_of(w, "toolTip")]
    if form.stem == form.parents[2].name:
        sections = [widget.get("name") for widget in root.findall("widget/layout/item/widget")]
        assert sections[sections.index("applyButton") + 1] == "resultsSection"
        assert sections.index("inputsSection") < sections.index("applyButton")
        assert sections[-1] == "advancedSection"
        assert [text_of(widgets[name]) for name in ("sampleButton", "applyButton")] == ["Load the sample", "Apply"]


def test_deleting_a_chosen_node_does_not_choose_its_neighbour(desktop, scene):
    panel = desktop.open("ECGInverse")
    chosen, _ = (scene.AddNewNodeByClass("vtkMRMLModelNode") for _ in range(2))
    panel.chooseInputs(torso=chosen)
    scene.RemoveNode(chosen)
    desktop.settle()
    assert panel.ui.torsoSelector.currentNode() is None


def test_nothing_else_runs_in_the_middle_of_a_job_or_while_a_scene_loads(desktop, scene):
    import qt

    panel, first, second, done = desktop.open("ECGInverse"), qt.QPushButton(), qt.QPushButton(), []

    def job():
        panel.later(lambda: done.append("later"))
        second.click()
        desktop.settle()
        done.append("job")

    panel.onClick(first, job)
    panel.onClick(second, lambda: done.append("click"))
    first.click()
    scene.StartState(scene.ImportState)
    desktop.settle()
    assert done == ["job"]
    scene.EndState(scene.ImportState)
    desktop.settle()
    assert done == ["job", "later"]


def test_a_segment_is_not_carried_over_to_the_next_cavity(desktop, scene, monkeypatch):
    panel, mask, asked = desktop.open("FibrosisSegmentation"), sample.cavity(3), []
    first, second = (
        set_segments(scene.AddNewNodeByClass("vtkMRMLSegmentationNode"), dict.fromkeys(names, mask))
        for names in (["atrium"], ["aorta", "blood"])
    )
    labels = set_volume(scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode"), mask.like(mask.array.astype("u1")))

    def segment(*_, segment, **__):
        asked.append(segment)
        raise Cancelled

    monkeypatch.setattr(panel.logic, "segment", segment)
    for cavity in (second, labels):
        panel.chooseInputs(cavity=first)
        panel.pickers["cavity"].choose("atrium")
        panel.chooseInputs(cavity=cavity)
        desktop.click(panel.ui.applyButton)
    assert asked == [None, None]


def test_an_added_scene_brings_its_selections(desktop, scene, tmp_path):
    panel = desktop.open("ECGInverse")
    panel.chooseInputs(
        torso=set_model(scene.AddNewNodeByClass("vtkMRMLModelNode", "Torso"), vtk.vtkCubeSource().update().output)
    )
    save_scene(scene, tmp_path / "saved.mrb")
    scene.Clear()
    assert scene.ReadFromMRB(str(tmp_path / "saved.mrb"), False)
    desktop.settle()
    assert panel.ui.torsoSelector.currentNode().GetName() == "Torso"
    assert panel.state.node().GetNodeReference("torsoSelector").GetName() == "Torso"


def test_a_dropped_folder_or_zip_is_read_after_the_drop_has_ended(desktop, tmp_path):
    from CardiacEPCore.ui.module import DropTarget

    read = []

    class ECGInverseFileDialog(DropTarget):
        DESCRIPTION = "Exports"

        def recognises(self, path):
            return "export" in path.name

        def read(self, path):
            read.append(path.name)

    (tmp_path / "export").mkdir()
    assert not desktop.drop(ECGInverseFileDialog, tmp_path / "photos.zip", tmp_path / "export.txt")
    assert desktop.drop(ECGInverseFileDialog, tmp_path / "export", tmp_path / "export.ZIP")
    assert not read
    desktop.settle()
    assert read == ["export", "export.ZIP"]


def test_a_panel_takes_up_a_result_that_a_script_made(desktop, scene):
    from LATInterpolationLib import LATInterpolationLogic, Settings

    logic = LATInterpolationLogic(scene)
    surface, points = logic.loadSample()
    logic.interpolate(surface, points, Settings(auto_cut=False))
    panel = desktop.open("LATInterpolation")
    assert (panel.ui.surfaceSelector.currentNode(), panel.ui.pointsSelector.currentNode()) == (surface, points)
    assert not panel.settings().auto_cut
    assert "Activation takes" in panel.finding.text


def test_the_views_wait_while_a_click_or_a_script_changes_the_scene(desktop, scene):
    panel, pauses = desktop.open("LATInterpolation"), []
    tag = scene.AddObserver(scene.NodeAddedEvent, lambda *_: pauses.append(desktop.pauses))
    desktop.click(panel.ui.sampleButton)
    panel.logic.show(panel.logic.interpolate(*panel.inputs()))
    scene.RemoveObserver(tag)
    assert min(pauses) > 0 and desktop.pauses == 0


def test_a_mask_that_slicer_loaded_as_a_plain_volume_is_a_cavity_and_no_scan(desktop, scene):
    mask = sample.cavity(3)
    noise = np.random.default_rng(0).integers(0, 200, mask.array.shape, "u1")
    cavity, scan = (
        set_volume(scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", name), mask.like(values))
        for name, values in (("cavity", mask.array * np.uint8(255)), ("lge", noise))
    )
    home = desktop.open("CardiacEPSuite").ui
    assert home.statusFibrosisSegmentationLabel.text == "Ready: lge."
    desktop.click(home.openFibrosisSegmentationButton)
    ui = desktop.open("FibrosisSegmentation").ui
    assert (ui.imageSelector.currentNode(), ui.cavitySelector.currentNode()) == (scan, cavity)
    desktop.click(desktop.open("CardiacEPSuite").ui.openLAAOPlannerButton)
    assert desktop.open("LAAOPlanner").ui.atriumSelector.currentNode() is cavity


def test_a_maps_movie_and_curve_stay_behind_with_it(desktop, scene):
    panel = desktop.open("LATInterpolation")
    for button in (panel.ui.sampleButton, panel.ui.applyButton, panel.ui.drawButton, panel.ui.movieButton):
        desktop.click(button)
    browser, curve = panel.result.outputs()["browser"], panel.ui.regionSelector.currentNode()
    assert browser.GetPlaybackActive() and curve.GetDisplayVisibility()
    # The curve hands every array of its surface to a calculator, as a variable.
    assert all(map(str.isidentifier, polydata.point_arrays(panel.result.model.GetPolyData())))
    desktop.click(desktop.open("ECGInverse").ui.sampleButton)
    assert not browser.GetPlaybackActive() and not curve.GetDisplayVisibility()


def test_nothing_runs_for_a_panel_that_has_gone(desktop):
    panel, done = desktop.open("ECGInverse"), []
    panel.cleanup()
    panel.later(lambda: done.append(True))
    desktop.settle()
    assert not done
