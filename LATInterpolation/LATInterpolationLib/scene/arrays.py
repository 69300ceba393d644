"""What a model's point arrays mean, by their names."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np

from CardiacEPCore.anatomy import COORDINATE_NAMES
from CardiacEPCore.arrays import AnyArray, BoolArray, FloatArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.io.cells import split_header, unit_scale
from LATInterpolationLib.activation.mapping import BIPOLAR, LAT, OWN_ARRAYS, UNIPOLAR, UNITS, mask_of, sd_of
from LATInterpolationLib.io import names
from LATInterpolationLib.io.parsing import without_marks
from LATInterpolationLib.io.study import NO_VALUE

# A cloud of points has these beside the arrays of a map.
POINT_ID, USE, WINDOW, STATUS, OFFSET = "PointID", "Use", "Window", "Status", "DistanceToSurface"
_TAKEN = {*OWN_ARRAYS, *COORDINATE_NAMES, POINT_ID, USE, WINDOW, STATUS, OFFSET}
_ALIASES = {LAT: names.LAT_NAMES, BIPOLAR: names.BIPOLAR_NAMES, UNIPOLAR: names.UNIPOLAR_NAMES}
_MEANINGS = (*chain(*_ALIASES.values()), *names.UNSTATED_VOLTAGE, *names.VALID_NAMES, *names.INVALID_NAMES)


@dataclass(frozen=True)
class Values:
    known: dict[str, FloatArray]
    """LAT and the voltages, in ms and mV. One that holds no value is left out."""
    extra: dict[str, FloatArray]
    """The other arrays that have one number per point."""
    flags: dict[str, BoolArray]
    """By the name of each array that marks points as valid or as invalid, the points that it lets count."""
    notes: list[str]

    @property
    def valid(self) -> BoolArray | bool:
        return np.all(list(self.flags.values()), axis=0) if self.flags else True


@cache
def _keys(aliases: tuple[str, ...]) -> list[str]:
    return [split_header(alias)[0] for alias in aliases]


def values_of(arrays: Mapping[str, AnyArray], source: str, lat_array: str = "") -> Values:
    scalars = {name: values for name, values in arrays.items() if values.ndim == 1}
    if lat_array and lat_array not in scalars:
        raise InputError(f"{source} has no array {lat_array!r}. Choose one of: {', '.join(scalars) or 'none'}.")
    by_key = {split_header(name)[0]: name for name in scalars if name != lat_array}

    def named(aliases: tuple[str, ...]) -> list[str]:
        return [by_key[key] for key in _keys(aliases) if key in by_key]

    chosen = {quantity: found[0] for quantity, aliases in _ALIASES.items() if (found := named(aliases))}
    chosen |= {LAT: lat_array} if lat_array else {}
    notes = []
    if BIPOLAR not in chosen and (unstated := named(names.UNSTATED_VOLTAGE)):
        chosen[BIPOLAR] = unstated[0]
        notes.append(f"The array {unstated[0]} of {source} was taken as bipolar. If it is not, name it Unipolar.")
    flags = {name: scalars[name] > 0 for name in named(names.VALID_NAMES)}
    flags |= {name: ~(scalars[name] > 0) for name in named(names.INVALID_NAMES)}
    known = {}
    for quantity, name in chosen.items():
        scale = unit_scale(split_header(name)[1], UNITS[quantity])
        if scale is None:
            raise InputError(f"The array {name} of {source} is in no unit that suits it. Give it in {UNITS[quantity]}.")
        values = without_marks(scalars[name], scale)
        # A map of ours has values beyond what was mapped.
        measured = np.isfinite(values) & (scalars.get(mask_of(quantity), 1) != 0)
        if quantity != LAT:
            if (zeros := int(np.sum(values == 0))) and values.any():
                notes.append(f"{zeros} values of {name} in {source} are exactly 0 mV, and count as not measured.")
            measured &= values > 0
        if measured.any():
            known[quantity] = np.where(measured, values, np.nan)
    spoken_for = {*chosen.values(), *flags, *_TAKEN, *map(mask_of, scalars), *map(sd_of, scalars)}
    extra = {
        name: np.where((np.abs(values) == NO_VALUE) | (scalars.get(mask_of(name), 1) == 0), np.nan, values)
        for name, values in scalars.items()
        if name not in spoken_for and np.isfinite(values).any()
    }
    return Values(known, extra, flags, notes)


def free_name(header: str) -> str:
    """Return a name for a further quantity's array that none of a map's or a cloud's own has."""
    return f"Given {header}" if header in _TAKEN or split_header(header)[0] in _keys(_MEANINGS) else header


def choose_quantities(wanted: str, available: list[str]) -> list[str]:
    """Return the quantities that a list with commas names. Case, punctuation and units do not count."""
    if wanted.strip().casefold() == "all":
        return available
    chosen = []
    for word in filter(None, map(str.strip, wanted.split(","))):
        keys = {split_header(spelling)[0] for spelling in (word, f"Given {word}")}
        found = [word] if word in available else [name for name in available if split_header(name)[0] in keys]
        if not found:
            raise InputError(f"There is no quantity {word!r} to map. Choose among: {', '.join(available) or 'none'}.")
        chosen.append(found[0])
    return list(dict.fromkeys(chosen))
