"""What an auditor asks for: the operating point, the groups, the comparison, the claims and the set-up."""

import json
from collections.abc import Iterator

from nasion.core.base.printable import printable
from nasion.core.lab.evaluation.breakdown import LEAST_PEOPLE, RATES, Breakdown, GroupRates, badness, is_small
from nasion.core.lab.evaluation.claims import Size
from nasion.core.lab.evaluation.decisions import Level
from nasion.core.lab.evaluation.paired import Contrast
from nasion.core.lab.evaluation.results import Evaluation, MethodResult
from nasion.core.lab.evaluation.table import NONE, Table, interval, percent, ranged

NAMES = {"fmr_within": "FMR within"} | {name: name.upper() for name in ("eer", "fmr", "fnmr", "fpir", "fnir", "fta")}
SOURCES = {
    "gallery": "A model's thresholds are those of a new gallery with these limits and subjects.",
    "given": "A given threshold was fixed beforehand.",
    "these_trials": "† Chosen on these very trials.",
}


def worst_groups(method: MethodResult) -> str:
    """One sentence, across all columns. Empty if there are no groups."""
    parts = []
    for rate in RATES:
        if ranked := [breakdown for breakdown in method.breakdowns if rate in breakdown.worst]:
            worst = max(ranked, key=lambda breakdown: badness(breakdown.worst_rate(rate)))
            counted = worst.worst_rate(rate)
            parts.append(
                f"{NAMES[rate]} {percent(counted.value)}% ({interval(counted)}; "
                f"{counted.people} people) where {worst.column} is {worst.worst[rate]}"
            )
    people = [group.people for breakdown in method.breakdowns for group in breakdown.groups.values()]
    small = sum(count < LEAST_PEOPLE for count in people)
    caution = f" {small} of {len(people)} groups have under {LEAST_PEOPLE} people, and show little." if small else ""
    return f"Worst groups of {method.name}: {'; '.join(parts) or 'none stands out'}.{caution}" if people else ""


def at_thresholds(evaluation: Evaluation) -> Table:
    points = {method.name: at for method in evaluation.methods if (at := method.measures.at_thresholds)}
    limits = (f"{name} {evaluation.provenance.options[name] or 'none'}" for name in ("max_fmr", "max_fpir"))
    notes = dict.fromkeys(SOURCES[at.source] for at in points.values())
    extrapolated = any(at.verify.extrapolated or at.identify.extrapolated for at in points.values())

    def level(level: Level, source: str) -> str:
        return f"{level.value:.4g}\n{level.rule}{'*' * level.extrapolated}{'†' * (source == 'these_trials')}"

    return Table(
        f"At the thresholds for {' and '.join(limits)}",
        ["Method", "Verify at", "FMR", "FNMR", "Identify at", "FPIR", "FNIR"],
        [
            [
                name,
                *(level(at.verify, at.source), ranged(at.fmr), ranged(at.fnmr)),
                *(level(at.identify, at.source) if at.fnir else NONE, ranged(at.fpir), ranged(at.fnir)),
            ]
            for name, at in points.items()
        ],
        " ".join(notes) + (" * Extrapolated beyond the data." if extrapolated else ""),
    )


def by_group(evaluation: Evaluation) -> Iterator[Table]:
    def cell(breakdown: Breakdown, name: str, group: GroupRates, rate: str) -> str:
        if (counted := getattr(group, rate)) is None:
            return NONE
        return ranged(counted, "*" * is_small(counted) + " worst" * (breakdown.worst.get(rate) == name))

    for method in evaluation.methods:
        for breakdown in method.breakdowns:
            yield Table(
                f"{method.name} by {breakdown.column}, at the verify threshold",
                [breakdown.column, "People", *(NAMES[rate] for rate in RATES)],
                [
                    [printable(name), str(group.people), *(cell(breakdown, name, group, rate) for rate in RATES)]
                    for name, group in breakdown.groups.items()
                ],
                "A trial is in its probe's group; within it, the reference is too. The worst may be so by chance: "
                f"compare the intervals. * Fewer than {LEAST_PEOPLE} people, so the worst only if its lower bound is.",
            )


def paired(evaluation: Evaluation) -> Table:
    def row(method: str, rate: str, of: Contrast) -> list[str]:
        alone = (NONE if count is None else f"{count:,}" for count in (of.only_method, of.only_baseline))
        difference = f"{'+' * (of.value > 0)}{percent(of.value)}\n{percent(of.low)} to {percent(of.high)}"
        return [method, NAMES[rate], difference, f"{of.trials:,}", *alone, of.verdict.replace("_", " ")]

    return Table(
        f"Paired with {evaluation.methods[0].name}, on the same trials",
        ["Method", "Rate", "Difference", "Trials", "Only it errs", "Only the first errs", "Verdict"],
        [row(each.method, rate, contrast) for each in evaluation.comparisons for rate, contrast in each.rates.items()],
        "Each method decides at its own thresholds. 'Not shown' does not mean equal: the interval says how far they "
        "may differ. Up to one verdict in 20 is a false alarm.",
    )


def people_needed(evaluation: Evaluation) -> Table:
    claims = evaluation.claims
    tested = (getattr(evaluation.methods[0].measures.at_thresholds, claim.rate) for claim in claims)
    return Table(
        "What a claim needs, and what this test shows",
        ["Claim", *(f"{NAMES[claim.rate]} ≤ {100 * claim.limit:g}%" for claim in claims)],
        [
            ["Rule of 3", *(_size(claim.rule_of_3) for claim in claims)],
            ["Rule of 30", *(_size(claim.rule_of_30) for claim in claims)],
            ["This test", *(f"{counted.people:,} people" if counted else NONE for counted in tested)],
            *([name, *(claim.verdicts[name].replace("_", " ") for claim in claims)] for name in claims[0].verdicts),
        ],
        "The rule of 3 bounds a rate if there is no error, and the rule of 30 measures it to within 30%. These are the "
        "fewest people: a trial is one person, or for FMR one couple. Verdicts go by the intervals, which ask more.",
    )


def _size(size: Size) -> str:
    return f"{size.people:,} people\n{size.trials:,} trials"


def set_up(evaluation: Evaluation) -> dict[str, str]:
    """Not a table, since a hash or a command must not be cut."""
    made = evaluation.provenance
    lines = {
        "Version": f"nasion {made.version}; " + "; ".join(f"{name} {each}" for name, each in made.environment.items()),
        "SHA-256 of the code": made.code_sha256,
        **{f"SHA-256 of the {file.role} {file.path}": str(file.sha256) for file in made.files},
        **({f"SHA-256 of the {len(made.scans):,} scan files": made.scans_sha256} if made.scans_sha256 else {}),
    }
    for method in evaluation.methods:
        if method.fingerprint:
            lines[f"Fingerprint of {method.name}"] = method.fingerprint
        lines[f"Scans under test that {method.name} has seen"] = _seen(method)
    if evaluation.parameters:
        lines["Parameters"] = " ".join(f"{name}={value}" for name, value in evaluation.parameters.items())
    return lines | ({"Command": made.command} if made.command else {"Options": json.dumps(made.options)})


def _seen(method: MethodResult) -> str:
    seen = method.overlap
    if seen.status == "some":
        return f"{seen.trained} in training, {seen.calibrated} in calibration"
    if seen.status == "none" and method.fingerprint:
        return f"none of its {seen.recorded:,} files" if seen.recorded else "none, as it saw only simulated people"
    return seen.status
