"""A result is out of date when, and only when, an input has changed."""

import numpy as np
import pytest
import slicer
from scipy.spatial.transform import Rotation
from vtkmodules.util.numpy_support import numpy_to_vtk

from CardiacEPCore import sample
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.volume import image_array
from CardiacEPCore.scene import masks, writing
from CardiacEPCore.scene.hierarchy import ancestor, file_under
from CardiacEPCore.scene.host import load_scene, remove_node, save_scene
from CardiacEPCore.scene.loading import add_node
from CardiacEPCore.scene.logic import BaseLogic
from CardiacEPCore.scene.result import Result

CAVITY = sample.cavity(3)
TURN = np.r_[np.c_[Rotation.from_euler("xyz", [20, 30, 40], degrees=True).as_matrix(), [5, 60, 700]], [[0, 0, 0, 1]]]
SPATIAL = ("image", "segments", "model", "markups")


class Measured(Result):
    INPUT_ATTRIBUTES = ("Boundaries",)


class Logic(BaseLogic):
    RESULTS = {"measured": Measured, "derived": Result}  # noqa: RUF012

    def run(self, inputs, kind="measured"):
        with self.recording(kind, kind, inputs) as run:
            writing.set_table(run.node("table", "vtkMRMLTableNode", "Figures"), {"a": np.ones(1)})
        return run.result


@pytest.fixture
def inputs(scene):
    def new(kind):
        return add_node(scene, f"vtkMRML{kind}Node", kind)

    values = np.random.default_rng(0).normal(size=5000)
    values[7] = np.nan
    nodes = {
        "image": writing.set_volume(new("ScalarVolume"), CAVITY.like(CAVITY.array * np.float32(1.3))),
        "segments": masks.set_segments(new("Segmentation"), {"a": CAVITY}),
        "model": writing.set_model(new("Model"), sample.surface(4)),
        "markups": writing.set_points(new("MarkupsFiducial"), np.eye(3) * 33.33333333, list("abc")),
        "table": writing.set_table(new("Table"), {"value": values, "text": ["a"] * 5000}),
    }
    mesh, times = nodes["model"].GetPolyData(), slicer.vtkMRMLStaticMeasurement()
    per_face = numpy_to_vtk(np.arange(mesh.GetNumberOfCells()) / 7, deep=True)
    per_face.SetName("Voltage")
    mesh.GetCellData().AddArray(per_face)
    times.SetName("LAT")
    times.SetControlPointValues(numpy_to_vtk(values[:3], deep=True))
    nodes["markups"].AddMeasurement(times)
    return nodes


def move(nodes, matrix):
    transform = add_node(nodes[0].GetScene(), "vtkMRMLLinearTransformNode", "Move")
    transform.SetMatrixTransformToParent(writing.vtk_matrix(matrix))
    for node in nodes:
        node.SetAndObserveTransformNodeID(transform.GetID())


def flip_a_voxel(image):
    voxels = image_array(image)
    voxels[tuple(size // 2 for size in voxels.shape)] = 0
    image.Modified()


EDITS = [
    ("image", lambda node: flip_a_voxel(node.GetImageData())),
    ("image", lambda node: node.SetSpacing(3, 3, 3.1)),
    ("segments", lambda n: flip_a_voxel(n.GetSegmentation().GetSegment("a").GetRepresentation("Binary labelmap"))),
    ("segments", lambda node: masks.set_segments(node, {"a": CAVITY.like(np.roll(CAVITY.array, 1, 0))})),
    ("model", lambda node: node.GetPolyData().GetPoints().SetPoint(0, 1, 2, 3)),
    ("model", lambda node: node.GetPolyData().GetCellData().GetArray("Voltage").SetValue(3, 0)),
    ("markups", lambda node: node.GetMeasurement("LAT").GetControlPointValues().SetValue(1, 40)),
    ("markups", lambda node: node.SetNthControlPointPosition(0, 33.4, 0, 0)),
    ("markups", lambda node: node.SetNthControlPointDescription(0, "12 ms")),
    ("table", lambda node: node.SetCellText(100, 0, "0.1")),
    ("table", lambda node: node.SetCellText(100, 1, "b")),
    ("table", lambda node: node.SetAttribute("Boundaries", "1")),
    *((role, lambda node: move([node], TURN)) for role in SPATIAL),
]


@pytest.mark.parametrize(("role", "edit"), EDITS)
def test_an_edit_outdates_the_result_and_those_built_on_it_until_it_is_run_again(inputs, role, edit):
    logic = Logic()
    result = logic.run(inputs)
    derived = logic.run({"source": result.record}, "derived")
    assert not derived.outdated() and not result.cautions()
    edit(inputs[role])
    with result.updating():
        pass
    assert inputs[role].GetName() in result.cautions()[0]
    with pytest.raises(InputError, match="out of date"):
        derived.require_current()
    assert not logic.run(inputs).outdated()


def test_saving_renaming_deleting_and_moving_all_together_change_nothing(scene, inputs, tmp_path):
    result = Logic().run(inputs)
    move([inputs[role] for role in SPATIAL], TURN)
    inputs["segments"].GetSegmentation().AddEmptySegment()
    inputs["model"].SetName("Another")
    assert not result.outdated()
    save_scene(scene, tmp_path / "scene.mrb")
    [reopened] = Logic(load_scene(tmp_path / "scene.mrb")).results()
    assert not reopened.outdated()
    remove_node(inputs["image"])
    assert not result.outdated()
    move([inputs[role] for role in SPATIAL[1:]], np.diag([1.1, 1.1, 1.1, 1]))
    assert result.outdated()


def test_a_result_is_filed_under_its_input_s_study(scene, inputs):
    hierarchy = scene.GetSubjectHierarchyNode()
    study = hierarchy.CreateStudyItem(hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), "P01"), "MRI")
    file_under(inputs["image"], study)
    result = Logic().run(inputs)
    derived = Logic().run({"source": result.record}, "derived")
    assert ancestor(result.output("table"), "Study") == ancestor(derived.output("table"), "Study") == study
