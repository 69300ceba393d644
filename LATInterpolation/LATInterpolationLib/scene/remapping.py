"""Making a map in the scene anew after an edit, from the fit that made it."""

import numpy as np

from CardiacEPCore.arrays import FloatArray, IntArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import Progress
from LATInterpolationLib.activation.mapping import AS_EXPORTED, LAT, VOLTAGE_MAPPED, ElectroanatomicMap, Mapper, sd_of
from LATInterpolationLib.activation.points import Points
from LATInterpolationLib.scene.results import MapResult


class LastFit:
    """Keeps the last surface's mapper, so that an edit to the last map is quick."""

    mapper: Mapper

    def __init__(self) -> None:
        self.result: MapResult | None = None
        """The map whose fit `mapper` holds."""
        self._surface: Surface | None = None

    def mapper_for(self, surface: Surface) -> Mapper:
        """Return the surface's mapper, about to be given other points."""
        self.result = None
        known = self._surface
        if not (
            known and np.array_equal(known.vertices, surface.vertices) and np.array_equal(known.faces, surface.faces)
        ):
            self.mapper = Mapper(surface)
            self._surface = surface
        return self.mapper

    def remap(self, result: MapResult, points: Points, progress: Progress) -> ElectroanatomicMap:
        """Map these points with a result's settings. The scene is not changed."""
        hold = result == self.result
        return self.mapper_for(result.surface).map(
            points,
            result.settings,
            _exported(result),
            result.cut_out,
            others=result.others,
            hold=hold,
            progress=progress,
        )

    def recut(self, result: MapResult, cut_out: IntArray, progress: Progress) -> ElectroanatomicMap:
        """Map a result's voltages with another part cut out. The scene is not changed."""
        live, data = result == self.result, result.data
        facts = {"latest_vertex": None} | {key: value for key, value in data.items() if key != "plain_keys"}
        made = ElectroanatomicMap(result.arrays, result.status, result.offset_mm, data["earliest_vertex"], facts)
        made = self.mapper_for(result.surface).recut(
            made, result.points, result.settings, _exported(result), cut_out, result.others, progress
        )
        self.result = result if live else None
        return made


def _exported(result: MapResult) -> dict[str, FloatArray]:
    """Return the arrays that came with the surface, and not from the points."""
    data, arrays = result.data, result.arrays
    exported = {name: arrays[name] for name in VOLTAGE_MAPPED if data.get(f"{name.lower()}_points") == 0}
    exported |= {name: arrays[name] for name in result.others if sd_of(name) not in arrays}
    return exported | ({LAT: arrays[LAT]} if data["method"] == AS_EXPORTED else {})


def require_unedited(result: MapResult) -> None:
    if result.edited("map"):
        raise InputError(f"{result.title} was changed by hand, and is kept. Apply again for a map to edit.")
