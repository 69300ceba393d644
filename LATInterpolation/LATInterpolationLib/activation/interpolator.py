"""Any of the methods on any surface, with what each needs of that surface worked out once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from CardiacEPCore.arrays import BoolArray, FloatArray, IntArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import Progress, in_worker, silent, span
from LATInterpolationLib.activation import comparators
from LATInterpolationLib.activation.coarsening import Coarsened
from LATInterpolationLib.activation.difference import Estimate
from LATInterpolationLib.activation.geodesics import Geodesics
from LATInterpolationLib.activation.late_sites import draw_delays, late_delays
from LATInterpolationLib.activation.magic_lat import MagicLAT, find_anomalies, one_per_vertex
from LATInterpolationLib.activation.points import check_count
from LATInterpolationLib.activation.sites import Sites
from LATInterpolationLib.activation.surface_gp import Quantity, SurfaceGP
from LATInterpolationLib.activation.timing import wrapped
from LATInterpolationLib.settings import GPR, MAGIC_LAT, METHODS, SURFACE_GP, MethodSettings
from LATInterpolationLib.voltage.low_voltage import NOISE_FLOOR_MV

TYPICAL_DELAY_MS = 8.0
LOG_VOLTAGE = Quantity(typical=0.5)
STANDARDISED = Quantity(typical=0.5)
# The paper's methods work on the mesh as it is, and beyond this their factors outgrow a laptop's memory.
MOST_VERTICES_AS_PUBLISHED = 250_000


@dataclass(frozen=True)
class Piece:
    """The process on one connected piece: its vertices in the working surface, and the points that it used."""

    vertices: IntArray
    process: SurfaceGP
    sites: Sites


@dataclass(frozen=True)
class Field:
    """Values per vertex, NaN on a piece without a point, and which points were rejected."""

    values: FloatArray
    rejected: BoolArray
    sd: FloatArray | None = None
    pieces: tuple[Piece, ...] = ()
    late: int = 0
    """How many points were kept as late times in low voltage."""


class Interpolator:
    """The surface must have neither unused nor coincident vertices."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self._coarse: Coarsened | None = None
        self._pieces: dict[int, tuple[Geodesics, IntArray]] = {}
        self._processes: dict[tuple[str, int], SurfaceGP] = {}
        self._manifold: comparators.ManifoldGP | None = None

    @cached_property
    def magic_lat(self) -> MagicLAT:
        return MagicLAT(self.surface)

    @in_worker
    def coarse(self, progress: Progress = silent) -> Coarsened:
        """Return the surface that the default method works on."""
        self._coarse = self._coarse or Coarsened(self.surface, progress)
        return self._coarse

    def lat(
        self,
        method: str,
        sites: Sites,
        lat_ms: FloatArray,
        settings: MethodSettings,
        trusted: BoolArray | None = None,
        *,
        in_low_voltage: BoolArray | None = None,
        hold: bool = False,
        progress: Progress = silent,
    ) -> Field:
        """Interpolate times. Trusted points are never rejected; `hold` keeps the last call's smoothness and noise."""
        trusted = np.zeros(len(sites), bool) if trusted is None else trusted
        if method == SURFACE_GP:
            wave = Quantity(
                TYPICAL_DELAY_MS, True, settings.reject_outliers, settings.block_ms, settings.cycle_length_ms
            )
            return self._process("LAT", wave, sites, lat_ms, trusted, hold, progress, in_low_voltage)
        check_count(len(self.surface.vertices), MOST_VERTICES_AS_PUBLISHED, f"The surface for {METHODS[method]}")
        progress(0, f"Interpolating by {METHODS[method]}")
        rejected = find_anomalies(self.surface.vertices[sites.vertices], lat_ms) & ~trusted & settings.reject_outliers
        if rejected.all():
            raise InputError("Every point contradicts its neighbours. Check the times, or keep the outliers.")
        vertices, times = one_per_vertex(sites.vertices[~rejected], lat_ms[~rejected])
        if method == MAGIC_LAT:
            return Field(
                self.magic_lat.interpolate(vertices, times, settings.alpha, settings.beta, settings.block_ms), rejected
            )
        if len(vertices) > comparators.MAX_POINTS:
            raise InputError(
                f"{METHODS[method]} takes at most {comparators.MAX_POINTS:,} points, and there are {len(vertices):,}. "
                "Draw fewer samples, or choose another method."
            )
        if method == GPR:
            values = comparators.gpr(self.surface, vertices, times)
        else:
            self._manifold = self._manifold or comparators.ManifoldGP(self.surface, progress)
            values = self._manifold.interpolate(vertices, times)
        return Field(np.where(np.isin(self.surface.pieces, self.surface.pieces[vertices]), values, np.nan), rejected)

    def voltage(
        self, name: str, sites: Sites, voltage_mv: FloatArray, *, hold: bool = False, progress: Progress = silent
    ) -> Estimate:
        """Interpolate amplitudes by their logarithm, since they vary by factors. None is rejected."""
        logs = np.log(np.maximum(voltage_mv, NOISE_FLOOR_MV))
        field = self._process(name, LOG_VOLTAGE, sites, logs, np.ones(len(sites), bool), hold, progress)
        values = np.exp(field.values)
        assert field.sd is not None
        return Estimate(values, values * field.sd)

    def quantity(
        self, name: str, sites: Sites, values: FloatArray, *, hold: bool = False, progress: Progress = silent
    ) -> Estimate:
        """Interpolate values in any unit, within their own range. None is rejected."""
        mean, spread = values.mean(), values.std() or 1.0
        standard, trusted = (values - mean) / spread, np.ones(len(sites), bool)
        field = self._process(name, STANDARDISED, sites, standard, trusted, hold, progress)
        assert field.sd is not None
        return Estimate(np.clip(mean + spread * field.values, values.min(), values.max()), spread * field.sd)

    def _piece(self, number: int, progress: Progress) -> tuple[Geodesics, IntArray]:
        if number not in self._pieces:
            progress(0, "Measuring the surface")
            surface = self.coarse().surface
            piece, vertices = surface.select(surface.pieces[surface.faces[:, 0]] == number)
            self._pieces[number] = Geodesics(piece, progress), vertices
        return self._pieces[number]

    def _process(
        self,
        name: str,
        quantity: Quantity,
        sites: Sites,
        values: FloatArray,
        trusted: BoolArray,
        hold: bool,
        progress: Progress,
        in_low_voltage: BoolArray | None = None,
    ) -> Field:
        coarse = self.coarse(span(progress, 0, 0.1))
        sites = coarse.sites(sites)
        numbers = coarse.surface.pieces[sites.vertices]
        mean, sd = np.full((2, len(coarse.kept)), np.nan)
        rejected, late = np.zeros((2, len(sites)), bool)
        pieces = []
        done = 0.1
        for number in np.unique(numbers).tolist():
            on = numbers == number
            step = span(progress, done, done + 0.9 * on.mean())
            done += 0.9 * on.mean()
            geodesics, vertices = self._piece(number, span(step, 0, 0.3))
            local = Sites(np.searchsorted(vertices, sites.corners[on]), sites.weights[on])
            process = self._processes.get((name, number))
            if not hold or process is None or process.quantity != quantity or not process.suits(local):
                process = SurfaceGP(geodesics, quantity)
                process.fit(local, values[on], trusted[on], span(step, 0.3, 0.6))
                self._processes[name, number] = process
            posterior = process.predict(local, values[on], trusted[on], span(step, 0.6, 1))
            mean[vertices], sd[vertices], rejected[on] = posterior.mean, posterior.sd, posterior.rejected
            pieces.append(Piece(vertices, process, local[~posterior.rejected]))
            if in_low_voltage is not None:
                residuals = wrapped(values[on] - local.read_times(posterior.mean, quantity.cycle_ms), quantity.cycle_ms)
                delays = late_delays(residuals, in_low_voltage[on], process.noise)
                added, variance = draw_delays(geodesics.coordinates, local.read(geodesics.coordinates), delays)
                mean[vertices] += added
                sd[vertices] = np.sqrt(posterior.sd**2 + variance)
                late[on] = delays > 0
        mean, sd = coarse.to_fine(mean, quantity.cycle_ms), np.abs(coarse.to_fine(sd))
        return Field(mean, rejected & ~late, sd, tuple(pieces), int(late.sum()))
