"""The lint gate of a PHP project: PHPStan."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.model import Finding, Outcome, Step
from scorecard.base.paths import join
from scorecard.base.shapes import strings
from scorecard.job import Job, building, diagnostics, learned
from scorecard.job.checkout.build import build_copy_of
from scorecard.job.runner import crashed
from scorecard.packs.php import project

_INCLUDED = re.compile(r"""^\s*-\s*["']?(?:%currentWorkingDirectory%/)?([^\s"']+\.(?:neon|dist))""", re.M)
# `analyse` is its default command.
_ARGUMENTS = re.compile(r"(?<![\w@-])phpstan(?:\.phar)?( +(?:analy[sz]e|-)[^&|;\n]*)")


def check(job: Job) -> Outcome:
    """An edit can break a caller in another file, so PHPStan gets the whole project. Its cache finds what to redo."""
    config = project.config_file(job, (*_scripted(job, "-c|--configuration"), *project.PHPSTAN_CONFIGS))
    program = project.program(job, "phpstan")
    if program is None and not (config or project.uses_phpstan(job)):
        return building.no_linter(job)
    if job.touched is not None and not any(re.search(r"\.(?:php|neon|dist|stub|json|lock)$", p) for p in job.touched):
        return Outcome()
    if program is None:
        return learned.lacks(job, "lint", "phpstan", project.install_hint(job, "phpstan/phpstan"))
    job = building.once(job, project.prepared)
    (cache := build_copy_of(job).own / "phpstan").mkdir(exist_ok=True)
    options = "analyse", "--no-progress", "--no-interaction", "--error-format=json", "--memory-limit=-1"
    argv = *project.command(job, program), *options, *_subject(job, config)
    done = job.run(Step("lint", argv, {"TMPDIR": str(cache), **project.PLAIN_OUTPUT}, project.PHP.install))
    try:
        report = json.JSONDecoder().raw_decode(done.stdout, done.stdout.index('{"totals"'))[0]
        findings = tuple(_findings(job, report, config))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise crashed(done) from None
    if done.exit_code and not (report["files"] or report["errors"]):
        raise crashed(done)
    return Outcome(findings)


def _scripted(job: Job, option: str) -> list[str]:
    """The value that a Composer script gives one of PHPStan's options."""
    runs = _ARGUMENTS.findall("\n".join(strings(project.manifest(job), "scripts", "*", "*")))
    found = re.search(
        rf"""\s(?:{option})[= ]?["']?([\w./-]+)""",
        next((text for text in runs if "--generate-baseline" not in text), ""),
    )
    return [join("", found[1])] if found else []


def _settings(file: Path) -> str:
    """With the files that it includes."""
    files, text = [file], ""
    for each in files:
        own = text_of(each.read_bytes()) if each.is_file() else ""
        files += {(each.parent / name).resolve() for name in _INCLUDED.findall(own)}.difference(files)
        text += f"\n{own}"
    return text


def _subject(job: Job, config: str | None) -> list[str]:
    """What the project's settings leave unsaid. With a settings file, PHPStan has no default level."""
    text = _settings(job.side.checkout() / config) if config else ""
    has_level = re.search(r"^\s*(?:level:|customRulesetUsed:\s*true)|config\.level", text, re.M)
    levels = _scripted(job, "-l|--level") or ([] if has_level else ["0"])
    options = [f"--level={each}" for each in levels]
    options += [f"--configuration={config.removeprefix(job.prefix)}"] if config else []
    if re.search(r"^(?:\t| {1,4})paths:", text, re.M):  # Deeper down, it belongs to an ignored error.
        return options
    product = (path for path in job.sources((".php",), everything=True) if not job.scope.is_test(path))
    return options + sorted({f"./{path.removeprefix(job.prefix).partition('/')[0]}" for path in product})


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
