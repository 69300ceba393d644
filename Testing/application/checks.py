"""What is checked in the application. Any warning or error in its log fails the check that caused it."""

import logging
import re
import tempfile
import unittest
from importlib import import_module
from pathlib import Path

import qt
import slicer

from CardiacEPCore.ecg.synthetic import synthetic_ecg
from CardiacEPCore.io.ecg import write_ecg_csv
from CardiacEPCore.scene.views.layouts import layout_node
from CardiacEPSuiteLib.scene.modules import MODULES
from support.looking import has_all_in_depth, legend_titles
from support.tutorial import HOME, LEGENDS, finding_of, walk

PICTURES = {
    "fibrosis": "FibrosisSegmentation",
    "map": "LATInterpolation",
    "plan": "LAAOPlanner",
    "ecg": "ECGInverse",
    "linked": "suite",
    "study": "AblationPredictor",
}
"""The manual's names for the steps' pictures, where they differ."""


class Checks(unittest.TestCase):
    window = None

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.window.close_scene()

    def tearDown(self):
        self.assertEqual(self.window.complaints(), [])

    def assert_shows(self, legends):
        views = self.window.views_3d()
        self.assertTrue(views and all(map(has_all_in_depth, views)))
        self.assertEqual(sum(len(legend_titles(view)) for view in views), legends)

    def findings(self):
        return {name: finding_of(self.window.open(name)).text for name in (*MODULES, HOME)}

    def test_the_log_is_heard_and_has_nothing_of_ours_from_start_up(self):
        self.assertEqual([line for line in self.window.at_start if re.search("|".join((HOME, *MODULES)), line)], [])
        logging.warning("A test of the log")
        self.assertEqual(len(self.window.complaints()), 1)

    def test_each_modules_self_test(self):
        for name in (HOME, *MODULES):
            with self.subTest(name):
                self.window.open(name)
                getattr(import_module(name), f"{name}Test")().runTest()

    def test_1_the_tutorial_and_its_saved_scene(self):
        """First, so that its pictures show Slicer as a new user finds it."""
        window = self.window
        for step, panel in walk(window):
            window.settle()
            window.screenshot(PICTURES.get(step, step))
            with self.subTest(step):
                self.assertEqual(layout_node(slicer.mrmlScene).GetViewArrangement(), panel.workspace().layout.number)
                self.assertEqual(window.squeezed(panel), [])
                if step in LEGENDS:
                    self.assert_shows(LEGENDS[step])
        home = window.open(HOME)
        home.joint.choose(home.logic.patient.foremost())
        before = self.findings()
        self.assertTrue(all(before.values()))
        self.assertTrue(slicer.util.saveScene(str(self.folder / "scene.mrb")))
        slicer.util.selectModule("Data")
        window.close_scene()
        self.assertEqual(slicer.app.layoutManager().layout, slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        slicer.util.loadScene(str(self.folder / "scene.mrb"))
        window.settle()
        window.screenshot("reopened")
        self.assert_shows(LEGENDS["linked"])
        self.assertNotIn("Pure blood", self.window.data_tree())
        self.assertIn("Fibrosis", self.window.data_tree())
        self.assertEqual(self.findings(), before)

    def test_cancelling_adds_nothing(self):
        panel, pressed = self.window.open("FibrosisSegmentation"), []
        self.window.click(panel.ui.sampleButton)
        count = slicer.mrmlScene.GetNumberOfNodes()

        def cancel():
            if (dialog := slicer.app.activeModalWidget()) and not pressed:
                pressed.append(self.window.press(dialog.findChildren(qt.QPushButton)[0]))

        timer = qt.QTimer()
        timer.connect("timeout()", cancel)
        timer.start(20)
        self.window.click(panel.ui.applyButton)
        timer.stop()
        self.assertEqual((len(pressed), panel.result, slicer.mrmlScene.GetNumberOfNodes()), (1, None, count))

    def test_add_data_gives_an_ecg_to_its_module(self):
        write_ecg_csv(path := self.folder / "leads.csv", synthetic_ecg(heart_rate_bpm=60).ecg)
        slicer.util.loadNodeFromFile(str(path), slicer.app.coreIOManager().fileType(str(path)))
        self.window.settle()
        self.assertEqual(slicer.util.selectedModule(), "ECGInverse")
        self.assertIn("60/min", self.window.open("ECGInverse").finding.text)

    def test_a_cohort_runs_in_slicers_without_a_window(self):
        for rate in (60, 80):
            write_ecg_csv(self.folder / f"{rate}.csv", synthetic_ecg(heart_rate_bpm=rate).ecg)
        (self.folder / "cases.csv").write_text("case,ecg\nA,60.csv\nB,80.csv\n")
        section = self.window.open(HOME).cohort
        self.window.click(section.ui.cohortSection)
        section.ui.manifestPath.currentPath = str(self.folder / "cases.csv")
        section.ui.resultsPath.currentPath = str(self.folder / "results")
        self.window.click(section.ui.runCohortButton)
        self.window.screenshot("cohort")
        self.assertIn("2 of 2 cases", section.finding.text)
        self.assertEqual(slicer.app.layoutManager().tableWidget(0).tableView().mrmlTableNode().GetNumberOfRows(), 2)
        self.window.click(section.ui.cohortSection)
