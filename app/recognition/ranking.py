"""Scores subjects by the database's own templates. Nothing else may decide whose face a scan shows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, bindparam, select

from nasion.app.crypto.vault import Vault
from nasion.app.galleries.index import View
from nasion.app.galleries.subjects import Subject
from nasion.app.galleries.tables import subject_templates, subjects
from nasion.app.galleries.templates import Read, of_subject, sound_template
from nasion.app.galleries.validity import VALIDITY
from nasion.core.matching.recogniser import Templates

WITH_TEMPLATES = (
    select(*subjects.c["id", "gallery_id", "name", "display_name", "groups", "last_used_at"], *VALIDITY)
    .add_columns(*subject_templates.c["template", "appearances"])
    .outerjoin_from(subjects, subject_templates, of_subject(bindparam("fingerprint")))
)
BY_KEYS = WITH_TEMPLATES.where(subjects.c.id.in_(bindparam("keys", expanding=True))).order_by(subjects.c.id)


class Scored(NamedTuple):
    subject: Subject
    score: float


def rank(connection: Connection, vault: Vault, view: View, probe: Templates, keys: Sequence[int]) -> list[Scored]:
    rows = connection.execute(BY_KEYS, {"fingerprint": view.gallery.fingerprint, "keys": keys}).all()
    return rank_rows(vault, view, probe, rows, sound_template)


def rank_rows(vault: Vault, view: View, probe: Templates, rows: Sequence[Subject], read: Read) -> list[Scored]:
    """Those of the subjects that are in this gallery and have a template, each by its best appearance, best first."""
    fingerprint, found, references = view.gallery.fingerprint, [], []
    for row in rows:
        if row.gallery_id != view.gallery.id or row.template is None:
            continue
        if (stored := read(vault, subject_templates, row.id, fingerprint, row.template)) is not None:
            found.append(row)
            references.append(stored.reshape(row.appearances, -1))
    if not found:
        return []
    scores = view.model.recogniser.score(probe[None], np.vstack(references))[0]
    best = np.maximum.reduceat(scores, np.cumsum([0, *map(len, references[:-1])]))
    return sorted(map(Scored, found, best.tolist()), key=lambda each: -each.score)
