"""Findings as a report lists them: located, identified, in order, and free of secrets."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from scorecard.base.files import text_of
from scorecard.base.fingerprint import fingerprint
from scorecard.base.model import Finding
from scorecard.base.paths import shown_from
from scorecard.base.places import also_at
from scorecard.checks import gates
from scorecard.job.change import Change

_MAX_MESSAGE = 4000
_BATCH = 100
_MAX_EXCERPTS = 1000
_MAX_EXCERPTED_FILE = 1 << 20


def without_secrets(value: Any, patterns: Sequence[Any]) -> Any:
    from scorecard.secrets.redact import redact_json

    return redact_json(value, patterns)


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
    plain = _without_any_secret([finding.message for _, finding in ordered], patterns)
    clean = lru_cache(4096)(lambda text: text if text in plain else without_secrets(text, patterns))  # Codes repeat.
    seen: Counter[str] = Counter()
    listed, excerpts = [], 0
    for engine, finding in ordered:
        row = _row(engine, finding, change, clean)
        seen[row["id"]] += 1
        if seen[row["id"]] > 1:
            row["id"] += f"#{seen[row['id']]}"
        if (
            excerpts < _MAX_EXCERPTS
            and finding.line
            and not gates.of_engine(engine).finds_secrets
            and finding.status != "existing"
        ):
            start = max(finding.line - 2, 1)
            if lines := source(finding.file)[start - 1 : finding.line + 2]:
                row["excerpt"] = {"start_line": start, "lines": [line.rstrip()[:200] for line in lines]}
                excerpts += 1
        listed.append(row)
    return _one_per_cause(listed)


def _one_per_cause(listed: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each finding stands at its cause's first place. The new places and the existing ones are two findings."""
    if not any(gates.of_engine(engine).shared_cause for engine in {row["engine"] for row in listed}):
        return listed
    groups: dict[Hashable, list[dict[str, Any]]] = {}
    for position, row in enumerate(listed):
        cause_of = gates.of_engine(row["engine"]).shared_cause
        cause = cause_of(row) if cause_of else None
        key = position if cause is None else (cause, row["rule"], row.get("project"), row.get("status"))
        groups.setdefault(key, []).append(row)
    for first, *others in groups.values():
        if others:
            places = first["evidence"]["places"] = [_place(row) for row in (first, *others)]
            first["suggested_action"] = f"{also_at(places[1:])} {first['suggested_action']}"
    return [group[0] for group in groups.values()]


def _place(row: dict[str, Any]) -> dict[str, Any]:
    line = row["span"]["start_line"] if row["span"] else None
    return {"file": row["file"], "line": line} | {name: row[name] for name in ("rule", "message", "fingerprint")}


def _without_any_secret(texts: list[str], patterns: Sequence[Any]) -> set[str]:
    """One search of many texts is much quicker than a search of each."""
    batches = (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))
    return {text for batch in batches if without_secrets(batch, patterns) == batch for text in batch}


def _row(engine: str, finding: Finding, change: Change | None, clean: Callable[[str], str]) -> dict[str, Any]:
    rule = gates.lookup(finding.rule)
    file = shown_from(finding.file, change.prefix if change else "")
    message, symbol, action, key = finding.message, finding.symbol, finding.action, finding.key
    evidence = dict(finding.evidence)
    if not gates.of_engine(engine).finds_secrets:
        message, symbol, action, key = clean(message), symbol and clean(symbol), action and clean(action), clean(key)
        evidence = _each_text(evidence, clean)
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
        **_fix(finding, clean),
        "file": file,
        "span": span if finding.line else None,
        "symbol": symbol,
        "message": message,
        "evidence": evidence,
        "suggested_action": action or rule.remedy,
        "disposition": "ask" if finding.advisory else rule.disposition,
    }


def _fix(finding: Finding, clean: Callable[[str], str]) -> dict[str, Any]:
    """Edits that hold a secret are left out whole: masked, they would damage the file."""
    if finding.fix is None:
        return {}
    if not finding.fix or any(clean(edit.text) != edit.text for edit in finding.fix):
        return {"fixable": True}
    names = "start_line", "start_col", "end_line", "end_col", "text"
    return {"fixable": True, "replacements": [dict(zip(names, edit, strict=True)) for edit in finding.fix]}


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
