"""The way of a scan, shared by the service, the command line and evaluation: bytes, face, template."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import compress, zip_longest
from typing import NamedTuple, TypeVar

import numpy as np

from nasion.core.base.errors import NoFace, PoorQuality
from nasion.core.diagnosis import face_in
from nasion.core.landmarks.detect import find_landmarks, named
from nasion.core.landmarks.inspection import Inspection
from nasion.core.matching import short_list
from nasion.core.matching.agreement import frames_of_one_person
from nasion.core.matching.encoded import Encoded
from nasion.core.matching.model import Model
from nasion.core.matching.recogniser import Recogniser, Templates
from nasion.core.scans import read
from nasion.core.scans.scan import Scan, ScanOptions
from nasion.core.scans.zone import Zone
from nasion.core.surface.bursts import fused
from nasion.core.surface.face import X_MM, Y_MM, Face
from nasion.core.surface.find import find_face
from nasion.core.surface.quality import AT_THE_DOOR, Limits, refusal, require_usable, shortcomings
from nasion.core.surface.reference import MEAN_DEPTH
from nasion.core.surface.zoning import OutsideZone

Frame = TypeVar("Frame")
PASSED_OVER = (NoFace, OutsideZone)  # what spoils only its own frame of a burst


def face_of(
    data: bytes, filename: str, options: ScanOptions, *, texture: bool = False, zone: Zone | None = None
) -> Face:
    return face_in(read.read_scan(data, filename, options, texture=texture), zone)


def faces_of(frames: Sequence[Frame], find: Callable[[Frame], Face]) -> dict[int, Face]:
    """A burst's faces by frame number. A frame with none that counts is passed over, unless it is the last chance."""
    faces = {}
    for number, frame in enumerate(frames):
        try:
            faces[number] = find(frame)
        except PASSED_OVER:
            if not faces and number == len(frames) - 1:
                raise
    return faces


def inspect(faces: Mapping[int, Face]) -> Inspection:
    """The landmarks of a burst's least faulty frame, whatever its quality."""

    def faults(frame: int) -> tuple[int, float]:
        return len(shortcomings(faces[frame].quality)), faces[frame].quality.noise_mm

    frame = min(faces, key=faults)
    landmarks = find_landmarks(faces[frame])
    return Inspection(frame, faces[frame], named(faces[frame].in_scan(landmarks)), named(landmarks))


class Acquired(NamedTuple):
    template: Templates
    best: Face
    frames: list[Face]  # those that the template is made of


def template_of(
    faces: Sequence[Face], model: Model, limits: Limits = AT_THE_DOOR, made: Sequence[Templates | None] = ()
) -> Acquired:
    """One template from the usable frames of a burst. `made` has each face's `frame_template`, where that is known."""
    usable = [(face, template) for face, template in zip_longest(faces, made) if not shortcomings(face.quality, limits)]
    frames = [face for face, _ in usable]
    try:
        if len(frames) > 1:
            own = partial(frame_template, model.recogniser, judged=False)
            templates = np.array([own(face) if template is None else template for face, template in usable])
            frames = list(compress(frames, frames_of_one_person(templates, model)))
        require_usable((best := _best(frames or faces)).quality, limits)
        return Acquired(_burst_template(model.recogniser, frames, judged=True), best, frames)
    except PoorQuality as poor:
        poor.quality = asdict(_best(frames or faces).quality)
        raise


def _best(faces: Sequence[Face]) -> Face:
    return max(faces, key=lambda face: face.quality.coverage / (1 + face.quality.noise_mm))


def template_of_stored(faces: Sequence[Face], model: Model) -> Templates:
    """A sample's frames were judged when it was enrolled, so another model does not judge them again."""
    return _burst_template(model.recogniser, faces, judged=False)


def _burst_template(recogniser: Recogniser, faces: Sequence[Face], *, judged: bool) -> Templates:
    if isinstance(recogniser, Encoded) and recogniser.parameters.fuses_surfaces:
        faces = [fused(faces)]
    return _finite(recogniser.merge(np.array([frame_template(recogniser, face, judged=judged) for face in faces])))


def frame_template(recogniser: Recogniser, face: Face, *, judged: bool = True) -> Templates:
    return _finite(recogniser.template(with_texture(face, recogniser.uses_texture), judged=judged))


def with_texture(face: Face, needed: bool) -> Face:
    if needed and face.grey is None:
        raise refusal(["no_texture"])
    return face


def _finite(template: Templates) -> Templates:
    """An infinite score would match, and one such template would spoil a gallery's thresholds."""
    if not np.isfinite(template).all():
        raise NoFace("The model can make nothing of this surface. Scan the face again.")
    return template


def warm_up(models: Iterable[Model]) -> None:
    """Load the compiled code, so that the first scan is as quick as any."""
    read.warm_up()
    short_list.warm_up()
    points = np.stack([*np.meshgrid(X_MM, Y_MM), MEAN_DEPTH], -1)[::2, ::2].reshape(-1, 3)
    corners = np.arange(len(points) - len(X_MM) // 2 - 1, dtype=np.int32)[:, None]
    triangles = corners + np.array([0, 1, len(X_MM) // 2], np.int32)
    grey = np.zeros(len(points), np.float32)
    for precision in ("f4", "f8"):
        find_face(Scan(np.array(points, precision), unit_mm=1.0))
    face = find_face(Scan(points, triangles, grey, unit_mm=1.0))
    find_landmarks(face)
    for model in models:
        template = model.recogniser.template(face)[None]
        model.recogniser.score(template, template)
