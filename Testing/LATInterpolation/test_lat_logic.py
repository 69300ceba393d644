"""Nodes in and nodes out, and the commands."""

import json
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from vtkmodules.util.numpy_support import vtk_to_numpy

from CardiacEPCore.anatomy import Cut
from CardiacEPCore.errors import Cancelled, InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.io.cuts import write_cuts
from CardiacEPCore.io.surfaces import read_surface, write_surface
from CardiacEPCore.io.table import read_table, write_table
from CardiacEPCore.scene.host import load_scene, nodes_of, save_scene
from CardiacEPCore.scene.reading import surface_from_model
from CardiacEPCore.scene.writing import set_model, set_points, set_table, vtk_matrix
from LATInterpolationLib import LATInterpolationLogic, Points, Settings, Status, Use
from LATInterpolationLib.report.sections import sections
from LATInterpolationLib.scene.nodes import set_cloud
from support import mapping_exports
from support.lat_waves import from_pole, sphere

CENTRE = np.array([40.0, -70, 10])
SURFACE = Surface(sphere(600).vertices + CENTRE, sphere(600).faces)
TRUE_MS = from_pole(sphere(600).vertices) - 50
AT, TIMES = SURFACE.vertices[::5], TRUE_MS[::5]
# A cap of 10 mm on a sphere of 30 mm has 18.8 of its 113.1 cm².
BIPOLAR = np.where(AT[:, 2] - CENTRE[2] > 20, 0.1, 2.5)
CAP = Cut("vein", CENTRE + np.array([0, 0, 15.0]), np.array([0.0, 0, 1]), 40)
LPS = np.array([-1, -1, 1])


@pytest.fixture
def logic(scene):
    return LATInterpolationLogic(scene)


@pytest.fixture
def model(scene):
    return set_model(scene.AddNewNodeByClass("vtkMRMLModelNode", "Chamber"), SURFACE)


def cloud(scene, positions=AT, lat_ms=TIMES, **columns):
    return set_cloud(
        scene.AddNewNodeByClass("vtkMRMLModelNode", "Points"), Points.of(positions, lat_ms=lat_ms, **columns)
    )


def shift(scene, *nodes):
    matrix, transform = np.eye(4), scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    matrix[:3, 3] = 100
    transform.SetMatrixTransformToParent(vtk_matrix(matrix))
    for node in nodes:
        node.SetAndObserveTransformNodeID(transform.GetID())


@pytest.mark.parametrize("flag", ["Valid", "Excluded"])
def test_an_array_that_masks_a_surfaces_values_is_named(scene, logic, model, flag):
    masked = np.arange(len(TRUE_MS)) < 100
    set_model(model, SURFACE, {"LAT": TRUE_MS, flag: masked != (flag == "Valid")})
    result = logic.interpolate(model)
    assert_array_equal(np.isnan(result.arrays["LAT"]), masked)
    assert any(f"The array {flag} of Chamber marks 100 of its" in caution for caution in result.cautions())
    # With points, the surface's own times are not used, and nothing is lost.
    assert not any(flag in caution for caution in logic.interpolate(model, cloud(scene)).cautions())


def test_a_surface_is_worked_out_once_until_its_model_changes(scene, model):
    first = surface_from_model(model)
    assert surface_from_model(set_model(scene.AddNewNodeByClass("vtkMRMLModelNode"), SURFACE)) is first
    for array in (first.vertices, first.faces, first.vertex_areas):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    # Swapped in place, unannounced, and with the same sum.
    points = vtk_to_numpy(model.GetPolyData().GetPoints().GetData())
    points[[0, 300]] = points[[300, 0]]
    assert surface_from_model(model).area > first.area + 100


def test_cutting_a_map_anew_keeps_its_activation_and_gives_the_voltage_of_a_new_map(scene, logic, model):
    points = cloud(scene, bipolar_mv=BIPOLAR)
    result = logic.interpolate(model, points, Settings(auto_cut=False))
    logic.editPoint(result, 3, lat_ms=TIMES[3] + 8)
    edited = result.arrays
    other = LATInterpolationLogic(scene)
    other.applyCuts(result, [CAP])
    assert_array_equal(result.arrays["LAT"], edited["LAT"])
    assert not other.isLive(result) and other.suggest(result).GetNumberOfControlPoints() == 5
    cut = result.arrays
    anew = other.interpolate(model, points, Settings(auto_cut=False), cuts=[CAP]).arrays
    assert cut.keys() == anew.keys() and cut["CutOut"].any()
    for name in ("Bipolar", "Bipolar_SD", "BipolarMapped", "CutOut"):
        assert_allclose(cut[name], anew[name])


def test_markups_a_table_and_a_cloud_give_one_map(scene, logic, model):
    markups = set_points(scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode"), AT, [f"{t:.6f} ms" for t in TIMES])
    columns = dict(zip("xyz", (AT * LPS).T, strict=True)) | {"LAT": TIMES}
    table = set_table(scene.AddNewNodeByClass("vtkMRMLTableNode"), columns)
    first, *others = (logic.interpolate(model, points).arrays["LAT"] for points in (cloud(scene), markups, table))
    assert np.abs(first - TRUE_MS).mean() < 0.6
    assert_allclose(others, [first, first], atol=1e-3)
    assert model.GetPolyData().GetPointData().GetArray("LAT") is None


def test_points_load_from_markups_and_cloud_files(logic, model, tmp_path):
    listed = [{"position": list(at * LPS), "description": f"LAT = {t:.4f}"} for at, t in zip(AT, TIMES, strict=True)]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": listed}
    schema = "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    document = {"@schema": schema + "markups-schema-v1.0.3.json#", "markups": [markup]}
    (tmp_path / "points.mrk.json").write_text(json.dumps(document))
    write_surface(tmp_path / "points.vtp", Surface(AT, np.empty((0, 3), int)), {"LAT": TIMES})
    for name in ("points.mrk.json", "points.vtp"):
        points = logic.interpolate(model, logic.importPoints(tmp_path / name, model)).points
        assert_allclose(np.c_[points.positions, points.lat_ms], np.c_[AT, TIMES], atol=1e-3)


def test_transforms_are_honoured_and_a_re_run_adds_nothing(scene, logic, model):
    points = cloud(scene)
    result = logic.interpolate(model, points)
    site = result.earliest_site
    shift(scene, model, points)
    count = len(nodes_of(scene))
    assert logic.interpolate(model, points) == result and len(nodes_of(scene)) == count
    assert_allclose(result.earliest_site, site + 100)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ({"lat_ms": TIMES * np.nan}, "no valid points"),
        ({"lat_ms": TIMES / 1000}, "seconds"),
        ({"bipolar_mv": BIPOLAR * 1000}, "microvolts"),
        ({"bipolar_mv": BIPOLAR / 1000}, "like volts"),
        ({"positions": AT * LPS}, "LPS and RAS"),
        ({"positions": AT + 300}, "far from the surface"),
        (None, "neither points nor"),
    ],
)
def test_bad_input_gets_its_cause_and_changes_nothing(scene, logic, model, points, cause):
    node = points and cloud(scene, **points)
    before = nodes_of(scene)
    with pytest.raises(InputError, match=cause):
        logic.interpolate(model, node)
    assert nodes_of(scene) == before


def test_a_running_clock_and_a_mark_for_missing_times_change_nothing(scene, logic, model):
    marked = np.arange(len(AT)) % 6 == 0
    first = logic.interpolate(model, cloud(scene, AT[~marked], TIMES[~marked])).arrays["LAT"]
    for start_ms, mark in ((0, -999), (9980, -10000), (123456, 0)):
        second = logic.interpolate(model, cloud(scene, AT, np.where(marked, mark, TIMES + start_ms)))
        assert_allclose(second.arrays["LAT"] - start_ms, first, atol=1e-3)


@pytest.mark.parametrize("method", ["surface-gp", "magic-lat"])
def test_equal_times_have_no_earliest_site(scene, logic, model, method):
    result = logic.interpolate(model, cloud(scene, lat_ms=np.full(len(AT), 900)), Settings(method=method))
    assert result.earliest_site is None and "no wave" in result.cautions()[0]


def test_a_two_sided_surface_counts_once_and_its_arrays_keep_their_units(logic, model):
    doubled = Surface(np.tile(SURFACE.vertices, (2, 1)), np.vstack([SURFACE.faces, SURFACE.faces[:, ::-1] + 600]))
    arrays = {"LAT (s)": np.tile(TRUE_MS, 2) / 1000, "Bipolar (uV)": np.tile([200.0, -1], 600)}
    result = logic.interpolate(set_model(model, doubled, arrays))
    summary = result.summary()
    assert summary["surface_area_cm2"] == pytest.approx(113.1, rel=0.01)
    assert (summary["lat_max_ms"], summary["unclipped_median_bipolar_mv"]) == pytest.approx((TRUE_MS.max(), 0.2))
    assert summary["voltage_coverage_percent"] == pytest.approx(50, abs=2)
    assert not result.output("isochrones").GetDisplayNode().GetScalarVisibility()


def test_cancelling_leaves_the_last_map(scene, logic, model):
    def cancel(fraction, stage):
        if fraction > 0.5:
            raise Cancelled

    points = cloud(scene)
    result = logic.interpolate(model, points)
    before = result.arrays["LAT"]
    with pytest.raises(Cancelled):
        logic.interpolate(model, points, Settings(method="magic-lat"), cancel)
    assert_array_equal(result.arrays["LAT"], before)


def test_each_point_left_out_has_its_reason(scene, logic, model):
    positions, times, window = AT.copy(), TIMES.copy(), np.tile([-100.0, 200], (len(AT), 1))
    positions[20], times[50], times[70], window[90] = CENTRE, times[50] + 80, np.nan, (150, 200)
    result = logic.interpolate(model, cloud(scene, positions, times, window_ms=window))
    left_out = {index: status for index, status in enumerate(result.status) if status}
    assert left_out == {20: Status.TOO_FAR, 50: Status.OUTLIER, 70: Status.NO_LAT, 90: Status.OUTSIDE_WINDOW}
    assert [logic.nextRejected(result, after) for after in (-1, 20, 90)] == [20, 50, 20]


def test_edits_go_to_a_working_copy_and_survive_saving_and_a_re_run(scene, logic, model, tmp_path):
    points = cloud(scene)
    result = logic.interpolate(model, points)
    logic.editPoint(result, 60, lat_ms=TIMES[60] + 40)
    assert result.arrays["LAT"][300] > TRUE_MS[300] + 10
    logic.editPoint(result, 3, use=Use.OFF)
    with pytest.raises(InputError, match="not in this map's beat"):
        logic.editPoint(result, 4, lat_ms=-9998)
    assert logic.addPoint(result, SURFACE.vertices[1], TRUE_MS[1]) == len(AT)
    save_scene(scene, tmp_path / "scene.mrb")
    again = LATInterpolationLogic(load_scene(tmp_path / "scene.mrb"))
    (opened,) = again.results()
    assert opened.summary() == pytest.approx(result.summary()) and not opened.edited()
    again.editPoint(opened, 7, position=SURFACE.vertices[36])
    assert again.interpolate(*map(opened.inputs().get, ("surface", "points"))) == opened
    assert opened.data["edited_points"] == [3, 7, 60, len(AT)] and opened.status[3] == Status.SWITCHED_OFF
    assert_allclose(opened.points.positions[7], SURFACE.vertices[36], atol=1e-4)
    assert_array_equal(np.asarray(points.GetMesh().GetPointData().GetArray("LAT")), TIMES)


@pytest.mark.parametrize("change", ["transformed", "hardened", "one more point"])
def test_edits_follow_their_points(scene, logic, model, change):
    points = cloud(scene, AT[:-1], TIMES[:-1])
    result = logic.interpolate(model, points)
    logic.editPoint(result, 3, use=Use.OFF)
    logic.editPoint(result, 7, position=SURFACE.vertices[36])
    logic.addPoint(result, SURFACE.vertices[1], TRUE_MS[1])
    moved_mm = 0 if change == "one more point" else 100
    if moved_mm:
        shift(scene, model, points)
    else:
        set_cloud(points, Points.of(AT, lat_ms=TIMES))
    if change == "hardened":
        model.HardenTransform()
        points.HardenTransform()
    assert logic.interpolate(model, points) == result
    assert np.flatnonzero(result.status == Status.SWITCHED_OFF).tolist() == [3]
    assert_allclose(result.points.positions[[7, -1]], SURFACE.vertices[[36, 1]] + moved_mm, atol=1e-3)


def test_edits_do_not_pass_to_other_points_in_the_same_node(scene, logic, model):
    points = cloud(scene)
    result = logic.interpolate(model, points)
    logic.editPoint(result, 3, use=Use.OFF)
    set_cloud(points, Points.of(SURFACE.vertices[1::5], lat_ms=TRUE_MS[1::5]))
    other = logic.interpolate(model, points)
    assert other != result and result.status[3] == Status.SWITCHED_OFF and other.status[3] == Status.USED


def test_an_edit_leaves_a_registered_map_where_it_is(scene, logic, model):
    result = logic.interpolate(model, cloud(scene))
    site = result.earliest_site
    shift(scene, *result.outputs().values())
    logic.editPoint(result, 100, position=AT[100] + 100.5)
    assert_allclose(result.points.positions[100], AT[100] + 0.5)
    assert_allclose(result.earliest_site, site + 100)


def test_thresholds_follow_the_chamber_and_coverage_is_stated(scene, logic, model):
    points = cloud(scene, bipolar_mv=BIPOLAR, unipolar_mv=4 * BIPOLAR)
    atrium = logic.interpolate(model, points).summary()
    assert atrium["unclipped_low_voltage_area_cm2"] == pytest.approx(18.8, rel=0.1)
    assert atrium["voltage_coverage_percent"] == 100 and "unipolar_low_voltage_percent" not in atrium
    ventricle = logic.interpolate(model, points, Settings(chamber="left-ventricle")).summary()
    assert (ventricle["low_voltage_threshold_mv"], ventricle["unipolar_low_voltage_threshold_mv"]) == (1.5, 8.3)
    assert (
        ventricle["dense_scar_area_cm2"] == atrium["unclipped_low_voltage_area_cm2"] < ventricle["low_voltage_area_cm2"]
    )
    part = logic.interpolate(model, cloud(scene, AT[:15], TIMES[:15] * np.nan, bipolar_mv=BIPOLAR[:15]))
    assert part.summary()["unclipped_low_voltage_percent"] == 100 and part.summary()["voltage_coverage_percent"] < 30
    assert part.earliest_site is None and any("only voltage" in caution for caution in sections(part)[0].cautions)


def test_what_is_cut_out_never_counts_as_low_voltage(scene, logic, model):
    points = cloud(scene, bipolar_mv=BIPOLAR)
    result = logic.interpolate(model, points)
    whole = result.summary()
    logic.applyCuts(result, [CAP])
    logic.applyCutOut(result, SURFACE.vertices[:, 2] < CENTRE[2] - 15)
    logic.editPoint(result, 0, lat_ms=TIMES[0])
    logic.applyCuts(logic.interpolate(model, points), result.cuts)
    summary = result.summary()
    assert summary["cut_out_area_cm2"] == pytest.approx(113.1 / 2, rel=0.03)
    assert (summary["low_voltage_area_cm2"], summary["voltage_coverage_percent"]) == (0, 100)
    assert summary["mapped_area_cm2"] == whole["mapped_area_cm2"]
    logic.applyCuts(result, [])
    logic.applyCutOut(result, np.zeros(600, bool))
    assert result.summary()["unclipped_low_voltage_area_cm2"] == pytest.approx(whole["unclipped_low_voltage_area_cm2"])


def test_a_surfaces_own_values_are_shown_or_subsampled(logic, model):
    set_model(model, SURFACE, {"LAT": np.where(np.arange(600) < 590, TRUE_MS, -10000)})
    result = logic.interpolate(model)
    assert result.summary()["method"] == "as exported"
    assert_array_equal(result.arrays["LAT"], np.r_[TRUE_MS[:590], [np.nan] * 10])
    summary = logic.interpolate(model, settings=Settings(samples=80)).summary()
    assert summary["points_used"] == 80 and 0 < summary["mde_against_export"] < 1


def test_display_and_the_movie(scene, logic, model):
    result = logic.interpolate(model, cloud(scene))
    logic.setDisplay(result, range_from_ms=-40, range_to_ms=0, isochrones_ms=25, arrows=True)
    assert result.model.GetDisplayNode().GetScalarRange() == (-40, 0) and "arrows" in result.outputs()
    assert result.model.GetDisplayNode().GetColorNode().GetLookupTable().GetTableValue(0)[:3] == pytest.approx(
        (1, 0, 0)
    )
    on_lines = np.asarray(result.output("isochrones").GetPolyData().GetPoints().GetData()) - CENTRE
    assert set(np.round((from_pole(on_lines) - 50) / 5) * 5) == {-25, 0, 25, 50}
    logic.makeMovie(result)
    frames = result.output("sequence")
    frame = frames.GetNthDataNode(20).GetPolyData().GetPointData().GetArray("Wavefront")
    assert TRUE_MS[np.argmax(frame)] == pytest.approx(float(frames.GetNthIndexValue(20)), abs=2)


@pytest.mark.parametrize("frame", ["LPS", "RAS"])
def test_the_command_writes_in_the_inputs_frame_and_order(cardiac_ep, tmp_path, frame):
    flip, out = LPS if frame == "LPS" else 1, tmp_path / "out"
    write_surface(tmp_path / "wall.vtp", SURFACE, frame=frame)
    write_table(tmp_path / "p.csv", dict(zip("xyz", (AT * flip).T, strict=True)) | {"LAT": TIMES, "Bipolar": BIPOLAR})
    write_cuts(tmp_path / "cuts.mrk.json", [CAP])
    inputs = "lat", tmp_path / "wall.vtp", tmp_path / "p.csv"
    summary = cardiac_ep(*inputs, "--suggest", "earliest", "--cuts", tmp_path / "cuts.mrk.json")
    written, origin = read_surface(out / "map.vtp"), (CENTRE + np.array([18, 0, 24])) * flip
    assert written.frame == frame and summary["low_voltage_area_cm2"] == 0
    assert_allclose(written.surface.vertices, SURFACE.vertices)
    assert np.abs(written.arrays["LAT"] - TRUE_MS).mean() < 0.6
    assert_allclose([summary[f"earliest_{axis}_mm"] for axis in "xyz"], origin, atol=4)
    assert_allclose([read_table(out / "next_points.csv").numbers(axis)[0] for axis in "xyz"], origin, atol=12)
    assert_allclose(read_table(out / "points.csv").numbers("x"), (AT * flip)[:, 0], atol=1e-3)
    assert_allclose(read_table(out / "vertices.csv").numbers("LAT"), written.arrays["LAT"], atol=1e-3)
    before = {path: path.read_bytes() for path in out.iterdir()}
    assert "not an export" in cardiac_ep(*inputs, "--map", "LA", fails=True)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_the_comparison_command(cardiac_ep, tmp_path):
    write_surface(tmp_path / "wall.vtp", SURFACE, {"LAT": TRUE_MS})
    options = "--samples", "30,60", "--repeats", "2", "--methods", "surface-gp,magic-lat"
    summary = cardiac_ep("lat-compare", tmp_path / "wall.vtp", *options)
    assert summary["surface_gp_mde_mean"] < 0.4 * summary["magic_lat_mde_mean"]
    assert [len(read_table(tmp_path / "out" / name)) for name in ("comparison.csv", "search.csv")] == [4, 49]


def test_an_export_leaves_no_name_or_folder_in_what_is_written(cardiac_ep, tmp_path):
    truth, folder = mapping_exports.Truth(), tmp_path / "private-folder"
    folder.mkdir()
    mapping_exports.carto(folder, truth)
    assert cardiac_ep("lat", folder, "--method", "magic-lat")["points_used"] > 0
    with zipfile.ZipFile(tmp_path / "out" / "scene.mrb") as bundle:
        written = b"".join(map(bundle.read, bundle.namelist()))
    written += b"".join(path.read_bytes() for path in (tmp_path / "out").iterdir())
    assert not any(
        secret.encode() in written for secret in ("private-folder", mapping_exports.NAME, mapping_exports.PATIENT_ID)
    )


@pytest.mark.parametrize(
    ("name", "array", "limit"),
    [("openep.vtk", "", 4), ("fibernet.vtk", "activation_times_scar", 2.5), ("oc59.mesh", "", 7)],
)
def test_real_maps(shared, logic, name, array, limit):
    inputs = logic.loadFiles(shared / "data" / "lat" / name)
    ours, papers = (
        logic.interpolate(*inputs, Settings(samples=100, array=array, method=method)).summary()["mde_against_export"]
        for method in ("surface-gp", "magic-lat")
    )
    assert ours < min(limit, papers)
