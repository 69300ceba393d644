"""The script that `make test-desktop` gives to Slicer. Its variables come through the environment."""

import io
import os
import sys
import traceback
import unittest
from pathlib import Path

import slicer

sys.path.append(str(Path(__file__).parents[1]))


def run(folder, report):
    import CardiacEPCore
    from CardiacEPCore.runtime.requirements import missing
    from CardiacEPCore.ui.installing import ensure_requirements

    # Even in testing mode, the launcher puts installed extensions first on Python's path.
    loaded = Path(CardiacEPCore.__file__).parents[1]
    if not any(map(loaded.samefile, slicer.app.commandOptions().additionalModulePaths)):
        print(f"This Slicer has the extension installed. Uninstall it, or test it with MODULES={loaded}", file=report)
        return False
    # In testing mode Slicer answers every question with yes.
    if missing() and os.environ.get("INSTALL") != "yes":
        names = ", ".join(required.name for required in missing())
        print(f"This Slicer lacks {names}. To download them into it from PyPI, add INSTALL=yes.", file=report)
        return False
    ensure_requirements(None)

    from application.checks import Checks
    from application.window import Window

    print(f"Slicer {slicer.app.applicationVersion}, {loaded}", file=report)
    Checks.window = Window(folder)
    tests = unittest.defaultTestLoader.loadTestsFromTestCase(Checks)
    return unittest.TextTestRunner(report, verbosity=2).run(tests).wasSuccessful()


def main():
    folder, report, passed = Path(os.environ["SCREENSHOTS"]), io.StringIO(), False
    folder.mkdir(parents=True, exist_ok=True)
    try:
        passed = run(folder, report)
    except Exception:
        traceback.print_exc(file=report)
    # What is printed would go to the log that the checks read, and on Windows to no terminal.
    (folder / "report.txt").write_text(report.getvalue(), encoding="utf-8")
    slicer.util.exit(0 if passed else 1)


main()
