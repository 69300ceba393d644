"""Apply cuts to any surface of an atrium."""

from collections.abc import Sequence

import numpy as np

from CardiacEPCore.anatomy.cuts import Cut
from CardiacEPCore.anatomy.paths import flood
from CardiacEPCore.anatomy.shape import components, largest_piece
from CardiacEPCore.arrays import BoolArray, IntArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import in_worker

MIN_BODY_SHARE = 0.05
MIN_SHARE_IN_DISC = 0.7
"""A loop with this much of itself in a disc is cut all round, so that a disc a little too small still parts a vein."""


@in_worker
def label_surface(surface: Surface, cuts: Sequence[Cut]) -> IntArray:
    """Return per vertex 0 for the body, or i + 1 where `cuts[i]` removes it.

    A cut removes what it parts from the body, so a bent appendage goes whole and a neighbour behind the same plane
    stays. A disc that does not reach all round removes the wall that is nearer to it than to the rest of its loop.
    """
    mesh, new_index = connected(surface)
    labels = _label_connected(mesh, cuts)
    # The appendage often hangs across the valve's plane, so the valve keeps only what the others leave.
    branches = np.array([0, *(number for number, cut in enumerate(cuts, 1) if cut.kind != "valve")])
    if 0 < len(branches) - 1 < len(cuts):
        alone = branches[_label_connected(mesh, [cuts[number - 1] for number in branches[1:]])]
        labels = np.where(alone > 0, alone, labels)
    return labels[new_index]


def short_cuts(surface: Surface, cuts: Sequence[Cut]) -> list[Cut]:
    """Return the cuts of veins and appendage whose disc meets the wall without reaching all round it."""
    mesh = connected(surface)[0]
    branches = (cut for cut in cuts if cut.kind != "valve")
    return [cut for cut in branches if len(_crossings(mesh, cut, (mesh.vertices - cut.centre) @ cut.normal > 0)[1])]


def connected(surface: Surface) -> tuple[Surface, IntArray]:
    """Return the surface with any duplicate vertices along its borders merged, and the new index of each vertex."""
    rim = surface.vertices[np.unique(surface.boundary_edges)]
    return surface.welded() if len(np.unique(rim, axis=0)) < len(rim) else (surface, np.arange(len(surface.vertices)))


def open_body(surface: Surface, labels: IntArray) -> tuple[Surface, IntArray]:
    """Return the body with a hole for each clipped part, and the old index of each of its vertices.

    The faces between two labels stay, so that ostia that touch remain separate holes.
    """
    corners = labels[surface.faces]
    if not surface.face_areas[(corners == 0).all(axis=1)].sum() > MIN_BODY_SHARE * surface.area:
        raise InputError("The cuts leave next to nothing of the atrium's body. Move or delete some of them.")
    pieces, index = surface.select((corners[:, 0] == 0) | (corners != corners[:, :1]).any(axis=1))
    body, inner_index = largest_piece(pieces)
    return body, index[inner_index]


def _label_connected(surface: Surface, cuts: Sequence[Cut]) -> IntArray:
    count, edges = len(surface.vertices), surface.edges
    beyond = [(surface.vertices - cut.centre) @ cut.normal > 0 for cut in cuts]
    loops = [_crossings(surface, cut, side) for cut, side in zip(cuts, beyond, strict=True)]
    severed = np.zeros(len(edges), bool)
    for crossed, _ in loops:
        severed[crossed] = True
    if not severed.any():
        return np.zeros(count, int)

    piece = components(count, edges[~severed])
    body = piece == np.bincount(piece, surface.vertex_areas).argmax()
    seeds = np.full(count, -1)
    for crossed, spared in loops:
        ends = edges[np.r_[crossed, spared]].ravel()
        seeds[ends[body[ends]]] = 0
    for number, ((crossed, _), side) in enumerate(zip(loops, beyond, strict=True), 1):
        ends = edges[crossed].ravel()
        far, near = ends[side[ends]], ends[~side[ends]]
        # A cut that faces the wrong way still removes the smaller part.
        seeds[near if body[far].any() and not body[near].any() else far] = number

    # Where a vein touches its neighbour the two are still joined, and each takes what is nearer along the wall.
    graph = surface.graph.copy()
    first, second = edges[severed].T
    graph[np.r_[first, second], np.r_[second, first]] = np.inf
    labels = flood(graph, seeds)
    # A loose piece goes with the wall that is nearest to it.
    loose, labels = (labels < 0) & ~body, np.maximum(labels, 0)
    if loose.any():
        attached, index = surface.select(~loose[surface.faces].any(axis=1))
        labels[loose] = labels[index[attached.nearest_vertices(surface.vertices[loose])[0]]]
    return labels


def _crossings(surface: Surface, cut: Cut, beyond: BoolArray) -> tuple[IntArray, IntArray]:
    """Return the edges that a cut severs, and those of its main loop that lie outside its disc and are spared."""
    edges, faces = surface.edges, surface.faces
    crossing = np.flatnonzero(beyond[edges[:, 0]] != beyond[edges[:, 1]])
    a, b = surface.vertices[edges[crossing].T] - cut.centre
    share = (a @ cut.normal) / ((a - b) @ cut.normal)
    in_disc = np.linalg.norm(a + share[:, None] * (b - a), axis=1) <= cut.radius_mm
    if not in_disc.any():
        return crossing[:0], crossing[:0]

    above = beyond[faces[:, 0]].astype(int) + beyond[faces[:, 1]] + beyond[faces[:, 2]]
    sides = np.sort(faces[(above == 1) | (above == 2)][:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    weights = np.array([len(surface.vertices), 1], np.int64)
    links = np.searchsorted(edges[crossing] @ weights, sides[beyond[sides[:, 0]] != beyond[sides[:, 1]]] @ weights)
    loop = components(len(crossing), links.reshape(-1, 2))
    inside = np.bincount(loop, in_disc)
    whole, main = (inside >= MIN_SHARE_IN_DISC * np.bincount(loop))[loop], loop == inside.argmax()
    severed = whole | (main & in_disc)
    return crossing[severed], crossing[main & ~severed]
