"""Real git repositories and the real `sc`, for every test."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent


def seeds(count):
    """The seeds of a property test. SC_TEST_SEEDS gives another count, or a first and a last: "100" or "50 100"."""
    return range(*map(int, os.environ.get("SC_TEST_SEEDS", str(count)).split()))


def need(program):
    """The program's path. Without it a test is skipped for a user, and fails in CI."""
    found = shutil.which(program, path=f"{BIN}{os.pathsep}{os.environ['PATH']}")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


def sc(*args, cwd=None, env=None, **options):
    """Run `sc` as a user with this environment activated would."""
    activated = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "VIRTUAL_ENV": sys.prefix}
    result = subprocess.run(
        [str(BIN / "sc"), *map(str, args)],
        cwd=cwd,
        env=os.environ | activated | (env or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        **options,
    )
    assert "Traceback (most recent call last)" not in result.stderr, result.stderr
    return result


class Analysis(dict):
    """A JSON report, with the exit status of the run that made it."""

    exit = None

    @property
    def new(self):
        return [finding for finding in self["findings"] if finding.get("status") != "existing"]

    @property
    def failed_gates(self):
        return [gate["id"] for gate in self["gates"] if gate["enforced"] and not gate["pass"]]


class Repo:
    def __init__(self, root, *init_args):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", *init_args)

    def git(self, *args):
        return subprocess.run(["git", *args], cwd=self.root, check=True, capture_output=True, text=True).stdout.strip()

    def write(self, files):
        """Write text or bytes by path; None deletes."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def stage(self, files):
        self.write(files)
        if files:
            self.git("add", "-A", "--", *files)

    def commit(self, files=None):
        self.stage(files or {})
        self.git("commit", "-q", "--allow-empty", "--no-verify", "-m", "change")
        return self.git("rev-parse", "HEAD")

    def sc(self, *args, **options):
        return sc(*args, cwd=self.root, **options)

    def analyze(self, *args, **options):
        result = self.sc("analyze", *args, "--format", "json", **options)
        report = Analysis(json.loads(result.stdout))
        report.exit = result.returncode
        return report
