"""Whose scene this is. A case's scene files all that it holds under one patient, marked with the case's recipe."""

from CardiacEPCore.errors import InputError
from CardiacEPCore.scene.hierarchy import children, file_under
from CardiacEPCore.scene.host import Node, Scene, nodes_of
from CardiacEPCore.scene.input_state import same_content, state_of
from CardiacEPCore.scene.result import PREFIX
from CardiacEPSuiteLib.scene.patient import Patient
from CardiacEPSuiteLib.scene.phases import MEASURED
from CardiacEPSuiteLib.scene.subjects import choose_subject, subjects

_RECIPE = PREFIX + "Recipe"
_RECORDED = (*MEASURED, "atrium")


def file_as_case(scene: Scene, code: str, recipe: str) -> None:
    hierarchy = scene.GetSubjectHierarchyNode()
    root = hierarchy.GetSceneItemID()
    filed = children(hierarchy, root)
    patient = hierarchy.CreateSubjectItem(root, code)
    hierarchy.SetItemAttribute(patient, _RECIPE, recipe)
    study = hierarchy.CreateStudyItem(patient, f"{code} study")
    for item in filed:
        hierarchy.SetItemParent(item, study)
    for node in nodes_of(scene, "vtkMRMLStorableNode"):
        if not node.GetHideFromEditors() and not node.GetSingletonTag():
            file_under(node, study)


def choose_case(scene: Scene, recipe: str) -> bool | None:
    """Choose the patient that was made by this recipe. Return whether there is one, or None if none is marked."""
    hierarchy = scene.GetSubjectHierarchyNode()
    marked = {hierarchy.GetItemAttribute(item, _RECIPE): item for item in subjects(scene)}
    if recipe in marked:
        choose_subject(scene, marked[recipe])
    return recipe in marked if any(marked) else None


def recordings(patient: Patient) -> list[Node]:
    """Return the scans, maps, ECGs and atria that a patient's results were made from."""
    inputs = [result.inputs() for result in patient.module_results()]
    return list(dict.fromkeys(nodes[role] for nodes in inputs for role in _RECORDED if role in nodes))


def require_shared_recording(theirs: Patient, own: Patient, name: str) -> None:
    """A scene without a mark is the case's if it holds at least one of the case's recordings."""
    states = [[state_of(node) for node in recordings(patient)] for patient in (theirs, own)]
    if not any(same_content(first, second) for first in states[0] for second in states[1]):
        raise foreign_scene(name)


def foreign_scene(name: str) -> InputError:
    return InputError(
        f"{name} in the case's folder was not made from this case's files and settings. Move it elsewhere."
    )
