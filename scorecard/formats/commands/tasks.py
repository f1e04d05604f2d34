"""The named tasks of a repository: make targets, just recipes, package scripts, tox environments, pre-commit hooks."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from scorecard.base.paths import join
from scorecard.base.shapes import obj
from scorecard.formats.commands import Read
from scorecard.formats.documents import items, json_of, strings, toml_of, yaml_of

Table = dict[str, str]
"""Each task's name, and a shell script of what it runs, calls of the tasks that it depends on included."""

PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
PRE_COMMIT_CONFIGS = (".pre-commit-config.yaml", ".pre-commit-config.yml")

_MAKE_VARIABLE = re.compile(r"^(?:export +)?(\w+)[ \t]*[:?+]*=[ \t]*(.*)", re.M)
_MAKE_RULE = re.compile(
    r"^([^\s#:=][^#:=\n]*)::?(?![:=])([^\n#;]*);?(.*(?:\n(?:\t.*|#.*|ifn?(?:eq|def).*|else.*|endif|$))*)", re.M
)
_JUST_RECIPE = re.compile(r"^@?([\w-]+)(?: [^:\n]*)?:(?!=)([^\n#]*)(.*(?:\n(?:[ \t].*|$))*)", re.M)
_SILENCERS = re.compile(r"^[ \t]*[@+-]+", re.M)


def _make(text: str) -> Table:
    text = text.replace("\\\n", " ")
    variables = dict(_MAKE_VARIABLE.findall(text)) | {"MAKE": "make"}

    def expand(script: str) -> str:
        for _ in range(2):
            script = re.sub(r"\$[({](\w+)[)}]", lambda match: variables.get(match[1], match[0])[:300], script)
        return script

    table: Table = {}
    for targets, needs, recipe in _MAKE_RULE.findall(text):
        calls = f"make {needs}\n" if needs.strip() and "=" not in needs else ""
        for target in expand(targets).split():
            table[target] = table.get(target, "") + expand(calls + _SILENCERS.sub("", recipe)) + "\n"
    goal = re.search(r"^\.DEFAULT_GOAL\s*[:?]?=\s*(\S+)", text, re.M)
    return _with_default(table, "make", goal[1] if goal else next((t for t in table if t[0] != "."), ""))


def _just(text: str) -> Table:
    table = {
        name: (f"just {re.sub(r'[()&]', ' ', needs)}\n" if needs.strip() else "") + _SILENCERS.sub("", body)
        for name, needs, body in _JUST_RECIPE.findall(text)
    }
    table |= {alias: f"just {name}" for alias, name in re.findall(r"^alias +([\w-]+) *:= *([\w-]+)", text, re.M)}
    return _with_default(table, "just", next(iter(table), ""))


def _with_default(table: Table, runner: str, name: str) -> Table:
    return table | {"": f"{runner} {name}"} if name else table


def _scripts(text: str) -> Table:
    scripts = obj(obj(json_of(text)).get("scripts"))
    own = {name: "\n".join(strings(body)) for name, body in scripts.items()}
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
        for step in items(spec.get("cmds")) + items(spec.get("cmd")):
            yield from strings(step.get("cmd") if isinstance(step, dict) else step)
            yield from (f"task {name}" for name in strings(obj(step).get("task")))

    table = {name: "\n".join(lines(task)) for name, task in obj(obj(yaml_of(text)).get("tasks")).items()}
    return _with_default(table, "task", "default" if "default" in table else "")


def _tox_ini(text: str) -> Table:
    table: Table = {}
    env_list = ""
    for section, body in re.findall(r"^\[([^\n]+)\]((?:\n(?!\[).*)*)", text, re.M):
        values = dict(re.findall(r"^(commands|env_?list)[ \t]*=(.*(?:\n(?:[ \t#].*|$))*)", body, re.M))
        env_list += values.get("envlist", "") + values.get("env_list", "")
        if section.startswith("testenv") and "commands" in values:
            script = re.sub(r"^[ \t]*(?:[\w!,.{}-]+:\s|- )|\{env_?bin_?dir\}/", "", values["commands"], flags=re.M)
            table |= dict.fromkeys(re.findall(r"[\w.-]+", section[8:]) or ["testenv"], script)
    return _with_default(table, "tox -e", ",".join(re.findall(r"[\w.-]+", env_list)) or "py") if table else {}


def _tox_toml(text: str) -> Table:
    document = toml_of(text) or {}
    tox = obj(obj(document.get("tool")).get("tox")) or document
    if isinstance(tox.get("legacy_tox_ini"), str):
        return _tox_ini(re.sub(r"^[ \t]+(?=\[|(?:commands|deps|env_?list)\s*=)", "", tox["legacy_tox_ini"], flags=re.M))
    table = {
        name: "\n".join(" ".join(strings(command)) for command in items(obj(env)["commands"]))
        for name, env in (obj(tox.get("env")) | {"testenv": tox.get("env_run_base")}).items()
        if "commands" in obj(env)
    }
    return _with_default(table, "tox -e", ",".join(strings(tox.get("env_list"))) or "py") if table else {}


def _nox(text: str) -> Table:
    def script(body: str) -> str:
        calls = re.findall(r"\.run\(([^)]*)", body)
        return "\n".join(" ".join(re.findall(r"""["']([^"']*)["']""", call)) for call in calls)

    table = {name: script(body) for name, body in re.findall(r"^def (\w+)\(((?:.*\n(?=[\s)#]))*.*)", text, re.M)}
    return _with_default(table, "nox -s", " ".join(table))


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
    "tox": {"tox.ini": _tox_ini, "setup.cfg": _tox_ini, "tox.toml": _tox_toml, "pyproject.toml": _tox_toml},
    "nox": {"noxfile.py": _nox},
    **{name: dict.fromkeys(PRE_COMMIT_CONFIGS, _pre_commit) for name in ("pre-commit", "prek")},
    **{name: {"package.json": _scripts} for name in (*PACKAGE_MANAGERS, "run-s", "run-p", "npm-run-all")},
}
RUNNERS = frozenset(_SOURCES)


def task_files(runner: str) -> list[str]:
    return list(_SOURCES[runner])


class Tasks:
    def __init__(self, read: Read) -> None:
        self._read = read
        self._tables: dict[tuple[str, str], Table | None] = {}

    def table(self, runner: str, folder: str) -> Table | None:
        """The tasks that `runner` knows in `folder`; None when it has no file there."""
        if (runner, folder) not in self._tables:
            self._tables[runner, folder] = self._load(runner, folder)
        return self._tables[runner, folder]

    def _load(self, runner: str, folder: str) -> Table | None:
        found = None
        for name, parse in _SOURCES[runner].items():
            if not found and (text := self._read(join(folder, name))) is not None:
                found = parse(self._with_includes(text, folder) if runner == "make" else text)
        return found

    def _with_includes(self, text: str, folder: str) -> str:
        paths = " ".join(re.findall(r"^-?include +(.+)", text, re.M)).split()
        return "\n".join([text, *(self._read(join(folder, p)) or "" for p in paths)])
