"""Grading a folder: the one function that the command, the Action and the MCP server call."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from scorecard import __version__
from scorecard.base import schema
from scorecard.base.errors import ScError
from scorecard.harness import artifacts, config, drift, overlays, score
from scorecard.harness.catalog import CHECKS, DOCS, Check
from scorecard.harness.checks import CheckResult, ci, context, hooks, hygiene, sensors, skills
from scorecard.harness.config import HarnessConfig
from scorecard.harness.diff import Report
from scorecard.harness.project import GradedRepo
from scorecard.harness.walk import Files, Reason
from scorecard.harness.worker import Walker
from scorecard.secrets.redact import redact


def grade(
    path: str | Path = ".",
    *,
    config_file: str | Path | None = None,
    scopes: Iterable[str] | None = None,
    gate: str | None = None,
    exclude: Iterable[str] = (),
    worker: Walker | None = None,
) -> Report:
    """The validated report of a folder. `scopes` and `gate` replace the config's. Runs none of the folder's code."""
    root = Path(os.path.abspath(path))
    if not root.is_dir():
        raise ScError(f"{path} is not a folder", "Give the root of the repository to grade.")
    worker = worker or Walker()
    settings = _overridden(config.load(root, Path(config_file) if config_file else None, worker), scopes, gate, exclude)
    report = _report(root, open_project(worker.walk(str(root)), settings), settings)
    # Without overlays the two snapshots share their checks, which need validating only once.
    shared = {"effective": report["effective"] | {"checks": []}} if "resolvedRoots" not in report else {}
    if worker.fault("harness", report | shared):
        schema.validate_report("harness", report)
    return report


def _overridden(
    settings: HarnessConfig, scopes: Iterable[str] | None, gate: str | None, exclude: Iterable[str]
) -> HarnessConfig:
    wanted = set(settings.scopes if scopes is None else scopes) - {"repo"}
    if unknown := wanted - set(config.SCOPES):
        raise ScError(f"unknown scope {min(unknown)!r}", "Use user, system, or both with a comma between.")
    if gate not in (None, "maturity", "effective"):
        raise ScError(f"unknown gate {gate!r}", "Use maturity or effective.")
    return settings._replace(
        scopes=tuple(scope for scope in config.SCOPES if scope in wanted),
        gate=gate or settings.gate,
        exclude=config.exact_paths([*settings.exclude, *exclude], "--exclude"),
    )


def open_project(files: Files, settings: HarnessConfig) -> GradedRepo:
    for path in settings.include:
        files.add(path)
    return GradedRepo(files, artifacts.discover(files), settings.exclude)


def _report(root: Path, project: GradedRepo, settings: HarnessConfig) -> Report:
    results = {check: r for part in (context, skills, hooks, sensors, ci, hygiene) for check, r in part.run(project)}
    findings, always_on = drift.inspect(project)
    maturity = effective = _snapshot(project, results, settings)
    added = [overlays.user()] if "user" in settings.scopes else []
    added += [overlays.extra(name, str(root / os.path.expanduser(path))) for name, path in settings.extra_roots]
    own, passed_over = _reasons(project)
    if added:
        wider = GradedRepo(project.files, overlays.merged(project.artifacts, added), settings.exclude)
        results |= {check: r for part in (context, skills, hooks, hygiene) for check, r in part.run(wider)}
        effective = _snapshot(wider, results, settings)
    reasons = own + [reason for overlay in added for reason in overlay.reasons]
    report = {
        "tool": {"name": "scorecard", "version": __version__},
        "root": str(root),
        "scopes": {
            "maturity": ["repo"],
            "effective": ["repo", *settings.scopes, *(name for name, _ in settings.extra_roots)],
        },
        "gate": settings.gate,
        **maturity,
        "effective": effective,
        "verdicts": {"maturity": _verdict(own), "effective": _verdict(reasons)},
        "truncated": bool(reasons),
        "scan": {"includePaths": [*settings.include], "excludePaths": [*settings.exclude], "ignoredLinks": passed_over},
        "preset": {
            "extends": list(settings.extends),
            "rules": dict(settings.rules),
            "resolved": [{"id": c, "severity": "off", "source": why} for c, why in settings.switched_off.items()],
        },
        "findings": [finding | {"message": redact(finding["message"])} for finding in findings],
        "alwaysOn": always_on,
    }
    if added:
        report["resolvedRoots"] = [{"scope": overlay.scope, "absPath": overlay.root} for overlay in added]
    return report


def _reasons(project: GradedRepo) -> tuple[list[Reason], list[str]]:
    """Why the scan is incomplete, and the outside links that git ignores: those are no part of the repository."""
    reasons, ignored = [], []
    for reason in project.files.reasons:
        path = reason.path or ""
        # A file that could not be read may hold a credential, so no exclusion excuses it.
        if reason.code != "unreadable-path" and project.is_excluded(path):
            continue
        if reason.code == "outside-root-symlink" and project.ignore.matches(path):
            ignored.append(path)
        else:
            reasons.append(reason)
    return reasons, sorted(ignored)


def _verdict(reasons: list[Reason]) -> dict[str, Any]:
    first = {reason.code: reason for reason in sorted(reasons, key=lambda r: (r.code, r.path or ""), reverse=True)}
    return {
        "status": "incomplete" if reasons else "complete",
        "reasons": [{k: v for k, v in first[code]._asdict().items() if v is not None} for code in sorted(first)],
    }


def _snapshot(project: GradedRepo, results: dict[str, CheckResult], settings: HarnessConfig) -> dict[str, Any]:
    off = settings.switched_off
    rows: list[score.Row] = [_row(check, results[check.id], check.id in off) for check in CHECKS]
    return {
        "level": score.level(rows),
        "score": score.tally(rows),
        "dimensions": score.dimensions(rows),
        "checks": rows,
        "detectedHarnesses": project.tools,
    }


def _row(check: Check, result: CheckResult, off: bool) -> dict[str, Any]:
    row = {
        "id": check.id,
        "dimension": check.dimension,
        "title": check.title,
        "points": check.points,
        "earned": check.points if result.passed else 0,
        "passed": result.passed,
        "applicable": result.applicable,
        "severity": "off" if off else "error",
        "evidence": redact(result.evidence),
        "lookedFor": check.looks_for,
        "remediation": check.remedy,
        "docsUrl": f"{DOCS}#{check.id.lower()}",
    }
    warnings = [note._asdict() | {"message": redact(note.message)} for note in result.warnings]
    optional = {"file": result.path, "line": result.line, "warnings": warnings}
    return row | {key: value for key, value in optional.items() if value}
