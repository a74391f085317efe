"""The formats that need the `formats` extra."""

import struct
import sys
import threading

import numpy as np
import psutil
import pytest

from harness.servers import wait_for
from harness.writers import WRITERS, bump, zipped
from nasion.core.base.errors import TooLarge, UnreadableScan
from nasion.core.scans.read import read_scan
from tests.needs import need, need_module

USDA = b"#usda 1.0\n"


@pytest.mark.parametrize(("module", "data"), [("pxr.Sdf", USDA), ("laspy", b"LASF"), ("e57", b"ASTM-E57")])
def test_without_its_library_a_format_is_named_with_two_ways_out(module, data, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UnreadableScan, match=r"formats extra.* Or .*PLY"):
        read_scan(data)


@pytest.mark.parametrize(
    "text",
    [
        "( subLayers = [@{}@] )",
        'def "a" ( references = @{}@</scan> ) {{ }}',
        'def "a" {{ def "b" ( payload = @{}@</scan> ) {{ }}\n}}',
        'def "a" ( variants = {{ string v = "x" }}\nprepend variantSets = "v" ) {{\n'
        'variantSet "v" = {{\n"x" ( references = @{}@</scan> ) {{ }}\n}}\n}}',
        'def "a" ( clips = {{ dictionary default = {{ asset[] assetPaths = [@{}@] }} }} ) {{ }}',
    ],
)
def test_a_usd_file_reaches_no_other(text, tmp_path):
    need_module("pxr")
    (tmp_path / "face.usda").write_bytes(WRITERS["usda_openusd"](bump()).data)
    with pytest.raises(UnreadableScan, match="never followed"):
        read_scan(USDA + text.format(tmp_path / "face.usda").encode() + b"\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [(b'def "a" {\n' * 100, "nesting"), (b"".join(b'def "a%d" {}\n' % n for n in range(1001)), "parts")],
    ids=["deep", "wide"],
)
def test_usd_has_limits(text, cause):
    need_module("pxr")
    with pytest.raises(TooLarge, match=cause):
        read_scan(USDA + text)


@pytest.mark.parametrize(("place", "cause"), [(100, "records"), (107, "points")])
def test_las_has_limits(place, cause):
    need_module("laspy")
    data = bytearray(WRITERS["laz_laspy"](bump()).data)
    struct.pack_into("<I", data, place, 2**31)
    with pytest.raises(TooLarge, match=cause):
        read_scan(bytes(data))


def test_e57_has_limits(monkeypatch):
    need_module("pye57")
    monkeypatch.setattr("nasion.core.scans.surveys.MAX_POINTS", 100)
    with pytest.raises(TooLarge, match="points"):
        WRITERS["e57_pye57"](bump()).read()


def test_a_plainer_file_beside_one_is_still_the_scan():
    upload = WRITERS["obj"](bump())
    data = zipped({"face.usdz": b"PK", "face.las": b"LASF", "face.obj": upload.data})
    np.testing.assert_array_equal(read_scan(data).points, upload.read().points)


@pytest.mark.parametrize("writer", ["usdz_openusd", "usda_openusd", "laz_laspy", "e57_pye57", "depth_exr_openexr"])
def test_a_reader_with_threads_of_its_own_leaves_none_running(writer):
    need(writer in WRITERS, "the formats extra is not installed")
    WRITERS[writer](bump()).read()

    def all_asleep():
        """A thread that spins is always runnable, however busy the machine is."""
        others = {thread.id for thread in psutil.Process().threads()} - {threading.get_native_id()}
        return all(psutil.Process(each).status() != psutil.STATUS_RUNNING for each in others)

    assert wait_for(all_asleep, 10)
