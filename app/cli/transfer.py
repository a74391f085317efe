"""`nasion galleries export` and `import`."""

import json
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from nasion.app.base.environment import read_secret, variable
from nasion.app.cli.options import AsJson, given, grouped, service
from nasion.app.cli.output import report
from nasion.app.client.reply import Reply
from nasion.core.base.errors import InputError

if TYPE_CHECKING:
    from nasion.app.client.connection import Client

cli = typer.Typer()
PassphraseFile = Annotated[
    Path | None,
    typer.Option(envvar="NASION_PASSPHRASE_FILE", help="Holds the passphrase, in place of NASION_PASSPHRASE."),
]
CHUNK_BYTES = 1 << 16


@cli.command("export")
@grouped(client=service)
def export_gallery(
    client: "Client",
    name: Annotated[str, typer.Argument(help="The gallery.")],
    file: Annotated[Path, typer.Argument(help="The new file.")],
    passphrase_file: PassphraseFile = None,
    as_json: AsJson = False,
) -> None:
    """Write a gallery to an encrypted file. If no passphrase is given, one is made and printed."""
    from nasion.app.base.private_files import private_file
    from nasion.app.crypto.envelope import decrypted, new_passphrase, split_lines

    if file.exists():
        raise InputError(f"{file} exists. Choose a new name, so that nothing is lost.")
    chosen = _given_passphrase(passphrase_file)
    passphrase = new_passphrase() if chosen is None else chosen
    with private_file(file) as target:
        chunks = client.download("POST", "galleries", name, "export", headers={"Passphrase": passphrase})
        # Decrypting all of it proves it whole, even where a proxy has hidden a broken connection.
        (last,) = deque(split_lines(decrypted(_written(chunks, target), passphrase)), maxlen=1)
    totals = json.loads(last)
    result = {"gallery": name, "file": file} | {key: value for key, value in totals.items() if key != "kind"}
    lines = [f"Exported {name} to {file}: {_counts(totals)}.", *_damage(totals)]
    if chosen is None:
        result["passphrase"] = passphrase
        lines += ["Its passphrase is shown this once. Send it by another way than the file:", passphrase]
    report(as_json, result, *lines)


@cli.command("import")
@grouped(client=service)
def import_gallery(
    client: "Client",
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="What `export` wrote.")],
    name: Annotated[str | None, typer.Option(help="In place of the name that it had.")] = None,
    model: Annotated[str | None, typer.Option("--model", "-m", help="In place of the model that it had.")] = None,
    device_prefix: Annotated[str | None, typer.Option(help="Goes before each of its devices' names.")] = None,
    passphrase_file: PassphraseFile = None,
    as_json: AsJson = False,
) -> None:
    """Make a new gallery from an exported file. If no passphrase is given, it is asked for."""
    passphrase = _given_passphrase(passphrase_file) or _asked_passphrase()
    query = given({"name": name, "model": model, "device_prefix": device_prefix})
    headers = {"Passphrase": passphrase, "Content-Type": "application/octet-stream"}
    done = client.call("POST", "galleries", "import", params=query, headers=headers, content=FileBody(file))
    lines = [f"Imported {done['gallery']}: {_counts(done)}.", *_damage(done)]
    if not done["same_model"]:
        lines.append(f"The model {done['model']} here is not the one that it had, so scores will differ.")
    if done["calibration"] in ("renewed", "dropped"):
        lines.append(f"Its calibration was {done['calibration']}.")
    if done["unusable_samples"]:
        lines.append(f"The model can make nothing of {done['unusable_samples']:,} samples.")
    doors = f" Make one for each of its devices: {', '.join(done['devices'])}." if done["devices"] else ""
    report(as_json, done, *lines, f"API keys do not travel.{doors}")


@dataclass(frozen=True)
class FileBody:
    """Can be sent again, as the client does when the service is busy."""

    path: Path

    def __iter__(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk


def _given_passphrase(file: Path | None) -> str | None:
    from nasion.app.crypto.envelope import require_plain

    passphrase = (read_secret(file) or "") if file else variable("passphrase")
    return passphrase and require_plain(passphrase)


def _asked_passphrase() -> str:
    from nasion.app.crypto.envelope import require_plain

    if not sys.stdin.isatty():
        raise InputError("There is no passphrase. Set NASION_PASSPHRASE, or give --passphrase-file.")
    return require_plain(typer.prompt("Passphrase", hide_input=True, err=True))


def _written(chunks: Iterable[bytes], file: BinaryIO) -> Iterator[bytes]:
    for chunk in chunks:
        file.write(chunk)
        yield chunk


def _counts(totals: Reply) -> str:
    return f"{totals['subjects']:,} subjects, {totals['samples']:,} samples"


def _damage(totals: Reply) -> list[str]:
    return [f"{totals['damaged']:,} damaged samples and credentials were left out."] if totals["damaged"] else []
