"""The types and lint gates of a Rust project: cargo check and clippy."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from scorecard.base.model import Completed, Finding, Outcome
from scorecard.git.tree import file_id
from scorecard.job import Job, learned
from scorecard.job.building import once
from scorecard.job.diagnostics import Remembered, always_new, cleaned, failed, repository_path
from scorecard.packs.rust import project
from scorecard.packs.rust.workspace import Workspace, load
from scorecard.selection.graph import is_idle, only_listed

Message = dict[str, Any]

_JSON = "--message-format=json"
_TARGETS = frozenset({"--all-targets", "--lib", "--bins", "--tests", "--benches", "--examples"})
_DENIES = re.compile(rb"\b(?:deny|forbid)\([^)]*\)|.*(?:\b(?:deny|forbid)\b|-D).*")
_NO_CLIPPY = re.compile(r"no such command|'cargo-clippy(?:\.exe)?' is not installed")
_MANIFEST_ERROR = re.compile(r"^error: (.*)\n(?:.*\n){0,8}? *--> (.*Cargo\.toml):(\d+):(\d+)", re.MULTILINE)


def check(job: Job) -> Outcome:
    return Outcome() if is_idle(job, (".rs",)) else Outcome(once(job, _errors))


def _errors(job: Job) -> tuple[Finding, ...]:
    workspace = load(job)
    if not workspace.broken and _clippy_stands_for_check(job):
        return ()
    done = workspace.broken or workspace.cargo(
        "compile", "check", _JSON, "--keep-going", *workspace.packages, *features(job)
    )
    return build_errors(workspace, done) if done.exit_code else ()


def _clippy_stands_for_check(job: Job) -> bool:
    """Whether clippy runs anyway, and has passed all that `cargo check` would compile, with the same features.

    With test targets, the features of dev-dependencies can hide an error, and a target may be built only as a test.
    """
    if not job.runs("lint") or not project.lints_with_clippy(job):
        return False
    workspace, options = load(job), _clippy_arguments(job, project.clippy_command(job))[0]
    harmless = ("--locked", "--no-deps", *(() if workspace.has_dev_dependencies else _TARGETS))
    if [option for option in options if option not in harmless] != features(job):
        return False
    done = once(job, _whole_clippy)
    built = (each for each in messages(done) if each["reason"] == "compiler-artifact" and not each["profile"]["test"])
    if _TARGETS.isdisjoint(options):
        return not done.exit_code
    return workspace.products <= {each["target"]["src_path"] for each in built}


def features(job: Job) -> list[str]:
    """Those of the tests: without them, some crates do not build."""
    options = "\0".join(job.test_args).partition("\0--\0")[0]
    return [
        flag.replace("\0", "=")
        for flag in re.findall(r"(?<![^\0])--(?:all-features|no-default-features|features[=\0][^\0]*)", options)
    ]


def build_errors(workspace: Workspace, done: Completed) -> tuple[Finding, ...]:
    """Why a Cargo command could not build. Never empty."""
    job = workspace.job
    found = {(f.file, f.line, f.column, f.message): f for f in _findings(workspace, messages(done), "compile.error")}
    if found:
        return tuple(always_new(job, finding) for finding in found.values())
    workspace.require_verdict(done)
    if (manifest := _MANIFEST_ERROR.search(done.stderr)) and (path := repository_path(job, manifest[2])):
        return (always_new(job, Finding("compile.error", path, manifest[1], int(manifest[3]), int(manifest[4]))),)
    return (failed(job, "compile.failed", done),)


def messages(done: Completed) -> list[Message]:
    """What Cargo said of the build. Tests print after it."""
    found = []
    for line in done.stdout.split("\n"):
        if line.startswith('{"reason":"build-finished"'):
            break
        if line.startswith('{"reason":'):
            with suppress(ValueError):
                found.append(json.loads(line))
    return found


def _findings(
    workspace: Workspace, said: list[Message], rule: str, levels: tuple[str, ...] = ("error",)
) -> Iterator[Finding]:
    for message in (each["message"] for each in said if each["reason"] == "compiler-message"):
        if not message["level"].startswith(levels):
            continue
        code = (message["code"] or {}).get("code", "")
        spans = (span for primary in message["spans"] if primary["is_primary"] for span in _expansions(primary))
        for span in spans:
            if path := repository_path(workspace.job, span["file_name"], workspace.root):
                text = cleaned(workspace.job, ": ".join(filter(None, (code, message["message"], span["label"]))))
                place = span["line_start"], span["column_start"], span["line_end"], span["column_end"]
                yield Finding(rule, path, text, *place, evidence={"code": code}, key=code)
                break


def _expansions(span: Message | None) -> Iterator[Message]:
    """An error inside a dependency's macro belongs to the line that calls it."""
    while span:
        yield span
        span = (span["expansion"] or {}).get("span")


def lint(job: Job) -> Outcome:
    """Only clippy's errors count: its warnings pass, unless the project's command denies them."""
    if not (command := project.clippy_command(job)):
        return Outcome(absent="commands.lint is empty")
    if is_idle(job, (".rs",)) and not learned.were_changed(job, "cargo"):
        return Outcome()
    if job.focus is not None and _tells_of(job.focus, known := _remembered(job, command).of_base() or []):
        return Outcome(only_listed(job, known))
    if once(job, _errors):
        return Outcome(absent="not linted: the code does not compile")
    workspace, done = load(job), once(job, _whole_clippy)
    if done.exit_code and _NO_CLIPPY.search(done.stderr):
        if project.uses_clippy(job):
            return learned.lacks(job, "lint", "clippy", project.INSTALL_CLIPPY)
        return Outcome(absent=f"clippy is not installed. Run `{project.INSTALL_CLIPPY}`.")
    options, flags = _clippy_arguments(job, command)
    named = _names_packages(options)
    findings, linted = _read_clippy(workspace, done)
    # A crate's error stops those that use it, so an old one would hide their new ones.
    for crate in workspace.crates.values() if findings and not named else ():
        if crate.id not in linted and crate.name not in options:
            kept = [option for option in options if not option.startswith(("--exclude", "--no-deps"))]
            kept = [option for option in kept if option not in workspace.crates]
            alone = _clippy(workspace, [*kept, f"--package={crate.name}", "--no-deps", *flags])
            findings += _read_clippy(workspace, alone)[0]
    shown = [found for found in findings if found.line is None or job.scope.is_source(job.tree, found.file)]
    if shown and all(found.line for found in shown):  # The next commit will ask whether they were there before.
        _remembered(job, command).keep(shown)
    if findings and job.focus is not None and not _tells_of(job.focus, findings):
        shown += _behind_errors(workspace, done)
    return Outcome(only_listed(job, shown))


def _tells_of(files: frozenset[str], findings: list[Finding]) -> bool:
    """Whether clippy surely reached these files."""
    return bool(findings) and files <= {each.file for each in findings}


def _behind_errors(workspace: Workspace, first: Completed) -> list[Finding]:
    """What a base has in the tests, programs and benchmarks that an error of their library kept clippy from.

    The change that mends the library is not to blame for them. They are reached by lowering every lint to a warning.
    """
    levels = ("error",) if _changes_levels(workspace.job) else ("error", "warning")
    reached = {each["target"]["src_path"] for each in messages(first) if "target" in each}
    said = messages(_whole_clippy(workspace.job, "--cap-lints=warn"))
    hidden = [each for each in said if "target" in each and each["target"]["src_path"] not in reached]
    return list(_findings(workspace, hidden, "lint.failed", levels))


def _changes_levels(base: Job) -> bool:
    """Whether the change may make an error of what was only a warning at the base."""
    trees = base.tree, base.change.head.tree
    denials = ([_DENIES.findall(tree.get(path) or b"") for tree in trees] for path in base.change.paths or ())
    return any(before != after for before, after in denials)


def _remembered(job: Job, command: list[str]) -> Remembered:
    """Any file may be included in the source. The tools are those of the judged side."""
    tools = once(replace(job, side=job.change.head, focus=None), _clippy_identity)
    return Remembered(job, f"lint-clippy-{job.prefix}", [*command, *features(job), *tools], sorted(job.tree))


def _clippy_identity(job: Job) -> list[str]:
    """Cargo.lock is there even if git ignores it."""
    workspace = load(job)
    lock = workspace.root / "Cargo.lock"
    variables = (f"{name}={value}" for name, value in job.runner.env.items() if re.match("CARGO|RUST|CLIPPY", name))
    version = workspace.cargo("lint", "clippy", "--version").stdout
    return [version, str(lock.is_file() and file_id(lock)), *sorted(variables)]


def _clippy_arguments(job: Job, command: list[str]) -> tuple[list[str], list[str]]:
    """Cargo's options, and the flags from `--` on."""
    cut = command.index("--") if "--" in command else len(command)
    own = [word for word in command[2:cut] if word not in ("--workspace", "--all", "--keep-going", "--fix")]
    return own or features(job), command[cut:]


def _names_packages(options: list[str]) -> bool:
    return any(re.match(r"-p|--package", option) for option in options)


def _whole_clippy(job: Job, *more_flags: str) -> Completed:
    workspace = load(job)
    options, flags = _clippy_arguments(job, project.clippy_command(job))
    flags = [*(flags or ["--"]), *more_flags] if more_flags else flags
    return _clippy(workspace, [*options, *([] if _names_packages(options) else workspace.packages), *flags])


def _clippy(workspace: Workspace, arguments: list[str]) -> Completed:
    return workspace.cargo("lint", "clippy", _JSON, "--keep-going", *arguments)


def _read_clippy(workspace: Workspace, done: Completed) -> tuple[list[Finding], set[str]]:
    """The findings, and the ids of the crates that clippy reached."""
    said = messages(done)
    findings = list(_findings(workspace, said, "lint.failed"))
    if done.exit_code and not findings:
        workspace.require_verdict(done)
        findings = [failed(workspace.job, "lint.failed", done)]
    built = (each for each in said if "target" in each and each["target"]["kind"] != ["custom-build"])
    return findings, {each["package_id"] for each in built}
