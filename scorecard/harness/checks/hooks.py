"""Agent hooks."""

from collections.abc import Iterator

from scorecard.harness.checks import CheckResult, Note, failure, listed
from scorecard.harness.hooks import HookConfig
from scorecard.harness.project import GradedRepo


def run(project: GradedRepo) -> Iterator[tuple[str, CheckResult]]:
    inline = [config for config in project.of_kind("mcp") if config.tool == "codex"]  # config.toml holds both.
    artifacts = [*project.of_kind("hooks"), *inline]
    found = sorted((HookConfig(artifact, project.files) for artifact in artifacts), key=_rank)
    configs = [config for config in found if _is_an_attempt(config) and not config.is_stub]
    used = _used(configs)
    yield "HKS-01", _config(configs, used) if configs else _absent(found)
    if configs and configs[0].events is not None:
        yield "HKS-02", _form(used)
        yield "HKS-03", _event(used, "gate")
        yield "HKS-04", _event(used, "feedback")
        yield "HKS-05", _scripts(used)
    else:
        yield from ((f"HKS-0{number}", CheckResult(False, "No hooks config to inspect")) for number in range(2, 6))


def _is_an_attempt(config: HookConfig) -> bool:
    """Whether the file tries to define hooks. Settings that hold only permissions do not."""
    return config.events is not None or not config.parses or "hooks" in config.artifact.shape


def _used(configs: list[HookConfig]) -> list[HookConfig]:
    """The configs to score: the best one, and the well-formed ones of other tools in the same folder."""
    return configs[:1] + [c for c in configs[1:] if not c.faults and c.artifact.base == configs[0].artifact.base]


def _absent(found: list[HookConfig]) -> CheckResult:
    if stub := next((config.artifact for config in found if config.is_stub), None):
        return failure(stub, f"{stub.label} is a stub: no handler does anything")
    return CheckResult(False, "No hooks config")


def _rank(config: HookConfig) -> tuple[bool, bool, bool, int, int, str]:
    shape = config.artifact.shape
    events = config.events
    return bool(config.faults), not events, events is None, shape.count("/"), -len(events or ()), shape


def _problem(config: HookConfig) -> str:
    if config.events is None:
        return "has no `hooks` map" if config.parses else f"is not valid {'TOML' if config.is_toml else 'JSON'}"
    return f"is malformed: {listed(config.faults)}" if config.faults else "applies to another folder"


def _config(configs: list[HookConfig], used: list[HookConfig]) -> CheckResult:
    chosen = configs[0].artifact
    notes = [
        Note(
            "ignored-hook-config",
            f"{config.artifact.label} is not scored: it {_problem(config)}",
            config.artifact.label,
        )
        for config in configs
        if config not in used
    ]
    if configs[0].events is not None:
        return CheckResult(True, listed([config.artifact.label for config in used]), warnings=tuple(notes))
    evidence = f"{chosen.label} {_problem(configs[0])}"
    return failure(chosen, evidence)._replace(warnings=(Note("invalid-hook-config", evidence, chosen.label), *notes))


def _form(used: list[HookConfig]) -> CheckResult:
    notes = tuple(
        Note("unknown-hook-event", f"{event} is not a known event, so it may never fire", config.artifact.label)
        for config in used
        for event in config.unknown_events
    )
    if used[0].faults:
        return failure(used[0].artifact, f"{used[0].artifact.label} {_problem(used[0])}")._replace(warnings=notes)
    return CheckResult(
        True, listed(sorted({event for config in used for event in config.events or ()}), 6), warnings=notes
    )


def _event(used: list[HookConfig], role: str) -> CheckResult:
    result = failure(used[0].artifact, f"No {role} event has a handler in {listed([c.artifact.label for c in used])}")
    for config in used:
        label = config.artifact.label
        for handler in config.handlers:
            if handler.event not in getattr(config.dialect, role).split():
                continue
            if config.disabled_by:
                result = failure(config.artifact, f"The hooks of {label} are switched off by {config.disabled_by}")
            elif config.works(handler):
                return CheckResult(True, f"{handler.event} in {label}")
            else:
                result = failure(config.artifact, f"The {handler.event} handler in {label} does nothing")
    return result


def _scripts(used: list[HookConfig]) -> CheckResult:
    if not any(config.handlers for config in used):
        return failure(used[0].artifact, f"{used[0].artifact.label} has no valid handler")
    found: dict[str, None] = {}
    for config in used:
        named = dict(pair for handler in config.handlers for pair in config.named_files(handler))
        if faults := [f"{path} {fault}" for path, fault in named.items() if fault]:
            return failure(config.artifact, f"{listed(faults)} (named in {config.artifact.label})")
        found |= dict.fromkeys(named)
    return CheckResult(True, listed(list(found)) or "No handler names a file of the repository")
