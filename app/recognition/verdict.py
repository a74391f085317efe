"""Why a face is not let in."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from nasion.app.devices.store import Device
from nasion.app.galleries.subjects import Subject
from nasion.app.galleries.validity import state_of

Cause = Literal["below_threshold", "inactive", "not_yet_valid", "expired", "not_in_group"]
Reason = Literal["below_threshold", "inactive", "expired"]
NEAR = 1.0  # to a threshold: a shipped model's scores are in standard deviations


@dataclass(frozen=True)
class Verdict:
    causes: list[Cause]  # all that hold, the face first

    @property
    def match(self) -> bool:
        return not self.causes

    @property
    def reason(self) -> Reason | None:
        """Coarser, for a controller to branch on: another try helps only after `below_threshold`."""
        if self.match:
            return None
        if "expired" in self.causes:
            return "expired"
        return "below_threshold" if self.causes == ["below_threshold"] else "inactive"

    @property
    def outcome(self) -> str:
        return self.reason or "match"


NOBODY = Verdict(["below_threshold"])


def verdict_on(subject: Subject, alike: bool, device: Device | None, at: datetime) -> Verdict:
    causes: list[Cause] = [] if alike else ["below_threshold"]
    if (state := state_of(subject, at)) != "active":
        causes.append(state)
    if device and device.groups is not None and set(device.groups).isdisjoint(subject.groups):
        causes.append("not_in_group")
    return Verdict(causes)
