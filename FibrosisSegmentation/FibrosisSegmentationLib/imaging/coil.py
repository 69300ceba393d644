"""The receive coil's gain, measured on the blood pool."""

import numpy as np

from CardiacEPCore.arrays import BoolArray, FloatArray

MIN_GAIN = 0.3


def coil_gain(image: FloatArray, blood: BoolArray) -> FloatArray:
    """Return the grey level that blood would have at each voxel: a plane fitted to the blood pool.

    The wall takes no part, so a scarred side is not mistaken for gain. Curved terms would follow inflow and
    ringing in the blood, and carry them out into the wall.
    """
    indices = np.array(np.unravel_index(np.flatnonzero(blood), blood.shape), float)
    values = image[blood].astype(float)
    centre, level = indices.mean(axis=1), values.mean()
    indices -= centre[:, None]
    slopes = np.linalg.lstsq(indices @ indices.T, indices @ (values - level), rcond=None)[0]
    k, j, i = np.ix_(*((slopes[n] * (np.arange(image.shape[n]) - centre[n])).astype(np.float32) for n in range(3)))
    plane = (k + j + np.float32(level)) + i
    return np.maximum(plane, np.float32(MIN_GAIN * level), out=plane)
