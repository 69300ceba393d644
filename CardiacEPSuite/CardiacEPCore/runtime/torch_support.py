"""PyTorch as an optional library: importing it, choosing a device, and exchanging arrays with it.

Slicer on macOS has torch 2.2.2, whose numpy bridge (``from_numpy``, ``.numpy()``) fails under numpy 2,
so arrays cross through the buffer protocol and DLPack instead.
"""

from __future__ import annotations

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from CardiacEPCore.errors import InputError

if TYPE_CHECKING:
    import torch

_LOADED_LIBRARIES = Path("/proc/self/maps")


def _keep_triton_out() -> None:
    """On Linux, torch's optimisers import triton, whose LLVM crashes a process that draws with Mesa's."""
    if _LOADED_LIBRARIES.exists() and b"libLLVM" in _LOADED_LIBRARIES.read_bytes():
        sys.modules.setdefault("triton", None)  # type: ignore[arg-type]


def require_torch(purpose: str) -> None:
    """Raise ``InputError`` unless PyTorch is installed. ``purpose`` starts the message: "The residual network"."""
    if find_spec("torch") is None:
        raise InputError(
            f"{purpose} needs PyTorch, which is not installed. In Slicer, install the PyTorch extension and "
            "run its PyTorch Utils module; elsewhere, run 'pip install torch'."
        )


def choose_device(name: str = "auto") -> torch.device:
    """Return the device called "cpu" or "gpu"; "auto" is the GPU when there is one."""
    import torch

    _keep_triton_out()
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "gpu":
        raise InputError("PyTorch finds no CUDA GPU on this computer. Set the device to 'auto' or 'cpu'.")
    return torch.device("cpu")


def device_name(device: torch.device) -> str:
    """Return "CPU" or the GPU's model, for reports."""
    import torch

    return str(torch.cuda.get_device_name(device)) if device.type == "cuda" else "CPU"


def to_tensor(values: ArrayLike, device: torch.device | None = None) -> torch.Tensor:
    """Return a copy of ``values`` as a tensor: int64 for integers, float32 for all else."""
    import torch

    array = np.asarray(values)
    ours, theirs = (np.int64, torch.int64) if array.dtype.kind in "iu" else (np.float32, torch.float32)
    if array.size == 0:
        return torch.empty(array.shape, dtype=theirs, device=device)
    copy = np.array(array, dtype=ours, order="C")
    return torch.frombuffer(copy.reshape(-1).data, dtype=theirs).reshape(array.shape).to(device)


def to_array(tensor: torch.Tensor) -> NDArray[Any]:
    """Return a copy of a tensor, from any device, as an array of the same type."""
    return np.from_dlpack(tensor.detach().cpu().contiguous()).copy()
