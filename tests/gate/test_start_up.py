"""What keeps a run's fixed cost low must change nothing else."""

import datetime
import json
import subprocess
import sys

import pytest

from scorecard.base import schema
from tests.damage import reshaped
from tests.support import sc

PROJECT = {"pyproject.toml": "[project]\nname = 'a'\n", "a.py": "x = 1\n", "analyzer.toml": "budget_seconds = 60\n"}
WATCHED = """
import atexit, json, os, sys
from scorecard.cli import main
atexit.register(lambda: print(json.dumps([list(sys.modules), dict(os.environ)]), file=sys.stderr))
main()
"""


def test_a_plain_run_loads_no_slow_library_and_keeps_its_exit_handlers_and_certificates(repo, monkeypatch):
    repo.commit(PROJECT)
    monkeypatch.setenv("SSL_CERT_FILE", "company.pem")
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    done = subprocess.run([sys.executable, "-c", WATCHED, "analyze", "--staged"], cwd=repo.root, capture_output=True)
    modules, env = json.loads(done.stderr)
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (0, "pass")
    assert not {"jsonschema", "rich", "lizard", "requests", "jinja2"}.intersection(modules)
    assert (env["SSL_CERT_FILE"], env.get("SSL_CERT_DIR")) == ("company.pem", None)


def test_both_validators_agree_on_damaged_reports(repo):
    repo.commit(PROJECT | {"a.py": "import os\n"})
    report = json.loads(sc("analyze", "--only", "lint", cwd=repo.root).stdout)
    verdicts = [(schema.acceptor("report")(each), each) for each in reshaped(report, 150, 1)]
    assert {accepted for accepted, _ in verdicts} == {True, False}
    assert all(accepted == schema.validator("report").is_valid(each) for accepted, each in verdicts)


@pytest.mark.parametrize(
    ("value", "valid"),
    [({"pack": datetime.date(2020, 1, 1)}, False), ({"caf\udce9": 1}, True), ({"budget_seconds": 10**400}, False)],
)
def test_values_that_rust_cannot_hold_are_still_judged(value, valid):
    assert (next(schema.errors("config", value), None) is None) == valid
