"""The entry point of harness/action.yml."""

import os
import tempfile
from pathlib import Path
from typing import Any

from scorecard.base.errors import ScError
from scorecard.git.cli import GitFailed, git
from scorecard.github import workflow
from scorecard.github.base import find_base
from scorecard.github.comment import COMMENT_LIMIT, post_comment
from scorecard.github.event import Event, read_event
from scorecard.github.token import take_token
from scorecard.harness import diff, outcome, terminal, wording
from scorecard.harness.diff import Report, is_complete
from scorecard.harness.document import document, render
from scorecard.harness.report import grade
from scorecard.report import markdown


def run() -> int:
    try:
        status, why = _run(take_token())
    except ScError as error:
        status, why = 2, f"{error.message}\n{error.fix}"
    if status:
        workflow.command("error", why, title="Scorecard harness")
    return status


def _run(token: str) -> tuple[int, str]:
    folder = workflow.workspace() / workflow.get_input("working-directory", ".")
    least = int(workflow.get_choice("min-level", tuple("01234"), "0"))
    comments = workflow.get_flag("comment")
    config = folder / name if (name := workflow.get_input("config")) else None
    report = grade(
        folder,
        config_file=config,
        scopes=[scope for scope in ("user", "system") if workflow.get_flag(f"include-{scope}-harness")] or None,
        gate=workflow.get_input("gate") or None,
    )
    workflow.log(terminal.render(report))
    if is_complete(report):
        _publish(report, folder)
        event = read_event()
        changes = _since_base(report, event, token, config) if comments and event.pull_request else None
        page = document(report, changes)
        workflow.add_summary(markdown.render(page, limit=workflow.SUMMARY_LIMIT))
        if comments:
            post_comment(event, token, f"harness:{page.prefix}", markdown.render(page, limit=COMMENT_LIMIT))
    else:
        workflow.add_summary(markdown.escape(wording.incomplete(report, "maturity")) + "\n")
    return outcome.verdict(report, least)


def _publish(report: Report, folder: Path) -> None:
    level = report["level"]
    outputs = {"level": level["index"], "level-name": level["name"], "percent": report["score"]["percent"]}
    if is_complete(report, "effective"):
        wider = report["effective"]
        outputs |= {"effective-level": wider["level"]["index"], "effective-percent": wider["score"]["percent"]}
    elif report["gate"] == "maturity":
        workflow.command("warning", wording.incomplete(report, "effective"), title="Scorecard harness")
    workflow.set_outputs(outputs)
    for name, format in (("badge", "badge"), ("report", "md")):
        if path := workflow.get_input(name):
            outcome.write(folder / path, render(report, format))


def _since_base(report: Report, event: Event, token: str, config: Path | None) -> dict[str, Any] | None:
    """Without a usable base, the comment only lacks the comparison."""
    root = Path(report["root"])
    commit = find_base(event, token, root).commit
    if not commit:
        return None
    try:
        with tempfile.TemporaryDirectory(prefix="sc-harness-") as scratch:
            before = grade(_export(root, commit, Path(scratch)), config_file=config, scopes=())
        if is_complete(before):
            return diff.compare(before, report)
        raise ScError("its scan is incomplete", wording.incomplete(before, "maturity"))
    except ScError as error:
        workflow.warn(ScError(f"The base was not graded: {error.message}", error.fix))
        return None


def _export(root: Path, commit: str, scratch: Path) -> Path:
    """The folder as a commit has it. `git archive` would leave out what is marked export-ignore, often .github."""
    env = os.environ | {"GIT_INDEX_FILE": str(scratch / "index"), "GIT_LFS_SKIP_SMUDGE": "1"}
    top, prefix = git(root, "rev-parse", "--show-toplevel", "--show-prefix").split("\n")[:2]
    try:
        git(top, "read-tree", f"{commit}:{prefix}", env=env)
    except GitFailed as error:
        raise ScError(error.said, "Check that the base branch has this folder.") from None
    copy = scratch / "base" / root.resolve().name
    copy.mkdir(parents=True)
    git(top, "checkout-index", "--all", f"--prefix={copy.as_posix()}/", env=env)
    return copy
