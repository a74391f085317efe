"""The rows of a large gallery whose sketches are nearest to a probe's, found in one pass over its memory."""

import numpy as np
from numpy.typing import NDArray

from nasion.core.base.arrays import Integers, kernel
from nasion.core.matching.recogniser import SKETCH_LENGTH

EMPTY = -1  # the key of a row that is not in use
OPEN, CLOSED = 0, 1
ROW_BITS = 32  # an entry is a dot product above its row's number, so that one comparison orders both
NO_ENTRY = np.iinfo(np.int64).min


class ShortList:
    """The `length` nearest rows that are open at `at`, and up to as many closed ones that are as near as those."""

    def __init__(self, query: NDArray[np.int8], length: int, at: float | None) -> None:
        self._query, self._at = np.zeros(SKETCH_LENGTH, np.int8), None if at is None else float(at)
        self._query[: len(query)] = query
        self._heaps = np.full((2, length), NO_ENTRY)

    def consider(
        self, first_row: int, sketches: NDArray[np.int8], keys: NDArray[np.int64], periods: NDArray[np.float64]
    ) -> None:
        _consider(self._heaps, self._query, self._at, first_row, sketches, keys, periods)

    def rows(self) -> Integers:
        entries = self._heaps[self._heaps >= max(self._heaps[OPEN, 0], NO_ENTRY + 1)]
        return np.asarray(entries & (1 << ROW_BITS) - 1)


def warm_up() -> None:
    for at in (None, 0.0):
        short_list = ShortList(np.zeros(0, np.int8), 1, at)
        short_list.consider(0, np.zeros((0, SKETCH_LENGTH), np.int8), np.zeros(0, np.int64), np.zeros((0, 2)))


@kernel
def _consider(
    heaps: NDArray[np.int64],
    query: NDArray[np.int8],
    at: float | None,
    first_row: int,
    sketches: NDArray[np.int8],
    keys: NDArray[np.int64],
    periods: NDArray[np.float64],
) -> None:
    """Few rows pass the farthest open one on the list, and only their keys and periods are read."""
    for row in range(len(sketches)):
        # With a constant length and 32-bit sums, this compiles to a few vector instructions.
        product = np.int32(0)
        for column in range(SKETCH_LENGTH):
            product = np.int32(product + np.int32(sketches[row, column]) * np.int32(query[column]))
        entry = (int(product) << ROW_BITS) + first_row + row
        if entry > heaps[OPEN, 0] and keys[row] != EMPTY:
            is_open = True if at is None else periods[row, 0] <= at < periods[row, 1]
            _push_pop(heaps[OPEN if is_open else CLOSED], entry)


@kernel
def _push_pop(heap: NDArray[np.int64], entry: int) -> None:
    """As `heapq.heappushpop` does, on an array: the entry joins a binary min-heap, and the least one leaves."""
    if entry <= heap[0]:
        return
    place = 0
    while place < len(heap) // 2:
        child = 2 * place + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= entry:
            break
        heap[place], place = heap[child], child
    heap[place] = entry
