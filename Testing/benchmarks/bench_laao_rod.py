"""The robotic catheter's rod

The boundary-value solution integrates Kirchhoff's equations with scipy's adaptive DOP853 and shoots on the base moment;
it shares no code with the planner (`Testing/laao_truth.py`). Each catheter is solved in 20 seeded states, with currents
up to the limit, 30 to 118 mm inserted and any entry direction; both solvers raise the currents in ten steps, since a
rod has several equilibria. In the analytic case one axial coil bends the rod in a plane, into a circular arc whose
angle solves EI θ / L = m B cos θ.

In view during tuning: these states; nothing is fitted to them.
"""

import numpy as np
from harness import Figure
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation

from LAAOPlannerLib.catheter.catheters import bundled_rod, parse_rod
from LAAOPlannerLib.catheter.rod import Loading
from support.laao_truth import HEAD, rod_file, solve_rod


def tip(name, currents, insertion, entry):
    """Return the planner's tip, and whether the rod got there without snapping."""
    rod, moment, smooth = parse_rod(bundled_rod(name), name), np.zeros((3, 1)), True
    for share in np.linspace(0.1, 1, 10):
        loading = Loading(rod, HEAD, share * currents[:, None], np.array([insertion]), entry[..., None], np.ones(1))
        found = loading.settle(moment)
        moment, smooth = found.moment, smooth and found.converged[0] and found.stability[0] > 0
    return loading.shape(moment).tip[:, 0], smooth


def figures():
    for name in ("nominal", "prototype"):
        rng, errors = np.random.default_rng(0), []
        for _ in range(20):
            currents, insertion = rng.uniform(-0.3, 0.3, 6), rng.uniform(30, 117.8)
            entry, moment = Rotation.from_quat(rng.normal(size=4)).as_matrix(), np.zeros(3)
            ours, smooth = tip(name, currents, insertion, entry)
            if smooth:
                for share in np.linspace(0.1, 1, 10):
                    curve, _, moment = solve_rod(rod_file(name), share * currents, insertion, entry, moment)
                errors.append(np.linalg.norm(ours - curve[-1]))
        title = (
            f"Tip of the {name} rod against the boundary-value solution, worst of the {len(errors)} that do not snap"
        )
        yield Figure(title, f"{max(errors):.1g} mm", "0.05 mm", max(errors) <= 0.05)

    bending, errors = 5.3948 * np.pi / 4 * (1.5875**4 - 0.9906**4), []
    for current in (0.05, 0.15, 0.3):
        angle = brentq(lambda a, torque: bending * a / 15 - torque * np.cos(a), 0, np.pi / 2, (current * 1.6 * 3,))
        exact = 15 / angle * np.array([np.sin(angle), 0, 1 - np.cos(angle)])
        exact += 26.86 * np.array([np.cos(angle), 0, np.sin(angle)])
        ours, _ = tip("nominal", np.array([0, 0, current, 0, 0, 0]), 41.86, np.eye(3)[:, [1, 2, 0]])
        errors.append(np.linalg.norm(ours - exact))
    yield Figure("Tip against the analytic arc, worst of 3", f"{max(errors):.1g} mm", "0.05 mm", max(errors) <= 0.05)
