"""Show what will run, and why. Exit 0: every required tool is there. 1: one is missing. 2: no project was found."""

import argparse
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple

from scorecard.base.errors import ScError
from scorecard.base.model import Step
from scorecard.checks.format import uses
from scorecard.checks.gates import ENGINES
from scorecard.engine.analyze import Request, open_job
from scorecard.engine.discover import Search
from scorecard.formats.commands import Invocation
from scorecard.job import Job, learned
from scorecard.job.fixer import Program
from scorecard.job.pack import Tool
from scorecard.job.project import Project
from scorecard.report.ansi import Paint, painter, plain, wants_color

_INDENT = " " * 11
_BUILT_IN = frozenset(
    ". : ! [ ( { case cd command echo eval exec exit export for if set source test umask while".split()
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", metavar="PATH", help="the project's folder (default: .)")
    parser.add_argument("--pack", help="the language pack (default: detected)")
    parser.add_argument("--config", metavar="FILE", help="the config file (default: PATH/analyzer.toml)")


def run(args: argparse.Namespace) -> int:
    with ExitStack() as stack:
        job = open_job(Request(path=args.path, config=args.config), stack)
        lines, missing = describe(job, args.pack or "")
        print("\n".join(lines))
        for warning in job.config.warnings:
            print(f"warning: {plain(warning.message)}", file=sys.stderr)
    return int(missing > 0)


def describe(job: Job, pack: str = "") -> tuple[list[str], int]:
    """The lines to print, which `sc init` shows too, and how many required tools are missing."""
    paint = painter(wants_color(sys.stdout))
    lines: list[str] = []
    with job.runner.turn:
        search = Search(job, pack or job.config["pack"])
        shown = [
            _section(f"{each.root} ({each.pack.name})", each.job, partial(_of_project, each), paint)
            for each in search.projects()
        ]
        others = {"formatters": partial(_formatters, job), "other tools": partial(_other_tools, job)}
        sections = (_section(title, job, tools, paint) for title, tools in others.items())
        shown += [each for each in sections if each.commands or each.lines[2:]]
        lines += [line for each in shown for line in (*each.lines, "")]
        lines += _covered_hooks(job, {name for each in shown for name in each.commands}, paint)
    for (folder, name), why in sorted(search.left_out.items()):
        root = folder.removeprefix(job.prefix).rstrip("/") or "."
        lines.append(paint(plain(f"{root} ({name}) is left out: {why}"), "dim"))
    missing = sum(each.missing for each in shown)
    return [*lines, f"Required tools missing: {missing}." if missing else "Every required tool is there."], missing


class _Shown(NamedTuple):
    lines: list[str]
    missing: int = 0
    commands: tuple[str, ...] = ()  # Those that will run.


def _section(title: str, job: Job, listed: Callable[[], Iterable[Tool]], paint: Paint) -> _Shown:
    lines = [paint(plain(title), "bold")]
    try:
        tools = _merged(listed())
    except ScError as error:
        return _Shown([*lines, f"  {paint('MISSING', 'red')}  {plain(error.message)}", _INDENT + plain(error.fix)], 1)
    places = [(tool, _place(job, tool)) for tool in tools]
    width = max((len(os.path.basename(tool.name)) for tool in tools), default=0)
    for tool, place in places:
        state = paint("ok     ", "green") if place else paint("MISSING", "red" if tool.required else "yellow")
        said = f"{os.path.basename(tool.name):{width}}  {'required' if tool.required else 'optional'}"
        lines.append(f"  {state}  {plain(said)}  {plain(place or f'→ {tool.install}')}")
        lines += [paint(f"{_INDENT}runs {plain(each)}", "dim") for each in tool.runs]
        lines += [paint(_INDENT + plain(each), "yellow") for each in tool.problem.splitlines()]
    commands = tuple(each for tool, place in places if place for each in tool.runs or [os.path.basename(tool.name)])
    missing = sum(tool.required and not place for tool, place in places)
    return _Shown(lines if tools else [*lines, "  needs no tool"], missing, commands)


def _of_project(project: Project) -> Iterator[Tool]:
    yield from project.pack.tools(project.job) if project.pack.tools else ()
    for engine, commands in project.commands.items():
        for command in commands:
            yield from _of_command(command["run"], f"commands.{ENGINES[engine]}")


def _formatters(job: Job) -> Iterator[Tool]:
    for use in uses.find(job):
        name, found, missing = use.formatter.program, use.program, use.missing
        runs = (use.call.shown(name, *(word for word in use.formatter.write[:1] if word.isalpha())),)
        required = use.is_enforced and not learned.hook_for(use.job, name, "format")
        if isinstance(found, Program):
            yield Tool(found.argv[0], use.formatter.install, required, runs=runs)
        elif missing:
            yield Tool(str(job.home / name), missing.install, required, runs=runs, problem=f"{name} {missing.why}")


def _other_tools(job: Job) -> Iterator[Tool]:
    for entry in job.config["tools"]:
        for tool in _of_command(entry["run"], f"the tool {entry['name']}"):
            yield tool._replace(required=not entry.get("advisory"))


def _merged(tools: Iterable[Tool]) -> list[Tool]:
    """Each program once, with all that it will run."""
    found: dict[str, Tool] = {}
    for tool in tools:
        known = found.get(tool.name, tool)
        runs, problems = dict.fromkeys(known.runs + tool.runs), dict.fromkeys([known.problem, tool.problem])
        required = known.required or tool.required
        found[tool.name] = known._replace(required=required, runs=tuple(runs), problem="\n".join(problems).strip())
    return list(found.values())


def _covered_hooks(job: Job, commands: set[str], paint: Paint) -> Iterator[str]:
    """The hooks whose every command the gate runs too."""
    hooks: dict[tuple[str, ...], list[Invocation]] = {}
    for each in learned.invocations(job):
        if each.origin == "hook" and each.hook:
            hooks.setdefault(each.hook, []).append(each)
    covered = [
        f"  {name}  (in {source})"
        for (source, name), own in hooks.items()
        if all(_is_run(each, commands) for each in own)
    ]
    if covered:
        yield paint(
            "The gate covers these hooks, so they can go. Keep one that pins a version, or fixes files:", "bold"
        )
        yield from (*map(plain, covered), "")


def _is_run(invocation: Invocation, commands: set[str]) -> bool:
    subcommand = invocation.args[:1] if invocation.args[:1] in (("format",), ("fmt",), ("vet",), ("test",)) else ()
    starts = (command.split()[:2] for command in commands)
    if invocation.program in ("go", "node") and not subcommand:
        return False
    return any(words[0] == invocation.program and _fits(subcommand, words[1:]) for words in starts)


def _fits(subcommand: tuple[str, ...], ours: list[str]) -> bool:
    return list(subcommand) == ours if subcommand else ours not in (["format"], ["fmt"])


def _of_command(command: str, setting: str) -> Iterator[Tool]:
    """The program that a command in analyzer.toml starts with."""
    with suppress(ValueError):
        words = [word for word in shlex.split(command) if not re.match(r"\w+=", word)]
        if words and words[0] not in _BUILT_IN and re.fullmatch(r"[\w./+-]+", words[0]):
            yield Tool(words[0], f"Put it on PATH, or correct {setting}", runs=(f"{command}  (from analyzer.toml)",))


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
