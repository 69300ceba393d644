"""Left-atrial fibrosis from late gadolinium enhancement (LGE) MRI."""

from typing import Any

from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from CardiacEPCore.lazy import exports
from CardiacEPCore.ui.module import SelfTest, SuiteModule
from FibrosisSegmentationLib.ui.panel import FibrosisSegmentationWidget

__all__ = ["FibrosisSegmentation", "FibrosisSegmentationTest", "FibrosisSegmentationWidget"]
__getattr__ = exports(__name__, {"FibrosisSegmentationLogic": "FibrosisSegmentationLib"})


class FibrosisSegmentation(SuiteModule, ScriptedLoadableModule):
    TITLE = _("Fibrosis Segmentation")
    HELP = _(
        "Measures left-atrial fibrosis from an LGE scan and its cavity. It finds the wall in the image, clips veins, "
        "appendage and mitral valve, leaves out the aorta, and gives the burden with its range. The burden follows as "
        "you move a cut or the threshold, or correct the segmentation. Accuracy on real scar is unmeasured. Compare a "
        "burden only with one by the same method; the Utah stage is for orientation only."
    )
    ACKNOWLEDGEMENT = _("FK-means and Voronoi clipping follow Firouznia, Henningsson and Carlhäll.")


class FibrosisSegmentationTest(SelfTest):
    def check(self, result: Any) -> None:
        from FibrosisSegmentationLib.synthetic import true_burden

        truth = true_burden(result.surface.vertices, result.arrays["Counted"])
        self.assertAlmostEqual(result.summary()["burden_percent"], truth, delta=1)
