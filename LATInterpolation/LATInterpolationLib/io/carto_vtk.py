"""The legacy VTK file that CARTO imports."""

import unicodedata
from pathlib import Path

import numpy as np

from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import LPS_TO_RAS
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.io.output import replacing
from CardiacEPCore.progress import in_worker
from LATInterpolationLib.io.study import CARTO_TO_RAS

NO_SCALAR = -999.0


@in_worker
def write_carto_vtk(
    path: str | Path,
    surface: Surface,
    patient_name: str,
    patient_id: str,
    values: FloatArray | None = None,
    file_to_ras: FloatArray = LPS_TO_RAS,
) -> None:
    """Write a surface in LPS, with a value per vertex if given.

    A surface that came from CARTO, as its `file_to_ras` shows, goes back in CARTO's own frame.
    CARTO matches the file to its study by the name, "First Last" or "Last, First", and the ID. They go nowhere else.
    """
    title = _title(patient_name, patient_id)
    to_file = np.linalg.inv(CARTO_TO_RAS if np.array_equal(file_to_ras, CARTO_TO_RAS) else LPS_TO_RAS)
    shown, kept = surface.transformed(to_file).select(np.ones(len(surface.faces), bool))
    if not len(shown.faces):
        raise InputError("The model has no faces, so CARTO cannot import it. Choose a surface.")
    count = len(shown.vertices)
    # VTK's own writer no longer writes version 4.1, nor leaves out the metadata that older readers stop at.
    blocks = [
        f"# vtk DataFile Version 4.1\n{title}\nASCII\nDATASET POLYDATA\nPOINTS {count} float\n",
        _rows("%.4f %.4f %.4f\n", shown.vertices),
        f"POLYGONS {len(shown.faces)} {4 * len(shown.faces)}\n",
        _rows("3 %d %d %d\n", shown.faces),
        f"POINT_DATA {count}\n",
    ]
    if values is not None:
        scalars = np.where(np.isfinite(values), values, NO_SCALAR)[kept]
        blocks += ["SCALARS scalars float\nLOOKUP_TABLE default\n", _rows("%.6g\n", scalars)]
    blocks += ["NORMALS Normals float\n", _rows("%.5f %.5f %.5f\n", shown.vertex_normals)]
    with replacing(Path(path)) as unfinished:
        unfinished.write_bytes("".join(blocks).encode("ascii"))


def _rows(form: str, table: np.ndarray) -> str:
    return form * len(table) % tuple(table.ravel().tolist())


def _title(name: str, patient_id: str) -> str:
    """The title has exactly three words after its keyword, so the words of a longer name are joined."""
    last, comma, first = name.partition(",")
    if not comma:
        first, _, last = name.strip().rpartition(" ")
    fields = ["_".join(text.split()) for text in (first, last, patient_id)]
    if not all(fields):
        raise InputError("CARTO needs the patient's first name, last name and ID. Type them as its study has them.")
    decomposed = unicodedata.normalize("NFKD", " ".join(["PatientData", *fields]))
    title = "".join(character for character in decomposed if not unicodedata.combining(character))
    if not (title.isascii() and title.isprintable()) or len(title) > 255:
        raise InputError("The patient's name and ID must be short and in Latin letters. Type them as CARTO has them.")
    return title
