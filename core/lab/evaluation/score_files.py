"""Scores that were made elsewhere: a list of pairs or a matrix, in a sheet, a NumPy file or an array."""

import os
import re
import zipfile
import zlib
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from nasion.core.base.arrays import Floats, Integers
from nasion.core.base.errors import InputError, TooLarge
from nasion.core.sheets.cells import calculated
from nasion.core.sheets.delimited import read_delimited
from nasion.core.sheets.grid import Grid
from nasion.core.sheets.sheet import BLANKS, ZIP, Columns, Row, column_name, parse_sheet, sheet_bytes

MAX_BYTES = 128 * 2**20
SYNONYMS = {
    **dict.fromkeys(("probe_path", "query"), "probe"),
    **dict.fromkeys(("reference_path", "gallery", "gallery_path"), "reference"),
    **dict.fromkeys(("similarity", "distance"), "score"),
    "gallery_subject": "reference_subject",
}
PAIRS = Columns(("probe", "reference", "score"), ("probe_subject", "reference_subject"), SYNONYMS)
MATRIX_CORNER = re.compile(r"|(probe|query|path|scan)s?(_.*)?")
NO_SCORE = {"", "na", "n/a", "#n/a", "none", "null"}


@dataclass(frozen=True, eq=False)
class Scores:
    """A score file's path, or a (probes, references) array. NaN stands for a comparison that failed."""

    source: Path | str | ArrayLike
    probes: Sequence[Path | str] = ()  # the scans of an array's rows
    references: Sequence[Path | str] = ()  # the scans or subjects of its columns
    distances: bool = False  # lower is more alike
    name: str = ""

    @property
    def path(self) -> Path | None:
        return Path(self.source) if isinstance(self.source, str | os.PathLike) else None

    @property
    def label(self) -> str:
        return self.name or str(self.path or "scores")


@dataclass(frozen=True)
class ScoreList:
    """Pairs, each as a place in `probes` and in `references`. A bare matrix has no names."""

    values: Floats  # as they were given
    rows: Integers
    columns: Integers
    probes: Sequence[str]
    references: Sequence[str]
    probe_subjects: Sequence[str] = ()  # where the file tells them
    reference_subjects: Sequence[str] = ()
    distances: bool = False
    name: str = ""


def read_scores(scores: Scores) -> ScoreList:
    if (path := scores.path) is None:
        found = _matrix(scores.label, scores.source, scores.probes, scores.references)
    else:
        found = _numpy_file(path, scores) if path.suffix.lower() in (".npy", ".npz") else _sheet(path, scores.distances)
    if not np.isfinite(found.values).any():
        raise InputError(f"{scores.label} holds no scores.")
    return replace(found, distances=found.distances or scores.distances, name=scores.label)


def _matrix(name: str, source: object, probes: Sequence[object], references: Sequence[object]) -> ScoreList:
    values = np.asarray(source)
    if values.ndim != 2 or values.dtype.kind not in "fiu" or not values.size:
        raise InputError(f"{name} must be a matrix of numbers, with a row for each probe.")
    if (len(probes) or len(references)) and values.shape != (len(probes), len(references)):
        raise InputError(f"{name} has the shape {values.shape}, but names {len(probes)} by {len(references)} scans.")
    rows, columns = np.divmod(np.arange(values.size, dtype=np.int32), values.shape[1])
    flat = values.ravel().astype(np.promote_types(values.dtype, np.float32), copy=False)
    return ScoreList(flat, rows, columns, list(map(str, probes)), list(map(str, references)))


def _numpy_file(path: Path, scores: Scores) -> ScoreList:
    """An NPY matrix, or an NPZ with the arrays that `--export` writes."""
    try:
        packed = zipfile.is_zipfile(path)
        if (_unpacked_size(path) if packed else path.stat().st_size) > MAX_BYTES:
            raise TooLarge(f"The scores in {path} take more than {MAX_BYTES // 2**20} MB. Use fewer probes.")
        if not packed:
            return _matrix(str(path), np.load(path, allow_pickle=False), scores.probes, scores.references)
        with np.load(path, allow_pickle=False) as parts:
            subjects = [list(map(str, parts.get(f"{side}_subjects", ()))) for side in ("probe", "reference")]
            found = _matrix(str(path), parts["scores"], parts["probe_paths"], parts.get("reference_paths", subjects[1]))
        return replace(found, probe_subjects=subjects[0], reference_subjects=subjects[1])
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, MemoryError) as error:
        wanted = "scores, probe_paths, and reference_paths or reference_subjects"
        raise InputError(f"{path} is neither an NPY matrix nor an NPZ file with {wanted}.") from error


def _unpacked_size(path: Path) -> int:
    """Of the largest part that is read. An export's features are not."""
    with zipfile.ZipFile(path) as archive:
        return max(part.file_size for part in archive.infolist() if part.filename != "features.npy")


class Numbers:
    """Reads a file's scores. Its decimal mark is one for the whole file, and `1,234` alone does not tell which."""

    def __init__(self, name: str) -> None:
        self._name, self._values = name, array("d")
        self._examples: dict[str, str] = {}  # of a point, a decimal comma, and a comma that may group thousands

    def add(self, cell: str) -> None:
        try:
            value = float(cell)
            if "." in cell:
                self._examples.setdefault("point", cell)
        except ValueError:
            value = self._unusual(cell)
        self._values.append(value)

    def _unusual(self, cell: str) -> float:
        if cell.lower() in NO_SCORE:
            return np.nan
        plain = calculated("the score", cell).replace("\N{MINUS SIGN}", "-")
        try:
            value = float(plain.replace(",", "."))
        except ValueError:
            raise InputError(
                f"the score is {cell!r}. Write a plain number with no thousands separator, or nothing."
            ) from None
        if "," in plain:
            self._examples.setdefault("either" if re.fullmatch(r"[-+]?[1-9]\d?\d?,\d{3}", plain) else "comma", cell)
        return value

    def values(self) -> Floats:
        point, comma, either = map(self._examples.get, ("point", "comma", "either"))
        if point and (comma or either):
            raise InputError(
                f"{self._name} has both {point} and {comma or either}. Use one decimal mark, and no other."
            )
        if either and not comma:
            raise InputError(f"{self._name} has {either}, whose comma may group thousands. Write points, or no commas.")
        return np.asarray(self._values)


def _sheet(path: Path, distances: bool) -> ScoreList:
    try:
        data = sheet_bytes(path, MAX_BYTES)
    except TooLarge:
        raise TooLarge(f"{path} is larger than {MAX_BYTES // 2**20} MB. Save the scores as NPZ.") from None
    if not data.startswith(ZIP):
        grid = read_delimited(data, str(path), lambda cells: PAIRS.fit(cells) or _heads_matrix(cells), None)
        if grid is None:
            raise InputError(
                f"{path} has no header. A list of pairs needs the columns probe, reference and score. A matrix needs "
                "the references' names in its first row, after an empty cell, and the probes' in its first column."
            )
        if not PAIRS.fit(grid.header):
            return _csv_matrix(str(path), grid)
        del grid
    return _pair_list(str(path), data, distances)


def _heads_matrix(cells: list[str]) -> bool:
    names = [cell for cell in cells[1:] if cell.strip(BLANKS)]
    if len(names) < 2 or not MATRIX_CORNER.fullmatch(column_name(cells[0])):
        return False
    return not {"reference", "score"} & set(PAIRS.names(names))  # a list of pairs that lacks a column


def _csv_matrix(name: str, grid: Grid) -> ScoreList:
    references = [cell.strip(BLANKS) for cell in grid.header[1:]]
    while not references[-1]:
        references.pop()
    probes, numbers = [], Numbers(name)
    for line, written in grid.lines:
        cells = [cell.strip(BLANKS) for cell in written]
        if not any(cells) or written == grid.header or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        probe, *scores = cells
        try:
            if len(scores) < len(references) or any(scores[len(references) :]):
                raise InputError(f"it has {len(scores)} scores for {len(references)} references.")
            for cell in scores[: len(references)]:
                numbers.add(cell)
        except InputError as error:
            raise InputError(f"{name}, line {line}: {error}") from None
        probes.append(probe)
    return _matrix(name, numbers.values().reshape(len(probes), len(references)), probes, references)


class Side:
    """The probes or the references of a list of pairs."""

    def __init__(self, column: str) -> None:
        self._column, self._subject_column = column, f"{column}_subject"
        self.names: dict[str, int] = {}
        self.subjects: list[str] = []
        self.places = array("i")

    def add(self, cells: Mapping[str, str]) -> None:
        name, subject = cells[self._column], cells.get(self._subject_column, "")
        if (place := self.names.get(name)) is None:
            if not calculated(self._column, name):
                raise InputError(f"the {self._column} is empty.")
            place = self.names[name] = len(self.names)
            self.subjects.append(subject)
        elif subject != self.subjects[place]:
            raise InputError(f"an earlier line gives {name} to another subject.")
        self.places.append(place)


def _pair_list(name: str, data: bytes, distances: bool) -> ScoreList:
    sheet = parse_sheet(data, name, PAIRS)
    heading = column_name(sheet.headings["score"])
    if distances and heading == "similarity":
        raise InputError(f"{name} was given as distances, but its column is called similarity.")
    probes, references, numbers = Side("probe"), Side("reference"), Numbers(name)

    def add(row: Row) -> None:
        if row.cut_off:
            raise InputError("the file ends in the middle of this row.")
        probes.add(row.cells)
        references.add(row.cells)
        numbers.add(row.cells["score"])

    for _ in sheet.each(add):
        pass
    places = np.asarray(probes.places), np.asarray(references.places)
    names, subjects = (list(probes.names), list(references.names)), (probes.subjects, references.subjects)
    return ScoreList(numbers.values(), *places, *names, *subjects, heading == "distance")
