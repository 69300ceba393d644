"""Surface files, by Slicer's convention: LPS unless the file says SPACE=RAS."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.vtkCommonCore import vtkStringArray
from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

from CardiacEPCore.arrays import AnyArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry import polydata
from CardiacEPCore.geometry.frames import Frame, convert
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.io.limits import MAX_VERTICES, check_file, check_limit
from CardiacEPCore.io.meshes import READERS, read_mesh
from CardiacEPCore.progress import in_worker

SURFACE_SUFFIXES = tuple(READERS)
_MAX_COORDINATE_MM = 1e9


@dataclass(frozen=True)
class SurfaceFile:
    """A surface in RAS with its vertices in the file's order, its arrays per vertex, and the file's own frame."""

    surface: Surface
    arrays: dict[str, AnyArray]
    frame: Frame


def _frame(path: Path, mesh: Any) -> Frame:
    space = mesh.GetFieldData().GetAbstractArray("SPACE")
    in_field = isinstance(space, vtkStringArray) and space.GetNumberOfValues() and space.GetValue(0) == "RAS"
    with path.open("rb") as file:
        return "RAS" if in_field or b"SPACE=RAS" in file.read(1024) else "LPS"


@in_worker
def read_surface(path: Path, *, need_faces: bool = True) -> SurfaceFile:
    """Read a surface, or with `need_faces=False` also a point cloud."""
    check_file(path)
    if path.suffix.lower() not in READERS:
        raise InputError(f"{path.name} is not a surface file. Use one of {', '.join(SURFACE_SUFFIXES)}.")
    mesh = read_mesh(path)
    check_limit(path.name, mesh.GetNumberOfPoints(), MAX_VERTICES, "vertices")
    vertices, frame = polydata.points_of(mesh), _frame(path, mesh)
    if not (np.abs(vertices) < _MAX_COORDINATE_MM).all():
        raise InputError(f"{path.name} has vertices whose position is not a number. Export it again.")
    surface = Surface(convert(vertices, frame), polydata.triangles_of(mesh)).without_repeats()
    if need_faces and not len(surface.faces):
        raise InputError(f"{path.name} has points but no faces. Give a surface.")
    arrays = polydata.cell_values(mesh) | polydata.cell_labels(mesh) | polydata.point_arrays(mesh)
    return SurfaceFile(surface, arrays, frame)


@in_worker
def write_surface(
    path: Path, surface: Surface, arrays: Mapping[str, AnyArray] | None = None, frame: Frame = "LPS"
) -> None:
    """Write a `.vtp` that states its frame. Arrays of three components are directions, and turn with it."""
    turned = {name: convert(a, frame) if a.shape[1:] == (3,) else a for name, a in (arrays or {}).items()}
    mesh = polydata.make_mesh(convert(surface.vertices, frame), surface.faces, turned)
    space = vtkStringArray()
    space.SetName("SPACE")
    space.InsertNextValue(frame)
    mesh.GetFieldData().AddArray(space)
    writer = vtkXMLPolyDataWriter()
    writer.SetFileName(str(path))
    writer.SetInputData(mesh)
    writer.SetCompressionLevel(1)
    if not writer.Write() or writer.GetErrorCode():
        raise OSError(f"Could not write {path.name}. Is the disk full?")
