"""Reading a cohort's manifest, and noticing what has changed."""

import contextlib
import json

import numpy as np
import pytest

from CardiacEPCore.errors import InputError
from CardiacEPCore.progress import silent
from CardiacEPSuiteLib.batch.manifest import read_manifest
from CardiacEPSuiteLib.batch.recipe import recipe_of
from CardiacEPSuiteLib.batch.record import RECORD, plan
from support.damage import damaged


@pytest.fixture
def read(tmp_path):
    (tmp_path / "é 1").mkdir()
    for name in ("a.nrrd", "m.nrrd", "a.vtk", "é 1/b.nrrd"):
        (tmp_path / name).write_text(name)

    def read(text, carry=()):
        (tmp_path / "cases.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_manifest(tmp_path / "cases.csv", carry).cases

    return read


def steps(case):
    assert not case.problem
    return {step.name: args for step, args in case.steps}


@pytest.mark.parametrize(
    "text",
    [
        "case,lge,cavity,wall_thickness_mm,age\nA 1,é 1/b.nrrd,m.nrrd,2.25,61\n",
        "\ufeffMy study\n\nage;Wall thickness (cm);Mask;LGE;Case ID\n\n61;0,225;m.nrrd;é 1\\b.nrrd;A 1\n",
        'id\tName\tscan\tcavity\tfibrosis.wall-thickness\tage\nA 1\tZzyzx\t"""é 1/b.nrrd"""\tm.nrrd\t2.25\t61\n',
    ],
)
def test_forms_of_one_manifest(text, read, tmp_path):
    [case] = read(text)
    args = steps(case)["fibrosis"]
    assert (case.name, case.carried) == ("A 1", {"age": "61"})
    assert (args.lge, args.cavity) == (tmp_path / "é 1" / "b.nrrd", tmp_path / "m.nrrd")
    assert args.wall_thickness_mm == pytest.approx(2.25)


def test_a_setting_holds_after_ablation_too_unless_that_has_its_own(read):
    first, second = read(
        "lge,cavity,lge_after,cavity_after,threshold_after,threshold,slow_m_per_s\n"
        "a.nrrd,m.nrrd,a.nrrd,m.nrrd,,1.2,\n"
        "a.nrrd,m.nrrd,a.nrrd,m.nrrd,1.4,1.2,0.3\n"
    )
    assert [steps(case)[name].threshold for case in (first, second) for name in ("fibrosis", "fibrosis_after")] == [
        *(1.2, 1.2, 1.2, 1.4)
    ]
    assert steps(second)["joint"].slow_m_per_s == 0.3


def test_copied_numbers_get_a_decimal_point(read):
    cases = read("surface;creatinine;code;remark\na.vtk;1,250;007;1, 2\na.vtk;-0,9;010;no\n", ["code", "remark"])
    assert [list(case.carried.values()) for case in cases] == [["1.25", "007", "1, 2"], ["-0.9", "010", "no"]]


def test_a_patients_rows_share_a_number_in_place_of_the_id(read):
    cases = read("case,MRN,surface\nA,90817,a.vtk\nB,555,a.vtk\nC,90817,a.vtk\n")
    assert [case.carried for case in cases] == [{"patient": "1"}, {"patient": "2"}, {"patient": "1"}]


def test_a_phase_marks_its_row(read):
    before, after, odd = read("surface,phase\na.vtk,pre-ablation\na.vtk,After\na.vtk,redo\n")
    assert (list(steps(before)), list(steps(after))) == (["lat", "joint"], ["lat_after", "joint"])
    assert "before or after" in odd.problem


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("case,age\nA,61\n", "no column of input files"),
        ("case,lge,cavity\n", "lists no cases"),
        ("lge,cavity,surface,method\na.nrrd,m.nrrd,a.vtk,iir\n", "fibrosis.method or lat.method"),
        ("lge,cavity,treshold\na.nrrd,m.nrrd,1\n", "Is it 'threshold'"),
        ("lge_after,cavity_after,series\na.nrrd,m.nrrd,1\n", "Is it 'seriesafter'"),
        ("lge,cavity,mask\na.nrrd,m.nrrd,m.nrrd\n", "repeats another"),
        ("lge,cavity,ct\na.nrrd,m.nrrd,C:\\scans\\a.nii\n", "'ct' names files"),
        ("case,surface\nA/1,a.vtk\na?1,a.vtk\n", "several cases named"),
    ],
)
def test_a_fault_in_the_columns_is_refused(text, cause, read):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_fault_in_a_row_is_that_cases_alone(read):
    rows = ["A,a.nrrd,m.nrrd,", "B,Zzyzx,m.nrrd,", "C,,m.nrrd,", "D,a.nrrd,m.nrrd,best", "E,,,iir"]
    problems = [case.problem for case in read("\n".join(["case,lge,cavity,method", *rows]))]
    causes = ["line 3, column 'lge', does not exist", "no 'lge'", "must be one of", "names no files"]
    assert not problems[0]
    assert all(cause in problem for cause, problem in zip(causes, problems[1:], strict=True))
    assert "Zzyzx" not in problems[1]


def test_any_name_gives_a_folder_inside_the_results(read):
    cases = read("case,surface\n../x,a.vtk\nNUL,a.vtk\ncohort.csv,a.vtk\n,a.vtk\n")
    assert [case.folder for case in cases] == ["___x", "NUL_", "cohort_csv", "case-004"]


def test_a_recipe_follows_content_and_settings_but_not_names(read, tmp_path):
    def recipe(lge, threshold="", age=61):
        return recipe_of(read(f"lge,cavity,threshold,age\n{lge},m.nrrd,{threshold},{age}\n")[0], silent)

    (tmp_path / "copy.nrrd").write_text("a.nrrd")
    assert recipe("a.nrrd") == recipe("copy.nrrd", age=62)
    (tmp_path / "a.mhd").write_text("NDims = 3\nElementDataFile = my voxels.raw\n")
    seen = {recipe("a.nrrd"), recipe("a.nrrd", 1.2)}
    for voxels in "12":
        for name in ("my voxels.raw", "é 1/slice.dcm"):
            (tmp_path / name).write_text(voxels)
        seen |= {recipe("a.mhd"), recipe("é 1")}
    assert len(seen) == 6


def test_a_damaged_manifest_gives_cases_or_our_error(read):
    data = b"case,lge,cavity,threshold,label,align,age\nA,a.nrrd,m.nrrd,1.2,1,no,61\nB,a.nrrd,m.nrrd,1.3,2,yes,70\n"
    for seed in range(60):
        with contextlib.suppress(InputError):
            assert all(case.steps or case.problem for case in read(damaged(data, seed)))


PEOPLE = 24
IDENTIFYING = {
    "Vorname": [f"Zzyzx{chr(97 + n % 20)}" for n in range(PEOPLE)],
    "Fallnr": [str(4100200 + 37 * n) for n in range(PEOPLE)],
    "Zimmer": [f"{n:04d}" for n in range(PEOPLE)],
    "Tel": [f"+49 171 555 {1000 + n}" for n in range(PEOPLE)],
    "Handy": [f"0171.555.{1000 + n}" for n in range(PEOPLE)],
    "Geb": [f"{1 + n % 2}.1.1950" for n in range(PEOPLE)],
    "Seen": [f"{1 + n % 2} March 2020" for n in range(PEOPLE)],
    "Serial date": [str(45000 + n % 3) for n in range(PEOPLE)],
    "Remark": ["no"] * (PEOPLE - 1) + ["wife of Dr Zzyzx"],
    "Surname": ["Zzyzx"] * PEOPLE,
}
HARMLESS = {
    "age": [">89", *(str(40 + n) for n in range(1, PEOPLE))],
    "NT-proBNP": [str(90 * (n + 1) ** 2) for n in range(PEOPLE)],
    "EF": ["not done" if n % 8 == 0 else f"{50 + n / 7:.6f}" for n in range(PEOPLE)],
    "centre": ["North", "South", "Royal Infirmary"] * (PEOPLE // 3),
    "smoker": ["yes", "", "no"] * (PEOPLE // 3),
}


def table_of(columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join([",".join(["surface", *columns]), *(",".join(["a.vtk", *row]) for row in rows)])


def test_only_measurements_and_categories_are_carried_whatever_their_headers(read):
    cases = read(table_of(IDENTIFYING | HARMLESS))
    assert {header: [case.carried[header] for case in cases] for header in cases[0].carried} == HARMLESS
    assert read(table_of(IDENTIFYING), ["fallnr"])[1].carried == {"Fallnr": "4100237"}


def test_a_name_that_repeats_over_one_patients_rows_is_no_category(read):
    columns = {"Wer": ["Zzyzx", "Xyzzy"] * 3, "Nr": ["4100200", "4100237"] * 3, "sex": ["F", "M"] * 3}
    assert list(read(table_of(columns))[0].carried) == ["sex"]


def test_a_studys_dates_become_days_from_ablation(read):
    columns = {
        "Ablation date": ["2020-01-01", "2021-03-01"],
        "Date of recurrence": ["2020-03-01", ""],
        "Last contact": ["2021-01-01", "2021-03-11"],
        "Born": ["1950-01-02", "1961-02-01"],
    }
    assert [case.carried for case in read(table_of(columns))] == [
        {"days to recurrence": "60", "days to last contact": "366", "age": "69"},
        {"days to recurrence": "", "days to last contact": "10", "age": "60"},
    ]


def test_dates_that_a_spreadsheet_saved_as_day_numbers(read):
    [case] = read(table_of({"Ablation date": ["2020-01-01"], "Last contact": ["44197"], "DOB": ["18264"]}))
    assert case.carried == {"days to last contact": "366", "age": "69"}


def test_a_name_is_no_study_code(read):
    [case] = read("name,surface\nZzyzx,a.vtk\n")
    assert (case.name, case.carried) == ("case-001", {})


@pytest.mark.parametrize("header", ["Patient", "ID", "Patient ID"])
@pytest.mark.parametrize("cells", [["Zzyzx Anna", "B. Xyzzy"], ["Zzyzx", "Xyzzy"], ["RX4100200", "943 476 5919"]])
def test_a_patients_name_or_number_is_no_study_code_under_any_header(header, cells, read):
    cases = read(table_of({header: cells}))
    assert [case.name for case in cases] == ["case-001", "case-002"]
    assert not {cell for case in cases for cell in case.carried.values()} & set(cells)
    assert [case.name for case in read(table_of({header: cells, "Study ID": ["S1", "S2"]}))] == ["S1", "S2"]
    assert [case.name for case in read(table_of({header: ["AF-001", "B"]}))] == ["AF-001", "B"]


def test_a_hospitals_own_table(read):
    twice = [n // 2 for n in range(12)]
    identifying = {
        "Wer": [f"Zzyzx{chr(97 + n)}" for n in twice],
        "Kürzel": [f"Z{chr(65 + n)}" for n in twice],
        "Pat.-Nr.": [str(95 + 3 * n) for n in twice],
        "Akte": ["X4471", *(str(4100 + n) for n in range(11))],
        "PLZ": ["8001", "8004"] * 6,
        "Verlauf": ["ok"] * 11 + ["Frau Zzyzx"],
    }
    clinical = {
        "LVEF": ["n.d.", "55-60", ">55", "45%", *(str(50 + n) for n in range(8))],
        "RF time (s)": [str(1200 + 97 * n) for n in range(12)],
        "Platelets (/µl)": [str(150000 + 9000 * n) for n in range(12)],
        "BP": [f"{120 + n}/{70 + n}" for n in range(12)],
        "LAVI": ["ask Dr Zzyzx", *(str(30 + n) for n in range(11))],
    }
    cases = read(table_of(identifying | clinical))
    clinical["LAVI"][0] = ""
    assert {header: [case.carried[header] for case in cases] for header in cases[0].carried} == clinical


def test_a_decimal_comma_is_converted_beside_a_word(read):
    cases = read("surface;creatinine\na.vtk;1,250\na.vtk;0,9\na.vtk;not done\n")
    assert [case.carried["creatinine"] for case in cases] == ["1.25", "0.9", "not done"]


def test_days_run_from_the_studys_ablation_to_the_latest_visit(read):
    dates = {
        "Pre-ablation MRI date": ["2019-12-01"],
        "Previous ablation": ["2015-01-01"],
        "Ablation date": ["1 Jan 2020"],
        "Follow-up ECG date": ["2020-04-01"],
        "ECG date": ["30.12.2019"],
        "3 month follow-up": ["2020-04-01"],
        "12 month follow-up": ["2021-01-01"],
        "Next follow-up": ["2022-01-01"],
    }
    assert read(table_of(dates))[0].carried == {"days to ECG": "-2", "days to last contact": "366"}
    dates["PVI date"] = ["2020-02-01"]
    with pytest.raises(InputError, match="could be the date of ablation"):
        read(table_of(dates))


@pytest.mark.parametrize(
    ("cell", "by_version_0_1", "by_this_version"),
    [("", True, True), ("restored", True, False), ("wall-peak", False, True), ("iir", False, False)],
)
def test_corrections_count_if_the_manifest_names_the_default_of_their_day(
    cell, by_version_0_1, by_this_version, read, tmp_path
):
    default, stated = (recipe_of(read(f"lge,cavity,method\na.nrrd,m.nrrd,{own}\n")[0], silent) for own in ("", cell))
    (tmp_path / "mine.mrb").write_text("corrected")
    for stored, counts in (({}, by_version_0_1), ({"code": "A"}, by_this_version)):
        (tmp_path / RECORD).write_text(json.dumps({"recipe": default.today} | stored))
        assert bool(plan(tmp_path, "A", stated).corrected_scene) == counts


def test_a_studys_own_column_is_no_option_by_an_everyday_name(read, tmp_path):
    own = {"size": "24", "LAAO size": "27", "region": "2", "CT": "yes", "Baseline EF": "55", "P onset": "132"}
    own |= {"exclusion": "no", "excluded": "no", "baseline": "n/a"}
    files = dict.fromkeys(["lge", "cavity", "atrium", "ecg"], "a.nrrd")
    [case] = read(table_of({header: [cell] for header, cell in (files | own).items()}))
    assert case.carried == own and sum(len(args.stated) for _, args in case.steps) == 1 + len(files)
    assert "name it laao.size" in " ".join(read_manifest(tmp_path / "cases.csv").notes)

    meant = {"laao.size": "24", "CT": "é 1", "p_onset_ms": "-200"}
    [case] = read(table_of({header: [cell] for header, cell in (files | meant).items()}))
    plan, ecg = steps(case)["laao"], steps(case)["ecg"]
    assert (case.carried, plan.size_mm, plan.ct, ecg.p_onset_ms) == ({}, 24, tmp_path / "é 1", -200)
    assert "does not exist" in read("atrium,ct\na.vtk,gone.nii.gz\n")[0].problem


def test_short_numbers_that_never_repeat_are_no_measurements(read):
    rng = np.random.default_rng(0)
    measured = {"height": rng.normal(172, 9, 200), "platelets": rng.normal(250, 60, 200), "BNP": rng.gamma(1, 900, 200)}
    columns = measured | {"Akte": rng.choice(1200, 200, replace=False)}
    cases = read(table_of({header: [str(round(value)) for value in values] for header, values in columns.items()}))
    assert list(cases[0].carried) == list(measured)


def test_a_cell_of_three_numbers(read):
    good, short = read("lge,cavity,voxel size\na.nrrd,m.nrrd,0.6 0.6 1.25\na.nrrd,m.nrrd,0.6\n")
    assert list(steps(good)["fibrosis"].voxel_size) == [0.6, 0.6, 1.25] and "needs 3 numbers" in short.problem
