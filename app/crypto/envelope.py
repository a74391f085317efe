r"""The encryption of a gallery's file, which rests on a passphrase and on no installation's keys.

    "Nasion gallery, format 1\n" | salt (16 bytes) | Cobblestone-256 ciphertext

Cobblestone (c2sp.org/chunked-encryption) authenticates a stream chunk by chunk, and notices a missing end. Its key is
the Argon2id of the passphrase, and its context is the first line.
"""

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from itertools import chain

from cryptography.cobblestone import Cobblestone256Decryptor, Cobblestone256Encryptor
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from nasion.core.base.errors import InputError

FORMAT = 1
FIRST_LINE = b"Nasion gallery, format %d\n" % FORMAT
ANY_FIRST_LINE = re.compile(rb"Nasion gallery, format (\d{1,4})\n")
SALT_BYTES = 16
COMMITMENT_BYTES = 56  # Cobblestone's own header, which proves the key before any content
MAX_LINE_BYTES = 8 << 20  # twice what the largest sample can need: 32 frames with texture
LEAST_CHARACTERS, LEAST_DIFFERENT_CHARACTERS = 20, 11
ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"  # none looks like another


class UnreadableExport(InputError):
    code = "unreadable_export"


class WrongPassphrase(InputError):
    code = "wrong_passphrase"


def new_passphrase() -> str:
    """Of about 120 random bits."""
    groups = ("".join(secrets.choice(ALPHABET) for _ in range(5)) for _ in range(5))
    return passphrase if _is_strong(passphrase := "-".join(groups)) else new_passphrase()


def _is_strong(passphrase: str) -> bool:
    return len(passphrase) >= LEAST_CHARACTERS and len(set(passphrase)) >= LEAST_DIFFERENT_CHARACTERS


def require_plain(passphrase: str) -> str:
    """It travels in a header, and must be the same bytes from every keyboard."""
    if not (passphrase.isascii() and passphrase.isprintable()):
        raise InputError("A passphrase is one line of ASCII, without accents.")
    return passphrase.strip()


def _key(passphrase: str, salt: bytes) -> bytes:
    # RFC 9106's second recommendation. These costs are part of the format.
    kdf = Argon2id(salt=salt, length=32, iterations=3, lanes=4, memory_cost=64 * 1024)
    return kdf.derive(require_plain(passphrase).encode())


def encrypted(parts: Iterable[bytes], passphrase: str) -> Iterator[bytes]:
    if not _is_strong(require_plain(passphrase)):
        raise InputError(
            f"The passphrase is too weak: it needs {LEAST_CHARACTERS} characters, {LEAST_DIFFERENT_CHARACTERS} of them "
            "different. Whoever gets the file can guess without limit, so take six random words."
        )
    salt = os.urandom(SALT_BYTES)
    cipher, header = Cobblestone256Encryptor(_key(passphrase, salt), FIRST_LINE), FIRST_LINE + salt
    for part in parts:
        yield header + cipher.update(part)
        header = b""
    yield header + cipher.finalize()


def decrypted(chunks: Iterable[bytes], passphrase: str) -> Iterator[bytes]:
    """Each part is genuine when it comes, but the whole is complete only if this ends without an error."""
    chunks, start = iter(chunks), b""
    salt_end = len(FIRST_LINE) + SALT_BYTES
    header_end = salt_end + COMMITMENT_BYTES
    while len(start) < header_end and (chunk := next(chunks, None)) is not None:
        start += chunk
    _require_format(start)
    cipher = Cobblestone256Decryptor(_key(passphrase, start[len(FIRST_LINE) : salt_end]), FIRST_LINE)
    try:
        cipher.update(start[salt_end:header_end])
    except InvalidTag:
        raise WrongPassphrase("The passphrase does not open this file.") from None
    try:
        yield from map(cipher.update, chain([start[header_end:]], chunks))
        yield cipher.finalize()
    except InvalidTag:
        raise UnreadableExport("The file is cut short or altered. Copy or export it again.") from None


def _require_format(start: bytes) -> None:
    if not (found := ANY_FIRST_LINE.match(start)):
        raise UnreadableExport("This is not an exported gallery. Use the file that `nasion galleries export` wrote.")
    if found[0] != FIRST_LINE:
        raise UnreadableExport(f"The file has format {int(found[1])}, and this release reads {FORMAT}. Upgrade Nasion.")


def split_lines(parts: Iterable[bytes]) -> Iterator[bytes]:
    """What is encrypted is lines of text."""
    line = bytearray()
    for part in parts:
        for number, piece in enumerate(part.split(b"\n")):
            if number:
                yield bytes(line)
                line.clear()
            line += piece
            if len(line) > MAX_LINE_BYTES:
                raise UnreadableExport(f"The file has a record of more than {MAX_LINE_BYTES >> 20} MB.")
    if line:
        yield bytes(line)
