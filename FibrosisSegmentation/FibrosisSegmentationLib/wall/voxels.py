"""The wall as a list of voxels, tied to the cavity's surface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from cachetools import LRUCache
from scipy import ndimage
from scipy.spatial import KDTree

from CardiacEPCore.anatomy import Cut, label_surface
from CardiacEPCore.arrays import AnyArray, BoolArray, FloatArray, IntArray
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume, surface_to_mask

DEPTH_SHARES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
MIN_SHARE_IN_BLOOD = 0.7
BETWEEN_NORMALS_MM = 1.2


@dataclass(frozen=True, eq=False)
class Wall:
    """A mask of the unclipped wall. Values per voxel are in the order of `array[mask]`."""

    mask: Volume
    surface: Surface
    thickness_mm: float
    limits_mm: FloatArray | None = None
    """(2, vertices): where the wall was found to start and end along each normal. None is from 0 to the thickness."""
    _labels: LRUCache[object, IntArray] = field(default_factory=lambda: LRUCache(6), init=False, repr=False)

    def labels(self, label: Callable[[Surface, Sequence[Cut]], IntArray], cuts: Sequence[Cut]) -> IntArray:
        """Return `label(surface, cuts)`. Figures, pictures and files all ask for it, so the last few are kept."""
        key = (label, *((cut.name, *cut.centre, *cut.normal, cut.radius_mm) for cut in cuts))
        if key not in self._labels:
            self._labels[key] = label(self.surface, cuts)
        return self._labels[key]

    def parts(self, cuts: Sequence[Cut]) -> IntArray:
        """Return per voxel 0 for the body, or 1 + the index of the cut that removes it."""
        return self.labels(label_surface, cuts)[self.nearest_vertex]

    @cached_property
    def voxels(self) -> IntArray:
        return np.flatnonzero(self.mask.array)

    @cached_property
    def points(self) -> FloatArray:
        return self.mask.positions(np.column_stack(np.unravel_index(self.voxels, self.mask.array.shape)))

    @cached_property
    def nearest_vertex(self) -> IntArray:
        return self.surface.nearest_vertices(self.points)[0]

    @cached_property
    def _across(self) -> IntArray:
        """(depths, vertices): the voxels that each vertex's normal passes, or one past the last where there is none."""
        inner, outer = (0.0, self.thickness_mm) if self.limits_mm is None else self.limits_mm
        depths = inner + (outer - inner) * DEPTH_SHARES[:, None]
        probes = self.surface.vertices + depths[..., None] * self.surface.vertex_normals
        reach = np.linalg.norm(self.mask.spacing) / 2 + self.thickness_mm / 4
        return KDTree(self.points, balanced_tree=False).query(probes, distance_upper_bound=reach)[1]

    def project(self, values: AnyArray, among: BoolArray | None = None) -> FloatArray:
        """Return per vertex the mean across the wall, of some voxels or of all; NaN where most of it is missing."""
        known = np.isfinite(values) if among is None else among & np.isfinite(values)
        counts = np.append(known, False)[self._across].sum(axis=0)
        sums = np.append(np.where(known, values, 0), 0)[self._across].sum(axis=0)
        return np.where(2 * counts > len(DEPTH_SHARES), sums / np.maximum(counts, 1), np.nan)

    def median(self, values: FloatArray, among: BoolArray) -> FloatArray:
        """Return per vertex the value that half of the wall's thickness reaches; NaN where none of it is known."""
        across = np.sort(np.append(np.where(among, values, np.nan), np.nan)[self._across], axis=0)
        return np.take_along_axis(across, np.isfinite(across).sum(axis=0)[None] // 2, axis=0)[0]

    def beside(self, mask: Volume) -> Volume:
        """Return a label of the blood pool as the wall that lines it. A label of the wall stays as it is."""
        if not mask.array.any():
            return mask
        blood = surface_to_mask(self.surface, mask).array & ~self.mask.resampled(mask).array
        if blood[mask.array].mean() < MIN_SHARE_IN_BLOOD:
            return mask
        within = mask.sample(self.surface.vertices - self.surface.vertex_normals) >= 0.5
        return self.paint(within[self.nearest_vertex])

    def paint(self, chosen: BoolArray) -> Volume:
        painted = np.zeros(self.mask.array.shape, bool)
        painted.flat[self.voxels[chosen]] = True
        return self.mask.like(painted)


def wall_between(surface: Surface, limits_mm: FloatArray, grid: Volume, thickness_mm: float) -> Wall:
    """Return the voxels of a grid that lie between two depths along each normal."""
    # Finding a voxel's vertex is slow, so only those near the wall's stretch of some normal are asked.
    probes = surface.vertices + np.linspace(limits_mm[0], limits_mm[1], 4)[..., None] * surface.vertex_normals
    near = np.zeros(grid.array.shape, bool)
    near.flat[np.ravel_multi_index(tuple(grid.indices(probes).round().astype(int).T), near.shape, "clip")] = True
    near = ndimage.maximum_filter(near, 2 * np.ceil(BETWEEN_NORMALS_MM / grid.spacing).astype(int) + 1)
    points, slack = grid.positions(np.argwhere(near)), grid.spacing.max()
    vertex, length = surface.nearest_vertices(points)
    normals = surface.vertex_normals[vertex]
    depth = np.sum((points - surface.vertices[vertex]) * normals, axis=1)
    inner, outer = limits_mm[:, vertex]
    # At least a voxel thick, or thick slices would leave the roof without a wall.
    half = np.maximum(outer - inner, np.abs(normals @ grid.index_to_ras[:3, :3]).max(axis=1)) / 2
    near[near] = (np.abs(depth - (inner + outer) / 2) <= half) & (length < np.abs(depth) + slack + 1)
    return Wall(grid.like(near), surface, thickness_mm, limits_mm)


def part_names(cuts: Sequence[Cut], reserved: Sequence[str] = ()) -> list[str]:
    """Return a distinct name for what each cut removes."""
    names = list(reserved)
    for cut in cuts:
        name, number = cut.name.strip() or "cut", 1
        while (candidate := name if number == 1 else f"{name} {number}") in names:
            number += 1
        names.append(candidate)
    return names[len(reserved) :]


def shared_voxels(source: Volume, grid: Volume) -> IntArray:
    """Return the flat indices on a grid of a mask's voxels: quickly where both are crops of one grid."""
    matrix = np.linalg.inv(grid.index_to_ras) @ source.index_to_ras
    offset = matrix[:3, 3].round().astype(int)
    if not (np.allclose(matrix[:3, :3], np.eye(3), atol=1e-5) and np.allclose(matrix[:3, 3], offset, atol=0.01)):
        return np.flatnonzero(source.resampled(grid).array)
    indices = np.column_stack(np.unravel_index(np.flatnonzero(source.array), source.array.shape)) + offset
    within = ((indices >= 0) & (indices < grid.array.shape)).all(axis=1)
    return np.ravel_multi_index(tuple(indices[within].T), grid.array.shape)
