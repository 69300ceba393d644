"""The verdict on an atrium, and how it travels through files, scenes and the panel."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from CardiacEPCore import sample
from CardiacEPCore.anatomy import (
    APPENDAGE,
    TRICUSPID,
    VALVE,
    Anatomy,
    Cut,
    Verdict,
    axes_from_letters,
    find_anatomy,
    given_anatomy,
    label_surface,
)
from CardiacEPCore.anatomy.finder import name_survey
from CardiacEPCore.anatomy.heart import moved, united
from CardiacEPCore.anatomy.survey import survey_shape
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.volume import make_grid
from CardiacEPCore.io.cuts import read_anatomy, write_cuts
from CardiacEPCore.scene.clipped import ClippedResult
from CardiacEPCore.scene.writing import set_model, vtk_matrix
from support import altered_atria
from support.atrial_shapes import make_atrium

CUTS = tuple(Cut(name, at - 0.5 * way, way, radius + 4) for name, (at, way, radius) in sample.ostia().items())
DOUBTFUL = Anatomy(CUTS, (), Verdict().doubting(["LSPV", APPENDAGE], "They touch."))
TURN = Rotation.from_rotvec([1.0, -2.0, 0.5]).as_matrix()


def placed(linear):
    matrix = np.eye(4)
    matrix[:3, :3] = linear
    return matrix


def ball(radius_mm):
    grid = make_grid(np.zeros((1, 3)), 1.5, radius_mm + 3)
    points = grid.positions(np.moveaxis(np.indices(grid.array.shape), 0, -1))
    return grid.like(np.linalg.norm(points, axis=-1) < radius_mm)


def assert_named(anatomy, names, linear=None):
    found = {cut.name: cut.centre for cut in anatomy.cuts}
    for name in names:
        true = sample.ostia()[name][0]
        assert np.linalg.norm(found[name] - (true if linear is None else linear @ true)) < 10, name


@pytest.mark.parametrize(("linear", "word"), [(TURN, "turned"), (-TURN, "mirror image")])
def test_a_wrong_header_changes_no_name_and_is_reported(linear, word):
    anatomy = find_anatomy(moved(sample.cavity(1.5), placed(linear)))
    assert_named(anatomy, sample.PARTS[1:], linear)
    assert anatomy.verdict.sure
    assert word in anatomy.cautions()[0]
    assert (np.diag(anatomy.verdict.axes @ linear) > 0.9).all()
    stated = given_anatomy(anatomy.cuts, linear.T)
    assert not stated.cautions()
    assert stated.verdict.axes == pytest.approx(linear.T)
    assert not given_anatomy(anatomy.cuts, None).verdict.frame_contradicted


def test_a_mirrored_header_puts_no_name_in_more_doubt_than_a_turned_one():
    mask = make_atrium(2, "left trunk", flat_valve=False).mask(1.5)
    survey = survey_shape(mask, {})
    first, *others = (name_survey(survey, axes) for axes in (TURN, -TURN, TURN.T, -TURN.T))
    assert first.verdict.trusts(APPENDAGE)
    for other in others:
        assert other.verdict.doubted == first.verdict.doubted
        assert [cut.name for cut in other.cuts] == [cut.name for cut in first.cuts]
        assert np.array([cut.centre for cut in other.cuts]) == pytest.approx(np.array([c.centre for c in first.cuts]))


def test_letters_state_a_frame():
    assert axes_from_letters("LPS") == pytest.approx(np.eye(3))
    assert axes_from_letters("ras") == pytest.approx(np.diag([-1, -1, 1]))
    # A file whose y runs to the head is read as if that were to the back.
    assert axes_from_letters("LSA")[2] == pytest.approx([0, -1, 0])
    with pytest.raises(InputError, match="no frame"):
        axes_from_letters("LRS")


def test_the_right_atrium_is_a_chamber_of_its_own():
    anatomy = find_anatomy(sample.right_atrium(1.5))
    assert (anatomy.verdict.status, anatomy.verdict.chamber) == ("not a left atrium", "right")
    cuts = {cut.name: cut for cut in anatomy.cuts}
    assert cuts.keys() == {"SVC", "IVC", TRICUSPID}
    assert cuts["SVC"].centre[2] > 0 > -25 > cuts["IVC"].centre[2]
    assert set(label_surface(sample.right_atrium_surface(), anatomy.cuts)) == {0, 1, 2, 3}
    assert given_anatomy(anatomy.cuts).verdict.chamber == "right"
    with pytest.raises(InputError, match="The map looks like a right atrium"):
        anatomy.verdict.require_left("The map")


@pytest.mark.parametrize(
    "make",
    [
        lambda: ball(25),
        lambda: ball(12),
        lambda: united([sample.cavity(1.5), sample.right_atrium(1.5)]),
        lambda: altered_atria.joined_atria(sample.cavity(1.5), sample.right_atrium(1.5)),
        lambda: altered_atria.ventricle(CUTS[-1], np.random.default_rng(0)),
        lambda: altered_atria.with_ventricle(sample.cavity(1.5), CUTS[-1], np.random.default_rng(0)),
    ],
    ids=["ball", "small", "two pieces", "both atria", "ventricle", "with its ventricle"],
)
def test_other_shapes_are_no_left_atrium(make):
    anatomy = find_anatomy(make())
    assert not anatomy.cuts
    with pytest.raises(InputError, match="is not a left atrium"):
        anatomy.verdict.require_left("The mask")


def test_a_missing_vein_shifts_no_other_name_and_puts_its_partner_in_doubt():
    mask = altered_atria.without(sample.cavity(1.5), [CUTS[1]])
    anatomy = find_anatomy(mask)
    assert_named(anatomy, ["RSPV", "RIPV", APPENDAGE, VALVE])
    assert anatomy.verdict.trusts("RSPV", "RIPV", APPENDAGE, VALVE)
    [lone] = anatomy.side("left")
    assert anatomy.verdict.doubted == {lone.name}


def test_an_atrium_without_veins_is_doubtful_but_has_its_valve_and_appendage():
    atrium = make_atrium(3)
    atrium.turn, atrium.tubes = np.eye(3), [tube for tube in atrium.tubes if tube[0] == APPENDAGE]
    anatomy = find_anatomy(atrium.mask(1.5))
    assert anatomy.verdict.status == "doubtful"
    assert anatomy.verdict.trusts(APPENDAGE)
    assert list(atrium.parts(np.array([anatomy.appendage.centre + 5 * anatomy.appendage.normal]))) == [APPENDAGE]
    assert np.linalg.norm(anatomy.valve.centre - atrium.valve) < 12


def test_a_file_of_cuts_keeps_its_doubt_until_the_user_settles_it(tmp_path):
    path = tmp_path / "cuts.mrk.json"
    write_cuts(path, DOUBTFUL)
    for _ in range(2):
        read = read_anatomy(path)
        assert [cut.name for cut in read.cuts] == [cut.name for cut in CUTS]
        assert (read.verdict.doubted, len(read.verdict.reasons)) == ({"LSPV", APPENDAGE}, 2)
        assert read.verdict.reasons[0] == "They touch."
        write_cuts(path, read)
    # The name stands twice in a plane, and editing either will do.
    file = json.loads(path.read_text())
    file["markups"][0]["controlPoints"][0]["label"] = "LCPV"
    path.write_text(json.dumps(file))
    assert (read_anatomy(path).cuts[0].name, read_anatomy(path).verdict.doubted) == ("LCPV", {APPENDAGE})
    path.write_text(path.read_text().replace("?", ""))
    assert read_anatomy(path).verdict.sure


class OnTheSample(ClippedResult):
    @property
    def model(self):
        return self.output("surface")


@pytest.fixture
def result(scene):
    result = OnTheSample(scene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", "Sample"))
    with result.updating() as run:
        set_model(run.node("surface", "vtkMRMLModelNode", "Atrium"), sample.surface(3.0))
        result.write_anatomy(run, DOUBTFUL)
    return result


def test_renaming_swaps_two_names_and_settles_them(result):
    lspv, appendage = result.cut_nodes[0], result.cut_nodes[4]
    assert lspv.GetNthControlPointLabel(0) == "LSPV?"
    result.rename_cut(lspv, APPENDAGE)
    assert [node.GetNthControlPointLabel(0) for node in (lspv, appendage)] == [APPENDAGE, "LSPV"]
    assert result.anatomy.appendage.centre == pytest.approx(CUTS[0].centre)
    assert result.anatomy.verdict.sure


def test_an_added_cut_is_in_doubt_until_confirmed_and_only_the_edited_one_has_handles(result):
    result.confirm_cuts()
    added = result.add_cut("RMPV")
    assert result.anatomy.verdict.doubted == {"RMPV"}
    result.edit_cut(added)
    assert [node for node in result.cut_nodes if node.GetDisplayNode().GetHandlesInteractive()] == [added]
    result.confirm_cuts()
    assert result.anatomy.verdict.sure


def test_the_stated_frame_moves_with_a_registered_atrium(result, scene):
    transform = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    transform.SetMatrixTransformToParent(vtk_matrix(placed(TURN)))
    for node in (result.model, *result.cut_nodes):
        node.SetAndObserveTransformNodeID(transform.GetID())
    result.confirm_cuts()
    assert not result.anatomy.verdict.frame_contradicted
    assert result.anatomy.verdict.axes == pytest.approx(TURN.T)


@pytest.mark.parametrize("case", ["LJSDNM", "8M99G0", "5HH0WP", "CLXFYO"])
def test_real_trunks_and_valves(shared, case):
    from CardiacEPCore.io.hearts import read_heart

    found = {
        cut.name: cut.centre
        for cut in find_anatomy(read_heart(shared / f"data/lge/la2018_{case}/cavity.nrrd").atrium).cuts
    }
    for name, label in json.loads((shared / "data/lge/anatomy.json").read_text())[case].items():
        if label["sure"]:
            assert np.linalg.norm(found[name] * [-1, -1, 1] - label["lps"]) < (12 if name == VALVE else 10), name
