"""What a run was made of, so that it can be checked and repeated."""

import hashlib
import platform
from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from nasion.core.calibration.calibration import Record
from nasion.core.lab.evaluation.cache import code_digest
from nasion.core.lab.parallel import Workers
from nasion.core.matching.sources import Sources
from nasion.core.sheets.manifest import Entry

LIBRARIES = ("numpy", "scipy", "numba")


class InputFile(Record):
    role: Literal["manifest", "model", "scores"]
    path: str
    sha256: str | None


class Provenance(Record):
    version: str
    code_sha256: str  # of the sources in core/, which tells builds of one version apart
    environment: dict[str, str]
    command: str | None  # None from Python
    options: dict[str, Any]
    files: list[InputFile]
    scans_sha256: str | None  # of the scans' hashes, sorted, with a line break after each
    scans: dict[str, str]  # each file that could be read, and its SHA-256


class Overlap(Record):
    """How many of the scans under test a method has seen before."""

    status: Literal["none", "some", "unknown"]
    trained: int
    calibrated: int
    recorded: int  # how many files it knows that it has seen


def sha256_of(path: Path) -> str | None:
    """None for what is no readable file."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        pass
    return None


def hashes_of(entries: Iterable[Entry], workers: Workers) -> dict[str, str]:
    paths = list(dict.fromkeys(path for entry in entries for path in entry.paths))
    hashes = workers.map_in_threads("Hashing scans", sha256_of, paths)
    return {str(path): sha256 for path, sha256 in zip(paths, hashes, strict=True) if sha256}


def overlap(sources: Sources, entries: Sequence[Entry], hashes: Mapping[str, str]) -> Overlap:
    def among(seen: Collection[str]) -> int:
        return sum(any(hashes.get(str(path)) in seen for path in entry.paths) for entry in entries)

    trained, calibrated = among(set(sources.trained)), among(set(sources.calibrated))
    return Overlap(
        status="some" if trained or calibrated else "none" if sources.complete else "unknown",
        trained=trained,
        calibrated=calibrated,
        recorded=len({*sources.trained, *sources.calibrated}),
    )


def provenance(
    command: str | None, options: dict[str, Any], files: list[InputFile], scans: dict[str, str]
) -> Provenance:
    listing = "".join(f"{sha256}\n" for sha256 in sorted(scans.values()))
    machine = {"system": f"{platform.system()} {platform.machine()}", "python": platform.python_version()}
    return Provenance(
        version=version("nasion"),
        code_sha256=code_digest(),
        environment=machine | {name: version(name) for name in LIBRARIES},
        command=command,
        options=options,
        files=files,
        scans_sha256=hashlib.sha256(listing.encode()).hexdigest() if scans else None,
        scans=scans,
    )
