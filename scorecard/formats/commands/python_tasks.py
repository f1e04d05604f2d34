"""The tasks of tox, nox, hatch, pdm, poe and pixi. What a task installs is read as a `pip install` command."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from scorecard.base.shapes import obj
from scorecard.formats.commands.table import Table, in_subshell, with_default
from scorecard.formats.documents import items, strings, toml_of

_SUBSTITUTIONS = {
    r"\{(?:toxinidir|tox_root|root)(?::\w+)?\}": ".",
    r"\{/\}": "/",
    r"\{env_?bin_?dir\}/": "",
    r"\{env_?python\}": "python",
    r"\{(?:pos)?args(?::([^{}]*))?\}|\{env:\w+:([^{}]*)\}": r"\1\2",
    r"(?<!\$)\{(?!(?:pos)?args)[a-z_]+(?::[^{}]*)?\}": "$UNKNOWN",
}


def _substituted(script: str) -> str:
    """Placeholders take their defaults. The second round is for those that hold another."""
    for pattern, value in [*_SUBSTITUTIONS.items(), *_SUBSTITUTIONS.items()]:
        script = re.sub(pattern, value, script)
    return script


def _environment(packages: list[str], variables: dict[str, Any], folder: Any) -> str:
    """The commands that prepare a task as its settings do."""
    lines = [shlex.join(["pip", "install", *packages])] if packages else []
    lines += [f"export {name}={shlex.quote(value)}" for name, value in variables.items() if isinstance(value, str)]
    return "".join(f"{line}\n" for line in [*lines, *(f"cd {path}" for path in strings(folder) if path)])


def tox_ini(text: str) -> Table:
    sections = {
        name: dict(re.findall(r"^([\w-]+)[ \t]*=[ \t]*(.*(?:\n(?:[ \t#].*|$))*)", body, re.M))
        for name, body in re.findall(r"^\[([^\n]+)\]((?:\n(?!\[).*)*)", text, re.M)
    }

    def value(section: str, *keys: str) -> str:
        tables = sections[section], sections.get("testenv", {})
        found = next((table[key] for table in tables for key in keys if key in table), "")
        for _ in range(2):
            found = re.sub(r"\{\[(.+?)\](\w+)\}", lambda m: sections.get(m[1], {}).get(m[2], ""), found[:20_000])
        return re.sub(r"^[ \t]*[\w!,.{}-]+:\s", "", found, flags=re.M).strip()  # Conditions on the factors.

    table: Table = {}
    for name in sections:
        if name.startswith("testenv") and (commands := value(name, "commands")):
            variables = dict(re.findall(r"^[ \t]*(\w+)[ \t]*=[ \t]*(.*)", value(name, "setenv", "set_env"), re.M))
            script = _environment(value(name, "deps").split(), variables, value(name, "changedir", "change_dir"))
            script += re.sub(r"^[ \t]*- (.*)", r"\1 || true", commands, flags=re.M)
            table |= dict.fromkeys(re.findall(r"[\w.-]+", name[8:]) or ["testenv"], _substituted(script))
    listed = " ".join(each.get("envlist", "") + each.get("env_list", "") for each in sections.values())
    return with_default(table, "tox -e", ",".join(re.findall(r"[\w.-]+", listed)) or "py") if table else {}


def tox_toml(text: str) -> Table:
    document = toml_of(text) or {}
    tox = obj(document, "tool", "tox") or document
    if isinstance(tox.get("legacy_tox_ini"), str):
        return tox_ini(re.sub(r"^[ \t]+(?=\[|(?:commands|deps|env_?list)\s*=)", "", tox["legacy_tox_ini"], flags=re.M))

    def script(env: dict[str, Any]) -> str:
        commands = (
            [word for part in items(command) for word in strings(obj(part).get("default", part))]
            for command in items(env["commands"])
        )
        lines = (shlex.join(filter(None, map(_substituted, words))) for words in commands)
        start = _environment(strings(env.get("deps")), obj(env, "set_env"), env.get("change_dir"))
        return _substituted(start) + "\n".join(lines)

    base = obj(tox, "env_run_base")
    environments = {name: base | obj(env) for name, env in obj(tox, "env").items()} | {"testenv": base}
    table = {name: script(env) for name, env in environments.items() if "commands" in env}
    return with_default(table, "tox -e", ",".join(strings(tox.get("env_list"))) or "py") if table else {}


def nox(text: str) -> Table:
    import ast
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}

    def words(node: ast.expr, names: dict[str, list[str]]) -> list[str]:
        """The strings of an expression when nox is given no arguments."""
        match node:
            case ast.Constant(value=str(value)):
                return [value]
            case ast.Attribute(attr="posargs"):
                return []
            case ast.Name(id=name):
                return names.get(name, ["$UNKNOWN"])
            case ast.Starred(value=inner) | ast.IfExp(orelse=inner) | ast.BoolOp(values=[*_, inner]):
                return words(inner, names)
            case ast.List(elts=parts) | ast.Tuple(elts=parts):
                return [word for part in parts for word in words(part, names)][:200]
        return ["$UNKNOWN"]

    def lines(nodes: list[ast.stmt], names: dict[str, list[str]]) -> Iterator[str]:
        inner = (node for top in nodes for node in ast.walk(top) if isinstance(node, ast.Assign | ast.Call))
        for node in sorted(inner, key=lambda node: node.lineno):
            match node:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    names[name] = words(value, names)
                case ast.Call(func=ast.Attribute(attr="run" | "install" as verb), args=args):
                    given = [word for argument in args for word in words(argument, names)]
                    yield shlex.join(given if verb == "run" else ["pip", "install", *given])

    constants: dict[str, list[str]] = {}
    list(lines([node for node in module.body if isinstance(node, ast.Assign)], constants))
    sessions = (node for node in module.body if isinstance(node, ast.FunctionDef))
    table = {session.name: "\n".join(lines(session.body, dict(constants))) for session in sessions}
    return with_default(table, "nox -s", " ".join(table))


def hatch(text: str) -> Table:
    document = toml_of(text) or {}
    table: Table = {}
    for name, env in obj(obj(document, "tool", "hatch") or document, "envs").items():
        prefix, scripts = "" if name == "default" else f"{name}:", obj(env, "scripts")
        packages = strings(obj(env).get("dependencies")) + strings(obj(env).get("extra-dependencies"))
        for script, commands in scripts.items():
            lines = (re.sub(r"^- (.*)", r"\1 || true", line) for line in strings(commands))
            calls = (f"hatch run {prefix}{line}" if _calls(line, script, scripts) else line for line in lines)
            table[prefix + script] = _substituted(_environment(packages, obj(env, "env-vars"), None) + "\n".join(calls))
    return table


def _calls(line: str, own: str, scripts: dict[str, Any]) -> bool:
    first = line.partition(" ")[0]
    return first != own and first in scripts


def _named(tasks: dict[str, Any], runner: str) -> Table:
    """The shape that pdm, poe and pixi share: a command, a list of other tasks, or a table with either."""

    def lines(task: Any) -> Iterator[str]:
        spec = task if isinstance(task, dict) else {"sequence" if isinstance(task, list) else "cmd": task}
        for key in ("deps", "depends-on", "composite", "sequence", "ref"):
            for step in items(spec.get(key)):
                yield from [f"{runner} {step}"] if isinstance(step, str) else lines(step)
        yield from (f"cd {folder}" for folder in strings(spec.get("cwd")))
        command = spec.get("cmd", spec.get("shell"))
        yield shlex.join(strings(command)) if isinstance(command, list) else "".join(strings(command))

    return {name: in_subshell(_substituted("\n".join(lines(task)))) for name, task in tasks.items()}


def pdm(text: str) -> Table:
    return _named(obj(toml_of(text), "tool", "pdm", "scripts"), "pdm run")


def poe(text: str) -> Table:
    return _named(obj(toml_of(text), "tool", "poe", "tasks"), "poe")


def pixi(text: str) -> Table:
    document = toml_of(text) or {}
    top = obj(document, "tool", "pixi") or document
    parts = [top, *obj(top, "feature").values()]
    return _named({name: task for part in parts for name, task in obj(part, "tasks").items()}, "pixi run")
