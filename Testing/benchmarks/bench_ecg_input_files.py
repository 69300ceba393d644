"""ECG input: file formats and the median beat.

Sample files from GE MUSE, Philips, DICOM, HL7 aECG, SCP-ECG, EDF and CSV sources. A file counts as read rightly if a
second reader, `ecgdatakit`, gives the same millivolts in I, II and V1 to V6 (to 5 µV, over the samples that both give).
That library is also our SCP reader, so the SCP sample is held to the same ECG in DICOM instead. The CSV states neither
rate nor unit, and is given 800 Hz and 5 µV a count; it is held to the EDF export of the same recording, up to scale,
because that file's header states six times the voltage, which the checks flag.

Our median beat is correlated with the one that GE stored in each MUSE file, from 250 ms before the middle of the QRS to
450 ms after, with each lead's mean removed, at the best shift within 20 ms. The intervals are compared with those that
the recorder stated; the fourth GE file is paced, and our QRS begins at the spike.

In view during tuning: these files.
"""

import re
import warnings

import numpy as np
from ecgdatakit import FileParser
from harness import DATA, Figure

from CardiacEPCore.ecg import INDEPENDENT_LEADS, LEADS, analyse_ecg
from CardiacEPCore.errors import InputError
from CardiacEPCore.io.ecg import read_ecg

FORMATS = DATA / "ecg" / "formats"
STATED = {"pr_ms": "PRInterval|meanprint", "qrs_ms": "QRSDuration|meanqrsdur", "qt_ms": "QTInterval|meanqtint"}


def second_reading(path):
    with warnings.catch_warnings(action="ignore"):
        return {lead.label: lead.samples for lead in FileParser().parse(path).leads}


def read_rightly(path):
    if path.suffix == ".csv":
        ours, edf = read_ecg(path, 800, "5 uV"), read_ecg(next(FORMATS.glob("edf/*")))
        return all(np.corrcoef(ours.lead(lead), edf.lead(lead))[0, 1] > 0.999 for lead in LEADS[:6])
    ours, theirs = read_ecg(path), second_reading(FORMATS / "dicom/Example.dcm" if path.suffix == ".scp" else path)
    leads = [lead for lead in INDEPENDENT_LEADS if ours.present[LEADS.index(lead)]]
    return all(np.nanmax(np.abs(ours.lead(lead) - theirs[lead][: len(ours.lead(lead))])) <= 0.005 for lead in leads)


def correlation_with_device(ecg):
    median, time_ms = analyse_ecg(ecg).median, np.arange(-250, 450, 2)

    def centred(beat, shift):
        leads = beat.at(time_ms + shift, INDEPENDENT_LEADS)
        return (leads - leads.mean(axis=1, keepdims=True)).ravel()

    return max(np.corrcoef(centred(median, 0), centred(ecg.device_median, s))[0, 1] for s in np.arange(-20, 20.5, 0.5))


def figures():
    for folder in sorted(FORMATS.iterdir()):
        right, refused, paths = 0, 0, sorted(folder.iterdir())
        for path in paths:
            try:
                right += read_rightly(path)
            except InputError:
                refused += 1
        allowed = refused if folder.name == "scp" else 0
        text = f"{right} of {len(paths)}" + f", {refused} refused" * bool(refused)
        yield Figure(
            f"Read rightly: {folder.name}", text, "all" + ", or refused" * bool(allowed), right + allowed == len(paths)
        )
    spread = 1000 * np.ptp([read_ecg(path).signals_mv for path in FORMATS.glob("*/Example.*")], axis=0).max()
    yield Figure("One ECG as aECG, DICOM and SCP: largest difference", f"{spread:.2f} µV", "agree", spread < 1)

    muse = sorted(FORMATS.glob("muse/*"))
    correlations = [correlation_with_device(read_ecg(path)) for path in muse]
    text = ", ".join(f"{r:.3f}" for r in correlations)
    yield Figure("Median beat against GE's own, r", text, "0.99", min(correlations) >= 0.99)
    paths = [*muse, *sorted(FORMATS.glob("philips/*"))]
    measured = [analyse_ecg(read_ecg(path)).measurements for path in paths]
    for key, tags in STATED.items():
        stated = [
            int(re.search(rf"<(?:{tags})>(\d+)", path.read_text("latin-1").replace("\0", ""))[1]) for path in paths
        ]
        text = ", ".join(f"{own[key] - theirs:+.0f}" for own, theirs in zip(measured, stated, strict=True))
        yield Figure(f"{key.removesuffix('_ms').upper()} less the recorder's (four GE, two Philips)", f"{text} ms")
