"""The gaps in the lines round the veins. They are stored, and found anew only if what they rest on has changed."""

from dataclasses import asdict, replace
from typing import Any

import joblib
import numpy as np
from cachetools import LRUCache, cached

from CardiacEPCore.anatomy import VEINS, Anatomy
from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.geometry import polydata
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import Progress, in_worker, silent
from CardiacEPCore.scene.clipped import cuts_to_data
from CardiacEPCore.scene.reading import arrays_from_model, table_from_node
from CardiacEPCore.summary import Summary, plain
from CardiacEPSuiteLib.gaps import Encirclement, Gap, LesionSet, scar_lesion_set, tag_lesion_set
from CardiacEPSuiteLib.gaps.search import adequate_tags
from CardiacEPSuiteLib.joint.surface import ENHANCED, FIBROSIS, REGION, Atrium, Joint
from CardiacEPSuiteLib.scene.registration_result import signature
from CardiacEPSuiteLib.scene.results import JointResult, SuiteResult
from CardiacEPSuiteLib.settings import Settings
from LATInterpolationLib import ImportedTags

GAPS = "suite.gaps"
# Saving a scene rounds its coordinates.
_SAME = 0.02


def tag_positions(tags: ImportedTags, settings: Settings) -> FloatArray:
    read = tags.tags
    return read.positions[adequate_tags(read.index, read.force_g, settings.min_index, settings.min_force_g)]


def _evidence(joint: Joint, tags: ImportedTags | None, settings: Settings) -> tuple[Atrium, FloatArray]:
    """Tags are measured on the map that they came with: moving them onto the image would change their distances."""
    atrium = joint.mapped if tags else joint.imaged
    assert atrium is not None
    return atrium, tag_positions(tags, settings) if tags else atrium.values[ENHANCED]


def _names(anatomy: Anatomy) -> list[str]:
    return [anatomy.verdict.status, *sorted(anatomy.verdict.doubted), *(cut.name for cut in anatomy.cuts)]


def _exact_key(surface: Surface, anatomy: Anatomy, lesions: FloatArray, radius_mm: float | None, _: Progress) -> Any:
    return joblib.hash((surface.vertices, cuts_to_data(anatomy.cuts), _names(anatomy), lesions, radius_mm))


@cached(LRUCache(5), key=_exact_key)
@in_worker
def _search(
    surface: Surface, anatomy: Anatomy, lesions: FloatArray, radius_mm: float | None, progress: Progress
) -> LesionSet:
    if radius_mm is None:
        return scar_lesion_set(surface, anatomy, lesions, progress=progress)
    return tag_lesion_set(surface, anatomy, lesions, radius_mm, progress)


def find_lesions(joint: Joint, tags: ImportedTags | None, settings: Settings, progress: Progress = silent) -> LesionSet:
    """Return the lesions of these tags, or without any of the scan's scar, on the joint surface."""
    atrium, lesions = _evidence(joint, tags, settings)
    found = _search(atrium.surface, atrium.anatomy, lesions, settings.lesion_radius_mm if tags else None, progress)
    return replace(found, rings=tuple(ring.moved(joint.carry) for ring in found.rings)) if tags else found


def _state(joint: Joint, tags: ImportedTags | None, settings: Settings) -> dict[str, list[Any]]:
    """Return all that the gaps rest on, in a few words and numbers."""
    atrium, lesions = _evidence(joint, tags, settings)
    places = signature(atrium.surface)
    numbers: list[Any] = [places, joint.carry(places), *(row[1:] for row in cuts_to_data(atrium.anatomy.cuts))]
    numbers += [lesions] if tags else [[np.nansum(lesions), np.nansum(lesions * np.sin(np.arange(len(lesions))))]]
    return {"names": _names(atrium.anatomy), "numbers": np.concatenate(numbers, axis=None).tolist()}


def to_data(found: LesionSet, joint: Joint, tags: ImportedTags | None, settings: Settings) -> dict[str, Any]:
    return {"from_tags": tags is not None, "lesions": plain(asdict(found)), "state": _state(joint, tags, settings)}


class GapsResult(SuiteResult):
    """The lines round the veins: from ablation tags on a map, or without tags from the scar of a scan."""

    @property
    def source(self) -> JointResult:
        return JointResult(self.input("joint"))

    @property
    def tags(self) -> ImportedTags | None:
        return self._source("tags", ImportedTags)

    @property
    def from_tags(self) -> bool:
        return self.data["from_tags"]

    @property
    def description(self) -> str:
        return f"Gaps from {'ablation tags' if self.from_tags else 'LGE scar'}"

    def stored_lesions(self) -> LesionSet | None:
        """Return what was found at the last Apply, which is what the views show."""
        return LesionSet.from_dict(stored) if (stored := self.data.get("lesions")) else None

    def lesions(self, joint: Joint | None = None) -> LesionSet:
        """Return the rings and the ablated area as the sources are now, in the frame of the joint surface."""
        joint, tags, settings = joint or self.source.joint(), self.tags, self.settings
        stored = self.stored_lesions()
        if stored and self._is_current(joint):
            return stored
        return find_lesions(joint, tags, settings)

    def reusable(self, joint: Joint, settings: Settings) -> LesionSet | None:
        """Return the stored lesions if a search with these settings would find them again."""
        same = "state" in self.data and self.settings == settings and self._is_current(joint)
        return self.stored_lesions() if same else None

    def _is_current(self, joint: Joint) -> bool:
        then = self.data.get("state")
        if then is None:
            return self._shown_as_it_is(joint)
        now = _state(joint, self.tags, self.settings)
        same_size = then["names"] == now["names"] and len(then["numbers"]) == len(now["numbers"])
        return same_size and np.allclose(then["numbers"], now["numbers"], rtol=0, atol=_SAME)

    def rings(self, joint: Joint | None = None) -> tuple[Encirclement, ...]:
        return self.lesions(joint).rings

    def summary(self, joint: Joint | None = None) -> Summary:
        return self.lesions(joint).summary()

    def cautions(self, joint: Joint | None = None) -> list[str]:
        unassessed = (
            f"Not assessable round the {ring.name}. {ring.reason}" for ring in self.rings(joint) if ring.reason
        )
        return [*super().cautions(), *unassessed, *(self.tags.notes if self.tags else ())]

    def _migrate(self, data: dict[str, Any]) -> dict[str, Any]:
        """Format 1 kept the gaps only as a table, and as lines in the same order."""
        outputs = self.outputs()
        if "table" not in outputs or self.edited():
            return data
        table, paths = table_from_node(outputs["table"]), _lines(outputs.get("gaps"))
        rings: dict[str, Encirclement] = {}
        columns = table.text("veins"), table.text("location"), table.numbers("length_mm").tolist(), table.text("note")
        for name, location, length_mm, note in zip(*columns, strict=True):
            side = "left" if name in ("left veins", *VEINS["left"]) else "right"
            ring = rings.setdefault(name, Encirclement(name, side, reason=note))
            if np.isfinite(length_mm):
                path = paths.pop(0) if paths else np.zeros((1, 3))
                rings[name] = replace(ring, gaps=(*ring.gaps, Gap(path[len(path) // 2], length_mm, location, path)))
        return data | {"lesions": plain(asdict(LesionSet(tuple(rings.values()))))}

    def _shown_as_it_is(self, joint: Joint) -> bool:
        """Format 1 kept no state, but its joint surface shows the cuts and the scar that its gaps were found with."""
        shown, now = arrays_from_model(self.source.model), joint.arrays
        differing = [
            np.nan_to_num(shown[n]) != np.nan_to_num(now[n]) for n in (FIBROSIS, REGION) if n in shown and n in now
        ]
        return all(each.mean() < 0.002 for each in differing)


def _lines(model: Any) -> list[FloatArray]:
    if model is None:
        return []
    mesh = model.GetPolyData()
    ends = np.asarray(mesh.GetLines().GetOffsetsArray())[1:-1]
    return np.split(polydata.points_of(mesh)[np.asarray(mesh.GetLines().GetConnectivityArray())], ends)
