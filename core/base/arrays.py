"""Names for array types, and the one way in which loops are compiled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nasion.core.base.kernel_cache import Function, compiled

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

LANES = 16  # a processor takes up to so many numbers at once, and is much slower on the odd ones at a loop's end


def kernel(function: Function) -> Function:
    """Compile with Numba, cached on disk. Sums may be reordered, but NaN and infinity keep their meaning."""
    return compiled(function, fastmath={"reassoc", "contract", "arcp", "nsz"}, error_model="numpy")
