"""Closing and opening scenes, in views that last as the desktop's do."""

import numpy as np
import pytest
import slicer

from CardiacEPCore import sample
from CardiacEPCore.colours import ColourScale
from CardiacEPCore.scene.display import colour_by, show_only_in
from CardiacEPCore.scene.host import make_scene, nodes_of, save_scene
from CardiacEPCore.scene.loading import add_node
from CardiacEPCore.scene.views.layouts import layout_node, view_node
from CardiacEPCore.scene.views.workspace import Workspace, show
from CardiacEPCore.scene.writing import set_model
from host.views import LiveViews
from support.looking import has_all_in_depth, legend_titles


@pytest.fixture
def views(desktop, scene):
    desktop.module("CardiacEPSuite")
    views = LiveViews(scene)
    yield views
    views.close()


@pytest.fixture
def bundle(tmp_path):
    """An atrium in two views, each with a legend of its own."""
    scene, surface = make_scene(), sample.surface(4.0)
    model = set_model(add_node(scene, "vtkMRMLModelNode", "Atrium"), surface, {"Height": surface.vertices[:, 2]})
    second = scene.AddNewNodeByClass("vtkMRMLModelDisplayNode")
    model.AddAndObserveDisplayNodeID(second.GetID())
    for display, name, title in ((model.GetDisplayNode(), "1", "First"), (second, "EP2", "Second")):
        colour_by(model, "Height", ColourScale(title, -30, 30, "viridis"), display=display)
        show_only_in(display, view_node(scene, "vtkMRMLViewNode", name))
    show(scene, Workspace([model], linked=2))
    save_scene(scene, tmp_path / "scene.mrb")
    return str(tmp_path / "scene.mrb")


def test_each_view_of_an_opened_scene_has_its_shapes_and_its_legend(views, scene, bundle):
    for _patient in range(2):
        scene.Clear()
        assert scene.ReadFromMRB(bundle, False)
        assert [legend_titles(views.window(name)) for name in ("1", "EP2")] == [["First"], ["Second"]]
        assert has_all_in_depth(views.window("1"))
        assert [n.GetNumberOfViewNodeIDs() for n in nodes_of(scene, "vtkMRMLColorLegendDisplayNode")] == [1, 1]


def test_a_shape_that_joins_the_workspace_is_within_the_cameras_depth(views, scene):
    surface = sample.surface(4.0)
    atrium, behind = (add_node(scene, "vtkMRMLModelNode", name) for name in ("Atrium", "Behind"))
    show(scene, Workspace([set_model(atrium, surface)]))
    moved = np.eye(4)
    moved[1, 3] = 200
    show(scene, Workspace([atrium, set_model(behind, surface.transformed(moved))], framed=[atrium]), arriving=False)
    assert has_all_in_depth(views.window("1"))


def test_closing_leaves_the_suites_layout_and_keeps_a_stock_one(views, scene, bundle):
    stock = slicer.vtkMRMLLayoutNode
    assert scene.ReadFromMRB(bundle, False)
    scene.Clear()
    assert layout_node(scene).GetViewArrangement() == stock.SlicerLayoutFourUpView
    layout_node(scene).SetViewArrangement(stock.SlicerLayoutOneUp3DView)
    scene.Clear()
    assert layout_node(scene).GetViewArrangement() == stock.SlicerLayoutOneUp3DView
