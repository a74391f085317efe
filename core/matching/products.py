"""Products with the encoder's large matrices. For one scan, their time goes into reading the matrix from memory."""

import numpy as np

from nasion.core.base.arrays import Floats, Integers, kernel


@kernel
def project(axes: Integers, features: Floats) -> Floats:
    """`axes @ features` for axes of integers. Memory delivers four distant rows at once faster than one by one."""
    components, quarter, last = np.empty(len(axes), np.float32), (len(axes) + 3) // 4, len(axes) - 1
    for a in range(quarter):
        b, c, d = min(a + quarter, last), min(a + 2 * quarter, last), min(a + 3 * quarter, last)
        sum_a = sum_b = sum_c = sum_d = np.float32(0)
        for j in range(len(features)):
            sum_a += np.float32(axes[a, j]) * features[j]
            sum_b += np.float32(axes[b, j]) * features[j]
            sum_c += np.float32(axes[c, j]) * features[j]
            sum_d += np.float32(axes[d, j]) * features[j]
        components[a], components[b], components[c], components[d] = sum_a, sum_b, sum_c, sum_d
    return components


class Quantised:
    """A matrix in 16 bits, for `rows @ matrix`. That is far finer than the float16 of a template."""

    __array_ufunc__ = None  # so that NumPy leaves the product to this class

    def __init__(self, matrix: Floats) -> None:
        self._length, self._steps = len(matrix), np.abs(matrix).max(0, initial=1e-30) / np.iinfo(np.int16).max
        self._axes = np.asarray(np.rint(matrix / self._steps).T, np.int16, order="C")

    def __len__(self) -> int:
        return self._length

    def __rmatmul__(self, rows: Floats) -> Floats:
        return np.array([project(self._axes, row) * self._steps for row in _checked(rows, self._length)])


class Skyline:
    """A sparse matrix in skyline storage, for `rows @ matrix`: each column from its first to its last nonzero."""

    __array_ufunc__ = None  # so that NumPy leaves the product to this class

    def __init__(self, matrix: Floats) -> None:
        nonzero = matrix != 0
        self._length = len(matrix)
        self._firsts, ends = nonzero.argmax(0), len(matrix) - nonzero[::-1].argmax(0)
        self._values = np.concatenate(
            [matrix[a:b, at] for at, (a, b) in enumerate(zip(self._firsts, ends, strict=True))]
        )
        self._starts = np.concatenate([[0], np.cumsum(ends - self._firsts)])

    def __len__(self) -> int:
        return self._length

    def __rmatmul__(self, rows: Floats) -> Floats:
        return _times_skyline(_checked(rows, self._length), self._values, self._starts, self._firsts)


def _checked(rows: Floats, length: int) -> Floats:
    if rows.shape[1] != length:
        raise ValueError("The rows and the matrix differ in length.")
    return np.ascontiguousarray(rows)


@kernel
def _times_skyline(rows: Floats, values: Floats, starts: Integers, firsts: Integers) -> Floats:
    product = np.empty((len(rows), len(firsts)), rows.dtype)
    for row in range(len(rows)):
        for column in range(len(firsts)):
            first, start, total = np.uint64(firsts[column]), np.uint64(starts[column]), np.float32(0)
            for i in range(np.uint64(starts[column + 1]) - start):
                total += rows[row, first + i] * values[start + i]
            product[row, column] = total
    return product
