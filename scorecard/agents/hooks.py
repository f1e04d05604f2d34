"""What happens at each of a coding agent's hooks. `dialects` has the agents' own formats."""

import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from scorecard.agents import keeper, session
from scorecard.agents.dialects import HookCall, Reply
from scorecard.agents.session import AgentSession
from scorecard.base.errors import ScError
from scorecard.base.files import relative, write_atomically
from scorecard.base.text import visible
from scorecard.git.repository import Repository
from scorecard.git.tree import Tree
from scorecard.job import Job

MOST_BLOCKS = 3

_BASE_NAME = "the agent's start"
_EDIT_SECONDS = 5  # A linter that takes longer is left to the stop.


class Hook(NamedTuple):
    call: HookCall
    repository: Repository
    folder: Path  # The one to judge.

    @property
    def file(self) -> Path:
        return session.file_for(self.repository, self.call.session, relative(self.folder, self.repository.root))

    @property
    def keeper_address(self) -> Path:
        return self.file.with_suffix(".socket")

    def keep_linter_loaded(self) -> None:
        address, repository = self.keeper_address, self.repository
        if keeper.is_wanted(repository.root, repository.work_tree) and not keeper.is_running(address):
            keeper.start(address, self.folder)

    def load(self) -> AgentSession | None:
        return session.load(self.file, self.repository)

    def load_or_head(self) -> AgentSession:
        """Hooks that were added in the middle of a conversation judge all that is not committed."""
        return self.load() or AgentSession(self.repository.head)


def start(hook: Hook) -> Reply:
    """A conversation that is resumed or compacted keeps its start."""
    if hook.load() is None:
        session.save(hook.file, session.begin(hook.repository, hook.folder))
    hook.keep_linter_loaded()
    return Reply()


def end(hook: Hook) -> Reply:
    """The note of its start stays, since the conversation may be resumed."""
    keeper.end(hook.keeper_address)
    return Reply()


def prompt(hook: Hook) -> Reply:
    """What the person has edited, pulled or checked out since the agent's last pass is not the agent's work."""
    known = hook.load()
    if known is None or known.is_settled:
        known = session.begin(hook.repository, hook.folder)
    known.is_settled = False
    session.save(hook.file, known)
    hook.keep_linter_loaded()
    return Reply()


def edit(hook: Hook) -> Reply:
    """Syntax, lint and secrets, in just the files that the tool wrote."""
    now, root = hook.repository.work_tree, hook.repository.root
    named = (relative(os.path.realpath(hook.call.cwd / name), root) for name in hook.call.files)
    paths = [path for path in named if now.is_file(path) and (root / path).is_relative_to(hook.folder)]
    if not paths:
        return Reply()
    known = hook.load_or_head()
    if known.is_settled:
        session.save(hook.file, replace(known, is_settled=False))
    lines = _new_findings(hook, known, paths)
    hook.keep_linter_loaded()
    return Reply(for_agent="\n".join(["Scorecard: this edit has new findings.", *lines]) if lines else "")


def _new_findings(hook: Hook, known: AgentSession, paths: list[str]) -> list[str]:
    """Advisory ones are listed too. A check that cannot run is left for the stop to report."""
    from scorecard.agents import advice
    from scorecard.engine.analyze import Request, analyze, open_job
    from scorecard.engine.verdict import by_urgency

    request = Request(str(hook.folder), diff=_BASE_NAME, bases=_before_edit(known, paths), budget_seconds=_EDIT_SECONDS)
    with ExitStack() as stack:
        job = open_job(request, stack)
        with job.runner.turn:  # A syntax check may run a command.
            broken = list(_syntax_errors(job, paths))
        needs_build = any(not pack.syntax for pack in map(job.pack_of, paths) if pack)
    gates = "secrets" if broken else "types,lint,secrets" if needs_build else "lint,secrets"
    watch = partial(keeper.lend, hook.keeper_address) if hook.keeper_address.exists() else None
    report = analyze(replace(request, only=gates), watch)
    rows = [row for row in report["findings"] if row["span"] and row["status"] == "new" and row["severity"] != "info"]
    return [*broken, advice.listing(by_urgency(report, rows))] if rows else broken


def _before_edit(known: AgentSession, paths: list[str]) -> Callable[[Repository], list[Tree]]:
    """The base is the work tree with the earlier versions of the paths, so that only they count as changed."""
    from scorecard.checks.weakening.earlier_tests import with_versions

    return lambda repository: [with_versions(repository.work_tree, known.base(repository), paths)]


def _syntax_errors(job: Job, paths: list[str]) -> Iterator[str]:
    from scorecard.secrets.redact import redact

    for path in paths:
        pack = job.pack_of(path)
        if pack is None or pack.syntax is None or not job.scope.is_source(job.tree, path):
            continue
        with suppress(ScError):  # The stop says what keeps a check from running.
            for error in pack.syntax(job, [path]):
                base = job.on_base(job.change.bases[0])
                # With no status it may be a gap in our grammar, which the earlier version would show too.
                is_old = not error.status and path in base.tree and any(pack.syntax(base, [path]))
                if error.status != "existing" and not is_old:
                    yield visible(f"- {path.removeprefix(job.prefix)}:{error.line or 1}: {redact(error.message, ())}")


def stop(hook: Hook) -> Reply:
    """Judges everything since the agent began. It is sent back a few times at most, and then the person is told."""
    if hook.call.was_interrupted:
        return Reply()
    known, now = hook.load_or_head(), hook.repository.work_tree
    is_idle = known.commit == hook.repository.head and known.base(hook.repository).entries() == now.entries()
    reply = Reply() if is_idle else _judged(hook, known, session.digest(now))
    if is_idle:
        known.blocked, known.is_settled = 0, True
    session.save(hook.file, known)
    return reply


def _judged(hook: Hook, known: AgentSession, digest: str) -> Reply:
    from scorecard.agents import advice
    from scorecard.engine.analyze import Request, analyze, stopped
    from scorecard.engine.verdict import exit_status

    request = Request(str(hook.folder), diff=_BASE_NAME, bases=known.bases, agent=True, llm="off")
    if known.settings is not None:
        write_atomically(hook.file.with_suffix(".toml"), known.settings)
        request = replace(request, config=str(hook.file.with_suffix(".toml")))
    try:
        report = analyze(request)
    except Exception as error:  # The agent's own edit may be the cause, and a crash must not earn it a pass.
        report = stopped(ScError(f"a fault in Scorecard stopped the run: {error!r}", "Run `sc analyze` to see where."))
    rows, fails, is_repeat = advice.blocking(report), exit_status(report) != 0, known.told_of == digest
    known.is_settled = not fails
    if fails and known.blocked < MOST_BLOCKS and not is_repeat:
        known.blocked += 1
        lines = ["Scorecard: the work does not pass yet. Fix these before you stop.", advice.listing(rows)]
        if advice.needs_reason(rows):
            lines.append(_how_to_state_a_reason(hook))
        if known.blocked == MOST_BLOCKS:  # An agent that runs without a terminal may show no notice of ours.
            lines.append("You will not be sent back again. If anything still fails, say so in your answer to the user.")
        return Reply(for_agent="\n".join(lines))
    notices = []
    if fails:
        notices += ["Scorecard: the agent stopped, and its work still fails.", advice.listing(rows, with_actions=False)]
    if reasons := advice.stated_reasons(report):
        notices += ["Scorecard: the agent changed what the tests or the gate ask. Please review it.", reasons]
    known.blocked, known.told_of = 0, digest if notices else ""
    return Reply(for_person="\n".join(notices), is_repeat=is_repeat)


def _how_to_state_a_reason(hook: Hook) -> str:
    folder = relative(hook.folder, hook.repository.root)
    option = "" if folder == "." else f" --folder {shlex.quote(f'./{folder}')}"
    return (
        "If the task itself calls for weakening a test or a check, say why, and the user will see it: "
        f'scorecard agent reason "WHY"{option}'
    )
