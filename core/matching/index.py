"""A gallery in memory, for the service and for evaluation alike."""

import threading
from collections.abc import Sequence

import numpy as np

from nasion.core.calibration.evidence import EVIDENCE_SUBJECTS, Evidence
from nasion.core.matching.recogniser import Recogniser, Templates
from nasion.core.matching.scoring import evidence_among
from nasion.core.matching.search import Hit, SearchMatrix, lots_of
from nasion.core.matching.site_learning import MOST_SUBJECTS


class Index:
    """A search matrix, and the impostor evidence among its rows."""

    def __init__(self, recogniser: Recogniser, matrix: SearchMatrix | None = None) -> None:
        self.matrix = SearchMatrix(recogniser) if matrix is None else matrix
        self._recogniser = recogniser
        self._lock = threading.Lock()
        self._sample: Templates | None = None
        self._evidence: Evidence | None = None

    def scored_by(self, recogniser: Recogniser) -> "Index":
        """The same rows, shared, for the same model at another site."""
        return Index(recogniser, self.matrix)

    def search(self, probe: Templates, count: int, at: float | None = None) -> list[Hit]:
        return self.matrix.search(probe, count, at, self._recogniser)

    def evidence(self) -> Evidence | None:
        with self._lock:
            if (sample := self.matrix.sample(EVIDENCE_SUBJECTS)) is not self._sample:
                self._evidence, self._sample = evidence_among(self._recogniser, sample), sample
            return self._evidence


def site_subjects(names: Sequence[str]) -> list[int]:
    """Which of a gallery's subjects its site is learned from, in order: drawn by lot.

    A site lowers their scores against each other, so a gallery that has other subjects takes its evidence from those.
    """
    return [int(each) for each in np.argsort(lots_of(names))[:MOST_SUBJECTS]]
