"""The registry of gates. The engine, the config schema, `--only`, `sc explain` and the reports all read it."""

from collections.abc import Sequence
from importlib import import_module

from scorecard.base.rules import GENERAL, Rule
from scorecard.checks.gates import tools
from scorecard.job.config import Config, invalid
from scorecard.job.gate import Gate

# The modules of this folder, in the order of a report. A gate can see the tasks and fields of those before it.
_MODULES = (
    "types",
    "tests",
    "crap",
    "coverage",
    "secrets",
    "lint",
    "format",
    "sca",
    "perf",
    "spec",
    "mutation",
    "html",
    "links",
    "a11y",
    "weakening",
    "llm",
)

ALL: tuple[Gate, ...] = tuple(import_module(f"{__name__}.{name}").GATE for name in _MODULES)
GATES = tuple(gate.name for gate in ALL if not gate.is_advice)
DEFAULT_GATES = tuple(gate.name for gate in ALL if gate.is_default)
RULES = (*(rule for gate in ALL for rule in gate.rules), *GENERAL)

BY_ENGINE = {engine: gate for gate in ALL for engine in gate.engines or (gate.name,)}
ENGINES = {engine: None if gate.is_advice else gate.name for engine, gate in BY_ENGINE.items()}
"""Every built-in engine, with the name of the gate that its findings fail."""

ENGINE_ORDER = """compile tests coverage complexity crap sca html a11y links secrets perf spec lint mutation llm
    test_value.weakening""".split()
"""The order that reports promise for these engines. Any others follow."""

_BY_ID = {rule.id: rule for rule in RULES}


def for_config(config: Config) -> tuple[Gate, ...]:
    """The gates of a run: the built-in ones, and one for each of the config's tools."""
    return (*ALL, *tools.gates(config, {*BY_ENGINE, *GATES}))


def of_engine(engine: str) -> Gate:
    """An engine that is not built in, as in another project's saved report, is a gate of its own name."""
    return BY_ENGINE.get(engine) or Gate(engine, ())


def lookup(rule_id: str) -> Rule:
    """The rule's own row, or its family's."""
    return _BY_ID.get(rule_id) or _BY_ID[rule_id.partition(".")[0] + ".*"]._replace(id=rule_id)


def gate_list(
    names: list[str], source: str, gates: Sequence[Gate] = ALL, *, none_allowed: bool = True
) -> tuple[str, ...]:
    """A checked list of gates from a flag or a key. `none` alone is the empty list."""
    listed = [name.strip().lower() for name in names]
    if listed == ["none"] and none_allowed:
        return ()
    choices = [gate.name for gate in gates if not gate.is_advice]
    known = f"Use a comma-separated list of: {', '.join(choices)}{'; or none by itself' if none_allowed else ''}."
    for gate in listed:
        if gate and gate not in choices:
            raise invalid(f"{source} names {gate!r}, which is not a gate", known)
    if not any(listed):
        raise invalid(f"{source} is empty", known)
    return tuple(dict.fromkeys(filter(None, listed)))
