"""The home module: one patient, one scene, one report."""

from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from CardiacEPCore.lazy import exports
from CardiacEPCore.scene.views.opening import follow_scene
from CardiacEPCore.ui.installing import ensure_requirements
from CardiacEPCore.ui.jobs import progress_dialog, showing_errors
from CardiacEPCore.ui.module import HOME, SelfTest, SuiteModule, show_module
from CardiacEPSuiteLib.ui.panel import CardiacEPSuiteWidget

__all__ = ["CardiacEPSuite", "CardiacEPSuiteTest", "CardiacEPSuiteWidget"]
__getattr__ = exports(__name__, {"CardiacEPSuiteLogic": "CardiacEPSuiteLib"})


class CardiacEPSuite(SuiteModule, ScriptedLoadableModule):
    TITLE = _("Cardiac EP Suite")
    HELP = _(
        "Shows what the scene holds and opens each module on it. Joins one patient's scans, maps and ECG into one "
        "surface, one row of figures and one report, and runs cohorts."
    )
    ACKNOWLEDGEMENT = _("Each module names the paper that it builds on.")

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        slicer.app.connect("startupCompleted()", self._register)

    def _register(self) -> None:
        import SampleData

        follow_scene(slicer.mrmlScene)
        SampleData.SampleDataLogic.registerCustomSampleDataSource(
            category="Cardiac Electrophysiology",
            sampleName="Atrial patient (synthetic)",
            thumbnailFileName=self.resourcePath("Icons/CardiacEPSuite.png"),
            uris=[],
            fileNames=[],
            customDownloader=_load_patient,
        )


def _load_patient(source: Any) -> None:
    with showing_errors():
        ensure_requirements(HOME)
        from CardiacEPSuiteLib import CardiacEPSuiteLogic

        with progress_dialog(_("Sample patient")) as progress:
            CardiacEPSuiteLogic().loadSample(progress)
        show_module(HOME)


class CardiacEPSuiteTest(SelfTest):
    def check(self, result: Any) -> None:
        from CardiacEPCore import sample
        from CardiacEPSuiteLib import CardiacEPSuiteLogic

        self.assertGreater(result.summary()["low_voltage_dice"], 0.7)
        row = CardiacEPSuiteLogic(result.scene).patientRow("after")
        for source in ("tags", "scar"):
            self.assertAlmostEqual(row[f"right_longest_gap_{source}_mm"], sample.GAP_MM, delta=2)
            self.assertEqual(row[f"left_longest_gap_{source}_mm"], 0)
