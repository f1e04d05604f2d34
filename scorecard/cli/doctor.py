"""List each project's tools. Exit 0: all that are required are there. 1: one is missing. 2: no project was found."""

import argparse
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress

from scorecard.base.errors import ScError
from scorecard.base.model import Step
from scorecard.checks.gates import ENGINES
from scorecard.engine.analyze import Request, open_job
from scorecard.engine.discover import Search
from scorecard.job import Job
from scorecard.job.pack import Tool
from scorecard.job.project import Project
from scorecard.report.ansi import Paint, painter, plain, wants_color

_BUILT_IN = frozenset(
    ". : ! [ ( { case cd command echo eval exec exit export for if set source test umask while".split()
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", metavar="PATH", help="the project's folder (default: .)")
    parser.add_argument("--pack", help="the language pack (default: detected)")
    parser.add_argument("--config", metavar="FILE", help="the config file (default: PATH/analyzer.toml)")


def run(args: argparse.Namespace) -> int:
    paint = painter(wants_color(sys.stdout))
    with ExitStack() as stack:
        job = open_job(Request(path=args.path, config=args.config), stack)
        stack.enter_context(job.runner.turn)
        search = Search(job, args.pack or job.config["pack"])
        missing = sum(_show(project, paint) for project in search.projects())
        for (folder, pack), why in sorted(search.left_out.items()):
            print(
                paint(plain(f"{folder.removeprefix(job.prefix).rstrip('/') or '.'} ({pack}) is left out: {why}"), "dim")
            )
        for warning in job.config.warnings:
            print(f"warning: {plain(warning.message)}", file=sys.stderr)
    print(f"Required tools missing: {missing}." if missing else "Every required tool is there.")
    return int(missing > 0)


def _show(project: Project, paint: Paint) -> int:
    """Returns how many required tools are missing."""
    print(paint(plain(f"{project.root} ({project.pack.name})"), "bold"))
    try:
        tools = list(dict.fromkeys([*(project.pack.tools(project.job) if project.pack.tools else ()), *_own(project)]))
    except ScError as error:
        print(f"  {paint('MISSING', 'red')}  {plain(error.message)}\n           {plain(error.fix)}\n")
        return 1
    places = [(tool, _place(project.job, tool)) for tool in tools]
    width = max((len(os.path.basename(tool.name)) for tool in tools), default=0)
    for tool, place in places:
        state = paint("ok     ", "green") if place else paint("MISSING", "red" if tool.required else "yellow")
        said = f"{os.path.basename(tool.name):{width}}  {'required' if tool.required else 'optional'}"
        print(f"  {state}  {plain(said)}  {plain(place or f'→ {tool.install}')}")
    print("" if tools else "  needs no tool\n")
    return sum(tool.required and not place for tool, place in places)


def _own(project: Project) -> Iterator[Tool]:
    """The program that each of the user's commands starts with."""
    for engine, commands in project.commands.items():
        for command in commands:
            with suppress(ValueError):
                words = [word for word in shlex.split(command["run"]) if not re.match(r"\w+=", word)]
                if words and words[0] not in _BUILT_IN and re.fullmatch(r"[\w./+-]+", words[0]):
                    yield Tool(words[0], f"Put it on PATH, or correct commands.{ENGINES[engine]}")


def _place(job: Job, tool: Tool) -> str | None:
    if tool.probe:
        with suppress(ScError):
            done = job.runner.start(Step("doctor", tool.probe), job.home, listed=False).finish()
            return None if done.exit_code else "found"
        return None
    if found := shutil.which(
        job.home / tool.name if os.path.dirname(tool.name) else tool.name, path=job.runner.env["PATH"]
    ):
        return str(found)
    return f"in the image {job.runner.image.name}" if job.runner.image and job.runner.has(tool.name) else None
