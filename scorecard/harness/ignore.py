"""What git ignores. Only .gitignore files count: one user's global rules protect nobody else."""

import os
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.git.ignore import IgnoreRules
from scorecard.harness.walk import Files, Reason


class Ignore(IgnoreRules):
    def __init__(self, files: Files) -> None:
        super().__init__(lambda path: "" if path in files.links else files.read(path) or "")  # Git follows no link.
        self._files = files

    def states(self, paths: list[str]) -> dict[str, str]:
        """Each path's state: "ignored", "tracked" in spite of a rule, or "open"."""
        states = {path: "ignored" if self.matches(path) else "open" for path in paths}
        root = Path(self._files.root)
        top = next((folder for folder in (root, *root.parents) if os.path.exists(folder / ".git")), None)
        # Only git knows what it tracks, and the rules of the folders above this one.
        asked = [path for path in paths if states[path] == "ignored" or top != root] if top else []
        for start in range(0, len(asked), 200):
            rows = self._ask_git(asked[start : start + 200])
            states |= {row[2:]: "ignored" if row[0] == "?" else "tracked" for row in rows if row[2:] in states}
        return states

    def _ask_git(self, paths: list[str]) -> list[str]:
        from scorecard.git.cli import git

        flags = "-zt", "--cached", "--others", "--ignored", "--exclude-per-directory=.gitignore"
        env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
        try:
            output = git(self._files.root, "--literal-pathspecs", "ls-files", *flags, "--", *paths, env=env)
        except (OSError, ScError):
            self._files.reasons.append(Reason("unreadable-path", ".git"))
            return []
        return output.split("\0")[:-1]
