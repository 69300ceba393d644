"""What a scene holds for each module, and what can be done next."""

from dataclasses import dataclass

from CardiacEPCore.scene.ecg import is_ecg_node
from CardiacEPCore.scene.host import Node, Scene, nodes_of
from CardiacEPCore.scene.loading import holds_labels
from CardiacEPCore.scene.result import ROLE, Result
from CardiacEPCore.scene.views.workspace import Workspace
from CardiacEPSuiteLib.scene.modules import ECG, FIBROSIS, LAAO, LAT, MODULES, PREDICTOR, logic_of
from CardiacEPSuiteLib.scene.phases import study_name

Inputs = dict[str, Node]
_NEEDS = {
    FIBROSIS: "Needs an LGE scan.",
    LAT: "Needs a mapping export: drop one on Slicer.",
    LAAO: "Needs the left atrium, or a CT.",
    ECG: "Needs a 12-lead ECG: drop one on Slicer.",
    PREDICTOR: "Needs a cohort's table, or a trained model and an ECG.",
}
_SELECTORS = {
    FIBROSIS: ("image", "cavity", "wall"),
    LAT: ("surface", "points"),
    LAAO: ("atrium", "rightAtrium", "landmarks"),
    ECG: ("ecg",),
    PREDICTOR: ("cohort", "patients"),
}


@dataclass(frozen=True)
class Status:
    text: str
    inputs: Inputs
    """The nodes to choose in the module's panel, by selector. They are proposals, which the user sees there."""


def _given(scene: Scene, *class_names: str) -> list[Node]:
    """Return the visible nodes of these classes that no analysis made."""
    nodes = [node for node in nodes_of(scene) if any(map(node.IsA, class_names)) and not node.GetHideFromEditors()]
    return [node for node in nodes if node.GetAttribute(ROLE) is None]


def _named(nodes: list[Node], *words: str) -> Node | None:
    return next((node for node in nodes if any(word in node.GetName().casefold() for word in words)), None)


def _candidates(scene: Scene, module: str) -> list[Inputs]:
    """Return the sets of inputs that the scene seems to hold for a module. The first of each is its main one."""
    given = _given(scene, "vtkMRMLSegmentationNode", "vtkMRMLScalarVolumeNode")
    images = [node for node in given if node.IsA("vtkMRMLVolumeNode") and not holds_labels(node)]
    shapes = [node for node in given if node not in images]
    models = [node for node in _given(scene, "vtkMRMLModelNode") if node.GetPolyData()]
    surfaces = [node for node in models if node.GetPolyData().GetNumberOfPolys()]
    ecgs = list(filter(is_ecg_node, _given(scene, "vtkMRMLTableNode")))
    if module == FIBROSIS:
        return [{"image": image, "cavity": _next_after(image, shapes)} for image in images]
    if module == LAT:
        exports = [
            {"surface": r.outputs().get("surface"), "points": r.points}
            for r in logic_of(LAT, scene).results("lat.export")
        ]
        clouds = [node for node in models if node not in surfaces and _has_lat(node)]
        paired = [{"surface": _next_after(cloud, surfaces, -1), "points": cloud} for cloud in clouds]
        return exports or paired or [{"surface": node} for node in surfaces if _has_lat(node)]
    if module == LAAO:
        landmarks = [
            n for n in _given(scene, "vtkMRMLMarkupsFiducialNode") if n.GetControlPointIndexByLabel("ostium") >= 0
        ]
        right = _named([*surfaces, *shapes], "right")
        left = [node for node in (*surfaces, *shapes) if node is not right]
        atrium = _next_after(landmarks[0], left, -1) if landmarks else _named(left, "left", "atri", "cavity")
        return [{"atrium": atrium, "rightAtrium": right, "landmarks": next(iter(landmarks), None)}]
    return [{"ecg" if module == ECG else "patients": node} for node in ecgs]


def _has_lat(model: Node) -> bool:
    return bool(model.GetPolyData().GetPointData().HasArray("LAT"))


def _next_after(node: Node, others: list[Node], direction: int = 1) -> Node | None:
    """Return the one of `others` that was loaded next after a node, or before it, or else the nearest."""
    order = {other: index for index, other in enumerate(nodes_of(node.GetScene()))}
    steps = {other: direction * (order[other] - order[node]) for other in others}
    return min(others, key=lambda other: (steps[other] < 0, abs(steps[other])), default=None)


def _results(scene: Scene, module: str) -> list[Result]:
    """Return a module's analyses, without its imports."""
    results = logic_of(module, scene).results()
    return [r for r in results if r.inputs().keys() & set(_SELECTORS[module]) and r.kind != "lat.tags"]


def status(scene: Scene, module: str) -> Status:
    results = _results(scene, module)
    used = {node for result in results for node in result.inputs().values()}
    waiting = [c for c in _candidates(scene, module) if (main := next(iter(c.values()))) and main not in used]
    latest = {study_name(result): result for result in results}
    stale = [name for name, result in latest.items() if result.outdated()]
    done = [name for name in latest if name not in stale]
    sentences = [f"{words}: {', '.join(names)}." for words, names in (("Done", done), ("Out of date", stale)) if names]
    if waiting and module == PREDICTOR:
        sentences.append("With a model trained on your cohort, it can predict from the ECG.")
    elif waiting:
        sentences.append(f"Ready: {', '.join(next(iter(c.values())).GetName() for c in waiting)}.")
    inputs = waiting[0] if waiting else latest[(stale or done)[-1]].inputs() if results else {}
    chosen = {role: node for role, node in inputs.items() if role in _SELECTORS[module]}
    return Status(" ".join(sentences) or _NEEDS[module], chosen)


def first_look(scene: Scene) -> Workspace | None:
    """Show a patient of whom nothing is analysed yet: a scan with its atrium, or else a map's surface."""
    if any(_results(scene, module) for module in MODULES):
        return None
    for scan in _candidates(scene, FIBROSIS):
        cavity = scan["cavity"]
        is_segmentation = cavity is not None and cavity.IsA("vtkMRMLSegmentationNode")
        return Workspace([cavity] * is_segmentation, scan=scan["image"], overlay=[cavity])
    surfaces = [inputs.get("surface") for inputs in _candidates(scene, LAT)]
    return Workspace(surfaces[:1]) if any(surfaces[:1]) else None
