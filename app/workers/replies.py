"""What a worker sends back. It reads hostile files, so the server takes only plain data from it, never a pickle.

A reply is its length and then JSON, in which arrays, bytes, and the records and errors listed here are tagged objects.
After the JSON comes a line end, and then the contents of all its bytes and arrays in order.
"""

import io
import json
from functools import partial
from typing import IO, Any

import numpy as np

from nasion.app.workers.tasks import Look, ModelReplaced, Probe, Sample
from nasion.core.base.errors import InputError, NoFace, PoorQuality, TooLarge, UnreadableScan
from nasion.core.landmarks.inspection import Inspection
from nasion.core.surface.face import Face, Quality
from nasion.core.surface.zoning import OutsideZone

LENGTH_BYTES = 4
MOST_BYTES = 64 << 20
TAG = "$"


class WorkerFault(Exception):
    """A fault of ours in a worker, with its traceback as text."""


class BadReply(Exception):
    """The worker has ended, or cannot be trusted any more."""


RECORDS = {kind.__name__: kind for kind in (Probe, Sample, Look, Inspection, Face, Quality)}
ERRORS = {
    kind.__name__: kind
    for kind in (InputError, NoFace, PoorQuality, OutsideZone, TooLarge, UnreadableScan, ModelReplaced, WorkerFault)
}


def encode_reply(outcome: object) -> bytes:
    """Of a task's result, or of its error."""
    contents: list[bytes] = []
    parts = [json.dumps(outcome, default=partial(_tagged, contents)).encode(), b"\n", *contents]
    return b"".join([sum(map(len, parts)).to_bytes(LENGTH_BYTES), *parts])


def read_reply(stream: IO[bytes]) -> Any:
    length = int.from_bytes(stream.read(LENGTH_BYTES))
    if length > MOST_BYTES:
        raise BadReply
    try:
        if len(body := stream.read(length)) < length:
            raise BadReply
        contents = io.BytesIO(body)
        return json.loads(contents.readline(), object_hook=partial(_untagged, contents))
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise BadReply from None


def _tagged(contents: list[bytes], value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, bytes):
        contents.append(value)
        return {TAG: "bytes", "length": len(value)}
    if isinstance(value, np.ndarray):
        return {TAG: "array", "dtype": value.dtype.str, "shape": value.shape, "data": value.tobytes()}
    if isinstance(value, Exception):
        known = next(kind.__name__ for kind in type(value).__mro__ if kind in ERRORS.values())
        findings = [value.reasons, value.quality] if isinstance(value, PoorQuality) else []
        return {TAG: known, "arguments": [str(value), *findings]}
    if type(value) in RECORDS.values():
        return {TAG: type(value).__name__, **vars(value)}
    raise TypeError(f"A worker cannot send a {type(value).__name__}. List it in RECORDS.")


def _untagged(contents: IO[bytes], members: dict[str, Any]) -> Any:
    tag = members.pop(TAG, None)
    if tag is None:
        return members
    if tag == "bytes":
        if len(data := contents.read(members["length"])) != members["length"]:
            raise BadReply
        return data
    if tag == "array":  # NumPy refuses to make Python objects from a buffer
        return np.frombuffer(members["data"], members["dtype"]).reshape(members["shape"]).copy()
    return ERRORS[tag](*members["arguments"]) if tag in ERRORS else RECORDS[tag](**members)
