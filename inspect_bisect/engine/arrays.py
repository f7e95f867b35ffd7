"""Names for the kinds of array that the engine passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def indices(chosen: Mask) -> tuple[int, ...]:
    """The cases that `chosen` marks."""
    return tuple(np.flatnonzero(chosen).tolist())
