"""What started the workflow."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from scorecard.base.errors import ScError


class Event(NamedTuple):
    name: str  # "pull_request", "push", ...; empty outside a workflow
    payload: dict[str, Any]
    repository: str  # "owner/name"
    ref: str
    sha: str
    server_url: str
    api_url: str
    run_id: str

    def get(self, *keys: str) -> Any:
        """A value deep in the payload, or None."""
        value: Any = self.payload
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    @property
    def pull_request(self) -> int | None:
        number = self.get("pull_request", "number")
        return number if isinstance(number, int) else None

    @property
    def default_branch(self) -> str:
        return str(self.get("repository", "default_branch") or "")

    @property
    def run_url(self) -> str:
        return f"{self.server_url}/{self.repository}/actions/runs/{self.run_id}" if self.run_id else ""

    def files_url(self, commit: str | None) -> str:
        """The `link` of `markdown.render`."""
        return f"{self.server_url}/{self.repository}/blob/{commit}/" if self.repository and commit else ""


def read_event() -> Event:
    env = os.environ
    path = env.get("GITHUB_EVENT_PATH")
    try:
        payload = json.loads(Path(path).read_bytes()) if path else {}
    except (OSError, ValueError) as error:
        raise ScError(f"cannot read the event in {path}: {error}", "Check GITHUB_EVENT_PATH.") from None
    return Event(
        name=env.get("GITHUB_EVENT_NAME", ""),
        payload=payload,
        repository=env.get("GITHUB_REPOSITORY", ""),
        ref=env.get("GITHUB_REF", ""),
        sha=env.get("GITHUB_SHA", ""),
        server_url=env.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/"),
        api_url=env.get("GITHUB_API_URL", "").rstrip("/"),
        run_id=env.get("GITHUB_RUN_ID", ""),
    )


def refuse_untrusted(event: Event) -> None:
    """Call this before running any of the project's code."""
    source = event.get("workflow_run", "head_repository", "full_name") or event.repository
    if event.name == "pull_request_target" or source != event.repository:
        raise ScError(
            f"refusing to run a project's code under {event.name}, where a fork would get this "
            "repository's secrets and a token that can write",
            "Trigger the workflow with `on: pull_request`.",
        )
