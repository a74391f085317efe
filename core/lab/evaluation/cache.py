"""Faces and features kept between runs. They are biometric data, so only their owner may read them."""

import hashlib
import io
import shutil
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from nasion.core.base.atomic_write import PRIVATE, replacing
from nasion.core.surface import MEAN_FACE_FILE

CHECKSUM_BYTES = 4
STALE_SECONDS = 24 * 3600  # what other versions kept is deleted after this


def digest(*parts: object) -> str:
    """Of bytes and arrays by their contents, and of anything else by its repr."""
    whole = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            part = f"{part.dtype.str} {part.shape}".encode() + part.tobytes()
        whole.update(hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest())
    return whole.hexdigest()


@cache
def code_digest() -> str:
    """Results of other code must never be mistaken for this code's."""
    core = Path(__file__).resolve().parents[2]
    sources = [*sorted(core.rglob("*.py")), MEAN_FACE_FILE]
    return digest(*(path.read_bytes() for path in sources))


@dataclass(frozen=True)
class Cache:
    folder: Path | None = None  # None keeps nothing

    @classmethod
    def at(cls, folder: Path | None = None) -> "Cache":
        """In the user's cache folder unless told otherwise."""
        private = (folder or user_cache_path("nasion")) / "nasion-features"
        private.mkdir(mode=0o700, parents=True, exist_ok=True)
        private.chmod(0o700)
        current = private / code_digest()[:16]
        for other in private.iterdir():
            if other != current and time.time() - other.stat().st_mtime > STALE_SECONDS:
                shutil.rmtree(other, ignore_errors=True)
        return cls(current)

    def data(self, key: str, compute: Callable[[], bytes]) -> bytes:
        if self.folder is None:
            return compute()
        path = self.folder / key[:2] / key
        kept = path.read_bytes() if path.is_file() else b""
        if kept[:CHECKSUM_BYTES] == _checksum(kept[CHECKSUM_BYTES:]):
            return kept[CHECKSUM_BYTES:]
        data = compute()
        with replacing(path, PRIVATE) as file:
            file.write(_checksum(data) + data)
        return data

    def array(self, key: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        if self.folder is None:
            return compute()

        def packed() -> bytes:
            np.save(buffer := io.BytesIO(), compute(), allow_pickle=False)
            return buffer.getvalue()

        return np.asarray(np.load(io.BytesIO(self.data(key, packed)), allow_pickle=False))


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(CHECKSUM_BYTES)
