"""Outcome study: repeated patients, and training patients in a validation.

`ecg/serial/` has 76 ECGs of 31 patients. Each draw gives every patient a random outcome. The overlap rows train on 300
patients of `ecg/cohort/`, and validate on tables of 200 in which a share are those patients. Another export is the
recording at half the rate, 10% more gain and steps of 4.88 µV.

In view during tuning: 16 of the 31 serial patients, and the cohort.
"""

from dataclasses import replace

import numpy as np
from bench_predictor import COHORT, MODEL_ALONE, read_beats, sex_cohort
from harness import DATA, Figure
from scipy.signal import resample_poly

from AblationPredictorLib import Outcomes, make_record, study_arrays
from AblationPredictorLib.cohort.cases import Case, Cohort
from AblationPredictorLib.cohort.likeness import find_repeats
from AblationPredictorLib.validation.prediction import predict
from AblationPredictorLib.validation.study import run_study
from CardiacEPCore.errors import InputError
from CardiacEPCore.io.ecg import read_ecg
from CardiacEPCore.io.table import read_table
from support.predictor_cohorts import cohort_of, registry

DRAWS = 60
TRAINED = 300


def serial():
    table = read_table(DATA / "ecg/serial/patients.csv")
    beats = np.array([make_record(read_ecg(DATA / "ecg/serial" / name)).beat for name in table.text("ecg")])
    person = np.unique(table.text("patient"), return_inverse=True)[1]
    outcomes = [Outcomes(np.random.default_rng(seed).permutation(np.arange(31) < 13)[person]) for seed in range(DRAWS)]
    try:
        study_arrays(outcomes[0], beats, settings=MODEL_ALONE)
        asks = False
    except InputError as error:
        asks = "repeated" in str(error)
    yield Figure(
        "Serial ECGs with no identifier", "stops and asks" if asks else "goes on", "covers 0.5, or stops", asks
    )
    for name, patients in {"row numbers named as IDs": np.arange(len(person)), "their own IDs": person}.items():
        found = [study_arrays(own, beats, patients=patients, settings=MODEL_ALONE).summary() for own in outcomes]
        covered = np.mean([summary["auc_low"] <= 0.5 <= summary["auc_high"] for summary in found])
        mean, skilled = np.mean([[summary["auc"], summary["better_than_chance"]] for summary in found], axis=0)
        measured = f"{covered:.0%} of {DRAWS} draws; above it in {skilled:.0%}; mean AUC {mean:.2f}"
        yield Figure(f"Serial ECGs with {name}: the interval covers 0.5", measured, "90%", covered >= 0.9)
    clusters = find_repeats(range(len(beats)), beats).clusters
    pairs = np.triu(person[:, None] == person, 1)
    for name, rows in {"in view": person % 2 == 0, "set aside": person % 2 == 1}.items():
        together = (clusters[:, None] == clusters)[pairs & rows].mean()
        yield Figure(f"Pairs of one patient's ECGs kept in one fold, patients {name}", f"{together:.0%}")


def exported_again(row):
    ecg = read_ecg(COHORT.parent / sex_cohort().cases[row].ecg)
    signals = np.rint(1.1 * resample_poly(ecg.signals_mv, 1, 2, axis=1) / 0.00488) * 0.00488
    return make_record(replace(ecg, signals_mv=signals, rate_hz=ecg.rate_hz / 2)).beat


def overlap():
    beats, male = read_beats()
    alike = find_repeats(range(len(beats)), beats).alike_rows
    yield Figure(f"Rows taken for repeats among {len(beats)} different patients", str(alike))
    model = study_arrays(Outcomes(male[:TRAINED]), beats[:TRAINED], settings=MODEL_ALONE).model

    def recognised(own, outcome):
        return predict(model, cohort_of(own, outcome)).predictions["in_training"]

    for old in (10, 50, 150, 200):
        rows = np.r_[np.arange(old), TRAINED + np.arange(200 - old)]
        found = recognised(beats[rows], male[rows])
        measured = f"{found[:old].sum()} of {old} found; {found[old:].sum()} of {200 - old} new taken for old"
        yield Figure(
            f"Overlap of {old / 200:.0%}",
            measured,
            "all; under 1%",
            found[:old].all() and found[old:].sum() <= (200 - old) / 101,
        )
    mistaken = recognised(beats[TRAINED:], male[TRAINED:])
    yield Figure(
        "All other patients taken for old", f"{mistaken.sum()} of {len(mistaken)}", "under 1%", mistaken.mean() < 0.01
    )
    found = recognised(np.array([exported_again(row) for row in sex_cohort().included[:TRAINED]]), male[:TRAINED])
    yield Figure("Training patients found in another export", f"{found.sum()} of {TRAINED}")


def without_ecgs():
    outcomes, features, _ = registry(5600)
    features["age"] = features["age"].round()

    def cohort(rows):
        cases = [Case(row, str(row), outcome=int(outcomes.event[row]), identifier=f"h{row}") for row in rows]
        return Cohort(cases, "recurrence", {name: values[rows] for name, values in features.items()})

    found = predict(run_study(cohort(np.arange(600)), MODEL_ALONE).model, cohort(np.arange(5600))).predictions[
        "in_training"
    ]
    measured = f"{found[:600].sum()} of 600 found; {found[600:].mean():.2%} of 5,000 new taken for old"
    yield Figure(
        "A simulated registry without ECGs", measured, "all; under 1%", found[:600].all() and found[600:].mean() < 0.01
    )


def figures():
    yield from serial()
    yield from overlap()
    yield from without_ecgs()
