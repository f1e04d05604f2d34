"""GitHub's REST API: paging, rate limits and errors that name the next step."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from scorecard import __version__
from scorecard.base.errors import ScError
from scorecard.base.text import clip
from scorecard.github.event import Event

if TYPE_CHECKING:
    from requests import Response

_ATTEMPTS = 4
_PATIENCE = 130  # Seconds that one client waits in all. A verdict is not held up for an hour's quota.
_MAX_PAGES = 100


class ApiError(ScError):
    def __init__(self, message: str, fix: str, status: int | None = None) -> None:
        super().__init__(message, fix)
        self.status = status


class Api:
    """The workflow's repository. `permission` is what a refused token should be given."""

    def __init__(self, event: Event, token: str, permission: str) -> None:
        if not (token and event.api_url and event.repository):
            missing = "GITHUB_API_URL or GITHUB_REPOSITORY is not set" if token else "the input `token` is empty"
            raise ApiError(missing, "Run this in a workflow, and leave `token` at its default.")
        import requests

        self._host = event.api_url
        self._root = f"{event.api_url}/repos/{event.repository}"
        self._permission = permission
        self._token = token
        self._waited = 0.0
        self._session = requests.Session()
        self._session.auth = self._authorize  # As a plain header it would lose to a .netrc.
        self._session.headers.update(
            {
                "Accept": "application/vnd.github+json",
                "X-GitHub-Api-Version": "2022-11-28",
                "User-Agent": f"scorecard/{__version__}",
            }
        )

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """`path` leads from /repos/OWNER/NAME."""
        return _json(self._send(method, self._root + path, body))

    def login(self) -> str:
        return str(_json(self._send("GET", f"{self._host}/user", None))["login"])

    def pages(self, path: str) -> Iterator[Any]:
        url = f"{self._root}{path}?per_page=100"
        for _ in range(_MAX_PAGES):
            response = self._send("GET", url, None)
            yield from _json(response)
            url = response.links.get("next", {}).get("url", "")
            if not url.startswith(self._host + "/"):  # The token goes to no other host.
                return

    def wait(self, seconds: float) -> bool:
        """False, at once, when that would be too long."""
        if self._waited + seconds > _PATIENCE:
            return False
        self._waited += seconds
        time.sleep(seconds)
        return True

    def _authorize(self, request: Any) -> Any:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _send(self, method: str, url: str, body: Any) -> "Response":
        import requests

        for attempt in range(1, _ATTEMPTS + 1):
            try:
                response = self._session.request(method, url, json=body, timeout=30)
            except (requests.RequestException, ValueError) as error:  # Its text can quote a header.
                raise ApiError(f"cannot reach {self._host} ({type(error).__name__})", "Rerun the job.") from None
            if response.ok:
                return response
            delay = _rate_limit(response)
            # A POST that failed on the server may still have made its comment.
            if delay is None and response.status_code >= 500 and method != "POST":
                delay = attempt
            if delay is None or attempt == _ATTEMPTS or not self.wait(delay):
                break
        raise self._refusal(response)

    def _refusal(self, response: "Response") -> ApiError:
        status = response.status_code
        try:
            said = str(response.json()["message"])
        except (ValueError, KeyError, TypeError):
            said = response.reason
        if _rate_limit(response) is not None:
            fix = "The token is over its rate limit. Rerun the job later."
        elif status in (401, 403, 404):
            fix = (
                f"Give the job `permissions: {self._permission}`. "
                "A pull request from a fork or from Dependabot has a read-only token, whatever the job asks for."
            )
        else:
            fix = "Rerun the job."
        return ApiError(f"GitHub answered {status}: {clip(said.replace(self._token, '***'), 300)}", fix, status)


def _rate_limit(response: "Response") -> float | None:
    """The seconds that GitHub asks us to wait, if this reply is a rate limit."""
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return max(0, int(headers["x-ratelimit-reset"]) - time.time()) + 1
    return 60 if response.status_code == 429 or "rate limit" in response.text.lower() else None


def _json(response: "Response") -> Any:
    try:
        value = response.json()
    except ValueError:
        value = None
    if not isinstance(value, dict | list):
        raise ApiError("the reply was not GitHub's JSON", "Check GITHUB_API_URL and any proxy.")
    return value
