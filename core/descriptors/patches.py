"""Histograms of normals in spheres on the nose: section V of the nasal paper."""

import numpy as np

from nasion.core.base.arrays import LANES, Floats, Integers, kernel
from nasion.core.surface.canvas import Canvas


def patch_centres(canvas: Canvas, landmarks: Floats, divisions: int = 5) -> Floats:
    """The grid of figure 7a from L1..L7: (88, 3) with five divisions."""
    root, tip, subnasale = landmarks[[0, 3, 4], :2]
    eyes, alars = landmarks[[1, 6], :2], landmarks[[2, 5], :2]
    shares = np.arange(divisions + 1)[:, None] / divisions
    step = (alars - root) / 6
    below = canvas.snap(alars + step)[:, :2]
    sides = np.concatenate([eyes + shares[:, None] * (alars - eyes), [below, below + step]])
    middle = np.concatenate([root + shares * (tip - root), [(tip + subnasale) / 2, subnasale]])
    columns = canvas.snap(np.stack([sides[:, 0], middle, sides[:, 1]]))
    between = columns[1, :, None] + shares[1:-1] * (columns[::2] - columns[1])[:, :, None]
    return np.concatenate([columns.reshape(-1, 3), canvas.snap(between).reshape(-1, 3)])


def patch_histograms(
    canvas: Canvas, normals: Floats, centres: Floats, radius_mm: float = 11.0, bins: int = 21
) -> Floats:
    """(patches, scales, 3, bins) float32 histograms, each divided by its largest count; zero for an empty patch."""
    places = _places(normals.reshape(-1, *canvas.depth.shape), bins)
    in_pixels = np.column_stack([canvas.pixels(centres), centres[:, 2] / canvas.pixel_mm])
    counts = _count_in_spheres(places, bins, canvas.depth, 1 / canvas.pixel_mm, in_pixels, radius_mm / canvas.pixel_mm)
    return scaled_to_peak(counts.reshape(-1, bins)).reshape(len(centres), -1, 3, bins)


@kernel
def scaled_to_peak(counts: Integers) -> Floats:
    """Rows of counts, each divided by its largest."""
    scaled = np.empty(counts.shape, np.float32)
    for row in range(len(counts)):
        peak = 1
        for count in counts[row]:
            peak = max(peak, count)
        for i in range(counts.shape[1]):
            scaled[row, i] = np.float32(counts[row, i]) / np.float32(peak)
    return scaled


@kernel
def _places(maps: Floats, bins: int) -> Integers:
    """Each value's place among all maps' right-closed bins, centred on -1..1. NaN goes one past the last."""
    places = np.empty(maps.shape, np.uint16)
    half, nowhere = np.float32((bins - 1) / 2), np.float32(len(maps) * bins)
    for i in range(len(maps)):
        values, out, first = maps[i].reshape(-1), places[i].reshape(-1), np.float32(i * bins)
        for j in range(len(values)):
            place = first + np.ceil(values[j] * half + (half - np.float32(0.5)))
            out[j] = np.int32(nowhere if np.isnan(place) else place)
    return places


@kernel
def _count_in_spheres(
    places: Integers, bins: int, depth: Floats, per_mm: float, centres: Floats, radius: float
) -> Integers:
    """Spheres overlap, so each row is counted once, as running totals, and a sphere's part of it is a difference."""
    maps, rows, columns = places.shape
    size = (maps * bins // LANES + 1) * LANES  # with room for NaN's place, and none left to be taken singly
    counts, totals = np.zeros((len(centres), size), np.int32), np.zeros((columns + 1, size), np.int32)
    first, last = max(0, int(centres[:, 0].min() - radius)), min(columns, int(centres[:, 0].max() + radius) + 1)
    for row in range(max(0, int(centres[:, 1].min() - radius)), min(rows, int(centres[:, 1].max() + radius) + 1)):
        for column in range(first, last):
            for i in range(size):
                totals[column + 1, i] = totals[column, i]
            for i in range(maps):
                totals[column + 1, places[i, row, column]] += 1
        for patch in range(len(centres)):
            x, y, z = centres[patch, 0], centres[patch, 1], centres[patch, 2]
            room = radius**2 - (row - y) ** 2
            if room <= 0:
                continue
            start, stop = -1, min(last, int(x + np.sqrt(room)) + 1)
            for column in range(max(first, int(x - np.sqrt(room))), stop + 1):
                if column < stop and (column - x) ** 2 + (depth[row, np.uint64(column)] * per_mm - z) ** 2 < room:
                    start = column if start < 0 else start
                elif start >= 0:
                    for i in range(size):
                        counts[patch, i] += totals[column, i] - totals[start, i]
                    start = -1
    return counts[:, : maps * bins].copy()
