from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nasion.core.calibration.evidence import EVIDENCE_SUBJECTS
from nasion.core.matching import search
from nasion.core.matching.index import site_subjects
from nasion.core.matching.recogniser import SKETCH_LENGTH
from nasion.core.matching.search import SearchMatrix
from nasion.core.matching.short_list import ShortList
from nasion.core.matching.site_learning import MOST_SUBJECTS

LENGTH = 48


class Dot:
    def score(self, probes, references):
        return probes.astype(np.float64) @ references.astype(np.float64).T


class SketchedDot(Dot):
    """Its sketch sees only two thirds of a template, so it ranks roughly."""

    def __init__(self):
        self.scored = 0

    def score(self, probes, references):
        self.scored += len(references)
        return super().score(probes, references)

    def sketch(self, templates):
        part = templates[:, :32].astype(np.float32)
        return np.rint(127 * part / np.linalg.norm(part, axis=1, keepdims=True)).astype(np.int8)

    query = sketch

    def draw(self, people, samples, rng):
        return (rng.normal(size=(people, 1, LENGTH)) + 0.3 * rng.normal(size=(people, samples, LENGTH))).astype("f2")


def plain_search(rows, probe, count, closed=()):
    scores = {key: float(Dot().score(probe[None], template[None])[0, 0]) for key, template in rows.items()}
    hits = sorted(((key, score, key not in closed) for key, score in scores.items()), key=lambda hit: (-hit[1], hit[0]))
    kept = [hit for hit in hits if hit[2]][:count] + [hit for hit in hits if not hit[2]][:1]
    return [hit for hit in hits if hit in kept]


@pytest.fixture
def crowd(monkeypatch):
    monkeypatch.setattr(search, "MAX_BLOCK_ROWS", 1000)
    recogniser = SketchedDot()
    people = recogniser.draw(6500, 2, np.random.default_rng(0))
    matrix = SearchMatrix(recogniser)
    matrix.put(range(len(people)), people[:, 0])
    return recogniser, matrix, people


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 12)), max_size=50), st.integers(1, 15))
def test_any_history_of_changes_searches_as_a_plain_loop_does(changes, count):
    rng = np.random.default_rng(len(changes))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "MAX_BLOCK_ROWS", 3)
        matrix, rows = SearchMatrix(Dot()), {}
        for add, key in changes:
            if add:
                rows[key] = rng.integers(-2, 3, 4).astype(np.float16)  # few values, so that scores tie
                matrix.put([key], rows[key][None], (0, 9 if key % 3 else 1))
            else:
                rows.pop(key, None)
                matrix.remove(key)
            matrix.sample(4)
        fresh = SearchMatrix(Dot())
        for key in sorted(rows):
            fresh.put([key], rows[key][None])
    probe = rng.integers(-2, 3, 4).astype(np.float16)
    assert len(matrix) == len(rows)
    assert matrix.search(probe, count) == plain_search(rows, probe, count)
    assert matrix.search(probe, count, at=1) == plain_search(rows, probe, count, closed=range(0, 13, 3))
    assert len(matrix.sample(4)) == min(4, len(rows))
    assert matrix.sample(4).tolist() == fresh.sample(4).tolist()


def test_a_short_list_finds_the_exact_best_with_exact_scores(crowd):
    recogniser, matrix, people = crowd
    for person in range(0, len(people), 250):
        scores = Dot().score(people[person, 1][None], people[:, 0])[0]
        recogniser.scored = 0
        hits = matrix.search(people[person, 1], 5)
        assert recogniser.scored == search.SHORT_LIST
        assert hits[0].key == scores.argmax()
        assert [hit.score for hit in hits] == pytest.approx([scores[hit.key] for hit in hits])


def test_closed_and_removed_rows_do_not_crowd_out_open_ones(crowd):
    _, matrix, people = crowd
    probe = people[7, 1]
    matrix.put(range(10_000, 11_000), np.tile(probe, (1000, 1)), (0, 100))
    assert matrix.search(probe, 1, at=99.9)[0].key >= 10_000
    assert matrix.search(probe, 1)[0].key >= 10_000
    for at in (100, -1):
        closed, best_open = matrix.search(probe, 1, at)
        assert (closed.key >= 10_000, closed.is_open, best_open.key, best_open.is_open) == (True, False, 7, True)
    matrix.remove(7)
    hits = matrix.search(probe, 1000, at=100)[1:]
    assert len(hits) == 1000
    assert not any(hit.key == 7 or hit.key >= 10_000 for hit in hits)


@pytest.mark.parametrize("closed", [range(6400, 6401), range(0, 6500, 2), range(6500)])
def test_a_closed_mate_is_found_however_many_rows_are_closed(crowd, closed):
    _, matrix, people = crowd
    matrix.put(closed, people[closed, 0], (0, 0))
    hits = matrix.search(people[6400, 1], 3, at=5)
    assert (hits[0].key, hits[0].is_open) == (6400, False)
    assert [hit.is_open for hit in hits[1:]] == [True] * min(3, len(people) - len(closed))


@given(st.integers(0, 2**32), st.integers(1, 40), st.sampled_from([None, 0.0, 1.0]))
def test_a_short_list_holds_the_rows_that_sorting_would(seed, length, at):
    rng = np.random.default_rng(seed)
    sketches, query = rng.integers(-127, 128, (60, SKETCH_LENGTH), np.int8), rng.integers(-127, 128, 96, np.int8)
    keys, periods = rng.integers(-1, 4, 60), rng.integers(-1, 3, (60, 2)).astype(float)
    nearest = ShortList(query, length, at)
    for start in (0, 30):
        nearest.consider(start, *(part[start : start + 30] for part in (sketches, keys, periods)))
    order = [row for row in np.argsort(sketches[:, :96].astype(int) @ query, kind="stable")[::-1] if keys[row] != -1]
    best_open = [row for row in order if at is None or periods[row, 0] <= at < periods[row, 1]][:length]
    as_near = order[: order.index(best_open[-1])] if len(best_open) == length else order
    assert sorted(nearest.rows()) == sorted(best_open + [row for row in as_near if row not in best_open][:length])


def test_the_sample_outlasts_most_changes_in_a_large_gallery(crowd):
    _, matrix, people = crowd
    renewed = 0
    for key in range(7000, 7200):
        before = matrix.sample(65)
        matrix.put([key], people[0, :1])
        renewed += matrix.sample(65) is not before
    assert 1 <= renewed <= 4


def test_a_large_gallery_takes_no_evidence_from_those_whom_its_site_flatters():
    names = [f"subject-{number}" for number in range(MOST_SUBJECTS + EVIDENCE_SUBJECTS)]
    matrix = SearchMatrix(Dot())
    matrix.put(range(len(names)), np.arange(len(names), dtype=np.float16)[:, None], names=names)
    assert sorted([*matrix.sample(EVIDENCE_SUBJECTS)[:, 0], *site_subjects(names)]) == list(range(len(names)))


def test_a_score_never_goes_to_the_row_that_took_its_place(crowd):
    _, matrix, people = crowd
    probe = people[3, 1]

    def churn():
        for key in range(10_000, 10_600):  # even keys are the probe's twin, odd keys its opposite
            matrix.put([key], (-probe if key % 2 else probe)[None])
            matrix.remove(key)

    with ThreadPoolExecutor(1) as threads:
        churning, best = threads.submit(churn), {matrix.search(probe, 1)[0].key}
        while not churning.done():
            best.add(matrix.search(probe, 1)[0].key)
        churning.result()
    assert all(key == 3 or (key >= 10_000 and key % 2 == 0) for key in best)
