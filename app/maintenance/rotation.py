"""Moves everything to a new secret key and a new data key while the service runs. If interrupted, run it again.

Wrapping the old data key anew would not do: whoever has the old secret key and any old backup has that data key.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sqlalchemy import Column, Connection, LargeBinary, func, select, tuple_

from nasion.app.base.caller import SYSTEM
from nasion.app.base.clock import now
from nasion.app.base.environment import read_secret
from nasion.app.base.private_files import write_secret
from nasion.app.crypto.secret_keys import generate, generated_files, secret_keys, unwrap, wrap
from nasion.app.crypto.tables import data_keys
from nasion.app.crypto.vault import (
    DIGEST_KEY_ID,
    KEY_ID_BYTES,
    NEWEST_KEY,
    ROTATION_LOCK,
    WRAPPED_KEYS,
    Vault,
    add_data_key,
)
from nasion.app.maintenance.sealed_values import (
    Damage,
    SealedRow,
    bound_in,
    open_in_row,
    primary_key_of,
    sealed_columns,
)
from nasion.app.runtime.runtime import Runtime
from nasion.core.base.errors import InputError

BATCH_ROWS = 100


@dataclass(frozen=True)
class Rotation:
    values: int
    damaged: list[Damage]  # left as they were
    retired_key_file: Path | None = None


def rotate(runtime: Runtime) -> Rotation:
    settings = runtime.settings
    if successor := settings.secret("next_secret_key"):
        if successor == secret_keys(settings)[0]:
            raise InputError("NASION_NEXT_SECRET_KEY is the key in use. Make a new one with: openssl rand -base64 32")
        return _move_to(runtime, successor)
    if settings.secret("secret_key"):
        raise InputError("First give every replica, and this command, the new key as NASION_NEXT_SECRET_KEY.")

    current_file, successor_file = generated_files(settings)
    successor = (successor_file.exists() and read_secret(successor_file)) or generate(successor_file)
    done = _move_to(runtime, successor)
    # Older backups open only with the old key.
    retired_file = current_file.with_name(f"secret-key.until-{now():%Y%m%dT%H%M%S.%f}")
    write_secret(retired_file, str(read_secret(current_file)))
    write_secret(current_file, successor)
    successor_file.unlink()
    return replace(done, retired_key_file=retired_file)


def _move_to(runtime: Runtime, successor: str) -> Rotation:
    database = runtime.database
    with database.write() as connection:
        # Writers hold this lock while they seal, so once we commit, none uses an older data key.
        database.lock(connection, ROTATION_LOCK)
        newest = connection.execute(NEWEST_KEY).one().id + 1
        for key_id, wrapped in connection.execute(WRAPPED_KEYS).all():
            data_key = unwrap(secret_keys(runtime.settings), key_id, wrapped)
            connection.execute(
                data_keys.update().filter_by(id=key_id).values(wrapped=wrap(successor, key_id, data_key))
            )
        add_data_key(connection, successor, newest)
    with database.read() as connection:
        runtime.vault.load(connection)

    damaged: list[Damage] = []
    values = sum(_reseal(runtime, column, newest, damaged) for column in sealed_columns())
    with database.write(erases=True) as connection:
        _require_newest(connection, newest)
        connection.execute(data_keys.delete().where(data_keys.c.id != DIGEST_KEY_ID, data_keys.c.id < newest))
        details = {"values": values, "damaged": len(damaged)}
        runtime.audit.record(connection, SYSTEM, "secret_key.rotated", details=details)
    return Rotation(values, damaged)


def _require_newest(connection: Connection, key_id: int) -> None:
    if connection.scalar(NEWEST_KEY) != key_id:
        raise InputError("Another rotation has begun, or the database was rolled back. Run rotate-key again.")


def _reseal(runtime: Runtime, column: Column[Any], newest: int, damaged: list[Damage]) -> int:
    """Returns how many values it sealed anew, and adds the others to `damaged`."""
    key = list(column.table.primary_key)
    # Not "less than": a damaged id may be any number.
    outdated = func.substr(column, 1, KEY_ID_BYTES, type_=LargeBinary) != newest.to_bytes(KEY_ID_BYTES)
    # Rows that a request holds are left for another pass, so that the two never deadlock.
    first = select(column.table).where(outdated).order_by(*key).limit(BATCH_ROWS).with_for_update(skip_locked=True)
    batch, count = first, 0
    left: set[tuple[str | int, ...]] = set()
    while True:
        started = time.monotonic()
        with runtime.database.write(flush=False) as connection:
            rows = connection.execute(batch).all()
            untried = [row for row in rows if primary_key_of(column, row) not in left]
            found = list(_reseal_rows(connection, runtime.vault, column, untried))
            _require_newest(connection, newest)
        damaged += found
        left |= {damage.row for damage in found}
        count += len(untried) - len(found)
        if not rows:
            with runtime.database.read() as connection:
                if left >= set(map(tuple, connection.execute(select(*key).where(outdated).limit(len(left) + 1)))):
                    return count
        batch = first.where(tuple_(*key) > primary_key_of(column, rows[-1])) if rows else first
        # SQLite has one writer, and the service polls for its turn.
        time.sleep(time.monotonic() - started)


def _reseal_rows(
    connection: Connection, vault: Vault, column: Column[Any], rows: Sequence[SealedRow]
) -> Iterator[Damage]:
    seal = vault.sealer(connection)
    for row in rows:
        if isinstance(opened := open_in_row(connection, vault, column, row), Damage):
            yield opened
        else:
            this_row = (part == row._mapping[part] for part in column.table.primary_key)
            sealed = seal(column, opened, *bound_in(column, row))
            connection.execute(column.table.update().where(*this_row).values({column: sealed}))
