"""The manual's tutorial, as clicks in the application or in its stand-in."""

from collections.abc import Iterator

HOME = "CardiacEPSuite"
STEPS = {
    "fibrosis": "FibrosisSegmentation",
    "fibrosis-after": "FibrosisSegmentation",
    "map": "LATInterpolation",
    "plan": "LAAOPlanner",
    "ecg": "ECGInverse",
}
LEGENDS = {"fibrosis": 1, "fibrosis-after": 1, "map": 1, "plan": 1, "joint": 1, "linked": 4, "gaps": 0}
"""The steps whose result is a shape, and how many of their 3D views are coloured by a scale."""


def finding_of(panel):
    owner = {HOME: "joint", "AblationPredictor": "results"}.get(panel.moduleName)
    return (getattr(panel, owner) if owner else panel).finding


def walk(desktop) -> Iterator[tuple]:
    """Yield each step's name and the panel that is open, once its clicks are done."""
    home = desktop.open(HOME)
    desktop.click(home.ui.sampleButton)
    yield "patient", home
    for step, module in STEPS.items():
        desktop.click(getattr(desktop.open(HOME).ui, f"open{module}Button"))
        panel = desktop.open(module)
        desktop.click(panel.ui.applyButton)
        yield step, panel
    desktop.click(desktop.open(HOME).ui.applyButton)
    yield "joint", home
    desktop.click(home.ui.linkButton)
    yield "linked", home
    home.joint.choose(next(gaps for gaps in home.logic.patient.gaps() if gaps.tags))
    yield "gaps", home
    panel = desktop.open("AblationPredictor")
    for button in (panel.ui.sampleButton, panel.ui.applyButton):
        desktop.click(button)
    yield "study", panel
