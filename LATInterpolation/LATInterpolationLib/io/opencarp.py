"""A surface and its maps in openCARP's text formats."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from CardiacEPCore.arrays import FloatArray, IntArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import LPS_TO_RAS
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.io.output import replacing
from CardiacEPCore.progress import in_worker

MICROMETRES_PER_MM = 1000
_ROWS_AT_ONCE = 20_000


@in_worker
def write_opencarp(
    prefix: str | Path,
    surface: Surface,
    values: Mapping[str, FloatArray] | None = None,
    regions: IntArray | None = None,
    file_to_ras: FloatArray = LPS_TO_RAS,
) -> list[Path]:
    """Write `PREFIX.pts`, `.elem`, `.lon` and a `PREFIX_NAME.dat` for each array, and return their paths.

    `surface` is in RAS millimetres, and is written in micrometres in the frame that `file_to_ras` starts from.
    `values` are (vertices,) arrays; a missing value is written as `nan`. `regions` are whole numbers per vertex, and
    each triangle is tagged with the median of its corners'. A map knows no fibres, so they are zero: isotropic tissue.
    """
    prefix = Path(prefix)
    # A solver's matrices are singular with a vertex that no triangle uses, or a triangle without area.
    mesh, kept = surface.transformed(np.linalg.inv(file_to_ras)).select(surface.face_areas > 0)
    if not len(mesh.faces):
        raise InputError("The model has no faces, so openCARP cannot use it. Choose a surface.")
    tags = np.zeros(len(mesh.faces)) if regions is None else np.median(regions[kept][mesh.faces], axis=1)
    files = {
        ".pts": (mesh.vertices * MICROMETRES_PER_MM, "%.2f %.2f %.2f", str(len(mesh.vertices))),
        ".elem": (np.column_stack([mesh.faces, tags.astype(int)]), "Tr %d %d %d %d", str(len(mesh.faces))),
        ".lon": (np.zeros((len(mesh.faces), 3), int), "%d %d %d", "1"),
    }
    for name, array in (values or {}).items():
        if array.ndim == 1:
            ending = "_" + re.sub(r"\W+", "_", name).strip("_")
            while f"{ending}.dat".lower() in map(str.lower, files):
                ending += "_"
            files[f"{ending}.dat"] = (array[kept].astype(float), "%.6g", "")
    paths = [prefix.with_name(prefix.name + ending) for ending in files]
    for path, (table, form, header) in zip(paths, files.values(), strict=True):
        with replacing(path) as unfinished, unfinished.open("w", encoding="ascii") as file:
            file.write(header and header + "\n")
            # `np.savetxt` formats one row at a time, which takes five times as long.
            for rows in np.array_split(table, 1 + len(table) // _ROWS_AT_ONCE):
                file.write(f"{form}\n" * len(rows) % tuple(rows.ravel().tolist()))
    return paths
