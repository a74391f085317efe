"""The mean face, as `nasion build-models` renders it."""

import numpy as np

from nasion.core.base.arrays import Floats
from nasion.core.surface import MEAN_FACE_FILE
from nasion.core.surface.regions import alignment_table

with np.load(MEAN_FACE_FILE) as _arrays:
    MEAN_DEPTH: Floats = _arrays["depth"]
    SHAPE_MODES: Floats = np.ascontiguousarray(np.moveaxis(_arrays["modes"], 2, 0), np.float32)  # each on a 2 mm grid
# Kernels take these as arguments, since Numba would copy a global array into each one that uses it.
ALIGNMENT_TABLE = alignment_table(MEAN_DEPTH)
