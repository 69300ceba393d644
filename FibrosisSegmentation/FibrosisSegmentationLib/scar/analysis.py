"""From an LGE scan and a cavity to a map of the wall, on arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from CardiacEPCore.anatomy import Anatomy, Cut, Heart, find_anatomy, given_anatomy, label_surface
from CardiacEPCore.arrays import BoolArray, FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.progress import Progress, in_worker, silent, span
from CardiacEPCore.summary import Summary
from FibrosisSegmentationLib.imaging.alignment import align_cavity
from FibrosisSegmentationLib.imaging.checks import check_grid, volume_ml
from FibrosisSegmentationLib.imaging.filters import moved
from FibrosisSegmentationLib.imaging.scan import Names, Scan, prepare_scan
from FibrosisSegmentationLib.scar.burden import BODY, WallMap
from FibrosisSegmentationLib.scar.corrections import State, uncorrected
from FibrosisSegmentationLib.scar.detection import Detection, detect_fibrosis
from FibrosisSegmentationLib.scar.exclusion import locate_aorta
from FibrosisSegmentationLib.scar.figures import burden_figures, threshold_doubt
from FibrosisSegmentationLib.settings import Settings
from FibrosisSegmentationLib.unet.clipping import predict_anatomy
from FibrosisSegmentationLib.wall.annulus import cut_at_annulus


@dataclass(frozen=True, eq=False)
class Analysis:
    """What `measure_fibrosis` found. `map.vertex_arrays` holds the values on `map.wall.surface`."""

    scan: Scan
    anatomy: Anatomy
    zone: BoolArray
    """The aorta and whatever else was excluded, on the scan's crop."""
    detection: Detection
    state: State
    cavity_volume_ml: float
    alignment: FloatArray | None
    """The 4 x 4 matrix that moved the cavity onto the scan, if it was moved."""

    @property
    def map(self) -> WallMap:
        return self.state.map

    def figures(self) -> Summary:
        """The burden in percent with its range and classes, on the wall as `anatomy` clips it."""
        return burden_figures(self.state, threshold_doubt(self.scan.noise))


@in_worker
def measure_fibrosis(
    image: Volume,
    cavity: Volume | Heart,
    settings: Settings | None = None,
    *,
    wall: Volume | None = None,
    exclude: Volume | None = None,
    cuts: Anatomy | Sequence[Cut] | None = None,
    networks: Mapping[str, Path | None] | None = None,
    names: Names | None = None,
    progress: Progress = silent,
) -> Analysis:
    """Measure fibrosis on arrays, with no scene.

    `image` is the LGE scan. `cavity`, `wall` and `exclude` are boolean masks on any grid, in RAS millimetres. A `Heart`
    whose atrium is a mask brings its labels of veins, appendage, ventricle and aorta. A given wall is taken as already
    clipped, and the cuts then only orient the regions. `networks` holds the file of a trained U-Net per task.
    """
    settings, names, networks = settings or Settings(), names or Names(), networks or {}
    heart = cavity if isinstance(cavity, Heart) else Heart(cavity)
    assert isinstance(heart.atrium, Volume)
    motion: FloatArray = np.eye(4)
    if settings.align:
        check_grid(image, names.image)
        motion = align_cavity(image, heart.atrium, names.cavity, span(progress, 0, 0.1))
    progress(0.1, "Checking the scan")
    drawn = moved(heart.atrium, motion), wall and moved(wall, motion)
    scan = prepare_scan(image, *drawn, settings, names, span(progress, 0.1, 0.25))
    motion = scan.placement.matrix @ motion
    size_ml, heart = volume_ml(heart.atrium), heart.transformed(motion)

    progress(0.25, "Finding veins, appendage and valve")
    if cuts is None:
        anatomy = _find_anatomy(scan, heart, settings, networks.get("clipping"), span(progress, 0.25, 0.55))
    else:
        anatomy = cuts if isinstance(cuts, Anatomy) else given_anatomy(cuts)
    anatomy.verdict.require_left(f"The cavity {names.cavity}")
    if wall is None and not (label_surface(scan.surface, anatomy.cuts) == BODY).any():
        raise InputError("The cuts leave nothing of the atrium's body. Move or delete some of them.")

    aorta = locate_aorta(image, scan, settings, heart.mask("aorta", scan.ratio), span(progress, 0.55, 0.7))
    zone = aorta.zone if exclude is None else aorta.zone | exclude.resampled(scan.ratio).array
    given, share = wall is not None, span(progress, 0.7, 1)
    share(0, "Finding fibrosis")
    found = detect_fibrosis(
        scan, settings, zone, aorta, anatomy.cuts, wall_given=given, network=networks.get("fibrosis"), progress=share
    )
    state = uncorrected(found.measurement, anatomy.cuts, found.threshold, settings.dense_threshold, wall_given=given)
    was_moved = settings.align or scan.placement.shift.any()
    return Analysis(scan, anatomy, zone, found, state, size_ml, motion if was_moved else None)


def _find_anatomy(scan: Scan, heart: Heart, settings: Settings, network: Path | None, progress: Progress) -> Anatomy:
    if settings.clipping == "none":
        return Anatomy(())
    if settings.clipping == "unet":
        return predict_anatomy(scan, scan.surface, network)
    cavity = scan.ratio.like(scan.cavity)
    anatomy = find_anatomy(cavity, settings.clipping, scan.surroundings, progress, labels=heart.labels)
    return cut_at_annulus(anatomy, cavity, scan.surface)
