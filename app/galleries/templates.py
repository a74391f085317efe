"""Stored templates. Each is sealed with its model's fingerprint, so it cannot be read as another model's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, Table, and_, select

from nasion.app.crypto.vault import Damaged, Vault
from nasion.app.galleries.tables import sample_templates, samples, subject_templates, subjects
from nasion.core.matching.model import Model
from nasion.core.matching.recogniser import Templates

STORED = np.dtype("<f2")
MOST_APPEARANCES = 4  # of a subject: each gives strangers another chance
SampleRow = Row[*tuple[Any, ...]]
Seal = Callable[..., bytes]
Read = Callable[[Vault, Table, str | int, str, bytes], Templates | None]


def template_row(seal: Seal, table: Table, owner: str | int, fingerprint: str, template: Templates) -> dict[str, Any]:
    sealed = seal(table.c.template, template.astype(STORED).tobytes(), owner, fingerprint)
    return dict(zip(table.c.keys()[:3], (owner, fingerprint, sealed), strict=True))


def open_template(vault: Vault, table: Table, owner: str | int, fingerprint: str, sealed: bytes) -> Templates:
    return np.frombuffer(vault.open(table.c.template, sealed, owner, fingerprint), STORED).astype(np.float16)


def sound_template(vault: Vault, table: Table, owner: str | int, fingerprint: str, sealed: bytes) -> Templates | None:
    """None if it is damaged. Work on many subjects goes on without it, until it is mended."""
    try:
        return open_template(vault, table, owner, fingerprint, sealed)
    except Damaged:
        return None


def of_subject(fingerprint: str | ColumnElement[str]) -> ColumnElement[bool]:
    """Joins a subject to its template under one model."""
    return and_(subject_templates.c.subject_key == subjects.c.id, subject_templates.c.fingerprint == fingerprint)


def _of_samples(connection: Connection, fingerprint: str, which: ColumnElement[bool]) -> Sequence[SampleRow]:
    """In the order of enrolment."""
    query = select(*samples.c["id", "subject_key", "appearance"], sample_templates.c.template).join(sample_templates)
    return connection.execute(
        query.where(sample_templates.c.fingerprint == fingerprint, which).order_by(samples.c.id)
    ).all()


def templates_of_samples(
    connection: Connection, vault: Vault, fingerprint: str, which: ColumnElement[bool]
) -> list[tuple[int, Templates]]:
    """To learn or measure from: the sound ones of first appearances, with their subjects' keys."""
    return [
        (row.subject_key, template)
        for row in _of_samples(connection, fingerprint, which & (samples.c.appearance == 0))
        if (template := sound_template(vault, sample_templates, row.id, fingerprint, row.template)) is not None
    ]


def appearances_of(
    connection: Connection, vault: Vault, fingerprint: str, key: int, read: Read = open_template
) -> dict[int, Templates]:
    """A subject's (n, D) sample templates, for each of its appearances."""
    return _by_appearance(vault, fingerprint, _of_samples(connection, fingerprint, samples.c.subject_key == key), read)


def _by_appearance(vault: Vault, fingerprint: str, rows: Iterable[SampleRow], read: Read) -> dict[int, Templates]:
    found = defaultdict(list)
    for row in rows:
        if (template := read(vault, sample_templates, row.id, fingerprint, row.template)) is not None:
            found[row.appearance].append(template)
    return {appearance: np.stack(found[appearance]) for appearance in sorted(found)}


def merge_samples(connection: Connection, vault: Vault, seal: Seal, keys: Sequence[int], model: Model) -> set[int]:
    """Stores the templates of subjects that have none under this model. Returns those whose samples gave one."""
    fingerprint, merges = model.fingerprint, []
    by_subject = defaultdict(list)
    for row in _of_samples(connection, fingerprint, samples.c.subject_key.in_(keys)):
        by_subject[row.subject_key].append(row)
    for key, own in by_subject.items():
        if found := _by_appearance(vault, fingerprint, own, sound_template):
            merged = np.stack([model.recogniser.merge(templates) for templates in found.values()])
            merges.append(
                template_row(seal, subject_templates, key, fingerprint, merged) | {"appearances": len(merged)}
            )
    if merges:
        connection.execute(subject_templates.insert(), merges)
    return {row["subject_key"] for row in merges}


def renew_template(connection: Connection, vault: Vault, seal: Seal, key: int, model: Model) -> None:
    """After a subject's samples have changed. What it had under other models is out of date too."""
    connection.execute(subject_templates.delete().where(subject_templates.c.subject_key == key))
    merge_samples(connection, vault, seal, [key], model)
