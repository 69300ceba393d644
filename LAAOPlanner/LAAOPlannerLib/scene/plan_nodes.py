"""A plan into nodes."""

from collections.abc import Mapping

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkPolyData
from vtkmodules.vtkFiltersCore import vtkTubeFilter

from CardiacEPCore.arrays import AnyArray, FloatArray
from CardiacEPCore.colours import ColourScale
from CardiacEPCore.geometry import polydata
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.scene.display import colour_by, paint
from CardiacEPCore.scene.result import Recording
from CardiacEPCore.scene.views.charts import BLUE, CHART, GREEN, ORANGE, RED, Chart, Curve, set_chart
from CardiacEPCore.scene.writing import set_arrays, set_model, set_points, set_sequence, set_table
from CardiacEPCore.summary import Summary
from LAAOPlannerLib.appendage.directions import angle_deg
from LAAOPlannerLib.appendage.fossa import Fossa, in_words
from LAAOPlannerLib.catheter.delivery import Steering
from LAAOPlannerLib.catheter.planner import Plan, Samples
from LAAOPlannerLib.catheter.search import GaussianProcess, log_costs
from LAAOPlannerLib.scene.appendage_nodes import COLOURS, MODEL, POINTS, TABLE, TEXT, highlight
from LAAOPlannerLib.scene.results import PlanResult
from LAAOPlannerLib.settings import Settings

_FRAMES = 41


def cost_scale(log_cost: FloatArray) -> ColourScale:
    return ColourScale("Cost (log10)", float(log_cost.min()), float(log_cost.max()), "viridis_r")


def write_search(run: Recording, fossa: Fossa, samples: Samples) -> None:
    """Draw the Gaussian process's mean over the fossa, with the samples."""
    sites, costs = samples.sites, samples.costs
    grid, faces = fossa.mesh()
    mean = GaussianProcess.fit(sites, log_costs(costs), fossa.reach_mm).predict(grid) / np.log(10)
    # On the right atrium's side of the wall, so that the wall does not hide it.
    disc = Surface(fossa.punctures(grid) - 0.3 * fossa.normal, faces)
    colour_by(
        set_model(run.node("fossa", MODEL, "Cost on the fossa"), disc, {"cost": mean}),
        "cost",
        cost_scale(mean),
    )
    paint(set_model(run.node("rim", MODEL, "Fossa ovalis"), tube(fossa.rim(), 0.35)), COLOURS["fossa"])
    punctures = fossa.punctures(sites) - 0.5 * fossa.normal
    paint(set_model(run.node("samples", MODEL, "Sites tried"), polydata.make_mesh(punctures)), "black", size=5)
    reachable = samples.on_target
    columns = {"anterior_mm": sites[:, 0], "superior_mm": sites[:, 1], "cost": costs, "reachable": reachable}
    columns["tip_error_mm"] = samples.tip_errors_mm
    columns["misalignment_deg"] = samples.misalignments_deg
    set_table(run.node("search", TABLE, "Puncture search"), columns)
    arrays = {"sites": sites, "costs": costs, "reached": reachable, "grid": grid, "faces": faces, "log_cost": mean}
    set_arrays(run.node("search arrays", TEXT, "Puncture search arrays"), arrays)


def write_path(run: Recording, steering: Steering, plan: Plan, settings: Settings) -> None:
    path, curves = plan.path, plan.path.curves()
    colour = COLOURS["catheter" if path.reachable else "unreached"]
    node = set_model(run.node("catheter", MODEL, "Catheter"), tube(curves[-1], steering.delivery.radius_mm))
    paint(node, colour)
    highlight(node, 2)

    steps = np.unique(np.linspace(1, len(curves) - 1, _FRAMES).astype(int))
    frames = {float(step): tube(curves[step, ::-3], 0.95 * steering.delivery.radius_mm) for step in steps}
    moving = run.node("moving catheter", MODEL, "Catheter in motion")
    sequence = run.node("motion", "vtkMRMLSequenceNode", "Catheter motion")
    set_sequence(sequence, run.node("browser", "vtkMRMLSequenceBrowserNode", "Insertion"), moving, frames, "step", "")
    paint(moving, COLOURS["on the way"])

    columns = {"step": np.arange(len(curves)), "insertion_mm": path.insertions_mm}
    columns |= dict(zip(steering.control_names, path.controls.T, strict=True))
    columns |= dict(zip(("x", "y", "z"), curves[:, -1].T, strict=True))
    columns |= {f"entry_{axis}": np.full(len(curves), part) for axis, part in zip("xyz", path.entry, strict=True)}
    columns["clearance_mm"] = np.where(np.isfinite(path.clearances_mm), path.clearances_mm, np.nan)
    set_table(run.node("trajectory", TABLE, "Trajectory"), columns)
    for role, chart in motion_charts(columns, steering.delivery.radius_mm).items():
        set_chart(run.node(role, CHART, chart.title), chart)
    arrays = {
        "catheter": curves[-1],
        "motion": curves[steps[::-8]],
        "trajectory": np.column_stack(list(columns.values())),
        "target": steering.delivery.target,
        "site": path.site,
    }
    set_arrays(run.node("arrays", TEXT, "Plan arrays"), arrays)
    run.data |= {"puncture": path.puncture, "trajectory_columns": list(columns)}
    run.data["figures"] = _figures(steering, plan, settings, run.data["frame_holds"])


def motion_charts(trajectory: Mapping[str, AnyArray], radius_mm: float) -> dict[str, Chart]:
    """Return the clearance and any currents against the insertion, by their role."""
    inserted, across = trajectory["insertion_mm"], "Insertion (mm)"
    room = [
        Curve("Axis to wall", inserted, trajectory["clearance_mm"]),
        Curve("Catheter's radius", inserted[[0, -1]], [radius_mm] * 2, RED, "dotted"),
    ]
    top = 1.5 * np.nanmax(trajectory["clearance_mm"], initial=radius_mm)
    low = np.nanmin(trajectory["clearance_mm"], initial=0)
    charts = {"clearance": Chart("Clearance on the way", across, "Distance (mm)", room, y_range=(low, top))}
    currents = [
        Curve(
            name.removesuffix("_a").replace("_", " ").capitalize(),
            inserted,
            trajectory[name],
            (BLUE, ORANGE, GREEN)[index % 3],
            "solid" if index < 3 else "dashed",
        )
        for index, name in enumerate(name for name in trajectory if name.endswith("_a"))
    ]
    if currents:
        charts["currents"] = Chart("Coil currents", across, "Current (A)", currents, (0, 1.5 * inserted[-1]))
    return charts


def write_puncture(run: Recording, puncture: FloatArray) -> None:
    paint(set_points(run.node("puncture", POINTS, "Puncture"), puncture[None]), COLOURS["fossa"], size=2.5)


def label_puncture(result: PlanResult) -> None:
    """Put what the plan's reader must know where the plan is seen."""
    if "puncture" in result.outputs() and result.puncture.GetNumberOfControlPoints():
        label = "  puncture" + "?" * bool(result.unconfirmed_landmarks()) + " (not reachable)" * (not result.reachable)
        result.puncture.SetNthControlPointLabel(0, label)


def tube(curve: FloatArray, radius_mm: float) -> vtkPolyData:
    tubes = vtkTubeFilter()
    tubes.SetRadius(radius_mm)
    tubes.SetNumberOfSides(12)
    tubes.CappingOn()
    return polydata.run_filter(tubes, polydata.make_lines([curve]))


def _figures(steering: Steering, plan: Plan, settings: Settings, oriented: bool) -> Summary:
    path, errors = plan.path, plan.sensitivity
    kind = "robotic" if settings.catheter == "robotic" else f"generic {settings.sheath} sheath, {settings.french:g} F"
    return {
        "reachable": path.reachable,
        "reason": "; ".join(path.reasons) or None,
        "tip_error_mm": path.tip_error_mm,
        "misalignment_deg": path.misalignment_deg,
        "clearance_mm": path.clearance_mm,
        "catheter": settings.catheter,
        "catheter_description": kind,
        "catheter_radius_mm": steering.delivery.radius_mm,
        "depth_mm": settings.depth_mm,
        "insertion_mm": path.insertions_mm[-1],
        "entry_tilt_deg": angle_deg(path.entry, steering.delivery.fossa.normal),
        "puncture_site": in_words(path.site, oriented=oriented),
        "puncture_anterior_mm": path.site[0] if oriented else None,
        "puncture_superior_mm": path.site[1] if oriented else None,
        "puncture_margin_mm": steering.delivery.fossa.radius_mm
        - np.linalg.norm(path.site)
        - steering.delivery.radius_mm,
        "tip_stray_puncture_error_mm": errors.puncture_mm,
        "tip_stray_stiffness_error_mm": errors.stiffness_mm,
        "tip_stray_both_errors_mm": errors.both_mm,
        "clearance_both_errors_mm": errors.clearance_mm,
        "sites_tried": len(plan.samples.sites),
    }
