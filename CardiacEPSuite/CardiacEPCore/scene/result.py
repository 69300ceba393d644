"""A result in the scene: one hidden record node that refers to its inputs and outputs by role."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

from CardiacEPCore import __version__
from CardiacEPCore.errors import InputError
from CardiacEPCore.scene.fingerprint import fingerprint
from CardiacEPCore.scene.hierarchy import ancestor, children, file_under
from CardiacEPCore.scene.host import Node, Scene, nodes_of, remove_node, views_paused
from CardiacEPCore.scene.input_state import changed_roles, state_of
from CardiacEPCore.scene.loading import add_node
from CardiacEPCore.summary import Summary, to_json

FORMAT = 2
"""The layout of records. Stored scenes must keep opening: see `Result._migrate`."""

PREFIX = "CardiacEP."
ROLE, INPUT, OUTPUT = PREFIX + "Role", PREFIX + "input.", PREFIX + "output."
_FINGERPRINT, _SHARED = PREFIX + "Fingerprint", PREFIX + "Shared"


def _references(node: Node, prefix: str) -> dict[str, Node]:
    roles = map(node.GetNthNodeReferenceRole, range(node.GetNumberOfNodeReferenceRoles()))
    found = {role.removeprefix(prefix): node.GetNodeReference(role) for role in roles if role.startswith(prefix)}
    return {role: target for role, target in found.items() if target is not None}


def adopt_control(record: Node, role: str, node: Node) -> None:
    """Make a node one of a record's controls, as `Recording.control` does."""
    node.SetAttribute(_SHARED, "1")
    record.SetNodeReferenceID(OUTPUT + role, node.GetID())


@contextmanager
def all_or_nothing(scene: Scene) -> Iterator[None]:
    """Remove every node added inside the block if it fails or is cancelled."""
    hierarchy = scene.GetSubjectHierarchyNode()
    before = {node.GetID() for node in nodes_of(scene)}
    root = hierarchy.GetSceneItemID()
    items_before = set(children(hierarchy, root))
    try:
        with views_paused():
            yield
    except BaseException:
        for node in nodes_of(scene):
            if node.GetID() not in before and not node.GetSingletonTag():
                remove_node(node)
        for item in set(children(hierarchy, root)) - items_before:
            if hierarchy.GetItemDataNode(item) is None:
                hierarchy.RemoveItem(item, False, False)
        raise


class Result:
    """A view of one run. It holds nothing itself, so it is the same after the scene is saved and opened again."""

    LIVE_INPUTS: ClassVar[tuple[str, ...]] = ()
    """The inputs whose edits the figures follow by themselves. A change in any other puts the result out of date."""
    INPUT_ATTRIBUTES: ClassVar[tuple[str, ...]] = ()
    """The attributes of input nodes that the figures depend on."""
    POSE_MATTERS: ClassVar[bool] = False
    """Whether the figures change when all the inputs are moved together."""

    def __init__(self, record: Node) -> None:
        stored_format = int(record.GetParameter("format") or FORMAT)
        if stored_format > FORMAT:
            raise InputError(f"{record.GetName()} was made by a newer CardiacEPSuite. Update the extension.")
        self.record = record
        if stored_format < FORMAT and type(self) is not Result:
            record.SetParameter("format", str(FORMAT))
            self.store(self._migrate(self.data))
            self._note_inputs()

    def _migrate(self, data: dict[str, Any]) -> dict[str, Any]:
        """Bring a record of format 1 up to date, and return its data."""
        return data

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and other.record is self.record

    def __hash__(self) -> int:
        return hash(self.record)

    @property
    def scene(self) -> Scene:
        return self.record.GetScene()

    @property
    def kind(self) -> str:
        return self.record.GetAttribute(ROLE)

    @property
    def title(self) -> str:
        return self.record.GetName()

    @property
    def version(self) -> str:
        return self.record.GetParameter("version")

    @property
    def stored_settings(self) -> dict[str, Any]:
        return json.loads(self.record.GetParameter("settings") or "{}")

    @property
    def data(self) -> dict[str, Any]:
        """Small values that no node holds."""
        return json.loads(self.record.GetParameter("data") or "{}")

    def store(self, data: Mapping[str, Any]) -> None:
        self.record.SetParameter("data", to_json(data))

    def inputs(self) -> dict[str, Node]:
        return _references(self.record, INPUT)

    def sources(self) -> list[Node]:
        """Return the input nodes, with the inputs of another result in place of its record."""
        found = []
        for node in self.inputs().values():
            found += Result(node).sources() if node.IsA("vtkMRMLScriptedModuleNode") else [node]
        return found

    def outputs(self) -> dict[str, Node]:
        return _references(self.record, OUTPUT)

    def input(self, role: str) -> Node:
        node = self.record.GetNodeReference(INPUT + role)
        if node is None:
            raise InputError(f"The {role} that {self.title} was made from was deleted. Run it again.")
        return node

    def output(self, role: str) -> Node:
        node = self.record.GetNodeReference(OUTPUT + role)
        if node is None:
            raise InputError(f"The {role} of {self.title} was deleted. Run it again.")
        return node

    def edited(self, *roles: str) -> bool:
        """Whether the user has changed one of these outputs, or any."""
        stamped = [node for role, node in self.outputs().items() if not roles or role in roles]
        return any(node.GetAttribute(_FINGERPRINT) not in (None, fingerprint(node)) for node in stamped)

    def summary(self) -> Summary:
        """The figures, under flat keys that carry their unit."""
        return self.data

    def cautions(self) -> list[str]:
        """What a reader of the figures should be told about this case."""
        return [why] if (why := self.outdated()) else []

    def _note_inputs(self) -> None:
        watched = {role: node for role, node in self.inputs().items() if role not in self.LIVE_INPUTS}
        states = {role: state_of(node, self.INPUT_ATTRIBUTES) for role, node in watched.items()}
        self.record.SetParameter("inputs", to_json({"states": states, "pose_matters": self.POSE_MATTERS}))

    def outdated(self) -> str:
        """Why the figures no longer belong to the inputs, or to those of a result that this one builds on.

        Empty if they still do. No row, report or joint analysis uses a result that is out of date.
        """
        inputs, noted = self.inputs(), json.loads(self.record.GetParameter("inputs") or "{}")
        if noted and (roles := changed_roles(noted["states"], inputs, noted["pose_matters"])):
            names = " and ".join(inputs[role].GetName() for role in roles)
            return f"{self.title} is out of date: {names} changed after it was made. Apply again."
        sources = [Result(node) for node in inputs.values() if node.IsA("vtkMRMLScriptedModuleNode")]
        return next(filter(None, map(Result.outdated, sources)), "")

    def require_current(self) -> None:
        if why := self.outdated():
            raise InputError(why)

    @contextmanager
    def updating(self) -> Iterator["Recording"]:
        """Change some outputs in place, as a live edit does. The others stay as they are."""
        with all_or_nothing(self.scene):
            recording = Recording(self)
            yield recording
            recording.finish(live=True)


def find_results(scene: Scene, classes: Mapping[str, type[Result]], kind: str | None = None) -> list[Any]:
    """Return the scene's results of these kinds, or of one of them, the latest run last."""
    records = [
        node
        for node in nodes_of(scene, "vtkMRMLScriptedModuleNode")
        if node.GetAttribute(ROLE) in classes and kind in (None, node.GetAttribute(ROLE))
    ]
    records.sort(key=lambda record: int(record.GetParameter("order") or 0))
    results = [classes[record.GetAttribute(ROLE)](record) for record in records]
    # Deleting a result's nodes leaves its hidden record behind, and perhaps its arrays.
    return [r for r in results if any(not node.IsA("vtkMRMLTextNode") for node in r.outputs().values())]


class Recording:
    """Writes a result. Compute first: nothing that can fail or be cancelled belongs inside a recording."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.data = result.data
        self.settings: Mapping[str, Any] = result.stored_settings
        self._written: dict[str, Node] = {}

    def node(self, role: str, class_name: str, name: str) -> Node:
        """Return the output with this role: the last run's, or a new one. Fill it in world coordinates."""
        node = self.result.record.GetNodeReference(OUTPUT + role)
        if node is None or not node.IsA(class_name):
            node = add_node(self.result.scene, class_name, name)
        if node.IsA("vtkMRMLTransformableNode"):
            node.SetAndObserveTransformNodeID(None)
        self._written[role] = node
        return node

    def control(self, role: str, node: Node) -> Node:
        """File a node that the user steers the result by, such as a markup. It is never reset or removed."""
        node.SetAttribute(_SHARED, "1")
        self._written[role] = node
        return node

    def drop_unwritten(self) -> None:
        for role, node in self.result.outputs().items():
            if role not in self._written and not node.GetAttribute(_SHARED):
                remove_node(node)

    def finish(self, *, live: bool = False) -> None:
        """A `live` edit did not read the inputs again, so it does not bring the result up to date."""
        if not live:
            self.result._note_inputs()
        record, settings = self.result.record, to_json(self.settings)
        inputs = self.result.inputs()
        for role, node in self._written.items():
            record.SetNodeReferenceID(OUTPUT + role, node.GetID())
            if node.GetAttribute(_SHARED):
                node.RemoveAttribute(_FINGERPRINT)
                continue
            stamps = {"Role": f"{self.result.kind}.{role}", "Settings": settings, "Version": __version__}
            for name, value in stamps.items():
                node.SetAttribute(PREFIX + name, value)
            node.SetAttribute(_FINGERPRINT, fingerprint(node))
            for name, source in inputs.items():
                node.SetNodeReferenceID(INPUT + name, source.GetID())
        self._file_in_folder()
        stored = {"settings": settings, "data": to_json(self.data), "version": __version__, "format": str(FORMAT)}
        for name, value in stored.items():
            record.SetParameter(name, value)

    def _file_in_folder(self) -> None:
        hierarchy = self.result.scene.GetSubjectHierarchyNode()
        nodes = {role: node for role, node in self.result.outputs().items() if not node.GetHideFromEditors()}
        parents = [hierarchy.GetItemParent(item) for item in map(hierarchy.GetItemByDataNode, nodes.values()) if item]
        own = self.result.record.GetParameter("folder")
        folder = next((item for item in parents if own and hierarchy.GetItemAttribute(item, ROLE) == own), 0)
        if nodes and not folder:
            folder = hierarchy.CreateFolderItem(self._study() or hierarchy.GetSceneItemID(), self.result.title)
            hierarchy.SetItemAttribute(folder, ROLE, self.result.title)
            self.result.record.SetParameter("folder", self.result.title)
        for role in filter(nodes.__contains__, self._written):
            file_under(nodes[role], folder)

    def _study(self) -> int:
        """Return the item of the inputs' study, or else of their patient, or 0."""
        sources = self.result.sources()
        return next(filter(None, (ancestor(node, level) for level in ("Study", "Patient") for node in sources)), 0)
