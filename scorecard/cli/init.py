"""Add the gate to the repository's git hooks, keeping all that is there, and then run it once."""

import argparse
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.text import visible
from scorecard.git.cli import git
from scorecard.git.repository import locate
from scorecard.harness.install import agent_hooks, edits, git_hooks, precommit
from scorecard.harness.install.wanted import PATH_KEY, Wanted

_SYSTEMS = ("pre-commit", "husky", "lefthook", "folder", "git")
_AFTER_FIRST_RUN = (
    "The gate is ready. A commit runs only what it can affect.",
    "These findings are in the code as it stands. A commit fails only for what it adds.",
    "Something could not run, and a commit that needs it will stop too. `git commit --no-verify` skips the hook.",
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", metavar="PATH", help="the project's folder (default: .)")
    parser.add_argument("--fix", action="store_true", help="the hook formats and fixes what is staged, then judges it")
    parser.add_argument("--quick", action="store_true", help="commits run no tests, and pushes the whole gate")
    parser.add_argument("--hooks", choices=_SYSTEMS, help="the hook system (default: the repository's own, else git)")
    parser.add_argument("--repo", metavar="URL", help="the Scorecard repository that pre-commit installs the hook from")
    parser.add_argument("--rev", help="with --repo, its tag or commit")
    parser.add_argument(
        "--agents", metavar="LIST", help="add hooks for these coding agents instead: claude, cursor, codex"
    )
    parser.add_argument("--no-run", action="store_true", help="do not end with a first run")


def run(args: argparse.Namespace) -> int:
    if bool(args.repo) != bool(args.rev):
        raise ScError("--repo and --rev go together", "Pass both, or neither.")
    if args.repo and args.hooks not in (None, "pre-commit"):
        raise ScError("--repo is for pre-commit and prek", "Leave it out: other hooks run the installed Scorecard.")
    folder = Path(args.path).resolve()
    location = locate(folder) if folder.is_dir() else None
    if location is None:
        raise ScError(f"{args.path} is not a folder in a git repository", "Check the path, or run `git init` first.")
    root = location.root
    source = (args.repo, args.rev) if args.repo else precommit.installed_from()
    wanted = Wanted("" if folder == root else folder.relative_to(root).as_posix(), args.quick, args.fix, source)
    prefix = wanted.folder and f"{wanted.folder}/"
    if args.agents and not (args.hooks or args.repo or args.fix or args.quick):
        return _only_for_agents(root, args.agents, prefix)
    setup = git_hooks.plan(root, wanted, "pre-commit" if args.repo else args.hooks or "")
    of_agents = agent_hooks.install(root, agent_hooks.chosen(args.agents), prefix) if args.agents else []
    edits.apply(root, setup.edits)
    for line in (*_written(setup, args.repo), *_remember_program(root), *of_agents):
        print(visible(line))
    _show_tools(args.path)
    if not args.no_run:
        _first_run(args.path)
    if steps := _next_steps(setup):
        print(visible(f"Next: {steps}"))
    return 0


def _only_for_agents(root: Path, listed: str, prefix: str) -> int:
    print(*agent_hooks.install(root, agent_hooks.chosen(listed), prefix), sep="\n")
    if shutil.which("scorecard") is None:
        print("warning: `scorecard` is not on PATH, so the agents' hooks will not find it.")
    print("Next: commit them, and restart the agent. To judge people's commits too, run `sc init`.")
    return 0


def _written(setup: git_hooks.Setup, repository: str | None) -> Iterator[str]:
    if not setup.edits:
        yield f"The {setup.system} hooks already run the gate. To change how, remove it there and run this again."
    for edit in setup.edits:
        yield f"{edit.path} now runs the gate."
    if setup.edits and setup.system == "git":
        yield "Those are this clone's own hooks. For ones that the team shares, run `sc init --hooks folder`."
    if setup.edits and repository and not re.match(r"(?!file:)[\w+]+://|[\w.-]+@[\w.-]+:", repository):
        yield f"warning: {repository} is a path on this machine, and it is now in a file that others share."


def _remember_program(root: Path) -> Iterator[str]:
    """The hooks ask git where Scorecard is, since a GUI client's PATH seldom has it."""
    program = shutil.which("scorecard", path=sysconfig.get_path("scripts")) or shutil.which("scorecard")
    if program is None:
        yield "warning: `scorecard` is not on PATH, so the hook will not find it."
        return
    git(root, "config", "--local", PATH_KEY, Path(program).absolute().as_posix())
    yield f"This clone's git config now has {PATH_KEY} = {program}. Each teammate runs `sc init` once to set theirs."
    if any(re.fullmatch(r"archive-v\d+", part) for part in Path(program).parts):
        yield "warning: that is in uv's cache, which may be cleared. Use `uv tool install`, then run `sc init` again."


def _show_tools(path: str) -> None:
    from scorecard.cli.doctor import describe
    from scorecard.engine.analyze import Request, open_job

    try:
        with ExitStack() as stack:
            lines, _ = describe(open_job(Request(path), stack))
    except ScError as error:
        lines = [visible(f"warning: commits will stop, because {error.message}\n  {error.fix}")]
    print("\nWhat will run:", *lines, sep="\n")


def _first_run(path: str) -> None:
    """It shows what would stop a commit, and records the tests, so that the first commit runs few of them."""
    from scorecard.cli.analyze import deliver
    from scorecard.engine.analyze import Request, analyze
    from scorecard.report import progress

    print("\nA first run, of the whole tree:", flush=True)
    with progress.shown(quiet=False) as watch:
        report = analyze(Request(path), watch)
    status = deliver(report, "pretty", None)
    sys.stderr.flush()
    print(f"\n{_AFTER_FIRST_RUN[status]}")


def _next_steps(setup: git_hooks.Setup) -> str:
    shared = [] if setup.system == "git" else [edit.path for edit in setup.edits]
    return " && ".join(filter(None, [shlex.join(["git", "add", *shared]) if shared else "", setup.then]))
