"""Outcome study: speed beside commit 2ac7e6e.

`cardiac-ep train --outcome male` with default settings on the 865 ECGs of `ecg/cohort/`, from the files to the report
and the scene, on one thread and without start-up. The older code is exported with `git archive` and timed in this run.
The two run in turn three times, and each one's fastest run counts.

In view during tuning: this cohort.
"""

import tempfile
from pathlib import Path

from harness import ROOT, Figure
from timed_study import export, timed_study


def figures():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        roots = export("2ac7e6e", folder / "older"), ROOT
        rounds = [[timed_study(root, folder) for root in roots] for _ in range(3)]
    old, new = (min(runs, key=lambda run: run[0]) for runs in zip(*rounds, strict=True))
    for index, kind in enumerate(("Wall time", "Processor time")):
        share = new[index] / old[index]
        yield Figure(kind, f"{new[index]:.1f} s against {old[index]:.1f} s: {share:.2f}", "0.50", share <= 0.5)
    for key, label in {
        "auc": "The model",
        "site_auc": "At an unseen site",
        "forest_ecg_parameters_auc": "The forest",
    }.items():
        now, then = new[2][key], old[2][key]
        yield Figure(f"{label}: AUC", f"{now:.3f} against {then:.3f}", "at most 0.005 less", now >= then - 0.005)
