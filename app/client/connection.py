"""The way to a running service, through the public API."""

import ssl
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx2

from nasion.app.base import environment
from nasion.app.base.environment import admin_key_file, given_secret, read_secret, variable
from nasion.app.client.reply import Reply
from nasion.core.base.errors import InputError

LOOPBACK = ("127.0.0.1", "::1", "localhost")
ON_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
TIMEOUT = httpx2.Timeout(120, connect=10)
BUSY_PAUSES_SECONDS = (0.5, 1, 2, 4, 8)
MOST_EDITS = 20
# Never asked again: a late match would open the door for whoever stands there by then.
DECISIONS = ("v1/verify", "v1/identify")


class Refusal(InputError):
    """An error that the service answered with, or its silence."""

    def __init__(self, code: str, detail: str, problem: Reply | None = None) -> None:
        super().__init__(detail)
        self.code, self.problem = code, problem or {}
        self.reasons = self.problem.get("reasons", ())


class Client:
    def __init__(
        self, url: httpx2.URL, key: str, *, local: bool, ca_file: Path | None = None, wait_seconds: float | None = None
    ) -> None:
        """With `wait_seconds` it is in a hurry: that is its time-out, and it asks nothing twice."""
        self.url = url.copy_with(userinfo=b"")
        # A proxy from the environment must not see the key of a service on this machine.
        headers = {"Authorization": f"Bearer {key}"}
        trusted = ssl.create_default_context(cafile=ca_file) if ca_file else True
        self._http = httpx2.Client(
            base_url=self.url, headers=headers, timeout=wait_seconds or TIMEOUT, trust_env=not local, verify=trusted
        )
        self._pauses = () if wait_seconds else BUSY_PAUSES_SECONDS

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, *segments: str, **request: Any) -> Reply:
        path = _path(segments)
        response = self._send(method, path, request)
        for pause in self._pauses:
            if response.status_code != httpx2.codes.SERVICE_UNAVAILABLE or path in DECISIONS:
                break
            time.sleep(pause)
            response = self._send(method, path, request)
        media_type = response.headers.get("content-type")
        if response.status_code == httpx2.codes.NO_CONTENT and method == "DELETE":
            return {}
        if response.is_success and media_type == "application/json":
            return dict(response.json())
        raise self._refusal(response)

    def download(self, method: str, *segments: str, **request: Any) -> Iterator[bytes]:
        try:
            with self._http.stream(method, _path(segments), **request) as response:
                if not response.is_success:
                    response.read()
                    raise self._refusal(response)
                yield from response.iter_bytes()
        except httpx2.TransportError as error:
            raise self._silence(error) from None

    def upload(self, route: str, scans: Sequence[Path], fields: Mapping[str, object], **request: Any) -> Reply:
        given = {name: value for name, value in fields.items() if value is not None}
        given |= {name: ",".join(map(str, value)) for name, value in given.items() if isinstance(value, tuple)}
        with ExitStack() as stack:
            # Only the ending tells the format. The rest of a file's name may be a person's.
            files = [("scan", ("scan" + "".join(p.suffixes[-2:]), stack.enter_context(p.open("rb")))) for p in scans]
            return self.call("POST", route, data=given, files=files, **request)

    def edit(self, *segments: str, change: Callable[[Reply], Reply]) -> Reply:
        """Sends the `change` of what is there now, and starts again if someone else comes between."""
        tries = count(1)
        while True:
            held = self.call("GET", *segments)
            try:
                return self.call("PATCH", *segments, json=change(held), headers={"If-Match": held["etag"]})
            except Refusal as refusal:
                if refusal.code != "stale_write" or next(tries) == MOST_EDITS:
                    raise

    def items(self, *segments: str, **query: str) -> Iterator[Reply]:
        while True:
            page = self.call("GET", *segments, params=query)
            yield from page["items"]
            if not page["next_cursor"]:
                return
            query["cursor"] = page["next_cursor"]

    def _send(self, method: str, path: str, request: Mapping[str, Any]) -> httpx2.Response:
        try:
            return self._http.request(method, path, **request)
        except httpx2.TransportError as error:
            raise self._silence(error) from None

    def _refusal(self, response: httpx2.Response) -> Refusal:
        if response.headers.get("content-type") == "application/problem+json":
            problem = response.json()
            return Refusal(problem["code"], problem["detail"], problem)
        return Refusal("unreachable", f"{self.url} answered {response.status_code}, and not as Nasion. Check --url.")

    def _silence(self, error: httpx2.TransportError) -> Refusal:
        detail = f"{self.url} does not answer ({error}). Start it with `nasion serve`, or give --url."
        return Refusal("unreachable", detail)


def _path(segments: Sequence[str]) -> str:
    if {"", ".", ".."} & set(segments):  # the URL would name something else, such as the whole gallery
        raise InputError("A name or id cannot be empty, . or ..")
    return "/".join(["v1", *(quote(segment, safe="") for segment in segments)])


def connect(
    url: str | None, key_file: Path | None, *, ca_file: Path | None = None, wait_seconds: float | None = None
) -> Client:
    address = _parsed(url) if url else _own_address()
    local = not url or address.host in LOOPBACK
    if key_file:
        key = read_secret(key_file)
    else:
        key = (variable("api_key") or "").strip() or (_admin_key() if local else None)
    if not key:
        raise Refusal("unauthenticated", "There is no API key. Set NASION_API_KEY, or give --key-file.")
    if not (key.isascii() and key.isprintable()):
        raise Refusal("unauthenticated", "An API key is one line of ASCII. Check NASION_API_KEY or the key file.")
    return Client(address, key, local=local, ca_file=ca_file, wait_seconds=wait_seconds)


def _parsed(url: str) -> httpx2.URL:
    try:
        if (address := httpx2.URL(url.strip())).scheme in ("http", "https") and address.host:
            return address
    except httpx2.InvalidURL:
        pass
    raise InputError("Write the service's URL as http://HOST:PORT or https://HOST.")


def _own_address() -> httpx2.URL:
    host = variable("host") or environment.DEFAULT_HOST
    port = (variable("port") or str(environment.DEFAULT_PORT)).strip()
    if not port.isdecimal():
        raise InputError("NASION_PORT must be a number.")
    return httpx2.URL(scheme="http", host=ON_EVERY_ADDRESS.get(host, host), port=int(port))


def _admin_key() -> str | None:
    if given := given_secret("admin_key", variable("admin_key"), variable("admin_key_file")):
        return given
    generated = admin_key_file(Path(variable("data_dir") or environment.default_data_dir()))
    return read_secret(generated) if generated.exists() else None
