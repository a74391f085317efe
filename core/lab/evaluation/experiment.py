"""One evaluation: find the faces once, then score and judge each method on the same trials."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nasion.core.base.errors import InputError
from nasion.core.lab.evaluation import landmarking
from nasion.core.lab.evaluation.breakdown import labels_by_column
from nasion.core.lab.evaluation.claims import claims
from nasion.core.lab.evaluation.export import export_method
from nasion.core.lab.evaluation.faces import Described, Descriptor, Failure, Loader
from nasion.core.lab.evaluation.imported import entries_of, with_names
from nasion.core.lab.evaluation.judging import Judge, Judged
from nasion.core.lab.evaluation.layouts import read_data_set, true_landmarks
from nasion.core.lab.evaluation.methods import Method, method_named, sections_used
from nasion.core.lab.evaluation.own import Matcher, Variant, own_method, varied
from nasion.core.lab.evaluation.paired import Paired, contrasts
from nasion.core.lab.evaluation.parameters import with_settings
from nasion.core.lab.evaluation.plan import Plan, name_of
from nasion.core.lab.evaluation.protocols import Protocol, protocol_named, some_people, with_strangers
from nasion.core.lab.evaluation.provenance import InputFile, hashes_of, provenance, sha256_of
from nasion.core.lab.evaluation.results import Evaluation
from nasion.core.lab.evaluation.score_files import Scores, read_scores
from nasion.core.lab.evaluation.scoring import Scoring, scored_elsewhere
from nasion.core.lab.evaluation.selecting import Selector
from nasion.core.lab.evaluation.split import Split
from nasion.core.landmarks.detect import find_landmarks
from nasion.core.matching.model import SHIPPED, SHIPPED_FOLDER
from nasion.core.sheets.manifest import Entry, manifest_in

SWEPT = "The best value of a sweep is chosen on these trials, which flatters it. Confirm it on other people."


def run(plan: Plan, loader: Loader, export: Path | None = None, command: str | None = None) -> Evaluation:
    protocol, loader = protocol_named(plan.protocol_name), replace(loader, quality_gate=plan.quality_gate)
    sections = sections_used(list(_known_names(plan)))
    parameters = with_settings(plan.settings, sections)
    imported = {each.label: read_scores(each) for each in plan.methods if isinstance(each, Scores)}
    every_entry = read_data_set(plan.data) if plan.data else entries_of(list(imported.values()))
    imported = {name: with_names(scores, every_entry) for name, scores in imported.items()}
    entries, for_selection = _taking_part(every_entry, protocol, plan)
    meant, labels = Split(entries, protocol.every_pair), labels_by_column(entries, plan.by)
    meant.require_comparable()
    if for_selection and "selection" not in sections:
        raise InputError(
            "People for the GA were given, but no method uses it. Add paper-patches-ga or paper-curves-ga."
        )

    selector = Selector(for_selection, parameters, loader, plan.seed)
    selector.require_other_people(entries)
    methods = {name_of(each): _method(each, selector) for each in plan.methods if not isinstance(each, Scores)}
    thresholds = plan.thresholds([name for name in plan.names if name in imported or not methods[name].model])
    landmarks = parameters.nasal.landmarks
    landmarker = Descriptor(partial(find_landmarks, parameters=landmarks), repr(landmarks))
    described, hashes = [], {}
    if methods:
        hashes = hashes_of([*entries, *for_selection], loader.workers)
        descriptors = [landmarker, *(method.descriptor for method in methods.values())]
        described = replace(loader, enrols=True).describe(entries, descriptors)
        selector.require_other_people(entries, [face for scan in described for face in scan.face_digests])

    def judged(name: str) -> Judged:
        if name in imported:
            return judge(name, None, scored_elsewhere(imported.pop(name), meant, every_entry, thresholds.get(name)))
        method = methods[name]
        scoring = Scoring(method, [scan.features[method.descriptor.key] for scan in described], plan, loader)
        scored = scoring.scored(meant, thresholds.get(name))
        if export:
            acquired = [scan for scan in range(len(entries)) if scan not in scored.split.failures]
            export_method(export, name, scored.split, scoring.rows(acquired), scored.trial)
        return judge(name, method, scored)

    judge = Judge(plan, labels, hashes, selector.source)
    results, comparisons = _side_by_side(map(judged, plan.names), plan.seed)
    found = [
        (entry, scan)
        for entry, scan in zip(entries, described, strict=False)
        if not isinstance(scan.features[landmarker.key], Failure)
    ]
    enrolled = {face for entry, scan in found if entry.role == "gallery" for face in scan.face_digests}
    repeated = sum(entry.role == "probe" and not enrolled.isdisjoint(scan.face_digests) for entry, scan in found)
    return Evaluation(
        data=str(plan.data or ", ".join(plan.names)),
        warnings=list(_warnings(plan, results, repeated)),
        protocol=plan.protocol_name,
        protocol_summary=protocol.summary,
        seed=plan.seed,
        scans=len(entries),
        quality_gate=plan.quality_gate,
        repeated_scans=repeated,
        parameters=parameters.by_name(sections),
        methods=[each.result for each in results],
        comparisons=comparisons,
        claims=claims({each.result.name: each.fair_test for each in results}, plan.max_fmr, plan.max_fpir),
        provenance=provenance(command, plan.options(), list(_input_files(plan)), hashes),
        **_of_landmarks(found, landmarker, protocol),
    )


def _taking_part(entries: Sequence[Entry], protocol: Protocol, plan: Plan) -> tuple[list[Entry], list[Entry]]:
    """Those to test, each with its role, and those for the GA."""
    entries, rng = protocol.apply(entries), np.random.default_rng(plan.seed)
    set_aside = some_people([entry for entry in entries if entry.role == "gallery"], plan.select_people, rng)
    for_selection = read_data_set(plan.select_on) if plan.select_on else []
    for_selection += [entry for entry in entries if entry.subject in set_aside]
    tested = with_strangers([entry for entry in entries if entry.subject not in set_aside], plan.strangers, rng)
    return tested, for_selection


def _known_names(plan: Plan) -> Iterator[str]:
    """The built-in methods and models that the plan uses in any way."""
    for choice in plan.methods:
        method = choice.method if isinstance(choice, Variant) else choice
        if isinstance(name := method.describe if isinstance(method, Matcher) else method, str):
            yield name


def _method(choice: str | Matcher | Variant, selector: Selector) -> Method:
    if isinstance(choice, str):
        return method_named(choice, selector.parameters, selector)
    if isinstance(choice, Matcher):
        return own_method(choice, partial(_method, selector=selector))
    if isinstance(choice.method, Matcher):
        method = _method(varied(choice.method, choice), selector)
    else:
        parameters = with_settings([choice.setting], sections_used([choice.method]), selector.parameters)
        method = _method(choice.method, replace(selector, parameters=parameters))
    return replace(method, name=name_of(choice))


def _side_by_side(judged: Iterator[Judged], seed: int) -> tuple[list[Judged], list[Paired]]:
    """Only the first method's trials are kept, so memory does not grow with the methods."""
    first, comparisons = next(judged), []
    results = [first]
    for each in judged:
        rates = contrasts(each.attempts, first.attempts, np.random.default_rng(seed))
        comparisons.append(Paired(method=each.result.name, baseline=first.result.name, rates=rates))
        results.append(replace(each, attempts={}))
    return results, comparisons


def _warnings(plan: Plan, results: Sequence[Judged], repeated: int) -> Iterator[str]:
    if repeated:
        yield f"{repeated} probes hold copies of gallery scans, which flatters every rate."
    if any(isinstance(choice, Variant) for choice in plan.methods):
        yield SWEPT
    concerned: Mapping[str, list[str]] = defaultdict(list)
    for each in results:
        for warning in each.warnings:
            concerned[warning].append(each.result.name)
    yield from (f"{', '.join(names)}: {warning}" for warning, names in concerned.items())


def _input_files(plan: Plan) -> Iterator[InputFile]:
    for data in filter(None, (plan.data, plan.select_on)):
        if (manifest := manifest_in(data)).is_file():
            yield InputFile(role="manifest", path=str(manifest), sha256=sha256_of(manifest))
    for name in dict.fromkeys(_known_names(plan)):
        if sha256 := sha256_of(SHIPPED_FOLDER / f"{name}.npz" if name in SHIPPED else Path(name)):
            yield InputFile(role="model", path=name, sha256=sha256)
    for choice in plan.methods:
        if isinstance(choice, Scores) and choice.path:
            yield InputFile(role="scores", path=str(choice.path), sha256=sha256_of(choice.path))


def _of_landmarks(
    found: Sequence[tuple[Entry, Described]], landmarker: Descriptor, protocol: Protocol
) -> dict[str, Any]:
    points = [np.asarray(scan.features[landmarker.key]) for _, scan in found]
    truths = [true_landmarks(entry.path, scan.to_scan) for entry, scan in found]
    data_set = protocol.layout.name if protocol.layout else ""
    return {
        "landmark_consistency": landmarking.consistency(points, [entry.subject for entry, _ in found], data_set),
        "landmark_precision": landmarking.precision(points, truths, data_set),
    }
