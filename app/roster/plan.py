"""What a roster would change in a gallery. Nothing is written here."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic_core import to_json
from sqlalchemy import Connection, select

from nasion.app.audit.changes import what_changed
from nasion.app.crypto.vault import Vault
from nasion.app.galleries.erasures import erased_among
from nasion.app.galleries.records import PERSONAL, cards_of
from nasion.app.galleries.store import Gallery
from nasion.app.galleries.subjects import search_text
from nasion.app.galleries.tables import subjects
from nasion.app.roster.reading import Person, WrongRow
from nasion.core.sheets.identifiers import AS_TEXT
from nasion.core.sheets.roster import DETAILS

Record = Mapping[str, Any]  # a subject's details, its `name`, and its `id` if it is stored
Action = Literal["create", "update", "deactivate"]
BLANK: Record = dict.fromkeys(DETAILS) | {"active": True, "credentials": [], "groups": []}
STORED = [name for name in DETAILS if name != "credentials"]  # in the subject's own row


class Change:
    """Of one subject, with all that can be worked out before the lock is taken."""

    def __init__(self, action: Action, line: int | None, before: Record, details: Record) -> None:
        self.action, self.name = action, str(before["name"])
        self.line = line  # None for somebody who is not on the sheet
        self.before, self.after = before, {**before, **details}
        self.details = details  # those that differ
        self.columns = {name: self.after[name] for name in STORED} | {"search_text": search_text(self.after)}
        self.audited = what_changed(before, details, unsaid=PERSONAL)


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    unchanged: int = 0
    erased: list[Person] = field(default_factory=list)  # and so left out
    restored: list[Person] = field(default_factory=list)
    stay_inactive: list[Person] = field(default_factory=list)  # since the sheet does not say otherwise
    wrong_rows: list[WrongRow] = field(default_factory=list)
    active_before: int = 0
    id: str = ""  # a digest of the changes


def make_plan(
    connection: Connection,
    vault: Vault,
    gallery: Gallery,
    people: list[Person],
    *,
    deactivate_missing: bool,
    restore_erased: bool,
) -> Plan:
    held = _records(connection, vault, gallery)
    listed = {person.subject for person in people}
    erased = erased_among(connection, gallery, listed - held.keys())
    missing = {name: record for name, record in held.items() if name not in listed}
    plan = Plan(active_before=sum(record["active"] for record in held.values()))
    (plan.restored if restore_erased else plan.erased).extend(each for each in people if each.subject in erased)
    people = [person for person in people if restore_erased or person.subject not in erased]

    for person in people:
        before, given = held.get(person.subject) or {**BLANK, "name": person.subject}, person.details()
        details = {name: value for name, value in given.items() if value != before[name]}
        if getattr(before["credentials"], "damaged", 0) and "credentials" in given:
            details["credentials"] = person.credentials  # or one that cannot be read would go on working
        if "id" not in before or details:
            plan.changes.append(Change("update" if "id" in before else "create", person.line, before, details))
        else:
            plan.unchanged += 1
        if not before["active"] and "active" not in given:
            plan.stay_inactive.append(person)
    if deactivate_missing:
        plan.changes += _deactivations(missing, {card for person in people for card in person.credentials})
    plan.wrong_rows = [
        *_misspelt_subjects(plan.changes, missing),
        *_empty_periods(plan.changes),
        *_card_faults(plan.changes, held, missing),
    ]
    told = [(each.name, each.details, {name: each.before[name] for name in each.details}) for each in plan.changes]
    plan.id = vault.digest(gallery.id, to_json(told).decode())
    return plan


def _records(connection: Connection, vault: Vault, gallery: Gallery) -> dict[str, Record]:
    own = subjects.c.gallery_id == gallery.id
    query = select(*subjects.c["id", "name", *STORED]).where(own).order_by(subjects.c.id)
    rows = connection.execute(query).mappings().all()
    cards = cards_of(connection, vault, select(subjects.c.id).where(own))
    return {row["name"]: {**row, "credentials": cards[row["id"]]} for row in rows}


def _deactivations(missing: Mapping[str, Record], reissued: Collection[str]) -> Iterator[Change]:
    """A leaver keeps their cards, but for one that the sheet gives to somebody else."""
    for record in missing.values():
        kept = [card for card in record["credentials"] if card not in reissued]
        details = {} if kept == record["credentials"] else {"credentials": kept}
        if record["active"]:
            yield Change("deactivate", None, record, {"active": False, **details})
        elif details:
            yield Change("update", None, record, details)


def _misspelt_subjects(changes: list[Change], missing: Collection[str]) -> Iterator[WrongRow]:
    """A row for 123 would make a new subject, and leave 00123 without its end date."""
    spellings = {name.lstrip("0").casefold(): name for name in missing}
    for change in changes:
        name = change.name
        if change.line and change.action == "create" and (known := spellings.get(name.lstrip("0").casefold())):
            detail = f"subject is {name!r}, and the gallery has {known!r}. Write that, or list both if they are two."
            yield WrongRow(line=change.line, detail=detail)


def _empty_periods(changes: list[Change]) -> Iterator[WrongRow]:
    for change in changes:
        start, end = change.after["valid_from"], change.after["valid_until"]
        if change.line and start and end and start >= end:
            yield WrongRow(line=change.line, detail="valid_until must be later than valid_from.")


def _card_faults(changes: list[Change], held: Mapping[str, Record], missing: Collection[str]) -> Iterator[WrongRow]:
    """Cards are judged as they will be after all changes, so that two people can swap."""
    holders = {card: name for name, record in held.items() for card in record["credentials"]}
    padded = {card.lstrip("0"): card for card in holders if card.startswith("0") and card.isdigit()}
    unknown = {card for change in changes for card in change.details.get("credentials", ())} - holders.keys()
    moves = [change for change in changes if "credentials" in change.details]
    for change in moves:
        for card in set(change.before["credentials"]) - set(change.details["credentials"]):
            del holders[card]
    for change in moves:
        name = change.name
        for card in change.details["credentials"]:
            if change.line and holders.setdefault(card, name) != name:
                unlisted = ", who is not on the sheet. Take it from them, or deactivate whoever is missing."
                advice = unlisted if holders[card] in missing else ". Take it from one of them."
                detail = f"the card {card!r} is also that of {holders[card]!r}{advice}"
                yield WrongRow(line=change.line, detail=detail)
            elif change.line and card in unknown and card in padded:
                detail = f"the card {card!r} seems to be {padded[card]!r} without its leading zeros. {AS_TEXT}"
                yield WrongRow(line=change.line, detail=detail)
