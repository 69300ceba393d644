"""A measurement in a text node: what the method saw, which no segment holds."""

from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache

from CardiacEPCore.arrays import AnyArray, FloatArray
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.progress import in_worker
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.reading import arrays_from_text
from CardiacEPCore.scene.writing import set_arrays
from FibrosisSegmentationLib.scar.burden import WallMap
from FibrosisSegmentationLib.scar.change import change_classes
from FibrosisSegmentationLib.scar.detection import Measurement, Reading
from FibrosisSegmentationLib.wall.voxels import Wall

_READING_TYPES = {"vertex": np.int32, "ratio": np.float32, "fibrotic": bool}


@dataclass(frozen=True, eq=False)
class Stored:
    measurement: Measurement
    baseline: FloatArray | None = None
    """Per vertex, the fibrosis of an earlier scan."""

    @in_worker
    def vertex_arrays(self, found: WallMap) -> dict[str, AnyArray]:
        change = {} if self.baseline is None else {"Change": change_classes(found, self.baseline)}
        return found.vertex_arrays | change


# A cached wall keeps its search trees, which makes moving a cut quick.
_recent: LRUCache[int, Stored] = LRUCache(4)


def write_stored(node: Node, stored: Stored) -> None:
    measured, wall = stored.measurement, stored.measurement.wall
    arrays: dict[str, AnyArray | None] = {
        "mask": np.packbits(wall.mask.array),
        "shape": np.array(wall.mask.array.shape),
        "ijk_to_ras": wall.mask.ijk_to_ras,
        "vertices": wall.surface.vertices,
        "faces": wall.surface.faces.astype(np.int32),
        "thickness_mm": np.array(wall.thickness_mm),
        "limits_mm": wall.limits_mm,
        "ratio": measured.ratio,
        "detected": measured.detected,
        "excluded": measured.excluded,
        "sham_ratio": measured.sham_ratio,
        "by_area": np.array(measured.by_area),
        "baseline": stored.baseline,
    }
    for number, reading in enumerate(measured.readings):
        arrays |= {f"{name}_{number}": getattr(reading, name).astype(kind) for name, kind in _READING_TYPES.items()}
    set_arrays(node, {name: values for name, values in arrays.items() if values is not None})
    _recent[hash(node.GetText())] = stored


def read_stored(node: Node) -> Stored:
    """Format 1 has neither exclusions nor readings."""
    if (key := hash(node.GetText())) not in _recent:
        arrays = arrays_from_text(node)
        mask = np.unpackbits(arrays["mask"], count=arrays["shape"].prod()).reshape(arrays["shape"]).view(bool)
        surface = Surface(arrays["vertices"], arrays["faces"].astype(int))
        wall = Wall(Volume(mask, arrays["ijk_to_ras"]), surface, float(arrays["thickness_mm"]), arrays.get("limits_mm"))
        count = sum(name.startswith("vertex_") for name in arrays)
        measured = Measurement(
            wall,
            arrays["ratio"],
            arrays["detected"],
            arrays.get("excluded", np.zeros_like(arrays["detected"])),
            arrays["sham_ratio"],
            tuple(Reading(*(arrays[f"{name}_{number}"] for name in _READING_TYPES)) for number in range(count)),
            bool(arrays.get("by_area", False)),
        )
        _recent[key] = Stored(measured, arrays.get("baseline"))
    return _recent[key]
