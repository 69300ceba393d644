"""Array types."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
AnyArray = NDArray[Any]
A = TypeVar("A", bound=AnyArray)


def read_only(array: A) -> A:
    """Lock an array that is cached or shared, and return it."""
    array.setflags(write=False)
    return array
