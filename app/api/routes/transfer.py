"""Moving a gallery to another installation."""

import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import Header, Query, Request

from nasion.app.api.dependencies import Opened, Running
from nasion.app.api.guard import Admin, api_router
from nasion.app.api.problem_replies import problems
from nasion.app.api.streams import Chunks, Download
from nasion.app.base.input_types import Label
from nasion.app.base.problem import unavailable
from nasion.app.crypto.envelope import LEAST_CHARACTERS, LEAST_DIFFERENT_CHARACTERS
from nasion.app.galleries.names import GalleryName
from nasion.app.transfer.contents import Contents
from nasion.app.transfer.exporting import exported
from nasion.app.transfer.importing import Import, Imported

router = api_router("Galleries")
FILE = {"content": {Download.media_type: {"schema": {"type": "string", "format": "binary"}}}}
STRONG = f"At least {LEAST_CHARACTERS} ASCII characters, {LEAST_DIFFERENT_CHARACTERS} of them different."
Passphrase = Annotated[str, Header(max_length=1000, description=STRONG, json_schema_extra={"format": "password"})]
# Each takes 64 MB to derive its key, and then a thread and a connection for minutes.
TURNS = threading.Semaphore(2)


@contextmanager
def turn() -> Iterator[None]:
    if not TURNS.acquire(blocking=False):
        raise unavailable("Two exports or imports are under way here. Try again when one has ended.", 5)
    try:
        yield
    finally:
        TURNS.release()


@router.post("/galleries/{gallery}/export", response_class=Download, responses={200: FILE})
def export_gallery(caller: Admin, runtime: Opened, gallery: str, passphrase: Passphrase) -> Download:
    """One moment of the gallery, with its subjects, samples, calibration and devices, encrypted under the passphrase.

    API keys, webhooks, model files and the audit log are not in it. Keep the file only if the reply ends properly.
    """

    def parts() -> Generator[bytes]:
        with turn():
            yield from exported(runtime, caller, gallery, passphrase)

    return Download(parts(), f"{gallery}.gallery")


@router.post(
    "/galleries/import",
    status_code=201,
    responses=problems(409),
    openapi_extra={"requestBody": FILE | {"required": True}},
)
def import_gallery(
    caller: Admin,
    engine: Running,
    request: Request,
    file: Chunks,
    passphrase: Passphrase,
    name: Annotated[GalleryName | None, Query(description="In place of the name that it had.")] = None,
    model: Annotated[Label | None, Query(description="In place of the model that it had.")] = None,
    device_prefix: Annotated[str, Query(max_length=63, description="Goes before each of its devices' names.")] = "",
) -> Imported:
    """Makes a new gallery from an exported file, which is the whole body. It appears complete, or not at all.

    Templates are made anew, so the upload goes at the workers' pace, and samples get new ids. With `retention_days`,
    each `last_used_at` moves on by the time since the export.

    Its own errors are `wrong_passphrase`, `unreadable_export`, `gallery_exists` and `device_exists`.
    """
    with turn():
        importing = Import(engine, caller, Contents(file, passphrase), name, model, device_prefix)
        return importing.run(request.app.state.staging)
