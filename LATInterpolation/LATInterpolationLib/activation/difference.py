"""The change from one map of a chamber to another."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from CardiacEPCore.arrays import BoolArray, FloatArray
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import in_worker
from LATInterpolationLib.activation.sites import Sites
from LATInterpolationLib.activation.timing import wrapped

STANDARD_DEVIATIONS = 1.96


@dataclass(frozen=True)
class Estimate:
    """A quantity and its standard deviation per vertex, with NaN where either is not known."""

    values: FloatArray
    sd: FloatArray


@in_worker
def carry_to(
    target: Surface,
    source: Surface,
    estimates: Mapping[str, Estimate],
    max_distance_mm: float,
    cycles_ms: Mapping[str, float | None],
) -> tuple[dict[str, Estimate], FloatArray]:
    """Read estimates at the nearest place to each vertex of another surface. Also return how far that is, in mm."""
    if np.array_equal(target.vertices, source.vertices):
        return dict(estimates), np.zeros(len(target.vertices))
    sites = Sites.closest_to(source, target.vertices)
    distance_mm = np.linalg.norm(sites.read(source.vertices) - target.vertices, axis=1)
    near = np.where(distance_mm <= max_distance_mm, 1, np.nan)
    return {
        name: Estimate(near * sites.read_times(known.values, cycles_ms.get(name)), near * sites.read(known.sd))
        for name, known in estimates.items()
    }, distance_mm


def time_difference(first: Estimate, second: Estimate, cycle_ms: float | None = None) -> tuple[Estimate, BoolArray]:
    """Return `second` less `first` in ms, and where that lies outside the 95% interval round zero."""
    change = Estimate(wrapped(second.values - first.values, cycle_ms), np.hypot(first.sd, second.sd))
    return change, np.abs(change.values) > STANDARD_DEVIATIONS * change.sd


def voltage_difference(first: Estimate, second: Estimate) -> tuple[Estimate, BoolArray]:
    """The same in mV. Voltage is uncertain by a factor, so it is the ratio that is judged."""
    change = Estimate(second.values - first.values, np.hypot(first.sd, second.sd))
    with np.errstate(divide="ignore", invalid="ignore"):
        relative_sd = np.hypot(first.sd / first.values, second.sd / second.values)
        return change, np.abs(np.log(second.values / first.values)) > STANDARD_DEVIATIONS * relative_sd
