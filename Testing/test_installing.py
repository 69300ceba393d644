"""Getting the requirements into Slicer."""

import subprocess
import sys
import zipfile

import pytest
from packaging.requirements import Requirement

from CardiacEPCore.errors import InputError
from CardiacEPCore.runtime import requirements
from CardiacEPSuiteLib.scene.modules import MODULES

HOME = "CardiacEPSuite"


def names(module):
    return {required.name for required in requirements.requirements(module, optional=True)}


@pytest.fixture
def lacking(desktop, monkeypatch):
    """Packages that seem not to be installed. An installation removes them from this set."""
    from CardiacEPCore.ui import installing

    absent, version = set(), requirements.installed_version
    monkeypatch.setattr(installing, "_satisfied", set())
    monkeypatch.setattr(requirements, "installed_version", lambda name: None if name in absent else version(name))

    def install(wanted, wheels, follow):
        follow("Collecting")
        absent.difference_update(Requirement(line).name for line in wanted)

    monkeypatch.setattr(requirements, "install", install)
    return absent


@pytest.mark.parametrize("module", [HOME, *MODULES])
def test_a_module_starts_without_the_packages_that_it_does_not_install(module):
    absent = {requirements.import_name(name) for name in names(None) - names(module)}
    script = f"import sys; sys.modules.update(dict.fromkeys({absent!r})); sys.path[:0] = {sys.path!r}\n"
    subprocess.run(
        [sys.executable, "-c", script + f"import {module}Lib.logic, {module}Lib.report.sections"], check=True
    )


def test_a_first_click_installs_that_modules_packages_and_only_with_consent(desktop, lacking):
    import qt

    lacking.update({"Jinja2", "wfdb", "scikit-learn", "ecgdatakit"})
    button, done = qt.QPushButton(), []
    desktop.open("FibrosisSegmentation").onClick(button, lambda: done.append(True))
    desktop.consent = False
    desktop.click(button)
    assert (len(lacking), done) == (4, [])
    desktop.consent = True
    desktop.click(button)
    assert (lacking, done) == ({"wfdb", "scikit-learn", "ecgdatakit"}, [True])


def test_a_panel_says_that_it_lacks_packages_until_they_are_there(desktop, lacking):
    lacking.add("wfdb")
    notice = desktop.open("AblationPredictor").installNotice
    assert notice.visible
    desktop.click(notice)
    assert not lacking and not notice.visible


def test_the_home_panel_stops_asking_for_what_any_click_installed(desktop, lacking):
    lacking.add("Jinja2")
    ui = desktop.open(HOME).ui
    assert ui.requirementsSection.visible
    desktop.answers.append("")
    desktop.click(ui.tagsButton)
    assert not ui.requirementsSection.visible


def test_a_readers_package_is_offered_when_a_file_needs_it(desktop, lacking):
    from CardiacEPCore.ui.installing import run_installing

    def read():
        if "ecgdatakit" in lacking:
            raise InputError("Install it.") from ModuleNotFoundError(name="ecgdatakit")
        return "read"

    lacking.add("ecgdatakit")
    assert run_installing("ECGInverse", read) == "read"
    assert len(desktop.questions) == 1 and "ecgdatakit" in desktop.questions[0]


def test_the_home_panel_installs_everything_from_a_folder_without_asking_to_download(desktop, lacking, tmp_path):
    lacking.update({"Jinja2", "wfdb", "ecgdatakit"})
    ui = desktop.open(HOME).ui
    assert "Jinja2" in ui.requirementsLabel.text
    desktop.answers.append(tmp_path)
    desktop.click(ui.wheelsButton)
    assert not lacking and not desktop.questions
    assert ui.requirementsSection.isHidden()


def test_pip_installs_from_a_folder_alone_and_names_a_wheel_that_it_lacks(tmp_path, monkeypatch):
    wheels, log = tmp_path / "my wheels", []
    wheels.mkdir()
    with zipfile.ZipFile(wheels / "tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "")
        wheel.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        wheel.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.0.dist-info/RECORD", "")
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "site"))
    requirements.install(["tiny"], wheels, log.append)
    assert (tmp_path / "site" / "tiny.py").is_file()
    assert "Successfully installed tiny" in "".join(log)
    with pytest.raises(InputError, match=r"my wheels has no wheel of tiny>=2 "):
        requirements.install(["tiny>=2"], wheels, log.append)
