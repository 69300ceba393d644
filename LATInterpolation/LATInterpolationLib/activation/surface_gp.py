"""The default method: a Gaussian process on one connected surface, with outliers, block, a focus and phase."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import numpy as np
from cachetools import LRUCache, cachedmethod
from scipy.spatial import KDTree

from CardiacEPCore.arrays import AnyArray, BoolArray, FloatArray, IntArray
from CardiacEPCore.progress import Progress, silent, span
from LATInterpolationLib.activation.blocks import Neighbourhood, SplitKriging, halves
from LATInterpolationLib.activation.focus import FEWEST_POINTS, Focus, find_focus
from LATInterpolationLib.activation.geodesics import Geodesics
from LATInterpolationLib.activation.kriging import Kriging, Variogram, VariogramFit
from LATInterpolationLib.activation.noise import winsorised
from LATInterpolationLib.activation.outliers import could_be_focus, find_outliers
from LATInterpolationLib.activation.patches import Patches, cells
from LATInterpolationLib.activation.repeats import originals
from LATInterpolationLib.activation.sites import Sites, spread_evenly
from LATInterpolationLib.activation.steering import Steering, steered_share
from LATInterpolationLib.activation.timing import from_channels, to_channels, wrapped
from LATInterpolationLib.activation.wavefronts import NEITHER, Wavefronts

GROUP_POINTS = 160
BROAD_GROUPS, MOST_GROUPS = 4, 16
SCREENINGS = 2
# The gain in log likelihood that pays for a focus's place and speed.
FOCUS_EVIDENCE = 14.0
# Phase has two channels of one fitted variance, but most of the error lies along the circle and not across it.
ALONG_THE_CIRCLE = 1.5


@dataclass(frozen=True)
class Quantity:
    """What is interpolated. `typical` is its usual change over 10 mm; only a wave has outliers, block and a focus."""

    typical: float
    wave: bool = False
    reject: bool = False
    block_ms: float = np.inf
    cycle_ms: float | None = None


@dataclass(frozen=True)
class Posterior:
    mean: FloatArray
    sd: FloatArray
    rejected: BoolArray


def content_key(*arrays: AnyArray) -> Hashable:
    return tuple(hash(array.tobytes()) for array in arrays)


def _divide(geodesics: Geodesics, sites: Sites) -> tuple[Patches, list[IntArray]]:
    """Return the patches to predict in, and the groups of points to learn from.

    Up to some thousands of points all are in a group, so no draw decides the result.
    """
    coordinates = sites.read(geodesics.coordinates)
    groups = cells(coordinates, GROUP_POINTS)
    if len(groups) > BROAD_GROUPS:
        # Each group is now a small spot, so one more is spread over the surface, for its broad shape.
        places = geodesics.coordinates[spread_evenly(geodesics.coordinates, GROUP_POINTS)]
        groups = [np.unique(KDTree(coordinates).query(places)[1]), *groups[:: 1 + (len(groups) - 1) // MOST_GROUPS]]
    return Patches(geodesics.coordinates, coordinates, sites.vertices), groups


class SurfaceGP:
    """`fit` learns the smoothness and the noise; `predict` holds them, and redoes only patches whose points changed."""

    variogram: Variogram
    focus: Focus | None = None

    def __init__(self, geodesics: Geodesics, quantity: Quantity) -> None:
        self.geodesics = geodesics
        self.quantity = quantity
        self._along = 1.0 if quantity.cycle_ms is None else ALONG_THE_CIRCLE

    @cached_property
    def _steering(self) -> Steering:
        return Steering(self.geodesics)

    @cachedmethod(attrgetter("geodesics.divisions"), lambda _, sites: content_key(sites.corners, sites.weights))
    def _division(self, sites: Sites) -> tuple[Patches, list[IntArray]]:
        return _divide(self.geodesics, sites)

    def fit(self, sites: Sites, values: FloatArray, trusted: BoolArray, progress: Progress = silent) -> None:
        cycle_ms = self.quantity.cycle_ms
        coordinates = sites.read(self.geodesics.coordinates)
        self._patches, groups = self._division(sites)
        self._by_patch: LRUCache[Hashable, AnyArray] = LRUCache(4 * len(self._patches))
        self._fitted_points = len(sites)
        groups = [group[self._originals(coordinates[group], values[group])[0]] for group in groups]
        self._slowness = float(
            np.median([Neighbourhood(coordinates[g], values[g], cycle_ms).slowness() for g in groups])
        )
        parts = [group[half] for group in groups for half in halves(self._sides(coordinates[group], values[group]))]
        fit = VariogramFit([coordinates[part] for part in parts], self.quantity.typical, span(progress, 0, 0.5))
        rejected = np.zeros(len(values), bool)

        def refit(variogram: Variogram, channels: FloatArray) -> tuple[Variogram, float]:
            return fit.to([winsorised(Kriging(variogram, coordinates[p]), channels[p], rejected[p]) for p in parts])

        channels = to_channels(values, cycle_ms)
        self.variogram = fit.to([channels[part] for part in parts])[0]
        for done in range(SCREENINGS):
            progress(0.5 + 0.3 * done / SCREENINGS, "Choosing smoothness and noise")
            for group in groups if self.quantity.reject else []:
                rejected[group] = self._outliers(coordinates[group], values[group], trusted[group])
            self.variogram, evidence = refit(self.variogram, channels)
        # On a dense map the points shape the cusp themselves.
        if self.quantity.wave and cycle_ms is None and len(self._patches) == 1:
            progress(0.8, "Looking for a focus")
            used = ~self._screen(coordinates, sites, values, trusted, silent)[0]
            self.focus = find_focus(self.geodesics, self.variogram, sites[used], values[used])
        if self.focus is not None:
            rest = to_channels(values - self._trend_at(sites), cycle_ms)
            self._rest, focal_evidence = refit(refit(self.variogram, rest)[0], rest)
            if focal_evidence < evidence + FOCUS_EVIDENCE:
                self.focus = None

    def suits(self, sites: Sites) -> bool:
        """Whether the fit still holds for these points: few have come or gone since."""
        return abs(len(sites) - self._fitted_points) <= self._fitted_points / 10 and self._patches.hold(sites.vertices)

    def predict(self, sites: Sites, values: FloatArray, trusted: BoolArray, progress: Progress = silent) -> Posterior:
        cycle_ms, coordinates = self.quantity.cycle_ms, sites.read(self.geodesics.coordinates)
        rejected, memberships = self._screen(coordinates, sites, values, trusted, span(progress, 0, 0.3))
        kept = ~rejected
        centre = (values[kept].min() + values[kept].max()) / 2
        if self.quantity.wave and len(self._patches) == 1:
            return Posterior(*self._sparse_wave(sites[kept], values[kept], trusted[kept], centre), rejected)
        totals = np.zeros((len(self.geodesics.coordinates), 2 if cycle_ms is None else 3))
        for index, (patch, members) in enumerate(zip(self._patches.patches, memberships, strict=True)):
            progress(0.3 + 0.7 * index / len(self._patches), "Interpolating")
            if len(patch.vertices):
                used = members[kept[members]]
                fitted = self._interpolate(coordinates[used], values[used], trusted[used], patch.vertices)
                totals[patch.vertices] += patch.weights[:, None] * fitted
        return Posterior(*self._with_trend(totals[:, :-1], totals[:, -1], centre), rejected)

    def _sparse_wave(
        self, sites: Sites, values: FloatArray, trusted: BoolArray, centre: float
    ) -> tuple[FloatArray, FloatArray]:
        """With few points, the focus follows each edit, and the wave's own shape helps between them."""
        cycle_ms, targets = self.quantity.cycle_ms, self.geodesics.coordinates
        if self.focus is not None:
            self.focus = find_focus(self.geodesics, self.variogram, sites, values)
        process = self._process(sites.read(targets), values, trusted, self._trend_at(sites))
        rest = process.values
        weights, variance = process.weights(targets)
        variance = variance * process.roughness(weights)
        mean, sd = self._with_trend(weights @ rest, variance, centre)
        if len(sites) < FEWEST_POINTS:
            return mean, sd
        wave, first = Wavefronts(self.geodesics, mean, cycle_ms), weights
        if wave.unevenness >= NEITHER:
            targets = wave.steered_coordinates()
            weights = process.moved(sites.read(targets)).weights(targets)[0]
        if share := steered_share(self.rest_variogram, len(sites)):
            slopes = self.geodesics.slopes(from_channels(first @ rest, cycle_ms, centre), cycle_ms)
            weights = weights + share * (self._steering.weights(process, sites, first, slopes) - weights)
        mean, sd = self._with_trend(weights @ rest, variance, centre)
        if wave.unevenness < NEITHER:
            change = wave.even_out_speed(mean, weights, sites.reader(len(mean)))
            mean = centre + wrapped(mean + change - centre, cycle_ms)
        return mean, sd

    def _process(
        self, coordinates: FloatArray, values: FloatArray, trusted: BoolArray, trend: FloatArray | float = 0.0
    ) -> SplitKriging:
        channels = to_channels(values - trend, self.quantity.cycle_ms)
        if not self.quantity.wave:
            return SplitKriging(self.variogram, coordinates, channels, np.zeros(len(values), int))
        points, sides, _, each = self._neighbourhood(coordinates, values)
        process = SplitKriging(self.rest_variogram, coordinates, channels, sides[each])
        if self.quantity.reject:
            process.soften(trusted | ((sides != 0) | could_be_focus(points, self._slowness))[each])
        return process

    def _with_trend(self, channels: FloatArray, variance: FloatArray, centre: float) -> tuple[FloatArray, FloatArray]:
        """Return the mean and its standard deviation, from the process's own."""
        cycle_ms = self.quantity.cycle_ms
        mean, sd = from_channels(channels, cycle_ms, centre), np.sqrt(self._along * variance)
        if cycle_ms is not None:
            # Near the pivot of a rotation the mean lies close to the circle's centre, and any phase is possible.
            radius = np.linalg.norm(channels, axis=1) * 2 * np.pi / cycle_ms
            sd = np.minimum(sd / np.maximum(radius, 1e-6), cycle_ms / np.sqrt(12))
        if self.focus is not None:
            mean = mean + self.focus.arrivals(self.geodesics.surface.vertices, self.focus.detour_mm).mean(axis=1)
        return mean, sd

    @property
    def noise(self) -> float:
        """The standard deviation of one measurement."""
        return float(np.sqrt(self._along * self.rest_variogram.noise))

    @property
    def rest_variogram(self) -> Variogram:
        """The variogram of what the focal trend leaves, if there is one."""
        return self.variogram if self.focus is None else self._rest

    def _trend_at(self, sites: Sites) -> FloatArray:
        if self.focus is None:
            return np.zeros(len(sites))
        positions = sites.read(self.geodesics.surface.vertices)
        return self.focus.arrivals(positions, sites.read(self.focus.detour_mm)).mean(axis=1)

    def _originals(self, coordinates: FloatArray, values: FloatArray) -> tuple[IntArray, IntArray]:
        return originals(coordinates, values, self.quantity.typical)

    def _neighbourhood(
        self, coordinates: FloatArray, values: FloatArray
    ) -> tuple[Neighbourhood, IntArray, IntArray, IntArray]:
        """Return the points that are no repeats, their sides of any line of block, and `originals`' two indices."""
        first, each = self._originals(coordinates, values)
        points = Neighbourhood(coordinates[first], values[first], self.quantity.cycle_ms)
        return points, points.sides(self.quantity.block_ms, self._slowness), first, each

    def _sides(self, coordinates: FloatArray, values: FloatArray) -> IntArray:
        _, sides, _, each = self._neighbourhood(coordinates, values)
        return sides[each]

    def _outliers(self, coordinates: FloatArray, values: FloatArray, trusted: BoolArray) -> BoolArray:
        points, sides, first, each = self._neighbourhood(coordinates, values)
        channels = to_channels(values[first], self.quantity.cycle_ms)
        vouched = np.bincount(each, trusted) > 0
        return find_outliers(self.variogram, points, channels, sides, vouched, self._slowness)[each]

    @cachedmethod(attrgetter("_by_patch"), lambda _, *arrays: content_key(*arrays))
    def _outliers_in_patch(self, coordinates: FloatArray, values: FloatArray, trusted: BoolArray) -> BoolArray:
        return self._outliers(coordinates, values, trusted)

    def _screen(
        self, coordinates: FloatArray, sites: Sites, values: FloatArray, trusted: BoolArray, progress: Progress
    ) -> tuple[BoolArray, list[IntArray]]:
        """Judge each point in the patch whose centre it is nearest to. Also return each patch's points."""
        memberships = self._patches.members(sites.vertices, values)
        rejected, homes = np.zeros(len(values), bool), self._patches.home[sites.vertices]
        for index, members in enumerate(memberships if self.quantity.reject else []):
            progress(index / len(self._patches), "Checking the points")
            at_home = homes[members] == index
            if at_home.any():
                verdicts = self._outliers_in_patch(coordinates[members], values[members], trusted[members])
                rejected[members[at_home]] = verdicts[at_home]
        return rejected, memberships

    @cachedmethod(attrgetter("_by_patch"), lambda _, *arrays: content_key(*arrays))
    def _interpolate(
        self, coordinates: FloatArray, values: FloatArray, trusted: BoolArray, vertices: IntArray
    ) -> FloatArray:
        """Return the channels and the variance at these vertices, as columns."""
        process = self._process(coordinates, values, trusted)
        weights, variance = process.weights(self.geodesics.coordinates[vertices])
        return np.column_stack([weights @ process.values, variance * process.roughness(weights)])
