"""Git's part in a copy: the files as its checkout writes them, and a repository for the tools that ask it."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.git.backend import REPOSITORY_VARIABLES
from scorecard.git.cli import GitFailed, git
from scorecard.git.repository import Repository
from scorecard.git.tree import EXECUTABLE, Tree
from scorecard.job.checkout import copies

# Settings that would leave files out, or write a part of our index into the user's git folder.
_PLAIN = ("core.sparseCheckout=false", "index.sparse=false", "core.splitIndex=false", "core.untrackedCache=false")
_OWN_CONFIG = """\
[include]
path = "{included}"
[core]
repositoryformatversion = {version}
bare = false
sparseCheckout = false
splitIndex = false
fsmonitor = false
{extensions}"""


def attributes(tree: Tree) -> list[str]:
    return sorted(path for path in tree if path.endswith(".gitattributes") and tree.is_file(path))


def write(folder: Path, paths: Sequence[str], tree: Tree, repository: Repository | None, index: Path) -> set[str]:
    """Write files of a tree below `folder`. Returns those that the user has saved meanwhile, which may be wrong."""
    from_disk = {path for path in paths if tree.on_disk(path)}
    if repository:
        from_disk |= _filtered_on_disk([path for path in paths if path not in from_disk], tree, repository)
    source = repository.root if repository else tree.folder
    # A tree may start from a commit and hold other files too, as the work tree did when an agent began.
    committed = repository.tree(tree.commit).entries() if repository and tree.commit and paths else {}
    for_git = []
    for path in paths:
        if path in from_disk:
            copies.copy_file(f"{source}/{path}", f"{folder}/{path}")  # pathlib would double the time of a first copy.
        elif repository and (tree.folder or tree.entry(path) in (committed.get(path), repository.indexed(path))):
            for_git.append(path)
        else:  # The tree was made up, and git may not have its blobs.
            (folder / path).write_bytes(tree.read(path))
            (folder / path).chmod(0o755 if tree.mode(path) == EXECUTABLE else 0o644)
    if repository and for_git:
        _check_out(folder, for_git, tree, repository, index)
    return set(filter(repository.was_saved, from_disk)) if repository else set()


def _filtered_on_disk(paths: list[str], tree: Tree, repository: Repository) -> set[str]:
    """The files with a filter that the work tree has unedited. Git would download what LFS has not pulled."""
    if not paths or not any(b"filter" in tree.read(path) for path in attributes(tree)):
        return set()
    listed, env = os.fsencode("\0".join(paths)), repository.location.environment()
    fields = git(repository.root, "check-attr", "-z", "--stdin", "filter", stdin=listed, env=env).split("\0")
    filtered = (path for path, value in zip(fields[::3], fields[2::3], strict=False) if value != "unspecified")
    on_disk = repository.work_tree
    same = (path for path in filtered if path in on_disk and on_disk.entry(path) == tree.entry(path))
    return {path for path in same if on_disk.on_disk(path) and not repository.was_saved(path)}


def _check_out(folder: Path, paths: list[str], tree: Tree, repository: Repository, index: Path) -> None:
    """In the user's repository, whose filters and line endings then apply, but with an index and a folder of ours."""
    rows = "".join(f"{tree.mode(path):o} {tree.entry(path)[1]}\t{path}\0" for path in paths)
    env = repository.location.environment() | {"GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": str(index)}
    env["GIT_TERMINAL_PROMPT"] = "0"
    settings = [word for each in (*_PLAIN, "lfs.skipDownloadErrors=true") for word in ("-c", each)]
    try:
        for stale in (index, index.with_suffix(".lock")):
            stale.unlink(missing_ok=True)
        git(folder, *settings, "update-index", "-z", "--index-info", stdin=os.fsencode(rows), env=env)
        git(folder, *settings, "checkout-index", "--all", "--force", env=env)
    except GitFailed as error:
        said = " ".join(error.said.split())[:600]
        fix = "Make `git checkout` work here: fetch what is missing, or install the filter that it names."
        raise ScError(f"git cannot write a copy of the repository: {said}", fix) from None
    finally:
        index.unlink(missing_ok=True)


def lend_history(folder: Path, tree: Tree, repository: Repository) -> None:
    """Give the copy a repository of its own, with the user's objects, refs, branch and settings to read."""
    location, git_dir = repository.location, folder / ".git"
    own, shared, env = location.git_dir, location.common_dir, location.environment()
    head = tree.commit or repository.head
    for name in ("refs", "info", "objects/info"):
        (git_dir / name).mkdir(parents=True)
    (git_dir / "objects/info/alternates").write_bytes(os.fsencode(shared / "objects"))
    (git_dir / "config").write_bytes(os.fsencode(_config(shared / "config", is_sha256=len(head or "") == 64)))
    (git_dir / "packed-refs").write_bytes(os.fsencode(git(repository.root, "show-ref", env=env, ok=(0, 1))))
    branch = git(repository.root, "symbolic-ref", "--quiet", "HEAD", env=env, ok=(0, 1)).strip()
    (git_dir / "HEAD").write_bytes(os.fsencode(f"ref: {branch}\n" if branch else f"{head}\n"))
    if branch and head:
        (git_dir / branch).parent.mkdir(parents=True, exist_ok=True)
        (git_dir / branch).write_text(f"{head}\n")
    lent = {name: shared / name for name in ("shallow", "info/exclude", "info/attributes")}
    lent |= {file.name: file for file in own.glob("sharedindex.*")}
    for name, source in (lent | {"index": Path(env.get("GIT_INDEX_FILE") or own / "index")}).items():
        with suppress(FileNotFoundError, PermissionError):
            shutil.copyfile(source, git_dir / name)
    if tree.commit:
        with suppress(GitFailed):  # Few tools ask, and the user's index is close.
            plain = {name: value for name, value in env.items() if name not in REPOSITORY_VARIABLES}
            git(folder, "read-tree", tree.commit, env=plain)


def _config(users: Path, *, is_sha256: bool) -> str:
    included = users.as_posix().replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    extensions = "[extensions]\nobjectformat = sha256\n" if is_sha256 else ""
    return _OWN_CONFIG.format(included=included, version=int(is_sha256), extensions=extensions)
