"""The GitHub Action's entry point. It reads the inputs of action.yml from INPUT_ variables."""

import argparse
import gc
import os
from dataclasses import replace
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.engine.analyze import Request, analyze, stopped
from scorecard.engine.verdict import exit_status
from scorecard.github import inputs, owner, publish, workflow
from scorecard.github.base import Base, fetch_parent, find_base
from scorecard.github.event import Event, read_event, refuse_untrusted
from scorecard.github.install import install
from scorecard.github.token import take_token
from scorecard.job import environ
from scorecard.llm import reviewer


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no flags."""


def run(args: argparse.Namespace) -> int:
    gc.set_threshold(200_000)  # A short run is spared collections, and a long one still has its cycles freed.
    token = take_token()
    environ.withhold(name for name in os.environ if name.startswith("INPUT_"))
    event = read_event()
    workspace = workflow.workspace().resolve()
    os.chdir(workspace)
    wanted, base = inputs.Publishing(), Base(None, "")
    with owner.borrowed(workspace):
        try:
            refuse_untrusted(event)
            wanted = inputs.publishing(event)
            request = inputs.request(publish.FILES)
            base = _fetch_base(request, event, token, workspace)  # The last use of the token before the project's code.
            install(workflow.get_input("install", "none"), request, workspace)
            report = analyze(replace(request, diff=base.commit, reviewer=reviewer))
        except ScError as error:
            report = stopped(error)
        except OSError as error:
            report = stopped(ScError(str(error), "Check the path, its permissions and the free space on its disk."))
        publish.publish(report, event, token, wanted, base.caveat)
    gc.freeze()
    return exit_status(report)


def _fetch_base(request: Request, event: Event, token: str, workspace: Path) -> Base:
    folder = Path(request.path).resolve()
    if not folder.is_dir():
        raise ScError(f"the input `path` is {request.path}, which is not a folder", "Give a folder of the checkout.")
    if not any(workspace.iterdir()):
        raise ScError("the workspace is empty", "Add actions/checkout before this step.")
    base = find_base(event, token, folder, workflow.get_input("diff"))
    if not base.commit and request.mutation in ("diff", None):  # None: the config may ask for it.
        fetch_parent(event, token, folder)
    judged = f"the change since {base.commit[:7]}" if base.commit else "the whole tree"
    workflow.log(f"Judging {judged}: {base.reason}.")
    return base
