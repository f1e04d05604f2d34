"""What the hooks remember of one conversation with a coding agent: where its work began, and how its stops went.

It is kept in git's own folder, where `git clean` and a deleted `.sc/` do not reach it.
"""

import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from scorecard.base import stored
from scorecard.base.files import relative
from scorecard.git.cli import git
from scorecard.git.entries import Entry, differing
from scorecard.git.repository import Repository
from scorecard.git.tree import Tree
from scorecard.job import config

# Past these sizes, only the id of an uncommitted file is kept.
_LARGEST_FILE = 4 << 20
_MOST_BYTES = 32 << 20


@dataclass
class AgentSession:
    commit: str | None = None  # HEAD when the work began.
    began: int = 0  # In seconds since 1970.
    uncommitted: dict[str, Entry | None] = field(default_factory=dict)  # What differed from it. None was deleted.
    contents: dict[str, bytes] = field(default_factory=dict)  # Of those files, by blob id.
    # The gate's settings, where they came from an ignored file or the user's own, so that no tree holds them.
    settings: bytes | None = None
    blocked: int = 0  # Stops refused in a row.
    told_of: str = ""  # The `digest` of the work tree that the person last had a notice about.
    is_settled: bool = True  # No work is waiting to pass a stop, so the next prompt starts afresh.

    def base(self, repository: Repository) -> Tree:
        """The work tree as it was when the work began."""
        entries = dict(repository.tree(self.commit).entries()) if self.commit else {}
        for path, entry in self.uncommitted.items():
            if entry:
                entries[path] = entry
            else:
                del entries[path]
        large = {entry[1]: path for path, entry in self.uncommitted.items() if entry and entry[1] not in self.contents}

        def blob(oid: str) -> bytes:
            if oid not in large:
                return self.contents[oid] if oid in self.contents else repository.blob(oid)
            now = repository.work_tree
            return now.read(large[oid]) if large[oid] in now and now.entry(large[oid])[1] == oid else b""

        return Tree(entries, blob, commit=self.commit)

    def bases(self, repository: Repository) -> list[Tree]:
        """Older commits that the agent has pulled, merged or checked out are not its work, and are a base too."""
        bases = [self.base(repository)]
        if self.commit and repository.head not in (None, self.commit):
            newest = git(repository.root, "rev-list", "-1", f"--before=@{self.began - 1}", "HEAD", f"^{self.commit}")
            bases += [repository.tree(newest.strip())] if newest.strip() else []
        return bases


def begin(repository: Repository, folder: Path) -> AgentSession:
    """A session that starts from the work tree as it is now."""
    session, now = AgentSession(repository.head, int(time.time())), repository.work_tree
    room = _MOST_BYTES
    # Tracked files come first: untracked ones may be a whole folder of dependencies.
    paths = differing(repository.head_tree.entries(), now.entries())
    for path in sorted(paths, key=lambda path: path not in repository.head_tree):
        session.uncommitted[path] = now.entry(path) if path in now else None
        with suppress(OSError):
            if path in now and (repository.root / path).lstat().st_size <= min(_LARGEST_FILE, room):
                session.contents[now.entry(path)[1]] = data = now.read(path)
                room -= len(data)
    own = folder / config.FILE_NAME
    if relative(own, repository.root) not in now:
        session.settings = next((file.read_bytes() for file in (own, config.user_path()) if file.is_file()), b"")
    return session


def digest(tree: Tree) -> str:
    return hashlib.sha256(ascii(sorted(tree.entries().items())).encode()).hexdigest()


def file_for(repository: Repository, *names: str) -> Path:
    return repository.location.git_dir / "scorecard-sessions" / hashlib.sha256(ascii(names).encode()).hexdigest()[:32]


def load(file: Path, repository: Repository) -> AgentSession | None:
    """None too when its commit has been rewritten and pruned."""
    fields = stored.load(file)
    session = AgentSession(**fields) if fields and fields.keys() == vars(AgentSession()).keys() else None
    return session if session and (session.commit is None or repository.resolve(session.commit)) else None


def save(file: Path, session: AgentSession) -> None:
    file.parent.mkdir(mode=0o700, exist_ok=True)  # It holds copies of untracked files.
    stored.save(file, vars(session))
    for other in file.parent.iterdir():
        if stored.age(other) > stored.UNUSED_SECONDS:
            other.unlink(missing_ok=True)
