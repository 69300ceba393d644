"""Image files. Only voxels and geometry are read, so nothing of a patient's header goes further."""

import gzip
import math
import re
import shutil
import tempfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk  # noqa: N813

from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import LPS_TO_RAS
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.io.cells import UNITS
from CardiacEPCore.io.limits import MAX_FILE_BYTES, MAX_VOXELS, check_file, check_limit
from CardiacEPCore.progress import in_worker

VOLUME_SUFFIXES = (".nrrd", ".nhdr", ".nii", ".nii.gz", ".mha", ".mhd")
GIVE_VOXEL_SIZE = "Save it again with its spacing, or give the voxel size (--voxel-size)."
_HEADER_BYTES, _STEP_BYTES = 1 << 20, 1 << 16
_SPACING = re.compile(rb"\n(space ?directions|spacings|ElementSpacing|ElementSize) *[:=]", re.IGNORECASE)
_NRRD_UNIT = re.compile(rb'\n(?:space )?units: *"(\w+)"')
_PACKED = re.compile(rb"\nencoding: *gz|\nCompressedData *= *True", re.IGNORECASE)
_END_OF_HEADER = re.compile(rb"\n(ElementDataFile *= *LOCAL)?\r?\n")
_GZIP_OR_ZLIB = 47
_FINEST_MM = 0.01


def is_volume_file(path: Path) -> bool:
    return path.name.lower().endswith(VOLUME_SUFFIXES)


def from_itk(image: sitk.Image) -> Volume:
    """Any axis after the third must have one step. A segmentation's layers come last in the array."""
    matrix = np.eye(4)
    matrix[:3, :3] = (np.reshape(image.GetDirection(), (image.GetDimension(), -1)) * image.GetSpacing())[:3, :3]
    matrix[:3, 3] = image.GetOrigin()[:3]
    layers = image.GetNumberOfComponentsPerPixel()
    shape = image.GetSize()[2::-1] + ((layers,) if layers > 1 else ())
    return Volume(sitk.GetArrayFromImage(image).reshape(shape), LPS_TO_RAS @ matrix)


def to_itk(volume: Volume) -> sitk.Image:
    image = sitk.GetImageFromArray(volume.array.astype(np.uint8) if volume.array.dtype == bool else volume.array)
    matrix, spacing = LPS_TO_RAS @ volume.ijk_to_ras, volume.spacing[::-1]
    image.SetSpacing(spacing.tolist())
    image.SetDirection((matrix[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(matrix[:3, 3].tolist())
    return image


def with_voxel_size(volume: Volume, voxel_size_mm: Sequence[float] | None) -> Volume:
    """Give the voxels this size along i, j and k, or leave them with None. The first voxel stays where it is."""
    if voxel_size_mm is None:
        return volume
    if len(voxel_size_mm) != 3 or not all(_FINEST_MM < size < math.inf for size in voxel_size_mm):
        raise InputError("A voxel size is three lengths in millimetres, such as 0.625 0.625 1.25.")
    return Volume(volume.array, volume.ijk_to_ras * [*(np.array(voxel_size_mm) / volume.spacing[::-1]), 1])


def _nifti_states_size(path: Path) -> bool:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        header = file.read(540)
    # The header starts with its own length, which tells the version and the byte order.
    order = "<" if int.from_bytes(header[:4], "little") in (348, 540) else ">"
    kind, offset = ("f4", 80) if np.frombuffer(header, f"{order}i4", 1)[0] == 348 else ("f8", 112)
    return bool((np.abs(np.frombuffer(header, order + kind, 3, offset)) > 0).all())


def _mm_per_unit(header: bytes) -> float:
    """ITK ignores a NRRD file's unit."""
    stated = _NRRD_UNIT.search(header)
    base, size = UNITS.get(stated[1].decode() if stated else "", ("", 1.0))
    return size if base == "mm" else 1.0


def _check_packed(path: Path, start: int, needed: int) -> None:
    """Check the length and checksum of gzip or zlib data. ITK does not, and returns wrong voxels."""
    stream, length = zlib.decompressobj(_GZIP_OR_ZLIB), 0
    with path.open("rb") as file:
        file.seek(start)
        while not (stream.eof and length >= needed):
            data = stream.unused_data + file.read(_STEP_BYTES)
            if not data or length > needed + _HEADER_BYTES:
                raise EOFError
            if stream.eof:  # Parallel compressors write several streams end to end.
                stream = zlib.decompressobj(_GZIP_OR_ZLIB)
            length += len(stream.decompress(data))


def _check_nifti(path: Path, reader: sitk.ImageFileReader) -> None:
    """ITK fills a cut NIfTI file with zeros."""
    bits = math.prod(reader.GetSize()) * int(reader.GetMetaData("bitpix"))
    needed = int(float(reader.GetMetaData("vox_offset"))) + bits // 8
    if path.suffix.lower() == ".gz":
        _check_packed(path, 0, needed)
    elif path.stat().st_size < needed:
        raise EOFError


def _read(path: Path, size_given: bool) -> Volume:
    if path.name.lower().endswith(".nii.gz") and path.with_suffix("").exists():
        # ITK would take the voxels from the unpacked file of the same name.
        with tempfile.TemporaryDirectory() as folder:
            return _read(Path(shutil.copy(path, folder)), size_given)
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    reader, scale = sitk.ImageFileReader(), 1.0
    reader.SetFileName(str(path))
    if path.suffix.lower() in (".mha", ".mhd"):
        # This reader knows its suffixes only in lower case, and crashes on more than ten axes.
        reader.SetImageIO("MetaImageIO")
        if not re.search(rb"NDims *= *\d\s", header):
            raise EOFError
    reader.ReadImageInformation()
    size = reader.GetSize()
    voxels = math.prod(size)
    check_limit(path.name, voxels, MAX_VOXELS, "voxels")
    if len(size) < 3 or math.prod(size[:3]) != voxels or reader.GetNumberOfComponents() > 1:
        raise InputError(
            f"{path.name} is not one 3D volume: it is flat, or has several frames, layers or components. "
            "Export the one that you want."
        )
    voxel_bytes = voxels * sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
    check_limit(path.name, voxel_bytes, MAX_FILE_BYTES, "unpacked bytes")
    states_size = True
    if path.name.lower().endswith((".nii", ".nii.gz")):
        _check_nifti(path, reader)
        states_size = _nifti_states_size(path)
    elif is_volume_file(path):
        states_size = bool(_SPACING.search(header))
        scale = _mm_per_unit(header)
        end = _END_OF_HEADER.search(header)
        if end and path.suffix.lower() in (".nrrd", ".mha") and _PACKED.search(header[: end.end()]):
            _check_packed(path, end.end(), voxel_bytes)
    if not states_size and not size_given:
        # ITK would take them to be 1 mm wide.
        raise InputError(f"{path.name} does not state the size of its voxels. {GIVE_VOXEL_SIZE}")
    volume = from_itk(reader.Execute())
    return Volume(volume.array, np.diag([scale, scale, scale, 1]) @ volume.ijk_to_ras)


@in_worker
def read_volume(path: Path, voxel_size_mm: Sequence[float] | None = None) -> Volume:
    """Read a 3D image or label map with one value per voxel.

    `voxel_size_mm`, along i, j and k, gives a size that the file lacks or corrects its own.
    """
    check_file(path)
    try:
        volume = with_voxel_size(_read(path, voxel_size_mm is not None), voxel_size_mm)
    except (RuntimeError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        if "orthonormal" in str(error):
            raise InputError(f"{path.name} has sheared axes, which cannot be read from NIfTI. Use NRRD.") from None
        raise InputError(
            f"{path.name} is truncated, damaged, lacks its data file or is not an image. Copy it again, as NRRD, "
            "NIfTI or MetaImage."
        ) from None
    if not (np.isfinite(volume.ijk_to_ras).all() and volume.voxel_volume > 0 and volume.spacing.max() > _FINEST_MM):
        raise InputError(f"{path.name} has voxels of no size, or gives it in metres. Save it again in millimetres.")
    return volume


@in_worker
def write_volume(path: Path, volume: Volume) -> None:
    try:
        sitk.WriteImage(to_itk(volume), str(path), useCompression=True, compressionLevel=1)
        # ITK misses an error in the last bytes that it writes. gzip ends with the unpacked length.
        unpacked = (volume.array.nbytes % 2**32).to_bytes(4, "little")
        if path.suffix == ".nrrd" and not path.read_bytes().endswith(unpacked):
            raise RuntimeError
    except RuntimeError as error:
        raise OSError(f"Could not write {path.name}. Is the disk full?") from error
