"""The templates of one gallery in memory, searched for the best scores.

Rows lie in blocks that never move or grow, so adding or removing one costs the same in any gallery. A large gallery
is narrowed to a short list by its sketches; every score that is returned is the recogniser's own.
"""

import hashlib
import threading
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nasion.core.base.arrays import Integers, Mask
from nasion.core.matching.recogniser import SKETCH_LENGTH, Recogniser, Searchable, Templates
from nasion.core.matching.short_list import EMPTY, ShortList, warm_up

EXACT_UP_TO = 512
SHORT_LIST = 256
SHORT_LIST_PER_RESULT = 4
BLOCK_BYTES = 16 << 20
MAX_BLOCK_ROWS = 1 << 15


class Hit(NamedTuple):
    key: int
    score: float
    is_open: bool


@dataclass(frozen=True)
class Block:
    keys: NDArray[np.int64]
    lots: NDArray[np.uint64]  # the lowest are in the sample
    periods: NDArray[np.float64]  # (rows, 2): from when, and until when, a row is open
    templates: Templates
    sketches: NDArray[np.int8]


class SearchMatrix:
    """Templates under keys that are whole numbers from 0. Safe to search and change from several threads."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self._sketch = recogniser.sketch if isinstance(recogniser, Searchable) else None
        self._lock = threading.Lock()
        self._blocks: list[Block] = []
        self._block_rows = 1
        self._row_of: dict[int, int] = {}
        self._free: list[int] = []
        self._rows = 0  # in use or free
        self._sample: tuple[int, Templates] | None = None
        self._last_lot_in_sample = np.inf

    def __len__(self) -> int:
        return len(self._row_of)

    def put(
        self,
        keys: Sequence[int],
        templates: Templates,
        periods: ArrayLike = (-np.inf, np.inf),
        names: Sequence[str] = (),
    ) -> None:
        """Add or replace (N, D) templates. `names`, or else the keys, decide which of them are in the sample."""
        sketches = self._sketch(templates) if self._sketch else np.empty((len(keys), 0), np.int8)
        spans = np.broadcast_to(np.asarray(periods, np.float64), (len(keys), 2))
        # Inverted, so that the sample is drawn from the other end than the subjects that a site is learned from.
        labels, lots = np.asarray(keys, np.int64), ~lots_of(names or [str(key) for key in keys])
        with self._lock:
            rows = np.array([self._row_for(key) for key in keys], np.int64)
            while len(self._blocks) * self._block_rows < self._rows:
                self._add_block(templates.shape[1])
            for block, inside, chosen in self._by_block(rows):
                self._review_sample(block.lots[inside][block.keys[inside] != EMPTY])
                block.keys[inside], block.lots[inside] = labels[chosen], lots[chosen]
                block.periods[inside] = spans[chosen]
                block.templates[inside] = templates[chosen]
                block.sketches[inside, : sketches.shape[1]] = sketches[chosen]
            self._review_sample(lots)
        if self._sketch and len(self) > EXACT_UP_TO:
            warm_up()  # only now, so that no small gallery pays for the compiled code in memory

    def remove(self, key: int) -> None:
        with self._lock:
            if (row := self._row_of.pop(key, None)) is None:
                return
            block, inside = self._blocks[row // self._block_rows], row % self._block_rows
            block.keys[inside], block.templates[inside], block.sketches[inside] = EMPTY, 0, 0
            self._free.append(row)
            self._review_sample(block.lots[[inside]])

    def search(self, probe: Templates, count: int, at: float | None = None, by: Recogniser | None = None) -> list[Hit]:
        """The best `count` rows that are open at `at`, and the best closed one. Without `at`, all rows are open.

        They come best first, and ties go to the lower key. A large gallery gives a closed row only if it is near.
        `by` is the matrix's recogniser at some site, which changes scores but not the rows or their sketches.
        """
        recogniser, scored = by or self._recogniser, []
        for rows in self._candidates(recogniser, probe, max(SHORT_LIST, SHORT_LIST_PER_RESULT * count), at):
            with self._lock:
                keys, periods, templates = self._copy(rows)
            if len(keys):
                scored.append((keys, periods, recogniser.score(probe[None], templates)[0]))
        if not scored:
            return []
        keys, periods, scores = map(np.concatenate, zip(*scored, strict=True))
        are_open = np.full(len(keys), True) if at is None else (periods[:, 0] <= at) & (at < periods[:, 1])
        order = np.lexsort((keys, -scores))
        in_order = are_open[order]
        best = order[np.where(in_order, np.cumsum(in_order) <= count, np.cumsum(~in_order) == 1)]
        return list(map(Hit, keys[best].tolist(), scores[best].tolist(), are_open[best].tolist()))

    def sample(self, count: int) -> Templates:
        """At most `count` templates, drawn by lot.

        The choice and its order depend on the names alone. The very same array is returned until one of its rows
        changes, which among N rows happens at `count` in N changes.
        """
        with self._lock:
            if self._sample is None or self._sample[0] != count:
                keys = np.concatenate([np.empty(0, np.int64), *(block.keys for block in self._blocks)])[: self._rows]
                rows = np.flatnonzero(keys != EMPTY)
                drawn = np.concatenate([np.empty(0, np.uint64), *(block.lots for block in self._blocks)])[rows]
                first = np.argpartition(drawn, count)[:count] if len(rows) > count else np.arange(len(rows))
                self._last_lot_in_sample = drawn[first].max() if len(first) == count else np.inf
                places = (divmod(row, self._block_rows) for row in rows[first[np.argsort(drawn[first])]])
                self._sample = count, np.array([self._blocks[n].templates[row] for n, row in places], np.float16)
            return self._sample[1]

    def _candidates(self, recogniser: Recogniser, probe: Templates, wanted: int, at: float | None) -> list[Integers]:
        """Batches of rows to score. It reads without the lock: a changing row is listed in vain, or not yet."""
        if len(self) <= max(EXACT_UP_TO, wanted) or not isinstance(recogniser, Searchable):
            return np.split(np.arange(self._rows), range(self._block_rows, self._rows, self._block_rows))
        nearest = ShortList(recogniser.query(probe[None])[0], wanted, at)
        for number, block in enumerate(self._blocks):
            start = number * self._block_rows
            nearest.consider(start, block.sketches[: self._rows - start], block.keys, block.periods)
        return [nearest.rows()]

    def _copy(self, rows: Integers) -> tuple[NDArray[np.int64], NDArray[np.float64], Templates]:
        """The keys, periods and templates of those that are in use."""
        parts = [(block.keys[own], block.periods[own], block.templates[own]) for block, own, _ in self._by_block(rows)]
        if not parts:
            return np.empty(0, np.int64), np.empty((0, 2)), np.empty((0, 0), np.float16)
        keys, periods, templates = map(np.concatenate, zip(*parts, strict=True))
        used = keys != EMPTY
        return keys[used], periods[used], templates[used]

    def _by_block(self, rows: Integers) -> list[tuple[Block, Integers, Mask]]:
        """Each block that holds some of `rows`, their places in it, and which of `rows` they are."""
        numbers, inside = np.divmod(rows, self._block_rows)
        choices = {number: numbers == number for number in set(numbers.tolist())}
        return [(self._blocks[number], inside[chosen], chosen) for number, chosen in choices.items()]

    def _row_for(self, key: int) -> int:
        if key not in self._row_of:
            if self._free:
                self._row_of[key] = self._free.pop()
            else:
                self._row_of[key] = self._rows
                self._rows += 1
        return self._row_of[key]

    def _add_block(self, length: int) -> None:
        # Zeroed pages cost no memory until they are written.
        rows = self._block_rows = min(MAX_BLOCK_ROWS, max(1, BLOCK_BYTES // (2 * length)))
        self._blocks.append(
            Block(
                keys=np.full(rows, EMPTY, np.int64),
                lots=np.zeros(rows, np.uint64),
                periods=np.zeros((rows, 2)),
                templates=np.zeros((rows, length), np.float16),
                sketches=np.zeros((rows, SKETCH_LENGTH), np.int8),
            )
        )

    def _review_sample(self, changed_lots: NDArray[np.uint64]) -> None:
        if (changed_lots <= self._last_lot_in_sample).any():
            self._sample = None


def lots_of(names: Sequence[str]) -> NDArray[np.uint64]:
    """A hash of each name, so that every replica and `nasion evaluate` draw the same subjects."""
    spelt_alike = (unicodedata.normalize("NFC", name).encode() for name in names)
    return np.frombuffer(b"".join(hashlib.blake2b(name, digest_size=8).digest() for name in spelt_alike), "<u8")
