"""The ECG's forward model

The sphere has 500 vertices, as the generated torso does. Its sources are small double layers, which are dipoles, at the
centre and at 30% and 60% of the radius in three directions; the error is the RMS difference from Frank's closed form
over its RMS, with no scale fitted. ECGSIM's matrix includes lungs and blood, which ours leaves out; both are referred
to the mean over the thorax.

In view during tuning: these geometries; nothing is fitted to them.
"""

import numpy as np
from dipole_sphere import sphere_error
from harness import DATA, Figure, timed
from scipy.io import loadmat

from CardiacEPCore.geometry.surface import Surface
from ECGInverseLib.forward.bem import transfer_matrices
from ECGInverseLib.forward.lead_field import make_heart
from ECGInverseLib.forward.thorax import generated_thorax

ECGSIM = DATA / "torso" / "ecgsim"


def read_triangles(path):
    lines = path.read_text().splitlines()
    count = int(lines[0])
    faces = np.loadtxt(lines[count + 2 :], dtype=int, max_rows=int(lines[count + 1]))
    return Surface(1000 * np.loadtxt(lines[1 : count + 1])[:, 1:], faces[:, 1:] - 1).oriented()


def figures():
    for eccentricity in (0, 0.3, 0.6):
        error = sphere_error(500, eccentricity)
        yield Figure(f"Analytic sphere, worst dipole at {eccentricity:.0%}", f"{error:.2%}", "2%", error <= 0.02)
    (ours,) = transfer_matrices(read_triangles(ECGSIM / "thorax.tri"), [read_triangles(ECGSIM / "heart.tri")])
    theirs = loadmat(ECGSIM / "wct.mat")["A"]
    r = np.corrcoef(ours.ravel(), (theirs - theirs.mean(axis=0)).ravel())[0, 1]
    yield Figure("ECGSIM's transfer matrix, r", f"{r:.3f}", "0.95", r >= 0.95)
    yield Figure(
        "Transfer matrix of the generated thorax", f"{timed(lambda: make_heart(generated_thorax()), 3)[1]:.2f} s"
    )
