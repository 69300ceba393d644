"""An LGE scan made ready: checked, cropped to the atrium, relative to blood, with its wall."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from CardiacEPCore.anatomy import cavity_surface
from CardiacEPCore.arrays import BoolArray, FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.progress import Progress, silent
from FibrosisSegmentationLib.imaging import checks
from FibrosisSegmentationLib.imaging.coil import coil_gain
from FibrosisSegmentationLib.imaging.filters import (
    ROUNDING_MM,
    blur,
    local_mean,
    moved,
    signed_distance,
    slice_axis,
    thinned,
)
from FibrosisSegmentationLib.imaging.placement import Placement, check_bright, check_even, find_placement
from FibrosisSegmentationLib.settings import Settings

SURROUNDINGS_MM = 20.0
BLOOD_DEPTH_MM = 2.0
"""Blood nearer to the wall than this shares voxels with it."""

DEEP_BLOOD_MM = 4.0
CLIPPED_SD = 0.96
"""The root mean square of normal noise that is clipped at 2 SD."""

MAX_WALL_REACH_MM = 10.0
MAX_LOPSIDEDNESS_MM = 1.0
"""A wall shifted by about its own thickness."""

MIN_MAIN_SHARE = 0.8


class Names(NamedTuple):
    """What messages call the inputs."""

    image: str = "The scan"
    cavity: str = "mask"
    wall: str = "mask"


@dataclass(frozen=True, eq=False)
class Scan:
    """Arrays on one crop of the LGE's grid. `ratio` is the image over blood, coil-corrected or not."""

    ratio: Volume
    cavity: BoolArray
    wall: BoolArray
    blood: BoolArray
    sham_wall: BoolArray
    """A shell as thick as the wall, in pure blood: whatever a method flags in it is noise."""
    surroundings: Volume
    """The image on a wider crop."""
    distance: FloatArray
    """From the cavity's edge in mm, negative inside."""
    surface: Surface
    placement: Placement
    """How the cavity lay against the wall in the image. The masks have been shifted by it."""

    @cached_property
    def wall_points(self) -> FloatArray:
        return self.ratio.positions(np.argwhere(self.wall))

    @property
    def blood_sd(self) -> float:
        return float(self.ratio.array[self.blood].std(dtype=float))

    @cached_property
    def corrected_surroundings(self) -> Volume:
        """The wider crop over blood, without the coil's gain whatever the method."""
        near = self.surroundings
        return near.like(near.array / coil_gain(near.array, self.ratio.like(self.blood).resampled(near).array))

    @cached_property
    def _smooth(self) -> Volume:
        return thinned(self.ratio.like(blur(self.ratio.array, self.ratio.spacing, 1.5)), 1.25)

    def blood_level(self, sigma_mm: float) -> Volume:
        """Return the mean ratio of the deep blood round each voxel, on a coarser grid."""
        return self._smooth.like(local_mean(self._smooth.array, self._deep, self._smooth.spacing, sigma_mm))

    @cached_property
    def _deep(self) -> BoolArray:
        distance = thinned(self.ratio.like(self.distance), 1.25).array
        return distance <= max(-DEEP_BLOOD_MM, distance.min() / 2)

    @cached_property
    def noise(self) -> float:
        """The robust SD of the blood's ratio at a scale of 1.5 mm. Inflow and the coil's gain vary more slowly."""
        ripple = np.abs(self._smooth.array[self._deep] / self.blood_level(3.7).array[self._deep] - 1)
        # The weights rise gently with depth, so that redrawing the contour hardly changes the estimate.
        depth = -thinned(self.ratio.like(self.distance), 1.25).array[self._deep]
        weights, noise = np.minimum(depth - depth.min() + 0.1, 6), 1.4826 * float(np.median(ripple))
        for _ in range(3):
            noise = float(np.sqrt(np.average(np.minimum(ripple, 2 * noise) ** 2, weights=weights))) / CLIPPED_SD
        return noise

    @property
    def pixel_mm(self) -> float:
        return float(np.delete(self.ratio.spacing, slice_axis(self.ratio)).mean())

    def redrawn(self, *, wider: bool) -> "Scan":
        """Return the scan with the contour, and the wall with it, one voxel further out or in within each slice."""
        cross = np.expand_dims(ndimage.generate_binary_structure(2, 1), slice_axis(self.ratio))
        change = ndimage.binary_dilation if wider else ndimage.binary_erosion
        cavity, filled = change(self.cavity, cross), change(self.cavity | self.wall, cross)
        return replace(self, cavity=cavity, wall=filled & ~cavity & ndimage.binary_dilation(self.wall, cross))

    def as_sham(self) -> "Scan":
        """Return the scan with the sham wall as its wall, and the blood within that as its cavity."""
        deep = signed_distance(self.blood, self.ratio.spacing) < -BLOOD_DEPTH_MM
        return replace(self, wall=self.sham_wall, cavity=deep & ~self.sham_wall)


def prepare_scan(
    image: Volume,
    cavity: Volume,
    wall: Volume | None,
    settings: Settings,
    names: Names | None = None,
    progress: Progress = silent,
    placement: Placement | None = None,
) -> Scan:
    """Check the inputs, move a cavity that lies a little off, and build the wall. The masks may be on any grid.

    Given a `placement`, the masks have been moved by it already.
    """
    names = names or Names()
    checks.check_grid(image, names.image)
    if not cavity.array.any():
        raise InputError(f"The cavity {names.cavity} is empty. Segment the left atrium's blood pool first.")
    near = _surroundings(image, cavity)
    on_scan = cavity.cropped(cavity.box(3)).resampled(near) if near.array.size else near
    checks.check_cavity(cavity, on_scan, names.cavity)
    progress(0.1, "Checking the scan")
    box = on_scan.box(SURROUNDINGS_MM)
    near = near.cropped(box)
    near = near.like(near.array.astype(np.float32) - np.float32(settings.zero_level or 0))
    on_scan = on_scan.cropped(box)

    progress(0.2, "Building the wall")
    box = on_scan.box(settings.wall_thickness_mm + 4 if wall is None else MAX_WALL_REACH_MM)
    crop = near.cropped(box)
    inside = _without_holes(on_scan.array[box])
    atrium = _main_piece(inside, names.cavity)
    progress(0.3, "Building the wall")
    distance = signed_distance(atrium, crop.spacing)
    shell = _shell(atrium, distance, crop.spacing, settings.wall_thickness_mm) & ~inside
    if wall is not None:
        shell = _given_wall(wall, crop, inside, distance, names.wall)
    depth = np.where(shell, 0, -distance - ROUNDING_MM)
    blood = depth > BLOOD_DEPTH_MM
    sham_wall = (depth > BLOOD_DEPTH_MM + 1) & (depth <= BLOOD_DEPTH_MM + 1 + max(2.5, crop.spacing.max()))
    if not sham_wall.any() or not shell.any():
        raise InputError(f"The cavity {names.cavity} is hollow, too thin or fills the scan. Give the blood pool.")

    progress(0.5, "Checking the scan")
    blood_near = np.zeros_like(on_scan.array)
    blood_near[box] = blood
    checks.check_sign(near.array, blood_near, names.image)
    checks.check_window(crop.array, blood, shell, names.image)
    progress(0.6, "Checking the scan")
    if settings.check_placement or crop.array[blood].mean() <= 0:
        check_bright(near, on_scan.array, blood_near, names.cavity)
    if settings.zero_level is None:
        checks.check_zero(near.array, blood_near, names.image)
    progress(0.8, "Checking the scan")
    surface = cavity_surface(crop.like(inside))
    if settings.check_placement:
        is_first = placement is None
        placement = placement or find_placement(near, blood_near, surface, names.cavity)
        if is_first and placement.shift.any():
            wall = wall and moved(wall, placement.matrix)
            return prepare_scan(image, moved(cavity, placement.matrix), wall, settings, names, progress, placement)
        check_even(crop, blood, names.cavity)

    uncorrected = crop.array / np.float32(crop.array[blood].mean(dtype=float))
    checks.check_resolution(crop.like(uncorrected), blood, names.image)
    ratio = uncorrected / coil_gain(uncorrected, blood) if settings.corrects_coil else uncorrected
    return Scan(crop.like(ratio), inside, shell, blood, sham_wall, near, distance, surface, placement or Placement())


def _surroundings(image: Volume, cavity: Volume) -> Volume:
    """Crop the image to what lies round the cavity, which may be nothing."""
    spans = [(span.start, span.stop - 1) for span in cavity.box()]
    corners = image.indices(cavity.positions(np.stack(np.meshgrid(*spans), axis=-1).reshape(-1, 3)))
    margin = SURROUNDINGS_MM / image.spacing + 2
    low, high = np.maximum([corners.min(axis=0) - margin, corners.max(axis=0) + margin], 0).astype(int)
    return image.cropped(tuple(map(slice, low, high)))


def _without_holes(mask: BoolArray) -> BoolArray:
    """A thresholded cavity has holes, which would each get a wall."""
    pieces, count = ndimage.label(np.pad(~mask, 1, constant_values=True))
    return mask if count == 1 else pieces[1:-1, 1:-1, 1:-1] != pieces[0, 0, 0]


def _main_piece(mask: BoolArray, name: str) -> BoolArray:
    """Stray islands get no wall."""
    pieces, _ = ndimage.label(mask, np.ones((3, 3, 3)))
    sizes = np.bincount(pieces[mask])
    if sizes.max() < MIN_MAIN_SHARE * sizes.sum():
        raise InputError(f"The cavity {name} is in several large pieces. Keep only the left atrium.")
    return pieces == sizes.argmax()


def _shell(cavity: BoolArray, distance: FloatArray, spacing: FloatArray, thickness_mm: float) -> BoolArray:
    within = distance <= thickness_mm + ROUNDING_MM
    if spacing.max() > thickness_mm:
        # Else the wall would have no roof or floor.
        within |= ndimage.binary_dilation(cavity)
    return within


def _given_wall(wall: Volume, grid: Volume, cavity: BoolArray, distance: FloatArray, name: str) -> BoolArray:
    if not wall.array.any():
        raise InputError(f"The wall {name} is empty. Segment it, or leave it out to have one built.")
    shell = wall.resampled(grid).array
    beside = checks.volume_ml(grid.like(shell)) / checks.volume_ml(wall)
    if shell[cavity].mean() > 0.5:
        # An epicardial outline, filled.
        shell = shell & ~cavity
    if beside < 0.7 or not shell.any() or np.mean(np.abs(distance[shell] - 1.5) > 6) > 0.1:
        raise InputError(f"The wall {name} does not lie round the cavity. Check that both belong to this scan.")
    if _lopsidedness_mm(shell, distance, grid.spacing) > MAX_LOPSIDEDNESS_MM:
        raise InputError(
            f"The wall {name} is misplaced: it lies in the blood on one side of the cavity, and away from it on the "
            "other. Check that both belong to this scan."
        )
    return shell


def _lopsidedness_mm(shell: BoolArray, distance: FloatArray, spacing: FloatArray) -> float:
    """Return the SD of that part of the wall's distance from the cavity which a shift would explain."""
    normals = np.column_stack([np.gradient(distance, step, axis=axis)[shell] for axis, step in enumerate(spacing)])
    normals -= normals.mean(axis=0)
    return float(np.std(normals @ np.linalg.lstsq(normals, distance[shell], rcond=None)[0]))
