"""Everything that is fetched from a hosted server: its public pages, its OAuth metadata and its tools."""

import re
import time
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from scorecard.base.errors import ScError
from scorecard.base.shapes import obj, seq, string
from scorecard.mcp_audit.children import in_background
from scorecard.mcp_audit.model import NOTHING, Listing, Target
from scorecard.mcp_audit.probe.http import EventStream, Streamable
from scorecard.mcp_audit.probe.session import probe
from scorecard.mcp_audit.probe.web import Web, WebReply, origin

FOREIGN_ORIGIN = "https://scorecard-probe.test"
NO_SUCH_PATH = "/.well-known/scorecard-no-such-page"
PAGE_SECONDS = 8
_RESOURCE = "/.well-known/oauth-protected-resource"
_SERVER = "/.well-known/oauth-authorization-server"
_OPENID = "/.well-known/openid-configuration"
_PATHS = (
    "/auth.md", "/llms.txt", "/robots.txt", "/sitemap.xml", "/.git/config", "/.env", _RESOURCE, _SERVER,
    "/.well-known/mcp/server-card.json", "/.well-known/agent-skills/index.json", "/.well-known/api-catalog",
)  # fmt: skip

Requests = Mapping[str, tuple[str, Mapping[str, str]]]


class OAuth(NamedTuple):
    declared: bool = False
    problem: str = ""  # Why a client could not follow the metadata to an authorization server.


class Site(NamedTuple):
    url: str
    pages: Mapping[str, WebReply]  # By path; the URL as "root", "markdown" and "cors"; a path that is "missing".
    oauth: OAuth = OAuth()


class _Visit:
    def __init__(self, target: Target, timeout: float) -> None:
        self.target = target
        self.deadline = time.monotonic() + timeout
        self.web = Web(target.url, min(PAGE_SECONDS, timeout))
        self.challenged: Streamable | None = None
        self.listing: Listing | str = "the time limit ran out"

    @property
    def left(self) -> float:
        return max(0.1, round(self.deadline - time.monotonic(), 1))

    def fetch(self, wanted: Requests) -> dict[str, WebReply]:
        """Side by side. A page that takes too long is left behind."""
        pages = dict.fromkeys(wanted, WebReply(error="timed out"))

        def one(key: str) -> None:
            pages[key] = self.web.get(*wanted[key])

        until = time.monotonic() + min(self.web.seconds, self.left)
        for thread in [in_background(one, key) for key in wanted]:
            thread.join(max(0, until - time.monotonic()))
        return dict(pages)

    def list_tools(self) -> None:
        url = self.target.url
        attempts = [(Streamable, url), (EventStream, url)]
        if not urlsplit(url).path.strip("/"):
            attempts.insert(1, (Streamable, urlsplit(url)._replace(path="/mcp").geturl()))
        problems = []
        for transport, endpoint in attempts:
            channel = None
            try:
                channel = transport(endpoint, self.target.headers, self.left)
                self.listing = probe(channel)
                return
            except ScError as error:
                problems.append(error.message)
            if channel and channel.challenge is not None:
                self.challenged, self.listing = channel, "the server asks for authorization (HTTP 401)"
                return
            self.listing = problems[-1] if channel and channel.protocol else problems[0]
            if channel and channel.protocol:  # It is an MCP server, and it failed.
                return

    def oauth(self, pages: Mapping[str, WebReply]) -> OAuth:
        home = origin(self.target.url)
        named = re.search(r'resource_metadata="?([^",\s]+)', (self.challenged and self.challenged.challenge) or "")
        path = urlsplit(self.challenged.url if self.challenged else self.target.url).path.rstrip("/")
        urls = [*([named[1]] if named else []), *([home + _RESOURCE + path] if path else [])]
        for page in [*self.fetch({url: (url, NOTHING) for url in urls}).values(), pages[_RESOURCE]]:
            issuers = [name for name in seq(obj(page.json).get("authorization_servers")) if string(name)]
            if issuers:
                return OAuth(True, self._check_issuers(issuers[:5]))
        # Revision 2025-03-26 has no resource metadata: the server's origin is its authorization server.
        if string(obj(pages[_SERVER].json).get("issuer")):
            return OAuth(True, "" if _issued_by(pages[_SERVER], home) else f"The issuer in {_SERVER} is not {home}.")
        return OAuth()

    def _check_issuers(self, issuers: list[str]) -> str:
        owners = {url: issuer for issuer in issuers for url in _metadata_urls(issuer)}
        pages = self.fetch({url: (url, NOTHING) for url in owners})
        if any(_issued_by(page, owners[url]) for url, page in pages.items()):
            return ""
        return f"No metadata with a matching issuer was found for {', '.join(issuers)}."


def _metadata_urls(issuer: str) -> list[str]:
    try:
        home, path = origin(issuer), urlsplit(issuer).path.rstrip("/")
    except ValueError:
        return []
    return [home + _SERVER + path, home + _OPENID + path, home + path + _OPENID]


def _issued_by(page: WebReply, issuer: str) -> bool:
    return string(obj(page.json).get("issuer")).rstrip("/") == issuer.rstrip("/")


def list_tools(target: Target, timeout: float) -> Listing:
    """Only the server's lists, with no request for any page."""
    this = _Visit(target, timeout)
    this.list_tools()
    if isinstance(this.listing, str):
        raise ScError(
            f"the tools of {origin(target.url)} could not be listed: {this.listing}",
            "Check that the server is up, give the URL of its MCP endpoint, and pass any credentials with --header. "
            "--site scores its pages instead.",
        )
    return this.listing


def visit(target: Target, timeout: float) -> tuple[Site, Listing | str]:
    """The site, and the server's lists or the reason why there are none."""
    this = _Visit(target, timeout)
    talking = in_background(this.list_tools)
    home = origin(target.url)
    root = home + urlsplit(target.url).path.rstrip("/") + "/"
    pages = this.fetch(
        {
            "root": (root, NOTHING),
            "markdown": (root, {"Accept": "text/markdown"}),
            "cors": (root, {"Origin": FOREIGN_ORIGIN}),
            "missing": (home + NO_SUCH_PATH, NOTHING),
            **{path: (home + path, NOTHING) for path in _PATHS},
        }
    )
    talking.join(this.left + 0.2)
    if isinstance(this.listing, str) and not this.challenged and not any(page.status for page in pages.values()):
        raise ScError(f"{home} did not answer: {pages['root'].error}", "Check the URL, and that the server is up.")
    this.deadline = max(this.deadline, time.monotonic() + 1)  # A hung endpoint must not cost the site its OAuth points.
    return Site(target.url, pages, this.oauth(pages)), this.listing
