"""Even samples of a surface, however unevenly a file describes it."""

import numpy as np

from nasion.core.base.arrays import Floats, Integers, kernel

MOST_SAMPLES = 1_500_000


@kernel
def pick(points: Floats, stride: int, origin: Floats, unit_mm: float, farthest: float) -> Floats:
    """One point in `stride`, in mm from `origin`, without those whose z is beyond `farthest`."""
    picked, count = np.empty((len(points) // stride, 3), np.float32), np.uint32(0)
    x, y, z = origin[0], origin[1], origin[2]
    for step in range(len(picked)):
        i = np.uint64(step * stride + ((step * 40503 >> 7 & 255) * stride >> 8))  # an even stride would draw stripes
        if points[i, 2] <= farthest:
            picked[count, 0], picked[count, 1] = (points[i, 0] - x) * unit_mm, (points[i, 1] - y) * unit_mm
            picked[count, 2] = (points[i, 2] - z) * unit_mm
            count = np.uint32(count + 1)
    return picked[:count]


@kernel
def thin(points: Floats, cell_mm: float) -> Floats:
    """The centroid of the points in each cubic cell."""
    size = 1024
    while size < 1.3 * len(points):
        size *= 2
    slots, wrap = np.zeros(size, np.uint32), np.uint64(size - 1)
    keys, sums = np.empty(len(points) + 1, np.uint64), np.empty((len(points) + 1, 4), np.float32)
    count, per_mm, reach = np.uint32(0), 1 / cell_mm, np.float32(cell_mm * 2**18)
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        if not abs(x) + abs(y) + abs(z) < reach:
            continue
        key = np.uint64(int(x * per_mm + 2**19) << 40 | int(y * per_mm + 2**19) << 20 | int(z * per_mm + 2**19))
        slot = key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(36) & wrap
        while slots[slot] and keys[slots[slot]] != key:
            slot = slot + np.uint64(1) & wrap
        if not slots[slot]:
            count = slots[slot] = np.uint32(count + 1)
            keys[count], sums[count, 0], sums[count, 1], sums[count, 2], sums[count, 3] = key, 0, 0, 0, 0
        cell = slots[slot]
        sums[cell, 0] += x
        sums[cell, 1] += y
        sums[cell, 2] += z
        sums[cell, 3] += np.float32(1)
    centroids: Floats = sums[1 : count + 1, :3] / sums[1 : count + 1, 3:]
    return centroids


@kernel
def _longest_edge_squared(vertices: Floats, a: int, b: int, c: int, axes: int) -> float:
    ab = bc = ca = np.float32(0)
    for k in range(axes):
        p, q, r = vertices[np.uint32(a), k], vertices[np.uint32(b), k], vertices[np.uint32(c), k]
        ab, bc, ca = ab + (p - q) ** 2, bc + (q - r) ** 2, ca + (r - p) ** 2
    return float(max(ab, bc, ca))


@kernel
def wide_triangles(vertices: Floats, triangles: Integers, width: float) -> Integers:
    """Those with an edge longer than that, as seen along z."""
    wide, count = np.empty_like(triangles), 0
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        if _longest_edge_squared(vertices, a, b, c, 2) > width**2:
            wide[count, 0], wide[count, 1], wide[count, 2] = a, b, c
            count += 1
    return wide[:count]


@kernel
def cover_triangles(vertices: Floats, triangles: Integers, spacing: float) -> Floats:
    """Samples of each triangle at most `spacing` apart. Columns after x, y and z are interpolated too.

    Triangles too large to be part of a face are left out.
    """
    divisions = np.zeros(len(triangles), np.int32)
    for t in range(len(triangles)):
        longest = np.sqrt(_longest_edge_squared(vertices, triangles[t, 0], triangles[t, 1], triangles[t, 2], 3))
        if longest < 40 * spacing:
            divisions[t] = int(longest / spacing) + 1
    total = (divisions.astype(np.int64) * (divisions + 1) // 2).sum()
    if total > MOST_SAMPLES:
        divisions = np.ceil(divisions * np.sqrt(MOST_SAMPLES / total)).astype(np.int32)
        total = (divisions.astype(np.int64) * (divisions + 1) // 2).sum()
    samples, count = np.empty((total, vertices.shape[1]), np.float32), 0
    for t in range(len(triangles)):
        a, b, c, n = triangles[t, 0], triangles[t, 1], triangles[t, 2], divisions[t]
        for i in range(n):
            for j in range(n - i):
                u, v = (i + 1 / 3) / n, (j + 1 / 3) / n
                for k in range(vertices.shape[1]):
                    samples[count, k] = (1 - u - v) * vertices[a, k] + u * vertices[b, k] + v * vertices[c, k]
                count += 1
    return samples
