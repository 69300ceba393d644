"""An imaged atrium without an LGE scan, such as a CT's: a surface with its cuts, to which a map can be joined."""

from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.scene.clipped import ClippedResult
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.reading import surface_from_model
from CardiacEPCore.summary import Summary

ATRIUM = "suite.atrium"


class AtriumResult(ClippedResult):
    @property
    def model(self) -> Node:
        return self.output("surface")

    @property
    def surface(self) -> Surface:
        """In world coordinates."""
        return surface_from_model(self.model)

    @property
    def label(self) -> str | None:
        """The segment or label that was chosen for the atrium."""
        return self.record.GetParameter("key") or None

    @property
    def description(self) -> str:
        return "Cuts of the imaged atrium"

    def is_of(self, node: Node, label: str | None) -> bool:
        return self.inputs().get("shape") is node and self.label == label

    def summary(self) -> Summary:
        return self.anatomy.verdict.summary()

    def cautions(self) -> list[str]:
        return [*super().cautions(), *self.cut_cautions(), *self.anatomy.notes, *self.data["notes"]]
