"""Multipart forms, read into memory as they stream in. Starlette's own reader would spill scans to disk."""

import asyncio
import io
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from fastapi import Request
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect

from nasion.app.base.problem import Problem, unavailable
from nasion.app.workers.lanes import Lane, lane_of
from nasion.app.workers.tasks import Upload
from nasion.core.base.errors import InputError, TooLarge
from nasion.core.scans.limits import MAX_BYTES

MAX_FRAMES = 32
MAX_FIELDS = 32
MAX_FIELD_BYTES = 2048
MAX_BODY_BYTES = MAX_BYTES + (1 << 16)  # all scans of a request, and room for its fields
MAX_UPLOAD_SECONDS = 300
MAX_SILENCE_SECONDS = 30
KEPT_FOR_DOORS = 1 / 4


@dataclass(frozen=True)
class Files:
    """What a route takes as files."""

    fields: tuple[str, ...]
    most_bytes: int  # with the other fields
    too_large: str  # what to say, after the limit


SCANS = Files(("scan", "other"), MAX_BODY_BYTES, "of scans. Crop them to the head, or thin them.")


@dataclass
class Form:
    fields: dict[str, str] = field(default_factory=dict)
    scans: dict[str, list[Upload]] = field(default_factory=dict)
    lane: Lane = Lane.BRIEF

    @property
    def frames(self) -> int:
        return sum(map(len, self.scans.values()))


class FormReader:
    def __init__(self, content_type: str, file_fields: tuple[str, ...]) -> None:
        self._file_fields, self._main_field = file_fields, file_fields[0]
        kind, options = parse_options_header(content_type)
        if kind.lower() != b"multipart/form-data" or not options.get(b"boundary"):
            raise InputError(f"Send multipart/form-data, as `curl -F {self._main_field}=@FILE` does.")
        self.form = Form()
        self.complete = False
        self._header, self._value, self._data = b"", b"", io.BytesIO()
        self._name = self._filename = ""
        self._parser = MultipartParser(
            options[b"boundary"],
            {
                "on_header_field": self._on_header_field,
                "on_header_value": self._on_header_value,
                "on_header_end": self._on_header_end,
                "on_part_data": self._on_part_data,
                "on_part_end": self._on_part_end,
                "on_end": self._on_end,
            },
        )

    def write(self, chunk: bytes) -> None:
        self._parser.write(chunk)

    def close(self) -> None:
        """The parser and this reader refer to each other; uploads must not wait for the garbage collector."""
        del self._parser

    def _on_header_field(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def _on_header_end(self) -> None:
        if self._header.lower() == b"content-disposition":
            options = parse_options_header(self._value)[1]
            self._name = options.get(b"name", b"").decode(errors="replace")
            self._filename = options.get(b"filename", b"").decode(errors="replace")
        self._header = self._value = b""

    def _on_part_data(self, data: bytes, start: int, end: int) -> None:
        self._data.write(memoryview(data)[start:end])
        if self._name not in self._file_fields and self._data.tell() > MAX_FIELD_BYTES:
            advice = f"A file goes in `{self._main_field}`."
            raise InputError(f"The field {self._name!r} has more than {MAX_FIELD_BYTES} bytes. {advice}")

    def _on_part_end(self) -> None:
        name, filename, data = self._name, self._filename, self._data.getvalue()
        self._name, self._filename, self._data = "", "", io.BytesIO()
        if name in self._file_fields:
            frames = self.form.scans.setdefault(name, [])
            if len(frames) == MAX_FRAMES:
                raise TooLarge(f"A burst may have at most {MAX_FRAMES} frames.")
            frames.append(Upload(data, filename))
        elif name in self.form.fields:
            raise InputError(f"The field {name!r} was sent twice.")
        elif len(self.form.fields) == MAX_FIELDS:
            raise InputError(f"A form may have at most {MAX_FIELDS} fields.")
        elif b"\0" in data:
            raise InputError(f"The field {name!r} holds a NUL character. Remove it.")
        else:
            self.form.fields[name] = data.decode()

    def _on_end(self) -> None:
        self.complete = True


@dataclass(eq=False)
class Share:
    """What one request holds of the memory for uploads."""

    patience: asyncio.Timeout
    held_bytes: int = 0
    pushed_out: bool = False


def too_many_uploads() -> Problem:
    return unavailable("Too many large uploads are in progress. Try again shortly.")


class Uploads:
    """Bounds the bytes of all uploads that are being read or worked on. Used from the event loop only.

    A part of the memory is for doors alone. And a small upload that finds no room pushes out the largest one that is
    still arriving, so that clients which stall cannot keep it out.
    """

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._most_without_doors = int(most_bytes * (1 - KEPT_FOR_DOORS))
        self._arriving: set[Share] = set()
        self.held_bytes = 0

    @asynccontextmanager
    async def receive(self, request: Request, *, decides: bool, files: Files = SCANS) -> AsyncIterator[Form]:
        stated = stated_bytes(request)
        self._require_size(stated, files)
        clock = asyncio.get_running_loop().time
        last_moment = clock() + MAX_UPLOAD_SECONDS
        share, reader = Share(asyncio.timeout(MAX_SILENCE_SECONDS)), None
        try:
            try:
                self._arriving.add(share)
                reader = FormReader(request.headers.get("content-type", ""), files.fields)
                async with share.patience:
                    async for chunk in request.stream():
                        if share.pushed_out:
                            raise too_many_uploads()
                        self._require_size(size := share.held_bytes + len(chunk), files)
                        reader.write(chunk)
                        reader.form.lane = lane_of(reader.form.frames, max(size, stated), decides=decides)
                        self._hold(share, len(chunk), reader.form.lane)
                        share.patience.reschedule(min(last_moment, clock() + MAX_SILENCE_SECONDS))
            except FormParserError:
                raise InputError("The body is not well-formed multipart/form-data.") from None
            except UnicodeDecodeError:
                raise InputError("Send text fields as UTF-8.") from None
            except (ClientDisconnect, TimeoutError):
                if share.pushed_out:
                    raise too_many_uploads() from None
                raise InputError("The upload stalled or was cut off. Send it again.") from None
            finally:
                self._arriving.discard(share)
            if not reader.complete:
                raise InputError("The upload ends before its closing boundary. Send it again.")
            yield reader.form
        finally:
            self.held_bytes -= share.held_bytes
            if reader:
                reader.close()

    def _hold(self, share: Share, more_bytes: int, lane: Lane) -> None:
        share.held_bytes += more_bytes
        self.held_bytes += more_bytes
        while self.held_bytes > (self._most_bytes if lane is Lane.DOOR else self._most_without_doors):
            largest = max(self._arriving, key=lambda each: each.held_bytes)
            # Large uploads that pushed each other out might never finish.
            if lane is Lane.BULK or largest.held_bytes == share.held_bytes:
                raise too_many_uploads()
            self._push_out(largest)

    def _push_out(self, share: Share) -> None:
        self._arriving.remove(share)
        self.held_bytes -= share.held_bytes
        share.held_bytes, share.pushed_out = 0, True
        if not share.patience.expired():
            share.patience.reschedule(0)

    def _require_size(self, size: int, files: Files) -> None:
        if size > (limit := min(files.most_bytes, self._most_without_doors)):
            raise TooLarge(f"A request may hold {limit >> 20} MB {files.too_large}")


def stated_bytes(request: Request) -> int:
    return int(request.headers.get("content-length", 0))
