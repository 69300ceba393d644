"""What the views show for an appendage and its plan."""

import numpy as np

from CardiacEPCore.geometry.frames import unit
from CardiacEPCore.geometry.viewpoints import View
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.reading import volume_from_node
from CardiacEPCore.scene.views.workspace import SlicePlane, Workspace
from LAAOPlannerLib.imaging.fluoroscopy import FIELD_MM
from LAAOPlannerLib.imaging.reformats import Reformat, reformats
from LAAOPlannerLib.scene.appendage_nodes import DIAMETER_ROLES
from LAAOPlannerLib.scene.results import AppendageResult, PlanResult

_REFORMAT_MM, _TEE_MM = 60.0, 90.0
_TEE_PAIRS = {"tee-0-45": (0, 45), "tee-90-135": (90, 135)}


def workspace(
    appendage: AppendageResult,
    plan: PlanResult | None = None,
    slices: str = "landing",
    editing: str = "",
    *,
    motion: bool = False,
) -> Workspace:
    """`slices` is one of `settings.SLICES`; `editing` is "landmarks", "ostium" or "landing", whose handles show.

    With `motion`, the plan's charts and the cost over the fossa take the place of the sizes and the device.
    """
    out, device = appendage.outputs(), appendage.settings.device
    if slices == "fluoroscopy" and "fluoroscopy" in out and appendage.c_arm_view():
        return _fluoroscopy(out["fluoroscopy"])
    path = plan.outputs() if plan else {}
    motion = motion and plan is not None
    main = [path.get("catheter"), path.get("fossa") if motion else out.get("device"), out.get("centreline")]
    shown = [path.get("catheter"), out.get("wall"), *main[1:], out.get("ostium outline")]
    shown += [out.get(f"{device} outline") if appendage.settings.landing_mm(device) else None]
    shown += [path.get("moving catheter") if motion else None, path.get("rim"), path.get("puncture")]
    shown += [out.get(role) for role in DIAMETER_ROLES.get(slices, ())]
    if editing == "landmarks" or (not plan and not editing and appendage.unconfirmed_landmarks()):
        shown.append(appendage.inputs().get("landmarks"))
    elif editing:
        shown.append(out.get(device if editing == "landing" else editing))
    scan, planes = _slices(appendage, slices)
    return Workspace(
        shown=shown,
        framed=[*main, path.get("rim")] if plan else [out.get("wall")],
        view=side_view(appendage),
        body_axes=appendage.axes,
        scan=scan if planes else None,
        planes=planes,
        charts=[path.get("clearance"), path.get("currents")] if motion else [out.get("profile")],
        table=None if motion else out.get("sizes"),
    )


def side_view(appendage: AppendageResult) -> View:
    """Return the view nearest to AP that shows the appendage's axis at its full length."""
    axis = appendage.axes @ appendage.landmarks_used.axis
    right, anterior, superior = np.eye(3)[1] - axis[1] * axis
    return np.degrees(np.arctan2(-right, anterior)), np.degrees(np.arctan2(superior, np.hypot(right, anterior)))


def _fluoroscopy(node: Node) -> Workspace:
    """It fills the screen, as on a C-arm's monitor."""
    image = volume_from_node(node, copy=False)
    centre, (_, up, normal) = image.positions((np.array(image.array.shape) - 1) / 2), unit(image.ijk_to_ras[:3, :3].T)
    return Workspace(scan=node, planes=[SlicePlane(centre, normal, up, FIELD_MM)])


def _slices(appendage: AppendageResult, slices: str) -> tuple[Node | None, list[SlicePlane]]:
    out = appendage.outputs()
    scan = appendage.inputs().get("ct") or out.get("blood")
    if slices in _TEE_PAIRS and (tee := appendage.tee()):
        return scan, [_slice(tee[1][angle], _TEE_MM) for angle in _TEE_PAIRS[slices]]
    section = appendage.section("ostium" if slices == "ostium" else None) or appendage.section("ostium")
    return scan, [_slice(plane, _REFORMAT_MM) for plane in reformats(section).values()] if section else []


def _slice(plane: Reformat, size_mm: float) -> SlicePlane:
    return SlicePlane(plane.centre, plane.matrix[:3, 2], plane.up, size_mm)
