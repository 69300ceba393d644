"""Small scans with known truth, for the fibrosis tests."""

from functools import cache

import numpy as np
import SimpleITK as sitk  # noqa: N813
from scipy import ndimage

from CardiacEPCore import sample
from CardiacEPCore.anatomy import Cut
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.io.volumes import to_itk, write_volume
from CardiacEPCore.scene.loading import add_node
from CardiacEPCore.scene.writing import set_volume
from FibrosisSegmentationLib.synthetic import synthetic_lge

RADIUS_MM = 16.0
PATIENT = "Plantedname"


@cache
def atrium():
    return synthetic_lge(spacing_mm=1.5)


def true_cuts():
    return [Cut(name, at - 0.5 * way, way, radius + 4) for name, (at, way, radius) in sample.ostia().items()]


def ball(*, height=0.6, contrast=1.6, noise=0.1, gain=0.0, spacing=(1.0, 1.0, 1.0), seed=0):
    """Return image, cavity and scar of a ball whose wall is scarred above `height`: (1 - height) / 2 of it."""
    z, y, x = np.meshgrid(*(np.arange(-28.2, 28, step) for step in spacing), indexing="ij")
    radius = np.sqrt(x**2 + y**2 + z**2)
    cavity = radius < RADIUS_MM
    wall = ~cavity & (ndimage.distance_transform_edt(~cavity, spacing) <= 2.5)
    scar = wall & (x > height * radius)
    levels = ndimage.gaussian_filter(np.select([scar, wall, cavity], [contrast, 0.8, 1], 0.4), 0.5 / np.array(spacing))
    real, imaginary = np.random.default_rng(seed).normal(0, noise, (2, *x.shape))
    image = 100 * np.hypot(levels * (1 + gain * x / 28) + real, imaginary)
    return tuple(Volume(array, np.diag([*spacing[::-1], 1.0])) for array in (image.astype(np.float32), cavity, scar))


def as_node(scene, volume, name="mask"):
    kind = "vtkMRMLLabelMapVolumeNode" if volume.array.dtype.kind in "bu" else "vtkMRMLScalarVolumeNode"
    return set_volume(add_node(scene, kind, name), volume)


def saved(folder, **volumes):
    for name, volume in volumes.items():
        write_volume(folder / f"{name}.nrrd", volume)
    return [folder / f"{name}.nrrd" for name in volumes]


def write_dicom(folder, volume, number, kind):
    folder.mkdir(exist_ok=True)
    image, writer = to_itk(volume.like(volume.array.astype(np.int16))), sitk.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    for index in range(image.GetDepth()):
        tags = {
            "0008|0060": "MR",
            "0008|0008": f"ORIGINAL\\PRIMARY\\{kind}",
            "0010|0010": PATIENT,
            "0010|0020": PATIENT,
            "0020|000e": f"1.2.3.{number}",
            "0020|0011": str(number),
            "0020|0032": "\\".join(map(str, image.TransformIndexToPhysicalPoint((0, 0, index)))),
            "0020|0037": "\\".join(map(str, np.reshape(image.GetDirection(), (3, 3)).T[:2].ravel())),
        }
        plane = image[:, :, index]
        for tag, value in tags.items():
            plane.SetMetaData(tag, value)
        # The names are in no useful order.
        writer.SetFileName(str(folder / f"{kind}{index * 37 % 101}.dcm"))
        writer.Execute(plane)
