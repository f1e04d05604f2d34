"""Reports for the renderers, each checked against the schema."""

import random

from scorecard.base import schema
from scorecard.base.fingerprint import fingerprint
from scorecard.checks import gates

MARKUP = (
    "</script><script>window.ran=1</script>",
    '<img src=x onerror="window.ran=1">',
    "[link](http://127.0.0.1/x) ![i](x.png) <http://127.0.0.1>",
    "a | b \\| c `d | e` ``f`` ```",
    "**bold** _it_ ~~x~~ $y$ &amp; &#35;",
    "# head",
    "- item",
    "12. item",
    "<!-- open",
    "</details> \\",
    "é 日本語 🎉",
)


def finding(rule="lint.failed", file="src/a.py", line=3, message="F401 `os` imported but unused", **more):
    known = gates.lookup(rule)
    return {
        "id": f"{rule}:{file}:{line}",
        "fingerprint": fingerprint(rule, file, more.get("symbol"), message),
        "rule": rule,
        "engine": known.engine or "tests",
        "severity": known.severity,
        "file": file,
        "span": line and {"start_line": line, "start_col": 1, "end_line": line + 4, "end_col": 9},
        "symbol": None,
        "message": message,
        "evidence": {},
        "suggested_action": known.remedy,
        "disposition": known.disposition,
    } | more


def scored(symbol, cc, coverage):
    crap = round(cc**2 * (1 - coverage) ** 3 + cc, 2)
    return {"symbol": symbol, "file": "src/a.py", "line": cc, "cc": cc, "coverage": coverage, "crap": crap}


def report(findings=(), functions=(), **more):
    failed = {
        gates.ENGINES.get(f["engine"]) for f in findings if f["severity"] == "error" and f.get("status") != "existing"
    }
    functions = sorted(functions, key=lambda function: -function["crap"])
    made = {
        "version": "0.1",
        "id": "1",
        "repo": "no such folder",
        "pack": "python",
        "test_selection": "diff-tests",
        "git": {"head": "c0ffee" * 6 + "c0de", "dirty": False},
        "scope": {"mode": "diff", "paths": ["src/a.py"], "base": "main"},
        "verdict": "fail" if failed else "pass",
        "analysis": "complete",
        "engines_run": ["tests", "lint"],
        "engines_skipped": [],
        "scores": dict.fromkeys(("correctness", "efficiency", "maintainability", "security", "a11y"), 1.0),
        "gates": [{"id": gate, "pass": gate not in failed, "enforced": True} for gate in gates.DEFAULT_GATES],
        "metrics": dict.fromkeys(schema.load("report")["properties"]["metrics"]["required"], 0),
        "crap": {"threshold": 30, "worst": functions[:10], "points": functions[:300]},
        "mutation": {"status": "skipped", "score": None, "killed": 0, "survived": 0, "timeout": 0, "unviable": 0},
        "tests": {
            "total": 412,
            "selected": 3,
            "reason": "The others passed before, and nothing that they use has changed.",
            "ran": [{"reason": "src/a.py changed in `total`", "count": 3, "tests": ["tests/test_a.py::test_total"]}],
        },
        "findings": [],
        "spec": {"path": None, "gaps": []},
        "fail_on": list(gates.DEFAULT_GATES),
        "duration_ms": 1840,
        "timings": {"lint": 90, "tests": 1620},
        "runs": [{"engine": "tests", "command": "python -m pytest", "exit_code": 0, "duration_ms": 1600}],
    } | more
    schema.validate_report("report", made | {"findings": list(findings)[:200]})
    return made | {"findings": list(findings)}


def many(number, seed=1):
    chance = random.Random(seed)
    lines = [f"    value_{n} = compute(value_{n - 1}, options)" for n in range(1, 6)]
    return [
        finding(
            chance.choice(["lint.failed", "compile.error", "sca.import_unresolved"]),
            f"src/package_{n % 50}/module_{n}.py",
            n % 400 + 3,
            f"Problem number {n} of this kind",
            status=chance.choice(["new", "existing"]),
            excerpt={"start_line": n % 400 + 1, "lines": lines},
        )
        for n in range(number)
    ]
