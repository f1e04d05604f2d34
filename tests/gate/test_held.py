"""A change cannot turn off the check that would fail it."""

import pytest
from pytest import param

from scorecard.report import terminal
from tests.projects.opening import judged

LINT = 'pack = "command"\n[commands]\nlint = "! grep -Hn bad a.txt"\n'
OWN = '[[projects]]\nroot = "."\npack = "command"\ncommands.lint = "! grep -Hn bad a.txt"\n'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        param(LINT, LINT + '[gates]\nfail_on = ["none"]\n', id="no gate is left"),
        param(LINT, LINT + '[gates]\nfail_on = ["tests"]\n', id="its gate is dropped"),
        param(LINT, LINT.replace("! grep", "true"), id="its command is replaced"),
        param(LINT, 'pack = "command"\n[commands]\nlint = ""\n', id="its command is emptied"),
        param(OWN, OWN.replace("! grep", "true"), id="a project's command is replaced"),
    ],
)
def test_it_is_held_unless_the_setting_comes_by_itself(repo, before, after):
    repo.commit({"analyzer.toml": before, "a.txt": "good\n"})
    repo.stage({"analyzer.toml": after, "a.txt": "bad\n"})
    report = judged(repo, staged=True)
    assert (report.exit, "by itself" in terminal.render(report)) == (1, True)
    repo.stage({"a.txt": "good\n", "README.md": "# A\n"})
    assert "config.held" not in [row["rule"] for row in judged(repo, staged=True)["findings"]]
    repo.commit()
    repo.stage({"a.txt": "bad\n"})
    assert judged(repo, staged=True).exit == 0


def test_another_pack_does_not_take_the_place_of_the_project_s_own(repo):
    repo.commit({"pyproject.toml": "[project]\nname = 'a'\n", "a.py": ""})
    repo.stage({"analyzer.toml": 'pack = "command"\n[commands]\ntypes = "true"\n', "a.py": "(\n"})
    assert judged(repo, staged=True, only="types").exit == 1


def test_a_stricter_setting_and_an_exclusion_apply_at_once(repo):
    repo.commit({"analyzer.toml": LINT + '[gates]\nfail_on = ["none"]\n', "a.txt": "good\n"})
    repo.stage({"analyzer.toml": LINT + '[scope]\nexclude = ["old/**"]\n', "a.txt": "bad\n"})
    report = judged(repo, staged=True)
    assert (report.exit, "config.held" in [row["rule"] for row in report["findings"]]) == (1, False)
    assert "scope.exclude gains old/**, which applies at once" in terminal.render(report)


@pytest.mark.parametrize(
    ("path", "header", "exit"),
    [
        ("bin/deploy.py", "", 1),
        (".github/scripts/label.py", "", 1),
        ("api.py", "# @generated\n", 1),
        ("generated/api.py", "", 1),
        ("vendor/generated/api.py", "", 0),
    ],
)
def test_scripts_and_generated_files_must_parse(repo, path, header, exit):
    repo.commit({"pyproject.toml": "[project]\nname = 'a'\n", "a.py": "", path: header + "X = 1\n"})
    repo.stage({path: header + "X = (1\n"})
    assert judged(repo, staged=True, only="types").exit == exit
