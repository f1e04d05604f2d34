"""Measuring the test run with cargo-llvm-cov's instrumentation."""

import hashlib
import os
import re
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

from scorecard.base.model import Step
from scorecard.formats import Hits, lcov
from scorecard.job import results
from scorecard.job.runner import crashed
from scorecard.packs.rust.workspace import Workspace

_SETTINGS = re.compile(r"(?:^|/)(?:Cargo\.toml|rust-toolchain(?:\.toml)?|\.cargo/config(?:\.toml)?)$")


class Meter(NamedTuple):
    env: dict[str, str]
    profdata: str
    cov: str
    ar: str | None


def find(workspace: Workspace) -> Meter | None:
    """None when cargo-llvm-cov or LLVM's tools are missing. Neither is installed for the user."""
    job, key = workspace.job, _identity(workspace)
    name = f"rust-meter-{job.side.name}-{job.prefix}"
    known_key, known = job.cache.load(name) or (None, ())
    if known_key == key and os.path.exists((meter := Meter(*known)).cov):
        return meter
    if found := _ask(workspace):
        job.cache.store(name, (key, tuple(found)))
    return found


def _identity(workspace: Workspace) -> str:
    """Of all that chooses the toolchain, and that cargo-llvm-cov's variables are made from."""
    job, env = workspace.job, workspace.job.runner.env
    variables = sorted(item for item in env.items() if re.match(r"_*(?:CARGO|RUST|LLVM)|PATH$", item[0]))
    settings = [(path, job.tree.entry(path)) for path in job.tree if _SETTINGS.search(path)]
    cargo, rustup = (env.get(f"{tool.upper()}_HOME", os.path.expanduser(f"~/.{tool}")) for tool in ("cargo", "rustup"))
    programs = (shutil.which(name, path=env["PATH"]) for name in ("rustc", "cargo-llvm-cov"))
    files = (*programs, f"{cargo}/bin/cargo-llvm-cov", f"{cargo}/config.toml", f"{rustup}/settings.toml")
    times = [os.stat(file).st_mtime_ns for file in files if file and os.path.exists(file)]
    targets = [sorted(crate.roots) for crate in workspace.crates.values()]
    parts = variables, settings, times, targets, str(workspace.root), job.config["toolchain"]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _ask(workspace: Workspace) -> Meter | None:
    done = workspace.cargo("tests", "llvm-cov", "show-env", "--no-cfg-coverage", env={"CARGO_LLVM_COV_SETUP": "no"})
    if done.exit_code:
        return None
    pairs = (line.partition("=") for line in done.stdout.splitlines())
    env = {name: "".join(shlex.split(value)) if value[:1] in "'\"" else value for name, _, value in pairs}
    folder = Path(workspace.run("tests", ("rustc", "--print", "target-libdir")).stdout.strip()).parent / "bin"
    given = workspace.job.runner.env
    profdata = given.get("LLVM_PROFDATA") or shutil.which("llvm-profdata", path=folder)
    cov = given.get("LLVM_COV") or shutil.which("llvm-cov", path=folder)
    return Meter(env, profdata, cov, shutil.which("llvm-ar", path=folder)) if profdata and cov else None


def read(workspace: Workspace, meter: Meter, profiles: Path, objects: list[str]) -> Hits:
    """`cargo llvm-cov report` would read every program in the folder, those of earlier sources too."""
    raw = sorted(profiles.glob("*.profraw"))
    if not raw or not objects:
        return {}
    objects = [part for each in objects for part in _readable(workspace, meter, each)]
    listed, merged, named = profiles / "profiles.txt", profiles / "merged.profdata", profiles / "objects.txt"
    listed.write_text("".join(f"{file}\n" for file in raw), encoding="utf-8")
    named.write_text("".join(f'"-object={Path(each).as_posix()}"\n' for each in objects), encoding="utf-8")
    outside = r"-ignore-filename-regex=[/\\](registry|rustlib|rustc)[/\\](src|[0-9a-f]{40})[/\\]"
    for argv in (
        (meter.profdata, "merge", "-sparse", "--failure-mode=all", f"--input-files={listed}", "-o", str(merged)),
        (meter.cov, "export", "-format=lcov", "-skip-functions", outside, f"-instr-profile={merged}", f"@{named}"),
    ):
        done = workspace.run("coverage", argv)
        if done.exit_code:
            if "no coverage data found" in done.stderr.lower():
                return {}
            raise crashed(done)
    return results.in_repository(workspace.job, lcov.parse(done.stdout.encode()))


def _readable(workspace: Workspace, meter: Meter, file: str) -> list[str]:
    """A doctest's program is gone when it has run. The library that it linked stands in, once it is unpacked."""
    if not file.endswith(".rlib"):
        return [file]
    folder = workspace.job.cache.temporary()
    if meter.ar:
        workspace.job.runner.start(Step("coverage", (meter.ar, "x", file)), folder, listed=False).finish()
    return [str(part) for part in folder.glob("*.o")]
