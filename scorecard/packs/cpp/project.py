"""What a C or C++ project is made of, and what builds it."""

import re
from collections.abc import Iterable, Iterator

from scorecard.base.paths import above, folder_of, join, name_of, subfolder
from scorecard.git.layout import Layout
from scorecard.job import Job, learned
from scorecard.job.building import reach
from scorecard.job.pack import Tool
from scorecard.job.scope import is_sample
from scorecard.packs.cpp import HEADERS, MAKEFILES, UNITS

CMAKE = Tool("cmake", "Install CMake 3.21 or later: `apt install cmake` or `brew install cmake`.")
MAKE = Tool("make", "Install Make: `apt install make` or `xcode-select --install`.")
COMPILER = Tool("cc", "Install a compiler: `apt install gcc g++` or `xcode-select --install`.")
GCOV = Tool("gcov", "Install the compiler's gcov: `apt install gcc`, or `apt install llvm` for Clang.")
TIDY = Tool("clang-tidy", "Install clang-tidy: `apt install clang-tidy` or `brew install llvm`.", required=False)
AUTOTOOLS = Tool("autoreconf", "Install Autotools: `apt install autoconf automake libtool`.")

_OTHER_LANGUAGES = {
    "pyproject.toml": ".py",
    "setup.py": ".py",
    "package.json": (".js", ".ts"),
    "Cargo.toml": ".rs",
    "go.mod": ".go",
    "pom.xml": ".java",
    "build.gradle": ".java",
    "composer.json": ".php",
}
_COMPILES = re.compile(
    r"AC_PROG_C|\b(?:CC|CXX|CFLAGS|CXXFLAGS|cc|gcc|clang)\b|[gc]\+\+|\.(?:o|c|cc|cpp)\b|^include ", re.M
)
_ANY_FOLDER = re.compile(r"add_subdirectory\s*\([^)]*\$|GLOB_RECURSE|\$\((?:wildcard|shell)\b", re.I)
_INCLUDE = re.compile(rb"""^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)""", re.M)


def uses_cmake(job: Job) -> bool:
    return f"{job.prefix}CMakeLists.txt" in job.tree


def makefile(job: Job, folder: str) -> str | None:
    return next((folder + name for name in MAKEFILES if folder + name in job.tree), None)


def is_build_file(path: str) -> bool:
    return name_of(path) in ("CMakeLists.txt", *MAKEFILES) or path.endswith((".cmake", ".mk", ".am", ".ac"))


def build_text(job: Job, without: tuple[str, ...] = ()) -> str:
    """The project's build files, but for those in some folders."""
    own = (path for path in job.tree if path.startswith(job.prefix) and not path.startswith(without))
    return "\n".join(map(Layout(job.tree).text, filter(is_build_file, own)))


def claims(job: Job) -> bool:
    """Not a Makefile of chores, nor the native part of a project in another language."""
    layout = Layout(job.tree)
    if uses_cmake(job):
        builds = re.search(
            r"^\s*(?:project|add_executable)\s*\(", layout.text(f"{job.prefix}CMakeLists.txt"), re.I | re.M
        )
    else:
        scripts = (makefile(job, job.prefix), f"{job.prefix}configure.ac", f"{job.prefix}configure")
        builds = _COMPILES.search("\n".join(layout.text(path or "") for path in scripts))
    if not builds or re.search("scikit.build|cmake-js", layout.text(f"{job.prefix}pyproject.toml")):
        return False
    own = [path for path in job.tree if path.startswith(job.prefix)]
    native = sum(path.endswith((*UNITS, *HEADERS)) for path in own)
    rivals = (suffix for name, suffix in _OTHER_LANGUAGES.items() if job.prefix + name in job.tree)
    return all(native > sum(path.endswith(suffix) for path in own) for suffix in rivals)  # type: ignore[arg-type]


def includes(job: Job, folder: str) -> bool:
    """A build's subfolders have build files of their own, which seldom work alone.

    The exception is a whole CMake project that the build has no way to name.
    """
    inner = folder.removeprefix(job.prefix)
    is_whole = re.search(r"^\s*cmake_minimum_required", Layout(job.tree).text(f"{folder}CMakeLists.txt"), re.I | re.M)
    if not is_whole or is_third_party(inner) or is_sample(inner) or re.search(r"(?:^|/)(?:tests?|spec)/", inner):
        return True
    text = build_text(job, without=(folder,))
    return bool(_ANY_FOLDER.search(text)) or name_of(inner.rstrip("/")) in text


def inputs(job: Job) -> Iterator[str]:
    layout = Layout(job.tree)
    for path in (path for path in job.tree if job.prefix and path.startswith(job.prefix)):
        if is_build_file(path):
            written = re.findall(r"(?:(?<=-[IL])|(?<![\w.])(?<!\./))(\.\.(?:/[\w.+-]+)*)", layout.text(path))
        elif path.endswith((*UNITS, *HEADERS)):
            written = [name for name in _included_by(job, path) if name.startswith("../")]
        else:
            continue
        for relative in written:
            named = join(folder_of(path), relative)
            yield named if named in job.tree else subfolder(folder_of(path), relative)
    yield from (f"{folder}.clang-tidy" for folder in above(job.prefix))
    yield from _named_by_build(job)


def _named_by_build(job: Job) -> Iterator[str]:
    """A generator or a test script is the build's too, though another language's project holds it."""
    own = [path for path in (*job.tree, *(job.changed or ())) if path.startswith(job.prefix)]
    text = build_text(job)
    words = set(re.findall(r"[\w+][\w.+-]*", text))
    kinds = tuple(re.findall(r"[*%](\.\w+)", text))
    for path in own:
        named = is_build_file(path) or name_of(path) in words or path.endswith(kinds)
        if named and not path.endswith((*UNITS, *HEADERS)):
            yield path


def tidy_is_configured(job: Job) -> bool:
    return _has_tidy_settings(job) or f"{job.prefix}compile_commands.json" in job.tree


def _has_tidy_settings(job: Job) -> bool:
    nested = (path for path in job.tree if path.startswith(job.prefix) and name_of(path) == ".clang-tidy")
    inherited = (f"{folder}.clang-tidy" in job.tree for folder in above(f"{job.prefix}-"))
    ours = (not job.scope.is_vendored(job.tree, path) and not is_third_party(path) for path in nested)
    return any(inherited) or any(ours)


def is_third_party(path: str) -> bool:
    return bool(re.search(r"(?:^|/)(?:third[_-]?party|3rd[_-]?party|vendor|deps|extern(?:al)?)/", path, re.I))


def tools(job: Job) -> list[Tool]:
    tidy = TIDY._replace(required=uses_tidy(job) and not learned.hook_for(job, TIDY.name))
    return [CMAKE if uses_cmake(job) else MAKE, COMPILER, GCOV, tidy]


def uses_tidy(job: Job) -> bool:
    """A committed compile_commands.json is enough to run it, but does not say that the project does."""
    return _has_tidy_settings(job) or bool(learned.checks(job, TIDY.name))


def including(job: Job, paths: Iterable[str]) -> set[str]:
    """The files that include any of these, at any remove. An include goes to every file of its name."""
    users: dict[str, set[str]] = {}
    sources = [path for path in job.tree if path.endswith((*UNITS, *HEADERS)) and path.startswith(job.prefix)]
    for path in sources:
        for name in _included_by(job, path):
            users.setdefault(name_of(name), set()).add(path)
    direct = {user for path in paths for user in users.get(name_of(path), ())}
    return reach(direct, {path: users.get(name_of(path), ()) for path in sources})


def _included_by(job: Job, path: str) -> list[str]:
    return [name.decode("utf-8", "replace") for name in _INCLUDE.findall(job.tree.get(path) or b"")]
