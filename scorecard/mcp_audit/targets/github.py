"""A server named by its repository on GitHub."""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from scorecard.base.errors import ScError
from scorecard.base.shapes import obj, string
from scorecard.git.backend import REPOSITORY_VARIABLES
from scorecard.git.cli import GitFailed, git
from scorecard.mcp_audit import children
from scorecard.mcp_audit.model import Target
from scorecard.mcp_audit.targets import cache, node, python
from scorecard.mcp_audit.targets.manifests import read_manifest

_PATH = re.compile(r"([A-Za-z0-9][\w-]*/[\w.-]+?)(?:\.git)?(?:/tree/([^/]+)(?:/(.+))?)?", re.ASCII)
_REF = re.compile(r"\w[\w./@+-]*", re.ASCII)


def from_github(subject: str) -> Target:
    parts = urlsplit(subject)
    match = _PATH.fullmatch(unquote(parts.path).strip("/"))
    ref = (match and match[2]) or (parts.fragment if parts.scheme == "github" else "")
    if not match or (ref and not _REF.fullmatch(ref)):
        raise ScError(f"`{subject}` names no repository", "Write github:OWNER/REPO, with #REF if you want one.")
    repository, inside = match[1], match[3] or "."
    url = f"https://github.com/{repository}.git"
    commit = _commit(url, ref or "HEAD")
    clone = cache.installed(f"git {url} {commit}", lambda empty: _clone(url, commit, empty)) / "repository"
    folder = (clone / inside).resolve()
    if not folder.is_dir() or not folder.is_relative_to(clone.resolve()):
        raise ScError(f"{repository} has no folder {inside}", "Check the URL.")
    if not (folder / "package.json").is_file():
        target = python.from_folder(folder, fetched=True)
    else:
        target = (None if ref and inside == "." else _published(folder, repository)) or _unpublished(
            folder, url, commit
        )
    return target._replace(name=repository if os.path.isabs(target.name) else target.name, source=None)


def _git(*args: str, cwd: Path) -> str:
    """Under a git hook, GIT_DIR and its like would turn the command on the user's own repository."""
    env = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}
    try:
        return git(cwd, *args, env=env | {"GIT_TERMINAL_PROMPT": "0"}, timeout=children.INSTALL_SECONDS)
    except GitFailed as error:
        raise ScError(
            f"cannot fetch the repository:\n{error.said}", "Check its name, the ref and the network."
        ) from None


def _commit(url: str, ref: str) -> str:
    if re.fullmatch("[0-9a-f]{40}", ref):
        return ref
    names = ["HEAD"] if ref == "HEAD" else [f"refs/tags/{ref}", f"refs/heads/{ref}"]
    found = _git("ls-remote", url, *names, cwd=cache.root()).split()
    if not found:
        raise ScError(f"{url} has no branch or tag {ref}", "Give a branch, a tag or a full commit id.")
    return found[0]


def _clone(url: str, commit: str, into: Path) -> None:
    _git("init", "-q", "repository", cwd=into)
    _git("fetch", "-q", "--depth=1", url, commit, cwd=into / "repository")
    _git("checkout", "-q", "FETCH_HEAD", cwd=into / "repository")


def _published(folder: Path, repository: str) -> Target | None:
    """The built package on npm, if it says that it comes from this repository. Anyone can own the same name."""
    manifest = read_manifest(folder / "package.json")
    name = string(manifest.get("name"))
    if manifest.get("private") or not node.PACKAGE.fullmatch(name):
        return None
    release = {}
    with suppress(ScError):
        release = node.view(name)
    home = string(obj(release.get("repository")).get("url") or release.get("repository"))
    if re.search(rf"(?:^|github(?:\.com)?[:/]){re.escape(repository)}(?:\.git)?(?:[/#]|$)", home, re.IGNORECASE):
        return node.from_registry(f"{name}@{release['version']}")
    return None


def _unpublished(folder: Path, url: str, commit: str) -> Target:
    node.from_folder(folder)  # One that needs a build is refused before anything is installed.
    dependencies = obj(read_manifest(folder / "package.json").get("dependencies"))
    if not dependencies:
        return node.from_folder(folder)
    inside = folder.relative_to(cache.root().resolve()).parts[1:]

    def install(empty: Path) -> None:
        _clone(url, commit, empty)
        node.install(dependencies, empty, "its dependencies")  # Node looks in the folders above a file.

    return node.from_folder(cache.installed(f"node {url} {commit} {inside}", install).joinpath(*inside))
