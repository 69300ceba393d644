"""Occlusion plans

Seven real atria, as masks, with default settings and a target 10 mm deep. Their landmarks are model-labelled; the three
VIDAA atria have no fossa, so it is proposed. A row gives the planner's own tip error, misalignment and clearance (axis
to wall; the robotic catheter's radius is 1.59 mm and the sheath's 2.33 mm), and then a check that shares no code with
it: another solver rebuilds the rod from the plan's controls at every second step, and VTK measures its signed distance
to the mask's unsmoothed voxel boundary. A sheath follows its own final shape, so that shape is checked. A row is met
when the check bears out the verdict. In view during tuning: these atria.

The rigid move is a turn of 40° about an oblique axis and a shift of 60 mm, with the long axis turned alike.
"""

import numpy as np
import slicer
from harness import DATA, Figure
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

from CardiacEPCore.scene.host import make_scene
from CardiacEPCore.scene.loading import load_markups, load_shape
from CardiacEPCore.scene.reading import volume_from_node
from CardiacEPCore.scene.writing import vtk_matrix
from LAAOPlannerLib import LAAOPlannerLogic, Settings
from support import laao_truth as truth

WITH_FOSSA = ["toronto_normal", "toronto_2018016", "mmwhs_template", "atrialmtk_utah"]
VIDAA = ["vidaa_P1", "vidaa_P2", "vidaa_P3"]


def load(name, file="left_atrium.nrrd"):
    scene, folder = make_scene(), DATA / "atria" / name
    return LAAOPlannerLogic(scene), load_shape(scene, folder / file), load_markups(scene, folder / "landmarks.mrk.json")


def checked(name, plan, wall):
    summary, curves, marks = plan.summary(), [plan.arrays()["catheter"]], plan.landmarks_used
    if summary["catheter"] == "robotic":
        curves = truth.replay(truth.rod_file("nominal"), plan.trajectory(), curves[0][0], every=2)
    (error, angle), room = truth.aim(curves[-1], marks.ostium, marks.appendage), truth.clearance(*wall, curves)
    holds = error <= 1.5 and angle <= 30 and room >= summary["catheter_radius_mm"]
    measured = (
        f"{'reachable' if plan.reachable else 'not reachable'}: {summary['tip_error_mm']:.2f} mm, "
        f"{summary['misalignment_deg']:.1f}°, {summary['clearance_mm']:.2f} mm; "
        f"checked: {error:.2f} mm, {angle:.1f}°, {room:.2f} mm"
    )
    return Figure(f"{name}, {summary['catheter']}", measured, "inside the heart", room > 0 and holds == plan.reachable)


def moved_rigidly(name, plan):
    logic, atrium, landmarks = load(name)
    matrix, transform = np.eye(4), logic.scene.AddNode(slicer.vtkMRMLLinearTransformNode())
    matrix[:3] = np.column_stack([Rotation.from_rotvec([0.4, -0.35, 0.45]).as_matrix(), [40, -30, 33]])
    transform.SetMatrixTransformToParent(vtk_matrix(matrix))
    for node in (atrium, landmarks):
        node.SetAndObserveTransformNodeID(transform.GetID())
    moved = logic.plan(atrium, landmarks, plan.settings.replace(long_axis=" ".join(map(str, matrix[:3, 2]))))
    back, first = (moved.arrays()["catheter"] - matrix[:3, 3]) @ matrix[:3, :3], plan.arrays()["catheter"]
    shares = np.linspace(0, 1, len(first))
    apart = np.linalg.norm(make_interp_spline(np.linspace(0, 1, len(back)), back, 1)(shares) - first, axis=1).max()
    title = f"{name} moved rigidly, {plan.settings.catheter}: farthest point from the first plan"
    return Figure(title, f"{apart:.1g} mm", "the same plan", apart < 0.1)


def figures():
    angles, paper, moves = [], [], []
    margins = []
    for name in WITH_FOSSA + VIDAA:
        for catheter in ("robotic", "sheath"):
            logic, atrium, landmarks = load(name)
            plan = logic.plan(atrium, landmarks, Settings(catheter=catheter))
            yield checked(name, plan, truth.voxel_wall(volume_from_node(atrium)))
            if name in WITH_FOSSA and catheter == "robotic":
                angles.append(plan.summary()["misalignment_deg"] if plan.reachable else np.inf)
            if name == WITH_FOSSA[0]:
                moves.append(moved_rigidly(name, plan))
            margins.append(plan.summary()["puncture_margin_mm"])
        if name in WITH_FOSSA:
            paper.append(logic.plan(atrium, landmarks, Settings(method="paper")).summary())

    reached, median = np.isfinite(angles).sum(), np.median(angles)
    yield Figure("Atria with a fossa, robotic: reachable", f"{reached} of 4", "all", reached == 4)
    yield Figure("Their median misalignment", f"{median:.1f}°", "7°", median <= 7)
    yield Figure(
        "The same with the paper's costs and search",
        f"{sum(s['reachable'] for s in paper)} of 4; median {np.median([s['misalignment_deg'] for s in paper]):.0f}°",
    )
    measured = f"{min(margins):.2f} mm"
    yield Figure("Least margin from the catheter to the fossa's rim", measured, "1 mm", min(margins) > 0.999)
    yield from moves
