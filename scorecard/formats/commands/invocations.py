"""Following hooks, pipelines and tasks down to the programs that they start. Nothing is run."""

import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import takewhile

from scorecard.base.paths import folder_of, join, subfolder
from scorecard.formats.commands import Invocation, Read, calls, hooks, pipelines, shell
from scorecard.formats.commands.tasks import PACKAGE_MANAGERS, Tasks

_MAX_DEPTH = 12
_MAX_SCRIPTS = 300  # Followed from one hook, step or task.

_TASK_RUNNERS = ("make", "just", "task", "tox", "nox", "poe", "composer")
_RUNS_SEVERAL = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_SCRIPT_FILES = tuple(
    f"{folder}/{name}{suffix}"
    for folder in ("scripts", "script")
    for name in ("check", "lint", "test", "typecheck")
    for suffix in ("", ".sh")
)
# Programs that only start the command that follows them.
_WRAPPER = re.compile(
    r"(?:(?:uv(?: tool)?|poetry|pipenv|pipx|rye|conda|mamba|micromamba|coverage3?|go) run|go tool"
    r"|(?:npm|pnpm|yarn|bun|bundle|composer) (?:exec|dlx|x)|uvx|npx|pnpx|bunx|cross-env|xvfb-run|xargs|shell|nice"
    r"|(?:python|pypy)[\d.]*|py|php)(?= )"
)
_WRAPPER_VALUE = re.compile(
    r"--(?:with(?:-\w+)?|from|spec|(?:only-|no-)?group|extra|python|package|project|directory|env-file|resolution"
    r"|index\S*|source|rcfile|include|omit|context|name|environment|modfile)|-[WXnwCeIP]|-modfile"
)
_INSTALLS = re.compile(r"(?:^| )(?:pip3?|pipx|tool|go|npm|pnpm|yarn|cargo) (?:install|add|i) ")
_PINNED = re.compile(r"(?:\S*/)?([A-Za-z][\w.-]*)(?:\[[^]]*\])?(?:===?|@)(v?\d[\w.]*)")
# Of a pipeline's variables, only these reach a tool. Others name services and credentials that only CI has.
_SHAPE_CHECKS = ("MYPYPATH", "RUSTFLAGS", "PYTHONWARNINGS", "DJANGO_SETTINGS_MODULE", "DJANGO_CONFIGURATION")
_SUBSTITUTION = re.compile(r"\$\(([^()]+)\)")


def found_in(read: Read, folder: str, pipeline_paths: Iterable[str] = ()) -> list[Invocation]:
    """What the pipelines start, and then the hooks, the tasks and the usual scripts of one folder."""
    tasks = Tasks(read)
    starts = [*_pipeline_steps(read, pipeline_paths), *hooks.found_in(read, folder), *_tasks(read, tasks, folder)]
    found = (each for script, start in starts for each in _Walk(read, tasks).script(script, start, {}))
    return list(dict.fromkeys(found))


def _pipeline_steps(read: Read, paths: Iterable[str]) -> Iterator[tuple[str, Invocation]]:
    for pipeline in filter(None, map(pipelines.at, paths)):
        for step in pipelines.steps(read, pipeline):
            variables = dict(step.variables)
            known = "".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items() if "$" not in value)
            start = Invocation(folder=subfolder("", step.folder), origin="ci", source=pipeline.path)
            start = _with_env(start, {name: variables[name] for name in _SHAPE_CHECKS if name in variables})
            version = "".join(shell.expanded([step.version], variables))
            if step.script:
                yield known + step.script, start._replace(may_fail=step.may_fail, version=version)


def _tasks(read: Read, tasks: Tasks, folder: str) -> Iterator[tuple[str, Invocation]]:
    start = Invocation(folder=folder)
    for runner in (*_TASK_RUNNERS, "npm", "hatch", "pdm", "pixi"):
        path, table = tasks.file(runner, folder)
        named = ((name, body) for name, body in (table or {}).items() if not name.startswith("."))
        yield from ((body, start._replace(source=path, tasks=(name,))) for name, body in named)
    yield from ((f"./{name}", start) for name in _SCRIPT_FILES if read(folder + name))


class _Walk:
    def __init__(self, read: Read, tasks: Tasks) -> None:
        self._read = read
        self._tasks = tasks
        self._seen: set[tuple[str, str]] = set()

    def script(self, text: str, start: Invocation, variables: dict[str, str]) -> Iterator[Invocation]:
        """`start` holds what is true of every command in the script."""
        if (text, start.folder) in self._seen or len(self._seen) > _MAX_SCRIPTS or len(start.tasks) > _MAX_DEPTH:
            return
        self._seen.add((text, start.folder))
        outer: list[Invocation] = []
        loops: dict[str, list[str]] = {}
        piped: list[str] = []
        for statement in shell.statements(text):
            for inner in _SUBSTITUTION.findall(" ".join(statement.words)):
                yield from self.script(inner, start, dict(variables)) if " " in inner else ()
            env, words = shell.assignments(shell.expanded(statement.words, variables))
            if words[:1] in (["cd"], ["pushd"], ["export"], ["local"], ["readonly"], []):
                start = _after(words, env, start, variables)
            elif words[:1] == ["for"] and words[2:3] == ["in"]:
                loops = {words[1]: words[3:23]}
            else:
                here = _with_env(start, env)._replace(may_fail=start.may_fail or statement.may_fail)
                for each in _in_loops(words, loops):
                    yield from self._command(each, _given_files(here, piped) if words[0] == "xargs" else here)
            piped = (piped or words) if statement.end == "|" else []
            if statement.end == "(":
                outer.append(start)
            elif statement.end == ")" and outer:
                start = outer.pop()

    def _command(self, words: list[str], start: Invocation) -> Iterator[Invocation]:
        words, start = _unwrapped(words, start)
        if not words:
            return
        name, rest = shell.program(words[0]), words[1:]
        if _INSTALLS.search(" ".join([name, *rest[:3], ""])):
            pins = filter(None, map(_PINNED.fullmatch, rest))
            yield from (
                Invocation(pin[1], (), start.folder, "install", start.source, (), pin[2].lstrip("v")) for pin in pins
            )
        elif (followed := self._followed(name, words, start)) is not None:
            yield from followed
        elif name not in shell.NON_RUNNERS:
            pin = _PINNED.fullmatch(words[0])
            version = re.fullmatch(r"v?(\d+(?:\.\w+)+)", pin[2] if pin else start.version)
            yield start._replace(program=name, args=tuple(rest), version=version[1] if version else "")

    def _followed(self, name: str, words: list[str], start: Invocation) -> Iterable[Invocation] | None:
        """What a task runner, a shell or a script of the repository starts. None for any other program."""
        rest = words[1:]
        if name in _TASK_RUNNERS and not calls.looks_elsewhere(rest):
            return self._run(name, calls.task_names(name, rest), start._replace(folder=_moved(rest, start)))
        if name in (*PACKAGE_MANAGERS, "hatch", "pdm", "pixi") or words[:2] == ["node", "--run"]:
            return self._script_or_program("npm" if name == "node" else name, rest, start)
        if name in (*_RUNS_SEVERAL, "concurrently"):
            return [each for word in rest if word[:1] != "-" for each in self._one_of_several(name, word, start)]
        if name in shell.SHELLS and (given := [at for at, word in enumerate(rest) if word[:1] != "-"]):
            inline = any(re.fullmatch(r"-\w*c", word) for word in rest[: given[0]])
            return self.script(rest[given[0]], start, {"@": ""}) if inline else self._file(rest[given[0] :], start)
        return self._file(words, start) if "/" in words[0] else None

    def _run(self, runner: str, names: Iterable[str], start: Invocation, extra: str = "") -> Iterator[Invocation]:
        path, table = self._tasks.file(runner, start.folder)
        start = start._replace(takes_files=start.takes_files and runner not in _TASK_RUNNERS)
        for name in names:
            for body in calls.task_bodies(runner, table or {}, name):
                script = f"{body.rstrip()} {extra}" if extra else body
                yield from self.script(script, start._replace(source=path, tasks=(*start.tasks, name)), {})

    def _script_or_program(self, runner: str, words: list[str], start: Invocation) -> Iterable[Invocation] | None:
        """`pnpm lint` runs the script of that name if there is one, and else the program."""
        flags, rest = _split_flags([word for word in words if not word.startswith("+")])
        is_run = rest[:1] in (["run"], ["run-script"])
        more, rest = _split_flags(rest[1:]) if is_run else ([], rest)
        is_node = runner in PACKAGE_MANAGERS
        if not rest or (is_node and calls.looks_elsewhere([*flags, *more, rest[0]])):
            return None
        own, extra = _own_flags(runner, rest[1:])
        if is_node and calls.looks_elsewhere(own):
            return None
        start = start._replace(folder=_moved([*flags, *more, *own], start))
        table = self._tasks.table(runner, start.folder) or {}
        name = rest[0].removeprefix("default:")
        if names := _fitting(table, name) if name.startswith("/") else table.keys() & {name}:
            return self._run(runner, names, start, shlex.join(extra))
        if runner == "npm" or not (is_run or is_node):
            return None
        return self._command([name.rpartition(":")[2] if runner == "hatch" else name, *rest[1:]], start)

    def _one_of_several(self, runner: str, word: str, start: Invocation) -> Iterable[Invocation]:
        name = re.sub(r"^(?:npm|pnpm|yarn|bun):", "", word)
        if runner == "concurrently" and name == word:
            return self.script(word, start, {}) if " " in word else ()
        return self._run("npm", _fitting(self._tasks.table("npm", start.folder) or {}, name.partition(" ")[0]), start)

    def _file(self, words: list[str], start: Invocation) -> Iterable[Invocation] | None:
        path = join(start.folder, words[0])
        name = path.rpartition("/")[2]
        text = self._read(path) if name.endswith((".sh", ".bash")) or "." not in name else None
        if text is None or name in ("gradlew", "mvnw") or not ("." in name or re.match(r"#!.*sh\b", text)):
            return None
        start = start._replace(takes_files=start.takes_files and re.search(r"\$\{?[@*]", text) is not None)
        given = dict.fromkeys("@*", shlex.join(words[1:]))
        return self.script(text, start._replace(source=path, tasks=(*start.tasks, name.partition(".")[0])), given)


def _after(words: list[str], env: dict[str, str], start: Invocation, variables: dict[str, str]) -> Invocation:
    """What holds after a statement that only changes the shell's folder or its variables."""
    if words[:1] in (["cd"], ["pushd"]):
        return start._replace(folder=_entered(start, words[-1] if words[1:] else "."))
    env |= shell.assignments(words[1:])[0]
    variables |= env
    return _with_env(start, env) if words[:1] == ["export"] else start


def _in_loops(words: list[str], loops: dict[str, list[str]]) -> list[list[str]]:
    """The command once for each value of the loop's variable, if it uses that."""
    for name, values in loops.items():
        used = re.compile(rf"\$(?:{re.escape(name)}\b|\{{{re.escape(name)}\}})")
        if any(map(used.search, words)):
            return [[value.join(used.split(word)) for word in words] for value in values]
    return [words]


def _given_files(start: Invocation, lister: list[str]) -> Invocation:
    """xargs names files as a hook does: those in the places that `find` or `git ls-files` is given."""
    named: Iterable[str] = takewhile(lambda word: word[:1] != "-", lister[1:]) if lister[:1] == ["find"] else []
    if lister[:2] == ["git", "ls-files"]:
        named = (word for word in lister[2:] if word[:1] not in "-:")
    places = (join(start.folder, re.split(r"[*$]", word)[0]) for word in named)
    return start._replace(takes_files=True, files=(f"^(?:{'|'.join(map(re.escape, places))})",))


def _unwrapped(words: list[str], start: Invocation) -> tuple[list[str], Invocation]:
    """The command inside `uv run`, `python -m` and their like, which may also choose its folder and its version."""
    while words and (wrapper := _WRAPPER.match(" ".join([shell.program(words[0]), *words[1:3]]))):
        flags, rest = _split_flags(words[len(wrapper[0].split()) :])
        env, words = shell.assignments(rest)
        start = _with_env(start, env)._replace(folder=_moved(flags, start))
        if wrapper[0].startswith("coverage"):
            start = start._replace(coverage_run=tuple(flags))
        for pin in filter(None, map(_PINNED.fullmatch, flags)):
            start = start._replace(version=pin[2]) if words[:1] == [pin[1]] else start
    return words, start


def _split_flags(words: list[str]) -> tuple[list[str], list[str]]:
    """A wrapper's own flags with their values, and what follows them."""
    at = 0
    while at < len(words) and words[at].startswith("-"):
        takes_value = _WRAPPER_VALUE.fullmatch(words[at]) or words[at] in calls.FOLDER_FLAGS
        is_version = words[at] == "-p" and re.match(r"[\d$]|.*@|python", "".join(words[at + 1 : at + 2]))
        is_next_a_flag = "".join(words[at + 1 : at + 2]).startswith("-")
        at += 2 if (takes_value or is_version) and not is_next_a_flag else 1
    return words[:at], words[at:]


def _own_flags(runner: str, words: list[str]) -> tuple[list[str], list[str]]:
    """Of the words after a script's name: those that the runner keeps, and those that the script gets."""
    if "--" in words:
        return words[: words.index("--")], words[words.index("--") + 1 :]
    return (words, []) if runner == "npm" else ([], words)


def _fitting(table: dict[str, str], pattern: str) -> list[str]:
    """The scripts that npm-run-all's `lint:*` or pnpm's `/^lint:/` stands for."""
    if prefix := re.fullmatch(r"/\^([\w:-]+)(?:\.[*+]\$?)?/", pattern):
        return [name for name in table if name.startswith(prefix[1])]
    parts = re.split(r"(\*\*?)", pattern, maxsplit=2)
    expression = "".join({"**": ".*", "*": "[^:]*"}.get(part, re.escape(part)) for part in parts)
    return [name for name in table if re.fullmatch(expression, name)]


def _moved(flags: list[str], start: Invocation) -> str:
    return subfolder("", calls.start_folder(flags, start.folder))


def _entered(start: Invocation, path: str) -> str:
    """Where `cd` leads. A script's own folder is known, and any other computed one is taken for the root."""
    if "$" not in path:
        return subfolder(start.folder, path)
    rest = re.sub(r".*\$(?:\{.*\}|\(.*\)|\w+)\W*?(?:/|$)", "", path)
    return subfolder(folder_of(start.source) if "dirname" in path else "", rest)


def _with_env(start: Invocation, env: dict[str, str]) -> Invocation:
    known = tuple((name, value) for name, value in env.items() if "$" not in value and name not in ("PATH", "HOME"))
    return start._replace(env=start.env + known) if known else start
