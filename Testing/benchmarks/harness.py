"""What benchmarks share.

A benchmark is a file `bench_<topic>.py`. Its docstring is a title line and then its method, in Markdown. That ends
with a paragraph "In view during tuning: …". Its `figures()` yields rows.
`run.py` writes both into docs/benchmarks/<topic>.md.
"""

import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
MODULES = sorted(folder.name for folder in ROOT.iterdir() if (folder / f"{folder.name}.py").is_file())
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"

# The modules come first, or the tests' folders of the same names would be imported in their place.
sys.path += [str(ROOT / name) for name in (*MODULES, "Testing")]


@dataclass(frozen=True)
class Figure:
    name: str
    measured: str
    target: str = ""
    met: bool | None = None


def timed(function, repeats=1):
    """Return the function's value and its shortest wall time in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = function()
        times.append(time.perf_counter() - start)
    return value, min(times)


def peak_gb():
    """Return the most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def run_command(*args):
    """Run `cardiac-ep` in a new process; return its wall time in seconds and its peak memory in GB."""
    # The child's own ru_maxrss starts from its parent's; VmHWM does not.
    code = (
        "import sys; from CardiacEPSuiteLib.cli import main; status = main(sys.argv[1:]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]); sys.exit(status)"
    )
    command = [sys.executable, "-c", code, *map(str, args)]
    output, seconds = timed(lambda: subprocess.check_output(command, text=True))
    return seconds, int(output.split()[-1]) / 2**20
