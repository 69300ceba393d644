"""An ECG in the scene: a table node with a column per lead, which also keeps a reader's corrections."""

import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, astuple, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
from cachetools import LRUCache

from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.ecg import ECG, LEADS, Analysis, Boundaries, Corrections, Fault, MedianBeat, analyse_ecg, check_ecg
from CardiacEPCore.ecg.analysis import as_corrections
from CardiacEPCore.ecg.quantities import P_BY_LEAD, QUANTITIES
from CardiacEPCore.ecg.record import Traces
from CardiacEPCore.ecg.settings import ECGSettings, MeasureSettings
from CardiacEPCore.errors import InputError
from CardiacEPCore.io.ecg import read_ecg
from CardiacEPCore.io.ecg.tabular import ecg_from_table, names_leads
from CardiacEPCore.progress import Progress, attending, in_worker, silent
from CardiacEPCore.scene.ecg_charts import ecg_charts
from CardiacEPCore.scene.host import Node, Scene
from CardiacEPCore.scene.loading import add_node
from CardiacEPCore.scene.logic import BaseLogic
from CardiacEPCore.scene.reading import require, table_from_node
from CardiacEPCore.scene.result import PREFIX, Result
from CardiacEPCore.scene.views.workspace import Workspace
from CardiacEPCore.scene.writing import set_table
from CardiacEPCore.summary import Summary, figure_rows, to_json

HEADER = PREFIX + "ECG"
CORRECTIONS = PREFIX + "Boundaries"
ANALYSIS = "ecg.analysis"
_KEPT_ANALYSES = 2

T = TypeVar("T")
_analyses: LRUCache[object, Analysis] = LRUCache(_KEPT_ANALYSES)


def _while_reporting(work: Callable[[], T], progress: Progress, fraction: float, stage: str) -> T:
    """Do work on arrays that cannot report for itself, and keep calling `progress`, so that it can be cancelled."""
    if progress is silent:
        return work()
    with attending(lambda: progress(fraction, stage)):
        return in_worker(work)()


def lead_columns(time_ms: FloatArray, traces: Traces) -> dict[str, FloatArray]:
    """Return `time_ms` and a column in mV for each of the twelve leads."""
    return {"time_ms": time_ms, **dict(zip(LEADS, traces.signals_mv.round(5), strict=True))}


def add_ecg(scene: Scene, ecg: ECG, name: str = "ECG") -> Node:
    """Add an ECG to the scene. The file's name is not used, since exports are often named after the patient."""
    columns = {key: values for key, values in lead_columns(ecg.time_ms, ecg).items() if np.isfinite(values[0])}
    node = set_table(add_node(scene, "vtkMRMLTableNode", name), columns)
    faults = list(map(astuple, ecg.faults))
    header: dict[str, object] = {"rate_hz": ecg.rate_hz, "high_pass_hz": ecg.high_pass_hz, "faults": faults}
    if ecg.device_median is not None:
        header["device_median"] = asdict(replace(ecg.device_median, signals_mv=ecg.device_median.signals_mv.round(5)))
    node.SetAttribute(HEADER, to_json(header))
    return node


def is_ecg_node(node: Node) -> bool:
    """Whether a table node holds a recording, and not, say, a list of patients."""
    table = require(node, "table", "vtkMRMLTableNode").GetTable()
    return names_leads(table.GetColumnName(index) or "" for index in range(table.GetNumberOfColumns()))


def _stored(node: Node) -> ECG:
    header, table = json.loads(node.GetAttribute(HEADER)), node.GetTable()
    signals = np.full((len(LEADS), table.GetNumberOfRows()), np.nan)
    for row, column in enumerate(map(table.GetColumnByName, LEADS)):
        if column is not None:
            signals[row] = np.asarray(column) if column.IsNumeric() else table_from_node(node).numbers(LEADS[row])
    median = header.get("device_median")
    return ECG(
        signals,
        header["rate_hz"],
        node.GetName(),
        header["high_pass_hz"],
        median and MedianBeat(**median | {"signals_mv": np.array(median["signals_mv"], float)}),
        tuple(Fault(tuple(leads), message) for leads, message in header["faults"]),
    )


def ecg_from_node(node: Node, settings: ECGSettings | None = None, progress: Progress = silent) -> ECG:
    """Return the checked ECG of a node from `add_ecg`, or of any table with a column per lead."""

    def check(ecg: ECG) -> ECG:
        return _while_reporting(lambda: check_ecg(ecg), progress, 0, "Checking the ECG")

    if require(node, "ECG", "vtkMRMLTableNode").GetAttribute(HEADER) is None:
        return check(ecg_from_table(table_from_node(node), settings or ECGSettings()))
    # The table may have been edited, so it is checked again, without repeating what is known.
    stored = _stored(node)
    checked = check(replace(stored, faults=()))
    known = {lead for fault in stored.faults for lead in fault.leads}
    new = [f for f in checked.faults if f not in stored.faults and not (f.leads and known.issuperset(f.leads))]
    return replace(checked, faults=(*stored.faults, *new))


def corrections_of(node: Node, settings: ECGSettings | None = None) -> Corrections:
    """Return what a reader has overruled in an ECG node, and on top of that in the settings."""
    kept = json.loads(node.GetAttribute(CORRECTIONS) or "{}")
    # Format 1 kept all five boundaries, with null for a wave that is not there.
    for flag, key in (("withhold_p", "p_end_ms"), ("withhold_qt", "t_end_ms")):
        kept.setdefault(flag, key in kept and kept[key] is None)
    return Corrections.from_dict(kept | (settings.given() if isinstance(settings, Corrections) else {}))


def _keep(node: Node, corrections: Corrections) -> None:
    node.SetAttribute(CORRECTIONS, to_json(given) if (given := corrections.given()) else None)


def _analysis(node: Node, corrections: Corrections, settings: ECGSettings | None, progress: Progress) -> Analysis:
    def measure(ecg: ECG) -> Analysis:
        analysis = analyse_ecg(ecg, corrections)
        # The repeatability takes longest, so it too is done while progress is reported.
        analysis.summary()
        return analysis

    ecg = ecg_from_node(node, settings, progress)
    key = zlib.crc32(ecg.signals_mv.tobytes()), ecg.rate_hz, ecg.high_pass_hz, ecg.faults, corrections
    if key not in _analyses:
        _analyses[key] = _while_reporting(partial(measure, ecg), progress, 0.3, "Measuring the ECG")
    return _analyses[key]


def analysis_from_node(node: Node, settings: ECGSettings | None = None, progress: Progress = silent) -> Analysis:
    """Analyse an ECG node, with a reader's corrections if there are any."""
    require(node, "ECG", "vtkMRMLTableNode")
    return _analysis(node, corrections_of(node, settings), settings, progress)


class ECGInput(Result):
    """A result that was made from an ECG node, and is out of date when that or its corrections change."""

    INPUT_ATTRIBUTES = (CORRECTIONS,)

    @property
    def ecg(self) -> Node | None:
        return self.inputs().get("ecg")


class ECGResult(ECGInput):
    """The median beat and the measurements of one ECG."""

    @property
    def settings(self) -> MeasureSettings:
        return MeasureSettings.from_dict(self.stored_settings)

    def analysis(self, progress: Progress = silent) -> Analysis:
        if self.ecg is None:
            raise InputError(f"The ECG of {self.title} was deleted. Load it again.")
        return analysis_from_node(self.ecg, self.settings, progress)

    def cautions(self) -> list[str]:
        return [*super().cautions(), *self.data["warnings"]]

    def summary(self) -> Summary:
        return self.data | {"warnings": self.cautions()}


class ECGLogic(BaseLogic):
    """Loads, measures and corrects ECGs.

    >>> node = logic.loadECG("resting.xml")
    >>> logic.measureECG(node).summary()["qrs_ms"]
    """

    RESULTS: ClassVar[Mapping[str, type[Result]]] = {ANALYSIS: ECGResult}

    def loadECG(self, path: str | Path, settings: ECGSettings | None = None, progress: Progress = silent) -> Node:
        """Add an ECG file to the scene as a table node. Any corrections among the settings stay with the node."""
        settings = settings or ECGSettings()
        read = partial(read_ecg, path, settings.rate_hz, settings.unit, settings.leads)
        ecg = _while_reporting(read, progress, 0, "Reading the ECG")
        progress(0.8, "Adding the ECG")
        node = add_ecg(self.scene, ecg)
        _keep(node, corrections_of(node, settings))
        return node

    def measureECG(self, ecgNode: Node, settings: ECGSettings | None = None, progress: Progress = silent) -> ECGResult:
        """Name the rhythm, and measure the median beat."""
        analysis = analysis_from_node(ecgNode, settings, progress)
        progress(0.95, "Adding the results")
        return self._recordMeasurements(ecgNode, analysis, settings)

    def _recordMeasurements(self, ecgNode: Node, analysis: Analysis, settings: ECGSettings | None) -> ECGResult:
        settings, summary = MeasureSettings.from_dict(settings.to_dict() if settings else {}), analysis.summary()
        names, values, _ = zip(*figure_rows(summary, QUANTITIES), strict=True)
        with self.recording(ANALYSIS, "ECG measurements", {"ecg": ecgNode}, settings) as run:
            median = lead_columns(analysis.median.time_ms, analysis.median)
            set_table(run.node("median", "vtkMRMLTableNode", "Median beat"), median)
            set_table(run.node("figures", "vtkMRMLTableNode", "ECG figures"), {"Figure": names, "Value": values})
            if by_lead := analysis.p_by_lead:
                columns = {P_BY_LEAD[key].heading: list(map(P_BY_LEAD[key].number, by_lead[key])) for key in by_lead}
                set_table(run.node("p_wave", "vtkMRMLTableNode", "P wave by lead"), columns)
            run.data = summary | {"warnings": analysis.cautions()}
        return ECGResult(run.result.record)

    def correctECG(
        self, ecgNode: Node, corrections: Corrections, settings: ECGSettings | None = None, progress: Progress = silent
    ) -> ECGResult:
        """Keep these corrections, in place of earlier ones, for every analysis of this ECG. Then measure it again."""
        analysis = _analysis(ecgNode, corrections, settings, progress)
        _keep(ecgNode, corrections)
        return self._recordMeasurements(ecgNode, analysis, ECGSettings.from_dict(vars(settings or ECGSettings())))

    def correctBoundaries(
        self, ecgNode: Node, boundaries: Boundaries | None, settings: ECGSettings | None = None
    ) -> ECGResult:
        """Keep these boundaries for every analysis of this ECG, or with `None` go back to the automatic ones."""
        corrections = Corrections() if boundaries is None else as_corrections(boundaries)
        rhythm = corrections_of(ecgNode).reader_rhythm
        return self.correctECG(ecgNode, corrections.replace(reader_rhythm=rhythm), settings)

    def rerun(self, result: Any, progress: Progress = silent) -> Result:
        return self.measureECG(result.input("ecg"), result.settings, progress)

    def recordingWorkspace(self, ecgNode: Node, analysis: Analysis) -> Workspace:
        """Return the views of an ECG's leads and median beat, with its P-wave table once it has been measured."""
        measured = [result for result in self.results(ANALYSIS) if result.ecg is ecgNode and not result.outdated()]
        table = measured[-1].outputs().get("p_wave") if measured else None
        return Workspace(charts=ecg_charts(self.scene, analysis), table=table)

    def workspace(self, result: Any) -> Workspace | None:
        return None if result.ecg is None else self.recordingWorkspace(result.ecg, result.analysis())
