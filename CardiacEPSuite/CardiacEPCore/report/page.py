"""The self-contained HTML page. All text is escaped."""

import base64
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from CardiacEPCore import NOTICE, __version__
from CardiacEPCore.progress import Progress, in_worker, silent
from CardiacEPCore.summary import Finding, Quantities, Row, figure_rows, format_value, readable

SCREEN_DPI = 130
_LONG_TABLE_ROWS = 14


@dataclass(frozen=True)
class Picture:
    name: str
    """The stem of its file when exported."""
    caption: str
    draw: Callable[[], Figure]

    def render(self, file_format: str = "png", dpi: int = SCREEN_DPI) -> bytes:
        # `draw` reads the scene, and the figure holds only arrays.
        stream, figure = io.BytesIO(), self.draw()
        # Packing a PNG harder takes half as long again, and saves a twentieth.
        packing = {"pil_kwargs": {"compress_level": 4}} if file_format == "png" else {}
        in_worker(figure.savefig)(stream, format=file_format, dpi=dpi, **packing)
        return stream.getvalue()


@dataclass(frozen=True)
class Grid:
    """A table, by columns. A long one is folded away."""

    caption: str
    columns: Mapping[str, Sequence[Any]]
    quantities: Quantities = field(default_factory=dict)
    """The heading and precision of the columns under these keys. Other numbers are shown to three digits."""

    @property
    def headings(self) -> list[str]:
        return [self.quantities[key].heading if key in self.quantities else key for key in self.columns]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        formats = [self.quantities[key].number if key in self.quantities else format_value for key in self.columns]
        cells = (map(shown, column) for shown, column in zip(formats, self.columns.values(), strict=True))
        return list(zip(*cells, strict=False))


@dataclass(frozen=True)
class Facts:
    """A summary's declared figures. Without declarations they are named by their keys, as suits a list of settings."""

    summary: Mapping[str, Any]
    quantities: Quantities | None = None

    @property
    def rows(self) -> list[Row]:
        if self.quantities is None:
            return [Row(label, text, "") for label, text in readable(self.summary)]
        return figure_rows(self.summary, self.quantities)


@dataclass(frozen=True)
class Folded:
    """Blocks that open on a click, such as diagnostics. They are printed open."""

    title: str
    blocks: Sequence["Block"]


Block = str | Picture | Grid | Facts | Folded


def _pictures(blocks: Sequence[Block]) -> list[Picture]:
    nested = (_pictures(block.blocks) if isinstance(block, Folded) else [block] for block in blocks)
    return [block for part in nested for block in part if isinstance(block, Picture)]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    """Text is a paragraph."""
    cautions: Sequence[str] = ()
    """What a reader must know about this case; the finding's are added. Shown first, and printed by the command."""
    methods: str = ""
    """Sentences for a paper's methods, with the settings used."""
    citations: Sequence[str] = ()
    finding: Finding | None = None
    """Opens the report with its main figures. The others are folded at the section's end."""
    notes: Sequence[str] = ()
    """Standing disclaimers, which hold for every case and go to the foot."""

    def __post_init__(self) -> None:
        if self.finding is not None:
            object.__setattr__(self, "cautions", list(dict.fromkeys([*self.finding.cautions, *self.cautions])))

    @property
    def pictures(self) -> list[Picture]:
        return _pictures(self.blocks)


def _methods(sections: Sequence[Section]) -> list[str]:
    """Return a paragraph for each section, leaving out one that another section's already begins with."""
    texts = list(dict.fromkeys(section.methods for section in sections if section.methods))
    return [text for text in texts if not any(other != text and other.startswith(text) for other in texts)]


def _opening(sections: Sequence[Section]) -> Iterator[tuple[Section, list[str]]]:
    """Yield each section with those of its cautions that no earlier one has."""
    said: set[str] = set()
    for section in sections:
        yield section, [caution for caution in section.cautions if caution not in said]
        said.update(section.cautions)


def write_page(path: Path, title: str, sections: Sequence[Section], progress: Progress = silent) -> None:
    total, drawn = sum(len(section.pictures) for section in sections), 0

    def source(picture: Picture) -> str:
        nonlocal drawn
        progress(drawn / total, "Drawing the report")
        drawn += 1
        return "data:image/png;base64," + base64.b64encode(picture.render()).decode()

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.globals.update(source=source, long_table=_LONG_TABLE_ROWS)
    template = environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    page = template.render(
        title=title,
        sections=sections,
        opening=list(_opening(sections)),
        methods=_methods(sections),
        citations=list(dict.fromkeys(citation for section in sections for citation in section.citations)),
        notes=list(dict.fromkeys(note for section in sections for note in section.notes)),
        notice=NOTICE,
        version=__version__,
    )
    path.write_text(page, encoding="utf-8")
