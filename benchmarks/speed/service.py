"""A running service with authentication, encryption and the audit log, as every service has, and calls to it."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import httpx
import numpy as np

from benchmarks.resilience.rig import Client, Request, running
from benchmarks.speed.inputs import Person, upload_of
from benchmarks.speed.timing import each_ms, in_turn
from harness.servers import Server
from harness.writers import Upload

Sender = Callable[[], dict[str, Any]]
REFERENCE_REQUESTS = 150


class Refused(Exception):
    """A refusal may be quick, so it must never be timed as an answer."""


class Service:
    def __init__(self, server: Server, people: Sequence[Person]) -> None:
        self.server, self.people = server, people
        self._matcher_key = server.new_key("match")["key"]
        self.connect()
        self.verifications = self.enrolled(people, "default")

    def connect(self) -> None:
        """Again after a restart, or a pause so long that the service has closed its end."""
        self._admin, self._matcher = Client(self.server), Client(self.server, self._matcher_key)

    def call(self, method: str, path: str, **body: object) -> Sender:
        return partial(self._send, Request(method, f"/v1/{path}", json.dumps(body).encode() if body else b""), False)

    def scan(self, route: str, upload: Upload, *later_frames: Upload, **fields: str) -> Sender:
        """Encoded now, so that the client's share of the time is small."""
        names = ["scan", "other"] if route == "compare" else ["scan"]
        options = {name: value for name, value in vars(upload.options).items() if value is not None}
        files = [(name, (frame.filename, frame.data)) for name in names for frame in (upload, *later_frames)]
        encoded = httpx.Request("POST", "/", data=fields | options, files=files)
        request = Request("POST", f"/v1/{route}", encoded.read(), encoded.headers["content-type"])
        return partial(self._send, request, route != "enroll")

    def enrolled(self, people: Sequence[Person], gallery: str, **settings: object) -> list[Sender]:
        """Enrols people in a gallery, and returns a verification for each of their probes."""
        if gallery != "default":
            self.connect()
            self.call("POST", "galleries", name=gallery, **settings)()
        for person in people:
            self.enrol(upload_of(person.gallery), person.subject, gallery)
        return [
            self.scan("verify", upload_of(probe), subject_id=person.subject, gallery=gallery)
            for person in people
            for probe in person.probes
        ]

    def enrol(self, upload: Upload, subject: str, gallery: str = "default") -> dict[str, Any]:
        self.connect()
        return self.scan("enroll", upload, subject_id=subject, gallery=gallery, force="true")()

    def identifications(self) -> list[Sender]:
        return [self.scan("identify", upload_of(probe)) for person in self.people for probe in person.probes]

    def verification_ms(self) -> float:
        """The unit of most targets. A section measures it anew, since a machine's speed drifts."""
        return float(np.median(each_ms(in_turn(self.verifications, REFERENCE_REQUESTS))))

    def _send(self, request: Request, as_matcher: bool) -> dict[str, Any]:
        reply = (self._matcher if as_matcher else self._admin).send(request)
        if not 200 <= reply.status < 300:
            raise Refused(f"{request.method} {request.path} answered {reply.status}: {reply.body}")
        return reply.body


@contextmanager
def serving(database: str, people: Sequence[Person]) -> Iterator[Service]:
    # Among a million, many honest identifications name nobody, and all come from one key.
    with running(database, identify_failures_per_minute=100_000) as rig:
        yield Service(rig.server, people)
