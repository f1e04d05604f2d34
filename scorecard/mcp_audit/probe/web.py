"""Bounded HTTP requests to a hosted server, and to the addresses that it names."""

import ipaddress
import json
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

import requests
import urllib3

from scorecard import __version__
from scorecard.base.files import text_of
from scorecard.mcp_audit.model import NOTHING

MAX_PAGE = 2**20
FAILURES = (OSError, ValueError, urllib3.exceptions.HTTPError)
"""What a request can raise. The errors of requests are OSErrors."""


class WebReply(NamedTuple):
    status: int = 0  # 0: no answer.
    headers: Mapping[str, str] = NOTHING  # Names in lower case.
    text: str = ""
    url: str = ""  # After redirects.
    error: str = ""

    @property
    def found(self) -> bool:
        return 200 <= self.status < 300

    @property
    def json(self) -> Any:
        with suppress(ValueError, RecursionError):
            return json.loads(self.text) if self.found else None
        return None


def origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}".lower()


def is_loopback(url: str) -> bool:
    """Whether the URL names this machine. Nothing is looked up: a name in /etc/hosts may stand for a public site."""
    host = (urlsplit(url).hostname or "").removesuffix(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def reason(error: BaseException) -> str:
    """The innermost cause: requests wraps it in three layers of pool and retry details."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(error) or type(error).__name__


def _addresses(url: str) -> list[ipaddress.IPv4Address | ipaddress.IPv6Address]:
    try:
        return [ipaddress.ip_address(found[4][0]) for found in socket.getaddrinfo(urlsplit(url).hostname, None)]
    except (OSError, ValueError):
        return []  # Only a proxy can resolve it, or nobody.


class Web:
    def __init__(self, url: str, seconds: float) -> None:
        self.home = url
        self.seconds = seconds

    def is_internal(self) -> bool:
        return any(not address.is_global for address in _addresses(self.home))

    def _check(self, url: str) -> None:
        """A public server must not steer us into the user's own network, nor any server to a link-local address."""
        if origin(url) == origin(self.home):
            return
        inner = [address for address in _addresses(url) if not address.is_global]
        if inner and (any(address.is_link_local for address in inner) or not self.is_internal()):
            raise ValueError(f"{origin(url)} is a private address, so it was not asked")

    @contextmanager
    def open(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> Iterator[requests.Response]:
        """One request, its body unread. Only a GET with no credentials is redirected to another origin."""
        anywhere = method == "GET" and headers.keys() <= {"Accept", "Origin"}
        with requests.Session() as session:
            session.headers["User-Agent"] = f"scorecard/{__version__}"
            session.auth = lambda request: request  # Or requests would send the passwords in ~/.netrc.
            # Redirects are ours to follow: requests would read each one's body whole.
            session.get_redirect_target = lambda resp: None  # type: ignore[method-assign]
            for _ in range(6):
                self._check(url)
                with session.request(method, url, headers=headers, data=body, stream=True, timeout=self.seconds) as got:
                    onward = urljoin(url, got.headers["location"]) if got.is_redirect else ""
                    if not onward or not (anywhere or origin(onward) == origin(url)):
                        yield got
                        return
                url = onward
        raise ValueError("too many redirects")

    def get(self, url: str, headers: Mapping[str, str] = NOTHING) -> WebReply:
        deadline = time.monotonic() + self.seconds
        try:
            with self.open("GET", url, headers) as response:
                named = {name.lower(): value for name, value in response.headers.items()}
                body = bytearray()
                if "text/event-stream" not in named.get("content-type", ""):
                    for chunk in chunks(response, deadline):
                        body += chunk
                        if len(body) >= MAX_PAGE:
                            break
                return WebReply(response.status_code, named, text_of(bytes(body)), response.url)
        except FAILURES as error:
            return WebReply(error=reason(error))


def chunks(response: requests.Response, deadline: float) -> Iterator[bytes]:
    """The body as it arrives. A socket's timeout alone never ends a slow drip."""
    while chunk := response.raw.read1(65_536, decode_content=True):
        yield chunk
        if time.monotonic() > deadline:
            raise TimeoutError("timed out")
