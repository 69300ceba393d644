"""The ECG's measurements, and the atria's own ECG."""

from typing import Any

from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from CardiacEPCore.lazy import exports
from CardiacEPCore.ui.module import SelfTest, SuiteModule
from ECGInverseLib.ui.file_drop import ECGInverseFileReader
from ECGInverseLib.ui.panel import ECGInverseWidget

__all__ = ["ECGInverse", "ECGInverseFileReader", "ECGInverseTest", "ECGInverseWidget"]
__getattr__ = exports(__name__, {"ECGInverseLogic": "ECGInverseLib"})


class ECGInverse(SuiteModule, ScriptedLoadableModule):
    TITLE = _("ECG Inverse")
    HELP = _(
        "Reads and measures a twelve-lead ECG, and separates the atria's own: the P wave and the atrial "
        "repolarisation wave (Ta) with credible bands, or the f-waves of fibrillation and flutter. Under the QRS and "
        "the ST segment, Ta is an extrapolation unless the atria and the ventricles beat independently."
    )
    ACKNOWLEDGEMENT = _("It builds on “Retrieving hidden atrial repolarization waves from standard surface ECGs”.")


class ECGInverseTest(SelfTest):
    def check(self, result: Any) -> None:
        summary = result.summary()
        self.assertTrue(summary["converged"])
        self.assertEqual(summary["ta_status"], "extrapolated")
        self.assertAlmostEqual(summary["heart_rate_bpm"], 64, delta=2)
        # Ta opposes the P wave.
        self.assertLess(summary["ta_amplitude_uv"] * summary["p_amplitude_mv"], 0)
