"""C-arm angles, reformats, TEE planes and fluoroscopy of a tube whose size is known."""

import numpy as np
import pytest

from CardiacEPCore.geometry.frames import unit
from CardiacEPCore.geometry.viewpoints import view_axes
from CardiacEPCore.geometry.volume import make_grid, surface_to_mask
from LAAOPlannerLib.appendage.section import cross_section
from LAAOPlannerLib.imaging.c_arm import edge_on_cranial, edge_on_view, view_name, within_reach
from LAAOPlannerLib.imaging.fluoroscopy import PIXEL_MM, radiograph
from LAAOPlannerLib.imaging.reformats import Reformat, reformats, tee_planes, tee_probe
from support.laao_shapes import UP, sizing_of, tube

RAS = np.eye(3)


@pytest.mark.parametrize("seed", range(4))
def test_the_c_arm_looks_along_the_ostiums_plane(seed):
    normal = unit(UP + np.random.default_rng(seed).uniform(-0.4, 0.4, 3))
    view = edge_on_view(cross_section(tube(12, 8), 42 * UP, normal), RAS)
    lao, cranial = np.radians(view)
    # The detector is in front of the patient; LAO turns it to the left, which is -R, and cranial to the head.
    detector = [-np.sin(lao) * np.cos(cranial), np.cos(lao) * np.cos(cranial), np.sin(cranial)]
    assert normal @ detector == pytest.approx(0, abs=1e-9)
    assert edge_on_cranial(normal, view[0]) == pytest.approx(view[1])
    assert view_name(-30, -20) == "RAO 30°, caudal 20°"
    assert within_reach(*view) and not within_reach(-30, 55)


def test_the_long_axis_reformats_show_the_wide_and_the_narrow_diameter():
    wall, section = tube(12, 8), cross_section(tube(12, 8), 40 * UP, UP)
    ct = surface_to_mask(wall, make_grid(wall.vertices, 0.5, 2))
    for plane, width in zip(reformats(section).values(), (24, 24, 16), strict=True):
        image = plane.image(ct.like(1.0 * ct.array), 40)
        assert 0.25 * image[len(image) // 2].clip(0).sum() == pytest.approx(width, abs=0.5)


def test_the_tee_planes_turn_from_the_patients_left_to_the_head():
    wall = tube(12, 8)
    probe = tee_probe(wall, 10 * UP, RAS)
    assert probe == pytest.approx([0, -33, 10], abs=0.1)
    planes = tee_planes(probe, 10 * UP, RAS)
    assert [*planes[0].right, *planes[90].right, *planes[0].up] == pytest.approx(
        [-1, 0, 0, 0, 0, 1, 0, -1, 0], abs=0.01
    )
    # Facing the probe, the tube's oblique section is an ellipse whose chords are known.
    section = cross_section(wall, 42 * UP, UP)
    planes = tee_planes(np.array([0, 0, 80.0]), section.centre, RAS[[0, 2, 1]] * [[1], [-1], [1]])
    oblique = 2 * np.sqrt(2 / (1 / 144 + 1 / 64))
    assert [plane.width_mm(section) for plane in planes.values()] == pytest.approx([24, oblique, 16, oblique], abs=0.1)


@pytest.mark.parametrize(("lao", "width"), [(0, 24), (90, 16)])
def test_the_angiogram_is_as_wide_as_the_tube_and_darker_behind_the_device(lao, width):
    wall = tube(12, 8)
    blood = surface_to_mask(wall, make_grid(wall.vertices, 1, 2))
    heights = blood.positions(np.moveaxis(np.indices(blood.array.shape), 0, -1))[..., 2]
    pouch, view, sizing = (
        blood.like(blood.array & (heights > 30)),
        Reformat(36 * UP, *view_axes((lao, 0))[:2]),
        sizing_of(wall),
    )
    plain, with_device = (
        radiograph(view, blood, pouch, m).array[0] for m in ([], [sizing.shape(sizing.best("watchman"))[0]])
    )
    row = -np.log(plain[len(plain) // 2])
    # An ellipse's shadow is a half ellipse, whose area is π/4 of its width times its height.
    assert PIXEL_MM * row.sum() / row.max() * 4 / np.pi == pytest.approx(width, rel=0.06)
    assert with_device[len(plain) // 2].min() < 0.85 * plain[len(plain) // 2].min()
