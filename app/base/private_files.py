"""Files that only their owner can read."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from nasion.core.base.atomic_write import PRIVATE

SCRATCH_PREFIX = ".nasion-unfinished-"
ABANDONED_SECONDS = 3600


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A process that is killed cannot remove its own, so this first removes those that have long been untouched."""
    for earlier in private_folder(parent).glob(f"{SCRATCH_PREFIX}*"):
        with suppress(OSError):  # it has just gone, or is another user's
            if all(time.time() - each.stat().st_mtime > ABANDONED_SECONDS for each in [earlier, *earlier.iterdir()]):
                shutil.rmtree(earlier)
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=parent) as folder:
        yield Path(folder)


@contextmanager
def private_file(path: Path) -> Iterator[BinaryIO]:
    """Writes a file that is whole and on the disk afterwards: a key lost in a power cut loses every enrolment."""
    with scratch_folder(path.parent) as scratch:
        (partial := scratch / "partial").touch(PRIVATE)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_secret(path: Path, secret: str) -> None:
    with private_file(path) as file:
        file.write(f"{secret}\n".encode())
