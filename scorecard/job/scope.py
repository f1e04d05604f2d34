"""Which files are judged: exclusions, generated and vendored code, and test code."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from scorecard.base.paths import name_of
from scorecard.git.tree import Tree
from scorecard.job.config import Config, invalid

GENERATED_FOLDERS = frozenset(
    """target dist build out cdk.out coverage generated vendor node_modules __pycache__ venv bin obj Pods Carthage
    bower_components storybook-static site-packages""".split()
)

HEADERS = (".h", ".hh", ".hpp", ".hxx", ".d.ts")  # They make no folder a project.
SETTINGS = re.compile(
    r"(?:\.(?:cargo|config|mvn|yarn)/.*|gradle/.*)?[^/]*"
)  # What tools look for in the folders above.

_PLAIN_WORDS = ("build", "target", "dist", "out", "coverage")
_MANIFESTS = (
    "package.json Cargo.toml pom.xml build.gradle build.gradle.kts composer.json pyproject.toml CMakeLists.txt".split()
)
_SCRIPT = re.compile(r"^(?!(?:.*/)?src/)(?:.*/)?(?:bin|\.github)/")
_SERVED = re.compile(r"(?:^|/)(?:static|public|assets)/")
_SOURCE_ROOT = re.compile(r"(?:^|/)(?:internal|pkg|cmd|lib|app|include|source)/")
_HASH_COMMENTS = (".py", ".pyi", ".sh", ".bash", ".bats", ".php", ".rb", ".toml", ".yaml", ".yml")
_HEADER = {
    True: re.compile(rb"(?:\s+|<\?php|#[^\n]*|//[^\n]*|/\*.*?\*/)*", re.DOTALL),
    False: re.compile(rb"(?:\s+|#!/[^\n]*|//[^\n]*|/\*.*?\*/|<!--.*?-->)*", re.DOTALL),
}
_MARKER = re.compile(rb"^[ \t#/*!<-]*(?:@generated(?![\w-])|Code generated .* DO NOT EDIT\.)", re.MULTILINE)
_TEST_CODE = re.compile(
    r"(?:^|/)(?:(?:tests?|__tests__|spec|testdata|[^/]*\.Tests?)/|(?:conftest|tests)\.py$|test_[^/]*$)"
    r"|(?:_tests?|_spec|_unittest|[-.]test|[-.]spec|Tests?)\.\w+$"
)


_SAMPLES = re.compile(
    r"(?:^|/)(?:(?:[\w.]+[-_])?_*fixtures?_*|test[-_]?(?:data|cases|projects)|__mocks__|_?examples?|samples?|demos"
    r"|templates|\.github|docs?|third[-_]?party|src/(?:it|\w+/resources)|[^/]*\{\{[^/]*)/",
    re.IGNORECASE,
)


def is_sample(folder: str) -> bool:
    """Whether the folder holds fixtures, examples or documentation."""
    return _SAMPLES.search(folder) is not None


def skips_folder(name: str) -> bool:
    return name in GENERATED_FOLDERS or name.startswith(".")


def is_not_worth_listing(folder: Path) -> bool:
    """Outside a repository, where git does not say what to ignore."""
    return skips_folder(folder.name) and folder.name not in ("bin", ".github") and not (folder / "__init__.py").exists()


class Scope:
    """Takes paths from the repository's root; the config's patterns are relative to the analyzed folder."""

    def __init__(self, config: Config, prefix: str) -> None:
        self._prefix = prefix
        self._excluded = _matcher(config["scope.exclude"], anywhere=True)
        self._excluded_from_root = _matcher(config["scope.exclude"], anywhere=False)
        self._reopened = _matcher(config["scope.include_generated"], anywhere=True)
        self._has_header = cache(_has_generator_header)  # Every gate asks.
        self.generated_skipped: set[str] = set()
        self.generated_included: set[str] = set()

    def hides_secrets(self, path: str) -> bool:
        return self._excluded_from_root(path.removeprefix(self._prefix))

    def is_excluded(self, path: str) -> bool:
        return self._excluded(path.removeprefix(self._prefix))

    def is_reopened(self, path: str) -> bool:
        return self._reopened(path.removeprefix(self._prefix))

    def is_test(self, path: str) -> bool:
        return _TEST_CODE.search(path.removeprefix(self._prefix)) is not None

    def is_script(self, path: str) -> bool:
        """Whether it is in a folder of scripts, which tests seldom run."""
        return _SCRIPT.search(path.removeprefix(self._prefix)) is not None

    def is_generated(self, tree: Tree, path: str) -> bool:
        """Whether a tool wrote it, by its header or its folder's name. It is not judged as source, but must parse."""
        if not tree.is_file(path) or self.is_excluded(path):
            return False
        if self.is_vendored(tree, path):
            return "/generated/" in f"/{path}" and not self.is_vendored(
                tree, f"/{path}".replace("/generated/", "/")[1:]
            )
        return self._has_header(tree, path)

    def is_source(self, tree: Tree, path: str) -> bool:
        """Whether the path is a file of the tree that people wrote, and that is not excluded."""
        if not tree.is_file(path) or path.rpartition("/")[2].startswith("._") or self.is_excluded(path):
            return False
        vendored = self.is_vendored(tree, path)
        if vendored and not self.is_reopened(path):
            return False
        if not vendored and not self._has_header(tree, path):
            return True
        (self.generated_included if self.is_reopened(path) else self.generated_skipped).add(path)
        return self.is_reopened(path)

    def is_vendored(self, tree: Tree, path: str) -> bool:
        folder = self._prefix
        for name in path.removeprefix(self._prefix).split("/")[:-1]:
            parent, folder = folder, f"{folder}{name}/"
            if skips_folder(name) and not _is_own_code(tree, parent, name, path):
                return True
        return False


def _is_own_code(tree: Tree, parent: str, name: str, path: str) -> bool:
    """For a folder whose name is that of a build's or a tool's."""
    if name in ("vendor", "generated", "node_modules"):
        return False
    if name == ".github" or f"{parent}{name}/__init__.py" in tree or "/src/" in f"/{parent}":
        return True
    if name == "bin":  # It holds scripts, unless it is a virtual environment's, or what .NET builds.
        return f"{parent}pyvenv.cfg" not in tree and not re.search(r"/bin/(?:x64/|x86/)?(?:Debug|Release)/", f"/{path}")
    return name in _PLAIN_WORDS and _is_package(tree, parent, name, path)


def _is_package(tree: Tree, parent: str, name: str, path: str) -> bool:
    """Builds write beside a manifest, and write no Go. Elsewhere a folder such as internal/build is source."""
    if path.endswith((".go", "/go.mod")):
        return True
    if not parent or _SERVED.search(parent) or any(parent + manifest in tree for manifest in _MANIFESTS):
        return False
    is_member = any(f"{parent}{name}/{manifest}" in tree for manifest in _MANIFESTS)
    return name != "dist" and (is_member or _SOURCE_ROOT.search(parent) is not None)


def _has_generator_header(tree: Tree, path: str) -> bool:
    start = tree.read(path)[:16384].removeprefix(b"\xef\xbb\xbf")
    if b"generated" not in start:
        return False
    header = _HEADER[path.endswith(_HASH_COMMENTS)].match(start)
    return bool(header and _MARKER.search(header[0]))


def matcher(patterns: Sequence[str], prefix: str) -> Callable[[str], bool]:
    """Globs written from the folder `prefix`, which `../` leaves. A glob with no slash matches at any depth."""
    rooted = []
    for written in patterns:
        pattern = written.replace("\\", "/").removeprefix("!")
        floats = "*" in pattern and "/" not in pattern
        path = posixpath.normpath(
            re.sub(r"[*?[]", r"\\\g<0>", prefix) + ("**/" if floats else "") + pattern.lstrip("/")
        )
        rooted.append((written.startswith("!"), "/**" if path == "." else f"/{path}"))
    wanted, unwanted = (_matcher([glob for no, glob in rooted if no == negated], anywhere=False) for negated in (0, 1))
    return lambda path: wanted(path) and not unwanted(path)


def _matcher(patterns: Sequence[str], *, anywhere: bool) -> Callable[[str], bool]:
    """A pattern is a path from the analyzed folder, except that `name/**` may match at any depth."""
    if not patterns:
        return lambda _: False
    from pathspec import PathSpec

    lines = []
    for written in patterns:
        pattern = written.strip().replace("\\", "/").removeprefix("./")
        floats = ("*" in pattern and "/" not in pattern) or (anywhere and pattern.endswith("/**"))
        lines.append(pattern if pattern.startswith(("/", "**")) else f"**/{pattern}" if floats else f"/{pattern}")
    try:
        return PathSpec.from_lines("gitignore", lines, backend="simple").match_file
    except ValueError as error:
        raise invalid(f"analyzer.toml has a pattern that is not a glob: {error}", "Correct the pattern.") from None


def has_shebang(tree: Tree, path: str, interpreters: str) -> bool:
    """Whether a file has no suffix, and its `#!` line names a program that the regular expression matches."""
    is_bare = "." not in name_of(path) and tree.is_file(path)
    return is_bare and bool(re.match(rf"#!.*\b(?:{interpreters})\b".encode(), tree.read(path)))
