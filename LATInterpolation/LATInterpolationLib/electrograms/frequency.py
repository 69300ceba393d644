"""The dominant frequency of fibrillation."""

from functools import cache

import numpy as np
import scipy  # It imports `scipy.signal`, which takes half a second, only on first use.

from CardiacEPCore.arrays import FloatArray
from LATInterpolationLib.electrograms.activity import filled

BAND_HZ, ENVELOPE_HZ, RATES_HZ = (40.0, 250.0), 20.0, (3.0, 15.0)
SHORTEST_MS = 2000.0
RESOLUTION_HZ = 0.05
# The regularity index is the share of the power that lies this near the peak.
PEAK_WIDTH_HZ, LEAST_REGULARITY = 0.75, 0.2
# Sharp deflections put nearly as much power in each harmonic as in the rate itself.
FUNDAMENTAL_SHARE = 0.5


def dominant_frequency(signals_mv: FloatArray, step_ms: float) -> FloatArray:
    """Return the (m,) rate of activation in Hz of (m, n) electrograms that were sampled every `step_ms`.

    Signals are band-passed at 40–250 Hz, rectified and low-passed at 20 Hz, as by Botteron and Smith. The result is
    NaN for a recording under 2 s, and where no clear rate lies between 3 and 15 Hz.
    """
    rate_hz, count = 1000 / step_ms, signals_mv.shape[1]
    if count * step_ms < SHORTEST_MS or rate_hz < 5 * BAND_HZ[0]:
        return np.full(len(signals_mv), np.nan)
    band, low = _filters(rate_hz)
    stride = int(rate_hz // (5 * ENVELOPE_HZ))
    envelope = scipy.signal.sosfilt(low, np.abs(scipy.signal.sosfiltfilt(band, filled(signals_mv))))[:, ::stride]
    size = max(envelope.shape[1], round(rate_hz / stride / RESOLUTION_HZ))
    hz, power = scipy.signal.periodogram(envelope, rate_hz / stride, "hann", size)
    searched = (hz >= RATES_HZ[0]) & (hz <= RATES_HZ[1])
    peak = np.where(searched, power, 0).argmax(axis=1)
    highest, found = power[np.arange(len(power)), peak], hz[peak]
    for harmonic in range(2, int(RATES_HZ[1]) + 1):
        below = np.where(np.abs(hz - hz[peak, None] / harmonic) <= 2 * RESOLUTION_HZ, power, 0)
        found = np.where(below.max(axis=1) > FUNDAMENTAL_SHARE * highest, hz[peak] / harmonic, found)
    near = searched & (np.abs(hz - hz[peak, None]) <= PEAK_WIDTH_HZ)
    regular = np.sum(power * near, axis=1) > LEAST_REGULARITY * np.sum(power * searched, axis=1)
    # Noise has a peak too, but its envelope hardly rises and falls.
    pulsed = envelope.std(axis=1) > 0.35 * envelope.mean(axis=1)
    return np.where(pulsed & (regular | (found < hz[peak])) & (found >= RATES_HZ[0]), found, np.nan)


@cache
def _filters(rate_hz: float) -> tuple[FloatArray, FloatArray]:
    band = scipy.signal.butter(2, (BAND_HZ[0], min(BAND_HZ[1], 0.45 * rate_hz)), "bandpass", fs=rate_hz, output="sos")
    return band, scipy.signal.butter(4, ENVELOPE_HZ, fs=rate_hz, output="sos")
