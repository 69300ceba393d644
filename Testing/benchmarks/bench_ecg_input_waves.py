"""ECG input: beats and wave boundaries on LUDB.

Records 1 to 150 of LUDB 1.0.1, in which cardiologists marked each wave in each lead. A beat is matched within 150 ms,
over the stretch that was marked.

**Boundaries.** The product gives one set for all leads, on the median beat; it is placed on each beat of the dominant
shape. Errors are mean ± SD, with the share of the marks that got an answer.

- *Lead II* compares each beat with that lead's marks. This is NeuroKit2's task, and it gets its best method for each
  boundary among those that answer 95% of the marks (if none does, the one that answers most).
- *All leads* compares with the earliest onset and latest end over the twelve leads, one error per record (the median
  over its beats). The CSE tolerances were set for such boundaries and bound the SD, so they are applied here, and not
  to lead II's rows, which would miss them. The extreme of twelve separate marks lies outside most of them, which shows
  in the means.
- *All leads but the outermost* drops each beat's most extreme mark, to show how much of the error one lead's mark
  makes. It was not planned beforehand, so it carries no verdict.

Speed is processor time from samples in memory to boundaries. Ours covers all leads and the rhythm. NeuroKit2's covers
cleaning, peaks and delineation, of lead II alone and of the eight independent leads that boundaries over all leads
need. Its default method is `dwt`.

In view during tuning: the marks of the odd-numbered records. The boundary rows report the even-numbered ones; the beat
rows use all.
"""

import time
import timeit
import warnings
from functools import partial
from importlib.util import find_spec

import numpy as np
from harness import DATA, Figure
from ludb import MARKS, MATCH_MS, STEP_MS, over_leads, read_marks

from CardiacEPCore.ecg import INDEPENDENT_LEADS, analyse_ecg
from CardiacEPCore.ecg.settings import BOUNDARY_LABELS
from CardiacEPCore.io.ecg import read_ecg

CSE_MS = (10.2, 12.7, 6.5, 11.6, 30.6)
PEER_METHODS = ("dwt", "cwt", "prominence")
PEER_MARKS = ("ECG_P_Onsets", "ECG_P_Offsets", "ECG_R_Onsets", "ECG_R_Offsets", "ECG_T_Offsets")


def ours(ecg):
    """Return the beats' times, and the times of each kind of boundary."""
    analysis = analyse_ecg(ecg)
    beats, marks = analysis.beats, np.array([getattr(analysis.boundaries, name) for name in MARKS], float)
    return beats.times_ms, marks[:, None] + beats.times_ms[beats.dominant]


def peer(ecg, method, lead="II"):
    import neurokit2

    clean = neurokit2.ecg_clean(ecg.lead(lead), ecg.rate_hz)
    peaks = neurokit2.ecg_peaks(clean, ecg.rate_hz)[1]["ECG_R_Peaks"]
    try:
        waves = neurokit2.ecg_delineate(clean, peaks, int(ecg.rate_hz), method=method)[1]
    except (ValueError, IndexError):
        waves = dict.fromkeys(PEER_MARKS, ())
    return peaks * STEP_MS, [np.array(waves[name], float) * STEP_MS for name in PEER_MARKS]


def nearest(found_ms, marked_ms):
    """Return each mark's error, or NaN if nothing was found near it."""
    errors = np.nan_to_num(np.append(found_ms, np.inf) - marked_ms[:, None], nan=1e9, posinf=1e9)
    errors = errors[np.arange(len(errors)), np.abs(errors).argmin(axis=1)]
    return np.where(np.abs(errors) <= MATCH_MS, errors, np.nan)


def beat_scores(found, marked):
    hits = extra = 0
    for (times, _), beats in zip(found, marked, strict=True):
        matched = np.isfinite(nearest(times, beats)).sum()
        hits += matched
        extra += ((times >= beats[0] - MATCH_MS) & (times <= beats[-1] + MATCH_MS)).sum() - matched
    return 100 * hits / sum(map(len, marked)), 100 * hits / (hits + extra)


def boundary_score(found, marked, which, pool=np.asarray):
    """Return the mean and SD of the errors, and the share of marks answered. `pool` condenses a record's errors."""
    errors = [nearest(times[which], marks[:, which]) for (_, times), marks in zip(found, marked, strict=True)]
    answered = [error[np.isfinite(error)] for error in errors if np.isfinite(error).any()]
    pooled = np.hstack([pool(error) for error in answered])
    share = sum(map(len, answered)) / sum(np.isfinite(marks[:, which]).sum() for marks in marked)
    return pooled.mean(), pooled.std(ddof=1), 100 * share


def shown(score):
    return "{:+.1f} ± {:.1f} ms ({:.0f}%)".format(*score)


def run_all(function, ecgs, *args):
    """Return each record's answer, and the mean time in ms of the quicker of two runs."""
    seconds = [
        min(timeit.repeat(partial(function, ecg, *args), timer=time.process_time, number=1, repeat=2)) for ecg in ecgs
    ]
    return [function(ecg, *args) for ecg in ecgs], 1000 * np.mean(seconds)


def figures():
    headers = [DATA / "ecg" / "ludb" / f"{number}.hea" for number in range(1, 151)]
    ecgs, (beats, marks) = list(map(read_ecg, headers)), zip(*map(read_marks, headers), strict=True)
    half = slice(1, None, 2)
    found, own_ms = run_all(ours, ecgs)
    peers, peer_ms = {}, {}
    with warnings.catch_warnings(action="ignore"):
        for method in PEER_METHODS if find_spec("neurokit2") else ():
            peers[method], peer_ms[f"{method}, one lead"] = run_all(peer, ecgs[half], method)
        if peers:
            peer_ms["prominence, eight leads"] = sum(
                run_all(peer, ecgs[half], "prominence", lead)[1] for lead in INDEPENDENT_LEADS
            )

    for name, score in zip(("sensitivity", "precision"), beat_scores(found, beats), strict=True):
        yield Figure(f"Beats, {name} ({sum(map(len, beats)):,} beats)", f"{score:.2f}%", "99.5%", score >= 99.5)
    if peers:
        scores = beat_scores(peers["dwt"], beats[half])
        yield Figure("NeuroKit2's beats, even records", "{:.2f}% sensitivity, {:.2f}% precision".format(*scores))
    lead_ii, all_leads = [own[:, 1] for own in marks[half]], list(map(over_leads, marks[half]))
    for which, name in enumerate(MARKS):
        score, label = boundary_score(found[half], lead_ii, which), f"{BOUNDARY_LABELS[name]}, lead II"
        if peers:
            scores = {method: boundary_score(theirs, lead_ii, which) for method, theirs in peers.items()}
            best = min(scores, key=lambda method: (-min(scores[method][2], 95), scores[method][1]))
            yield Figure(label, shown(score), f"NeuroKit2 {best}: {shown(scores[best])}", score[1] <= scores[best][1])
        else:
            yield Figure(label, shown(score), "NeuroKit2 is not installed")
    for which, (name, tolerance) in enumerate(zip(MARKS, CSE_MS, strict=True)):
        score = boundary_score(found[half], all_leads, which, np.median)
        yield Figure(f"{BOUNDARY_LABELS[name]}, all leads", shown(score), f"SD {tolerance} ms", score[1] <= tolerance)
    robust = [over_leads(own, skip=1) for own in marks[half]]
    for which, name in enumerate(MARKS):
        score = boundary_score(found[half], robust, which, np.median)
        yield Figure(f"{BOUNDARY_LABELS[name]}, all leads but the outermost", shown(score))
    yield Figure("Time for one record", f"{own_ms:.1f} ms")
    for method, theirs_ms in peer_ms.items():
        ratio = theirs_ms / own_ms
        yield Figure(f"Speed against NeuroKit2's {method} ({theirs_ms:.0f} ms)", f"{ratio:.1f}×", "5×", ratio >= 5)
