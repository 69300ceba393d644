"""The extension as Slicer sees it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from CardiacEPCore import NOTICE

ROOT = Path(__file__).parents[1]
MODULES = sorted(folder.name for folder in ROOT.iterdir() if (folder / f"{folder.name}.py").is_file())
HEAVY = "numpy scipy matplotlib sklearn skimage torch colour SimpleITK pydicom wfdb jinja2 joblib robust_laplacian"


def imported_by(code):
    """Return the top-level packages that code adds to a new interpreter after its `start()`."""
    script = (
        f"import sys\ndef start(): globals().update(before=set(sys.modules))\n{code}\nprint(*set(sys.modules) - before)"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(str(ROOT / name) for name in [*MODULES, "Testing"])}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    return {name.split(".")[0] for name in output.split()}


@pytest.mark.parametrize("name", MODULES)
def test_cmake_lists_every_file_of_the_module(name):
    folder = ROOT / name
    listed = set(re.findall(r"(?m)^  (\S+\.\w+)$", (folder / "CMakeLists.txt").read_text()))
    present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    needed = {path for path in present if not re.search(r"__pycache__|\.egg-info|CMakeLists|(^|/)\.", path)}
    assert listed == needed, "run `make cmake`"
    assert f"add_subdirectory({name})" in (ROOT / "CMakeLists.txt").read_text()
    assert [path.name for path in folder.glob("*.py")] == [f"{name}.py"], "Slicer would load each as a module"


@pytest.mark.parametrize("name", MODULES)
def test_the_extension_wizard_can_find_the_module(name):
    assert re.search(rf"class {name}\(.*\bScriptedLoadableModule\)", (ROOT / name / f"{name}.py").read_text("utf-8"))


def test_module_files_import_nothing_heavy():
    # Slicer itself has already imported numpy, so forget it in order to see who asks for it.
    forget = f"[sys.modules.pop(name, None) for name in {HEAVY.split()}]"
    assert imported_by(f"import host\n{forget}\nstart()\nimport {', '.join(MODULES)}").isdisjoint(HEAVY.split())


def test_the_command_line_imports_nothing_heavy_to_parse():
    imported = imported_by("start()\nfrom CardiacEPSuiteLib.cli import make_parser\nmake_parser()")
    assert imported.isdisjoint([*HEAVY.split(), "slicer", "vtkmodules"])


@pytest.mark.parametrize("name", MODULES)
def test_each_module_describes_itself_and_passes_its_self_test(desktop, name):
    module = desktop.module(name)
    assert module.parent.categories == ["Cardiac Electrophysiology"]
    assert NOTICE in module.parent.helpText
    assert module.parent.acknowledgementText, "Slicer's generic test of every module asks for one"
    assert Path(module.resourcePath(f"Icons/{name}.png")).is_file()
    assert getattr(sys.modules[name], f"{name}Logic").__name__ == f"{name}Logic"
    assert not hasattr(sys.modules[name], f"{name}FileWriter")
    module.runTest()


def test_the_stand_in_offers_only_what_slicer_does(shared):
    from PySide6.QtCore import Property

    from host.widgets import WIDGETS

    api = json.loads((shared / "slicer" / "widget-api.json").read_text())
    for name, widget in WIDGETS.items():
        real, properties, base = set(), {"text"}, name
        while base in api:
            real.update(api[base]["properties"], api[base]["methods"], api[base]["signals"])
            properties.update(api[base]["properties"])
            base = api[base]["base"]
        real |= {"text"} if base == "QAbstractButton" else set()
        offered = {member for member in vars(widget) if not member.startswith("_")} - {"staticMetaObject"}
        assert offered <= real, name
        assert {member for member in offered if isinstance(vars(widget)[member], Property)} == offered & properties


def test_the_stand_in_is_as_strict_as_pythonqt(desktop):
    import qt
    import slicer

    with pytest.raises(TypeError):
        qt.QComboBox().currentText()
    with pytest.raises(AttributeError):
        qt.QComboBox().currentTxet = "a"
    with pytest.raises(AttributeError):
        slicer.qMRMLNodeComboBox().nodes()
    with pytest.raises(AttributeError):
        qt.QTimer().singleShot = True
    with pytest.raises(AttributeError):
        qt.QSpinBox().connect("valueChanged(double)", print)
