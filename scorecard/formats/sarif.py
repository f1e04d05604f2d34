"""SARIF 2.1.0, as linters and compilers write it."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote, urljoin

from scorecard.base.files import text_of
from scorecard.base.shapes import Table


class SarifResult(NamedTuple):
    code: str
    level: str  # error, warning, note or none.
    message: str
    file: str  # A path, relative or absolute; empty for a result with no place.
    line: int
    column: int


def parse(data: bytes) -> list[SarifResult]:
    """The open problems. Results that passed, were suppressed or are gone since a baseline are left out."""
    try:
        return [result for run in json.loads(text_of(data))["runs"] for result in _results(run)]
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"it does not have SARIF's shape ({error!r})") from None


def _results(run: Table) -> Iterator[SarifResult]:
    if not run.get("results") and any(each.get("executionSuccessful") is False for each in run.get("invocations", ())):
        raise ValueError("it says that the tool did not finish")
    rules = run.get("tool", {}).get("driver", {}).get("rules") or []
    by_id = {rule.get("id"): rule for rule in rules}
    for result in filter(_is_open, run.get("results") or ()):
        index = result.get("ruleIndex", -1)
        code = result.get("ruleId") or result.get("rule", {}).get("id")
        rule = by_id.get(code) or (rules[index] if 0 <= index < len(rules) else {})
        level = result.get("level") or rule.get("defaultConfiguration", {}).get("level", "warning")
        place = (result.get("locations") or [{}])[0].get("physicalLocation", {})
        region = place.get("region", {})
        line, column = int(region.get("startLine", 1)), int(region.get("startColumn", 1))
        path = _path(run, place.get("artifactLocation", {}))
        yield SarifResult(str(code or rule.get("id", "")), level, _message(result["message"], rule), path, line, column)


def _is_open(result: Table) -> bool:
    suppressed = any(each.get("status", "accepted") == "accepted" for each in result.get("suppressions") or ())
    return result.get("kind", "fail") == "fail" and result.get("baselineState") != "absent" and not suppressed


def _message(message: Table, rule: Table) -> str:
    text: str = message.get("text") or rule.get("messageStrings", {}).get(message.get("id"), {}).get("text", "")
    for number, argument in enumerate(message.get("arguments", ())):
        text = text.replace(f"{{{number}}}", argument)
    return text.strip()


def _path(run: Table, artifact: Table) -> str:
    if "uri" not in artifact and "index" in artifact:
        artifact = run["artifacts"][artifact["index"]]["location"]
    uri = artifact.get("uri", "")
    base = run.get("originalUriBaseIds", {}).get(artifact.get("uriBaseId"), {}).get("uri", "")
    return unquote(re.sub(r"^file:(?://(?:localhost)?)?(?:/(?=[A-Za-z]:))?", "", urljoin(base, uri) if uri else ""))
