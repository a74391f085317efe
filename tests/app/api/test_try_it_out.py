"""Every operation, as "Try it out" fills it in. The user gives only files, a passphrase and what is in the path."""

import pytest

from harness.browsers import CHROMIUM, chromium
from harness.servers import Server
from nasion.app.api.openapi import MEMBERS
from tests.app.scans import B, send
from tests.app.transfer.files import FORMAT_1, PASSPHRASE
from tests.needs import EXAMPLES, need

FORM, JSON = "multipart/form-data", "application/json"
FILES = {"scan": EXAMPLES / "a-neutral.ply", "other": EXAMPLES / "a-smile.ply"}
# Simulating twenty people would show nothing about an example.
REFUSED_FOR_WHAT_THE_USER_GAVE = {"calibrate_gallery": 422}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """In use, with a subject, a device and a key. Its webhooks send nothing."""
    with Server(folder := tmp_path_factory.mktemp("site"), workers=1, deliver_webhooks=False) as server:
        admin = server.admin
        admin.post("/v1/galleries", json={"name": "staff", "retention_days": 90}).raise_for_status()
        admin.post("/v1/devices", json={"name": "lab", "gallery": "staff", "fx": 500}).raise_for_status()
        enrolled = send(admin, "enroll", B, gallery="staff", subject_id="b", consent="form 1").json()
        server.typed = {"gallery": "staff", "device": "lab", "passphrase": PASSPHRASE} | enrolled
        server.typed["key_id"] = server.new_key("match")["id"]
        server.typed["webhook_id"] = admin.post("/v1/webhooks", json={"url": server.url}).json()["id"]
        server.files = FILES | {"sheet": folder / "staff.csv"}
        server.files["sheet"].write_text("subject,active\nb,no\n")
        yield server


def operations(site):
    """Deletions come last, from the inside out."""
    paths = site.admin.get("/openapi.json").json()["paths"]
    found = [(method, path, operation) for path, methods in paths.items() for method, operation in methods.items()]
    return sorted(found, key=lambda each: (each[1].endswith("{gallery}"), -len(each[1])) if each[0] == "delete" else ())


def prefilled(site, method, path, operation):
    """Fails wherever Swagger UI would invent a value."""
    query, headers, body = {}, {}, {}
    for parameter in operation.get("parameters", []):
        name, schema = parameter["name"], parameter["schema"]
        assert not {"example", "examples"} & {*parameter, *schema}
        assert schema.get("type") not in ("array", "object")
        if parameter["required"] and parameter["in"] == "header":
            headers[name] = site.typed[name]
        elif "default" in schema:
            query[name] = schema["default"]
    for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
        if media_type == JSON:
            body = {"json": content["example"]}
        elif media_type == FORM:
            fields = {name: field["examples"][0] for name, field in content["schema"]["properties"].items()}
            files = {name: site.files[name].read_bytes() for name in site.files if name in fields}
            assert not any(map(fields.pop, files))
            body = {"data": fields, "files": files}
        else:
            assert content["schema"]["format"] == "binary"
            body = {"content": FORMAT_1.read_bytes()}
    return site.admin.request(method, path.format_map(site.typed), params=query, headers=headers, **body)


def in_browser(site, page, operation):
    block = page.locator(f'.opblock[id$="-{operation["operationId"]}"]')
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    for name in (each["name"] for each in operation.get("parameters", []) if each["required"]):
        block.locator(f'[data-param-name="{name}"] input').fill(site.typed[name])
    for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
        for name in site.files.keys() & content["schema"].get("properties", {}):
            row = block.locator(f'[data-property-name="{name}"]')
            if content["schema"]["properties"][name]["type"] == "array":
                row.get_by_role("button", name="Add").click()
            row.locator("input[type=file]").set_input_files(site.files[name])
        if media_type not in (FORM, JSON):
            block.locator("input[type=file]").set_input_files(FORMAT_1)
    page.wait_for_timeout(400)  # it takes in what was typed after a pause
    with page.expect_response(lambda reply: reply.request.resource_type == "fetch") as answered:
        block.get_by_role("button", name="Execute").click()
    block.locator(".opblock-summary-control").click()
    return answered.value


def open_docs(site, browser):
    page = browser.new_page(extra_http_headers={"Authorization": f"Bearer {site.admin_key}"})
    page.goto(site.url + "/docs")
    return page


def test_every_example_works_and_harms_nothing(site):
    def held():
        paths = ["galleries/staff", "galleries/default", "galleries/staff/subjects/b", "devices/lab"]
        admins = [key["id"] for key in site.admin.get("/v1/keys").json()["items"] if key["role"] == "admin"]
        return [site.admin.get(f"/v1/{path}").json()["etag"] for path in paths], admins

    before, found = held(), operations(site)
    assert MEMBERS.keys() <= {operation["operationId"] for *_, operation in found}
    for method, path, operation in found:
        reply, name = prefilled(site, method, path, operation), operation["operationId"]
        assert reply.is_success or reply.status_code == REFUSED_FOR_WHAT_THE_USER_GAVE.get(name), (name, reply.text)
        assert method == "delete" or held() == before, name


def test_swagger_ui_sends_the_examples_and_nothing_else(site):
    need(CHROMIUM, "Chromium is not installed")
    by_name = {operation["operationId"]: operation for *_, operation in operations(site)}
    with chromium() as browser:
        page = open_docs(site, browser)
        assert in_browser(site, page, by_name["create_key"]).request.post_data_json == MEMBERS["create_key"]
        assert in_browser(site, page, by_name["enroll"]).ok
    (entry, *_) = site.admin.get("/v1/audit", params={"action": "sample.enrolled"}).json()["items"]
    assert (entry["device_id"], entry["details"]["force"], entry["details"]["fields"]) == (None, False, [])
