"""Commands that work on the database itself, with the service's own settings. The service may keep running."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nasion.app.cli.options import AsJson
from nasion.app.cli.output import columns, report

if TYPE_CHECKING:
    from nasion.app.maintenance.sealed_values import Damage

cli = typer.Typer()
PANEL = "On the host"


def _damage_lines(damaged: "Sequence[Damage]") -> list[str]:
    if not damaged:
        return []
    rows = [(each.column, " ".join(map(str, each.row)), each.gallery, each.subject_id) for each in damaged]
    return [
        f"Damaged, and left as they were: {len(damaged):,}. The service rebuilds templates and sites by itself.",
        "Replace each of these samples, credentials and webhooks.",
        *columns([("Column", "Row", "Gallery", "Subject"), *rows]),
    ]


@cli.command(rich_help_panel=PANEL)
def backup(file: Annotated[Path, typer.Argument(help="The new backup file.")], as_json: AsJson = False) -> None:
    """Copy the whole database, as it is at one moment, into a file."""
    from nasion.app.maintenance.backup import back_up
    from nasion.app.settings import load_settings

    rows = back_up(load_settings(), file)
    text = f"Wrote {sum(rows.values()):,} rows to {file}. It opens only with the secret key, which is not in it."
    report(as_json, {"file": file, "rows": rows}, text)


@cli.command(rich_help_panel=PANEL)
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="What `nasion backup` wrote.")],
    as_json: AsJson = False,
) -> None:
    """Fill an empty database, SQLite or PostgreSQL, from a backup."""
    from nasion.app.maintenance.backup import restore as restore_backup
    from nasion.app.settings import load_settings

    done = restore_backup(load_settings(), file)
    text = f"Restored {sum(done.rows.values()):,} rows. Repeat any deletions and key revocations made since the backup."
    report(as_json, {"file": file, **asdict(done)}, text, *_damage_lines(done.damaged))


@cli.command(rich_help_panel=PANEL)
def rotate_key(as_json: AsJson = False) -> None:
    """Encrypt everything anew under NASION_NEXT_SECRET_KEY, or under a new generated key."""
    from nasion.app.maintenance.rotation import rotate
    from nasion.app.runtime.runtime import open_runtime
    from nasion.app.settings import load_settings

    with open_runtime(load_settings(), create=False) as runtime:
        done = rotate(runtime)
    if done.retired_key_file:
        advice = f"Copy the new secret-key file to a safe place. Older backups need {done.retired_key_file}."
    else:
        advice = "Now make the new key NASION_SECRET_KEY. Older backups need the old key."
    report(as_json, asdict(done), f"Encrypted {done.values:,} values anew. {advice}", *_damage_lines(done.damaged))


@cli.command(rich_help_panel=PANEL)
def reset_admin_key(
    revoke_all: Annotated[bool, typer.Option(help="Also revoke the admin keys made through the API.")] = False,
    as_json: AsJson = False,
) -> None:
    """Replace a lost or leaked admin key. The new one is written to a private file."""
    from nasion.app.keys import first_key
    from nasion.app.runtime.runtime import open_runtime
    from nasion.app.settings import load_settings

    with open_runtime(load_settings(), create=False) as runtime, runtime.database.write() as connection:
        file = first_key.reset_admin_key(connection, runtime.settings, runtime.audit, revoke_all=revoke_all)
    report(as_json, {"file": file}, f"The old admin key is revoked. The new one is in {file}")
