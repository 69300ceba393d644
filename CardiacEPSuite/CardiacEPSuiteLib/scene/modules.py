"""The five modules, as the home module sees them."""

import sys
from importlib import import_module
from typing import Any

from CardiacEPCore.progress import in_worker

FIBROSIS, LAT, LAAO, ECG, PREDICTOR = MODULES = (
    "FibrosisSegmentation",
    "LATInterpolation",
    "LAAOPlanner",
    "ECGInverse",
    "AblationPredictor",
)


def logic_of(module: str, scene: Any) -> Any:
    name = f"{module}Lib.logic"
    return getattr(sys.modules.get(name) or in_worker(import_module)(name), f"{module}Logic")(scene)
