"""Whether what lies at a pose is a face.

A small model of face shapes must explain the surface, and do so better than any smooth sheet does. The second test
is what refuses a bent photograph, or the back of a head.
"""

import numpy as np

from nasion.core.base.arrays import Floats, Mask, kernel
from nasion.core.surface.face import COLUMNS, ROWS, TIP_COLUMN, TIP_ROW
from nasion.core.surface.least_squares import misfits, robust_step
from nasion.core.surface.placing import OFF_THE_GRID, placed
from nasion.core.surface.reference import ALIGNMENT_TABLE, SHAPE_MODES
from nasion.core.surface.regions import CORE

CELL_PX = 8
CELLS = int(CORE.reshape(ROWS // CELL_PX, CELL_PX, -1, CELL_PX).any(axis=(1, 3)).sum())
SCALES_MM = (np.inf, 5.0, 3.0, 2.0)
FIT_MM = 1.5
# Most faces reach about 0.5. Flat or half-hidden ones reach only 0.3, as other things can: evidence.py settles those.
CLEARLY_A_FACE = 0.36
PROBABLY_A_BROW = 0.26  # on the brow and eyes alone, where faces reach about 0.3 and other things rarely 0.2
SHEET_DEGREE = 4
SHEET_TERMS = (SHEET_DEGREE + 1) * (SHEET_DEGREE + 2) // 2
MOST_GAP_MM = 60.0


def cells_over(cloud: Floats, pose: Floats, region: Mask) -> Floats:
    """A column for each 8 mm cell of the region that is seen: gap to the mean face, x, y, z, facing, and the modes.

    They are those of the cell's point that is nearest to the mean face.
    """
    return _cells_over(cloud, pose, region, ALIGNMENT_TABLE, SHAPE_MODES)


@kernel
def _cells_over(cloud: Floats, pose: Floats, region: Mask, table: Floats, modes: Floats) -> Floats:
    xs, ys, zs, pixels = placed(cloud, pose, 0.0)
    gaps = np.full(ROWS * COLUMNS // CELL_PX**2, MOST_GAP_MM, np.float32)
    nearest = np.empty(len(gaps), np.int64)
    for i in range(len(cloud)):
        if pixels[i] != OFF_THE_GRID:
            row, column = _even_pixel(pixels[i])
            if region[row, column]:
                right, up = xs[i] + TIP_COLUMN - column, ys[i] - TIP_ROW + row
                depth = table[row, column, 0] + table[row, column, 1] * right + table[row, column, 2] * up
                gap = (zs[i] - depth) * table[row, column, 3]
                cell = row // CELL_PX * (COLUMNS // CELL_PX) + column // CELL_PX
                if abs(gap) < abs(gaps[cell]):
                    gaps[cell], nearest[cell] = gap, i
    seen = np.flatnonzero(gaps < MOST_GAP_MM)
    cells = np.empty((5 + len(modes), len(seen)), np.float32)
    for j in range(len(seen)):
        i = nearest[seen[j]]
        row, column = _even_pixel(pixels[i])
        cells[0, j], cells[1, j], cells[2, j], cells[3, j] = gaps[seen[j]], xs[i], ys[i], zs[i]
        cells[4, j] = table[row, column, 3]
        for k in range(len(modes)):
            cells[5 + k, j] = modes[k, row // 2, column // 2]
    return cells


@kernel
def _even_pixel(pixel: int) -> tuple[int, int]:
    """The nearest row and column of the modes' 2 mm grid."""
    return (pixel // COLUMNS + 1) // 2 * 2, (pixel % COLUMNS + 1) // 2 * 2


@kernel
def likeness(cells: Floats) -> float:
    """Of the columns of `cells_over`."""
    count = cells.shape[1]
    faces, sheets = np.empty((len(cells) - 4, count), np.float32), np.empty((SHEET_TERMS + 1, count), np.float32)
    for j in range(count):
        gap, x, y, z, facing = cells[0, j], cells[1, j], cells[2, j], cells[3, j], cells[4, j]
        for k in range(5, len(cells)):
            faces[k - 5, j] = cells[k, j]
        term = 0
        for across in range(SHEET_DEGREE + 1):
            for up in range(SHEET_DEGREE + 1 - across):
                sheets[term, j] = (x / 50) ** across * ((y - 20) / 50) ** up * facing
                term += 1
        faces[-1, j], sheets[-1, j] = gap, z * facing
    return _explained(faces, 1.5) - 0.7 * _explained(sheets, 1e-3)


@kernel
def _explained(rows: Floats, stiffness: float) -> float:
    """The share of a face's cells at which a robust mix of the other rows comes close to the last."""
    misfit, weights = rows[-1].copy(), np.ones(rows.shape[1], np.float32)
    for scale in SCALES_MM:
        misfit = misfits(rows, robust_step(rows, weights, misfit, scale, np.full(len(rows), stiffness)))
    return float((1 / (1 + (misfit / FIT_MM) ** 4)).sum()) / CELLS
