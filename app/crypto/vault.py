"""Encrypts columns with data keys, which the database holds wrapped in the secret key."""

import hmac
import json
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import Column, Connection, select

from nasion.app.base.clock import now
from nasion.app.crypto.secret_keys import NONCE_BYTES, generate, generated_files, secret_keys, unwrap_one_of, wrap
from nasion.app.crypto.tables import data_keys
from nasion.app.db.database import Database, Sqlite
from nasion.app.settings import Settings
from nasion.core.base.errors import InputError

log = logging.getLogger(__name__)
DIGEST_KEY_ID = 0
KEY_ID_BYTES = 4
ROTATION_LOCK = "data keys"
WRAPPED_KEYS = select(data_keys.c.id, data_keys.c.wrapped).order_by(data_keys.c.id.desc())
NEWEST_KEY = WRAPPED_KEYS.limit(1)


class Damaged(InvalidTag):
    """None of the database's keys opens the value: it was altered or moved."""


class Place(NamedTuple):
    table: str
    column: str
    bound: tuple[str | int, ...]


class DataKey(NamedTuple):
    wrapped: bytes
    plain: bytes
    cipher: AESGCM


class Vault:
    """A sealed value is the data key's id, a random nonce, and AES-256-GCM ciphertext bound to its column and row."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._keys: dict[int, DataKey] = {}
        # What failed to open in this process. Whoever mends a value takes it out.
        self.damaged: set[Place] = set()

    def unlock(self, connection: Connection) -> None:
        """Makes the first keys for a new database, and proves the secret key against any other."""
        if connection.scalar(NEWEST_KEY) is None:
            secret_key = (secret_keys(self._settings) or [self._first_secret_key()])[0]
            for key_id in (DIGEST_KEY_ID, DIGEST_KEY_ID + 1):
                add_data_key(connection, secret_key, key_id)
        self.load(connection)

    def _first_secret_key(self) -> str:
        if not isinstance(self._database, Sqlite):
            raise InputError(
                "PostgreSQL needs NASION_SECRET_KEY, the same on every replica. Make one with: openssl rand -base64 32"
            )
        return generate(generated_files(self._settings)[0])

    def load(self, connection: Connection) -> None:
        """Learns the data keys that are new to this process. After a rollback, a known id may name another key."""
        stored = {row.id: row.wrapped for row in connection.execute(WRAPPED_KEYS)}
        for key_id, wrapped in stored.items():
            if not self._knows(key_id, wrapped):
                plain = unwrap_one_of(secret_keys(self._settings)[::-1], stored, key_id)
                self._keys[key_id] = DataKey(wrapped, plain, AESGCM(plain))

    def _knows(self, key_id: int, wrapped: bytes) -> bool:
        return key_id in self._keys and self._keys[key_id].wrapped == wrapped

    def sealer(self, connection: Connection) -> Callable[..., bytes]:
        """`seal(column, plaintext, *bound)` for one write transaction, which a rotation waits for."""
        self._database.lock(connection, ROTATION_LOCK, shared=True)
        key_id, wrapped = connection.execute(NEWEST_KEY).one()
        if not self._knows(key_id, wrapped):
            self.load(connection)
        cipher, prefix = self._keys[key_id].cipher, int(key_id).to_bytes(KEY_ID_BYTES)

        def seal(column: Column[Any], plaintext: bytes, *bound: str | int) -> bytes:
            nonce = os.urandom(NONCE_BYTES)
            return prefix + nonce + cipher.encrypt(nonce, plaintext, _context(column, bound))

        return seal

    def open(self, column: Column[Any], sealed: bytes, *bound: str | int) -> bytes:
        """Raises Damaged, or WrongSecretKey if this process cannot tell. It blocks once after a rotation."""
        context, rest = _context(column, bound), memoryview(sealed)[KEY_ID_BYTES:]
        nonce, ciphertext = rest[:NONCE_BYTES], rest[NONCE_BYTES:]
        try:
            return self._keys[int.from_bytes(sealed[:KEY_ID_BYTES])].cipher.decrypt(nonce, ciphertext, context)
        except (KeyError, InvalidTag, ValueError):  # the last is for a value that is cut short
            with self._database.read() as connection:
                self.load(connection)
        # The id may be what is damaged. The tag shows which key is the right one.
        for key in list(self._keys.values()):
            with suppress(InvalidTag, ValueError):
                return key.cipher.decrypt(nonce, ciphertext, context)
        if (place := Place(column.table.name, column.name, bound)) not in self.damaged:
            self.damaged.add(place)
            log.error("%s is damaged in the row %s: it does not decrypt", column, list(bound))
        raise Damaged

    def digest(self, *parts: str | int) -> str:
        """A keyed hash, to look up a value such as a card number without storing it. Rotation leaves it the same."""
        return hmac.digest(self._keys[DIGEST_KEY_ID].plain, json.dumps(parts).encode(), "sha256").hex()


def add_data_key(connection: Connection, secret_key: str, key_id: int) -> None:
    wrapped = wrap(secret_key, key_id, AESGCM.generate_key(256))
    connection.execute(data_keys.insert().values(id=key_id, wrapped=wrapped, created_at=now()))


def _context(column: Column[Any], bound: tuple[str | int, ...]) -> bytes:
    if len(bound) != len(column.info["bound_to"]):
        raise TypeError(f"{column} is bound to {column.info['bound_to']}")
    return "\0".join((column.table.name, column.name, *map(str, bound))).encode()
