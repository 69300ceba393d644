import json
import locale
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _same_locale():
    """ITK's DICOM writer, which makes some tests' inputs, leaves the process in the C locale."""
    before = locale.setlocale(locale.LC_CTYPE)
    yield
    locale.setlocale(locale.LC_CTYPE, before)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("no real data beside the checkout")
    return SHARED


@pytest.fixture
def scene(monkeypatch):
    """A new scene, which is also `slicer.mrmlScene`."""
    import slicer

    from CardiacEPCore.scene.host import make_scene

    monkeypatch.setattr(slicer, "mrmlScene", make_scene(), raising=False)
    return slicer.mrmlScene


@pytest.fixture
def desktop(scene, monkeypatch, tmp_path):
    from host import Desktop

    desktop = Desktop(monkeypatch, tmp_path)
    yield desktop
    desktop.close()


@pytest.fixture
def cardiac_ep(capsys, tmp_path):
    """Run the command with `--out`; return its summary, or with `fails` its one message."""
    from CardiacEPSuiteLib.cli import main

    def run(*args, out=tmp_path / "out", fails=False):
        status = main([*map(str, args), "--out", str(out)])
        message = capsys.readouterr().err
        assert status == 2 * fails, message
        return message if fails else json.loads((out / "summary.json").read_text())

    return run
