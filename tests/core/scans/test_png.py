"""The PNG reader against libpng, on files of every filter, colour type and interlace method."""

import struct
import zlib

import cv2
import numpy as np
import pytest

from nasion.core.base.errors import TooLarge, UnreadableScan
from nasion.core.scans.png import CHANNELS, MAX_CHUNKS, PASSES, SIGNATURE, decode_png
from nasion.core.scans.read import read_scan


def chunk(kind, body=b""):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png(height, width, lines, colour=0, interlace=0, notes=b""):
    header, packed = struct.pack(">IIBBHB", width, height, 16, colour, 0, interlace), zlib.compress(lines)
    image = chunk(b"IDAT", packed[:5]) + chunk(b"IDAT", packed[5:])
    return SIGNATURE + chunk(b"IHDR", header) + notes + image + chunk(b"IEND")


@pytest.mark.parametrize("interlace", PASSES)
@pytest.mark.parametrize("colour", CHANNELS)
@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (41, 37)])
def test_random_lines_decode_as_in_libpng(shape, colour, interlace):
    rng, (channels, colours), lines = np.random.default_rng(0), CHANNELS[colour], b""
    for row, column, down, across in PASSES[interlace]:
        for pixels in np.empty(shape)[row::down, column::across]:
            if len(pixels):  # few different values, so that Paeth's ties occur
                lines += bytes([rng.integers(5), *rng.choice([0, 1, 2, 130, 255], 2 * channels * len(pixels))])
    data = png(*shape, lines, colour, interlace)
    theirs = np.atleast_3d(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED))
    assert np.array_equal(decode_png(data), theirs[..., :colours][..., ::-1])


WHOLE = png(2, 2, bytes(10))


@pytest.mark.parametrize(
    "data",
    [
        png(2, 2, bytes(9)),
        png(2, 2, bytes(11)),
        png(2, 2, b"\5" + bytes(9)),
        png(0, 2, b""),
        png(2, 2, bytes(10), 1),
        WHOLE[:-1],
        WHOLE[:-13] + bytes([WHOLE[-13] ^ 1]) + WHOLE[-12:],
    ],
    ids=["short", "long", "filter", "empty", "colour type", "cut", "checksum"],
)
def test_a_damaged_file_is_refused(data):
    with pytest.raises(UnreadableScan, match="PNG file is"):
        read_scan(data)


def test_a_damaged_note_is_passed_over_but_countless_ones_are_refused():
    note = chunk(b"tEXt", b"a\0b")[:-4] + bytes(4)
    assert decode_png(png(2, 2, bytes(10), notes=note)).shape == (2, 2, 1)
    with pytest.raises(TooLarge, match="chunks"):
        decode_png(png(2, 2, bytes(10), notes=note * MAX_CHUNKS))
