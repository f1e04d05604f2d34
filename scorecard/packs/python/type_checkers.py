"""mypy, pyright, ty and pyrefly. Each checks the whole project, since an edit can break a file that it leaves alone."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Finding, Outcome, Step
from scorecard.base.paths import is_under, join
from scorecard.job import Job, diagnostics
from scorecard.job.learned import Call
from scorecard.job.runner import crashed
from scorecard.job.scope import is_sample
from scorecard.packs.python import environment, programs, settings, usage
from scorecard.packs.python.environment import Environment
from scorecard.packs.python.usage import Use
from scorecard.selection.inputs import digest

_RULE = "compile.error"
_MYPY_LINE = re.compile(
    r"(?P<file>.+?)(?::(?P<line>\d+))?(?::(?P<column>\d+))?: error: (?P<message>.*?)(?:  \[(?P<code>[\w-]+)\])?"
)
_MYPY_OPTIONS = "--no-pretty --no-color-output --no-error-summary --show-column-numbers --hide-error-context".split()
_TY_LINE = r"(?P<file>.+?):(?P<line>\d+):(?P<column>\d+): (?:LEVELS)\[(?P<code>[\w-]+)\] (?P<message>.*)"
_NAME_MODULES = ("-p", "--package", "-m", "--module")


class Checker(NamedTuple):
    """A type checker, ready to start."""

    job: Job
    use: Use
    program: programs.FoundProgram
    python: Environment

    @property
    def start(self) -> Job:
        return self.use.start(self.job)

    def targets(self) -> list[str]:
        return diagnostics.arguments(self.start, [each or "." for each in self.use.call.targets])

    def run(self, *words: str, env: dict[str, str] | None = None) -> Completed:
        argv = str(self.program.path), *self.use.subcommand, *self.use.call.words, *words
        return self.start.run(Step("compile", argv, self.python.variables(self.job) | (env or {})))

    def counts_warnings(self, done: Completed, *, has_errors: bool) -> bool:
        """Settings can make warnings fail too, which shows in the exit status."""
        is_asked = not {"--warnings", "--error-on-warning"}.isdisjoint(self.use.call.words)
        return is_asked or self.job.focus is not None or (done.exit_code == 1 and not has_errors)


def uses(job: Job) -> list[Use]:
    """All that the project's commands run. Of those that only have settings, the first that is installed."""
    found = usage.of(job, "python.type_checker", usage.TYPE_CHECKERS)
    if len(found) < 2 or found[0].is_learned:
        return found
    return [min(found, key=lambda use: (use.program(job).path is None, not use.is_required))]


def check(job: Job) -> Outcome:
    found = uses(job)
    due = (use for use in found if _is_edited(job, use) or use.is_reconfigured(job))
    return diagnostics.combined(partial(_check, job, use) for use in (*due, *_on_scripts(job, found)))


def _on_scripts(job: Job, found: list[Use]) -> Iterator[Use]:
    """A hook also passes scripts with no suffix. Each has a run of its own, as mypy names them all `__main__`."""
    for use in (each for each in found if each.call.invocation.takes_files):
        by_name = use.call.invocation._replace(takes_files=False)
        for path in filter(use.call.covers, job.scripts(usage.INTERPRETERS)):
            yield use._replace(call=Call(by_name, use.call.options, (path,)))


def _is_edited(job: Job, use: Use) -> bool:
    return job.changed is None or any(_is_code(use, path) for path in job.changed)


def _is_code(use: Use, path: str) -> bool:
    """A script with no suffix counts where the command names it."""
    return path.endswith((".py", ".pyi", "py.typed", ".lock", "baseline.json")) or path in use.call.targets


def _check(job: Job, use: Use) -> Outcome:
    python, program = environment.require(job), use.program(job)
    if program.path:
        try:
            return _outcome(job, use, _remembered(Checker(job, use, program, python)))
        except ScError as error:
            job.runner.require_time(use.name)
            if program.sees_packages:
                raise
            # One from PATH may lack the project's plugins.
            program = program._replace(why=f"on PATH cannot check this project: {error.message.splitlines()[-1]}")
    if use.is_required:
        return programs.lacking(job, "types", program, 'python.type_checker = "none"')
    return Outcome(absent=f"only syntax was checked: {use.name} has settings, but {program.why}")


def _outcome(job: Job, use: Use, findings: list[Finding]) -> Outcome:
    listed = job.change.paths if job.change.mode == "paths" else None
    own = (each for each in findings if job.owns(each.file) and (listed is None or each.file in listed))
    return Outcome(use.judged(job, (diagnostics.as_type_error(each, use.name) for each in own)))


def _remembered(checker: Checker) -> list[Finding]:
    job, use, program = checker.job, checker.use, str(checker.program.path)
    configuring = (path for path in settings.files(job, use.name, use.named_settings) if path in job.tree)
    paths = sorted({*filter(partial(_is_code, use), job.tree), *configuring})
    tool = program, str(os.stat(program).st_mtime_ns), repr(use.call), checker.python.distributions
    results = diagnostics.Remembered(job, f"types-{_identity(checker)}", tool, paths)
    if (findings := results.of_base()) is None:
        findings = _CHECKERS[use.name](checker)
        if all(each.key != "syntax" for each in findings):  # A kept result would not show that the checker stopped.
            results.keep(findings)
    return findings


def _identity(checker: Checker) -> str:
    """Names the caches of one way to run one checker."""
    use = checker.use
    return f"{digest(use.name, use.call.folder, *use.call.words, *use.call.targets)[:8]}-{checker.job.prefix}"


def _believed(done: Completed, findings: Iterable[Finding], reported: bool) -> list[Finding]:
    """A failure with no error to show is a crash."""
    if done.exit_code not in (0, 1, 2) or (done.exit_code and not reported):
        raise crashed(done)
    return list(findings)


def _mypy(checker: Checker) -> list[Finding]:
    job, name = checker.job, f"{checker.job.side.name}-{_identity(checker)}"
    values = settings.values(checker.start, "mypy", checker.use.named_settings)
    if not (tries := _mypy_targets(checker, values)):
        return []
    cache = job.cache.folder(f"mypy-{name}")
    if _has_hidden_edit(job, checker.use, f"mypy-stamps-{name}"):
        shutil.rmtree(cache, ignore_errors=True)
    options, env = [*_mypy_options(checker, values), f"--cache-dir={cache}"], _mypy_path(checker)
    for targets in tries:
        done = checker.run(*options, *targets, env=env)
        if done.exit_code == 2 and not _MYPY_LINE.match(done.stdout):  # Its cache may be damaged.
            shutil.rmtree(cache, ignore_errors=True)
            done = checker.run(*options, *targets, env=env)
        # On the base, a stop at a syntax error tells the comparison that mypy has seen no other file.
        is_broken_base = job.focus is not None and targets is tries[-1] and done.stdout.rstrip().endswith("[syntax]")
        if done.exit_code != 2 or is_broken_base:
            found = diagnostics.from_lines(checker.start, _RULE, _MYPY_LINE, done.stdout)
            return _believed(done, found, ": error: " in done.stdout)
    # It stopped at an error, and so cannot vouch for the rest.
    raise crashed(done, "Mend this, or set `files` in mypy's settings.")


def _mypy_options(checker: Checker, values: dict[str, Any]) -> Iterator[str]:
    yield from _MYPY_OPTIONS
    if not checker.program.sees_packages:
        yield f"--python-executable={checker.python.python}"
    if "install_types" in values:
        yield from ("--no-install-types", "--interactive")


def _mypy_path(checker: Checker) -> dict[str, str]:
    """A package that is named as a module must be found in the judged code, and not where it is installed."""
    call, job = checker.use.call, checker.job
    paths = [value for name, value in call.invocation.env if name == "MYPYPATH"][-1:]
    if call.values(*_NAME_MODULES) and (job.folder / "src").is_dir():
        paths.append(str(job.folder / "src"))
    return {"MYPYPATH": os.pathsep.join(paths)} if paths else {}


def _mypy_targets(checker: Checker, values: dict[str, Any]) -> list[list[str]]:
    """The arguments that name what to check, and those to try if mypy stops, as it does at two modules of one name."""
    job, call = checker.job, checker.use.call
    if call.invocation.takes_files:  # A hook names the changed files, which can break any of the others.
        tries = (_hook_files(checker, everything=everything) for everything in (True, False))
        return [diagnostics.arguments(checker.start, paths) for paths in tries if paths]
    if call.targets or call.values(*_NAME_MODULES) or values.keys() & {"files", "packages", "modules"}:
        return [checker.targets()]
    wide, narrow = (diagnostics.arguments(checker.start, paths) for paths in _guessed_targets(job, call.folder, values))
    return [wide, ["--explicit-package-bases", *wide], narrow or ["."]] if wide else []


def _hook_files(checker: Checker, *, everything: bool) -> list[str]:
    """mypy refuses a file that it is given twice, and a module beside its stub."""
    call, job = checker.use.call, checker.job
    paths = filter(call.covers, job.sources((".py", ".pyi"), everything=everything))
    alone = (path for path in paths if f"{path}i" not in job.tree)
    return [*call.targets, *(path for path in alone if not any(is_under(path, each) for each in call.targets))]


def _guessed_targets(job: Job, folder: str, values: dict[str, Any]) -> tuple[list[str], list[str]]:
    """`src`, or else each module and folder at the top; and the same without the folders that are no packages.

    mypy applies `exclude` only while it walks, so what it leaves out is never named.
    """
    excluded = values.get("exclude") or []
    paths = job.sources((".py",), everything=True)
    with suppress(re.error, TypeError, AttributeError):  # mypy says what is wrong with it.
        patterns = [re.compile(each.strip()) for each in ([excluded] if isinstance(excluded, str) else excluded)]
        paths = [path for path in paths if not any(each.search(path.removeprefix(folder)) for each in patterns)]
    tops = sorted({"".join(path.removeprefix(job.prefix).partition("/")[:2]) for path in paths} - {"setup.py"})
    if "src/" in tops:
        return [f"{job.prefix}src"], [f"{job.prefix}src"]
    narrow = [top for top in tops if top.endswith(".py") or f"{job.prefix}{top}__init__.py" in job.tree]
    aside = [top for top in tops if top.startswith(".") or is_sample(top) or job.scope.is_test(job.prefix + top)]
    wide = [top for top in tops if top in narrow or top not in aside]
    return [join(job.prefix, top) for top in wide], [join(job.prefix, top) for top in narrow]


def _has_hidden_edit(job: Job, use: Use, name: str) -> bool:
    """mypy takes a file of the same size, saved within the same second, for the one that it checked."""
    stamps = {}
    known = job.cache.load(name) or {}
    for path in job.tree:
        if _is_code(use, path) and job.tree.is_file(path):
            status = os.stat(job.side.checkout() / path)
            stamps[path] = (int(status.st_mtime), status.st_size), job.tree.entry(path)
    job.cache.store(name, stamps)
    return any(
        path in known and known[path][0] == stamp and known[path][1] != entry for path, (stamp, entry) in stamps.items()
    )


def _pyright(checker: Checker) -> list[Finding]:
    own = "--outputjson", "--pythonpath", checker.python.python, *_baseline_copy(checker)
    done = checker.run(*own, *checker.targets())
    rows = _rows(done, "generalDiagnostics")
    warns = checker.counts_warnings(done, has_errors=any(row["severity"] == "error" for row in rows))

    def findings() -> Iterator[Finding]:
        for row in rows:
            if row["severity"] == "error" or (warns and row["severity"] == "warning"):
                start = row.get("range", {}).get("start", {"line": 0, "character": 0})
                place = row["file"], start["line"] + 1, start["character"] + 1
                yield from diagnostics.located(checker.start, _RULE, *place, row.get("rule", ""), row["message"])

    return _believed(done, _for_hook(checker, findings()), done.exit_code == 1)


def _baseline_copy(checker: Checker) -> list[str]:
    """basedpyright rewrites its baseline when an error in it has been mended, so it is given a copy."""
    start = checker.start
    if checker.use.name != "basedpyright":
        return []
    values = settings.values(start, "basedpyright", []) | settings.values(start, "pyright", [])
    named = [*checker.use.call.values("--baselinefile"), values.get("baselineFile"), ".basedpyright/baseline.json"]
    baseline = start.folder / str(next(filter(None, named)))
    if not baseline.is_file():
        return []
    return ["--baselinefile", str(shutil.copyfile(baseline, start.cache.temporary() / "baseline.json"))]


def _ty(checker: Checker) -> list[Finding]:
    own = "--output-format=concise", "--color=never", f"--python={checker.python.python}"
    done = checker.run(*own, *checker.targets())
    levels = "error|warning" if checker.counts_warnings(done, has_errors=": error[" in done.stdout) else "error"
    found = diagnostics.from_lines(checker.start, _RULE, re.compile(_TY_LINE.replace("LEVELS", levels)), done.stdout)
    return _believed(done, _for_hook(checker, found), done.exit_code == 1)


def _pyrefly(checker: Checker) -> list[Finding]:
    done = checker.run("--output-format=json", f"--python-interpreter-path={checker.python.python}", *checker.targets())
    errors = [row for row in _rows(done, "errors") if row.get("severity", "error") == "error"]
    places = ((row["path"], row["line"], row["column"], row["name"], row["description"]) for row in errors)
    found = (each for place in places for each in diagnostics.located(checker.start, _RULE, *place))
    return _believed(done, _for_hook(checker, found), bool(errors))


def _for_hook(checker: Checker, findings: Iterable[Finding]) -> Iterator[Finding]:
    """These checkers report only on the files that a hook gives them."""
    call = checker.use.call
    return (each for each in findings if not call.invocation.takes_files or call.covers(each.file))


def _rows(done: Completed, key: str) -> list[dict[str, Any]]:
    try:
        return list(json.loads(done.stdout[done.stdout.index("{") :])[key])
    except (ValueError, KeyError):
        raise crashed(done) from None


_CHECKERS: dict[str, Callable[[Checker], list[Finding]]] = {
    "mypy": _mypy,
    "pyright": _pyright,
    "basedpyright": _pyright,
    "ty": _ty,
    "pyrefly": _pyrefly,
}
