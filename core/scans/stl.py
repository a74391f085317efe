"""STL, as text or binary."""

import numpy as np

from nasion.core.base.arrays import Floats, Integers, kernel
from nasion.core.scans.checks import checked
from nasion.core.scans.limits import MAX_TRIANGLES, within
from nasion.core.scans.scan import Scan
from nasion.core.scans.source import Source, cut_short, too_long
from nasion.core.scans.tokens import (
    LOWER_CASE,
    SPACE,
    Text,
    as_text,
    bad_line,
    byte_at,
    end_of_line,
    row_at,
    text_kernel,
)

HEADER_BYTES = 84
FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
V = ord("v")
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
BATCH = 256  # facets


def _count(data: bytes) -> int:
    return int.from_bytes(data[80:HEADER_BYTES], "little")


def is_binary_stl(data: bytes, spare_bytes: int = 2) -> bool:
    """It has no signature, and may even begin with "solid", but its length follows from its count."""
    return _count(data) > 0 and 0 <= len(data) - HEADER_BYTES - _count(data) * FACET.itemsize <= spare_bytes


def is_padded_stl(data: bytes) -> bool:
    """Some exporters add a note or padding. Other formats can pass this test, so it is the last."""
    return is_binary_stl(data, len(data) // 2)


def _goes_on(data: bytes, corners: Floats) -> bool:
    """Whether more facets follow than were counted: whole ones, whose first lies among the others."""
    end = HEADER_BYTES + len(corners) * FACET.itemsize
    if end == len(data) or (len(data) - end) % FACET.itemsize:
        return False
    more = np.frombuffer(data, FACET, 1, end)["corners"]
    return bool(np.ptp(more) > 0 and np.abs(more).max() < 2 * np.abs(corners).max())


def read_stl(source: Source) -> Scan:
    data = source.data
    if is_binary_stl(data, len(data)):
        corners = np.frombuffer(data, FACET, _count(data), HEADER_BYTES)["corners"]
        if _goes_on(data, corners):
            raise too_long("STL")
    elif b"endsolid" in data[-1024:].lower():
        corners = np.empty((min(len(data) // 12, 3 * MAX_TRIANGLES) + 1, 3))
        count, fault = _text_corners(as_text(data), corners)
        if fault >= 0 or count % 3:
            raise bad_line(data, fault if fault >= 0 else len(data), "STL", "leaves a facet incomplete")
        corners = corners[:count].reshape(-1, 3, 3)
    else:
        raise cut_short("STL")
    within(len(corners), MAX_TRIANGLES, "triangles")
    vertices, triangles = _weld(corners.view(f"u{corners.itemsize}"))
    return checked(vertices.view(corners.dtype), triangles)


@text_kernel
def _text_corners(text: Text, corners: Floats) -> tuple[int, int]:
    """Of all of STL's keywords, only "vertex" begins with a v."""
    at = count = 0
    while at < len(text):
        if byte_at(text, at) <= SPACE:
            at += 1
            continue
        if byte_at(text, at) | LOWER_CASE == V:
            if count == len(corners):
                return count, at
            found, at = row_at(text, at + len("vertex"), corners, count)
            if found < 3:
                return count, min(at, len(text))
            count += 1
        at = end_of_line(text, at)
    return count, -1


@kernel
def _weld(bits: Integers) -> tuple[Integers, Integers]:
    """STL repeats a vertex in each of its six or so facets. From (facet, corner, axis) to vertices and triangles."""
    # A hash table with linear probing. Its slots number the vertices from 1, so that 0 means free.
    slots = np.zeros(3 * len(bits) // 2 + 4096, np.uint32)
    vertices, triangles = np.empty((3 * len(bits) + 1, 3), bits.dtype), np.empty(3 * len(bits), np.int32)
    count, one = np.uint32(0), np.uint64(1)
    for first in range(0, len(bits), BATCH):
        corners, homes = _hashed(bits[first : first + BATCH], len(slots))
        numbers, held = triangles[3 * first :], np.empty_like(homes)
        for at in range(len(homes)):  # in a loop of their own, the processor waits for many of these reads at once
            held[at] = slots[homes[at]]
        for at in range(len(homes)):
            x, y, z, slot = corners[at, 0], corners[at, 1], corners[at, 2], np.uint64(homes[at])
            vertex = held[at] or slots[slot]
            # A vertex that finds no slot soon stays unwelded, so loose triangles and collisions cost little time.
            tries = 32 if 4 * count < 3 * len(slots) else 1
            while vertex and (vertices[vertex, 0] ^ x | vertices[vertex, 1] ^ y | vertices[vertex, 2] ^ z):
                slot, tries = slot + one if slot + one < len(slots) else np.uint64(0), tries - 1
                vertex = slots[slot] if tries else np.uint32(0)
            if not vertex:
                vertex = count = np.uint32(count + 1)
                vertices[vertex, 0], vertices[vertex, 1], vertices[vertex, 2] = x, y, z
                if tries:
                    slots[slot] = vertex
            numbers[at] = vertex - 1
    return vertices[1 : count + 1], triangles.reshape(-1, 3)


@kernel
def _hashed(facets: Integers, size: int) -> tuple[Integers, Integers]:
    """The corners as rows, and the first slot of each in a table of that size."""
    corners, homes = np.empty((3 * len(facets), 3), facets.dtype), np.empty(3 * len(facets), np.uint32)
    for facet in range(len(facets)):
        for corner in range(3):
            at, mixed = 3 * facet + corner, np.uint64(0)
            for axis in range(3):
                corners[at, axis] = word = facets[facet, corner, axis]
                mixed = (mixed ^ np.uint64(word) ^ (mixed >> np.uint64(29))) * GOLDEN_RATIO
            homes[at] = (mixed >> np.uint64(32)) * np.uint64(size) >> np.uint64(32)
    return corners, homes
