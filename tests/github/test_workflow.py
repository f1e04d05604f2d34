import re

import pytest

from scorecard.base.errors import ScError
from scorecard.github import inputs, workflow
from scorecard.github.event import refuse_untrusted
from scorecard.report import gate
from tests.report.samples import finding, report


def test_annotations(capsys):
    found = [
        finding(file="a,b:c%.py", message="100%\r\n::error::x", suggested_action="Mend it.", status="new"),
        finding("sca.import_unresolved", message="Unknown", suggested_action=None, status="new"),
        finding(message="Old", status="existing"),
    ]
    workflow.annotate(gate.document(report(found, git={"head": None, "dirty": False, "prefix": "api/"})))
    assert capsys.readouterr().out.splitlines() == [
        "::error file=api/a%2Cb%3Ac%25.py,line=3,col=1,title=Scorecard%3A lint.failed::"
        "100%25%0A::error::x%0A%0AMend it.",
        "::warning file=api/src/a.py,line=3,col=1,title=Scorecard%3A sca.import_unresolved::Unknown",
    ]


def test_annotations_stop_at_the_runners_limit(capsys):
    found = [*(finding(line=n + 1) for n in range(13)), finding("test.failed"), finding("secrets.github_token")]
    workflow.annotate(gate.document(report(found)))
    *errors, note = capsys.readouterr().out.splitlines()
    assert len(errors) == 10 and "secrets.github_token" in errors[0] and "5 more findings" in note
    assert "test.failed" in errors[1]


def test_the_log_holds_no_command_of_anothers(capsys):
    workflow.log("::error::a\n  ::stop-commands::b\nc\r::add-mask::d\n:::e\nf ##[error]g ###[h\ntests/a.py::test")
    out = capsys.readouterr().out
    assert not re.search(r"^\s*::|##\[|\r", out, re.MULTILINE) and "tests/a.py::test" in out


def test_outputs_and_summary(enter, runner):
    enter()
    workflow.set_outputs({"one": 1, "two": "a\nverdict=pass"})
    workflow.add_summary("語語語\n" * 300_000)
    assert runner.outputs == {"one": "1", "two": "a\nverdict=pass"}
    assert 900_000 < len(runner.summary.encode()) < 1 << 20


@pytest.mark.parametrize(
    ("given", "private", "expected"),
    [
        ({}, False, (False, True, "scorecard")),
        ({}, True, (False, False, "scorecard")),
        ({"upload-sarif": "True", "comment": "true"}, True, (True, True, "scorecard")),
        ({"upload_sarif": "false", "path": "./api/"}, False, (False, False, "scorecard/api")),
        ({"format": "md", "category": "py311"}, False, (False, False, "py311")),
    ],
)
def test_what_is_published(enter, given, private, expected):
    assert inputs.publishing(enter(payload={"repository": {"private": private}}, inputs=given)) == expected


def test_inputs_become_a_request(enter):
    enter(inputs={"fail-on": " tests,\nlint\n", "budget-seconds": "30", "config": "", "mutation": "off"})
    request = inputs.request([])
    assert (request.fail_on, request.budget_seconds, request.config, request.path) == ("tests,lint", 30, None, ".")
    assert request.mutation == "off"  # It overrides the config, which an empty input leaves alone.
    enter(inputs={"mutation": ""})
    assert inputs.request([]).mutation is None


def test_a_run_that_a_forks_workflow_started_is_refused(enter):
    refuse_untrusted(enter("workflow_run", {"workflow_run": {"head_repository": {"full_name": "octo/demo"}}}))
    with pytest.raises(ScError, match="under workflow_run"):
        refuse_untrusted(enter("workflow_run", {"workflow_run": {"head_repository": {"full_name": "fork/demo"}}}))


@pytest.mark.parametrize("name", ["comment", "upload-sarif", "format", "budget-seconds", "mutation", "baseline"])
def test_a_wrong_input_is_named(enter, name):
    event = enter(inputs={name: "maybe"})
    with pytest.raises(ScError, match=f"`{name}` is 'maybe'"):
        inputs.request([inputs.publishing(event)])
