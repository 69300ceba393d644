"""Naming an atrium's parts, and the verdict.

An atrium is **right** if every part with a sure label has a cut of that name within 10 mm, and the valve within 12. The
MRI cavities are 52 of the 2018 Atria Segmentation Challenge. Their centres are model-labelled, and most were first
proposed by this finder's own search for necks, so they test the names more than the positions.

CT atria, mapping shells and other meshes have no such centres. Six carry their makers' labels, and are right if each
labelled vein and the appendage is removed by a cut of its own, of that kind. Seventeen have a known frame, and are
right if all parts lie against each other as their names say. Four have neither: their pictures were model-checked, and
those with a doubtful verdict count as wrong. The finder is given no label and no true frame.

Altered copies lose one vein or the appendage, have every branch end 3 to 8 mm beyond its ostium, or are stretched by
about 8% and bent by about 3 mm. The second mesh of an atrium has 3 mm edges in place of 1.25, is turned and mirrored,
and gets its own cuts.

In view during tuning: every shape but a third of the MRI patients, who were set aside; the atrium's usual layout was
fitted on cavities of that same set.
"""

from functools import cache

import numpy as np
import real_atria as real
from harness import DATA, Figure
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from CardiacEPCore.anatomy import APPENDAGE, VALVE, atrial_coordinates, cavity_surface, find_anatomy, label_surface
from CardiacEPCore.anatomy.heart import moved, points_of
from CardiacEPCore.anatomy.structures import ONE_VEIN
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.io.hearts import read_heart
from support import altered_atria as altered


@cache
def found_on(case):
    return find_anatomy(real.mri_cavity(case))


def is_right(anatomy, truth):
    centres = {cut.name: cut.centre for cut in anatomy.cuts}
    return all(
        name in centres and np.linalg.norm(centres[name] - centre) <= (12 if name == VALVE else 10)
        for name, centre in truth.items()
    )


def tally(name, outcomes, share=None, unflagged=0.0, doubted=None):
    """Each outcome is whether an atrium was right, and its verdict."""
    right, sure = np.array([(right, verdict.sure) for right, verdict in outcomes]).T
    refused = sum(verdict.chamber != "left" for _, verdict in outcomes)
    text = (
        f"{right.sum()} of {len(right)} right ({right.mean():.0%}); {np.sum(~right & sure)} wrong without doubt; "
        f"{np.sum(right & ~sure)} doubted though right; {refused} refused"
    )
    if share is None:
        return Figure(name, text)
    target = (
        f"{share:.0%}; "
        + (f"under {unflagged:.0%}" if unflagged else "none")
        + (f"; under {doubted:.0%}" if doubted else "")
    )
    met = right.mean() >= share and np.mean(~right & sure) <= unflagged and np.mean(right & ~sure) < (doubted or 2)
    return Figure(name, text, target, met)


def splits():
    aside = real.set_aside()
    return {"set aside": aside, "in view": [case for case in real.mri_labels() if case not in aside]}


def on_mri_cavities():
    for name, cases in splits().items():
        outcomes = [(is_right(found_on(case), real.mri_truth(case)), found_on(case).verdict) for case in cases]
        yield tally(f"MRI cavities, {name}", outcomes, 0.95, doubted=0.1)


def takes_its_labels(anatomy, heart):
    surface = heart.atrium if isinstance(heart.atrium, Surface) else cavity_surface(heart.atrium)
    parts, taken = label_surface(surface, anatomy.cuts), []
    for name, label in heart.labels.items():
        if name == APPENDAGE or name.startswith(ONE_VEIN):
            removed = parts[surface.nearest_vertices(points_of(label))[0]]
            number = np.bincount(removed, removed > 0).argmax()
            fits = number and anatomy.cuts[number - 1].kind == ("appendage" if name == APPENDAGE else "vein")
            taken.append(number if fits else 0)
    return all(taken) and len(set(taken)) == len(taken)


def on_other_left_atria():
    outcomes = {}
    for path in (*real.TRUE_FRAMES, *real.LABELLED, *real.UNLABELLED):
        anatomy = find_anatomy(real.shape(path))
        if path in real.LABELLED:
            right = takes_its_labels(anatomy, read_heart(DATA / path))
        else:
            right = real.lies_as_named(anatomy, path) if path in real.TRUE_FRAMES else anatomy.verdict.sure
        outcomes[path] = right, anatomy.verdict
    yield tally("CT atria, mapping shells and other meshes, in view", outcomes.values(), 0.9)
    yield Figure("Those that are wrong", ", ".join(f"`{path}`" for path, (right, _) in outcomes.items() if not right))


def on_altered_copies():
    numbers = {case: number for number, case in enumerate(real.mri_labels())}
    for split, cases in splits().items():
        every = []
        for kind, alter in enumerate(altered.ALTERATIONS):
            outcomes = []
            for case in cases:
                random = np.random.default_rng([numbers[case], kind])
                mask, truth = alter(real.mri_cavity(case), real.mri_truth(case), found_on(case).cuts, random)
                anatomy = find_anatomy(mask)
                outcomes.append((is_right(anatomy, truth), anatomy.verdict))
            yield tally(f"Copies, {split}: {alter.__name__}", outcomes)
            every += outcomes
        yield tally(f"All altered copies, {split}", every, 0.9, 0.02)


def on_other_shapes():
    random, cases = np.random.default_rng(0), real.set_aside()[::2]
    labels = [f"atria/{name}/labels.nii.gz" for name in real.WITH_BOTH_ATRIA]
    meshes = "atria/meshes/"
    kinds = {
        "Right atria": [
            *(real.shape(path, [3]) for path in labels),
            *(real.shape(meshes + name) for name in ("shape_model_right.vtk", "toronto_2018012_right_atrium.obj")),
        ],
        "Both atria": [
            real.shape(meshes + "both_atria.vtk"),
            *(altered.joined_atria(real.shape(path, [1, 2]), real.shape(path, [3])) for path in labels),
        ],
        "A whole heart, ventricles and partial maps": [
            *map(real.shape, ["atria/contrast_ct/heart.nii.gz", meshes + "toronto_2018022_with_ventricle.obj"]),
            real.shape("lat/sock/surface.vtp"),
            *(real.shape(f"lat/carto_study/{number}-Map.mesh") for number in (1, 2, 3)),
        ],
        "Generated ventricles, alone and on cavities set aside": [
            *(altered.ventricle(found_on(case).valve, random) for case in cases),
            *(altered.with_ventricle(real.mri_cavity(case), found_on(case).valve, random) for case in cases),
        ],
    }
    for name, shapes in kinds.items():
        verdicts = [find_anatomy(shape).verdict for shape in shapes]
        left, sure = sum(v.chamber == "left" for v in verdicts), sum(v.sure for v in verdicts)
        text = f"{left} of {len(shapes)} taken for a left atrium, {sure} without doubt"
        yield Figure(
            name, text + f"; {sum(v.chamber == 'right' for v in verdicts)} called a right atrium", "none", not left
        )
    bare = [find_anatomy(altered.bare(real.mri_cavity(c), found_on(c).cuts, n % 2)) for n, c in enumerate(cases)]
    errors = [
        np.linalg.norm(a.valve.centre - found_on(c).valve.centre) for a, c in zip(bare, cases, strict=True) if a.valve
    ]
    yield Figure(
        "Cavities set aside, drawn without veins",
        f"{sum(a.verdict.chamber == 'left' for a in bare)} of {len(bare)} accepted; "
        f"their valves move by at most {max(errors):.0f} mm",
    )


def random_pose(random, mirrored):
    """A turn of 70° or more, so that a header with it is plainly wrong."""
    axis, matrix = random.normal(size=3), np.eye(4)
    turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * random.uniform(70, 180), degrees=True).as_matrix()
    matrix[:3, :3] = turn @ np.diag([-1 if mirrored else 1, 1, 1])
    return matrix


def on_wrong_headers():
    random, same, reported = np.random.default_rng(0), [], []
    for case in real.set_aside():
        for mirrored in (False, True):
            matrix = random_pose(random, mirrored)
            anatomy = find_anatomy(moved(real.mri_cavity(case), matrix))
            same.append(is_right(anatomy, {cut.name: cut.transformed(matrix).centre for cut in found_on(case).cuts}))
            reported.append(anatomy.verdict.frame_contradicted)
    false = sum(found_on(case).verdict.frame_contradicted for case in real.mri_labels())
    text = f"the same names on {sum(same)} of {len(same)}, reported on {sum(reported)}; {false} true headers reported"
    yield Figure("Turned or mirrored headers, set aside", text, "all", all(same) and all(reported) and not false)


def on_two_meshes():
    random, medians, distances = np.random.default_rng(0), [], []
    for case in real.set_aside():
        fine, coarse = (cavity_surface(real.mri_cavity(case), spacing_mm) for spacing_mm in (1.25, 3.0))
        other = coarse.transformed(random_pose(random, mirrored=True))
        if found_on(case).verdict.sure and (anatomy := find_anatomy(other)).verdict.sure:
            here, there = atrial_coordinates(fine, found_on(case)), atrial_coordinates(other, anatomy)
            known, wanted = np.isfinite(here[:, 0]), np.isfinite(there[:, 0])
            matched = fine.vertices[known][KDTree(here[known]).query(there[wanted])[1]]
            distances.append(np.linalg.norm(matched - coarse.vertices[wanted], axis=1))
            medians.append(np.median(distances[-1]))
    median, high = np.percentile(np.concatenate(distances), [50, 95])
    text = f"median {median:.1f} mm, 95% within {high:.1f} mm"
    text += f"; the worst of {len(medians)} sure atria has {max(medians):.1f} mm"
    yield Figure("The same site on two meshes, set aside", text, "median 3 mm", median <= 3)


def figures():
    yield from on_mri_cavities()
    yield from on_other_left_atria()
    yield from on_other_shapes()
    yield from on_wrong_headers()
    yield from on_two_meshes()
    yield from on_altered_copies()
