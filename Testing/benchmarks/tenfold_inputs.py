"""Generated files for `bench_tenfold`, at the usual size or a multiple of it. Each is written when first asked for."""

import functools
import json

import numpy as np

from AblationPredictorLib import AblationPredictorLogic, synthetic
from CardiacEPCore import sample
from CardiacEPCore.ecg.synthetic import synthetic_ecg
from CardiacEPCore.io.ecg import write_ecg_csv
from CardiacEPCore.io.surfaces import write_surface
from CardiacEPCore.io.table import columns_of, write_table
from CardiacEPCore.io.volumes import write_volume
from CardiacEPCore.scene.host import make_scene, save_scene
from CardiacEPCore.scene.loading import load_shape, load_volume
from CardiacEPSuiteLib import CardiacEPSuiteLogic
from FibrosisSegmentationLib import FibrosisSegmentationLogic
from FibrosisSegmentationLib.synthetic import synthetic_lge
from LATInterpolationLib import LATInterpolationLogic
from LATInterpolationLib import synthetic as mapped
from support import mapping_exports, predictor_cohorts

FIELD_MM = np.array([120, 320, 320])


def written(name):
    """Turn a method that writes a file into a property that gives its path."""

    def decorate(write):
        @functools.wraps(write)
        def path(self):
            if not (self.folder / name).exists():
                write(self, self.folder / name)
            return self.folder / name

        return property(path)

    return decorate


class Inputs:
    def __init__(self, folder, times):
        self.folder, self.times = folder, times
        folder.mkdir(parents=True, exist_ok=True)

    def _atrium(self):
        whole = sample.surface(self.times**-0.5)
        return whole.select(sample.part_labels(whole.face_centres) != sample.PARTS.index("mitral valve"))[0]

    @written("atrium.vtp")
    def surface(self, path):
        write_surface(path, self._atrium(), frame="RAS")

    def _write_points(self, path, seed, delay_ms):
        mesh, random, count = self._atrium(), np.random.default_rng(seed), 2000 * self.times
        on_wall = mesh.vertices[random.choice(len(mesh.vertices), count, p=mesh.vertex_areas / mesh.area)]
        lat_ms = mapped.activation_ms()[mapped.surface().nearest_vertices(on_wall)[0]] + delay_ms * sample.scar(on_wall)
        bipolar_mv = mapped.bipolar_mv(on_wall) * random.lognormal(0, 0.25, count)
        columns = dict(zip("xyz", (on_wall + random.normal(0, 0.4, (count, 3))).T, strict=True))
        values = {"lat": lat_ms + random.normal(0, 1.5, count), "bipolar": bipolar_mv, "unipolar": 0.5 + bipolar_mv}
        write_table(path, columns | values)

    @written("points.csv")
    def points(self, path):
        self._write_points(path, 0, 0)

    @written("later.csv")
    def later(self, path):
        self._write_points(path, 1, 15)

    @written("tags.csv")
    def tags(self, path):
        write_table(path, dict(zip("xyz", sample.ablation_tags().T, strict=True)))

    @written("carto")
    def export(self, path):
        truth = mapping_exports.Truth(10_000 * self.times, 1000 * self.times)
        mapping_exports.carto(path, truth, signals=truth.point_count)

    @functools.cached_property
    def _lge(self):
        return synthetic_lge(spacing_mm=self.times ** (-1 / 3))

    def _write_in_field(self, path, array, mode):
        extra = np.rint(FIELD_MM * self.times ** (1 / 3)).astype(int) - array.shape
        write_volume(path, self._lge.image.like(np.pad(array, [(0, more) for more in extra], mode)))

    @written("lge.nrrd")
    def scan(self, path):
        self._write_in_field(path, self._lge.image.array.astype(np.int16), "symmetric")

    @written("cavity.nrrd")
    def cavity(self, path):
        self._write_in_field(path, self._lge.cavity.array, "constant")

    @written("ct.nrrd")
    def ct(self, path):
        self._write_in_field(path, (5 * self._lge.image.array - 150).astype(np.int16), "symmetric")

    @written("landmarks.mrk.json")
    def landmarks(self, path):
        points = [{"label": name, "position": place.tolist()} for name, place in sample.landmarks().items()]
        path.write_text(json.dumps({"markups": [{"coordinateSystem": "RAS", "controlPoints": points}]}))

    @written("ecg.csv")
    def ecg(self, path):
        write_ecg_csv(path, synthetic_ecg(duration_s=10 * self.times).ecg)

    @written("cohort.csv")
    def cohort(self, path):
        rows = synthetic.sample_rows(150 * self.times)
        for number, row in enumerate(rows, 1):
            row["ecg"] = f"ecgs/{number}.xml"
            predictor_cohorts.write_muse(self.folder / row["ecg"], number)
        write_table(path, columns_of(rows))

    @written("model.cep")
    def model(self, path):
        """Trained on a few other patients, so that nobody in the cohort is left out as seen."""
        logic, rows = AblationPredictorLogic(make_scene()), synthetic.sample_rows(5150)[5000:]
        write_table(table := self.folder / "training.csv", columns_of(rows))
        logic.saveModel(logic.train(table, synthetic.OUTCOME, synthetic.CLINICAL, predictor_cohorts.QUICK), path)

    @written("registry.csv")
    def registry(self, path):
        outcomes, features, _ = predictor_cohorts.registry(1000 * self.times, death_rate=0.05)
        table = predictor_cohorts.registry_table(outcomes, features)
        write_table(path, {header: table.text(header) for header in table.headers})

    @written("patient.mrb")
    def patient(self, path):
        """The scan's fibrosis and the map with its tags, not yet joined."""
        scene = make_scene()
        scan, maps = load_volume(scene, self.scan), LATInterpolationLogic(scene)
        FibrosisSegmentationLogic(scene).segment(scan, load_shape(scene, self.cavity))
        model, points = maps.loadFiles(self.surface, self.points)
        maps.importTags(self.tags, model)
        maps.interpolate(model, points)
        for node in (scan, points):
            CardiacEPSuiteLogic(scene).setPhase(node, "before")
        save_scene(scene, path)
