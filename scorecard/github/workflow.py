"""Talking to the runner: inputs, outputs, the step summary, annotations and the log."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.text import clip, count, visible
from scorecard.report import markdown
from scorecard.report.alerts import alerts, full_message
from scorecard.report.document import Document, Item

SUMMARY_LIMIT = 1_000_000  # The runner drops a summary of over 1 MiB whole.
_ANNOTATIONS = 10  # Of each level, in one step. The runner drops the rest.
_COMMAND = re.compile(r"^(\s*):(?=:)|#(?=#\[)", re.MULTILINE)


def input_names(name: str) -> tuple[str, str]:
    """The runner keeps an input's hyphens. Composite actions pass underscores, because shells drop the others."""
    return f"INPUT_{name.upper()}", f"INPUT_{name.upper().replace('-', '_')}"


def get_input(name: str, default: str = "") -> str:
    """An empty input counts as not given."""
    return next((value for key in input_names(name) if (value := os.environ.get(key, "").strip())), default)


def get_choice(name: str, choices: tuple[str, ...], default: str) -> str:
    value = get_input(name, default)
    if value.lower() not in choices:
        raise ScError(f"the input `{name}` is {value!r}", f"Use one of: {', '.join(choices)}.", rule="config.invalid")
    return value.lower()


def get_flag(name: str, default: bool = False) -> bool:
    return get_choice(name, ("true", "false"), str(default)) == "true"


def set_outputs(outputs: Mapping[str, object]) -> None:
    delimiter = os.urandom(16).hex()
    _append("GITHUB_OUTPUT", "".join(_output(name, str(value), delimiter) for name, value in outputs.items()))


def add_summary(text: str) -> None:
    """Render with `markdown.render(document, limit=SUMMARY_LIMIT)` to choose what is left out."""
    _append("GITHUB_STEP_SUMMARY", markdown.cut(text, SUMMARY_LIMIT))


def log(text: str) -> None:
    """Print text that others wrote, so that the runner takes none of it for a command."""
    print(_COMMAND.sub("\\g<0>\u2060", visible(text.rstrip("\n"))), flush=True)


def command(name: str, message: str = "", **properties: object) -> None:
    """A workflow command, such as `command("warning", text, title="Scorecard")`."""
    listed = ",".join(
        f"{key}={_escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value is not None
    )
    sys.stdout.write(f"::{name}{' ' if listed else ''}{listed}::{_escape(clip(message, 4000))}\n")
    sys.stdout.flush()


def warn(error: ScError) -> None:
    command("warning", f"{error.message}\n{error.fix}", title="Scorecard")


def annotate(document: Document, notes: Iterable[Item] = ()) -> None:
    """Blocking findings are errors. Those that the base already has are not annotated. `notes` come last."""
    made: Counter[str] = Counter()
    for item in (*(item for item, _ in alerts(document)), *notes):
        if item.status == "existing":
            continue
        level = "error" if item.blocking else "notice" if item.severity == "info" else "warning"
        made[level] += 1
        if made[level] <= _ANNOTATIONS:
            title = f"{document.title}: {item.rule}"
            command(level, full_message(item), file=item.path, line=item.line, col=item.column, title=title)
    if hidden := sum(max(0, number - _ANNOTATIONS) for number in made.values()):
        log(f"GitHub has no room to annotate {count(hidden, 'more finding')}. See the job summary.")


def workspace() -> Path:
    return Path(os.environ.get("GITHUB_WORKSPACE") or ".").absolute()


def _output(name: str, value: str, delimiter: str) -> str:
    return f"{name}<<{delimiter}\n{value}\n{delimiter}\n" if re.search("[\r\n]", value) else f"{name}={value}\n"


def _escape(text: str) -> str:
    return visible(text).replace("%", "%25").replace("\n", "%0A")


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "ab") as file:
            file.write(text.encode("utf-8", "backslashreplace"))
