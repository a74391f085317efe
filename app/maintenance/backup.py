"""A backup is a SQLite file with the service's own tables, whichever database it came from.

So the migrations that upgrade a database also upgrade a backup. It holds data keys only as the database does: wrapped.
"""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, create_engine, exc, func, select

from nasion.app.base.caller import SYSTEM
from nasion.app.base.private_files import private_file, scratch_folder
from nasion.app.crypto.tables import data_keys
from nasion.app.crypto.vault import Vault
from nasion.app.db.database import Database, Sqlite
from nasion.app.db.migrate import migrate, revision_of
from nasion.app.events.tables import deliveries
from nasion.app.maintenance.schema import metadata
from nasion.app.maintenance.sealed_values import Damage, open_in_row, sealed_columns
from nasion.app.runtime.runtime import Runtime, connected
from nasion.app.settings import Settings
from nasion.core.base.errors import InputError

BATCH_ROWS = 200


@dataclass(frozen=True)
class Restored:
    rows: dict[str, int]  # by table
    damaged: list[Damage]  # copied as they were


def back_up(settings: Settings, path: Path) -> dict[str, int]:
    """Copies one moment of a running service, and returns the rows by table. It needs no secret key."""
    if path.exists():
        raise InputError(f"{path} exists. Choose a new name, so that no backup is lost.")
    with (
        connected(settings, create=False) as database,
        database.snapshot() as source,
        private_file(path) as file,
        create_engine(URL.create("sqlite", database=str(file.name)), poolclass=NullPool).begin() as target,
    ):
        target.exec_driver_sql("PRAGMA journal_mode=OFF")
        migrate(target)
        if revision_of(target) != revision_of(source):
            raise InputError("Another version of Nasion runs this database. Back it up with that version.")
        return _copy(source, target)


def restore(settings: Settings, path: Path) -> Restored:
    """Fills an empty database, in one transaction, once the file has proved whole and the secret key right."""
    with _upgraded_copy(settings, path) as backup, backup.snapshot() as source:
        vault = Vault(settings, backup)
        vault.load(source)
        damaged = [
            opened
            for column in sealed_columns()
            for row in source.execute(select(column.table).where(column.is_not(None)))
            if isinstance(opened := open_in_row(source, vault, column, row), Damage)
        ]

        with connected(settings) as database, database.write() as target:
            migrate(target)
            if target.execute(select(data_keys.c.id)).first():
                raise InputError(
                    "This database is in use. Restore into a new NASION_DATA_DIR or an empty PostgreSQL database, "
                    "before the service first starts on it."
                )
            counts = _copy(source, target)
            _advance_sequences(target)
            details = {"file": path.name, "damaged": len(damaged)}
            Runtime(settings, database).audit.record(target, SYSTEM, "backup.restored", details=details)
    return Restored(counts, damaged)


@contextmanager
def _upgraded_copy(settings: Settings, path: Path) -> Iterator[Database]:
    with scratch_folder(settings.data_dir) as folder:
        copy = shutil.copyfile(path, folder / "backup")
        with closing(Sqlite(URL.create("sqlite", database=str(copy)), threads=1)) as backup:
            try:
                with backup.read() as connection:
                    whole = connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
                    usable = whole and revision_of(connection) is not None
            except exc.DatabaseError:
                usable = False
            if not usable:
                raise InputError(f"{path} is cut short, damaged or not a Nasion backup.")
            with backup.write() as connection:
                migrate(connection)
            yield backup


def _copy(source: Connection, target: Connection) -> dict[str, int]:
    # Events that wait to be sent stay behind: a restore must not announce them a second time.
    counts = {table.name: 0 for table in metadata.sorted_tables if table is not deliveries}
    for name in counts:
        table = metadata.tables[name]
        for rows in source.execute(select(table).execution_options(yield_per=BATCH_ROWS)).partitions():
            target.execute(table.insert(), [row._asdict() for row in rows])
            counts[name] += len(rows)
    return counts


def _advance_sequences(connection: Connection) -> None:
    """PostgreSQL, unlike SQLite, does not notice which ids were inserted."""
    if connection.dialect.name == "postgresql":
        for table in metadata.sorted_tables:
            if (column := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, column.name)
                connection.execute(select(func.setval(sequence, func.max(column))))
