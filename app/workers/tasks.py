"""What the workers do. The server names these tasks but must not load OpenCV, so each imports the pipeline."""

import gc
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nasion.core.base.arrays import Floats
from nasion.core.base.errors import InputError
from nasion.core.landmarks.inspection import Inspection
from nasion.core.matching.model import Model, load_model
from nasion.core.matching.recogniser import Templates
from nasion.core.matching.site_learning import Fold, learns_sites
from nasion.core.scans.scan import ScanOptions
from nasion.core.scans.zone import Zone
from nasion.core.surface.face import Face, Quality
from nasion.core.surface.quality import AT_ENROLMENT


class ModelReplaced(Exception):
    """A model's file no longer holds the model that the server asked for."""


class Upload(NamedTuple):
    data: bytes
    filename: str


class Burst(NamedTuple):
    """One or more frames of one person."""

    frames: Sequence[Upload]
    options: ScanOptions
    zone: Zone | None = None  # in which the face must be


@dataclass(frozen=True)
class ModelFile:
    """Names a model to a worker. Calling it loads the model and warms its code."""

    path: Path
    fingerprint: str

    def __call__(self) -> None:
        from nasion.core.pipeline import warm_up

        warm_up([_model(self)])
        gc.freeze()  # or a full collection walks the compiler's objects in the middle of a scan


@dataclass(frozen=True)
class Probe:
    template: Templates
    quality: Quality


@dataclass(frozen=True)
class Sample(Probe):
    surface: bytes


def probe(file: ModelFile, burst: Burst) -> Probe:
    from nasion.core import pipeline

    model = _model(file)
    template, best, _ = pipeline.template_of(list(_faces(burst, model.recogniser.uses_texture).values()), model)
    return Probe(template, best.quality)


def sample(file: ModelFile, burst: Burst) -> Sample:
    from nasion.core import pipeline

    model = _model(file)
    texture = model.recogniser.uses_texture
    faces = list(_faces(burst, texture).values())
    template, best, frames = pipeline.template_of(faces, model, AT_ENROLMENT)
    # Every frame that was used is kept, so that another model gains as much from the burst as this one.
    return Sample(template, best.quality, pack_surface(frames, keep_grey=texture))


def inspect(burst: Burst) -> Inspection:
    from nasion.core import pipeline

    return pipeline.inspect(_faces(burst, texture=False))


def remake(file: ModelFile, surfaces: Sequence[bytes]) -> list[Templates | InputError]:
    """Each stored sample's template under another model, or why that model can make nothing of it."""
    from nasion.core import pipeline

    model = _model(file)

    def template(surface: bytes) -> Templates | InputError:
        try:
            return pipeline.template_of_stored(unpack_surface(surface), model)
        except InputError as refusal:
            return refusal

    return [template(surface) for surface in surfaces]


def run_fold(file: ModelFile, fold: Fold) -> list[Floats]:
    recogniser = _model(file).recogniser
    assert learns_sites(recogniser)
    return fold(recogniser)


def pack_surface(faces: Sequence[Face], *, keep_grey: bool = False) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, *(np.frombuffer(face.to_bytes(keep_grey=keep_grey), np.uint8) for face in faces))
    return buffer.getvalue()


def unpack_surface(surface: bytes) -> list[Face]:
    with np.load(io.BytesIO(surface), allow_pickle=False) as frames:
        return [Face.from_bytes(frame.tobytes()) for frame in frames.values()]


def _faces(burst: Burst, texture: bool) -> dict[int, Face]:
    from nasion.core import pipeline

    find = partial(pipeline.face_of, options=burst.options, texture=texture, zone=burst.zone)
    return pipeline.faces_of(burst.frames, lambda frame: find(*frame))


@lru_cache(maxsize=16)
def _model(file: ModelFile) -> Model:
    try:
        model = load_model(file.path)
    except InputError:
        raise ModelReplaced from None
    if model.fingerprint != file.fingerprint:
        raise ModelReplaced
    return model
