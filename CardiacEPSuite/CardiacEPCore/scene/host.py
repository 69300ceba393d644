"""The scene: Slicer's own on the desktop, or one made here on slicer-core. Imported at start-up."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import slicer

from CardiacEPCore.errors import InputError
from CardiacEPCore.io.limits import check_file
from CardiacEPCore.runtime.scratch import scratch

Node = Any
Scene = Any

COLOURS = "CardiacEP.colours"
"""The role of a display node's own colour table."""
_SPARE_BYTES = 1_000_000
_LOGICS = ("Models", "Markups", "Volumes", "SegmentationsModule", "Sequences", "Tables", "Plots")


def make_scene() -> Scene:
    """Return a new empty scene that knows every kind of node the suite uses."""
    scene, application = slicer.vtkMRMLScene(), slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)
    logics = {name: getattr(slicer, f"vtkSlicer{name}Logic")() for name in _LOGICS}
    for name, logic in logics.items():
        application.SetModuleLogic(name.removesuffix("Module"), logic)
        logic.SetMRMLApplicationLogic(application)
        logic.SetMRMLScene(scene)
    scene.RegisterNodeClass(slicer.vtkMRMLColorLegendDisplayNode())
    for name in ("Grey", "Labels"):
        # Volumes refer to these two of Slicer's built-in colour tables.
        colours = slicer.vtkMRMLColorTableNode()
        getattr(colours, f"SetTypeTo{name}")()
        colours.SetSingletonTag(name)
        colours.SaveWithSceneOff()
        scene.AddNode(colours)
    # Slicer reads no bundle without a cache folder.
    folder, cache, manager = tempfile.TemporaryDirectory(), slicer.vtkCacheManager(), slicer.vtkDataIOManager()
    cache.SetRemoteCacheDirectory(folder.name)
    manager.SetCacheManager(cache)
    scene.SetCacheManager(cache)
    scene.SetDataIOManager(manager)
    scene.kept_alive = (application, logics, folder)
    return scene


def default_scene() -> Scene:
    """Return `slicer.mrmlScene`, making it first outside the desktop application."""
    if getattr(slicer, "mrmlScene", None) is None:
        slicer.mrmlScene = make_scene()
    return slicer.mrmlScene


def desktop_launcher() -> str | None:
    """Return the program that starts another desktop Slicer, or None outside the desktop application."""
    app = getattr(slicer, "app", None)
    # On macOS, Slicer has no launcher and is started directly.
    return (app and (app.launcherExecutableFilePath or app.applicationFilePath())) or None


def views_paused() -> AbstractContextManager[None]:
    """Have the desktop's views wait. Slicer would draw them all again for nearly every change to a node."""
    return slicer.util.RenderBlocker() if getattr(slicer, "app", None) else nullcontext()


@contextmanager
def _unpacking_in(scene: Scene, parent: Path) -> Iterator[None]:
    """Slicer packs and unpacks a bundle, scans and all, in the scene's cache folder."""
    cache = scene.GetCacheManager()
    usual = cache.GetRemoteCacheDirectory()
    with scratch(parent.absolute(), private=True) as folder:
        cache.SetRemoteCacheDirectory(str(folder))
        try:
            yield
        finally:
            cache.SetRemoteCacheDirectory(usual)


def save_scene(scene: Scene, path: Path) -> None:
    """Write a `.mrb` bundle."""
    for node in nodes_of(scene, "vtkMRMLVolumeNode"):
        node.AddDefaultStorageNode()
        # A label map packs quickly to almost nothing. A noisy scan would take longer than its analysis.
        node.GetStorageNode().SetUseCompression(node.IsA("vtkMRMLLabelMapVolumeNode"))
        node.GetStorageNode().SetCompressionParameter("gzip_fastest")
    with _unpacking_in(scene, path.parent):
        if not scene.WriteToMRB(str(path.absolute())):
            raise OSError(f"Could not write {path.name}. Is the disk full?")


def load_scene(path: Path, scene: Scene | None = None, unpack_in: Path | None = None) -> Scene:
    """Read a `.mrb` bundle into a new scene, or in place of what a given scene holds.

    It is unpacked for a moment in a hidden folder within `unpack_in`, or else within the temporary folder.
    """
    check_file(path)
    scene = make_scene() if scene is None else scene
    parent = unpack_in or Path(tempfile.gettempdir())
    damaged = InputError(f"{path.name} is damaged or is not a Slicer bundle. Save the scene again.")
    try:
        with zipfile.ZipFile(path) as bundle:
            size = sum(member.file_size for member in bundle.infolist())
    except zipfile.BadZipFile:
        raise damaged from None
    # Slicer would not tell a full disk from a damaged file.
    if shutil.disk_usage(parent).free < size + _SPARE_BYTES:
        raise OSError(f"There is no room in {parent.name} to unpack {path.name}, which takes {size / 1e6:.0f} MB.")
    with _unpacking_in(scene, parent):
        # Slicer changes the working folder before it opens the file.
        if not scene.ReadFromMRB(str(path.absolute()), True):
            raise damaged
    return scene


def remove_node(node: Node) -> None:
    """Remove a node with the display, colour and storage nodes that serve it alone."""
    scene = node.GetScene()
    if scene is None:
        return
    roles = ("display", "storage", COLOURS, "CardiacEP.parts")
    helpers = [node.GetNthNodeReference(r, i) for r in roles for i in range(node.GetNumberOfNodeReferences(r))]
    # The desktop does this by itself. Elsewhere the item would outlive its node.
    hierarchy = scene.GetSubjectHierarchyNode()
    if item := hierarchy.GetItemByDataNode(node):
        hierarchy.RemoveItem(item, False, False)
    scene.RemoveNode(node)
    for helper in filter(None, helpers):
        remove_node(helper)


def nodes_of(scene: Scene, class_name: str = "vtkMRMLNode") -> list[Node]:
    """Return the scene's nodes of a class, oldest first."""
    return [node for node in scene.GetNodes() if node.IsA(class_name)]
