"""Tells the person what to do, through the site's own program for a display or LED."""

import logging
import subprocess
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

log = logging.getLogger(__name__)
WORDS = {
    "idle": "",
    "beyond_zone": "Come closer.",
    "before_zone": "Step back a little.",
    "beside_zone": "Stand in front of the camera.",
    "show_card": "Show your card.",
    "look": "Look at the camera.",
    "welcome": "Welcome.",
    "no_face": "Look straight at the camera, with your face uncovered.",
    "no_match": "Not recognised.",
    "not_admitted": "You have no access here. Please ask at reception.",
    "unknown_card": "Card not known.",
    "no_card": "You have no card for this door.",
    "locked_out": "Please wait, then try again.",
    "out_of_service": "Out of service.",
}
HOOK_SECONDS = 5


class Adviser:
    """Runs `command CODE TEXT` at each change. A slow one never holds up the door, and skips to the latest."""

    def __init__(self, command: Sequence[str]) -> None:
        self._command, self._thread = command, ThreadPoolExecutor(1)
        self._latest: Future[None] | None = None
        self.code: str | None = None

    def say(self, code: str, text: str = "") -> None:
        if code != self.code and self._command:
            if self._latest:
                self._latest.cancel()
            self._latest = self._thread.submit(self._run, code, WORDS.get(code, text))
        self.code = code

    def close(self) -> None:
        self.say("out_of_service")
        self._thread.shutdown()

    def _run(self, code: str, text: str) -> None:
        try:
            subprocess.run([*self._command, code, text], stdin=subprocess.DEVNULL, timeout=HOOK_SECONDS, check=True)
        except (OSError, subprocess.SubprocessError) as error:
            log.warning("The advice command failed: %s", error)
