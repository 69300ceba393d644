"""The contact sheet: each result's telling picture, a page of cases at a time."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from CardiacEPCore.io.output import digest, unedited
from CardiacEPCore.progress import Progress
from CardiacEPCore.report.figures import PAGE_WIDTH_IN, literal, make_figure
from CardiacEPCore.report.page import SCREEN_DPI, Picture

_CONTENTS = ".contact-sheet.json"
_COLUMNS, _ROWS = 2, 6
_TILE_HEIGHT_IN, _TITLE_HEIGHT_IN = 2.0, 0.25
_TILE_PIXELS = (880, 380)

Tile = tuple[str, Path | None]
"""A title, and the picture unless the case failed."""


@dataclass(frozen=True)
class KeptPicture(Picture):
    """A picture that goes both into a report and into a file, and is drawn once."""

    _rendered: dict[tuple[str, int], bytes] = field(default_factory=dict)

    @classmethod
    def of(cls, picture: Picture) -> "KeptPicture":
        return cls(picture.name, picture.caption, picture.draw)

    def render(self, file_format: str = "png", dpi: int = SCREEN_DPI) -> bytes:
        if (file_format, dpi) not in self._rendered:
            self._rendered[file_format, dpi] = super().render(file_format, dpi)
        return self._rendered[file_format, dpi]


def contact_sheet(tiles: Sequence[Tile], earlier: Path, folder: Path, progress: Progress) -> list[Picture]:
    """Write the pages into `folder`. One that would be the same as in the `earlier` results is not drawn again."""
    size = _COLUMNS * _ROWS
    pages = [tiles[start : start + size] for start in range(0, len(tiles), size)]
    contents = {
        f"contact-sheet-{number}.png": [[title, path and digest(path)] for title, path in page]
        for number, page in enumerate(pages, 1)
    }
    kept = unedited(earlier, [_CONTENTS, *contents])
    before = json.loads((earlier / _CONTENTS).read_bytes()) if _CONTENTS in kept else {}
    pictures: list[Picture] = []
    for number, (name, page) in enumerate(zip(contents, pages, strict=True), 1):
        progress((number - 1) / len(pages), "Drawing the contact sheet")
        same = name in kept and before.get(name) == contents[name]
        rendered = {("png", SCREEN_DPI): (earlier / name).read_bytes()} if same else {}
        pictures.append(KeptPicture(Path(name).stem, f"Page {number} of {len(pages)}.", partial(_draw, page), rendered))
        (folder / name).write_bytes(pictures[-1].render())
    (folder / _CONTENTS).write_text(json.dumps(contents))
    return pictures


def _draw(tiles: Sequence[Tile]) -> Figure:
    rows = -(-len(tiles) // _COLUMNS)
    figure = make_figure(rows * _TILE_HEIGHT_IN, PAGE_WIDTH_IN, layout=None)
    title_share = _TITLE_HEIGHT_IN / _TILE_HEIGHT_IN
    for index, (title, path) in enumerate(tiles):
        row, column = divmod(index, _COLUMNS)
        left, bottom = (column + 0.01) / _COLUMNS, 1 - (row + 1) / rows
        colour = "#1c2530" if path else "#b3261e"
        figure.text(left, bottom + (1.02 - title_share) / rows, literal(title[:70]), fontsize=8, color=colour)
        if path:
            axes = figure.add_axes((left, bottom, 0.98 / _COLUMNS, (1 - title_share) / rows), anchor="NW")
            axes.set_axis_off()
            with Image.open(path) as image:
                image.thumbnail(_TILE_PIXELS)
                axes.imshow(np.asarray(image.convert("RGB")))
    return figure
