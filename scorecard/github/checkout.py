"""The runner's checkout, which is one commit deep by default: asking git about it, and fetching more."""

import base64
import os
import re
from contextlib import suppress
from pathlib import Path

from scorecard.git.cli import GitFailed, git
from scorecard.github.event import Event

_DEPTHS = (32, 256, 4096)
_EVERYTHING = 2**31 - 1  # What `--unshallow` stands for.


class Checkout:
    def __init__(self, folder: Path, event: Event, token: str) -> None:
        self.problem = ""  # What git said when a fetch last failed.
        self._folder = folder
        self._server = event.server_url
        self._token = token

    def commit(self, revision: str) -> str | None:
        return self._ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")

    def parents(self, commit: str) -> list[str]:
        """From the commit's own text: a shallow clone hides them everywhere else."""
        header = (self._ask("cat-file", "commit", commit) or "").partition("\n\n")[0]
        return [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]

    def merge_base(self, one: str, other: str) -> str | None:
        return self._ask("merge-base", one, other)

    def lacks_files(self) -> bool:
        """Whether tracked files of the folder are deleted, or left out of a sparse checkout."""
        listed = self._ask("ls-files", "-z", "-t", "--cached", "--deleted") or ""
        return any(entry.startswith(("R ", "S ")) for entry in listed.split("\0"))

    def added_lines(self, base: str, path: str) -> list[range]:
        """The runs of lines that the commits since `base` wrote. `path` leads from the folder."""
        plain = ("--unified=0", "--inter-hunk-context=0", "--no-color", "--no-ext-diff", "--no-textconv")
        patch = self._ask("--literal-pathspecs", "diff", *plain, f"{base}...HEAD", "--", path) or ""
        hunks = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", patch, re.MULTILINE)
        return [range(int(start), int(start) + int(length or 1)) for start, length in hunks if length != "0"]

    def fetch_tip(self, name: str) -> str | None:
        """The commit that a branch, tag or commit id of `origin` names."""
        # Only a shallow clone may be given a depth: it would cut a full clone's history.
        depth = ["--depth=1"] if self._is_shallow() else []
        return self.commit("FETCH_HEAD") if self._fetch(depth, name) else None

    def connect(self, base: str, head: str, commits: int = 0) -> bool:
        """Fetch until every commit from `base` to `head` is here, because each one is scanned for secrets."""
        if self._connected(base, head):
            return True
        if not self._is_shallow():
            return not self.commit(base) and self._fetch([], base) and self._connected(base, head)
        least = max(commits + 2, self._depth(head), _DEPTHS[0])
        for depth in (least, *(depth for depth in _DEPTHS if depth > least), _EVERYTHING):
            if not self._fetch([f"--depth={depth}"], head, base):
                return False
            if self._connected(base, head):
                return True
        return False

    def fetch_contents(self, base: str, head: str) -> None:
        """A partial clone fetches files as they are read, which it cannot do once the token is put away."""
        if self._ask("config", "--get", "remote.origin.promisor") == "true":
            for words in (("log", "-m", "--format=", f"{base}..{head}"), ("diff", f"{base}...{head}")):
                self._ask(*words, "--shortstat", "--no-ext-diff", "--no-textconv", env=self._credentials())

    def deepen(self, head: str, by: int) -> None:
        if self._is_shallow():
            self._fetch([f"--depth={self._depth(head) + by}"], head)

    def _depth(self, head: str) -> int:
        return int(self._ask("rev-list", "--count", "--first-parent", head) or 0)

    def _connected(self, base: str, head: str) -> bool:
        if not self.merge_base(base, head):
            return False
        # A commit with no parents in the range is the edge of what was fetched, on one side or the other.
        return not (self._is_shallow() and self._ask("rev-list", "--max-parents=0", f"{base}..{head}"))

    def _is_shallow(self) -> bool:
        return self._ask("rev-parse", "--is-shallow-repository") == "true"

    def _fetch(self, options: list[str], *names: str) -> bool:
        quiet = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc")
        try:
            self._git("fetch", *quiet, *options, "--", "origin", *names, env=self._credentials())
        except GitFailed as error:
            self.problem = error.said.partition("\n")[0]
            return False
        return True

    def _credentials(self) -> dict[str, str]:
        """In git's environment, so that they are neither on disk nor on a command line."""
        key = f"http.{self._server}/.extraheader"
        if not self._token or self._ask("config", "--get", key):  # The checkout kept its own.
            return {}
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        secret = base64.b64encode(f"x-access-token:{self._token}".encode()).decode()
        return {
            "GIT_CONFIG_COUNT": str(first + 1),
            f"GIT_CONFIG_KEY_{first}": key,
            f"GIT_CONFIG_VALUE_{first}": f"AUTHORIZATION: basic {secret}",
        }

    def _ask(self, *args: str, env: dict[str, str] | None = None) -> str | None:
        with suppress(GitFailed):
            return self._git(*args, env=env or {})
        return None

    def _git(self, *args: str, env: dict[str, str]) -> str:
        return git(self._folder, *args, env={**os.environ, "GIT_TERMINAL_PROMPT": "0", **env}, timeout=600).strip()
