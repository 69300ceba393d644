"""Measures, sizes and angles on shapes whose answers are known."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from CardiacEPCore import sample
from CardiacEPCore.anatomy.heart import Heart
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import apply_matrix, unit
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume
from LAAOPlannerLib import find_appendage, size_devices
from LAAOPlannerLib.appendage.centreline import find_centreline, landing_plane, measured_section, usable_depths
from LAAOPlannerLib.appendage.chamber import Chamber, closed_wall, signed_distances
from LAAOPlannerLib.appendage.fossa import Fossa, in_words
from LAAOPlannerLib.appendage.landmarks import Landmarks, check_names, named_points
from LAAOPlannerLib.appendage.ostium import through_points
from LAAOPlannerLib.appendage.pouch import find_pouch, printable_shell, sealed
from LAAOPlannerLib.appendage.proposals import along_axis, propose_fossa
from LAAOPlannerLib.appendage.section import cross_section
from support.atrial_shapes import make_atrium
from support.laao_shapes import BODY, MARKS, UP, X, Y, Z, atrium_with, capsule, tube


@cache
def wall(bent=False):
    """A ball with a tube on top: 24 by 16 mm and straight up to z = 55, or round and turning 90° at z = 45."""
    if bent:
        return atrium_with(np.minimum(capsule((0, 0, 0), (0, 0, 45), 7), capsule((0, 0, 45), (35, 0, 45), 7)))
    return tube(12, 8)


def centreline_of(wall, marks=MARKS):
    chamber = Chamber.of(wall, marks.frame(wall))
    return find_centreline(chamber, find_pouch(chamber, marks), marks)


def test_an_elliptical_tube_has_its_four_diameters_and_its_depth():
    section = cross_section(wall(), np.array([3.0, -2, 35]), UP)
    perimeter = np.pi * (60 - np.sqrt(44 * 36))  # Ramanujan's
    assert list(section.diameters().values()) == pytest.approx([24, 16, 2 * 96**0.5, perimeter / np.pi], abs=0.1)
    assert section.centre == pytest.approx([0, 0, 35], abs=0.05)
    assert usable_depths(wall(), [section]) == pytest.approx([20], abs=0.1)


def test_the_centreline_follows_a_bend_and_nothing_is_measured_beyond_its_tip():
    centreline = centreline_of(wall(bent=True))
    turn, knee = centreline.bend(MARKS.axis)
    assert (turn, knee) == (pytest.approx(90, abs=12), pytest.approx(15, abs=4))
    beyond_bend = measured_section(wall(bent=True), *landing_plane(wall(bent=True), centreline, MARKS, 30))
    assert beyond_bend.largest_mm == pytest.approx(14, abs=0.3)
    assert measured_section(wall(bent=True), *landing_plane(wall(bent=True), centreline, MARKS, 70)) is None


def test_the_appendage_landmark_stays_in_the_blood_of_a_thin_appendage_that_bends_early():
    hook = atrium_with(np.minimum(capsule((0, 0, 0), (0, 0, 33), 4), capsule((0, 0, 33), (20, 0, 45), 4)))
    assert signed_distances(hook, np.array([40 * UP, along_axis(hook, 30 * UP, UP)])) == pytest.approx(
        [-2, 1.5], abs=0.5
    )


def test_distances_in_a_ball_and_swapped_landmarks():
    chamber = Chamber.of(wall(), MARKS.frame(wall()))
    rng = np.random.default_rng(0)
    radii = rng.uniform(22, 30, 200)
    points = unit(rng.normal(size=(200, 3)) * [1, 1, 0] - UP) * radii[:, None]
    assert chamber.distance(points) == pytest.approx(28 - radii, abs=0.3)
    assert chamber.exact_distance(points) == pytest.approx(28 - radii, abs=0.03)
    with pytest.raises(InputError, match="swapped"):
        find_pouch(chamber, Landmarks(MARKS.fossa, MARKS.appendage, MARKS.ostium))


def test_an_open_inverted_mesh_is_capped_and_other_shapes_are_refused():
    opened = Surface(wall().vertices, wall().faces[wall().face_centres[:, 2] > -26][:, ::-1])
    assert closed_wall(opened).enclosed_volume == pytest.approx(wall().enclosed_volume, rel=0.01)
    with pytest.raises(InputError, match="millimetres"):
        closed_wall(Surface(wall().vertices / 1000, wall().faces))
    with pytest.raises(InputError, match="hollow"):
        closed_wall(Volume(np.abs(BODY) < 2, np.eye(4)))


def test_a_wall_with_a_thickness_is_planned_inside_its_lining():
    inner, count = wall(), len(wall().vertices)
    vertices = np.vstack([inner.vertices + 2 * inner.vertex_normals, inner.vertices])
    shell = Surface(vertices, np.vstack([inner.faces, count + inner.faces[:, ::-1]]))
    assert closed_wall(shell).enclosed_volume == pytest.approx(inner.enclosed_volume)


def test_no_landmark_under_another_name_is_passed_over():
    labels = ["Fossa ovalis", "LAA_ostium", "apendage"]
    assert list(named_points(np.eye(3), labels, "Points")) == ["fossa", "ostium"]
    with pytest.raises(InputError, match="no point named appendage, but one named 'apendage'"):
        check_names(labels, "Points")
    check_names([*labels, "appendage"], "Points")


@pytest.mark.parametrize("right", [1, -1])
def test_the_site_is_in_the_patients_directions_in_a_mirrored_heart_too(right):
    fossa = Fossa.on(wall(), np.array([28.0 * right, 0, 0]), 14, UP, np.array([0, 1.0, 0]))
    words = in_words(fossa.sites(np.array([27.0 * right, -4, -3])))
    assert words.startswith("3.0 mm inferior and 4.0 mm posterior")


@pytest.mark.parametrize("shape", [(10, 10), (13, 7), (15.3, 13.5, 25, 0.3)])
def test_a_straight_tube_has_no_bend_and_its_whole_length(shape):
    centreline = centreline_of(tube(*shape))
    assert centreline.bend(MARKS.axis)[0] < 3
    assert centreline.depths_mm[-1] == pytest.approx(25, abs=0.5)


@pytest.mark.parametrize("crossing", [False, True])
def test_a_vein_that_touches_the_appendage_is_walled_off(crossing):
    start, end = np.array([-29.0, 0, 14]), np.array([6.0, 0, 64] if crossing else [-11.0, 0, 52])
    onwards = np.inf if crossing else capsule(end, (-28, 0, 62), 6)
    vein = np.minimum(np.minimum(capsule((-20, 0, 10), start, 6), capsule(start, end, 6)), onwards)
    lobe = capsule((0, 0, 40), (0, 20, 42), 6) if crossing else np.inf
    both = atrium_with(np.minimum(np.minimum(capsule((0, 0, 0), (0, 0, 42 if crossing else 52), 7), lobe), vein))
    chamber = Chamber.of(both, MARKS.frame(both))
    pouch = find_pouch(chamber, MARKS)
    tip = find_centreline(sealed(chamber, pouch), pouch, MARKS).points[-1]
    assert pouch.contact_mm2 > 10
    assert tip == pytest.approx([0, 26, 42.5] if crossing else [0, 0, 59], abs=3.5)
    if not crossing:
        assert cross_section(both, 50 * UP, UP).largest_mm > 22
        assert cross_section(sealed(chamber, pouch).wall, 50 * UP, UP).largest_mm == pytest.approx(14, abs=0.5)


def test_the_circumflex_and_the_ridge_set_an_oblique_ostium():
    section = through_points(wall(), np.array([15.0, 0, 33]), np.array([-12.0, 0, 42]))
    assert section.normal == pytest.approx(unit(np.array([1, 0, 3.0])), abs=0.01)
    assert section.largest_mm == pytest.approx(24 * np.hypot(1, 1 / 3), abs=0.1)
    with pytest.raises(InputError, match="does not cross"):
        through_points(wall(), np.array([20.0, 0, 45]), np.array([40.0, 0, 45]))


def test_the_printed_shell_is_watertight_and_open_with_the_appendage_as_its_hollow():
    chamber = Chamber.of(wall(), MARKS.frame(wall()))
    shell = printable_shell(chamber, find_pouch(chamber, MARKS))
    assert not len(shell.boundary_edges)
    hollow = cross_section(Surface(shell.vertices, shell.faces[:, ::-1]), 45 * UP, UP)
    assert (hollow.largest_mm, hollow.smallest_mm) == pytest.approx((24, 16), abs=0.3)
    assert shell.nearest_vertices(np.array([25 * UP]))[1] > 7


def test_the_fossa_is_drawn_to_where_the_ct_shows_no_fat():
    usual = propose_fossa(wall(), np.eye(3), None, None)
    thin = 28 * unit(usual + np.array([0, 9, 0]))
    bare = np.sqrt((X - thin[0]) ** 2 + (Y - thin[1]) ** 2 + (Z - thin[2]) ** 2) < 6
    matrix = np.eye(4)
    matrix[:3, 3] = X.min()
    ct = Volume(np.select([BODY < 0, (BODY < 4) & ~bare], [400.0, -100], 150).T, matrix)
    assert np.linalg.norm(propose_fossa(wall(), np.eye(3), None, ct) - thin) < 2.5


def test_a_turned_mirror_image_has_the_same_measures_and_fossa():
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([Rotation.from_rotvec([0.9, -1.2, 0.5]).as_matrix() * [-1, 1, 1], [30, -20, 9]])
    first, moved = (find_appendage(Heart(sample.surface()).transformed(pose)) for pose in (np.eye(4), matrix))
    assert first.frame_holds and not moved.frame_holds
    before, after = (size_devices(appendage).summary() for appendage in (first, moved))
    for key in (key for key in before if key.endswith(("diameter_mm", "depth_mm"))):
        assert after[key] == pytest.approx(before[key], abs=0.05), key
    assert np.abs(moved.chamber.distances.array - first.chamber.distances.array).max() < 0.01
    assert moved.centreline.depths_mm[-1] == pytest.approx(first.centreline.depths_mm[-1], abs=0.1)
    assert moved.landmarks.fossa == pytest.approx(apply_matrix(matrix, first.landmarks.fossa), abs=1)


def test_an_atrium_without_veins_is_planned_in_an_unstated_ras_frame_but_a_lone_vein_is_not():
    atrium = make_atrium(3)
    atrium.turn, tubes = np.eye(3), atrium.tubes
    atrium.tubes = [tube for tube in tubes if tube[0] == "appendage"]
    swap = np.diag([-1.0, -1, 1, 1])
    first, swapped = (find_appendage(Heart(atrium.mask(1.5)).transformed(pose)) for pose in (np.eye(4), swap))
    assert first.frame_holds and not swapped.frame_holds
    for name, point in vars(first.landmarks).items():
        assert getattr(swapped.landmarks, name) == pytest.approx(apply_matrix(swap, point), abs=0.1), name
    atrium.tubes = [tube for tube in tubes if tube[0] == "RSPV"]
    with pytest.raises(InputError, match="--landmarks"):
        find_appendage(atrium.mask(1.5))


def without_appendage():
    cavity = sample.cavity(1.5)
    centre, normal, _ = sample.ostia()["appendage"]
    offsets = cavity.positions(np.moveaxis(np.indices(cavity.array.shape), 0, -1)) - centre
    return cavity.like(cavity.array & ~((offsets @ normal > 0) & (np.linalg.norm(offsets - 15 * normal, axis=-1) < 24)))


@pytest.mark.parametrize("shape", [without_appendage, lambda: sample.right_atrium(1.5), wall])
def test_with_no_sure_appendage_the_landmarks_are_asked_for(shape):
    with pytest.raises(InputError, match="--landmarks"):
        find_appendage(shape())


def test_an_ostium_placed_in_a_vein_is_cautioned_about():
    centre, normal, _ = sample.ostia()["LSPV"]
    found = find_appendage(sample.surface(), {"ostium": centre + 3 * normal, "appendage": centre + 13 * normal})
    assert any("pulmonary vein (LSPV)" in note for note in found.notes)
