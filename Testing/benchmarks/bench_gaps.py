"""Gaps in ablation lines.

The atria are the sample and the first 12 LGE cavities of the 2018 challenge whose names are sure. A line is drawn 5 to
10 mm outside each pair of veins, or halfway to the appendage where there is less room. It is left closed, or given one
or two gaps of 5 to 15 mm at a random place. A gap's true length is the shortest way along the wall between the edges of
its lesions, measured by other code on another mesh. Lesions have a radius of 3 mm. Tags are at most 4 mm apart;
*scattered* tags are also moved up to 3 mm into or out of the wall, as breathing moves them. Scar is 0 or 1 at each
vertex of a mesh with 1.25 mm edges. These lesions are ideal: the figures say nothing of how well tags or LGE predict
conduction.

`ablation_scar.vtk` is real scar, with no true gaps to compare with. For each turn its cuts are found anew. The remeshed
copies keep its cuts.

In view during tuning: `ablation_scar.vtk`, the sample, and lines planted with another seed; not these lines.
"""

import time
from functools import partial
from itertools import islice

import numpy as np
from harness import DATA, Figure
from scipy.spatial.transform import Rotation
from vtkmodules.vtkFiltersCore import vtkQuadricDecimation
from vtkmodules.vtkFiltersModeling import vtkLinearSubdivisionFilter

from CardiacEPCore import sample
from CardiacEPCore.anatomy import VEINS, cavity_surface, find_anatomy
from CardiacEPCore.geometry import polydata
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.io.surfaces import read_surface
from CardiacEPCore.io.volumes import read_volume
from CardiacEPSuiteLib.gaps.search import gaps_from_scar, gaps_from_tags
from CardiacEPSuiteLib.unfolding import unfold
from support.ablation_lines import along_the_wall, encircling_line, scar_along, tags_along, with_gaps

FOUND_WITHIN_MM = 8.0


class Tally:
    def __init__(self):
        self.planted, self.errors, self.false, self.closed, self.kept_closed = 0, [], [], 0, 0

    def add(self, rings, lengths, middles):
        gaps = [gap for ring in rings for gap in ring.gaps]
        self.planted += len(lengths)
        self.closed += not len(lengths)
        self.kept_closed += not len(lengths) and all(ring.status == "closed" for ring in rings)
        for length, middle in zip(lengths, middles, strict=True):
            near = [gap for gap in gaps if np.linalg.norm(gap.centre - middle) < FOUND_WITHIN_MM]
            if near:
                self.errors.append(abs(near[0].length_mm - length))
                gaps.remove(near[0])
        self.false += [gap.length_mm for gap in gaps]

    def figures(self, name):
        found, errors = len(self.errors), np.array(self.errors)
        yield Figure(
            f"{name}: planted gaps found",
            f"{found} of {self.planted}, and {len(self.false)} others"
            + f" of up to {max(self.false, default=0):.1f} mm" * bool(self.false),
            "all",
            found == self.planted,
        )
        yield Figure(
            f"{name}: error in length",
            f"median {np.median(errors):.1f} mm, largest {errors.max():.1f} mm; {np.sum(errors > 2)} over 2 mm",
            "2 mm",
            errors.max() <= 2,
        )
        yield Figure(
            f"{name}: closed rings called closed",
            f"{self.kept_closed} of {self.closed}",
            "all",
            self.kept_closed == self.closed,
        )


def timed(function):
    start = time.process_time()
    return function(), time.process_time() - start


def sure_atria():
    for cavity in [sample.cavity(), *map(read_volume, sorted(DATA.glob("lge/la2018_*/cavity.nrrd"))[:20])]:
        if (anatomy := find_anatomy(cavity)).verdict.sure:
            yield cavity_surface(cavity), anatomy


def remeshed(surface, scar):
    """Yield the scar on a mesh with four times the faces, and on ones with fewer, by the nearest vertex."""
    finer = polydata.run_filter(
        vtkLinearSubdivisionFilter(), polydata.make_mesh(surface.vertices, surface.faces, {"scar": scar})
    )
    yield "subdivided", Surface.from_polydata(finer), polydata.point_arrays(finer)["scar"]
    for share in (0.3, 0.6):
        decimation = vtkQuadricDecimation()
        decimation.SetTargetReduction(share)
        coarser = Surface.from_polydata(polydata.run_filter(decimation, surface.to_polydata()))
        yield f"with {share:.0%} fewer faces", coarser, scar[surface.nearest_vertices(coarser.vertices)[0]]


def real_scar():
    file = read_surface(DATA / "lge/ablation_scar.vtk")
    surface, scar = file.surface, file.arrays["scar"].astype(float)

    def lengths(mesh, values, cuts=None):
        rings = gaps_from_scar(mesh, cuts or find_anatomy(mesh).cuts, values)
        return [[gap.length_mm for ring in rings if ring.side == side for gap in ring.gaps] for side in VEINS]

    def compared(name, others, target=""):
        same = [other for other in others if list(map(len, other)) == list(map(len, found))]
        worst = max((np.abs(np.concatenate(other) - np.concatenate(found)).max() for other in same), default=np.nan)
        totals = max(abs(sum(one) - sum(own)) for other in others for one, own in zip(other, found, strict=True))
        measured = f"the same count in {len(same)} of {len(others)}; " + f"lengths within {worst:.2f} mm, " * bool(same)
        met = bool(len(same) == len(others) and worst <= 1) if target else None
        return Figure(name, f"{measured}each side's total within {totals:.2f} mm", target, met)

    cuts = find_anatomy(surface).cuts
    found = lengths(surface, scar, cuts)
    listed = (f"{side} {', '.join(f'{mm:.1f}' for mm in own)} mm" for side, own in zip(VEINS, found, strict=True))
    yield Figure(
        "`ablation_scar.vtk`: its gaps (its authors' total 50 and 35 mm, by another definition)", "; ".join(listed)
    )
    turns = [Rotation.from_euler("z", 2, degrees=True), *Rotation.random(7, random_state=0)]
    moves = [np.r_[np.c_[turn.as_matrix(), [30, -70, 110]], [[0, 0, 0, 1]]] for turn in turns]
    turned = [lengths(surface.transformed(move), scar) for move in moves]
    yield compared("After a 2° turn and 7 random ones", turned, "1 mm, and the same count")
    for name, mesh, values in remeshed(surface, scar):
        yield compared(f"Remeshed: {name}", [lengths(mesh, values, cuts)])


def figures(seed=2025):
    yield from real_scar()
    random, seconds, unfolding = np.random.default_rng(seed), [], []
    tallies = {name: Tally() for name in ("Tags", "Scattered tags", "Scar")}
    for surface, anatomy in islice(sure_atria(), 13):
        graph, cuts = along_the_wall(surface), anatomy.cuts
        lines = [encircling_line(surface, graph, cuts, anatomy.side(side), random.uniform(5, 10)) for side in VEINS]
        for counts in ((0, 2), (2, 0)) if len(unfolding) % 2 else ((0, 1), (1, 0)):
            lengths = [random.uniform(5, 15, count) for count in counts]
            planted = [with_gaps(surface, graph, *each, random.random()) for each in zip(lines, lengths, strict=True)]
            stretches = [stretch for own, _ in planted for stretch in own]
            tags = tags_along(stretches)
            across = surface.vertex_normals[surface.nearest_vertices(tags)[0]] * random.uniform(-3, 3, (len(tags), 1))
            searches = [
                (gaps_from_tags, tags),
                (gaps_from_tags, tags + across),
                (gaps_from_scar, scar_along(stretches, surface.vertices)),
            ]
            for tally, (search, evidence) in zip(tallies.values(), searches, strict=True):
                rings, spent = timed(partial(search, surface, cuts, evidence))
                seconds.append(spent)
                for side, own_lengths, (_, middles) in zip(VEINS, lengths, planted, strict=True):
                    tally.add([ring for ring in rings if ring.side == side], own_lengths, middles)
        unfolding.append(timed(partial(unfold, surface, cuts)))
    for name, tally in tallies.items():
        yield from tally.figures(name)
    yield Figure("CPU time for both sides", f"median {np.median(seconds):.2f} s, longest {max(seconds):.2f} s")
    stretch = [
        np.log2(flat.flat.vertex_areas / flat.flat.area / (flat.body.vertex_areas / flat.body.area))
        for flat, _ in unfolding
    ]
    yield Figure(
        "Unfolded maps: wall drawn within 25% of its true share of the area",
        f"at least {min(np.mean(np.abs(each) < np.log2(1.25)) for each in stretch):.0%} of each; "
        f"median {np.median([spent for _, spent in unfolding]):.2f} s",
    )
