"""A package's scripts as commands: which runner each starts, and with what."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from scorecard.packs.node.packages import Package

READ = ("vitest", "jest", "node")
"""The runners whose results are read, and that can be given files."""

_OTHER_RUNNERS = ("mocha", "ava", "tape", "tap", "uvu", "jasmine", "qunit", "borp")
_LINTERS = ("eslint", "oxlint", "biome")
_ONLY_READ = ("prettier", "xo", "standard", "tsd", "knip", "publint", "stylelint", "echo", "true", "exit")
_FANS_OUT = re.compile(
    r"\b(?:turbo|lerna|nx|workspaces?|wireit|moon|lage)\b"
    r"|\b(?:npm|pnpm|yarn|bun)\b[^&|;]*\s-(?:r|ws?|F|-recursive|-filter)\b"
)
_NEEDS_SHELL = re.compile(r"[|;<>`$()\n\\]|(?<!&)&(?!&)|(?:^|&&)\s*(?:cd|export|set|source|\.) ")
_WORD = re.compile(r"""(?:[^\s"'&]|"[^"$`\\]*"|'[^']*')+|&&""")
_QUOTED = re.compile(r""""[^"$`\\]*"|'[^']*'""")


class Command(NamedTuple):
    kind: str  # One of READ; "runner" for another; "gate" for what the types or lint gate does; "check"; "any".
    words: tuple[str, ...]  # As the script has them, with their quotes.
    env: tuple[tuple[str, str], ...] = ()
    wrapper: tuple[str, ...] = ()  # The coverage tool that was left out, with its options.

    @property
    def argv(self) -> list[str]:
        return [unquoted(word) for word in self.words]


def unquoted(word: str) -> str:
    return "".join(shlex.split(word))


def commands(package: Package, name: str, seen: tuple[str, ...] = ()) -> list[Command] | None:
    """A script and its `pre` and `post` scripts. None when only a shell and the package manager can run them."""
    found: list[Command] = []
    for text in filter(None, (package.scripts.get(f"{when}{name}") for when in ("pre", "", "post"))):
        bare = _QUOTED.sub("", text)
        if name in seen or _NEEDS_SHELL.search(bare) or re.search("[\"']", bare):
            return None
        for words in _split(text):
            command = _command(words)
            called = _called(package, command)
            inner = commands(package, called, (*seen, name)) if called else [command]
            if inner is None:
                return None
            found += [each._replace(env=command.env + each.env) if called else each for each in inner]
    return found


def _split(text: str) -> Iterator[list[str]]:
    joined = "\0".join(_WORD.findall(text))
    return (words for part in f"\0{joined}\0".split("\0&&\0") if (words := list(filter(None, part.split("\0")))))


def _called(package: Package, command: Command) -> str | None:
    """The script that `npm run NAME` and its like start."""
    program, *rest = [word for word in command.argv if word not in ("-s", "--silent")] or [""]
    rest = rest[1:] if rest[:1] in (["run"], ["run-script"], ["--run"]) else rest
    calls = program in ("npm", "pnpm", "yarn") or command.words[:2] == ("node", "--run")
    return rest[0] if calls and len(rest) == 1 and rest[0] in package.scripts else None


def _command(words: list[str]) -> Command:
    env = []
    while len(words) > 1 and (re.match(r"\w+=", words[0]) or _only_starts(*words[:2])):
        name, is_set, value = unquoted(words.pop(0)).partition("=")
        env += [(name, value)] if is_set else []
    start = 0
    if words[0] in ("c8", "nyc"):  # These would take the coverage for themselves, and write it among the user's files.
        runners = (at for at, word in enumerate(words) if word in (*READ, *_OTHER_RUNNERS, "tsx"))
        start = next((at for at in runners if words[at - 1] not in ("--require", "-i")), 0)
    return Command(_kind(words[start:]), tuple(words[start:]), tuple(env), tuple(words[:start]))


def _only_starts(program: str, argument: str) -> bool:
    return program in ("cross-env", "env", "npx") and not argument.startswith("-")


def _kind(words: list[str]) -> str:
    program = words[0].rpartition("node_modules/.bin/")[2]
    if program in ("vitest", "jest"):
        return program
    if program in ("node", "tsx"):
        if "--test" in words:
            return "node"
        if any(re.search(r"node_modules/(?:\.bin/jest|jest/bin/jest(?:\.js)?)$", word) for word in words):
            return "jest"
        return "runner" if re.search("test|spec", " ".join(words)) else "any"
    if program in _LINTERS or (program in ("tsc", "vue-tsc") and words[1:] == ["--noEmit"]):
        return "gate"
    if program in _ONLY_READ and not {"--write", "-w", "--fix"} & set(words):
        return "check"
    return "runner" if program in _OTHER_RUNNERS else "any"


def has_test_script(package: Package) -> bool:
    text = package.scripts.get("test", "")
    return bool(text) and "no test specified" not in text


def _starts_members(text: str) -> bool:
    """Whether the members' own `test` scripts do its work. They do not for `pnpm -r test:unit`."""
    names = re.findall(r"(?<![^\s=,])(?:[\w:-]+:)?test[\w:-]*(?![^\s,])", text)
    return _FANS_OUT.search(text) is not None and set(names) <= {"test"}


def test_commands(package: Package, *, has_members: bool = False) -> list[Command]:
    """What tests the package. A script that cannot be taken apart is one command of the kind "script"."""
    if not has_test_script(package):
        runner = next((name for name in ("vitest", "jest") if name in package.dependencies), None)
        return [Command(runner, (runner,))] if runner else []
    found = commands(package, "test")
    if found is None:
        return [] if has_members and _starts_members(package.scripts["test"]) else [Command("script", ("test",))]
    # The members' own scripts run in place of one that starts them all.
    kept = [
        each for each in found if not (has_members and each.kind == "any" and _starts_members(" ".join(each.words)))
    ]
    kept = [each for each in kept if each.kind != "gate" and each.words[0] not in ("echo", "true")]
    return [] if all(each.kind == "check" and each.words != ("exit", "1") for each in kept) else kept
