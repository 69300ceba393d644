"""Five regions of the body, bounded by lines between the veins and from each vein to the mitral annulus."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse import csgraph

from CardiacEPCore.anatomy.clipping import connected, label_surface, open_body
from CardiacEPCore.anatomy.cuts import APPENDAGE, VALVE, VEINS, Cut
from CardiacEPCore.anatomy.layout import USUAL_VALVE_RADIUS_MM, BodyFrame, body_frame
from CardiacEPCore.anatomy.paths import flood, walk_back
from CardiacEPCore.anatomy.shape import cap_holes, components
from CardiacEPCore.arrays import FloatArray, IntArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import unit
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import in_worker

REGION_SCHEME = (
    "five regions after Nuñez-Garcia et al., Fast quasi-conformal regional flattening of the left atrium, "
    "arXiv:1811.06896"
)

REGIONS = ("posterior wall", "anterior wall", "septum", "floor", "lateral wall")
_POSTERIOR, _ANTERIOR, _SEPTUM, _FLOOR, _LATERAL = range(1, 6)

# Each border's ends, and the regions to its left and right as seen from outside. The numbers are hours on the annulus,
# where twelve is superior and three septal.
_BORDERS = {
    ("LSPV", "RSPV"): (_ANTERIOR, _POSTERIOR),
    ("RSPV", "RIPV"): (_SEPTUM, _POSTERIOR),
    ("LIPV", "RIPV"): (_POSTERIOR, _FLOOR),
    ("LSPV", "LIPV"): (_POSTERIOR, _LATERAL),
    ("LSPV", APPENDAGE): (_LATERAL, _ANTERIOR),
    (APPENDAGE, "12"): (_LATERAL, _ANTERIOR),
    ("RSPV", "3"): (_ANTERIOR, _SEPTUM),
    ("RIPV", "5"): (_SEPTUM, _FLOOR),
    ("LIPV", "8"): (_FLOOR, _LATERAL),
}
_STRAY_MM = 1.5
"""This far from its plane, a step along a border costs double."""
_FAR_SIDE_COST = 5.0
_BANK_EDGES = 2.5


def region_corners(cuts: Sequence[Cut]) -> dict[str, FloatArray]:
    """Return the points that the regions' borders join. A part with no cut is put where it usually lies."""
    return _corners(body_frame(cuts), {cut.part: cut for cut in cuts})


def _corners(frame: BodyFrame, named: Mapping[str, Cut]) -> dict[str, FloatArray]:
    corners = {name: frame.expected(name)[0] for name in ("LSPV", "LIPV", "RSPV", "RIPV", APPENDAGE, VALVE)}
    for upper, _, lower, trunk in VEINS.values():
        if trunk in named:
            half = unit(corners[upper] - corners[lower]) * named[trunk].radius_mm / 2
            corners[upper], corners[lower] = named[trunk].centre + half, named[trunk].centre - half
    corners |= {name: named[name].centre for name in corners if name in named}

    normal = named[VALVE].normal if VALVE in named else frame.expected(VALVE)[1]
    up = unit(frame.axes[2] - normal * (normal @ frame.axes[2]))
    septal = np.cross(normal, up)
    septal *= np.sign(septal @ (frame.axes[0] + frame.axes[1]))
    for hour in (12, 3, 5, 8):
        towards = np.cos(hour * np.pi / 6) * up + np.sin(hour * np.pi / 6) * septal
        corners[str(hour)] = corners[VALVE] + USUAL_VALVE_RADIUS_MM * frame.scale * towards
    return corners


@in_worker
def label_regions(surface: Surface, cuts: Sequence[Cut]) -> IntArray:
    """Return per vertex 0 where it is clipped, or r + 1 in `REGIONS[r]`."""
    mesh, new_index = connected(surface)
    parts = label_surface(mesh, cuts)
    body, index = open_body(mesh, parts)
    body, labels = body.oriented(), np.zeros(len(parts), int)
    frame = body_frame(cuts, body)
    corners = _corners(frame, {cut.part: cut for cut in cuts})
    labels[index] = _without_islands(body, flood(body.graph, _banks(body, corners, frame)))
    loose = (parts == 0) & (labels == 0)
    labels[loose] = labels[index[body.nearest_vertices(mesh.vertices[loose])[0]]]
    return np.where(parts == 0, labels, 0)[new_index]


def _banks(body: Surface, corners: Mapping[str, FloatArray], frame: BodyFrame) -> IntArray:
    """Return the region of each vertex that lies beside a border, and -1 for the others.

    A border is the line that looks straight from the side where it usually lies. A geodesic would slip off a bulge one
    way or the other, as the mesh happens to have it.
    """
    usual = {name: unit(corner - frame.centre) for name, corner in _corners(frame, {}).items()}
    capped, count = cap_holes(body), len(body.vertices)
    edge_mm = max(float(np.median(body.graph.data)), _STRAY_MM)
    border, offsets = np.full(len(capped.vertices), -1), np.empty((len(_BORDERS), len(capped.vertices)))
    for number, (start, stop) in enumerate(_BORDERS):
        outward = unit(usual[start] + usual[stop])
        rightward = unit(np.cross(corners[stop] - corners[start], outward)) * np.linalg.det(frame.axes)
        offsets[number] = (capped.vertices - corners[start]) @ rightward
        facing_away = np.maximum(-capped.vertex_normals @ outward, 0)
        graph = capped.graph.copy()
        graph.data *= (1 + (offsets[number] / _STRAY_MM) ** 2 + _FAR_SIDE_COST * facing_away)[graph.indices]
        first, last = capped.nearest_vertices(np.array([corners[start], corners[stop]]))[0]
        path = walk_back(csgraph.dijkstra(graph, indices=last, return_predecessors=True)[1], first)
        border[path[np.abs(offsets[number, path]) < edge_mm]] = number
    if (border[:count] < 0).all():
        raise InputError("The cuts do not lie on this atrium. Move them onto its veins, or find them again.")
    border = flood(body.graph, border[:count], _BANK_EDGES * edge_mm)
    sides = np.array(list(_BORDERS.values()))[border, (offsets[border, np.arange(count)] > 0).astype(int)]
    return np.where(border >= 0, sides, -1)


def _without_islands(body: Surface, regions: IntArray) -> IntArray:
    """Keep each region's largest patch, and share out the rest."""
    first, second = regions[body.edges.T]
    patch = components(len(regions), body.edges[first == second])
    areas = np.bincount(patch, body.vertex_areas)[patch]
    largest = np.zeros(len(REGIONS) + 1)
    np.maximum.at(largest, regions, areas)
    return flood(body.graph, np.where(areas == largest[regions], regions, -1))
