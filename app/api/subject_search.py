"""Ways to narrow a gallery's list of subjects."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import Query
from sqlalchemy import ColumnElement, String, cast, exists, select

from nasion.app.base.clock import now
from nasion.app.base.input_types import Day
from nasion.app.crypto.vault import Vault
from nasion.app.galleries.names import Group
from nasion.app.galleries.store import Gallery
from nasion.app.galleries.subjects import folded
from nasion.app.galleries.tables import credentials, samples, subjects
from nasion.app.galleries.validity import State, in_state
from nasion.core.sheets.days import end_of


@dataclass
class SubjectSearch:
    q: Annotated[str, Query(max_length=200, description="Part of an id, name or group, or a whole credential.")] = ""
    active: bool | None = None
    state: State | None = None
    group: Group | None = None
    enrolled: Annotated[bool | None, Query(description="Whether it has a sample.")] = None
    ends_by: Annotated[Day | None, Query(description="It is valid no longer than this day.")] = None

    def conditions(self, vault: Vault, gallery: Gallery) -> Iterator[ColumnElement[bool]]:
        if text := self.q.strip():
            # Credentials are encrypted, so only a whole one can be looked up.
            holder = select(credentials.c.subject_key).where(credentials.c.digest == vault.digest(gallery.id, text))
            yield subjects.c.search_text.contains(folded(text), autoescape=True) | subjects.c.id.in_(holder)
        if self.active is not None:
            yield subjects.c.active == self.active
        if self.state:
            yield in_state(self.state, now())
        if self.group:
            # Both databases keep JSON as it was written, and no group's name holds a quote or a comma.
            yield cast(subjects.c.groups, String).contains(json.dumps(self.group), autoescape=True)
        if self.enrolled is not None:
            yield exists().where(samples.c.subject_key == subjects.c.id) == self.enrolled
        if self.ends_by:
            yield subjects.c.valid_until <= end_of(self.ends_by, gallery.time_zone)
