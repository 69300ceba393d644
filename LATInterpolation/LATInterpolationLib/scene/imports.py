"""Mapping exports and point files, as nodes."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import slicer

from CardiacEPCore.arrays import AnyArray, FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry import polydata
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.io.surfaces import SURFACE_SUFFIXES, read_surface
from CardiacEPCore.progress import Progress
from CardiacEPCore.scene import reading
from CardiacEPCore.scene.display import colour_by, paint
from CardiacEPCore.scene.host import Node, Scene, make_scene
from CardiacEPCore.scene.loading import add_node, read_markups
from CardiacEPCore.scene.logic import BaseLogic
from CardiacEPCore.scene.result import Result
from CardiacEPCore.scene.writing import set_model, set_points
from CardiacEPCore.summary import Summary
from LATInterpolationLib.activation.points import Points
from LATInterpolationLib.io import AblationTags, ExportedMap, Study, read_points
from LATInterpolationLib.scene import nodes, signals
from LATInterpolationLib.scene.scales import first_present, map_scale
from LATInterpolationLib.settings import Settings

EXPORT, TAGS = "lat.export", "lat.tags"
FURTHEST_TAGS_MM = 10.0
UNPLACED = "CardiacEP.UnplacedPoints"
MODEL, CLOSED_CURVE = "vtkMRMLModelNode", "vtkMRMLMarkupsClosedCurveNode"


class ImportedMap(Result):
    """A map as the mapping system exported it."""

    @property
    def model(self) -> Node:
        return self.output("surface")

    @property
    def points(self) -> Node | None:
        return self.outputs().get("points")


class ImportedTags(Result):
    """Ablation tags: a point-cloud model with an array for each column of `AblationTags`."""

    LIVE_INPUTS = ("surface",)
    """That input says only which surface a table of tags came with."""

    @property
    def model(self) -> Node:
        return self.output("tags")

    @property
    def tags(self) -> AblationTags:
        """In world coordinates."""
        columns = reading.arrays_from_model(self.model)
        return AblationTags(reading.points_from_model(self.model), **columns, notes=tuple(self.notes))

    @property
    def notes(self) -> list[str]:
        """What the reader left out."""
        return self.data.get("notes", [])

    def lie_on(self, surface: Surface) -> bool:
        return bool(np.median(surface.nearest_vertices(self.tags.positions)[1]) < FURTHEST_TAGS_MM)

    def summary(self) -> Summary:
        return {"ablation_tags": len(self.tags)}


def digest(*arrays: AnyArray) -> str:
    return hashlib.blake2b(b"".join(array.tobytes() for array in arrays), digest_size=12).hexdigest()


def add_map(
    logic: BaseLogic, study: Study, exported: ExportedMap, notes: Sequence[str], electrograms: bool, progress: Progress
) -> ImportedMap:
    """Importing the same map again refreshes its nodes."""
    points, name = nodes.points_from_export(exported.points), exported.name
    recorded, unread = None, list[str]()
    if electrograms and exported.electrogram is not None:
        recorded, unread = signals.collect(exported.electrogram, points.window_ms, progress)
    # Two maps of one procedure can share their name, their anatomy and even their points' places.
    values = points.positions, points.measurements, *exported.values.values()
    key = digest(np.array(name), exported.surface.vertices, *values)
    with logic.recording(EXPORT, f"{study.system} {name}", {}, key=key) as run:
        model = set_model(run.node("surface", MODEL, name), exported.surface, exported.values)
        nodes.set_frame(model, study.file_to_ras, study.frame_known)
        if array := first_present(exported.values):
            colour_by(model, array, map_scale(exported.values, array, Settings()))
        if len(points):
            cloud = run.node("points", MODEL, f"{name} points")
            fill_points(cloud, points, exported.points.unplaced, [*exported.points.notes, *unread])
            if recorded is not None:
                signals.attach(cloud, run.node("signals", signals.TEXT, f"{name} electrograms"), recorded)
        run.data |= {"system": study.system, "map": name, "points": len(points), "notes": list(notes)}
    return ImportedMap(run.result.record)


def add_tags(logic: BaseLogic, tags: AblationTags, name: str, surface: Node | None = None) -> ImportedTags:
    if not len(tags):
        raise InputError(f"{name} holds no ablation tag with a position. Choose another file.")
    mesh = polydata.make_mesh(tags.positions, None, tags.columns())
    with logic.recording(TAGS, name, {"surface": surface}, key=digest(tags.positions)) as run:
        paint(set_model(run.node("tags", MODEL, name), mesh), "#8b0000", size=12)
        run.data["notes"] = list(tags.notes)
    return ImportedTags(run.result.record)


def fill_points(model: Node, points: Points, unplaced: int = 0, notes: Sequence[str] = ()) -> Node:
    paint(nodes.set_cloud(model, points), "#202020", size=4)
    model.SetAttribute(UNPLACED, str(unplaced))
    nodes.set_notes(model, notes)
    return model


def read_point_file(path: Path, file_to_ras: FloatArray) -> tuple[Points, int, Sequence[str]]:
    """Read a table, `_car.txt`, markups or point cloud. Also return how many rows have no position, and notes."""
    suffix, unplaced = path.suffix.lower(), 0
    if suffix in SURFACE_SUFFIXES:
        cloud = read_surface(path, need_faces=False)
        points, notes = nodes.points_from_arrays(cloud.surface.vertices, cloud.arrays, path.name)
    elif suffix == ".json":
        scratch = make_scene()
        points, notes = nodes.points_from_markups(_markups_node(path, scratch), path.name), []
    else:
        read = read_points(path, file_to_ras)
        points, unplaced, notes = nodes.points_from_export(read), read.unplaced, list(read.notes)
    if not len(points):
        raise InputError(f"{path.name} has no valid points: none has a position. Export the points again.")
    return points, unplaced, notes


def add_curve(scene: Scene, path: Path) -> Node:
    scratch = make_scene()
    markups = _markups_node(path, scratch)
    if not markups.IsA(CLOSED_CURVE):
        raise InputError(f"{path.name} holds no closed curve. Draw one on the map, and save it as .mrk.json.")
    return set_points(add_node(scene, CLOSED_CURVE, "Region"), reading.points_from_markups(markups)[0])


def _markups_node(path: Path, scratch: Scene) -> Node:
    read_markups(path)
    # Slicer's reader keeps descriptions and measurements. It runs in a scene of its own, as it also keeps the path.
    markups = scratch.AddNode(slicer.vtkMRMLMarkupsJsonStorageNode()).AddNewMarkupsNodeFromFile(str(path))
    if markups is None:
        raise InputError(f"{path.name} is not a Slicer markups file. Save the points again as .mrk.json.")
    return markups
