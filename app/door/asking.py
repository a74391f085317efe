"""The door's questions to the service, and what each answer means."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from nasion.app.client.connection import Client, Refusal
from nasion.app.door.config import DoorConfig
from nasion.app.door.frames import Frame, send
from nasion.core.base.errors import InputError
from nasion.core.scans.zone import Zone

log = logging.getLogger(__name__)
ADVICE_FOR = {"unknown_subject": "unknown_card", "locked_out": "locked_out"}


@dataclass(frozen=True)
class Answer:
    advice: str
    text: str = ""
    try_again: bool = False  # the scan was refused, so no stranger had a chance
    decision_id: str | None = None
    match: bool = False
    bits: str | None = field(default=None, repr=False)


def zone_of(client: Client, config: DoorConfig) -> Zone:
    """A Refusal may pass. Any other InputError needs someone to mend the set-up."""
    me = client.call("GET", "whoami")
    if not me.get("device"):
        raise InputError("A door needs a key that is bound to its device: nasion keys create NAME --device DEVICE.")
    if me["role"] == "verify" and not config.reader:
        raise InputError("This key may only verify a card. Add a [reader], or use a key with the role door.")
    device = client.call("GET", "devices", me["device"])
    if config.panel and not device["card_format"]:
        raise InputError(f"The device {me['device']} has no card_format, so it gets no card to present to the panel.")
    return Zone(**device["zone"] or {})


def ask(client: Client, burst: Sequence[Frame], credential: str | None) -> Answer:
    try:
        reply = send(client, "identify" if credential is None else "verify", burst, {"credential": credential})
    except Refusal as refusal:
        if refusal.code in ("no_face", "poor_quality"):
            return Answer(next(iter(refusal.reasons), "no_face"), str(refusal), try_again=True)
        if refusal.code not in ADVICE_FOR:
            # The service's words may quote the card.
            log.warning("No decision: %s", refusal.code if credential and refusal.problem else refusal)
        return Answer(ADVICE_FOR.get(refusal.code, "out_of_service"))
    if reply.get("match") is not True:
        recognised = "below_threshold" not in reply.get("causes", ["below_threshold"])
        return Answer("not_admitted" if recognised else "no_match", decision_id=reply.get("decision_id"))
    bits = (reply.get("card") or {}).get("bits")
    return Answer("welcome", decision_id=reply.get("decision_id"), match=True, bits=bits)
