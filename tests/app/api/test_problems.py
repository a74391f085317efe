import resource

import pytest

from harness.servers import unique, wait_for
from nasion.app.api.bodies import MAX_JSON_BYTES


def assert_problem(reply, status, code):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert (reply.json()["status"], reply.json()["code"]) == (status, code)
    assert reply.json()["detail"]
    assert reply.headers["x-request-id"]


def test_routing_errors_are_problems(sqlite_server):
    assert_problem(sqlite_server.admin.get("/v1/nothing"), 404, "not_found")
    assert_problem(sqlite_server.admin.put("/v1/keys"), 405, "method_not_allowed")


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"\xff\xfe",
        b'{"role": "king"}',
        b'{"role": "door", "gallery": "misspelt"}',
        b'{"role": "door", "galleries": []}',
        b'{"role": "door", "name": "a\\u0000b"}',
        b'{"role": "door", "name": "\\ud800"}',
        b'{"role": NaN}',
        b'{"role": 1e999}',
        pytest.param(b"[" * 100_000, id="deep"),
    ],
)
def test_a_bad_body_is_invalid(server, body):
    assert_problem(server.admin.post("/v1/keys", content=body), 422, "invalid_request")


def test_a_refusal_lists_the_values_that_it_refused(sqlite_server):
    reply = sqlite_server.admin.post("/v1/devices", json={"name": "/", "zone": {"nearest_mm": 1}})
    assert sorted(reply.json()["fields"]) == ["body.name", "body.zone.nearest_mm"]


def test_nesting_and_size_are_limited(sqlite_server):
    assert "nested" in sqlite_server.admin.post("/v1/keys", content=b"[" * 17 + b"]" * 17).json()["detail"]
    chunks = (b" " * 1024 for _ in range(MAX_JSON_BYTES // 1024 + 1))
    assert_problem(sqlite_server.admin.post("/v1/keys", content=chunks), 413, "too_large")


def test_json_that_curl_calls_a_form_is_read(sqlite_server):
    form = {"content-type": "application/x-www-form-urlencoded"}
    assert sqlite_server.admin.post("/v1/keys", content=b'{"role": "door"}', headers=form).status_code == 201


@pytest.mark.parametrize(
    "path",
    ["/v1/keys/a%00", "/v1/audit?gallery=%00", "/v1/keys?cursor=AA", "/v1/keys?cursor=%C3%A9", "/v1/keys?limit=0"],
)
def test_a_bad_address_is_invalid(server, path):
    assert_problem(server.admin.get(path), 422, "invalid_request")


def test_with_postgresql_stopped_requests_get_503_until_it_is_back(replicas, postgres):
    postgres.stop()
    try:
        for path in ("/v1/keys", "/v1/keys", "/readyz"):
            reply = replicas[0].admin.get(path)
            assert_problem(reply, 503, "unavailable")
            assert int(reply.headers["retry-after"]) > 0
        assert replicas[0].admin.get("/healthz").status_code == 200
    finally:
        postgres.start()
    for replica in replicas:
        wait_for(lambda replica=replica: replica.admin.get("/readyz").is_success)
        assert replica.new_key("door")


def test_with_no_room_on_disk_writes_get_503_until_there_is(sqlite_server):
    name, process = unique("key"), sqlite_server.process.pid
    before = resource.prlimit(process, resource.RLIMIT_FSIZE)
    resource.prlimit(process, resource.RLIMIT_FSIZE, (1, before[1]))
    try:
        reply = sqlite_server.admin.post("/v1/keys", json={"role": "door", "name": name})
    finally:
        resource.prlimit(process, resource.RLIMIT_FSIZE, before)
    assert_problem(reply, 503, "unavailable")
    assert sqlite_server.new_key("door")
    assert name not in sqlite_server.admin.get("/v1/keys", params={"limit": 1000}).text
