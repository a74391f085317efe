"""Polygons, in the ways that files list them, to triangles."""

import numpy as np

from nasion.core.base.arrays import Floats, Integers, Mask, kernel
from nasion.core.base.errors import UnreadableScan
from nasion.core.scans.limits import MAX_TRIANGLES, within


def bad_faces() -> UnreadableScan:
    return UnreadableScan(
        "The mesh's faces do not fit its vertices: the file is damaged or truncated. Export it again."
    )


def as_indices(values: Floats | Integers) -> Integers:
    """As int32, refusing what the cast would change."""
    indices = np.require(values, np.int32, ["C", "W", "A"])
    if values.dtype != np.int32 and _changed(values, indices):
        raise bad_faces()
    return indices


def _changed(values: Floats | Integers, indices: Integers) -> bool:
    if values.dtype == np.uint32:  # as most meshes have them. Comparing would first widen both
        return bool(indices.min(initial=0) < 0)
    return not np.array_equal(indices, values)


def corners_below(triangles: Floats | Integers, count: int) -> Integers:
    """As int32, refusing any corner that is not one of so many points."""
    corners = as_indices(triangles)
    if corners.view(np.uint32).max(initial=0) >= count:  # to which a negative one is huge
        raise bad_faces()
    return corners


@kernel
def among(triangles: Integers, kept: Mask) -> Integers:
    """The triangles whose corners are all kept, in the numbering of the kept points."""
    numbers, number = np.empty(len(kept), np.int32), 0
    for at in range(len(kept)):
        numbers[at] = number if kept[at] else -1
        number += kept[at]
    corners, renumbered, count = triangles.view(np.uint32), np.empty_like(triangles), np.uint64(0)
    for at in range(len(triangles)):
        a, b, c = numbers[corners[at, 0]], numbers[corners[at, 1]], numbers[corners[at, 2]]
        renumbered[count, 0], renumbered[count, 1], renumbered[count, 2] = a, b, c
        count += np.uint64((a | b | c) >= 0)
    return renumbered[:count]


@kernel
def _split(sizes: Integers, corners: Integers, strips: bool, triangles: Integers) -> None:
    first = made = 0
    for size in sizes:
        for corner in range(first + 2, first + size):
            triangles[made, 0] = corners[corner - 2 if strips else first]
            triangles[made, 1] = corners[corner - 1]
            triangles[made, 2] = corners[corner]
            made += 1
        first += size


def triangulate(sizes: Floats | Integers, corners: Floats | Integers, *, strips: bool = False) -> Integers:
    """Polygons (or triangle strips) of `sizes` corners each, whose corners follow one another."""
    if len(corners) == 3 * len(sizes) and (sizes == 3).all():
        return as_indices(corners).reshape(within(len(sizes), MAX_TRIANGLES, "triangles"), 3)
    sizes, corners = as_indices(sizes), as_indices(corners)
    if sizes.min(initial=0) < 0 or sizes.sum(dtype=np.int64) != len(corners):
        raise bad_faces()
    count = within(int(np.maximum(sizes - 2, 0).sum(dtype=np.int64)), MAX_TRIANGLES, "triangles")
    triangles = np.empty((count, 3), np.int32)
    _split(sizes, corners, strips, triangles)
    return triangles


def from_terminated(stream: Floats | Integers, *, strips: bool = False) -> Integers:
    """Polygons that each end in -1; the last need not."""
    is_end = stream == -1
    ends = np.append(np.flatnonzero(is_end), len(stream))
    return triangulate(np.diff(ends, prepend=-1) - 1, stream[~is_end], strips=strips)


@kernel
def _mark_sizes(stream: Integers, is_size: Integers) -> None:
    at = 0
    while at < len(stream):
        is_size[at] = 1
        at += 1 + max(stream[at], 0)


def counted(stream: Floats | Integers) -> tuple[Integers, Integers]:
    """The sizes and corners of polygons that each begin with their number of corners."""
    stream = as_indices(stream)
    is_size = np.zeros(len(stream), np.uint8)
    _mark_sizes(stream, is_size)
    return stream[is_size == 1], stream[is_size == 0]
