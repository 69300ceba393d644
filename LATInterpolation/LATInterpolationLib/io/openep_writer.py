"""A map as an OpenEP case: the struct `userdata` in a MATLAB file."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import savemat

from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.geometry.frames import LPS_TO_RAS, apply_matrix
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.io.output import replacing
from CardiacEPCore.progress import Progress, in_worker, silent
from LATInterpolationLib.io.study import (
    BIPOLAR,
    CARTO_TO_RAS,
    LAT,
    RHYTHMIA_TO_RAS,
    UNIPOLAR,
    AblationTags,
    Electrogram,
    MappingPoints,
)

_NOTHING = np.empty((0, 0))


def write_openep(
    path: str | Path,
    surface: Surface,
    values: Mapping[str, FloatArray],
    points: MappingPoints | None = None,
    electrogram: Callable[[int], Electrogram | None] | None = None,
    tags: AblationTags | None = None,
    file_to_ras: FloatArray = LPS_TO_RAS,
    progress: Progress = silent,
) -> None:
    """Write a case that OpenEP opens, in MATLAB and in Python.

    `surface`, `points` and `tags` are in RAS millimetres. They are written in CARTO's or Rhythmia's frame if
    `file_to_ras` is that system's, and otherwise in LPS. `values` has (vertices,) arrays under "LAT" in ms, "Bipolar"
    and "Unipolar" in mV, "Impedance" and "Force". `electrogram` gives the signals of the point at an index.
    """
    frames = {"carto": CARTO_TO_RAS, "rhythmia": RHYTHMIA_TO_RAS}
    system = next((name for name, frame in frames.items() if np.array_equal(frame, file_to_ras)), "lps")
    to_file = np.linalg.inv(frames.get(system, LPS_TO_RAS))
    mesh = surface.transformed(to_file)

    def table(*names: str) -> FloatArray:
        return np.column_stack([values.get(name, np.full(len(mesh.vertices), np.nan)) for name in names]).astype(float)

    userdata: dict[str, Any] = {
        "systemName": system,
        "notes": _cells(["Written by CardiacEPSuite"]),
        "surface": {
            "triRep": {"X": mesh.vertices, "Triangulation": mesh.faces + 1.0},
            "isVertexAtRim": np.isin(np.arange(len(mesh.vertices)), mesh.boundary_edges),
            "act_bip": table(LAT, BIPOLAR),
            "uni_imp_frc": table(UNIPOLAR, "Impedance", "Force"),
        },
        "electric": _electric(MappingPoints.of([]) if points is None else points, electrogram, mesh, to_file, progress),
    }
    if tags is not None and len(tags):
        tag = {"X": apply_matrix(to_file, tags.positions), "index": {"value": tags.index}, "avgForce": tags.force_g}
        tag |= {"time": tags.duration_s, "maxPower": tags.power_w, "Impedance": {"impDrop": tags.impedance_drop_ohm}}
        userdata["rfindex"] = {"tag": tag}
    progress(0.9, "Writing the OpenEP case")
    with replacing(Path(path)) as unfinished, unfinished.open("wb") as file:
        in_worker(savemat)(file, {"userdata": userdata}, do_compression=True, oned_as="column")


def _cells(texts: Any) -> Any:
    return np.array(list(texts), object)


def _electric(
    points: MappingPoints,
    electrogram: Callable[[int], Electrogram | None] | None,
    mesh: Surface,
    to_file: FloatArray,
    progress: Progress,
) -> dict[str, Any]:
    count, positions = len(points), apply_matrix(to_file, points.positions)
    found = []
    for index in range(count):
        progress(0.9 * index / count, "Gathering electrograms")
        found.append(electrogram(index) if electrogram else None)
    sample_ms, reference, signals = _on_one_axis(found)
    on_wall, faces = in_worker(mesh.closest_points)(positions)
    # OpenEP takes an annotation outside its window for a bad one, so a point without a window gets one round all.
    times = np.r_[points.lat_ms[np.isfinite(points.lat_ms)], 0]
    window_ms = np.where(np.isfinite(points.window_ms), points.window_ms, [times.min() - 1, times.max() + 1])
    return {
        "tags": _cells([""] * count),
        "names": _cells(points.ids),
        "include": points.included.astype(float),
        "sampleFrequency": 1000 / sample_ms,
        "egmX": positions,
        "egmSurfX": on_wall,
        "barDirection": mesh.face_normals[faces],
        # OpenEP takes a point whose signal is all NaN for a mere landmark, so one without a signal gets zeros.
        "egm": np.nan_to_num(signals[BIPOLAR]),
        "egmUni": np.stack([signals[UNIPOLAR], np.full_like(signals[UNIPOLAR], np.nan)], axis=2),
        "egmUniX": np.stack([positions, positions], axis=2),
        "egmRef": signals["Reference"],
        "ecg": _NOTHING,
        "annotations": {
            "woi": window_ms / sample_ms,
            "referenceAnnot": np.full(count, float(reference)),
            "mapAnnot": reference + np.where(np.isfinite(points.lat_ms), points.lat_ms / sample_ms, -10_000),
        },
        "voltages": {"bipolar": points.bipolar_mv, "unipolar": points.unipolar_mv},
        "impedances": {"time": _NOTHING, "value": _NOTHING},
    }


def _on_one_axis(found: list[Electrogram | None]) -> tuple[float, int, dict[str, Any]]:
    """Return the sampling interval, the reference's sample and each kind's (points, samples) signals."""
    timed = [each.time_ms for each in found if each is not None and len(each.time_ms) > 1] or [np.arange(2.0)]
    sample_ms = min(float(time[1] - time[0]) for time in timed)
    first = round(min(time[0] for time in timed) / sample_ms)
    axis_ms = np.arange(first, round(max(time[-1] for time in timed) / sample_ms) + 1) * sample_ms
    signals = {
        kind: np.full((len(found), len(axis_ms)), np.nan, np.float32) for kind in (BIPOLAR, UNIPOLAR, "Reference")
    }
    for index, each in enumerate(found):
        # In reverse, so that the first channel of its kind is the one that stays.
        for label, signal in reversed(list(each.channels_mv.items())) if each else ():
            if each and (kind := label.partition(" ")[0]) in signals:
                signals[kind][index] = np.interp(axis_ms, each.time_ms, signal)
    return sample_ms, -first, signals
