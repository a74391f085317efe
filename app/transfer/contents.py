"""Reads a file's records in the order in which they must come."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from nasion.app.base.clock import now
from nasion.app.crypto.envelope import decrypted
from nasion.app.transfer.records import (
    AnyRecord,
    DeviceRecord,
    GalleryRecord,
    SampleRecord,
    SubjectRecord,
    Totals,
    malformed,
    records_in,
)

MAX_DEVICES = 10_000


class Contents:
    def __init__(self, file: Iterable[bytes], passphrase: str) -> None:
        self._records = records = records_in(decrypted(file, passphrase))
        if not isinstance(gallery := next(records, None), GalleryRecord):
            raise malformed("it does not begin with a gallery")
        self.gallery = gallery
        self.devices: list[DeviceRecord] = []
        while isinstance(record := next(records, None), DeviceRecord):
            self.devices.append(record)
            if len(self.devices) > MAX_DEVICES:
                raise malformed(f"it has more than {MAX_DEVICES:,} devices")
        self._next: AnyRecord | None = record

    def people(self) -> Iterator[SubjectRecord | SampleRecord]:
        while isinstance(record := self._next, SubjectRecord | SampleRecord):
            yield self._with_retention_paused(record) if isinstance(record, SubjectRecord) else record
            self._next = next(self._records, None)

    def totals(self) -> Totals:
        """After the people. It reads to the very end, which is what proves the file whole."""
        if not isinstance(self._next, Totals) or next(self._records, None):
            raise malformed("its records are out of order")
        return self._next

    def _with_retention_paused(self, subject: SubjectRecord) -> SubjectRecord:
        """Nobody could use a door while the file lay, so retention must not count that time."""
        if self.gallery.retention_days:
            unused = self.gallery.exported_at - subject.last_used_at
            subject.last_used_at = now() - min(max(unused, timedelta()), timedelta(days=self.gallery.retention_days))
        return subject
