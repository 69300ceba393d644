"""The study on beats whose truth is planted: what it finds, and that nothing leaks."""

import dataclasses
import hashlib
import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from scipy.special import logit
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from AblationPredictorLib.cohort.cases import Case, Cohort
from AblationPredictorLib.cohort.likeness import find_repeats
from AblationPredictorLib.cohort.outcomes import Outcomes
from AblationPredictorLib.cohort.record import BEAT_TIME_MS
from AblationPredictorLib.io.model_file import model_bytes, model_from_bytes
from AblationPredictorLib.models.ensemble import EnsembleLearner
from AblationPredictorLib.models.folds import assign_folds
from AblationPredictorLib.models.forests import cross_validate_forest
from AblationPredictorLib.validation.prediction import predict
from AblationPredictorLib.validation.schemes import Sample, leave_sites_out, train
from AblationPredictorLib.validation.study import run_study, study_arrays
from CardiacEPCore.errors import InputError
from CardiacEPCore.progress import silent
from support.predictor_cohorts import QUICK, cohort_of, planted, random_beats

BEATS, OUTCOME = planted(90)
ROWS = np.arange(90)
AGES = np.random.default_rng(3).normal(60, 10, 90)


@pytest.fixture(scope="module")
def study():
    return run_study(cohort_of(BEATS, OUTCOME, clinical={"age": AGES}), QUICK.replace(heatmaps=6))


def test_a_planted_wave_is_found_and_the_heatmaps_sum_to_the_predictions(study):
    summary, heatmaps = study.findings["summary"], study.heatmaps
    assert summary["auc"] > 0.95 and summary["auc_gain_low"] > 0
    lead, sample = np.unravel_index(np.abs(heatmaps.values).mean(axis=0).argmax(), (8, 300))
    assert lead == 3 and abs(BEAT_TIME_MS[sample] - 120) < 25
    assert heatmaps.log_odds == pytest.approx(logit(study.predictions["probability"][heatmaps.rows]), abs=2e-3)


def test_nothing_about_a_test_patient_reaches_the_model():
    """Replacing the other test patients, and every test outcome, changes no prediction and no threshold."""

    def fitted(beats, outcome, ages):
        sample = Sample(beats, Outcomes(outcome), {"age": ages}, ROWS, ROWS, ROWS % 3)
        trained = train(EnsembleLearner(beats, ROWS, 0), sample, ROWS[:60], ROWS[60:], QUICK, silent)
        return trained.test[0], trained.threshold

    beats, outcome, ages = BEATS.copy(), OUTCOME * 1.0, AGES.copy()
    before = fitted(beats, outcome, ages)
    beats[61:], outcome[60:], ages[61:] = 3 * random_beats(29, 5), 1 - outcome[60:], 500
    assert fitted(beats, outcome, ages) == pytest.approx(before, rel=1e-5)


def test_a_forests_subset_and_threshold_ignore_the_fold_that_it_predicts():
    columns, folds = {"noise": AGES, "signal": OUTCOME + np.cos(ROWS) / 2}, ROWS // 30
    settings = QUICK.replace(forests="all")
    first = cross_validate_forest(columns, Outcomes(OUTCOME), ROWS, folds, settings, silent)
    second = cross_validate_forest(columns, Outcomes(OUTCOME ^ (folds == 0)), ROWS, folds, settings, silent)
    assert all("signal" in subset for subset in first.subsets)
    assert np.array_equal(first.probability[:30], second.probability[:30]) and first.threshold[0] == second.threshold[0]


def test_choosing_a_subset_keeps_the_forest_near_scikit_learns_where_every_feature_helps():
    random, rows = np.random.default_rng(1), np.arange(900)
    outcome, folds = random.random(900) < 0.5, rows % 3
    features = random.normal(size=(900, 16)) + outcome[:, None] * np.repeat([0.5, 0.2], [4, 12])
    peer = RandomForestClassifier(min_samples_leaf=10, random_state=0)
    theirs = cross_val_predict(peer, features, outcome, cv=PredefinedSplit(folds), method="predict_proba")[:, 1]
    columns = {f"x{index}": column for index, column in enumerate(features.T)}
    ours = cross_validate_forest(columns, Outcomes(outcome), rows, folds, QUICK.replace(forests="ranked"), silent)
    assert roc_auc_score(outcome, ours.probability) > roc_auc_score(outcome, theirs) - 0.02


def test_rows_are_linked_through_patients_and_through_repeated_ecgs():
    beats = BEATS[[0, 1, 1, 2, 3]] + np.random.default_rng(0).normal(0, 0.001, (5, 8, 300))
    assert find_repeats(["a", "a", "b", "b", "c"], beats).patients.tolist() == [0, 0, 0, 0, 1]


def test_a_recording_at_another_gain_is_a_repeat():
    gains = np.array([1, 1, 0.5, 2, 1])[:, None, None]
    beats = np.rint(BEATS[[0, 1, 0, 1, 2]] * gains / 0.005) * 0.005
    assert find_repeats(range(5), beats).patients.tolist() == [0, 1, 0, 1, 2]


@pytest.mark.parametrize("repeat", ["the same ECG under another ID", "another ECG of the same patient"])
def test_a_random_outcome_entered_twice_stays_at_chance(repeat):
    beats, outcome = np.tile(random_beats(60), (2, 1, 1)), np.tile(np.random.default_rng(0).random(60) < 0.4, 2)
    patients = None
    if repeat.startswith("another"):
        beats[60:, 4:] *= 1.2
        patients = np.tile(np.arange(60), 2)
    found = run_study(cohort_of(beats, outcome, patients), QUICK.replace(heatmaps=0))
    summary, cautions = found.findings["summary"], " ".join(found.findings["cautions"])
    assert np.array_equal(*found.predictions["fold"].reshape(2, 60)) and summary["patients"] == 60
    assert summary["auc_low"] < 0.5 < summary["auc_high"] and summary["validation_auc"] < 0.7
    assert "no better than chance" in cautions and "too few events" in cautions
    assert ("also another patient's: 60" in cautions) == (patients is None)


def test_a_patient_seen_at_both_sites_trains_neither_model():
    class Spy(EnsembleLearner):
        def fit(self, train, test, outcome, progress):
            assert not set(groups[train]) & set(groups[test])
            return super().fit(train, test, outcome, progress)

    groups, sites = ROWS % 75, np.where(ROWS < 45, "A", "B")
    sample = Sample(BEATS, Outcomes(OUTCOME), {}, groups, groups, assign_folds(OUTCOME, groups, 3, 0))
    assert np.isfinite(leave_sites_out(Spy(BEATS, groups, 0), sample, sites, QUICK, silent)).all()


def test_an_ecg_that_adds_nothing_to_a_giveaway_column_is_said_to():
    cohort = cohort_of(random_beats(60), OUTCOME[:60], clinical={"days": OUTCOME[:60] + AGES[:60] / 100})
    cautions = " ".join(run_study(cohort, QUICK).findings["cautions"])
    assert "no better than the clinical baseline" in cautions and "known only after the outcome" in cautions


def test_an_outcome_that_is_sex_makes_a_control_model_whatever_its_name():
    found = run_study(cohort_of(BEATS[:30], OUTCOME[:30], sex=np.where(OUTCOME[:30], "female", "male")), QUICK)
    assert found.model.kind == "control" and found.findings["cautions"][0].startswith("Not a risk")


def test_too_few_events_are_refused():
    with pytest.raises(InputError, match="too few events for a study: 4 patients"):
        run_study(cohort_of(BEATS[:12], OUTCOME[:12]), QUICK)


def test_a_saved_model_predicts_new_patients_and_refuses_strange_ones(study):
    beats, outcome = planted(46, seed=9)
    beats[40:44] = [5 * beats[40], beats[41] / 5, -beats[42], beats[43, [0, 1, 7, 6, 5, 4, 3, 2]]]
    cohort = cohort_of(beats, outcome, clinical={"age": np.r_[AGES[:44], 700, np.nan]})
    found = predict(model_from_bytes(model_bytes(study.model), "model.cep"), cohort)
    probability, reasons = found.predictions["probability"], found.predictions["reason"]
    np.testing.assert_array_equal(probability, predict(study.model, cohort).predictions["probability"])
    assert np.isnan(probability).tolist() == [False] * 40 + [True] * 5 + [False]
    for reason, word in zip(reasons[40:], ["larger", "smaller", "upside down", "reversed", "age is 700"], strict=False):
        assert word in reason
    assert found.findings["summary"]["auc"] > 0.95
    assert found.heatmaps.log_odds == pytest.approx(logit(probability[found.heatmaps.rows]), abs=2e-3)


def test_validating_on_the_training_patients_is_called_out(study):
    found = predict(study.model, cohort_of(BEATS, OUTCOME, clinical={"age": AGES}))
    assert any("no validation" in caution for caution in found.findings["cautions"])


@pytest.mark.parametrize("old", [3, 40])
def test_training_patients_are_found_row_by_row_in_another_export_and_left_out(study, old):
    new, outcome = planted(45, seed=4)
    exported = np.rint(1.1 * BEATS[:old] / 0.001) * 0.001
    cohort = cohort_of(np.r_[exported, new], np.r_[OUTCOME[:old], outcome], clinical={"age": AGES[: old + 45]})
    found = predict(model_from_bytes(model_bytes(study.model), "model.cep"), cohort)
    assert found.predictions["in_training"].tolist() == [True] * old + [False] * 45
    assert (found.summary()["training_rows"], found.summary()["patients"]) == (old, 45)


def test_another_row_of_a_training_patient_is_left_out_too(study):
    beats, outcome = planted(30, seed=4)
    beats[0] = BEATS[0]
    found = predict(study.model, cohort_of(beats, outcome, [0, 0, *range(2, 30)], clinical={"age": AGES[:30]}))
    assert np.flatnonzero(found.predictions["in_training"]).tolist() == [0, 1]


def test_a_hearts_second_ecg_stays_with_its_first_though_no_id_says_so():
    rng = np.random.default_rng(0)
    first = random_beats(40)
    beats = np.r_[
        first,
        first * np.repeat([1.5, 1], [2, 6])[:, None] * rng.lognormal(0, 0.03, (40, 8, 1))
        + rng.normal(0, 0.002, first.shape),
    ]
    outcomes, settings = Outcomes(np.tile(rng.random(40) < 0.5, 2)), QUICK.replace(heatmaps=0)
    with pytest.raises(InputError, match="Patients seem to be repeated"):
        study_arrays(outcomes, beats, settings=settings)
    found = study_arrays(outcomes, beats, patients=range(80), settings=settings)
    assert np.array_equal(*found.predictions["fold"].reshape(2, 40))
    assert not found.summary()["better_than_chance"] and "same heart" in " ".join(found.cautions())


@pytest.mark.parametrize("named", [True, False])
def test_telling_sites_apart_does_not_pass_as_skill(named):
    rng = np.random.default_rng(0)
    sites = np.array(["a", "b"] * 200)
    outcome = rng.random(400) < np.where(sites == "a", 0.1, 0.6)
    cases = [Case(row, str(row), site=sites[row] * named, outcome=int(outcome[row])) for row in range(400)]
    clinical = {"assay": rng.normal(3.0 * (sites == "b"))}
    found = run_study(Cohort(cases, "redo", clinical, strata={} if named else {"group": sites}), QUICK)
    summary, key = found.summary(), "within_site_auc" if named else "within_confounder_auc"
    assert summary["auc_low"] > 0.6 and summary[f"{key}_low"] < 0.5 < summary[f"{key}_high"]
    assert summary["better_than_chance"] != named and "apart" in found.cautions()[0]


def test_a_model_holds_no_patients_beat_or_value(study):
    content = model_bytes(study.model)
    archive = zipfile.ZipFile(io.BytesIO(content))
    arrays = [np.load(archive.open(name)) for name in archive.namelist() if name.endswith(".npy")]
    assert all(len(BEATS) not in array.shape for array in arrays)
    assert not any(beat[3, 110:130].tobytes() in content for beat in BEATS)
    assert not any(f"{age:.6f}"[:-1] in archive.read("model.json").decode() for age in AGES)


def resealed(content, name, replacement):
    """Return a model file with one member replaced and a checksum that fits."""
    source, stream = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for member in source.namelist():
            archive.writestr(member, replacement if member == name else source.read(member))
        archive.comment = bytes(64)
    body = stream.getvalue()[:-64]
    return body + hashlib.sha256(body).hexdigest().encode()


def test_a_damaged_model_is_refused(study):
    content = model_bytes(study.model)
    places = np.random.default_rng(0).integers(len(content), size=15)
    pickled, shorter = io.BytesIO(), io.BytesIO()
    np.save(pickled, np.array([{}], object))
    np.save(shorter, np.zeros(7))
    for damaged in [
        b"",
        pickle.dumps({"format": 1}),
        *(content[:place] for place in places),
        *(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :] for place in places),
        resealed(content, "reference/beat.npy", pickled.getvalue()),
        resealed(content, "weights/shapes.weights.npy", shorter.getvalue()),
        resealed(content, "model.json", b"[]"),
        model_bytes(dataclasses.replace(study.model, validation={})),
    ]:
        with pytest.raises(InputError, match="is damaged"):
            model_from_bytes(damaged, "model.cep")
    with pytest.raises(InputError, match="another version's format"):
        model_from_bytes(resealed(content, "model.json", json.dumps({"format": 99})), "model.cep")
