"""Files into nodes. They pass through arrays, so no header and no path enters the scene."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import Frame, convert
from CardiacEPCore.io.limits import MAX_TABLE_BYTES, check_file
from CardiacEPCore.io.surfaces import read_surface
from CardiacEPCore.io.volumes import is_volume_file, read_volume
from CardiacEPCore.scene.host import Node, Scene
from CardiacEPCore.scene.writing import set_model, set_points, set_volume

LOADED = "CardiacEP.Loaded"
"""Marks the nodes that the suite added, which a workspace may hide."""
_FRAME = "CardiacEP.FileFrame"
_MOST_MASK_VALUES, _SAMPLED_VOXELS = 32, 200_000


def add_node(scene: Scene, class_name: str, name: str) -> Node:
    node = scene.AddNewNodeByClass(class_name, scene.GenerateUniqueName(name))
    node.SetAttribute(LOADED, "1")
    return node


def holds_labels(node: Node) -> bool:
    """Whether a node is a label map or a mask. Slicer loads one as a plain volume, unless its file's name says so."""
    if node.IsA("vtkMRMLLabelMapVolumeNode"):
        return True
    image = node.GetImageData() if node.GetClassName() == "vtkMRMLScalarVolumeNode" else None
    return image is not None and image.GetNumberOfPoints() > 0 and _has_few_values(image)


@cached(LRUCache(32), key=lambda image: image.GetMTime())
def _has_few_values(image: Any) -> bool:
    values = np.asarray(image.GetPointData().GetScalars())
    sampled = np.unique(values[:: len(values) // _SAMPLED_VOXELS + 1])
    return len(sampled) <= _MOST_MASK_VALUES and sampled[0] == 0 and not (sampled % 1).any()


def label_values(node: Node) -> list[int]:
    """Return the values in a label map, but for the background."""
    return list(_labels(node.GetImageData()))


@cached(LRUCache(8), key=lambda image: image.GetMTime())
def _labels(image: Any) -> list[int]:
    values = np.asarray(image.GetPointData().GetScalars())
    return np.unique(values[values > 0]).astype(int).tolist()


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz").removesuffix(".json")).stem


def load_model(scene: Scene, path: Path) -> Node:
    read = read_surface(path)
    node = set_model(add_node(scene, "vtkMRMLModelNode", _stem(path)), read.surface, read.arrays)
    node.SetAttribute(_FRAME, read.frame)
    return node


def file_frame(node: Node) -> Frame:
    """Return the frame of the file that a node came from; outputs and companion tables are in it too."""
    return "RAS" if node.GetAttribute(_FRAME) == "RAS" else "LPS"


def load_volume(scene: Scene, path: Path, *, labels: bool = False) -> Node:
    volume = read_volume(path)
    class_name = "vtkMRMLLabelMapVolumeNode" if labels else "vtkMRMLScalarVolumeNode"
    return set_volume(add_node(scene, class_name, _stem(path)), volume)


def load_shape(scene: Scene, path: Path) -> Node:
    """Load a label map or a model, whichever the file is."""
    return load_volume(scene, path, labels=True) if is_volume_file(path) else load_model(scene, path)


def read_markups(path: Path) -> tuple[FloatArray, list[str]]:
    """Return the placed points of a `.mrk.json` file in RAS, and their labels."""
    check_file(path, MAX_TABLE_BYTES)
    points, labels = [], []
    try:
        for markup in json.loads(path.read_bytes())["markups"]:
            for point in markup["controlPoints"]:
                if point.get("positionStatus", "defined") == "defined":
                    position = np.array(point["position"], float).reshape(3)
                    points.append(convert(position, markup.get("coordinateSystem", "LPS")))
                    labels.append(str(point.get("label", "")))
        if not np.isfinite(points).all():
            raise ValueError("a position is not a number")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path.name} is not a Slicer markups file. Save the points again as .mrk.json.") from error
    return np.reshape(points, (-1, 3)), labels


def load_markups(scene: Scene, path: Path) -> Node:
    points, labels = read_markups(path)
    return set_points(add_node(scene, "vtkMRMLMarkupsFiducialNode", _stem(path)), points, labels)
