"""The appendage without landmarks

Every shape in `atria/` is given without landmarks, as it comes and then turned and mirrored by a seeded matrix. An
appendage is right if its ostium is within 12 mm of the model-labelled one, and its centreline is under
60 mm. For the meshes and the CT that is the planner's own ostium, which a model checked on pictures. A shape
that is no left atrium alone must be refused. So must `shape_model_left`, whose appendage is cut off, and
`toronto_2018003`, of situs inversus, which has two caval veins and no pulmonary ones.

In view during tuning: all of these shapes. Of the MRI cavities, a quarter were watched as a check, and two thirds were
in view for the finder of the anatomy.

The first guess starts from ten seeded points at least 6 mm inside the atrium's body, others than those used in tuning.
It keeps the appendage if the planner then finds one, with no landmarks, within 6 mm of the model-labelled ostium.
On an MRI cavity it is right if the nearest of the model-labelled ostia is the appendage's.
"""

import json

import numpy as np
from bench_laao_plans import VIDAA, WITH_FOSSA
from harness import DATA, Figure
from scipy import ndimage
from scipy.spatial.transform import Rotation

from CardiacEPCore.anatomy import guess_cavity
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import convert
from CardiacEPCore.io.hearts import read_heart
from CardiacEPCore.io.volumes import read_volume
from CardiacEPCore.scene.loading import read_markups
from LAAOPlannerLib import find_appendage, size_devices

ATRIA = DATA / "atria"
OSTIA = {
    "labelled_1.vtp": (-30, -53, 27),
    "labelled_3.vtp": (-80, -39, 37),
    "labelled_7.vtp": (-84, -80, 50),
    "toronto_2018005.obj": (27, -14, 26),
    "toronto_2018012.obj": (6, -12, 15),
    "vidaa_P4_ras.stl": (32, -175, -1130),
}
"""In RAS millimetres, as the files are read."""
CT_OSTIUM, CT_BODY = np.array([-28, 151, 677]), np.array([[-0.3, 146.2, 663.2]])
NOT_TO_PLAN = [
    "contrast_ct/heart.nii.gz",
    *(f"meshes/{name}" for name in ("both_atria.vtk", "shape_model_left.vtk", "shape_model_right.vtk")),
    *(f"meshes/toronto_{name}.obj" for name in ("2018003", "2018012_right_atrium", "2018022_with_ventricle")),
]


def attempt(heart):
    try:
        return find_appendage(heart)
    except InputError:
        return None


def ordinary():
    for name in WITH_FOSSA + VIDAA:
        points, labels = read_markups(ATRIA / name / "landmarks.mrk.json")
        yield name, ATRIA / name / "left_atrium.nrrd", points[labels.index("ostium")]
    for name, ostium in OSTIA.items():
        yield name, ATRIA / "meshes" / name, np.array(ostium)


def measures(appendage):
    summary = size_devices(appendage).summary()
    diameters = [value or 0 for key, value in summary.items() if key.endswith("diameter_mm")]
    depths = [value or 0 for key, value in summary.items() if key.endswith("depth_mm")]
    return np.array(diameters), np.array(depths), np.array([appendage.centreline.depths_mm[-1]])


def is_right(appendage, ostium):
    return np.linalg.norm(appendage.landmarks.ostium - ostium) < 12 and appendage.centreline.depths_mm[-1] < 60


def on_atria():
    random, refused, lost, wrong, changes, count = np.random.default_rng(1), [], [], [], [], 0
    for name, path, ostium in ordinary():
        heart, matrix, count = read_heart(path), np.eye(4), count + 1
        matrix[:3] = np.column_stack(
            [Rotation.random(random_state=random).as_matrix() * [-1, 1, 1], random.normal(0, 40, 3)]
        )
        if (first := attempt(heart)) is None:
            refused.append(name)
            continue
        moved = attempt(heart.transformed(matrix))
        wrong += [name] * (
            not is_right(first, ostium) or bool(moved and not is_right(moved, matrix[:3] @ [*ostium, 1]))
        )
        if moved is None:
            lost.append(name)
        else:
            changes.append([np.abs(a - b).max() for a, b in zip(measures(first), measures(moved), strict=True)])
    wrong += [name for name in NOT_TO_PLAN if attempt(read_heart(ATRIA / name))]
    yield Figure(f"Wrong plans among {count + len(NOT_TO_PLAN)} shapes", ", ".join(wrong) or "none", "none", not wrong)
    planned = count - len(refused)
    yield Figure(
        "Left atria planned",
        f"{planned} of {count}; refused: {', '.join(refused) or 'none'}",
        "nine in ten",
        planned >= 0.9 * count,
    )
    yield Figure("Of those, refused once turned and mirrored", ", ".join(lost) or "none", "none", not lost)
    for what, worst, limit in zip(
        ("any diameter", "any depth", "the centreline"), np.max(changes, axis=0), (0.5, 2, 2), strict=True
    ):
        yield Figure(f"Turned and mirrored: worst change in {what}", f"{worst:.2f} mm", f"{limit} mm", worst <= limit)


def on_the_ct():
    ct = read_volume(ATRIA / "contrast_ct/ct.nii.gz")
    deep = ndimage.distance_transform_edt(guess_cavity(ct, CT_BODY).array, ct.spacing) > 6
    body = ct.positions(np.argwhere(deep))
    seeds = np.random.default_rng(1).choice(body[np.linalg.norm(body - CT_OSTIUM, axis=1) > 15], 10)
    found = [attempt(guess_cavity(ct, seed)) for seed in seeds]
    kept = [each for each in found if each and np.linalg.norm(each.landmarks.ostium - CT_OSTIUM) < 6]
    yield Figure("First guess on the CT: the appendage kept", f"{len(kept)} of 10", "9", len(kept) >= 9)
    widths = [size_devices(each).zones["ostium"].section.largest_mm for each in kept]
    yield Figure("The ostium's largest diameter among those", f"{min(widths):.1f}–{max(widths):.1f} mm")


def on_mri():
    truth, cases = json.loads((DATA / "lge/anatomy.json").read_text()), sorted(DATA.glob("lge/la2018_*"))
    right = wrong = 0
    for case in cases:
        if found := attempt(read_heart(case / "cavity.nrrd")):
            parts = {
                name: convert(np.array(part["lps"]), "LPS")
                for name, part in truth[case.name[7:]].items()
                if "lps" in part
            }
            nearest = min(parts, key=lambda name: np.linalg.norm(parts[name] - found.landmarks.ostium))
            right, wrong = right + (nearest == "appendage"), wrong + (nearest != "appendage")
    measured = f"{right} right, {len(cases) - right - wrong} refused, {wrong} wrong"
    yield Figure("MRI cavities, many with a stump for an appendage", measured, "none wrong", not wrong)


def figures():
    yield from on_atria()
    yield from on_the_ct()
    yield from on_mri()
