"""Keeps a panel's controls in its module's parameter node, so that a saved scene restores them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import slicer

from CardiacEPCore.ui.controls import Binding, bind


class PanelState:
    def __init__(self, module_name: str, changed: Callable[[str], None]) -> None:
        self._module_name, self._changed = module_name, changed
        self._values: dict[str, tuple[Binding, str]] = {}
        self._selectors: dict[str, Any] = {}
        self._fillers: list[Callable[[], None]] = []
        self._quiet = self._held = False

    def node(self) -> Any:
        """Return the parameter node, adding it if the scene has none."""
        node = self._existing()
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(self._module_name)
            node.SetName(self._module_name)
            node.SetAttribute("ModuleName", self._module_name)
            node = slicer.mrmlScene.AddNode(node)
        return node

    def _existing(self) -> Any:
        return slicer.mrmlScene.GetSingletonNode(self._module_name, "vtkMRMLScriptedModuleNode")

    def stored_node(self, name: str) -> Any:
        node = self._existing()
        return node and node.GetNodeReference(name)

    def keep(self, control: Any, before_restoring: Callable[[], None] | None = None) -> None:
        """Keep a control's value under its object name. `before_restoring` fills a list that depends on a selector."""
        name = control.objectName
        if before_restoring is not None:
            self._fillers.append(before_restoring)
        if control.inherits("qMRMLSegmentSelectorWidget"):
            self._selectors[name] = control
            signals = ["currentNodeChanged(vtkMRMLNode*)", "currentSegmentChanged(QString)"]
        elif control.inherits("qMRMLNodeComboBox"):
            self._selectors[name] = control
            signals = ["currentNodeChanged(vtkMRMLNode*)"]
        else:
            binding = bind(control)
            self._values[name] = (binding, binding.get())
            signals = [binding.signal]
        for signal in signals:
            control.connect(signal, lambda *_: self._on_changed(name))

    def text(self, name: str) -> str:
        return self._values[name][0].get()

    def set_text(self, name: str, text: str) -> None:
        self._values[name][0].set(text)
        self._store(name)

    def _on_changed(self, name: str) -> None:
        scene = slicer.mrmlScene
        # While a scene loads, selectors pick nodes by themselves, which must not replace the stored choice.
        if not (self._quiet or self._held or scene.IsImporting() or scene.IsClosing()):
            self._store(name)
            self._changed(name)

    def _store(self, name: str) -> None:
        if name in self._values:
            self.node().SetParameter(name, self.text(name))
            return
        selector = self._selectors[name]
        chosen = selector.currentNode()
        self.node().SetNodeReferenceID(name, chosen.GetID() if chosen else None)
        if selector.inherits("qMRMLSegmentSelectorWidget"):
            self.node().SetParameter(name, selector.currentSegmentID())

    def has_choices(self) -> bool:
        """Whether the scene holds a node for any selector."""
        return any(map(self.stored_node, self._selectors))

    def hold(self) -> None:
        """Store nothing until `release`. Every selector loses its choice just after an import has ended."""
        self._held = True

    def release(self) -> None:
        if self._held:
            self._held = False
            self.restore()

    def restore(self) -> None:
        """Show what the scene holds, and defaults for the rest."""
        node = self._existing() or slicer.vtkMRMLScriptedModuleNode()
        with self._quietly():
            for name, selector in self._selectors.items():
                if node.GetNodeReference(name) is not None:
                    selector.setCurrentNode(node.GetNodeReference(name))
                    if selector.inherits("qMRMLSegmentSelectorWidget"):
                        selector.setCurrentSegmentID(node.GetParameter(name))
            for fill in self._fillers:
                fill()
            for name, (binding, default) in self._values.items():
                binding.set(node.GetParameter(name) if node.HasParameter(name) else default)

    def deselect(self, node: Any) -> list[str]:
        """Clear the selectors of a node that is being removed, and name them. They would move on to its neighbour."""
        names = [name for name, selector in self._selectors.items() if selector.currentNode() is node]
        with self._quietly():
            for name in names:
                self._selectors[name].setCurrentNode(None)
        return names

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        was, self._quiet = self._quiet, True
        try:
            yield
        finally:
            self._quiet = was

    def store_selectors(self) -> None:
        for name in (*self._selectors, *self._values):
            self._store(name)
