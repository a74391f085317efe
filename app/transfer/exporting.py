"""Writes one moment of a gallery, a few rows at a time."""

from collections.abc import Generator, Iterator
from contextlib import closing

from sqlalchemy import Connection, bindparam, select

from nasion.app.audit.trusted_time import trusted_now
from nasion.app.base.caller import Caller
from nasion.app.crypto.envelope import encrypted
from nasion.app.crypto.vault import Damaged, Vault
from nasion.app.devices.tables import devices
from nasion.app.galleries.records import cards_of
from nasion.app.galleries.store import Gallery, find_gallery
from nasion.app.galleries.tables import galleries, samples, subjects
from nasion.app.runtime.runtime import Runtime
from nasion.app.transfer.records import Totals, line_of

SUBJECTS_AT_ONCE = 200
OWN_SAMPLES = select(samples).filter_by(subject_key=bindparam("key")).order_by(samples.c.id)


def exported(runtime: Runtime, caller: Caller, name: str, passphrase: str) -> Generator[bytes]:
    """The file. It is audited before its first part, since a download that breaks off has given data away too."""
    with closing(_lines(runtime, caller, name)) as lines:
        yield from filter(None, encrypted(lines, passphrase))


def _lines(runtime: Runtime, caller: Caller, name: str) -> Generator[bytes]:
    with runtime.database.snapshot() as connection:
        gallery = find_gallery(connection, name)
        with runtime.database.write() as writing:
            details = {"subjects": gallery.subjects}
            runtime.audit.record(writing, caller, "gallery.exported", gallery=name, details=details)
        yield from Export(connection, runtime.vault, gallery).lines()


class Export:
    def __init__(self, connection: Connection, vault: Vault, gallery: Gallery) -> None:
        self._connection, self._vault, self._gallery = connection, vault, gallery
        self._totals = Totals()

    def lines(self) -> Iterator[bytes]:
        connection, gallery = self._connection, self._gallery
        row = connection.execute(select(galleries).filter_by(id=gallery.id)).mappings().one()
        model = gallery.next_model or gallery.model
        yield line_of("gallery", galleries, row, model=model, exported_at=trusted_now(connection))
        for row in connection.execute(select(devices).filter_by(gallery=gallery.name)).mappings().all():
            self._totals.devices += 1
            yield line_of("device", devices, row)
        yield from self._subjects()
        yield self._totals.model_dump_json().encode() + b"\n"

    def _subjects(self) -> Iterator[bytes]:
        """In the order of their enrolment, by which a calibration chooses among them."""
        everyone = select(subjects).filter_by(gallery_id=self._gallery.id).order_by(subjects.c.id)
        with self._connection.execute(everyone.execution_options(yield_per=SUBJECTS_AT_ONCE)) as found:
            for page in found.mappings().partitions():
                cards = cards_of(self._connection, self._vault, [row["id"] for row in page])
                self._totals.damaged += sum(own.damaged for own in cards.values())
                for row in page:
                    self._totals.subjects += 1
                    yield line_of("subject", subjects, row, credentials=list(cards[row["id"]]))
                    yield from self._samples(row["id"])

    def _samples(self, key: int) -> Iterator[bytes]:
        for row in self._connection.execute(OWN_SAMPLES, {"key": key}).mappings().all():
            try:
                surface = self._vault.open(samples.c.surface, row["surface"], row["id"], key)
            except Damaged:
                self._totals.damaged += 1
            else:
                self._totals.samples += 1
                yield line_of("sample", samples, row, surface=surface)
