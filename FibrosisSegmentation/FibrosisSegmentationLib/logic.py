"""FibrosisSegmentationLogic: nodes in, nodes out."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.spatial.transform import Rotation

from CardiacEPCore.anatomy import Anatomy, Cut
from CardiacEPCore.colours import TISSUE
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import apply_matrix
from CardiacEPCore.progress import Progress, silent, span
from CardiacEPCore.scene import first_guess
from CardiacEPCore.scene.clipped import cuts_from_data, cuts_to_data, same_cuts
from CardiacEPCore.scene.fingerprint import fingerprint
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.loading import add_node
from CardiacEPCore.scene.logic import BaseLogic
from CardiacEPCore.scene.masks import mask_from_node, set_segments
from CardiacEPCore.scene.reading import points_from_markups, require, volume_from_node, world_matrix
from CardiacEPCore.scene.result import PREFIX, all_or_nothing
from CardiacEPCore.scene.views.workspace import Workspace
from CardiacEPCore.scene.writing import set_volume, vtk_matrix
from CardiacEPCore.summary import Summary
from FibrosisSegmentationLib.evaluation.agreement import Figures, compare_structures
from FibrosisSegmentationLib.evaluation.structures import FIBROSIS, WALL, structures
from FibrosisSegmentationLib.imaging.filters import moved
from FibrosisSegmentationLib.imaging.scan import Names
from FibrosisSegmentationLib.io.repeatability import compare_readers
from FibrosisSegmentationLib.scar.analysis import Analysis, measure_fibrosis
from FibrosisSegmentationLib.scar.corrections import State, carry_corrections, uncarried_percent
from FibrosisSegmentationLib.scene import nodes
from FibrosisSegmentationLib.scene.results import KIND, FibrosisResult
from FibrosisSegmentationLib.scene.stored import Stored, write_stored
from FibrosisSegmentationLib.scene.workspace import workspace
from FibrosisSegmentationLib.settings import METHODS, Settings
from FibrosisSegmentationLib.unet.cavity import predict_cavity

if TYPE_CHECKING:
    from CardiacEPCore.io.dicom import Series

_BY_NETWORK = PREFIX + "ByNetwork"


class FibrosisSegmentationLogic(BaseLogic):
    """Measures left-atrial fibrosis on an LGE scan.

    logic = FibrosisSegmentationLogic()
    result = logic.segment(lgeVolume, cavitySegmentation, Settings(method="iir"))
    result.summary()["burden_percent"], result.segmentation, result.model, result.cuts
    """

    RESULTS: ClassVar = {KIND: FibrosisResult}

    def segment(
        self,
        image: Node,
        cavity: Node,
        settings: Settings | None = None,
        progress: Progress = silent,
        *,
        segment: str | None = None,
        wall: Node | None = None,
        wallSegment: str | None = None,
        exclude: Node | None = None,
        excludeSegment: str | None = None,
        baseline: Node | None = None,
        cuts: Anatomy | Sequence[Cut] | None = None,
        keepCuts: bool = True,
        keepCorrections: bool = True,
        fibrosisNetwork: Path | None = None,
        clippingNetwork: Path | None = None,
    ) -> FibrosisResult:
        """Find the fibrosis round a cavity: a segment, a label map or a model, on any grid.

        A given wall is taken as already clipped. `exclude` is left out of the burden. `baseline` is the `model` of an
        earlier scan's result, and adds the new scar. Without `cuts`, those that the user adjusted in the last run on
        this cavity are kept, unless `keepCuts` is false, and otherwise they are found. Corrections to the scan's last
        result are carried over, unless `keepCorrections` is false.
        """
        settings = settings or Settings()
        volume = volume_from_node(require(image, "LGE scan"))
        heart = nodes.cavity_from_node(cavity, segment or settings.label, volume)
        inputs = {"image": image, "cavity": cavity, "wall": wall, "exclude": exclude, "baseline": baseline}
        # Adjusted cuts neither fit a moved cavity nor may be lost to a run without cuts.
        key = f"{segment or settings.label or ''}|{wallSegment or ''}|{settings.align}|{settings.clipping == 'none'}"
        on_scan = [r for r in self._whole() if r.inputs().get("image") is image]
        alike = [r for r in on_scan if r.inputs().get("cavity") is cavity and r.record.GetParameter("key") == key]
        if cuts is None and keepCuts and alike and alike[-1].cuts_adjusted():
            cuts = Anatomy(alike[-1].cuts, (), alike[-1].anatomy.verdict)
        if any(baseline is r.model for r in on_scan):
            raise InputError("The baseline is this scan's own result. Choose the surface of the earlier scan.")
        found = measure_fibrosis(
            volume,
            heart,
            settings,
            wall=None if wall is None else mask_from_node(wall, wallSegment),
            exclude=None if exclude is None else mask_from_node(exclude, excludeSegment),
            cuts=cuts,
            networks={"fibrosis": fibrosisNetwork, "clipping": clippingNetwork},
            names=Names(image.GetName(), cavity.GetName(), wall.GetName() if wall else ""),
            progress=span(progress, 0, 0.85),
        )
        progress(0.85, "Building the segmentation")
        state, uncarried = _with_corrections(found.state, on_scan[-1] if on_scan and keepCorrections else None)
        earlier = None if baseline is None else nodes.baseline_from_node(baseline, found.scan.surface, settings)
        stored = Stored(found.state.measurement, earlier and earlier.fibrosis)
        notes = list(heart.notes)
        if (drawn := cavity.GetAttribute(_BY_NETWORK)) and drawn == fingerprint(cavity):
            notes.append("A network drew the cavity, and it has not been corrected. Check it in every slice.")
        with self.recording(KIND, "Fibrosis", inputs, settings, key) as run:
            write_stored(run.node("arrays", "vtkMRMLTextNode", "Wall intensities"), stored)
            if found.alignment is not None:
                transform = run.node("alignment", "vtkMRMLLinearTransformNode", "Cavity to LGE")
                transform.SetMatrixTransformToParent(vtk_matrix(found.alignment))
            run.data["cuts"] = run.result.data.get("cuts", [])
            nodes.write_segments(run, state, found.zone)
            nodes.write_surface(run, state, stored.vertex_arrays(state.map))
            FibrosisResult(run.result.record).write_anatomy(run, found.anatomy)
            run.data |= _record(found, settings, cuts_given=cuts is not None) | {
                "segments": {"segment": segment, "wallSegment": wallSegment, "excludeSegment": excludeSegment},
                "baseline": {"baseline_residual_mm": earlier.residual_mm} if earlier else {},
                "input_notes": notes,
                "corrected": state.corrected,
                "carried": state.corrected,
                "uncarried_percent": uncarried,
            }
        assert isinstance(run.result, FibrosisResult)
        return run.result

    def rerun(self, result: FibrosisResult, progress: Progress = silent) -> FibrosisResult:
        settings, inputs = result.settings, result.inputs()
        if "unet" in (settings.method, settings.clipping):
            raise InputError(
                f"{result.title} was made with a U-Net, whose file the scene does not hold. In Fibrosis Segmentation, "
                "choose the network under 3D U-Net and click Apply, or pass its file to segment()."
            )
        # Format 1 kept the segments only in the key.
        segment, wall_segment, *_ = result.record.GetParameter("key").split("|")
        segments = result.data.get("segments", {"segment": segment or None, "wallSegment": wall_segment or None})
        wall = result.input("wall") if result.wall_given else None
        optional: dict[str, Any] = {role: inputs.get(role) for role in ("exclude", "baseline")}
        return self.segment(
            result.input("image"), result.input("cavity"), settings, progress, wall=wall, **optional, **segments
        )

    def predictCavity(
        self, image: Node, network: Path, point: Sequence[float] | None = None, progress: Progress = silent
    ) -> Node:
        """Return a segmentation of the cavity by a trained network: round an RAS point, or round the scan's clicks."""
        volume, guide = volume_from_node(require(image, "LGE scan")), first_guess.FirstGuessLogic(self.scene)
        points = points_from_markups(guide.seeds(image))[0] if point is None else np.array([point], float)
        if not len(points):
            raise InputError("No point is placed. Click in the middle of the left atrium first.")
        cavity = predict_cavity(volume, points.mean(axis=0), network, progress)
        with guide.recording(first_guess.KIND, "Cavity", {"image": image}) as run:
            node = set_segments(run.node("cavity", "vtkMRMLSegmentationNode", "Cavity"), {first_guess.SEGMENT: cavity})
            node.SetAttribute(_BY_NETWORK, fingerprint(node))
        return node

    def workspace(self, result: FibrosisResult, withCuts: bool = False) -> Workspace:
        return workspace(result, with_cuts=withCuts)

    def latest(self, image: Node | None = None) -> FibrosisResult | None:
        """Return the last run whose nodes are all there: on this scan, or on any."""
        return next((r for r in reversed(self._whole()) if image in (None, r.inputs().get("image"))), None)

    def _whole(self) -> list[FibrosisResult]:
        return [r for r in self.results(KIND) if {"segmentation", "surface", "arrays"} <= r.outputs().keys()]

    def update(self, result: FibrosisResult) -> State:
        """Bring the segments up to date with the cuts, and the surface with both. Corrections are kept."""
        state = result.state()
        # Erasing an exclusion uncovers fibrosis, which then belongs in its segment.
        uncovered = state.map.fibrosis.sum() > len(result.segment_voxels(FIBROSIS))
        stale = uncovered or not same_cuts(state.map.cuts, cuts_from_data(result.data["cuts"]))
        if (
            stale
            or not nodes.shows(result.model, result.stored.vertex_arrays(state.map))
            or state.corrected > result.data["corrected"]
        ):
            self._rewrite(result, state, segments=stale)
        return state

    def setThreshold(self, result: FibrosisResult, threshold: float) -> State:
        """Move the threshold, in units of blood. Voxels corrected by hand stay as they are."""
        settings = result.settings.replace(threshold=threshold)
        if result.threshold is None:
            raise InputError(f"{METHODS[settings.method]} has no threshold to move. Choose another method.")
        state = result.state().at_threshold(threshold)
        self._rewrite(result, state, segments=True, settings=settings)
        return state

    @staticmethod
    def _rewrite(result: FibrosisResult, state: State, *, segments: bool, settings: Settings | None = None) -> None:
        parent = result.segmentation.GetTransformNodeID()
        with result.updating() as run:
            nodes.write_surface(run, state, result.stored.vertex_arrays(state.map)).SetAndObserveTransformNodeID(parent)
            if segments:
                nodes.write_segments(run, state).SetAndObserveTransformNodeID(parent)
            run.settings = settings.to_dict() if settings else run.settings
            run.data["threshold"] = state.threshold
            run.data["corrected"] |= state.corrected

    def compare(self, result: FibrosisResult, reference: Node) -> dict[str, Figures]:
        """Return Dice, precision, recall and distances per structure: for a scar mask, or for segments by name."""
        wall, to_local = result.state().map.wall, np.linalg.inv(world_matrix(result.segmentation))
        theirs = structures(nodes.segments_from_node(reference))
        for name in theirs.keys() - {FIBROSIS}:
            lining = wall.beside(moved(theirs[name], to_local))
            theirs[name] = moved(lining, np.linalg.inv(to_local))
        compared = compare_structures(structures(result.segments()), theirs)
        if not compared:
            raise InputError(
                f"{reference.GetName()} has several labels or segments, and none is named as one of ours. "
                "Give a mask of the scar, or name its segments Fibrosis, Wall, or after the cuts."
            )
        return compared

    def compareReaders(self, cases: Path, progress: Progress = silent) -> list[dict[str, Figures]]:
        """Compare the two segmentations in each row of a table with the columns first and second."""
        return compare_readers(cases, progress)

    def showArray(self, result: FibrosisResult, array: str) -> None:
        """Colour the surface by IntensityRatio, Fibrosis, Region or, with a baseline, Change."""
        nodes.show_array(result.model, array)

    def loadSeries(
        self, series: "Series", progress: Progress = silent, voxelSize: Sequence[float] | None = None
    ) -> Node:
        """Add one of `dicom.list_series` to the scene."""
        from CardiacEPCore.io.dicom import read_series

        volume = read_series(series, progress, voxelSize)
        return set_volume(add_node(self.scene, "vtkMRMLScalarVolumeNode", "LGE"), volume)

    def loadSample(self, ablated: bool = False) -> tuple[Node, Node]:
        """Add the sample's LGE scan and its cavity, before or after ablation, and return both nodes."""
        from FibrosisSegmentationLib.synthetic import synthetic_lge

        sample, when = synthetic_lge(ablated=ablated, seed=int(ablated)), " after ablation" * ablated
        image = set_volume(add_node(self.scene, "vtkMRMLScalarVolumeNode", f"LGE{when} (synthetic)"), sample.image)
        cavity = add_node(self.scene, "vtkMRMLSegmentationNode", f"Left atrium{when} (synthetic)")
        return image, set_segments(cavity, {"Cavity": sample.cavity}, {"Cavity": TISSUE})

    def runSample(self, progress: Progress = silent) -> FibrosisResult:
        with all_or_nothing(self.scene):
            image, cavity = self.loadSample()
            return self.segment(image, cavity, progress=progress)


def _with_corrections(state: State, last: FibrosisResult | None) -> tuple[State, float]:
    """Carry over the corrections to a scan's last result, and return the percentage that found no place.

    A result whose wall or fibrosis was deleted has none.
    """
    if last is None:
        return state, 0.0
    segments = last.segmentation.GetSegmentation()
    if not (last.edited("segmentation") and segments.GetSegment(WALL) and segments.GetSegment(FIBROSIS)):
        return state, 0.0
    old = last.state()
    grid = moved(old.map.wall.mask, world_matrix(last.segmentation))
    state = carry_corrections(old, state, grid)
    return state, uncarried_percent(old, state, grid)


def _record(found: Analysis, settings: Settings, *, cuts_given: bool) -> dict[str, Any]:
    detection, wall_given = found.detection, found.state.wall_given
    return {
        "threshold": detection.threshold,
        "threshold_raised": detection.threshold_raised,
        "noise": found.scan.noise,
        "noise_floor_percent": detection.noise_floor_percent,
        "noisy": detection.noisy,
        "cavity_volume_ml": found.cavity_volume_ml,
        "growth_mm": found.scan.placement.growth_mm,
        "wall_given": wall_given,
        "clipping": "given wall" if wall_given else "given cuts" if cuts_given else settings.clipping,
        "found_cuts": [] if cuts_given else cuts_to_data(found.map.cuts),
        "found_doubts": len(found.anatomy.verdict.doubted),
        "alignment": _alignment_figures(found),
    }


def _alignment_figures(found: Analysis) -> Summary:
    if found.alignment is None:
        return {}
    centre = found.map.wall.surface.vertices.mean(axis=0)
    return {
        "alignment_shift_mm": float(np.linalg.norm(centre - apply_matrix(np.linalg.inv(found.alignment), centre))),
        "alignment_turn_deg": float(np.degrees(Rotation.from_matrix(found.alignment[:3, :3]).magnitude())),
    }
