import asyncio
import base64
import hmac
import json
import ssl
import threading
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from sqlalchemy import select

from harness.faults import flip_byte
from harness.servers import free_port, wait_for
from nasion.app.api.routes.webhooks import WebhookRequest, create_webhook, get_webhook, ping_webhook
from nasion.app.audit.tables import audit_log
from nasion.app.base.caller import SYSTEM
from nasion.app.base.clock import now
from nasion.app.delivery.webhooks import delivering_webhooks, drop_stale_events
from nasion.app.events.tables import deliveries, webhooks
from tests.app.delivery.certificates import self_signed
from tests.app.scans import Gallery, beside

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


@contextmanager
def receiving(certificate=None):
    """Keeps each call as (path, headers, body), and answers with `statuses` and then 204. /slow never answers."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.calls.append((self.path, self.headers, self.rfile.read(int(self.headers["content-length"]))))
            if self.path == "/slow":
                server.release.wait()
            self.send_response(server.statuses.pop(0) if server.statuses else 204)
            self.send_header("location", "/elsewhere")
            if server.retry_after:
                self.send_header("retry-after", server.retry_after)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.statuses, server.release = [], [], threading.Event()
        server.url, server.retry_after = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}", None
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.release.set()
            server.shutdown()


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


@pytest.fixture
def register(receiver):
    made = []

    def webhook(server, **request):
        hook = server.admin.post("/v1/webhooks", json={"url": receiver.url, **request}).raise_for_status().json()
        made.append((server, hook["id"]))
        return hook

    yield webhook
    for server, hook_id in made:
        server.admin.delete(f"/v1/webhooks/{hook_id}").raise_for_status()


def settled(server, hook):
    return server.admin.get(f"/v1/webhooks/{hook['id']}").json()["pending"] == 0


def test_an_event_arrives_signed_as_the_standard_says(server, receiver, register):
    hook = register(server, events=["key.created"])
    server.new_key("door")
    ((_, headers, body),) = wait_for(lambda: receiver.calls)

    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    signature = hmac.digest(base64.b64decode(hook["secret"].removeprefix("whsec_")), signed, "sha256")
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(signature).decode()}"
    assert server.admin.get("/v1/audit", params={"id": json.loads(body)["id"]}).json()["items"]
    assert hook["secret"] not in server.admin.get("/v1/webhooks").text


def test_a_damaged_webhook_says_so_and_holds_up_no_other(server, receiver, register):
    hooks = [register(server, events=["key.created"]) for _ in range(3)]
    with beside(server) as runtime:
        for hook, column in zip(hooks, webhooks.c["url", "secret"], strict=False):
            flip_byte(runtime.database, column, webhooks.c.id == hook["id"])
    server.new_key("door")
    wait_for(lambda: all(settled(server, hook) for hook in hooks))
    errors = {hook["id"]: hook["last_error"] or "" for hook in server.admin.get("/v1/webhooks").json()["items"]}
    assert (["damaged" in errors[hook["id"]] for hook in hooks], len(receiver.calls)) == ([True, True, False], 1)


def test_a_refused_event_is_sent_again_with_its_id_and_a_redirect_is_not_followed(sqlite_server, receiver, register):
    hook = register(sqlite_server, gallery="unused")
    receiver.statuses.append(307)
    event_id = sqlite_server.admin.post(f"/v1/webhooks/{hook['id']}/ping").json()["event_id"]
    wait_for(lambda: settled(sqlite_server, hook))
    assert [(path, headers["webhook-id"]) for path, headers, _ in receiver.calls] == [("/", event_id)] * 2


def test_two_replicas_send_each_event_once(replicas, receiver, register):
    hook = register(replicas[0], events=["key.created"])
    for number in range(20):
        replicas[number % 2].new_key("door")
    wait_for(lambda: settled(replicas[1], hook))
    assert len(receiver.calls) == len({headers["webhook-id"] for _, headers, _ in receiver.calls}) == 20


def decide(runtime, gallery="lobby"):
    with runtime.database.write() as connection:
        return runtime.audit.record(connection, SYSTEM, "verify", "match", gallery=gallery, subject_id="a", score=9.0)


def waiting(runtime):
    with runtime.database.read() as connection:
        return connection.execute(select(deliveries)).all()


def send_until(runtime, condition):
    async def run():
        async with delivering_webhooks(runtime):
            await asyncio.to_thread(wait_for, condition)

    asyncio.run(run())
    runtime.scheduler.stop()


def test_after_downtime_only_fresh_decisions_of_the_gallery_are_sent(runtime, receiver):
    create_webhook(WebhookRequest(url=receiver.url, gallery="lobby"), SYSTEM, runtime)
    stale, fresh, _ = decide(runtime), decide(runtime), decide(runtime, "lab")
    with runtime.database.write() as connection:
        expired = deliveries.update().values(expires_at=now() - timedelta(seconds=1))
        connection.execute(expired.filter_by(event_id=stale))
    runtime.scheduler.stop()  # The sender itself must notice, and not only the job that tidies up.
    send_until(runtime, lambda: not waiting(runtime))

    ((_, _, body),) = receiver.calls
    about = {"outcome": "match", "gallery": "lobby", "subject_id": "a", "device_id": None, "key_id": None}
    assert json.loads(body)["data"] == about | {"decision_id": fresh, "match": True, "causes": []}


@on_sqlite
def test_a_receiver_that_hangs_delays_no_other(runtime, receiver):
    for path in ("/slow", "/quick"):
        create_webhook(WebhookRequest(url=receiver.url + path, events=["verify"]), SYSTEM, runtime)
    for _ in range(12):
        decide(runtime)
    seen = []

    def quick_has_all():
        seen[:] = [path for path, _, _ in receiver.calls]
        if seen.count("/quick") == 12:
            receiver.release.set()
        return receiver.release.is_set()

    send_until(runtime, quick_has_all)
    assert seen.count("/slow") <= 8


def listen(runtime, url):
    """Registers a webhook for decisions, and returns a way to look at it."""
    webhook_id = create_webhook(WebhookRequest(url=url, events=["verify"]), SYSTEM, runtime).id
    return lambda: get_webhook(webhook_id, SYSTEM, runtime)


def send_once(runtime):
    """A sender that is told to stop still sends what is due, and waits for the answers."""

    async def run():
        async with delivering_webhooks(runtime):
            pass

    asyncio.run(run())
    runtime.scheduler.stop()


def test_a_receiver_that_is_gone_gets_nothing_until_it_is_pinged(runtime, receiver):
    hook = listen(runtime, receiver.url)
    receiver.statuses += [410, 410]
    decide(runtime), decide(runtime)
    send_once(runtime)
    decide(runtime)
    assert (hook().pending, hook().last_error) == (0, "HTTP 410")
    assert hook().disabled_at

    ping_webhook(hook().id, SYSTEM, runtime)
    decide(runtime)
    send_once(runtime)
    assert sorted(json.loads(body)["type"] for _, _, body in receiver.calls[2:]) == ["ping", "verify"]
    with runtime.database.read() as connection:
        actions = connection.scalars(select(audit_log.c.action).order_by(audit_log.c.id)).all()
    assert [action for action in actions if action != "verify"][1:] == ["webhook.disabled", "webhook.enabled"]


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_holds_back_every_event_for_that_receiver_alone(runtime, receiver, status):
    hook = listen(runtime, receiver.url + "/busy")
    receiver.statuses, receiver.retry_after = [status], "600"
    decide(runtime)
    send_once(runtime)
    listen(runtime, receiver.url + "/other")
    decide(runtime)
    send_once(runtime)
    assert [path for path, _, _ in receiver.calls] == ["/busy", "/other"]
    assert round((hook().paused_until - hook().last_attempt_at) / timedelta(minutes=1)) == 10


@on_sqlite
@pytest.mark.parametrize("end", [timedelta(seconds=-1), timedelta(days=700)], ids=["over", "clock set back"])
def test_a_pause_ends(runtime, receiver, end):
    listen(runtime, receiver.url)
    with runtime.database.write() as connection:
        connection.execute(webhooks.update().values(paused_until=now() + end))
    decide(runtime)
    send_once(runtime)
    assert len(receiver.calls) == 1


@on_sqlite
def test_events_that_failed_together_come_back_apart(runtime, receiver):
    listen(runtime, receiver.url)
    receiver.statuses += [500] * 8
    for _ in range(8):
        decide(runtime)
    with runtime.database.write() as connection:
        connection.execute(deliveries.update().values(attempts=20))
    send_once(runtime)
    due = sorted(row.due_at for row in waiting(runtime))
    assert due[-1] - due[0] > timedelta(minutes=1)
    assert due[-1] <= now() + timedelta(minutes=30)


@on_sqlite
def test_a_private_authority_is_trusted_beside_the_systems(runtime, tmp_path, monkeypatch):
    files = {name: self_signed(tmp_path / f"{name}.pem") for name in ("system", "private", "unknown")}
    system = ssl.get_default_verify_paths()._replace(openssl_cafile=str(files["system"]))
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: system)
    monkeypatch.setenv("SSL_CERT_FILE", str(files["private"]))
    with ExitStack() as stack:
        hooks = [listen(runtime, stack.enter_context(receiving(file)).url) for file in files.values()]
        decide(runtime)
        send_once(runtime)
    assert [hook().pending for hook in hooks] == [0, 0, 1]
    assert hooks[2]().last_error == "TLS: self-signed certificate"


@on_sqlite
def test_a_failure_names_its_cause_and_not_the_address(runtime, receiver, caplog):
    closed, plain = f"http://127.0.0.1:{free_port()}", receiver.url.replace("http", "https")
    hooks = [listen(runtime, f"{url}/hunter2") for url in (closed, plain)]
    decide(runtime)
    send_once(runtime)
    assert [hook().last_error.partition(":")[0] for hook in hooks] == ["Connection refused", "TLS"]
    assert "hunter2" not in caplog.text


def test_a_waiting_decision_is_dropped_once_the_clock_is_set_back(runtime, monkeypatch):
    def waiting():
        drop_stale_events(runtime)
        with runtime.database.read() as connection:
            return sorted(json.loads(body)["type"] for body in connection.scalars(select(deliveries.c.body)))

    create_webhook(WebhookRequest(url="http://127.0.0.1/", events=["verify", "key.created"]), SYSTEM, runtime)
    moment = now()
    monkeypatch.setattr("nasion.app.delivery.webhooks.now", lambda: moment)
    with runtime.database.write() as connection:
        for action in ("verify", "key.created"):
            runtime.audit.record(connection, SYSTEM, action)
    assert waiting() == ["key.created", "verify"]
    moment -= timedelta(hours=1)
    assert waiting() == ["key.created"]


def test_each_change_of_a_roster_is_announced(server, receiver, register):
    gallery = Gallery(server)
    register(server, events=["subject.created"], gallery=gallery.name)
    server.admin.post(gallery.path + "/roster", files={"sheet": "subject\na\nb\n"}).raise_for_status()
    wait_for(lambda: len(receiver.calls) == 2)
    announced = {
        (event["id"], event["data"]["subject_id"]) for event in (json.loads(call[2]) for call in receiver.calls)
    }
    assert announced == {(entry["id"], entry["subject_id"]) for entry in gallery.audit(action="subject.created")}
