"""Where fibrosis and low voltage lie across a cohort, in atrial coordinates."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from CardiacEPCore.anatomy import COORDINATE_NAMES, Anatomy, atrial_coordinates, coordinate_grid
from CardiacEPCore.anatomy.coordinates import GRID_SIZE, grid_cells
from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.colours import ColourScale
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.io.table import write_table
from CardiacEPCore.report.coordinate_maps import coordinate_figure
from CardiacEPCore.report.page import Picture, Section
from CardiacEPCore.scene.reading import surface_from_model
from CardiacEPSuiteLib.scene.patient import Patient
from CardiacEPSuiteLib.scene.results import anatomy_of
from LATInterpolationLib.activation.mapping import BIPOLAR
from LATInterpolationLib.scene.scales import shown_where
from LATInterpolationLib.voltage.low_voltage import threshold_mv

CASE_FILE, COHORT_FILE = "wall_maps.npz", "wall_maps.csv"
EVERYONE = "all cases"
# Where few of the cases were measured, a share would speak for them alone.
_LEAST_MEASURED = 0.5
_METHODS = (
    "Each atrium was given two coordinates from its named ostia and mitral valve, after the universal atrial "
    "coordinates (Roney et al., 2019), and the share of cases affected was taken at each place."
)


def _layers(patient: Patient) -> Iterator[tuple[str, Surface, Anatomy, FloatArray]]:
    """Yield what is affected, as 0 or 1 at each vertex, and NaN where it is not measured."""
    for scan in patient.scans():
        arrays = scan.arrays
        values = np.where(arrays["Counted"] > 0, arrays["Fibrosis"], np.nan)
        yield f"Fibrosis {patient.phase(scan)} ablation", scan.surface, scan.anatomy, values
    for mapped in patient.maps():
        arrays, below_mv = mapped.arrays, threshold_mv(mapped.settings, "bipolar")
        if BIPOLAR in arrays and below_mv:
            values = np.where(shown_where(arrays, BIPOLAR), arrays[BIPOLAR] < below_mv, np.nan)
            title = f"Low voltage {patient.phase(mapped)} ablation"
            yield title, surface_from_model(mapped.model), anatomy_of(mapped), values


def write_case(patient: Patient, folder: Path) -> None:
    """Keep a grid for the latest scan and map of each phase. One whose anatomy is in doubt gets an empty one."""
    grids: dict[str, Any] = {}
    for title, surface, anatomy, values in _layers(patient):
        grids[title] = np.full((GRID_SIZE, GRID_SIZE), np.nan)
        with suppress(InputError):
            grids[title] = coordinate_grid(surface, atrial_coordinates(surface, anatomy), values)
    if grids:
        np.savez_compressed(folder / CASE_FILE, **grids)


@dataclass
class _Tally:
    cases: int = 0
    measured: FloatArray = field(default_factory=lambda: np.zeros((GRID_SIZE, GRID_SIZE)))
    affected: FloatArray = field(default_factory=lambda: np.zeros((GRID_SIZE, GRID_SIZE)))

    def add(self, grid: FloatArray) -> None:
        self.cases += 1
        self.measured += np.isfinite(grid)
        self.affected += np.nan_to_num(grid)

    @property
    def percent(self) -> FloatArray:
        enough = self.measured >= _LEAST_MEASURED * self.cases
        return np.where(enough, 100 * self.affected / np.maximum(self.measured, 1), np.nan)


def cohort_section(files: Mapping[str, Path], groups: Mapping[str, str], folder: Path) -> list[Section]:
    """Average the cases' grids, over all and by each one's group, and write the table behind the pictures."""
    tallies: dict[str, dict[str, _Tally]] = defaultdict(lambda: defaultdict(_Tally))
    unplaced: dict[str, list[str]] = defaultdict(list)
    for code, path in files.items():
        with np.load(path) as grids:
            for title, grid in grids.items():
                if np.isnan(grid).all():
                    unplaced[title].append(code)
                    continue
                for group in filter(None, (EVERYONE, groups.get(code))):
                    tallies[title][group].add(grid)
    cautions = [
        f"{title}: the map leaves out {', '.join(codes)}, whose veins and valve are not all surely named."
        for title, codes in unplaced.items()
    ]
    if tallies:
        _write_table(folder / COHORT_FILE, tallies)
    pictures = [_picture(title, by_group) for title, by_group in tallies.items()]
    return [Section("Across the cohort", pictures, cautions, _METHODS * bool(tallies))] * bool(tallies or unplaced)


def _picture(title: str, by_group: Mapping[str, _Tally]) -> Picture:
    order = sorted(by_group, key=lambda group: (group != EVERYONE, group))
    grids = {f"{group} (n = {by_group[group].cases})": by_group[group].percent for group in order}
    highest = max(np.nanmax(grid, initial=10) for grid in grids.values())
    scale = ColourScale("Cases affected (%)", 0, float(10 * np.ceil(highest / 10)), "magma")
    caption = f"{title}. Grey was measured in under half of the cases. Differences between groups are not tested."
    return Picture(title.lower().replace(" ", "-"), caption, partial(coordinate_figure, grids, scale))


def _write_table(path: Path, tallies: Mapping[str, Mapping[str, _Tally]]) -> None:
    centres, on_wall = grid_cells(GRID_SIZE)
    columns: dict[str, Sequence[Any]] = dict(zip(COORDINATE_NAMES, centres[on_wall].T, strict=True))
    for title, by_group in tallies.items():
        for group, tally in by_group.items():
            columns[f"{title}, {group} (%)"] = tally.percent[on_wall].tolist()
            columns[f"{title}, {group} (n)"] = tally.measured[on_wall].tolist()
    write_table(path, columns)
