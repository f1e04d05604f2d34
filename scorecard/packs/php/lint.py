"""The lint gate of a PHP project: PHPStan."""

import json
import re
from collections.abc import Iterator
from typing import Any

from scorecard.checks.imports.layout import Layout
from scorecard.engine.job import Job
from scorecard.engine.process import crashed
from scorecard.errors import ScError
from scorecard.model import Finding, Outcome, Step
from scorecard.packs import building, diagnostics
from scorecard.packs.building.workshop import workshop_of
from scorecard.packs.php import project


def check(job: Job) -> Outcome:
    """An edit can break a caller in another file, so PHPStan gets the whole project. Its cache finds what to redo."""
    config = project.config_file(job, project.PHPSTAN_CONFIGS)
    program = project.program(job, "phpstan")
    if program is None and (config or "phpstan/phpstan" in project.required(project.manifest(job), "require-dev")):
        return building.lacks_linter("phpstan", project.install_hint(job, "phpstan/phpstan"))
    if program is None:
        return building.no_linter(job)
    if job.touched is not None and not any(re.search(r"\.(?:php|neon|dist|stub|json|lock)$", p) for p in job.touched):
        return Outcome()
    job = building.once(job, project.prepared)
    (cache := workshop_of(job).own / "phpstan").mkdir(exist_ok=True)
    options = "analyse", "--no-progress", "--no-interaction", "--error-format=json", "--memory-limit=-1"
    argv = *project.command(job, program), *options, *_subject(job, config)
    done = job.run(Step("lint", argv, {"TMPDIR": str(cache)}, project.PHP.install))
    try:
        report = json.JSONDecoder().raw_decode(done.stdout, done.stdout.index('{"totals"'))[0]
        findings = tuple(_findings(job, report, config))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise crashed(done) from None
    if done.exit_code and not (report["files"] or report["errors"]):
        raise crashed(done)
    return Outcome(findings)


def _subject(job: Job, config: str | None) -> list[str]:
    """What the project's settings leave unsaid."""
    text = Layout(job.tree).text(config or "")
    level = [] if re.search(r"^\s*(?:level|includes):", text, re.M) else ["--level=0"]
    if re.search(r"^\s*paths:", text, re.M):
        return level
    product = (path for path in job.sources((".php",), everything=True) if not job.scope.is_test(path))
    return level + sorted({f"./{path.removeprefix(job.prefix).partition('/')[0]}" for path in product})


def _findings(job: Job, report: dict[str, Any], config: str | None) -> Iterator[Finding]:
    for shown, entry in dict(report["files"]).items():  # An empty table is a list in PHP's JSON.
        for each in entry["messages"]:
            file = shown.partition(" (in context of ")[0]
            place = file, each["line"] or 1, 1
            yield from diagnostics.located(job, "lint.failed", *place, each.get("identifier", ""), each["message"])
    for message in report["errors"]:
        if re.match(r"Internal error|Child process|Reached internal", message):
            raise ScError(f"PHPStan crashed: {message[:600]}", "Run it yourself with --debug.")
        yield Finding("lint.failed", config or f"{job.prefix}composer.json", diagnostics.cleaned(job, message))
