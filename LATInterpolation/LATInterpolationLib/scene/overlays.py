"""What is drawn over a map: isochrones, the outline of a region, and velocity arrows."""

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkPolyData
from vtkmodules.vtkFiltersCore import vtkContourFilter

from CardiacEPCore.arrays import BoolArray, FloatArray
from CardiacEPCore.geometry import polydata
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import in_worker
from LATInterpolationLib.activation.sites import spread_evenly

ARROWS = 300
ARROW_MS = 6.0
"""An arrow is as long as the wave's travel in this time."""
LONGEST_ARROW_MM = 9.0
MOST_ISOCHRONES = 500


def contours(surface: Surface, values: FloatArray, levels: FloatArray) -> vtkPolyData:
    """Return the lines at these rising levels, over the faces whose values are all finite."""
    first, second, third = np.where(np.isfinite(values), np.searchsorted(levels, values, "right"), np.nan)[
        surface.faces.T
    ]
    mesh = polydata.make_mesh(surface.vertices, surface.faces[np.abs(first - second) + np.abs(second - third) > 0])
    polydata.set_point_arrays(mesh, {"level": np.nan_to_num(values)})
    mesh.GetPointData().SetActiveScalars("level")
    contour = vtkContourFilter()
    contour.ComputeNormalsOff()
    # Slicer would colour the lines by their level, which hides them in the map.
    contour.ComputeScalarsOff()
    for index, level in enumerate(levels.tolist()):
        contour.SetValue(index, level)
    return polydata.run_filter(contour, mesh)


def isochrones(surface: Surface, lat_ms: FloatArray, spacing_ms: float) -> vtkPolyData:
    first, last = np.floor(np.array([np.nanmin(lat_ms), np.nanmax(lat_ms)]) / spacing_ms)
    return contours(surface, lat_ms, spacing_ms * np.arange(first, last + 1)[:MOST_ISOCHRONES])


@in_worker
def arrows(surface: Surface, speed: FloatArray, direction: FloatArray, shown: BoolArray) -> FloatArray:
    """Return (arrows, 5, 3) paths, evenly spread: tail, tip, one barb, the tip again, the other barb."""
    moving = np.flatnonzero(shown & np.isfinite(speed))
    if not len(moving):
        return np.empty((0, 5, 3))
    at = moving[spread_evenly(surface.vertices[moving], ARROWS)]
    normal = surface.vertex_normals[at] * np.sign(surface.enclosed_volume or 1)
    shaft = direction[at] * np.minimum(ARROW_MS * speed[at], LONGEST_ARROW_MM)[:, None]
    tip, barb = surface.vertices[at] + 0.5 * normal + shaft / 2, 0.18 * np.cross(normal, shaft)
    return np.stack([tip - shaft, tip, tip - 0.35 * shaft + barb, tip, tip - 0.35 * shaft - barb], axis=1)
