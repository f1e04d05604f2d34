"""What reaches code scanning, where an upload closes the alerts that it lacks."""

import subprocess

import pytest

from tests.github.hosting import BREAKING, pull


def risky(branches):
    return {"risky.py": "def risky(a):\n" + "".join(f"    if a == {n}:\n        return {n}\n" for n in range(branches))}


def crap_alert(upload):
    (alert,) = (result for result in upload["sarif"]["runs"][0]["results"] if result["ruleId"].startswith("crap."))
    return alert


def test_a_function_that_gets_worse_keeps_its_alert_and_shows_on_a_changed_line(step, origin, github):
    step(origin, origin.commit(risky(8) | BREAKING), "push")
    origin.git("revert", "--no-commit", "HEAD")
    origin.commit(risky(8))
    done = pull(step, origin, risky(9))
    before, after = map(crap_alert, github.uploads)
    assert before["message"] != after["message"] and before["partialFingerprints"] == after["partialFingerprints"]
    assert after["locations"][0]["physicalLocation"]["region"] == {"startLine": 18}
    assert "::error file=risky.py,line=18," in done.stdout


@pytest.mark.parametrize(
    ("files", "git", "said"),
    [
        ({"shop.py": "def (:\n"}, ["status"], "did not run to their end"),
        ({}, ["sparse-checkout", "set", "tests"], "lacks some"),
    ],
    ids=["code that does not import", "a sparse checkout"],
)
def test_a_run_that_saw_only_part_of_the_tree_closes_no_alert(step, origin, github, files, git, said):
    commit = origin.commit({"lib/risky.py": risky(8)["risky.py"], **files})
    done = step(origin, commit, "push", before=lambda path: subprocess.run(["git", *git], cwd=path, check=True))
    assert github.uploads == [] and said in done.stdout.splitlines()[-1]
