"""What the home module's subcommands do."""

from argparse import Namespace
from pathlib import Path

from CardiacEPCore.errors import InputError
from CardiacEPCore.io.cuts import read_anatomy, write_cuts
from CardiacEPCore.io.surfaces import write_surface
from CardiacEPCore.io.table import write_table
from CardiacEPCore.progress import Progress, span, steps
from CardiacEPCore.report.outcome import Outcome
from CardiacEPCore.runtime.command import Job
from CardiacEPCore.scene.hearts import load_segmentation
from CardiacEPCore.scene.host import load_scene
from CardiacEPSuiteLib.logic import CardiacEPSuiteLogic
from CardiacEPSuiteLib.report import patient_row
from CardiacEPSuiteLib.report.sections import TITLE, case_sections, export_pictures
from CardiacEPSuiteLib.settings import PHASES


def demo(job: Job) -> Outcome:
    logic = CardiacEPSuiteLogic(job.scene)
    logic.runSample(span(job.progress, 0, 0.8))
    return _describe(job, logic, "The sample patient (synthetic)")


def case(job: Job) -> Outcome:
    job.progress(0, "Opening the scene")
    logic = CardiacEPSuiteLogic(load_scene(job.args.scene, job.scene, job.folder))
    logic.patient.refresh(span(job.progress, 0, 0.4))
    # Options left at their defaults give way to what the user chose in the scene.
    chosen = {
        name: value for name, value in job.settings.to_dict().items() if value != getattr(type(job.settings), name)
    }
    settings = logic.settings().from_dict(logic.settings().to_dict() | chosen)
    if job.args.image:
        if not logic.patient.maps():
            raise InputError("The scene has no atrial map to join to the image. Give the scene.mrb that `lat` wrote.")
        use_image(logic, job.args.image, job.args, job.folder, span(job.progress, 0.4, 0.5))
    logic.analyse(settings, span(job.progress, 0.5, 0.75))
    if job.args.accept_registration:
        for registration in logic.patient.registrations():
            logic.accept(registration)
        logic.analyse(settings, span(job.progress, 0.75, 0.8))
    return _describe(job, logic, TITLE)


def use_image(logic: CardiacEPSuiteLogic, path: Path, args: Namespace, folder: Path, progress: Progress) -> None:
    """Let a file of the left atrium stand for the image, and write its cuts."""
    node = load_segmentation(logic.scene, path)
    node.SetName("Image of the atrium")
    cuts = read_anatomy(args.image_cuts) if args.image_cuts else None
    atrium = logic.useSurface(node, args.image_label, cuts, progress)
    write_cuts(folder / "image_cuts.mrk.json", atrium.anatomy)


def _describe(job: Job, logic: CardiacEPSuiteLogic, title: str) -> Outcome:
    patient = logic.patient
    sections = case_sections(patient, span(job.progress, 0.8, 0.86))
    figures = logic.figures(span(job.progress, 0.86, 0.89), patient)
    if not patient_row.unmarked(patient) and not patient.doubt():
        for phase, _ in steps(PHASES, span(job.progress, 0.89, 0.9), "Writing the tables"):
            row = patient_row.make_row(patient, phase, partly=True)
            if any(value is not None for value in row.values()):
                write_table(job.folder / f"patient-{phase}.csv", {key: [value] for key, value in row.items()})
        patient_row.write_dictionary(job.folder / "dictionary.csv")
    for number, result in enumerate((joint for joint in patient.joints() if joint.registration), 1):
        joint, name = patient.joint(result), "joint.vtp" if number == 1 else f"joint-{number}.vtp"
        write_surface(job.folder / name, joint.atrium.surface, joint.arrays)
    logic.show()
    if job.settings.pictures != "none":
        export_pictures(patient, sections, job.folder / "pictures", job.settings.pictures, span(job.progress, 0.9, 1))
    return Outcome(title, figures, sections)
