"""Whether a tool could notice untracked notes and empty folders, which a checkout would not hold.

A copy costs only time, and running beside a file that the commit lacks can pass a broken commit. So every doubt
counts as "it could".
"""

import os
import re

from scorecard.base.paths import name_of
from scorecard.git.cli import GitFailed, git
from scorecard.git.repository import Repository
from scorecard.git.tree import SYMLINK, Tree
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
    r"listdir|scandir|iterdir|readdir|opendir|dirfs|copytree|make_archive|require\.context|ls-files|porcelain|:embed"
    r"|glob(by)?(sync|stream)? *\(|glob(by)?[\"']|(import|from) glob|(os|path|fs|\))\.walk|walk(dir|sync)|import.* walk"
    r"|[\"'`]ls[\"'` ]"
)
_OF_TEMPORARY = re.compile(r"te?mp_?(?:path|dir)\.\w+\(|\w+\(te?mp_?(?:path|dir)[,)]", re.IGNORECASE)
_LISTING_IN_SHELL = r"\*|(^|[ (;])(ls|find|git|tar|grep)( |$)"
_NOT_RUN = (".github", ".pre-commit-config.yaml", "*.gitignore", "*.gitattributes", "*.editorconfig", "*.lock")
_NOT_TEXT = ("*.png", "*.jpg", "*.jpeg", "*.gif", "*.pdf", "*.woff2", "*.ttf", "*.gz")
_PROSE = (":!*.md", ":!*.rst", ":!docs")
_LISTS_OF_PACKAGES = (":!*-lock.*", ":!*package.json", ":!*.sum")
_SETTINGS = (":(glob)**/.*", "*.toml", "*.ini", "*.cfg", "*.config.*", "*package.json", "*tsconfig*", "*akefile")


def among(paths: list[str], tree: Tree, repository: Repository) -> "Notes | None":
    """None unless all the paths are empty folders, or untracked notes at the top of the repository."""
    files = [path for path in paths if not path.endswith("/")]
    if tree.commit or len(paths) > _MOST_FILES or not repository.untracked.issuperset(files):
        return None
    return (
        Notes(paths, tree, repository)
        if all(path not in tree and _is_note(path, repository) for path in files)
        else None
    )


def _is_note(path: str, repository: Repository) -> bool:
    top, slash, _ = path.partition("/")
    is_among_tracked = slash and not top.startswith(".") and repository.tracks(f"{top}/")
    return bool(_UNREAD_KIND.fullmatch(path)) and not is_among_tracked and not _CONVENTIONAL.search(name_of(path))


class Notes:
    def __init__(self, paths: list[str], tree: Tree, repository: Repository) -> None:
        self._tree, self._repository = tree, repository
        self._names = {name_of(path.rstrip("/")).lower() for path in paths}
        self._stems = {name.partition(".")[0] or name for name in self._names}
        self._folders = {path.partition("/")[0].lower() for path in paths if "/" in path[:-1] and path[-1] != "/"}
        self._stems |= self._folders
        self._empty = {name_of(path[:-1]) for path in paths if path.endswith("/")}

    def are_out_of_reach(self, *, with_code: bool = True) -> bool:
        """Without `with_code`, the code is searched only for what a record of the tests cannot show."""
        try:
            has_own_commands = self._found("-l", r"commands|\[tools", "*analyzer.toml")  # Those may do anything.
            if has_own_commands or self._are_named_outside() or self._folder_is_named():
                return False
            if with_code:
                return not (self._are_named_in_part() or self._code_lists_folders())
            return not (self._are_named_in_part(*_SETTINGS) or self._are_read_unrecorded())
        except GitFailed:
            return False

    def _folder_is_named(self) -> bool:
        """Code can write into a folder, or import an empty one as a package, without reading it."""
        is_word = self._empty and self._found("-lw", _any_of(self._empty), *_PROSE, *_LISTS_OF_PACKAGES)
        return bool(is_word or (self._folders and self._found("-l", _as_string(self._folders), *_PROSE)))

    def _are_read_unrecorded(self) -> bool:
        """A compiler that embeds files, or a library in C, reads them where no recorder sees it."""
        embedded = rf":embed .*(\*|{_any_of(self._stems)})"
        whole_names = (_escaped(name) for name in self._names if "." in name)
        return bool(self._found("-l", "|".join([embedded, *whole_names]), *_PROSE))

    def _are_named_outside(self) -> bool:
        """By a symbolic link, a variable or an env file."""
        tree = self._tree
        links = (os.fsdecode(tree.read(path)).lower() for path in tree.with_mode(SYMLINK))
        settings = "\n".join([*os.environ.values(), *local.env_files()]).lower()
        is_linked = any(stem in link for link in links for stem in self._stems)
        return is_linked or any(name in settings for name in self._names if "." in name)

    def _are_named_in_part(self, *pathspecs: str) -> bool:
        """Whether a file holds a name's stem as a string, or an ending of it, as `*.txt` and `{}_x.txt` do."""
        if self._found("-l", _as_string(self._stems), *pathspecs):
            return True
        suffixes = {name.rpartition(".")[2] for name in self._names if "." in name}
        ending = rf"[[:alnum:]_%$-]*\.({_any_of(suffixes)})[[:alnum:](]?"  # `x.log(` is no file's name.
        endings = {each.lower() for each in self._found("-oh", ending, *pathspecs)} if suffixes else set()
        return any(name.endswith(re.sub(r".*[%$]\w*", "", each)) for each in endings for name in self._names)

    def _code_lists_folders(self) -> bool:
        """Whether any code lists a folder that is not plainly a temporary one."""
        in_code = self._found("-h", _LISTING, *_PROSE, *_LISTS_OF_PACKAGES)
        if any(re.search(_LISTING, _OF_TEMPORARY.sub("", line), re.IGNORECASE) for line in in_code):
            return True
        has_shell_tests = any(
            path.endswith(".bats") or (path.endswith(".sh") and "test" in path) for path in self._tree
        )
        return has_shell_tests and bool(self._found("-l", _LISTING_IN_SHELL, "*.sh", "*.bash", "*.bats"))

    def _found(self, flag: str, pattern: str, *pathspecs: str) -> list[str]:
        """What `git grep` prints for the tracked files."""
        skipped = (f":!{each}" for each in (*_NOT_RUN, *_NOT_TEXT))
        plain = "--no-color", "--no-line-number", "--no-column", flag
        words = "grep", "-aiE", *plain, "-e", pattern, "--", *pathspecs, *skipped
        return git(self._repository.root, *words, ok=(0, 1)).splitlines()


def _as_string(names: set[str]) -> str:
    return f"[\"'`/=]({_any_of(names)})([\"'`/.*]|$)"


def _any_of(names: set[str]) -> str:
    return "|".join(map(_escaped, names))


def _escaped(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_ -]+", ".+", text)
