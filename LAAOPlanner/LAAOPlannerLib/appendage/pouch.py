"""The appendage's own blood pool, parted from the body and from any vein that it touches."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from CardiacEPCore.anatomy.shape import largest_piece
from CardiacEPCore.arrays import BoolArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.progress import in_worker
from LAAOPlannerLib.appendage.chamber import SPACING_MM, Chamber, zero_level
from LAAOPlannerLib.appendage.fused_veins import own_side
from LAAOPlannerLib.appendage.landmarks import Landmarks
from LAAOPlannerLib.appendage.section import WIDEST_MM, CrossSection, cone, narrowest, near

_LARGEST_SHARE = 0.4  # of the atrium's volume
_TILTS_DEG = np.array([10, 20, 30])
_NECK_DEPTHS_MM, _SPILL, _WIDE_MM = (0, 2, 4), 1.35, 32.0
_LONGEST_MM, _FLARE_MM = 70.0, 4.0
_PARTITION_MM = 1.2  # half the thickness of the wall that closes a contact
_CUFF_MM, _SHELL_MM = 10.0, 1.6
_AT_WALL = "The ostium landmark is at the atrium's wall. Put it in the appendage's mouth."


@dataclass(frozen=True, eq=False)
class Pouch:
    """On the chamber's grid."""

    neck: CrossSection
    mask: Volume  # the blood beyond the neck
    contact: BoolArray  # where that blood meets a vein's or the body's, away from the neck

    @property
    def contact_mm2(self) -> float:
        # The contact is a layer on either side.
        return np.count_nonzero(self.contact) * SPACING_MM**2 / 2


def find_pouch(chamber: Chamber, landmarks: Landmarks) -> Pouch:
    """Return the blood beyond the appendage's neck, less any vein that it touches."""
    neck, distances = _neck(chamber.wall, landmarks), chamber.distances
    inside = distances.array > 0
    offsets = distances.positions(np.argwhere(inside)) - neck.centre
    height, away = np.zeros(inside.shape), np.full(inside.shape, np.inf)
    height[inside], away[inside] = offsets @ neck.normal, np.linalg.norm(offsets, axis=1)
    core = away < max(neck.smallest_mm / 2, 3) + 2

    def piece_on(mask: BoolArray, seeds: BoolArray) -> BoolArray:
        if not (mask & seeds).any():
            raise InputError(_AT_WALL)
        pieces = ndimage.label(mask)[0]
        return pieces == np.bincount(pieces[mask & seeds]).argmax()

    # The cut lies just beyond the neck, where a ridge that barely reaches its plane is more than a voxel thick.
    slab = inside & (height > 0.5) & (height <= 2) & (away < neck.largest_mm)
    # It keeps to the neck's outline, or it would cut off a vein that touches here, and leave its end to the appendage.
    slab[slab] = neck.beyond_mm(distances.positions(np.argwhere(slab))) < _FLARE_MM
    cut = piece_on(slab, core)
    rim = ndimage.binary_dilation(cut) & inside & ~cut
    front, back = rim & (height > 2) & core, rim & (height <= 0.5)
    pouch, contact = piece_on(inside & ~cut, front), np.zeros_like(inside)
    if (pouch & back & core).any():
        nearer = np.zeros_like(pouch)
        box = distances.like(pouch & (away < _LONGEST_MM)).box()
        nearer[box] = own_side(chamber, distances.like(pouch).cropped(box), front[box], back[box])
        pouch, rest = piece_on(nearer, front), pouch & ~nearer
        contact = (pouch & ndimage.binary_dilation(rest)) | (rest & ndimage.binary_dilation(pouch))
    if pouch.sum() > _LARGEST_SHARE * inside.sum():
        raise InputError(
            "From the ostium, the appendage landmark points into the atrium's body. Put the ostium landmark in the "
            "appendage's mouth and the appendage landmark deeper in; the two may have been swapped."
        )
    return Pouch(neck, distances.like(pouch), contact)


def _neck(wall: Surface, landmarks: Landmarks) -> CrossSection:
    """Return the first section, from the ostium on, that does not spill over the ridge into a vein or the body."""
    normals = cone(landmarks.axis, landmarks.fossa - landmarks.ostium, _TILTS_DEG)
    for part in (near(wall, landmarks.ostium, WIDEST_MM), wall):
        found = (narrowest(part, landmarks.ostium + depth * landmarks.axis, normals) for depth in _NECK_DEPTHS_MM)
        if sections := list(filter(None, found)):
            break
    else:
        raise InputError(_AT_WALL)
    # A funnel narrows too, but not by so much in one step; a short appendage does, but is not so wide.
    past_spill = [
        deeper
        for now, deeper in pairwise(sections)
        if now.area_mm2 > _SPILL * deeper.area_mm2 and now.largest_mm > _WIDE_MM
    ]
    return past_spill[-1] if past_spill else sections[0]


def sealed(chamber: Chamber, pouch: Pouch) -> Chamber:
    """Return the chamber with a thin wall across each contact, so that no section, depth or device runs through it."""
    if not pouch.contact.any():
        return chamber
    distances, box = chamber.distances.like(chamber.distances.array.copy()), pouch.mask.like(pouch.contact).box(10)
    partition = ndimage.distance_transform_edt(~pouch.contact[box], SPACING_MM) + SPACING_MM / 2 - _PARTITION_MM
    distances.array[box] = np.minimum(distances.array[box], partition)
    return Chamber(largest_piece(zero_level(distances))[0], distances)


@in_worker
def printable_shell(chamber: Chamber, pouch: Pouch) -> Surface:
    """Return a watertight shell whose hollow is the appendage, with a cuff of the atrium round its open mouth."""
    box = pouch.mask.box(_CUFF_MM + 2)
    distances, grown = (
        chamber.distances.cropped(box),
        ndimage.distance_transform_edt(~pouch.mask.array[box], SPACING_MM),
    )
    heights = (distances.positions(np.moveaxis(np.indices(grown.shape), 0, -1)) - pouch.neck.centre) @ pouch.neck.normal
    # Beyond the neck only the appendage's own wall is wanted, and not that of a vein beside it.
    reach = np.interp(heights, [2, 6], [_CUFF_MM, _SHELL_MM + 1.5])
    shell = np.minimum.reduce([-distances.array, distances.array + _SHELL_MM, reach - grown])
    return largest_piece(zero_level(distances.like(shell)))[0]
