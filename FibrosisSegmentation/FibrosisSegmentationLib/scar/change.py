"""New scar: an earlier scan's fibrosis, carried onto a later scan's surface."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from CardiacEPCore.arrays import AnyArray, FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import in_worker
from CardiacEPCore.summary import Summary
from FibrosisSegmentationLib.scar.burden import WallMap

POINTS = 2000
RIGID_STEPS, AFFINE_STEPS = 20, 15
KEPT_SHARE = 0.85
"""The rest are the worst matches, such as veins that were drawn to different lengths."""

REACH_MM = 5.0
MAX_RESIDUAL_MM = 4.0


class Baseline(NamedTuple):
    fibrosis: FloatArray
    """Per vertex of the later surface: 1 or 0, and NaN where the earlier scan did not count the wall."""
    residual_mm: float
    """The median distance between the two surfaces once they are matched."""


def _matched(points: FloatArray, target: Surface) -> FloatArray:
    """Move points onto a surface by iterative closest points: rigidly, then affinely, since an atrium shrinks."""
    points = points - points.mean(axis=0) + target.vertices.mean(axis=0)
    for step in range(RIGID_STEPS + AFFINE_STEPS):
        some = points[:: max(len(points) // POINTS, 1)]
        nearest, distance = target.nearest_vertices(some)
        kept = distance <= np.quantile(distance, KEPT_SHARE)
        start, end = some[kept], target.vertices[nearest[kept]]
        offsets = start - start.mean(axis=0), end - end.mean(axis=0)
        if step < RIGID_STEPS:
            linear = Rotation.align_vectors(*offsets)[0].as_matrix()
        else:
            linear = np.linalg.lstsq(*offsets, rcond=None)[0]
        points = (points - start.mean(axis=0)) @ linear + end.mean(axis=0)
    return points


@in_worker
def carry_baseline(earlier: Surface, arrays: Mapping[str, AnyArray], later: Surface, name: str = "surface") -> Baseline:
    """Match the cavities of two scans of one patient, each in its own RAS millimetres.

    `arrays` are the earlier surface's, with Fibrosis and Counted.
    """
    if not {"Fibrosis", "Counted"} <= arrays.keys():
        raise InputError(f"The baseline {name} holds no fibrosis. Give the surface of the earlier scan's result.")
    nearest, distance = Surface(_matched(earlier.vertices, later), earlier.faces).nearest_vertices(later.vertices)
    if (residual := float(np.median(distance))) > MAX_RESIDUAL_MM:
        raise InputError(f"The baseline {name} lies {residual:.0f} mm off at best. Check that it is of this patient.")
    known = (arrays["Counted"][nearest] > 0) & (distance < REACH_MM)
    return Baseline(np.where(known, arrays["Fibrosis"][nearest], np.nan).astype(np.float32), residual)


def change_classes(found: WallMap, baseline: FloatArray) -> FloatArray:
    """Return per vertex 0 for healthy, 1 for fibrosis in both scans, 2 for new and 3 for no longer seen; or NaN."""
    now = found.vertex_arrays["Fibrosis"] > 0
    classes = np.where(baseline > 0, np.where(now, 1, 3), np.where(now, 2, 0))
    return np.where(found.counted & np.isfinite(baseline), classes, np.nan).astype(np.float32)


def change_figures(found: WallMap, baseline: FloatArray) -> Summary:
    """Return shares of the area that both scans count. Scar does not heal, so what is lost shows the error."""
    classes = change_classes(found, baseline)
    both = np.isfinite(classes)
    flags = {
        "new_scar_percent": classes == 2,
        "lost_scar_percent": classes == 3,
        "baseline_burden_percent": baseline > 0,
    }
    return {key: found.area_percent(values, both) for key, values in flags.items()}
