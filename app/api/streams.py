"""Bodies of any length, in either direction, for code that blocks. A silent client must not hold it for long."""

import asyncio
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import chain
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Request
from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from nasion.app.recognition.uploads import MAX_SILENCE_SECONDS
from nasion.core.base.errors import InputError


async def _body(request: Request) -> Iterator[bytes]:
    stream, loop = request.stream(), asyncio.get_running_loop()

    async def receive() -> bytes | None:
        try:
            async with asyncio.timeout(MAX_SILENCE_SECONDS):
                return await anext(stream, None)
        except TimeoutError:
            raise InputError("The upload stalled. Send it again.") from None

    return iter(lambda: asyncio.run_coroutine_threadsafe(receive(), loop).result(), None)


# For a route that is not `async`. Nothing is read ahead, so the client sends as fast as the route works.
Chunks = Annotated[Iterator[bytes], Depends(_body)]


class Download(StreamingResponse):
    """An error before the first part is an ordinary refusal. A later one cuts the connection."""

    media_type = "application/octet-stream"

    def __init__(self, parts: Generator[bytes], filename: str, status_code: int = 200) -> None:
        headers = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(filename)}"}
        super().__init__(chain([next(parts)], parts), status_code, headers)
        self._parts = parts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            async with asyncio.timeout(MAX_SILENCE_SECONDS):
                await send(message)

        # The server logs a reply that was left unfinished, and cuts its connection.
        with closing(self._parts), suppress(TimeoutError):
            await super().__call__(scope, receive, send_in_time)
