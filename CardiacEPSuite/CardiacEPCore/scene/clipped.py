"""A result on an atrium whose cuts the user can move, add, delete and confirm."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import slicer
from cachetools import LRUCache, cached
from vtkmodules.vtkCommonCore import vtkCommand

from CardiacEPCore.anatomy import Anatomy, Cut, Verdict, given_anatomy, suggest_cut
from CardiacEPCore.anatomy.clipping import short_cuts
from CardiacEPCore.anatomy.cuts import EXTRA_VEIN
from CardiacEPCore.anatomy.layout import best_axes
from CardiacEPCore.anatomy.verdict import ROUNDED_VALVE
from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.scene.cuts import CUT_COLOURS, cut_name, cuts_from_nodes, cuts_to_nodes, label_cut, show_handles
from CardiacEPCore.scene.display import paint
from CardiacEPCore.scene.host import Node, remove_node
from CardiacEPCore.scene.reading import surface_from_model, transform_matrix
from CardiacEPCore.scene.result import Recording, Result

CUT_ROLE = "cut "
_SAME_MM = 1e-3
_SHORT = "These cuts do not reach all round, so what lies beyond them may count as body: {}. Move or enlarge them."


def cuts_to_data(cuts: Sequence[Cut]) -> list[list[Any]]:
    return [[cut.name, *cut.centre.tolist(), *cut.normal.tolist(), float(cut.radius_mm)] for cut in cuts]


def cuts_from_data(rows: Sequence[Sequence[Any]]) -> tuple[Cut, ...]:
    return tuple(Cut(row[0], np.array(row[1:4]), np.array(row[4:7]), row[7]) for row in rows)


def same_cuts(first: Sequence[Cut], second: Sequence[Cut]) -> bool:
    return len(first) == len(second) and all(
        a[0] == b[0] and np.allclose(a[1:], b[1:], rtol=0, atol=_SAME_MM)
        for a, b in zip(cuts_to_data(first), cuts_to_data(second), strict=True)
    )


@cached(LRUCache(2), key=lambda surface, cuts: (surface, repr(cuts_to_data(cuts))))
def _short_names(surface: Surface, cuts: Sequence[Cut]) -> str:
    return ", ".join(cut.name for cut in short_cuts(surface, cuts))


class ClippedResult(Result):
    """Its cuts are plane markups among its outputs, and what is known of them is in its data, under `anatomy`."""

    CUT_EVENTS: ClassVar = [
        slicer.vtkMRMLMarkupsNode.PointModifiedEvent,
        slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
        vtkCommand.ModifiedEvent,
    ]
    """What to observe on a cut's node in order to follow the user's edits."""

    @property
    def model(self) -> Node:
        """The atrium's surface."""
        raise NotImplementedError

    @property
    def cut_nodes(self) -> list[Node]:
        return [node for _, node in sorted(self._numbered_cuts().items())]

    def _numbered_cuts(self) -> dict[int, Node]:
        return {int(role[len(CUT_ROLE) :]): n for role, n in self.outputs().items() if role.startswith(CUT_ROLE)}

    @property
    def cuts(self) -> tuple[Cut, ...]:
        """As they lie now, in world coordinates."""
        return cuts_from_nodes(self.cut_nodes)

    @property
    def anatomy(self) -> Anatomy:
        """The cuts, with whatever doubts the user has not yet settled."""
        known, cuts = self.data["anatomy"], self.cuts
        if "certain" in known:
            return _from_format_1(cuts, known)
        stated = None if known["stated_axes"] is None else np.array(known["stated_axes"]) @ self._turn().T
        verdict = Verdict(known["chamber"], tuple(known["reasons"]), frozenset(known["doubted"]), stated)
        return Anatomy(cuts, tuple(known["notes"]), verdict)

    def cut_cautions(self) -> list[str]:
        """The doubts about the cuts. One that is dragged into the body still removes a patch, but not its vein."""
        anatomy = self.anatomy
        cautions = anatomy.verdict.cautions()
        if anatomy.cuts and (names := _short_names(surface_from_model(self.model), anatomy.cuts)):
            cautions.insert(0, _SHORT.format(names))
        return cautions

    def _turn(self) -> FloatArray:
        """Return the rotation of the transform that has moved the atrium since, as a registration does."""
        parents = (node.GetParentTransformNode() for node in self.cut_nodes)
        parent = next(filter(None, parents), None)
        if parent is None or not parent.IsTransformToWorldLinear():
            return np.eye(3)
        return best_axes(transform_matrix(parent)[:3, :3])

    def write_anatomy(self, run: Recording, anatomy: Anatomy) -> None:
        """Put these cuts in place of the present ones, and store their verdict."""
        verdict, nodes, turn = anatomy.verdict, self.cut_nodes, self._turn()
        if not same_cuts(anatomy.cuts, self.cuts):
            for node in nodes:
                remove_node(node)
            added = cuts_to_nodes(self.scene, anatomy.cuts)
            nodes, turn = [run.control(f"{CUT_ROLE}{number}", node) for number, node in enumerate(added)], np.eye(3)
        for node in nodes:
            for cut in cuts_from_nodes([node]):
                label_cut(node, cut.name, cut.part in verdict.doubted)
        run.data["anatomy"] = {
            "notes": anatomy.notes,
            "chamber": verdict.chamber,
            "reasons": verdict.reasons,
            "doubted": sorted(verdict.doubted),
            "stated_axes": None if verdict.stated_axes is None else (verdict.stated_axes @ turn).tolist(),
        }

    def _store_anatomy(self, anatomy: Anatomy) -> None:
        with self.updating() as run:
            self.write_anatomy(run, anatomy)

    def add_cut(self, name: str) -> Node:
        """Add a cut, such as "mitral valve" or "LSPV", where that part usually is, for the user to adjust."""
        cut = suggest_cut(name, surface_from_model(self.model), self.cuts)
        role = f"{CUT_ROLE}{max(self._numbered_cuts(), default=-1) + 1}"
        with self.updating() as run:
            node = run.control(role, cuts_to_nodes(self.scene, [cut])[0])
        anatomy = self.anatomy
        reason = f"The {name} was added. Move it into place, and confirm the cuts."
        self._store_anatomy(replace(anatomy, verdict=anatomy.verdict.doubting([cut.part], reason)))
        return node

    def rename_cut(self, node: Node, name: str) -> None:
        """Give a cut another name, which settles the doubt about it. A cut that had this name takes the old one."""
        [old] = cuts_from_nodes([node])
        new = replace(old, name=name)
        holders = [n for n in self.cut_nodes if n is not node and cut_name(n) == name and name != EXTRA_VEIN]
        # Neither name may be taken at the moment when it is given.
        node.SetName("")
        for renamed, cut in [*((holder, old) for holder in holders), (node, new)]:
            label_cut(renamed, cut.name)
            paint(renamed, CUT_COLOURS[cut.kind])
        anatomy = self.anatomy
        # A swap settles both names only where no third was in doubt.
        settled = {new.part} if holders and len(anatomy.verdict.doubted) > 2 else {old.part, new.part}
        notes = tuple(note for note in anatomy.notes if note == ROUNDED_VALVE)
        self._store_anatomy(Anatomy(anatomy.cuts, notes, anatomy.verdict.settling(settled)))

    def confirm_cuts(self) -> None:
        """Record that the user has checked the cuts."""
        self._store_anatomy(given_anatomy(self.cuts, self.anatomy.verdict.stated_axes))

    def edit_cut(self, chosen: Node | None) -> None:
        """Give this cut handles, and take them from the others."""
        for node in self.cut_nodes:
            show_handles(node, node is chosen)
        if chosen is not None:
            chosen.SetDisplayVisibility(True)


def _from_format_1(cuts: tuple[Cut, ...], known: dict[str, Any]) -> Anatomy:
    """Format 1 kept only whether all names were certain."""
    verdict = Verdict()
    if not known["certain"]:
        verdict = verdict.doubting([cut.part for cut in cuts], "The cuts have not been confirmed.")
    return Anatomy(cuts, tuple(known["notes"]), verdict)
