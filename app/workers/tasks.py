"""What the workers do. The server names these tasks but must not load OpenCV, so each imports the pipeline."""

import gc
import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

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
from nasion.core.surface.quality import AT_ENROLMENT, AT_THE_DOOR, Limits

if TYPE_CHECKING:
    from nasion.core.pipeline import Acquired


class ModelReplaced(Exception):
    """A model's file no longer holds the model that the server asked for."""


class Upload(NamedTuple):
    data: bytes
    filename: str


@dataclass(frozen=True)
class Look:
    """A frame that a worker has read already."""

    outcome: Face | InputError
    template: Templates | None = None


class Burst(NamedTuple):
    """One or more frames of one person."""

    frames: Sequence[Upload | Look]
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
    template, best, _ = _acquired(_model(file), burst, AT_THE_DOOR)
    return Probe(template, best.quality)


def sample(file: ModelFile, burst: Burst) -> Sample:
    model = _model(file)
    template, best, frames = _acquired(model, burst, AT_ENROLMENT)
    # Every frame that was used is kept, so that another model gains as much from the burst as this one.
    return Sample(template, best.quality, pack_surface(frames, keep_grey=model.recogniser.uses_texture))


def look(file: ModelFile, burst: Burst) -> list[Look]:
    """The work on some of a burst's frames that needs none of the others."""
    from nasion.core import pipeline

    recogniser = _model(file).recogniser

    def look_at(frame: Upload | Look) -> Look:
        try:
            face = _face(frame, burst, recogniser.uses_texture)
        except pipeline.PASSED_OVER as miss:
            return Look(miss)
        with suppress(InputError):  # whether that refuses the burst depends on its other frames
            return Look(face, pipeline.frame_template(recogniser, face, judged=False))
        return Look(face)

    return [look_at(frame) for frame in burst.frames]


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


def _acquired(model: Model, burst: Burst, limits: Limits) -> "Acquired":
    from nasion.core import pipeline

    faces = _faces(burst, model.recogniser.uses_texture)
    made = [frame.template if isinstance(frame := burst.frames[number], Look) else None for number in faces]
    return pipeline.template_of(list(faces.values()), model, limits, made)


def _faces(burst: Burst, texture: bool) -> dict[int, Face]:
    from nasion.core import pipeline

    return pipeline.faces_of(burst.frames, lambda frame: _face(frame, burst, texture))


def _face(frame: Upload | Look, burst: Burst, texture: bool) -> Face:
    from nasion.core import pipeline

    if isinstance(frame, Upload):
        return pipeline.face_of(*frame, burst.options, texture=texture, zone=burst.zone)
    if isinstance(frame.outcome, InputError):
        raise frame.outcome
    return frame.outcome


@lru_cache(maxsize=16)
def _model(file: ModelFile) -> Model:
    try:
        model = load_model(file.path)
    except InputError:
        raise ModelReplaced from None
    if model.fingerprint != file.fingerprint:
        raise ModelReplaced
    return model
