"""Names for the array types that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, int]
"""Rows, then columns."""

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ids = NDArray[np.uint32]
Positions = NDArray[np.int32]
"""Pixels as `row * width + column`."""
Picture = NDArray[np.uint8]
"""Rows × columns × RGB."""
