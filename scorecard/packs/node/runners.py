"""Starting each test runner, and reading what it says."""

import glob
import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from scorecard.engine.job import Job
from scorecard.engine.process import crashed
from scorecard.formats.junit import Case
from scorecard.model import Completed
from scorecard.packs import results
from scorecard.packs.diagnostics import COLOUR
from scorecard.packs.node import packages, programs
from scorecard.packs.node.packages import Package
from scorecard.packs.node.scripts import Command

# What the gate sets itself, and what would write files or wait for input.
_DROPPED = re.compile(
    r"--(?:coverage\S*|collect-?[cC]overage\S*|watch\S*|ui|update\S*|reporters?\b\S*|output-?[fF]ile\S*|json|ci|run"
    r"|pass-?[wW]ith\S*|experimental-test-coverage|test-(?:reporter|coverage|update)\S*)|-u"
)
_TAKES_VALUE = re.compile(
    r"--(?:reporters?|outputFile|coverage(?:Directory|Reporters|Provider|\.(?!enabled)\S+)|test-reporter\S*)"
)
_NAMES_FILE = re.compile(r"-[cr]|--(?:config|import|require|loader|experimental-loader|env-file\S*|root|dir|project)")
_NODE_DEFAULT = re.compile(r"(?:^|/)(?:test/.*|test|test-[^/]+|[^/]+[._-]test)\.[cm]?js$")
_STATUS: dict[str, Literal["passed", "failed", "skipped"]] = {"passed": "passed", "failed": "failed"}
_MOCHA_FAILURE = re.compile(r"^  \d+\) ((?:.+\n)*?.+):\n\n?((?:(?!  \d+\) ).*\n)*)", re.MULTILINE)


@dataclass
class Result:
    done: Completed
    cases: list[Case] = field(default_factory=list)
    rerun: list[str] = field(default_factory=list)  # It takes a file.
    name_option: str = ""  # And this, before a test's name.
    narrowed: bool = False


@dataclass(frozen=True)
class Start:
    """One command of a package's tests. `files` are from its folder, and None is all of them."""

    job: Job
    package: Package
    command: Command
    files: list[str] | None
    coverage: Path | None

    def run(self) -> Result:
        return {"vitest": self._vitest, "jest": self._jest, "node": self._node}.get(self.command.kind, self._other)()

    def _run(self, argv: list[str], **env: str) -> Completed:
        return programs.run(self.job, "tests", self.package.folder, argv, dict(self.command.env) | env)

    def _words(self) -> list[str]:
        kept, words = [], iter([*self.command.argv, *self.job.test_args])
        for word in words:
            if not _DROPPED.fullmatch(word):
                kept.append(word)
            elif _TAKES_VALUE.fullmatch(word) and "=" not in word:
                next(words, None)
        return kept

    def _program(self, name: str) -> list[str]:
        return programs.require(self.job, self.package.folder, name.rpartition("/")[2])

    def _filters(self, arguments: list[str]) -> list[str]:
        """A script that names files of its own runs whole: more names would add to them."""
        own = any(
            not word.startswith("-") and not _NAMES_FILE.fullmatch(before)
            for before, word in zip(["", *arguments], arguments, strict=False)
        )
        return [] if own or self.files is None or sum(map(len, self.files)) > 20_000 else self.files

    def _vitest(self) -> Result:
        program, *arguments = self._words()
        arguments = arguments[1:] if arguments[:1] in (["run"], ["watch"], ["dev"]) else arguments
        report, filters = self.job.cache.temporary() / "vitest.json", self._filters(arguments)
        options = [
            "--passWithNoTests",
            "--reporter=dot",
            "--reporter=json",
            f"--outputFile.json={report}",
            "--no-cache",
        ]
        provider = [
            "--coverage.provider=custom",
            f"--coverage.customProviderModule={programs.BOOT / 'vitest-coverage.mjs'}",
        ]
        measured = self.coverage is not None and not self._leaves_node()
        options += (
            ["--coverage.enabled", *provider, f"--coverage.reportsDirectory={report.parent / 'unused'}"]
            if measured
            else ["--coverage.enabled=false"]
        )
        argv = [*self._program(program), "run", *(f"./{each}" for each in filters), *arguments, *options]
        done = self._run(argv, SC_V8_COVERAGE=str(self.coverage or ""))
        return Result(done, self._reported(done, report), self._rerun("vitest", "run", *arguments), "-t", bool(filters))

    def _leaves_node(self) -> bool:
        """Tests in a browser, or in Cloudflare's runtime, have no inspector to ask."""
        names = [
            name
            for each in (self.job.prefix, self.package.folder)
            for name in packages.package_at(self.job, each).dependencies
        ]
        return any(name.startswith(("@vitest/browser", "@cloudflare/vitest-pool")) for name in names)

    def _jest(self) -> Result:
        words = self._words()
        at = next(index for index, word in enumerate(words) if re.search(r"(?:^|/)jest(?:\.js)?$", word))
        program, arguments = [*self._program(words[0]), *words[1 : at + 1]], words[at + 1 :]
        report, filters = self.job.cache.temporary() / "jest.json", self._filters(arguments)
        options = [
            "--ci",
            "--passWithNoTests",
            "--json",
            f"--outputFile={report}",
            "--testLocationInResults",
            "--watchman=false",
        ]
        measure = ["--coverage", "--coverageProvider=v8", "--coverageReporters=lcovonly", "--coverageThreshold={}"]
        options += [*measure, f"--coverageDirectory={self.coverage}"] if self.coverage else ["--coverage=false"]
        patterns = [re.sub(r"[^\w/-]", ".", f"/{each}") + "$" for each in filters]
        done = self._run([*program, *patterns, *arguments, *options])
        rerun = [*words[: at + 1], *arguments] if at else self._rerun("jest", *arguments)
        return Result(done, self._reported(done, report), rerun, "-t", bool(filters))

    def _rerun(self, *words: str) -> list[str]:
        return [*{"npm": ["npx"], "pnpm": ["pnpm", "exec"], "yarn": ["yarn"]}[packages.manager(self.job)], *words]

    def _reported(self, done: Completed, report: Path) -> list[Case]:
        if not report.exists():
            raise crashed(done)
        return results.read(report, lambda data: list(_jest_cases(data)))

    def _node(self) -> Result:
        program, *arguments = self._words()
        named = [
            word
            for before, word in zip(["", *arguments], arguments, strict=False)
            if not word.startswith("-")
            and not _NAMES_FILE.fullmatch(before)
            and not re.match(r"--test-\w[^=]*$", before)
        ]
        flags = [word for word in arguments if word not in named]
        folder = self.job.side.checkout() / self.package.folder
        # A shell expands a pattern without quotes, and there `**` is `*`.
        expanded = [
            path for word in named for path in (_expand(folder, word) if word in self.command.words else [word])
        ]
        if named:
            known = expanded if all((folder / each).is_file() for each in expanded) else None
        else:
            scripted = self.files is not None and not any(each.endswith("ts") for each in self.files)
            known = list(filter(_NODE_DEFAULT.search, self.files or ())) if scripted else None
        wanted = set(self.files or ())
        own = known is not None and all(self.package.folder + os.path.normpath(each) in self.job.tree for each in known)
        chosen = [each for each in known or () if os.path.normpath(each) in wanted] if own else []
        report = self.job.cache.temporary() / "node.jsonl"
        options = [
            f"--test-reporter={(programs.BOOT / 'reporter.mjs').as_uri()}",
            f"--test-reporter-destination={report}",
        ]
        done = self._run([*self._program(program), *options, *flags, *(chosen or expanded)], **self._measuring())
        if not report.exists():
            raise crashed(done)
        cases = results.read(report, lambda data: list(_node_cases(data)))
        return Result(done, cases, [program, *flags], "", bool(chosen))

    def _measuring(self) -> dict[str, str]:
        return {"NODE_V8_COVERAGE": str(self.coverage)} if self.coverage else {}

    def _other(self) -> Result:
        manager, extra = packages.manager(self.job), self.job.test_args
        if self.command.kind == "script" or os.name != "posix":
            argv = rerun = [manager, "test", *["--"] * (manager == "npm" and bool(extra)), *extra]
        else:
            words = [*self.command.words, *map(shlex.quote, extra if self.command.kind == "runner" else ())]
            argv, rerun = ["sh", "-c", " ".join(words)], [manager, "test"]
        done = self._run(argv, **(self._measuring() if self.command.kind != "check" else {}))
        return Result(done, list(_printed_cases(done)), rerun)


def _expand(folder: Path, word: str) -> list[str]:
    return sorted(glob.glob(word, root_dir=folder)) or [word]


def _jest_cases(data: bytes) -> Iterator[Case]:
    """Jest's JSON, which Vitest writes too."""
    for file in json.loads(data).get("testResults", ()):
        tests = file["assertionResults"]
        for test in tests:
            status = _STATUS.get(test["status"], "skipped")
            detail, line = (
                COLOUR.sub("", "\n".join(test.get("failureMessages") or ())),
                (test.get("location") or {}).get("line"),
            )
            name = " ".join(filter(None, (*test["ancestorTitles"], test["title"])))
            yield Case(name, status, file["name"], file["name"], line, without_stack(detail), detail)
        if file["status"] == "failed" and not any(test["status"] == "failed" for test in tests):
            detail = COLOUR.sub("", file.get("message") or "a hook failed, or the file could not be loaded")
            yield Case("", "failed", file["name"], file["name"], None, without_stack(detail), detail)


def _node_cases(data: bytes) -> Iterator[Case]:
    for row in map(json.loads, data.splitlines()):
        file = row["file"]
        whole = file.endswith(row["name"])  # The file failed to load, or has no test in it.
        message = without_stack(row["detail"]) if whole and row["detail"] else row["message"]
        yield Case(
            "" if whole else row["name"], row["status"], file, file, row["line"], message, unquote(row["detail"])
        )


def _printed_cases(done: Completed) -> Iterator[Case]:
    """What can be told from the text of Mocha and its like."""
    text = COLOUR.sub("", f"{done.stdout}\n")
    yield from (Case(name, "passed") for name in re.findall(r"^\s*(?:[✔✓]|ok \d+(?: -)?) (.+)", text, re.MULTILINE))
    summary = re.split(r"^  \d+ failing$", text, flags=re.MULTILINE)[1:] if done.exit_code else []
    for name, detail in _MOCHA_FAILURE.findall("".join(summary)):
        yield Case(" ".join(name.split()), "failed", message=without_stack(detail), detail=unquote(detail))


def without_stack(text: str) -> str:
    return "\n".join(line.strip() for line in text.splitlines() if line.strip() and not re.match(r"\s+at ", line))
