"""Where nodes stand in the subject hierarchy: under which patient and study."""

import slicer

from CardiacEPCore.scene.host import Node


def children(hierarchy: Node, item: int) -> list[int]:
    return [hierarchy.GetItemByPositionUnderParent(item, i) for i in range(hierarchy.GetNumberOfItemChildren(item))]


def descendants(hierarchy: Node, item: int) -> list[int]:
    return [below for child in children(hierarchy, item) for below in (child, *descendants(hierarchy, child))]


def ancestor(node: Node, level: str) -> int:
    """Return the item of the "Patient" or "Study" that a node is filed under, or 0."""
    hierarchy = node.GetScene().GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(node)
    while item and item != hierarchy.GetSceneItemID():
        if hierarchy.GetItemLevel(item) == level:
            return item
        item = hierarchy.GetItemParent(item)
    return 0


def keep_out_of_tree(node: Node) -> None:
    """Hide a helper from the Data module. Unlike a node that is hidden from editors, it is still saved."""
    node.SetAttribute(slicer.vtkMRMLSubjectHierarchyConstants.GetSubjectHierarchyExcludeFromTreeAttributeName(), "1")


def file_under(node: Node, parent: int) -> None:
    """File a node under an item, unless the user has already filed it somewhere."""
    hierarchy = node.GetScene().GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(node)
    if not item:
        hierarchy.CreateItem(parent, node)
    elif hierarchy.GetItemParent(item) == hierarchy.GetSceneItemID():
        hierarchy.SetItemParent(item, parent)
