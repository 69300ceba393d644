"""Outcome study: registries with short follow-up.

Each line is 200 simulated registries, written as a batch's table and studied with default settings but without the
forests. Patients enter over three years and drop out at 15% a year, or 60% where it says so. The hazards are not
proportional, so the model is the wrong one for them. The truth is the population's risk at 572 days.

In view during tuning: none of these registries.
"""

import numpy as np
from harness import Figure

from AblationPredictorLib import Settings
from AblationPredictorLib.io.cohort_reader import read_cohort
from AblationPredictorLib.validation.study import run_study
from support.predictor_cohorts import registry, registry_table

REGISTRIES = 200
SCENARIOS = {
    "600 patients": (600, {}),
    "150 patients": (150, {}),
    "300 patients, 60% drop-out, 10% deaths a year": (300, {"death_rate": 0.1, "drop_out_rate": 0.6}),
}


def studied(count, seed, rates, censoring="time-to-event"):
    outcomes, features, _ = registry(count, seed, **rates)
    settings = Settings(forests="off", censoring=censoring)
    cohort = read_cohort(registry_table(outcomes, features), None, "recurrence", list(features), settings)
    return run_study(cohort, settings).summary()


def true_auc(risk):
    """The AUC of the true risks, which no model can beat."""
    order = np.argsort(risk)
    return risk[order] @ np.cumsum(1 - risk[order]) / (risk.sum() * (1 - risk).sum())


def figures():
    for name, (count, rates) in SCENARIOS.items():
        risk = np.concatenate([registry(20_000, seed, **rates)[2] for seed in range(3)])
        truth, found = risk.mean(), [studied(count, 1000 + seed, rates) for seed in range(REGISTRIES)]
        mean = np.mean([summary["mean_probability"] for summary in found])
        yield Figure(f"{name}: mean risk", f"{mean:.1%} for {truth:.1%}", "within 2 points", abs(mean - truth) <= 0.02)
        for key, label in {"mean_probability": "mean risk", "base_rate": "observed risk"}.items():
            covered = np.mean([summary[f"{key}_low"] <= truth <= summary[f"{key}_high"] for summary in found])
            yield Figure(f"– the {label}'s interval covers it", f"{covered:.1%}", "90–98%", 0.9 <= covered <= 0.98)
        yield Figure(
            "– mean AUC, and that of the true risks", f"{np.mean([s['auc'] for s in found]):.3f}, {true_auc(risk):.3f}"
        )
        paper = np.mean([studied(count, 1000 + seed, rates, "paper")["mean_probability"] for seed in range(10)])
        yield Figure("– mean risk by the paper's rule, in ten of them", f"{paper:.1%}")
