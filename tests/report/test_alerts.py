"""SARIF and Code Quality, against the rules of GitHub and GitLab that no schema holds."""

import gzip
import json
import os
import re
from urllib.parse import unquote

import pytest

from scorecard.checks import gates
from scorecard.report import formats, gate, sarif
from tests.report.samples import finding, many, report


def run_of(made):
    log = json.loads(formats.render(made, "sarif"))
    assert log["version"] == "2.1.0" and log["$schema"].endswith("sarif-2.1.0.json")
    (run,) = log["runs"]
    described = run["tool"]["driver"]["rules"]
    for rule in described:
        assert 0 < len(rule["shortDescription"]["text"]) <= 1024 and 0 < len(rule["fullDescription"]["text"]) <= 1024
        assert rule["help"]["text"]
    for result in run["results"]:
        assert described[result["ruleIndex"]]["id"] == result["ruleId"] and result["message"]["text"].strip()
        uri, region = place(result)
        assert re.fullmatch(r"[\w.~%/-]+", uri, re.ASCII) and not {"", ".", ".."} & set(uri.split("/"))
        assert region["startLine"] >= 1
    return run


def place(result):
    (location,) = result["locations"]
    return location["physicalLocation"]["artifactLocation"]["uri"], location["physicalLocation"]["region"]


def test_a_message_s_braces_are_no_placeholders():
    (result,) = run_of(report([finding(message="assert {0} == {}")]))["results"]
    assert result["message"]["text"].startswith("assert {{0}} == {{}}")


def test_only_a_leaked_secret_is_an_error_and_a_security_alert():
    ids = [rule.id.replace("*", "example") for rule in gates.RULES]
    run = run_of(report([finding(rule) for rule in ids]))
    errors = {result["ruleId"] for result in run["results"] if result["level"] == "error"}
    security = {rule["id"] for rule in run["tool"]["driver"]["rules"] if "security-severity" in rule["properties"]}
    assert errors == security and "secrets.example" in errors
    assert all(rule.startswith("secrets.") for rule in errors) and "secrets.empty_scope" not in errors
    assert {result["level"] for result in run["results"]} == {"error", "warning", "note"}


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("src/a.py", "api/src/a.py"),
        ("my répo/a b#?%.py", "api/my répo/a b#?%.py"),
        ("c:d.py", "api/c:d.py"),
        (os.fsdecode(b"caf\xe9.py"), os.fsdecode(b"api/caf\xe9.py")),
        ("../shared/b.py", "shared/b.py"),
        (".", "api/pyproject.toml"),
        ("web", "api/web/package.json"),
        ("../../outside.py", "api/pyproject.toml"),
        ("/usr/lib/outside.py", "api/pyproject.toml"),
    ],
)
def test_every_result_is_on_a_file_from_the_repository_root(repo, file, expected):
    repo.write({"pyproject.toml": "", "a.txt": "", "web/package.json": ""})
    made = report([finding(file=file)], repo=str(repo.root), git={"head": None, "dirty": False, "prefix": "api/"})
    assert unquote(place(run_of(made)["results"][0])[0], errors="surrogateescape") == expected


def test_a_result_points_at_one_line_and_keeps_its_status():
    new, old = run_of(report([finding(status="existing"), finding(line=9, status="new")]))["results"]
    assert place(new)[1] == {"startLine": 9, "startColumn": 1}
    assert (new["baselineState"], old["baselineState"]) == ("new", "unchanged")


def test_the_run_carries_the_verdict_and_leaves_out_what_is_ignored():
    run = run_of(report([finding(), finding(line=8, disposition="ignore")], fail_on=[]))
    assert len(run["results"]) == 1
    assert (run["properties"]["scorecardVerdict"], run["properties"]["fail_on"]) == ("fail", [])
    assert {"id": "lint", "pass": False, "enforced": True} in run["properties"]["scorecardGates"]


def test_githubs_fingerprint_is_only_in_our_own_upload():
    made = report([finding(line=1), finding(line=2)])
    assert "primaryLocationLineHash" not in formats.render(made, "sarif")
    (run,) = sarif.build(gate.document(made), category="scorecard/api", for_api=True)["runs"]
    first, second = (result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"])
    assert first != second
    assert run_of(made)["results"][0]["partialFingerprints"] == {"scorecard/v1": made["findings"][0]["fingerprint"]}
    assert run["automationDetails"] == {"id": "scorecard/api/"}


def test_past_githubs_limits_the_most_urgent_are_kept():
    run = run_of(report([*many(6000), finding("secrets.github_token", "z.py")]))
    assert (len(run["results"]), run["properties"]["omittedResults"]) == (5000, 1001)
    assert run["results"][0]["ruleId"] == "secrets.github_token"


def test_long_messages_stay_under_the_size_limit():
    made = report([finding(line=n + 1, message="語" * 4000) for n in range(600)])
    text = formats.render(made, "sarif").encode()
    assert len(text) < 10_000_000 and len(gzip.compress(text, 1)) < 10_000_000
    assert json.loads(text)["runs"][0]["properties"]["omittedResults"] > 0


def test_code_quality(repo):
    repo.write({"go.mod": ""})
    found = [finding(), finding(line=7), finding("secrets.slack_token"), finding("coverage.missing", ".", None)]
    issues = json.loads(formats.render(report(found, repo=str(repo.root)), "gitlab"))
    assert [
        (i["check_name"], i["severity"], i["location"]["path"], i["location"]["lines"]["begin"]) for i in issues
    ] == [
        ("secrets.slack_token", "blocker", "src/a.py", 3),
        ("lint.failed", "major", "src/a.py", 3),
        ("lint.failed", "major", "src/a.py", 7),
        ("coverage.missing", "minor", "go.mod", 1),
    ]
    assert len({issue["fingerprint"] for issue in issues}) == 4 and all(issue["description"] for issue in issues)
