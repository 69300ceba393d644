"""The few Slicer and CTK widgets that panels use. A test holds their public members to Slicer's own."""

import re

import slicer
from PySide6 import QtWidgets
from PySide6.QtCore import Property, Signal

FOLDED_HEIGHT = 25
_ANY_HEIGHT = 2**24 - 1


def _stored(kind, name, default, update=None):
    def write(self, value):
        setattr(self, "_" + name, value)
        if update:
            getattr(self, update)()

    return Property(kind, lambda self: getattr(self, "_" + name, default), write)


def _row(parent, *children):
    layout = QtWidgets.QHBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    for child in children:
        layout.addWidget(child)


class qMRMLWidget(QtWidgets.QWidget):
    def setMRMLScene(self, scene):
        self._scene = scene

    def mrmlScene(self):
        return getattr(self, "_scene", None)


class ctkCollapsibleButton(QtWidgets.QWidget):
    contentsCollapsed = Signal(bool)
    collapsed = _stored(bool, "collapsed", False, "_fold")
    collapsedHeight = _stored(int, "collapsedHeight", 14, "_fold")
    text = _stored(str, "text", "")

    def __init__(self, parent=None):
        super().__init__(parent)
        self.setContentsMargins(0, FOLDED_HEIGHT, 0, 0)
        self._folded = False

    def _fold(self):
        self.setMinimumHeight((FOLDED_HEIGHT + self.collapsedHeight) * self.collapsed)
        self.setMaximumHeight(self.minimumHeight() or _ANY_HEIGHT)
        if self._folded != self.collapsed:
            self._folded = self.collapsed
            self.contentsCollapsed.emit(self.collapsed)


class qMRMLNodeComboBox(QtWidgets.QWidget):
    currentNodeChanged = Signal(object)
    nodeTypes = _stored("QStringList", "nodeTypes", [], "_fill")
    noneEnabled = _stored(bool, "noneEnabled", False, "_fill")
    noneDisplay = _stored(str, "noneDisplay", "None", "_fill")
    showChildNodeTypes = _stored(bool, "showChildNodeTypes", True, "_fill")
    showHidden = _stored(bool, "showHidden", False, "_fill")
    addEnabled = _stored(bool, "addEnabled", True)
    removeEnabled = _stored(bool, "removeEnabled", True)
    renameEnabled = _stored(bool, "renameEnabled", False)
    editEnabled = _stored(bool, "editEnabled", False)
    selectNodeUponCreation = _stored(bool, "selectNodeUponCreation", True)
    baseName = _stored(str, "baseName", "")
    currentNodeID = Property(str, lambda self: self._current.GetID() if self._current else "")

    def __init__(self, parent=None):
        super().__init__(parent)
        self._scene, self._current, self._nodes, self._attributes, self._tags = None, None, [], [], []
        self._box = QtWidgets.QComboBox()
        self._box.activated.connect(lambda index: self.setCurrentNode(self._nodes[index]))
        _row(self, self._box)

    def setMRMLScene(self, scene):
        self._release()
        self._scene = scene
        self._tags = [scene.AddObserver(e, self._fill) for e in (scene.NodeAddedEvent, scene.NodeRemovedEvent)]
        self._tags.append(scene.AddObserver(scene.EndImportEvent, self._rebuild))
        self._fill()

    def _rebuild(self, *_):
        """At the end of an import, the real one empties its list and fills it again."""
        self._select(None)
        self._fill()

    def _release(self):
        while self._tags:
            self._scene.RemoveObserver(self._tags.pop())

    def mrmlScene(self):
        return self._scene

    def addAttribute(self, node_type, name, value=None):
        self._attributes.append((node_type, name, value))
        self._fill()

    def _accepts(self, node):
        kinds = [k for k in self.nodeTypes if (node.IsA(k) if self.showChildNodeTypes else node.GetClassName() == k)]
        wanted = [(node.GetAttribute(name), value) for kind, name, value in self._attributes if kind in kinds]
        marked = all(found is not None and value in (None, found) for found, value in wanted)
        return bool(kinds) and marked and (self.showHidden or not node.GetHideFromEditors())

    def _fill(self, _scene=None, event=None):
        nodes = [node for node in self._scene.GetNodes() if self._accepts(node)] if self._scene else []
        row, self._nodes = self._box.currentIndex(), [None] * self.noneEnabled + nodes
        self._box.clear()
        self._box.addItems([node.GetName() if node else self.noneDisplay for node in self._nodes])
        if event == "NodeAddedEvent" and self.addEnabled and self._current is None:
            return  # With the entry that adds a node, the real list was not empty, so it picks none.
        # When its node is removed, a combo box moves on to the one that takes its row.
        kept = self._current in self._nodes or not self._nodes
        self._select(self._current if kept else self._nodes[min(max(row, 0), len(self._nodes) - 1)])

    def _select(self, node):
        chosen = node if node in self._nodes else next(iter(self._nodes), None)
        self._box.setCurrentIndex(self._nodes.index(chosen) if self._nodes else -1)
        if chosen is not self._current:
            self._current = chosen
            self.currentNodeChanged.emit(chosen)

    def currentNode(self):
        return self._current

    def setCurrentNode(self, node):
        self._fill()
        assert node is None or node in self._nodes, f"{self.objectName()} does not list {node.GetName()}"
        self._select(node)

    def nodeCount(self):
        return len(self._nodes) - self.noneEnabled

    def addNode(self):
        node = self._scene.AddNewNodeByClass(self.nodeTypes[0], self.baseName)
        self.setCurrentNode(node)
        return node


class qMRMLSegmentSelectorWidget(qMRMLWidget):
    currentNodeChanged = Signal(object)
    currentSegmentChanged = Signal(str)
    noneEnabled = _stored(bool, "noneEnabled", False)
    segmentationNodeSelectorVisible = _stored(bool, "segmentationNodeSelectorVisible", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._segment, self._nodes, self._shown = "", qMRMLNodeComboBox(), QtWidgets.QComboBox()
        self._nodes.nodeTypes = ["vtkMRMLSegmentationNode"]
        self._nodes.currentNodeChanged.connect(self._follow)
        _row(self, self._nodes, self._shown)

    def setMRMLScene(self, scene):
        super().setMRMLScene(scene)
        self._nodes.noneEnabled = self.noneEnabled
        self._nodes.setVisible(self.segmentationNodeSelectorVisible)
        self._nodes.setMRMLScene(scene)

    def currentNode(self):
        return self._nodes.currentNode()

    def setCurrentNode(self, node):
        self._nodes.setCurrentNode(node)

    def _offered(self):
        known = self.currentNode().GetSegmentation().GetSegmentIDs() if self.currentNode() else ()
        return [*[""] * self.noneEnabled, *known] if known else []

    def _follow(self, node):
        """A segment that the new node lacks gives way to its first, and outlives having no node at all."""
        if self._offered() and self._segment not in self._offered():
            self.setCurrentSegmentID(self._offered()[self.noneEnabled])
        self.currentNodeChanged.emit(node)

    def currentSegmentID(self):
        return self._segment

    def setCurrentSegmentID(self, segment):
        if segment in self._offered():
            self._segment = segment
            self._shown.clear()
            self._shown.addItem(segment)
            self.currentSegmentChanged.emit(segment)


class ctkPathLineEdit(QtWidgets.QWidget):
    """Give it `filters` as `ctkPathLineEdit::Dirs` or `ctkPathLineEdit::Files` in the `.ui` file."""

    currentPathChanged = Signal(str)
    validInputChanged = Signal(bool)
    currentPath = Property(str, lambda self: self._edit.text(), lambda self, path: self._edit.setText(path))
    nameFilters = _stored("QStringList", "nameFilters", [])
    showHistoryButton = _stored(bool, "showHistoryButton", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._edit = QtWidgets.QLineEdit()
        self._edit.textChanged.connect(self._check)
        self._valid = False
        _row(self, self._edit, QtWidgets.QPushButton("…"))

    def _check(self, path):
        suffixes = tuple(re.findall(r"\*(\.\w+)", " ".join(self.nameFilters))) or ""
        was, self._valid = self._valid, path.endswith(suffixes)
        if self._valid:
            self.currentPathChanged.emit(path)
        if self._valid != was:
            self.validInputChanged.emit(self._valid)


class qMRMLSequenceBrowserPlayWidget(qMRMLWidget):
    RecordingControlsVisible = _stored(bool, "RecordingControlsVisible", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        _row(self, *map(QtWidgets.QPushButton, ("|<", "Play", ">|")))

    def setMRMLSequenceBrowserNode(self, node):
        assert node is None or isinstance(node, slicer.vtkMRMLSequenceBrowserNode)
        self._browser = node


class qMRMLSequenceBrowserSeekWidget(qMRMLWidget):
    setMRMLSequenceBrowserNode = qMRMLSequenceBrowserPlayWidget.setMRMLSequenceBrowserNode


WIDGETS = {name: kind for name, kind in list(globals().items()) if name.startswith(("qMRML", "ctk"))}
