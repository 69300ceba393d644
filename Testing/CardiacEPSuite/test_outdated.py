"""Every input of every kind of result is edited in turn."""

from contextlib import contextmanager
from importlib import import_module

import pytest

from AblationPredictorLib.synthetic import sample_ecg
from CardiacEPCore import sample
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.volume import image_array
from CardiacEPCore.scene.ecg import add_ecg
from CardiacEPCore.scene.loading import add_node
from CardiacEPCore.scene.reading import surface_from_model
from CardiacEPCore.scene.result import Result
from CardiacEPCore.scene.writing import set_model
from CardiacEPSuiteLib import CardiacEPSuiteLogic
from CardiacEPSuiteLib.scene.modules import LAT, MODULES, PREDICTOR, logic_of
from LATInterpolationLib import CompareSettings, Settings


@contextmanager
def edited(node):
    """Change a node a little, and then put it back."""
    if node.IsA("vtkMRMLTableNode"):
        column = node.GetTable().GetColumn(1)
        old = column.GetValue(0)
        column.SetValue(0, old + (" " if isinstance(old, str) else 1))
        yield
        column.SetValue(0, old)
    elif node.IsA("vtkMRMLTextNode"):
        old = node.GetText()
        node.SetText(old + "\n")
        yield
        node.SetText(old)
    elif node.IsA("vtkMRMLMarkupsNode"):
        old = tuple(node.GetNthControlPointPosition(0))
        node.SetNthControlPointPosition(0, old[0] + 2, *old[1:])
        yield
        node.SetNthControlPointPosition(0, *old)
    elif node.IsA("vtkMRMLModelNode"):
        points = node.GetMesh().GetPoints()
        old = points.GetPoint(0)
        points.SetPoint(0, old[0] + 2, *old[1:])
        yield
        points.SetPoint(0, old)
    else:
        is_volume = node.IsA("vtkMRMLVolumeNode")
        image = (
            node.GetImageData()
            if is_volume
            else node.GetSegmentation().GetNthSegment(0).GetRepresentation("Binary labelmap")
        )
        voxels = image_array(image).reshape(-1)
        place = voxels.argmax()
        old, voxels[place] = voxels[place], 0
        image.Modified()
        yield
        voxels[place] = old
        image.Modified()


def add_other_kinds(logic):
    maps, predictor = logic_of(LAT, logic.scene), logic_of(PREDICTOR, logic.scene)
    [first], [study] = logic.patient.maps(), predictor.results()
    surface, points = first.input("surface"), first.input("points")
    maps.compare(surface, points, CompareSettings(samples="30", repeats=2, methods="magic-lat", search=False))
    predictor.predict(study, add_ecg(logic.scene, sample_ecg(200)), {"age": 64, "AF type": "persistent"})
    logic.useSurface(set_model(add_node(logic.scene, "vtkMRMLModelNode", "CT"), sample.surface(3)), cuts=())
    copy = set_model(add_node(logic.scene, "vtkMRMLModelNode", "Again"), surface_from_model(surface))
    maps.subtract(first, maps.interpolate(copy, points, Settings(auto_cut=False)))


def test_no_figure_outlives_an_input(scene):
    logic = CardiacEPSuiteLogic(scene)
    logic.runSample()
    add_other_kinds(logic)
    patient, kinds = logic.patient, set()
    results = patient.all_results()
    assert not any(result.outdated() for result in results)
    modules = {result: module for module in MODULES for result in patient.module_results(module)}
    for node in dict.fromkeys(node for result in results for node in result.sources()):
        watching = [
            result
            for result in results
            if node in [source for role, source in result.inputs().items() if role not in result.LIVE_INPUTS]
        ]
        for result in results:
            if {r.record for r in watching} & set(result.inputs().values()):
                watching.append(result)
        with edited(node):
            in_use = logic.patient.all_results()
            for result in watching:
                kinds.add(result.kind)
                assert "out of date" in Result.outdated(result), (result.kind, node.GetName())
                assert result not in in_use
                if result in modules:
                    assert "out of date" in result.cautions()[0], result.kind
                    with pytest.raises(InputError, match="out of date"):
                        import_module(f"{modules[result]}Lib.report.sections").sections(result)
    assert not any(result.outdated() for result in results)
    every = {kind for module in MODULES for kind in logic_of(module, scene).RESULTS} | set(logic.RESULTS)
    # These have no inputs, follow their inputs' edits, or have a rule and a test of their own.
    assert every - kinds == {"lat.export", "lat.tags", "laao.landmarks", "suite.registration"}
