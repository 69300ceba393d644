import contextlib
import zipfile

import numpy as np
import pytest

from CardiacEPCore.errors import InputError
from CardiacEPCore.io.cuts import read_anatomy, write_cuts
from CardiacEPCore.io.surfaces import read_surface
from CardiacEPCore.io.volumes import read_volume
from CardiacEPCore.scene.host import load_scene
from FibrosisSegmentationLib import FibrosisSegmentationLogic
from FibrosisSegmentationLib.evaluation.agreement import dice
from FibrosisSegmentationLib.io.segment_files import read_segments
from support.damage import damaged
from support.lge_cases import PATIENT, atrium, ball, saved, true_cuts, write_dicom


def test_the_command_writes_its_files_and_they_agree(cardiac_ep, tmp_path):
    case, out = atrium(), tmp_path / "out"
    lge, cavity, scar = saved(tmp_path, lge=case.image, cavity=case.cavity, scar=case.scar)
    write_cuts(tmp_path / "cuts.mrk.json", true_cuts())
    summary = cardiac_ep("fibrosis", lge, cavity, "--cuts", tmp_path / "cuts.mrk.json", "--reference", scar)
    found, segments = read_volume(out / "fibrosis.nrrd"), read_segments(out / "segmentation.seg.nrrd")
    assert found.same_grid(case.image)
    assert set(np.unique(found.array)) == {0, 1}
    assert summary["dice"] == pytest.approx(dice(found.array > 0, case.scar.array))
    assert summary["dice"] > 0.8
    assert summary["burden_percent"] == pytest.approx(case.burden_percent, abs=2)
    assert found.array.sum() == segments["Fibrosis"].array.sum()
    assert {"IntensityRatio", "Fibrosis", "Region", "atrial_u", "atrial_v"} <= read_surface(
        out / "surface.vtp"
    ).arrays.keys()
    assert [cut.name for cut in read_anatomy(out / "cuts.mrk.json").cuts] == [cut.name for cut in true_cuts()]
    assert "Accuracy on real scar is unmeasured" in (out / "report.html").read_text("utf-8")
    reopened = FibrosisSegmentationLogic(load_scene(out / "scene.mrb")).latest().summary()
    assert reopened.pop("names_in_doubt") == []
    assert reopened == pytest.approx({key: summary[key] for key in reopened})

    data = (out / "segmentation.seg.nrrd").read_bytes()
    for seed in range(24):
        (tmp_path / "bad.seg.nrrd").write_bytes(damaged(data, seed))
        with contextlib.suppress(InputError):
            read_segments(tmp_path / "bad.seg.nrrd")


def test_a_dixon_folder_lists_its_series_and_leaks_no_name(cardiac_ep, tmp_path):
    (image, cavity, _), folder = ball(spacing=(2, 1.25, 1.25)), tmp_path / PATIENT
    write_dicom(folder, image, 5, "W")
    write_dicom(folder, image.like(200 - image.array), 5, "F")
    (folder / "README").write_text("A viewer is on this disc.")
    [mask] = saved(tmp_path, cavity=cavity)
    message = cardiac_ep("fibrosis", folder, mask, fails=True)
    assert "1: series 5,  [F]" in message
    assert "2: series 5,  [W]" in message
    summary = cardiac_ep("fibrosis", folder, mask, "--series", 2, "--clipping", "none")
    assert summary["unclipped_burden_percent"] == pytest.approx(20, abs=2)
    assert "burden_percent" not in summary
    with zipfile.ZipFile(tmp_path / "out" / "scene.mrb") as bundle:
        written = [*map(bundle.read, bundle.namelist()), *(p.read_bytes() for p in (tmp_path / "out").iterdir())]
    assert not any(PATIENT.encode() in data or str(tmp_path).encode() in data for data in written)
