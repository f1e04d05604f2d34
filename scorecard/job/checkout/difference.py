"""How the user's folder differs from the judged content, and whether a tool could notice.

A copy costs only time, and running beside a file that the commit lacks can pass a broken commit. So every doubt
counts as "it can matter".
"""

import os
import re
from collections.abc import Iterator

from scorecard.base.paths import name_of
from scorecard.git.cli import GitFailed, git
from scorecard.git.repository import Repository
from scorecard.git.tree import FILE, SUBMODULE, SYMLINK, Tree
from scorecard.job.checkout import installed
from scorecard.secrets import local

_MOST_FILES = 200
_NOTE = r"(?:[^/]*\.(?:txt|md|log|out|bak|orig|rej|patch|diff|tmp|swp|pdf|png|jpe?g|gif|zip|csv|docx|xlsx)|[^/]*~)"
_UNREAD_KIND = re.compile(
    rf"(?:(?:notes|scratch|tmp|temp)/(?:.*/)?)?{_NOTE}|todo|notes|\.ds_store"
    r"|\.(?:idea|vscode|zed|claude|cursor)/.*\.(?:json|xml|iml|mdc?|gitignore|name)",
    re.IGNORECASE,
)
# Tools read these by their name alone.
_CONVENTIONAL = re.compile(
    r"requirements|constraints|cmakelists|conanfile|meson|runtime|version|^test|readme|licen[cs]e|copying|notice|change",
    re.IGNORECASE,
)
# In the syntax of `git grep -E`.
_LISTING = (
    r"listdir|scandir|iterdir|readdir|opendir|dirfs|copytree|make_archive|go:embed|require\.context|ls-files|porcelain"
    r"|glob(by)?(sync|stream)? *\(|glob(by)?[\"']|(import|from) glob|(os|path|fs|\))\.walk|walk(dir|sync)|import.* walk"
    r"|[\"'`]ls[\"'` ]"
)
_OF_TEMPORARY = re.compile(r"te?mp_?(?:path|dir)\.\w+\(|\w+\(te?mp_?(?:path|dir)[,)]", re.IGNORECASE)
_LISTING_IN_SHELL = r"\*|(^|[ (;])(ls|find|git|tar|grep)( |$)"
_NOT_RUN = (".github", ".pre-commit-config.yaml", "*.gitignore", "*.gitattributes", "*.editorconfig", "*.lock")
_NOT_TEXT = ("*.png", "*.jpg", "*.jpeg", "*.gif", "*.pdf", "*.woff2", "*.ttf", "*.gz")
_NOT_CODE = ("*.md", "*.rst", "docs", "*-lock.json", "*-lock.yaml", "*package.json", "*go.sum")


def between(tree: Tree, repository: Repository) -> list[str]:
    """The paths that are untracked, edited, missing or at another revision. Installed packages do not count.

    An empty folder's path ends in a slash.
    """
    on_disk = repository.work_tree
    paths = {*on_disk.differences(tree), *on_disk.absent, *repository.nested_repositories} - tree.left_out
    paths.update(f"{folder}/" for folder in repository.status.empty_folders)
    paths.update(_executable_only_on_disk(tree, repository))
    environments = tuple(f"{top}/" for top in installed.marked_by(repository.untracked))
    for path, (mode, oid) in tree.entries().items():
        if mode == SUBMODULE and (inner := repository.submodule(path)) and inner.head == oid:
            paths.update(f"{path}/{each}" for each in between(inner.head_tree, inner))
    return sorted(path for path in paths if path in tree or not path.startswith(environments))


def _executable_only_on_disk(tree: Tree, repository: Repository) -> Iterator[str]:
    """The scripts that a commit adds without their executable bit. With core.fileMode off, git does not tell."""
    for path in tree.entries().keys() - repository.head_tree.entries().keys():
        is_lost = os.name != "nt" and tree.mode(path) == FILE and os.access(f"{repository.root}/{path}", os.X_OK)
        if is_lost and tree.read(path).startswith(b"#!"):
            yield path


def can_matter(paths: list[str], tree: Tree, repository: Repository) -> bool:
    """False only for empty folders, and untracked notes at the top, which nothing names and no code could list."""
    files = [path for path in paths if not path.endswith("/")]
    if tree.commit or len(paths) > _MOST_FILES or not repository.untracked.issuperset(files):
        return True
    if any(path in tree or not _is_note(path, repository) for path in files):
        return True
    try:
        return _is_named(paths, tree, repository) or _lists_folders(tree, repository)
    except GitFailed:
        return True


def _is_note(path: str, repository: Repository) -> bool:
    top, slash, _ = path.partition("/")
    is_among_tracked = slash and not top.startswith(".") and repository.tracks(f"{top}/")
    return bool(_UNREAD_KIND.fullmatch(path)) and not is_among_tracked and not _CONVENTIONAL.search(name_of(path))


def _is_named(paths: list[str], tree: Tree, repository: Repository) -> bool:
    """Whether a judged file holds a name's stem as a string, or an ending of it, as `*.txt` and `{}_x.txt` do."""
    names = {name_of(path.rstrip("/")).lower() for path in paths}
    stems = {name.partition(".")[0] or name for name in names}
    stems |= {path.partition("/")[0].lower() for path in paths if not path.endswith("/")}
    suffixes = {name.rpartition(".")[2] for name in names if "." in name}
    links = (os.fsdecode(tree.read(path)).lower() for path, (mode, _) in tree.entries().items() if mode == SYMLINK)
    settings = "\n".join([*os.environ.values(), *local.env_files()]).lower()
    if any(stem in link for link in links for stem in stems) or any(name in settings for name in names if "." in name):
        return True
    if any(_found(repository, "-l", f"[\"'`/=]({'|'.join(map(_escaped, stems))})([\"'`/.*]|$)")):
        return True
    ending = rf"[[:alnum:]_%$-]*\.({'|'.join(map(_escaped, suffixes))})[[:alnum:](]?"  # As `x.log(` is no file's name.
    endings = {each.lower() for each in _found(repository, "-oh", ending)} if suffixes else set()
    return any(name.endswith(re.sub(r".*[%$]\w*", "", each)) for each in endings for name in names)


def _lists_folders(tree: Tree, repository: Repository) -> bool:
    """Whether any code lists a folder that is not plainly a temporary one."""
    in_code = _found(repository, "-h", _LISTING, *(f":!{pattern}" for pattern in _NOT_CODE))
    if any(re.search(_LISTING, _OF_TEMPORARY.sub("", line), re.IGNORECASE) for line in in_code):
        return True
    has_shell_tests = any(path.endswith(".bats") or (path.endswith(".sh") and "test" in path) for path in tree)
    if has_shell_tests and _found(repository, "-l", _LISTING_IN_SHELL, "*.sh", "*.bash", "*.bats"):
        return True
    return bool(_found(repository, "-l", r"commands|\[tools", "*analyzer.toml"))  # Those may do anything.


def _found(repository: Repository, flag: str, pattern: str, *pathspecs: str) -> list[str]:
    """What `git grep` prints for the tracked files."""
    skipped = (f":!{each}" for each in (*_NOT_RUN, *_NOT_TEXT))
    plain = "--no-color", "--no-line-number", "--no-column", flag
    words = "grep", "-aiE", *plain, "-e", pattern, "--", *pathspecs, *skipped
    return git(repository.root, *words, ok=(0, 1)).splitlines()


def _escaped(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_ -]+", ".+", text)
