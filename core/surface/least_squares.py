"""Robust linear least squares for a few unknowns. `rows` has a row for each unknown, and last the values to fit."""

import numpy as np

from nasion.core.base.arrays import Floats, kernel


@kernel
def misfits(rows: Floats, solution: Floats) -> Floats:
    """What is left of the last row, after the others in the amounts of `solution`."""
    left: Floats = rows[-1].copy()
    for k in range(len(rows) - 1):
        amount = np.float32(solution[k])
        for i in range(len(left) if amount else 0):
            left[i] -= amount * rows[k, i]
    return left


@kernel
def robust_step(rows: Floats, weights: Floats, misfit: Floats, scale: float, damping: Floats) -> Floats:
    """The amounts of the other rows that best give the last, by least squares with Geman-McClure's weights."""
    robust, per_scale = np.empty_like(misfit), np.float32(1 / scale)
    for i in range(len(misfit)):
        robust[i] = weights[i] / (np.float32(1) + (misfit[i] * per_scale) ** 2) ** 2
    system = _normal_equations(rows, robust)
    for j in range(len(rows) - 1):
        system[j, j] += damping[j]
    return _solved(system)


@kernel
def _normal_equations(rows: Floats, weights: Floats) -> Floats:
    """The upper triangle of `weights * rows @ rows.T`, in tiles of two by four: the time goes into reading rows."""
    system, last = np.empty((len(rows), len(rows))), len(rows) - 1
    for j in range(0, last, 2):
        for a in range(j, last + 1, 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            pa = pb = pc = pd = qa = qb = qc = qd = np.float32(0)
            for i in range(len(weights)):
                p, q = weights[i] * rows[j, i], weights[i] * rows[j + 1, i]
                pa, pb, pc, pd = pa + p * rows[a, i], pb + p * rows[b, i], pc + p * rows[c, i], pd + p * rows[d, i]
                qa, qb, qc, qd = qa + q * rows[a, i], qb + q * rows[b, i], qc + q * rows[c, i], qd + q * rows[d, i]
            system[j, a], system[j, b], system[j, c], system[j, d] = pa, pb, pc, pd
            system[j + 1, a], system[j + 1, b], system[j + 1, c], system[j + 1, d] = qa, qb, qc, qd
    return system


@kernel
def _solved(system: Floats) -> Floats:
    """By Gaussian elimination, from the upper triangle of a symmetric system whose last column is its right side."""
    unknowns = len(system) - 1
    for j in range(unknowns):
        for i in range(j + 1, unknowns):
            factor = system[j, i] / system[j, j]
            for k in range(np.uint64(i), np.uint64(unknowns + 1)):
                system[i, k] -= factor * system[j, k]
    solution = np.empty(unknowns)
    for j in range(unknowns - 1, -1, -1):
        rest = system[j, unknowns]
        for k in range(j + 1, unknowns):
            rest -= system[j, k] * solution[k]
        solution[j] = rest / system[j, j]
    return solution
