"""Rigid alignment to the mean face: robust point-to-plane ICP by table look-up. It never scales or mirrors.

The mean face may bend towards the scan by a few modes of shape. That finds unusual faces, and keeps the pose steady
when part of a face is missing. A pose is a (3, 4) matrix that takes points into the face frame.
"""

from typing import Any

import numpy as np

from nasion.core.base.arrays import Floats, kernel
from nasion.core.surface.face import COLUMNS, ROWS, TIP_COLUMN, TIP_ROW
from nasion.core.surface.least_squares import misfits, robust_step
from nasion.core.surface.placing import placed

HALF = np.float32(0.5)
LEAST_WEIGHT = np.float32(0.02)
ROLLS = 12
PLAIN_FITTING, PLAIN_SHARE = 190.0, 0.78  # no other roll will do better than this
FIT_MM = 3.5  # a point this far from the mean face counts as a quarter of a fit
STIFFNESS = 0.015  # mm² of mean misfit that one deviation of a mode must save
# Each ICP step's robust scale in mm, and the number of modes that it may use.
GLANCE = np.array([(24.0, 0), (18, 0), (14, 0)])
SETTLE = np.array([(18.0, 0), (14, 4), (11, 8), (8, 12), (6, 12), (5, 12)])
POLISH = np.array([(8.0, 12), (5, 24), (4, 24), (4, 24), (4, 24)])


@kernel
def _linearise(points: Floats, pose: Floats, table: Floats, modes: Floats, used: int) -> tuple[Floats, Floats]:
    """For each point over the face: a column with its Jacobian, for `used` modes, and then its gap; and its weight."""
    xs, ys, zs, pixels = placed(points, pose, 0.5)
    by_pixel, by_cell = table.reshape(ROWS * COLUMNS, -1), modes.reshape(len(modes), -1)
    over, count = np.empty(len(points), np.uint32), np.uint64(0)
    for i in range(len(points)):  # with no branch, which the processor would often mispredict
        over[count] = i
        count += np.uint64(by_pixel[pixels[i], 4] >= LEAST_WEIGHT)
    rows = np.empty((7 + used, np.int64(count)), np.float32)
    weights, cells = np.empty(count, np.float32), np.empty(count, np.uint32)
    for j in range(len(weights)):
        x, y, z, pixel = xs[over[j]], ys[over[j]], zs[over[j]], pixels[over[j]]
        row, column = pixel // np.uint32(COLUMNS), pixel % np.uint32(COLUMNS)
        right, down = x + np.float32(TIP_COLUMN), np.float32(TIP_ROW) - y
        slope_x, slope_y, nz = by_pixel[pixel, 1], by_pixel[pixel, 2], by_pixel[pixel, 3]
        depth = by_pixel[pixel, 0] + slope_x * (right - np.float32(column)) - slope_y * (down - np.float32(row))
        nx, ny = -slope_x * nz, -slope_y * nz
        rows[0, j], rows[1, j], rows[2, j] = y * nz - z * ny, z * nx - x * nz, x * ny - y * nx
        rows[3, j], rows[4, j], rows[5, j] = nx, ny, nz
        rows[6 + used, j], weights[j] = (depth - z) * nz, by_pixel[pixel, 4]
        cells[j] = np.uint32(HALF * down + HALF) * np.uint32(COLUMNS // 2) + np.uint32(HALF * right + HALF)
    for k in range(used):
        for j in range(len(cells)):
            rows[6 + k, j] = -by_cell[k, cells[j]]
    return rows, weights


@kernel
def _move(pose: Floats, motion: Floats) -> None:
    # Cayley's formula turns the small angles into an exact rotation.
    a, b, c = motion[0] / 2, motion[1] / 2, motion[2] / 2
    gain = 2 / (1 + a * a + b * b + c * c)
    for k in range(4):
        x, y, z = pose[0, k], pose[1, k], pose[2, k]
        u, v, w = b * z - c * y, c * x - a * z, a * y - b * x
        pose[0, k] += gain * (u + b * w - c * v)
        pose[1, k] += gain * (v + c * u - a * w)
        pose[2, k] += gain * (w + a * v - b * u)
    for j in range(3):
        pose[j, 3] += motion[3 + j]


@kernel
def refine(points: Floats, pose: Floats, table: Floats, modes: Floats, steps: Floats) -> tuple[float, float]:
    """Improve `pose` in place. Returns the weight of the points that fit, and their share of those over the face."""
    solution, damping = np.zeros(6 + len(modes)), np.empty(6 + len(modes))
    damping[:3], damping[3:6] = 20.0, 0.05  # for the few points of a bad start
    fitting = present = np.float32(0)
    for scale, used in steps:
        rows, weights = _linearise(points, pose, table, modes, int(used))
        misfit = misfits(rows, solution)
        fitting = present = np.float32(0)
        for i in range(len(weights)):
            fitting += weights[i] / (np.float32(1) + (misfit[i] / np.float32(FIT_MM)) ** 2) ** 2
            present += weights[i]
        damping[6:] = STIFFNESS * present + 1
        step = robust_step(rows, weights, misfit, scale, damping)
        _move(pose, step)
        for k in range(6, len(step)):
            solution[k] = step[k]
    return float(fitting), float(fitting / (present + 1e-9))


@kernel
def _within(cloud: Floats, centre: Floats, radius: float) -> Floats:
    kept, count = np.empty_like(cloud), np.uint64(0)
    cx, cy, cz = centre[0], centre[1], centre[2]
    for i in range(len(cloud)):
        x, y, z = cloud[i, 0], cloud[i, 1], cloud[i, 2]
        kept[count, 0], kept[count, 1], kept[count, 2] = x, y, z
        count += np.uint64((x - cx) ** 2 + (y - cy) ** 2 + (z - cz) ** 2 < radius**2)
    return kept[:count]


@kernel
def _cross(a: Any, b: Any) -> tuple[float, float, float]:
    """NumPy's takes seconds to compile."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def _rolled(place: Floats, forward: Floats, anchor: Floats) -> Floats:
    """The poses that have `place` at `anchor` and `forward` along z, in even steps of roll."""
    x, y, z = _cross(forward, np.eye(3)[np.argmin(np.abs(forward))])
    length = np.sqrt(x * x + y * y + z * z)
    across = x / length, y / length, z / length
    upward, poses = _cross(forward, across), np.empty((ROLLS, 3, 4))
    for roll in range(ROLLS):
        pose, cos, sin = poses[roll], np.cos(2 * np.pi * roll / ROLLS), np.sin(2 * np.pi * roll / ROLLS)
        for k in range(3):
            pose[0, k], pose[1, k] = cos * across[k] + sin * upward[k], cos * upward[k] - sin * across[k]
            pose[2, k] = forward[k]
        for j in range(3):
            pose[j, 3] = anchor[j] - _dot(pose[j], place)
    return poses


@kernel
def _dot(a: Floats, b: Floats) -> float:
    """Of the first three numbers."""
    return float(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])


@kernel
def pose_from(
    cloud: Floats, place: Floats, forward: Floats, anchor: Floats, table: Floats, modes: Floats
) -> tuple[Floats, float, float]:
    """The best pose that starts with `place` at the face's `anchor` and `forward` along z, with `refine`'s measures."""
    wide = _within(cloud, place, 95.0)
    close = _within(wide, place, 62.0)
    close = close[:: len(close) // 120 + 1].copy()
    poses, fits = _rolled(place, forward, anchor), np.empty(ROLLS)
    for roll in range(ROLLS):
        fitting, share = refine(close, poses[roll], table, modes, GLANCE)
        fits[roll] = fitting * share
    best, best_fitting, best_share = poses[0], 0.0, 0.0
    for _ in range(3):
        roll = int(np.argmax(fits))
        for other in range(ROLLS):  # a pose turned much like this one would end up in the same place
            if _dot(poses[other, 1], poses[roll, 1]) > 0.7:
                fits[other] = -1
        fitting, share = refine(wide, poses[roll], table, modes, SETTLE)
        if fitting * share > best_fitting * best_share:
            best, best_fitting, best_share = poses[roll], fitting, share
        if fitting > PLAIN_FITTING and share > PLAIN_SHARE:
            break
    return best, best_fitting, best_share
