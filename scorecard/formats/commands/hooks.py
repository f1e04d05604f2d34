"""What the git hooks of a repository run: pre-commit and prek, husky, lefthook, lint-staged and plain scripts."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from scorecard.base.shapes import obj, string
from scorecard.formats.commands import Invocation, Origin, Read
from scorecard.formats.commands.tasks import PRE_COMMIT_CONFIGS
from scorecard.formats.documents import items, json_of, strings, toml_of, yaml_of

Hook = tuple[str, Invocation]
"""A shell script, and what holds for each command in it."""

_ORIGINS: dict[str, Origin] = {"pre-commit": "hook", "commit": "hook", "pre-push": "ci", "push": "ci"}
# What the published hooks run, where that is not their id.
_ENTRIES = {
    "ruff": "ruff check",
    "ruff-check": "ruff check",
    "ruff-format": "ruff format",
    "black-jupyter": "black",
    "ty": "ty check",
    "ty-check": "ty check",
    "pyrefly-check": "pyrefly check",
    "golangci-lint": "golangci-lint run",
    "golangci-lint-full": "golangci-lint run",
    "golangci-lint-fmt": "golangci-lint fmt",
    "go-vet": "go vet",
    "go-fmt": "gofmt -l",
    "go-fumpt": "gofumpt -l",
    "biome-check": "biome check",
    "biome-ci": "biome ci",
    "biome-lint": "biome lint",
    "biome-format": "biome format",
    "fmt": "cargo fmt",
    "clippy": "cargo clippy",
}
_DEFAULT_ARGUMENTS = {"mypy": ["--ignore-missing-imports", "--scripts-are-modules"]}
_SUFFIXES = {
    **{tag: tag for tag in "pyi jsx tsx json css scss less html vue svelte toml go java php graphql mdx".split()},
    "python": "py",
    "jupyter": "ipynb",
    "javascript": "[cm]?js",
    "ts": "[cm]?ts",
    "yaml": "ya?ml",
    "markdown": "md|markdown",
    "rust": "rs",
    "shell": "sh|bash|bats|zsh",
    "c": "[ch]",
    "c++": "cc|cpp|cxx|h|hh|hpp|hxx",
    "c#": "cs",
}
_LINT_STAGED = (".lintstagedrc", ".lintstagedrc.json", ".lintstagedrc.yaml", ".lintstagedrc.yml")
_LEFTHOOK = ("lefthook.yml", ".lefthook.yml", "lefthook.yaml", ".lefthook.yaml", "lefthook.toml", ".lefthook.toml")


def found_in(read: Read, folder: str) -> Iterator[Hook]:
    def files(*names: str) -> Iterator[tuple[str, Invocation]]:
        texts = ((folder + name, read(folder + name)) for name in names)
        return ((text, Invocation(folder=folder, origin="hook", source=path)) for path, text in texts if text)

    for text, start in files(*PRE_COMMIT_CONFIGS, "prek.toml"):
        yield from _pre_commit(text, start)
    for text, start in files(*_LEFTHOOK):
        document = _document(text, start)
        for stage in ("pre-commit", "pre-push"):
            yield from _lefthook(obj(document, stage), start._replace(origin=_ORIGINS[stage]))
    for text, start in files(*_LINT_STAGED):
        yield from _lint_staged(_document(text, start), start)
    for text, start in files("package.json"):
        manifest = json_of(text)
        yield from _lint_staged(obj(manifest, "lint-staged") | obj(manifest, "nano-staged"), start)
        scripts = obj(manifest, "simple-git-hooks") | obj(manifest, "husky", "hooks")
        yield from (
            (script, start._replace(hook=(start.source, script))) for script in strings(scripts.get("pre-commit"))
        )
    for stage in ("pre-commit", "pre-push"):
        for text, start in files(f".husky/{stage}", f".githooks/{stage}"):
            yield text, start._replace(origin=_ORIGINS[stage], hook=(start.source, stage))


def _document(text: str, start: Invocation) -> dict[str, Any]:
    return obj(toml_of(text) if start.source.endswith(".toml") else yaml_of(text))


def _pre_commit(text: str, start: Invocation) -> Iterator[Hook]:
    config = _document(text, start)
    for repository in map(obj, items(config.get("repos"))):
        for hook in map(obj, items(repository.get("hooks"))):
            stages = strings(hook.get("stages", config.get("default_stages"))) or ["pre-commit"]
            origin: Origin = next((_ORIGINS[stage] for stage in _ORIGINS if stage in stages), "task")
            own = start._replace(
                origin=origin,
                tasks=(string(hook.get("id")),),
                hook=(start.source, string(hook.get("id"))),
                takes_files=hook.get("pass_filenames") not in ("false", False),
                files=_patterns(start.folder, config.get("files"), hook.get("files")) + _of_types(hook),
                exclude=_patterns(start.folder, config.get("exclude"), hook.get("exclude"))
                + _of_tags(strings(hook.get("exclude_types"))),
            )
            yield _pre_commit_hook(text, repository, hook, own)


def _pre_commit_hook(text: str, repository: dict[str, Any], hook: dict[str, Any], start: Invocation) -> Hook:
    name, address, revision = string(hook.get("id")), string(repository.get("repo")), string(repository.get("rev"))
    entry = string(hook.get("entry")) or _ENTRIES.get(name, name)
    arguments = strings(hook.get("args", _DEFAULT_ARGUMENTS.get(name) if revision else None))
    packages = strings(hook.get("additional_dependencies"))
    if revision or packages:
        start = start._replace(hook_repository=(address, revision, *packages))
    if revision and entry.partition(" ")[0] in address.lower():  # Only then is the revision the tool's version.
        frozen = re.search(rf"{re.escape(revision)}\W*# frozen: (\S+)", text)
        start = start._replace(version=frozen[1] if frozen else revision)
    return f"{shlex.join(['pip', 'install', *packages])}\n{entry} {shlex.join(arguments)}", start


def _patterns(folder: str, *written: Any) -> tuple[str, ...]:
    """Regular expressions from the repository's root. prek also takes globs, and a config in any folder."""
    found = []
    for each in written:
        if globs := strings(obj(each).get("glob")):
            found.append(_glob_pattern(folder, globs))
        elif string(each) and _is_pattern(each):
            found.append(each.replace("^", f"^{re.escape(folder)}", 1) if "[^" not in each else each)
    return tuple(found)


def _of_tags(tags: list[str]) -> tuple[str, ...]:
    """A pattern for each of pre-commit's file types that is known here."""
    return tuple(rf"\.(?:{_SUFFIXES[tag]})$" for tag in tags if tag in _SUFFIXES)


def _of_types(hook: dict[str, Any]) -> tuple[str, ...]:
    """A file has all of `types`, and one of `types_or`. One with no suffix may have a type by its first line."""
    options = strings(hook.get("types_or"))
    either = ["|".join(_of_tags(options))] if options and _SUFFIXES.keys() >= set(options) else []
    return tuple(rf"{each}|(?:^|/)[^./]+$" for each in (*_of_tags(strings(hook.get("types"))), *either))


def _is_pattern(text: str) -> bool:
    try:
        re.compile(text)
    except (re.error, RecursionError, OverflowError):
        return False
    return True


def _glob_pattern(folder: str, globs: list[str]) -> str:
    """A glob with no slash matches a name at any depth. One that cannot be translated matches every path."""
    words = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", ",": "|", "}": ")"}

    def pattern(glob: str) -> str:
        parts = re.split(r"(\*\*/|\*\*|[*?{,}])", glob.removeprefix("./") if "/" in glob else f"**/{glob}")
        return "".join(words.get(part) or re.escape(part) for part in parts)

    text = f"^{re.escape(folder)}(?:{'|'.join(map(pattern, globs))})$"
    return text if _is_pattern(text) and not re.search(r"[!([]", "".join(globs)) else ""


def _lint_staged(config: dict[str, Any], start: Invocation) -> Iterator[Hook]:
    for glob, commands in config.items():
        own = start._replace(takes_files=True, files=(_glob_pattern(start.folder, [glob]),))
        yield from ((command, own._replace(hook=(start.source, f"{glob}: {command}"))) for command in strings(commands))


def _lefthook(stage: dict[str, Any], start: Invocation) -> Iterator[Hook]:
    for job in map(obj, [*obj(stage, "commands").values(), *items(stage.get("jobs"))]):
        script, lists = re.subn(r"""["']?\{(?:\w+_)?files\}["']?""", "", string(job.get("run")))
        globs = [glob.replace("/*.", "/**/*.") for glob in strings(job.get("glob"))]  # Its `*` crosses folders.
        excluded = strings(job["exclude"]) if isinstance(job.get("exclude"), list) else []
        own = start._replace(
            hook=(start.source, string(job.get("run"))),
            takes_files=bool(lists),
            files=(_glob_pattern(start.folder, globs),) if globs else start.files,
            exclude=tuple(filter(None, [_glob_pattern(start.folder, excluded)])) if excluded else start.exclude,
        )
        if job.get("skip") not in ("true", True):
            yield f"cd {shlex.quote(string(job.get('root')) or '.')}\n{script}", own
            yield from _lefthook(obj(job, "group"), own)
