"""The electrograms of all of a map's points, and the times and measures that they give those points."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from CardiacEPCore.arrays import AnyArray, FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.progress import Progress, in_worker, silent
from LATInterpolationLib.activation.points import Points
from LATInterpolationLib.electrograms.activity import bipolar_activity
from LATInterpolationLib.electrograms.annotation import annotate
from LATInterpolationLib.settings import AS_GIVEN, DOWNSLOPE, Settings

KINDS = ("Bipolar", "Unipolar", "Reference", "ECG")
DURATION, DEFLECTIONS = "Duration (ms)", "Deflections"
LATE_POTENTIAL, DOMINANT_FREQUENCY = "Late potential (ms)", "Dominant frequency (Hz)"
MEASURES = (DURATION, DEFLECTIONS, LATE_POTENTIAL, DOMINANT_FREQUENCY)
BATCH = 1000


@dataclass(frozen=True)
class Signals:
    time_ms: FloatArray
    """(n,), from the reference annotation."""
    traces_mv: Mapping[str, AnyArray]
    """(m, n) for some of KINDS, with NaN where nothing was recorded."""
    labels: Mapping[str, AnyArray]
    """(m,) for the same: each trace's channel, such as "Bipolar M1-M2"."""
    dominant_hz: FloatArray
    """(m,), from the whole recording, of which `traces_mv` may hold only the annotated beat."""

    def __len__(self) -> int:
        return len(self.dominant_hz)


@in_worker
def with_signals(points: Points, signals: Signals, settings: Settings, progress: Progress = silent) -> Points:
    """Return the points annotated by the settings' rule, with their electrograms' measures among their quantities."""
    kind = "Unipolar" if settings.annotation == DOWNSLOPE else "Bipolar"
    if settings.annotation != AS_GIVEN and kind not in signals.traces_mv:
        raise InputError(
            f"The points have no {kind.lower()} electrograms for {settings.annotation}. Choose another rule."
        )
    lat_ms = points.lat_ms.copy()
    duration, deflections, offset = np.full((3, len(points)), np.nan)
    for start in range(0, len(points), BATCH):
        progress(start / len(points), "Measuring electrograms")
        rows = slice(start, start + BATCH)
        window_ms = points.window_ms[rows]
        if settings.annotation != AS_GIVEN:
            lat_ms[rows] = annotate(signals.time_ms, signals.traces_mv[kind][rows], settings.annotation, window_ms)
        if "Bipolar" in signals.traces_mv:
            found = bipolar_activity(signals.time_ms, signals.traces_mv["Bipolar"][rows], window_ms)
            duration[rows], deflections[rows], offset[rows] = found.duration_ms, found.deflections, found.offset_ms
    # A time between two samples must not fall out of the window in which it was found.
    if settings.annotation != AS_GIVEN:
        lat_ms = np.where(
            np.isnan(lat_ms), np.nan, np.fmin(np.fmax(lat_ms, points.window_ms[:, 0]), points.window_ms[:, 1])
        )
    late = offset - (np.nan if settings.qrs_end_ms is None else settings.qrs_end_ms)
    measures = zip(MEASURES, (duration, deflections, late, signals.dominant_hz), strict=True)
    known = {name: values for name, values in measures if np.isfinite(values).any()}
    return replace(points, lat_ms=lat_ms, extra={**known, **points.extra})
