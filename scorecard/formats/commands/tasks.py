"""The named tasks of a repository: make targets, just recipes, package scripts, tox environments, pre-commit hooks."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from scorecard.base.paths import join
from scorecard.base.shapes import obj
from scorecard.formats.commands import Read, python_tasks
from scorecard.formats.commands.table import Table, in_subshell, with_default
from scorecard.formats.documents import items, json_of, strings, yaml_of

PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
PRE_COMMIT_CONFIGS = (".pre-commit-config.yaml", ".pre-commit-config.yml")

_MAKE_VARIABLE = re.compile(r"^(?:export +)?(\w+)[ \t]*([:?+]*)=[ \t]*([^#\n]*)", re.M)
_MAKE_RULE = re.compile(
    r"^([^\s#:=][^#:=\n]*)::?(?![:=])([^\n#;]*);?(.*(?:\n(?:\t.*|#.*|ifn?(?:eq|def).*|else.*|endif|$))*)", re.M
)
_JUST_RECIPE = re.compile(r"^@?([\w-]+)( [^:\n]*)?:(?!=)([^\n#]*)(.*(?:\n(?:[ \t].*|$))*)", re.M)
_JUST_VALUE = re.compile(r"""([\w-]+)(?: *:?= *(?:"([^"]*)"|'([^']*)'))?""")
_RECIPE_LINE = re.compile(r"^[ \t]*([@+-]*)(.*)", re.M)


def _recipe(text: str) -> str:
    """Each line has a shell of its own, and one that starts with `-` may fail."""

    def line(match: re.Match[str]) -> str:
        script = f"{match[2]} || true" if "-" in match[1] else match[2]
        return in_subshell(script)

    return text if text.lstrip().startswith("#!") else _RECIPE_LINE.sub(line, text)


def _make(text: str) -> Table:
    text = text.replace("\\\n", " ")
    variables = {"MAKE": "make", "CURDIR": ".", "PWD": "."}
    for name, operator, value in _MAKE_VARIABLE.findall(text):
        variables[name] = f"{variables.get(name, '')} {value}".strip() if "+" in operator else value.strip()

    def expand(script: str) -> str:
        for _ in range(3):
            script = re.sub(r"\$[({](\w+)[)}]", lambda match: variables.get(match[1], match[0])[:1000], script[:50_000])
        return script

    table: Table = {}
    for targets, needs, recipe in _MAKE_RULE.findall(text):
        calls = f"make {needs}\n" if needs.strip() and "=" not in needs else ""
        for target in expand(targets).split():
            table[target] = table.get(target, "") + expand(calls + _recipe(recipe)).replace("$$", "$") + "\n"
    goal = re.search(r"^\.DEFAULT_GOAL\s*[:?]?=\s*(\S+)", text, re.M)
    return with_default(table, "make", goal[1] if goal else next((t for t in table if t[0] != "."), ""))


def _just(text: str) -> Table:
    text = text.replace("\\\n", " ")
    assigned = re.findall(r"""^(?:export +)?([\w-]+ *:= *["'].*)""", text, re.M)

    def recipe(parameters: str, needs: str, body: str) -> str:
        pairs = _JUST_VALUE.findall("\n".join([*assigned, parameters]))
        values = {name: double or single for name, double, single in pairs}
        body = re.sub(r"\{\{ *(.*?) *\}\}", lambda match: values.get(match[1], "$UNKNOWN"), _recipe(body))
        return (f"just {re.sub(r'[()&]', ' ', needs)}\n" if needs.strip() else "") + body

    table = {name: recipe(*parts) for name, *parts in _JUST_RECIPE.findall(text)}
    table |= {alias: f"just {name}" for alias, name in re.findall(r"^alias +([\w-]+) *:= *([\w-]+)", text, re.M)}
    return with_default(table, "just", next(iter(table), ""))


def _scripts(text: str) -> Table:
    scripts = obj(obj(json_of(text)).get("scripts"))
    own = {name: in_subshell("\n".join(strings(body))) for name, body in scripts.items()}
    return {name: "\n".join(own.get(when + name, "") for when in ("pre", "", "post")) for name in own}


def _composer(text: str) -> Table:
    return {
        name: re.sub(r"^@(?:(php|composer|putenv)\b)?", lambda match: match[1] or "composer ", body, flags=re.M)
        for name, body in _scripts(text).items()
    }


def _taskfile(text: str) -> Table:
    def lines(task: Any) -> Iterator[str]:
        spec = task if isinstance(task, dict) else {"cmds": task}
        yield from (f"task {name}" for name in strings(spec.get("deps")))
        yield from (f"cd {folder}" for folder in strings(spec.get("dir")))
        for step in items(spec.get("cmds")) + items(spec.get("cmd")):
            yield from strings(step.get("cmd") if isinstance(step, dict) else step)
            yield from (f"task {name}" for name in strings(obj(step).get("task")))

    table = {name: "\n".join(lines(task)) for name, task in obj(obj(yaml_of(text)).get("tasks")).items()}
    return with_default(table, "task", "default" if "default" in table else "")


def pre_commit_hooks(text: str | None) -> list[dict[str, Any]]:
    """Each hook's settings, with its `repo`."""
    return [
        hook | {"repo": repo.get("repo")}
        for repo in map(obj, items(obj(yaml_of(text)).get("repos")))
        for hook in map(obj, items(repo.get("hooks")))
        if isinstance(hook.get("id"), str)
    ]


def _pre_commit(text: str) -> Table:
    table: Table = {}
    for hook in pre_commit_hooks(text):
        command = " ".join([*(strings(hook.get("entry")) or [hook["id"]]), *strings(hook.get("args"))])
        table[hook["id"]] = f"{table.get(hook['id'], '')}{command}\n"
        stages = strings(hook.get("stages"))
        if not stages or {"commit", "pre-commit"} & set(stages):
            table[""] = table.get("", "") + f"pre-commit run {hook['id']}\n"
    return {"": ""} | table


_SOURCES: dict[str, dict[str, Callable[[str], Table]]] = {
    "make": dict.fromkeys(("GNUmakefile", "makefile", "Makefile"), _make),
    "just": dict.fromkeys(("justfile", "Justfile", ".justfile"), _just),
    "task": dict.fromkeys(("Taskfile.yml", "Taskfile.yaml"), _taskfile),
    "composer": {"composer.json": _composer},
    "tox": {
        "tox.ini": python_tasks.tox_ini,
        "setup.cfg": python_tasks.tox_ini,
        "tox.toml": python_tasks.tox_toml,
        "pyproject.toml": python_tasks.tox_toml,
    },
    "nox": {"noxfile.py": python_tasks.nox},
    **{name: dict.fromkeys(PRE_COMMIT_CONFIGS, _pre_commit) for name in ("pre-commit", "prek")},
    **{name: {"package.json": _scripts} for name in (*PACKAGE_MANAGERS, "run-s", "run-p", "npm-run-all")},
}
RUNNERS = frozenset(_SOURCES)


_SOURCES |= {
    "hatch": dict.fromkeys(("hatch.toml", "pyproject.toml"), python_tasks.hatch),
    "pdm": {"pyproject.toml": python_tasks.pdm},
    "poe": {"pyproject.toml": python_tasks.poe},
    "pixi": dict.fromkeys(("pixi.toml", "pyproject.toml"), python_tasks.pixi),
}
"""`RUNNERS` run only tasks. These others also run any program."""


def task_files(runner: str) -> list[str]:
    return list(_SOURCES[runner])


class Tasks:
    def __init__(self, read: Read) -> None:
        self._read = read
        self._files: dict[tuple[str, str], tuple[str, Table | None]] = {}

    def table(self, runner: str, folder: str) -> Table | None:
        """The tasks that `runner` knows in `folder`; None when it has no file there."""
        return self.file(runner, folder)[1]

    def file(self, runner: str, folder: str) -> tuple[str, Table | None]:
        """The path that the table was read from, and the table."""
        if (runner, folder) not in self._files:
            self._files[runner, folder] = self._load(runner, folder)
        return self._files[runner, folder]

    def _load(self, runner: str, folder: str) -> tuple[str, Table | None]:
        path, found = "", None
        for name, parse in _SOURCES[runner].items():
            if not found and (text := self._read(join(folder, name))) is not None:
                path, found = join(folder, name), parse(self._with_includes(text, folder) if runner == "make" else text)
        return path, found

    def _with_includes(self, text: str, folder: str) -> str:
        paths = " ".join(re.findall(r"^-?include +(.+)", text, re.M)).split()
        return "\n".join([text, *(self._read(join(folder, p)) or "" for p in paths)])
