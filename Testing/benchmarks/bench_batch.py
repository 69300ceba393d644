"""Cohorts: on one core and on two, and at ten times the size

`cardiac-ep batch` analyses 12 scans of the 2018 Atria Segmentation Challenge from nothing: fibrosis, the unfolded map,
a report and a scene for each, then the table and the contact sheet. It runs with `--jobs 1` and with `--jobs 2`, and
each case has one thread. The times are wall times of the whole command. The figures are the same if the two
`cohort.csv` files are, byte for byte. Resuming is the same command on the finished folder.

Then 12 and 120 real ECGs go through the command, `start_cohort` and the panel, on two cores. The freeze is the panel's
longest stretch without Qt's event loop, in processor time.

In view during tuning: these inputs.
"""

import csv
import json
import tempfile
from pathlib import Path

from bench_tenfold import HOME, afresh, import_everything, in_turn, timed_step, user_of
from harness import DATA, Figure, run_command, timed


def write_manifest(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def in_panel(manifest, out):
    """Return the wall time and the freeze."""

    def run(user):
        cohort = user.panel.cohort
        cohort.ui.manifestPath.currentPath, cohort.ui.resultsPath.currentPath = str(manifest), str(out)
        cohort.ui.runCohortButton.click()
        user.desktop.settle(lambda: "were analysed" in cohort.finding.text, 900)

    import_everything()
    with user_of(HOME, None, "panel") as user:
        user.enter()
        (_, freeze_s), seconds = timed(lambda: timed_step(user, run))
    return seconds, freeze_s


def tenfold():
    from CardiacEPSuiteLib.batch.cohort import start_cohort

    ecgs, runs = sorted(DATA.glob("ecg/cohort/records/*.hea")), []
    for count in (12, 120):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            manifest = write_manifest(folder / "cases.csv", ("case", "ecg"), enumerate(ecgs[:count]))
            command, resumed = (run_command("batch", manifest, "--out", folder / "command")[0] for _ in range(2))
            logic = timed(lambda: start_cohort(manifest, folder / "logic").result())[1]  # noqa: B023
            runs.append((command, logic, *afresh(in_panel, manifest, folder / "panel"), resumed))
    command, logic, panel, freeze, resumed = zip(*runs, strict=True)
    for front, seconds in {"the command": command, "`start_cohort`": logic, "the panel": panel}.items():
        yield Figure(f"12 → 120 ECGs: {front}", in_turn(seconds), "10×", seconds[1] <= 10 * seconds[0])
    yield Figure("The panel's freeze", in_turn(freeze), "1 s", max(freeze) <= 1)
    yield Figure("Resuming those cohorts", in_turn(resumed))


def figures():
    cases = sorted(DATA.glob("lge/la2018_*"))[:12]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = [(case.name, case / "lge.nrrd", case / "cavity.nrrd") for case in cases]
        write_manifest(folder / "cases.csv", ("case", "lge", "cavity"), rows)

        def batch(jobs):
            return run_command("batch", folder / "cases.csv", "--out", folder / str(jobs), "--jobs", jobs)[0]

        one, two, resumed = batch(1), batch(2), batch(2)
        done = json.loads((folder / "2" / "summary.json").read_text())["done"]
        same = (folder / "1" / "cohort.csv").read_bytes() == (folder / "2" / "cohort.csv").read_bytes()
    yield Figure("Cases done", f"{done} of {len(cases)}", "all", done == len(cases))
    yield Figure("Two cores against one", f"{one / two:.2f}× ({two:.0f} s, {one:.0f} s)", "1.7×", one / two >= 1.7)
    yield Figure("The same figures", "yes" if same else "no", "yes", same)
    yield Figure("Resuming a finished cohort", f"{resumed:.1f} s")
    yield from tenfold()
