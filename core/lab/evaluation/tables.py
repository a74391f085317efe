"""An evaluation as sentences and tables of plain text, for the terminal and the report alike."""

from collections import Counter
from collections.abc import Iterator

from nasion.core.lab.evaluation import audit_tables
from nasion.core.lab.evaluation.landmarking import WITHIN_MM
from nasion.core.lab.evaluation.measures import Group
from nasion.core.lab.evaluation.results import Evaluation
from nasion.core.lab.evaluation.table import NONE, Table, percent, ranged

MEASURE_NAMES = {"rank1": "Rank-1", "eer": "EER", "verified_at_fmr_1e3": "Verified at 0.1% FMR"}


def headlines(evaluation: Evaluation) -> list[str]:
    first = evaluation.methods[0].measures
    sizes = (
        f"{evaluation.scans} scans: {first.subjects} enrolled subjects, {first.probes} probes of them and "
        f"{first.stranger_probes} of strangers. Protocol: {evaluation.protocol}. "
        "Rates are in percent, above their 95% intervals and (errors/trials)."
    )
    return [sizes, *filter(None, map(audit_tables.worst_groups, evaluation.methods))]


def tables(evaluation: Evaluation) -> list[Table]:
    return [table for table in _every_table(evaluation) if table.rows and len(table.header) > 1]


def _every_table(evaluation: Evaluation) -> Iterator[Table]:
    measured = [(method.name, method.measures) for method in evaluation.methods]
    yield audit_tables.at_thresholds(evaluation)
    yield Table(
        "Accuracy",
        ["Method", "Rank-1", "EER", "Verified at 0.1% FMR", "Verified at 0.01% FMR", "FTA"],
        [
            [name, *map(ranged, (of.rank1, of.eer, of.verified_at_fmr_1e3, of.verified_at_fmr_1e4, method.fta))]
            for method, (name, of) in zip(evaluation.methods, measured, strict=True)
        ],
        "Rates leave out the scans that could not be acquired (FTA). * Too few impostors to show this rate.",
    )
    yield Table(
        "Strangers",
        ["Method", "FNIR at 1% FPIR", "FPIR at the EER threshold", "Strangers' FMR at the EER threshold"],
        [
            [name, ranged(of.fnir_at_fpir_1e2), ranged(of.fpir_at_eer), percent(of.stranger_fmr_at_eer)]
            for name, of in measured
            if of.fnir_at_fpir_1e2
        ],
        ""
        if measured[0][1].stranger_probes
        else "There are no strangers, so each probe stands in for one with its own subject left out. See --strangers.",
    )
    yield audit_tables.paired(evaluation)
    yield audit_tables.people_needed(evaluation)
    yield from audit_tables.by_group(evaluation)
    groups = sorted({group for _, of in measured for group in of.groups})
    yield Table(
        "Rank-1 by group",
        ["Method", *groups],
        [[name, *(percent(_rank1(of.groups.get(group))) for group in groups)] for name, of in measured],
    )
    counts = range(1, max(len(method.samples_per_subject) for method in evaluation.methods) + 1)
    yield Table(
        "Rank-1 by samples per subject",
        ["Method", *map(str, counts if len(counts) > 1 else ())],
        [
            [method.name, *(percent(point.rank1.value) for point in method.samples_per_subject)]
            for method in evaluation.methods
            if method.samples_per_subject
        ],
    )
    yield Table(
        "Beside the published figures",
        ["Method", "Measure", "Here", "Published"],
        [
            [method.name, _measure_name(figure.measure), percent(figure.ours), f"{100 * figure.published:g}"]
            for method in evaluation.methods
            for figure in method.published
        ],
        "Failures count as misses, except by samples. The papers' own set-ups are paper-patches-ga, paper-curves-ga, "
        "and paper-thd with thd.texture=true.",
    )
    yield Table(
        "Failures to acquire",
        ["Method", "Cause", "Scans"],
        [
            [method.name, code, str(count)]
            for method in evaluation.methods
            for code, count in Counter(failure.code for failure in method.failures).most_common()
        ]
        if len({len(method.failures) for method in evaluation.methods}) > 1
        else [
            ["all", code, str(count)]
            for code, count in Counter(failure.code for failure in evaluation.methods[0].failures).most_common()
        ],
        "The JSON names each scan.",
    )
    yield Table(
        "Landmark consistency (mm)",
        ["Landmark", "Mean ± deviation", "Published"],
        [
            [name, f"{of.mean_mm:.2f} ± {of.deviation_mm:.2f}", str(of.published_mm or NONE)]
            for name, of in evaluation.landmark_consistency.items()
        ],
        "Distance from the mean over a subject's scans, with the tip at the origin.",
    )
    yield Table(
        "Landmark precision",
        ["Landmark", "Mean (mm)", *(f"< {limit} mm" for limit in WITHIN_MM), "Published < 10 mm"],
        [
            [name, f"{of.mean_mm:.2f}", *map(percent, [*of.within_mm.values(), of.published_within_10_mm])]
            for name, of in evaluation.landmark_precision.items()
        ],
    )


def _rank1(group: Group | None) -> float | None:
    return group.rank1.value if group and group.rank1 else None


def _measure_name(measure: str) -> str:
    kind, _, which = measure.partition(":")
    return MEASURE_NAMES.get(measure) or f"Rank-1, {which}{' samples' if kind == 'samples' else ''}"
