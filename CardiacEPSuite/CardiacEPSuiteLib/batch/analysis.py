"""One case: analysing its files, or reading the scene that the user has corrected."""

import pkgutil
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from CardiacEPCore.errors import InputError
from CardiacEPCore.io.ecg import write_ecg_csv
from CardiacEPCore.io.output import check_replaceable, digest, staging
from CardiacEPCore.progress import Progress, span, steps
from CardiacEPCore.report.outcome import Outcome
from CardiacEPCore.report.page import Picture, Section
from CardiacEPCore.runtime.command import Job
from CardiacEPCore.runtime.scratch import scratch
from CardiacEPCore.scene.ecg import ECGResult, corrections_of, ecg_from_node
from CardiacEPCore.scene.host import default_scene, load_scene, make_scene
from CardiacEPCore.summary import Summary
from CardiacEPSuiteLib.batch import common_threshold, wall_maps
from CardiacEPSuiteLib.batch.contact_sheet import KeptPicture
from CardiacEPSuiteLib.batch.manifest import Case
from CardiacEPSuiteLib.batch.naming import Naming
from CardiacEPSuiteLib.batch.ownership import choose_case, file_as_case, foreign_scene, require_shared_recording
from CardiacEPSuiteLib.batch.record import ECG, JOB, PREVIEWS, UNCORRECTED, Record, set_aside
from CardiacEPSuiteLib.batch.steps import Step
from CardiacEPSuiteLib.jobs import use_image
from CardiacEPSuiteLib.logic import CardiacEPSuiteLogic
from CardiacEPSuiteLib.report.sections import case_sections
from CardiacEPSuiteLib.runner import REPORT, SUMMARY, write_outcome
from CardiacEPSuiteLib.scene.patient import Patient
from CardiacEPSuiteLib.settings import AFTER, BEFORE, Settings

_DESCRIPTION = (SUMMARY, REPORT, ECG, wall_maps.CASE_FILE, common_threshold.CASE_FILE)
"""The files that are written anew from a corrected scene."""


def analyse(case: Case, folder: Path, recipe: str, progress: Progress) -> None:
    logic = CardiacEPSuiteLogic(default_scene())
    logic.scene.Clear(False)  # Of the worker's last case.
    check_replaceable(folder, [SUMMARY, REPORT])
    folder.mkdir(parents=True, exist_ok=True)
    with staging(folder, JOB) as staged:
        extra = _run_steps(case, logic, staged, span(progress, 0, 0.6))
        naming, joint = Naming(case), case.steps[-1][1]
        if joint.imaged_atrium:
            use_image(logic, joint.imaged_atrium, joint, staged, span(progress, 0.6, 0.63))
        naming.rename(logic.scene)
        logic.analyse(Settings.from_dict(vars(joint)), span(progress, 0.63, 0.7))
        file_as_case(logic.scene, case.name, recipe)
        _describe(case, logic, staged, span(progress, 0.7, 1), Record(recipe, figures=naming.values(extra)))


def _run_steps(case: Case, logic: CardiacEPSuiteLogic, folder: Path, progress: Progress) -> Summary:
    extra: Summary = {}
    for (step, args), share in steps(case.steps[:-1], progress, "Analysing"):
        extra |= _run_step(step, args, logic, folder / step.name, share)
    return extra


def _run_step(step: Step, args: Namespace, logic: CardiacEPSuiteLogic, folder: Path, progress: Progress) -> Summary:
    """Return the figures that no result in the scene holds, such as the overlap with a reference."""
    command, earlier = step.command, logic.patient.module_results()
    settings = command.settings.from_dict(vars(args)) if command.settings else None
    folder.mkdir()
    outcome = pkgutil.resolve_name(command.run)(Job(args, settings, logic.scene, folder, progress))
    results = [result for result in logic.patient.module_results() if result not in earlier]
    for result in results:
        logic.setPhase(result, AFTER if step.after_ablation else BEFORE)
    held = {"warnings"} | {key for result in results for key in result.summary()}
    prefix = "after_" * step.after_ablation + step.subcommand
    return {f"{prefix}.{key}": value for key, value in outcome.summary.items() if key not in held}


def update(case: Case, folder: Path, corrected_scene: Path, progress: Progress) -> None:
    """Describe the case anew from the user's scene, which is only read."""
    old, correction = Record.read(folder), digest(corrected_scene)
    logic = CardiacEPSuiteLogic(load_scene(corrected_scene, default_scene(), folder))
    is_own = choose_case(logic.scene, old.recipe)
    # The user may have named the scene after the patient.
    name = "The saved scene"
    if not logic.patient.module_results():
        raise InputError(f"{name} in the case's folder holds no results. Move it elsewhere.")
    if is_own is False:
        raise foreign_scene(name)
    if is_own is None and correction != old.correction:
        with scratch(folder) as unused:
            afresh = CardiacEPSuiteLogic(make_scene())
            _run_steps(case, afresh, unused, span(progress, 0, 0.2))
            require_shared_recording(logic.patient, afresh.patient, name)
    check_replaceable(folder, [SUMMARY, REPORT])
    Naming(case).rename(logic.scene)
    logic.patient.refresh(span(progress, 0.2, 0.4))
    logic.analyse(progress=span(progress, 0.4, 0.5))
    with staging(folder, JOB) as staged:
        # Masks and surfaces from before the correction must not pass for corrected ones.
        outdated = [name for name in old.files if Path(name).name not in _DESCRIPTION]
        set_aside(folder, outdated, staged / UNCORRECTED)
        record = Record(old.recipe, correction, former_defaults=old.former_defaults)
        _describe(case, logic, staged, span(progress, 0.5, 1), record)


def _describe(case: Case, logic: CardiacEPSuiteLogic, staged: Path, progress: Progress, record: Record) -> None:
    patient = logic.patient
    sections = [_keeping_first_picture(section) for section in case_sections(patient, span(progress, 0, 0.2))]
    figures = logic.figures(span(progress, 0.2, 0.3), patient) | record.figures | _write_ecg(patient, staged)
    outcome = Outcome(case.name, figures, sections)
    if not record.correction:
        logic.show()
    write_outcome(outcome, None if record.correction else logic.scene, staged, span(progress, 0.3, 1))
    wall_maps.write_case(patient, staged)
    common_threshold.write_case(patient, staged)
    previews = _write_previews(sections, staged)
    replace(record, code=case.name, figures=figures, cautions=outcome.warnings, previews=previews).write(staged)


def _write_ecg(patient: Patient, staged: Path) -> Summary:
    """Copy the ECG from before ablation. Return what a reader overruled in it, which the predictor then honours."""
    ecgs = [r.ecg for r in patient.studies() if isinstance(r, ECGResult) and r.ecg and patient.phase(r) == BEFORE]
    if not ecgs:
        return {}
    write_ecg_csv(staged / ECG, ecg_from_node(ecgs[-1]))
    return corrections_of(ecgs[-1]).given()


def _keeping_first_picture(section: Section) -> Section:
    first = next(iter(section.pictures), None)
    blocks: list[Any] = [KeptPicture.of(b) if isinstance(b, Picture) and b is first else b for b in section.blocks]
    return replace(section, blocks=blocks)


def _write_previews(sections: Sequence[Section], staged: Path) -> dict[str, str]:
    (staged / PREVIEWS).mkdir()
    previews = {}
    for index, section in enumerate(section for section in sections if section.pictures):
        name = f"{PREVIEWS}/{index}.png"
        (staged / name).write_bytes(section.pictures[0].render())
        previews[name] = section.title
    return previews
