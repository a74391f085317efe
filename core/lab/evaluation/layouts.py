"""FRGC, Bosphorus and BU-3DFE, recognised by the names of their files."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from nasion.core.base.arrays import Floats
from nasion.core.base.errors import InputError
from nasion.core.sheets.manifest import Entry, read_manifest

BOSPHORUS_CLASSES = {
    **dict.fromkeys(("lfau", "ufau", "cau"), "action_unit"),
    **{"n": "neutral", "yr": "yaw", "pr": "pitch", "cr": "mixture", "o": "occlusion"},
}
BU_EXPRESSIONS = {
    "ne": "neutral",
    "an": "anger",
    "di": "disgust",
    "fe": "fear",
    "ha": "happy",
    "sa": "sadness",
    "su": "surprise",
}
# Sides are told apart by position, because the files do not say whose left is meant.
LM3_LABELS = {
    "tip": ("nose tip",),
    "alar": ("left nose peak", "right nose peak"),
    "eye": ("inner left eye corner", "inner right eye corner"),
}


@dataclass(frozen=True)
class Layout:
    name: str
    example: str
    pattern: re.Pattern[str]  # of a lower-case file name; the first group is the subject
    group: Callable[[re.Match[str]], str | None]  # None leaves the file out

    def match(self, path: Path) -> re.Match[str] | None:
        return self.pattern.fullmatch(path.name.lower())


def _bosphorus_group(name: re.Match[str]) -> str | None:
    kind, code = name[2], name[3]
    if kind == "yr" and code.endswith("90"):
        return "profile"
    return code if kind == "e" else BOSPHORUS_CLASSES.get(kind)


FRGC = Layout("FRGC", "Fall2003range/02463d562.abs.gz", re.compile(r"(\d{5})d(\d+)\.abs(?:\.gz)?"), lambda _: "")
BOSPHORUS = Layout(
    "Bosphorus", "bs000/bs000_N_N_0.bnt", re.compile(r"(bs\d{3})_([a-z]+)_(\w+)_(\d+)\.bnt"), _bosphorus_group
)
BU_3DFE = Layout(
    "BU-3DFE",
    "F0001/F0001_AN03WH_F3D.wrl",
    re.compile(r"([fm]\d{4})_([a-z]{2})(\d\d)[a-z]{2}_(?:f3d|raw)\.wrl"),
    lambda name: BU_EXPRESSIONS.get(name[2]),
)


def read_data_set(path: Path) -> list[Entry]:
    """A manifest, one of the papers' data sets in its own layout, or a folder with a subfolder for each person."""
    if path.is_dir() and not (path / "manifest.csv").is_file():
        files = sorted(path.rglob("*"))
        for layout in (FRGC, BOSPHORUS, BU_3DFE):
            if entries := _entries(layout, files):
                return entries
    # A scan listed twice would be compared with itself.
    distinct: dict[tuple[Path, ...], Entry] = {}
    for entry in read_manifest(path):
        distinct.setdefault(entry.paths, entry)
    return list(distinct.values())


def _entries(layout: Layout, files: list[Path]) -> list[Entry]:
    # One file for each capture: .abs sorts before .abs.gz, and F3D before RAW.
    captures: dict[tuple[str, ...], Entry] = {}
    for path in files:
        if (name := layout.match(path)) and (group := layout.group(name)) is not None:
            captures.setdefault(name.groups(), Entry(path, path.name[: len(name[1])], group=group))
    return sorted(captures.values(), key=lambda entry: re.sub(r"\d+", lambda n: n[0].zfill(9), entry.path.name))


def true_landmarks(scan: Path, to_scan: Floats) -> dict[str, Floats]:
    """Those in the .lm3 file beside a scan, in the face frame and under our names."""
    path = scan.with_suffix(".lm3")
    if not path.is_file():
        return {}
    lines = [line.strip().lower() for line in path.read_text("latin-1").splitlines() if line.strip()]
    following = dict(pairwise(lines))
    found: dict[str, Floats] = {}
    for name, labels in LM3_LABELS.items():
        try:
            points = [np.array(following[label].split(), float).reshape(3) for label in labels if label in following]
        except ValueError:
            raise InputError(f"{path}: each label must be followed by a line of three numbers.") from None
        for point in points:
            in_face = np.linalg.solve(to_scan, np.append(point, 1))[:3]
            found[name if name == "tip" else f"{'left' if in_face[0] > 0 else 'right'}_{name}"] = in_face
    return found
