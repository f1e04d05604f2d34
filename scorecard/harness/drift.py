"""Unscored findings: where guides and rules no longer match the repository, and what they cost."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from scorecard.base.paths import join
from scorecard.formats.commands import calls, shell
from scorecard.formats.commands.tasks import PACKAGE_MANAGERS, task_files
from scorecard.harness import globs, rules
from scorecard.harness.artifacts import Artifact
from scorecard.harness.catalog import FINDINGS
from scorecard.harness.project import GradedRepo
from scorecard.harness.walk import SKIPPED

HEAVY_TOKENS = 8000

_SPAN = re.compile(r"(?<!`)`([^`]+)`(?!`)")
_LINK = re.compile(r"\]\((?:mdc:)?([^)\s#?:]+)(?:[#?][^)\s]*)?\)")
_PATH = re.compile(r"((?:\.{1,2}/)*[\w.][\w.-]*(?:/[\w.-]+)*/?)(?::[\d:-]+|::.*|#.*)?")
_FILE = re.compile(r"\w\.(?:mdx?|py|[cm]?[jt]sx?|go|rs|rb|php|java|kt|cs|sh|json|toml|ya?ml|sql|css|html|[ch](?:pp)?)$")
_MADE_UP = re.compile(
    r"(?:^|[/_.-])(?:foo|bar|baz|xxx?|xyz|my|your|some|new|example|name|path/to)(?:$|[/_.-])|\.\.\.|My[A-Z]|YYYY|NNN"
    r"|(?:^|/)[A-Z]+(?:_[A-Z]+)*/"
)
# The sentence speaks of what might be, what must not be, what once was, or what is somewhere else.
_NOT_A_CLAIM = re.compile(
    r"\b(?:e\.g|examples?|such as|instead of|rather than|creates?|created|generate[sd]?|avoid|removed|deleted|renamed"
    r"|formerly|legacy|optional(?:ly)?|would|written to|saved? (?:to|in|as)|outputs?|upstream|gitignored|no longer"
    r"|(?:never|not|don't) (?:use|run|add|put|exist)|there is no|if (?:it )?(?:exists|present)"
    r"|(?:that|other|their) repo\w*)\b|\b(?:like|not|no|new file) `|❌|https?://",
    re.I,
)
_SHELL_FENCES = ("", "sh", "bash", "shell", "zsh", "console")

Found = Iterator[tuple[str, str]]


def inspect(project: GradedRepo) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The findings, and the cost of the context that is always loaded."""
    texts = [*project.of_kind("guide"), *project.of_kind("rule"), *project.of_kind("legacy")]
    reader = _Reader(project)
    findings = [finding for artifact in texts for finding in reader.findings(artifact)]
    always_on = _always_on(texts)
    if always_on["tokens"] > HEAVY_TOKENS:
        message = f"About {always_on['tokens']:,} tokens are loaded on every turn ({always_on['tool']})"
        findings.append(_finding("context.heavy", always_on["files"][0]["path"], 1, message))
    return findings, always_on


def _finding(rule: str, path: str, line: int, message: str) -> dict[str, Any]:
    return {"rule": rule, "file": path, "line": line, "message": message, "remediation": FINDINGS[rule][1]}


def _is_always_loaded(artifact: Artifact) -> bool:
    if artifact.kind != "rule":
        return not artifact.base
    by_default = artifact.tool in ("cline", "continue") and not rules.globs(artifact)
    return not artifact.base and (by_default or rules.is_always_on(artifact))


def _always_on(texts: list[Artifact]) -> dict[str, Any]:
    """The cost for the tool that loads most. No tool loads another's files, and all but two load AGENTS.md."""
    loads: dict[str, dict[str, int]] = {}
    for artifact in filter(_is_always_loaded, texts):
        tool = artifact.tool or ("cursor" if artifact.kind == "legacy" else "AGENTS.md")
        for path in rules.with_imports(artifact):
            size = len(artifact.files.read_bytes(path) or b"")
            loads.setdefault(tool, {})[artifact.files.real(path)] = (size + 3) // 4
    for tool in loads.keys() - {"claude-code", "antigravity"}:
        loads[tool] |= loads.get("AGENTS.md", {})
    tool, files = max(sorted(loads.items()), key=lambda pair: sum(pair[1].values()), default=("", {}))
    listed = [{"path": path, "tokens": files[path]} for path in sorted(files, key=lambda path: (-files[path], path))]
    return {"tokens": sum(files.values()), "tool": tool, "files": listed}


class _Reader:
    def __init__(self, project: GradedRepo) -> None:
        self._project = project
        self._files = project.files

    def findings(self, artifact: Artifact) -> Iterator[dict[str, Any]]:
        patterns = rules.globs(artifact) if artifact.kind == "rule" else []
        if patterns and not globs.any_match(self._files, artifact.base, patterns):
            message = f"No file matches {', '.join(f'`{pattern}`' for pattern in patterns)}, so the rule never loads"
            yield _finding("rule.unmatched_globs", artifact.path, 1, message)
        seen = set()
        folders = [artifact.base, self._files.real(artifact.path).rpartition("/")[0], ""]
        for number, line, language in rules.prose(artifact.text or ""):
            for rule, message in self._line(line, language, folders):
                if message not in seen:
                    seen.add(message)
                    yield _finding(rule, artifact.path, number, message)

    def _line(self, line: str, language: str | None, folders: list[str]) -> Found:
        if len(line) > 2000:  # Data, not a sentence.
            return
        if language is not None:
            if language in _SHELL_FENCES:
                yield from self._command(line.strip().removeprefix("$ "), folders, loose=not language)
            return
        links = _LINK.findall(_SPAN.sub("", line)) if "](" in line and "Example:" not in line else []
        for path in [*links, *rules.imports(line)]:
            if not _MADE_UP.search(path) and _PATH.fullmatch(path := unquote(path).lstrip("/")):
                yield from self._path(path, folders) if "." in path or "/" in path else ()
        for sentence in re.split(r"(?<=[\w`)]\.)\s+(?=[A-Z])", line) if "`" in line else ():
            found = [problem for span in _SPAN.findall(sentence) for problem in self._span(span, folders)]
            yield from found if found and not _NOT_A_CLAIM.search(_SPAN.sub("``", sentence)) else ()

    def _span(self, span: str, folders: list[str]) -> Found:
        if " " in span:
            yield from self._command(span, folders)
        elif "/" in span.rstrip("/") and (match := _PATH.fullmatch(span)) and not _MADE_UP.search(span):
            # `owner/repo` and `text/plain` look like paths too. A real one starts at a folder, or ends in a file.
            path = match[1]
            first = path.removeprefix("./").partition("/")[0]
            if _FILE.search(path) and "." not in first.lstrip("."):
                yield from self._path(path, folders)
            elif any(join(folder, first) in self._files.folders for folder in folders):
                yield from self._path(path, folders) if not re.search(r"\.[A-Z]", path) else ()

    def _path(self, path: str, folders: list[str]) -> Found:
        places = [join(folder, path) for folder in folders]
        if any(place.startswith("..") for place in places[:2]) or any(map(self._files.on_disk, places)):
            return
        if SKIPPED & set(path.split("/")) or self._is_shorthand(path):
            return
        if not any(self._project.ignore.matches(place, folder=is_dir) for place in places for is_dir in (False, True)):
            yield "guide.missing_path", f"`{path}` does not exist"

    def _is_shorthand(self, path: str) -> bool:
        """Whether it is the end of a real path, or a real file without its extension."""
        tail = "/" + re.sub(r"^(?:\.{1,2}/)+", "", path).rstrip("/")
        name = tail.rpartition("/")[2]
        names = [name, *(name + ending for ending in (".ts", ".tsx", ".js", ".py", ".rs", ".rb", ".md", ".go"))]
        paths = [*self._files.named(names), *self._files.folders_named([name])]
        return any(f"/{end}".endswith(tail) for found in paths for end in (found, found.rpartition(".")[0]))

    def _command(self, script: str, folders: list[str], *, loose: bool = False) -> Found:
        """`loose` is for a fence with no language, where `make sure` is prose."""
        if not re.search(r"\b(?:make|just|npm|pnpm|yarn|bun|composer) |\./|\.(?:sh|py)\b", script):
            return
        for words in shell.commands(script):
            runner = words[0]
            if runner in ("make", "just", "composer", *PACKAGE_MANAGERS):
                if not (loose and len(words) > 2 and runner in ("make", "just")):
                    yield from self._tasks(runner, words[1:])
            elif (path := _script_path(words)) and not _MADE_UP.search(path):
                yield from self._path(path, folders)

    def _tasks(self, runner: str, words: list[str]) -> Found:
        # `pnpm vitest` may be a program, and `npm install` is built in: only `run` surely names a script.
        if runner not in ("make", "just") and words[:1] not in (["run"], ["run-script"]):
            return
        if any(word.startswith(("-f", "--file", "--justfile", "--if-present")) for word in words):
            return
        for name in calls.task_names(runner, words)[: None if runner == "make" else 1]:
            if re.fullmatch(r"\w[\w:-]*\w", name) and not _MADE_UP.search(name) and not self._has_task(runner, name):
                noun = {"make": "make target", "just": "just recipe"}.get(runner, "script")
                yield "guide.missing_task", f"There is no {noun} `{name}`"

    def _has_task(self, runner: str, name: str) -> bool:
        """In any folder: a guide often leaves out where a command is run."""
        for path in self._files.named(task_files(runner)):
            text = self._files.read(path) or ""
            table = self._project.tasks.table(runner, path.rpartition("/")[0]) or {}
            if name in table or (runner in ("make", "just") and _is_open_ended(text, table, name)):
                return True
            if runner in ("yarn", "bun", "pnpm") and f'{name}"' in text:  # These run a dependency's program too.
                return True
        return runner == "make" and self._is_generated_make

    @cached_property
    def _is_generated_make(self) -> bool:
        return bool(self._files.named(["CMakeLists.txt", "Makefile.am", "Makefile.in", "configure.ac"]))


def _is_open_ended(text: str, table: dict[str, str], name: str) -> bool:
    """Whether a pattern rule or a file that was not read may define the name."""
    if re.search(r"^(?:-?include +.*[$*]|import\??\s|mod\??\s|\$\((?:eval|foreach))", text, re.M):
        return True
    patterns = [target.partition("%") for target in table if "%" in target]
    return any(name.startswith(start) and name.endswith(end) for start, _, end in patterns)


def _script_path(words: list[str]) -> str | None:
    """The repository's script that a command runs."""
    interpreted = re.match(r"(?:(?:ba)?sh|python3?|node|uv run(?: python)?) [\w.]\S*/", " ".join(words))
    word = next((word for word in words[1:4] if "/" in word), "") if interpreted else words[0]
    is_script = _FILE.search(word) if interpreted else word.endswith((".sh", ".py"))
    return word if is_script and "/" in word and _PATH.fullmatch(word) else None
