"""The `[commands]` table of analyzer.toml: which of a pack's checks the user's own commands replace."""

from dataclasses import replace
from functools import partial
from typing import Any

from scorecard.base import schema
from scorecard.base.shapes import Table
from scorecard.checks import gates
from scorecard.job import Job, late
from scorecard.job.pack import Pack


def by_engine(job: Job, pack: Pack, written: Table) -> dict[str, list[Table]]:
    known = schema.load("config")["properties"]["commands"]["properties"]
    return {
        gate.engine: [{"run": each} if isinstance(each, str) else each for each in _listed(written[gate.name])]
        for gate in gates.ALL
        if gate.name in written and gate.name in known
        if not (gate.name == "lint" and _is_a_packs_own_linter(job, pack, written["lint"]))
    }


def _is_a_packs_own_linter(job: Job, pack: Pack, lint: Any) -> bool:
    """A pack reads its own linter best. Set for all projects, that linter is not meant for the other packs."""
    shared = lint is job.config["commands.lint"] and bool(pack.markers)
    linters = tuple(each.own_linter for each in (job.packs if shared else [pack]) if each.own_linter)
    return isinstance(lint, str) and lint.strip().startswith(linters)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def applied(pack: Pack, commands: dict[str, list[Table]]) -> Pack:
    """The pack, with the commands in place of its own checks."""
    check = late("scorecard.checks.commands:check")
    checks = pack.checks | {
        engine: partial(check, engine, listed, pack.variables) for engine, listed in commands.items()
    }
    measured = bool(pack.markers) or any("coverage" in command for command in commands.get("tests", ()))
    return replace(
        pack,
        checks=checks,
        functions=pack.functions if measured else None,
        test_files=None if "tests" in commands else pack.test_files,
    )
