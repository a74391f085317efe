"""Points of the face frame to a depth map, without spikes, spectacle frames or what lies beneath the skin."""

from dataclasses import replace
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from nasion.core.base.arrays import Floats, Integers, Mask, kernel
from nasion.core.surface.face import COLUMNS, DEPTH_STEPS_PER_MM, GREY_STEPS, ROWS, TIP_COLUMN, TIP_ROW, Face
from nasion.core.surface.filling import blur, fill
from nasion.core.surface.placing import BATCH, over_face
from nasion.core.surface.reference import MEAN_DEPTH
from nasion.core.surface.regions import UPPER_FACE

Value = TypeVar("Value", bound=np.generic)

SKIN_MM = 4.0  # how far a point may be from the rough surface, where that faces forward
NO_GREY = np.empty(0, np.float32)
FRAME_KERNEL = np.ones((5, 5), np.uint8)  # of 2 mm cells: wider than the rim of any glasses


@kernel
def _foremost(points: Floats, mean: Floats) -> Floats:
    """Per 2 mm cell, the greatest height of a point above the mean face."""
    heights = np.full((ROWS // 2, COLUMNS // 2), -np.inf, np.float32)
    for i in range(len(points)):
        row = min(np.uint32(points[i, 1] * np.float32(-1) + np.float32(TIP_ROW + 0.5)), np.uint32(ROWS - 1))
        column = min(np.uint32(points[i, 0] + np.float32(TIP_COLUMN + 0.5)), np.uint32(COLUMNS - 1))
        heights[row >> 1, column >> 1] = max(heights[row >> 1, column >> 1], points[i, 2] - mean[row, column])
    return heights


@kernel
def _bilinear(points: Floats) -> tuple[Integers, Floats]:
    """The upper left of the four pixels round each point, as a flat number, and the (4, N) shares of all four."""
    flat, firsts, shares = points.ravel(), np.empty(len(points), np.uint64), np.empty((4, len(points)), np.float32)
    for i in range(len(points)):
        down, right = np.float32(TIP_ROW) - flat[3 * i + 1], flat[3 * i] + np.float32(TIP_COLUMN)
        row, column = min(np.trunc(down), np.float32(ROWS - 2)), min(np.trunc(right), np.float32(COLUMNS - 2))
        down, right, firsts[i] = down - row, right - column, np.int32(row * np.float32(COLUMNS) + column)
        up, left = np.float32(1) - down, np.float32(1) - right
        shares[0, i], shares[1, i], shares[2, i], shares[3, i] = up * left, up * right, down * left, down * right
    return firsts, shares


@kernel
def _splat(points: Floats, surface: Floats, grey: Floats) -> tuple[Floats, Floats]:
    """Share each point near `surface` among four pixels: the sums of its grey, or else its height, and of shares."""
    sums, weights = np.zeros(ROWS * COLUMNS, np.float32), np.zeros(ROWS * COLUMNS, np.float32)
    flat, one, wide = surface.ravel(), np.uint32(1), np.uint32(COLUMNS)
    for first in range(0, len(points), BATCH):
        batch = points[first : first + BATCH]
        firsts, shares = _bilinear(batch)
        for i in range(len(batch)):
            at, wa, wb, wc, wd = firsts[i], shares[0, i], shares[1, i], shares[2, i], shares[3, i]
            a, b, c, d = flat[at], flat[at + one], flat[at + wide], flat[at + wide + one]
            height = batch[i, 2] - (wa * a + wb * b + wc * c + wd * d)
            if abs(height) < np.float32(SKIN_MM) + np.float32(1.5) * (abs(b - a) + abs(c - a)):
                value = grey[first + i] if len(grey) else height
                for pixel, share in ((at, wa), (at + one, wb), (at + wide, wc), (at + wide + one, wd)):
                    sums[pixel] += share * value
                    weights[pixel] += share
    return sums.reshape(ROWS, COLUMNS), weights.reshape(ROWS, COLUMNS)


def _rough_surface(points: Floats) -> Floats:
    heights = _foremost(points, MEAN_DEPTH)
    hit = np.isfinite(heights)
    heights = fill(np.where(hit, heights, np.float32(0)), hit.astype(np.float32), locality=4)
    opened = cv2.morphologyEx(cv2.medianBlur(heights, 3), cv2.MORPH_OPEN, FRAME_KERNEL)
    return np.asarray(MEAN_DEPTH + cv2.pyrUp(opened), np.float32)


def _closed(mask: Mask, side_px: int) -> Mask:
    return np.asarray(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, np.ones((side_px, side_px), np.uint8)) > 0)


def mirrored(image: NDArray[Value]) -> NDArray[Value]:
    """A map of the face grid with left and right exchanged."""
    return np.concatenate([image[:, :1], image[:, :0:-1]], axis=1)


def _fill_gaps(depth: Floats, seen: Mask) -> Floats:
    """Gaps take the shape of the face's other side where that was seen, and blend into their surroundings."""
    weights = seen.astype(np.float32)
    heights = (depth - MEAN_DEPTH) * weights
    symmetric = fill(_both_sides(heights), _both_sides(weights))
    filled = MEAN_DEPTH + symmetric + fill(heights - symmetric * weights, weights)
    np.copyto(filled, depth, where=seen)
    return filled


@kernel
def _both_sides(image: Floats) -> Floats:
    """The sum of a map and its `mirrored` self."""
    both = np.empty_like(image)
    for row in range(ROWS):
        both[row, 0] = 2 * image[row, 0]
        for column in range(1, COLUMNS):
            both[row, column] = image[row, column] + image[row, COLUMNS - column]
    return both


def resample(points: Floats, greys: Floats | None = None) -> tuple[Floats, Mask, Floats | None, float]:
    """A Face's depth, seen and grey from the points of `over_face`, and the area of the upper face that they sample."""
    depth = _rough_surface(points)
    sums, weights = _splat(points, depth, NO_GREY)
    touched = weights > 0
    sampled = _closed(touched, 9) & UPPER_FACE
    area = float(np.count_nonzero(sampled))
    spacing = float(np.sqrt(area / max(float(np.vdot(weights, sampled.astype(np.float32))), 1)))
    if (share := np.count_nonzero(touched & sampled) / max(area, 1)) < 0.75:
        spacing = max(spacing, 2 / np.sqrt(share + 0.01))  # a mesh's vertices crowd round the eyes and leave the rest
    if spacing > 1.2:  # sparse points leave pixels between them: bring the surface to the points in two goes
        depth = depth + fill(blur(sums, 0.6 * spacing), blur(weights, 0.6 * spacing), 0.02 / spacing**2, 4)
        sums, weights = _splat(points, depth, NO_GREY)
        sums, weights = blur(sums, 0.4 * spacing), blur(weights, 0.4 * spacing)
    depth = depth + fill(sums, weights, 0.05 / max(spacing, 1) ** 2, 4)
    seen = _closed(weights > 0.12 / max(spacing, 1) ** 2, 2 * int(min(spacing, 5) + 0.7) + 1)
    grey = None if greys is None else np.rint(fill(*_splat(points, depth, greys)).clip(0, 1) * GREY_STEPS) / GREY_STEPS
    return np.rint(_fill_gaps(depth, seen) * DEPTH_STEPS_PER_MM) / DEPTH_STEPS_PER_MM, seen, grey, area


def moved(face: Face, rotation: Floats, shift: Floats) -> Face:
    """The face resampled after each point p has gone to `rotation @ p + shift`."""
    motion = np.eye(4)
    motion[:3, :3], motion[:3, 3] = rotation, shift
    points, near = over_face(face.points(), motion[:3])
    depth, seen, grey, _ = resample(points, None if face.grey is None else face.grey[face.seen][near])
    return replace(face, depth=depth, seen=seen, grey=grey, to_scan=face.to_scan @ np.linalg.inv(motion))
