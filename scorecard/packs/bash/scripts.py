"""Which files are shell scripts, and the two gates that read them one by one: `bash -n` and ShellCheck."""

import json
import re
from collections.abc import Iterator
from itertools import chain

from scorecard.base.model import Finding, Outcome, Step
from scorecard.base.paths import above, name_of
from scorecard.checks import syntax_command
from scorecard.job import Job, diagnostics, learned
from scorecard.job.pack import Tool
from scorecard.job.runner import crashed

BASH = Tool("bash", "Install Bash: `apt install bash` or `brew install bash`.")
BATS = Tool("bats", "Install Bats: `apt install bats` or `brew install bats-core`.")
SHELLCHECK = Tool(
    "shellcheck", "Install ShellCheck: `apt install shellcheck` or `brew install shellcheck`.", required=False
)

_SHEBANG = re.compile(rb"(?:\xef\xbb\xbf)?#![^\n]*?\b(bash|sh|dash|bats|zsh|ksh|fish|python|perl|node|ruby)\d*\b")
_ERROR = re.compile(r"^.*?bash(?:\.exe)?: line (?P<line>\d+): (?!warning: )(?P<message>.*)", re.M)
_LIBRARIES = re.compile(r"(?:^|/)(?:bats|bats-\w+|node_modules|vendor)/")
_SETTINGS = (".shellcheckrc", "shellcheckrc")
_FLAGS = learned.Flags(
    valued=r"-[efioPsSW]|--(?:exclude|format|include|enable|shell|severity|source-path|rcfile)",
    dropped=r"-[fC].*|--(?:format|color)",
)
# For a project with no command of its own. SC1090 and SC1091 say only that a sourced file was not found from here.
_OURS = ("--external-sources", "--source-path=SCRIPTDIR", "--exclude=SC1090,SC1091")
# The project's command names all its scripts, and so may follow `source` to any. Ours names only those of a change.
_AS_IF_ALL = ("--external-sources",)


def tools(job: Job) -> list[Tool]:
    is_required = _uses_shellcheck(job) and not learned.hook_for(job, SHELLCHECK.name)
    linter = SHELLCHECK._replace(required=is_required, runs=tuple(call.shown(SHELLCHECK.name) for call in _calls(job)))
    return [BASH, linter, *([BATS] if suites(job) and not own_bats(job) else [])]


def _calls(job: Job) -> list[learned.Call]:
    return [learned.call(job, each, _FLAGS) for each in learned.checks(job, SHELLCHECK.name)]


def _uses_shellcheck(job: Job) -> bool:
    settings = (folder + name for folder in above(f"{job.prefix}file") for name in _SETTINGS)
    return bool(_calls(job)) or any(path in job.tree for path in settings)


def suites(job: Job) -> list[str]:
    """Not those of a checked-in Bats, nor the samples of a suite."""
    paths = (path for path in job.sources((".bats",), everything=True) if "/fixtures/" not in f"/{path}")
    copies = tuple(path.removesuffix("bin/bats") for path in job.tree if path.endswith("/bin/bats"))
    return sorted(path for path in paths if not path.startswith(copies) and not re.search(r"/bats-\w+/", path))


def own_bats(job: Job) -> str | None:
    usual = ("node_modules/.bin", "test/bats/bin", "tests/bats/bin", "test/libs/bats/bin", "test/bats-core/bin")
    return next((f"{folder}/bats" for folder in usual if (job.home / folder / "bats").is_file()), None)


def scripts(job: Job, everything: bool = False) -> list[str]:
    """Files named as scripts, and files without a suffix that start as one. In a shell project, bin/ is source."""
    paths = job.tree if everything or job.changed is None else job.changed
    named = (path for path in paths if path.endswith((".sh", ".bash")) or "." not in name_of(path))
    return [path for path in named if job.owns(path) and _is_source(job, path) and _is_shell(job, path)]


def _is_source(job: Job, path: str) -> bool:
    if path.startswith(f"{job.prefix}bin/"):
        return job.tree.is_file(path) and not job.scope.is_excluded(path)
    return not _LIBRARIES.search(path.removeprefix(job.prefix)) and job.scope.is_source(job.tree, path)


def shell_of(job: Job, path: str) -> bytes | None:
    found = _SHEBANG.match(job.tree.read(path)[:200])
    return found[1] if found else None


def _is_shell(job: Job, path: str) -> bool:
    shell = shell_of(job, path)
    return shell in (b"bash", b"sh", b"dash") or (shell is None and "." in name_of(path))


def types(job: Job) -> Outcome:
    generated = (path for path in job.parseable((".sh", ".bash")) if job.scope.is_generated(job.tree, path))
    return Outcome(syntax_errors(job, list(dict.fromkeys([*scripts(job), *generated]))))


def syntax_errors(job: Job, paths: list[str]) -> tuple[Finding, ...]:
    """With extglob, since a script that turns it on is not run here."""
    own = [path for path in paths if _is_shell(job, path)]
    return syntax_command.errors(job, BASH, ("-O", "extglob", "-n"), own, _ERROR)


def lint(job: Job) -> Outcome:
    paths = _to_lint(job)
    if paths and not job.runner.has(SHELLCHECK.name):
        if _uses_shellcheck(job):
            return learned.lacks(job, "lint", SHELLCHECK.name, SHELLCHECK.install)
        return Outcome(absent=f"{SHELLCHECK.name} is not installed. {SHELLCHECK.install}")
    if calls := _calls(job):
        runs = (_shellcheck(job, list(filter(call.covers, paths)), *call.words, *_AS_IF_ALL) for call in calls)
        return Outcome(tuple({(each.file, each.line, each.column, each.key): each for each in chain(*runs)}.values()))
    declared = [path for path in paths if shell_of(job, path) or b"shellcheck shell=" in job.tree.read(path)]
    bare = [path for path in paths if path not in declared]  # A library that is only sourced needs no shebang.
    return Outcome((*_shellcheck(job, declared, *_OURS), *_shellcheck(job, bare, *_OURS, "--shell=bash")))


def _to_lint(job: Job) -> list[str]:
    """ShellCheck follows `source`, so a script's findings can change with a file that it names."""
    if job.change.mode != "diff":
        return scripts(job)
    changed = set(job.changed or ())
    if any(name_of(path) in _SETTINGS for path in changed) or learned.were_changed(job, SHELLCHECK.name):
        return scripts(job, everything=True)
    edited = {*scripts(job), *(path for path in changed if path not in job.tree)}
    if not edited:
        return []
    names = [name_of(path).encode("utf-8", "replace") for path in edited]
    every = scripts(job, everything=True)
    return [path for path in every if path in edited or any(name in job.tree.read(path) for name in names)]


def _shellcheck(job: Job, paths: list[str], *options: str) -> Iterator[Finding]:
    for batch in diagnostics.batches(diagnostics.arguments(job, paths)):
        done = job.run(Step("lint", ("shellcheck", "--format=json1", *options, *batch), install=SHELLCHECK.install))
        try:
            comments = json.loads(done.stdout)["comments"]
        except (ValueError, KeyError):
            raise crashed(done) from None
        if done.exit_code not in (0, 1):
            raise crashed(done)
        for each in comments:
            place = each["file"], each["line"], each["column"]
            yield from diagnostics.located(job, "lint.failed", *place, f"SC{each['code']}", each["message"])
