"""An OSDP line, to the panel or to a card reader."""

import logging
import re
import termios
import time
from collections.abc import Callable
from typing import TypeVar

import osdp
import serial

from nasion.app.base.environment import read_secret
from nasion.app.door.config import BusConfig
from nasion.core.base.errors import InputError

log = logging.getLogger(__name__)
REOPEN_SECONDS = 1
# Below this, libosdp logs what passes.
LOG_LEVEL = osdp.LogLevel.Error
Result = TypeVar("Result")


class Line(osdp.Channel):
    """A serial port that is opened again when its adapter comes back."""

    def __init__(self, config: BusConfig) -> None:
        self._config, self._reopen_at = config, 0.0
        self._port = serial.Serial(str(config.port), config.baud, timeout=0, write_timeout=1, exclusive=True)

    def describe(self) -> osdp.PDInfo:
        config, key = self._config, None
        if config.key_file:
            if not re.fullmatch("[0-9a-fA-F]{32}", text := read_secret(config.key_file) or ""):
                raise InputError(f"{config.key_file} must hold the secure channel's key as 32 hexadecimal digits.")
            key = bytes.fromhex(text)
        osdp.set_log_handler(lambda address, level, message, file, line: log.warning("OSDP: %s", message))
        flags = [osdp.LibFlag.EnforceSecure] if key else []
        return osdp.PDInfo(config.address, self, scbk=key, flags=flags, baud_rate=config.baud)

    def read(self, max_bytes: int) -> bytes:
        return self._attempt(lambda: bytes(self._port.read(max_bytes)), b"")

    def write(self, buf: bytes) -> int:
        # Told 0, libosdp would send the packet later, and a card must not arrive late.
        return self._attempt(lambda: int(self._port.write(buf)), -1)

    def flush(self) -> None:
        self._attempt(self._port.reset_input_buffer, None)

    def close(self) -> None:
        self._port.close()

    def _attempt(self, action: Callable[[], Result], failed: Result) -> Result:
        try:
            if not self._port.is_open:
                if time.monotonic() < self._reopen_at:
                    return failed
                self._port.open()
            return action()
        except (OSError, termios.error) as error:
            if self._port.is_open:
                log.warning("%s is lost: %s", self._config.port, error)
            self._port.close()
            self._reopen_at = time.monotonic() + REOPEN_SECONDS
            return failed
