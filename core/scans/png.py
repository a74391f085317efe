"""PNG with 16-bit samples. libdeflate and a compiled loop read a depth frame in half of libpng's time."""

import struct
from collections.abc import Iterator
from typing import Any

import deflate
import numpy as np

from nasion.core.base.arrays import Integers, kernel
from nasion.core.scans.depth import from_depth
from nasion.core.scans.images import depth_plane, mere_picture
from nasion.core.scans.limits import MAX_POINTS, within
from nasion.core.scans.scan import Scan
from nasion.core.scans.source import Source, cut_short

SIGNATURE = b"\x89PNG\r\n\x1a\n"
MAX_CHUNKS = 100_000  # the largest picture needs 6,000 of libpng's
# By colour type: how many samples a pixel has, and how many of them are not alpha.
CHANNELS = {0: (1, 1), 2: (3, 3), 4: (2, 1), 6: (4, 3)}
# By interlace method: each pass's first row and column, and its steps down and across.
PASSES = {
    0: [(0, 0, 1, 1)],
    1: [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)],
}
NONE, SUB, UP, AVERAGE, PAETH = range(5)


def read_png(source: Source) -> Scan:
    return from_depth(depth_plane(decode_png(source.data)), source.options)


def decode_png(data: bytes) -> Integers:
    """(H, W, channels) without alpha. The size is checked before anything is unpacked."""
    kind, width, height, bits, colour, methods, interlace = struct.unpack_from(">4sIIBBHB", data, 12)
    if not data.startswith(SIGNATURE) or kind != b"IHDR" or methods or not width * height:
        raise ValueError("no PNG header")
    within(width * height, MAX_POINTS, "pixels")
    packed = b"".join(_image_chunks(memoryview(data)))
    if bits != 16:
        raise mere_picture()
    channels, colours = CHANNELS[colour]
    image = np.empty((height, width, channels), np.uint16)
    passes = [
        part for row, column, down, across in PASSES[interlace] if (part := image[row::down, column::across]).size
    ]
    sizes = [len(part) + part.nbytes for part in passes]  # each row begins with the number of its filter
    lines = np.frombuffer(deflate.zlib_decompress(packed, sum(sizes)), np.uint8)
    if len(lines) < sum(sizes):
        raise cut_short("PNG")
    for part, size in zip(passes, sizes, strict=True):
        part[:] = _unfiltered(lines[:size].reshape(len(part), -1), channels).reshape(part.shape)
        lines = lines[size:]
    return image[..., :colours]


def _image_chunks(data: memoryview) -> Iterator[memoryview]:
    at, count, kind = len(SIGNATURE), 0, b""
    while kind != b"IEND":
        count = within(count + 1, MAX_CHUNKS, "PNG chunks")
        length, kind = struct.unpack_from(">I4s", data, at)
        end = at + 8 + length
        (checksum,) = struct.unpack_from(">I", data, end)
        if kind[:1].isupper() and deflate.crc32(data[at + 4 : end]) != checksum:  # the others are only notes
            raise ValueError("wrong checksum")
        if kind == b"IDAT":
            yield data[at + 8 : end]
        at = end + 4


@kernel
def _unfiltered(lines: Integers, channels: int) -> Integers:
    """Each byte is stored as its difference from a guess, made of the same byte of the pixels before and above it."""
    length = lines.shape[1] // 2
    samples = np.empty((len(lines) + 1, length), np.uint16)
    samples[0] = 0
    for row in range(len(lines)):
        method, line, above, own = lines[row, 0], lines[row, 1:], samples[row], samples[row + 1]
        if method > PAETH:
            raise ValueError("unknown filter")
        if method in (NONE, UP):  # no sample waits for the one before, so the processor takes several at once
            for i in range(length):
                guess = above[i] if method == UP else 0
                own[i] = ((line[2 * i] + (guess >> 8)) & 255) << 8 | ((line[2 * i + 1] + guess) & 255)
            continue
        for channel in range(channels):
            high = low = corner = 0
            for i in range(np.uint64(channel), np.uint64(length), np.uint64(channels)):
                up: Any = np.int64(above[i])
                high = (line[i + i] + _guess(method, high, up >> 8, corner >> 8)) & 255
                low = (line[i + i + np.uint64(1)] + _guess(method, low, up & 255, corner & 255)) & 255
                own[i], corner = high << 8 | low, up
    return samples[1:]


@kernel
def _guess(method: int, left: int, up: int, corner: int) -> int:
    if method == SUB:
        return left
    if method == AVERAGE:
        return (left + up) // 2
    # Paeth's is the neighbour nearest to the plane through all three.
    off_left, off_up, off_corner = abs(up - corner), abs(left - corner), abs(left + up - 2 * corner)
    other = up if off_up <= off_corner else corner
    return left if off_left <= min(off_up, off_corner) else other
