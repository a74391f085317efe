"""A worker's task for surfaces that come from a file. The server opens stored ones itself, so they are proved first."""

import io
from collections.abc import Sequence
from zipfile import ZipFile

import numpy as np

from nasion.app.workers import tasks
from nasion.core.base.errors import InputError
from nasion.core.matching.recogniser import Templates
from nasion.core.surface.face import COLUMNS, ROWS

MOST_FRAMES, MOST_FRAME_BYTES = 32, 128 << 10  # unpacked


def check_and_remake(file: tasks.ModelFile, surfaces: Sequence[bytes]) -> list[Templates | InputError]:
    if not all(map(_is_sound, surfaces)):
        raise InputError("The file holds a sample whose surface is malformed.")
    return tasks.remake(file, surfaces)


def _is_sound(surface: bytes) -> bool:
    try:
        _require_small(surface, MOST_FRAMES * MOST_FRAME_BYTES)
        with np.load(io.BytesIO(surface), allow_pickle=False) as frames:
            for frame in frames.values():
                _require_small(frame.tobytes(), MOST_FRAME_BYTES)
        faces = tasks.unpack_surface(surface)
    except InputError:  # it says what to do about another release's surface
        raise
    except Exception:  # zipfile, zlib, NumPy and json each have their own
        return False
    maps = [each for face in faces for each in (face.depth, face.grey) if each is not None]
    return 0 < len(faces) <= MOST_FRAMES and all(each.shape == (ROWS, COLUMNS) for each in maps)


def _require_small(archive: bytes, most_bytes: int) -> None:
    if sum(member.file_size for member in ZipFile(io.BytesIO(archive)).infolist()) > most_bytes:
        raise ValueError
