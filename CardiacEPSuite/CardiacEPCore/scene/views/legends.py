"""A colour legend with round labels in letters of one size. Slicer fits the letters to the legend's width."""

import math
import textwrap

import slicer

from CardiacEPCore.colours import ColourScale
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.views.layouts import LINKED_VIEWS

_LETTERS, _FITTED = "CardiacEP.Letters", "CardiacEP.Fitted"
_TITLE_LETTERS = 14
_LETTER_WIDTH = 0.0085
"""As a share of the width of all the views."""


def legend_of(display: Node) -> Node | None:
    return slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(display)


def _ticks(low: float, high: float) -> tuple[int, int]:
    """Return how many labels, and their decimals: the roundest that divide the range exactly."""
    most = max(0, 1 - math.floor(math.log10((high - low) / 2)))
    for decimals in range(most + 1):
        for count in (5, 6, 7, 4):
            if all(
                math.isclose(round(value, decimals), value, rel_tol=0.005)
                for value in (low, (high - low) / (count - 1))
            ):
                return count, decimals
    return 5, most


def set_legend(display: Node, scale: ColourScale) -> None:
    legend = legend_of(display)
    if legend is None:
        legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(display)
        # The first 3D view has this ID, also in a scene that has yet to get one.
        legend.AddViewNodeID(f"vtkMRMLViewNode{LINKED_VIEWS[0]}")
        legend.SetPosition(0.98, 0.55)
    count, decimals = _ticks(*scale.limits)
    # Slicer would blow a single digit up to the legend's width.
    decimals = decimals or int(max(len(f"{value:.0f}") for value in scale.limits) == 1)
    labels = scale.names or [f"{value:.{decimals}f}" for value in scale.limits]
    with slicer.util.NodeModify(legend):
        legend.SetTitleText("\n".join(textwrap.wrap(scale.title, _TITLE_LETTERS)))
        legend.SetUseColorNamesForLabels(bool(scale.names))
        legend.SetMaxNumberOfColors(len(scale.names) or 256)
        legend.SetNumberOfLabels(count)
        legend.SetLabelFormat("%s" if scale.names else f"%.{decimals}f")
        legend.SetAttribute(_LETTERS, str(max(map(len, labels))))
        legend.SetSize(legend.GetSize()[0], min(0.14 + 0.06 * len(scale.names), 0.7) if scale.names else 0.55)
        for text in (legend.GetTitleTextProperty(), legend.GetLabelTextProperty()):
            text.SetFontFamilyToArial()
            text.SetShadow(False)
        fit_legend(legend, float((legend.GetAttribute(_FITTED) or "1").split()[0]))


def fit_legend(legend: Node, view_width: float) -> None:
    """Size a legend for a view with this share of the views' width. A size that the user gave stays till then."""
    letters = legend.GetAttribute(_LETTERS) or "4"
    if legend.GetAttribute(_FITTED) != (fitted := f"{view_width:g} {letters}"):
        legend.SetAttribute(_FITTED, fitted)
        legend.SetSize(min((float(letters) + 1) * _LETTER_WIDTH / view_width, 0.3), legend.GetSize()[1])
