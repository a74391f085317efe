"""What the scan routes answer."""

from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from nasion.app.base.cards import CardFormat
from nasion.app.recognition.verdict import Cause, Reason
from nasion.core.calibration.thresholds import Rule
from nasion.core.landmarks.inspection import Inspection
from nasion.core.surface.face import X_MM, Y_MM, Quality
from nasion.core.surface.quality import ADVICE, AT_ENROLMENT, shortcomings

ADMINS = "For admin keys."


class ScanQuality(BaseModel):
    point_spacing_mm: float
    noise_mm: float
    coverage: float = Field(description="The share of the nose and upper face that the scan shows.")
    nose_coverage: float
    yaw_degrees: float | None = Field(description="Pose is null where the file does not tell where the sensor stood.")
    pitch_degrees: float | None
    roll_degrees: float | None
    usable: bool = Field(description="Good enough to verify or identify.")
    reasons: list[str] = Field(description="Why it is not.")

    @classmethod
    def of(cls, quality: Quality) -> Self:
        reasons = shortcomings(quality)
        return cls(**vars(quality), usable=not reasons, reasons=reasons)


class Enrolment(BaseModel):
    gallery: str
    subject_id: str
    sample_id: str
    quality: ScanQuality
    model: str
    already_held: bool = Field(False, description="With `once`: the subject had this scan already, as `sample_id`.")


class Card(BaseModel):
    credential: str
    format: CardFormat
    bits: str = Field(description="Ones and zeros, with any parity bits, in the order of sending.")


class Decision(BaseModel):
    decision_id: str = Field(description="The id of its audit entry and its event.")
    match: bool
    causes: list[Cause] = Field(description="Every cause of a refusal, the face first.")
    display_name: str | None = Field(None, description=ADMINS)
    threshold: float | None = Field(None, description="A door's key is told nothing of scores or quality.")
    threshold_rule: Rule | None = None
    extrapolated: bool | None = Field(None, description="The rate that the threshold holds lies beyond the data.")
    quality: ScanQuality | None = None
    model: str | None = None
    card: Card | None = Field(None, description="On a match, for a key whose device presents cards. Null if none fits.")


class Verification(Decision):
    subject_id: str
    reason: Reason | None = Field(description="Why it is no match. `causes` is finer.")
    score: float | None = None


class Candidate(BaseModel):
    rank: int
    subject_id: str
    display_name: str | None = Field(None, description=ADMINS)
    score: float


class Identification(Decision):
    subject_id: str | None = Field(description="Null unless it is a match.")
    refused_subject_id: str | None = Field(None, description="Whom it recognised, but may not admit.")
    candidates: list[Candidate] | None = None


class Comparison(BaseModel):
    match: bool
    score: float
    threshold: float
    threshold_rule: Rule
    model: str


class Landmarks(BaseModel):
    """Each is [x, y, z]. Left and right are the subject's own."""

    root: list[float]
    tip: list[float]
    subnasale: list[float]
    left_eye: list[float]
    right_eye: list[float]
    left_alar: list[float]
    right_alar: list[float]


class Surface(BaseModel):
    """The aligned face: the nose tip near the origin, x to the subject's left, y up, z out of the face."""

    x_mm: list[float] = Field(description="Of each column.")
    y_mm: list[float] = Field(description="Of each row.")
    z_mm: list[list[float | None]] = Field(description="By row and column. Null where nothing was measured.")
    landmarks: Landmarks
    to_scan: list[list[float]] = Field(description="The 4×4 matrix from these coordinates to the file's own.")


class ScanReport(BaseModel):
    quality: ScanQuality
    enrolment_reasons: list[str] = Field(description="Why enrolment, which is stricter, would refuse the scan.")
    advice: list[str] = Field(description="For each of `enrolment_reasons`, what the person can do.")
    unit_mm: float
    landmarks: Landmarks = Field(description="In the file's own coordinates and unit.")
    frame: int = Field(description="Which frame of a burst is described, from 0: the best.")
    surface: Surface | None

    @classmethod
    def of(cls, found: Inspection, with_surface: bool) -> Self:
        face, surface = found.face, None
        if with_surface:
            surface = Surface(
                x_mm=X_MM.tolist(),
                y_mm=Y_MM.tolist(),
                z_mm=np.where(face.seen, face.depth.astype(float).round(2).astype(object), np.array(None)).tolist(),
                landmarks=Landmarks(**found.aligned_landmarks),
                to_scan=face.to_scan.tolist(),
            )
        reasons = shortcomings(face.quality, AT_ENROLMENT)
        return cls(
            quality=ScanQuality.of(face.quality),
            enrolment_reasons=reasons,
            advice=[ADVICE[reason] for reason in reasons],
            unit_mm=face.unit_mm,
            landmarks=Landmarks(**found.landmarks),
            frame=found.frame,
            surface=surface,
        )
