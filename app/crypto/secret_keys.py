"""The operator's secret key: where it comes from, and how it wraps a data key."""

import os
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from nasion.app.base.environment import read_secret
from nasion.app.base.private_files import write_secret
from nasion.app.settings import Settings
from nasion.core.base.errors import InputError

SALT_BYTES = 16
NONCE_BYTES = 12


class WrongSecretKey(InputError):
    pass


class DamagedDataKey(WrongSecretKey):
    """It stops the same work, but no other secret key would help."""


def generated_files(settings: Settings) -> tuple[Path, Path]:
    """Where the generated key lies, and where its successor lies during a rotation."""
    return settings.data_dir / "secret-key", settings.data_dir / "next-secret-key"


def generate(file: Path) -> str:
    key = secrets.token_urlsafe(32)
    write_secret(file, key)
    return key


def secret_keys(settings: Settings) -> list[str]:
    """The keys at hand, the newest last."""
    found = [settings.secret("secret_key")]
    if not found[0]:
        # The successor is read first, because a rotation may be moving it into place.
        for file in reversed(generated_files(settings)):
            with suppress(FileNotFoundError):
                found.insert(0, read_secret(file))
    return [key for key in [*found, settings.secret("next_secret_key")] if key]


def _cipher(secret_key: str, salt: bytes) -> AESGCM:
    # Operators do choose passphrases, so each guess is made dear.
    return AESGCM(Scrypt(salt, length=32, n=2**14, r=8, p=1).derive(secret_key.encode()))


def wrap(secret_key: str, key_id: int, data_key: bytes) -> bytes:
    salt, nonce = os.urandom(SALT_BYTES), os.urandom(NONCE_BYTES)
    return salt + nonce + _cipher(secret_key, salt).encrypt(nonce, data_key, str(key_id).encode())


def unwrap(candidates: Sequence[str], key_id: int, wrapped: bytes) -> bytes:
    salt, rest = wrapped[:SALT_BYTES], wrapped[SALT_BYTES:]
    for secret_key in candidates:
        try:
            return _cipher(secret_key, salt).decrypt(rest[:NONCE_BYTES], rest[NONCE_BYTES:], str(key_id).encode())
        except (InvalidTag, ValueError):  # the last is for one that is cut short
            continue
    raise WrongSecretKey(
        f"The secret key is {'wrong' if candidates else 'missing'}: this data was encrypted with another. "
        "Set NASION_SECRET_KEY to that key. If it was generated, it is the file secret-key in the first data folder."
    )


def unwrap_one_of(candidates: Sequence[str], stored: Mapping[int, bytes], key_id: int) -> bytes:
    """A database's data keys are all wrapped in one secret key. If another opens, this one is damaged."""
    try:
        return unwrap(candidates, key_id, stored[key_id])
    except WrongSecretKey:
        other = min(stored.keys() - {key_id}, default=key_id)
        unwrap(candidates, other, stored[other])
    raise DamagedDataKey(
        f"The secret key is right, but the row {key_id} of the table data_keys is damaged. "
        "Restore a backup, or copy that row from one made since the last rotation."
    )
