"""Which of a manifest's scans and subjects a score file means by its names."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from nasion.core.base.errors import InputError
from nasion.core.sheets.manifest import Entry


def spelt_alike(name: str) -> str:
    """macOS writes the accents of file names apart from their letters."""
    return unicodedata.normalize("NFC", name)


def first_frame(name: str) -> str:
    return name.partition("|")[0].strip().replace("\\", "/")


def whole_path(path: Path | str) -> str:
    return spelt_alike(os.path.abspath(path))


class Names:
    """Finds a scan by its path, or by as much of the end of it as is unique, with or without the extension."""

    def __init__(self, source: str, entries: Sequence[Entry]) -> None:
        self._source = source
        self._owners = {whole_path(entry.path): spelt_alike(entry.subject) for entry in entries}
        self._subjects = set(self._owners.values())

    def scan(self, name: str) -> str:
        """Its whole path, or nothing."""
        if len(found := self._candidates(name)) > 1:
            raise InputError(f"{self._source} names {name!r}, which could be {' or '.join(found[:2])}.")
        return found[0] if found else ""

    def subject(self, name: str) -> str:
        return spelt_alike(name) if spelt_alike(name) in self._subjects else ""

    def are_subjects(self, names: Sequence[str]) -> bool:
        """Or scans, whichever more of them are. Numbers may be both."""
        subjects = [subject for name in names if (subject := self.subject(name))]
        if not subjects:
            return False
        owners = [self._owners[found[0]] for found in map(self._candidates, names) if len(found) == 1]
        if len(owners) == len(subjects) and owners != subjects:
            raise InputError(f"The references of {self._source} could be subjects or scans. Write scans' extensions.")
        return len(subjects) >= len(owners)

    def _candidates(self, name: str) -> list[str]:
        if (whole := whole_path(path := first_frame(name))) in self._owners:
            return [whole]
        return self._by_ending.get(spelt_alike("/".join(part for part in Path(path).parts if part != "..")), [])

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self._owners:
            for ending in set(_endings(Path(path))):
                paths[ending].append(path)
        return paths


def _endings(path: Path) -> Iterator[str]:
    for start in range(1, len(path.parts)):
        ending = "/".join(path.parts[start:])
        yield from (ending, ending.removesuffix(path.suffix))
