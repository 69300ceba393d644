import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from CardiacEPCore import sample
from CardiacEPCore.anatomy import Anatomy, Verdict
from CardiacEPCore.errors import Cancelled, InputError
from CardiacEPCore.geometry.frames import apply_matrix
from CardiacEPCore.geometry.volume import image_array
from CardiacEPCore.scene.host import remove_node
from CardiacEPCore.scene.loading import add_node
from CardiacEPCore.scene.masks import segment_mask, set_segments
from CardiacEPCore.scene.writing import set_model, set_volume, vtk_matrix
from FibrosisSegmentationLib import FibrosisSegmentationLogic, Settings
from FibrosisSegmentationLib.evaluation.structures import FIBROSIS, WALL
from FibrosisSegmentationLib.imaging.filters import moved
from FibrosisSegmentationLib.synthetic import synthetic_lge, true_burden
from support.lge_cases import as_node, atrium, ball, true_cuts


@pytest.fixture
def logic(scene):
    return FibrosisSegmentationLogic()


@pytest.fixture
def inputs(scene):
    return as_node(scene, atrium().image, "LGE"), as_node(scene, atrium().cavity)


@pytest.fixture
def result(logic, inputs):
    return logic.segment(*inputs, cuts=true_cuts())


def burden(result):
    return result.summary()["burden_percent"]


def test_the_figures_are_the_samples_own(result):
    summary, surface, arrays = result.summary(), result.surface, result.arrays
    assert summary["burden_percent"] == pytest.approx(atrium().burden_percent, abs=2)
    assert np.mean((arrays["Fibrosis"] == (sample.scar(surface.vertices) > 0.5))[arrays["Counted"] > 0]) > 0.96
    assert summary["septum_burden_percent"] < 5 < summary["anterior_wall_burden_percent"]
    regions = result.regional_burden(result.state()).values()
    assert sum(region["fibrosis_volume_ml"] for region in regions) == pytest.approx(summary["fibrosis_volume_ml"])
    assert "another method" in summary["utah_stage_note"]
    curve = result.curve()
    assert np.interp(result.threshold, curve["threshold"], curve["burden_percent"]) == pytest.approx(
        burden(result), abs=0.01
    )


@pytest.mark.parametrize("method", ["wall-peak", "iir"])
def test_the_burden_by_threshold_is_what_moving_the_threshold_gives(logic, inputs, method):
    result = logic.segment(*inputs, Settings(method=method), cuts=true_cuts())
    segments = result.segments()
    painted = segments[FIBROSIS].array.copy()
    painted[: len(painted) // 3] = segments[WALL].array[: len(painted) // 3]
    set_segments(result.segmentation, segments | {FIBROSIS: segments[FIBROSIS].like(painted)})
    columns = result.burden_by_threshold()
    for threshold in (1.05, 1.4):
        logic.setThreshold(result, threshold)
        row, summary = np.isclose(columns["threshold"], threshold), result.summary()
        assert len(columns) == 4 and summary["corrected_by_hand"]
        assert {key: column[row].item() for key, column in columns.items()} == pytest.approx(
            {key: summary[key] for key in columns}, abs=0.01
        )


def test_a_very_noisy_scan_gets_a_caution(logic, scene, result):
    image, cavity, _ = ball(noise=0.75, spacing=(1.5, 1.5, 1.5))
    noisy = logic.segment(as_node(scene, image, "LGE"), as_node(scene, cavity), cuts=())
    assert ["very noisy" in " ".join(one.cautions()) for one in (result, noisy)] == [False, True]


def test_a_cut_that_misses_the_atrium_is_not_called_clipped(logic, result):
    name = result.cuts[0].name
    result.cut_nodes[0].SetCenterWorld([500, 0, 0])
    assert name not in result.summary()["clipped_parts"]
    assert f"These cuts remove nothing: {name}." in " ".join(result.cautions())


def test_scar_given_as_the_wall_gets_a_caution(logic, scene):
    image, cavity, scar = (as_node(scene, volume) for volume in ball(spacing=(1.5, 1.5, 1.5)))
    assert "lines only" in " ".join(logic.segment(image, cavity, wall=scar, cuts=()).cautions())


def test_a_probability_map_is_no_cavity(logic, scene, inputs):
    with pytest.raises(InputError, match="holds fractions"):
        logic.segment(inputs[0], as_node(scene, atrium().image.like(atrium().image.array / 300)))


def test_the_burden_follows_the_cuts_and_has_none_without_the_valve(logic, inputs, result):
    before, valve = result.summary(), result.cuts[-1]
    result.cut_nodes[-1].SetCenterWorld((valve.centre - 6 * valve.normal).tolist())
    result.cut_nodes[-1].SetSize(55, 55)
    moved = result.summary()
    assert moved["wall_volume_ml"] < before["wall_volume_ml"] - 1
    logic.update(result)
    assert result.summary() == moved
    assert logic.segment(*inputs).summary()["wall_volume_ml"] == pytest.approx(moved["wall_volume_ml"], rel=1e-3)

    remove_node(result.cut_nodes[-1])
    assert not {"burden_percent", "utah_stage", "septum_burden_percent"} & result.summary().keys()
    assert result.summary()["unclipped_wall_volume_ml"] > before["wall_volume_ml"]
    assert "mitral valve is not clipped" in result.cautions()[0]
    result.add_cut("mitral valve")
    assert "burden_percent" in result.summary(logic.update(result))


def test_corrections_count_and_outlast_thresholds_cuts_and_reruns(logic, inputs, result):
    before = burden(result)
    layer = result.segmentation.GetSegmentation().GetSegment("Fibrosis").GetRepresentation("Binary labelmap")
    voxels = image_array(layer)
    erased = voxels[: len(voxels) // 2].sum() / voxels.sum()
    voxels[: len(voxels) // 2] = 0
    corrected = burden(result)
    assert corrected == pytest.approx(before * (1 - erased), abs=1)

    threshold = result.threshold
    assert result.summary(logic.setThreshold(result, 2.5))["burden_percent"] == 0
    logic.setThreshold(result, threshold)
    cut = result.cuts[0]
    for centre in (cut.centre - 4 * cut.normal, cut.centre):
        result.cut_nodes[0].SetCenterWorld(centre.tolist())
        logic.update(result)
    assert burden(result) == pytest.approx(corrected)

    again = logic.segment(*inputs)
    assert again != result
    assert (burden(again), burden(result)) == pytest.approx((corrected, corrected), abs=0.05)
    assert "carried over" in " ".join(again.cautions())
    assert burden(logic.segment(*inputs, keepCorrections=False)) == pytest.approx(before, abs=0.05)


def test_a_model_under_a_transform_is_as_good_as_the_mask(scene, logic, inputs, result):
    matrix = np.array([[0, 1, 0, 40], [-1, 0, 0, 5], [0, 0, 1, -9], [0, 0, 0, 1.0]])
    model = set_model(add_node(scene, "vtkMRMLModelNode", "LA"), sample.surface().transformed(np.linalg.inv(matrix)))
    transform = add_node(scene, "vtkMRMLLinearTransformNode", "Pose")
    transform.SetMatrixTransformToParent(vtk_matrix(matrix))
    model.SetAndObserveTransformNodeID(transform.GetID())
    assert burden(logic.segment(inputs[0], model, cuts=true_cuts())) == pytest.approx(burden(result), abs=0.5)


def test_a_reference_may_label_the_wall_or_the_blood_pool(scene, logic, result):
    cavity, parts = atrium().cavity, atrium().parts
    pool = np.zeros_like(cavity.array)
    pool[cavity.array] = sample.part_labels(cavity.positions(np.argwhere(cavity.array))) == sample.PARTS.index("RSPV")
    masks = {"scar": atrium().scar, "Body": parts.like(parts.array == 1), "RSPV": cavity.like(pool)}
    masks["LAA"] = parts.like(parts.array == 1 + sample.PARTS.index("appendage"))
    compared = logic.compare(result, set_segments(add_node(scene, "vtkMRMLSegmentationNode", "Truth"), masks))
    assert all(compared[name]["dice"] > 0.85 for name in ("Fibrosis", "Wall", "RSPV", "appendage")), compared


def test_a_given_wall_is_not_clipped(scene, logic, inputs):
    wall = atrium().wall
    result = logic.segment(*inputs, wall=as_node(scene, wall), cuts=true_cuts())
    assert segment_mask(result.segmentation, "Wall").array.sum() == wall.array.sum()
    assert burden(result) > 0


def test_a_scan_that_misses_part_of_the_atrium_says_so(scene, logic):
    image, cavity, _ = (volume.cropped((slice(0, 38), slice(None), slice(None))) for volume in ball())
    result = logic.segment(as_node(scene, image), as_node(scene, cavity), cuts=())
    assert any("runs off the scan" in caution for caution in result.cautions())


def test_a_refused_or_cancelled_run_adds_nothing(scene, logic, inputs):
    labels = as_node(scene, atrium().parts)
    count = scene.GetNumberOfNodes()

    def cancel(fraction, stage):
        if fraction > 0.7:
            raise Cancelled

    with pytest.raises(InputError, match="--label"):
        logic.segment(inputs[0], labels)
    with pytest.raises(Cancelled):
        logic.segment(*inputs, Settings(clipping="none"), cancel)
    assert scene.GetNumberOfNodes() == count


def voxels_of(result, segment):
    return image_array(result.segmentation.GetSegmentation().GetSegment(segment).GetRepresentation("Binary labelmap"))


def test_a_rerun_on_an_edited_cavity_keeps_erased_wall_and_cuts(logic, inputs, result):
    before = result.summary()
    for segment in ("Wall", "Fibrosis"):
        voxels_of(result, segment)[:, :, : 2 * voxels_of(result, segment).shape[2] // 5] = 0
    corrected = result.summary()
    assert corrected["wall_area_cm2"] < before["wall_area_cm2"] - 10
    redrawn = ndimage.binary_dilation(atrium().cavity.array, np.ones((1, 1, 2)))
    set_volume(inputs[1], atrium().cavity.like(redrawn))
    assert "out of date" in result.cautions()[0]
    again = logic.rerun(result)
    assert (again.outdated(), logic.latest(), again.summary()["corrected_by_hand"]) == ("", again, True)
    assert burden(again) == pytest.approx(corrected["burden_percent"], abs=1)
    assert again.summary()["wall_area_cm2"] == pytest.approx(corrected["wall_area_cm2"], rel=0.06)


def test_what_is_excluded_leaves_the_burden_and_comes_back_when_erased(scene, logic):
    image, cavity, _ = ball(height=0, spacing=(1.5, 1.5, 1.5))
    cap = ndimage.binary_dilation(ball(height=0.6, spacing=(1.5, 1.5, 1.5))[2].array, np.ones((1, 1, 5)))
    masks = [as_node(scene, volume) for volume in (image, cavity, cavity.like(cap))]
    result = logic.segment(*masks[:2], exclude=masks[2], cuts=())
    left_out = result.summary()["unclipped_excluded_percent"]
    assert 19 < left_out < 28
    assert result.summary()["unclipped_burden_percent"] == pytest.approx(
        100 * (50 - left_out) / (100 - left_out), abs=4
    )
    voxels_of(result, "Excluded")[:] = 0
    summary = result.summary(logic.update(result))
    assert (summary["unclipped_burden_percent"], summary["unclipped_excluded_percent"]) == pytest.approx((50, 0), abs=3)
    assert voxels_of(result, "Fibrosis").sum() * 1.5**3 / 1000 == pytest.approx(summary["unclipped_fibrosis_volume_ml"])


def test_names_in_doubt_withhold_the_regions_until_they_are_confirmed(logic, inputs):
    doubtful = Anatomy(tuple(true_cuts()), (), Verdict().doubting(["LSPV"], "It may be the appendage."))
    result = logic.segment(*inputs, cuts=doubtful)
    assert "burden_percent" in result.summary()
    assert "septum_burden_percent" not in result.summary()
    assert "It may be the appendage." in result.cautions()
    result.confirm_cuts()
    assert "septum_burden_percent" in logic.segment(*inputs).summary()


@pytest.mark.parametrize("length_mm", [0, 10, 18])
def test_a_cavity_that_runs_into_the_ventricle_is_cut_at_the_annulus(logic, length_mm):
    image, cavity, valve = atrium().image, atrium().cavity, true_cuts()[-1]
    offsets = cavity.positions(np.argwhere(np.ones_like(cavity.array))) - valve.centre
    along, aside = offsets @ valve.normal, np.linalg.norm(np.cross(offsets, valve.normal), axis=1)
    plug = (along > -1) & (along < length_mm - 1) & (aside < valve.radius_mm - 6)
    leaking = cavity.like(cavity.array | plug.reshape(cavity.array.shape))
    result = logic.segment(as_node(logic.scene, image), as_node(logic.scene, leaking))
    assert (result.cuts[-1].centre - valve.centre) @ valve.normal == pytest.approx(0, abs=3)
    assert burden(result) == pytest.approx(true_burden(result.surface.vertices, result.arrays["Counted"]), abs=1.5)
    assert ("into the ventricle" in " ".join(result.cautions())) == (length_mm > 0)


def test_corrections_that_an_edited_cavity_leaves_behind_are_reported(logic, inputs, result):
    voxels_of(result, "Fibrosis")[:] = 0
    assert burden(result) == 0
    set_volume(inputs[1], atrium().cavity.like(ndimage.binary_erosion(atrium().cavity.array, iterations=5)))
    again = logic.segment(*inputs, Settings(method="iir", check_placement=False), cuts=())
    assert "were not carried over" in " ".join(again.cautions())
    assert burden(result) == 0


def test_new_scar_is_what_the_ablation_added(scene, logic, result):
    after, motion = synthetic_lge(ablated=True, spacing_mm=1.5, seed=1), np.diag([0.95, 0.97, 0.95, 1])
    motion[:3] = Rotation.from_rotvec([4, -6, 5], degrees=True).as_matrix() @ motion[:3]
    motion[:3, 3] = 30, -12, 50
    nodes = [as_node(scene, moved(volume, motion)) for volume in (after.image, after.cavity)]
    later = logic.segment(*nodes, cuts=[cut.transformed(motion) for cut in true_cuts()], baseline=result.model)
    summary = later.summary()
    assert not later.cautions()
    points = apply_matrix(np.linalg.inv(motion), later.surface.vertices[later.arrays["Change"] == 2])
    assert np.mean(sample.ablation_scar(points) > 0.1) > 0.85
    assert summary["new_scar_percent"] == pytest.approx(burden(later) - burden(result), abs=1.5)
    assert summary["lost_scar_percent"] < 1.5 < summary["new_scar_percent"]
    with pytest.raises(InputError, match="one method"):
        logic.segment(*nodes, Settings(method="iir"), cuts=(), baseline=result.model)
