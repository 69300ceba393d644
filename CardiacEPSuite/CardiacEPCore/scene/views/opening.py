"""What the desktop's views need when a scene is opened or closed. Imported at start-up."""

from collections.abc import Callable

from CardiacEPCore.scene.host import COLOURS, Scene, nodes_of
from CardiacEPCore.scene.views.layouts import leave_own_layout, register_layouts, take_wanted_layout


def _renew_legends(scene: Scene) -> None:
    """Put a copy in the place of each of the suite's legends.

    A view learns of a legend only as it is added. In a scene that is being read, that is before its colours are
    known, and before the second to fourth view exist.
    """
    for legend in nodes_of(scene, "vtkMRMLColorLegendDisplayNode"):
        shape, display = legend.GetDisplayableNode(), legend.GetPrimaryDisplayNode()
        if shape and display and display.GetNodeReference(COLOURS):
            copy = type(legend)()
            copy.Copy(legend)
            for index in range(legend.GetNumberOfViewNodeIDs()):
                copy.AddViewNodeID(legend.GetNthViewNodeID(index))
            shape.AddAndObserveDisplayNodeID(scene.AddNode(copy).GetID())
            scene.RemoveNode(legend)
            copy.Modified()


def _opened(scene: Scene) -> None:
    take_wanted_layout(scene)
    _renew_legends(scene)
    # A view keeps the depth range of the last scene, which may leave out all of this one.
    for camera in nodes_of(scene, "vtkMRMLCameraNode"):
        camera.ResetClippingRange()


def follow_scene(scene: Scene) -> None:
    """Call once, when the application has started."""
    due: list[Callable[[Scene], None]] = []

    def settled(*_: object) -> None:
        while due:
            due.pop(0)(scene)

    register_layouts(scene)
    # A scene named on the command line may be open already.
    _opened(scene)
    scene.AddObserver(scene.EndCloseEvent, lambda *_: due.append(leave_own_layout))
    scene.AddObserver(scene.StartImportEvent, lambda *_: due.clear())
    scene.AddObserver(scene.EndImportEvent, lambda *_: due.append(_opened))
    # The low priority puts this after the layout manager, which restores the layout and makes its views.
    scene.AddObserver(scene.EndBatchProcessEvent, settled, -50.0)
