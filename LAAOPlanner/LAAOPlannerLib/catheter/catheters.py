"""Catheters from their data files and settings."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.progress import Progress, silent
from LAAOPlannerLib.appendage.chamber import Chamber
from LAAOPlannerLib.appendage.fossa import Fossa
from LAAOPlannerLib.appendage.landmarks import Landmarks
from LAAOPlannerLib.appendage.survey import Appendage
from LAAOPlannerLib.catheter.delivery import Delivery, Steering
from LAAOPlannerLib.catheter.paper import PaperSteering
from LAAOPlannerLib.catheter.planner import Plan, plan
from LAAOPlannerLib.catheter.robotic import RoboticSteering
from LAAOPlannerLib.catheter.rod import COIL_SETS, Rod, Segment
from LAAOPlannerLib.catheter.sheath import Sheath, SheathSteering
from LAAOPlannerLib.settings import Settings

MAX_FILE_BYTES = 100_000
_MAX_SEGMENTS, _MAX_NUMBER = 12, 1e6


def bundled_rod(name: str) -> str:
    return (Path(__file__).parents[1] / "data" / f"{name}.json").read_text(encoding="utf-8")


def parse_rod(text: str | bytes, source: str) -> Rod:
    """Read a robotic catheter's JSON parameters."""
    try:
        values = json.loads(text, parse_int=float)
        rod = Rod(**values | {"segments": tuple(Segment(**segment) for segment in values["segments"])})
        _check(rod)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(
            f"{source} does not describe a robotic catheter ({error}). Start from a copy of nominal.json."
        ) from error
    return rod


def _check(rod: Rod) -> None:
    def numbers(name: str, value: object, shape: tuple[int, ...], least: float) -> None:
        array = np.array(value)
        if array.dtype != float or array.shape != shape or not ((array >= least) & (array < _MAX_NUMBER)).all():
            raise ValueError(f"{name} must be {'three numbers' if shape else f'a number, {least:g} or more'}")

    for name in ("radius_mm", "youngs_modulus_mpa", "shear_modulus_mpa", "field_t", "current_limit_a"):
        numbers(name, getattr(rod, name), (), 1e-3)
    numbers("inner_radius_mm", rod.inner_radius_mm, (), 0)
    numbers("gravity_m_per_s2", rod.gravity_m_per_s2, (3,), -_MAX_NUMBER)
    for segment in rod.segments:
        numbers("length_mm", segment.length_mm, (), 1e-3)
        numbers("mass_kg", segment.mass_kg, (), 0)
        numbers("precurvature_per_mm", segment.precurvature_per_mm, (3,), -_MAX_NUMBER)
        if segment.turn_areas_mm2 is not None:
            numbers("turn_areas_mm2", segment.turn_areas_mm2, (3,), 0)
    if rod.inner_radius_mm >= rod.radius_mm:
        raise ValueError("inner_radius_mm must be less than radius_mm")
    coils = sum(segment.turn_areas_mm2 is not None for segment in rod.segments)
    if coils != COIL_SETS or len(rod.segments) > _MAX_SEGMENTS:
        raise ValueError(f"it needs {COIL_SETS} segments with turn_areas_mm2, and at most {_MAX_SEGMENTS} in all")


def make_sheath(settings: Settings) -> Sheath:
    distal = {
        "single": (0.0, 0.0),
        "double": (settings.distal_curve_deg,) * 2,
        "steerable": (-settings.deflection_deg, settings.deflection_deg),
    }
    return Sheath(
        french=settings.french,
        tip_mm=settings.straight_tip_mm,
        distal_deg=distal[settings.sheath],
        distal_length_mm=settings.distal_length_mm,
        link_mm=settings.link_mm,
        primary_deg=settings.primary_curve_deg,
        primary_radius_mm=settings.primary_radius_mm,
        twist_deg=settings.twist_deg,
        shaft_tilt_deg=settings.shaft_tilt_deg,
    )


def make_steering(
    chamber: Chamber, landmarks: Landmarks, settings: Settings, rod_text: str, axes: FloatArray
) -> Steering:
    """`axes` has the patient's right, anterior and superior as rows."""
    head = np.array(settings.head()) @ (axes if settings.head() == [0, 0, 1] else np.eye(3))
    sheath = make_sheath(settings) if settings.catheter == "sheath" else None
    rod = parse_rod(rod_text, "The catheter's file")
    fossa = Fossa.on(chamber.wall, landmarks.fossa, settings.fossa_diameter_mm, head, axes[1])
    radius, target = (sheath or rod).radius_mm, landmarks.ostium + settings.depth_mm * landmarks.axis
    fossa = replace(fossa, margin_mm=radius + settings.puncture_margin_mm)
    delivery = Delivery(chamber, fossa, target, landmarks.axis, head, radius)
    if sheath is not None:
        return SheathSteering(delivery, sheath, settings.sheath_entry_tilt_deg)
    return (PaperSteering if settings.method == "paper" else RoboticSteering)(delivery, rod, settings.entry_tilt_deg)


def plan_catheter(appendage: Appendage, settings: Settings | None = None, progress: Progress = silent) -> Plan:
    """Search the fossa for the best puncture, and plan the catheter of `settings` from there to the appendage.

    `plan.path` has the verdict (`reachable`, `reasons`), and `curves()` the shape at each step in RAS millimetres.
    """
    settings = settings or Settings()
    rod = bundled_rod(settings.robot)
    steering = make_steering(appendage.chamber, appendage.landmarks, settings, rod, appendage.axes)
    return plan(steering, settings.iterations, progress)
