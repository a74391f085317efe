"""A device's zone, as users give it and as it is stored."""

from dataclasses import asdict
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from nasion.app.base.input_types import without_defaults
from nasion.core.base.errors import InputError
from nasion.core.scans.zone import Zone

# A face is 15 cm or more from any camera, so a length in metres cannot pass for one.
Distance = Annotated[float, Field(ge=100, le=10_000)]


class ZoneSettings(BaseModel):
    """Where the tip of the nose must be: by default from 250 to 1,000 mm away, and within 25°."""

    model_config = ConfigDict(extra="forbid", json_schema_extra=without_defaults)

    nearest_mm: Distance = Zone.nearest_mm
    farthest_mm: Distance = Zone.farthest_mm
    max_angle_degrees: float = Field(Zone.max_angle_degrees, ge=1, le=90, description="Off the camera's axis.")


def whole_zone(members: dict[str, float]) -> dict[str, float]:
    zone = Zone(**members)
    if zone.nearest_mm >= zone.farthest_mm:
        raise InputError("The zone's nearest_mm must be less than its farthest_mm.")
    return asdict(zone)
