"""SARIF 2.1.0, within what GitHub's code scanning accepts."""

import json
from typing import Any
from urllib.parse import quote

from scorecard import __version__
from scorecard.base.text import clip
from scorecard.report.alerts import Alert, alerts, full_message
from scorecard.report.document import Document, Item, RuleHelp

# GitHub keeps 5,000 results of a run and refuses a file of over 10 MB gzipped. Staying under 10 MB of text is enough.
MAX_RESULTS = 5000
MAX_BYTES = 9_000_000


def render(document: Document) -> str:
    return json.dumps(build(document), indent=1) + "\n"


def build(document: Document, *, category: str = "", for_api: bool = False) -> dict[str, Any]:
    """`for_api` adds the one fingerprint that GitHub reads. Its upload-sarif action warns if it finds ours there."""
    found = alerts(document, lasting=for_api)
    results = _within_limits([_result(alert, document.help(alert.item.rule), for_api) for alert in found[:MAX_RESULTS]])
    levels = {result["ruleId"]: result["level"] for result in reversed(results)}
    index = {rule: number for number, rule in enumerate(sorted(levels))}
    omitted = len(found) - len(results)
    run = {
        "tool": {
            "driver": {
                "name": document.tool,
                "version": __version__,
                "semanticVersion": __version__,
                "rules": [_rule(rule, document.help(rule), levels[rule]) for rule in index],
            }
        },
        "invocations": [{"executionSuccessful": document.complete}],
        "columnKind": "unicodeCodePoints",
        "results": [result | {"ruleIndex": index[result["ruleId"]]} for result in results],
        "properties": {**document.properties, **({"omittedResults": omitted} if omitted else {})},
    }
    if category:
        run["automationDetails"] = {"id": category.rstrip("/") + "/"}
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _within_limits(results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    size = 0
    for number, result in enumerate(results):
        size += len(json.dumps(result))
        if size > MAX_BYTES:
            return results[:number]
    return results


def _rule(rule: str, text: RuleHelp, level: str) -> dict[str, Any]:
    explanation = text.explanation or text.summary
    described = {
        "id": rule,
        "shortDescription": {"text": clip(text.summary, 1024)},
        "fullDescription": {"text": clip(explanation, 1024)},
        "help": {"text": f"{explanation}\n\n{text.remedy}".strip()},
        "defaultConfiguration": {"level": level},
        "properties": {"tags": [rule.partition(".")[0]]},
    }
    if text.secret:
        described["properties"] = {"tags": ["security", "external/cwe/cwe-798"], "security-severity": "8.0"}
    return described


def _result(alert: Alert, text: RuleHelp, for_api: bool) -> dict[str, Any]:
    item = alert.item
    uri = quote(item.path, errors="surrogateescape")
    result: dict[str, Any] = {
        "ruleId": item.rule,
        "level": "note" if item.severity == "info" else "error" if text.secret else "warning",
        "message": {"text": _plain(clip(full_message(item), 4000))},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": _region(item)}}],
        "partialFingerprints": {"primaryLocationLineHash" if for_api else "scorecard/v1": alert.identity},
    }
    if item.status:
        result["baselineState"] = "new" if item.status == "new" else "unchanged"
    if item.replacements and item.line:
        change = {"artifactLocation": {"uri": uri}, "replacements": [_replacement(*each) for each in item.replacements]}
        result["fixes"] = [{"description": {"text": "What `sc fix` would change"}, "artifactChanges": [change]}]
    return result


def _replacement(line: int, column: int, end_line: int, end_column: int, text: str) -> dict[str, Any]:
    region = {"startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column}
    return {"deletedRegion": region, "insertedContent": {"text": text}}


def _plain(text: str) -> str:
    """In a SARIF message, "[text](target)" is a link, and a single brace belongs to a placeholder."""
    return text.replace("](", "]\u2060(").replace("{", "{{").replace("}", "}}")


def _region(item: Item) -> dict[str, int]:
    """One line only: a pull request shows an alert only when all of its lines are in the diff."""
    region = {"startLine": item.line or 1}
    if item.line and item.column:
        region["startColumn"] = item.column
        if item.end_line == item.line and item.end_column and item.end_column > item.column:
            region["endColumn"] = item.end_column
    return region
