"""A first guess of the left atrium's cavity in an LGE scan, an angiogram or a CT, from a few clicks."""

import numpy as np
from scipy import ndimage
from skimage.morphology import reconstruction
from skimage.segmentation import watershed

from CardiacEPCore.arrays import BoolArray, FloatArray, IntArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.volume import Box, Volume, make_grid
from CardiacEPCore.progress import Progress, in_worker, silent

SPACING_MM = 1.25
REACH_MM = 65.0
SMOOTHING_MM = 1.0
SEED_RADIUS_MM = 10.0
BLOOD_SDS = 3.0
DARKER, BRIGHTER = 0.4, 0.4
"""How far blood may stray from its level at the seeds, as a share of its contrast with the tissue around."""
NECK = 0.85
"""A pool is another chamber if the way to it narrows to this share of its own width."""
MIN_CHAMBER_RADIUS_MM = 5.0
OWN_REACH_MM, BODY_REACH_MM, WIDEST_VEIN_MM = 30.0, 36.0, 8.0
"""A pool nearer than the first is the atrium, and one beyond the second is not, if its radius is more than a vein's."""
MIN_RADIUS_MM = 2.0
SLOPE_OVER_NOISE, MIN_SLOPE = 2.2, 0.08
SPECK_VOXELS = 1000
REGROW_VOXELS = 5
LOBE_VOXELS = 12
SLAB_SLICES = 32
LARGEST_POUCH_MM3 = 20_000.0
LGE_WALL_MM = 2.0
MIN_VOLUME_MM3 = 5_000.0
STAGE = "Guessing the cavity"


@in_worker
def guess_cavity(
    image: Volume,
    inside: FloatArray,
    outside: FloatArray | None = None,
    progress: Progress = silent,
    *,
    lge: bool = False,
) -> Volume:
    """Return a mask on the image's grid, grown from (n, 3) points in the atrium and kept away from those `outside`.

    Blood is what looks as it does round the seeds. Its pool is then parted from its neighbours at the narrows.
    In an `lge` scan the wall is as bright as the blood, so the edge that shows is its outer one.
    """
    inside = np.reshape(inside, (-1, 3))
    if not len(inside):
        raise InputError("No point is placed. Click in the middle of the left atrium first.")
    index = image.indices(inside)
    if ((index < -0.5) | (index > np.array(image.array.shape) - 0.5)).any():
        raise InputError("A point lies outside the scan. Move it into the left atrium, or choose another scan.")
    if np.linalg.norm(inside - inside.mean(axis=0), axis=1).max() > REACH_MM:
        raise InputError("The points lie too far apart to be in one atrium. Delete those that are not in it.")
    outside = np.reshape(np.empty(0) if outside is None else outside, (-1, 3))
    corners = (REACH_MM + OWN_REACH_MM) * (2 * np.argwhere(np.ones((2, 2, 2))) - 1)
    near = _coarsened(image.cropped(_box_of(image, inside.mean(axis=0) + corners)))

    progress(0.1, STAGE)
    smooth = near.like(
        ndimage.gaussian_filter(np.nan_to_num(near.array.astype(np.float32)), SMOOTHING_MM / near.spacing)
    )
    progress(0.3, STAGE)
    if not lge:
        inside = np.vstack([_middle_of_pool(smooth, inside), inside])
    grid = make_grid((inside.mean(axis=0) if lge else inside[0])[None], SPACING_MM, REACH_MM)
    values, scanned = _on_grid(smooth, grid)
    distance = ndimage.distance_transform_edt(~_mark(grid, inside), SPACING_MM)
    slope = np.linalg.norm(np.gradient(values), axis=0)
    blood, even = _blood(values, slope, scanned, distance)
    progress(0.5, STAGE)
    # In LGE, fat and wall are as bright as blood, so a small pool there is no sign of an appendage.
    pouches_within = scanned & (distance < REACH_MM) & (not lge)
    pool, others = _own_pool(even, distance, _mark(grid, outside), pouches_within)
    if pool.sum() * SPACING_MM**3 < MIN_VOLUME_MM3:
        raise InputError("No pool of blood was found round the points. Move them to the middle of the left atrium.")
    progress(0.8, STAGE)
    # The even blood stops short of the wall, which is where the image is steepest.
    beyond = ~ndimage.binary_dilation(pool, iterations=REGROW_VOXELS) | ~scanned
    pool = watershed(slope, pool + 2 * beyond, mask=ndimage.binary_dilation(~beyond)) == 1
    pool = ndimage.binary_fill_holes(pool)
    if lge:
        pool &= ndimage.distance_transform_edt(pool | ~scanned, SPACING_MM) > LGE_WALL_MM
    else:
        pool = _with_lobes(pool, others, blood, values)
    rounded = grid.like(ndimage.gaussian_filter(pool.astype(np.float32), 1.0))
    found, cavity = grid.positions(np.argwhere(pool)), np.zeros(image.array.shape, bool)
    first, *rest = _box_of(image, found) if len(found) else (slice(0, 0),) * 3
    for start in range(first.start, min(first.stop, len(cavity)), SLAB_SLICES):
        progress(0.9, STAGE)
        slab = (slice(start, start + SLAB_SLICES), *rest)
        cavity[slab] = rounded.resampled(image.cropped(slab)).array > 0.5
    return image.like(cavity)


def _coarsened(image: Volume) -> Volume:
    """Average blocks of voxels that are much finer than the smoothing, as a CT's are."""
    blocks = np.clip((SMOOTHING_MM / image.spacing).astype(int), 1, image.array.shape)
    if (blocks == 1).all():
        return image
    stops = np.array(image.array.shape) // blocks * blocks
    total = np.zeros(stops // blocks, np.float32)
    for offset in np.ndindex(*blocks):
        total += image.array[tuple(map(slice, offset, stops, blocks))]
    matrix = np.diag([*blocks[::-1], 1.0])
    matrix[:3, 3] = (blocks[::-1] - 1) / 2
    return Volume(total / blocks.prod(), image.ijk_to_ras @ matrix)


def _box_of(image: Volume, points: FloatArray) -> Box:
    indices, margins = image.indices(points), 2 * SPACING_MM / image.spacing + 1
    limits = zip(indices.min(axis=0) - margins, indices.max(axis=0) + margins + 1, strict=True)
    return tuple(slice(max(int(low), 0), int(high)) for low, high in limits)


def _on_grid(image: Volume, grid: Volume) -> tuple[FloatArray, BoolArray]:
    """Return the image's values on a grid, and where the scan covers it."""
    return image.resampled(grid).array, image.like(np.ones(image.array.shape, bool)).resampled(grid).array


def _middle_of_pool(image: Volume, clicks: FloatArray) -> FloatArray:
    """Climb from the clicks to the place farthest from the wall, so that any click in the body gives one guess."""
    grid = make_grid(clicks.mean(axis=0, keepdims=True), SPACING_MM, BODY_REACH_MM + WIDEST_VEIN_MM)
    values, scanned = _on_grid(image, grid)
    distance = ndimage.distance_transform_edt(~_mark(grid, clicks), SPACING_MM)
    even = _blood(values, np.linalg.norm(np.gradient(values), axis=0), scanned, distance)[1]
    radius = ndimage.distance_transform_edt(even, SPACING_MM)
    start = np.unravel_index(distance.argmin(), distance.shape)
    pieces = ndimage.label(radius >= max(NECK * radius[start], MIN_RADIUS_MM))[0]
    climbed = (pieces == pieces[start]) & (pieces > 0) & (distance < OWN_REACH_MM)
    widest = np.unravel_index((radius * climbed).argmax(), radius.shape) if climbed.any() else start
    return grid.positions(np.array(widest))


def _mark(grid: Volume, points: FloatArray) -> BoolArray:
    index = grid.indices(np.reshape(points, (-1, 3))).round().astype(int)
    marked = np.zeros(grid.array.shape, bool)
    marked[tuple(index[((index >= 0) & (index < marked.shape)).all(axis=1)].T)] = True
    return marked


def _blood(
    values: FloatArray, slope: FloatArray, scanned: BoolArray, distance: FloatArray
) -> tuple[BoolArray, BoolArray]:
    """Return what is about as bright as the blood at the seeds, and the part of it that is free of edges."""
    sampled = values[scanned & (distance <= SEED_RADIUS_MM)]
    level = np.median(sampled)
    noise = 1.4826 * np.median(np.abs(sampled - level))
    around = values[scanned & (distance < 40)]
    darker = around[around < level - BLOOD_SDS * noise]
    if not len(darker):
        raise InputError("The points are not in bright blood. Move them into the left atrium on a contrast scan.")
    contrast = level - np.median(darker)
    low, high = (max(BLOOD_SDS * noise, share * contrast) for share in (DARKER, BRIGHTER))
    blood = scanned & (values > level - low) & (values < level + high) & (distance < REACH_MM)
    even = blood & (slope < max(SLOPE_OVER_NOISE * np.median(slope[distance <= SEED_RADIUS_MM]), MIN_SLOPE * contrast))
    specks = ndimage.label(~even)[0]
    return blood, even | (np.bincount(specks.ravel()) < SPECK_VOXELS)[specks]


def _own_pool(
    blood: BoolArray, distance: FloatArray, others: BoolArray, pouches_within: BoolArray
) -> tuple[BoolArray, BoolArray]:
    """Return the blood that drains to the seeds when every wide pool drains to its own middle, and its neighbours."""
    radius = ndimage.distance_transform_edt(blood, SPACING_MM).astype(np.float32)
    # A click is seldom in the very middle, so the widest place nearby is a seed too.
    seeds = distance == 0
    seeds.flat[(radius * (distance < OWN_REACH_MM / 2)).argmax()] = True
    # How wide the best way is from the seeds to each voxel.
    way = reconstruction(np.where(seeds, radius, 0), radius)
    crests = (radius == ndimage.maximum_filter(radius, 5)) & (radius > MIN_CHAMBER_RADIUS_MM)
    apart = (distance > OWN_REACH_MM) & (way < NECK * radius) | (distance > BODY_REACH_MM) & (radius > WIDEST_VEIN_MM)
    wide = radius >= MIN_RADIUS_MM
    markers: IntArray = 2 * (crests & apart)
    markers[seeds] = 1
    markers[_pouches(watershed(-radius, markers, mask=wide) == 2, pouches_within)] = 0
    if others.any():
        # A single voxel would just be flowed round.
        others = ndimage.distance_transform_edt(~others, SPACING_MM) < WIDEST_VEIN_MM
    markers[others] = 2
    markers[seeds] = 1
    own = watershed(-radius, markers, mask=wide) == 1
    return own, others | wide & ~own & ~_pouches(wide & ~own, pouches_within)


def _pouches(pools: BoolArray, within: BoolArray) -> BoolArray:
    """Return the pools that are small and end blindly. The appendage is one, however narrow its neck."""
    pieces = ndimage.label(pools)[0]
    blind = np.bincount(pieces.ravel()) * SPACING_MM**3 < LARGEST_POUCH_MM3
    blind[pieces[ndimage.binary_dilation(~within, iterations=3)]] = False
    return blind[pieces] & pools


def _with_lobes(pool: BoolArray, others: BoolArray, blood: BoolArray, values: FloatArray) -> BoolArray:
    """Add the lobes and veins that are too narrow to hold even blood, up to the darkest place before a neighbour."""
    passable = ndimage.binary_opening(blood) | pool
    nearby = ndimage.binary_dilation(pool, iterations=LOBE_VOXELS, mask=passable)
    return watershed(-values, np.where(pool, 1, 2 * others), mask=nearby) == 1
