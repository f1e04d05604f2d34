"""What a rule is, and the rules that belong to no gate. Each gate has its own, in `checks/gates/`."""

from typing import Literal, NamedTuple


class Rule(NamedTuple):
    id: str  # "family.*" serves every rule of the family that has no row of its own.
    engine: str
    severity: Literal["error", "warning", "info"]
    finding_id: str  # A pattern over file, line, column, symbol, key and engine.
    summary: str
    explanation: str
    remedy: str
    is_hint: bool = False  # It needs no action.
    is_advice: bool = False  # It fails no gate.

    @property
    def disposition(self) -> str:
        """What an agent should do about a finding."""
        return "ignore" if self.is_hint else "ask" if self.severity == "warning" else "fix"


GENERAL = (
    Rule(
        "command.failed", "", "error", "{engine}:{file}:{line}:{key}",
        "A configured command reports a problem",
        "The command that analyzer.toml gives for this gate reports this, or ended with a failing status.",
        "Fix it, or run the command yourself to see more.",
    ),
    Rule(
        "baseline.invalid", "baseline", "error", "baseline:baseline.invalid",
        "The baseline is missing or damaged",
        "--baseline needs the file .sc/baseline.json that --write-baseline makes. Nothing was judged.",
        "Run `sc analyze --write-baseline`, and commit the file.",
    ),
    Rule(
        "engine.unavailable", "", "warning", "{engine}:unavailable",
        "A check could not run",
        "A tool is missing, crashed or ran out of time, or the scope could not be read. The run ends with exit 2, "
        "because a check that did not run has not passed.",
        "Follow the finding's advice, then run again.",
        is_advice=True,
    ),
    Rule(
        "config.invalid", "config", "error", "config:config.invalid",
        "The configuration is invalid",
        "A config file or a flag has a value that Scorecard cannot use. Nothing was judged.",
        "Correct the value.",
    ),
    Rule(
        "config.held", "config", "warning", "config:held:{key}",
        "A setting does not apply to the change that makes it",
        "The change drops a gate or replaces its command, and also changes other files. It is judged by the earlier "
        "setting, so that it cannot turn off the check that would fail it.",
        "Commit the setting by itself first. In CI, merge it by itself first.",
    ),
    Rule(
        "config.allowance", "config", "info", "config:allowance:{key}",
        "The change excludes or allows more",
        "A new exclusion, allowance or threshold applies to the change that makes it. The verdict names it.",
        "Check that it is meant.",
    ),
    Rule(
        "config.unknown_key", "config", "warning", "config:{key}",
        "The configuration has an unknown key",
        "The key has no effect. It is often a misspelling.",
        "Correct or remove the key.",
    ),
)  # fmt: skip
