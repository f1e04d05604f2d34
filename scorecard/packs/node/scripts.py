"""A package's scripts as commands: which runner each starts, and with what."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scorecard.packs.node.packages import Package

READ = ("vitest", "jest", "node")
"""The runners whose results are read, and that can be given files."""

OTHER_RUNNERS = ("mocha", "ava", "tape", "tap", "uvu", "jasmine", "qunit", "borp")
WRAPPERS = ("c8", "nyc")  # They measure the coverage of the command that follows them.
RUNNERS = (*READ, *OTHER_RUNNERS)
_LINTERS = ("eslint", "oxlint", "biome", "xo", "standard")
TYPE_TESTS = ("tsd", "tstyche")
_ONLY_READ = (*TYPE_TESTS, "knip", "publint", "stylelint", "exit")
COMPILERS = ("tsc", "vue-tsc", "tsgo")
_CHECKS_FORMAT = re.compile(r"(?:prettier|oxfmt)(?= ).* (?:-[cl]|--check|--list-different)(?: .*)?|dprint check.*")
_PROGRAMS = ("vitest", "jest", "prettier", "oxfmt", "dprint", *COMPILERS, *OTHER_RUNNERS, *_LINTERS, *_ONLY_READ)
# These say nothing of the change, reach the network, or read the coverage that the gate takes for itself.
_LEFT_OUT = re.compile(
    r"(?:echo|true|aud|codecov|coveralls|(?:npm(?:@.*?)?|pnpm|yarn) audit|(?:c8|nyc) (?:report|check-coverage))(?: .*)?"
)
_RUNS_SEVERAL = ("npm-run-all", "npm-run-all2", "run-s", "run-p")
_ONLY_ORDERS = re.compile(
    r"-[spcln]+|--(?:silent|serial|sequential|parallel|print-\w+|continue-on-error|aggregate-output)"
)
_FANS_OUT = re.compile(
    r"\b(?:turbo|lerna|nx|workspaces?|wireit|moon|lage)\b"
    r"|\b(?:npm|pnpm|yarn|bun)\b[^&|;]*\s-(?:r|ws?|F|-recursive|-filter)\b"
)
_NEEDS_SHELL = re.compile(r"[|;<>`$()\n\\]|(?<!&)&(?!&)|(?:^|&&)\s*(?:cd|pushd|export|set|source|\.) ")
_ADDS_NODE_OPTIONS = re.compile(r'^((?:cross-env )?NODE_OPTIONS=")\$(?:NODE_OPTIONS\b|\{NODE_OPTIONS\})')
_WORD = re.compile(r"""(?:[^\s"'&]|"[^"$`\\]*"|'[^']*')+|&&""")
_QUOTED = re.compile(r""""[^"$`\\]*"|'[^']*'""")
_MAX_DEPTH, _MAX_COMMANDS = 20, 200  # Past these, the package manager runs the script.


class ScriptCommand(NamedTuple):
    kind: str  # One of READ; "runner" for another; "gate" for what tests leave out; "check"; "any".
    words: tuple[str, ...]  # As the script has them, with their quotes.
    env: tuple[tuple[str, str], ...] = ()
    wrapper: tuple[str, ...] = ()  # The coverage tool that was left out, with its options.

    @property
    def argv(self) -> list[str]:
        return [unquoted(word) for word in self.words]

    @property
    def program(self) -> str:
        return _program(self.words[0])

    @property
    def is_check(self) -> bool:
        """Whether it only reads the code, and so covers none of it."""
        return self.kind == "check"

    @property
    def tests_types(self) -> bool:
        return self.program in TYPE_TESTS


def _program(word: str) -> str:
    return word.rpartition("node_modules/.bin/")[2]


def unquoted(word: str) -> str:
    return "".join(shlex.split(word)) if "'" in word or '"' in word else word


def commands(package: Package, name: str, seen: tuple[str, ...] = ()) -> list[ScriptCommand] | None:
    """A script and its `pre` and `post` scripts. None when only a shell and the package manager can run them."""
    found: list[ScriptCommand] = []
    for text in filter(None, (package.scripts.get(f"{when}{name}") for when in ("pre", "", "post"))):
        text = text if seen else _with_node_options(text)
        if name in seen or len(seen) > _MAX_DEPTH or _needs_shell(text):
            return None
        for words in _split(text):
            command = _command(package, words)
            called = _called(package, command)
            found += [] if called else [command]
            for script in called:
                inner = commands(package, script, (*seen, name))
                if inner is None or len(found) > _MAX_COMMANDS:
                    return None
                found += [each._replace(env=command.env + each.env) for each in inner]
    return found


def _with_node_options(text: str) -> str:
    """Jest's manual has a script add its option to those that the user has set."""
    own = os.environ.get("NODE_OPTIONS", "")
    return text if '"' in own else _ADDS_NODE_OPTIONS.sub(lambda found: found[1] + own, text)


def _needs_shell(text: str) -> bool:
    bare = _QUOTED.sub("", text)
    return bool(_NEEDS_SHELL.search(bare) or re.search("[\"']", bare))


def _split(text: str) -> Iterator[list[str]]:
    joined = "\0".join(_WORD.findall(text))
    return (words for part in f"\0{joined}\0".split("\0&&\0") if (words := list(filter(None, part.split("\0")))))


def _called(package: Package, command: ScriptCommand) -> list[str]:
    """The scripts that `npm run NAME`, `run-s A B` and their like start."""
    program, *rest = [word for word in command.argv if word not in ("-s", "--silent")] or [""]
    if program in _RUNS_SEVERAL:
        named = [_fitting(package, _task_pattern(word)) for word in rest if not _ONLY_ORDERS.fullmatch(word)]
        return list(dict.fromkeys(name for names in named for name in names)) if all(named) else []
    rest = rest[1:] if rest[:1] in (["run"], ["run-script"], ["--run"]) else rest
    if len(rest) != 1 or not (program in ("npm", "pnpm", "yarn") or command.words[:2] == ("node", "--run")):
        return []
    if program == "pnpm" and (prefix := re.fullmatch(r"/\^([\w:-]+)(?:\.\*)?/", rest[0])):
        return _fitting(package, f"{prefix[1]}.*")
    return rest if rest[0] in package.scripts else []


def _task_pattern(word: str) -> str:
    return "".join(
        {"**": ".*", "*": "[^:]*"}.get(part, re.escape(part)) for part in re.split(r"(\*\*?)", word, maxsplit=2)
    )


def _fitting(package: Package, pattern: str) -> list[str]:
    return [name for name in package.scripts if re.fullmatch(pattern, name)]


def _command(package: Package, words: list[str]) -> ScriptCommand:
    env = []
    while len(words) > 1 and (re.match(r"\w+=", words[0]) or _only_starts(package, *words[:2])):
        name, is_set, value = unquoted(words.pop(0)).partition("=")
        env += [(name, value)] if is_set else []
    words = _without_exec(words)
    start = 0
    if words[0] in WRAPPERS:  # These would take the coverage for themselves, and write it among the user's files.
        runners = (at for at, word in enumerate(words) if word in (*RUNNERS, "tsx"))
        start = next((at for at in runners if words[at - 1] not in ("--require", "-i")), 0)
    return ScriptCommand(_kind(words[start:]), tuple(words[start:]), tuple(env), tuple(words[:start]))


def _without_exec(words: list[str]) -> list[str]:
    only_starts = re.fullmatch(r"(?:pnpm|yarn) exec|npx --no(?:-install)?", " ".join(words[:2]))
    return words[2:] if only_starts and set(words[2:3]) & set(_PROGRAMS) else words


def _only_starts(package: Package, program: str, argument: str) -> bool:
    if program in ("pnpm", "yarn"):
        return argument in _PROGRAMS and argument not in package.scripts
    return program in ("cross-env", "env", "npx") and not argument.startswith("-")


def _kind(words: list[str]) -> str:
    program = _program(words[0])
    if program in ("vitest", "jest"):
        return program
    if program in ("node", "tsx"):
        if "--test" in words:
            return "node"
        if any(re.search(r"node_modules/(?:\.bin/jest|jest/bin/jest(?:\.js)?)$", word) for word in words):
            return "jest"
        return "runner" if re.search("test|spec", " ".join(words)) else "any"
    if _LEFT_OUT.fullmatch(" ".join(words)) or _is_gate(program, words[1:]):
        return "gate"
    if program in (*_ONLY_READ, "prettier") and not {"--write", "-w", "--fix"} & set(words):
        return "check"
    return "runner" if program in OTHER_RUNNERS else "any"


def _is_gate(program: str, arguments: list[str]) -> bool:
    if program in COMPILERS:
        return arguments == ["--noEmit"]
    return program in _LINTERS or _CHECKS_FORMAT.fullmatch(" ".join([program, *arguments])) is not None


def has_test_script(package: Package) -> bool:
    text = package.scripts.get("test", "")
    return bool(text) and "no test specified" not in text


def fans_out(text: str) -> bool:
    """Whether a command starts a script in each member of a workspace."""
    return _FANS_OUT.search(text) is not None


def _starts_members(text: str) -> bool:
    """Whether the members' own `test` scripts do its work. They do not for `pnpm -r test:unit`."""
    names = re.findall(r"(?<![^\s=,])(?:[\w:-]+:)?test[\w:-]*(?![^\s,])", text)
    return fans_out(text) and set(names) <= {"test"}


def parsed(package: Package, argv: Sequence[str], env: tuple[tuple[str, str], ...]) -> ScriptCommand:
    """A command that is written down outside the package's scripts. Its quotes are lost; only `**` needs them."""
    words = [word if re.fullmatch(r"[\w./-]*\*[\w./-]*", word) else shlex.quote(word) for word in argv]
    return _command(package, words)._replace(env=env)


def test_commands(package: Package, *, has_members: bool = False) -> list[ScriptCommand]:
    """What tests the package. A script that cannot be taken apart is one command of the kind "script"."""
    if not has_test_script(package):
        runner = next((name for name in ("vitest", "jest") if name in package.dependencies), None)
        return [ScriptCommand(runner, (runner,))] if runner else []
    found = commands(package, "test")
    if found is None:
        return [] if has_members and _starts_members(package.scripts["test"]) else [ScriptCommand("script", ("test",))]
    # The members' own scripts run in place of one that starts them all.
    kept = [
        each for each in found if not (has_members and each.kind == "any" and _starts_members(" ".join(each.words)))
    ]
    return [each for each in kept if each.kind != "gate" and each.words != ("exit", "0")]
