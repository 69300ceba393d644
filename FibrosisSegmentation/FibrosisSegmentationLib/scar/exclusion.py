"""What is bright beside the wall and is not fibrosis: the aorta's wall, and blood that flows in from the veins."""

from typing import NamedTuple

import numpy as np

from CardiacEPCore.arrays import BoolArray, FloatArray
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.progress import Progress, silent
from FibrosisSegmentationLib.imaging.aorta import WALL_MM, find_aorta
from FibrosisSegmentationLib.imaging.filters import ROUNDING_MM, signed_distance
from FibrosisSegmentationLib.imaging.scan import Scan
from FibrosisSegmentationLib.scar.wall_peak import STEP_MM, Profiles
from FibrosisSegmentationLib.settings import Settings

AORTIC_WALL_MM = 1.0 + WALL_MM
"""A label of the aorta outlines its lumen, and its wall shows this far beyond."""

TOUCHING_MM = 1.25
INFLOW_EXCESS = 0.18
INFLOW_DEPTH_MM = 3.0


class Aorta(NamedTuple):
    zone: BoolArray
    """Its lumen and wall, on the scan's crop."""
    enhancement: float
    """Its wall over its lumen, or infinity if that is unknown."""


def locate_aorta(
    image: Volume, scan: Scan, settings: Settings, label: Volume | None = None, progress: Progress = silent
) -> Aorta:
    """Return the aorta as it is labelled, and as it is found."""
    grid, tubes = scan.ratio, []
    zone = np.zeros(grid.array.shape, bool)
    if label is not None and settings.exclusion != "off" and (lumen := label.resampled(grid).array).any():
        zone |= signed_distance(lumen, grid.spacing) <= AORTIC_WALL_MM + ROUNDING_MM
    if settings.finds_exclusions:
        near = (scan.distance > -3) & (scan.distance < 7)
        points = grid.positions(np.argwhere(near))
        # A label often holds the root alone, so the aorta is sought all the same.
        tubes = find_aorta(image, grid.like(scan.cavity), settings.zero_level or 0.0, progress)
        for tube in tubes:
            zone[near] |= tube.contains(points)
    return Aorta(zone, max((tube.enhancement for tube in tubes), default=np.inf))


def touching(zone: Volume, surface: Surface) -> BoolArray:
    """Return the vertices whose wall lies so close to the zone that the two cannot be told apart."""
    return zone.sample(surface.vertices + TOUCHING_MM * surface.vertex_normals) >= 0.5


def inflow(profiles: Profiles, pool: FloatArray | float) -> BoolArray:
    """Return the vertices whose brightness reaches too far into the cavity to be a wall's. `pool` is usual blood."""
    top, vertices = profiles.brightest_step, np.arange(len(profiles.levels))
    steps = np.column_stack([top, top - round(INFLOW_DEPTH_MM / STEP_MM)])
    peak, inside = profiles.smoother(profiles.levels[vertices[:, None], np.maximum(steps, 0)], 2.1).T / pool - 1
    return inside > np.maximum(INFLOW_EXCESS, peak / 2)
