"""The twelve checks of a hosted server. Each reads a page's content: many hosts answer 200 on every path."""

import re

from scorecard.base.shapes import obj
from scorecard.mcp_audit.model import Rating
from scorecard.mcp_audit.probe.site import FOREIGN_ORIGIN, NO_SUCH_PATH, Site
from scorecard.mcp_audit.probe.web import WebReply

_HEADERS = (
    "Strict-Transport-Security", "Content-Security-Policy", "X-Content-Type-Options", "Referrer-Policy",
    "X-Frame-Options",
)  # fmt: skip
_CRAWLERS = re.compile("gptbot|claudebot|claude-web|perplexitybot|google-extended|anthropic-ai", re.IGNORECASE)
_HTML = re.compile(r"\A\s*(?:<!--.*?-->\s*)?<(?:!doctype html|html|head|body|meta|title|script|div)\b", re.I | re.S)
_OAUTH_FIX = "Answer 401 with `resource_metadata`, and publish /.well-known/oauth-protected-resource (RFC 9728)."


def _text(site: Site, path: str) -> str:
    """A page's own text: not an HTML shell, and not what the host says to every request."""
    page, missing = site.pages[path], site.pages["missing"]
    stock = missing.found and page.text.replace(path, "") == missing.text.replace(NO_SUCH_PATH, "")
    return page.text if page.found and not stock and not _HTML.match(page.text) else ""


def _json(site: Site, path: str) -> object:
    return site.pages[path].json if _text(site, path) else None


def _has_auth_md(site: Site) -> bool:
    return "auth.md" in _text(site, "/auth.md").lower()


def _tally(parts: dict[str, tuple[int, object]], what: str, fix: str) -> Rating:
    missing = [f"Missing: {name}." for name, (_, present) in parts.items() if not present]
    score = sum(points for points, present in parts.values() if present)
    return Rating(score, f"{len(parts) - len(missing)} of {len(parts)} {what} are present.", missing, fix)


def _published(present: object, path: str, content: str) -> Rating:
    if present:
        return Rating(10, f"{path} is published.")
    return Rating(0, f"{path} is missing, or is not {content}.", (), f"Publish {path} as {content}.")


def https(site: Site) -> Rating:
    if not site.url.lower().startswith("https:"):
        return Rating(0, "The URL is plain HTTP.", (), "Serve it over HTTPS.")
    if site.pages["root"].url.lower().startswith("http:"):
        return Rating(0, "The URL redirects to plain HTTP.", (), "Redirect only to HTTPS.")
    return Rating(10, "The server is reached over HTTPS.")


def security_headers(site: Site) -> Rating:
    sent = site.pages["root"].headers
    return _tally({name: (2, sent.get(name.lower())) for name in _HEADERS}, "headers", "Send the missing headers.")


def auth_posture(site: Site) -> Rating:
    if site.oauth.declared or _has_auth_md(site):
        return Rating(10, f"Access is declared in {'OAuth metadata' if site.oauth.declared else '/auth.md'}.")
    return Rating(3, "Neither OAuth metadata nor /auth.md says how to get access.", (), _OAUTH_FIX)


def oauth_discovery(site: Site) -> Rating:
    if site.oauth.declared and not site.oauth.problem:
        return Rating(10, "The OAuth metadata leads to an authorization server.")
    details = [site.oauth.problem] if site.oauth.problem else []
    if _has_auth_md(site):
        return Rating(7, "/auth.md is published, but no working OAuth metadata.", details, _OAUTH_FIX)
    if site.oauth.declared:
        fix = "Publish the authorization server's metadata (RFC 8414), with `issuer` as the resource names it."
        return Rating(5, "The OAuth metadata does not lead to an authorization server.", details, fix)
    return Rating(0, "There is no OAuth metadata.", (), _OAUTH_FIX)


def server_card(site: Site) -> Rating:
    path = "/.well-known/mcp/server-card.json"
    card = _json(site, path)
    if isinstance(card, dict) and not card.get("serverInfo"):
        return Rating(5, "The server card has no `serverInfo`.", (), "Add `serverInfo`, with a name and a version.")
    return _published(obj(card), path, "a JSON object with `serverInfo`")


def robots_signals(site: Site) -> Rating:
    robots = _text(site, "/robots.txt")
    parts: dict[str, tuple[int, object]] = {
        "/robots.txt": (4, re.search(r"(?im)^ *(?:user-agent|sitemap|content-signal|(?:dis)?allow) *:", robots)),
        "a rule for an AI crawler": (2, _CRAWLERS.search(robots)),
        "a Content-Signal line": (2, "content-signal" in robots.lower()),
        "/sitemap.xml": (2, re.search(r"<(?:\w+:)?(?:urlset|sitemapindex)\b", _text(site, "/sitemap.xml"))),
    }
    return _tally(parts, "signals", "Publish /sitemap.xml, and a /robots.txt with AI crawlers and a Content-Signal.")


def structured_data(site: Site) -> Rating:
    root, markdown = site.pages["root"], site.pages["markdown"]
    page = root.text.lower() if root.found else ""
    parts: dict[str, tuple[int, object]] = {
        "JSON-LD": (4, "application/ld+json" in page),
        "Open Graph tags": (3, re.search("property=[\"']og:", page)),
        "Markdown on request": (3, markdown.found and "text/markdown" in _header(markdown, "content-type")),
    }
    return _tally(parts, "forms", "Add JSON-LD and Open Graph tags, and answer `Accept: text/markdown` in Markdown.")


def exposed_paths(site: Site) -> Rating:
    tells = {"/.git/config": r"(?i)\[core\]|repositoryformatversion", "/.env": r"(?m)^(?:export )?[A-Z0-9_]+="}
    exposed = [f"{path} is served." for path, tell in tells.items() if re.search(tell, _text(site, path))]
    if exposed:
        return Rating(0, "Private files are public.", exposed, "Stop serving them, and rotate what they hold.")
    if silent := [
        f"{path} gave no answer ({site.pages[path].error})." for path in tells if not site.pages[path].status
    ]:
        return Rating(5, "It could not be seen whether private files are public.", silent, "Answer them with 404.")
    return Rating(10, "Neither /.git/config nor /.env is served.")


def cors_posture(site: Site) -> Rating:
    page = site.pages["cors"]
    if not page.status:
        return Rating(5, f"A request from a foreign origin got no answer ({page.error}).", (), "Answer it with 403.")
    anyone = _header(page, "access-control-allow-origin") in ("*", FOREIGN_ORIGIN)
    if anyone and _header(page, "access-control-allow-credentials") == "true":
        return Rating(2, "Any origin may send credentials.", (), "Allow credentials only from origins that you list.")
    return Rating(10, "A foreign origin may not send credentials.")


def _header(page: WebReply, name: str) -> str:
    return page.headers.get(name, "").strip().lower()


def run(site: Site) -> dict[str, Rating]:
    skills, catalog = "/.well-known/agent-skills/index.json", "/.well-known/api-catalog"
    return {
        "web_https": https(site),
        "web_security_headers": security_headers(site),
        "web_auth_posture": auth_posture(site),
        "web_oauth_discovery": oauth_discovery(site),
        "web_llms_txt": _published(len(_text(site, "/llms.txt").strip()) > 20, "/llms.txt", "text for a model"),
        "web_mcp_server_card": server_card(site),
        "web_agent_skills": _published(isinstance(_json(site, skills), dict | list), skills, "a JSON index"),
        "web_api_catalog": _published(isinstance(_json(site, catalog), dict), catalog, "a JSON linkset"),
        "web_robots_signals": robots_signals(site),
        "web_structured_data": structured_data(site),
        "web_exposed_paths": exposed_paths(site),
        "web_cors_posture": cors_posture(site),
    }
