"""Every route with every role. The table is written out here, so that a change of access has to be made twice."""

import re
import socket

import pytest

ROLES = ["admin", "enroll", "match", "door", "verify", "metrics"]
BESIDES_ADMIN = {
    "enroll sync_roster": "enroll",
    "verify": "match door verify",
    "identify": "match door",
    "compare": "match",
    "inspect list_models list_galleries get_gallery get_calibration list_devices": "enroll match",
    "create_gallery update_gallery delete_gallery calibrate_gallery reset_calibration": "",
    "list_subjects get_subject update_subject delete_subject list_samples get_sample delete_sample": "enroll",
    "create_subject list_attempts list_struggling": "enroll",
    "export_subject unlock_subject list_audit_entries export_audit_entries": "",
    "create_device get_device update_device delete_device": "",
    "export_gallery import_gallery": "",
    "get_own_key": "enroll match door verify metrics",
}
# These reach beyond any one gallery, so a key that is limited to galleries may not use them.
UNLIMITED_BESIDES_ADMIN = {
    "create_key list_keys get_key revoke_key": "",
    "create_webhook list_webhooks get_webhook delete_webhook ping_webhook": "",
    "metrics": "metrics",
}
ALLOWED = {
    name: {"admin", *roles.split()}
    for names, roles in (BESIDES_ADMIN | UNLIMITED_BESIDES_ADMIN).items()
    for name in names.split()
}
UNLIMITED = " ".join(UNLIMITED_BESIDES_ADMIN).split()


@pytest.fixture(scope="module")
def routes(sqlite_server):
    """Method and path by operation. The paths name nothing that exists, and no body is sent, so nothing changes."""
    paths = sqlite_server.admin.get("/openapi.json").json()["paths"]
    return {
        operation["operationId"]: (method.upper(), re.sub(r"{\w+}", "absent", path.replace("{gallery}", "no-such")))
        for path, methods in paths.items()
        for method, operation in methods.items()
        if operation["operationId"] not in ("health", "readiness")
    }


def admitted(client, routes):
    statuses = {name: client.request(*route).status_code for name, route in routes.items()}
    assert set(statuses.values()) <= {200, 403, 404, 422}, statuses
    return {name for name, status in statuses.items() if status != 403}


def test_the_table_has_every_route(routes):
    assert set(routes) == set(ALLOWED)


@pytest.mark.parametrize("role", ROLES)
def test_each_role_reaches_its_routes_and_no_others(server, routes, role):
    own = {name for name in routes if role in ALLOWED[name]}
    in_a_gallery = {name for name, (_, path) in routes.items() if "no-such" in path}
    assert admitted(server.client_as(role), routes) == own
    assert admitted(server.client_as(role, ["no-such"]), routes) == own - set(UNLIMITED)
    assert admitted(server.client_as(role, ["another"]), routes) == own - set(UNLIMITED) - in_a_gallery


@pytest.mark.parametrize("name", ["enroll", "verify", "identify"])
@pytest.mark.parametrize("gallery", [{}, {"gallery": "default"}])
def test_a_gallery_limit_also_holds_for_a_form(sqlite_server, name, gallery):
    fields = gallery | ({} if name == "identify" else {"subject_id": "a"})
    reply = sqlite_server.client_as("admin", ["another"]).post(f"/v1/{name}", data=fields, files={"scan": b"ply"})
    assert reply.json()["code"] == "forbidden"


@pytest.mark.parametrize(("role", "status"), [(None, b"401"), ("metrics", b"403")])
def test_every_route_refuses_before_the_body_is_sent(sqlite_server, routes, role, status):
    key = sqlite_server.new_key(role)["key"] if role else "unknown"
    for name, (method, path) in routes.items():
        if role in ALLOWED[name]:
            continue
        with socket.create_connection(("127.0.0.1", sqlite_server.settings["port"]), timeout=30) as connection:
            head = f"{method} {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n"
            connection.sendall(f"{head}Content-Length: 1000\r\nExpect: 100-continue\r\n\r\n".encode())
            assert connection.recv(1000).split()[1] == status, name
