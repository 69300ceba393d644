"""Predicting from the ECG: ten times the cohort.

`cardiac-ep train --outcome male` with default settings, on `ecg/cohort/` and on ten copies of it. Each copy has its own
gain for each chest lead and its own patient IDs, so that the study counts them as different patients. Only the time
means anything. The registries have no ECGs, two features, and deaths.

In view during tuning: all of these.
"""

import json
import math
import re
import tempfile
from pathlib import Path

from bench_predictor import COHORT
from harness import Figure, run_command

from CardiacEPCore.io.table import columns_of, read_table, write_table
from support.predictor_cohorts import registry, registry_table


def with_chest_gains(header, copy):
    for lead in range(1, 7):
        gain = 1000 * math.exp(0.3 * math.cos(math.tau * (copy / 10 + lead / 3)))
        header = re.sub(rf"(?m) 1000(\.0)?(?=[(/].* V{lead}\s*$)", f" {gain:.0f}", header)
    return header


def write_copies(folder):
    table, rows = read_table(COHORT), []
    for copy in range(10):
        (folder / str(copy)).mkdir()
        for path in (COHORT.parent / "records").iterdir():
            if path.suffix == ".hea":
                (folder / str(copy) / path.name).write_text(with_chest_gains(path.read_text(), copy))
            else:
                (folder / str(copy) / path.name).symlink_to(path.resolve())
        for cells in table.rows:
            row = dict(zip(table.headers, cells, strict=True))
            rows.append(row | {"ecg": f"{copy}/{Path(row['ecg']).name}", "patient": f"{row['patient']}-{copy}"})
    write_table(folder / "cohort.csv", columns_of(rows))
    return folder / "cohort.csv"


def registries():
    with tempfile.TemporaryDirectory() as name:
        path, times = Path(name, "registry.csv"), []
        for count in (1000, 10_000):
            table = registry_table(*registry(count, death_rate=0.05)[:2])
            write_table(path, {header: table.text(header) for header in table.headers})
            options = ["--outcome", "recurrence", "--clinical", "age", "AF type", "--out", Path(name, "out")]
            times.append(run_command("train", path, *options)[0])
    measured = f"{times[1] / times[0]:.1f}× ({times[1]:.0f} s against {times[0]:.0f} s)"
    yield Figure("Time for a registry of 10,000, against 1,000", measured, "15×", times[1] <= 15 * times[0])


def figures():
    yield from registries()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (small, _), (large, gb) = (
            run_command("train", cohort, "--outcome", "male", "--out", folder / "out")
            for cohort in (COHORT, write_copies(folder))
        )
        patients = json.loads((folder / "out" / "summary.json").read_text())["patients"]
    measured = f"{large / small:.1f}× ({large:.0f} s against {small:.0f} s), {gb:.1f} GB"
    yield Figure(f"Time for {patients:,} patients", measured, "15×", large <= 15 * small)
