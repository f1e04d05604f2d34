"""Starting each test runner, and reading what it says."""

import glob
import json
import os
import re
import shlex
import shutil
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from scorecard.base.model import Completed, Step
from scorecard.base.shapes import strings
from scorecard.formats.junit import Case
from scorecard.job import Job, results
from scorecard.job.runner import crashed
from scorecard.packs.node import cases, coverage_options, packages, programs, tsconfig
from scorecard.packs.node.packages import Package
from scorecard.packs.node.scripts import READ, WRAPPERS, ScriptCommand, unquoted

# What the gate sets itself, and what would write files or wait for input.
_DROPPED = re.compile(
    r"--(?:coverage\S*|collect-?[cC]overage\S*|watch\S*|ui|update\S*|reporters?\b\S*|output-?[fF]ile\S*|json|ci|run"
    r"|pass-?[wW]ith\S*|experimental-test-coverage|test-(?:reporter|coverage|update)\S*)|-u"
)
_TAKES_VALUE = re.compile(
    r"--(?:reporters?|output-?[fF]ile\S*|coverage(?:[A-Z-]|\.(?!enabled))\S+|collect-?[cC]overage-?[fF]rom"
    r"|watch-?[pP]ath\S+|test-(?:reporter|coverage)\S*)"
)
_TAKES_LIST = re.compile(r"--(?:reporters|coverage-?[rR]eporters|\S+[pP]atterns)")
_NAMES_FILE = re.compile(
    r"-[crC]|--(?:config|import|require|loader|experimental-loader|env-file[^=]*|root|dir|project|conditions"
    r"|disable-warning)"
)
_HAS_VALUE = re.compile(
    r"-[tw]|--(?:env|environment|mode|pool|max-?[wW]orkers|min-?[wW]orkers|test-?[tT]imeout|test-?[nN]ame-?[pP]attern"
    r"|retry|exclude|root-?[dD]ir|cache-?[dD]irectory|test-?[eE]nvironment)"
)
_TAKES_NO_VALUE = re.compile(r"(?:[^-].*)?|-i|--(?:runInBand|verbose|silent|globals|forceExit|no-[\w-]+)")
_NODE_DEFAULT = re.compile(r"(?:^|/)(?:test/.*|test|test-[^/]+|[^/]+[._-]test)\.[cm]?js$")


@dataclass
class RunnerOutput:
    done: Completed
    cases: list[Case] = field(default_factory=list)
    rerun: list[str] = field(default_factory=list)  # It takes a file.
    name_option: str = ""  # And this, before a test's name.
    narrowed: bool = False


@dataclass(frozen=True)
class RunnerStart:
    """One command of a package's tests. `files` are from its folder, and None is all of them."""

    job: Job
    package: Package
    command: ScriptCommand
    files: list[str] | None
    coverage: Path | None
    has_tests: bool = False  # The script is meant to find some, so the runner may fail when it finds none.

    def run(self) -> RunnerOutput:
        return {"vitest": self._vitest, "jest": self._jest, "node": self._node}.get(self.command.kind, self._other)()

    def measure(self, reports: Path) -> Completed | None:
        """Run every test under the project's own coverage tool. None if it has none for this command."""
        words, kind = self._words(), self.command.kind
        own = (*self.command.argv[1:], *self.job.test_args)
        options = coverage_options.for_measuring(self.job, self.package, kind, own) if kind in READ else []
        if wrapper := self._coverage_wrapper(options):
            words = [wrapper[0], *coverage_options.for_measuring(self.job, self.package, wrapper[0], wrapper[1:])]
            words += ["--reporter=json-summary", f"--report-dir={reports}", "sh", "-c", " ".join(self.command.words)]
        elif kind == "jest":
            words += [*options, "--ci", "--watchman=false", "--coverage", "--coverageReporters=json-summary"]
            words.append(f"--coverageDirectory={reports}")
        elif kind == "vitest":
            words = [words[0], "run", *_after_subcommand(words[1:]), "--coverage.reportOnFailure"]
            words += [
                "--coverage.enabled",
                "--coverage.reporter=json-summary",
                f"--coverage.reportsDirectory={reports}",
            ]
            words += [each for each in options if each.partition("=")[0] not in words]
        elif kind == "node" and options:
            options += ["--experimental-test-coverage", "--test-reporter=spec", "--test-reporter-destination=stdout"]
            options += ["--test-reporter=lcov", f"--test-reporter-destination={reports / 'lcov.info'}"]
            words = [words[0], *options, *(each for word in words[1:] for each in self._expand(word))]
        else:
            return None
        argv = [*self._program(words[0]), *words[1:]]
        return programs.run(
            self.job, "coverage", self.package.folder, argv, dict(self.command.env), self._boot("redirect.cjs")
        )

    def _coverage_wrapper(self, runners_options: list[str]) -> list[str]:
        """c8 or nyc, as the test script starts it, or else as another script or CI would."""
        if self.command.wrapper or runners_options or self.command.kind not in ("node", "runner"):
            return list(map(unquoted, self.command.wrapper))
        starts = coverage_options.starts(self.job, self.package)
        started = [each.program for each in starts if each.program in WRAPPERS]
        return [name for name in (*started, *WRAPPERS) if programs.is_declared(self.job, self.package.folder, name)][:1]

    def _run(self, argv: list[str], **env: str) -> Completed:
        variables = dict(self.command.env) | self._preloading() | env
        return programs.run(self.job, "tests", self.package.folder, argv, variables)

    def _preloading(self) -> dict[str, str]:
        """nyc is left out, but not the compilers that it loads first."""
        if self.command.wrapper[:1] != ("nyc",):
            return {}
        files = (tsconfig.read(self.job, self.package.folder + name) for name in (".nycrc", ".nycrc.json"))
        names = strings([self.package.manifest.get("nyc"), *files], "*", "require", "*")
        names += re.findall(r""" (?:--require|-i)[ =]["']?([^\s"']+)""", " ".join(self.command.wrapper))
        given = {**self.job.runner.env, **dict(self.command.env)}.get("NODE_OPTIONS", "")
        return {"NODE_OPTIONS": " ".join([given, *(f'--require "{name}"' for name in names)]).strip()}

    def _words(self) -> list[str]:
        """A value that stayed behind its option would be taken for a pattern, and match no test."""
        kept, dropped = [], ""
        for word in (*self.command.argv, *self.job.test_args, *self.job.hand_args):
            if _DROPPED.fullmatch(word.partition("=")[0]):
                dropped = word
            elif not _is_value(dropped, word):
                kept.append(word)
                dropped = ""
            elif not _TAKES_LIST.fullmatch(dropped):
                dropped = ""
        return kept

    def _leniency(self, filters: list[str]) -> list[str]:
        asked = any(re.match("--pass-?[wW]ith", word) for word in (*self.command.argv, *self.job.test_args))
        return ["--passWithNoTests"] if filters or asked or not self.has_tests else []

    def _program(self, name: str) -> list[str]:
        return programs.require(self.job, self.package.folder, name.rpartition("/")[2])

    def _filters(self, arguments: list[str]) -> tuple[list[str], list[str]]:
        """The files to name, and the arguments to go with them.

        More names would add to the script's own. So it runs whole, unless those are folders that hold all the files.
        """
        own = [
            (at, word)
            for at, (before, word) in enumerate(pairwise(["", *arguments]))
            if not word.startswith("-") and not _NAMES_FILE.fullmatch(before) and not _HAS_VALUE.fullmatch(before)
        ]
        if not self.files or sum(map(len, self.files)) > 20_000:
            return [], arguments
        folders = tuple(f"{word.removeprefix('./').rstrip('/')}/" for _, word in own)
        are_places = all(_TAKES_NO_VALUE.fullmatch(arguments[at - 1] if at else "") for at, _ in own)
        are_plain = all(re.fullmatch(r"[\w/-]+", folder) for folder in folders)
        if own and not (are_places and are_plain and all(each.startswith(folders) for each in self.files)):
            return [], arguments
        return self.files, [word for at, word in enumerate(arguments) if (at, word) not in own]

    def _vitest(self) -> RunnerOutput:
        program, *arguments = self._words()
        arguments = _after_subcommand(arguments)
        report = self.job.cache.temporary() / "vitest.json"
        filters, arguments = self._filters(arguments)
        options = [
            *self._leniency(filters),
            "--reporter=dot",
            "--reporter=json",
            f"--outputFile.json={report}",
        ]
        if self.coverage and not leaves_node(self.job, self.package):
            provider = self._boot("vitest-coverage.mjs")
            options += [
                "--coverage.enabled",
                "--coverage.provider=custom",
                f"--coverage.customProviderModule={provider}",
            ]
            options.append(f"--coverage.reportsDirectory={report.parent / 'unused'}")
        else:
            options.append("--coverage.enabled=false")
        argv = [*self._program(program), "run", *(f"./{each}" for each in filters), *arguments, *options]
        done = self._run(argv, **self._recording("vitest"))
        return RunnerOutput(
            done, self._reported(done, report), self._rerun("vitest", "run", *arguments), "-t", bool(filters)
        )

    def _jest(self) -> RunnerOutput:
        words = self._words()
        at = next(index for index, word in enumerate(words) if re.search(r"(?:^|/)jest(?:\.js)?$", word))
        program, arguments = [*self._program(words[0]), *words[1 : at + 1]], words[at + 1 :]
        report = self.job.cache.temporary() / "jest.json"
        filters, arguments = self._filters(arguments)
        options = [
            "--ci",
            *self._leniency(filters),
            "--json",
            f"--outputFile={report}",
            "--testLocationInResults",
            "--watchman=false",
            "--coverage=false",
        ]
        patterns = [re.sub(r"[^\w/-]", ".", f"/{each}") + "$" for each in filters]
        done = self._run([*program, *patterns, *arguments, *options], **self._recording("jest"))
        rerun = [*words[: at + 1], *arguments] if at else self._rerun("jest", *arguments)
        return RunnerOutput(done, self._reported(done, report), rerun, "-t", bool(filters))

    def _rerun(self, *words: str) -> list[str]:
        return [*{"npm": ["npx"], "pnpm": ["pnpm", "exec"], "yarn": ["yarn"]}[packages.manager(self.job)], *words]

    def _reported(self, done: Completed, report: Path) -> list[Case]:
        if not report.exists():
            if done.exit_code and re.search("No test(?:s| files) found", done.stdout + done.stderr):
                return []
            raise crashed(done)
        return results.read(report, lambda data: list(cases.of_jest(data)))

    def _node(self) -> RunnerOutput:
        program, *arguments = self._words()
        named = _positional(arguments)
        flags = [word for word in arguments if word not in named]
        expanded = [path for word in named for path in self._expand(word)]
        chosen = self._wanted([path for word in expanded for path in self._matching(word)] or self._found_by_node())
        report = self.job.cache.temporary() / "node.jsonl"
        options = [
            f"--test-reporter={(programs.BOOT / 'reporter.mjs').as_uri()}",
            f"--test-reporter-destination={report}",
        ]
        if self.job.runner.echo:
            options += ["--test-reporter=spec", "--test-reporter-destination=stdout"]
        env = self._measuring() | self._recording("node")
        done = self._run([*self._program(program), *options, *flags, *(chosen or expanded)], **env)
        if not report.exists():
            raise crashed(done)
        ran = results.read(report, lambda data: list(cases.of_node(data)))
        return RunnerOutput(done, ran, [program, *flags], "", bool(chosen))

    def _expand(self, word: str) -> list[str]:
        """A shell expands a pattern without quotes, and there `**` is `*`."""
        folder = self.job.side.checkout() / self.package.folder
        return sorted(glob.glob(word, root_dir=folder) if word in self.command.words else ()) or [word]

    def _matching(self, word: str) -> list[str]:
        """The files of the repository that Node takes a pattern for. One with more than stars is left as it is."""
        if "*" not in word or re.search(r"[{(\[?!]", word):
            return [word]
        pattern = packages.glob(word)
        paths = (
            path.removeprefix(self.package.folder) for path in self.job.tree if path.startswith(self.package.folder)
        )
        return [path for path in paths if pattern.fullmatch(f"{path}/")] or [word]

    def _found_by_node(self) -> list[str]:
        """Which TypeScript files it takes for tests depends on its version."""
        files = self.files or []
        return [] if any(each.endswith("ts") for each in files) else list(filter(_NODE_DEFAULT.search, files))

    def _wanted(self, tests: list[str]) -> list[str]:
        """Those among `files`. None if one is a folder, a pattern or a build product: all must run then."""
        paths, wanted = {each: os.path.normpath(each) for each in tests}, set(self.files or ())
        known = all(self.package.folder + path in self.job.tree for path in paths.values())
        return [each for each, path in paths.items() if known and path in wanted]

    def _measuring(self) -> dict[str, str]:
        return {"NODE_V8_COVERAGE": str(self.coverage)} if self.coverage else {}

    def _boot(self, name: str) -> Path:
        """A copy in a node_modules. There it is left out of coverage and Jest's stack traces, and Vite 6.4 takes it."""
        folder = self.job.cache.temporary() / "node_modules" / "scorecard"
        folder.mkdir(parents=True)
        return Path(shutil.copy(programs.BOOT / name, folder))

    def _recording(self, runner: str) -> dict[str, str]:
        """The variables that boot/recorder.cjs reads, and those that load it."""
        if not self.coverage:
            return {}
        recorder = str(self._boot("recorder.cjs"))
        root = os.path.realpath(self.job.side.checkout())
        env = {"SC_RECORD": str(self.coverage), "SC_RECORD_ROOT": root, "SC_RECORD_RUNNER": runner}
        if runner == "vitest":
            return env | {"SC_RECORDER": recorder}
        given = {**self.job.runner.env, **dict(self.command.env), **self._preloading()}.get("NODE_OPTIONS", "")
        return env | {"NODE_OPTIONS": f"--require {json.dumps(recorder, ensure_ascii=False)} {given}".strip()}

    def _other(self) -> RunnerOutput:
        manager, extra = packages.manager(self.job), self.job.test_args
        if self.command.kind == "script" or os.name != "posix":
            argv = rerun = [manager, "test", *(["--"] if manager == "npm" and extra else []), *extra]
        else:
            words = [*self.command.words, *map(shlex.quote, extra if self.command.kind == "runner" else ())]
            argv, rerun = ["sh", "-c", " ".join(words)], [manager, "test"]
        done = self._run(argv, **self._measuring())
        if self.command.is_check:  # Tests of types count as one test. Other checks count only when they fail.
            counts = self.command.tests_types and not done.exit_code
            return RunnerOutput(done, [Case(self.command.program, "passed")] if counts else [], rerun)
        return RunnerOutput(done, list(cases.printed(done)), rerun)


def plain(job: Job, paths: list[str], arguments: list[str]) -> Step:
    manager = packages.manager(job)
    argv = manager, "test", *(["--"] if manager == "npm" else []), *job.test_args, *paths, *arguments
    return Step("tests", argv, install=programs.INSTALL_NODE)


def leaves_node(job: Job, package: Package) -> bool:
    """Tests in a browser, or in Cloudflare's runtime, have no inspector to ask."""
    names = (name for each in (job.prefix, package.folder) for name in packages.package_at(job, each).dependencies)
    return any(name.startswith(("@vitest/browser", "@cloudflare/vitest-pool")) for name in names)


def _after_subcommand(arguments: list[str]) -> list[str]:
    return arguments[1:] if arguments[:1] in (["run"], ["watch"], ["dev"]) else arguments


def _positional(arguments: list[str]) -> list[str]:
    """The files and patterns among the arguments of `node --test`."""
    return [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if not word.startswith("-") and not _NAMES_FILE.fullmatch(before) and not re.match(r"--test-\w[^=]*$", before)
    ]


def _is_value(option: str, word: str) -> bool:
    takes = _TAKES_VALUE.fullmatch(option) is not None or word in ("true", "false")
    return bool(option) and "=" not in option and not word.startswith("-") and takes
