"""The intervals and the paired comparison, against textbook values and in seeded simulations."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, norm

from nasion.core.lab.evaluation.claims import claims
from nasion.core.lab.evaluation.counting import Clusters
from nasion.core.lab.evaluation.decisions import OperatingPoint, decide, rates_at
from nasion.core.lab.evaluation.paired import contrasts
from nasion.core.lab.evaluation.trial import Trial

PEOPLE, PROBES = 30, 4
OWNERS = np.repeat(np.arange(PEOPLE), PROBES)


def attempts_of(scores, threshold=1.5):
    trial = Trial(scores, OWNERS.astype(str).tolist(), np.arange(PEOPLE).astype(str).tolist(), [""] * len(OWNERS))
    return decide(trial, OperatingPoint.given(threshold), pairwise=True)


def noise(rng):
    """Standard normal. Half of an impostor score's variance, and most of a genuine one's, belongs to the people."""
    lambs = rng.normal(0, 0.5, PEOPLE)
    scores = lambs[OWNERS, None] + lambs + rng.normal(0, 0.5**0.5, (len(OWNERS), PEOPLE))
    scores[np.arange(len(OWNERS)), OWNERS] = rng.normal(0, 0.9, PEOPLE)[OWNERS] + rng.normal(0, 0.19**0.5, len(OWNERS))
    return scores


def two_methods(rng, *gaps):
    """Each with so many deviations between genuine and impostor scores. They find the same people hard, in part."""
    shared = noise(rng)
    return [(shared + noise(rng)) / 2**0.5 + gap * (OWNERS[:, None] == np.arange(PEOPLE)) for gap in gaps]


@pytest.mark.parametrize("errors", [0, 1, 7, 200])
def test_with_one_trial_each_it_is_clopper_and_pearsons_interval(errors):
    counted, exact = Clusters(np.arange(200)).rate(np.arange(200) < errors), binomtest(errors, 200).proportion_ci()
    assert (counted.low, counted.high) == pytest.approx((exact.low, exact.high), rel=0.02)


def test_more_scans_of_the_same_people_show_no_more():
    once, often = (Clusters(np.repeat(np.arange(40), n)).rate(np.repeat(np.arange(40) < 4, n)) for n in (1, 50))
    assert (often.low, often.high) == pytest.approx((once.low, once.high), rel=0.1)
    assert Clusters(np.repeat(np.arange(40), 50)).rate(np.arange(2000) < 1).high == pytest.approx(0.088, abs=1e-3)
    alone = Clusters(np.zeros(500, int)).rate(np.arange(500) < 250)
    assert (alone.low, alone.high) == (0, 1)


def test_with_one_trial_each_the_verdict_is_that_of_mcnemars_exact_test_but_at_its_very_border():
    trials = np.arange(1000)
    both, people = trials >= 900, Clusters(trials)
    for only_one, only_other in combinations(range(25, -1, -1), 2):
        difference = people.difference(both | (trials < only_one), both | ((trials - 100) % 1000 < only_other))
        chance = binomtest(only_one, only_one + only_other).pvalue
        assert (difference.low > 0) == (chance < 0.05) or 0.04 < chance < 0.07


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(6, 9), st.booleans(), st.booleans()), min_size=1))
def test_intervals_hold_their_value_and_turn_round_with_the_methods(trials):
    first, second, one, other = map(np.array, zip(*trials, strict=True))
    for clusters in Clusters(first), Clusters(first, second):
        rate, there, back = clusters.rate(one), clusters.difference(one, other), clusters.difference(other, one)
        assert 0 <= rate.low <= rate.value <= rate.high <= 1
        assert there.value == pytest.approx(one.mean() - other.mean())
        assert (there.low, there.high) == pytest.approx((-back.high, -back.low))


def test_no_errors_on_either_side_shows_nothing_and_says_how_little():
    perfect = attempts_of(3.0 * (OWNERS[:, None] == np.arange(PEOPLE)))
    found = contrasts(perfect, perfect, np.random.default_rng(0))
    assert {each.verdict for each in found.values()} == {"not_shown"}
    for rate in "eer", "fnmr":  # by the 30 people, and not by their 120 scans
        assert (found[rate].low, found[rate].high) == pytest.approx((-0.1157, 0.1157), abs=1e-4)


def test_rates_and_differences_are_covered_and_equal_methods_seldom_differ():
    rng, runs = np.random.default_rng(0), 200
    people = {rate: Clusters(*each.people) for rate, each in attempts_of(noise(rng)).items()}
    covered, false_alarms = np.zeros((2, 2)), np.zeros(2)
    for _ in range(runs):
        one, same, other = two_methods(rng, 2.5, 2.5, 2.5)
        one, same, stricter = attempts_of(one), attempts_of(same), attempts_of(other, 2)
        truths = {"fmr": norm.sf([1.5, 2]), "fnmr": norm.sf([1, 0.5])}
        for row, (rate, (truth, truth_if_stricter)) in enumerate(truths.items()):
            counted = people[rate].rate(one[rate].wrong)
            apart, alike = (people[rate].difference(one[rate].wrong, each[rate].wrong) for each in (stricter, same))
            covered[row] += counted.low <= truth <= counted.high, apart.low <= truth - truth_if_stricter <= apart.high
            false_alarms[row] += not alike.low <= 0 <= alike.high
    assert (covered / runs >= 0.91).all()
    assert (false_alarms / runs <= 0.07).all()


def test_equal_error_rates_differ_when_they_should():
    rng = np.random.default_rng(0)

    def verdicts(runs, *gaps):
        return [contrasts(*map(attempts_of, two_methods(rng, *gaps)), rng)["eer"].verdict for _ in range(runs)]

    assert verdicts(40, 2.5, 2.5).count("not_shown") >= 36
    assert verdicts(10, 3, 1.5).count("better") >= 9


def test_the_rules_of_3_and_30():
    scores = 3.0 * (OWNERS[:, None] == np.arange(PEOPLE))
    measured = {
        name: rates_at(OperatingPoint.given(threshold), attempts_of(scores, threshold))
        for name, threshold in (("sound", 1), ("lax", -1))
    }
    fmr, fpir, _ = claims(measured | {"circular": None}, 0.01, None)
    # 25 people make 300 couples. The 435 couples here have no error, but the 30 searchers are too few.
    assert (fmr.rule_of_3.trials, fmr.rule_of_3.people, fmr.rule_of_30.people) == (300, 25, 78)
    assert (fpir.limit, fpir.rule_of_3.people, fpir.rule_of_30.people) == (0.01, 300, 3000)
    assert fmr.verdicts == {"sound": "shown", "lax": "refuted", "circular": "not_tested"}
    assert fpir.verdicts["sound"] == "open"
