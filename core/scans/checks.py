"""The one check that every reader's arrays pass on their way into a Scan."""

import numpy as np

from nasion.core.base.arrays import Floats, Integers, Mask, kernel
from nasion.core.base.errors import UnreadableScan
from nasion.core.scans.limits import MAX_POINTS, MAX_TRIANGLES, within
from nasion.core.scans.polygons import among, corners_below
from nasion.core.scans.scan import Scan

HUGE = 1e8  # beyond any real origin, even one in map coordinates
MARKERS = (9999.0, 32767.0, 32768.0, 65535.0, 99999.0, 999999.0, 1e6, 9999999.0, 1e7)
SMALLEST_MARKER = min(MARKERS)


def checked(points: Floats | Integers, triangles: Floats | Integers | None = None, grey: Floats | None = None) -> Scan:
    """Drop "no reading" points with their triangles, and refuse what is then no surface."""
    within(len(points), MAX_POINTS, "points")
    single = points.dtype.kind == "f" and points.dtype.itemsize <= 4
    # Always writable and aligned, so that later kernels are compiled for one kind of array.
    kept: Floats = np.require(points, np.float32 if single else np.float64, ["C", "W", "A"])
    faces = None
    if triangles is not None and within(len(triangles), MAX_TRIANGLES, "triangles"):
        faces = corners_below(triangles, len(kept))
    if _may_hold_markers(kept.reshape(-1)) and not (real := _readings(kept)).all():
        kept = kept.compress(real, axis=0)
        grey = None if grey is None else grey[real]
        faces = None if faces is None else among(faces, real)
    if len(kept) == 0:
        raise UnreadableScan("The scan holds no measured point. Check that the sensor saw the person, and scan again.")
    if _on_a_line(kept[:: len(kept) // 16 + 1]) and _on_a_line(kept):
        raise UnreadableScan("The scan's points lie in one place or on one line. Export x, y and z for each point.")
    return Scan(kept, faces if faces is not None and len(faces) else None, grey)


@kernel
def _may_hold_markers(values: Floats) -> bool:
    """`values` holds x, y and z in turn."""
    found = False
    for at in range(len(values) // 3):
        x, y, z = abs(values[3 * at]), abs(values[3 * at + 1]), abs(values[3 * at + 2])
        found |= not ((x < HUGE) & (y < HUGE) & (z > 0) & (z < SMALLEST_MARKER))
    return found


@kernel
def _readings(points: Floats) -> Mask:
    """False for NaN, huge values, a marker as z, repeats of the origin, and a z of 0 with all else to one side."""
    real = np.empty(len(points), np.bool_)
    origins = zeros = above = below = 0
    for at in range(len(points)):
        x, y, z = points[at, 0], points[at, 1], points[at, 2]
        good = abs(x) < HUGE and abs(y) < HUGE and abs(z) < HUGE and abs(z) not in MARKERS
        good &= not (x == y == z and abs(z) >= SMALLEST_MARKER)
        real[at] = good
        if good:
            origins += (x == 0) & (y == 0) & (z == 0)
            zeros += z == 0
            above += z > 0
            below += z < 0
    # A few zeros are the rim or the tip of a surface that was moved to rest on z = 0.
    zero_depth = 100 * zeros > len(points) and (above == 0) != (below == 0)
    if origins > 1 or zero_depth:
        for at in range(len(points)):
            if points[at, 2] == 0 and (zero_depth or (points[at, 0] == 0 and points[at, 1] == 0)):
                real[at] = False
    return real


def _on_a_line(points: Floats) -> bool:
    offsets = points - points[0].astype(np.float64)
    scatter = offsets.T @ offsets
    # Only a matrix of rank one has a norm as great as its trace.
    return bool(np.vdot(scatter, scatter) >= (1 - 2e-13) * scatter.trace() ** 2)
