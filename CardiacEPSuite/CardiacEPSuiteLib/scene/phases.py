"""Whether a scan, a map or an ECG is from before or after ablation. Only the user knows, so there is no default."""

from CardiacEPCore.errors import InputError
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.result import PREFIX, Result
from CardiacEPSuiteLib.settings import PHASES

_PHASE = PREFIX + "Phase"
# One surface may carry maps from both phases, so its points come first.
MEASURED = ("image", "points", "surface", "ecg", "shape")


def measured_node(result: Result) -> Node | None:
    """Return the input that holds a result's measurements."""
    inputs = result.inputs()
    return next((inputs[role] for role in MEASURED if role in inputs), None)


def study_name(result: Result) -> str:
    return node.GetName() if (node := measured_node(result)) else result.title


def _holders(marked: Result | Node) -> list[Node]:
    """A mark on the input outlasts a new run, and one on the record outlasts deleting the input."""
    return list(filter(None, [measured_node(marked), marked.record])) if isinstance(marked, Result) else [marked]


def phase_of(marked: Result | Node) -> str | None:
    return next(filter(None, (node.GetAttribute(_PHASE) for node in _holders(marked))), None)


def check_phase(phase: str | None) -> None:
    if phase not in (*PHASES, None):
        raise InputError(f"There is no phase {phase!r}. Choose {' or '.join(PHASES)}.")


def set_phase(marked: Result | Node, phase: str | None) -> None:
    check_phase(phase)
    for node in _holders(marked):
        node.SetAttribute(_PHASE, phase)
