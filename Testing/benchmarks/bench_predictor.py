"""Predicting from the ECG: the fast ensemble.

No public ECGs have ablation outcomes, so this is the paper's positive control: sex, in the 865 adults of `ecg/cohort/`.
The first rows are from `cardiac-ep train --outcome male` with default settings. LUDB has cardiology patients from a
third site, with amplitudes that had to be reconstructed.

The leakage rows cross-validate the same beats with shuffled outcomes, and with every patient entered again under
another ID. The planted signal is a wave of 0.1 mV, added to V2 at 120 ms in a random third of 300 patients.

In view during tuning: all of `ecg/cohort/`, so its AUCs are slightly optimistic, and LUDB's odd-numbered records.
"""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from harness import DATA, Figure
from scipy.special import logit

from AblationPredictorLib import AblationPredictorLogic, Outcomes, Settings, evaluate_predictions, study_arrays
from AblationPredictorLib.cohort.record import BEAT_TIME_MS
from AblationPredictorLib.io.cohort_reader import read_cohort
from AblationPredictorLib.models.novelty import fit_novelty
from AblationPredictorLib.validation.study import run_study
from AblationPredictorLib.validation.verdicts import interval
from CardiacEPCore.ecg import INDEPENDENT_LEADS
from CardiacEPCore.io.ecg import read_identity
from CardiacEPCore.io.table import read_table, write_table
from support.predictor_cohorts import QUICK, bump

COHORT = DATA / "ecg" / "cohort" / "cohort.csv"
MODEL_ALONE = Settings(forests="off", heatmaps=0)


@cache
def sex_cohort():
    return read_cohort(read_table(COHORT), COHORT.parent, "male", [], Settings())


def read_beats():
    cohort = sex_cohort()
    return cohort.beats(cohort.included), cohort.outcomes(cohort.included).event.astype(float)


def cross_validated_auc(beats, outcome):
    return study_arrays(Outcomes(outcome), beats, settings=MODEL_ALONE).summary()


def control(found):
    measured = "{auc:.3f} ({auc_low:.3f} to {auc_high:.3f})".format(**found)
    yield Figure("Nine-fold AUC (paper: 0.87)", measured, "0.90", found["auc"] >= 0.9)
    for name, site in {"Chapman, tested on PTB-XL": "ptbxl", "PTB-XL, tested on Chapman": "chapman"}.items():
        auc = found[f"auc_at_{site}"]
        yield Figure(f"Trained on {name}", f"{auc:.3f}", "0.87", auc >= 0.87)
    slope = found["calibration_slope"]
    yield Figure("Calibration slope", f"{slope:.2f}", "0.8–1.2", 0.8 <= slope <= 1.2)
    yield Figure("Random forest on ECG parameters (paper: 0.73)", f"{found['forest_ecg_parameters_auc']:.3f}")


def on_ludb(model, folder):
    records = sorted((DATA / "ecg/ludb").glob("*.hea"))
    male = np.array([read_identity(path).male for path in records])
    write_table(folder / "ludb.csv", {"ecg": records, "male": male})
    prediction = AblationPredictorLogic().computePrediction(model, folder / "ludb.csv")
    found, probability = prediction.summary(), prediction.predictions["probability"]
    measured = "{auc:.3f} ({auc_low:.2f} to {auc_high:.2f}); {refused_rows} of 150 refused".format(**found)
    yield Figure("External validation on LUDB", measured, "over 0.74", round(found["auc"], 2) > 0.74)
    even = np.array([int(path.stem) % 2 == 0 for path in records]) & np.isfinite(probability)
    yield Figure(
        "Its even-numbered records", interval(evaluate_predictions(Outcomes(male[even]), probability[even]), "auc")
    )


def leakage(beats, male):
    for seed in range(3):
        found = cross_validated_auc(beats, np.random.default_rng(seed).permutation(male))
        covers = found["auc_low"] <= 0.5 <= found["auc_high"]
        yield Figure(f"Shuffled outcomes, draw {seed + 1}", interval(found, "auc"), "covers 0.5", covers)
    once = cross_validated_auc(beats[:400], male[:400])["auc"]
    twice = cross_validated_auc(np.tile(beats[:400], (2, 1, 1)), np.tile(male[:400], 2))["auc"]
    yield Figure("400 patients entered once, and twice", f"{once:.3f}, {twice:.3f}", "no gain", twice <= once + 0.005)


def planted_signal(beats):
    beats, outcome = beats[:300].copy(), np.random.default_rng(0).random(300) < 1 / 3
    beats[outcome, 3] += 0.1 * bump(120, 12)
    study = study_arrays(Outcomes(outcome), beats, settings=QUICK.replace(heatmaps=30))
    lead, sample = np.unravel_index(np.abs(study.heatmaps.values).mean(axis=0).argmax(), (8, 300))
    place, time_ms = INDEPENDENT_LEADS[lead], BEAT_TIME_MS[sample]
    found = place == "V2" and abs(time_ms - 120) <= 24
    yield Figure("Largest mean SHAP value with a planted wave", f"{place}, {time_ms:g} ms", "V2, 120 ms", found)
    error = np.abs(study.heatmaps.log_odds - logit(study.predictions["probability"][study.heatmaps.rows])).max()
    yield Figure("Largest gap between a heatmap's sum and its log-odds", f"{error:.0e}", "sums to it", error < 1e-3)


def refusals(beats):
    rows = np.arange(len(beats) // 2)
    novelty, others = fit_novelty(beats[rows], rows, rows % 9), beats[len(rows) :]
    ordinary = np.mean(list(map(bool, novelty.objections(others))))
    yield Figure("Ordinary beats refused by a model of the other half", f"{ordinary:.1%}", "2%", ordinary <= 0.02)
    faults = {"×4.88": 4.88 * others, "÷4.88": others / 4.88, "×2": 2 * others, "inverted": -others}
    refused = {name: np.mean(list(map(bool, novelty.objections(faulty)))) for name, faulty in faults.items()}
    yield Figure("Faulty beats refused", ", ".join(f"{name} {share:.0%}" for name, share in refused.items()))


def figures():
    study = run_study(sex_cohort(), Settings())
    yield from control(study.summary())
    with tempfile.TemporaryDirectory() as folder:
        yield from on_ludb(study.model, Path(folder))
    beats, male = read_beats()
    yield from leakage(beats, male)
    yield from planted_signal(beats)
    yield from refusals(beats)
