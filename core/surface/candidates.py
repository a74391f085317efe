"""Where a nose or an eye socket might be, whichever way the scan is turned."""

from typing import Any

import numpy as np

from nasion.core.base.arrays import LANES, Floats, Integers, kernel

CELL_MM = 6.0  # of the thinned cloud
NEAR_MM, FAR_MM = 11.0, 28.0
LEAST_PROTRUSION_MM = 3.0
APART_MM = 18.0
MOST_NEIGHBOURS = 1200  # more than a surface can have


def protrusions(cloud: Floats, most: int) -> tuple[Floats, Floats]:
    """Places (K, 3) that stand out of their surroundings, the boldest first, and unit vectors in which they do."""
    keys = _cube_keys(cloud)
    order = np.argsort(keys)
    places, offsets, heights = _measure(cloud.take(order, axis=0), keys[order])
    bold = np.flatnonzero(heights > LEAST_PROTRUSION_MM)
    peaks = _apart(places, bold[np.argsort(-heights[bold])], most)
    return places[peaks], offsets[peaks] / np.linalg.norm(offsets[peaks], axis=1, keepdims=True)


@kernel
def _cube_keys(cloud: Floats) -> Integers:
    """Of each point's cube, whose side is FAR_MM. Neighbours along z have consecutive keys."""
    keys = np.zeros(len(cloud), np.int64)
    for i in range(len(cloud)):
        for axis in range(3):
            keys[i] = keys[i] << 20 | int(np.floor(cloud[i, axis] / FAR_MM)) + 2**19
    return keys


@kernel
def _measure(cloud: Floats, keys: Integers) -> tuple[Floats, Floats, Floats]:
    """`cloud` is in the order of its keys. Neighbours are gathered once for all the points of a cube."""
    moments, cursors, first = np.zeros((len(cloud), 14), np.float32), np.zeros(9, np.uint64), 0
    far = np.empty((3, MOST_NEIGHBOURS + LANES), np.float32)
    near = np.empty_like(far)
    for end in range(1, len(cloud) + 1):
        if end == len(cloud) or keys[end] != keys[first]:
            counts = _gather(cloud, keys, first, end, cursors, far, near)
            _sum_up(cloud[first:end], far, _padded(far, counts[0]), near, _padded(near, counts[1]), moments[first:end])
            first = end
    return _protrusions(cloud, moments)


@kernel
def _gather(
    cloud: Floats, keys: Integers, first: int, end: int, cursors: Integers, far: Floats, near: Floats
) -> tuple[Any, Any]:
    """Copy the points within each radius of the box round a cube's points, and count them.

    The cube and its 26 neighbours lie in nine runs of the cloud, whose `cursors` only ever move on.
    """
    left = low = back = np.float32(np.inf)
    right = high = front = np.float32(-np.inf)
    for i in range(first, end):
        left, low, back = min(left, cloud[i, 0]), min(low, cloud[i, 1]), min(back, cloud[i, 2])
        right, high, front = max(right, cloud[i, 0]), max(high, cloud[i, 1]), max(front, cloud[i, 2])
    far_count = near_count = np.uint64(0)
    room, one, zero = MOST_NEIGHBOURS, np.uint64(1), np.float32(0)
    for run in range(9):
        lowest, at = keys[first] + (run // 3 - 1 << 40) + (run % 3 - 1 << 20) - 1, cursors[run]
        while at < len(keys) and keys[at] < lowest:
            at += one
        cursors[run] = at
        while at < len(keys) and keys[at] < lowest + 3:
            if not room:
                return 0, 0
            x, y, z = cloud[at, 0], cloud[at, 1], cloud[at, 2]
            far[0, far_count], far[1, far_count], far[2, far_count] = x, y, z
            near[0, near_count], near[1, near_count], near[2, near_count] = x, y, z
            x, y, z = max(left - x, x - right, zero), max(low - y, y - high, zero), max(back - z, z - front, zero)
            far_count += np.uint64(x * x + y * y + z * z < np.float32(FAR_MM**2))
            near_count += np.uint64(x * x + y * y + z * z < np.float32(NEAR_MM**2))
            at, room = at + one, room - 1
    return np.int64(far_count), np.int64(near_count)


@kernel
def _padded(points: Floats, count: int) -> int:
    """Add points that are near to nothing, so that no odd ones are left to be taken singly."""
    while count % LANES:
        points[0, count] = points[1, count] = points[2, count] = 1e12
        count += 1
    return count


@kernel
def _sum_up(points: Floats, far: Floats, far_count: int, near: Floats, near_count: int, moments: Floats) -> None:
    """About each point: the count and sums of its far neighbours, and of its near ones with their products."""
    for i in range(len(points)):
        f = fx = fy = fz = n = nx = ny = nz = xx = xy = xz = yy = yz = zz = np.float32(0)
        px, py, pz = points[i, 0], points[i, 1], points[i, 2]
        for j in range(far_count):
            x, y, z = far[0, j] - px, far[1, j] - py, far[2, j] - pz
            if x * x + y * y + z * z < np.float32(FAR_MM**2):
                f, fx, fy, fz = f + np.float32(1), fx + x, fy + y, fz + z
        for j in range(near_count):
            x, y, z = near[0, j] - px, near[1, j] - py, near[2, j] - pz
            if x * x + y * y + z * z < np.float32(NEAR_MM**2):
                n, nx, ny, nz = n + np.float32(1), nx + x, ny + y, nz + z
                xx, xy, xz, yy, yz, zz = xx + x * x, xy + x * y, xz + x * z, yy + y * y, yz + y * z, zz + z * z
        for k, moment in enumerate((f, fx, fy, fz, n, nx, ny, nz, xx, xy, xz, yy, yz, zz)):
            moments[i, k] = moment


@kernel
def _protrusions(cloud: Floats, moments: Floats) -> tuple[Floats, Floats, Floats]:
    """Each near centroid, its offset from the far one, and that along the normal: so an open edge scores nothing."""
    places, offsets, heights = np.zeros_like(cloud), np.zeros_like(cloud), np.zeros(len(cloud), np.float32)
    for i in range(len(cloud)):
        far, fx, fy, fz, near, nx, ny, nz, xx, xy, xz, yy, yz, zz = moments[i]
        if near < 6 or far < 35:
            continue
        nx, ny, nz = nx / near, ny / near, nz / near
        xx, yy, zz = xx / near - nx * nx, yy / near - ny * ny, zz / near - nz * nz
        xy, xz, yz = xy / near - nx * ny, xz / near - nx * nz, yz / near - ny * nz
        x, y, z = nx - fx / far, ny - fy / far, nz - fz / far
        places[i, 0], places[i, 1], places[i, 2] = cloud[i, 0] + nx, cloud[i, 1] + ny, cloud[i, 2] + nz
        offsets[i, 0], offsets[i, 1], offsets[i, 2] = x, y, z
        # The adjugate of the near covariance is nearly the normal times itself, with no eigenvectors to find.
        a, b, c = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
        mixed = x * y * (xz * yz - xy * zz) + x * z * (xy * yz - xz * yy) + y * z * (xy * xz - xx * yz)
        heights[i] = np.sqrt(abs((a * x * x + b * y * y + c * z * z + 2 * mixed) / (a + b + c + 1e-6)))
    return places, offsets, heights


@kernel
def _apart(places: Floats, ranked: Integers, most: int) -> Integers:
    kept, count = np.empty(most, np.int64), 0
    for i in ranked:
        for j in kept[:count]:
            x, y, z = places[i, 0] - places[j, 0], places[i, 1] - places[j, 1], places[i, 2] - places[j, 2]
            if x * x + y * y + z * z < APART_MM**2:
                break
        else:
            kept[count] = i
            count += 1
            if count == most:
                break
    return kept[:count]
