"""The atrial ECG

**Hidden Ta.** Five P–Ta waves, measured by regression in patients with AV block, are each repeated for ten seconds
under the QRST of three patients in atrial fibrillation, with noise and wander. The QRS begins 40 ms after P ends, and
the wave is scored from there to 450 ms, eight leads pooled, with automatic boundaries. A patient's score is the mean
over the three QRSTs; the figures are medians over patients, with their range.

Each patient's late noise is chosen on the other four.

**Regression.** The records that those waves came from, analysed anew: agreement between two regressions, not a truth.

**Masked PQ.** In 24 records with a long PQ segment, its last 60 ms before the QRS are hidden and predicted.

**High-pass.** A causal Butterworth filter at 0.5 Hz is planted, and not stated. Ta counts as safe if it is withheld, or
if the band holds 80% of the truth. In sinus records the truth is not known, so only withholding counts.

In view during tuning: the five waves, and three quarters of the sinus records; not the two test waves, the masked PQ
segments or the other sinus records.
"""

import functools
import itertools
from dataclasses import replace

import numpy as np
from ecg_records import records
from harness import DATA, Figure
from hidden_ta import FIBRILLATING, P_MS, TEST_P_MS, hide, read_qrst, read_wave, score

from CardiacEPCore.ecg import analyse_ecg
from CardiacEPCore.ecg.settings import SINUS
from CardiacEPCore.io.ecg import read_ecg
from ECGInverseLib.atrial.high_pass import distortion, estimate_high_pass_hz
from ECGInverseLib.atrial.separation import conducted_beat, separate_atria
from ECGInverseLib.forward.lead_field import generated_heart
from ECGInverseLib.inverse.comparators import decaying_baseline
from ECGInverseLib.inverse.estimate import estimate_beat
from ECGInverseLib.inverse.fit import atrial_model
from ECGInverseLib.inverse.sources import ATRIAL_PRIORS
from ECGInverseLib.settings import DECAYING_BASELINE, JOINT, PSEUDO_INVERSE, TIKHONOV, Settings
from ECGInverseLib.wave import TIME_MS, WITHHELD, AtrialWave, twelve_from
from support.ecg_rhythms import high_passed

CANDIDATES = [
    replace(ATRIAL_PRIORS, late_noise=size, late_ms=start)
    for size, start in [(0, 250), *itertools.product((0.05, 0.1, 0.2, 0.3), (200, 300))]
]
BLOCKED = dict(zip(P_MS, ["av_block/00959_lr", "av_block/01222_lr", "ludb/34", "ludb/90", "ludb/111"], strict=True))


def fit(beat, priors=ATRIAL_PRIORS):
    model = atrial_model(beat, generated_heart(), priors)
    mixture = model.sample(2000, np.random.default_rng(0)).project(model.sources[0], TIME_MS)
    return AtrialWave(*mixture.band(twelve_from(beat.leads), 0.9), beat.p_ms, beat.measured_ms)


@functools.cache
def hidden(name):
    wave, p_ms = read_wave(DATA, name), (P_MS | TEST_P_MS)[name]
    return wave, [hide(wave, p_ms, read_qrst(DATA, record), seed) for seed, record in enumerate(FIBRILLATING)]


@functools.cache
def patient(name):
    wave, ecgs = hidden(name)
    analysed = zip(ecgs, map(analyse_ecg, ecgs), strict=True)
    return wave, [conducted_beat(ecg, analysis) for ecg, analysis in analysed if analysis.rhythm.conducted]


def scores(name, method, beats=3):
    wave, every = patient(name)
    return np.mean([score(method(beat), wave, (P_MS | TEST_P_MS)[name]) for beat in every[:beats]], axis=0)


@functools.cache
def loss(name, priors):
    return scores(name, functools.partial(fit, priors=priors), 1)[4]


def best_on(names):
    return min(CANDIDATES, key=lambda priors: sum(loss(name, priors) for name in names))


def in_words(rows):
    r, rms, covered, half_width = np.median(rows, axis=0)[:4]
    band = "" if np.isnan(half_width) else f", {covered:.0%} inside ±{half_width:.0f} µV"
    return f"r {r:.2f}, {rms:.1f} µV{band}"


def hidden_figures():
    found, made = sum(len(patient(name)[1]) for name in P_MS), len(P_MS) * len(FIBRILLATING)
    yield Figure("Hidden Ta: records in which the P wave was found", f"{found} of {made}", "all", found == made)
    chosen = {name: best_on([other for other in P_MS if other != name]) for name in P_MS}
    rows = np.array([scores(name, functools.partial(fit, priors=chosen[name])) for name in P_MS])
    r, rms, covered, half_width = np.median(rows, axis=0)[:4]
    low, high = rows.min(axis=0), rows.max(axis=0)
    yield Figure("Hidden Ta, left out: r", f"{r:.2f} ({low[0]:.2f} to {high[0]:.2f})", "0.85", r >= 0.85)
    yield Figure("Hidden Ta, left out: RMS", f"{rms:.1f} µV ({low[1]:.1f} to {high[1]:.1f})", "11 µV", rms <= 11)
    inside = f"{covered:.0%} ({low[2]:.0%} to {high[2]:.0%}) at ±{half_width:.0f} µV"
    yield Figure("Hidden Ta, left out: inside the 90% band", inside, "80–95%", 0.8 <= covered <= 0.95)
    yield Figure(
        "Hidden Ta, the default (late noise chosen on all five)", in_words([scores(name, fit) for name in P_MS])
    )
    for method in (DECAYING_BASELINE, JOINT, TIKHONOV, PSEUDO_INVERSE):
        settings = Settings(method=method, max_steps=160)
        rows = [scores(name, lambda b, s=settings: estimate_beat(b, generated_heart(), s).wave, 1) for name in P_MS]
        yield Figure(f"Hidden Ta, {method} (one QRST)", in_words(rows))


def regression_figures():
    rows = []
    for name, record in BLOCKED.items():
        ecg = read_ecg(DATA / "ecg" / f"{record}.hea")
        wave = separate_atria(ecg, analyse_ecg(ecg), generated_heart(), Settings()).wave
        rows.append(score(wave, read_wave(DATA, name), P_MS[name]))
    yield Figure("Ta by regression in AV block, against those five waves", in_words(rows))


def masked_figures():
    errors = []
    for path in sorted((DATA / "ecg" / "long_pq").glob("*.hea")):
        ecg = read_ecg(path)
        analysis = analyse_ecg(ecg)
        if analysis.boundaries.p_onset_ms is None:
            continue
        whole = conducted_beat(ecg, analysis)
        beat = replace(whole, measured_ms=whole.measured_ms - 60)
        masked = (beat.time_ms > beat.measured_ms) & (beat.time_ms <= whole.measured_ms)
        combine = twelve_from(beat.leads)
        model = np.linalg.pinv(combine) @ fit(beat).signals_mv[:, np.isin(TIME_MS, beat.time_ms[masked])]
        estimates = (model, decaying_baseline(beat)[:, masked], 0)
        errors.append([1000 * np.sqrt(np.mean((found - beat.signals_mv[:, masked]) ** 2)) for found in estimates])
    model, baseline, zero = np.median(errors, axis=0)
    name = f"Masked PQ, median RMS of {len(errors)} records"
    yield Figure(name, f"{model:.1f} µV", f"{baseline:.1f} µV (decaying baseline)", model <= baseline)
    yield Figure("Masked PQ, predicting zero", f"{zero:.1f} µV")


def set_aside_figures():
    for name, p_ms in TEST_P_MS.items():
        model = scores(name, fit)
        baseline = scores(name, lambda beat: estimate_beat(beat, None, Settings(method=DECAYING_BASELINE)).wave)
        ratio = model[1] / baseline[1]
        text = f"{in_words([model])}; the decaying baseline {baseline[1]:.1f} µV: {ratio:.2f} of its error"
        yield Figure(f"Hidden Ta, test wave {name} (P {p_ms} ms)", text, "0.8", ratio <= 0.8)


def high_pass_figures():
    sinus = [r.ecg for r in records("cohort/records/*.hea") if r.set_aside and r.label == SINUS]
    for order in (0, 1, 2):
        planted = {0: "No high-pass", 1: "First-order high-pass", 2: "Second-order high-pass"}[order]
        withheld = safe = made = 0
        for name, p_ms in (P_MS | TEST_P_MS).items():
            for ecg in hidden(name)[1]:
                ecg = high_passed(ecg, order) if order else ecg
                wave = separate_atria(ecg, analyse_ecg(ecg)).wave
                gone = wave is None or wave.ta_status == WITHHELD
                made, withheld = made + 1, withheld + gone
                safe += gone or score(wave, hidden(name)[0], p_ms)[2] >= 0.8
        if order:
            yield Figure(f"{planted}, hidden Ta: safe", f"{safe} of {made}, {withheld} withheld", "all", safe == made)
        else:
            yield Figure(f"{planted}, hidden Ta: withheld", f"{withheld} of {made}")
        estimates = [estimate_high_pass_hz(analyse_ecg(high_passed(ecg, order) if order else ecg)) for ecg in sinus]
        found = sum(bool(distortion(None, estimate)) for estimate in estimates)
        text = f"{found} of {len(sinus)}, {found / len(sinus):.0%}; median estimate {np.median(estimates):.2f} Hz"
        yield Figure(f"{planted}, sinus records: withheld", text)


def figures():
    yield from hidden_figures()
    yield from set_aside_figures()
    yield from regression_figures()
    yield from masked_figures()
    yield from high_pass_figures()
