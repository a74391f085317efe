"""Points under a pose: where they lie in the face frame, and over which pixel of its grid."""

import numpy as np

from nasion.core.base.arrays import Floats, Integers, Mask, kernel
from nasion.core.surface.face import COLUMNS, ROWS, TIP_COLUMN, TIP_ROW
from nasion.core.surface.reference import MEAN_DEPTH

OFF_THE_GRID = 0  # a corner, which is no part of any face
REACH_MM = 32.0  # no face is further than this from the mean face
BATCH = 1024  # points, which stay in the processor's cache


@kernel
def placed(points: Floats, pose: Floats, rounding: float) -> tuple[Floats, Floats, Floats, Integers]:
    """Each point's x, y, z and flat pixel number. A `rounding` of 0.5 gives the nearest pixel, and 0 the one before.

    It has no branch and looks nothing up, so the processor takes several points at once.
    """
    (xa, xb, xc, xd), (ya, yb, yc, yd), (za, zb, zc, zd) = pose[0], pose[1], pose[2]
    flat, moved, pixels = points.ravel(), np.empty((3, len(points)), np.float32), np.empty(len(points), np.uint32)
    left, top = np.float32(TIP_COLUMN + rounding), np.float32(TIP_ROW + rounding)
    for i in range(len(points)):
        a, b, c = flat[3 * i], flat[3 * i + 1], flat[3 * i + 2]
        # The pose is applied in double precision, since a file's origin may be far away.
        moved[0, i] = x = np.float32(xa * a + xb * b + xc * c + xd)
        moved[1, i] = y = np.float32(ya * a + yb * b + yc * c + yd)
        moved[2, i] = za * a + zb * b + zc * c + zd
        column, row = np.floor(left + x), np.floor(top - y)
        inside = (column >= 0) & (column < COLUMNS - 1) & (row >= 0) & (row < ROWS - 1)
        pixels[i] = np.int32(row * np.float32(COLUMNS) + column if inside else np.float32(OFF_THE_GRID))
    return moved[0], moved[1], moved[2], pixels


def over_face(points: Floats, pose: Floats, *, in_place: bool = False) -> tuple[Floats, Mask]:
    """The points that lie near the mean face, in the face frame, and which they are."""
    return _near(points, pose, MEAN_DEPTH.ravel(), points if in_place else np.empty(points.shape, np.float32))


@kernel
def _near(points: Floats, pose: Floats, mean: Floats, kept: Floats) -> tuple[Floats, Mask]:
    near, count = np.zeros(len(points), np.bool_), np.uint64(0)
    for first in range(0, len(points), BATCH):
        x, y, z, pixels = placed(points[first : first + BATCH], pose, 0.0)
        batch_near = near[first:]
        for i in range(len(pixels)):
            if pixels[i] != OFF_THE_GRID and abs(z[i] - mean[pixels[i]]) < np.float32(REACH_MM):
                kept[count, 0], kept[count, 1], kept[count, 2], batch_near[i] = x[i], y[i], z[i], True
                count += np.uint64(1)
    return kept[:count], near
