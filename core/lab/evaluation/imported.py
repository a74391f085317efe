"""Lays imported scores over a protocol's trials. What is missing or left over is counted, and never passed over."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

import numpy as np

from nasion.core.base.arrays import Floats, Integers
from nasion.core.base.errors import InputError
from nasion.core.calibration.comparisons import numbered
from nasion.core.lab.evaluation.faces import Failure
from nasion.core.lab.evaluation.score_files import ScoreList
from nasion.core.lab.evaluation.split import Split
from nasion.core.lab.evaluation.trial import Trial
from nasion.core.sheets.manifest import Entry

NO_SCORE = Failure("no_score", "No trial of this scan has a score.")
ABSENT = -1


def entries_of(lists: Sequence[ScoreList]) -> list[Entry]:
    """In place of a manifest, from score files that name the subjects."""
    entries: dict[tuple[str, str], Entry] = {}
    for scores in lists:
        sides = (
            ("gallery", scores.references, scores.reference_subjects),
            ("probe", scores.probes, scores.probe_subjects),
        )
        for role, names, subjects in sides:
            if not names or len(subjects) != len(names) or not all(subjects):
                raise InputError(
                    f"{scores.name} does not say whose each scan is. Give a manifest too, or a list of pairs with "
                    "the columns probe_subject and reference_subject."
                )
            for name, subject in zip(names, subjects, strict=True):
                if entries.setdefault((role, name), Entry(_path(name), subject, role)).subject != subject:
                    raise InputError(f"{scores.name} gives {name} to two subjects.")
    return list(entries.values())


def with_names(scores: ScoreList, entries: Sequence[Entry]) -> ScoreList:
    """A bare matrix follows the manifest's order: every scan by every scan, or its probes by its gallery."""
    if scores.probes:
        return scores
    every, probes, gallery = (
        [str(entry.path) for entry in entries if role in ("", entry.role)] for role in ("", "probe", "gallery")
    )
    shape = int(scores.rows[-1]) + 1, int(scores.columns[-1]) + 1
    for rows, columns in (every, every), (probes, gallery):
        if shape == (len(rows), len(columns)):
            return replace(scores, probes=rows, references=columns)
    raise InputError(
        f"{scores.name} names no scans and has the shape {shape}. The manifest has {len(every)} scans, of which "
        f"{len(probes)} are probes and {len(gallery)} in the gallery."
    )


def laid_over(scores: ScoreList, meant: Split, every_entry: Sequence[Entry]) -> tuple[Split, Trial, list[str]]:
    """With warnings. A subject's best sample counts, and a scan with no score at all is a failure to acquire."""
    probes, samples, values, by_subject = _trials(scores, meant, every_entry)
    warnings = []
    if unused := len(scores.values) - len(values):
        warnings.append(f"{unused:,} of its {len(scores.values):,} scores are repeats or outside the protocol.")
    known = ~np.isnan(values)
    probes, samples, values = probes[known], samples[known], values[known]

    scored, reference_of = np.zeros(len(meant.entries), bool), np.full(len(meant.entries), ABSENT)
    scored[probes] = scored[samples] = True
    for key, scans in meant.meant_references.items():
        reference_of[scans] = key
        if by_subject:
            scored[scans] = scored[key]
    split = replace(meant, failures=dict.fromkeys(np.flatnonzero(~scored).tolist(), NO_SCORE))
    split.require_comparable(
        f" That is by the scores of {scores.name}, which names {scores.probes[0]!r} and {scores.references[0]!r}."
    )

    place = np.full(len(meant.entries), ABSENT)
    for scans in split.probes, list(split.references):
        place[scans] = range(len(scans))
    rows, columns = place[probes], place[reference_of[samples]]
    cells, best = _best_of_each(rows[rows != ABSENT] * len(place) + columns[rows != ABSENT], values[rows != ABSENT])
    rows, columns = np.divmod(cells, len(place))
    trial = split.trial(_finite(best), (rows.astype(np.int32), columns.astype(np.int32)))
    return split, trial, warnings + _gaps(scores.name, split, trial)


def _trials(scores: ScoreList, meant: Split, every_entry: Sequence[Entry]) -> tuple[Integers, Integers, Floats, bool]:
    """The probe, gallery scan and similarity of each of the protocol's pairs, and whether references are subjects."""
    names, entries = Names(scores.name, meant.entries, every_entry), meant.entries
    values = -scores.values if scores.distances else scores.values
    by_subject = set(scores.references) <= {entry.subject for entry in every_entry}
    if by_subject:
        first = {entries[key].subject: key for key in meant.meant_references}
        if len(first) < len(meant.meant_references):
            raise InputError(f"This protocol needs a score for each gallery scan, but {scores.name} names subjects.")
        of_columns = np.array([first.get(subject, ABSENT) for subject in scores.references])
        readings = [(names.places(scores.probes, "probe")[scores.rows], of_columns[scores.columns])]
    else:
        sides = (scores.probes, scores.rows), (scores.references, scores.columns)
        readings = [
            (names.places(one, "probe")[rows], names.places(other, "gallery")[columns])
            for (one, rows), (other, columns) in (sides, sides[::-1])
        ]
    keys, found, left = np.empty(0, np.int64), np.empty(0, values.dtype), np.ones(len(values), bool)
    for probes, samples in readings:
        used = left & (probes != ABSENT) & (samples != ABSENT) & (names.files[probes] != names.files[samples])
        more, theirs = _once(scores.name, entries, probes[used] * len(entries) + samples[used], values[used])
        # A pair that is listed the other way round counts only where it does not count already.
        new = ~np.isin(more, keys)
        keys, found, left = np.append(keys, more[new]), np.append(found, theirs[new]), left & ~used
    return *np.divmod(keys, len(entries)), found, by_subject


def _once(name: str, entries: Sequence[Entry], keys: Integers, values: Floats) -> tuple[Integers, Floats]:
    distinct, first, place = np.unique(keys, return_index=True, return_inverse=True)
    earlier = values[first][place]
    if len(differing := np.flatnonzero((values != earlier) & ~(np.isnan(values) & np.isnan(earlier)))):
        probe, sample = (entries[scan].path for scan in divmod(int(keys[differing[0]]), len(entries)))
        raise InputError(f"{name} gives two different scores for {probe} against {sample}. Keep one.")
    return distinct, values[first]


def _best_of_each(keys: Integers, values: Floats) -> tuple[Integers, Floats]:
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=ABSENT))
    return keys[order][starts], np.maximum.reduceat(values[order], starts)


def _finite(values: Floats) -> Floats:
    """An infinite score keeps its rank, just beyond all the others."""
    finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    margin = np.ptp(finite) / 100 or 1
    return np.clip(values, finite.min() - margin, finite.max() + margin)


def _gaps(name: str, split: Split, trial: Trial) -> list[str]:
    genuine, impostor = len(trial.pairs.genuine), len(trial.pairs.impostor)
    if not genuine or not impostor:
        raise InputError(f"{name} has {genuine} genuine and {impostor} impostor scores. It needs some of each.")
    probes, references = trial.people
    all_genuine = int(np.bincount(references, minlength=probes.max() + 1)[probes].sum())
    all_impostor, gaps = len(probes) * len(references) - all_genuine, []
    if split.failures:
        example = split.entries[min(split.failures)].path
        gaps.append(
            f"{len(split.failures):,} scans, such as {example}, have no score and count as failures to acquire."
        )
    if (genuine, impostor) != (all_genuine, all_impostor):
        searched = "Only probes with every score are identified" if trial.searches else "Identification is not measured"
        gaps.append(
            f"{all_genuine - genuine:,} of {all_genuine:,} genuine and {all_impostor - impostor:,} of {all_impostor:,} "
            f"impostor pairs have no score, and are left out of FNMR and FMR. {searched}."
        )
    return gaps


class Names:
    """Finds a scan by its path, or by as much of the end of it as is unique, with or without the extension."""

    def __init__(self, source: str, entries: Sequence[Entry], every_entry: Sequence[Entry]) -> None:
        self._source = source
        paths = [os.path.abspath(entry.path) for entry in entries]
        self.files = numbered(paths)  # one file may be both a probe and a reference
        self._places = {(entry.role, paths[place]): place for place, entry in enumerate(entries)}
        self._whole = {os.path.abspath(entry.path) for entry in every_entry}
        self._by_ending: dict[str, set[str]] = defaultdict(set)
        for path in self._whole:
            for ending in _endings(PurePath(path)):
                self._by_ending[ending].add(path)

    def places(self, names: Sequence[str], role: str) -> Integers:
        return np.array([self._places.get((role, self._file(name)), ABSENT) for name in names])

    def _file(self, name: str) -> str:
        if (whole := os.path.abspath(path := _path(name))) in self._whole:
            return whole
        ending = "/".join(part for part in path.parts if part != "..")
        if len(found := self._by_ending.get(ending, set())) > 1:
            raise InputError(f"{self._source} names {name!r}, which could be {' or '.join(sorted(found)[:2])}.")
        return next(iter(found), "")


def _path(name: str) -> Path:
    """A burst goes by its first frame."""
    return Path(name.partition("|")[0].strip().replace("\\", "/"))


def _endings(path: PurePath) -> Iterator[str]:
    for start in range(1, len(path.parts)):
        ending = "/".join(path.parts[start:])
        yield from (ending, ending.removesuffix(path.suffix))
