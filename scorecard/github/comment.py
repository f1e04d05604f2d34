"""One pull request comment, updated in place."""

from typing import Any
from urllib.parse import quote

from scorecard.base.errors import ScError
from scorecard.github import workflow
from scorecard.github.api import Api, ApiError
from scorecard.github.event import Event
from scorecard.report import markdown

COMMENT_LIMIT = 60_000  # GitHub refuses over 65,536 characters. The rest is room for the marker and a footer.
_SIZE = 65_000


def post_comment(event: Event, token: str, key: str, body: str) -> None:
    """Write the one comment that `key` names. Outside a pull request do nothing; a failure is only a warning."""
    if event.pull_request is None:
        return
    marker = f"<!-- scorecard:{quote(key, safe='/:', errors='surrogateescape').replace('--', '-%2D')} -->\n"
    try:
        api = Api(event, token, "pull-requests: write")
        _write(api, event.pull_request, marker, markdown.cut(marker + body, _SIZE), _author(api, token))
    except ScError as error:
        workflow.warn(ScError(f"The pull request comment was not written: {error.message}", error.fix))


def _author(api: Api, token: str) -> str | None:
    """A person's login, or None for the token of a workflow or an app, which cannot ask who it is."""
    return api.login() if token.startswith(("ghp_", "github_pat_", "gho_", "ghu_")) else None


def _write(api: Api, number: int, marker: str, body: str, author: str | None) -> None:
    path = f"/issues/{number}/comments"
    for comment in api.pages(path):
        if not _is_ours(comment, marker, author):
            continue
        try:
            if comment["body"] != body:
                api.call("PATCH", f"/issues/comments/{comment['id']}", {"body": body})
            return
        except ApiError as error:
            if error.status != 404:  # Someone has just deleted it.
                raise
    api.call("POST", path, {"body": body})


def _is_ours(comment: Any, marker: str, author: str | None) -> bool:
    """Anyone can paste the marker, so the author must match too."""
    if not isinstance(comment, dict) or not (comment.get("body") or "").startswith(marker.rstrip()):
        return False
    user = comment.get("user") or {}
    return bool(user.get("login") == author if author else user.get("type") == "Bot")
