"""What the service and its commands both read from the environment. It is light, so that a command starts quickly."""

import os
from pathlib import Path

from nasion.core.base.errors import InputError

PREFIX = "NASION_"
DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8000


def variable(name: str) -> str | None:
    return os.environ.get(PREFIX + name.upper()) or None


def default_data_dir() -> Path:
    from platformdirs import user_data_path

    return user_data_path("nasion", appauthor=False)


def admin_key_file(data_dir: Path) -> Path:
    return data_dir / "admin-key"


def read_secret(file: Path) -> str | None:
    return file.read_text(encoding="utf-8-sig").strip() or None


def given_secret(name: str, value: str | None, file: Path | str | None) -> str | None:
    """From its variable, or from the file that its `_FILE` variable names."""
    if value and file:
        raise InputError(f"Set {PREFIX}{name.upper()} or {PREFIX}{name.upper()}_FILE, not both.")
    return read_secret(Path(file)) if file else (value or "").strip() or None
