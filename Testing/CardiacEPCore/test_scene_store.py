import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from CardiacEPCore import sample
from CardiacEPCore.colours import ColourScale
from CardiacEPCore.errors import Cancelled, InputError
from CardiacEPCore.geometry import polydata
from CardiacEPCore.scene import display, host, masks, reading, writing
from CardiacEPCore.scene.loading import add_node
from CardiacEPCore.scene.logic import BaseLogic
from CardiacEPCore.scene.result import Result

SHIFT = np.eye(4) + np.outer([5, -3, 2, 0], [0, 0, 0, 1])


class Logic(BaseLogic):
    RESULTS = {"everything": Result}  # noqa: RUF012

    def run(self, model, cancel=False):
        surface = reading.surface_from_model(model)
        height = np.where(surface.vertices[:, 0] > 25, np.nan, surface.vertices[:, 2])
        with self.recording("everything", "Everything", {"surface": model}) as run:
            shown = writing.set_model(run.node("map", "vtkMRMLModelNode", "Map"), surface, {"height": height})
            display.colour_by(shown, "height", ColourScale("Height", -30, 30))
            masks.set_segments(run.node("segments", "vtkMRMLSegmentationNode", "Segments"), {"a": sample.cavity(3)})
            writing.set_table(run.node("table", "vtkMRMLTableNode", "Table"), {"x": np.array([1 / 3, np.nan])})
            writing.set_points(run.node("points", "vtkMRMLMarkupsFiducialNode", "Points"), surface.vertices[:3])
            writing.set_arrays(run.node("arrays", "vtkMRMLTextNode", "Arrays"), {"height": height})
            nodes = [run.node(kind, f"vtkMRML{kind}Node", kind) for kind in ("Sequence", "SequenceBrowser", "Model")]
            frames = {time: polydata.make_lines([surface.vertices[time : time + 5]]) for time in range(3)}
            writing.set_sequence(*nodes, frames, "time", "ms")
            run.data["note"] = 'a "b" <c>; é'
            if cancel:
                raise Cancelled
        return run.result


@pytest.fixture
def model(scene):
    return writing.set_model(add_node(scene, "vtkMRMLModelNode", "Atrium"), sample.surface(3))


def transform(node):
    parent = add_node(node.GetScene(), "vtkMRMLLinearTransformNode", "Shift")
    parent.SetMatrixTransformToParent(writing.vtk_matrix(SHIFT))
    node.SetAndObserveTransformNodeID(parent.GetID())
    return node


def test_a_rerun_updates_the_same_nodes_in_one_folder(scene, model):
    first = Logic().run(model)
    first.output("map").SetName("Renamed")
    first.output("SequenceBrowser").SetSelectedItemNumber(2)
    nodes = host.nodes_of(scene)
    assert Logic().run(model) == first
    assert host.nodes_of(scene) == nodes
    hierarchy = scene.GetSubjectHierarchyNode()
    items = [hierarchy.GetItemByDataNode(first.output(role)) for role in ("map", "segments", "table")]
    assert {hierarchy.GetItemName(hierarchy.GetItemParent(item)) for item in items} == {"Everything"}


@pytest.mark.parametrize(
    "edit",
    [
        lambda result: result.output("points").SetNthControlPointPosition(0, 1, 2, 3),
        lambda result: result.output("table").SetCellText(0, 0, "5"),
        lambda result: masks.set_segments(result.output("segments"), {"a": sample.right_atrium(3)}),
    ],
)
def test_an_edited_result_is_kept_and_the_new_one_goes_beside_it(model, edit):
    first = Logic().run(model)
    edit(first)
    second = Logic().run(model)
    assert Logic().results() == [first, second]
    assert (first.edited(), second.edited()) == (True, False)


def test_a_cancelled_run_adds_nothing(scene, model):
    nodes = host.nodes_of(scene)
    with pytest.raises(Cancelled):
        Logic().run(model, cancel=True)
    assert host.nodes_of(scene) == nodes


def test_a_saved_scene_restores_results_unedited(scene, model, tmp_path):
    first = Logic().run(model)
    host.save_scene(scene, tmp_path / "a.mrb")
    [again] = Logic(host.load_scene(tmp_path / "a.mrb")).results()
    assert (again.data, again.outputs().keys(), again.edited()) == (first.data, first.outputs().keys(), False)
    assert again.inputs()["surface"].GetName() == "Atrium"
    stored = reading.arrays_from_text(again.output("arrays"))["height"]
    np.testing.assert_array_equal(stored, reading.arrays_from_model(first.output("map"))["height"])


def test_a_full_disk_is_not_blamed_on_the_scene(scene, model, tmp_path, monkeypatch):
    host.save_scene(scene, tmp_path / "a.mrb")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(OSError, match=r"no room .* to unpack a\.mrb"):
        host.load_scene(tmp_path / "a.mrb", scene)
    assert model.GetScene() is scene


def test_faces_without_a_value_are_drawn_grey_and_only_once(model):
    shown = Logic().run(model).output("map")
    drawn = [shown.GetNthDisplayNode(index) for index in range(2)]
    for node in drawn:
        node.GetOutputMeshConnection().GetProducer().Update()
    coloured, grey = (node.GetOutputMesh() for node in drawn)
    assert np.isfinite(polydata.point_arrays(coloured)["height"]).all()
    assert coloured.GetNumberOfCells() + grey.GetNumberOfCells() == len(sample.surface(3).faces)


def test_a_newer_format_and_a_deleted_output_are_named(scene, model):
    result = Logic().run(model)
    scene.RemoveNode(result.output("table"))
    with pytest.raises(InputError, match=r"table .* deleted"):
        result.output("table")
    result.record.SetParameter("format", "99")
    with pytest.raises(InputError, match="newer"):
        Logic().results()


def test_segments_label_maps_and_models_give_one_mask_under_a_transform(scene, model):
    cavity = sample.cavity(2)
    expected = cavity.positions(np.argwhere(cavity.array)).mean(axis=0) + SHIFT[:3, 3]
    segments = masks.set_segments(add_node(scene, "vtkMRMLSegmentationNode", "Segments"), {"a": cavity})
    labels = writing.set_volume(add_node(scene, "vtkMRMLLabelMapVolumeNode", "Labels"), cavity)
    for node in (segments, labels, model):
        mask = masks.mask_from_node(transform(node))
        assert mask.positions(np.argwhere(mask.array)).mean(axis=0) == pytest.approx(expected, abs=0.4)


def test_one_of_several_labels_must_be_chosen(scene):
    both = sample.cavity(3).like(np.where(sample.cavity(3).array, 1, 2 * sample.right_atrium(3).array).astype("u1"))
    node = writing.set_volume(add_node(scene, "vtkMRMLLabelMapVolumeNode", "Labels"), both)
    with pytest.raises(InputError, match=r"several labels \(1, 2\)"):
        masks.mask_from_node(node)
    assert (masks.mask_from_node(node, 1).array == sample.cavity(3).array).all()


def test_a_scene_saved_as_separate_files_keeps_its_colours_and_arrays(scene, model, tmp_path):
    result = Logic().run(model)
    host.save_scene(scene, tmp_path / "first.mrb")
    # As the Save dialog does for its default format: a file for each node that is not hidden.
    scene.SetRootDirectory(str(tmp_path))
    for node in host.nodes_of(scene, "vtkMRMLStorableNode"):
        if not node.GetHideFromEditors() and node.GetSaveWithScene() and (storage := node.GetStorageNode()):
            storage.SetFileName(str(tmp_path / f"{node.GetName()}.{storage.GetDefaultWriteFileExtension()}"))
            assert storage.WriteData(node)
    assert scene.Commit(str(tmp_path / "scene.mrml"))
    other = host.make_scene()
    other.SetURL(str(tmp_path / "scene.mrml"))
    other.Connect()
    (reopened,) = Logic(other).results()
    heights = [reading.arrays_from_text(found.output("arrays"))["height"] for found in (result, reopened)]
    np.testing.assert_array_equal(*heights)
    tables = [found.output("map").GetDisplayNode().GetColorNode().GetLookupTable() for found in (result, reopened)]
    assert tables[1].GetTableValue(200) == pytest.approx(tables[0].GetTableValue(200), abs=0.01)
