"""`.harness-score.json`."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from scorecard.base.errors import ScError
from scorecard.harness.catalog import BY_ID, CREDENTIAL_CHECKS, PRESETS
from scorecard.harness.worker import Walker

NAME = ".harness-score.json"
SCOPES = ("user", "system")
_HELP = "Correct it. docs/harness.md lists the keys and their values."


class HarnessConfig(NamedTuple):
    scopes: tuple[str, ...] = ()
    extra_roots: tuple[tuple[str, str], ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    gate: str = "maturity"
    extends: tuple[str, ...] = ()
    rules: tuple[tuple[str, str], ...] = ()

    @property
    def switched_off(self) -> dict[str, str]:
        """Each check that is off, and what says so."""
        off = {check: f"extends:{preset}" for preset in self.extends for check in PRESETS[preset]}
        rules = dict(self.rules)
        off |= dict.fromkeys(rules, "rules")
        return {check: off[check] for check in BY_ID if check in off and rules.get(check) != "error"}


def read_json(path: Path, what: str, fix: str) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise ScError(f"cannot read the {what} {path}: {error.strerror}", fix, rule="config.invalid") from None
    except (ValueError, RecursionError) as error:
        raise ScError(f"the {what} {path} is not valid JSON: {error}", fix, rule="config.invalid") from None


def schema_fault(name: str, data: Any, worker: Walker) -> str | None:
    fault = worker.fault(name, data)
    return ": ".join(filter(None, fault)) if fault else None


def load(root: Path, given: Path | None, worker: Walker) -> HarnessConfig:
    path = given or root / NAME
    if not given and not os.path.isfile(path):
        return HarnessConfig()
    data = read_json(path, "config", _HELP)
    if fault := _meaning_fault(data) or schema_fault("harness-config", data, worker):
        raise ScError(f"{path}: {fault}", _HELP, rule="config.invalid")
    roots = tuple((root["id"], root["path"]) for root in data.get("extraRoots", ()))
    ids = ["repo", *SCOPES, *(name for name, _ in roots)]
    if len(set(ids)) < len(ids):
        raise ScError(f"{path}: an id in extraRoots is repeated, or is repo, user or system", "Rename it.")
    scan = data.get("scan", {})
    return HarnessConfig(
        scopes=tuple(scope for scope in SCOPES if data.get("scopes", {}).get(scope)),
        extra_roots=roots,
        include=exact_paths(scan.get("includePaths", ()), f"{path}: scan.includePaths"),
        exclude=exact_paths(scan.get("excludePaths", ()), f"{path}: scan.excludePaths"),
        gate=data.get("gate", "maturity"),
        extends=tuple(data.get("extends", ())),
        rules=tuple(data.get("rules", {}).items()),
    )


def _meaning_fault(data: Any) -> str | None:
    """Mistakes that deserve more than the schema's message."""
    rules = data.get("rules") if isinstance(data, dict) else None
    for check, severity in rules.items() if isinstance(rules, dict) else ():
        if check not in BY_ID:
            return f"rules has the unknown check {check!r}"
        if severity == "warn":
            return f'rules.{check} is "warn", which is not supported yet: use "off" or "error"'
        if severity == "off" and check in CREDENTIAL_CHECKS:
            return f"{check} finds exposed credentials, and cannot be switched off"
    return None


def exact_paths(paths: Iterable[str], source: str) -> tuple[str, ...]:
    found = set()
    for path in paths:
        parts = [part for part in path.split("/") if part not in ("", ".")]
        if not parts or ".." in parts or re.search(r"^/|^\w:|[*?[\]{}\\\0]", path):
            raise ScError(
                f"{source} has {path!r}",
                "Give an exact path below the repository's root, with `/` between folders: no `..`, no glob.",
                rule="config.invalid",
            )
        found.add("/".join(parts))
    return tuple(sorted(found))
