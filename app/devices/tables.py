from sqlalchemy import JSON, Column, String, Table

from nasion.app.db.columns import Timestamp, metadata

devices = Table(
    "devices",
    metadata,
    Column("name", String, primary_key=True),  # the API's device_id
    Column("gallery", String, nullable=False),
    Column("camera", JSON, nullable=False),
    Column("zone", JSON(none_as_null=True)),
    Column("card_format", String),
    Column("groups", JSON(none_as_null=True)),
    Column("created_at", Timestamp, nullable=False),
    Column("camera_set_at", Timestamp, nullable=False),  # the scores that follow are its usual ones
)
