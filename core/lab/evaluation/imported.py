"""Lays imported scores over a protocol's trials. What is missing or left over is counted, and never passed over."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nasion.core.base.arrays import Floats, Integers
from nasion.core.base.errors import InputError
from nasion.core.calibration.comparisons import numbered
from nasion.core.lab.evaluation.faces import Failure
from nasion.core.lab.evaluation.scan_names import Names, first_frame, spelt_alike, whole_path
from nasion.core.lab.evaluation.score_files import ScoreList
from nasion.core.lab.evaluation.split import Split
from nasion.core.lab.evaluation.trial import Trial
from nasion.core.sheets.manifest import Entry

NO_SCORE = Failure("no_score", "No trial of this scan has a score.")
ABSENT = -1
Reading = tuple[Integers, Integers]  # for each score, the places of its probe and its gallery scan among the entries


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
            for name, subject in zip(names, map(spelt_alike, subjects), strict=True):
                if entries.setdefault((role, name), Entry(Path(first_frame(name)), subject, role)).subject != subject:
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
    names, warnings = Names(scores.name, every_entry), []
    by_subject = names.are_subjects(scores.references)
    readings, unknown = _readings(scores, meant, names, by_subject)
    probes, samples, values = _trials(scores, meant.entries, readings)
    del readings
    if unknown:
        warnings.append(f"{len(unknown):,} of its names, such as {unknown[0]!r}, are not in the manifest.")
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
    split.require_comparable(f" That is by the scores of {scores.name}. {' '.join(warnings)}")

    place = np.full(len(meant.entries), ABSENT)
    for scans in split.probes, list(split.references):
        place[scans] = range(len(scans))
    rows, columns = place[probes], place[reference_of[samples]]
    cells, best = _best_of_each(rows[rows != ABSENT] * len(place) + columns[rows != ABSENT], values[rows != ABSENT])
    rows, columns = np.divmod(cells, len(place))
    trial = split.trial(_finite(best), (rows.astype(np.int32), columns.astype(np.int32)))
    return split, trial, warnings + _gaps(scores.name, split, trial)


def _readings(scores: ScoreList, meant: Split, names: Names, by_subject: bool) -> tuple[list[Reading], list[str]]:
    """The pairs as they are listed and, if they are of two scans, the other way round. Also the unknown names."""
    rows = list(map(names.scan, scores.probes))
    columns = list(map(names.subject if by_subject else names.scan, scores.references))
    paths = [whole_path(entry.path) for entry in meant.entries]
    probes, gallery = (
        {paths[scan]: scan for scan, entry in enumerate(meant.entries) if entry.role == role}
        for role in ("probe", "gallery")
    )
    if by_subject:
        gallery = {spelt_alike(meant.entries[key].subject): key for key in meant.meant_references}
        if len(gallery) < len(meant.meant_references):
            raise InputError(f"This protocol needs a score for each gallery scan, but {scores.name} names subjects.")
    files = numbered(paths)  # with no manifest, one file may be both a probe and a reference

    def reading(*sides: tuple[list[str], Integers]) -> Reading:
        probe, sample = (
            np.array([places.get(name, ABSENT) for name in found])[at]
            for places, (found, at) in zip((probes, gallery), sides, strict=True)
        )
        return np.where(files[probe] == files[sample], ABSENT, probe), sample

    sides = (rows, scores.rows), (columns, scores.columns)
    unknown = [
        name for name, found in zip([*scores.probes, *scores.references], rows + columns, strict=True) if not found
    ]
    return [reading(*sides)] if by_subject else [reading(*sides), reading(*sides[::-1])], unknown


def _trials(scores: ScoreList, entries: Sequence[Entry], readings: list[Reading]) -> tuple[Integers, Integers, Floats]:
    """The probe, gallery scan and similarity of each of the protocol's pairs. Its first reading counts."""
    values = -scores.values if scores.distances else scores.values
    keys, found, left = np.empty(0, np.int64), np.empty(0, values.dtype), np.ones(len(values), bool)
    for probes, samples in readings:
        used = left & (probes != ABSENT) & (samples != ABSENT)
        more, theirs = _once(scores.name, entries, probes[used] * len(entries) + samples[used], values[used])
        new = ~np.isin(more, keys)
        keys, found, left = np.append(keys, more[new]), np.append(found, theirs[new]), left & ~used
    return *np.divmod(keys, len(entries)), found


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
