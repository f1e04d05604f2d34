"""Findings as a report lists them: located, identified, in order, and free of secrets."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from scorecard.base import rules
from scorecard.base.files import text_of
from scorecard.base.fingerprint import fingerprint
from scorecard.base.model import Finding
from scorecard.job.change import Change

_MAX_MESSAGE = 4000
_MAX_EXCERPTS = 1000
_MAX_EXCERPTED_FILE = 1 << 20


def relative(path: str, prefix: str) -> str:
    """A path from the repository's root, as seen from the analyzed folder."""
    if path == "." or f"{path}/" == prefix:
        return "."
    if path.startswith(prefix):
        return path.removeprefix(prefix) or "."
    return posixpath.relpath(path, prefix)


def without_secrets(value: Any, patterns: Sequence[Any]) -> Any:
    from scorecard.secrets.redact import redact

    return _each_text(value, lambda text: redact(text, patterns))


def _each_text(value: Any, clean: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, dict):
        return {key: _each_text(item, clean) for key, item in value.items()}
    return [_each_text(item, clean) for item in value] if isinstance(value, list | tuple) else value


def rows(found: Iterable[tuple[str, Finding]], change: Change | None, patterns: Sequence[Any]) -> list[dict[str, Any]]:
    """`found` pairs each finding with the engine that made it."""
    ordered = sorted(found, key=lambda pair: (pair[1].file, pair[1].line or 0, pair[1].rule, pair[1].symbol or ""))
    source = lru_cache(1)(lambda path: _safe_lines(change, path, patterns))
    clean = lru_cache(4096)(lambda text: without_secrets(text, patterns))  # Codes and messages repeat.
    seen: Counter[str] = Counter()
    listed, excerpts = [], 0
    for engine, finding in ordered:
        row = _row(engine, finding, change, clean)
        seen[row["id"]] += 1
        if seen[row["id"]] > 1:
            row["id"] += f"#{seen[row['id']]}"
        if finding.line and engine != "secrets" and finding.status != "existing" and excerpts < _MAX_EXCERPTS:
            start = max(finding.line - 2, 1)
            if lines := source(finding.file)[start - 1 : finding.line + 2]:
                row["excerpt"] = {"start_line": start, "lines": [line.rstrip()[:200] for line in lines]}
                excerpts += 1
        listed.append(row)
    return listed


def _row(engine: str, finding: Finding, change: Change | None, clean: Callable[[str], str]) -> dict[str, Any]:
    rule = rules.lookup(finding.rule)
    file = relative(finding.file, change.prefix if change else "")
    texts: list[Any] = [finding.message, finding.symbol, dict(finding.evidence), finding.action, finding.key]
    message, symbol, evidence, action, key = texts if engine == "secrets" else _each_text(texts, clean)
    message = message[:_MAX_MESSAGE] or rule.summary
    line, column = max(finding.line or 1, 1), max(finding.column or 1, 1)
    span = {
        "start_line": line,
        "start_col": column,
        "end_line": max(finding.end_line or line, line),
        "end_col": max(finding.end_column or column, 1),
    }
    engine = rule.engine or engine
    return {
        "id": rule.finding_id.format(file=file, line=line, column=column, symbol=symbol or "", key=key, engine=engine),
        "fingerprint": fingerprint(finding.rule, file, symbol, message),
        "rule": finding.rule,
        "engine": engine,
        "severity": "warning" if finding.advisory else rule.severity,
        **({"advisory": True} if finding.advisory else {}),
        **({"project": finding.project} if finding.project else {}),
        **({"status": finding.status or "new"} if change and change.bases else {}),
        "file": file,
        "span": span if finding.line else None,
        "symbol": symbol,
        "message": message,
        "evidence": evidence,
        "suggested_action": action or rule.remedy,
        "disposition": "ask" if finding.advisory else rule.disposition,
    }


def _safe_lines(change: Change | None, path: str, patterns: Sequence[Any]) -> list[str]:
    """The whole file is redacted, since a few lines of a private key do not look like one."""
    try:
        data = change.head.tree.get(path) if change else None
    except OSError:
        return []
    if not data or len(data) > _MAX_EXCERPTED_FILE:
        return []
    lines: list[str] = without_secrets(text_of(data), patterns).split("\n")
    return lines if len(lines) == data.count(b"\n") + 1 else []
