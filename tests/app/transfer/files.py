"""Exported files: the one that is kept of format 1, and others forged from it."""

import json
from functools import cache
from pathlib import Path

from nasion.app.crypto.envelope import decrypted, encrypted, split_lines

PASSPHRASE = "a passphrase for tests only"
# The gallery "pilot", with subject-a and subject-b from the simulated examples. Never write it again.
FORMAT_1 = Path(__file__).with_name("format-1.gallery")


def export(gallery, passphrase=PASSPHRASE):
    return gallery.server.admin.post(gallery.path + "/export", headers={"Passphrase": passphrase})


def send_import(client, file, passphrase=PASSPHRASE, **choices):
    return client.post("/v1/galleries/import", content=file, headers={"Passphrase": passphrase}, params=choices)


@cache
def _lines():
    return list(split_lines(decrypted([FORMAT_1.read_bytes()], PASSPHRASE)))


def records():
    """The gallery, its device, subject-a, its sample, subject-b, its sample, and the totals."""
    return list(map(json.loads, _lines()))


def forged(records):
    return b"".join(encrypted((json.dumps(record).encode() + b"\n" for record in records), PASSPHRASE))


def crowd(count):
    gallery, _, subject, sample, *_, totals = records()
    people = ([subject | {"name": f"subject-{each}", "credentials": []}, sample] for each in range(count))
    totals |= {"subjects": count, "samples": count, "devices": 0}
    return [gallery, *(record for person in people for record in person), totals]
