"""The default cut, arrays by their names, further quantities, crowding, regions, differences and exports."""

import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

from CardiacEPCore import sample
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.io.cuts import read_anatomy
from CardiacEPCore.io.surfaces import read_surface, write_surface
from CardiacEPCore.io.table import read_table, write_table
from CardiacEPCore.scene.writing import set_model, set_points, vtk_matrix
from LATInterpolationLib import (
    QUANTITIES,
    DifferenceSettings,
    LATInterpolationLogic,
    Points,
    Settings,
    Use,
    isochronal_crowding,
    synthetic,
)
from LATInterpolationLib.io import AblationTags, read_study
from LATInterpolationLib.report.findings import difference_finding
from LATInterpolationLib.report.pictures import change_figure
from LATInterpolationLib.report.sections import sections
from LATInterpolationLib.scene.difference import painted_change
from support import mapping_exports
from support.lat_waves import from_pole, map_nodes, sheet, sphere

BALL = sphere()
AT = BALL.vertices[::5]
VENTRICLE = Settings(chamber="left-ventricle")
SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)


@pytest.fixture
def logic(scene):
    return LATInterpolationLogic(scene)


def write_points(path, positions, **columns):
    write_table(path, dict(zip("xyz", positions.T, strict=True)) | columns)
    return path


def parallel(height_mm, count=24):
    turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack(
        [np.sqrt(900 - height_mm**2) * np.array([np.cos(turn), np.sin(turn)]).T, [height_mm] * count]
    )


def test_what_the_veins_hold_does_not_reach_an_atriums_figure(logic, scene):
    surface, points = synthetic.surface(), synthetic.points()
    body = sample.part_labels(surface.vertices) == 0
    true = 100 * np.average(synthetic.bipolar_mv(surface.vertices) < 0.5, weights=surface.vertex_areas * body)
    silent = replace(points, bipolar_mv=np.where(sample.part_labels(points.positions) == 0, points.bipolar_mv, 0.04))
    model, cloud = map_nodes(scene, surface, silent)
    result = logic.interpolate(model, cloud)
    summary = result.summary()
    assert summary["low_voltage_percent"] == pytest.approx(true, abs=3) and summary["anatomy"] == "sure"
    assert not result.cautions() and summary.keys() - QUANTITIES.keys() == {
        "vertices",
        "anatomy",
        "names_in_doubt",
        "frame_contradicted",
    }

    matrix, transform = np.eye(4), scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    matrix[:3, 3], centre = 80, result.cuts[0].centre
    transform.SetMatrixTransformToParent(vtk_matrix(matrix))
    for node in (model, cloud):
        node.SetAndObserveTransformNodeID(transform.GetID())
    assert_allclose(logic.rerun(result).cuts[0].centre, centre + 80, atol=1e-3)

    uncut = logic.interpolate(model, cloud, Settings(auto_cut=False)).summary()
    assert uncut["unclipped_low_voltage_percent"] > true + 15 and "low_voltage_percent" not in uncut


def test_the_command_writes_cuts_coordinates_a_histogram_and_other_programs_files(cardiac_ep, tmp_path):
    points, out = synthetic.points(), tmp_path / "out"
    write_surface(tmp_path / "wall.vtp", synthetic.surface(), frame="RAS")
    table = write_points(tmp_path / "p.csv", points.positions, LAT=points.lat_ms, Bipolar=points.bipolar_mv)
    summary = cardiac_ep("lat", tmp_path / "wall.vtp", table, "--openep", "--opencarp")
    arrays, bands = read_surface(out / "map.vtp").arrays, read_table(out / "bipolar_histogram.csv")
    assert len(read_anatomy(out / "cuts.mrk.json").veins) == 4
    assert np.isfinite(arrays["atrial_u"][arrays["CutOut"] == 0]).mean() > 0.95
    areas = bands.numbers("Area (cm2)")
    assert areas.sum() == pytest.approx(summary["voltage_mapped_area_cm2"], rel=1e-3)
    assert areas[bands.numbers("From") < 0.49].sum() == pytest.approx(summary["low_voltage_area_cm2"], rel=1e-3)
    case = read_study(out / "openep.mat").map()
    assert_allclose(case.values["LAT"], np.where(arrays["Mapped"], arrays["LAT"], np.nan), atol=1e-3)
    assert case.points.included.sum() == summary["points_used"]
    assert_allclose(np.loadtxt(out / "map.pts", skiprows=1), 1000 * synthetic.surface().vertices, atol=1)


def test_a_shape_that_is_no_atrium_is_mapped_uncut_and_says_so(logic, scene):
    result = logic.interpolate(*map_nodes(scene, sheet(), arrays={"Bipolar": sheet().vertices[:, 0] / 30 + 0.01}))
    assert result.summary()["unclipped_low_voltage_percent"] == pytest.approx(25, abs=2)
    assert (
        "not recognised as an atrium" in result.cautions()[0] and "unclipped_chamber_volume_ml" not in result.summary()
    )


def test_a_surface_with_tags_alone_is_mapped_for_its_anatomy(logic, scene):
    model = map_nodes(scene, synthetic.surface())[0]
    logic.addTags(AblationTags.of(synthetic.tags().positions + 300))
    with pytest.raises(InputError, match="nothing to map"):
        logic.interpolate(model)
    logic.addTags(synthetic.tags())
    result = logic.interpolate(model)
    assert len(result.anatomy.veins) == 4 and result.summary()["chamber_volume_ml"] > 30
    assert not sections(result)[0].pictures


@pytest.mark.parametrize(("name", "note"), [("bi", ""), ("Bi Voltage (mV)", ""), ("Voltage", "taken as bipolar")])
def test_arrays_are_known_by_their_usual_names_and_the_rest_are_named(logic, scene, name, note):
    z = BALL.vertices[:, 2]
    arrays = {name: np.select([z > 15, z < -15], [0.1, 0], 3), "uni": z + 40, "valve": z > 28}
    result = logic.interpolate(*map_nodes(scene, BALL, arrays=arrays), VENTRICLE)
    summary, cautions = result.summary(), " ".join(result.cautions())
    assert (summary["low_voltage_percent"], summary["median_unipolar_mv"]) == pytest.approx((33.3, 40), abs=0.5)
    assert summary["not_mapped"] == ["valve"] and all(
        text in cautions for text in ("Not used: valve", "exactly 0", note)
    )


def test_a_clouds_invalid_points_are_switched_off(logic, scene):
    valid = np.arange(len(AT)) % 7 > 0
    cloud = set_model(
        scene.AddNewNodeByClass("vtkMRMLModelNode"),
        Surface(AT, np.empty((0, 3), int)),
        {"LAT": from_pole(AT), "Valid": valid},
    )
    assert (logic.interpolate(map_nodes(scene, BALL)[0], cloud).points.use == Use.OFF).tolist() == (~valid).tolist()


def test_any_column_is_mapped_by_name_and_follows_an_edit(logic, scene, tmp_path):
    model = map_nodes(scene, BALL)[0]
    columns = {"Impedance (ohm)": 120 + AT[:, 2], "Velocity": AT[:, 2] / 100}
    cloud = logic.importPoints(write_points(tmp_path / "p.csv", AT * [-1, -1, 1], **columns), model)
    with pytest.raises(InputError, match="Impedance"):
        logic.interpolate(model, cloud)
    with pytest.raises(InputError, match="no quantity 'force'"):
        logic.interpolate(model, cloud, Settings(quantities="force"))
    result = logic.interpolate(model, cloud, Settings(quantities="impedance, velocity"))
    logic.editPoint(result, 200, use=Use.OFF)
    assert_allclose(result.arrays["Impedance (ohm)"], 120 + BALL.vertices[:, 2], atol=0.7)
    assert_allclose(result.arrays["Given Velocity"], BALL.vertices[:, 2] / 100, atol=0.007)
    assert result.summary()["median_of_impedance_ohm"] == pytest.approx(120, abs=0.3)
    assert result.model.GetDisplayNode().GetActiveScalarName() == "Impedance (ohm)"


def test_isochrones_crowd_at_a_slow_band_and_nowhere_else():
    surface = sheet(81, 160.0)
    x = surface.vertices[:, 0]
    places, times = [0, 77, 85, 160], [0, 45, 115, 160]
    crowding = isochronal_crowding(surface, np.interp(x, places, times))
    borders = np.interp(np.arange(20, 160, 20), times, places)
    assert np.mean(crowding == 1 + np.sum(np.abs(x[:, None] - borders) <= 10, axis=1)) > 0.98
    assert crowding[np.abs(x - 81) < 5].min() == 4 > crowding[np.abs(x - 81) > 12].max()


def test_a_ventricle_has_its_latest_site_deceleration_zone_volume_and_resolution(logic, scene):
    times = np.interp(from_pole(AT, (0, 0, 1), 1), [0, 42, 52, 94.3], [0, 35, 115, 150])
    result = logic.interpolate(*map_nodes(scene, BALL, Points.of(AT, lat_ms=times)), VENTRICLE)
    summary = result.summary()
    assert_allclose(result.latest_site, [0, 0, -30], atol=4)
    assert summary["deceleration_zones"] == 1 and np.abs(BALL.vertices[result.arrays["Crowding"] >= 4, 2]).max() < 12
    assert summary["chamber_volume_ml"] == pytest.approx(4 / 3 * np.pi * 27, rel=0.01)
    assert summary["point_spacing_mm"] == pytest.approx(np.sqrt(11310 / len(AT)), rel=0.2)
    quick = logic.interpolate(*map_nodes(scene, BALL, Points.of(AT, lat_ms=times / 5)), VENTRICLE)
    assert "deceleration_zones" not in quick.summary() and "normal speed" in quick.cautions()[0]


@pytest.mark.parametrize("count", [6, 24])
def test_the_figures_inside_a_closed_curve(logic, scene, count):
    arrays = {"LAT": from_pole(BALL.vertices, (0, 0, 1)), "Bipolar": np.where(BALL.vertices[:, 2] > 25, 0.1, 3)}
    result = logic.interpolate(*map_nodes(scene, BALL, arrays=arrays), VENTRICLE)
    curve = set_points(scene.AddNewNodeByClass("vtkMRMLMarkupsClosedCurveNode"), parallel(20, count))
    inside = result.inside(curve)
    # A cap's area is 2πrh.
    assert (inside["surface_area_cm2"], inside["low_voltage_percent"]) == pytest.approx((18.85, 50), rel=0.06)
    with pytest.raises(InputError, match="does not lie on"):
        result.inside(set_points(curve, parallel(20) + 100))


def two_maps(logic, offset_ms=0):
    """The second, on another mesh, is 20 ms later and low in voltage above z = 15: on 28.3 cm²."""
    random, maps = np.random.default_rng(0), []
    for surface, at, changed in ((BALL, AT, 0), (sphere(1500), BALL.vertices[2::5], 1)):
        cap = changed * (at[:, 2] > 15)
        lat_ms = from_pole(at, (1, 0, 0)) + 20 * cap + changed * offset_ms + random.normal(0, 1.5, len(at))
        points = Points.of(at, lat_ms=lat_ms, bipolar_mv=np.where(cap, 0.2, 3) * random.lognormal(0, 0.2, len(at)))
        maps.append(logic.interpolate(*map_nodes(logic.scene, surface, points), VENTRICLE))
    return maps


@pytest.mark.parametrize(("offset_ms", "align"), [(0, "reference"), (55, "median")])
def test_a_difference_finds_the_change_and_not_the_noise(logic, offset_ms, align):
    first, second = two_maps(logic, offset_ms)
    result, z = logic.subtract(first, second, DifferenceSettings(align=align)), BALL.vertices[:, 2]
    arrays, summary = result.arrays, result.summary()
    assert np.median(arrays["LAT_Change"][z > 20]) == pytest.approx(20, abs=1.5)
    assert np.mean(arrays["LAT_Changed"][z > 20]) > 0.95 and np.mean(arrays["LAT_Changed"][z < 10] != 0) < 0.08
    assert (summary["bipolar_fell_cm2"], summary["second_low_voltage_area_cm2"]) == pytest.approx((28.3, 28.3), rel=0.2)
    assert summary["first_low_voltage_area_cm2"] == 0 and not result.cautions()
    logic.editPoint(second, 3, use=Use.OFF)
    assert result.outdated() and not logic.rerun(result).outdated()


def test_only_a_change_beyond_the_noise_is_coloured(logic):
    result, z = logic.subtract(*two_maps(logic)), BALL.vertices[:, 2]
    display = result.model.GetDisplayNode()
    shown = np.asarray(result.model.GetPolyData().GetPointData().GetArray(display.GetActiveScalarName()))
    assert_allclose(shown[z > 20], result.arrays["LAT_Change"][z > 20], atol=5)
    for name in ("LAT", "Bipolar"):
        painted, scale = painted_change(result.arrays, name)
        white = scale.rgb(painted).min(axis=1) > 0.98
        assert np.array_equal(white, result.arrays[f"{name}_Changed"] == 0)
        assert white[z < 10].mean() > 0.9 and white[z > 20].mean() < 0.05
    assert not shown[result.arrays["LAT_Changed"] == 0].any()
    border = change_figure(result, "LAT").axes[0].lines[0]
    assert border.get_linestyle() == "-" and np.isfinite(border.get_xdata()).any()


def test_two_maps_that_differ_by_noise_alone_say_so_and_stay_pale(logic):
    random = np.random.default_rng(1)
    times = [from_pole(AT, (1, 0, 0)) + random.normal(0, 1.5, len(AT)) for _ in range(2)]
    maps = [logic.interpolate(*map_nodes(logic.scene, BALL, Points.of(AT, lat_ms=t)), VENTRICLE) for t in times]
    result = logic.subtract(*maps)
    painted, scale = painted_change(result.arrays, "LAT")
    assert np.mean(painted != 0) < 0.05 and np.median(np.abs(painted[painted != 0])) < scale.high / 2
    assert "no larger an area than chance gives" in difference_finding(result).sentence


def test_the_difference_and_region_commands(cardiac_ep, tmp_path):
    wall, at = tmp_path / "wall.vtp", sphere(600).vertices[::4]
    write_surface(wall, sphere(600), frame="RAS")
    tables = [write_points(tmp_path / f"{late}.csv", at, LAT=from_pole(at) + late) for late in (0, 12)]
    assert "second map" in cardiac_ep("lat-difference", wall, fails=True)
    assert cardiac_ep("lat-difference", wall, "--points", *tables)["median_lat_change_ms"] == pytest.approx(12)
    assert_allclose(read_surface(tmp_path / "out" / "difference.vtp").arrays["LAT_Change"], 12, atol=1e-3)
    curve = {
        "type": "ClosedCurve",
        "coordinateSystem": "RAS",
        "controlPoints": [{"position": list(p)} for p in parallel(15)],
    }
    (tmp_path / "curve.mrk.json").write_text(json.dumps({"@schema": SCHEMA, "markups": [curve]}))
    summary = cardiac_ep("lat", wall, tables[0], "--region", tmp_path / "curve.mrk.json", out=tmp_path / "region")
    assert summary["region_surface_area_cm2"] == pytest.approx(28.3, rel=0.06)


def test_the_panel_measures_inside_a_curve_and_subtracts(desktop, scene):
    panel = desktop.open("LATInterpolation")
    ui, (first, second) = panel.ui, two_maps(panel.logic)
    panel.chooseInputs(surface=first.input("surface"), second=second.input("surface"))
    ui.analysesSection.collapsed = ui.differenceSection.collapsed = False
    desktop.click(ui.subtractButton)
    assert "The second map is later on" in panel.difference.finding.text
    assert panel.difference.result().model.GetDisplayVisibility() and not first.model.GetDisplayVisibility()
    ui.differenceSection.collapsed = True
    desktop.click(ui.drawButton)
    for position in parallel(20, 12):
        ui.regionSelector.currentNode().AddControlPoint(position)
    desktop.settle(lambda: "The curve encloses 1" in panel.region.finding.text, 10)
    assert first.model.GetDisplayVisibility()


@pytest.mark.parametrize("from_file", [False, True])
def test_values_per_face_are_read_and_their_marks_are_not_blended(logic, scene, tmp_path, from_file):
    height, mesh = BALL.face_centres[:, 2], BALL.to_polydata()
    voltage_mv = np.select([height > 15, height < -15], [0.2, -10000], 3)
    for name, values in {"Bipolar": voltage_mv, "Thickness": height, "Group": 0 * height}.items():
        array = numpy_to_vtk(values, deep=True)
        array.SetName(name)
        mesh.GetCellData().AddArray(array)
    if from_file:
        writer = vtkXMLPolyDataWriter()
        writer.SetFileName(str(tmp_path / "faces.vtp"))
        writer.SetInputData(mesh)
        writer.Write()
        model = logic.loadFiles(tmp_path / "faces.vtp")[0]
    else:
        model = scene.AddNewNodeByClass("vtkMRMLModelNode")
        model.SetAndObservePolyData(mesh)
    summary = logic.interpolate(model, settings=VENTRICLE).summary()
    # A cap of a quarter of the ball is low, and another was not measured.
    assert (summary["low_voltage_percent"], summary["voltage_coverage_percent"]) == pytest.approx((33.3, 75), abs=2.5)
    assert summary["not_mapped"] == ["Thickness"]


def test_a_map_says_what_was_left_out_of_its_tags(logic, scene, tmp_path):
    model, cloud = map_nodes(scene, BALL, Points.of(AT, lat_ms=from_pole(AT)))
    places = parallel(10)
    places[-1] = np.nan
    columns = {"Valid": (np.arange(24) > 2).astype(int), "Force": np.arange(24), "Temperature": np.arange(24)}
    assert len(logic.importTags(write_points(tmp_path / "tags.csv", places, **columns), model).tags) == 20
    assert logic.interpolate(model, cloud, VENTRICLE).cautions()[-3:] == [
        "Column 'Valid' leaves out 3 of the 24 tags.",
        "1 of the 24 tags have no position, and were left out.",
        "These columns of the tags were not used: 'Temperature'.",
    ]


def test_a_second_export_on_the_same_anatomy_leaves_the_first_alone(logic, tmp_path):
    truth, models = mapping_exports.Truth(), []
    for folder, scale in (("before", 1), ("after", 0.1)):
        path = tmp_path / folder / "DxLandmarkGeo.xml"
        mapping_exports.ensite_geometry(path, truth, "P-P Voltage (bi)", scale * truth.bipolar)
        models.append(logic.loadFiles(path.parent)[0])
    before, after = (logic.interpolate(model, settings=VENTRICLE).summary()["median_bipolar_mv"] for model in models)
    assert after == pytest.approx(before / 10, rel=0.01)
    assert logic.loadFiles(tmp_path / "before")[0] is models[0]


def test_poor_coverage_by_unipolar_voltage_alone_is_said(logic, scene):
    at = AT[AT[:, 2] > 20]
    result = logic.interpolate(*map_nodes(scene, BALL, Points.of(at, unipolar_mv=at[:, 2] / 3)), VENTRICLE)
    assert any(caution.startswith("Voltage is mapped on only") for caution in result.cautions())
