import numpy as np
import pytest
from scipy.stats import norm

from nasion.core.lab.evaluation.decisions import Level, OperatingPoint, decide, rates_at
from nasion.core.lab.evaluation.measures import measure
from nasion.core.lab.evaluation.trial import Trial


def measured(trial, pairwise=True, thresholds=(0.5, 0.5)):
    verify, identify = (Level(value=value, rule="given") for value in thresholds)
    point = OperatingPoint(source="given", verify=verify, identify=identify)
    at_thresholds = rates_at(point, decide(trial, point, pairwise))
    return measure(trial, np.random.default_rng(0), pairwise=pairwise, at_thresholds=at_thresholds)


def test_a_matrix_small_enough_to_work_out():
    scores = np.array([[9, 1], [4, 6], [2, 5], [3, 3], [7, 0], [1, 2.0]])
    groups = ["neutral", "smile", "neutral", "smile", "neutral", "neutral"]
    trial = Trial(scores, ["a", "a", "b", "b", "x", "y"], ["a", "b"], groups, ["smile", "frown"])
    result = measured(trial, thresholds=(4, 6))
    assert trial.searches.ranks.tolist() == [1, 2, 1, 2]  # the tie counts against the mate
    assert (result.probes, result.stranger_probes, result.genuine_pairs, result.impostor_pairs) == (4, 2, 4, 8)
    assert (result.rank1.value, result.rank1_with_failures) == (0.5, pytest.approx(2 / 6))
    at = result.at_thresholds
    assert (at.fmr.value, at.fnmr.value, at.fpir.value, at.fnir.value) == (2 / 8, 1 / 4, 1 / 2, 3 / 4)
    assert result.fnir_at_fpir_1e2.value == 3 / 4
    assert not result.fnir_at_fpir_1e2.resolved
    assert not result.verified_at_fmr_1e3.resolved
    assert {name: (group.probes, group.rank1_with_failures) for name, group in result.groups.items()} == {
        "frown": (1, 0),
        "neutral": (2, 1),
        "smile": (3, 0),
    }


def test_ranks_are_of_subjects_where_each_sample_is_a_reference():
    trial = Trial(np.array([[8, 1, 7, 5.0]]), ["a"], ["b", "a", "b", "a"], [""])
    assert trial.searches.ranks.tolist() == [2]
    assert (len(trial.pairs.genuine), len(trial.pairs.impostor)) == (2, 2)


def test_probes_stand_in_for_strangers_only_where_the_gallery_does_not_shape_the_scores():
    trial = Trial(np.eye(3), list("abc"), list("abc"), [""] * 3)
    assert measured(trial).fpir_at_eer.value == 0
    assert measured(trial, pairwise=False).fpir_at_eer is None


def test_no_errors_among_few_people_is_not_certainty():
    result = measured(Trial(np.eye(10), list("abcdefghij"), list("abcdefghij"), [""] * 10))
    assert (result.rank1.value, result.rank1.low) == (1, pytest.approx(0.6915, abs=1e-3))  # Clopper and Pearson


def trial_with_goats(rng, people=60, probes=8):
    """Most of a genuine score's spread, and half of an impostor's, belongs to the people and not to the scans."""
    subjects = np.repeat(np.arange(people), probes)
    lambs = rng.normal(0, 0.5, people)
    scores = lambs[subjects, None] + lambs + rng.normal(0, 0.5**0.5, (len(subjects), people))
    genuine = 2.5 + rng.normal(0, 0.9, people)[subjects] + rng.normal(0, 0.19**0.5, len(subjects))
    scores[np.arange(len(subjects)), subjects] = genuine
    return Trial(scores, subjects.astype(str).tolist(), np.arange(people).astype(str).tolist(), [""] * len(subjects))


def test_intervals_cover_the_truth_although_scans_of_one_person_are_alike():
    rng, at = np.random.default_rng(0), 1.5
    results = [measured(trial_with_goats(rng), thresholds=(at, at)) for _ in range(30)]
    for estimates, truth in (
        ([result.eer for result in results], norm.sf(1.25)),
        ([result.at_thresholds.fmr for result in results], norm.sf(1.5)),
        ([result.at_thresholds.fnmr for result in results], norm.sf(1)),
    ):
        assert np.mean([estimate.low <= truth <= estimate.high for estimate in estimates]) >= 0.85
        width = np.mean([estimate.high - estimate.low for estimate in estimates])
        assert width < 1.5 * 3.92 * np.std([estimate.value for estimate in estimates])
