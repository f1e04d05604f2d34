"""The gate Action's inputs. action.yml describes them."""

import posixpath
import re
from pathlib import Path
from typing import NamedTuple

from scorecard.engine.request import Request
from scorecard.github.event import Event
from scorecard.github.workflow import get_choice, get_flag, get_input
from scorecard.job.config import invalid


class Publishing(NamedTuple):
    """Where the results go, besides the files, the log and the summary."""

    comment: bool = False
    upload: bool = False
    category: str = ""


def publishing(event: Event) -> Publishing:
    uploads = get_choice("format", ("sarif", "html", "all", "json", "md"), "sarif")
    upload = get_choice("upload-sarif", ("auto", "true", "false"), "auto")
    # Code scanning is a paid feature of a private repository.
    usual = uploads in ("sarif", "all") and not event.get("repository", "private")
    path = posixpath.normpath(get_input("path", "."))
    return Publishing(
        comment=get_flag("comment"),
        upload=usual if upload == "auto" else upload == "true",
        category=get_input("category", "scorecard" if path == "." else f"scorecard/{path}"),
    )


def request(outputs: list[Path]) -> Request:
    """An empty input leaves its setting to the config."""
    return Request(
        path=get_input("path", "."),
        config=get_input("config") or None,
        fail_on=re.sub(r",?\s*\n", ",", get_input("fail-on")) or None,
        budget_seconds=_seconds(get_input("budget-seconds")),
        spec=get_input("spec") or None,
        mutation=get_choice("mutation", ("off", "diff", "full"), "") if get_input("mutation") else None,
        baseline=get_flag("baseline"),
        outputs=outputs,
    )


def _seconds(text: str) -> float | None:
    try:
        return float(text) if text else None
    except ValueError:
        raise invalid(f"the input `budget-seconds` is {text!r}", "Give a number of seconds.") from None
