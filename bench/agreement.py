"""Whether the hook agrees with a project's own commands: python -m bench.agreement TRIALS.toml FOLDER [NAME...]

Each project is cloned into FOLDER and set up. Then `sc init` runs, and so does the command that it ends with. Four
changes go through `git commit`, and each is also given to the project's own commands. TRIALS.toml describes them:

    [depot]
    clone = "https://example.com/depot.git"
    setup = "uv sync"                        # as its documentation says
    path = [".venv/bin"]                     # what activating its environment puts on PATH
    env = {UV_EXCLUDE_NEWER = "2026-01-31"}  # so that unpinned tools are those that the team had
    own = {types = "mypy .", lint = "ruff check", tests = "pytest"}
    sound = ["depot/stock.py", "\\nLIMIT = 1\\n"]  # a file, and the text that is added to its end
    type = ["depot/stock.py", "\\nLIMIT: str = 1\\n"]
    lint = ["depot/stock.py", "\\nimport os\\n"]
    test = ["tests/test_stock.py", "\\ndef test_no() -> None:\\n    assert 1 == 2\\n"]

The two agree when the commit is refused just if an own command fails, and the gate of each such command failed.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

from bench.timing import SC, git, row

_GATE_OF_CHANGE = {"sound": None, "type": "types", "lint": "lint", "test": "tests"}


class Trial:
    def __init__(self, settings: dict, clone: Path) -> None:
        self.settings, self.clone = settings, clone
        self.log = clone.with_name(f"{clone.name}.log")
        folders = [str(clone / each) for each in settings.get("path", ())]
        self.env = os.environ | settings.get("env", {}) | {"PATH": os.pathsep.join([*folders, os.environ["PATH"]])}

    def shell(self, command: str, *, check: bool = False) -> subprocess.CompletedProcess:
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(["sh", "-ec", command], cwd=self.clone, env=self.env, errors="replace", **streams)
        with self.log.open("a") as log:
            print(f"$ {command}\n{done.stdout}[exit {done.returncode}]\n", file=log)
        if check and done.returncode:
            raise ChildProcessError(f"`{command}` failed. See {self.log}")
        return done

    def adopt(self) -> str:
        """What a new user does, up to the commit that adds the hook. Gives the project's own last commit."""
        shutil.rmtree(self.clone, ignore_errors=True)
        self.log.unlink(missing_ok=True)
        git(None, "clone", "-q", self.settings["clone"], str(self.clone))
        self.shell("git config user.name Bench; git config user.email bench@example.com")
        self.shell(self.settings["setup"], check=True)
        commit = git(self.clone, "rev-parse", "--short=8", "HEAD")
        if next_step := re.search(r"^Next: (.*)", self.shell(f"{SC} init", check=True).stdout, re.MULTILINE):
            self.shell(next_step[1], check=True)
        self.shell("git diff --cached --quiet || git commit -m 'Add the gate'", check=True)
        return commit

    def compare(self, change: str) -> str:
        start, own = git(self.clone, "rev-parse", "HEAD"), self.settings["own"]
        path, text = self.settings[change]
        with (self.clone / path).open("a") as file:
            file.write(text)
        report = self.clone / ".sc/last-scorecard.json"
        report.unlink(missing_ok=True)
        try:
            refused = self.shell(f"git add {path}; git commit -m 'Try a {change} change'").returncode != 0
            gates = json.loads(report.read_bytes())["gates"] if report.exists() else None
            # Another hook may have mended the file, so the project's commands get the change as it was written.
            git(self.clone, "reset", "-q", "--hard", start)
            with (self.clone / path).open("a") as file:
                file.write(text)
            asked = [_GATE_OF_CHANGE[change]] if _GATE_OF_CHANGE[change] in own else own
            theirs = {gate for gate in asked if self.shell(own[gate]).returncode}
        finally:
            git(self.clone, "reset", "-q", "--hard", start)
        if gates is None:
            return f"the gate did not run; theirs {sorted(theirs)}"
        ours = {gate["id"] for gate in gates if gate["enforced"] and not gate["pass"]}
        if refused == bool(ours) == bool(theirs) and theirs <= ours:
            return "both fail" if theirs else "both pass"
        return f"DIFFER: ours {sorted(ours)}, theirs {sorted(theirs)}, {'refused' if refused else 'committed'}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trials", type=Path)
    parser.add_argument("folder", type=Path, help="for the clones and their logs. A clone that is there is replaced")
    parser.add_argument("names", nargs="*", help="the projects to try (default: all)")
    args = parser.parse_args()
    projects = tomllib.loads(args.trials.read_text())
    args.folder.mkdir(parents=True, exist_ok=True)
    print(row("Project", "Commit", *_GATE_OF_CHANGE))
    for name in args.names or projects:
        trial = Trial(projects[name], args.folder.resolve() / name)
        try:
            commit = trial.adopt()
        except ChildProcessError as error:
            print(row(name, error), flush=True)
        else:
            print(row(name, commit, *map(trial.compare, _GATE_OF_CHANGE)), flush=True)


if __name__ == "__main__":
    main()
