"""Enrols many scans. The service knows which it holds already, so a second run adds only what the first did not."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nasion.app.cli.output import as_failure
from nasion.app.cli.roster_lines import erased_lines
from nasion.app.client.connection import Client, Refusal
from nasion.app.client.reply import Reply

# These would befall every later scan too.
FATAL = ("unreachable", "unavailable", "unauthenticated", "forbidden", "unknown_gallery")


@dataclass(frozen=True)
class Wanted:
    subject: str
    paths: Sequence[Path]  # one scan, or the frames of a burst
    fields: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcomes:
    scans: list[Reply]
    remaining: int

    @property
    def failed(self) -> list[Reply]:
        return [scan for scan in self.scans if scan["outcome"] in ("refused", "stopped")]

    @property
    def erased(self) -> list[str]:
        return sorted({scan["subject_id"] for scan in self.scans if scan["outcome"] == "erased"})

    @property
    def counts(self) -> dict[str, int]:
        counted = Counter(scan["outcome"] for scan in self.scans)
        outcomes = {name: counted[name] for name in ("enrolled", "already_enrolled", "refused")}
        return outcomes | {"remaining": self.remaining}

    def lines(self, heading: str, **more: int) -> Iterator[str]:
        counts = self.counts | more
        told = (f"{count} {name.replace('_', ' ')}" for name, count in counts.items() if count or name == "enrolled")
        yield f"{heading}: {', '.join(told)}."
        yield from (
            f"  {each['path']} ({each['subject_id']}), {each['code']}: {each['detail']}" for each in self.failed
        )
        yield from erased_lines(self.erased)
        if self.remaining:
            yield "Run the same command again to resume."


def listed_in(plan: Reply, folder: Path) -> list[Wanted]:
    """The scans that the service found named in a sheet."""
    return [
        Wanted(each["subject_id"], [folder / path for path in each["paths"]], each["fields"]) for each in plan["scans"]
    ]


def enrol_all(client: Client, gallery: str, wanted: Sequence[Wanted], fields: Mapping[str, object]) -> Outcomes:
    scans: list[Reply] = []
    for each in _with_progress(wanted):
        scans.append(_enrol(client, gallery, each, fields))
        if scans[-1]["outcome"] == "stopped":
            return Outcomes(scans, len(wanted) - len(scans) + 1)
    return Outcomes(scans, 0)


def _with_progress(wanted: Sequence[Wanted]) -> Iterable[Wanted]:
    if len(wanted) < 2 or not sys.stderr.isatty():
        return wanted
    from rich.console import Console
    from rich.progress import track

    return track(wanted, "Enrolling", console=Console(stderr=True), transient=True)


def _enrol(client: Client, gallery: str, wanted: Wanted, fields: Mapping[str, object]) -> Reply:
    about = {"path": "|".join(map(str, wanted.paths)), "subject_id": wanted.subject}
    # A sheet knows its own scans better than the command line does.
    own = {name: tuple(value) if isinstance(value, list) else value for name, value in wanted.fields.items()}
    form = {**fields, **own, "gallery": gallery, "subject_id": wanted.subject, "once": True}
    try:
        reply = client.upload("enroll", wanted.paths, form)
    except (Refusal, OSError) as error:
        code = (failure := as_failure(error))["code"]
        outcome = "erased" if code == "subject_erased" else "stopped" if code in FATAL else "refused"
        return about | {"outcome": outcome} | failure
    outcome = "already_enrolled" if reply["already_held"] else "enrolled"
    return about | {"outcome": outcome, "sample_id": reply["sample_id"]}
