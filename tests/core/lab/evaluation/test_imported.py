"""Scores from elsewhere, in every form, through the protocols. No scan exists here."""

import csv
import json

import numpy as np
import pytest
from typer.testing import CliRunner

import nasion
from nasion import InputError, Scores
from nasion.app.cli.main import build
from nasion.core.lab.evaluation.tables import headlines

PROBES, GALLERY = ["a/2.ply", "a/3.ply", "b/2.ply", "c/2.ply", "x/1.ply"], ["a/1.ply", "b/1.ply", "c/1.ply"]
MATRIX = np.array([[9.5, 1, 2], [3, 6, 0], [1, 8, 2], [0, 1.25, 7], [5, 2, 1]])
PAIRS = [(probe, sample, MATRIX[i, j]) for i, probe in enumerate(PROBES) for j, sample in enumerate(GALLERY)]
HEADER = ("probe", "reference", "score")


def write(path, rows, **dialect):
    with path.open("w", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


@pytest.fixture
def manifest(tmp_path):
    rows = [(path, path[0], role) for role, paths in (("gallery", GALLERY), ("probe", PROBES)) for path in paths]
    return write(tmp_path / "manifest.csv", [("path", "subject", "role"), *rows])


def counts(evaluation):
    at = evaluation.methods[0].measures.at_thresholds
    return [(rate.errors, rate.trials) if rate else None for rate in (at.fmr, at.fnmr, at.fpir, at.fnir)]


AT_4 = [(2, 11), (1, 4), (1, 1), (1, 4)]
EVERY = np.block([[np.full((3, 3), 99), MATRIX.T + 50], [MATRIX, np.full((5, 5), 99)]])
FORMS = {
    "pairs": [HEADER, *PAIRS],
    "repeated": [HEADER, *PAIRS, *PAIRS[:4]],
    "turned round": [HEADER, *((sample, probe, score) for probe, sample, score in PAIRS)],
    "by subject": [("Score", "Gallery", "Query"), *((score, sample[0], probe) for probe, sample, score in PAIRS)],
    "windows": [HEADER, *((probe[:-4].replace("/", "\\"), sample, score) for probe, sample, score in PAIRS)],
    "decimal commas": [HEADER, *((probe, sample, f"{score:.3f}".replace(".", ",")) for probe, sample, score in PAIRS)],
    "matrix": [("Run 4",), (), ("", *GALLERY), *((probe, *row) for probe, row in zip(PROBES, MATRIX, strict=True))],
    "more subjects": [("", *"abcd"), *((probe, *row, 99) for probe, row in zip(PROBES, MATRIX, strict=True))],
    "transposed": [("", *PROBES), *((sample, *row) for sample, row in zip(GALLERY, MATRIX.T, strict=True))],
    "square": [
        ("probe", *GALLERY, *PROBES),
        *((name, *row) for name, row in zip(GALLERY + PROBES, EVERY, strict=True)),
    ],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_sheet_gives_the_same_counts(manifest, tmp_path, form):
    path = write(tmp_path / "scores.csv", FORMS[form], delimiter=";" if form == "decimal commas" else ",")
    assert counts(nasion.evaluate(manifest, Scores(path), threshold=4)) == AT_4


def test_arrays_and_distances_give_them_too(manifest, tmp_path):
    np.save(tmp_path / "every.npy", EVERY)
    np.savez(tmp_path / "named.npz", scores=MATRIX, probe_paths=PROBES, reference_subjects=list("abc"))
    for scores in Scores(MATRIX), Scores(MATRIX[::-1], PROBES[::-1], "abc"), *map(Scores, tmp_path.glob("*.np?")):
        assert counts(nasion.evaluate(manifest, scores, threshold=4)) == AT_4
    headed = write(tmp_path / "far.csv", [("probe", "reference", "distance"), *((a, b, 10 - s) for a, b, s in PAIRS)])
    for scores in Scores(headed), Scores(np.where(MATRIX == 0, np.inf, 10 - MATRIX), distances=True):
        assert counts(nasion.evaluate(manifest, scores, threshold=6)) == AT_4
    assert "mixed up" in nasion.evaluate(manifest, Scores(-MATRIX)).warnings[-1]


def test_a_threshold_chosen_on_the_reported_trials_is_called_so(manifest):
    result = nasion.evaluate(manifest, Scores(MATRIX), max_fmr=0.1)
    assert result.methods[0].measures.at_thresholds.source == "these_trials"
    assert counts(result)[:2] == [(1, 11), (1, 4)]
    assert "chosen on the very trials" in result.warnings[0]
    assert {claim.verdicts["scores"] for claim in result.claims} == {"not_tested"}
    assert not nasion.evaluate(manifest, Scores(MATRIX), threshold=4).warnings


def test_what_is_missing_is_counted(manifest, tmp_path):
    pairs = [(a, b, {("a/3.ply", "a/1.ply"): "NaN"}.get((a, b), s)) for a, b, s in PAIRS if a != "x/1.ply"]
    path = write(tmp_path / "scores.csv", [HEADER, *pairs, ("z/1.ply", "a/1.ply", 3)])
    result = nasion.evaluate(manifest, Scores(path), threshold=4)
    (method,) = result.methods
    assert counts(result) == [(1, 8), (0, 3), (0, 3), (0, 3)]
    assert (method.fta.errors, method.measures.rank1.value, method.measures.rank1_with_failures) == (1, 1, 3 / 4)
    for warning, part in zip(
        result.warnings, ["'z/1.ply'", "1 of its 13", "x/1.ply", "1 of 4 genuine and 0 of 8"], strict=True
    ):
        assert part in warning


def test_a_list_of_pairs_that_names_its_subjects_needs_no_manifest_and_no_square_of_memory(tmp_path):
    people = 20_000  # a matrix of them would take 3 GB
    rows = [(f"{n}b", f"{m}a", float(n == m), n, m) for n in range(people) for m in (n, (n + 1) % people)]
    path = write(
        tmp_path / "pairs.csv", [(*HEADER, "probe_subject", "reference_subject"), *rows, ("0a", "0a", 9, 0, 0)]
    )
    words = ["evaluate", "--scores", str(path), "--threshold", "0.5", "--json", "--report", str(tmp_path / "r.html")]
    (method,) = json.loads(CliRunner().invoke(build(), words, catch_exceptions=False).stdout)["methods"]
    measures = method["measures"]
    assert (measures["genuine_pairs"], measures["impostor_pairs"], measures["rank1"]) == (people, people, None)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([HEADER, *PAIRS, ("a/2.ply", "a/1.ply", 1)], "two different scores for .*a/2.ply against .*a/1.ply"),
        ([HEADER, ("a/2.ply", "a/1.ply", "high")], "line 2: the score is 'high'"),
        ([HEADER, ("a/2.ply", "a/1.ply", "#DIV/0!")], "line 2: .*spreadsheet's error"),
        ([HEADER, ("a/2.ply", "a/1.ply", "1,234"), ("a/2.ply", "b/1.ply", "12")], "1,234, whose comma may group"),
        ([HEADER, ("a/2.ply", "a/1.ply", "1.234"), ("a/2.ply", "b/1.ply", "0,5")], "both 1.234 and 0,5"),
        ([HEADER, ("a/2.ply", "a/1.ply", 0, 5)], "line 2: more cells"),
        ([HEADER, ("2.ply", "a/1.ply", 1)], "'2.ply', which could be"),
        ([HEADER, ("q.ply", "r.ply", 1)], "such as 'q.ply', are not in the manifest"),
        ([HEADER, *(pair for pair in PAIRS if pair[0][0] == pair[1][0])], "4 genuine and 0 impostor"),
        ([HEADER], "holds no scores"),
        ([("probe", "reference", "result"), *PAIRS], "needs the columns probe, reference and score"),
        (MATRIX, "has no header"),
        ([("", *GALLERY), ("a/2.ply", 1, 2)], "line 2: it has 2 scores for 3 references"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_its_cause(manifest, tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        nasion.evaluate(manifest, Scores(write(tmp_path / "scores.csv", rows)))


def test_accents_may_be_composed_or_not_but_a_name_may_not_mean_two_people(tmp_path):
    rows = [("path", "subject"), ("\xe9/1.ply", "\xe9"), ("\xe9/3.ply", "\xe9"), ("2.ply", "b")]
    result = nasion.evaluate(write(tmp_path / "m.csv", rows), Scores([[1, 0]], ["e\u0301/3"], ["e\u0301", "b"]))
    assert counts(result)[:2] == [(0, 1), (0, 1)]
    crossed = write(tmp_path / "m.csv", [("path", "subject"), ("1.ply", 2), ("2.ply", 1), ("3.ply", 1)])
    with pytest.raises(InputError, match="could be subjects or scans"):
        nasion.evaluate(crossed, Scores([[1, 0]], ["3"], ["1", "2"]))


def test_other_refusals(manifest, tmp_path):
    (tmp_path / "bad.npz").write_bytes(b"PK\x03\x04 cut short")
    for data, scores, message in (
        (manifest, Scores(MATRIX.T), r"shape \(3, 5\).* 5 are probes and 3"),
        (manifest, Scores(tmp_path / "bad.npz"), "neither an NPY matrix"),
        (manifest, Scores(tmp_path / "gone.npy"), "cannot be read"),
        (None, Scores(MATRIX, PROBES, GALLERY), "whose each scan is"),
    ):
        with pytest.raises(InputError, match=message):
            nasion.evaluate(data, scores)


def test_groups_are_counted_at_the_threshold_and_a_tiny_one_is_not_named_the_worst(tmp_path):
    kinds = np.array(["Large"] * 30 + ["alike"] * 12 + ["tiny"] * 2)
    rows = [(f"{n}-{role}", n, role, kind, n % 2, n) for role in ("gallery", "probe") for n, kind in enumerate(kinds)]
    manifest = write(tmp_path / "m.csv", [("path", "subject", "role", "Kind", "odd", "badge"), *rows])
    scores = np.eye(44) + np.outer(kinds == "alike", kinds == "alike") * (1 - np.eye(44))
    scores[[0, 1, 2, 43], [0, 1, 2, 43]], scores[3] = 0, np.nan
    result = nasion.evaluate(manifest, Scores(scores), threshold=0.5)
    by_kind, by_odd = result.methods[0].breakdowns  # there are too many badges
    found = {
        name: [(rate.errors, rate.trials) for rate in (of.fmr, of.fmr_within, of.fnmr, of.fta)]
        for name, of in by_kind.groups.items()
    }
    assert found == {
        "alike": [(132, 12 * 43), (132, 132), (0, 12), (0, 24)],
        "large": [(0, 29 * 43), (0, 29 * 29), (3, 29), (1, 60)],
        "tiny": [(0, 2 * 43), (0, 2), (1, 2), (0, 4)],
    }
    assert by_kind.worst == {"fmr": "alike", "fmr_within": "alike", "fnmr": "large", "fta": "large"}
    assert by_odd.column == "odd"
    assert "FMR within 100% (94.6–100; 12 people) where kind is alike" in headlines(result)[1]

    scores[42, 42] = 0  # now even its lower bound is the worst
    by_kind, crossed, by_badge = nasion.evaluate(
        manifest, Scores(scores), threshold=0.5, by=["kind", "kind+odd", "badge"]
    )["scores"].breakdowns
    assert by_kind.worst["fnmr"] == "tiny"
    assert (crossed.groups["alike + 1"].people, len(by_badge.groups), by_badge.worst) == (6, 44, {})
