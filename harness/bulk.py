"""Fills a gallery with bare templates, for benchmarks. With no surfaces, they are lost in a change of model."""

from collections.abc import Sequence

from sqlalchemy import select

from nasion.app.base.caller import SYSTEM
from nasion.app.galleries.store import advance, find_gallery
from nasion.app.galleries.subjects import subject_row
from nasion.app.galleries.tables import subject_templates, subjects
from nasion.app.galleries.templates import template_row
from nasion.app.runtime.runtime import Runtime
from nasion.core.base.errors import InputError
from nasion.core.matching.recogniser import Templates

BATCH = 5000


def fill_gallery(runtime: Runtime, name: str, fingerprint: str, ids: Sequence[str], templates: Templates) -> None:
    """Adds new subjects with (N, D) templates of the gallery's model. Running servers see them at once."""
    for start in range(0, len(ids), BATCH):
        batch = dict(zip(ids[start : start + BATCH], templates[start : start + BATCH], strict=True))
        with runtime.database.write() as connection:
            gallery = find_gallery(connection, name, lock=True)
            if fingerprint != gallery.fingerprint:
                raise InputError(f"These templates were not made by the gallery's model, {gallery.model}.")
            versions = advance(connection, gallery, len(batch), len(batch))
            rows = [subject_row(gallery, subject, version) for subject, version in zip(batch, versions, strict=True)]
            connection.execute(subjects.insert(), rows)  # with RETURNING, the driver would parse one huge statement
            new = subjects.c.gallery_id == gallery.id, subjects.c.version >= versions[0]
            added = connection.execute(select(subjects.c.id, subjects.c.name).where(*new)).all()
            seal = runtime.vault.sealer(connection)
            rows = [template_row(seal, subject_templates, key, fingerprint, batch[subject]) for key, subject in added]
            connection.execute(subject_templates.insert(), rows)
            runtime.audit.record(connection, SYSTEM, "gallery.filled", gallery=name, details={"subjects": len(batch)})
