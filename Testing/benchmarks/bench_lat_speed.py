"""Speed of activation maps.

Surfaces are spheres of 30 mm with a focal wave, 2 ms of noise, and points a little off the wall. Times run through the
logic, from the input nodes to the finished result in the scene, with nothing kept from an earlier map of that surface.
An edit is the median of ten, with the panel's figures read again after each. The large maps have both voltages too, so
cuts are searched for, and their memory is the peak of this process.

The dense method builds the same equation 2 and inverts its matrix, as the paper does. quLATi runs as its README says:
256 eigenfunctions on the subdivided mesh (without their gradients), five restarts, and the posterior at the vertices.

In view during tuning: these inputs, which are generated.
"""

import contextlib
import io
import time
from importlib.util import find_spec

import numpy as np
from bench_lat_accuracy import qulati_mean
from harness import Figure, peak_gb, timed

from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.scene import reading
from CardiacEPCore.scene.host import make_scene
from CardiacEPCore.scene.writing import set_model
from LATInterpolationLib import LATInterpolationLogic, Points, Settings
from LATInterpolationLib.activation.magic_lat import MagicLAT
from LATInterpolationLib.scene.nodes import set_cloud
from support.lat_waves import dense_magic_lat, from_pole, sphere


def measured(count, voltage=False):
    random = np.random.default_rng(0)
    positions = random.normal(size=(count, 3))
    positions *= random.normal(30, 0.5, (count, 1)) / np.linalg.norm(positions, axis=1, keepdims=True)
    level = np.exp(np.sin(positions[:, 0] / 8))
    voltages = {name: level * random.lognormal(0, 0.4, count) for name in ("bipolar_mv", "unipolar_mv") if voltage}
    return Points.of(positions, lat_ms=from_pole(positions) + random.normal(0, 2, count), **voltages)


def first_map(vertices, points, method="surface-gp"):
    """Return the logic, its result, the time, and the longest wait for a report of progress."""
    reading._SURFACES.clear()
    logic = LATInterpolationLogic(make_scene())
    model, cloud = (logic.scene.AddNewNodeByClass("vtkMRMLModelNode") for _ in range(2))
    inputs, marks = (set_model(model, sphere(vertices)), set_cloud(cloud, points)), []

    def mark(*_):
        marks.append(time.perf_counter())

    mark()
    result = logic.interpolate(*inputs, Settings(method=method), mark)
    mark()
    return logic, result, marks[-1] - marks[0], np.diff(marks).max()


def edit_times(logic, result, points):
    def edit(index, **change):
        logic.editPoint(result, index, **change)
        result.cautions(result.summary())

    changes = {"lat_ms": points.lat_ms + 5, "position": points.positions + 1}
    return [
        np.median([timed(lambda i=i, name=name: edit(i, **{name: changes[name][i]}))[1] for i in range(10)])
        for name in changes
    ]


def qulati(surface, vertices, times_ms):
    from qulati import eigensolver
    from qulati.gpmi import Matern

    with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
        values, functions, *_ = eigensolver(surface.vertices, surface.faces, 0, 256, layers=1, calc_gradV=False)
        qulati_mean(Matern(surface.vertices, surface.faces, values, functions, None), vertices, times_ms, 5)


def figures():
    few, many = measured(100), measured(20_000, voltage=True)
    logic, result, seconds, _ = min((first_map(6400, few) for _ in range(3)), key=lambda run: run[2])
    yield Figure("6,400 vertices, 100 points", f"{seconds:.2f} s", "0.3 s", seconds <= 0.3)
    for name, took in zip(("Re-timing", "Moving"), edit_times(logic, result, few), strict=True):
        yield Figure(f"{name} a point there", f"{1000 * took:.0f} ms", "50 ms", took <= 0.05)

    logic, result, took, wait = first_map(50_000, many)
    title, memory = "50,000 vertices, 20,000 points", peak_gb()
    yield Figure(title, f"{took:.1f} s, {memory:.2f} GB", "10 s, 2 GB", took <= 10 and memory <= 2)
    yield Figure("Longest wait there for progress and cancelling", f"{wait:.2f} s", "1 s", wait <= 1)
    yield Figure("Re-timing and moving a point there", "{:.2f} and {:.2f} s".format(*edit_times(logic, result, many)))

    del logic, result
    took, memory = first_map(200_000, few, "magic-lat")[2], peak_gb()
    yield Figure(
        "MAGIC-LAT, 200,000 vertices", f"{took:.1f} s, {memory:.2f} GB", "10 s, 2 GB", took <= 10 and memory <= 2
    )

    _, _, took, wait = first_map(500_000, measured(2000, voltage=True))
    title, memory = "500,000 vertices, 2,000 points", peak_gb()
    yield Figure(title, f"{took:.1f} s, {memory:.2f} GB", "20 s, 3 GB", took <= 20 and memory <= 3)
    yield Figure("Longest wait there for progress and cancelling", f"{wait:.2f} s", "1 s", wait <= 1)

    surface = sphere(6400)
    vertices, first = np.unique(surface.nearest_vertices(few.positions)[0], return_index=True)
    samples = vertices, few.lat_ms[first]
    ours, took = timed(lambda: MagicLAT(Surface(surface.vertices, surface.faces)).interpolate(*samples), 3)
    dense, slow = timed(lambda: dense_magic_lat(surface, *samples))
    text, difference = f"{slow / took:.0f}× ({took:.3f} s against {slow:.1f} s)", np.abs(ours - dense).max()
    yield Figure("MAGIC-LAT's speed over the dense method's, 6,400 vertices", text, "100×", slow >= 100 * took)
    yield Figure("Largest difference from the dense method", f"{difference:.0e} ms", "1e-6 ms", difference <= 1e-6)

    title = "The default method's speed over quLATi's, 6,400 vertices"
    if find_spec("qulati"):
        slow = timed(lambda: qulati(surface, *samples))[1]
        yield Figure(
            title, f"{slow / seconds:.0f}× ({seconds:.2f} s against {slow:.0f} s)", "50×", slow >= 50 * seconds
        )
    else:
        yield Figure(title, "quLATi is not installed", "50×")
