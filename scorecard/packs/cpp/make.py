"""A build by Make, with or without `configure`."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Step
from scorecard.git.layout import Layout
from scorecard.job import Job
from scorecard.job.checkout.build import build_copy_of, found_in
from scorecard.job.checkout.copies import remove
from scorecard.job.runner import crashed
from scorecard.packs.cpp import MAKEFILES, UNITS, project

# A Makefile may set CC and CFLAGS as it likes, so each compiler's name leads to this script first.
_SHIM = """\
#!/bin/sh
PATH={path}
printf '%s\\000' "$PWD" {program} "$@" '' >>{log}
case " $* " in *" -E "* | *" -nostdlib "* | *" -ffreestanding "*) exec {program} "$@" ;; esac
exec {program} "$@" {flags}
"""
_COMPILERS = ("cc", "gcc", "clang", "c99", "c++", "g++", "clang++")
_TEST_TARGETS = ("test", "check", "tests", "unittest", "run-tests", "run_tests")


def prepare(job: Job) -> None:
    """Makefiles often leave prerequisites out. So only objects last, and only while no file but a unit has changed."""
    copy = build_copy_of(job)
    moved = copy.moved(project.inputs(job))
    units_only = all(path.endswith(UNITS) and path in job.tree for path in moved)
    sound = units_only and not (moved and project.including(job, moved))
    copy.update(keep=lambda _: sound)
    if not sound:
        remove(_log(job))
    elif not _is_generated(job):
        stems = [Path(path).stem for path in moved]
        for file in found_in(job.side.checkout(), ""):
            lasts = file.suffix in (".o", ".gcno", ".d") and not any(stem in file.name for stem in stems)
            if not copy.holds(file) and not (lasts and file.with_suffix(".o").exists()):
                file.unlink()


def _is_generated(job: Job) -> bool:
    configures = any(job.prefix + name in job.tree for name in ("configure", "configure.ac"))
    return configures and not project.makefile(job, job.prefix)


def _log(job: Job, goal: str = "build") -> Path:
    """The tests have a log of their own, so that what is linted does not depend on whether they ran."""
    return build_copy_of(job).own / f"{goal}-commands"


def _environment(job: Job, measures: bool, log: Path) -> dict[str, str]:
    path, shims = job.runner.env["PATH"], build_copy_of(job).own / "bin"
    remove(shims)
    shims.mkdir()
    chosen = [job.runner.env.get(variable, "") for variable in ("CC", "CXX")]
    for name in {*_COMPILERS, *(name for name in chosen if re.fullmatch(r"[\w.+-]+", name))}:
        if program := shutil.which(name, path=path):
            is_gcc = sys.platform != "darwin" and "clang" not in os.path.realpath(program)
            flags = f"--coverage -g1{' -fprofile-abs-path' if is_gcc else ''}" if measures else ""
            words = {"path": path, "program": program, "log": str(log)}
            script = _SHIM.format(flags=flags, **{key: shlex.quote(word) for key, word in words.items()})
            (shims / name).write_bytes(os.fsencode(script))
            (shims / name).chmod(0o755)
    if not os.listdir(shims) and not job.runner.has("cc"):
        raise ScError("no C or C++ compiler is installed", project.COMPILER.install)
    return {"PATH": f"{shims}{os.pathsep}{path}", "LC_ALL": "C"}


def build(job: Job, measures: bool) -> Completed:
    env = _environment(job, measures, _log(job))
    if _is_generated(job) and not _makefile(job):
        steps = [Step("compile", ("sh", "./configure"), env)]
        if f"{job.prefix}configure" not in job.tree:
            steps.insert(0, Step("compile", ("autoreconf", "--force", "--install"), env, project.AUTOTOOLS.install))
        for step in steps:
            if (done := job.run(step)).exit_code:
                raise crashed(done)
    if not _makefile(job):
        raise ScError(
            "this folder has no CMakeLists.txt, Makefile or configure", "Set commands.types and commands.tests."
        )
    return job.run(Step("compile", ("make", "-k"), env, project.MAKE.install))


def _makefile(job: Job) -> str | None:
    return next((name for name in MAKEFILES if name in os.listdir(job.folder)), None)


def test_target(job: Job) -> str | None:
    layout = Layout(job.tree)
    parts = [layout.text(path) for path in job.tree if job.owns(path) and path.endswith(".mk")]
    text = "\n".join([(job.folder / str(_makefile(job))).read_text("utf-8", "replace"), *parts])
    targets = {name for names in re.findall(r"^([\w ./-]+):(?!=)", text, re.M) for name in names.split()}
    runs = [name for name in _TEST_TARGETS if name in targets]
    # `test` may be the name of the test program, which `check` then runs.
    links = re.compile(r"^(\w+) *:.*\n(?:\t.*\n)*?\t.*-o *(?:\$@|\1)(?:\s.*)?\n(?!\t)", re.M)
    programs = set(links.findall(text + "\n")) if runs else set()
    return min(runs, key=programs.__contains__, default=None)


def test(job: Job, target: str, measures: bool) -> Completed:
    """A folder named as the target would make it look done, so it is declared phony."""
    phony = build_copy_of(job).own / "phony.mk"
    phony.write_text(f".PHONY: {target}\n")
    named = ["-f", str(_makefile(job)), "-f", str(phony)] if (job.folder / target).is_dir() else []
    remove(_log(job, "test"))
    env = _environment(job, measures, _log(job, "test"))
    del env["LC_ALL"]
    done = job.run(Step("tests", ("make", *named, target, *job.test_args), env | {"LC_MESSAGES": "C"}))
    program = job.folder / target
    if not done.exit_code and program.is_file() and os.access(program, os.X_OK) and f"./{target}" not in done.stdout:
        return job.run(Step("tests", (f"./{target}",)))  # The target only linked it.
    return done


def commands(job: Job, goal: str = "build") -> list[list[str]]:
    """Each compiler call: its folder, then its words."""
    logged = _log(job, goal).read_bytes() if _log(job, goal).exists() else b""
    return [os.fsdecode(call).split("\0") for call in dict.fromkeys(logged.split(b"\0\0")) if call]


def write_database(job: Job) -> Path:
    """The folder of a compile_commands.json."""
    entries = {}
    for start, *words in commands(job):
        units = [word for word in words if word.endswith(UNITS)]
        for unit in units:
            flags = [word for word in _without_output(words) if not word.endswith((*UNITS, ".o", ".a"))]
            entries[os.path.join(start, unit)] = {"directory": start, "file": unit, "arguments": [*flags, unit]}
    (build_copy_of(job).own / "compile_commands.json").write_text(json.dumps(list(entries.values())))
    return build_copy_of(job).own


def _without_output(words: list[str]) -> list[str]:
    return [word for before, word in zip(["", *words], words, strict=False) if "-o" not in (before, word)]


def has_products(job: Job) -> bool:
    return _log(job).exists()
