"""Which scan shows whom: from a manifest, or from a folder with one subfolder per person."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from nasion.core.base.errors import InputError
from nasion.core.scans.scan import ScanOptions
from nasion.core.sheets.cells import calculated, number, truth
from nasion.core.sheets.sheet import Columns, Row, read_sheet

ROLES = ("gallery", "probe")
OPTIONS = tuple(option.name for option in fields(ScanOptions))
SYNONYMS = {"subject_id": "subject", "file": "path", "file_name": "path", "file_path": "path"}
MANIFEST = Columns(("path", "subject"), ("role", "group", *OPTIONS), SYNONYMS)


@dataclass(frozen=True)
class Entry:
    path: Path  # of a burst, its first frame
    subject: str
    role: str = ""  # "gallery", "probe", or empty where the manifest does not say
    group: str = ""
    options: ScanOptions = field(default_factory=ScanOptions)
    later_frames: tuple[Path, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)  # the manifest's other cells

    @property
    def paths(self) -> tuple[Path, ...]:
        """The one scan, or the frames of a burst."""
        return (self.path, *self.later_frames)


def read_manifest(path: Path | str, *, encoding: str | None = None, worksheet: str | None = None) -> list[Entry]:
    """A folder that holds a manifest.csv is read through it."""
    path = manifest_in(Path(path))
    try:
        entries = list(_from_folder(path) if path.is_dir() else _from_sheet(path, encoding, worksheet))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if not entries:
        raise InputError(f"{path} has no scans. Give a CSV with path and subject, or a subfolder for each person.")
    return entries


def manifest_in(path: Path) -> Path:
    return path / "manifest.csv" if (path / "manifest.csv").is_file() else path


def paths_in(cell: str) -> list[str]:
    """Paths joined by | are the frames of one burst."""
    return [path.strip().replace("\\", "/") for path in cell.split("|")]


def frames(cell: str) -> list[str]:
    if not all(paths := paths_in(calculated("path", cell))) or "\0" in cell:
        raise InputError(f"the path is {cell!r}. Name one file, or the frames of a burst with a | between them.")
    return paths


def scan_role(cells: Mapping[str, str]) -> str:
    if (role := cells.get("role", "").lower()) and role not in ROLES:
        raise InputError(f"the role is {cells['role']!r}. Write gallery or probe, or leave it empty.")
    return role


def scan_options(cells: Mapping[str, str]) -> ScanOptions:
    return ScanOptions(**{name: _option(name, calculated(name, cells[name])) for name in OPTIONS if cells.get(name)})


def _option(name: str, cell: str) -> Any:
    if name == "distortion":
        from nasion.core.scans.lens import coefficients  # it loads the compiler

        return coefficients(cell)
    return truth(name, cell) if name == "mirrored" else number(name, cell)


def _from_folder(folder: Path) -> Iterator[Entry]:
    from nasion.core.scans.read import scans_among

    for person in sorted(folder.iterdir()):
        if person.is_dir():
            files = (path for path in sorted(person.rglob("*")) if path.is_file())
            visible = [path for path in files if not any(_hidden(part) for part in path.relative_to(folder).parts)]
            names = set(scans_among([path.name.lower() for path in visible]))
            yield from (Entry(path, person.name) for path in visible if path.name.lower() in names)


def _hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _from_sheet(manifest: Path, encoding: str | None, worksheet: str | None) -> Iterator[Entry]:
    owners: dict[Path, tuple[int, str]] = {}

    def checked(row: Row) -> Entry:
        entry = _entry(row.cells, manifest.parent)
        for path in entry.paths:
            earlier, subject = owners.setdefault(path, (row.line, entry.subject))
            if subject != entry.subject:
                raise InputError(f"line {earlier} gives the same scan to another subject.")
        return entry

    return read_sheet(manifest, MANIFEST, encoding=encoding, worksheet=worksheet).each(checked)


def _entry(cells: dict[str, str], folder: Path) -> Entry:
    for name in MANIFEST.required:
        if not calculated(name, cells[name]):
            raise InputError(f"the {name} is empty.")
    first, *later = (folder / path for path in frames(cells["path"]))
    others = {name: cell for name, cell in cells.items() if name not in (*MANIFEST.required, *MANIFEST.optional)}
    group = cells.get("group", "").lower()
    return Entry(first, cells["subject"], scan_role(cells), group, scan_options(cells), tuple(later), others)
