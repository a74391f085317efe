import http.client
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.servers import Server, wait_for
from nasion.app.recognition.uploads import MAX_FRAMES, FormReader
from tests.app.scans import A, Gallery, beside, face, ply, refusal, send

HEAD = b'--edge\r\nContent-Disposition: form-data; name="scan"; filename="a.ply"\r\n\r\n'
FORM = "multipart/form-data; boundary=edge"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("small"), workers=1, queue_size=2, upload_memory_mb=8) as server:
        yield server


def begin(server, key, route="inspect", **headers):
    """A request whose body the test sends by hand, or never."""
    connection = http.client.HTTPConnection("127.0.0.1", server.settings["port"], timeout=20)
    connection.putrequest("POST", f"/v1/{route}")
    for name, value in {"Authorization": f"Bearer {key}", "Content-Type": FORM, **headers}.items():
        connection.putheader(name.replace("_", "-"), value)
    connection.endheaders()
    return closing(connection)


def answer(connection):
    reply = connection.getresponse()
    return reply.status, json.load(reply)["code"]


def gauge(server, name):
    lines = server.admin.get("/metrics").text.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(name))


@given(st.lists(st.binary() | st.just(b"\r\n--edg\r\n--"), min_size=1, max_size=3), st.integers(1, 80))
def test_a_form_is_read_the_same_however_it_is_cut(frames, step):
    files = [("scan", ("Zoë.ply", frame)) for frame in frames]
    request = httpx.Request("POST", "http://x", data={"subject_id": "Zoë"}, files=files, headers={"Content-Type": FORM})
    body, reader = request.read(), FormReader(FORM, ("scan",))
    for start in range(0, len(body), step):
        reader.write(body[start : start + step])
    assert reader.complete
    assert reader.form.fields == {"subject_id": "Zoë"}
    assert reader.form.scans == {"scan": [(frame, "Zoë.ply") for frame in frames]}


def test_refusals_come_before_the_body(small):
    with begin(small, "no-such-key", Content_Length=1000) as connection:
        assert answer(connection) == (401, "unauthenticated")
    with begin(small, small.admin_key, Content_Length=10**10) as connection:
        assert answer(connection) == (413, "too_large")


def test_a_body_of_unstated_length_is_refused_as_it_streams(small):
    with begin(small, small.admin_key, Transfer_Encoding="chunked") as connection:
        chunk = HEAD + bytes(9 << 20)
        connection.send(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        assert answer(connection) == (413, "too_large")
    assert gauge(small, "nasion_upload_bytes") == 0


def stall(stack, server, route, size):
    before = gauge(server, "nasion_upload_bytes")
    connection = stack.enter_context(begin(server, server.admin_key, route, Content_Length=size + 1000))
    connection.send(HEAD + bytes(size))
    wait_for(lambda: gauge(server, "nasion_upload_bytes") > before + size)
    return connection


def test_uploads_share_one_memory_budget_and_give_it_back(small):
    with ExitStack() as stack:
        stall(stack, small, "inspect", 3 << 20)
        assert refusal(send(small.admin, "inspect", bytes(5 << 20))) == (503, "unavailable")
    wait_for(lambda: gauge(small, "nasion_upload_bytes") == 0)
    assert send(small.admin, "inspect", A).status_code == 200


@pytest.mark.parametrize("route", ["identify", "inspect"])
def test_a_small_upload_pushes_out_the_largest_stalled_one(small, route):
    with ExitStack() as stack:
        largest = stall(stack, small, "identify", 5 << 20)
        stall(stack, small, "identify", (3 << 20) - 9000)
        assert send(small.admin, route, A).status_code == 200
        assert answer(largest) == (503, "unavailable")
    wait_for(lambda: gauge(small, "nasion_upload_bytes") == 0)


def test_a_flood_of_enrolments_is_shed_and_leaves_doors_their_queue_and_memory(small):
    """The test holds the database's writer, so the first enrolment cannot end and the others stay in hand."""
    gallery = Gallery(small)
    scan = ply(np.resize(face(A).points(), ((2 << 20) // 12 - 1000, 3)))  # three fill all but the doors' memory
    with beside(small) as runtime, ThreadPoolExecutor(4) as threads:
        with runtime.database.write():
            sent = [threads.submit(gallery.send, "enroll", scan, subject_id="a") for _ in range(3)]
            wait_for(lambda: gauge(small, "nasion_scans_in_hand") == 3)
            shed = gallery.send("enroll", b"x", subject_id="a")
            door = threads.submit(gallery.send, "identify", scan)
            wait_for(lambda: door.done() or gauge(small, "nasion_scans_in_hand") == 4)
            assert small.admin.get("/readyz").status_code == 200
        assert [reply.result().status_code for reply in (*sent, door)] == [201, 201, 201, 200]
    assert (*refusal(shed), shed.headers["retry-after"]) == (503, "unavailable", "1")


@pytest.mark.parametrize(
    ("kind", "body", "cause"),
    [
        ("application/json", b"{}", "multipart/form-data"),
        (FORM, HEAD + A, "closing boundary"),
        (FORM, b"--edge\r\n\x00:\r\n", "well-formed"),
        (FORM, b"--edge--\r\n", "scan"),
        (FORM, HEAD.replace(b"scan", b"gallery") + b"\xff\r\n--edge--\r\n", "UTF-8"),
        (FORM, HEAD.replace(b"scan", b"file") + A + b"\r\n--edge--\r\n", "goes in `scan`"),
    ],
    ids=["json", "cut", "malformed", "empty", "latin", "misnamed"],
)
def test_a_bad_body_is_told_its_cause(small, kind, body, cause):
    reply = small.admin.post("/v1/identify", content=body, headers={"Content-Type": kind})
    assert refusal(reply) == (422, "invalid_request")
    assert cause in reply.json()["detail"]


@pytest.mark.parametrize(
    "fields",
    [{"galery": "x"}, {"gallery": ""}, {"gallery": "a\0"}, {"gallery": ["a", "b"]}, {"top_k": 1001}, {"fx": "nan"}],
    ids=str,
)
def test_a_bad_field_is_named(small, fields):
    reply = send(small.admin, "identify", A, **fields)
    assert refusal(reply) == (422, "invalid_request")
    assert next(iter(fields)) in reply.json()["detail"]


def test_blank_optional_fields_are_absent(small):
    assert Gallery(small).identify(A, fx="", unit_mm="", device_id="")["subject_id"] is None


def test_a_burst_has_a_limit(small):
    assert refusal(send(small.admin, "inspect", *[b"x"] * (MAX_FRAMES + 1))) == (413, "too_large")


def test_openapi_describes_the_forms(small):
    paths = small.admin.get("/openapi.json").json()["paths"]
    schema = paths["/v1/enroll"]["post"]["requestBody"]["content"]["multipart/form-data"]["schema"]
    assert set(schema["required"]) == {"scan", "subject_id"}
    assert schema["properties"]["scan"]["items"] == {"type": "string", "format": "binary"}
    assert schema["properties"]["fx"]["type"] == "number"
