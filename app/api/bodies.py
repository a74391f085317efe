"""Limits on addresses and JSON bodies, and on text that no database can hold."""

from collections.abc import Sequence

from fastapi import Request
from starlette.types import Message

from nasion.app.base.plain_json import require_plain_json
from nasion.core.base.errors import InputError, TooLarge

MAX_JSON_BYTES = 256 * 1024


def check_url(request: Request, parameters: Sequence[str]) -> None:
    if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
        raise InputError("The address holds a NUL character. Remove it.")
    # Passed over, a misspelt filter would list everybody, and `?gallery=visitors` would decide in the default gallery.
    for name in request.query_params:
        if name not in parameters:
            instead = (
                f"It takes {', '.join(parameters)}." if parameters else "Fields go in the body, as with `curl -F`."
            )
            raise InputError(f"This route takes no {name!r} in its address. {instead}")
        if len(request.query_params.getlist(name)) > 1:
            raise InputError(f"The address has {name!r} twice.")


async def check_json_body(request: Request) -> Request:
    """The same request, once its body is known to be small, shallow and strict JSON."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_JSON_BYTES:
            raise TooLarge(f"A JSON body may have at most {MAX_JSON_BYTES // 1024} KiB.")
    if body:
        require_plain_json(body)

    async def replay() -> Message:
        return {"type": "http.request", "body": bytes(body)}

    # `curl -d` calls JSON a form. Keys travel in a header, so the type guards against nothing here.
    headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
    return Request({**request.scope, "headers": [*headers, (b"content-type", b"application/json")]}, replay)
