"""From entries to faces and their features, on all cores. A scan that fails is recorded and stops nothing."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nasion.core.base.errors import InputError, PoorQuality
from nasion.core.diagnosis import face_in
from nasion.core.lab.evaluation.cache import Cache, digest
from nasion.core.lab.parallel import Workers
from nasion.core.matching.model import Model
from nasion.core.pipeline import faces_of, template_of, with_texture
from nasion.core.scans.limits import MAX_BYTES
from nasion.core.scans.read import read_file
from nasion.core.scans.scan import ScanOptions
from nasion.core.sheets.manifest import Entry
from nasion.core.surface.bursts import fused
from nasion.core.surface.face import Face
from nasion.core.surface.quality import AT_ENROLMENT, AT_THE_DOOR, Limits, require_usable, shortcomings

ANY_QUALITY = Limits(np.inf, np.inf, np.inf, 0, 0)


@dataclass(frozen=True)
class Failure:
    """A failure to acquire."""

    code: str
    detail: str

    @classmethod
    def of(cls, error: InputError) -> "Failure":
        reasons = error.reasons if isinstance(error, PoorQuality) else ()
        return cls(reasons[0] if reasons else error.code, str(error))


@dataclass(frozen=True)
class Descriptor:
    """Of one face. The usable frames of a burst are fused into one."""

    compute: Callable[[Face], NDArray[Any]]
    key: str  # the same only where `compute` gives the same
    texture: bool = False
    cached: bool = True  # false where the key holds for this run alone

    def features(self, frames: Sequence[Face], limits: Limits) -> NDArray[Any]:
        return self.compute(with_texture(fused(_usable(frames, limits)), self.texture))


@dataclass(frozen=True)
class ModelDescriptor:
    """A model's template, made of a scan or a burst as the service makes it."""

    model: Model
    cached = True

    @cached_property
    def key(self) -> str:
        """The calibration counts, since it decides which frames of a burst agree."""
        return f"{self.model.fingerprint} {digest(self.model.calibration)}"

    @property
    def texture(self) -> bool:
        return self.model.recogniser.uses_texture

    def features(self, frames: Sequence[Face], limits: Limits) -> NDArray[Any]:
        return template_of(frames, self.model, limits).template


AnyDescriptor = Descriptor | ModelDescriptor


@dataclass(frozen=True)
class Described:
    features: dict[str, NDArray[Any] | Failure]  # by each descriptor's key
    face_digests: Sequence[str] = ()  # of each frame that has a face
    to_scan: NDArray[Any] = field(default_factory=lambda: np.eye(4))


@dataclass(frozen=True)
class Loader:
    workers: Workers = field(default_factory=Workers)
    cache: Cache = field(default_factory=Cache)
    quality_gate: bool = True
    enrols: bool = False  # holds gallery scans to the stricter limits of enrolment

    def faces(self, entries: Sequence[Entry], *, texture: bool = False) -> list[Face | Failure]:
        """Of a burst, the first usable frame. With `texture`, a scan that has none fails."""
        return list(self.workers.map("Finding faces", partial(self._for_worker()._face, texture), entries))

    def describe(
        self, entries: Sequence[Entry], descriptors: Sequence[AnyDescriptor], stage: str = "Describing scans"
    ) -> list[Described]:
        """Only the features are kept, so the faces of a large data set are never in memory together."""
        distinct = {descriptor.key: descriptor for descriptor in descriptors}
        return list(self.workers.map(stage, partial(self._for_worker()._describe, distinct), entries))

    def _for_worker(self) -> "Loader":
        return replace(self, workers=Workers())  # a progress bar does not pickle

    def _face(self, texture: bool, entry: Entry) -> Face | Failure:
        try:
            return with_texture(_usable(self._frames(entry, texture), self._limits(entry))[0], texture)
        except InputError as error:
            return Failure.of(error)

    def _describe(self, descriptors: Mapping[str, AnyDescriptor], entry: Entry) -> Described:
        try:
            frames = self._frames(entry, any(descriptor.texture for descriptor in descriptors.values()))
        except InputError as error:
            return Described(dict.fromkeys(descriptors, Failure.of(error)))
        shapes = [digest(face.depth, face.seen, face.quality) for face in frames]
        limits = self._limits(entry)
        features: dict[str, NDArray[Any] | Failure] = {}
        for key, descriptor in descriptors.items():
            cache = self.cache if descriptor.cached else Cache()
            greys = [face.grey for face in frames if descriptor.texture]
            try:
                features[key] = cache.array(
                    digest(key, shapes, limits, *greys), partial(descriptor.features, frames, limits)
                )
            except InputError as error:
                features[key] = Failure.of(error)
        return Described(features, shapes, frames[0].to_scan)

    def _limits(self, entry: Entry) -> Limits:
        if not self.quality_gate:
            return ANY_QUALITY
        return AT_ENROLMENT if self.enrols and entry.role == "gallery" else AT_THE_DOOR

    def _frames(self, entry: Entry, texture: bool) -> list[Face]:
        return list(faces_of(entry.paths, partial(self._found, entry.options, texture)).values())

    def _found(self, options: ScanOptions, texture: bool, path: Path) -> Face:
        read = partial(read_file, path, options, texture=texture)
        if self.cache.folder is None:
            return face_in(read())
        if contents := _whole_contents(path, texture):
            key, scan = digest(contents, path.suffixes, options), None
        else:
            scan = read()
            key = digest(*vars(scan).values())
        return Face.from_bytes(self.cache.data(key, lambda: face_in(scan or read()).to_bytes(keep_grey=texture)))


def _usable(frames: Sequence[Face], limits: Limits) -> list[Face]:
    usable = [face for face in frames if not shortcomings(face.quality, limits)]
    if not usable:
        require_usable(frames[0].quality, limits)
    return usable


def failures_of(entries: Sequence[Entry], outcomes: Sequence[object]) -> list[tuple[Entry, Failure]]:
    return [(entry, outcome) for entry, outcome in zip(entries, outcomes, strict=True) if isinstance(outcome, Failure)]


def why_unusable(entries: Sequence[Entry], outcomes: Sequence[object]) -> str:
    """A sentence to add to a refusal, with an example of the commonest failure. Empty if nothing failed."""
    failed = failures_of(entries, outcomes)
    if not failed:
        return ""
    commonest = Counter(failure.code for _, failure in failed).most_common(1)[0][0]
    entry, failure = next(pair for pair in failed if pair[1].code == commonest)
    return f" {len(failed)} scans could not be used, such as {entry.path}: {failure.detail}"


def _whole_contents(path: Path, texture: bool) -> bytes | None:
    """The file, if it alone decides the scan. Textures and glTF buffers may lie in other files."""
    try:
        if texture or ".gltf" in path.name.lower() or path.stat().st_size > MAX_BYTES:
            return None
        return path.read_bytes()
    except OSError:
        return None  # the reader says what is wrong
