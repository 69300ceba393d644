"""A cohort's maps in atrial coordinates."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from CardiacEPCore.io.table import read_table
from CardiacEPCore.scene.loading import add_node
from CardiacEPCore.scene.writing import vtk_matrix
from CardiacEPSuiteLib import CardiacEPSuiteLogic
from CardiacEPSuiteLib.batch import wall_maps
from LATInterpolationLib import LATInterpolationLogic


def test_each_place_has_the_share_of_the_cases_measured_there(tmp_path):
    grids = {code: np.full((64, 64), value) for code, value in {"A": 1, "B": 0, "C": 0, "D": np.nan}.items()}
    grids = {code: grid.astype(float) for code, grid in grids.items()}
    grids["C"][:32] = np.nan
    for code, grid in grids.items():
        np.savez(tmp_path / code, Fibrosis=grid)
    files = {code: tmp_path / f"{code}.npz" for code in grids}
    [section] = wall_maps.cohort_section(files, {"A": "yes", "B": "no", "C": "no"}, tmp_path)
    table = read_table(tmp_path / wall_maps.COHORT_FILE)
    expected = np.where(table.numbers("atrial_v") < 0.5, 50, 100 / 3)
    assert table.numbers("Fibrosis, all cases (%)") == pytest.approx(expected, abs=0.01)
    assert (set(table.text("Fibrosis, yes (%)")), set(table.text("Fibrosis, no (%)"))) == ({"100"}, {"0"})
    assert "leaves out D" in section.cautions[0] and section.pictures[0].render()


def test_a_case_s_grid_holds_about_its_share_of_low_voltage(scene, tmp_path):
    mapped, logic = LATInterpolationLogic().runSample(), CardiacEPSuiteLogic()
    logic.setPhase(mapped, "before")
    [joint] = logic.analyse()
    wall_maps.write_case(logic.patient, tmp_path)
    grid = np.load(tmp_path / wall_maps.CASE_FILE)["Low voltage before ablation"]
    # The coordinates do not keep areas.
    assert 0.5 < 100 * np.nanmean(grid) / joint.summary()["low_voltage_percent"] < 2

    turn = np.eye(4)
    turn[:3] = np.c_[Rotation.from_euler("xy", [50, 70], degrees=True).as_matrix(), [20, 0, 5]]
    transform = add_node(scene, "vtkMRMLLinearTransformNode", "Turn")
    transform.SetMatrixTransformToParent(vtk_matrix(turn))
    mapped.model.SetAndObserveTransformNodeID(transform.GetID())
    wall_maps.write_case(logic.patient, tmp_path)
    turned = np.load(tmp_path / wall_maps.CASE_FILE)["Low voltage before ablation"]
    assert np.nanmean(np.abs(turned - grid)) < 0.01
