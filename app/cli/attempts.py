"""The options and the table that the lists of attempts and the audit log share."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from nasion.app.cli.options import given
from nasion.app.cli.output import echo, report_list
from nasion.app.cli.site_time import SiteTime
from nasion.app.client.reply import Reply

if TYPE_CHECKING:
    from nasion.app.client.connection import Client

LONGEST_PAGE = 1000


@dataclass
class Window:
    """Which entries to show."""

    refused: Annotated[bool, typer.Option("--refused", help="Only attempts that were refused.")] = False
    since: Annotated[str | None, typer.Option(help="A day or a time in the gallery's time zone, or today.")] = None
    until: Annotated[str | None, typer.Option(help="The same. A day counts to its end.")] = None
    limit: Annotated[int, typer.Option(min=0, help="Show this many of the newest. 0 shows all.")] = 50

    def entries(self, client: "Client", site: SiteTime, *route: str, **filters: str | None) -> list[Reply]:
        filters |= site.member("--since", self.since, day="first_day", moment="since")
        filters |= site.member("--until", self.until, day="last_day", moment="until")
        filters |= {"refused": "true" if self.refused else None}
        most = self.limit + 1 if self.limit else None
        filters["limit"] = str(min(most or LONGEST_PAGE, LONGEST_PAGE))
        found = list(islice(client.items(*route, **given(filters)), most))
        if len(found) == most:
            echo(f"These are the newest {self.limit}. --limit 0 shows all.", err=True)
        return found[: self.limit or None]


def report_attempts(as_json: bool, client: "Client", gallery: str, window: Window, **whose: str) -> None:
    site = SiteTime(client, gallery)

    def row(each: Reply) -> Sequence[object]:
        who = each["subject_id"], each["display_name"], each["device_id"], each["route"]
        result = ", ".join(each["causes"]) or "match"
        return site.show(each["at"]), *who, result, score_of(each), _quality(each["quality"])

    found = window.entries(client, site, "galleries", gallery, "attempts", **whose)
    report_list(as_json, found, ("Time", "Subject", "Name", "Device", "Route", "Result", "Score", "Quality"), row)


def score_of(entry: Reply) -> str | None:
    if entry["score"] is None:
        return None
    return f"{entry['score']:.2f} {'<' if entry['score'] < entry['threshold'] else '>='} {entry['threshold']:.2f}"


def _quality(figures: Reply | None) -> str | None:
    if not figures:
        return None
    return "{coverage:.0%} seen, spacing {point_spacing_mm:.1f} mm, noise {noise_mm:.2f} mm".format(**figures)
