"""Makes a damaged template again: a subject's from its samples' templates, and a sample's from its surface.

Whatever opens a template finds the damage, and the vault remembers it. Until it is mended here, searches and studies
leave that template out, and a request about its subject gets 503.
"""

from contextlib import suppress

from sqlalchemy import ColumnElement, Connection, select

from nasion.app.base.problem import Problem
from nasion.app.crypto.vault import Vault
from nasion.app.galleries.catalogue import Catalogue, ServedModel
from nasion.app.galleries.lessons import note_enrolment
from nasion.app.galleries.remaking import Remade, record_rebuilt, remake_stored, store_templates
from nasion.app.galleries.store import ALL, Gallery, find_gallery
from nasion.app.galleries.subjects import Subject, change_subject
from nasion.app.galleries.tables import sample_templates, samples, subject_templates, subjects
from nasion.app.galleries.templates import sound_template
from nasion.app.runtime.runtime import Runtime
from nasion.app.workers.pool import Pool


def mend_templates(runtime: Runtime, catalogue: Catalogue, pool: Pool) -> None:
    for place in list(runtime.vault.damaged):
        if place.table == subject_templates.name:
            which = subjects.c.id == place.bound[0]
        elif place.table == sample_templates.name:
            which = subjects.c.id.in_(select(samples.c.subject_key).filter_by(id=place.bound[0]))
        else:
            continue
        with suppress(Problem):  # no worker is free, or the gallery has just gone
            if _mend(runtime, catalogue, pool, which):
                runtime.vault.damaged.discard(place)
        if runtime.scheduler.stopping.wait(0.01):  # decisions get their turn to write
            return


def _mend(runtime: Runtime, catalogue: Catalogue, pool: Pool, which: ColumnElement[bool]) -> bool:
    """False if it has to wait for a change of model."""
    with runtime.database.read() as connection:
        if (row := connection.execute(ALL.join(subjects).where(which)).first()) is None:
            return True
        gallery = Gallery(*row)
        if not (served := catalogue.find(gallery.model, gallery.fingerprint)):
            return False
        lacking = _without_template(connection, runtime.vault, gallery, which)
    remade: Remade = {}
    for sample_id in lacking:
        remade |= remake_stored(runtime, pool, served, [sample_id])
    with runtime.database.write() as connection:
        locked = find_gallery(connection, gallery.name, lock=True)
        if (locked.id, locked.fingerprint) != (gallery.id, gallery.fingerprint):
            return False
        if subject := connection.execute(select(subjects).where(which)).first():
            _store(runtime, connection, locked, served, subject, remade)
    return True


def _without_template(connection: Connection, vault: Vault, gallery: Gallery, which: ColumnElement[bool]) -> set[str]:
    """The subject's samples that have no sound template under the gallery's model."""
    own = set(connection.scalars(select(samples.c.id).join(subjects).where(which)))
    stored = select(sample_templates).filter_by(fingerprint=gallery.fingerprint)
    rows = connection.execute(stored.where(sample_templates.c.sample_id.in_(own))).all()
    return own - {row.sample_id for row in rows if sound_template(vault, sample_templates, *row) is not None}


def _delete_damaged(connection: Connection, vault: Vault, key: int) -> bool:
    """Under the next model too, whose rebuild takes the subject up again and fills the gap."""
    found, own_samples = False, select(samples.c.id).filter_by(subject_key=key)
    for owned in (subject_templates.c.subject_key.in_([key]), sample_templates.c.sample_id.in_(own_samples)):
        table = owned.left.table
        for owner, fingerprint, sealed, *_ in connection.execute(select(table).where(owned)).all():
            if sound_template(vault, table, owner, fingerprint, sealed) is None:
                connection.execute(table.delete().where(owned.left == owner, table.c.fingerprint == fingerprint))
                found = True
    return found


def _store(
    runtime: Runtime, connection: Connection, locked: Gallery, served: ServedModel, subject: Subject, remade: Remade
) -> None:
    vault = runtime.vault
    change_subject(connection, locked, subject, {})  # a matrix that left it out reads it again
    if not _delete_damaged(connection, vault, subject.id):  # it was found twice, perhaps by another replica
        return
    lacking = _without_template(connection, vault, locked, subjects.c.id == subject.id)
    remade = {sample_id: remade[sample_id] for sample_id in lacking & remade.keys()}
    connection.execute(subject_templates.delete().filter_by(subject_key=subject.id))
    enrolled = store_templates(runtime, connection, served, [subject.id], remade)
    note_enrolment(connection, locked, served.model.recogniser, subject.name)
    record_rebuilt(runtime, connection, locked.name, subject.name, served, remade, bool(enrolled), reason="damaged")
