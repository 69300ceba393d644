"""The three landmarks, and the checks that they lie on the anatomy."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from CardiacEPCore.anatomy.shape import centre_of_volume
from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import unit
from CardiacEPCore.geometry.surface import Surface
from LAAOPlannerLib.appendage.chamber import signed_distances
from LAAOPlannerLib.appendage.directions import angle_deg, frame_along
from LAAOPlannerLib.settings import LANDMARKS, OSTIUM_POINTS

_KNOWN = (*LANDMARKS, *OSTIUM_POINTS)
_OTHER_NAMES = {
    "fossa ovalis": "fossa",
    **dict.fromkeys(("laa ostium", "appendage ostium"), "ostium"),
    **dict.fromkeys(("lcx", "circumflex artery", "left circumflex"), "circumflex"),
    **dict.fromkeys(("coumadin ridge", "warfarin ridge", "left lateral ridge"), "ridge"),
}
_FOSSA_OFF_WALL_MM = 6.0
_APPENDAGE_OUTSIDE_MM = 10.0
_LEAST_AXIS_MM, _LEAST_CROSSING_MM = 1.0, 20.0
_USUAL_CROSSING, _CROSSING_SPREAD_DEG = np.array([-0.8, 0.0, 0.6]), 55.0  # fossa to ostium: left and up


def landmark_name(label: str) -> str:
    """Return the landmark that a label such as "Fossa ovalis" or "LAA ostium" names, or else the label."""
    label = label.strip().casefold()
    return _OTHER_NAMES.get(re.sub(r"[\s_-]+", " ", label), label)


def named_points(points: FloatArray, labels: Sequence[str], source: str) -> dict[str, FloatArray]:
    """Return the landmarks among labelled points. Some may be missing, but not all."""
    names = [landmark_name(label) for label in labels]
    repeated = [name for name in _KNOWN if names.count(name) > 1]
    if repeated:
        raise InputError(f"{source} has more than one point named {repeated[0]}. Keep one.")
    found = {name: points[names.index(name)] for name in _KNOWN if name in names}
    if len(points) and not found:
        raise InputError(f"{source} has no point named fossa, ostium or appendage. Name its points so.")
    return found


def check_names(labels: Sequence[str], source: str) -> None:
    """Refuse a point that may be a lacking landmark under another name, which a proposal would silently replace."""
    names = [landmark_name(label) for label in labels]
    if set(OSTIUM_POINTS) <= set(names):
        names += ["ostium", "appendage"]
    lacking = [name for name in LANDMARKS if name not in names]
    if lacking and (others := [label for label, name in zip(labels, names, strict=False) if name not in _KNOWN]):
        raise InputError(
            f"{source} has no point named {' or '.join(lacking)}, but one named {others[0]!r}. Rename that point, or "
            "remove it to have the landmark proposed."
        )


@dataclass(frozen=True, eq=False)
class Landmarks:
    fossa: FloatArray
    ostium: FloatArray
    appendage: FloatArray

    @property
    def axis(self) -> FloatArray:
        return unit(self.appendage - self.ostium)

    def frame(self, wall: Surface) -> FloatArray:
        """Return a 4 x 4 frame at the ostium and along its axis, which turns and mirrors with the atrium."""
        matrix = np.eye(4)
        matrix[:3, :3] = frame_along(self.axis[:, None], (centre_of_volume(wall) - self.ostium)[:, None])[..., 0]
        matrix[:3, 1] *= np.copysign(1, matrix[:3, 1] @ (self.fossa - self.ostium))
        matrix[:3, 3] = self.ostium
        return matrix

    def check_spacing(self) -> None:
        if np.linalg.norm(self.appendage - self.ostium) < _LEAST_AXIS_MM:
            raise InputError(
                "The appendage and ostium landmarks are less than 1 mm apart, so they give no axis. Put the appendage "
                "landmark about 10 mm further in, and check that the landmarks are in millimetres."
            )
        crossing = np.linalg.norm(self.ostium - self.fossa)
        if crossing < _LEAST_CROSSING_MM:
            raise InputError(f"The fossa landmark is only {crossing:.0f} mm from the ostium. Put it on the septum.")

    def lie_as_in_a_patient(self, axes: FloatArray) -> bool:
        """Whether the ostium is left of the fossa and above it, along the patient's axes (rows)."""
        return bool(angle_deg(axes @ (self.ostium - self.fossa), _USUAL_CROSSING) < _CROSSING_SPREAD_DEG)


def check_on_anatomy(points: Mapping[str, FloatArray], wall: Surface) -> None:
    """Refuse a landmark that is off the anatomy."""
    depth = dict(zip(points, signed_distances(wall, np.reshape(list(points.values()), (-1, 3))), strict=True))
    limits = {
        "ostium": (0.0, np.inf, "in the middle of the appendage's mouth"),
        "fossa": (-_FOSSA_OFF_WALL_MM, _FOSSA_OFF_WALL_MM, "on the septum"),
        "appendage": (-_APPENDAGE_OUTSIDE_MM, np.inf, "in the appendage, about 10 mm beyond the ostium"),
    }
    for name, (least, most, place) in limits.items():
        if name in depth and not least <= depth[name] <= most:
            side = "outside the atrium" if depth[name] < 0 else "from the atrium's wall"
            raise InputError(
                f"The {name} landmark lies {abs(depth[name]):.1f} mm {side}. Put it {place}, and check that the "
                "landmarks and the atrium share one frame (LPS or RAS) and unit."
            )
