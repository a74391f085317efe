"""Scans and galleries for the tests of the service."""

from datetime import timedelta
from functools import cache
from urllib.parse import quote

import numpy as np
from scipy.ndimage import gaussian_filter

from harness.servers import unique, wait_for
from nasion.app.base.clock import now
from nasion.app.galleries.store import find_gallery
from nasion.app.galleries.tables import subjects
from nasion.app.runtime.runtime import open_runtime
from nasion.app.settings import Settings
from nasion.core.calibration.calibration import calibrate
from nasion.core.matching.model import Model
from nasion.core.matching.scoring import compare_all
from nasion.core.pipeline import face_of
from nasion.core.scans.scan import ScanOptions
from tests.needs import EXAMPLES

A, A_AGAIN, B, B_AGAIN, STRANGER = (
    (EXAMPLES / f"{name}.ply").read_bytes() for name in ("a-neutral", "a-smile", "b-neutral", "b-smile", "stranger")
)


def ply(points, grey=None):
    columns = [(axis, "<f4") for axis in "xyz"] + [
        (name, "u1") for name in ("red", "green", "blue") if grey is not None
    ]
    rows = np.rec.fromarrays([*points.T, *[grey] * (len(columns) - 3)], columns)
    properties = "".join(f"property {'uchar' if kind == 'u1' else 'float'} {name}\n" for name, kind in columns)
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n{properties}end_header\n"
    return header.encode() + rows.tobytes()


WALL = ply(np.mgrid[:200, :200, :1].reshape(3, -1).T.astype(float))


@cache
def face(scan, texture=False):
    return face_of(scan, "scan.ply", ScanOptions(), texture=texture)


@cache
def relative(person, sample=0):
    """A coloured scan of one of any number of people who resemble A."""
    base, rng = face(A), np.random.default_rng(person)
    shape, shade = (gaussian_filter(rng.normal(size=base.seen.shape), 9)[base.seen] for _ in range(2))
    points = base.points()
    points[:, 2] += 1.5 * shape / shape.std() + np.random.default_rng([person, sample]).normal(0, 0.1, len(points))
    return ply(points, np.clip(128 + 40 * shade / shade.std(), 0, 255).astype(np.uint8))


def small_model(**parameters):
    """A real model that needs no training, calibrated on relatives."""
    from nasion.core.descriptors.thd import ThdParameters
    from nasion.core.matching.thd import Thd

    recogniser = Thd(ThdParameters(**parameters))
    labels = [(person, sample) for person in range(100, 120) for sample in range(2)]
    templates = np.stack([recogniser.template(face(relative(*label), True)) for label in labels])
    return Model("small", recogniser, calibrate(compare_all(recogniser, templates, [person for person, _ in labels])))


def send(client, route, *scans, headers=None, **fields):
    files = [("scan", ("scan.ply", scan)) for scan in scans]
    return client.post(f"/v1/{route}", data=fields, files=files, headers=headers)


def refusal(reply):
    assert reply.headers["content-type"] == "application/problem+json"
    return reply.status_code, reply.json()["code"]


def beside(server):
    """The server's database, opened in this process."""
    return open_runtime(Settings(**server.settings))


class Gallery:
    """A new gallery, used through a server's admin key unless a call says `via`."""

    def __init__(self, server, **settings):
        self.server, self.name = server, unique("gallery")
        self.path = f"/v1/galleries/{self.name}"
        server.admin.post("/v1/galleries", json={"name": self.name, **settings}).raise_for_status()

    def send(self, route, *scans, via=None, **fields):
        return send(via or self.server.admin, route, *scans, gallery=self.name, **fields)

    def enrol(self, subject, *scans, **fields):
        return self.send("enroll", *scans, subject_id=subject, **fields).raise_for_status().json()

    def verify(self, subject, *scans, **fields):
        return self.send("verify", *scans, subject_id=subject, **fields).raise_for_status().json()

    def identify(self, *scans, **fields):
        return self.send("identify", *scans, **fields).raise_for_status().json()

    def get(self, path="", **query):
        return self.server.admin.get(self.path + path, params=query).raise_for_status().json()

    def settle(self):
        """Waits until it has learned from its last change."""
        wait_for(lambda: self.get()["rebuild"] is None)
        return self.get()

    def patch(self, **changes):
        return self.server.admin.patch(self.path, json=changes).raise_for_status().json()

    def leave_unused(self, days):
        """As if nobody had been enrolled or matched for so long."""
        with beside(self.server) as runtime, runtime.database.write() as connection:
            own = subjects.c.gallery_id == find_gallery(connection, self.name).id
            connection.execute(subjects.update().where(own).values(last_used_at=now() - timedelta(days=days)))

    def subject_path(self, subject):
        return f"{self.path}/subjects/{quote(subject, safe='')}"

    def subject(self, subject, path=""):
        return self.server.admin.get(self.subject_path(subject) + path).raise_for_status().json()

    def change(self, subject, **changes):
        return self.server.admin.patch(self.subject_path(subject), json=changes)

    def audit(self, **filters):
        return self.server.admin.get("/v1/audit", params={"gallery": self.name, **filters}).json()["items"]


class Door:
    """A new device with a key that is bound to it."""

    def __init__(self, gallery, role="door", **settings):
        self.name, self.admin = unique("door"), gallery.server.admin
        self.path = f"/v1/devices/{self.name}"
        self.admin.post("/v1/devices", json={"name": self.name, "gallery": gallery.name, **settings}).raise_for_status()
        made = self.admin.post("/v1/keys", json={"role": role, "device": self.name}).raise_for_status().json()
        self.client = gallery.server.client(made["key"])

    def ask(self, route, *scans, **fields):
        return send(self.client, route, *scans, **fields)

    def details(self):
        return self.admin.get(self.path).raise_for_status().json()

    def patch(self, **changes):
        return self.admin.patch(self.path, json=changes)
