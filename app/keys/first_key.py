"""The admin key that the host supplies or is given."""

import logging
from pathlib import Path

from sqlalchemy import Connection, select

from nasion.app.audit.log import AuditLog
from nasion.app.base.caller import SYSTEM
from nasion.app.base.environment import admin_key_file
from nasion.app.base.private_files import write_secret
from nasion.app.keys.store import add_key, digest_of, new_key, revoke_keys
from nasion.app.keys.tables import api_keys
from nasion.app.settings import Settings
from nasion.core.base.errors import InputError

ADVISED_LENGTH = 20
log = logging.getLogger(__name__)


def ensure_admin_key(connection: Connection, settings: Settings, audit: AuditLog) -> None:
    """A new NASION_ADMIN_KEY replaces the host's earlier key. Without one, a new database gets a generated key."""
    if key := settings.secret("admin_key"):
        _adopt(connection, audit, key)
    elif connection.scalar(select(api_keys.c.id).limit(1)) is None:
        log.info("Made the first admin key. It is in %s", reset_admin_key(connection, settings, audit))
    elif admin_key_file(settings.data_dir).exists():
        log.info("The generated admin key is in %s", admin_key_file(settings.data_dir))


def _adopt(connection: Connection, audit: AuditLog, key: str) -> None:
    if not (key.isascii() and key.isprintable()):
        raise InputError("NASION_ADMIN_KEY must be one line of ASCII, because it travels in an HTTP header.")
    if len(key) < ADVISED_LENGTH:
        log.warning("NASION_ADMIN_KEY is short enough to guess. Make one with: openssl rand -base64 32")
    known = connection.execute(select(api_keys.c.revoked_at).where(api_keys.c.digest == digest_of(key))).first()
    if known is None:
        revoke_keys(connection, audit, SYSTEM, api_keys.c.origin != "api")
        add_key(connection, audit, SYSTEM, key, "admin", "admin", origin="setting")
    elif known.revoked_at:
        log.warning("The key in NASION_ADMIN_KEY was revoked and stays so. Set a new one, or remove the setting.")


def reset_admin_key(connection: Connection, settings: Settings, audit: AuditLog, *, revoke_all: bool = False) -> Path:
    revoke_keys(connection, audit, SYSTEM, api_keys.c.role == "admin" if revoke_all else api_keys.c.origin != "api")
    key = new_key()
    add_key(connection, audit, SYSTEM, key, "admin", "admin", origin="host")
    write_secret(admin_key_file(settings.data_dir), key)
    return admin_key_file(settings.data_dir)
