"""The MCP server's tools, as a client sees them."""

from typing import Any, NamedTuple

from scorecard.checks.gates import GATES

Json = dict[str, Any]


class ServedTool(NamedTuple):
    title: str
    description: str
    takes: Json
    gives: Json
    runs_code: bool = False  # It runs the project's own commands, and saves a report.


def _object(required: Json, optional: Json | None = None) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}


def _arguments(required: Json, **optional: Json) -> Json:
    path = _text("The project's folder. Default: the server's working folder.")
    return _object(required, optional | {"path": path}) | {"additionalProperties": False}


def _text(description: str, **more: Any) -> Json:
    return {"type": "string", "description": description, **more}


def _list(items: Json) -> Json:
    return {"type": "array", "items": items}


_TEXT, _COUNT, _FLAG, _TABLE = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}, {"type": "object"}
_FINDING = _object(dict.fromkeys(("id", "rule", "severity", "file", "message", "disposition"), _TEXT))
_PAGE = {"findings": _list(_FINDING), "findings_total": _COUNT}
_MORE = {"more": _text("How to get the findings that were left out.")}
_REPORT = _object(
    {
        "next": _text("What to do now."),
        "id": _TEXT,
        "verdict": {"type": "string", "enum": ["pass", "fail"]},
        "analysis": {"type": "string", "enum": ["complete", "incomplete"]},
        "gates": _list(_object({"id": _TEXT, "pass": _FLAG, "enforced": _FLAG}, {"reason": _TEXT})),
        **_PAGE,
        "existing_findings": _COUNT,
        "tests": _TABLE,
        "scope": _TABLE,
    },
    _MORE,
)
_JUDGING = {
    "spec_ref": _text("A spec file, whose named files and items must exist."),
    "intent": _text("What the change is meant to do. It is kept in the report."),
    "mutation": _text("Also check that tests notice bugs put in the code. Slower.", enum=["off", "diff", "full"]),
    "budget_seconds": {"type": "number", "description": "The time limit. Default: the project's, or 120."},
    "full": {"type": "boolean", "description": "Also return the scores, metrics and other fields that need no action."},
}

TOOLS = {
    "analyze_diff": ServedTool(
        "Judge a change",
        "Judge a change with the project's gates (types, tests, CRAP, secrets, lint), running only the tests that it "
        "affects. Returns what to do next, the verdict and the new findings. Weakening a test or a check fails, "
        "unless you give a reason. Use it after editing code.",
        _arguments(
            {},
            base=_text("A git ref: HEAD for uncommitted work, main for a branch. Default: HEAD~1, main or master."),
            head=_text("A commit to judge in place of the working tree."),
            staged={"type": "boolean", "description": "Judge exactly what is staged, in place of base and head."},
            reason=_text("Why the task calls for the weakening that the last call reported. The user will see it."),
            **_JUDGING,
        ),
        _REPORT,
        runs_code=True,
    ),
    "analyze_paths": ServedTool(
        "Judge files",
        "Judge some files or folders as they are, with the tests that reach them. Every finding counts, old or new.",
        _arguments(
            {"paths": _list(_TEXT) | {"minItems": 1, "description": "Files or folders, from the project's folder."}},
            **_JUDGING,
        ),
        _REPORT,
        runs_code=True,
    ),
    "rerun_gate": ServedTool(
        "Run one gate again",
        "Run one gate again, on the scope of the last report or else on the whole tree. Quicker than a full run, "
        "and says nothing of the other gates.",
        _arguments({"gate": _text("The gate to run.", enum=list(GATES))}),
        _object({"gate": _TEXT, "pass": _FLAG, "enforced": _FLAG, "reason": _TEXT, **_PAGE}, _MORE),
        runs_code=True,
    ),
    "fix": ServedTool(
        "Apply safe fixes",
        "Rewrite the changed files with the project's own formatters and its linters' safe fixes. Returns the files "
        "that it changed, and the findings that are left for you. Read those files again before you edit them.",
        _arguments(
            {},
            base=_text("A git ref: the files changed since it are fixed. Default: HEAD."),
            dry_run={"type": "boolean", "description": "Write nothing, and return the fixes as a patch."},
        ),
        _object({"next": _TEXT, "fixed": _list(_TEXT)}, {"patch": _TEXT, "not_fixed": _list(_TEXT), **_PAGE, **_MORE}),
        runs_code=True,
    ),
    "compare_to_baseline": ServedTool(
        "Compare with the baseline",
        "Judge the whole tree, and return the findings that the baseline of `sc analyze --write-baseline` lacks.",
        _arguments({}),
        _object(
            {
                "new_findings": _list(_FINDING),
                "findings_total": _COUNT,
                "resolved_findings": _COUNT,
                "gates_failing_on_new_findings": _list(_TEXT),
            },
            _MORE,
        ),
        runs_code=True,
    ),
    "list_findings": ServedTool(
        "List findings",
        "List the findings of the last report, a page at a time: new ones first, then those that the base has too.",
        _arguments(
            {},
            scorecard_id=_text("A report's id. The call fails if a later run has replaced that report."),
            severity=_text("Only findings of this severity.", enum=["error", "warning", "info"]),
            offset={"type": "integer", "minimum": 0, "description": "How many findings to pass over. Default: 0."},
            limit={"type": "integer", "minimum": 1, "maximum": 200, "description": "The page's size. Default: 50."},
        ),
        _object(_PAGE, _MORE),
    ),
    "explain": ServedTool(
        "Explain a finding",
        "Give one finding of the last report in full, with the code around it, why it matters and what to do next.",
        _arguments({"finding_id": _text("The finding's id or fingerprint.")}),
        _object({"finding": _FINDING, "why": _TEXT, "suggested_next": _TEXT}),
    ),
    "doctor": ServedTool(
        "Say what could not run",
        "List the checks that could not run in the last report, such as for a missing tool, each with its remedy.",
        _arguments({}),
        _object({"problems": _list(_object({"engine": _TEXT, "message": _TEXT, "fix": _TEXT}))}),
    ),
    "sc_agent_manifest": ServedTool(
        "Say where to start",
        "Name the tool to call first in this project, and the tools for the rest of the loop. Runs nothing.",
        _arguments({}),
        _object({"recommended_first_calls": _list(_TEXT), "standard_tools": _list(_TEXT)}),
    ),
    "grade_harness": ServedTool(
        "Grade readiness for agents",
        "Grade how ready the repository is for coding agents, from L0 to L4, and list the checks that it fails, each "
        "with its remedy. Reads files only.",
        _arguments({}),
        _object(
            {
                "level": _TABLE,
                "score": _TABLE,
                "complete": _FLAG,
                "failed_checks": _list(_TABLE),
                "findings": _list(_TABLE),
            }
        ),
    ),
}
