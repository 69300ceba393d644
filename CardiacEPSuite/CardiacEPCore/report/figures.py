"""Figures on matplotlib's Agg canvas. `pyplot` is never imported: it would pick a window system."""

from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from CardiacEPCore.colours import ColourScale

PAGE_WIDTH_IN = 9.0


def make_figure(height_in: float, width_in: float = PAGE_WIDTH_IN, *, layout: str | None = "constrained") -> Figure:
    """Return an empty figure. Automatic layout draws it twice, so a large grid of axes is faster with None."""
    figure = Figure(figsize=(width_in, height_in), layout=layout)
    FigureCanvasAgg(figure)
    return figure


def literal(text: str) -> str:
    """Keep a user's text from being read as mathtext."""
    return text.replace("$", r"\$")


def add_colour_bar(figure: Figure, scale: ColourScale, **placement: Any) -> None:
    """Add a scale's legend; `placement` is `ax=` or `cax=`, as for `Figure.colorbar`."""
    bar = figure.colorbar(ScalarMappable(Normalize(*scale.limits), scale.colour_map), **placement)
    bar.ax.tick_params(labelsize=9)
    if scale.names:
        bar.set_ticks(range(len(scale.names)), labels=[literal(name) for name in scale.names])
        bar.ax.set_title(literal(scale.title), fontsize=10, loc="left", y=1)
    else:
        bar.set_label(literal(scale.title), fontsize=10)
