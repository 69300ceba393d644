"""What a result's inputs held when it was made, in a form that survives saving, and whether they still do."""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from CardiacEPCore.arrays import AnyArray, FloatArray
from CardiacEPCore.geometry.frames import apply_matrix
from CardiacEPCore.geometry.volume import image_array
from CardiacEPCore.progress import in_worker
from CardiacEPCore.scene import reading
from CardiacEPCore.scene.fingerprint import fingerprint
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.masks import segment_mask

State = dict[str, Any]
"""A `digest` of what saving keeps exactly, and the `places` and column `sums` that it rounds."""

_SAME_MM = 0.02
# Tables are saved with six digits, and the rounding errors of a sum add up at random.
_SAME_SHARE = 3e-5


def _digest(*parts: AnyArray | str) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for part in parts:
        digest.update(part.encode() + b"\0" if isinstance(part, str) else np.ascontiguousarray(part).data)
    return digest.hexdigest()


def _corners(low: Sequence[float], high: Sequence[float]) -> FloatArray:
    return np.array(list(product(*zip(low, high, strict=True))), float)


@cached(LRUCache(16), key=lambda image: image.GetMTime())
def _voxels(image: Any) -> str:
    return in_worker(_digest)(image_array(image))


def _volume(node: Node) -> tuple[str, FloatArray]:
    image, ijk_to_ras = node.GetImageData(), vtkMatrix4x4()
    node.GetIJKToRASMatrix(ijk_to_ras)
    return _voxels(image), apply_matrix(reading.matrix_array(ijk_to_ras), _corners((0, 0, 0), image.GetDimensions()))


def _segmentation(node: Node) -> tuple[str, FloatArray]:
    """Saving changes a segment's extent and its layer, but not its voxels. An empty segment counts as none."""
    voxels = []
    places: list[FloatArray] = [np.zeros((0, 3))]
    to_local = np.linalg.inv(reading.world_matrix(node))
    for segment in node.GetSegmentation().GetSegmentIDs():
        mask = segment_mask(node, segment)
        if mask.array.any():
            box = mask.box()
            voxels.append(np.packbits(mask.array[box]))
            corners = _corners([span.start for span in box[::-1]], [span.stop for span in box[::-1]])
            places.append(apply_matrix(to_local @ mask.ijk_to_ras, corners))
    return _digest(*voxels), np.concatenate(places)


def _markups(node: Node) -> tuple[str, FloatArray]:
    placed = reading.placed_indices(node)
    # A point's time or voltage may stand in its label, its description or a measurement.
    texts = [text for i in placed for text in (node.GetNthControlPointLabel(i), node.GetNthControlPointDescription(i))]
    measurements = map(node.GetNthMeasurement, range(node.GetNumberOfMeasurements()))
    given = [m.GetControlPointValues() for m in measurements if m.IsA("vtkMRMLStaticMeasurement")]
    values = [np.asarray(array, np.float32) for array in given if array is not None]
    return _digest(*texts, *values), np.reshape([tuple(node.GetNthControlPointPosition(i)) for i in placed], (-1, 3))


def _model(node: Node) -> tuple[str, FloatArray]:
    """Labels and measurements may be given per face, too."""
    mesh = node.GetMesh()
    arrays = filter(None, map(mesh.GetCellData().GetArray, range(mesh.GetCellData().GetNumberOfArrays())))
    by_name = {array.GetName() or "": array for array in arrays if array.GetNumberOfComponents() == 1}
    own = sorted(name for name in by_name if name and not name.startswith(reading.DISPLAY_PREFIXES))
    faces = "".join(_digest(np.asarray(by_name[name], np.float32)) for name in own)
    bounds = mesh.GetBounds()
    return f"{fingerprint(node)} {mesh.GetNumberOfCells()}{faces}", _corners(bounds[::2], bounds[1::2])


def _table(node: Node) -> State:
    table, exact, sums = node.GetTable(), list[AnyArray | str](), []
    weights = np.random.RandomState(0).choice([-2.0, -1.5, -1, 1, 1.5, 2], table.GetNumberOfRows())
    for column in map(table.GetColumn, range(table.GetNumberOfColumns())):
        exact.append(column.GetName() or "")
        if column.IsA("vtkDoubleArray") or column.IsA("vtkFloatArray"):
            values = np.asarray(column, float).reshape(len(weights), -1)
            exact.append(known := np.isfinite(values))
            values = np.where(known, values, 0)
            sums.append([float((weights @ values).sum()), float(np.linalg.norm(values))])
        else:
            exact.append("\t".join(str(column.GetValue(i)) for i in range(column.GetNumberOfValues())))
    return {"digest": _digest(*exact), "sums": sums}


def state_of(node: Node, attributes: Sequence[str] = ()) -> State:
    """Return a node's state, with its places in world coordinates. `attributes` name those of its own that count."""
    state: State = {"digest": "", "places": [], "sums": []}
    places: FloatArray = np.zeros((0, 3))
    if node.IsA("vtkMRMLScalarVolumeNode") and node.GetImageData() is not None:
        state["digest"], places = _volume(node)
    elif node.IsA("vtkMRMLSegmentationNode"):
        state["digest"], places = _segmentation(node)
    elif node.IsA("vtkMRMLMarkupsNode"):
        state["digest"], places = _markups(node)
    elif node.IsA("vtkMRMLModelNode") and (mesh := node.GetMesh()) is not None and mesh.GetNumberOfPoints():
        state["digest"], places = _model(node)
    elif node.IsA("vtkMRMLTableNode"):
        state |= _table(node)
    elif node.IsA("vtkMRMLTextNode"):
        state["digest"] = _digest(node.GetText() or "")
    if len(places):
        state["places"] = reading.to_world(node, places).round(3).tolist()
    return state | {"attributes": {name: _digest(node.GetAttribute(name) or "") for name in attributes}}


def same_content(then: State, now: State) -> bool:
    """Whether the two are the same, wherever they lie."""
    return (then["digest"], then["attributes"]) == (now["digest"], now["attributes"]) and all(
        abs(old - new) <= _SAME_SHARE * size for (old, size), (new, _) in zip(then["sums"], now["sums"], strict=True)
    )


def _moved_as_one(then: FloatArray, now: FloatArray) -> bool:
    then, now = then - then.mean(axis=0), now - now.mean(axis=0)
    left, _, right = np.linalg.svd(then.T @ now)
    left[:, -1] *= np.linalg.det(left @ right)
    return bool(np.abs(then @ left @ right - now).max() <= _SAME_MM)


def changed_roles(then: Mapping[str, State], nodes: Mapping[str, Node], pose_matters: bool) -> list[str]:
    """Return the inputs that were edited, or moved against the others. One that was deleted has not changed."""
    now = {role: state_of(nodes[role], list(then[role]["attributes"])) for role in then if role in nodes}
    if edited := [role for role in now if not same_content(then[role], now[role])]:
        return edited
    places = {role: (np.array(then[role]["places"]), np.array(now[role]["places"])) for role in now}
    places = {role: pair for role, pair in places.items() if len(pair[0])}
    moved = [role for role, (old, new) in places.items() if np.abs(old - new).max() > _SAME_MM]
    if moved and not pose_matters and _moved_as_one(*map(np.concatenate, zip(*places.values(), strict=True))):
        return []
    return moved
