"""ECG input: rhythm, intervals, repeatability and the checks.

Rhythms are compared with the diagnoses in the headers of LUDB, Chapman-Shaoxing and Ningbo, and intervals with the
figures of GE's recorder. Many records that Chapman-Shaoxing calls flutter have uneven waves faster than 340 a minute,
which the suite calls fibrillation. A block in which the pacemaker follows the P wave counts as sinus rhythm. Verdicts
rest on the records whose number leaves 2 when divided by 4, and five more with premature beats. They are few, so one
record can turn a verdict.

Repeatability is put to the test by cutting each recording in two: the 5-second parts should differ by less than their
margins allow, in 95% of them. Faults are planted in the even-numbered LUDB records, and count as caught if the ECG is
refused or gets a warning.

In view during tuning: three quarters of the records (given in brackets), LUDB 74, and the totals of the rest.
"""

import re
from dataclasses import replace

import numpy as np
from ecg_records import PREMATURE, ge_measurements, premature_records, records
from harness import Figure

from CardiacEPCore.ecg import LEADS, analyse_ecg, check_ecg, rows
from CardiacEPCore.ecg.quantities import MEASUREMENTS
from CardiacEPCore.ecg.settings import DISSOCIATION, FIBRILLATION, FLUTTER, SINUS
from CardiacEPCore.errors import InputError

PACED = r"pacing|P-synchrony"
GAINS = {
    "Lead V2 flat": (["V2"], 0),
    "Lead II at twice its gain": (["II"], 2),
    "µV taken for mV": (LEADS, 1000),
    "mV taken for µV": (LEADS, 0.001),
    "All leads 4.88 times too small": (LEADS, 1 / 4.88),
    "All leads 4.88 times too large": (LEADS, 4.88),
    "Lead V3 ten times too large": (["V3"], 10),
    "Lead V3 ten times too small": (["V3"], 0.1),
}


def share(name, some, holds, least=None, under=None):
    """Return a row for the share of the records set aside that something holds for, with the others in brackets."""
    aside, seen = ([bool(holds(r)) for r in some if r.set_aside == wanted] for wanted in (True, False))
    text = f"{sum(aside)} of {len(aside)}, {np.mean(aside):.1%} ({sum(seen)} of {len(seen)})"
    if least is not None:
        return Figure(name, text, f"{100 * least:g}%", np.mean(aside) >= least)
    if under is not None:
        return Figure(name, text, f"under {under:.0%}" if under else "none", not any(aside) or np.mean(aside) < under)
    return Figure(name, text)


def called(*kinds):
    return lambda record: record.analysis.rhythm.kind in kinds


def rhythm_figures(labelled):
    premature, sinus, fibrillation, flutter, block = (
        [record for record in labelled if record.label == label]
        for label in (PREMATURE, SINUS, FIBRILLATION, FLUTTER, DISSOCIATION)
    )
    yield share("Sinus rhythm with premature atrial beats called sinus", premature, called(SINUS), 0.85)
    yield share(
        "Sinus rhythm with premature atrial beats called fibrillation", premature, called(FIBRILLATION), under=0.05
    )
    yield share("Plain sinus rhythm found", sinus, called(SINUS), 0.985)
    yield share("Plain sinus rhythm called fibrillation or flutter", sinus, called(FIBRILLATION, FLUTTER))
    yield share("Fibrillation found", fibrillation, called(FIBRILLATION), 0.97)
    yield share("Flutter called flutter", flutter, called(FLUTTER), 0.6)
    yield share("Flutter called sinus", flutter, called(SINUS), under=0)
    yield share("Flutter called flutter, or a caution names it", flutter, names_flutter)
    yield share("Fibrillation or flutter given a P wave", fibrillation + flutter, lambda r: r.analysis.p_wave)
    yield share("Third-degree block called AV dissociation", block, called(DISSOCIATION))
    yield share("Rhythms that carry a doubt", labelled, lambda record: record.analysis.rhythm.doubt)


def names_flutter(record):
    return record.analysis.rhythm.kind == FLUTTER or "flutter" in record.analysis.rhythm.doubt


def interval_figures(cohort):
    ge = ge_measurements()
    stated = [record for record in cohort if record.path.stem in ge]

    def theirs(record, key):
        return float(ge[record.path.stem][key])

    def error(record, key):
        return (record.analysis.measurements[key] or np.nan) - theirs(record, key)

    sinus = [record for record in stated if ge[record.path.stem]["rhythm"] in ("SR", "SB", "ST")]
    yield share("Sinus QT over 60 ms from GE's", sinus, lambda r: abs(error(r, "qt_ms")) > 60, under=0.01)
    yield share("Sinus QT withheld", sinus, lambda r: r.analysis.measurements["qt_ms"] is None, under=0.05)
    for key in ("qt_ms", "qrs_ms"):
        errors = [error(record, key) for record in sinus if record.set_aside]
        text = f"{np.nanmean(errors):+.1f} ± {np.nanstd(errors):.1f} ms"
        yield Figure(f"Sinus {MEASUREMENTS[key].label} less GE's", text)
    broad, narrow = ([r for r in stated if (theirs(r, "qrs_ms") >= 120) == wanted] for wanted in (True, False))
    yield share("QRS of 120 ms or more found", broad, lambda r: r.analysis.estimates["qrs_ms"] >= 120, 0.9)
    yield share("A narrower QRS read as 120 ms or more", narrow, lambda r: r.analysis.estimates["qrs_ms"] >= 120)
    yield from repeatability_figures([record for record in sinus if record.set_aside])


def repeatability_figures(sinus):
    parts = [
        [analyse_ecg(replace(record.ecg, signals_mv=part)) for part in np.array_split(record.ecg.signals_mv, 2, axis=1)]
        for record in sinus
    ]
    for key in ("pr_ms", "qrs_ms", "qt_ms", "p_ms", "p_area_mv_ms", "p_terminal_force_mv_ms", "p_dispersion_ms"):
        values = np.array([[part.measurements[key] for part in pair] for pair in parts], float)
        margins = np.array([[part.repeatability[key] for part in pair] for pair in parts], float)
        both = np.isfinite(values + margins).all(axis=1)
        within = np.mean(np.abs(np.subtract(*values[both].T)) <= np.hypot(*margins[both].T))
        usual = np.median([m for record in sinus if (m := record.analysis.repeatability[key]) is not None])
        withheld = np.mean([record.analysis.measurements[key] is None for record in sinus])
        quantity = MEASUREMENTS[key]
        text = f"±{quantity.text(usual)}; {withheld:.0%}; {within:.0%}, r {np.corrcoef(values[both].T)[0, 1]:.2f}"
        yield Figure(f"{quantity.label}: usual margin; withheld; parts within their margins", text)


def caught(ecg, signals):
    try:
        return bool(check_ecg(replace(ecg, signals_mv=signals)).faults)
    except InputError:
        return True


def unlikely_times(analysis):
    return "sampling rate" in " ".join(analysis.cautions())


def figures():
    ludb, cohort = records("ludb/*.hea"), records("cohort/records/*.hea")
    yield from rhythm_figures([record for record in ludb + cohort + premature_records() if record.label])
    yield from interval_figures(cohort)
    paced, unpaced = ([r for r in ludb if bool(re.search(PACED, r.header)) == wanted] for wanted in (True, False))
    yield share("Pacing found", paced, lambda record: record.analysis.rhythm.any_pacing)
    yield share("Pacing found where LUDB has none", unpaced, lambda record: record.analysis.rhythm.any_pacing)

    alarms = [f"{record.path.stem}: {fault.message}" for record in ludb + cohort for fault in record.ecg.faults]
    yield Figure(f"Faults in {len(ludb + cohort):,} real ECGs, one with a flat V6", " ".join(alarms) or "none")
    yield share("Warned of unlikely times", ludb + cohort, lambda record: unlikely_times(record.analysis))
    ecgs = [record.ecg for record in ludb if int(record.path.stem) % 2 == 0]
    for rate_hz in (250, 1000):
        warned = sum(unlikely_times(analyse_ecg(replace(ecg, rate_hz=rate_hz))) for ecg in ecgs)
        yield Figure(f"Caught: 500 Hz taken for {rate_hz} Hz", f"{warned} of {len(ecgs)}")
    for name, (leads, gain) in GAINS.items():
        gains = np.ones((len(LEADS), 1))
        gains[rows(leads)] = gain
        yield Figure(f"Caught: {name}", f"{sum(caught(ecg, gains * ecg.signals_mv) for ecg in ecgs)} of {len(ecgs)}")
    swap = np.eye(len(LEADS))[rows(["I", "III", "II", "aVL", "aVR", *LEADS[5:]])]
    swap[0] *= -1
    yield Figure("Caught: Arms swapped", f"{sum(caught(ecg, swap @ ecg.signals_mv) for ecg in ecgs)} of {len(ecgs)}")
