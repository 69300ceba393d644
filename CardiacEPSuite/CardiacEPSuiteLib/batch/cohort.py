"""A cohort's run, and its table, contact sheet and report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from CardiacEPCore.errors import InputError
from CardiacEPCore.io.cells import FLAGS, MISSING
from CardiacEPCore.io.output import check_replaceable, staging
from CardiacEPCore.io.study_columns import Moment, moment_of
from CardiacEPCore.io.table import columns_of, write_table
from CardiacEPCore.progress import Progress, span
from CardiacEPCore.report.outcome import Outcome
from CardiacEPCore.report.page import Section
from CardiacEPCore.runtime.command import Job
from CardiacEPCore.runtime.processes import Child
from CardiacEPCore.scene.host import Node, Scene, default_scene, desktop_launcher, nodes_of
from CardiacEPCore.scene.loading import add_node
from CardiacEPCore.scene.result import ROLE
from CardiacEPCore.scene.views.workspace import Workspace, show
from CardiacEPCore.scene.writing import set_table
from CardiacEPCore.summary import Summary
from CardiacEPSuiteLib.batch import common_threshold, wall_maps
from CardiacEPSuiteLib.batch.contact_sheet import Tile, contact_sheet
from CardiacEPSuiteLib.batch.manifest import Case, read_manifest
from CardiacEPSuiteLib.batch.record import ECG, RECOMPUTED, retire
from CardiacEPSuiteLib.batch.renamed import follow_renamed
from CardiacEPSuiteLib.batch.schedule import run_cases
from CardiacEPSuiteLib.batch.status import manifest_cautions, notes, status, status_section, summarise
from CardiacEPSuiteLib.batch.worker import Done
from CardiacEPSuiteLib.commands import BATCH, BatchSettings
from CardiacEPSuiteLib.report.patient_row import QUANTITIES, write_dictionary
from CardiacEPSuiteLib.runner import REPORT, SCENE, SUMMARY, write_outcome

TABLE = "cohort.csv"
_QUANTITIES = QUANTITIES | common_threshold.QUANTITIES
_MOST_GROUPS = 5


def run(job: Job) -> Outcome:
    return _run(job.args.manifest, job.args.out, job.settings, job.scene, job.folder, job.progress, None)


def start_cohort(manifest: str | Path, out: str | Path, settings: BatchSettings | None = None) -> Child:
    """Start what the command does, in a process with a scene of its own. Its result is the summary."""
    settings = settings or BatchSettings()
    read_manifest(Path(manifest), _named(settings))  # Refuse a bad manifest before starting another Slicer.
    launcher = desktop_launcher()
    paths = Path(manifest).absolute(), Path(out).absolute()
    return Child(_in_child, *paths, settings, launcher, launcher=launcher)


def _named(settings: BatchSettings) -> list[str]:
    return [name.strip() for name in (*settings.carry.split(","), settings.outcome) if name.strip()]


def _in_child(manifest: Path, out: Path, settings: BatchSettings, launcher: str | None, progress: Progress) -> Summary:
    scene = default_scene()
    with staging(out, BATCH.name) as folder:
        outcome = _run(manifest, out, settings, scene, folder, span(progress, 0, 0.95), launcher)
        write_outcome(outcome, scene, folder, span(progress, 0.95, 1))
    return outcome.summary | {"warnings": outcome.warnings}


def _run(
    manifest: Path,
    out: Path,
    settings: BatchSettings,
    scene: Scene,
    folder: Path,
    progress: Progress,
    launcher: str | None,
) -> Outcome:
    listed = read_manifest(manifest, _named(settings))
    cases = listed.cases
    groups = _groups(cases, settings.outcome)
    check_replaceable(out, [TABLE, SUMMARY, REPORT, SCENE])
    unclaimed = follow_renamed(cases, out, span(progress, 0, 0))
    results = run_cases(cases, out.resolve(), settings, span(progress, 0, 0.95), launcher)
    for done in results:
        for own in (done.folder, done.folder / RECOMPUTED) if done.problem else ():
            retire(own)
    figures = [done.record.figures for done in results]
    threshold = common_threshold.choose(figures, settings.common_threshold)
    columns = _columns(results, out.resolve(), threshold)
    write_table(folder / TABLE, columns)
    write_dictionary(folder / "dictionary.csv", _QUANTITIES)
    show(scene, Workspace(table=add_cohort_table(scene, columns)))
    tiles = [tile for done in results for tile in _tiles(done)]
    pages = contact_sheet(tiles, out, folder, span(progress, 0.95, 1))
    files = {d.case.name: d.folder / wall_maps.CASE_FILE for d in results if wall_maps.CASE_FILE in d.record.files}
    summary = summarise(results, listed) | {"fibrosis_common_threshold": threshold}
    cautions = [*common_threshold.cautions(figures, threshold), *manifest_cautions(listed, unclaimed)]
    sections = [status_section(results, summary, cautions), *wall_maps.cohort_section(files, groups, folder)]
    return Outcome("Cohort", summary, [*sections, Section("Contact sheet", pages)])


def _groups(cases: Sequence[Case], outcome: str) -> dict[str, str]:
    """Return each case's outcome in words: from the named column, or else from one that says yes or no of an event."""
    cells = {header: [case.carried[header].strip() for case in cases] for header in cases[0].carried}
    known = {header: {cell.casefold() for cell in own} - MISSING for header, own in cells.items()}
    if outcome:
        header = next((header for header in cells if header.casefold() == outcome.casefold()), None)
        if header is None or len(known[header]) > _MOST_GROUPS:
            raise InputError(f"The outcome must be a carried column with up to {_MOST_GROUPS} values, not {outcome!r}.")
    else:
        header = next((h for h in cells if moment_of(h) is Moment.EVENT and known[h] <= FLAGS.keys()), None)
    if header is None:
        return {}
    words = {cell: "yes" if flag else "no" for cell, flag in FLAGS.items()} if known[header] <= FLAGS.keys() else {}
    values = {case.name: cell.casefold() for case, cell in zip(cases, cells[header], strict=True)}
    return {code: f"{header}: {words.get(value, value)}" for code, value in values.items() if value in known[header]}


def _facts(done: Done, out: Path) -> dict[str, Any]:
    own = {"case": done.case.name, "status": status(done), "notes": notes(done)}
    carried = {f"{key} (manifest)" if key.casefold() in own else key: cell for key, cell in done.case.carried.items()}
    ecg = {"ecg": (done.folder / ECG).relative_to(out).as_posix()} if ECG in done.record.files else {}
    return own | carried | ecg


def _figures(done: Done, threshold: float | None) -> Summary:
    if threshold is None or common_threshold.CASE_FILE not in done.record.files:
        return done.record.figures
    return done.record.figures | common_threshold.figures(done.folder / common_threshold.CASE_FILE, threshold)


def _columns(results: Sequence[Done], out: Path, threshold: float | None) -> dict[str, list[Any]]:
    """The cases' own facts come first, then the patient's row, then every other figure."""
    facts = columns_of([_facts(done, out) for done in results])
    figures = columns_of([_figures(done, threshold) for done in results])
    for key in sorted(figures, key=lambda key: key.removeprefix("after_") not in _QUANTITIES):
        cells = ["; ".join(map(str, cell)) if isinstance(cell, list) else cell for cell in figures[key]]
        facts[f"{key} (computed)" if key in facts else key] = cells
    return facts


def _tiles(done: Done) -> list[Tile]:
    name = done.case.name if status(done) == "done" else f"{done.case.name} ({status(done)})"
    return [(f"{name}: {title}", done.folder / file) for file, title in done.record.previews.items()] or [(name, None)]


def add_cohort_table(scene: Scene, columns: Mapping[str, Sequence[Any]]) -> Node:
    """Show the cohort's table in a scene, in place of the last one."""
    earlier = [node for node in nodes_of(scene, "vtkMRMLTableNode") if node.GetAttribute(ROLE) == "cohort.table"]
    node = earlier[-1] if earlier else add_node(scene, "vtkMRMLTableNode", "Cohort")
    node.SetAttribute(ROLE, "cohort.table")
    node.SetLocked(True)
    return set_table(node, columns)
