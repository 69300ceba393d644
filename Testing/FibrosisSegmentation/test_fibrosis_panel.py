import pytest
import slicer

from CardiacEPCore.geometry.volume import image_array
from CardiacEPCore.scene.host import load_scene, save_scene
from CardiacEPCore.scene.masks import mask_from_node
from FibrosisSegmentationLib.evaluation.agreement import dice
from FibrosisSegmentationLib.synthetic import true_burden
from support.lge_cases import as_node, atrium, ball, true_cuts, write_dicom


@pytest.fixture
def panel(desktop):
    return desktop.open("FibrosisSegmentation")


def shown_burden(panel):
    burden = panel.result.summary()["burden_percent"]
    assert f"{burden:.1f}% of the left-atrial wall" in panel.finding.text
    return burden


def test_the_sample_from_a_click_to_a_report(desktop, panel, tmp_path):
    ui = panel.ui
    assert "missing" in desktop.click(ui.applyButton, fails=True)
    desktop.click(ui.sampleButton)
    desktop.click(ui.applyButton)
    first = shown_burden(panel)
    assert first == pytest.approx(true_burden(panel.result.surface.vertices, panel.result.arrays["Counted"]), abs=1)
    assert (len(panel.workspace().charts), len(panel.workspace().shown)) == (1, 1)
    ui.cutsSection.collapsed = False
    assert panel.workspace().shown[1:] == panel.result.cut_nodes

    ui.thresholdSlider.value = 150
    desktop.settle()
    assert shown_burden(panel) < first - 2
    ui.arrayBox.currentIndex = 2
    assert "Region" in panel.result.model.GetDisplayNode().GetActiveScalarName()

    ui.referenceSelector.setCurrentNode(as_node(panel.logic.scene, atrium().scar))
    desktop.click(ui.compareButton)
    assert "Fibrosis: HD95" in panel.comparison.view.text
    desktop.answers.append(tmp_path / "report.html")
    desktop.click(ui.reportButton)
    assert "Against the reference" in (tmp_path / "report.html").read_text("utf-8")
    desktop.click(ui.editButton)
    assert desktop.selected == ["SegmentEditor"]


def test_the_figures_follow_edits_and_a_saved_scene_reopens(desktop, panel, scene, tmp_path):
    ui, image, cavity = panel.ui, as_node(scene, atrium().image, "LGE"), as_node(scene, atrium().cavity)
    result = panel.logic.segment(image, cavity, cuts=true_cuts()[:-1])
    panel.chooseInputs(image=image, cavity=cavity)
    panel.showSettings({"method": "iir"})
    desktop.click(ui.applyButton)
    assert "mitral valve was not found" in desktop.questions.pop()
    first, valve = shown_burden(panel), result.cuts[-1]

    result.cut_nodes[-1].SetCenterWorld((valve.centre - 6 * valve.normal).tolist())
    desktop.settle()
    moved = shown_burden(panel)
    assert moved != first
    layer = result.segmentation.GetSegmentation().GetSegment("Fibrosis").GetRepresentation("Binary labelmap")
    image_array(layer)[:20] = 0
    layer.Modified()
    desktop.settle()
    corrected = shown_burden(panel)
    assert corrected < moved

    save_scene(scene, tmp_path / "case.mrb")
    scene.Clear()
    desktop.settle()
    assert not ui.resultsSection.enabled
    load_scene(tmp_path / "case.mrb", scene)
    desktop.settle()
    assert (panel.settings().method, ui.imageSelector.currentNode().GetName()) == ("iir", "LGE")
    assert shown_burden(panel) == pytest.approx(corrected)

    desktop.click(ui.applyButton)
    assert shown_burden(panel) == pytest.approx(corrected, abs=0.05)
    desktop.click(ui.discardButton)
    assert shown_burden(panel) == pytest.approx(moved, abs=0.05)

    panel.cuts.cutBox.currentIndex = len(panel.result.cuts) - 1
    desktop.click(panel.cuts.deleteButton)
    assert "Unclipped burden" in panel.finding.text
    desktop.click(panel.cuts.addButton)
    assert "Unclipped" not in panel.finding.text

    panel.result.segmentation.GetSegmentation().RemoveSegment("Wall")
    desktop.settle()
    assert "was deleted" in panel.finding.text


def test_one_click_leads_to_a_chosen_cavity(desktop, panel, scene):
    image = as_node(scene, atrium().image, "LGE")
    panel.chooseInputs(image=image)
    panel.guide.logic.seeds(image).AddControlPointWorld([0, 0, 0])
    desktop.click(panel.guide.guessButton)
    cavity = mask_from_node(panel.ui.cavitySelector.currentNode(), panel.pickers["cavity"].segment)
    assert dice(cavity.resampled(atrium().cavity).array, atrium().cavity.array) > 0.6


def test_a_dicom_folder_offers_its_series(desktop, panel, tmp_path):
    image = ball(spacing=(4, 4, 4))[0]
    write_dicom(tmp_path / "study", image, 5, "W")
    write_dicom(tmp_path / "study", image.like(0 * image.array), 4, "M")
    desktop.answers += [tmp_path / "study", "2: series 5,  [W], 15 images"]
    desktop.click(panel.ui.dicomButton)
    assert image_array(panel.ui.imageSelector.currentNode().GetImageData()).max() == int(image.array.max())


def test_an_installed_segmenter_is_offered(desktop):
    slicer.modules.slicernninteractive = object()
    buttons = desktop.open("FibrosisSegmentation").guide.segmenterButtons
    assert list(buttons) == ["SlicerNNInteractive"]
    desktop.click(buttons["SlicerNNInteractive"])
    assert desktop.selected == ["SlicerNNInteractive"]


def test_a_cut_that_no_longer_parts_its_vein_is_named(desktop, panel, scene):
    image, cavity = as_node(scene, atrium().image, "LGE"), as_node(scene, atrium().cavity)
    result = panel.logic.segment(image, cavity, cuts=true_cuts())
    panel.chooseInputs(image=image, cavity=cavity)
    desktop.settle()
    assert "all round" not in panel.finding.text
    vein, node = result.cuts[0], result.cut_nodes[0]
    node.SetCenterWorld((vein.centre + vein.radius_mm * vein.axes[0]).tolist())
    desktop.settle()
    assert f"count as body: {vein.name}." in panel.finding.text
