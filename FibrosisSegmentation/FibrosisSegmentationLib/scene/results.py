"""A fibrosis result in the scene. Its figures are read from the segmentation and the cuts as they are now."""

from typing import Any

import numpy as np
import slicer

from CardiacEPCore.arrays import AnyArray, FloatArray, IntArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.scene.clipped import ClippedResult, cuts_from_data, same_cuts
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.masks import segment_mask
from CardiacEPCore.scene.reading import arrays_from_text, world_matrix
from CardiacEPCore.summary import Summary
from FibrosisSegmentationLib.evaluation.structures import CLIPPED_ENHANCEMENT, EXCLUDED, FIBROSIS, WALL
from FibrosisSegmentationLib.imaging.filters import moved
from FibrosisSegmentationLib.scar.burden import percent_above
from FibrosisSegmentationLib.scar.change import change_figures
from FibrosisSegmentationLib.scar.corrections import State, read_corrections, segment_names, segments_of, uncorrected
from FibrosisSegmentationLib.scar.figures import (
    body_sphericity,
    burden_by_threshold,
    burden_figures,
    stage_figures,
    threshold_doubt,
)
from FibrosisSegmentationLib.scene.cautions import case_cautions
from FibrosisSegmentationLib.scene.stored import Stored, read_stored
from FibrosisSegmentationLib.settings import Settings
from FibrosisSegmentationLib.wall.voxels import shared_voxels

KIND = "fibrosis.burden"
SEGMENT_EVENTS = [slicer.vtkSegmentation.SourceRepresentationModified, slicer.vtkSegmentation.SegmentRemoved]
"""What to observe on the segmentation in order to follow the user's corrections."""


class FibrosisResult(ClippedResult):
    """One scan's fibrosis. Its figures follow the user's edits to the segmentation and the cuts."""

    def _migrate(self, data: dict[str, Any]) -> dict[str, Any]:
        data["anatomy"] = {"notes": data.pop("notes"), "certain": data.pop("certain")}
        return data

    @property
    def segmentation(self) -> Node:
        """The segments Wall, Fibrosis and Excluded, one for what each cut removes, and Clipped enhancement."""
        return self.output("segmentation")

    @property
    def model(self) -> Node:
        return self.output("surface")

    @property
    def settings(self) -> Settings:
        return Settings.from_dict(self.stored_settings)

    @property
    def wall_given(self) -> bool:
        """Whether the user gave a clipped wall, to which the cuts then do nothing."""
        return self.data["wall_given"]

    @property
    def threshold(self) -> float | None:
        return self.data["threshold"]

    @property
    def stored(self) -> Stored:
        return read_stored(self.output("arrays"))

    def state(self) -> State:
        """Read the segments, and apply whatever the cuts have changed since. It is in the segmentation's own frame."""
        written, dense = cuts_from_data(self.data["cuts"]), self.settings.dense_threshold
        automatic = uncorrected(self.stored.measurement, written, self.threshold, dense, wall_given=self.wall_given)
        names = (WALL, FIBROSIS, EXCLUDED, CLIPPED_ENHANCEMENT, *segment_names(written))
        remembered = self.outputs().get("corrections")
        state = read_corrections(
            automatic,
            {name: self.segment_voxels(name) for name in names},
            np.zeros(0, int) if remembered is None else arrays_from_text(remembered)["voxels"],
        )
        cuts = tuple(cut.transformed(self._to_local) for cut in self.cuts)
        return state if same_cuts(cuts, written) else state.with_cuts(cuts)

    @property
    def _to_local(self) -> FloatArray:
        return np.linalg.inv(world_matrix(self.segmentation))

    def segment_voxels(self, segment: str) -> IntArray:
        """Return a segment's voxels, as flat indices on the wall's grid."""
        if self.segmentation.GetSegmentation().GetSegment(segment) is None:
            if segment in (WALL, FIBROSIS):
                raise InputError(f"The segment {segment} of {self.title} was deleted. Run it again.")
            return np.zeros(0, int)
        mask = segment_mask(self.segmentation, segment)
        if not mask.array.any():
            return np.zeros(0, int)
        return shared_voxels(moved(mask, self._to_local), self.stored.measurement.wall.mask)

    def edited(self, *roles: str) -> bool:
        # Moving a cut rewrites the segments with their corrections, so their digest forgets those.
        return super().edited(*roles) or (self.data["corrected"] and (not roles or "segmentation" in roles))

    @property
    def surface(self) -> Surface:
        """The cavity's surface, in world coordinates."""
        return self.stored.measurement.wall.surface.transformed(world_matrix(self.segmentation))

    @property
    def arrays(self) -> dict[str, AnyArray]:
        """The values at the vertices of `surface`.

        IntensityRatio is the method's ratio, NaN where there is no wall. Enhanced, Counted (in the burden),
        Fibrosis (both), Dense and Excluded are 0 or 1. Part is 0 or 1 + the index in `cuts`; Region is 0 or 1 + the
        index in `REGIONS`. With a baseline, Change is 0 for healthy, 1 for old, 2 for new and 3 for lost fibrosis.
        """
        return self.stored.vertex_arrays(self.state().map)

    def segments(self) -> dict[str, Volume]:
        """Return the masks by name, in world coordinates."""
        to_world = world_matrix(self.segmentation)
        return {name: moved(mask, to_world) for name, mask in segments_of(self.state().map).items()}

    def noise_floor_percent(self, state: State) -> float:
        if state.threshold is None:
            return float(self.data["noise_floor_percent"])
        return float(percent_above(state.measurement.sham_ratio, np.array([state.threshold]))[0])

    def cuts_adjusted(self) -> bool:
        """Whether the user gave the cuts, or has changed or confirmed them."""
        to_world, data = world_matrix(self.segmentation), self.data
        found = [cut.transformed(to_world) for cut in cuts_from_data(data["found_cuts"])]
        return not same_cuts(self.cuts, found) or data.get("found_doubts", 0) > len(self.anatomy.verdict.doubted)

    @property
    def names_trusted(self) -> bool:
        # In format 1, moving a cut was the way to confirm them.
        return self.anatomy.verdict.sure or ("certain" in self.data["anatomy"] and self.cuts_adjusted())

    def regional_burden(self, state: State) -> dict[str, dict[str, float | None]]:
        """Empty without a burden, or where the cuts' names, which orient the regions, are missing or in doubt."""
        return state.map.regional_burden() if state.is_clipped and self.names_trusted else {}

    def curve(self, state: State | None = None) -> dict[str, FloatArray]:
        """Return the columns of the burden against the threshold, with the noise floor at each."""
        return (state or self.state()).curve()

    @property
    def _threshold_doubt(self) -> float | None:
        return None if (noise := self.data.get("noise")) is None else threshold_doubt(noise)

    def burden_by_threshold(self) -> dict[str, FloatArray]:
        """Return the columns of the corrected burden and its range at each threshold. Empty if it has neither."""
        state = self.state()
        has_both = state.threshold and state.is_clipped and state.map.counted.any()
        return burden_by_threshold(state, self._threshold_doubt) if has_both else {}

    def summary(self, state: State | None = None) -> Summary:
        state, data, settings = state or self.state(), self.data, self.settings
        whole = burden_figures(state, self._threshold_doubt)
        figures: Summary = {("" if state.is_clipped else "unclipped_") + key: value for key, value in whole.items()}
        figures |= {
            "method": settings.method,
            "burden_measure": "area" if state.map.by_area else "volume",
            "threshold": self.threshold,
            "threshold_raised": bool(data.get("threshold_raised")) and settings.threshold is None,
            "blood_noise": data.get("noise"),
            "noise_floor_percent": self.noise_floor_percent(state),
            "cavity_volume_ml": data["cavity_volume_ml"],
            "clipping": data["clipping"] + ", adjusted" * (bool(data["found_cuts"]) and self.cuts_adjusted()),
            "clipped_parts": "" if data["wall_given"] else ", ".join(cut.name for cut in state.map.used_cuts),
            "corrected_by_hand": state.corrected,
        }
        if settings.method == "projection":
            figures["projection"] = settings.projection
        if state.map.cuts:
            figures |= self.anatomy.verdict.summary()
        if state.is_clipped and whole["burden_percent"] is not None:
            figures |= stage_figures(whole)
            figures["sphericity_percent"] = body_sphericity(state) if self.anatomy.valve else None
            for region, part in self.regional_burden(state).items():
                stem = region.replace(" ", "_")
                figures |= {f"{stem}_{key}": part[key] for key in ("burden_percent", "area_burden_percent")}
        if self.stored.baseline is not None:
            figures |= change_figures(state.map, self.stored.baseline) | data["baseline"]
        return figures | data["alignment"]

    def cautions(self, state: State | None = None) -> list[str]:
        state = state or self.state()
        anatomy = self.anatomy
        of_anatomy = [] if self.wall_given else [*self.cut_cautions(), *anatomy.notes * (not self.cuts_adjusted())]
        found = case_cautions(
            state,
            self.data,
            self.settings,
            of_anatomy=of_anatomy,
            has_regions=bool(self.regional_burden(state)),
            noise_floor_percent=self.noise_floor_percent(state),
        )
        return [*super().cautions(), *found]
