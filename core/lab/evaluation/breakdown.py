"""Error rates at the threshold for each value of a manifest's column, and the worst of them (ISO/IEC 19795-10)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from nasion.core.base.arrays import Integers
from nasion.core.base.errors import InputError
from nasion.core.calibration.calibration import Record
from nasion.core.lab.evaluation.counting import Counted
from nasion.core.lab.evaluation.decisions import Attempts
from nasion.core.lab.evaluation.trial import places_of
from nasion.core.sheets.manifest import Entry
from nasion.core.sheets.sheet import column_name

MOST_GROUPS_UNASKED = 20  # a column with more values is likelier to hold ids or notes
LEAST_PEOPLE = 10
RATES = ("fmr", "fmr_within", "fnmr", "fta")


class GroupRates(Record):
    """A trial belongs to the group of its probe."""

    people: int
    fmr: Counted | None
    fmr_within: Counted | None  # the reference is in the group too
    fnmr: Counted | None
    fta: Counted | None


class Breakdown(Record):
    column: str
    groups: dict[str, GroupRates]
    worst: dict[str, str]  # the group, for each rate that has one

    def worst_rate(self, rate: str) -> Counted:
        counted: Counted = getattr(self.groups[self.worst[rate]], rate)
        return counted


def is_small(counted: Counted) -> bool:
    return counted.people < LEAST_PEOPLE


def badness(counted: Counted) -> float:
    """One unlucky person makes a small group's rate high, so such a group is judged by its lower bound."""
    return counted.low if is_small(counted) else counted.value


def labels_by_column(entries: Sequence[Entry], asked: Sequence[str]) -> dict[str, list[str]]:
    """Each entry's group under the columns asked for, or under all that have a few values. `a+b` crosses two."""
    rows = [{"subject": entry.subject, "role": entry.role} | _cells(entry) for entry in entries]
    known = list(dict.fromkeys(name for row in rows for name in row))
    if not asked:
        unasked = dict.fromkeys(["group", *(name for entry in entries for name in entry.columns)])
        asked = [name for name in unasked if 1 < len({row.get(name, "") for row in rows}) <= MOST_GROUPS_UNASKED]
    labels = {}
    for text in asked:
        names = [column_name(name) for name in text.split("+")]
        if not set(names) <= set(known):
            raise InputError(f"There is no column {text!r} to break the rates down by. There are {', '.join(known)}.")
        labels["+".join(names)] = [" + ".join(row.get(name) or "(empty)" for name in names) for row in rows]
    return labels


def _cells(entry: Entry) -> dict[str, str]:
    options = {name: str(value) for name, value in vars(entry.options).items() if value is not None}
    return {name: cell.lower() for name, cell in {"group": entry.group, **options, **entry.columns}.items()}


def break_down(
    column: str, labels: Sequence[str], attempts: Mapping[str, Attempts], references: Mapping[int, Sequence[int]]
) -> Breakdown:
    """`labels` has one for each scan, and `references` gives the scans that make up each reference."""
    names, codes = np.unique(labels, return_inverse=True)
    of_reference = np.full(len(labels), -1)  # in no group, if its scans differ
    for reference, samples in references.items():
        if len({labels[scan] for scan in samples}) == 1:
            of_reference[reference] = codes[samples[0]]
    impostors, scans = attempts["fmr"], attempts["fta"]
    trials = {**attempts, "fmr_within": impostors[codes[impostors.probes] == of_reference[impostors.references]]}

    found: dict[str, dict[str, Counted | None]] = defaultdict(dict)
    worst = {}
    for rate in RATES:
        for name, places in zip(names.tolist(), _split(trials[rate], codes, len(names)), strict=True):
            found[name][rate] = trials[rate][places].rate()
        if name := _worst({name: counted for name, own in found.items() if (counted := own[rate])}):
            worst[rate] = name
    people = (len(np.unique(scans.people[0][own])) for own in _split(scans, codes, len(names)))
    groups = {name: GroupRates(people=count, **own) for (name, own), count in zip(found.items(), people, strict=True)}
    return Breakdown(column=column, groups=groups, worst=worst)


def _worst(groups: Mapping[str, Counted]) -> str | None:
    """None unless some group does better. A small group is named only if it is clearly worse than all together."""
    overall = sum(each.errors for each in groups.values()) / max(sum(each.trials for each in groups.values()), 1)
    ranked = {name: badness(each) for name, each in groups.items() if not is_small(each) or each.low > overall}
    if not ranked or max(ranked.values()) <= min(each.value for each in groups.values()):
        return None
    return max(ranked, key=ranked.__getitem__)


def _split(attempts: Attempts, codes: Integers, count: int) -> list[Integers]:
    return places_of(codes[attempts.probes], count)
