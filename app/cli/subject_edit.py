"""The options that edit a subject."""

from dataclasses import dataclass
from typing import Annotated

import typer

from nasion.app.cli.options import listed
from nasion.app.cli.site_time import SiteTime
from nasion.app.client.reply import Reply
from nasion.core.base.errors import InputError

Texts = list[str] | None
WHOLE_DAY = "A date is that whole day in the gallery's time zone."


@dataclass
class SubjectEdit:
    display_name: Annotated[str | None, typer.Option("--name", "--display-name", help="As people know them.")] = None
    card: Annotated[Texts, typer.Option("--card", "--credential", help="All their cards. May be repeated.")] = None
    add_card: Annotated[Texts, typer.Option(help="One more.")] = None
    remove_card: Annotated[Texts, typer.Option(help="One fewer.")] = None
    group: Annotated[Texts, typer.Option("--group", "--groups", help="All their groups. May be repeated.")] = None
    add_group: Annotated[Texts, typer.Option(help="One more.")] = None
    remove_group: Annotated[Texts, typer.Option(help="One fewer.")] = None
    valid_from: Annotated[str | None, typer.Option(help=WHOLE_DAY)] = None
    valid_until: Annotated[str | None, typer.Option(help=WHOLE_DAY)] = None
    active: Annotated[bool | None, typer.Option("--active/--inactive", help="Inactive, they never match.")] = None
    consent: Annotated[str | None, typer.Option(help="A reference to their consent.")] = None

    def members(self, site: SiteTime, held: Reply) -> Reply:
        """What to send, given what the subject has now."""
        texts = {"display_name": self.display_name, "consent": self.consent}
        members: Reply = {name: text or None for name, text in texts.items() if text is not None}
        members |= {} if self.active is None else {"active": self.active}
        members |= site.member("--valid-from", self.valid_from, day="first_day", moment="valid_from")
        members |= site.member("--valid-until", self.valid_until, day="last_day", moment="valid_until")
        if self.card or self.add_card or self.remove_card:
            if held.get("damaged_credentials") and not self.card:
                raise InputError("Some of the subject's cards cannot be read. Give them all with --card.")
            cards = [card.strip() for card in self.card if card] if self.card else held["credentials"]
            members["credentials"] = _edited("card", cards, self.add_card or [], self.remove_card or [])
        if self.group or self.add_group or self.remove_group:
            groups = listed(self.group) if self.group else held["groups"]
            members["groups"] = _edited("group", groups, listed(self.add_group), listed(self.remove_group))
        return members


def _edited(kind: str, held: list[str], added: list[str], removed: list[str]) -> list[str]:
    # Passed over, a typing error would leave the access that was meant to end.
    if missing := set(removed) - set(held):
        raise InputError(f"The subject has no {kind} {min(missing)!r}, so nothing was changed.")
    return [each for each in held + added if each not in removed]
