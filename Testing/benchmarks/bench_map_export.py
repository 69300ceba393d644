"""Maps read back by OpenEP and by openCARP's tools.

The OpenEP reader is openep-py's, run by the Python that `OPENEP_PYTHON` names. The openCARP mesh is read by `meshtool`,
the CARP family's mesh program (its 2019 release), and by openep-py. A row is left out where its reader is not
installed. OpenEP for MATLAB and the openCARP simulator itself were not run, and no peer reads the `.dat` files. The
exports are the real CARTO study and clinical mesh, and a generated EnSite X study with 2 kHz signals. Each figure is
the largest difference from what was written, in mm, ms or mV.

In view during tuning: these exports.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from harness import DATA, Figure

from CardiacEPCore.geometry import polydata
from CardiacEPCore.geometry.frames import apply_matrix
from CardiacEPCore.io.meshes import read_mesh
from LATInterpolationLib.io import read_study, write_opencarp, write_openep
from support import mapping_exports as write

READ_BACK = """
import sys, numpy, openep
case = openep.load_openep_mat(sys.argv[1] + ".mat")
carp = openep.load_opencarp(sys.argv[1] + ".pts", sys.argv[1] + ".elem", sys.argv[1] + ".lon", scale_points=1e-3)
found = dict(vertices=case.points, faces=case.indices, bipolar=case.fields.bipolar_voltage,
             lat=case.fields.local_activation_time, carp_vertices=carp.points, carp_faces=carp.indices)
if case.electric.bipolar_egm.egm is not None:
    electric = case.electric
    found.update(positions=electric.bipolar_egm.points, voltages=electric.bipolar_egm.voltage,
                 signal=electric.bipolar_egm.egm[0], included=electric.include,
                 times=electric.annotations.local_activation_time - electric.annotations.reference_activation_time)
numpy.savez(sys.argv[1] + ".npz", **{key: value for key, value in found.items() if value is not None})
"""


def agreement(name, *pairs):
    gaps = [np.abs(np.asarray(ours, float) - theirs)[np.isfinite(ours)] for ours, theirs in pairs]
    worst = np.concatenate(gaps).max()
    return Figure(name, f"{worst:.1g}", "0.001", bool(worst <= 1e-3))


def read_back(name, study, stem):
    found, to_file = study.map(), np.linalg.inv(study.file_to_ras)
    surface, points = found.surface.transformed(to_file), found.points
    arguments = found.values, points, found.electrogram, study.tags, study.file_to_ras
    write_openep(stem.with_suffix(".mat"), found.surface, *arguments)
    write_opencarp(stem, found.surface, found.values, file_to_ras=study.file_to_ras)
    corners = surface.vertices[surface.faces[surface.face_areas > 0]]
    if python := os.environ.get("OPENEP_PYTHON"):
        subprocess.run([python, "-c", READ_BACK, stem], check=True)
        read = np.load(stem.with_suffix(".npz"))
        values = [(found.values[key], read[key.lower()]) for key in ("LAT", "Bipolar") if key in found.values]
        mesh = (surface.vertices[surface.faces], read["vertices"][read["faces"]])
        yield agreement(f"{name}, OpenEP: surface and maps", mesh, *values)
        if len(points):
            yield agreement(
                f"{name}, OpenEP: points, times, voltages and a signal",
                (apply_matrix(to_file, points.positions), read["positions"]),
                (points.lat_ms, read["times"]),
                (points.bipolar_mv, read["voltages"]),
                (points.included, read["included"]),
                (next(iter(found.electrogram(0).channels_mv.values())), read["signal"]),
            )
        yield agreement(f"{name}, openCARP mesh by openep-py", (corners, read["carp_vertices"][read["carp_faces"]]))
    if shutil.which("meshtool"):
        formats = ["-ifmt=carp_txt", "-ofmt=vtk_bin"]
        subprocess.run(
            ["meshtool", "convert", f"-imsh={stem}", f"-omsh={stem}", *formats], check=True, capture_output=True
        )
        mesh = read_mesh(stem.with_suffix(".vtk"))
        read = polydata.points_of(mesh)[polydata.triangles_of(mesh)] / 1000
        yield agreement(f"{name}, openCARP mesh by meshtool", (corners, read))


def figures():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        exports = {
            "CARTO study": DATA / "lat/carto_study",
            "`oc59.mesh`": DATA / "lat/oc59.mesh",
            "EnSite X": write.ensite_x(folder / "x", write.Truth(400, 40)),
        }
        for number, (kind, path) in enumerate(exports.items()):
            yield from read_back(kind, read_study(path), folder / f"case{number}")
