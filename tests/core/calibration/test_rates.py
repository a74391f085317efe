import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_curve, top_k_accuracy_score

from nasion.core.calibration import rates
from nasion.core.lab.evaluation.measures import measure
from nasion.core.lab.evaluation.trial import Trial

# Few distinct values, so that ties abound.
tied_scores = st.lists(st.integers(-8, 8), min_size=1, max_size=60).map(lambda values: np.float32(values) / 3)


def independent_curve(impostor, genuine):
    labels = [0] * len(impostor) + [1] * len(genuine)
    return roc_curve(labels, np.concatenate([impostor, genuine]), drop_intermediate=False)


@given(tied_scores, tied_scores)
def test_rates_agree_with_scikit_learn_at_every_threshold(impostor, genuine):
    for fmr, verified, threshold in zip(*independent_curve(impostor, genuine), strict=True):
        assert rates.fmr(impostor, threshold) == pytest.approx(fmr)
        assert rates.fnmr(genuine, threshold) == pytest.approx(1 - verified)
    for threshold, fmr, fnmr in zip(*rates.det_curve(impostor, genuine), strict=True):
        assert (fmr, fnmr) == pytest.approx((rates.fmr(impostor, threshold), rates.fnmr(genuine, threshold)))


@given(tied_scores, tied_scores, st.sampled_from([0, 1e-4, 0.1, 0.25, 0.5]))
def test_a_target_fmr_means_at_most_and_wastes_nothing(impostor, genuine, target):
    fmr, verified, _ = independent_curve(impostor, genuine)
    threshold = rates.threshold_at_fmr(impostor, target)
    assert rates.fmr(impostor, threshold) <= target
    assert 1 - rates.fnmr(genuine, threshold) == pytest.approx(verified[fmr <= target].max())


@pytest.mark.parametrize("separation", [0, 1, 3, 5])
def test_eer_agrees_with_scikit_learn(separation):
    rng = np.random.default_rng(separation)
    impostor, genuine = rng.normal(size=20_000), rng.normal(separation, size=2000)
    fmr, verified, _ = independent_curve(impostor, genuine)
    closest = np.argmin(np.abs(fmr - (1 - verified)))
    eer, threshold = rates.equal_error(impostor, genuine)
    assert eer == pytest.approx((fmr[closest] + 1 - verified[closest]) / 2, abs=1e-4)
    assert eer == pytest.approx((rates.fmr(impostor, threshold) + rates.fnmr(genuine, threshold)) / 2)


def test_the_eer_threshold_lies_midway_across_a_gap():
    assert rates.equal_error(np.array([0.0, 1]), np.array([3.0, 9])) == (0, 2)


def test_scores_that_are_all_the_same_let_nobody_in():
    eer, threshold = rates.equal_error(np.ones(5, np.float32), np.ones(3, np.float32))
    assert (eer, rates.fmr(np.ones(5, np.float32), threshold)) == (0.5, 0)


def test_cmc_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.integers(20, size=300)
    scores = rng.normal(size=(300, 20)) + 1.5 * np.eye(20)[truth]
    trial = Trial(scores, [str(subject) for subject in truth], [str(subject) for subject in range(20)], [""] * 300)
    expected = [top_k_accuracy_score(truth, scores, k=rank) for rank in range(1, 20)]
    assert measure(trial, rng, pairwise=True).cmc == pytest.approx([*expected, 1])
