"""The steps of a package's `lint` script that no gate runs in a way of its own, such as stylelint or knip."""

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from scorecard.base.model import Completed, Finding, Outcome
from scorecard.formats.commands import shell
from scorecard.job import Job, diagnostics, learned
from scorecard.job.building import once
from scorecard.job.checkout import Side
from scorecard.packs.node import linters, packages, programs, scripts, site
from scorecard.packs.node.packages import Package

# The lint, types and format gates do these. A member's own script stands for one that starts those of all members.
_OF_A_GATE = re.compile(
    rf"(?:{'|'.join(linters.SETTINGS)}|tsc|vue-tsc|tsgo|prettier|oxfmt|dprint"
    r"|(?:next|ng|expo|vue-cli-service) lint|echo|true|exit)(?: .*)?"
)
_EDITS = re.compile(r" --(?:fix|write|output)\b| -[a-z]{0,2}[wo](?: |$)|(?:^| )git (?!diff|grep|ls-files|status)")
_NAMED_AS_EDITING = re.compile(r"(?:^|[ /:])(?:fix|format|fmt|lint-staged|sort-package-json|doctoc)\b")
_ONLY_CHECKS = re.compile(r" (?:--check|check)\b")
_OPTIONAL_FIX = ("stylelint", "markdownlint", "markdownlint-cli2", "textlint", "knip", "tslint")
_READS_PROSE = re.compile(r"md\b|markdown|remark|spell|textlint|alex|vale|docs")


class LintStep(NamedTuple):
    package: Package
    text: str  # As the script has it.
    argv: tuple[str, ...] = ()  # Empty for one that is not run.
    env: tuple[tuple[str, str], ...] = ()
    why_not: str = ""

    @property
    def notice(self) -> str:
        return f"`{self.text}` in {self.package.folder}package.json is not run, as it {self.why_not}"


def of(job: Job, own: list[Package]) -> list[LintStep]:
    """Of a project's packages, its root first."""
    return [step for each in own for step in _of(job, each, has_members=each is own[0] and len(own) > 1)]


def _of(job: Job, package: Package, *, has_members: bool) -> list[LintStep]:
    """What the test script also runs is left to the tests gate."""
    if "lint" not in package.scripts:
        return []
    commands = scripts.commands(package, "lint") if os.name == "posix" else None
    if commands is None:
        return list(_whole_script(job, package, has_members=has_members))
    tested = {each.words for each in scripts.test_commands(package, has_members=has_members)}
    own = (each for each in commands if each.words not in tested)
    return [_step(package, each) for each in own if _is_left(" ".join([each.program, *each.words[1:]]), has_members)]


def _is_left(text: str, has_members: bool) -> bool:
    return not _OF_A_GATE.fullmatch(text) and not (has_members and scripts.fans_out(text))


def _step(package: Package, command: scripts.ScriptCommand) -> LintStep:
    words = command.words
    if command.program in _OPTIONAL_FIX:
        words = tuple(word for word in words if word not in ("--fix", "--cache"))
    text = " ".join(words)
    if command.kind == "gate" or command.words[1:2] == ("outdated",):
        return LintStep(package, text, why_not="needs the network")
    if _edits(text):
        return LintStep(package, text, why_not="may edit files")
    return LintStep(package, text, ("sh", "-c", text), command.env)


def _edits(text: str) -> bool:
    return bool(_EDITS.search(text) or (_NAMED_AS_EDITING.search(text) and not _ONLY_CHECKS.search(text)))


def _whole_script(job: Job, package: Package, *, has_members: bool) -> Iterator[LintStep]:
    """A script that only a shell can take apart runs whole, if it has a step of its own and edits nothing."""
    found, source = learned.invocations(job, folder=package.folder), f"{package.folder}package.json"
    own = [each for each in found if each.tasks[:1] == ("lint",) and each.source == source]
    texts = [" ".join([each.program, *each.args]) for each in own]
    # The gates know only the commands that start in a package's folder.
    astray = [text for each, text in zip(own, texts, strict=True) if f"{each.folder}package.json" not in job.tree]
    plain = (" ".join(words) for words in shell.commands(package.scripts["lint"]) if words[0] in ("grep", "git"))
    left, argv = (
        astray + [text for text in (*texts, *plain) if _is_left(text, has_members)],
        (packages.manager(job), "run", "lint"),
    )
    if left and any(map(_edits, [*texts, *left])):
        yield LintStep(package, left[0], why_not="is in a script that may edit files")
    elif left:
        yield LintStep(package, " ".join(argv), argv)


def check(job: Job, step: LintStep) -> Outcome:
    if not _is_reached(job, step):
        return Outcome()
    if not step.argv:
        return Outcome(absent=step.notice)
    there = once(job, _in_copy)
    done = programs.run(there, "lint", step.package.folder, step.argv, dict(step.env))
    return Outcome((_failure(there, step, done),) if done.exit_code else ())


def _in_copy(job: Job) -> Job:
    """A tool's settings can turn its fixes on, as `"fix": true` does for markdownlint-cli2."""
    there = site.load(job).job
    if there.side.is_copy:
        return there
    side = Side(job.tree, job.change.repository, f"lint-{hashlib.sha256(os.fsencode(job.prefix)).hexdigest()[:8]}")
    job.side.until_closed.callback(side.close)
    return replace(there, side=side)


def _is_reached(job: Job, step: LintStep) -> bool:
    if job.touched is None:
        return True
    inside = [path for path in job.touched if path.startswith(step.package.folder)]
    reads_prose = _READS_PROSE.search(f"{step.text} {step.package.scripts['lint']}")
    return any(reads_prose or not path.endswith((".md", ".rst")) for path in inside)


def _failure(job: Job, step: LintStep, done: Completed) -> Finding:
    """Its output has no known form, so the base excuses it only by printing the same, apart from places and times."""
    said = diagnostics.cleaned(job, done.stdout + done.stderr)
    lines = sorted(re.sub(r"[\d\s]+", "", line) for line in said.splitlines())
    key = hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()[:12]
    finding = diagnostics.failed(job, "lint.failed", done._replace(command=step.text))
    action = f"Run `{step.text}`, and mend what it reports."
    return finding._replace(file=f"{step.package.folder}package.json", key=key, status=None, action=action)
