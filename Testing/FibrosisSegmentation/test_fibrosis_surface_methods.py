"""The methods that judge the surface, on spheres whose truth is analytic."""

import numpy as np
import pytest
from scipy import ndimage

from CardiacEPCore.anatomy import Cut, Heart
from CardiacEPCore.geometry.volume import Volume
from FibrosisSegmentationLib import Settings, measure_fibrosis, sphericity_percent
from FibrosisSegmentationLib.imaging.filters import moved
from FibrosisSegmentationLib.scar.figures import stage_figures
from FibrosisSegmentationLib.scar.projection import project
from support.lge_cases import ball

SPACING = np.array([2.0, 1.0, 1.0])
Z, Y, X = np.meshgrid(
    *(np.arange(-half, half, step) for half, step in zip((30, 52, 34), SPACING, strict=True)), indexing="ij"
)
RADIUS = np.sqrt(X**2 + Y**2 + Z**2)
FROM_AORTA = np.hypot(X, Y + 34.5)
GRID = Volume(RADIUS < 20, np.diag([*SPACING[::-1], 1]))


def scan(thickness=2.0, blur_mm=0.7, scar=1.7, aorta=False, inflow=0.0, noise=0.06):
    """A sphere of 20 mm, a quarter of whose wall is scar. The aorta is behind it; inflow is opposite the scar."""
    levels = np.full(RADIUS.shape, 0.4)
    if aorta:
        levels = np.select([FROM_AORTA < 11, FROM_AORTA < 13], [1, 1.7], levels)
    blood = 1 + inflow * np.exp(-((X + 20) ** 2 + Y**2 + Z**2) / 120)
    levels = np.select([RADIUS < 20, 20 + thickness > RADIUS], [blood, np.where(X > RADIUS / 2, scar, 0.8)], levels)
    real, imaginary = np.random.default_rng(0).normal(0, noise, (2, *X.shape))
    return GRID.like(100 * np.hypot(ndimage.gaussian_filter(levels, blur_mm / SPACING) + real, imaginary))


def figures(image, cavity=GRID, **options):
    return measure_fibrosis(image, cavity, Settings(**options), cuts=()).figures()


@pytest.mark.parametrize(
    ("thickness", "blur_mm", "contour"), [(1.5, 0.5, 20), (4, 1.2, 20), (2, 0.7, 18.5), (2, 0.7, 22)]
)
def test_the_burden_needs_neither_thickness_nor_blur_nor_an_exact_contour(thickness, blur_mm, contour):
    found = measure_fibrosis(scan(thickness, blur_mm), GRID.like(contour > RADIUS), cuts=())
    assert found.figures()["burden_percent"] == pytest.approx(25, abs=3)
    radii = RADIUS[found.map.wall.paint(found.map.fibrosis).resampled(GRID).array]
    assert np.median(radii) == pytest.approx(20 + thickness / 2, abs=0.6)


def test_a_thin_wall_is_as_bright_in_large_voxels_as_in_small():
    def ratio(voxel_mm):
        radius = np.linalg.norm(np.mgrid[(slice(-32, 32, voxel_mm),) * 3], axis=0)
        cavity = Volume(radius < 20, np.diag([voxel_mm] * 3 + [1]))
        levels = 0.7 - 0.3 * np.tanh((radius - 24) / 2) + 0.6 * np.exp(-0.5 * ((radius - 21) / 1.1) ** 2)
        image = cavity.like(100 * levels + np.random.default_rng(0).normal(0, 2, radius.shape))
        return np.median(measure_fibrosis(image, cavity, cuts=()).map.vertex_arrays["IntensityRatio"])

    assert ratio(1.75) == pytest.approx(ratio(0.7), abs=0.03)


def test_the_aorta_is_found_and_left_out():
    image = scan(thickness=1.5, scar=0.8, aorta=True)
    assert figures(image, exclusion="off")["burden_percent"] > 1.2
    found = measure_fibrosis(image, GRID, cuts=())
    assert found.figures()["burden_percent"] < 0.3
    zone = found.scan.ratio.like(found.zone).resampled(GRID).array
    assert zone[(FROM_AORTA < 13) & (RADIUS < 25)].all()
    assert not zone[FROM_AORTA > 15].any()


def beside_pool(direction, gap_mm=0.0, layer=1.4):
    """The sphere with a bright layer towards a flat-faced pool of blood, which no ring fits. The aorta is behind."""
    along = np.tensordot(direction, [X, Y, Z], 1)
    levels = np.select([FROM_AORTA < 11, FROM_AORTA < 13], [1, 1.6], 0.4)
    levels[(along > 0.85 * RADIUS) & (22 + gap_mm < RADIUS)] = 1
    levels = np.select([RADIUS < 20, RADIUS < 22], [1, np.where(along > 0.88 * RADIUS, layer, 0.8)], levels)
    noise = np.random.default_rng(0).normal(0, 0.05, X.shape)
    return GRID.like(100 * np.abs(ndimage.gaussian_filter(levels, 0.7 / SPACING) + noise))


@pytest.mark.parametrize(
    ("direction", "options", "burden"),
    [
        pytest.param((0, 1, 0), {}, 0, id="aortic root"),
        pytest.param((0, 0.6, 0.8), {}, 0, id="pulmonary artery"),
        pytest.param((0, 1, 0), {"gap_mm": 2.5}, 6, id="scar that fat parts from the root"),
        pytest.param((0, 0.6, 0.8), {"layer": 2.6}, 6, id="scar that outshines the aorta"),
        pytest.param((0.9, 0.3, -0.3), {}, 6, id="scar in the septum"),
    ],
)
def test_a_layer_that_may_be_an_arterys_wall_is_left_out_and_scar_is_not(direction, options, burden):
    assert figures(beside_pool(direction, **options))["burden_percent"] == pytest.approx(burden, abs=0.5 + burden / 4)


def test_wall_that_is_left_out_does_not_pass_for_healthy_beyond_a_cut():
    vein = Cut("RSPV", np.array([34.0, 52 + 14, 30]), np.array([0.0, 1, 0]), 20)
    found = measure_fibrosis(beside_pool((0, 1, 0)), GRID, cuts=[vein]).map
    pole = found.wall.surface.nearest_vertices(vein.centre[None] + 6 * vein.normal)[0].item()
    assert [found.vertex_arrays[name][pole] for name in ("Part", "Excluded")] == [1, 1]
    assert found.excluded_percent < 5


def test_a_label_of_the_aorta_is_left_out_by_a_published_rule_too():
    image, labelled = scan(thickness=1.5, scar=0.8, aorta=True), Heart(GRID, {"aorta": GRID.like(FROM_AORTA < 11)})
    plain, told = (figures(image, cavity, method="projection")["burden_percent"] for cavity in (GRID, labelled))
    assert told < 0.4 < 1.2 < plain


def test_bright_inflow_is_neither_scar_nor_noise():
    found = measure_fibrosis(scan(scar=0.8, inflow=0.8), GRID, cuts=())
    assert (found.figures()["burden_percent"] < 1, found.detection.threshold) == (True, 1.1)
    assert found.figures()["excluded_percent"] > 2


@pytest.mark.parametrize("shift", [(3, 0, 0), (-2, 3, 2)])
def test_a_shifted_cavity_is_moved_back(shift):
    motion = np.eye(4)
    motion[:3, 3] = shift
    found = measure_fibrosis(scan(), moved(GRID, motion), Settings(method="iir"), cuts=())
    assert np.abs((found.alignment @ motion)[:3, 3]).max() <= 1


def test_a_wall_that_is_very_bright_all_round_is_measured():
    levels = ndimage.gaussian_filter(np.select([RADIUS < 20, RADIUS < 23], [1, 3.0], 0.3), 1.2 / SPACING)
    noise = np.random.default_rng(0).normal(0, 0.2, (2, *X.shape))
    found = measure_fibrosis(GRID.like(10 * np.hypot(levels + noise[0], noise[1])), GRID.like(RADIUS < 21), cuts=())
    assert (found.figures()["burden_percent"] > 99, found.alignment) == (True, None)


def test_a_dark_scan_of_few_grey_levels_is_not_taken_for_an_offset_one():
    image = scan(noise=0.25)
    assert figures(image.like((image.array / 10).round()))["burden_percent"] == pytest.approx(25, abs=3)


def test_noise_raises_the_threshold_unless_one_is_given():
    own, given = (
        measure_fibrosis(scan(noise=0.3), GRID, Settings(threshold=t), cuts=()).detection for t in (None, 1.1)
    )
    assert (own.threshold > 1.1, own.threshold_raised) == (True, True)
    assert own.noise_floor_percent < 1.5 < given.noise_floor_percent
    assert (given.threshold, given.threshold_raised) == (1.1, False)


@pytest.mark.parametrize("method", ["iir", "projection"])
def test_the_range_is_what_a_redrawn_contour_gives(method):
    image, cavity, _ = ball(height=0, contrast=1.5, noise=0.05, spacing=(1.5, 0.8, 0.8))
    options = {
        "method": method,
        "projection": "mean",
        "depth_inside_mm": 0,
        "threshold": 1.25,
        "check_placement": False,
    }
    cross = ndimage.generate_binary_structure(2, 1)[None]
    masks = [cavity.array, ndimage.binary_erosion(cavity.array, cross), ndimage.binary_dilation(cavity.array, cross)]
    runs = [figures(image, cavity.like(mask), **options) for mask in masks]
    burdens = [run["burden_percent"] for run in runs]
    assert np.ptp(burdens) > 8
    stated = [runs[0][f"burden_contour_{end}_percent"] for end in ("low", "high")]
    assert stated == pytest.approx([min(burdens), max(burdens)], abs=np.ptp(burdens) / 3)


def test_no_stage_is_given_where_the_range_spans_two():
    ranges = [{"burden_percent": 18, "burden_low_percent": 16, "burden_high_percent": high} for high in (19.5, 20.5)]
    assert [stage_figures(one)["utah_stage"] for one in ranges] == ["II", None]


@pytest.mark.parametrize(("scar", "dense"), [(1.3, 0), (2.2, 25)])
def test_faint_scar_is_interstitial_and_bright_scar_dense(scar, dense):
    found = figures(scan(thickness=3, scar=scar))
    assert found["dense_burden_percent"] == pytest.approx(dense, abs=3)
    assert found["interstitial_burden_percent"] == pytest.approx(25 - dense, abs=4)


@pytest.mark.parametrize(
    ("projection", "value"), [("maximum", 13), ("mean", 11), ("mid-wall", 11.25), ("cemrgapp", 12)]
)
def test_projections_of_a_ramp(projection, value):
    """The image is x, in voxels of 0.5 mm. CemrgApp's three steps and their neighbour reach 2 mm."""
    ramp = Volume(np.broadcast_to(np.arange(40) / 2, (9, 9, 40)), np.diag([0.5, 1, 1, 1]))
    found = project(ramp, np.array([[10.0, 4, 4]]), np.array([[1.0, 0, 0]]), Settings(projection=projection))
    assert found.item() == pytest.approx(value)


def test_sphericity_of_a_clipped_sphere_and_of_two_shells():
    directions = np.random.default_rng(0).normal(size=(4000, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    clipped = 30 * directions[directions[:, 0] < 0.5] + 7
    assert sphericity_percent(clipped, np.ones(len(clipped))) == pytest.approx(100)
    assert sphericity_percent(np.vstack([27 * directions, 33 * directions]), np.ones(8000)) == pytest.approx(
        90, abs=0.1
    )
