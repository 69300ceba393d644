"""The image series of a DICOM folder, classic or enhanced, frame by frame. Nothing that names the patient is kept."""

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk  # noqa: N813
from pydicom.errors import BytesLengthException, InvalidDicomError

from CardiacEPCore.arrays import AnyArray, FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.frames import LPS_TO_RAS
from CardiacEPCore.geometry.volume import Volume
from CardiacEPCore.io.limits import MAX_VOXELS, check_limit
from CardiacEPCore.io.volumes import GIVE_VOXEL_SIZE, with_voxel_size
from CardiacEPCore.progress import Progress, in_worker, silent

MAX_FILES = 200_000
SAME_PLACE_MM = 0.01

_PHASE_TAGS = (
    "NominalPercentageOfCardiacPhase",
    "TemporalPositionIndex",
    "TemporalPositionIdentifier",
    "NominalCardiacTriggerDelayTime",
    "TriggerTime",
    "StackID",
    "AcquisitionNumber",
)
"""What may tell apart the volumes of a series that covers each position more than once."""

_FUNCTIONAL_GROUPS = {
    "PlanePositionSequence": ("ImagePositionPatient",),
    "PlaneOrientationSequence": ("ImageOrientationPatient",),
    "PixelMeasuresSequence": ("PixelSpacing",),
    "PixelValueTransformationSequence": ("RescaleSlope", "RescaleIntercept"),
    "MRImageFrameTypeSequence": ("FrameType", "ComplexImageComponent"),
    "CTImageFrameTypeSequence": ("FrameType",),
    "MREchoSequence": ("EffectiveEchoTime",),
    "FrameContentSequence": ("TemporalPositionIndex", "StackID"),
    "CardiacSynchronizationSequence": ("NominalPercentageOfCardiacPhase", "NominalCardiacTriggerDelayTime"),
}
"""Where an enhanced file keeps, for each frame, what a classic file has at its top level."""

_FRAME_TAGS = {"ImageType", "EchoNumbers", *_PHASE_TAGS, *(tag for tags in _FUNCTIONAL_GROUPS.values() for tag in tags)}
_FILE_TAGS = [
    *("SeriesInstanceUID", "SeriesNumber", "SeriesDescription", "SOPInstanceUID", "Modality", "Rows", "Columns"),
    *("NumberOfFrames", "SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence", *_FRAME_TAGS),
]
_PLAIN_TYPES = {"ORIGINAL", "DERIVED", "PRIMARY", "SECONDARY", "OTHER", "NONE", "MAGNITUDE", ""}
_DAMAGE = (
    *(InvalidDicomError, BytesLengthException, struct.error, AttributeError, LookupError, ValueError, TypeError),
    *(EOFError, OSError, RuntimeError),
)


@dataclass(frozen=True, eq=False)
class Frame:
    """One slice. Its geometry is in LPS millimetres, and empty where the file does not state it."""

    file: Path
    index: int
    position: FloatArray
    orientation: FloatArray
    pixel_spacing: FloatArray
    rescale: tuple[float, float]
    phases: tuple[str, ...]

    @property
    def is_placed(self) -> bool:
        return self.position.size == 3 and self.orientation.size == 6

    @property
    def height_mm(self) -> float:
        """The position along the slice's normal."""
        return float(np.cross(*self.orientation.reshape(2, 3)) @ self.position) if self.is_placed else 0.0


@dataclass(frozen=True, eq=False)
class Series:
    """One stack of slices, in order. Dixon's water and fat, echoes and cardiac phases are each listed apart."""

    description: str
    modality: str
    frames: tuple[Frame, ...]
    shape: tuple[int, int, int]


def _frame_tags(header: pydicom.Dataset) -> Iterator[dict[str, Any]]:
    """Yield each frame's tags. Its own overrule those that the frames share, which overrule the file's."""

    def grouped(item: pydicom.Dataset) -> dict[str, Any]:
        groups = ((item.get(name), tags) for name, tags in _FUNCTIONAL_GROUPS.items())
        return {tag: group[0].get(tag) for group, tags in groups if group for tag in tags if tag in group[0]}

    shared = {tag: header.get(tag) for tag in _FRAME_TAGS}
    for item in header.get("SharedFunctionalGroupsSequence") or ():
        shared |= grouped(item)
    for item in header.get("PerFrameFunctionalGroupsSequence") or [pydicom.Dataset()]:
        yield shared | grouped(item)


def _rescale(tags: dict[str, Any]) -> tuple[float, float]:
    return float(tags["RescaleSlope"] or 1), float(tags["RescaleIntercept"] or 0)


def _frame(path: Path, index: int, tags: dict[str, Any]) -> Frame:
    position, orientation, spacing = (
        np.array(tags[tag] or (), float) for tag in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")
    )
    return Frame(path, index, position, orientation, spacing, _rescale(tags), tuple(str(tags[t]) for t in _PHASE_TAGS))


def _image_type(tags: dict[str, Any]) -> str:
    stated = tags["FrameType"] or tags["ImageType"] or ()
    words = [*([stated] if isinstance(stated, str) else stated), tags["ComplexImageComponent"] or ""]
    return " ".join(word for word in dict.fromkeys(words) if word not in _PLAIN_TYPES)


def _repeats(frames: Sequence[Frame]) -> bool:
    return bool((np.diff([frame.height_mm for frame in frames]) < SAME_PLACE_MM).any())


def _by_phase(frames: list[Frame]) -> dict[str, list[Frame]]:
    """Split a stack that repeats its positions by the first tag that leaves whole volumes, and label each."""
    for number in range(len(_PHASE_TAGS) if _repeats(frames) else 0):
        phases = defaultdict(list)
        for frame in frames:
            phases[frame.phases[number]].append(frame)
        if all(len(stack) > 1 and not _repeats(stack) for stack in phases.values()):
            return {f", phase {phase}": phases[phase] for phase in sorted(phases, key=lambda text: (len(text), text))}
    return {"": frames}


@in_worker
def list_series(folder: Path, progress: Progress = silent) -> list[Series]:
    """Return the image series under a folder, or in one enhanced file, by series number."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file()) if folder.is_dir() else [folder]
    check_limit("The DICOM folder", len(paths), MAX_FILES, "files")
    stacks: dict[tuple[Any, ...], dict[tuple[str, int], Frame]] = defaultdict(dict)
    for count, path in enumerate(paths):
        progress(count / len(paths), "Reading DICOM headers")
        try:
            header = pydicom.dcmread(path, stop_before_pixels=True, specific_tags=_FILE_TAGS)
            number, name = int(header.get("SeriesNumber") or 0), header.get("SeriesDescription", "")
            series = str(header.SeriesInstanceUID), str(header.get("Modality", "")), int(header.Rows)
            for index, tags in enumerate(_frame_tags(header)):
                description = f"series {number}, {name} [{_image_type(tags)}]"
                echo = str(tags["EchoNumbers"] or tags["EffectiveEchoTime"] or "")
                frame = _frame(path, index, tags)
                # A file that was copied twice counts once.
                stacks[number, description, echo, *series, int(header.Columns)][header.SOPInstanceUID, index] = frame
        except _DAMAGE:
            # Viewers, indexes and reports come on the same disc. A lost slice shows later, as a gap.
            continue
    found = []
    for (_, description, _, _, modality, rows, columns), frames in sorted(stacks.items()):
        for phase, stack in _by_phase(sorted(frames.values(), key=lambda frame: frame.height_mm)).items():
            title = f"{description}{phase}, {len(stack)} images"
            found.append(Series(title, modality, tuple(stack), (len(stack), rows, columns)))
    if not any(series.frames for series in found):
        raise InputError("The folder holds no DICOM images. Choose the folder of the study.")
    return found


def choose_series(series: list[Series], number: int | None, wanted: str = "the scan") -> Series:
    """Return the series with this place in the list, from 1; with no number, the only one."""
    if number is None and len(series) == 1:
        return series[0]
    if number is None or not 1 <= number <= len(series):
        listed = "".join(f"\n  {place}: {one.description}" for place, one in enumerate(series, 1))
        raise InputError(f"Choose {wanted} among these with --series:{listed}")
    return series[number - 1]


def _ijk_to_lps(frames: Sequence[Frame], name: str, size_given: bool) -> FloatArray:
    """The third axis runs from slice to slice, so under a tilted gantry it is not square to the other two."""
    first = frames[0]
    if len(frames) < 2 or not all(frame.is_placed for frame in frames) or _repeats(frames):
        raise InputError(
            f"{name} is not one 3D volume: it is flat, repeats its slices or does not say where they lie. "
            "Choose a 3D series."
        )
    if not np.allclose([frame.orientation for frame in frames], first.orientation, atol=1e-3):
        raise InputError(f"{name} has slices that are not parallel. Choose a 3D series.")
    steps = np.diff([frame.position for frame in frames], axis=0)
    step = steps.mean(axis=0)
    if not np.linalg.norm(steps - step, axis=1).max() <= 0.1 * np.linalg.norm(step):
        raise InputError(f"{name} has missing or unevenly spaced slices. Export it again.")
    stated = first.pixel_spacing.size == 2 and (first.pixel_spacing > 0).all()
    if not stated and not size_given:
        raise InputError(f"{name} does not state the size of its pixels. {GIVE_VOXEL_SIZE}")
    # PixelSpacing gives the distance between rows first.
    in_plane = first.orientation.reshape(2, 3) * (first.pixel_spacing[::-1, None] if stated else 1)
    return np.vstack([np.column_stack([*in_plane, step, first.position]), [0, 0, 0, 1]])


def _stored_values(path: Path) -> AnyArray:
    """Return a file's frames before rescaling."""
    dataset = pydicom.dcmread(path)
    if not dataset.file_meta.TransferSyntaxUID.is_compressed:
        return dataset.pixel_array
    # pydicom cannot unpack lossless JPEG. ITK can, and rescales every frame as the first.
    slope, intercept = _rescale(next(_frame_tags(dataset)))
    return (sitk.GetArrayFromImage(sitk.ReadImage(str(path), imageIO="GDCMImageIO")) - intercept) / slope


@in_worker
def read_series(series: Series, progress: Progress = silent, voxel_size_mm: Sequence[float] | None = None) -> Volume:
    """Return the series in its own units, such as Hounsfield's, with every slice at its stated position.

    `voxel_size_mm`, along a row, a column and the slices, gives a size that the files lack or corrects theirs.
    """
    name = f"DICOM {series.description}"
    check_limit(name, float(np.prod(series.shape, dtype=float)), MAX_VOXELS, "voxels")
    matrix = LPS_TO_RAS @ _ijk_to_lps(series.frames, name, voxel_size_mm is not None)
    by_file = defaultdict(list)
    for place, frame in enumerate(series.frames):
        by_file[frame.file].append((place, frame))
    voxels = np.empty(series.shape, np.float32)
    for count, (path, frames) in enumerate(by_file.items()):
        progress(count / len(by_file), "Reading DICOM images")
        try:
            stored = _stored_values(path)
            is_grey = stored.shape[-2:] == series.shape[1:]
            for place, frame in frames if is_grey else ():
                slope, intercept = frame.rescale
                voxels[place] = stored.reshape(-1, *series.shape[1:])[frame.index] * slope + intercept
        except _DAMAGE as error:
            raise InputError(f"{name} is damaged. Export it again.") from error
        if not is_grey:
            raise InputError(f"{name} is in colour. Choose the scan itself, not a picture of it.")
    # Most scans hold small whole numbers, which then take half the memory.
    whole = all(np.abs(image).max() < 2**15 and (image == image.round()).all() for image in voxels)
    return with_voxel_size(Volume(voxels.astype(np.int16) if whole else voxels, matrix), voxel_size_mm)
