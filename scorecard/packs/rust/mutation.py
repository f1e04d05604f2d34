"""Rust's mutation check, through cargo-mutants."""

import json
import os
import re
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.files import relative
from scorecard.base.model import Completed, Finding, Outcome, Step
from scorecard.checks import mutation
from scorecard.job import Job
from scorecard.job.runner import crashed

_INSTALL = "Run `cargo install --locked cargo-mutants`."
_RESULTS = dict(zip(("CaughtMutant", "MissedMutant", "Timeout", "Unviable"), mutation.COUNTS, strict=True))
_FINISHED = (0, 2, 3)  # All caught, some missed, some timed out.


def check(job: Job) -> Outcome:
    targets = mutation.targets(job, (".rs",))
    if not targets:
        return mutation.outcome(job, {}, [], 0, None)
    home = os.path.join(job.runner.env.get("CARGO_HOME") or os.path.expanduser("~/.cargo"), "bin")
    if not shutil.which("cargo-mutants", path=os.pathsep.join([job.runner.env["PATH"], home])):
        raise ScError("cargo-mutants is not installed", _INSTALL)
    with mutation.in_copy(job) as copy:
        return _mutate(copy, targets)


def _mutate(job: Job, targets: dict[str, set[int] | None]) -> Outcome:
    """cargo-mutants names files from the workspace's root. It edits the scratch copy, whose build is kept."""
    manifest = _succeeded(_cargo(job, "locate-project", "--workspace", "--message-format", "plain")).strip()
    workspace, output = Path(manifest).parent, job.cache.temporary()
    files = {relative(job.side.checkout() / path, workspace): path for path in targets}
    (output / "diff").write_bytes(
        b"".join(_diff(name, job.tree.read(path), targets[path]) for name, path in files.items())
    )
    chosen = "mutants", "--workspace", "--no-shuffle", "--colors=never", "--in-diff", str(output / "diff")
    total = len(json.loads(_succeeded(_cargo(job, *chosen, "--list", "--json")).strip() or "[]"))
    if refusal := mutation.over_limit(job, total):
        return refusal
    error = None
    try:
        tests = ["--", *job.test_args] if job.test_args else []
        if total and (done := _cargo(job, *chosen, "--in-place", "-o", str(output), *tests)).exit_code not in _FINISHED:
            error = crashed(done)
    except ScError as stopped:
        error = stopped
    results = _results(output / "mutants.out" / "outcomes.json")
    if len(results) < total and not error:
        error = ScError(f"cargo-mutants reported on {len(results)} of {total} mutants", _INSTALL)
    survivors = [_finding(files[mutant["file"]], mutant) for result, mutant in results if result == mutation.SURVIVED]
    return mutation.outcome(job, Counter(result for result, _ in results), survivors, total, error)


def _cargo(job: Job, *arguments: str) -> Completed:
    env = {"CARGO_TARGET_DIR": str(job.side.own / "target")}
    if toolchain := job.config["toolchain"]:
        env["RUSTUP_TOOLCHAIN"] = toolchain
    return job.run(Step("mutation", ("cargo", *arguments), env, "Install Rust with rustup."))


def _succeeded(done: Completed) -> str:
    if done.exit_code:
        raise crashed(done)
    return done.stdout


def _diff(name: str, data: bytes, lines: set[int] | None) -> bytes:
    """A patch that adds just these lines, which is how cargo-mutants is told of them."""
    text = data.removesuffix(b"\n").split(b"\n")
    numbers = [number for number in range(1, len(text) + 1) if lines is None or number in lines]
    hunks = [
        b"@@ -%d,0 +%d,1 @@\n+%b\n" % (number - 1 - added, number, text[number - 1].rstrip(b"\r"))
        for added, number in enumerate(numbers)
    ]
    return b"".join([b"--- a/%b\n+++ b/%b\n" % ((name.encode(),) * 2), *hunks]) if hunks else b""


def _results(file: Path) -> list[tuple[str, dict[str, Any]]]:
    with suppress(OSError, ValueError):
        rows = [row for row in json.loads(file.read_bytes())["outcomes"] if row["scenario"] != "Baseline"]
        return [(_RESULTS[row["summary"]], row["scenario"]["Mutant"]) for row in rows if row["summary"] in _RESULTS]
    return []


def _finding(path: str, mutant: dict[str, Any]) -> Finding:
    start = mutant["span"]["start"]
    summary = re.sub(r"^.*?:\d+:\d+: ", "", mutant.get("name") or f"replace this with {mutant['replacement']}")
    symbol = (mutant.get("function") or {}).get("function_name")
    message = f"No test fails with this mutant: {summary}"
    return Finding(
        "mutation.survivor", path, message, start["line"], start["column"], symbol=symbol, evidence={"summary": summary}
    )
