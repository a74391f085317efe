import io
import json
import os
import pickle
from functools import partial

import numpy as np
import pytest

from nasion.app.workers.replies import LENGTH_BYTES, BadReply, encode_reply, read_reply
from nasion.app.workers.tasks import Sample
from nasion.core.surface.face import Quality


def framed(body):
    return io.BytesIO(len(body).to_bytes(LENGTH_BYTES) + body)


def test_a_sample_arrives_unchanged():
    sent = Sample(np.arange(5, dtype=np.float16) / 3, Quality(1.0, np.float32(0.25), 1.0, 0.9, -3.5), b"\0\xff")
    got = read_reply(io.BytesIO(encode_reply(sent)))
    assert (got.template.dtype, got.template.tolist()) == (np.float16, sent.template.tolist())
    assert (got.quality, got.surface) == (sent.quality, sent.surface)


def test_a_pickle_is_not_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return partial(os.mkdir, tmp_path / "made"), ()

    for stream in (framed, io.BytesIO):
        with pytest.raises(BadReply):
            read_reply(stream(pickle.dumps(MakesAFolder())))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    "value",
    [
        {"$": "SystemExit", "arguments": []},
        {"$": "Quality", "unknown": 1},
        {"$": "array", "dtype": "O", "shape": [1], "data": {"$": "bytes", "length": 8}},
        {"$": "array", "dtype": "<f2", "shape": [10**30], "data": {"$": "bytes", "length": 2}},
        {"$": "bytes", "length": 9},
        {"$": "bytes", "length": -1},
    ],
)
def test_only_known_records_and_plain_arrays_are_made(value):
    with pytest.raises(BadReply):
        read_reply(framed(json.dumps(value).encode() + b"\n" + bytes(8)))


def test_a_reply_that_is_cut_short_is_refused():
    whole = encode_reply(12345)
    for length in range(len(whole)):
        with pytest.raises(BadReply):
            read_reply(io.BytesIO(whole[:length]))
