"""The one kind of copy: what a checkout of a tree would hold, had it been made in place of the user's folder."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scorecard.base import stored
from scorecard.base.errors import ScError
from scorecard.base.files import write_atomically
from scorecard.base.paths import is_under, name_of, parents
from scorecard.git import tree as modes
from scorecard.git.repository import Repository
from scorecard.git.tree import Tree
from scorecard.job import environ
from scorecard.job.checkout import copies, ignored, installed, neighbours, plug_and_play, tracked
from scorecard.job.checkout.mirror import (
    COPIED,
    FOLDER,
    SHARED,
    SYMLINK,
    Manifest,
    Mirror,
    Version,
    folders_of,
    is_judged,
)
from scorecard.secrets.local import is_env_file

_SECOND = 10**9


class _Part(NamedTuple):
    """The repository itself, or one of its submodules."""

    prefix: str
    tree: Tree
    repository: Repository | None


class Copy:
    """It is kept between runs, and `update` rewrites only what either the user or a tool has changed since."""

    def __init__(
        self,
        tree: Tree,
        repository: Repository | None,
        user: Path,
        home: Path,
        *,
        with_data: bool = True,
        skips: Callable[[str], bool] = lambda _: False,
        always: str = "",
        settings: object = None,
    ) -> None:
        """`skips` takes an ignored path. The folder `always` is copied whole. Other `settings` start a new copy."""
        self.root, self.own = neighbours.place(user, home), home / "own"
        self._user, self._home = user, home
        self._parts = list(_parts(_Part("", tree, repository)))
        tops = installed.outermost(part.prefix + path for part in self._parts for path in _untracked(part, user))
        walker = ignored.CopyLister(user, home, skips)
        self.too_large: list[str] = []
        if with_data:
            others = (top for top in tops if not (always and is_under(top, always)))
            lent, self.too_large = ignored.within_limit(walker, others, home)
        else:
            lent = ignored.only_environments(walker, tops, user)
        if always:
            whole = ignored.CopyLister(user, home, lambda path: path.endswith("/.git/")).walk(always, float("inf"))
            lent |= whole.data | whole.environments
        self.wanted = self._with_judged(lent)
        rules = [part.tree.entry(path) for part in self._parts for path in tracked.attributes(part.tree)]
        self._settings = [settings, rules, str(self.root)]
        settings_then, known = stored.load(home / "manifest") or (None, {})
        self.known: Manifest = known if settings_then == self._settings else {}

    def _with_judged(self, lent: dict[str, Version]) -> dict[str, Version]:
        """Where an ignored file is in the way of a judged one, the judged one wins."""
        judged: dict[str, Version] = dict(self._parts[0].tree.entries())
        for prefix, tree, _ in self._parts[1:]:
            judged |= {prefix + path: entry for path, entry in tree.entries().items()}
        submodules = [path for path, version in judged.items() if version[0] == modes.SUBMODULE]
        judged |= dict.fromkeys(submodules, (FOLDER,))
        folders = folders_of(judged) if lent else set()
        for path, version in lent.items():
            is_blocked = any(judged.get(up, (FOLDER,))[0] != FOLDER for up in parents(path))
            if path not in folders and not is_blocked:
                judged.setdefault(path, version)
        return judged

    def update(self, keep: Callable[[str], bool] | None = None) -> None:
        """Of all that is not wanted, only what `keep` names stays: by default, the tools' own caches."""
        if not self.known:
            copies.remove(self.own)
        self.own.mkdir(exist_ok=True)
        spares = keep or (lambda path: path.endswith("/") and installed.is_tool_state(path[:-1]))
        mirror = Mirror(self.root, self.wanted, self.known)
        missing = mirror.sweep(lambda path: bool(self.known) and ".git" not in path.split("/") and spares(path))
        links = [path for path in missing if self.wanted[path][0] in (modes.SYMLINK, SYMLINK, SHARED)]
        files = set(missing).difference(links)
        self._write_files(mirror, files)
        around = neighbours.Neighbours(self._user, self._home)
        around.read_names(f"{self.root}/{path}" for path in files if is_judged(self.wanted[path]) or is_env_file(path))
        around.update()
        for path in links:  # Last: where names ignore case, a file's path could lead through one to the user's files.
            copies.link(self.root / path, self._link_target(path))
            mirror.note(path)
        self._remove_bytecode(mirror)
        for prefix, tree, repository in self._parts:
            if repository:
                tracked.lend_history(self.root / prefix, tree, repository)
        if mirror.sound != self.known or not (self._home / "manifest").exists():
            self.known = mirror.sound
            self.save()

    def save(self) -> None:
        stored.save(self._home / "manifest", (self._settings, self.known))

    def forget(self) -> None:
        """Unless `save` follows, the next run starts from nothing."""
        (self._home / "manifest").unlink(missing_ok=True)

    def _write_files(self, mirror: Mirror, paths: set[str]) -> None:
        for path in paths:
            if self.wanted[path][0] == COPIED:
                with suppress(FileNotFoundError, PermissionError):  # It has just been removed, or is another user's.
                    copies.copy_file(f"{self._user}/{path}", f"{self.root}/{path}")
                    self._move_paths_in(path)
                    self._finish(mirror, path)
        for prefix, tree, repository in self._parts:
            inside = (path[len(prefix) :] for path in paths if path.startswith(prefix))
            files = [path for path in inside if tree.is_file(path)]
            doubtful = tracked.write(self.root / prefix, files, tree, repository, self._home / "index")
            for path in files:
                self._finish(mirror, prefix + path, is_reliable=path not in doubtful)

    def _finish(self, mirror: Mirror, path: str, *, is_reliable: bool = True) -> None:
        if time_ns := self.time_of(path, mirror.earlier_time(path)):
            os.utime(f"{self.root}/{path}", ns=(time_ns, time_ns))
        mirror.note(path, is_reliable=is_reliable)

    def _move_paths_in(self, path: str) -> None:
        """In an env file, `DB=/the/user's/folder/dev.db` would lead a test out of the copy."""
        file, is_yarn_s = self.root / path, name_of(path) in plug_and_play.FILES
        if not (is_yarn_s or is_env_file(path)):
            return
        text = os.fsdecode(file.read_bytes())
        if is_yarn_s:
            moved = plug_and_play.with_packages_found(text, (self._user / path).parent, file.parent)
        else:
            moved = environ.with_paths_moved(text, self._user, self.root)
        if moved != text:
            write_atomically(file, os.fsencode(moved))

    def time_of(self, path: str, before_ns: int) -> int | None:
        """The time to give a file that was just written, if not the present. An ignored one keeps the user's.

        Python and mypy take a file of the same size and the same second for unchanged, so it must be another second.
        """
        if self.wanted[path][0] == COPIED and not path.endswith((".py", ".pyi")):
            return os.stat(f"{self._user}/{path}").st_mtime_ns
        is_later = not before_ns or os.lstat(f"{self.root}/{path}").st_mtime_ns // _SECOND > before_ns // _SECOND
        return None if is_later else before_ns + _SECOND

    def _link_target(self, path: str) -> Path | str:
        """A link into the repository leads into the copy. One out of it leads to what it does in the user's folder."""
        kind, *rest = self.wanted[path]
        if kind == SHARED:
            return self._user / path
        part = next(part for part in reversed(self._parts) if path.startswith(part.prefix))
        text = str(rest[0]) if kind == SYMLINK else os.fsdecode(part.tree.read(path[len(part.prefix) :]))
        reached = Path(os.path.normpath((self._user / path).parent / text))
        if reached.is_relative_to(self._user):
            return self.root / reached.relative_to(self._user) if os.path.isabs(text) else text
        around = Path(os.path.normpath((self.root / path).parent / text))
        return text if around.is_relative_to(self._home / "tree") and around.exists() else reached

    def _remove_bytecode(self, mirror: Mirror) -> None:
        """A deleted module's would stay for ever, and could be taken for that of a later file of its name."""
        deleted = (path for path in self.known if path not in self.wanted and path.endswith(".py"))
        for folder in {path.rpartition("/")[0] for path in deleted} & {"", *mirror.folders}:
            bytecode = f"{folder}/__pycache__".lstrip("/")
            if bytecode not in mirror.folders and bytecode not in self.wanted:
                copies.remove(self.root / bytecode)


def _parts(part: _Part) -> Iterator[_Part]:
    """A part and its submodules, each at the revision that the tree names. One that is not checked out stays empty."""
    yield part
    prefix, tree, repository = part
    for path, (mode, oid) in tree.entries().items():
        if mode == modes.SUBMODULE and repository and (inner := repository.submodule(path)):
            if not inner.resolve(oid):
                raise ScError(f"the submodule {prefix}{path} lacks {oid[:12]}", "Run `git submodule update`.")
            yield from _parts(_Part(f"{prefix}{path}/", inner.work_tree if tree.folder else inner.tree(oid), inner))


def _untracked(part: _Part, user: Path) -> list[str]:
    """The topmost paths that are the user's, and belong to no tree."""
    _, tree, repository = part
    if repository:
        status = repository.status
        on_disk = [*repository.nested_repositories, *repository.empty_folders] if tree.folder else []
        return [*status.ignored, *installed.marked_by(repository.untracked), *on_disk]
    folders = folders_of(tree)
    paths = (f"{folder}/{name}".lstrip("/") for folder in ("", *folders) for name in os.listdir(user / folder))
    return [path for path in paths if path not in tree and path not in folders]
