"""The types and lint gates of a Rust project: cargo check and clippy."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Finding, Outcome
from scorecard.job import Job
from scorecard.job.building import once
from scorecard.job.diagnostics import always_new, cleaned, failed, repository_path
from scorecard.packs.rust import project
from scorecard.packs.rust.workspace import Workspace, load
from scorecard.selection.graph import is_idle, only_listed

Message = dict[str, Any]

_JSON = "--message-format=json"
_MANIFEST_ERROR = re.compile(r"^error: (.*)\n(?:.*\n){0,8}? *--> (.*Cargo\.toml):(\d+):(\d+)", re.MULTILINE)


def check(job: Job) -> Outcome:
    return Outcome() if is_idle(job, (".rs",)) else Outcome(once(job, _errors))


def _errors(job: Job) -> tuple[Finding, ...]:
    workspace = load(job)
    done = workspace.broken or workspace.cargo(
        "compile", "check", _JSON, "--keep-going", *workspace.packages, *features(job)
    )
    return build_errors(workspace, done) if done.exit_code else ()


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


def _findings(workspace: Workspace, said: list[Message], rule: str) -> Iterator[Finding]:
    for message in (each["message"] for each in said if each["reason"] == "compiler-message"):
        if not message["level"].startswith("error"):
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
    """Only clippy's errors count: its warnings pass, as they do in `cargo clippy`."""
    command = job.config["commands.lint"]
    if command == "":
        return Outcome(absent="commands.lint is empty")
    if is_idle(job, (".rs",)):
        return Outcome()
    if once(job, _errors):
        return Outcome(absent="not linted: the code does not compile")
    workspace = load(job)
    options, flags = _clippy_arguments(job, command if isinstance(command, str) else "cargo clippy")
    named = any(re.match(r"-p|--package", option) for option in options)
    findings, linted = _clippy(workspace, [*options, *([] if named else workspace.packages), *flags])
    # A crate's error stops those that use it, so an old one would hide their new ones.
    for crate in workspace.crates.values() if findings and not named else ():
        if crate.id not in linted and crate.name not in options:
            kept = [option for option in options if not option.startswith(("--exclude", "--no-deps"))]
            kept = [option for option in kept if option not in workspace.crates]
            findings += _clippy(workspace, [*kept, f"--package={crate.name}", "--no-deps", *flags])[0]
    shown = (found for found in findings if found.line is None or job.scope.is_source(job.tree, found.file))
    return Outcome(only_listed(job, shown))


def _clippy_arguments(job: Job, command: str) -> tuple[list[str], list[str]]:
    """Cargo's options, and the flags from `--` on."""
    try:
        words = shlex.split(command)[2:]
    except ValueError as error:
        raise ScError(f"commands.lint cannot be read: {error}", "Correct its quotes.", rule="config.invalid") from None
    cut = words.index("--") if "--" in words else len(words)
    own = [word for word in words[:cut] if word not in ("--workspace", "--all", "--keep-going", "--fix")]
    return own or features(job), words[cut:]


def _clippy(workspace: Workspace, arguments: list[str]) -> tuple[list[Finding], set[str]]:
    """The findings, and the ids of the crates that clippy reached."""
    done = workspace.cargo("lint", "clippy", _JSON, "--keep-going", *arguments)
    if done.exit_code and "no such command" in done.stderr:
        raise ScError("clippy is not installed", project.INSTALL_CLIPPY)
    said = messages(done)
    findings = list(_findings(workspace, said, "lint.failed"))
    if done.exit_code and not findings:
        workspace.require_verdict(done)
        findings = [failed(workspace.job, "lint.failed", done)]
    built = (each for each in said if "target" in each and each["target"]["kind"] != ["custom-build"])
    return findings, {each["package_id"] for each in built}
