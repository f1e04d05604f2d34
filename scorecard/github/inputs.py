"""The gate Action's inputs. action.yml describes them."""

import posixpath
import re
from pathlib import Path
from typing import Any, NamedTuple

from scorecard.config import invalid
from scorecard.engine.request import Request
from scorecard.github.event import Event
from scorecard.github.workflow import get_choice, get_flag, get_input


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
    mutation = get_choice("mutation", ("off", "diff", "full"), "off")
    flags: dict[str, Any] = {
        "path": get_input("path"),
        "config": get_input("config"),
        "fail_on": re.sub(r",?\s*\n", ",", get_input("fail-on")),
        "budget_seconds": _seconds(get_input("budget-seconds")),
        "spec": get_input("spec"),
        "mutation": "" if mutation == "off" else mutation,
    }
    given = {name: value for name, value in flags.items() if value != ""}
    for name in given.keys() - vars(Request()).keys():  # Passing without a gate that was asked for would be a lie.
        raise invalid(f"this release of Scorecard has no {name} gate", f"Remove the input `{name}`.")
    return Request(**given, outputs=outputs)


def _seconds(text: str) -> float | str:
    try:
        return text and float(text)
    except ValueError:
        raise invalid(f"the input `budget-seconds` is {text!r}", "Give a number of seconds.") from None
