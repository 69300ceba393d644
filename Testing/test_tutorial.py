"""Walks the tutorial, draws each step with Slicer's displayable managers, and checks what a person would."""

import dataclasses

import pytest
import slicer

from CardiacEPCore.scene.host import load_scene, make_scene, nodes_of, save_scene
from CardiacEPCore.summary import MOST_FIGURES
from host import Desktop
from host.views import render
from support.tutorial import HOME, LEGENDS, STEPS, finding_of, walk

SIZE = (780, 540)
PANEL_PIXELS = 900
RESULTS = [*STEPS, "joint", "linked", "gaps", "study"]


@dataclasses.dataclass
class Seen:
    screen: object
    workspace: object
    height: int
    squeezed: list
    finding: object
    handles: list
    others: set
    """The nodes that earlier steps' results made."""


def look(desktop, panel, others):
    desktop.settle()
    workspace = panel.workspace()
    screen = render(slicer.mrmlScene, subject=workspace.framed or workspace.shown[:1], size=SIZE)
    markups = [node for node in screen.shapes if node.IsA("vtkMRMLMarkupsNode")]
    handles = [node for node in markups if node.GetDisplayNode().GetHandlesInteractive()]
    finding = finding_of(panel).finding
    return Seen(screen, workspace, desktop.height(panel), desktop.squeezed(panel), finding, handles, set(others))


def data_tree(scene):
    """Return the classes of the charts' series and the colour tables that the Data module would list."""
    excluded = slicer.vtkMRMLSubjectHierarchyConstants.GetSubjectHierarchyExcludeFromTreeAttributeName()
    helpers = [*nodes_of(scene, "vtkMRMLPlotSeriesNode"), *nodes_of(scene, "vtkMRMLColorTableNode")]
    assert helpers
    return {node.GetClassName() for node in helpers if not (node.GetHideFromEditors() or node.GetAttribute(excluded))}


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder, steps, made = tmp_path_factory.mktemp("tutorial"), {}, set()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slicer, "mrmlScene", make_scene(), raising=False)
        desktop = Desktop(patch, folder)
        for name, panel in walk(desktop):
            steps[name] = look(desktop, panel, made)
            if name in STEPS:
                made |= {node for result in panel.logic.results() for node in result.outputs().values()}
            if name == "fibrosis":
                save_scene(slicer.mrmlScene, folder / "scene.mrb")
        steps["back to the map"] = look(desktop, desktop.open("LATInterpolation"), ())
        desktop.click(desktop.open("LATInterpolation").viewButtons["LAO"])
        steps["LAO"] = slicer.mrmlScene.GetSingletonNode("1", "vtkMRMLCameraNode").GetCamera().GetViewPlaneNormal()
        desktop.open(HOME)
        steps["data tree"] = data_tree(slicer.mrmlScene)
        save_scene(slicer.mrmlScene, folder / "whole.mrb")
        load_scene(folder / "whole.mrb", slicer.mrmlScene)
        steps["home reopened"] = finding_of(desktop.open(HOME)).finding
        desktop.close()
        steps["reopened"] = render(load_scene(folder / "scene.mrb"), size=SIZE)
        yield steps


@pytest.mark.parametrize("step", ["patient", *LEGENDS])
def test_the_result_spans_half_the_view_with_little_in_front_of_it(seen, step):
    screen = seen[step].screen
    assert screen.span >= 0.5
    assert not screen.cut_off
    # A plan is seen through the atrium's wall.
    assert screen.covered < 0.15 or step == "plan"
    assert len(seen[step].handles) <= 1


@pytest.mark.parametrize("step", LEGENDS)
def test_each_3d_view_has_one_legend_and_no_other_view_has_any(seen, step):
    legends = seen[step].screen.legends
    assert [len(titles) for titles in legends.values()] == [1] * LEGENDS[step]
    assert not legends.keys() & {"Red", "Green", "Yellow"}


@pytest.mark.parametrize("step", RESULTS)
def test_nothing_of_another_result_shows(seen, step):
    shown = set(seen[step].screen.shapes)
    assert shown <= set(seen[step].workspace.shown)
    assert not shown & seen[step].others


@pytest.mark.parametrize("step", RESULTS)
def test_the_panel_fits_and_gives_its_finding_with_a_few_explained_figures(seen, step):
    finding = seen[step].finding
    assert seen[step].height <= PANEL_PIXELS
    assert not seen[step].squeezed
    assert finding.sentence.endswith(".")
    assert 0 < len(finding.main) <= MOST_FIGURES
    assert [row.label for row in (*finding.main, *finding.rest) if not row.meaning] == []


def test_slices_show_each_steps_own_scan(seen):
    names = [{scan.GetName() for scan in seen[step].screen.scans.values()} for step in ("fibrosis", "fibrosis-after")]
    assert names == [{"LGE (synthetic)"}, {"LGE after ablation (synthetic)"}]


@pytest.mark.parametrize("step", ["fibrosis", "ecg", "study"])
def test_curves_are_in_plot_views(seen, step):
    charts = seen[step].screen.charts
    assert charts and all(chart.GetNumberOfPlotSeriesNodes() for chart in charts)


def test_opening_a_panel_again_brings_its_result_back(seen):
    before, after = seen["map"].screen, seen["back to the map"].screen
    assert (after.shapes, after.legends, after.span) == (before.shapes, before.legends, before.span)
    assert seen["LAO"] == pytest.approx([-(0.5**0.5), 0.5**0.5, 0], abs=1e-6)


def test_a_saved_scene_opens_as_it_was_left(seen):
    before, after = seen["fibrosis"].screen, seen["reopened"]
    assert (after.views, after.legends) == (before.views, before.legends)
    assert [node.GetName() for node in after.shapes] == [node.GetName() for node in before.shapes]
    assert after.span >= 0.5
    assert seen["home reopened"].sentence == seen["gaps"].finding.sentence


def test_the_data_module_lists_no_helpers(seen):
    assert not seen["data tree"]
