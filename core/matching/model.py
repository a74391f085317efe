"""A model is a recogniser with its calibration. Its file is one .npz of plain arrays and JSON, never a pickle."""

import hashlib
import json
import pkgutil
import zipfile
import zlib
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np

from nasion.core.base.atomic_write import replacing
from nasion.core.base.errors import InputError, TooLarge
from nasion.core.calibration.calibration import Calibration
from nasion.core.matching import format_1
from nasion.core.matching.encoded import Encoded
from nasion.core.matching.recogniser import Recogniser
from nasion.core.matching.site import Site
from nasion.core.matching.sources import NO_FILES, UNKNOWN, Sources
from nasion.core.surface import FIRST_MEAN_FACE_DIGEST, MEAN_FACE_DIGEST

FORMAT_VERSION = 2
SHIPPED = ("fusion", "patches", "curves", "thd")  # also the kinds: what a model sees of a face
# How it compares faces. A file names a method, never a module, and each is imported only when it is needed.
METHODS = {
    "encoded": "nasion.core.matching.encoded:Encoded",
    "patches": "nasion.core.matching.nasal:Patches",
    "curves": "nasion.core.matching.nasal:Curves",
    "thd": "nasion.core.matching.thd:Thd",
}
SHIPPED_FOLDER = Path(__file__).resolve().parents[1] / "models"
MOST_UNPACKED_BYTES = 2 << 30
HEADER, ARRAY_PREFIX = "header", "array."


@dataclass(frozen=True)
class Model:
    name: str
    recogniser: Recogniser
    calibration: Calibration
    generation: int = 0  # of a shipped model: a later one replaces an earlier, and never the reverse
    kept_fingerprint: str | None = None  # of the model whose templates this one shares
    sources: Sources = UNKNOWN

    @cached_property
    def fingerprint(self) -> str:
        """Of the recogniser alone: templates stay valid when a model is renamed or calibrated again."""
        # 11 and 11.0 are one setting, which loading may turn from the first into the second.
        settings = json.loads(json.dumps(self.recogniser.settings()), parse_int=float)
        described = [self.recogniser.kind, settings, MEAN_FACE_DIGEST]
        return self.kept_fingerprint or _fingerprint(described, self.recogniser.arrays())

    def at(self, site: Site | None) -> "Model":
        """The same templates, scored as that site has taught."""
        if site is None:
            return self
        if not isinstance(self.recogniser, Encoded):
            raise TypeError(f"The model {self.name} cannot use a site.")
        return replace(self, recogniser=self.recogniser.at(site), kept_fingerprint=self.fingerprint)

    def save(self, path: Path | str) -> None:
        header = {
            "format": FORMAT_VERSION,
            "name": self.name,
            "generation": self.generation,
            "kind": self.recogniser.kind,
            "method": "encoded" if isinstance(self.recogniser, Encoded) else self.recogniser.kind,
            "mean_face": MEAN_FACE_DIGEST,
            "kept_fingerprint": self.kept_fingerprint,
            "settings": self.recogniser.settings(),
            "calibration": self.calibration.model_dump(),
            "sources": self.sources.model_dump(),
        }
        parts = {ARRAY_PREFIX + name: array for name, array in self.recogniser.arrays().items()}
        parts[HEADER] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        with replacing(Path(path)) as file:
            np.savez_compressed(file, allow_pickle=False, **parts)


def _fingerprint(described: list[object], arrays: format_1.Arrays) -> str:
    digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def known_kind(kind: str) -> str:
    if kind not in SHIPPED:
        raise InputError(f"There is no kind of model called {kind!r}. The kinds are {', '.join(SHIPPED)}.")
    return kind


def load_model(name_or_path: str | Path) -> Model:
    """A shipped model by its name, read once, or a model file by its path."""
    if isinstance(name_or_path, str) and name_or_path in SHIPPED:
        return _shipped(name_or_path)
    return _read(Path(name_or_path))


@cache
def _shipped(name: str) -> Model:
    return _read(SHIPPED_FOLDER / f"{name}.npz")


def _read(path: Path) -> Model:
    if not path.is_file():
        raise InputError(f"There is no model file {path}. The shipped models are {', '.join(SHIPPED)}.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
                raise TooLarge(f"{path} unpacks to more than {MOST_UNPACKED_BYTES >> 30} GB, which no model does.")
        with np.load(path, allow_pickle=False) as parts:
            header = json.loads(parts[HEADER].tobytes())
            arrays = {name.removeprefix(ARRAY_PREFIX): parts[name] for name in parts.files if name != HEADER}
        return _restored(path, header, arrays)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a model file from `nasion train` or `calibrate`.") from error


def _restored(path: Path, header: dict[str, Any], arrays: format_1.Arrays) -> Model:
    if header["format"] not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{path} has model format {header['format']}, from a newer Nasion. Upgrade Nasion to use it.")
    kind = known_kind(header["kind"])
    if header["format"] == 1:
        fingerprint = _fingerprint([kind, header["settings"]], arrays)
        header["method"], header["settings"], arrays = format_1.converted(kind, header["settings"], arrays)
        header |= {"generation": 0, "mean_face": FIRST_MEAN_FACE_DIGEST, "kept_fingerprint": fingerprint}
    if header["mean_face"] != MEAN_FACE_DIGEST:
        raise InputError(f"{path} was made for faces aligned to another mean face. Train the model again.")
    method = cast(type[Recogniser], pkgutil.resolve_name(METHODS[header["method"]]))
    recogniser = method.restore(kind, header["settings"], arrays)
    calibration = Calibration.model_validate(header["calibration"])
    generation = int(header["generation"])  # only `build-models` writes one above 0
    sources = Sources.model_validate(header.get("sources", NO_FILES if generation else UNKNOWN))
    return Model(header["name"], recogniser, calibration, generation, header["kept_fingerprint"], sources)
