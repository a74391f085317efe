"""`once=true`: finds the sample that a scan has become already, whoever sent it, and whenever."""

from functools import cached_property

from sqlalchemy import Connection, select

from nasion.app.crypto.vault import Damaged, Vault
from nasion.app.galleries.store import Gallery
from nasion.app.galleries.tables import sample_templates, samples, subjects
from nasion.app.workers.tasks import unpack_surface
from nasion.core.base.errors import InputError
from nasion.core.repeats import is_repeat
from nasion.core.surface.face import Face, Quality


class Repeats:
    """It remembers each comparison, so that a second look, under the lock, is brief."""

    def __init__(self, vault: Vault, gallery: Gallery, subject_id: str, surface: bytes) -> None:
        self._vault, self._surface = vault, surface
        self._repeated: dict[str, bool] = {}
        # A sample of which the gallery's model could make nothing does not count.
        usable = select(*samples.c["id", "subject_key", "quality"]).join(subjects).join(sample_templates)
        self._held = usable.where(
            subjects.c.gallery_id == gallery.id,
            subjects.c.name == subject_id,
            sample_templates.c.fingerprint == gallery.fingerprint,
        ).order_by(samples.c.id)

    def held_sample(self, connection: Connection) -> tuple[str, Quality] | None:
        for sample_id, subject_key, quality in connection.execute(self._held).all():
            if sample_id not in self._repeated:
                self._repeated[sample_id] = self._repeats(connection, sample_id, subject_key)
            if self._repeated[sample_id]:
                return sample_id, Quality(**quality)
        return None

    def _repeats(self, connection: Connection, sample_id: str, subject_key: int) -> bool:
        sealed = connection.scalar(select(samples.c.surface).where(samples.c.id == sample_id))
        try:
            stored = (
                unpack_surface(self._vault.open(samples.c.surface, sealed, sample_id, subject_key)) if sealed else []
            )
        except (Damaged, InputError):
            return False
        return is_repeat(self._frames, stored)

    @cached_property
    def _frames(self) -> list[Face]:
        return unpack_surface(self._surface)
