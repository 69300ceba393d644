"""How a cohort's run went: each case's status, and what its reader should know."""

from collections.abc import Sequence

from CardiacEPCore.report.page import Grid, Section
from CardiacEPCore.summary import Finding, Quantity, Summary
from CardiacEPSuiteLib.batch.manifest import Manifest
from CardiacEPSuiteLib.batch.record import RECOMPUTED
from CardiacEPSuiteLib.batch.worker import Done

QUANTITIES = {
    "cases": Quantity("Cases", "", 0, "Rows of the manifest."),
    "done": Quantity("Analysed", "", 0, "Cases with figures."),
    "failed": Quantity("Failed", "", 0, "Cases without figures. Their notes give the cause."),
    "corrected": Quantity("Corrected", "", 0, "Cases whose figures come from a scene that you saved."),
    "computed_in_this_run": Quantity("Computed in this run", "", 0, "The others were up to date."),
    "columns_carried": Quantity("Columns copied", "", 0, "The manifest's own columns that are in the cohort's table."),
}
_OUTDATED = (
    f"Its inputs or settings have changed since it was corrected. These figures are the new, uncorrected ones in "
    f"{RECOMPUTED}/; the corrected scene is untouched."
)

_MOST_LISTED = 10


def _is_outdated(done: Done) -> bool:
    return done.folder.name == RECOMPUTED != done.case.folder and not done.record.correction


def status(done: Done) -> str:
    if done.problem:
        return "failed"
    return "corrected" if done.record.correction else "corrections outdated" if _is_outdated(done) else "done"


def notes(done: Done) -> str:
    return " ".join(filter(None, [done.problem, _OUTDATED * _is_outdated(done), *done.record.cautions]))


def summarise(results: Sequence[Done], manifest: Manifest) -> Summary:
    failed = [done.case.name for done in results if done.problem]
    return {
        "cases": len(results),
        "done": len(results) - len(failed),
        "failed": len(failed),
        "corrected": sum(bool(done.record.correction) for done in results),
        "computed_in_this_run": sum(done.computed for done in results),
        "failed_cases": failed,
        "columns_carried": list(manifest.cases[0].carried),
        "columns_left_out": manifest.left,
    }


def finding(summary: Summary, cautions: Sequence[str]) -> Finding:
    sentence = f"{summary['done']} of {summary['cases']} cases were analysed."
    return Finding(sentence, summary, QUANTITIES, ["failed", "corrected", "computed_in_this_run"], cautions)


def manifest_cautions(manifest: Manifest, unclaimed_folders: int) -> list[str]:
    cautions = list(manifest.notes)
    if manifest.left:
        cautions.append(
            f"These columns could identify a patient, and were left out: {', '.join(manifest.left)}. "
            "To keep one, name it in the setting carry."
        )
    if unclaimed_folders:
        cautions.append(f"Folders of cases that have left the manifest, and were not touched: {unclaimed_folders}.")
    return cautions


def status_section(results: Sequence[Done], summary: Summary, cohort_cautions: Sequence[str]) -> Section:
    troubled = [f"{done.case.name} failed: {done.problem}" for done in results if done.problem]
    troubled += [f"{done.case.name}: {_OUTDATED}" for done in results if _is_outdated(done)]
    cautions = troubled[:_MOST_LISTED] + [f"And {len(troubled) - _MOST_LISTED} more."] * (len(troubled) > _MOST_LISTED)
    columns = {
        "Case": [done.case.name for done in results],
        "Status": list(map(status, results)),
        "Notes": list(map(notes, results)),
    }
    table = Grid("The figures are in cohort.csv.", columns)
    return Section("Cases", [table], finding=finding(summary, [*cautions, *cohort_cautions]))
