"""Figures declared once, in the panel and the report."""

import dataclasses

import numpy as np
from bs4 import BeautifulSoup

from CardiacEPCore import sample
from CardiacEPCore.report.page import Folded, Grid, Section, write_page
from CardiacEPCore.scene.masks import set_segments
from CardiacEPCore.scene.writing import set_volume
from CardiacEPCore.settings import BaseSettings, setting
from CardiacEPCore.summary import Finding, Quantity, data_dictionary

QUANTITIES = {
    "burden_percent": Quantity("Burden", "%", 1, "Share of the wall", interval=("low", "high")),
    "shift_mm": Quantity("Shift", "mm", 0),
    "reached": Quantity("Reached", words={True: "within reach", None: "not tried"}),
    "gap_mm": Quantity("Gap", "mm", 1),
}
SUMMARY = {"burden_percent": np.float32(12.34), "low": 10, "high": 15.06, "shift_mm": -0.2, "reached": None}
FINDING = Finding("Some <fibrosis>.", SUMMARY | {"gap_mm": np.nan}, QUANTITIES, ["shift_mm", "absent"], ["Noisy."])


def test_figures_are_shown_as_declared_and_others_not_at_all():
    assert [row[:2] for row in FINDING.main] == [("Shift", "0 mm")]
    assert [row.text for row in FINDING.rest] == ["12.3% (10.0 to 15.1)", "not tried", "–"]
    assert data_dictionary(QUANTITIES)["column"][:3] == ["burden_percent", "low", "high"]


def test_a_report_opens_with_findings_folds_long_tables_and_ends_with_disclaimers(tmp_path):
    blocks = [Grid("Long", {"gap_mm": range(40)}, QUANTITIES), Grid("Short", {"a": [1]}), Folded("More", ["Text"])]
    write_page(tmp_path / "r.html", "T", [Section("S", blocks, finding=FINDING, notes=["Always."])])
    page = BeautifulSoup((tmp_path / "r.html").read_text("utf-8"), "html.parser")
    assert [p.text for p in page.select("#findings p")] == ["Some <fibrosis>.", "Noisy."]
    assert [summary.text for summary in page.select("details > summary")][:2] == ["Long", "More"]
    assert page.select_one("details th").text == "Gap (mm)"
    assert page.select_one("footer li").text == "Always."


def test_a_panel_shows_a_finding_with_its_meanings(desktop):
    import qt

    from CardiacEPCore.ui.finding import FindingView

    place = qt.QWidget()
    view = FindingView(desktop.open("ECGInverse"), place)
    view.show(FINDING)
    assert "&lt;fibrosis&gt;" in view.sentenceLabel.text
    assert "Burden: 12.3%" in view.text
    assert any("Share of the wall" in label.toolTip for label in place.findChildren(qt.QLabel._class))


def test_a_choice_shows_words_and_keeps_values(desktop):
    from CardiacEPCore.ui.controls import bind, make_control

    @dataclasses.dataclass(frozen=True)
    class Settings(BaseSettings):
        method: str = setting("iir", "How", choices={"sd": "Standard deviations", "iir": "Intensity ratio"})

    box = make_control(Settings.declared()["method"])
    assert (box.currentText, bind(box).get()) == ("Intensity ratio", "iir")
    bind(box).set("sd")
    assert box.currentText == "Standard deviations"


def test_segments_and_labels_are_picked_from_a_list_that_follows_the_node(desktop, scene):
    import qt
    import slicer

    from CardiacEPCore.ui.segments import SegmentPicker

    panel, mask, selector, box = (
        desktop.open("ECGInverse"),
        sample.cavity(3),
        slicer.qMRMLNodeComboBox(),
        qt.QComboBox(),
    )
    selector.objectName, box.objectName = "shapeSelector", "partBox"
    selector.nodeTypes = ["vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode"]
    selector.setMRMLScene(scene)
    panel.state.keep(selector)
    picker = SegmentPicker(panel, selector, box)
    parts = set_segments(scene.AddNewNodeByClass("vtkMRMLSegmentationNode"), {"aorta": mask, "blood": mask})
    selector.setCurrentNode(parts)
    picker.choose("blood")
    parts.GetSegmentation().RemoveSegment("aorta")
    desktop.settle()
    assert (picker.segment, box.count) == ("blood", 2)
    values = (mask.array * np.where(np.indices(mask.array.shape)[0] % 2, 7, 3)).astype("u1")
    selector.setCurrentNode(set_volume(scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode"), mask.like(values)))
    assert picker.segment is None
    assert [box.itemData(index) for index in range(box.count)] == ["", "3", "7"]
