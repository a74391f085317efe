"""Whether two faces come from the same scan, and not just from the same person.

The surfaces are compared in the file's own coordinates, so it does not matter how each was aligned. The same scan then
repeats its noise, while a second capture has other noise, and mostly lies elsewhere.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import map_coordinates

from nasion.core.surface.face import TIP_COLUMN, TIP_ROW, Face

# The median gap allowed, as a share of the scan's noise, grows with how far apart the two grids lie. Resampled up to
# 1 mm and 1° apart, a simulated scan differs from itself by at most 0.17, and about twice that is allowed.
GRID_OFFSETS_MM, MOST_GAPS = (0, 0.2), (0.05, 0.3)
STRIDE = 7  # leaves some 2,000 points


def is_repeat(frames: Sequence[Face], stored: Sequence[Face]) -> bool:
    """Most frames are enough, since another release may have used other frames of a burst."""
    return 2 * sum(any(same_scan(frame, other) for other in stored) for frame in frames) > len(frames)


def same_scan(face: Face, other: Face) -> bool:
    to_other = np.linalg.solve(other.to_scan, face.to_scan)
    points = face.points()[::STRIDE].T
    x, y, z = to_other[:3, :3] @ points + to_other[:3, 3:]
    gaps = abs(z - map_coordinates(other.depth, [TIP_ROW - y, TIP_COLUMN + x], order=1, cval=np.inf))
    offset_mm = np.median(np.hypot(x - points[0], y - points[1]))
    return bool(np.median(gaps) <= np.interp(offset_mm, GRID_OFFSETS_MM, MOST_GAPS) * face.quality.noise_mm)
