"""The tests gate of a PHP project: PHPUnit or Pest, with pcov or Xdebug."""

import os
import re
from functools import cache
from html import escape
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Coverage, Finding, Outcome, Step
from scorecard.formats import clover, junit
from scorecard.formats.junit import Case
from scorecard.git.layout import Layout
from scorecard.job import Job, building, diagnostics, results
from scorecard.job.building import once, output
from scorecard.job.runner import crashed
from scorecard.packs.php import project

_FATAL = re.compile(r"(?:Fatal|Parse) error: +(?P<message>.*?) in (?P<file>\S.*?)(?: on line |:)(?P<line>\d+)")
_NOT_LOADED = re.compile(r"(?:An error occurred inside PHPUnit|Error in bootstrap script|Pest\\Exceptions)")


def check(job: Job) -> Outcome:
    if building.is_unaffected(job):
        return building.UNAFFECTED
    if not project.test_files(job) and not project.config_file(job, project.PHPUNIT_CONFIGS):
        return building.no_tests(job, (".php",))
    name = project.test_runner(job)
    if (runner := project.program(job, name)) is None:
        package = "pestphp/pest" if name == "pest" else "phpunit/phpunit"
        raise ScError(f"{name} is not installed", project.install_hint(job, package))
    job = once(job, project.prepared)
    folder = job.cache.temporary()
    measures = job.config["engines.coverage"] and not job.run(_probe()).exit_code
    done = job.run(_step(job, runner, folder, measures))
    cases = _cases(folder / "junit.xml")
    if cases is None:
        return _stopped(job, done)
    rerun = name if os.path.isabs(runner) else project.command(job, runner)[-1]
    findings = [_failure(job, case, rerun) for case in cases if case.status == "failed"]
    summary = results.summary(cases, "the whole suite")
    if not summary.selected and (not done.exit_code or re.search("No tests (?:executed|found)", output(done))):
        return building.no_tests(job, (".php",), f"{name} ran no test")
    if done.exit_code and not findings:  # The project fails on warnings or risky tests.
        findings = [diagnostics.failed(job, "test.failed", done)]
    return Outcome(tuple(findings), tests=summary, coverage=_coverage(job, folder / "clover.xml", measures))


def _probe() -> Step:
    return Step("coverage", project.PCOV.probe, install=project.PHP.install)


def _step(job: Job, runner: str, folder: Path, measures: bool) -> Step:
    config = project.config_file(job, project.PHPUNIT_CONFIGS)
    settings = ["memory_limit=-1", "display_errors=stderr"]
    options = ["--colors=never", "--log-junit", str(folder / "junit.xml")]
    if project.test_runner(job) == "pest":
        options.append("--ci")  # Without it, one `->only()` leaves out every other test.
    if measures:
        settings += ["pcov.enabled=1", f"pcov.directory={job.folder}", "pcov.exclude=~/vendor/~"]
        options += ["--coverage-clover", str(folder / "clover.xml"), *_filter(job, config)]
    if not config:
        options += _without_config(job)
    env = {"XDEBUG_MODE": "coverage" if measures else "off", **project.PLAIN_OUTPUT}
    return Step("tests", (*project.command(job, runner, *settings), *job.test_args, *options), env, project.PHP.install)


def _filter(job: Job, config: str | None) -> list[str]:
    """PHPUnit measures nothing until it is told which files are the product."""
    text = re.sub(r"<!--.*?-->", "", Layout(job.tree).text(config or ""), flags=re.S)
    if re.search(r"<(?:include|whitelist)\b", text):
        return []
    product = (path for path in job.sources((".php",), everything=True) if not job.scope.is_test(path))
    tops = sorted({path.removeprefix(job.prefix).partition("/")[0] for path in product})
    return [f"--coverage-filter=./{top}" for top in tops]


def _without_config(job: Job) -> list[str]:
    tops = {path.removeprefix(job.prefix).partition("/")[0] for path in project.test_files(job)}
    autoloader = job.side.checkout() / project.vendor(job) / "autoload.php"
    bootstrap = [f"--bootstrap={os.path.relpath(autoloader, job.folder)}"] if autoloader.exists() else []
    if len(tops) == 1:
        return [*bootstrap, f"./{tops.pop()}"]
    # PHPUnit 9 takes one path, and the project's folder would bring in the tests of vendor/.
    places = "".join(f"<{kind}>{escape(top)}</{kind}>" for top in sorted(tops) for kind in [_kind(job, top)])
    suite = f'<phpunit><testsuites><testsuite name="all">{places}</testsuite></testsuites></phpunit>'
    (job.folder / "phpunit.xml").write_text(suite, "utf-8")
    return bootstrap


def _kind(job: Job, top: str) -> str:
    return "file" if job.prefix + top in job.tree else "directory"


def _cases(report: Path) -> list[Case] | None:
    """None when the run stopped before its end: PHPUnit writes the report last."""
    return results.read(report, junit.parse) if report.exists() and report.stat().st_size else None


def _stopped(job: Job, done: Completed) -> Outcome:
    """A fatal error, or an `exit` with any status, in the code under test."""
    text = output(done)
    if (fatal := _FATAL.search(text)) and (path := diagnostics.repository_path(job, fatal["file"])):
        message = diagnostics.cleaned(job, f"The tests stopped: {fatal['message']}")
        return Outcome((diagnostics.always_new(job, Finding("test.failed", path, message, int(fatal["line"]))),))
    if done.exit_code and (fatal or _NOT_LOADED.search(text)):
        return Outcome((diagnostics.failed(job, "test.failed", done),))
    if not done.exit_code and re.search("No tests (?:executed|found)", text):
        return building.no_tests(job, (".php",), "phpunit ran no test")
    raise crashed(done, "The run ended before its last test. Look for an `exit` or `die` in the code under test.")


def _failure(job: Job, case: Case, runner: str) -> Finding:
    file = case.file.partition("::")[0]  # Pest adds the test's name.
    path = diagnostics.repository_path(job, file)
    name = re.sub(r"([^\w ])", r"\\\1", re.sub(r" with data set .*", "", case.name))
    rerun = [runner, "--filter", name, *diagnostics.arguments(job, [path] if path else [])]
    # Between the test's name, which Pest joins to the message, and its trace.
    said = re.sub(rf"\A(?:{re.escape(case.name)}|[^\n]*::[^\n]*\n)", "", case.detail).partition("\n\n")[0]
    return results.failure(job, case._replace(file=file, message=case.message or said), rerun)


def _coverage(job: Job, report: Path, measures: bool) -> Coverage:
    if not measures:
        return building.unavailable(
            ScError("PHP has neither pcov nor Xdebug to measure coverage", project.PCOV.install)
        )
    if not report.exists():
        return lambda _: None
    hits = cache(lambda: results.in_repository(job, results.read(report, clover.parse)))
    return lambda path: hits().get(path)
