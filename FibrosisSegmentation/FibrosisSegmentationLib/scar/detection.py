"""What a method finds, in the same form for methods that judge voxels and those that judge the surface."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from CardiacEPCore.anatomy import Cut, cavity_surface, label_surface
from CardiacEPCore.arrays import BoolArray, FloatArray, IntArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.progress import Progress, silent, span
from FibrosisSegmentationLib.imaging.coil import coil_gain
from FibrosisSegmentationLib.imaging.filters import Spline, slice_axis
from FibrosisSegmentationLib.imaging.scan import Scan
from FibrosisSegmentationLib.scar import wall_peak
from FibrosisSegmentationLib.scar.exclusion import Aorta, inflow, touching
from FibrosisSegmentationLib.scar.methods import IIR_THRESHOLD, classify_voxels
from FibrosisSegmentationLib.scar.projection import project
from FibrosisSegmentationLib.scar.shared_wall import shared_wall
from FibrosisSegmentationLib.settings import METHODS, SURFACE_METHODS, THRESHOLD_METHODS, Settings
from FibrosisSegmentationLib.wall.smoothing import SurfaceSmoother
from FibrosisSegmentationLib.wall.voxels import Wall, wall_between

SHAM_DEPTH_MM = 6.0
_STAGE = "Finding fibrosis"


class Reading(NamedTuple):
    """The method's findings with one placing of the contour. Each belongs to a vertex of the cavity's surface."""

    vertex: IntArray
    ratio: FloatArray
    fibrotic: BoolArray


@dataclass(frozen=True, eq=False)
class Measurement:
    """What the method saw, before any correction. `ratio`, `detected` and `excluded` are per voxel of the wall."""

    wall: Wall
    ratio: FloatArray
    detected: BoolArray
    excluded: BoolArray
    sham_ratio: FloatArray
    """What the same method makes of pure blood."""
    readings: tuple[Reading, ...] = ()
    """With the contour as drawn, a voxel further in, and a voxel further out."""
    by_area: bool = False
    added: IntArray = field(default_factory=lambda: np.zeros(0, int))
    """The flat indices of the voxels that the user painted as wall."""

    @property
    def painted(self) -> BoolArray:
        return np.isin(self.wall.voxels, self.added)

    def flagged(self, threshold: float | None) -> BoolArray:
        return self.ratio > np.float32(threshold) if threshold else self.detected

    def widened(self, added: IntArray) -> "Measurement":
        """Add voxels that the user painted as wall, by flat index. The method has not seen them."""
        mask = self.wall.mask.array.copy()
        mask.flat[added] = True
        seen = self.wall.mask.array[mask]
        ratio, (detected, excluded) = np.full(len(seen), np.nan, np.float32), np.zeros((2, len(seen)), bool)
        ratio[seen], detected[seen], excluded[seen] = self.ratio, self.detected, self.excluded
        wall = replace(self.wall, mask=self.wall.mask.like(mask))
        return replace(self, wall=wall, ratio=ratio, detected=detected, excluded=excluded, added=added)


@dataclass(frozen=True, eq=False)
class Detection:
    measurement: Measurement
    threshold: float | None
    noise_floor_percent: float
    threshold_raised: bool = False
    """Whether noise forced the threshold above the method's usual one."""
    noisy: bool = False
    """Whether faint scar is lost to the noise."""


@dataclass(frozen=True, eq=False)
class _Job:
    scan: Scan
    settings: Settings
    zone: BoolArray
    aorta: Aorta
    wall_given: bool
    progress: Progress

    @cached_property
    def shell(self) -> Wall:
        return Wall(self.scan.ratio.like(self.scan.wall), self.scan.surface, self.settings.wall_thickness_mm)

    @cached_property
    def smoother(self) -> SurfaceSmoother:
        return SurfaceSmoother(self.scan.surface)

    @cached_property
    def sham(self) -> SurfaceSmoother:
        """A surface in pure blood."""
        depth = min(SHAM_DEPTH_MM, -0.35 * self.scan.distance.min())
        return SurfaceSmoother(cavity_surface(self.scan.ratio.like(self.scan.distance < -depth)))

    @property
    def contour_offsets_mm(self) -> list[FloatArray]:
        """How far along each normal the contour moves when it is drawn as it is, a voxel in, and a voxel out."""
        across = self.scan.ratio.index_to_ras[:3, slice_axis(self.scan.ratio)]
        in_plane = np.linalg.norm(np.cross(self.smoother.normals, across / np.linalg.norm(across)), axis=1)
        return [side * self.scan.pixel_mm * in_plane for side in (0, -1, 1)]

    @cached_property
    def blood_level(self) -> Volume:
        return self.scan.blood_level(8.0)

    @cached_property
    def spline(self) -> Spline:
        return Spline(self.scan.ratio)

    @cached_property
    def samples(self) -> FloatArray:
        return self.spline.sample(wall_peak.sample_points(self.smoother), outside=np.nan)

    @cached_property
    def profiles(self) -> wall_peak.Profiles:
        ignored = self.scan.ratio.like(self.zone).sample(wall_peak.sample_points(self.smoother), order=0) > 0
        return wall_peak.wall_profiles(self.samples, ignored, self.smoother, self.blood_level, self.scan.noise)

    @cached_property
    def _excluded_vertices(self) -> BoolArray:
        ratio, surface = self.scan.ratio, self.scan.surface
        hidden = touching(ratio.like(self.zone), surface)
        if not self.settings.finds_exclusions:
            return hidden
        hidden |= shared_wall(self.scan, self.smoother, self.aorta)
        if self.settings.corrects_coil:
            return hidden | inflow(self.profiles, 1.0)
        pool = ratio.like(coil_gain(ratio.array, self.scan.blood)).sample(surface.vertices, outside=1.0)
        return hidden | inflow(self.profiles, pool)

    def excluded(self, wall: Wall) -> BoolArray:
        return self.zone.flat[wall.voxels] | self._excluded_vertices[wall.nearest_vertex]

    def on_surface(
        self, wall: Wall, ratio: FloatArray, peaks: list[FloatArray], sham: FloatArray, threshold: float
    ) -> Detection:
        vertices, ratio = np.arange(len(peaks[0])), ratio.astype(np.float32)
        readings = tuple(Reading(vertices, peak.astype(np.float32), peak > threshold) for peak in peaks)
        found = Measurement(
            wall, ratio, ratio > threshold, self.excluded(wall), sham.astype(np.float32), readings, by_area=True
        )
        return Detection(found, threshold, 100 * float(np.mean(sham > threshold)))


def detect_fibrosis(
    scan: Scan,
    settings: Settings,
    zone: BoolArray,
    aorta: Aorta,
    cuts: tuple[Cut, ...] = (),
    *,
    wall_given: bool = False,
    network: Path | None = None,
    progress: Progress = silent,
) -> Detection:
    """Judge the whole wall, clipped parts included. No method looks in the `zone`, of which `aorta` is a part."""
    if settings.threshold is not None and settings.method not in (*THRESHOLD_METHODS, "fk-means"):
        raise InputError(f"{METHODS[settings.method]} takes no threshold. Leave the threshold empty.")
    job = _Job(scan, settings, zone, aorta, wall_given, progress)
    if settings.method not in SURFACE_METHODS:
        return _by_voxel(job, cuts, network)
    return _wall_peak(job) if settings.method == "wall-peak" else _projection(job)


def _wall_peak(job: _Job) -> Detection:
    scan, blood, profiles = job.scan, job.blood_level, job.profiles
    job.progress(0.25, _STAGE)
    peaks = [profiles.peak(offset) for offset in job.contour_offsets_mm]
    job.progress(0.5, _STAGE)
    wall = job.shell
    if not job.wall_given:
        limits = profiles.limits_mm(peaks[0], wall.thickness_mm)
        wall = wall_between(scan.surface, limits, scan.ratio, wall.thickness_mm)
    ratio = peaks[0][wall.nearest_vertex]
    job.progress(0.7, _STAGE)
    if (excluded := job.excluded(wall)).any():
        # The user sees what was left out, and gets it back by erasing the exclusion.
        whole = wall_peak.wall_profiles(job.samples, False, job.smoother, blood, scan.noise).peak()
        ratio = np.where(excluded, whole[wall.nearest_vertex], ratio)

    job.progress(0.85, _STAGE)
    points = wall_peak.sample_points(job.sham)
    # A spline cannot skip NaN, so a sample is kept where all the voxels round it are blood.
    samples = np.where(scan.ratio.like(scan.blood).sample(points) > 0.999, job.spline.sample(points), np.nan)
    sham = wall_peak.wall_profiles(samples, False, job.sham, blood, scan.noise).peak()
    own = wall_peak.threshold_for(scan.noise)
    found = job.on_surface(wall, ratio, peaks, sham, job.settings.threshold or own)
    raised = job.settings.threshold is None and own > wall_peak.THRESHOLD
    return replace(found, threshold_raised=raised, noisy=own > IIR_THRESHOLD)


def _projection(job: _Job) -> Detection:
    scan, normals = job.scan, job.smoother.normals
    seen = scan.ratio.like(np.where(job.zone, np.nan, scan.ratio.array))
    # The maximum filter of the CemrgApp preset cannot skip NaN, and no maximum is drawn to a zero.
    seen = seen.like(np.nan_to_num(seen.array)) if job.settings.projection == "cemrgapp" else seen
    peaks = [
        project(seen, scan.surface.vertices + offset[:, None] * normals, normals, job.settings)
        for offset in job.contour_offsets_mm
    ]
    job.progress(0.6, _STAGE)
    whole, vertex = project(scan.ratio, scan.surface.vertices, normals, job.settings), job.shell.nearest_vertex
    ratio = np.where(job.excluded(job.shell), whole[vertex], peaks[0][vertex])
    sham = project(scan.ratio, job.sham.surface.vertices, job.sham.normals, job.settings)
    return job.on_surface(job.shell, ratio, peaks, sham, job.settings.threshold or IIR_THRESHOLD)


def _by_voxel(job: _Job, cuts: tuple[Cut, ...], network: Path | None) -> Detection:
    valve = next((cut for cut in cuts if cut.kind == "valve"), None)
    scans = [job.scan, job.scan.redrawn(wider=False), job.scan.redrawn(wider=True)]
    walls = [job.shell, *(replace(job.shell, mask=scan.ratio.like(scan.wall)) for scan in scans[1:])]
    labels, verdicts, readings = job.shell.labels(label_surface, () if job.wall_given else cuts), [], []
    for number, (scan, wall) in enumerate(zip(scans, walls, strict=True)):
        kept = ~job.excluded(wall)
        share = span(job.progress, number / 3, (number + 1) / 3)
        share(0, _STAGE)
        found = classify_voxels(scan, job.settings, kept & (labels[wall.nearest_vertex] == 0), valve, network, share)
        verdicts.append(found)
        readings.append(Reading(wall.nearest_vertex[kept], found.ratio[kept], found.fibrotic[kept]))
    own, excluded = verdicts[0], job.excluded(job.shell)
    measured = Measurement(
        job.shell,
        own.ratio.astype(np.float32),
        own.fibrotic,
        excluded,
        own.sham_ratio.astype(np.float32),
        tuple(readings),
    )
    return Detection(measured, own.threshold, own.noise_floor_percent, own.threshold_raised, own.noisy)
