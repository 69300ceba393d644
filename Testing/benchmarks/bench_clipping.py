"""Clipping the veins, appendage and valve.

Dice is by area of the endocardium. The labelled anatomy is three shapes: one with the labels of the Left Atrial
Segmentation Challenge, and two with a program's labels. They have no valve, so it counts as body. Two checks come
nearest to unseen shapes. The main constant, the price of a cut's area, is chosen from a grid on two shapes and scored
on the third. And generated atria with known parts, four patterns of veins and any orientation are scored on seeds that
played no part in the design; they are smoother than real ones. The appendages of the CT and MRI atria are
model-labelled.

Voronoi clipping needs an image. The labelled shapes have none, so it gets their blood pool, blurred and with noise. On
real scans, every second of those set aside for [naming](anatomy.md), its body can only be compared with the default's.
The first guess starts from one point near the middle of the body, and is compared with the scans' manual cavities.

In view during tuning: every real shape, so none is truly held out; not the generated atria's seeds.
"""

from unittest.mock import patch

import numpy as np
from harness import DATA, Figure
from real_atria import set_aside
from scipy import ndimage
from scipy.spatial import KDTree

from CardiacEPCore.anatomy import (
    branches,
    cavity_surface,
    fill_surface,
    find_anatomy,
    guess_cavity,
    label_surface,
)
from CardiacEPCore.io.surfaces import read_surface
from CardiacEPCore.io.volumes import read_volume
from support.atrial_shapes import PATTERNS, make_atrium

BODY, APPENDAGE = 36, 37
PRICES = (1.8, 2.3, 3.0, 4.0)
FIRST_FRESH_SEED = 2000


def dice(found, true, weights=1.0):
    return 2 * np.sum(weights * (found & true)) / np.sum(weights * (found.astype(int) + true))


def kinds(surface, anatomy):
    return np.array(["body", *(cut.kind for cut in anatomy.cuts)])[label_surface(surface, anatomy.cuts)]


def labelled_surface(labels, inside):
    """Return the mask, its surface, and the label of the voxel nearest to each vertex."""
    mask = labels.like(inside).cropped(labels.like(inside).box(20))
    surface, voxels = cavity_surface(mask), np.argwhere(inside)
    nearest = KDTree(labels.positions(voxels)).query(surface.vertices)[1]
    return mask, surface, labels.array[tuple(voxels[nearest].T)]


def labelled_shapes():
    labels = read_volume(DATA / "lge/lasc_b002/gt_noclip.mhd")
    shapes = {"lasc_b002": labelled_surface(labels, labels.array > 0)}
    for path in sorted(DATA.glob("lge/mesh_flat*.vtp")):
        file = read_surface(path)
        shapes[path.stem] = fill_surface(file.surface).padded(20), file.surface, file.arrays["autolabels"]
    return shapes


def score(surface, labels, anatomy):
    """Return the Dice of the body, of veins and appendage together, and of each of those."""
    found, areas = kinds(surface, anatomy), surface.vertex_areas
    vein, appendage = found == "vein", found == "appendage"
    pairs = [
        (~vein & ~appendage, labels == BODY),
        (vein | appendage, labels != BODY),
        (vein, labels > APPENDAGE),
        (appendage, labels == APPENDAGE),
    ]
    return np.array([dice(*pair, areas) for pair in pairs])


def row(name, scores, judged=True):
    text = "body {:.3f}; veins and appendage {:.3f} (veins {:.2f}, appendage {:.2f})".format(*scores)
    return Figure(name, text, "0.95; 0.85", scores[0] >= 0.95 and scores[1] >= 0.85) if judged else Figure(name, text)


def on_labelled_anatomy():
    shapes, by_price = labelled_shapes(), {}
    for price in sorted({*PRICES, branches.AREA_PRICE}):
        with patch.object(branches, "AREA_PRICE", price):
            by_price[price] = np.array([score(s, labels, find_anatomy(mask)) for mask, s, labels in shapes.values()])
    for number, name in enumerate(shapes):
        yield row(f"Shape-based, `{name}` (seen in design)", by_price[branches.AREA_PRICE][number])
    for number, name in enumerate(shapes):
        price = max(by_price, key=lambda price, left_out=number: np.delete(by_price[price], left_out, 0)[:, 1].mean())
        yield row(f"`{name}`, with the price chosen on the other two ({price})", by_price[price][number])
    random, scores = np.random.default_rng(0), []
    for mask, surface, labels in shapes.values():
        blood = ndimage.gaussian_filter(mask.array.astype(float), 1 / mask.spacing)
        image = mask.like(0.3 + 0.7 * blood + random.normal(0, 0.1, blood.shape))
        scores.append(score(surface, labels, find_anatomy(mask, "voronoi", image)))
    yield row("Voronoi, mean of the three", np.mean(scores, axis=0), judged=False)
    appendages = []
    for path in sorted(DATA.glob("atria/*/labels.nii.gz")):
        labels = read_volume(path)
        mask, surface, true = labelled_surface(labels, np.isin(labels.array, (1, 2)))
        appendages.append(dice(kinds(surface, find_anatomy(mask)) == "appendage", true == 2, surface.vertex_areas))
    yield Figure(
        f"Appendage of {len(appendages)} CT and MRI atria",
        f"median {np.median(appendages):.2f}, least {min(appendages):.2f}",
    )


def on_generated_atria(first_seed=FIRST_FRESH_SEED):
    scores, named, unflagged = [], 0, 0
    for seed, pattern in enumerate(4 * list(PATTERNS), first_seed):
        atrium = make_atrium(seed, pattern)
        mask = atrium.mask()
        surface, anatomy = cavity_surface(mask), find_anatomy(mask)
        true, areas = atrium.parts(surface.vertices), surface.vertex_areas
        labels = np.select([np.isin(true, ["body", "mitral valve"]), true == "appendage"], [BODY, APPENDAGE], 76)
        scores.append(score(surface, labels, anatomy))
        found = np.array(["body", *(cut.name for cut in anatomy.cuts)])[label_surface(surface, anatomy.cuts)]
        right = all(dice(found == name, true == name, areas) > 0.5 for name in {*true, *found})
        named, unflagged = named + right, unflagged + (not right and anatomy.verdict.sure)
    yield row(f"{len(scores)} generated atria on fresh seeds, mean", np.mean(scores, axis=0))
    yield row("The least of each figure among them", np.min(scores, axis=0), judged=False)
    yield Figure("Of these, every part found and rightly named", f"{named}; {unflagged} wrong and not doubted")


def on_real_scans():
    random, rows = np.random.default_rng(0), []
    for case in set_aside()[::2]:
        image, cavity = (read_volume(DATA / f"lge/la2018_{case}/{name}.nrrd") for name in ("lge", "cavity"))
        surface = cavity_surface(cavity)
        body = kinds(surface, find_anatomy(cavity)) == "body"
        agreement = dice(kinds(surface, find_anatomy(cavity, "voronoi", image)) == "body", body, surface.vertex_areas)
        click = surface.vertices[body].mean(axis=0) + random.normal(0, 2, 3)
        rows.append((agreement, dice(guess_cavity(image, click, lge=True).array, cavity.array > 0)))
    for name, scores in zip(("Voronoi's body against the default's", "First guess"), np.array(rows).T, strict=True):
        yield Figure(
            f"{name}, {len(rows)} real scans", f"median Dice {np.median(scores):.2f}, least {scores.min():.2f}"
        )


def figures():
    yield from on_labelled_anatomy()
    yield from on_generated_atria()
    yield from on_real_scans()
