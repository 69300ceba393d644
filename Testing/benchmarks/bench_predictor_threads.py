"""Outcome study: on a busy computer.

The study of `predictor_speed`, beside two processes that never rest: once with the numerical libraries free to use
every core, as they are by default, and once held to one thread.

In view during tuning: this cohort.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT, Figure
from timed_study import timed_study


def figures():
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        with tempfile.TemporaryDirectory() as name:
            free, held = (timed_study(ROOT, Path(name), one_thread=one_thread) for one_thread in (False, True))
    finally:
        for process in busy:
            process.kill()
            process.wait()
    for index, kind in enumerate(("Wall time", "Processor time")):
        measured = f"{free[index]:.1f} s, and {held[index]:.1f} s on one thread"
        yield Figure(kind, measured, "no more, within 15%", free[index] <= 1.15 * held[index])
