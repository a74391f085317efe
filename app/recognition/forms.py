"""The fields of the five scan routes: one definition checks them and describes them in OpenAPI."""

import time
from dataclasses import fields
from typing import Annotated, Any, Self

from fastapi.exceptions import RequestValidationError
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    SkipValidation,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from nasion.app.base.input_types import Label, Moment
from nasion.app.devices.camera import DISTORTION, Camera, Distortion
from nasion.app.devices.store import Device
from nasion.app.galleries.catalogue import DEFAULT_MODEL
from nasion.app.galleries.names import Consent, SubjectId, Text
from nasion.app.galleries.store import DEFAULT_GALLERY
from nasion.app.recognition.uploads import MAX_FRAMES, Form
from nasion.app.workers.tasks import Burst, Upload
from nasion.core.base.errors import InputError
from nasion.core.scans.scan import ScanOptions
from nasion.core.scans.zone import Zone

FILES = {"type": "array", "items": {"type": "string", "format": "binary"}, "minItems": 1, "maxItems": MAX_FRAMES}
Frames = Annotated[SkipValidation[list[Upload]], WithJsonSchema(FILES)]
OPTIONS = [field.name for field in fields(ScanOptions)]


class WithoutNull(GenerateJsonSchema):
    """A form has no null: a field is sent or left out."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"]) if schema["default"] is None else super().default_schema(schema)


class MultipartForm(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    @classmethod
    def read(cls, form: Form) -> Self:
        # Passed over, a misspelt `gallery` would mean the default one, and a card sent to identify would go unchecked.
        known = cls.model_fields
        if unused := (form.fields.keys() | form.scans.keys()) - known.keys():
            raise InputError(f"This route has no field {min(unused)!r}. Its fields are {', '.join(known)}.")
        # Browsers send an optional field that was left blank.
        given = {name: text for name, text in form.fields.items() if text or known[name].default is not None}
        try:
            return cls.model_validate(given | form.scans)
        except ValidationError as error:
            raise RequestValidationError(error.errors(include_input=False)) from None

    @classmethod
    def openapi(cls) -> dict[str, Any]:
        schema = cls.model_json_schema(schema_generator=WithoutNull)
        return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


class ScanForm(MultipartForm, Camera):
    scan: Frames = Field(description="A scan file. Repeat the field for a burst of frames of one person.", repr=False)
    device_id: Text | None = Field(None, description="Who asks. A registered device gives its gallery and camera.")
    distortion: Annotated[Distortion, WithJsonSchema({"type": "string"})] | None = Field(None, description=DISTORTION)
    _bound_device: Device | None = PrivateAttr(None)

    @property
    def bound_device(self) -> Device | None:
        """The device of a bound key."""
        return self._bound_device

    def bind_to(self, device: Device) -> None:
        self._bound_device = device

    def burst(self, frames: list[Upload] | None = None) -> Burst:
        zone = self.bound_device and self.bound_device.zone
        options = ScanOptions(*(getattr(self, name) for name in OPTIONS))
        return Burst(frames or self.scan, options, Zone(**zone) if zone else None)


class GalleryForm(ScanForm):
    gallery: Label = DEFAULT_GALLERY


class EnrolForm(GalleryForm):
    subject_id: SubjectId = Field(description="A new id makes a subject; a known one adds a sample to it.")
    force: bool = Field(False, description="Admin keys only: overrides `duplicate_face` and `sample_mismatch`.")
    once: bool = Field(
        False,
        description="For bulk work: a scan that the subject holds is not stored again, nor an erased id made again.",
    )
    restore_erased: bool = Field(False, description="With `once`: overrides `subject_erased`.")
    display_name: Text | None = None
    consent: Consent | None = Field(None, description="A reference to the subject's consent.")
    valid_from: Moment | None = None
    valid_until: Moment | None = None


class DecisionForm(GalleryForm):
    _read_at: float = PrivateAttr(default_factory=time.monotonic)

    def age_seconds(self) -> float:
        return time.monotonic() - self._read_at


class VerifyForm(DecisionForm):
    subject_id: SubjectId | None = Field(None, description="Who the person claims to be.")
    credential: Text | None = Field(None, description="A card number or the like, in place of `subject_id`.")

    @model_validator(mode="after")
    def one_claim(self) -> Self:
        if (self.subject_id is None) == (self.credential is None):
            raise ValueError("send either subject_id or credential")
        return self


class IdentifyForm(DecisionForm):
    top_k: int = Field(5, ge=1, le=1000, description="How many candidates to list.")


class CompareForm(ScanForm):
    other: Frames = Field(description="The scan, or burst, to compare with.", repr=False)
    model: Label = DEFAULT_MODEL


class InspectForm(ScanForm):
    surface: bool = Field(False, description="Also return the aligned face, for drawing.")
