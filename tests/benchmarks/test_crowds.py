import numpy as np

from benchmarks.crowds.__main__ import COLUMNS, cells
from benchmarks.crowds.people import drawn
from benchmarks.crowds.rates import rates_of
from nasion.core.matching.site_learning import MOST_SUBJECTS
from tests.core.matching.drawn import FUSION, MODEL


def test_each_pair_counts_once_and_planted_errors_are_found():
    crowd = drawn(FUSION, MOST_SUBJECTS + 600)
    crowd.enrolled.templates[-1] = crowd.enrolled.templates[MOST_SUBJECTS + 1]  # twins, who have no probes
    crowd.probes.templates[-1, :128] *= -1  # unlike their own enrolment
    rates = rates_of(MODEL, crowd)
    assert rates.pairs == sum(range(600)) + sum(range(0, 600, 4))
    assert rates.false_matches[-1] == 1
    assert len(rates.mates) == 150
    assert np.argmin(rates.mates) == 149
    assert rates.needed == [None] * 3  # too few pairs to tell
    assert 0 < rates.fmr < 0.001
    assert len(list(cells(rates))) == len(COLUMNS[2:])
