"""Pictures of the plan, the device and the search."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from CardiacEPCore.arrays import AnyArray
from CardiacEPCore.geometry.viewpoints import View
from CardiacEPCore.report.charts import chart_figure
from CardiacEPCore.report.figures import add_colour_bar, literal, make_figure
from CardiacEPCore.report.surfaces import Layer, Marks, surface_figure
from CardiacEPCore.scene.views.charts import Chart
from LAAOPlannerLib.appendage.section import near
from LAAOPlannerLib.catheter.search import STARTING_SAMPLES
from LAAOPlannerLib.device.lumen import ANGLES
from LAAOPlannerLib.device.sizing import PLANES, Candidate, Sizing
from LAAOPlannerLib.imaging.c_arm import view_name
from LAAOPlannerLib.scene.appendage_nodes import COLOURS, GAP_SCALE
from LAAOPlannerLib.scene.plan_nodes import cost_scale
from LAAOPlannerLib.scene.results import AppendageResult, PlanResult
from LAAOPlannerLib.scene.workspace import side_view

_WALL_OPACITY, _REACH_MM = 0.55, 75.0


def _views(result: AppendageResult) -> dict[str, View]:
    view = result.proposed_view()
    return {"From the front": side_view(result)} | ({view_name(*view): view} if view else {"From the head": (0, 89.9)})


def _outlines(sizing: Sizing, names: list[str]) -> list[Marks]:
    """A row of NaN parts each line segment from the next."""
    outlines = {name: sizing.zones[name].section.outline for name in names if name in sizing.zones}
    return [
        Marks(
            np.pad(o, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan), PLANES[name], COLOURS[name], "", 1.3, (), True
        )
        for name, o in outlines.items()
    ]


def atrium_figure(appendage: AppendageResult, plan: PlanResult | None) -> Figure:
    """Draw the device and any catheter. The atrium round them shows that the right branch was taken."""
    marks = _outlines(appendage.sizing(), list(PLANES))
    marks.append(Marks(appendage.centreline.points, "Centreline", COLOURS["centreline"], "", 1.0, always_seen=True))
    if plan is not None:
        arrays = plan.arrays()
        on_the_way = np.pad(arrays["motion"][1:], ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
        marks += [
            Marks(on_the_way, "On the way", COLOURS["on the way"], "", 0.8),
            Marks(
                arrays["catheter"],
                "Catheter",
                COLOURS["catheter" if plan.reachable else "unreached"],
                "",
                4.5,
                (),
                True,
            ),
            Marks(arrays["catheter"][:1], "Puncture", COLOURS["fossa"], "o", 7, always_seen=True),
            Marks(arrays["target"], "Target", "black", "+", 8, always_seen=True),
        ]
    landmarks = appendage.landmarks_used
    layers = [Layer(near(appendage.wall, (landmarks.fossa + landmarks.ostium) / 2, _REACH_MM), opacity=_WALL_OPACITY)]
    if (device := appendage.device_surface()) is not None:
        layers.append(Layer(device, colour="#4a6fe0"))
    return surface_figure(layers, marks, _views(appendage), appendage.axes)


def charts_figure(charts: list[Chart]) -> Figure:
    """Draw a row of charts within fixed margins, which takes half the time of fitting them."""
    figure = chart_figure(charts, height_in=3.3)
    figure.set_layout_engine(None)
    figure.subplots_adjust(0.08, 0.15, 0.98, 0.91, 0.25)
    return figure


def gap_figure(sizing: Sizing, candidates: dict[str, Candidate]) -> Figure:
    """For each device, its ring within the landing zone's outline, and the gap over its unrolled side."""
    height = 2.9 * len(candidates)
    figure = make_figure(height, layout=None)
    figure.subplots_adjust(0.04, 0.5 / height, 1.0, 1 - 0.3 / height, 0.22, 0.4)
    rows = figure.subplots(len(candidates), 2, squeeze=False, width_ratios=[1, 1.9])
    for (face, side), (key, candidate) in zip(rows, candidates.items(), strict=True):
        section, deployment = sizing.zones[key].section, candidate.deployment
        assert deployment is not None
        face.fill(*((deployment.ring - section.centre) @ section.axes.T).T, color="#bcd9f5", label="Device")
        outline = (section.outline - section.centre) @ section.axes.T
        face.add_collection(LineCollection(outline, colors="#333333", linewidths=1.5, label="Wall"))
        reach = np.abs(outline).max() + 2
        face.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal", xlabel="mm")
        face.set_title(literal(f"{sizing.device(key).name} {candidate.size.name}"), fontsize=10, y=1)
        rings = np.unique(deployment.depths_mm, return_index=True)[1]
        rings = rings[np.isfinite(deployment.gaps_mm[rings]).any(axis=1)]
        style = {"cmap": GAP_SCALE.colour_map, "vmin": GAP_SCALE.low, "vmax": GAP_SCALE.high, "shading": "nearest"}
        side.pcolormesh(np.degrees(ANGLES), deployment.depths_mm[rings], deployment.gaps_mm[rings], **style)
        side.axhline(0, color="black", linestyle="--", linewidth=1)
        side.set(xlabel="Anticlockwise from the right of the section (°)", ylabel="Beyond the landing plane (mm)")
        add_colour_bar(figure, GAP_SCALE, ax=side)
    return figure


def search_figure(arrays: dict[str, AnyArray], *, oriented: bool) -> Figure:
    figure = make_figure(3.6, layout=None)
    disc, history = figure.add_axes((0.07, 0.14, 0.32, 0.8)), figure.add_axes((0.61, 0.14, 0.37, 0.8))
    sites, costs, reached = arrays["sites"], np.log10(arrays["costs"]), arrays["reached"]
    scale = cost_scale(arrays["log_cost"])
    disc.tripcolor(
        *arrays["grid"].T, arrays["log_cost"], triangles=arrays["faces"], shading="gouraud", cmap=scale.colour_map
    )
    order = np.arange(1, len(costs) + 1)
    for chosen, marker, label in ((reached, "o", "On target"), (~reached, "X", "Off target")):
        style = {"linestyle": "", "marker": marker, "ms": 6, "color": "black", "mec": "white", "clip_on": False}
        disc.plot(*sites[chosen].T, **style)
        history.plot(order[chosen], costs[chosen], label=label, **style | {"clip_on": True})
    disc.plot(*arrays["site"], "*", ms=16, color="#d55e00", mec="white", clip_on=False)
    across, up = ("Posterior – anterior (mm)", "Inferior – superior (mm)") if oriented else ("mm", "mm")
    disc.set(aspect="equal", xlabel=across, ylabel=up)
    add_colour_bar(figure, scale, cax=figure.add_axes((0.41, 0.14, 0.015, 0.8)))
    history.step(order, np.minimum.accumulate(costs), where="post", color=COLOURS["catheter"], label="Least so far")
    history.axvline(STARTING_SAMPLES + 0.5, color="grey", linestyle=":")
    history.set(xlabel="Sample", ylabel="log10 cost")
    history.locator_params(axis="x", integer=True)
    history.legend(fontsize=8, frameon=False)
    return figure
