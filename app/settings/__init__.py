"""Settings, from `NASION_*` environment variables. A secret may instead be in the file that `NASION_*_FILE` names."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AnyUrl, Field, SecretStr, UrlConstraints, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from nasion.app.base.environment import DEFAULT_HOST, DEFAULT_PORT, PREFIX, default_data_dir, given_secret
from nasion.core.base.errors import InputError

Secret = Literal["database_url", "admin_key", "secret_key", "next_secret_key", "mqtt_password"]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True, allow_inf_nan=False)

    host: str = DEFAULT_HOST
    port: int = Field(DEFAULT_PORT, ge=0, le=65535)
    data_dir: Path = Field(default_factory=default_data_dir)
    log_level: str = Field("info", pattern="(?i)^(debug|info|warning|error)$")
    shutdown_seconds: int = Field(20, ge=1)

    database_url: SecretStr | None = None
    database_url_file: Path | None = None
    database_connections: int = Field(8, ge=2)

    admin_key: SecretStr | None = None
    admin_key_file: Path | None = None
    secret_key: SecretStr | None = None
    secret_key_file: Path | None = None
    next_secret_key: SecretStr | None = None
    next_secret_key_file: Path | None = None

    models_dir: Path | None = None  # `models` in the data folder
    workers: int | None = Field(None, ge=1)  # one for each core, up to four
    queue_size: int = Field(64, ge=0)
    worker_memory_mb: int = Field(2048, ge=256)
    upload_memory_mb: int = Field(512, ge=1)
    scan_deadline_seconds: float = Field(30, gt=0, le=3600)
    decision_deadline_seconds: float = Field(10, gt=0, le=3600)
    identify_failures_per_minute: int = Field(60, ge=1)

    audit_retention_days: int = Field(365, ge=0, le=36500)
    decision_event_seconds: float = Field(10, gt=0, le=3600)
    deliver_webhooks: bool = True

    mqtt_url: Annotated[AnyUrl, UrlConstraints(allowed_schemes=["mqtt", "mqtts"], host_required=True)] | None = None
    mqtt_username: str | None = None
    mqtt_password: SecretStr | None = None
    mqtt_password_file: Path | None = None
    mqtt_ca_file: Path | None = None
    mqtt_topic: str = Field("nasion", pattern=r"^[A-Za-z0-9_-]+(/[A-Za-z0-9_-]+)*$")
    mqtt_discovery_topic: str = Field("homeassistant", pattern=r"^[^#+]+$")

    def secret(self, name: Secret) -> str | None:
        """The secret's value now. Its file is read at every call, so a new key needs no restart."""
        value: SecretStr | None = getattr(self, name)
        file: Path | None = getattr(self, f"{name}_file")
        secret = given_secret(name, value.get_secret_value() if value else None, file)
        # Taken for unset, these would start a new database, or make a key that nobody keeps a copy of.
        if file and secret is None and name in ("database_url", "secret_key"):
            raise InputError(f"{file} is empty. Fill it, or remove {PREFIX}{name.upper()}_FILE.")
        return secret


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"NASION_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        raise InputError(" ".join(faults)) from None
