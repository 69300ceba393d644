"""When a bipolar electrogram is active, and how many deflections it has."""

from dataclasses import dataclass

import numpy as np
import scipy  # It imports `scipy.signal`, which takes half a second, only on first use.
from scipy.ndimage import gaussian_filter1d

from CardiacEPCore.arrays import BoolArray, FloatArray

SMOOTHING_MS, ENERGY_SMOOTHING_MS = 0.75, 1.5
# Activity exceeds each of: so many times the quiet part of the recording, a share of its own peak, and a floor.
ABOVE_NOISE, SHARE_OF_PEAK, LEAST_MV_PER_MS = 5.0, 0.03, 0.002
QUIET_PERCENTILE = 30
# A deflection rises and falls by each of: so many standard deviations of noise, a share of the amplitude, a floor.
DEFLECTION_ABOVE_NOISE, DEFLECTION_SHARE, LEAST_DEFLECTION_MV = 6.0, 0.05, 0.03
FRACTIONATED = 5
"""So many deflections make an electrogram fractionated. A healthy one has up to three."""


@dataclass(frozen=True)
class Activity:
    """One value per electrogram; NaN where nothing rises above the noise."""

    onset_ms: FloatArray
    peak_ms: FloatArray
    offset_ms: FloatArray
    deflections: FloatArray

    @property
    def duration_ms(self) -> FloatArray:
        return self.offset_ms - self.onset_ms


def bipolar_activity(time_ms: FloatArray, bipolar_mv: FloatArray, window_ms: FloatArray | None = None) -> Activity:
    """Find the first and last activity by Kaiser's non-linear energy operator, and count the peaks between them.

    `time_ms` is (n,) and even, `bipolar_mv` is (m, n), and `window_ms` is (m, 2) or (2,): only that span is searched.
    """
    step_ms = time_ms[1] - time_ms[0]
    searched = within(time_ms, bipolar_mv, window_ms)
    signal = gaussian_filter1d(filled(bipolar_mv), SMOOTHING_MS / step_ms)
    signal -= np.median(signal, axis=1, keepdims=True)
    energy = np.pad(signal[:, 1:-1] ** 2 - signal[:, :-2] * signal[:, 2:], ((0, 0), (1, 1)))
    envelope = np.sqrt(gaussian_filter1d(np.abs(energy), ENERGY_SMOOTHING_MS / step_ms)) / step_ms
    found = np.full((4, len(signal)), np.nan)
    for row in np.flatnonzero(searched.any(axis=1)):
        recorded, level = np.isfinite(bipolar_mv[row]), envelope[row]
        quiet = np.percentile(level[recorded], QUIET_PERCENTILE)
        threshold = max(ABOVE_NOISE * quiet, SHARE_OF_PEAK * level[searched[row]].max(), LEAST_MV_PER_MS)
        active = np.flatnonzero(searched[row] & (level > threshold))
        if len(active):
            part = signal[row, max(active[0] - 1, 0) : active[-1] + 2]
            noise_mv = signal[row, recorded & (level <= max(2 * quiet, 1e-12))].std()
            least = max(DEFLECTION_ABOVE_NOISE * noise_mv, DEFLECTION_SHARE * np.ptp(part), LEAST_DEFLECTION_MV)
            # The baseline on either side lets the first and the last peak stand out.
            part = np.pad(part, 1)
            turns = np.concatenate([scipy.signal.find_peaks(sign * part, prominence=least)[0] for sign in (1, -1)])
            peaks = np.sum(np.abs(part[turns]) > least / 2)
            found[:, row] = *time_ms[[active[0], active[np.abs(signal[row, active]).argmax()], active[-1]]], peaks
    return Activity(*found)


def within(time_ms: FloatArray, signals_mv: FloatArray, window_ms: FloatArray | None) -> BoolArray:
    """Return the (m, n) samples that were recorded and lie in their window. An end that is NaN sets no limit."""
    start, end = np.broadcast_to(np.nan if window_ms is None else window_ms, (len(signals_mv), 2)).T[..., None]
    return np.isfinite(signals_mv) & ~(time_ms < start) & ~(time_ms > end)


def filled(signals_mv: FloatArray) -> FloatArray:
    """Bridge the missing samples of (m, n) signals, so that a filter sees no step there."""
    signals = np.array(signals_mv, float)
    for row in np.flatnonzero(~np.isfinite(signals).all(axis=1)):
        known = np.flatnonzero(np.isfinite(signals[row]))
        signals[row] = np.interp(np.arange(signals.shape[1]), known, signals[row, known]) if len(known) else 0
    return signals
