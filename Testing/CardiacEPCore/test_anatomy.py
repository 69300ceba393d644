import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from CardiacEPCore import sample
from CardiacEPCore.anatomy import (
    REGIONS,
    VALVE,
    Cut,
    anatomical_axes,
    cavity_surface,
    find_anatomy,
    label_regions,
    label_surface,
    suggest_cut,
)
from CardiacEPCore.anatomy.sections import Sectioner
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.fractal import fractal_dimension
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume, make_grid, surface_to_mask
from CardiacEPCore.io.surfaces import read_surface
from CardiacEPCore.io.volumes import read_volume
from support.atrial_shapes import PATTERNS, make_atrium

TRUE_CUTS = tuple(Cut(name, at - 0.5 * way, way, radius + 4) for name, (at, way, radius) in sample.ostia().items())
MIRROR_AND_TURN = np.eye(4)
MIRROR_AND_TURN[:3] = np.column_stack([-Rotation.from_rotvec([1.0, -2.0, 0.5]).as_matrix(), [80, -30, 200]])


def names_on(surface, cuts):
    return np.array(["body", *(cut.name for cut in cuts)])[label_surface(surface, cuts)]


def worst_dice(found, true):
    return min(
        2 * np.sum((found == n) & (true == n)) / (np.sum(found == n) + np.sum(true == n)) for n in {*found, *true}
    )


def ball(radius_mm):
    grid = make_grid(np.zeros((1, 3)), 1.25, radius_mm + 3)
    return grid.like(
        np.linalg.norm(grid.positions(np.moveaxis(np.indices(grid.array.shape), 0, -1)), axis=-1) < radius_mm
    )


@pytest.fixture(scope="module")
def anatomy():
    return find_anatomy(sample.cavity())


def test_the_sample_is_cut_where_it_was_built(anatomy):
    surface = sample.surface()
    true = np.array(sample.PARTS)[sample.part_labels(surface.vertices)]
    assert worst_dice(names_on(surface, anatomy.cuts), true) > 0.8
    assert anatomy.verdict.sure
    assert not anatomy.notes


@pytest.mark.parametrize(("seed", "pattern"), list(enumerate(PATTERNS)))
def test_trunks_and_extra_veins_are_named_in_any_orientation(seed, pattern):
    atrium = make_atrium(seed, pattern)
    mask = atrium.mask(1.5)
    surface, cuts = cavity_surface(mask), find_anatomy(mask).cuts
    assert worst_dice(names_on(surface, cuts), atrium.parts(surface.vertices)) > 0.7
    assert (np.diag(anatomical_axes(cuts) @ atrium.turn) > 0.85).all()


def test_a_rounded_valve_is_found_and_can_be_suggested():
    atrium = make_atrium(7, flat_valve=False)
    mask = atrium.mask(1.5)
    anatomy = find_anatomy(mask)
    assert anatomy.verdict.sure
    assert "rounded at the mitral valve" in anatomy.notes[0]
    surface = cavity_surface(mask)
    for valve in (anatomy.valve, suggest_cut(VALVE, surface, anatomy.cuts[:-1])):
        assert valve.normal @ atrium.turn @ (-0.7, 0.55, -0.45) > 0.85
        assert 400 < surface.vertex_areas[label_surface(surface, [valve]) > 0].sum() < 2000


def test_the_order_of_the_voxels_does_not_matter(anatomy):
    cavity = sample.cavity()
    shuffle = np.array([[0, -1, 0, cavity.array.shape[2] - 1], [0, 0, 1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
    shuffled = Volume(cavity.array[:, :, ::-1].transpose(1, 2, 0), cavity.ijk_to_ras @ shuffle)
    for cut, same in zip(anatomy.cuts, find_anatomy(shuffled).cuts, strict=True):
        assert cut.name == same.name
        assert same.centre == pytest.approx(cut.centre, abs=0.1)


def test_the_holes_of_an_open_surface_are_named():
    surface = sample.surface()
    body = surface.select((label_surface(surface, TRUE_CUTS)[surface.faces] == 0).all(axis=1))[0]
    found = {cut.name: cut for cut in find_anatomy(body.transformed(MIRROR_AND_TURN)).cuts}
    for cut in TRUE_CUTS:
        assert np.linalg.norm(found[cut.name].centre - cut.transformed(MIRROR_AND_TURN).centre) < 6


def test_voronoi_clipping_finds_the_branches_and_the_blood_beyond_the_valve():
    cavity, surface = sample.cavity(1.25), sample.surface()
    points = cavity.positions(np.moveaxis(np.indices(cavity.array.shape), 0, -1))
    centre, normal, _ = sample.ostia()[VALVE]
    blood = np.select([cavity.array, np.linalg.norm(points - centre - 16 * normal, axis=-1) < 23], [1.0, 1.1], 0.3)
    image = cavity.like(blood + np.random.default_rng(0).normal(0, 0.1, blood.shape))
    found = names_on(surface, find_anatomy(cavity, "voronoi", image).cuts)
    assert worst_dice(found, np.array(sample.PARTS)[sample.part_labels(surface.vertices)]) > 0.6


def test_bad_input_is_refused_by_cause():
    cavity, surface = sample.cavity(2.0), sample.surface()
    for arguments, cause in [
        ((cavity.like(cavity.array & False),), "empty"),
        ((Surface(surface.vertices / 1000, surface.faces),), "millimetres"),
        ((Surface(surface.vertices, surface.faces[:0]),), "no faces"),
        ((cavity, "voronoi"), "needs the LGE image"),
        ((cavity, "voronoi", cavity.like(np.zeros(cavity.array.shape))), "blank"),
        ((cavity, "guess"), "no clipping method"),
    ]:
        with pytest.raises(InputError, match=cause):
            find_anatomy(*arguments)


def test_sections_of_a_sphere_have_the_areas_of_its_caps():
    sphere = cavity_surface(ball(20))
    radius = np.sqrt(sphere.area / (4 * np.pi))
    [found] = Sectioner(sphere).stacks(np.array([[0.6, 0.0, 0.8]]), 2.0)
    found = found[found.area > 300]
    height = np.sum((found.centre - sphere.vertices.mean(axis=0)) * found.normal, axis=1)
    assert len(height) > 12
    assert found.area == pytest.approx(np.pi * (radius**2 - height**2), rel=0.05)
    assert found.wall_area == pytest.approx(2 * np.pi * radius * (radius - height), rel=0.1)


def test_a_cut_takes_only_its_own_branch_whichever_way_it_faces():
    surface, cut = sample.surface(), TRUE_CUTS[0]
    removed = label_surface(surface, [cut]) > 0
    assert np.mean(sample.part_labels(surface.vertices[removed]) == 1) > 0.9
    assert np.array_equal(label_surface(surface, [Cut("LSPV", cut.centre, -cut.normal, cut.radius_mm)]) > 0, removed)
    assert not label_surface(surface, [Cut("LSPV", cut.centre + 200, cut.normal, 10)]).any()


def test_regions_lie_where_their_names_say(anatomy):
    surface = sample.surface()
    places = sample.wall_towards([(0, -1, 0.25), (0.1, 1, 0.7), (0.8, 0.38, -0.4), (0, -0.4, -1), (-1, 0.1, -0.1)])
    labels = label_regions(surface, anatomy.cuts)
    assert [REGIONS[label - 1] for label in labels[surface.nearest_vertices(places)[0]]] == list(REGIONS)
    assert np.array_equal(labels > 0, label_surface(surface, anatomy.cuts) == 0)


def test_regions_follow_the_anatomy_and_not_the_frame_or_the_mesh():
    surface = sample.surface()
    labels = label_regions(surface, TRUE_CUTS)
    turned = label_regions(surface.transformed(MIRROR_AND_TURN), [c.transformed(MIRROR_AND_TURN) for c in TRUE_CUTS])
    assert np.mean(turned == labels) > 0.995
    flipped = np.random.default_rng(0).random((len(surface.faces), 1)) < 0.3
    faces = np.where(flipped, surface.faces[:, ::-1], surface.faces).ravel()
    soup = Surface(surface.vertices[faces], np.arange(len(faces)).reshape(-1, 3))
    assert np.mean(label_regions(soup, TRUE_CUTS) == labels[faces]) > 0.995
    coarse = sample.surface(3.5)
    assert np.mean(label_regions(coarse, TRUE_CUTS) == labels[surface.nearest_vertices(coarse.vertices)[0]]) > 0.95


def test_regions_need_cuts_that_orient_this_atrium():
    with pytest.raises(InputError, match="cannot be oriented"):
        label_regions(sample.surface(), TRUE_CUTS[:2])
    with pytest.raises(InputError, match="do not lie on this atrium"):
        label_regions(sample.surface(), [cut.transformed(MIRROR_AND_TURN) for cut in TRUE_CUTS])


def test_box_counting_follows_the_equation():
    image = np.zeros((1, 15, 15))
    image[0, 7, 7] = 2.0
    sizes = np.arange(3, 7)
    slope = np.polyfit(np.log(1 / sizes), np.log((7 / sizes) ** 2 * 2.0 / sizes + 1), 1)[0]
    assert fractal_dimension(image)[0, 7, [7, 0]] == pytest.approx([slope, 0], abs=1e-5)


def test_a_labelled_atrium_gets_its_labels(shared):
    file = read_surface(shared / "data/lge/mesh_flat1.vtp")
    names = {36: "body", 37: "appendage", 76: "RSPV", 77: "RIPV", 78: "LSPV", 79: "LIPV"}
    found = names_on(file.surface, [cut for cut in find_anatomy(file.surface).cuts if cut.kind != "valve"])
    assert worst_dice(found, np.array([names[label] for label in file.arrays["autolabels"]])) > 0.75


def test_a_narrow_right_antrum_is_no_common_trunk(shared):
    surface = cavity_surface(read_volume(shared / "data/lge/la2018_06SR5R/cavity.nrrd"))
    slimmer = surface.transformed(MIRROR_AND_TURN @ np.diag([1.1, 0.9, 0.95, 1]))
    anatomy = find_anatomy(surface_to_mask(slimmer, make_grid(slimmer.vertices, 1.0, 3)))
    assert {"RSPV", "RIPV"} <= {cut.name for cut in anatomy.side("right")}
