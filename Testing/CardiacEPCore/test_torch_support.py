from types import SimpleNamespace

import numpy as np
import pytest

from CardiacEPCore.errors import InputError
from CardiacEPCore.runtime import torch_support

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (np.arange(24.0).reshape(2, 3, 4).transpose(2, 0, 1)[::-1], np.float32),
        (np.arange(6, dtype=np.uint8).reshape(2, 3), np.int64),
        (np.array([True, False]), np.float32),
        (np.zeros((0, 3)), np.float32),
        (np.float64(2.5), np.float32),
    ],
)
def test_arrays_cross_without_the_numpy_bridge(values, dtype, monkeypatch):
    monkeypatch.delattr(torch, "from_numpy")
    monkeypatch.setattr(torch.Tensor, "numpy", None)
    back = torch_support.to_array(torch_support.to_tensor(values))
    assert back.dtype == dtype and back.shape == values.shape
    np.testing.assert_array_equal(back, values)


def test_a_tensor_shares_no_memory_with_its_array():
    values = np.ones(3, dtype=np.float32)
    torch_support.to_tensor(values).zero_()
    assert values.sum() == 3


def test_a_missing_gpu_is_an_error_only_when_asked_for(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert torch_support.device_name(torch_support.choose_device()) == "CPU"
    with pytest.raises(InputError, match="no CUDA GPU"):
        torch_support.choose_device("gpu")


def test_missing_torch_names_the_cure(monkeypatch):
    monkeypatch.setattr(torch_support, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"The network needs PyTorch.*PyTorch extension"):
        torch_support.require_torch("The network")


@pytest.mark.parametrize(("libraries", "kept_out"), [("/usr/lib/libLLVM-15.so.1", True), ("/usr/lib/libGL.so", False)])
def test_triton_is_kept_out_of_a_process_that_draws_with_mesa(libraries, kept_out, tmp_path, monkeypatch):
    (tmp_path / "maps").write_text(f"7f3a-7f3b r-xp 00000000 fe:00 1 {libraries}\n")
    monkeypatch.setattr(torch_support, "_LOADED_LIBRARIES", tmp_path / "maps")
    monkeypatch.setattr(torch_support, "sys", SimpleNamespace(modules={}))
    torch_support.choose_device("cpu")
    assert torch_support.sys.modules == ({"triton": None} if kept_out else {})
