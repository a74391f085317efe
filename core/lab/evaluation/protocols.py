"""Which scans are enrolled and which are probes, and what the papers report for the same split."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nasion.core.base.errors import InputError
from nasion.core.lab.evaluation.layouts import BOSPHORUS, BU_3DFE, FRGC, Layout
from nasion.core.sheets.manifest import Entry

NEUTRAL = "neutral"
EMOTIONS = ("happy", "surprise", "fear", "sadness", "anger", "disgust")
POSES = ("yaw", "pitch", "mixture")
FALL, SPRING = "fall2003range", "spring2004range"

Split = Callable[[Sequence[Entry]], list[Entry]]
# Percentages by descriptor, then by measure: a name in Measures, "group:NAME" or "samples:COUNT".
Published = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Protocol:
    summary: str
    split: Split
    layout: Layout | None = None
    published: Published = field(default_factory=dict)
    every_pair: bool = False  # each gallery scan is a reference of its own

    def apply(self, entries: Sequence[Entry]) -> list[Entry]:
        """The entries that take part, each with its role."""
        if self.layout:
            entries = [
                replace(entry, role="", group=entry.group or group)
                for entry in entries
                if (name := self.layout.match(entry.path)) and (group := self.layout.group(name)) is not None
            ]
            if not entries:
                raise InputError(f"This protocol needs {self.layout.name}, with files such as {self.layout.example}.")
        return self.split(entries)


def with_roles(entries: Sequence[Entry]) -> list[Entry]:
    """Roles that are given stay. A subject with no gallery row enrols a neutral scan without a role, or the first."""
    enrolled = {entry.subject for entry in entries if entry.role == "gallery"}
    chosen: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda entry: not is_neutral(entry)):
        if not entry.role and entry.subject not in enrolled:
            chosen.setdefault(entry.subject, entry)
    return [
        replace(entry, role=entry.role or ("gallery" if chosen.get(entry.subject) is entry else "probe"))
        for entry in entries
    ]


def is_neutral(entry: Entry) -> bool:
    return entry.group == NEUTRAL if entry.group else NEUTRAL in entry.path.name.lower()


def some_people(entries: Sequence[Entry], count: int, rng: np.random.Generator) -> set[str]:
    return set(rng.permutation(sorted({entry.subject for entry in entries}))[:count].tolist())


def with_strangers(entries: Sequence[Entry], share: float, rng: np.random.Generator) -> list[Entry]:
    gallery = [entry for entry in entries if entry.role == "gallery"]
    strangers = some_people(gallery, round(share * len({entry.subject for entry in gallery})), rng)
    return [replace(entry, role="probe") if entry.subject in strangers else entry for entry in entries]


def _neutral_gallery(probe_groups: Collection[str]) -> Split:
    def split(entries: Sequence[Entry]) -> list[Entry]:
        roles = with_roles([entry if entry.group == NEUTRAL else replace(entry, role="probe") for entry in entries])
        return [entry for entry in roles if entry.role == "gallery" or entry.group in probe_groups]

    return split


def _season(entries: Sequence[Entry], *seasons: str) -> list[Entry]:
    found = [entry for entry in entries if entry.path.parent.name.lower() in seasons]
    if not found:
        raise InputError("This protocol needs FRGC's folders Fall2003range and Spring2004range, under those names.")
    return found


def _frgc_v2(entries: Sequence[Entry]) -> list[Entry]:
    return with_roles(_season(entries, FALL, SPRING))


def _frgc_expression(entries: Sequence[Entry]) -> list[Entry]:
    entries = _season(entries, FALL, SPRING)
    if not all(entry.group for entry in entries):
        raise InputError(
            "FRGC's file names do not give the expression. Give a manifest whose group column has it for every "
            "scan, with `neutral` for the neutral ones."
        )
    two_groups = [entry if entry.group == NEUTRAL else replace(entry, group="non-neutral") for entry in entries]
    return _neutral_gallery((NEUTRAL, "non-neutral"))(two_groups)


def _frgc_between_seasons(entries: Sequence[Entry]) -> list[Entry]:
    roles = {"gallery": FALL, "probe": SPRING}
    return [replace(entry, role=role) for role, season in roles.items() for entry in _season(entries, season)]


def _by(kind: str, names: Sequence[object], *percentages: float) -> dict[str, float]:
    return {f"{kind}:{name}": value for name, value in zip(names, percentages, strict=True)}


PROTOCOLS = {
    "roles": Protocol("The manifest's roles; without them, one scan of each person against the rest", with_roles),
    "every-pair": Protocol("The roles, with each gallery scan as a reference of its own", with_roles, every_pair=True),
    "frgc-identification": Protocol(
        "FRGC v2.0: each person's first scan against the rest",
        _frgc_v2,
        FRGC,
        {"patches": {"rank1": 97.9}, "curves": {"rank1": 94.1}, "thd": {"rank1": 94.7}},
    ),
    "frgc-expression": Protocol(
        "FRGC v2.0: a neutral gallery against neutral and non-neutral probes",
        _frgc_expression,
        FRGC,
        {
            "patches": _by("group", (NEUTRAL, "non-neutral"), 98.45, 98.5),
            "curves": _by("group", (NEUTRAL, "non-neutral"), 95.8, 97.5),
            "thd": {"rank1": 94.7, **_by("group", (NEUTRAL, "non-neutral"), 98.1, 92)},
        },
    ),
    "frgc-roc3": Protocol(
        "FRGC v2.0 between seasons: every scan of Spring 2004 against every scan of Fall 2003",
        _frgc_between_seasons,
        FRGC,
        {
            "patches": {"eer": 2.4, "verified_at_fmr_1e3": 93.5},
            "curves": {"eer": 4.9, "verified_at_fmr_1e3": 80.0},
        },
        every_pair=True,
    ),
    "frgc-samples": Protocol(
        "All three FRGC seasons, with one to seven samples of each person",
        with_roles,
        FRGC,
        {
            "patches": _by("samples", range(1, 8), 96.2, 98.9, 99.4, 99.6, 99.6, 99.7, 99.75),
            "curves": _by("samples", range(1, 8), 91.6, 96.8, 98.1, 98.8, 98.9, 99.3, 99.4),
        },
    ),
    "bosphorus-identification": Protocol(
        "Bosphorus: a neutral gallery against neutral scans, emotions and action units",
        _neutral_gallery((NEUTRAL, "action_unit", *EMOTIONS)),
        BOSPHORUS,
        {"patches": {"rank1": 95.35}, "curves": {"rank1": 86.1}},
    ),
    "bosphorus-expression": Protocol(
        "Bosphorus: a neutral gallery against each emotion",
        _neutral_gallery((NEUTRAL, *EMOTIONS)),
        BOSPHORUS,
        {
            "patches": _by("group", (*EMOTIONS, NEUTRAL), 98.08, 100, 98.55, 96.92, 94.12, 88.24, 98.96),
            "curves": _by("group", (*EMOTIONS, NEUTRAL), 85.85, 92.96, 87.14, 92.31, 84.06, 69.12, 96.88),
        },
    ),
    "bosphorus-pose": Protocol(
        "Bosphorus: a frontal gallery against yaw up to 45 degrees, pitch, and both",
        _neutral_gallery(POSES),
        BOSPHORUS,
        {"thd": _by("group", POSES, 85.1, 92.5, 75.2)},
    ),
    "bu-3dfe-expression": Protocol(
        "BU-3DFE: a neutral gallery against each emotion at four intensities",
        _neutral_gallery(EMOTIONS),
        BU_3DFE,
        {
            "patches": {"rank1": 88.9, **_by("group", EMOTIONS, 88.5, 91.0, 89.8, 92.3, 90.1, 81.8)},
            "curves": _by("group", EMOTIONS, 81.8, 87.8, 85.3, 87.6, 83.2, 69.8),
        },
    ),
}


def protocol_named(name: str) -> Protocol:
    if name.lower() not in PROTOCOLS:
        raise InputError(f"There is no protocol {name!r}. The protocols are {', '.join(PROTOCOLS)}.")
    return PROTOCOLS[name.lower()]
